//! The validator that a node hosts.

use std::sync::Arc;

use anyhow::Result;
use credence_judges::Judge;
use credence_protocol::Assignment;
use credence_validator::Validator;
use tokio::sync::mpsc;

use crate::Home;
use crate::core::Handle;

/// Waits until the hive has registered the node's validator key, then answers that validator's assignments.
pub(crate) async fn run(
    home: Home,
    judge: Arc<dyn Judge>,
    core: Handle,
    assignments: mpsc::Receiver<Vec<Assignment>>,
) -> Result<()> {
    let (key, mut commits) = (home.validator_key().public(), core.shared.log_size.subscribe());
    let name = loop {
        let registered = core.shared.directory.read().by_key(&key).map(|actor| actor.name.clone());
        match registered {
            Some(name) => break name,
            None => commits.changed().await?,
        }
    };
    let hive = core.shared.hive;
    let validator =
        tokio::task::spawn_blocking(move || Validator::open(hive, name, judge, &home.data().join("openings")));
    Ok(validator.await??.run(assignments, core.ballots.clone()).await?)
}
