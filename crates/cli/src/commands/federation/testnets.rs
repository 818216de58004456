//! Several testnets that are each other's peers. The first lives in the given folder, and the others inside it.

use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::{Context as _, Result, ensure};
use credence_client::{Client, DEFAULT_WAIT};
use credence_protocol::federation::{Invitation, Operation, PeerChange, Terms, TreatyAction, TreatyState};
use credence_protocol::{Change, Fraction, Grant, Name};
use credence_testnet::Testnet;

use super::treaty;
use crate::context::fresh_key;

/// Each hive's folder: those that exist, and more up to `wanted`.
pub fn folders(dir: &Path, wanted: Option<usize>) -> Vec<PathBuf> {
    let others = (1..).map(|index| (index, dir.join(name(index).as_str())));
    let others = others.take_while(|(index, folder)| *index < wanted.unwrap_or(1) || Testnet::exists(folder));
    [dir.into()].into_iter().chain(others.map(|(_, folder)| folder)).collect()
}

/// Gives each pair that has never met a treaty that allows everything.
pub async fn federate(hives: &[Testnet]) -> Result<()> {
    use Operation::{RequestAuthority, ShareBeliefs, ShareTrust, Validate};
    let operations = [Validate, ShareBeliefs, ShareTrust, RequestAuthority].map(|it| (it, Fraction::ZERO)).into();
    let terms = Terms { domains: Grant::All, operations, rate_per_minute: Terms::RATE_AT_MOST, expires: None };
    for (second, other) in hives.iter().enumerate() {
        for (first, one) in hives[..second].iter().enumerate() {
            let (peers, id) = (one.client()?.peers().await?.peers, other.folder().target().network.hive());
            if peers.iter().all(|peer| peer.hive != id || peer.treaties.is_empty()) {
                ally((one, &name(first)), (other, &name(second)), terms.clone()).await?;
            }
        }
    }
    Ok(())
}

/// Does what the admins of both would: each pins the other by its name, the first proposes, and the second accepts.
pub async fn ally(first: (&Testnet, &Name), second: (&Testnet, &Name), terms: Terms) -> Result<()> {
    let (proposer, other) = (first.0.admin()?, second.0.admin()?);
    for (admin, peer, name) in [(&proposer, &other, second.1), (&other, &proposer, first.1)] {
        let invitation: Invitation = peer.get("/v1/federation/invitation").await?;
        change(admin, name, PeerChange::Add { invitation, trust: Fraction::ZERO, unlisted: false }).await?;
    }
    let treaty = treaty::next_id(&proposer.hive_id(), &proposer.peer(second.1).await?.peer);
    let step = |action| PeerChange::Treaty { treaty, action, reason: None };
    change(&proposer, second.1, step(TreatyAction::Propose(terms))).await?;
    until(&other, first.1, TreatyState::Proposed).await?;
    change(&other, first.1, step(TreatyAction::Accept { revision: 1 })).await?;
    until(&proposer, second.1, TreatyState::Active).await
}

/// For the end of `testnet up`'s banner.
pub fn banner(hives: &[Testnet]) -> Vec<String> {
    let others = hives.iter().enumerate().skip(1).map(|(index, hive)| {
        format!(
            "Its peer {} is up too, under a treaty that allows everything. Reach it with --dir {}",
            name(index),
            hive.folder().path().display()
        )
    });
    let hint = "  credence validate 'A sentence from your facts' --shareable --hive hive2";
    let lines: Vec<_> = [String::new()].into_iter().chain(others).chain([hint.into()]).collect();
    if hives.len() > 1 { lines } else { Vec::new() }
}

fn name(index: usize) -> Name {
    Name::new(&format!("hive{}", index + 1)).expect("it is short and plain")
}

async fn change(admin: &Client, peer: &Name, change: PeerChange) -> Result<()> {
    let approval = admin.approve(fresh_key(), Change::Federation { peer: peer.clone(), change }).await?;
    ensure!(approval.missing == 0, "a change about {peer} needs {} more of the admins", approval.missing);
    Ok(())
}

async fn until(admin: &Client, peer: &Name, state: TreatyState) -> Result<()> {
    let wait = async {
        while !admin.peer(peer).await?.peer.treaties.iter().any(|treaty| treaty.state == state) {
            tokio::time::sleep(Duration::from_millis(50)).await;
        }
        Ok(())
    };
    tokio::time::timeout(DEFAULT_WAIT, wait).await.with_context(|| format!("the treaty did not become {state}"))?
}
