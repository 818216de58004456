//! The normal case: propose, prepare, commit (section 4.2 of the paper).

use credence_protocol::evidence::{BlockVote, Evidence};
use credence_protocol::{Digest, Endorsement, Envelope, PublicKey, Signature};

use super::Replica;
use crate::limits::{BLOCK_ENVELOPES, BULK_SHARE, FORWARDED_SHARE, IN_FLIGHT, URGENT_SHARE, WINDOW};
use crate::message::{Block, FullBlock, Prepared};
use crate::pool::{Kind, Selection};
use crate::slot::{Contents, Proposal};
use crate::tally::Signed;
use crate::{Lane, Message};

impl Replica {
    /// Says whether the ledger waits for the empty block at which it takes up new rules. Meanwhile this node proposes
    /// nothing else, and accuses a primary that does not propose it.
    pub fn set_upgrading(&mut self, is_upgrading: bool) {
        self.upgrading_since = is_upgrading.then(|| self.upgrading_since.unwrap_or(self.timers.ticks));
    }

    /// As primary, starts the blocks that are due.
    pub(super) fn propose(&mut self) {
        while let Some((height, in_flight)) = self.next_free_height() {
            if self.upgrading_since.is_some() {
                if height == self.execution.height + 1 {
                    self.start_block(height, Vec::new());
                }
                return;
            }
            let (mut taken, mut selection) = (self.proposed_envelopes(), Selection::default());
            let (urgent, bulk) = (Kind::Lane(Lane::Urgent), Kind::Lane(Lane::Bulk));
            // Beliefs come before the early ballots on them.
            for (kind, share) in [(bulk, BULK_SHARE), (urgent, URGENT_SHARE), (Kind::Forwarded, FORWARDED_SHARE)] {
                self.pool.select(|id, _| id.kind == kind, share, height, &mut taken, &mut selection);
            }
            let Some(waiting_since) = selection.earliest_arrival else { return };
            let due = self.batcher.block_due(waiting_since, in_flight);
            if !selection.full && self.now.monotonic < due {
                return self.wake_by(due);
            }
            self.start_block(height, selection.envelopes);
        }
    }

    fn start_block(&mut self, height: u64, envelopes: Vec<Envelope>) {
        let contents = Contents::whole(FullBlock { height, time: self.now.wall, envelopes });
        let vote = self.vote_for(height, contents.block.digest());
        let slot = self.slots.entry(height).or_default();
        slot.proposal = Some(Proposal::new(vote, Some(contents), self.now.monotonic));
        slot.timed_from = Some(self.now.monotonic);
        self.batcher.block_started(self.now.monotonic);
        self.vote(height);
    }

    /// The height that this node may propose now, and how many below it are uncommitted.
    fn next_free_height(&self) -> Option<(u64, usize)> {
        let leads = self.primary() == self.me && !self.stage.is_changing();
        let is_idle = self.pool.is_empty() && self.upgrading_since.is_none();
        if !leads || is_idle || self.execution.height < self.certified() || self.execution.ends_epoch {
            return None;
        }
        let proposed = self.slots.iter().rfind(|(_, slot)| slot.proposal.is_some()).map_or(0, |(height, _)| *height);
        let height = proposed.max(self.inherited).max(self.certified()) + 1;
        if height > self.certified() + WINDOW {
            return None;
        }
        let in_flight = (self.certified() + 1..height).filter(|below| self.committed(*below).is_none()).count();
        (in_flight < IN_FLIGHT).then_some((height, in_flight))
    }

    pub(super) fn committed(&self, height: u64) -> Option<&Proposal> {
        self.slots.get(&height)?.proposal.as_ref().filter(|proposal| proposal.committed)
    }

    pub(super) fn vote_for(&self, height: u64, block: Digest) -> BlockVote {
        BlockVote { hive: self.notary.hive, epoch: self.membership().epoch, view: self.stage.view(), height, block }
    }

    pub(super) fn on_propose(&mut self, epoch: u64, view: u64, block: Block, by: Endorsement) {
        let current = view == self.stage.view() && !self.stage.is_changing() && by.signer == self.primary();
        let fresh = self.follows(self.notary.hive, epoch, block.height) && block.height > self.inherited;
        if !current || !fresh || block.envelopes.len() > BLOCK_ENVELOPES {
            return;
        }
        let vote = self.vote_for(block.height, block.digest());
        self.count_prepare(vote, by);
        let fetch_at = self.now.monotonic + self.timing.fetch_after + self.batcher.round_trip();
        let slot = self.slots.entry(block.height).or_default();
        if slot.proposal.is_none() {
            slot.proposal = Some(Proposal::new(vote, Some(Contents::awaiting(block)), fetch_at));
            slot.timed_from = Some(self.now.monotonic);
        }
    }

    pub(super) fn on_prepare(&mut self, vote: BlockVote, by: Endorsement, proposed: Option<Signature>) {
        if self.follows(vote.hive, vote.epoch, vote.height) {
            self.count_prepare(vote, by);
            if let Some(signature) = proposed {
                self.expose_double_vote(vote, Endorsement { signer: self.primary_of(vote.view), signature });
            }
        }
    }

    fn count_prepare(&mut self, vote: BlockVote, by: Endorsement) {
        self.expose_double_vote(vote, by);
        let prepares = &mut self.slots.entry(vote.height).or_default().prepares;
        if prepares.get(&by.signer).is_none_or(|earlier| earlier.value.view < vote.view) {
            prepares.put(Signed::unchecked(vote, vote.digest(), by));
        }
    }

    fn expose_double_vote(&mut self, vote: BlockVote, by: Endorsement) {
        if let Some(earlier) = self.slots.get_mut(&vote.height).and_then(|slot| slot.prepares.get_mut(&by.signer))
            && earlier.value.conflicts_with(&vote)
            && !self.convicted.contains(&by.signer)
            && earlier.is_genuine(&mut self.notary)
            && self.notary.verifies(&vote.digest(), &by)
        {
            let signed = Box::new([(earlier.value, earlier.by.signature), (vote, by.signature)]);
            self.convict(Evidence::Votes { signer: by.signer, signed });
        }
    }

    pub(super) fn on_commit(&mut self, from: PublicKey, vote: BlockVote) {
        if self.follows(vote.hive, vote.epoch, vote.height) {
            let commits = &mut self.slots.entry(vote.height).or_default().commits;
            match commits.iter_mut().find(|(sender, _)| *sender == from) {
                Some((_, earlier)) if earlier.view < vote.view => *earlier = vote,
                Some(_) => {}
                None => commits.push((from, vote)),
            }
        }
    }

    /// Casts whichever votes have become due at a height within the window.
    pub(super) fn vote(&mut self, height: u64) {
        let proposal = self.slots.get(&height).and_then(|slot| slot.proposal.as_ref());
        let Some(vote) = proposal.filter(|proposal| proposal.is_complete()).map(|proposal| proposal.vote) else {
            return;
        };
        if vote.view == self.stage.view() && !self.stage.is_changing() && self.is_member() && self.prepare(vote) {
            self.commit(vote);
        }
    }

    /// Returns whether this node has cast `vote`, now or before.
    fn prepare(&mut self, vote: BlockVote) -> bool {
        let Some(slot) = self.slots.get_mut(&vote.height) else { return false };
        if let Some(earlier) = slot.promises.voted.filter(|earlier| earlier.view >= vote.view) {
            return earlier == vote;
        }
        let Some(block) = slot.proposal.as_ref().and_then(Proposal::full_block) else { return false };
        let skew = block.time.since(self.now.wall).max(self.now.wall.since(block.time));
        if vote.height > self.inherited && skew > self.timing.clock_tolerance {
            return false;
        }
        if !slot.promises.stored.contains(&vote.block) {
            slot.promises.stored.push(vote.block);
            self.journal.put_block(&vote.block, &block);
        }
        slot.promises.voted = Some(vote);
        self.journal.set_promises(vote.height, &slot.promises);
        slot.prepares.put(Signed::own(vote, vote.digest(), &self.notary));
        if let Some(message) = self.own_prepare(vote.height) {
            self.tell_members(message);
        }
        true
    }

    fn commit(&mut self, vote: BlockVote) {
        let quorum = self.membership().quorum();
        let Some(slot) = self.slots.get_mut(&vote.height) else { return };
        let newly_prepared = slot.promises.prepared.as_ref().is_none_or(|prepared| prepared.vote != vote);
        if newly_prepared {
            // Most calls come before a quorum has voted, and need not hash the vote.
            if slot.prepares.iter().count() < quorum {
                return;
            }
            let Some(signatures) = slot.prepares.gather(&vote.digest(), quorum, &mut self.notary) else { return };
            slot.promises.prepared = Some(Prepared { vote, signatures });
            self.journal.set_promises(vote.height, &slot.promises);
            slot.commits.retain(|(sender, _)| *sender != self.me);
            slot.commits.push((self.me, vote));
        }
        if let Some(proposal) = &mut slot.proposal {
            proposal.committed |= slot.commits.iter().filter(|(_, commit)| *commit == vote).count() >= quorum;
        }
        if newly_prepared {
            self.tell_members(Message::Commit(vote));
        }
    }

    /// This node's proposal or prepare at a height, if it has made one in this view.
    pub(super) fn own_prepare(&self, height: u64) -> Option<Message> {
        let slot = self.slots.get(&height)?;
        let own = slot.prepares.get(&self.me).filter(|own| own.value.view == self.stage.view())?;
        let (vote, signature) = (own.value, own.by.signature);
        if self.primary() == self.me && height > self.inherited {
            let block = slot.proposal.as_ref()?.contents.as_ref()?.block.clone();
            return Some(Message::Propose { epoch: vote.epoch, view: vote.view, block, signature });
        }
        let proposed = slot.prepares.get(&self.primary()).filter(|primary| primary.value == vote);
        Some(Message::Prepare { vote, signature, proposed: proposed.map(|primary| primary.by.signature) })
    }

    pub(super) fn own_commit(&self, height: u64) -> Option<Message> {
        let vote = self.slots.get(&height)?.promises.prepared.as_ref()?.vote;
        (vote.view == self.stage.view()).then_some(Message::Commit(vote))
    }
}
