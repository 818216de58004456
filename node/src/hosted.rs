//! The validator that a node hosts.

use std::sync::Arc;
use std::sync::atomic::Ordering;

use anyhow::Result;
use credence_engine::QuickJudge;
use credence_judges::{Host, Judge, Tenants};
use credence_ledger::Reader;
use credence_protocol::{Assignment, Role};
use credence_validator::{Validator, trimmed};
use futures::FutureExt;
use tokio::sync::mpsc;

use crate::Home;
use crate::core::{Handle, Shared};

/// What the node lends to its judges.
pub(crate) fn host(shared: &Arc<Shared>) -> Host {
    Host { memory: Some(Arc::new(crate::recall::Memory(shared.clone()))), tenants: Some(shared.clone()) }
}

/// The judge, for beliefs that are still being ordered. A fault is left to the validator, which follows it up.
pub(crate) fn quick(judge: Arc<dyn Judge>) -> QuickJudge {
    Arc::new(move |assignment| judge.at_once(assignment).filter(|answer| !answer.is_broken()).map(trimmed))
}

impl Tenants for Shared {
    /// Revoked agents count, since their beliefs are still judged again.
    fn is_one(&self) -> bool {
        let directory = self.directory.read();
        let mut agents = directory.all().filter(|actor| actor.roles.contains(&Role::Agent));
        agents.next().is_some_and(|first| agents.all(|other| other.scopes == first.scopes))
    }
}

/// Answers the assignments of the validator that has the node's validator key, whenever the hive has one.
///
/// It starts afresh after each `forget`, since its openings, its memory and the judgements in progress may all quote
/// the forgotten text. What it drops is offered again.
pub(crate) async fn run(
    home: Home,
    judge: Arc<dyn Judge>,
    core: Handle,
    mut assignments: mpsc::Receiver<Vec<Assignment>>,
) -> Result<()> {
    let Handle { shared, ballots, .. } = core;
    let (mut commits, mut forgotten) = (shared.log_size.subscribe(), shared.snapshots.forgotten.subscribe());
    loop {
        let erased = *forgotten.borrow_and_update();
        let (home, judge, for_opening) = (home.clone(), judge.clone(), shared.clone());
        let validator = tokio::task::spawn_blocking(move || open(&home, judge, &for_opening, erased)).await??;
        shared.snapshots.openings_erased.store(erased, Ordering::Release);
        let Some(validator) = validator else {
            commits.changed().await?;
            continue;
        };
        validator.run_until(&mut assignments, &ballots, forgotten.changed().map(drop)).await?;
        if ballots.is_closed() || assignments.is_closed() {
            return Ok(());
        }
        while assignments.try_recv().is_ok() {}
    }
}

fn open(home: &Home, judge: Arc<dyn Judge>, shared: &Shared, erased: u64) -> Result<Option<Validator>> {
    let folder = home.data().join("openings");
    let Some(name) = shared.directory.read().by_key(&home.validator_key().public()).map(|it| it.name.clone()) else {
        // A validator that was revoked will open nothing.
        if erased > 0 {
            crate::store::snapshots::remove(&folder)?;
        }
        return Ok(None);
    };
    let (mut validator, mut failure) = (Validator::open(shared.hive, name, judge, &folder)?, Ok(()));
    if erased > 0 {
        let reader = Reader::new(&*shared.state);
        validator.forget(|id| reader.is_forgotten(id).map_err(|error| failure = Err(error)) == Ok(true))?;
    }
    Ok(failure.map(|()| Some(validator))?)
}
