//! Notices that a validator's sources have changed, and asks the hive to judge again what they bear on: beliefs that
//! rested on them, and beliefs that they can now settle.
//!
//! The validator only asks. Whether a belief then changes is for a whole round to say.

use std::collections::BTreeSet;
use std::fmt::Display;
use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use credence_judges::{Glance, Judge, question};
use credence_protocol::judges::Judged;
use credence_protocol::{Command, Digest};
use tokio::time::{Instant, sleep, sleep_until};

/// Soon enough that a change is judged within seconds, and seldom enough that walking a folder costs little.
const LOOK_EVERY: Duration = Duration::from_secs(2);
/// A review that fails starts over, so a hive in trouble is not asked again at once.
const PAUSE_AFTER_FAILURE: Duration = Duration::from_secs(10);
/// Between pages of beliefs, so that a large hive's review crowds out no verdicts.
const PAUSE_BETWEEN_PAGES: Duration = Duration::from_millis(10);

/// The hive as one validator reaches it: through its node's database, or over HTTP.
pub trait Beliefs: Send + Sync {
    /// Finds one belief again.
    type Key: Copy + Ord + Send + Sync;
    type Error: Display + From<std::io::Error> + Send;

    /// Whether what it reads is up to date.
    fn is_ready(&self) -> bool;
    /// Some of the beliefs that the validator could sit on, from `start`, which is 0 at first.
    fn page(&self, start: u64) -> impl Future<Output = Result<Page<Self::Key>, Self::Error>> + Send;
    fn one(&self, key: Self::Key) -> impl Future<Output = Result<Option<Judged>, Self::Error>> + Send;
    fn send(&self, commands: Vec<Command>) -> impl Future<Output = Result<(), Self::Error>> + Send;
    /// The policy's, in seconds.
    fn deadline(&self) -> impl Future<Output = Result<u32, Self::Error>> + Send;
}

/// With the start of the next one, if there is one.
pub type Page<Key> = (Vec<(Key, Judged)>, Option<u64>);

/// Never ends. The edition last reviewed is kept in `file`, so that a change while it was stopped is noticed too.
pub async fn watch<B: Beliefs>(beliefs: B, judge: Arc<dyn Judge>, file: PathBuf) {
    let mut watch = Watch { beliefs, judge, file, in_a_round: BTreeSet::new(), doubtful: BTreeSet::new() };
    while let Err(error) = watch.follow().await {
        tracing::warn!("changes to the judges' sources go unreported for now: {error:#}");
        sleep(PAUSE_AFTER_FAILURE).await;
    }
}

struct Watch<B: Beliefs> {
    beliefs: B,
    judge: Arc<dyn Judge>,
    file: PathBuf,
    /// Beliefs to review once their open round has ended. It is most likely another validator's answer to the same
    /// change, but its ballots may also be from the old sources.
    in_a_round: BTreeSet<B::Key>,
    /// Those that only a real judgement can clear, which may take a model a second each.
    doubtful: BTreeSet<B::Key>,
}

impl<B: Beliefs> Watch<B> {
    async fn follow(&mut self) -> Result<(), B::Error> {
        let mut saved = fs_err::read_to_string(&self.file).ok().and_then(|text| text.parse::<Digest>().ok());
        let mut reviewed = saved;
        // A late ballot from the old sources may be on its way, so each change has a second review, a deadline later.
        let mut second_review: Option<Instant> = None;
        loop {
            let (edition, next_look) = (self.judge.edition().await, Instant::now() + LOOK_EVERY);
            if !self.beliefs.is_ready() {
                sleep_until(next_look).await;
                continue;
            }
            let is_new = reviewed != Some(edition);
            if is_new || second_review.is_some_and(|due| due <= Instant::now()) {
                let found_any = self.review_all(is_new).await?;
                let deadline = Duration::from_secs(self.beliefs.deadline().await?.into());
                reviewed = Some(edition);
                second_review = (is_new && found_any).then(|| Instant::now() + deadline);
            }
            for key in std::mem::take(&mut self.in_a_round) {
                let belief = self.beliefs.one(key).await?;
                self.review(belief.map(|belief| (key, belief)).into_iter().collect(), true).await?;
            }
            self.clear_doubts(Instant::now() + LOOK_EVERY).await?;
            if saved != reviewed && second_review.is_none() && self.in_a_round.is_empty() && self.doubtful.is_empty() {
                fs_err::write(&self.file, edition.to_string())?;
                saved = reviewed;
            }
            sleep_until(next_look).await;
        }
    }

    /// Returns whether there was any belief to review.
    async fn review_all(&mut self, is_first: bool) -> Result<bool, B::Error> {
        let (mut start, mut found_any) = (Some(0), false);
        while let Some(from) = start {
            let (beliefs, next) = self.beliefs.page(from).await?;
            found_any |= !beliefs.is_empty();
            self.review(beliefs, is_first).await?;
            sleep(PAUSE_BETWEEN_PAGES).await;
            start = next;
        }
        Ok(found_any)
    }

    /// Real judgements are dear, so only the first review of an edition calls for them.
    async fn review(&mut self, beliefs: Vec<(B::Key, Judged)>, is_first: bool) -> Result<(), B::Error> {
        let mut outdated = Vec::new();
        for (key, belief) in beliefs {
            if belief.is_open {
                self.in_a_round.insert(key);
                continue;
            }
            if let Some(ballot) = &belief.ballot
                && ballot.vote.side().is_some()
                && !self.judge.still_holds(&belief.statement, ballot).await
            {
                outdated.push(belief.id);
                continue;
            }
            match self.judge.glance(&belief.statement).await {
                Glance::Says(is_true) if is_news(&belief, is_true) => outdated.push(belief.id),
                Glance::Perhaps if is_first => drop(self.doubtful.insert(key)),
                _ => {}
            }
        }
        self.ask_again(outdated).await
    }

    async fn clear_doubts(&mut self, until: Instant) -> Result<(), B::Error> {
        while Instant::now() < until
            && let Some(key) = self.doubtful.pop_first()
        {
            let Some(belief) = self.beliefs.one(key).await? else { continue };
            let asked = question(belief.statement.clone(), self.beliefs.deadline().await?);
            if self.judge.judge(&asked).await.vote.side().is_some_and(|is_true| is_news(&belief, is_true)) {
                self.ask_again(vec![belief.id]).await?;
            }
        }
        Ok(())
    }

    async fn ask_again(&self, beliefs: Vec<Digest>) -> Result<(), B::Error> {
        if beliefs.is_empty() {
            return Ok(());
        }
        tracing::info!(beliefs = beliefs.len(), "a source has changed: asking for revalidation");
        let commands = beliefs.into_iter().map(|belief| Command::Revalidate { belief, challenge: false });
        self.beliefs.send(commands.collect()).await
    }
}

/// Whether the hive has yet to hear this from the validator, and has found otherwise or nothing.
fn is_news(belief: &Judged, is_true: bool) -> bool {
    let has_said_so = belief.ballot.as_ref().is_some_and(|ballot| ballot.vote.side() == Some(is_true));
    belief.status.side() != Some(is_true) && !has_said_so
}
