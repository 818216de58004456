//! Ids as people type them: whole, or only their first digits.

use anyhow::{Result, bail};
use credence_client::Client;
use credence_protocol::Digest;
pub use credence_protocol::IdPrefix;
use serde::Deserialize;

pub async fn belief(client: &Client, prefix: &IdPrefix) -> Result<Digest> {
    complete(client, "/v1/beliefs", prefix).await
}

pub async fn case(client: &Client, prefix: &IdPrefix) -> Result<Digest> {
    complete(client, "/v1/cases", prefix).await
}

/// The id may go into a signed command, so enough nodes must agree on it that none could pick among several.
async fn complete(client: &Client, route: &str, prefix: &IdPrefix) -> Result<Digest> {
    #[derive(Deserialize, PartialEq)]
    struct Identified {
        id: Digest,
    }
    if let Some(id) = prefix.whole() {
        return Ok(id);
    }
    let Identified { id } = client.agreed(&format!("{route}/{prefix}")).await?;
    if !prefix.matches(&id) {
        bail!("the hive answered {prefix} with {id}: give the whole id");
    }
    Ok(id)
}

/// The one of `known` that starts with `prefix`, if any does.
pub fn among(known: impl Iterator<Item = Digest>, prefix: &IdPrefix) -> Result<Option<Digest>> {
    let mut matching = known.filter(|id| prefix.matches(id));
    let Some(first) = matching.next() else { return Ok(None) };
    if let Some(second) = matching.find(|id| *id != first) {
        bail!("{prefix} could be {first} or {second}: give more digits");
    }
    Ok(Some(first))
}
