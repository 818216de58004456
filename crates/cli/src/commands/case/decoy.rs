//! Sealing and opening decoys.

use std::time::{Duration, Instant};

use anyhow::Result;
use credence_client::{Client, Credential, Error};
use credence_protocol::oversight::{Oversee, case_id, decoy_seal};
use credence_protocol::{Digest, Hasher, Name, Role};
use serde_json::json;

use crate::context::{Context, fresh_key};
use crate::exit::Exit;

/// A person decides the case, so reading it more often would gain nothing.
const POLL: Duration = Duration::from_secs(1);

pub async fn seal(context: &Context, agent: &Name) -> Result<Exit> {
    // Like the key of any other request, so that the case's id gives nothing away.
    let (client, key) = (context.client_for(Role::Planter)?, fresh_key());
    let case = case_id(agent, &key);
    client.oversee(Oversee::SealDecoy { seal: decoy_seal(&case, &salt(&client, &case)?) }).await?;
    context.print(&json!({"agent": agent, "key": key, "case": case}), || {
        vec![
            format!("Sealed. Later, have {agent} send the faulty request: credence act KIND --key {key} ..."),
            format!("Once it is decided: credence case open-decoy {case}"),
        ]
    })?;
    Ok(Exit::Done)
}

pub async fn open(client: &Client, id: &Digest, wait: u32) -> Result<()> {
    let deadline = Instant::now() + Duration::from_secs(wait.into());
    let left = || deadline.saturating_duration_since(Instant::now());
    // One that went ahead can still be in the queue, and a read does not wait for that.
    while client.case(id, left()).await?.case.queued && !left().is_zero() {
        tokio::time::sleep(POLL).await;
    }
    client.oversee(Oversee::OpenDecoy { case: *id, salt: salt(client, id)? }).await?;
    Ok(())
}

/// Derived from the planter's key, so that there is no salt to keep or to lose.
fn salt(planter: &Client, case: &Digest) -> Result<Digest, Error> {
    let Credential::Key(key) = planter.credential() else { return Err(Error::NeedsKey) };
    Ok(Hasher::new("credence decoy salt v1").bytes(key.seed()).bytes(case).finish())
}
