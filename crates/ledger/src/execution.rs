//! One block being executed. Each subject adds its commands to [`Execution`] in its own module.

use credence_protocol::api::Receipt;
use credence_protocol::kv::{Overlay, StoreError, View, Visit, Writes};
use credence_protocol::{
    Actor, Checkpoint, Digest, Event, EventKind, Hasher, Invalid, Membership, Name, Network, OrderedBlock, Refusal,
    Timestamp, codec,
};

use crate::Ledger;
use crate::belief::Belief;
use crate::keys::Table;
use crate::log::Appender;
use crate::succession::Unsettled;

/// The result of a block.
#[derive(Debug)]
pub struct Executed {
    pub checkpoint: Checkpoint,
    /// To be applied atomically.
    pub writes: Writes,
    pub effects: Effects,
}

/// What a block did that the node acts on.
#[derive(Debug, Default)]
pub struct Effects {
    /// By envelope digest, in block order.
    pub receipts: Vec<(Digest, Receipts)>,
    /// Beliefs whose round began a phase, so that its seats owe something new.
    pub called: Vec<Digest>,
    /// Beliefs whose round ended.
    pub decided: Vec<Digest>,
    /// Actors' new records.
    pub actors: Vec<Actor>,
    /// Every node takes a snapshot at this height.
    pub snapshot: bool,
    /// Text was deleted, and its old copies must leave the node's files.
    pub erased: bool,
    /// Something about a peer hive changed.
    pub federated: bool,
    /// A wait for a peer's opinion ended.
    pub opinions: bool,
}

impl Effects {
    /// Whether the block decided nothing and refused nothing, so that its certificate can wait for the ballots' block.
    pub fn only_calls(&self) -> bool {
        let is_open = |receipt: &Receipt| matches!(receipt, Receipt::Submitted { open: true, .. } | Receipt::Done);
        let all_open = |(_, receipts): &(Digest, Receipts)| receipts.as_ref().is_ok_and(|it| it.iter().all(is_open));
        self.decided.is_empty() && !self.snapshot && self.receipts.iter().all(all_open)
    }
}

/// A receipt for each of an envelope's commands, or why it was refused whole.
pub type Receipts = Result<Vec<Receipt>, Refusal>;

pub(crate) struct Execution<'a> {
    pub ledger: &'a mut Ledger,
    pub network: &'a Network,
    pub store: Store<'a>,
    pub effects: Effects,
    /// The next epoch's members, once a change in this block has named them.
    pub next: Option<Membership>,
    pub unsettled: Unsettled,
    log: Appender,
}

/// The store with this block's writes so far.
pub(crate) struct Store<'a> {
    base: &'a dyn View,
    pub writes: Writes,
}

/// Why a command did not run.
pub(crate) enum Fault {
    Refused(Refusal),
    Store(StoreError),
}

impl<'a> Execution<'a> {
    pub fn begin(ledger: &'a mut Ledger, base: &'a dyn View, network: &'a Network, block: &OrderedBlock) -> Self {
        ledger.head.height = block.height;
        ledger.head.time = ledger.head.time.max(block.time);
        let store = Store { base, writes: Writes::default() };
        Self {
            ledger,
            network,
            store,
            effects: Effects::default(),
            next: None,
            unsettled: Unsettled::default(),
            log: Appender::default(),
        }
    }

    pub fn run(self, block: &OrderedBlock) -> Result<Executed, StoreError> {
        let mut execution = self;
        execution.close_seasons();
        for envelope in &block.envelopes {
            let receipts = execution.envelope(envelope)?;
            execution.effects.receipts.push((envelope.digest(), receipts));
            execution.ledger.head.ordered_bytes += envelope.size() as u64;
        }
        execution.ring_alarms()?;
        execution.advance_rounds()?;
        execution.settle_successions()?;
        execution.tend_peers()?;
        execution.tend_cases(&block.chain)?;
        execution.ledger.standing.save(&mut execution.store.writes);
        execution.forget_expired_envelopes()?;
        execution.schedule_snapshot();
        Ok(execution.finish(block))
    }

    pub fn now(&self) -> Timestamp {
        self.ledger.head.time
    }

    /// Logs an event of the hive as a whole, and returns its index.
    pub fn record(&mut self, what: EventKind) -> u64 {
        self.record_in(None, what)
    }

    /// The same for an event that those who hold `scope` may see.
    pub fn record_in(&mut self, scope: Option<Name>, what: EventKind) -> u64 {
        let event = Event { what, time: self.now(), belief: None, scope, previous: None };
        self.log.append(&mut self.ledger.head.log, &event)
    }

    /// Logs an event in a belief's history, and returns its index. The caller saves the belief.
    pub fn record_about(&mut self, belief: &mut Belief, what: EventKind) -> u64 {
        self.ledger.federation.notice(belief);
        let (scope, previous) = (Some(belief.scope.clone()), belief.last_event);
        let event = Event { what, time: self.now(), belief: Some(belief.id), scope, previous };
        *belief.last_event.insert(self.log.append(&mut self.ledger.head.log, &event))
    }

    /// A snapshot costs as much as the state is large, so they are spaced in proportion to all that was ordered.
    fn schedule_snapshot(&mut self) {
        let head = &mut self.ledger.head;
        let interval = (u64::from(self.ledger.policy.snapshot_mebibytes) << 20).max(head.snapshot_bytes / 2);
        self.effects.snapshot |= head.ordered_bytes - head.snapshot_bytes >= interval;
        if self.effects.snapshot {
            head.snapshot_bytes = head.ordered_bytes;
        }
    }

    fn finish(self, block: &OrderedBlock) -> Executed {
        let Self { ledger, store: Store { mut writes, .. }, effects, next, log, .. } = self;
        let Membership { epoch, rules, .. } = ledger.membership;
        if let Some(next) = &next {
            ledger.membership = next.clone();
            ledger.save_settings(&mut writes);
        }
        // The head holds the previous digest and the log's peaks, so the leaves need no second hashing.
        let head = &mut ledger.head;
        let mut hasher = Hasher::new("credence state v1");
        hasher.bytes(codec::encode(head));
        for (key, value) in writes.iter() {
            hasher.bytes(key).list(value.as_slice());
        }
        head.state = hasher.finish();
        writes.store(Table::Head.key(), head);
        log.finish(&head.log, &mut writes);
        let checkpoint = Checkpoint {
            hive: head.hive,
            epoch,
            rules,
            height: head.height,
            time: head.time,
            log_size: head.log.size(),
            log_root: head.log.root(),
            state: head.state,
            chain: block.chain,
            next,
        };
        Executed { checkpoint, writes, effects }
    }
}

impl View for Store<'_> {
    fn get(&self, key: &[u8]) -> Result<Option<Vec<u8>>, StoreError> {
        Overlay { base: self.base, writes: &self.writes }.get(key)
    }

    fn scan(&self, from: &[u8], to: &[u8], visit: &mut Visit<'_>) -> Result<(), StoreError> {
        Overlay { base: self.base, writes: &self.writes }.scan(from, to, visit)
    }
}

impl From<Refusal> for Fault {
    fn from(refusal: Refusal) -> Self {
        Self::Refused(refusal)
    }
}

impl From<Invalid> for Fault {
    fn from(invalid: Invalid) -> Self {
        Self::Refused(invalid.into())
    }
}

impl From<StoreError> for Fault {
    fn from(error: StoreError) -> Self {
        Self::Store(error)
    }
}
