//! Clients that keep sending new beliefs, whatever happens to the hive, and remember what they were told.

use std::cell::{Cell, Ref, RefCell};
use std::collections::BTreeSet;
use std::io::{BufWriter, Write};
use std::path::Path;
use std::time::Duration;

use anyhow::{Context, Result};
use credence_client::{Client, Credential, DEFAULT_WAIT, Outcome};
use credence_protocol::{Mode, SecretKey, Stakes, Submission};
use futures::StreamExt;
use futures::stream::FuturesUnordered;
use tokio::time::{Instant, MissedTickBehavior, interval, sleep};

use super::audit::{Answer, Checkpoints};
use crate::Testnet;

/// While this many wait, no new belief is sent.
const IN_FLIGHT: usize = 256;
/// A fault lasts seconds, so asking again sooner would only add failures.
const RETRY_AFTER: Duration = Duration::from_millis(500);

#[derive(Default)]
pub(super) struct Load {
    /// A token holder and a key holder for each node, which they ask first.
    clients: Vec<Client>,
    sent: Cell<u64>,
    waiting: RefCell<BTreeSet<u64>>,
    answers: RefCell<Vec<Answer>>,
    checkpoints: RefCell<Checkpoints>,
    longest_wait: Cell<Duration>,
    stopped: Cell<bool>,
}

impl Load {
    pub fn new(testnet: &Testnet, key: SecretKey) -> Result<Self> {
        let (mut target, mut clients) = (testnet.folder().target().clone(), Vec::new());
        for _ in testnet.nodes() {
            clients.push(Client::new(&target, Credential::Token(testnet.token().into()))?);
            clients.push(Client::new(&target, key.clone().into())?);
            target.nodes.rotate_left(1);
        }
        Ok(Self { clients, ..Self::default() })
    }

    /// Sends up to `beliefs` until it is stopped, and then until all are answered. A wrong answer ends it at once.
    pub async fn run(&self, rate: u32, beliefs: u64) -> Result<()> {
        let (mut ticks, mut asking) = (interval(Duration::from_secs(1) / rate), FuturesUnordered::new());
        ticks.set_missed_tick_behavior(MissedTickBehavior::Skip);
        loop {
            let may_send = !self.stopped.get() && self.sent() < beliefs && asking.len() < IN_FLIGHT;
            tokio::select! {
                _ = ticks.tick(), if may_send => {
                    let number = self.sent.replace(self.sent() + 1);
                    self.waiting.borrow_mut().insert(number);
                    asking.push(async move { self.ask(number).await.with_context(|| text(number)) });
                }
                Some(asked) = asking.next() => asked?,
                else => return Ok(()),
            }
        }
    }

    async fn ask(&self, number: u64) -> Result<()> {
        // Pairs, so that each client gets true beliefs and false ones.
        let (client, asked) = (&self.clients[(number / 2) as usize % self.clients.len()], Instant::now());
        let belief = loop {
            match client.validate(&submission(number), DEFAULT_WAIT).await {
                Ok(Outcome::Decided(belief)) => break belief,
                Err(error) if !error.is_passing() => return Err(error.into()),
                // With every node down, the client does not wait.
                _ if asked.elapsed() < DEFAULT_WAIT => sleep(RETRY_AFTER).await,
                last => anyhow::bail!("it has no verdict after {DEFAULT_WAIT:?}: {last:?}"),
            }
        };
        self.checkpoints.borrow_mut().note(&belief)?;
        let answer = Answer::of(&belief)?;
        answer.check_against(is_true(number))?;
        self.answers.borrow_mut().push(answer);
        self.waiting.borrow_mut().remove(&number);
        self.longest_wait.update(|longest| longest.max(asked.elapsed()));
        Ok(())
    }

    pub fn stop(&self) {
        self.stopped.set(true);
    }

    pub fn sent(&self) -> u64 {
        self.sent.get()
    }

    /// Whether the first `count` beliefs all have their answers.
    pub fn has_answered(&self, count: u64) -> bool {
        self.waiting.borrow().first().is_none_or(|oldest| *oldest >= count)
    }

    pub fn answers(&self) -> Ref<'_, Vec<Answer>> {
        self.answers.borrow()
    }

    pub fn take_answers(&self) -> Vec<Answer> {
        self.answers.take()
    }

    pub fn longest_wait(&self) -> Duration {
        self.longest_wait.get()
    }
}

pub(super) fn write_facts(path: &Path, count: u64) -> Result<()> {
    let mut file = BufWriter::new(fs_err::File::create(path)?);
    for number in 0..count {
        writeln!(file, "{}", serde_json::json!({"content": text(number), "true": is_true(number)}))?;
    }
    Ok(file.flush()?)
}

/// Open ballots, sealed ones, and two rounds of them.
fn submission(number: u64) -> Submission {
    let (mode, stakes) = match number % 7 {
        0 => (None, Stakes::High),
        1 => (Some(Mode::Pbft), Stakes::Low),
        2 => (None, Stakes::Medium),
        _ => (None, Stakes::Low),
    };
    Submission { mode, stakes: Some(stakes), ..Submission::text(text(number)) }
}

fn text(number: u64) -> String {
    format!("Shipment {number} has left the warehouse")
}

fn is_true(number: u64) -> bool {
    number.is_multiple_of(2)
}
