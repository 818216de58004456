//! Handing blocks to the ledger, and holding its checkpoints against the certified ones.

use std::time::Duration;

use credence_protocol::{Certified, Checkpoint, Digest, Invalid, OrderedBlock, PublicKey};
use credence_store::View;

use super::Replica;
use crate::limits::WINDOW;
use crate::message::{Entry, extend_chain};
use crate::pool::{Kind, QueueId};
use crate::tally::Signed;
use crate::{Halt, Lane, Message, Now};

pub(super) struct Execution {
    /// The last block handed out.
    pub height: u64,
    chain: Digest,
    /// Set until that block is answered, and holding its certificate if it has one already.
    running: Option<Option<Certified>>,
    /// Whether that block ended its epoch, and its certificate is still to come.
    pub ends_epoch: bool,
    /// The height of the last certificate that a batch carried.
    pub delivered: u64,
    /// When to sign the last block's checkpoint, if that is put off.
    sign_at: Option<Duration>,
}

/// The ballots that an executed block calls for.
#[derive(Clone, Debug, Default)]
pub struct BallotsOwed {
    /// The nodes whose validators owe them.
    pub hosts: Vec<PublicKey>,
    /// Whether the block did nothing else, so that nobody waits for its own certificate.
    pub is_all_it_did: bool,
}

impl Execution {
    pub fn after(certified: Option<&Certified>) -> Self {
        let (height, chain) =
            certified.map_or((0, Digest::ZERO), |last| (last.checkpoint.height, last.checkpoint.chain));
        Self { height, chain, running: None, ends_epoch: false, delivered: height, sign_at: None }
    }
}

impl Replica {
    /// The next block to execute. Answer it with [`Self::executed`] before asking for another.
    ///
    /// Execution runs at most [`WINDOW`] blocks beyond the last certificate that a batch carried, and not at all
    /// beyond the end of an epoch until a batch has carried its certificate.
    pub fn next_block(&mut self, journal: &dyn View, now: Now) -> Result<Option<OrderedBlock>, Halt> {
        self.now = now;
        self.take_block(journal).inspect_err(|halt| self.halt = Some(halt.clone()))
    }

    fn take_block(&mut self, disk: &dyn View) -> Result<Option<OrderedBlock>, Halt> {
        if !self.can_execute() {
            self.advance(disk)?;
        }
        if let Some(halt) = &self.halt {
            return Err(halt.clone());
        }
        if !self.can_execute() {
            return Ok(None);
        }
        let height = self.execution.height + 1;
        let Entry { block, certificate } = match self.committed(height).and_then(|proposal| proposal.full_block()) {
            Some(block) => Entry { block, certificate: None },
            None => self.journal.entry(disk, height)?,
        };
        let chain = extend_chain(self.execution.chain, block.header().digest());
        self.execution = Execution { height, chain, running: Some(certificate), ends_epoch: false, ..self.execution };
        self.pool.remove_executed(&block.envelopes, self.timers.ticks);
        for envelope in &block.envelopes {
            self.batcher.envelope_executed(&envelope.digest(), self.now.monotonic);
        }
        Ok(Some(OrderedBlock { height, time: block.time, chain, envelopes: block.envelopes }))
    }

    pub(super) fn can_execute(&self) -> bool {
        let Execution { height, delivered, ends_epoch, ref running, .. } = self.execution;
        let ended = ends_epoch || self.output.certified.last().is_some_and(|last| last.checkpoint.next.is_some());
        running.is_none()
            && !ended
            && height < delivered + WINDOW
            && (height < self.certified() || self.committed(height + 1).is_some())
    }

    /// Takes the ledger's checkpoint for the block that [`Self::next_block`] gave last.
    ///
    /// A certificate proves every block before it too. So where another block is about to bring the ballots
    /// that this one called for, the checkpoint is signed only if none comes. That is never done twice in a row.
    pub fn executed(&mut self, checkpoint: Checkpoint, owed: &BallotsOwed, now: Now) {
        self.now = now;
        let has_skipped = self.execution.sign_at.take().is_some();
        let Execution { height, chain, .. } = self.execution;
        let answers = (checkpoint.hive, checkpoint.height, checkpoint.chain) == (self.notary.hive, height, chain);
        let (true, Some(certificate)) = (answers, self.execution.running.take()) else {
            let fault =
                format!("the ledger's checkpoint for height {} answers no block given to it", checkpoint.height);
            self.halt = Some(Invalid::new(fault).into());
            return;
        };
        self.execution.ends_epoch = checkpoint.next.is_some();
        if let Some(certified) = certificate {
            self.confirm(&checkpoint, certified);
        } else if height > self.certified() {
            let has_sent =
                |host: &PublicKey| self.pool.holds_any(QueueId { kind: Kind::Lane(Lane::Urgent), origin: *host });
            let another_follows = self.batcher.called(&owed.hosts, has_sent, now.monotonic);
            let slot = self.slots.entry(height).or_default();
            slot.executed = Some(checkpoint);
            if another_follows && owed.is_all_it_did && !has_skipped && !self.execution.ends_epoch {
                slot.timed_from = None;
                self.execution.sign_at = Some(now.monotonic + self.batcher.hold());
            } else {
                self.send_checkpoint(height);
            }
        }
    }

    /// Signs a checkpoint that was put off, if no block has followed in time. Otherwise returns when that will be.
    pub(super) fn sign_if_due(&mut self) -> Option<Duration> {
        if self.execution.sign_at.take_if(|at| *at <= self.now.monotonic).is_some() {
            self.send_checkpoint(self.execution.height);
        }
        self.execution.sign_at
    }

    /// This needs no sync. The block is committed, so after a crash this node would sign the same bytes.
    pub(super) fn send_checkpoint(&mut self, height: u64) {
        let Some(slot) = self.slots.get_mut(&height) else { return };
        let Some(checkpoint) = slot.executed.clone() else { return };
        if slot.checkpoints.get(&self.me).is_none() {
            let digest = checkpoint.digest();
            slot.checkpoints.put(Signed::own(checkpoint.clone(), digest, &self.notary));
        }
        if let Some(own) = slot.checkpoints.get(&self.me) {
            let (checkpoint, signature) = (Box::new(checkpoint), own.by.signature);
            self.tell_members(Message::Checkpoint { checkpoint, signature, certified: self.certified() });
        }
    }

    /// A certificate has arrived. If its block is still to be executed, the journal will bring it up again then.
    pub(super) fn on_anchored(&mut self, certified: &Certified, own: Option<&Checkpoint>) {
        if let Some(own) = own {
            self.confirm(own, certified.clone());
        } else if let Some(running) = &mut self.execution.running
            && self.execution.height == certified.checkpoint.height
        {
            *running = Some(certified.clone());
        }
    }

    fn confirm(&mut self, own: &Checkpoint, certified: Certified) {
        if *own == certified.checkpoint {
            self.execution.ends_epoch &= own.height != self.execution.height;
            self.output.certified.push(certified);
        } else {
            let diverged = Halt::Diverged { own: Box::new(own.clone()), certified: Box::new(certified.checkpoint) };
            self.halt.get_or_insert(diverged);
        }
    }
}
