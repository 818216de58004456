//! Getting verdicts for a file's memories, without sending again what an earlier run has sent.
//!
//! No record of progress is kept, since the hive is one. A memory's id follows from what it says, so each batch is
//! first looked up, until one comes of which the hive holds nothing. Sending a memory twice would do no harm either.

use std::cell::Cell;
use std::time::{Duration, Instant};

use credence_client::{Client, Error, Outcome};
use credence_protocol::api::Belief;
use credence_protocol::{Digest, Doubt, Name, Status, Submission};
use futures::future::join_all;
use futures::{StreamExt, stream};

/// Batches come back this often, so that each can see whether the others are getting verdicts.
const TURN: Duration = Duration::from_secs(10);
/// Enough to hide each read's round trip, and well within what a node lets one actor have in progress.
const READS_AT_ONCE: usize = 64;

pub struct Sender {
    client: Client,
    agent: Name,
    patience: Duration,
    is_resuming: Cell<bool>,
    last_verdict: Cell<Instant>,
    answered: Cell<usize>,
}

pub enum Answer {
    New(Box<Belief>),
    /// From before this run.
    Held(Box<Belief>),
    /// The hive has stopped giving verdicts.
    Pending,
}

impl Sender {
    pub fn new(client: Client, agent: Name, patience: Duration) -> Self {
        Self {
            client,
            agent,
            patience,
            is_resuming: true.into(),
            last_verdict: Instant::now().into(),
            answered: 0.into(),
        }
    }

    /// How many memories have their verdict, in batches that are done or not.
    pub fn answered(&self) -> usize {
        self.answered.get()
    }

    /// Slow judges leave a queue, so this waits for as long as any memory gets a verdict now and then.
    pub async fn answer(&self, submissions: &[Submission]) -> Vec<Result<Answer, Error>> {
        let (mut answers, start) = (self.look_up(submissions).await, Instant::now());
        self.answered.update(|count| count + answers.iter().filter(|it| matches!(it, Ok(Answer::Held(_)))).count());
        loop {
            let is_open = |place: &usize| matches!(answers[*place], Ok(Answer::Pending));
            let open: Vec<_> = (0..answers.len()).filter(is_open).collect();
            let left = self.patience.saturating_sub(self.last_verdict.get().max(start).elapsed());
            if open.is_empty() || left.is_zero() {
                return answers;
            }
            let asked: Vec<_> = open.iter().map(|place| submissions[*place].clone()).collect();
            let mut is_refused_for_load = false;
            for (place, outcome) in open.into_iter().zip(self.client.validate_all(&asked, left.min(TURN)).await) {
                match outcome {
                    Ok(Outcome::Decided(belief)) => {
                        self.last_verdict.set(Instant::now());
                        self.answered.update(|count| count + 1);
                        answers[place] = Ok(Answer::New(belief));
                    }
                    Ok(Outcome::Pending(_)) => {}
                    Err(error @ Error::Refused(_)) if error.is_passing() => is_refused_for_load = true,
                    Err(error) => answers[place] = Err(error),
                }
            }
            if is_refused_for_load {
                tokio::time::sleep(Duration::from_secs(1)).await;
            }
        }
    }

    /// Those that cannot be read are left out.
    pub async fn read_again(&self, ids: Vec<Digest>) -> Vec<Belief> {
        let reads = stream::iter(ids).map(async |id| self.client.belief(&id, Duration::ZERO).await.ok());
        reads.buffered(READS_AT_ONCE).filter_map(std::future::ready).collect().await
    }

    async fn look_up(&self, submissions: &[Submission]) -> Vec<Result<Answer, Error>> {
        let is_resuming = self.is_resuming.get();
        let read = async |submission: &Submission| {
            let id = (is_resuming && !submission.recheck).then(|| submission.statement().ok())??.id();
            let belief = self.client.belief(&id, Duration::ZERO).await.ok()?;
            belief.sponsors.iter().any(|sponsor| sponsor.agent == self.agent).then_some(belief)
        };
        let held = join_all(submissions.iter().map(read)).await;
        // A few rows say little: they may be ones that were refused last time.
        if held.len() >= 8 && held.iter().all(Option::is_none) {
            self.is_resuming.set(false);
        }
        let answer = |(belief, submission): (Option<Belief>, _)| {
            Ok(belief.filter(|it| answers(it, submission)).map_or(Answer::Pending, |it| Answer::Held(Box::new(it))))
        };
        held.into_iter().zip(submissions).map(answer).collect()
    }
}

/// Whether what the hive holds is as good as a new answer would be.
fn answers(belief: &Belief, submission: &Submission) -> bool {
    let is_settled = belief.status != Status::Pending && belief.open_round.is_none() && belief.content.is_some();
    let stakes = submission.stakes_in(&belief.domain);
    is_settled
        && belief
            .verdict
            .as_ref()
            .is_none_or(|it| it.stakes >= stakes && !matches!(it.reason, Some(Doubt::Silent | Doubt::Broken)))
}
