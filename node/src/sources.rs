//! Notices that the hosted validator's sources have changed, and asks the hive to judge again what they bear on: beliefs
//! that rested on them, and beliefs that they can now settle.
//!
//! The validator only asks. Whether a belief then changes is for a whole round to say.

use std::collections::BTreeSet;
use std::ops::Range;
use std::sync::Arc;
use std::time::Duration;

use anyhow::Result;
use credence_judges::{Glance, Judge, question};
use credence_ledger::Reader;
use credence_ledger::review::{self, Judged};
use credence_protocol::{Command, Digest, Status};
use tokio::task::spawn_blocking;
use tokio::time::{Instant, sleep, sleep_until};

use crate::Home;
use crate::core::Handle;
use crate::store::DERIVED;

/// Soon enough that a change is judged within seconds, and seldom enough that walking a folder costs little.
const LOOK_EVERY: Duration = Duration::from_secs(2);
const PAUSE_AFTER_FAILURE: Duration = Duration::from_secs(30);
/// Beliefs read together. Their requests fit one envelope.
const PAGE: u64 = 512;
/// Between pages of beliefs, so that a large hive's review crowds out no verdicts.
const BREATHER: Duration = Duration::from_millis(10);

pub(crate) async fn watch(home: Home, judge: Arc<dyn Judge>, core: Handle) {
    let mut watch = Watch { home, judge, core, in_a_round: BTreeSet::new(), doubtful: BTreeSet::new() };
    while let Err(error) = watch.follow().await {
        tracing::warn!("changes to the judges' sources go unreported for now: {error:#}");
        sleep(PAUSE_AFTER_FAILURE).await;
    }
}

struct Watch {
    home: Home,
    judge: Arc<dyn Judge>,
    core: Handle,
    /// By number, beliefs to review once their open round has ended. It is most likely another validator's answer to
    /// the same change, but its ballots may also be from the old sources.
    in_a_round: BTreeSet<u64>,
    /// Those that only a real judgement can clear, which may take a model a second each.
    doubtful: BTreeSet<u64>,
}

impl Watch {
    /// The edition last reviewed is kept on disk, so that a change while the node was down is noticed too.
    async fn follow(&mut self) -> Result<()> {
        let path = self.home.data().join(DERIVED).join("edition");
        let mut saved = fs_err::read_to_string(&path).ok().and_then(|text| text.parse::<Digest>().ok());
        let mut reviewed = saved;
        // A late ballot from the old sources may be on its way, so each change has a second review, a deadline later.
        let mut second_review: Option<Instant> = None;
        loop {
            let edition = self.judge.edition().await;
            let (beliefs, is_ready) = {
                let pulse = self.core.shared.pulse.borrow();
                (pulse.head.beliefs, pulse.consensus.working)
            };
            let is_new = reviewed != Some(edition);
            if (is_ready || beliefs == 0) && (is_new || second_review.is_some_and(|due| due <= Instant::now())) {
                for start in (0..beliefs).step_by(PAGE as usize) {
                    self.review(start..beliefs.min(start + PAGE), is_new).await?;
                    sleep(BREATHER).await;
                }
                let deadline = Duration::from_secs(self.deadline()?.into());
                reviewed = Some(edition);
                second_review = (is_new && beliefs > 0).then(|| Instant::now() + deadline);
            }
            let next_look = Instant::now() + LOOK_EVERY;
            if is_ready {
                for number in std::mem::take(&mut self.in_a_round) {
                    self.review(number..number + 1, true).await?;
                }
                self.clear_doubts(next_look).await?;
            }
            let is_done = second_review.is_none() && self.in_a_round.is_empty() && self.doubtful.is_empty();
            if is_done && saved != Some(edition) && reviewed == Some(edition) {
                fs_err::write(&path, edition.to_string())?;
                saved = reviewed;
            }
            sleep_until(next_look).await;
        }
    }

    /// Real judgements are dear, so only the first review of an edition calls for them.
    async fn review(&mut self, numbers: Range<u64>, is_first: bool) -> Result<()> {
        let mut outdated = Vec::new();
        for belief in self.read(numbers).await? {
            if belief.is_open {
                self.in_a_round.insert(belief.number);
                continue;
            }
            if let Some(ballot) = belief.ballot.as_ref().filter(|ballot| ballot.vote.side().is_some())
                && !self.judge.still_holds(&belief.statement, ballot).await
            {
                outdated.push(belief.id);
                continue;
            }
            match self.judge.glance(&belief.statement).await {
                Glance::Says(is_true) if is_news(&belief, is_true) => outdated.push(belief.id),
                Glance::Perhaps if is_first => drop(self.doubtful.insert(belief.number)),
                _ => {}
            }
        }
        self.ask_again(outdated).await
    }

    async fn clear_doubts(&mut self, until: Instant) -> Result<()> {
        while Instant::now() < until
            && let Some(number) = self.doubtful.pop_first()
        {
            for belief in self.read(number..number + 1).await? {
                let answer = self.judge.judge(&question(belief.statement.clone(), self.deadline()?)).await;
                if answer.vote.side().is_some_and(|is_true| is_news(&belief, is_true)) {
                    self.ask_again(vec![belief.id]).await?;
                }
            }
        }
        Ok(())
    }

    async fn read(&self, numbers: Range<u64>) -> Result<Vec<Judged>> {
        let me = self.core.shared.directory.read().by_key(&self.home.validator_key().public()).cloned();
        let Some(me) = me else { return Ok(Vec::new()) };
        let state = self.core.shared.state.clone();
        Ok(spawn_blocking(move || review::judged(&state.moment(), numbers, &me)).await??)
    }

    async fn ask_again(&self, beliefs: Vec<Digest>) -> Result<()> {
        if !beliefs.is_empty() {
            tracing::info!(beliefs = beliefs.len(), "a source has changed: asking for revalidation");
            let commands = beliefs.into_iter().map(|belief| Command::Revalidate { belief, challenge: false });
            self.core.ballots.send(commands.collect()).await?;
        }
        Ok(())
    }

    fn deadline(&self) -> Result<u32> {
        Ok(Reader::new(&*self.core.shared.state).hive()?.policy.deadline_seconds)
    }
}

/// Whether the hive has yet to hear this from the validator, and has found otherwise or nothing.
fn is_news(belief: &Judged, is_true: bool) -> bool {
    let agrees = belief.status == if is_true { Status::Confirmed } else { Status::Contradicted };
    let has_said_so = belief.ballot.as_ref().is_some_and(|ballot| ballot.vote.side() == Some(is_true));
    !agrees && !has_said_so
}
