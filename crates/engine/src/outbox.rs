//! What a node has been asked to get ordered, and who waits for it.
//!
//! Each actor has its own queue and they take turns, so a noisy one delays only itself. The replica's batcher says when
//! the requests that have collected should leave.

use std::collections::{BTreeMap, HashMap, VecDeque};
use std::io;
use std::time::Duration;

use credence_ledger::Receipts;
use credence_pbft::{Lane, NotAdmitted, Now};
use credence_protocol::api::Receipt;
use credence_protocol::{Command, Digest, Envelope, Name, Refusal, RefusalCode, limits};

use crate::Engine;

/// An envelope is closed at this size, which is half of a block's share, so that two nodes' envelopes fit in one block.
pub(crate) const BATCH_BYTES: usize = 128 << 10;
/// One actor's own envelopes in flight: an eighth of the node's lane, and at most a block's share of bytes.
const SIGNER_ENVELOPES: usize = 64;
const SIGNER_BYTES: usize = 2 * BATCH_BYTES;
/// Twice what the validator is offered at once. Beyond it, the validator is pushed back on.
const BALLOTS_QUEUED: usize = 8192;

/// `C` waits for a command that the node signs, and `E` for an envelope that an actor signed.
pub struct Outbox<C, E> {
    ballots: VecDeque<Command>,
    commands: Turns<Queued<C>>,
    command_bytes: usize,
    signers: BTreeMap<Name, SignerQueue<E>>,
    /// By envelope digest.
    batches: HashMap<Digest, Vec<C>>,
    deliveries: HashMap<Digest, Vec<Delivery<E>>>,
}

/// A waiter, with what it is to be told.
pub enum Settled<C, E> {
    Command(C, Receipt),
    Envelope(E, Receipts),
}

struct Queued<C> {
    command: Command,
    bytes: usize,
    waiter: C,
}

struct Delivery<E> {
    signer: Name,
    envelope: Envelope,
    lane: Lane,
    waiter: E,
}

struct SignerQueue<E> {
    queued: VecDeque<Delivery<E>>,
    sent: usize,
    sent_bytes: usize,
}

impl<C, E> Default for Outbox<C, E> {
    fn default() -> Self {
        Self {
            ballots: VecDeque::new(),
            commands: Turns { queues: HashMap::new(), order: VecDeque::new() },
            command_bytes: 0,
            signers: BTreeMap::new(),
            batches: HashMap::new(),
            deliveries: HashMap::new(),
        }
    }
}

impl<C, E> Outbox<C, E> {
    /// Whether nobody waits for anything.
    pub fn is_empty(&self) -> bool {
        self.command_bytes == 0 && self.batches.is_empty() && self.signers.is_empty()
    }

    pub fn takes_ballots(&self) -> bool {
        self.ballots.len() < BALLOTS_QUEUED
    }

    /// Queues the hosted validator's commands.
    pub fn add_ballots(&mut self, commands: Vec<Command>) {
        self.ballots.extend(commands);
    }

    pub fn add_command(&mut self, agent: Name, command: Command, waiter: C) {
        let bytes = json_bytes(&command);
        self.command_bytes += bytes;
        self.commands.push(agent, Queued { command, bytes, waiter });
    }

    pub fn add_envelope(&mut self, signer: Name, envelope: Envelope, lane: Lane, waiter: E) {
        let idle = || SignerQueue { queued: VecDeque::new(), sent: 0, sent_bytes: 0 };
        let queue = self.signers.entry(signer.clone()).or_insert_with(idle);
        queue.queued.push_back(Delivery { signer, envelope, lane, waiter });
    }

    /// When [`Self::flush`] next has something to hand over.
    pub fn wake(&self, engine: &Engine) -> Duration {
        if self.has_ballots_for(engine) || self.signers.values().any(|it| it.has_room() && !it.queued.is_empty()) {
            return Duration::ZERO;
        }
        self.batch_due(engine)
    }

    fn has_ballots_for(&self, engine: &Engine) -> bool {
        !self.ballots.is_empty() && engine.replica().has_room(Lane::Urgent)
    }

    fn batch_due(&self, engine: &Engine) -> Duration {
        if self.command_bytes == 0 {
            return Duration::MAX;
        }
        engine.replica().batch_due(self.command_bytes >= BATCH_BYTES)
    }

    /// Hands the engine what is due and fits. Returns those whom it refused.
    pub fn flush(&mut self, engine: &mut Engine, now: Now) -> Vec<Settled<C, E>> {
        let mut refused = Vec::new();
        while self.has_ballots_for(engine) {
            engine.cast(&fill_envelope(|| self.ballots.pop_front(), ballot_bytes), now);
        }
        while self.batch_due(engine) <= now.monotonic {
            let batch = fill_envelope(|| self.commands.pop(), |queued| queued.bytes);
            self.command_bytes -= batch.iter().map(|queued| queued.bytes).sum::<usize>();
            let (commands, waiters): (Vec<_>, Vec<_>) = batch.into_iter().map(|it| (it.command, it.waiter)).unzip();
            match engine.order_batch(&commands, now) {
                Ok(digest) => drop(self.batches.insert(digest, waiters)),
                Err(error) => {
                    let refuse = |waiter| Settled::Command(waiter, Receipt::Refused(refusal(&error)));
                    refused.extend(waiters.into_iter().map(refuse));
                }
            }
        }
        for signer in self.signers.values_mut() {
            while signer.has_room()
                && let Some(delivery) = signer.queued.pop_front()
            {
                match engine.replica_mut().submit(delivery.envelope.clone(), delivery.lane, now) {
                    Ok(()) => {
                        signer.sent += 1;
                        signer.sent_bytes += delivery.envelope.size();
                        self.deliveries.entry(delivery.envelope.digest()).or_default().push(delivery);
                    }
                    Err(error) => refused.push(Settled::Envelope(delivery.waiter, Err(refusal(&error)))),
                }
            }
        }
        self.signers.retain(|_, signer| signer.sent > 0 || !signer.queued.is_empty());
        refused
    }

    /// Takes an envelope's certified receipts, and returns those who waited for them.
    pub fn settle(&mut self, envelope: &Digest, receipts: &Receipts) -> Vec<Settled<C, E>> {
        let mut settled = Vec::new();
        for delivery in self.deliveries.remove(envelope).into_iter().flatten() {
            if let Some(signer) = self.signers.get_mut(&delivery.signer) {
                signer.sent -= 1;
                signer.sent_bytes -= delivery.envelope.size();
            }
            settled.push(Settled::Envelope(delivery.waiter, receipts.clone()));
        }
        let waiters = self.batches.remove(envelope).into_iter().flatten();
        match receipts {
            Ok(receipts) => {
                settled.extend(waiters.zip(receipts).map(|(it, receipt)| Settled::Command(it, receipt.clone())))
            }
            Err(whole) => {
                // The node signed this envelope, so a refusal of all of it is no fault of the agents'.
                let unavailable = || Receipt::Refused(Refusal { code: RefusalCode::Unavailable, ..whole.clone() });
                settled.extend(waiters.map(|waiter| Settled::Command(waiter, unavailable())));
            }
        }
        settled
    }
}

impl<E> SignerQueue<E> {
    fn has_room(&self) -> bool {
        self.sent < SIGNER_ENVELOPES && self.sent_bytes < SIGNER_BYTES
    }
}

/// Takes items until their commands fill an envelope.
pub(crate) fn fill_envelope<T>(mut next: impl FnMut() -> Option<T>, size: impl Fn(&T) -> usize) -> Vec<T> {
    let (mut items, mut bytes) = (Vec::new(), 0);
    while bytes < BATCH_BYTES
        && items.len() < limits::ENVELOPE_COMMANDS
        && let Some(item) = next()
    {
        bytes += size(&item);
        items.push(item);
    }
    items
}

/// Roughly. Even as JSON with every character escaped, a batch then stays within an envelope's limit.
pub(crate) fn ballot_bytes(command: &Command) -> usize {
    /// A belief's id, a round and a salt.
    const FIXED: usize = 128;
    let (Command::Cast { answer, .. } | Command::Recast { answer, .. }) = command else { return FIXED };
    let evidence: usize = answer.evidence.iter().map(|item| 1 + item.len()).sum();
    FIXED + answer.reasoning.len() + evidence + size_of_val(answer.conflicts.as_slice())
}

/// The most that a command takes in an envelope, since its packed form is never longer.
pub fn json_bytes(command: &Command) -> usize {
    struct Counter(usize);
    impl io::Write for Counter {
        fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
            self.0 += bytes.len();
            Ok(bytes.len())
        }

        fn flush(&mut self) -> io::Result<()> {
            Ok(())
        }
    }
    let mut counter = Counter(0);
    serde_json::to_writer(&mut counter, command).expect("a command has only string keys");
    counter.0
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
        if queue.is_empty() {
            self.order.push_back(actor);
        }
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
