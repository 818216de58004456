//! One block, as a series of steps. In a step one subject acts, and then the others hear what it told them.

use credence_protocol::{Checkpoint, Digest, Hasher, Membership, Network, OrderedBlock, codec};
use credence_store::{Overlay, StoreError, View, Writes};

use super::effects::{Effects, Executed, WrittenRows};
use super::parsed::Previewed;
use super::{Ledger, Subjects};
use crate::beliefs::{LOOKS_A_BLOCK, Sources};
use crate::federation::RECONCILIATION;
use crate::head::Head;
use crate::log::Log;
use crate::reader::Written;
use crate::rounds::SeatingProgress;
use crate::subject::Block;
use crate::tables::Rows;
use crate::{beliefs, federation, governance, oversight, registry, rounds, standing};

pub(crate) struct Steps<'a> {
    pub(super) subjects: &'a mut Subjects,
    pub(super) previewed: &'a mut Previewed,
    pub(super) network: &'a Network,
    pub(super) shared: Shared<'a>,
    pub effects: Effects,
}

/// What is lent to each subject in turn.
pub(super) struct Shared<'a> {
    pub head: &'a mut Head,
    base: &'a dyn View,
    writes: Writes,
    pub log: Log,
}

impl Shared<'_> {
    fn lend(&mut self) -> Block<'_> {
        Block { rows: Rows::new(self.base, &mut self.writes), log: &mut self.log, head: self.head }
    }

    pub fn view(&self) -> Overlay<'_> {
        Overlay { base: self.base, writes: &self.writes }
    }
}

impl<'a> Steps<'a> {
    pub(super) fn new(ledger: &'a mut Ledger, base: &'a dyn View, writes: Writes, network: &'a Network) -> Self {
        let Ledger { head, subjects, previewed } = ledger;
        let log = Log::begin(head.log.clone(), head.time);
        Self { subjects, previewed, network, shared: Shared { head, base, writes, log }, effects: Effects::default() }
    }

    pub fn run(mut self, block: &OrderedBlock) -> Result<Executed, StoreError> {
        self.standing().close_seasons();
        let mut ordered_bytes = 0;
        for envelope in &block.envelopes {
            let receipts = self.envelope(envelope)?;
            self.effects.receipts.push((envelope.digest(), receipts));
            ordered_bytes += envelope.size() as u64;
        }
        // After the commands, so that an objection in the same block wins.
        self.oversight().ring_alarms()?;
        self.deliver()?;
        self.advance_rounds()?;
        self.beliefs().settle_successions()?;
        self.deliver()?;
        for belief in self.federation().changed_beliefs() {
            for step in RECONCILIATION {
                step(&mut self.federation(), &belief)?;
                self.deliver()?;
            }
        }
        self.schedule_snapshot(ordered_bytes);
        self.finish(block)
    }

    /// Moves on every round that the block touched or whose grace has ended, opens those that are due, and then seats
    /// those that wait.
    fn advance_rounds(&mut self) -> Result<(), StoreError> {
        for number in self.subjects.rounds.to_advance(self.shared.head.time) {
            self.rounds().advance(number);
            self.deliver()?;
        }
        self.beliefs().advance_surveys()?;
        self.deliver()?;
        for _ in 0..LOOKS_A_BLOCK {
            if !self.beliefs().look_at_next_due()? {
                break;
            }
            self.deliver()?;
        }
        let mut progress = SeatingProgress::default();
        while self.rounds().seat_waiting_rounds(&mut progress) {
            self.deliver()?;
        }
        Ok(())
    }

    /// A snapshot costs as much as the state is large, so they are spaced in proportion to all that was ordered.
    fn schedule_snapshot(&mut self, ordered_bytes: u64) {
        let head = &mut *self.shared.head;
        head.ordered_bytes += ordered_bytes;
        let interval =
            (u64::from(self.subjects.registry.policy().snapshot_mebibytes) << 20).max(head.snapshot_bytes / 2);
        self.effects.snapshot |= head.ordered_bytes - head.snapshot_bytes >= interval;
        if self.effects.snapshot {
            head.snapshot_bytes = head.ordered_bytes;
        }
    }

    /// Each subject saves before those that it may still tell something.
    fn finish(mut self, block: &OrderedBlock) -> Result<Executed, StoreError> {
        let Membership { epoch, rules, .. } = *self.subjects.registry.membership();
        self.federation().save()?;
        self.oversight().save(&block.chain)?;
        self.deliver()?;
        let beliefs = self.beliefs().save();
        self.effects.called = self.rounds().save();
        self.standing().save()?;
        let next = self.registry().save()?;

        let Self { subjects, shared: Shared { head, mut writes, log, .. }, mut effects, .. } = self;
        (head.beliefs, head.verdicts) = (subjects.beliefs.count(), subjects.beliefs.verdicts());
        head.swept = subjects.registry.swept();
        let (leaves, log_writes);
        (head.log, leaves, log_writes) = log.finish();
        head.state = commitment(head, &writes);
        head.save(&mut writes);
        writes.extend(log_writes);
        let may_have_disputes = subjects.beliefs.may_have_disputes();
        effects.written = WrittenRows(Some(Written { beliefs, leaves: leaves.into(), may_have_disputes }));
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
        Ok(Executed { checkpoint, writes, effects })
    }

    pub fn registry(&mut self) -> registry::Writer<'_> {
        self.subjects.registry.writer(self.shared.lend())
    }

    pub fn standing(&mut self) -> standing::Writer<'_> {
        self.subjects.standing.writer(self.shared.lend(), &self.subjects.registry)
    }

    pub fn rounds(&mut self) -> rounds::Writer<'_> {
        let Subjects { registry, standing, rounds, .. } = &mut *self.subjects;
        rounds.writer(self.shared.lend(), registry, standing)
    }

    pub fn beliefs(&mut self) -> beliefs::Writer<'_> {
        let Subjects { registry, standing, rounds, beliefs, .. } = &mut *self.subjects;
        beliefs.writer(self.shared.lend(), registry, standing, rounds)
    }

    pub fn federation(&mut self) -> federation::Writer<'_> {
        let Subjects { registry, standing, rounds, beliefs, federation, .. } = &mut *self.subjects;
        federation.writer(self.shared.lend(), Sources { registry, standing, rounds, beliefs })
    }

    pub fn oversight(&mut self) -> oversight::Writer<'_> {
        let Subjects { registry, standing, rounds, beliefs, oversight, .. } = &mut *self.subjects;
        oversight.writer(self.shared.lend(), Sources { registry, standing, rounds, beliefs })
    }

    pub fn governance(&mut self) -> governance::Writer<'_> {
        let Subjects { registry, standing, rounds, beliefs, federation, governance, .. } = &mut *self.subjects;
        governance.writer(self.shared.lend(), Sources { registry, standing, rounds, beliefs }, federation)
    }
}

/// Chains a block's writes to those before. The head holds the previous digest and the log's peaks, so the leaves need
/// no second hashing.
fn commitment(head: &Head, writes: &Writes) -> Digest {
    let mut hasher = Hasher::new("credence state v1");
    hasher.bytes(codec::encode(head));
    for (key, value) in writes.iter() {
        hasher.bytes(key).list(value.as_slice());
    }
    hasher.finish()
}
