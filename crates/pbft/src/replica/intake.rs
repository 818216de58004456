//! How envelopes enter the pool, and how they are sent again when they seem stuck.

use std::collections::HashSet;
use std::time::Duration;

use credence_protocol::{Digest, Envelope, EnvelopeError, PublicKey};

use super::{Checks, Replica};
use crate::limits::{BULK_SHARE, FORWARDED_SHARE, OWN_QUEUE, PARCEL, PEER_QUEUE};
use crate::pool::{Kind, Queue, QueueId, Selection};
use crate::{Gossip, Lane, Message, Now, To};

/// A head that no block has named for this many ticks is sent again, and again after as many more. The primary
/// may hold it for two.
const NUDGE_TICKS: u64 = 3;

#[derive(Debug, PartialEq, Eq, thiserror::Error)]
pub enum NotAdmitted {
    #[error("this node's queue is full: try again shortly")]
    Full,
    #[error("this node is not a member of the hive's current epoch: use another node")]
    NotAMember,
    #[error(transparent)]
    Envelope(#[from] EnvelopeError),
}

/// An envelope that has just entered the bulk lane.
pub struct Arrival {
    pub envelope: Envelope,
    pub origin: PublicKey,
    /// Whether its origin had nothing else waiting there.
    pub is_alone: bool,
}

impl Replica {
    /// Admits an envelope, which this node then sees ordered unless it stops or is retired first.
    pub fn submit(&mut self, envelope: Envelope, lane: Lane, now: Now) -> Result<(), NotAdmitted> {
        self.submit_own(envelope, lane, None, now)
    }

    /// When to sign the requests that this node has collected, and hand them to [`Self::submit_batch`].
    pub fn batch_due(&self, is_full: bool) -> Duration {
        self.batcher.envelope_due(is_full)
    }

    /// Admits a batch of requests, behind which the next one collects.
    pub fn submit_batch(&mut self, envelope: Envelope, now: Now) -> Result<(), NotAdmitted> {
        let digest = envelope.digest();
        self.submit(envelope, Lane::Bulk, now)?;
        self.batcher.envelope_sent(digest, now.monotonic);
        Ok(())
    }

    /// Admits ballots on the beliefs in `request`, which the primary tries to put in the same block.
    pub fn submit_early_ballots(&mut self, ballots: Envelope, request: Digest, now: Now) -> Result<(), NotAdmitted> {
        self.submit_own(ballots, Lane::Urgent, Some(request), now)
    }

    /// What has entered the bulk lane since the last poll.
    pub fn take_arrivals(&mut self) -> Vec<Arrival> {
        std::mem::take(&mut self.arrivals)
    }

    /// Whether this node holds the envelope and has not handed it out for execution.
    pub fn is_waiting(&self, envelope: &Digest) -> bool {
        self.pool.get(envelope).is_some()
    }

    /// Whether more waits in the bulk lane than the next block can take. Early ballots would then overtake their beliefs.
    pub fn has_backlog(&self) -> bool {
        self.pool.bytes_in(Lane::Bulk, &self.proposed_envelopes()) > BULK_SHARE.bytes
    }

    fn submit_own(
        &mut self,
        envelope: Envelope,
        lane: Lane,
        answers: Option<Digest>,
        now: Now,
    ) -> Result<(), NotAdmitted> {
        self.now = now;
        if !self.has_room(lane) {
            return Err(if self.is_member() { NotAdmitted::Full } else { NotAdmitted::NotAMember });
        }
        envelope.check_signature()?;
        let queue = self.own_queue(lane);
        if self.pool.contains(queue, &envelope.digest()) {
            return Ok(());
        }
        self.enqueue(queue, envelope.clone());
        if lane == Lane::Urgent {
            self.note_ballots(self.me, answers);
        }
        if self.pool.executed_lately(&envelope.digest()) {
            // Peers would take its gossip for a late copy.
            self.tell_members(Message::Offer(Gossip::new(lane, vec![envelope])));
        } else if self.membership().members.len() > 1 {
            let takes_more = |gossip: &Gossip| {
                let bytes = gossip.envelopes.iter().map(Envelope::size).sum();
                gossip.answers == answers && !PARCEL.is_filled_by(gossip.envelopes.len(), bytes)
            };
            match self.output.gossip.iter_mut().rfind(|gossip| gossip.lane == lane) {
                Some(gossip) if takes_more(gossip) => gossip.envelopes.push(envelope),
                _ => self.output.gossip.push(Gossip { lane, envelopes: vec![envelope], answers }),
            }
        }
        Ok(())
    }

    pub fn has_room(&self, lane: Lane) -> bool {
        self.is_member() && self.pool.has_room(self.own_queue(lane), OWN_QUEUE)
    }

    /// Takes gossip that `from` published.
    pub fn gossiped(&mut self, from: PublicKey, Gossip { lane, mut envelopes, answers }: Gossip, now: Now) {
        self.metered(from, now, |replica| {
            envelopes.retain(|envelope| replica.works_with(&from) && !replica.pool.executed_lately(&envelope.digest()));
            if lane == Lane::Urgent && !envelopes.is_empty() {
                replica.note_ballots(from, answers);
            }
            replica.admit(from, Kind::Lane(lane), envelopes)
        });
    }

    fn note_ballots(&mut self, host: PublicKey, answers: Option<Digest>) {
        if let Some(request) = answers.filter(|request| !self.pool.executed_lately(request)) {
            let members = self.epoch.membership.members.iter().map(|member| member.key);
            self.batcher.expect_early(request, members, self.now.monotonic);
        }
        self.batcher.answered(&host, answers, self.now.monotonic);
    }

    fn enqueue(&mut self, queue: QueueId, envelope: Envelope) {
        let is_new = !self.is_waiting(&envelope.digest()) && !self.pool.executed_lately(&envelope.digest());
        if is_new && queue.kind == Kind::Lane(Lane::Bulk) {
            let is_alone = !self.pool.holds_any(queue);
            self.arrivals.push(Arrival { envelope: envelope.clone(), origin: queue.origin, is_alone });
        }
        self.pool.push(queue, envelope, self.now.monotonic, self.timers.ticks);
    }

    /// Queues what fits. The origin keeps the rest, and sends it again.
    pub(super) fn admit(&mut self, origin: PublicKey, kind: Kind, envelopes: Vec<Envelope>) -> Checks {
        let queue = QueueId { kind, origin };
        for envelope in envelopes.into_iter().take(PARCEL.count) {
            let digest = envelope.digest();
            if !self.pool.has_room(queue, PEER_QUEUE) {
                break;
            }
            if self.pool.contains(queue, &digest) {
                continue;
            }
            // A digest does not cover the signature, so the copy that was checked is the one to keep.
            let checked = self.checked_copy(&digest).cloned();
            match checked.or_else(|| self.notary.verifies_envelope(&envelope).then_some(envelope)) {
                Some(envelope) => self.enqueue(queue, envelope),
                None => return Checks::Charged,
            }
        }
        Checks::Earned
    }

    fn checked_copy(&self, digest: &Digest) -> Option<&Envelope> {
        let in_blocks = || self.window().find_map(|(_, slot)| slot.proposal.as_ref()?.contents.as_ref()?.find(digest));
        self.pool.get(digest).or_else(in_blocks)
    }

    /// The envelopes that proposals name and that are not executed yet.
    pub(super) fn proposed_envelopes(&self) -> HashSet<Digest> {
        let proposals = self.slots.range(self.execution.height + 1..).filter_map(|(_, slot)| slot.proposal.as_ref());
        proposals
            .filter_map(|proposal| proposal.contents.as_ref())
            .flat_map(|named| &named.block.envelopes)
            .copied()
            .collect()
    }

    /// Makes sure that the primary has what this node would accuse it of ignoring, and that the other backups have
    /// this node's own envelopes, so that they can join in.
    pub(super) fn nudge(&mut self) {
        let ticks = self.timers.ticks;
        let due = |queue: &Queue| ticks > queue.head_since && (ticks - queue.head_since).is_multiple_of(NUDGE_TICKS);
        if !self.pool.queues().any(|(_, queue)| due(queue)) {
            return;
        }
        // What a block names, or a lagging node still holds, is probably ordered already. But a faulty primary can
        // keep up either appearance, so neither counts for long.
        let lags = self.lags_by_more_than(0) || self.window().any(|(_, slot)| slot.certificate.is_some());
        let mut proposed = match self.waits() {
            (_, head) if head >= 2 * self.timing.patience_ticks() => HashSet::new(),
            _ if lags => return,
            _ => self.proposed_envelopes(),
        };
        let unnamed = |queue: &Queue| queue.head().is_some_and(|head| !proposed.contains(&head));
        let stuck: Vec<_> =
            self.pool.queues().filter(|(_, queue)| due(queue) && unnamed(queue)).map(|(id, _)| *id).collect();
        for lane in [Lane::Urgent, Lane::Bulk] {
            if stuck.contains(&self.own_queue(lane)) {
                self.offer(To::All, lane, proposed.clone());
            }
        }
        let mut overdue = Selection::default();
        self.pool.select(|id, _| stuck.contains(id), FORWARDED_SHARE, ticks / NUDGE_TICKS, &mut proposed, &mut overdue);
        if !overdue.envelopes.is_empty() {
            self.send(To::One(self.primary()), Message::Forward(overdue.envelopes));
        }
    }

    pub(super) fn offer(&mut self, to: To, lane: Lane, mut except: HashSet<Digest>) {
        let (own, mut parcel) = (self.own_queue(lane), Selection::default());
        self.pool.select(|id, _| *id == own, PARCEL, 0, &mut except, &mut parcel);
        if !parcel.envelopes.is_empty() {
            self.send(to, Message::Offer(Gossip::new(lane, parcel.envelopes)));
        }
    }

    fn own_queue(&self, lane: Lane) -> QueueId {
        QueueId { kind: Kind::Lane(lane), origin: self.me }
    }
}
