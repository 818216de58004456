//! Notices that the hosted validator's sources have changed, and asks the hive to judge again what rested on them.
//!
//! The validator only asks. Whether a belief then changes is for a whole round to say.

use std::ops::Range;
use std::sync::Arc;
use std::time::Duration;

use anyhow::Result;
use credence_judges::Judge;
use credence_ledger::{Reader, catalogue};
use credence_protocol::{Command, Digest};
use tokio::task::spawn_blocking;
use tokio::time::{Instant, sleep};

use crate::Home;
use crate::core::Handle;
use crate::store::DERIVED;

const LOOK_EVERY: Duration = Duration::from_secs(2);
const PAUSE_AFTER_FAILURE: Duration = Duration::from_secs(30);
/// Between pages of beliefs, so that a large hive's review crowds out no verdicts.
const BREATHER: Duration = Duration::from_millis(10);

pub(crate) async fn watch(home: Home, judge: Arc<dyn Judge>, core: Handle) {
    while let Err(error) = follow(&home, &*judge, &core).await {
        tracing::warn!("changes to the judges' sources go unreported for now: {error:#}");
        sleep(PAUSE_AFTER_FAILURE).await;
    }
}

/// The edition last reviewed is kept on disk, so that a change while the node was down is noticed too.
async fn follow(home: &Home, judge: &dyn Judge, core: &Handle) -> Result<()> {
    let path = home.data().join(DERIVED).join("edition");
    let mut reviewed = fs_err::read_to_string(&path).ok().and_then(|text| text.parse::<Digest>().ok());
    // A ballot from the old sources may still be on its way, so each change has a second review, a deadline later.
    let mut second_review: Option<Instant> = None;
    loop {
        let edition = judge.edition().await;
        let (beliefs, is_ready) = {
            let pulse = core.shared.pulse.borrow();
            (pulse.head.beliefs, pulse.consensus.working)
        };
        let is_first = reviewed != Some(edition);
        if (is_ready || beliefs == 0) && (is_first || second_review.is_some_and(|due| due <= Instant::now())) {
            for start in (0..beliefs).step_by(catalogue::PAGE as usize) {
                review(home, judge, core, start..beliefs.min(start + catalogue::PAGE), is_first).await?;
                sleep(BREATHER).await;
            }
            let deadline = Reader::new(&*core.shared.state).hive()?.policy.deadline_seconds;
            reviewed = Some(edition);
            second_review = (is_first && beliefs > 0).then(|| Instant::now() + Duration::from_secs(deadline.into()));
            if second_review.is_none() {
                fs_err::write(&path, edition.to_string())?;
            }
        }
        sleep(LOOK_EVERY).await;
    }
}

async fn review(home: &Home, judge: &dyn Judge, core: &Handle, numbers: Range<u64>, is_first: bool) -> Result<()> {
    let Some(me) = core.shared.directory.read().by_key(&home.validator_key().public()).cloned() else { return Ok(()) };
    let state = core.shared.state.clone();
    let mut commands = Vec::new();
    for cited in spawn_blocking(move || catalogue::cited_by(&state.moment(), numbers, &me)).await?? {
        // An open round is most likely another validator's answer to the same change.
        let is_in_hand = is_first && cited.is_open;
        if !is_in_hand && !judge.still_holds(&cited.statement, &cited.ballot).await {
            commands.push(Command::Revalidate { belief: cited.belief, challenge: false });
        }
    }
    if !commands.is_empty() {
        tracing::info!(beliefs = commands.len(), "a source has changed: asking for revalidation");
        core.ballots.send(commands).await?;
    }
    Ok(())
}
