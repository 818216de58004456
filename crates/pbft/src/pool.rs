//! Envelopes that wait to be executed, in a bounded queue for each origin node and kind.
//!
//! An envelope leaves only when it is executed, so a block that a view change or an epoch discards loses nothing.

use std::collections::{BTreeMap, HashMap, HashSet, VecDeque};
use std::time::Duration;

use credence_protocol::{Digest, Envelope, PublicKey};

use crate::Lane;
use crate::limits::{RECENT_ENVELOPES, Room};

#[derive(Default)]
pub struct Pool {
    /// None is empty.
    queues: BTreeMap<QueueId, Queue>,
    held: HashMap<Digest, Envelope>,
    recent: HashSet<Digest>,
    recent_order: VecDeque<Digest>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct QueueId {
    pub kind: Kind,
    /// The peer that sent these envelopes here. Nobody can fill another's queue.
    pub origin: PublicKey,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Kind {
    Forwarded,
    Lane(Lane),
}

pub struct Queue {
    waiting: VecDeque<Waiting>,
    bytes: usize,
    /// The tick at which its head became the head. Under overload a queue is long, but its head keeps changing.
    pub head_since: u64,
}

struct Waiting {
    envelope: Envelope,
    arrived: Duration,
}

impl Queue {
    pub fn head(&self) -> Option<Digest> {
        self.waiting.front().map(|head| head.envelope.digest())
    }
}

/// Envelopes drawn from the pool, which still holds them.
#[derive(Default)]
pub struct Selection {
    pub envelopes: Vec<Envelope>,
    /// Whether some were left out, or might have been, for want of room.
    pub full: bool,
    pub earliest_arrival: Option<Duration>,
}

impl Pool {
    pub fn is_empty(&self) -> bool {
        self.queues.is_empty()
    }

    pub fn get(&self, digest: &Digest) -> Option<&Envelope> {
        self.held.get(digest)
    }

    pub fn executed_lately(&self, digest: &Digest) -> bool {
        self.recent.contains(digest)
    }

    pub fn has_room(&self, id: QueueId, room: Room) -> bool {
        self.queues.get(&id).is_none_or(|queue| !room.is_filled_by(queue.waiting.len(), queue.bytes))
    }

    pub fn holds_any(&self, id: QueueId) -> bool {
        self.queues.contains_key(&id)
    }

    pub fn contains(&self, id: QueueId, digest: &Digest) -> bool {
        let holds = |queue: &Queue| queue.waiting.iter().any(|waiting| waiting.envelope.digest() == *digest);
        self.held.contains_key(digest) && self.queues.get(&id).is_some_and(holds)
    }

    /// Queues an envelope whose signature has been checked.
    pub fn push(&mut self, id: QueueId, envelope: Envelope, arrived: Duration, tick: u64) {
        let envelope = self.held.entry(envelope.digest()).or_insert(envelope).clone();
        let queue = self.queues.entry(id).or_insert(Queue { waiting: VecDeque::new(), bytes: 0, head_since: tick });
        queue.bytes += envelope.size();
        queue.waiting.push_back(Waiting { envelope, arrived });
    }

    pub fn remove_executed(&mut self, envelopes: &[Envelope], tick: u64) {
        for digest in envelopes.iter().map(Envelope::digest) {
            self.held.remove(&digest);
            if self.recent.insert(digest) {
                self.recent_order.push_back(digest);
            }
        }
        for forgotten in self.recent_order.drain(..self.recent_order.len().saturating_sub(RECENT_ENVELOPES)) {
            self.recent.remove(&forgotten);
        }
        self.queues.retain(|_, queue| {
            let head = queue.head();
            queue.waiting.retain(|waiting| self.held.contains_key(&waiting.envelope.digest()));
            queue.bytes = queue.waiting.iter().map(|waiting| waiting.envelope.size()).sum();
            if queue.head() != head {
                queue.head_since = tick;
            }
            !queue.waiting.is_empty()
        });
    }

    pub fn queues(&self) -> impl Iterator<Item = (&QueueId, &Queue)> {
        self.queues.iter()
    }

    /// Adds to `selection` from the chosen queues in turn, each in its own order, until `room` is filled. It passes
    /// over what is in `taken`, and adds to that. `rotation` decides which queue goes first.
    pub fn select(
        &self,
        chosen: impl Fn(&QueueId, &Queue) -> bool,
        room: Room,
        rotation: u64,
        taken: &mut HashSet<Digest>,
        selection: &mut Selection,
    ) {
        let queues = self.queues.iter().filter(|(id, queue)| chosen(id, queue));
        let mut turns: VecDeque<_> = queues.map(|(_, queue)| queue.waiting.iter()).collect();
        turns.rotate_left(rotation.checked_rem(turns.len() as u64).unwrap_or(0) as usize);
        let (mut count, mut bytes) = (0, 0);
        while let Some(mut queue) = turns.pop_front() {
            let Some(next) = queue.find(|waiting| taken.insert(waiting.envelope.digest())) else { continue };
            selection.envelopes.push(next.envelope.clone());
            selection.earliest_arrival =
                Some(selection.earliest_arrival.map_or(next.arrived, |at| at.min(next.arrived)));
            (count, bytes) = (count + 1, bytes + next.envelope.size());
            if room.is_filled_by(count, bytes) {
                selection.full = true;
                return;
            }
            turns.push_back(queue);
        }
    }

    pub fn earliest_arrival(&self, lane: Lane) -> Option<Duration> {
        self.in_lane(lane).filter_map(|queue| queue.waiting.front()).map(|head| head.arrived).min()
    }

    pub fn count(&self, lane: Lane) -> usize {
        self.in_lane(lane).map(|queue| queue.waiting.len()).sum()
    }

    /// The size of a lane's envelopes, other than `except`.
    pub fn bytes_in(&self, lane: Lane, except: &HashSet<Digest>) -> usize {
        let envelopes = self.in_lane(lane).flat_map(|queue| &queue.waiting).map(|waiting| &waiting.envelope);
        envelopes.filter(|envelope| !except.contains(&envelope.digest())).map(Envelope::size).sum()
    }

    pub fn bytes(&self) -> usize {
        self.queues.values().map(|queue| queue.bytes).sum()
    }

    fn in_lane(&self, lane: Lane) -> impl Iterator<Item = &Queue> {
        self.queues.iter().filter(move |(id, _)| id.kind == Kind::Lane(lane)).map(|(_, queue)| queue)
    }
}
