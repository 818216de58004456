//! `credence federation treaty`.

use std::time::Duration;

use anyhow::{Context as _, Result, bail};
use credence_protocol::federation::{
    Operation, PeerChange, PeerReport, Terms, TreatyAction, TreatyId, TreatyReport, TreatyState,
};
use credence_protocol::{Fraction, Grant, Hasher, Invalid, Name, Role, Timestamp};
use tokio::time::{Instant, sleep};

use super::describe;
use crate::context::Context;
use crate::exit::Exit;
use crate::output;

/// How long a command waits for a step that is on its way.
const ARRIVAL: Duration = Duration::from_secs(10);
/// Requests a minute: ample for agents that ask as they work, and no burden to the hive that answers.
const USUAL_RATE: u32 = 600;

#[derive(clap::Subcommand)]
pub enum Action {
    /// Offer a peer a new treaty
    Propose {
        peer: Name,
        #[command(flatten)]
        terms: TermOptions,
    },
    /// Accept a peer's offer: of a treaty, of other terms, or to resume
    Accept {
        #[command(flatten)]
        which: Which,
        /// Only the offer with this revision, as `show` gave it [default: the peer's latest]
        #[arg(long)]
        revision: Option<u32>,
    },
    /// Offer other terms. Those in force stay until the peer accepts, and options left out keep their value
    Modify {
        #[command(flatten)]
        which: Which,
        #[command(flatten)]
        terms: TermOptions,
    },
    /// Stop all use of a treaty, at once
    Suspend(Which),
    /// Offer to resume a suspended treaty on its terms
    Resume(Which),
    /// End a treaty for good, or turn a proposal down
    Terminate(Which),
}

#[derive(clap::Args)]
pub struct Which {
    peer: Name,
    /// The start of the treaty's id, if there is more than one
    #[arg(long, value_name = "ID")]
    treaty: Option<String>,
    /// A short label, which both hives log
    #[arg(long)]
    reason: Option<Name>,
}

#[derive(Default, clap::Args)]
pub struct TermOptions {
    /// A domain that it covers [default: general]
    #[arg(long = "domain", value_name = "DOMAIN")]
    domains: Vec<Name>,
    /// Cover every domain
    #[arg(long, conflicts_with = "domains")]
    all_domains: bool,
    /// validate, share-beliefs, share-trust or request-authority, with the trust that it requires [default: validate=0]
    #[arg(long = "allow", value_name = "OPERATION[=TRUST]", value_parser = operation)]
    operations: Vec<(Operation, Fraction)>,
    /// Uses a minute, for each operation in each direction [default: 600]
    #[arg(long)]
    rate: Option<u32>,
    /// When it ends, as a date or an RFC 3339 time [default: never]
    #[arg(long, value_name = "TIME")]
    expires: Option<Timestamp>,
}

pub async fn run(context: &Context, action: Action) -> Result<Exit> {
    let client = context.client_for(Role::Admin)?;
    let find = async |which: &Which| which.among(client.peer(&which.peer).await?.peer);
    let (treaty, which, action) = match action {
        Action::Propose { peer, terms } => {
            let id = next_id(&client.hive_id(), &client.peer(&peer).await?.peer);
            (id, Which { peer, treaty: None, reason: None }, TreatyAction::Propose(terms.over(usual_terms())))
        }
        Action::Accept { which, revision } => {
            let (_spinner, deadline) = (output::spinner("waiting for the offer"), Instant::now() + ARRIVAL);
            let (treaty, offer) = loop {
                let mut peer = client.peer(&which.peer).await?.peer;
                let is_own = peer.treaties.iter().any(|it| it.offers.iter().any(|offer| offer.ours));
                peer.treaties.retain(|it| it.offers.iter().any(|offer| !offer.ours));
                if !peer.treaties.is_empty() {
                    let mut treaty = which.among(peer)?;
                    break (treaty.id, treaty.offers.pop().context("the offer has gone")?);
                } else if is_own {
                    bail!("a hive cannot accept its own proposal: only {} can", which.peer);
                } else if Instant::now() >= deadline {
                    bail!("no offer has come from {}: see `credence federation show` on its side", which.peer);
                }
                sleep(Duration::from_millis(100)).await;
            };
            let revision = revision.unwrap_or(offer.revision);
            if revision != offer.revision {
                bail!(
                    "the latest offer of {} is revision {}: {}",
                    which.peer,
                    offer.revision,
                    describe::terms(&offer.terms)
                );
            }
            output::note(format!("Terms: {}", describe::terms(&offer.terms)));
            (treaty, which, TreatyAction::Accept { revision })
        }
        Action::Modify { which, terms } => offer(find(&which).await?, terms, which),
        Action::Resume(which) => offer(find(&which).await?, TermOptions::default(), which),
        Action::Suspend(which) => (find(&which).await?.id, which, TreatyAction::Suspend),
        Action::Terminate(which) => (find(&which).await?.id, which, TreatyAction::Terminate),
    };
    let Which { peer, reason, .. } = which;
    let done = match &action {
        TreatyAction::Propose(terms) | TreatyAction::Modify(terms) => {
            format!("Offered {peer} the treaty {treaty:.8}: {}. Its admins can now accept.", describe::terms(terms))
        }
        TreatyAction::Accept { .. } => format!("Accepted the treaty {treaty:.8} with {peer}."),
        TreatyAction::Suspend => format!("Suspended the treaty {treaty:.8} with {peer}."),
        TreatyAction::Terminate => format!("Terminated the treaty {treaty:.8} with {peer}."),
    };
    let exit = context.decide_on_peer(peer.clone(), PeerChange::Treaty { treaty, action, reason }, done).await?;
    // So that the other side can act on it as soon as this command returns.
    let (sent, deadline) = (client.peer(&peer).await?.peer.sent, Instant::now() + ARRIVAL);
    while matches!(client.peer(&peer).await?.peer, it if it.sent - it.queued < sent && !it.forked && !it.removed) {
        if Instant::now() >= deadline {
            output::note(format!(
                "It has not reached {peer} yet, and stays queued: see `credence federation show {peer}`."
            ));
            break;
        }
        sleep(Duration::from_millis(50)).await;
    }
    Ok(exit)
}

fn offer(treaty: TreatyReport, terms: TermOptions, which: Which) -> (TreatyId, Which, TreatyAction) {
    let offered = treaty.offers.into_iter().max_by_key(|offer| offer.revision).map(|offer| offer.terms);
    (treaty.id, which, TreatyAction::Modify(terms.over(treaty.terms.or(offered).unwrap_or_else(usual_terms))))
}

pub fn usual_terms() -> Terms {
    let (domains, operations) = (Grant::Only([Name::GENERAL].into()), [(Operation::Validate, Fraction::ZERO)].into());
    Terms { domains, operations, rate_per_minute: USUAL_RATE, expires: None }
}

/// The same for every admin of this hive, so that their approvals add up.
pub fn next_id(hive: &credence_protocol::Digest, peer: &PeerReport) -> TreatyId {
    let earlier: Vec<_> = peer.treaties.iter().map(|treaty| treaty.id).collect();
    let hash = Hasher::new("credence treaty v1").bytes(hive).bytes(peer.hive).list(&earlier).finish();
    TreatyId(credence_egip::Id::from_random(std::array::from_fn(|byte| hash.0[byte])).0)
}

impl Which {
    fn among(&self, peer: PeerReport) -> Result<TreatyReport> {
        let mut treaties = peer.treaties;
        treaties.retain(|it| match &self.treaty {
            Some(start) => it.id.to_string().starts_with(&start.to_ascii_lowercase()),
            None => it.state != TreatyState::Terminated,
        });
        if treaties.len() > 1 {
            let ids = crate::describe::list(treaties.iter().map(|it| format!("{:.8}", it.id)));
            bail!("there are several treaties with {}: choose one with --treaty ({ids})", peer.name);
        }
        treaties.pop().with_context(|| format!("there is no such treaty with {}: see `federation list`", peer.name))
    }
}

impl TermOptions {
    fn over(self, terms: Terms) -> Terms {
        let domains = match self.domains.as_slice() {
            _ if self.all_domains => Grant::All,
            [] => terms.domains,
            domains => Grant::Only(domains.iter().map(Name::lower_case).collect()),
        };
        Terms {
            domains,
            operations: if self.operations.is_empty() {
                terms.operations
            } else {
                self.operations.into_iter().collect()
            },
            rate_per_minute: self.rate.unwrap_or(terms.rate_per_minute),
            expires: self.expires.or(terms.expires),
        }
    }
}

fn operation(text: &str) -> Result<(Operation, Fraction), Invalid> {
    let (operation, trust) = text.split_once('=').unwrap_or((text, "0"));
    Ok((operation.parse()?, trust.parse()?))
}
