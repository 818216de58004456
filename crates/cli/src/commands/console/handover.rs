//! Gives a credential to the person's browser, and to nobody else.
//!
//! The link holds only a port and a ticket. The console's page makes a key pair for the occasion and brings its public
//! half here, and is sent back with the credential sealed to it in the fragment, which browsers send to no server. So
//! arguments, terminals, logs and the browser's history hold nothing that opens it. Other users can read the ticket
//! from the browser's arguments, and are told apart by who owns their socket.

use std::net::{Ipv4Addr, SocketAddr};
use std::sync::{Arc, Mutex};
use std::time::Duration;

use anyhow::{Context, Result, bail, ensure};
use axum::extract::{ConnectInfo, Query, State};
use axum::http::StatusCode;
use axum::response::Redirect;
use axum::routing::get;
use credence_client::{Credential, Url};
use credence_protocol::Digest;
use serde::Deserialize;
use tokio::net::TcpListener;
use tokio::sync::Notify;

use super::{seal, socket_owner};

/// Time to copy the link into a browser, and no more: until then the credential is on offer.
const PATIENCE: Duration = Duration::from_secs(300);
/// For the answer to leave, before connections that a browser opened in advance are cut.
const LINGER: Duration = Duration::from_secs(1);

pub struct Handover {
    listener: TcpListener,
    link: String,
    offer: Arc<Offer>,
}

struct Offer {
    node: Url,
    address: SocketAddr,
    ticket: Digest,
    /// `None` once it is given.
    credential: Mutex<Option<Credential>>,
    given: Notify,
}

#[derive(Deserialize)]
struct Claim {
    ticket: Digest,
    /// The page's X25519 public key.
    key: Digest,
}

impl Handover {
    pub async fn offer(node: &Url, credential: Credential) -> Result<Self> {
        let listener = TcpListener::bind((Ipv4Addr::LOCALHOST, 0)).await.context("cannot listen on loopback")?;
        let (address, ticket) = (listener.local_addr()?, Digest(credence_secrets::random()));
        let link = sign_in_page(node, &format!("port={}&ticket={ticket}", address.port()));
        let credential = Mutex::new(Some(credential));
        let offer = Arc::new(Offer { node: node.clone(), address, ticket, credential, given: Notify::new() });
        Ok(Self { listener, link, offer })
    }

    pub fn link(&self) -> &str {
        &self.link
    }

    pub async fn wait(self) -> Result<()> {
        let Self { listener, offer, .. } = self;
        let routes = axum::Router::new().route("/", get(claim)).with_state(offer.clone());
        let serving = axum::serve(listener, routes.into_make_service_with_connect_info::<SocketAddr>());
        let serving = tokio::spawn(serving.into_future());
        let given = tokio::time::timeout(PATIENCE, offer.given.notified()).await;
        given.ok().context("no browser followed the link in five minutes: run `credence console` again")?;
        let _ = tokio::time::timeout(LINGER, serving).await;
        Ok(())
    }
}

async fn claim(
    State(offer): State<Arc<Offer>>,
    ConnectInfo(from): ConnectInfo<SocketAddr>,
    Query(claim): Query<Claim>,
) -> Result<Redirect, (StatusCode, String)> {
    let sealed = offer.give(from, &claim).map_err(|error| (StatusCode::FORBIDDEN, format!("{error:#}\n")))?;
    Ok(Redirect::to(&sign_in_page(&offer.node, &sealed)))
}

impl Offer {
    fn give(&self, from: SocketAddr, claim: &Claim) -> Result<String> {
        ensure!(
            socket_owner::is_this_user(from, self.address)?,
            "this browser does not run as the user who ran `credence console`: choose your key file at {} instead",
            self.node
        );
        let mut kept = self.credential.lock().unwrap_or_else(|poisoned| poisoned.into_inner());
        // Comparing hashes takes a time that says nothing of the ticket.
        let holds_ticket = Digest::of(&[&claim.ticket.0]) == Digest::of(&[&self.ticket.0]);
        let (true, Some(credential)) = (holds_ticket, kept.as_ref()) else {
            bail!("this link is spent: run `credence console` again");
        };
        let sealed = seal::to(&claim.key, credential)?;
        *kept = None;
        self.given.notify_one();
        Ok(sealed)
    }
}

fn sign_in_page(node: &Url, query: &str) -> String {
    format!("{}/#/sign-in?{query}", node.origin().ascii_serialization())
}
