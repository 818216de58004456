//! `credence testnet flood`: every node of hive2 floods every node of the first hive, to show what a bad peer costs.

use std::cell::Cell;
use std::time::Duration;

use anyhow::{Context as _, Result};
use credence_client::now;
use credence_egip::payload::{Holds, Payload};
use credence_egip::{Envelope, Id};
use credence_node::{Dialler, Home};
use credence_protocol::federation::usual_address;
use credence_protocol::{Digest, Member, SecretKey};
use credence_testnet::Testnet;
use serde_json::json;

use super::testnets;
use crate::context::Context;

/// Large enough that a few envelopes strain the link, and small enough that each is still read.
const PADDING_BYTES: usize = 100 << 10;

#[derive(clap::Args)]
pub struct Arguments {
    #[arg(long, default_value_t = 30, value_parser = clap::value_parser!(u64).range(1..=600))]
    seconds: u64,
}

pub async fn run(context: &Context, Arguments { seconds }: Arguments) -> Result<()> {
    let folder = testnets::folders(&context.dir, None).into_iter().nth(1);
    let peer = Testnet::open(&folder.context("this testnet has no peer: start it with --hives 2")?)?;
    let target = Testnet::open(&context.dir)?.folder().target().network.clone();
    let (route, answered) = ((peer.folder().target().network.hive(), target.hive()), Cell::new(0));
    let mut floods = Vec::new();
    for index in peer.all() {
        let key = Home::open(&peer.home(index)?)?.node_key().clone();
        let dialler = Dialler::new(&key)?;
        for (node, is_forged) in target.latest().members.iter().flat_map(|node| [(node, false), (node, true)]) {
            floods.push(flood(dialler.clone(), key.clone(), route, node, is_forged, &answered));
        }
    }
    let streams = floods.len();
    let _ = tokio::time::timeout(Duration::from_secs(seconds), futures::future::join_all(floods)).await;
    context.print(&json!({"streams": streams, "answered": answered.get()}), || {
        vec![format!("In {seconds} s, the hive read and answered {} envelopes on {streams} streams.", answered.get())]
    })
}

/// Sends hellos as fast as the node reads them: sound ones, which it must have ordered, or large forged ones.
async fn flood(
    dialler: Dialler,
    key: SecretKey,
    route: (Digest, Digest),
    node: &Member,
    is_forged: bool,
    answered: &Cell<u64>,
) {
    let hello = Payload::hello(&route.0, key.public(), 0, Holds::default());
    let send = async || -> Result<()> {
        let mut call =
            dialler.call(&node.key, node.host_and_port().and_then(usual_address).context("no address")?).await?;
        loop {
            let id = Id::from_random(credence_secrets::random());
            let mut envelope = Envelope::sign(&key, id, (&route.0, &route.1), now(), None, &hello);
            if is_forged {
                envelope.payload["padding"] = "x".repeat(PADDING_BYTES).into();
            }
            call.ask(&envelope).await?;
            answered.set(answered.get() + 1);
        }
    };
    while send().await.is_err() {
        tokio::time::sleep(Duration::from_millis(50)).await;
    }
}
