//! What this node has been asked to get ordered.
//!
//! Commands go out at once when none of the node's are on their way, and otherwise collect behind those. So a lone
//! request waits for nothing, and batches grow with load. Each actor has its own queue and they take turns, so a noisy
//! one delays only itself.

use std::collections::{BTreeMap, HashMap, VecDeque};
use std::sync::atomic::Ordering;
use std::time::Duration;

use credence_engine::Engine;
use credence_ledger::Receipts;
use credence_pbft::{Lane, NotAdmitted, Now};
use credence_protocol::api::Receipt;
use credence_protocol::{Command, Digest, Name, Refusal, RefusalCode, SecretKey};
use serde_json::value::RawValue;

use super::waiters::Waiters;
use super::{BeliefWaiter, Delivery, ReceiptWaiter};

/// An envelope is closed once it is this large. It then leaves without waiting for the ones before it.
const BATCH_BYTES: usize = 128 << 10;
const BATCHES_ON_THEIR_WAY: usize = 4;
/// Across a slow network, a batch leaves this long after the hive could have worked through the one before it.
const PIPELINE_AFTER: Duration = Duration::from_millis(25);
/// How many of one actor's own envelopes, or how many bytes of them, may be on their way.
const ENVELOPES_ON_THEIR_WAY: usize = 64;
const BALLOTS_QUEUED: usize = 8192;
/// Fewer are sent in less time than a timer can measure.
const MANY_ANSWERS: usize = 16;
/// What it takes to send an answer and read the next request, and for the hive to work through a command.
const AN_ANSWER: Duration = Duration::from_micros(100);
const A_COMMAND: Duration = Duration::from_micros(200);
/// Neither wait grows beyond this many of those.
const MOST_COUNTED: usize = 256;

pub(super) struct Outbox {
    validator_key: SecretKey,
    ballots: VecDeque<Command>,
    commands: Turns<(Box<RawValue>, Asker)>,
    command_bytes: usize,
    envelopes: BTreeMap<Name, SignerQueue>,
    /// By envelope digest.
    batches: HashMap<Digest, Vec<Asker>>,
    deliveries: HashMap<Digest, Vec<Delivery>>,
    /// When the next batch stops waiting for those before it.
    next_batch: Duration,
    /// How many more commands the next batch waits for, and until when.
    expected: (usize, Duration),
}

/// Who waits for a command that this node signs.
pub(super) enum Asker {
    Belief(BeliefWaiter),
    Receipt(ReceiptWaiter),
}

impl Asker {
    fn refuse(self, refusal: Refusal) {
        match self {
            Self::Belief(waiter) => drop(waiter.reply.send(Err(refusal))),
            Self::Receipt(waiter) => drop(waiter.reply.send(Receipt::Refused(refusal))),
        }
    }
}

#[derive(Default)]
struct SignerQueue {
    queued: VecDeque<Delivery>,
    sent: usize,
    sent_bytes: usize,
}

impl Outbox {
    pub fn new(validator_key: SecretKey) -> Self {
        Self {
            validator_key,
            ballots: VecDeque::new(),
            commands: Turns { queues: HashMap::new(), order: VecDeque::new() },
            command_bytes: 0,
            envelopes: BTreeMap::new(),
            batches: HashMap::new(),
            deliveries: HashMap::new(),
            next_batch: Duration::ZERO,
            expected: Default::default(),
        }
    }

    /// Drops everything, which tells those who wait that no answer will come.
    pub fn abandon(&mut self) {
        *self = Self::new(self.validator_key.clone());
    }

    pub fn takes_ballots(&self) -> bool {
        self.ballots.len() < BALLOTS_QUEUED
    }

    pub fn add_ballots(&mut self, commands: Vec<Command>) {
        self.ballots.extend(commands);
    }

    pub fn add_command(&mut self, command: Box<RawValue>, asker: Asker) {
        self.command_bytes += command.get().len();
        self.expected.0 = self.expected.0.saturating_sub(1);
        let agent = match &asker {
            Asker::Belief(waiter) => &waiter.reader.name,
            Asker::Receipt(waiter) => &waiter.agent,
        };
        self.commands.push(agent.clone(), (command, asker));
    }

    pub fn add_envelope(&mut self, delivery: Delivery) {
        self.envelopes.entry(delivery.signer.clone()).or_default().queued.push_back(delivery);
    }

    pub fn has_queued(&self) -> bool {
        self.command_bytes > 0 || !self.ballots.is_empty() || self.envelopes.values().any(|it| !it.queued.is_empty())
    }

    /// A busy client sends its next belief as soon as it has an answer. So after many answers, the next batch waits for
    /// as many commands, though no longer than it takes to send the answers.
    pub fn expect_more(&mut self, answered: usize, now: Duration) {
        if answered >= MANY_ANSWERS {
            self.expected = (answered, now + AN_ANSWER * answered.min(MOST_COUNTED) as u32);
        }
    }

    /// When the next batch of commands is due.
    pub fn wake(&self) -> Duration {
        let expecting = if self.expected.0 > 0 { self.expected.1 } else { Duration::ZERO };
        match self.batches.len() {
            _ if self.command_bytes == 0 => Duration::MAX,
            BATCHES_ON_THEIR_WAY.. => Duration::MAX,
            _ if self.command_bytes >= BATCH_BYTES => Duration::ZERO,
            0 => expecting,
            _ => expecting.max(self.next_batch),
        }
    }

    /// Hands the engine what is due and fits.
    pub fn flush(&mut self, engine: &mut Engine, now: Now) {
        while !self.ballots.is_empty() && engine.replica().has_room(Lane::Urgent) {
            let batch = batch(|| self.ballots.pop_front(), ballot_bytes);
            // Refused ballots are asked for again.
            let _ = engine.order_as(&self.validator_key, &batch, Lane::Urgent, now);
        }
        while self.wake() <= now.monotonic {
            let (commands, waiters): (Vec<_>, Vec<_>) =
                batch(|| self.commands.pop(), |(command, _)| command.get().len()).into_iter().unzip();
            self.command_bytes -= commands.iter().map(|command| command.get().len()).sum::<usize>();
            self.next_batch = now.monotonic + PIPELINE_AFTER + A_COMMAND * commands.len().min(MOST_COUNTED) as u32;
            self.expected.0 = 0;
            match engine.order(commands, Lane::Bulk, now) {
                Ok(digest) => drop(self.batches.insert(digest, waiters)),
                Err(error) => waiters.into_iter().for_each(|asker| asker.refuse(refusal(&error))),
            }
        }
        for signer in self.envelopes.values_mut() {
            while signer.sent < ENVELOPES_ON_THEIR_WAY
                && signer.sent_bytes < BATCH_BYTES
                && let Some(delivery) = signer.queued.pop_front()
            {
                match engine.replica_mut().submit(delivery.envelope.clone(), delivery.lane, now) {
                    Ok(()) => {
                        (signer.sent, signer.sent_bytes) =
                            (signer.sent + 1, signer.sent_bytes + delivery.envelope.size());
                        self.deliveries.entry(delivery.envelope.digest()).or_default().push(delivery);
                    }
                    Err(error) => drop(delivery.reply.send(Err(refusal(&error)))),
                }
            }
        }
        self.envelopes.retain(|_, signer| signer.sent > 0 || !signer.queued.is_empty());
    }

    /// Takes an envelope's certified receipts. Beliefs that need no round are added to `settled`.
    pub fn settle(&mut self, digest: &Digest, receipts: Receipts, waiters: &mut Waiters, settled: &mut Vec<Digest>) {
        for delivery in self.deliveries.remove(digest).into_iter().flatten() {
            if let Some(signer) = self.envelopes.get_mut(&delivery.signer) {
                (signer.sent, signer.sent_bytes) = (signer.sent - 1, signer.sent_bytes - delivery.envelope.size());
            }
            let _ = delivery.reply.send(receipts.clone());
        }
        let Some(batch) = self.batches.remove(digest) else { return };
        // The node signed this envelope, so a refusal of all of it is no fault of the agents'.
        let unavailable = |whole: Refusal| Receipt::Refused(Refusal { code: RefusalCode::Unavailable, ..whole });
        let receipts = receipts.unwrap_or_else(|whole| vec![unavailable(whole); batch.len()]);
        for answered in batch.into_iter().zip(receipts) {
            match answered {
                (Asker::Belief(waiter), Receipt::Submitted { id, open }) => {
                    waiter.ordered.store(true, Ordering::Relaxed);
                    waiters.add(id, waiter);
                    settled.extend((!open).then_some(id));
                }
                (asker, Receipt::Refused(refusal)) => asker.refuse(refusal),
                (Asker::Receipt(waiter), receipt) => drop(waiter.reply.send(receipt)),
                _ => {}
            }
        }
    }
}

/// Takes items until their commands fill an envelope.
fn batch<T>(mut next: impl FnMut() -> Option<T>, size: impl Fn(&T) -> usize) -> Vec<T> {
    let (mut items, mut bytes) = (Vec::new(), 0);
    while bytes < BATCH_BYTES
        && let Some(item) = next()
    {
        bytes += size(&item);
        items.push(item);
    }
    items
}

/// Roughly. Even as JSON with every character escaped, a batch then stays within an envelope's limit.
fn ballot_bytes(command: &Command) -> usize {
    let (Command::Cast { answer, .. } | Command::Recast { answer, .. }) = command else { return 128 };
    128 + answer.reasoning.len()
        + answer.evidence.iter().map(|item| 1 + item.len()).sum::<usize>()
        + 32 * answer.conflicts.len()
}

fn refusal(error: &NotAdmitted) -> Refusal {
    let code = match error {
        NotAdmitted::Full => RefusalCode::Busy,
        NotAdmitted::NotAMember => RefusalCode::Unavailable,
        NotAdmitted::Envelope(_) => RefusalCode::Invalid,
    };
    Refusal::new(code, error.to_string())
}

/// A queue for each actor, served in turn.
struct Turns<T> {
    queues: HashMap<Name, VecDeque<T>>,
    order: VecDeque<Name>,
}

impl<T> Turns<T> {
    fn push(&mut self, actor: Name, item: T) {
        let queue = self.queues.entry(actor.clone()).or_default();
        self.order.extend(queue.is_empty().then_some(actor));
        queue.push_back(item);
    }

    fn pop(&mut self) -> Option<T> {
        let actor = self.order.pop_front()?;
        let queue = self.queues.get_mut(&actor)?;
        let item = queue.pop_front();
        if queue.is_empty() {
            self.queues.remove(&actor);
        } else {
            self.order.push_back(actor);
        }
        item
    }
}
