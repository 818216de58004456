//! Starting from the journal, and starting an epoch.

use std::collections::{BTreeMap, BTreeSet};

use credence_protocol::{Certified, Invalid, Membership, limits};
use credence_store::View;

use super::{CatchUp, Execution, Replica, Timers};
use crate::batcher::Batcher;
use crate::journal::{Epoch, Journal, Stage};
use crate::limits::WINDOW;
use crate::notary::Notary;
use crate::peers::Peers;
use crate::pool::Pool;
use crate::slot::{Contents, Proposal, Slot};
use crate::tally::{Signed, Tally};
use crate::{Config, Halt, Now, Output};

impl Replica {
    /// Resumes from `journal`, which is empty on a new node.
    ///
    /// `last_certified` is where the ledger's store stands, and `membership` is the one in force after it. If that is
    /// behind the journal, the blocks since are executed again. If it is ahead, as after installing a snapshot, the
    /// journal is pruned up to it.
    pub fn open(
        config: Config,
        journal: &dyn View,
        membership: Membership,
        last_certified: Option<Certified>,
        now: Now,
    ) -> Result<Self, Halt> {
        Invalid::unless(!membership.members.is_empty(), || "a hive needs at least one node".into())?;
        let disk = journal;
        let mut journal = Journal::open(disk)?;
        let fresh = || Epoch { hive: config.hive, membership: membership.clone(), former: Vec::new() };
        let epoch = journal.epoch(disk)?.unwrap_or_else(fresh);
        if epoch.hive != config.hive {
            return Err(Halt::OtherHive(epoch.hive));
        }
        journal.set_epoch(&epoch);
        let mut replica = Self {
            me: config.key.public(),
            timing: config.timing,
            notary: Notary::new(config.hive, config.key),
            now,
            epoch,
            stage: journal.stage(disk)?,
            inherited: 0,
            anchor: journal.anchor(disk)?,
            slots: BTreeMap::new(),
            pool: Pool::default(),
            batcher: Batcher::new(config.timing.longest_hold()),
            arrivals: Vec::new(),
            execution: Execution::after(last_certified.as_ref()),
            upgrading_since: None,
            accusations: Tally::default(),
            view_changes: BTreeMap::new(),
            convicted: BTreeSet::new(),
            peers: Peers::default(),
            catch_up: CatchUp::default(),
            timers: Timers::starting(now.monotonic),
            pruned: journal.pruned(disk)?,
            swept: 0,
            journal,
            output: Output::default(),
            halt: None,
        };
        if replica.execution.height < replica.pruned {
            return Err(Halt::Pruned { ledger: replica.execution.height, pruned: replica.pruned });
        }
        replica.load_slots(disk)?;
        if let Some(ledger) = last_certified.filter(|ledger| ledger.checkpoint.height > replica.certified()) {
            replica.join_ledger(ledger, membership);
        }
        replica.inherit();
        Ok(replica)
    }

    fn load_slots(&mut self, disk: &dyn View) -> Result<(), Halt> {
        for height in self.certified() + 1..=self.certified() + WINDOW {
            let Some(promises) = self.journal.promises(disk, height)? else { continue };
            let mut slot = Slot { promises, ..Slot::default() };
            if let Some(vote) = slot.promises.voted {
                let contents = Contents::whole(self.journal.required_block(disk, height, &vote.block)?);
                slot.proposal = Some(Proposal::new(vote, Some(contents), self.now.monotonic));
                // Ed25519 is deterministic, so these are the bytes that were sent before.
                slot.prepares.put(Signed::own(vote, vote.digest(), &self.notary));
            }
            slot.commits.extend(slot.promises.prepared.as_ref().map(|prepared| (self.me, prepared.vote)));
            self.slots.insert(height, slot);
        }
        Ok(())
    }

    /// Moves the journal up to a ledger that is ahead of it.
    fn join_ledger(&mut self, ledger: Certified, membership: Membership) {
        let height = ledger.checkpoint.height;
        // A crash may have lost only the note that these blocks were certified. Then the history stays whole.
        if self.follows(ledger.checkpoint.hive, ledger.checkpoint.epoch, height) {
            self.slots.entry(height).or_default().certificate = Some(ledger.clone());
            if self.anchor_on_slots() {
                return;
            }
        }
        self.slots = self.slots.split_off(&(height + 1));
        self.journal.set_anchor(&ledger);
        self.anchor = Some(ledger);
        self.prune(height);
        if membership.epoch != self.membership().epoch {
            self.begin_epoch(membership);
        }
    }

    /// Drops every vote and slot of the old epoch. Their envelopes are still in the pool.
    pub(super) fn begin_epoch(&mut self, next: Membership) {
        for (height, slot) in std::mem::take(&mut self.slots) {
            self.journal.discard(height, &slot.promises.stored);
        }
        let ended = self.certified();
        let Epoch { membership, former, .. } = &mut self.epoch;
        former.splice(..0, membership.members.iter().map(|member| (member.key, ended)));
        former.retain(|(key, _)| next.position(key).is_none());
        former.truncate(limits::NODES);
        *membership = next;
        self.journal.set_epoch(&self.epoch);
        self.view_changes.clear();
        self.convicted.clear();
        self.timers.failed_views = 0;
        self.set_stage(Stage::First);
        self.inherit();
        self.send_heartbeat(crate::To::All);
    }
}
