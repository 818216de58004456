//! Replacing the primary (section 4.4 of the paper), with one step added in front.
//!
//! In the paper a node that suspects the primary stops voting, and if it is alone in that, it stays out until the next
//! view change. Here it only accuses, which binds it to nothing. It leaves the view once it holds the accusations of
//! t+1 nodes, and those take everyone else along.

use credence_protocol::{Endorsement, PublicKey, Signature};

use super::Replica;
use crate::journal::Stage;
use crate::limits::{UNREACHED, WINDOW};
use crate::message::{Accusation, Deposition, NewView, Prepared, ViewChange};
use crate::notary::distinct_members;
use crate::plan::Plan;
use crate::slot::Proposal;
use crate::tally::{Signed, Tally};
use crate::{Message, To};

/// Stands in for a signature until the rest of a message is there to be signed.
const UNSIGNED: Signature = Signature([0; 64]);

impl Replica {
    fn accusation(&self) -> Accusation {
        Accusation { epoch: self.membership().epoch, view: self.stage.view() }
    }

    pub(super) fn accuse(&mut self) {
        let accusation = self.accusation();
        let own = Signed::own(self.timers.ticks, accusation.digest(&self.notary.hive), &self.notary);
        self.tell_members(Message::Accuse { accusation, signature: own.by.signature });
        self.count_accusation(own);
    }

    pub(super) fn on_accuse(&mut self, accusation: Accusation, by: Endorsement) {
        if accusation == self.accusation() {
            self.count_accusation(Signed::unchecked(self.timers.ticks, accusation.digest(&self.notary.hive), by));
        }
    }

    fn count_accusation(&mut self, vote: Signed<u64>) {
        let (digest, needed) = (vote.digest, self.membership().tolerated() + 1);
        self.accusations.put(vote);
        if let Some(signatures) = self.accusations.gather(&digest, needed, &mut self.notary) {
            self.leave_view(Deposition { accusation: self.accusation(), signatures });
        }
    }

    pub(super) fn on_depose(&mut self, deposition: Deposition) {
        let (Deposition { accusation, signatures }, membership) = (&deposition, &self.epoch.membership);
        let digest = accusation.digest(&self.notary.hive);
        if accusation.epoch == membership.epoch
            && (self.stage.view()..UNREACHED).contains(&accusation.view)
            && self.notary.attested(&digest, signatures, membership, membership.tolerated() + 1)
        {
            self.leave_view(deposition);
        }
    }

    fn leave_view(&mut self, deposition: Deposition) {
        let Accusation { epoch, view } = deposition.accusation;
        let mut change = ViewChange {
            epoch,
            view: view + 1,
            certified: self.anchor.clone().filter(|anchor| anchor.checkpoint.epoch == epoch),
            prepared: self.slots.values().filter_map(|slot| slot.promises.prepared.clone()).collect(),
            author: Endorsement { signer: self.me, signature: UNSIGNED },
        };
        change.author = self.notary.endorse(&change.digest(&self.notary.hive));
        self.timers.failed_views = self.timers.failed_views.saturating_add(1);
        self.set_stage(Stage::Changing(deposition, Box::new(change)));
        self.announce_view_change();
        self.lead_new_view();
    }

    pub(super) fn announce_view_change(&mut self) {
        if let Stage::Changing(deposition, change) = self.stage.clone() {
            self.tell_members(Message::Depose(deposition));
            self.send(To::One(self.primary()), Message::ViewChange(change));
        }
    }

    pub(super) fn set_stage(&mut self, stage: Stage) {
        self.journal.set_stage(&stage);
        self.stage = stage;
        self.accusations = Tally::default();
        (self.timers.watching_since, self.timers.lateness) = (self.timers.ticks, 0);
    }

    /// Whether a view is later than the one that this node votes in.
    fn awaits(&self, epoch: u64, view: u64) -> bool {
        epoch == self.membership().epoch && (view, true) > (self.stage.view(), !self.stage.is_changing())
    }

    pub(super) fn on_view_change(&mut self, from: PublicKey, change: ViewChange) {
        if change.author.signer == from
            && self.awaits(change.epoch, change.view)
            && self.primary_of(change.view) == self.me
            && self.view_changes.get(&from).is_none_or(|earlier| earlier.view < change.view)
            && self.is_sound(&change)
        {
            self.view_changes.insert(from, change);
            self.lead_new_view();
        }
    }

    fn is_sound(&mut self, change: &ViewChange) -> bool {
        let (notary, membership) = (&mut self.notary, &self.epoch.membership);
        let ViewChange { epoch, view, certified, prepared, author } = change;
        *epoch == membership.epoch
            && *view < UNREACHED
            && prepared.len() <= WINDOW as usize
            && prepared.iter().all(|prepared| prepared.vote.height < UNREACHED)
            && certified.iter().all(|last| last.checkpoint.height < UNREACHED)
            && notary.verifies(&change.digest(&notary.hive), author)
            && certified.iter().all(|last| last.checkpoint.next.is_none() && notary.certifies(last, membership))
            && prepared.iter().all(|Prepared { vote, signatures }| {
                (vote.hive, vote.epoch) == (notary.hive, *epoch)
                    && vote.view < *view
                    && notary.attested(&vote.digest(), signatures, membership, membership.quorum())
            })
    }

    /// As the next primary, starts the view once a quorum has left the old one.
    fn lead_new_view(&mut self) {
        let Stage::Changing(_, own) = &self.stage else { return };
        let quorum = self.membership().quorum();
        let others = self.view_changes.values().filter(|change| change.view == own.view);
        let changes: Vec<_> = [&**own].into_iter().chain(others).take(quorum).collect();
        if self.primary() == self.me && changes.len() == quorum {
            let changes = changes.into_iter().cloned().collect();
            let mut new_view = Box::new(NewView { epoch: own.epoch, view: own.view, changes, signature: UNSIGNED });
            new_view.signature = self.notary.endorse(&new_view.digest(&self.notary.hive)).signature;
            self.tell_members(Message::NewView(new_view.clone()));
            self.enter_view(new_view);
        }
    }

    pub(super) fn on_new_view(&mut self, new_view: Box<NewView>) {
        let NewView { epoch, view, ref changes, signature } = *new_view;
        let primary = Endorsement { signer: self.primary_of(view), signature };
        if self.awaits(epoch, view)
            && distinct_members(
                changes.iter().map(|change| &change.author),
                self.membership(),
                self.membership().quorum(),
            )
            && self.notary.verifies(&new_view.digest(&self.notary.hive), &primary)
            && changes.iter().all(|change| change.view == view && self.is_sound(change))
        {
            self.enter_view(new_view);
        }
    }

    fn enter_view(&mut self, new_view: Box<NewView>) {
        self.view_changes.retain(|_, change| change.view > new_view.view);
        self.set_stage(Stage::Entered(new_view));
        self.inherit();
    }

    /// Brings the slots into line with what the current view inherits.
    pub(super) fn inherit(&mut self) {
        self.inherited = 0;
        let Stage::Entered(new_view) = self.stage.clone() else { return };
        let plan = Plan::of(&new_view.changes);
        new_view.changes.iter().flat_map(|change| &change.certified).for_each(|last| self.keep_certificate(last));
        self.inherited = plan.top();
        // Proposals under the plan's certificate stay: they may be the only copies of blocks that it proves.
        for (_, slot) in self.slots.range_mut(self.inherited + 1..) {
            slot.proposal.take_if(|proposal| proposal.vote.view < new_view.view);
        }
        for (height, block) in plan.carried(self.certified()) {
            let vote = self.vote_for(height, block);
            match &mut self.slots.entry(height).or_default().proposal {
                Some(proposal) if proposal.vote.block == block => proposal.vote = vote,
                other => *other = Some(Proposal::new(vote, None, self.now.monotonic + self.timing.fetch_after)),
            }
        }
    }
}
