//! What a replica can say about itself.

use std::time::Duration;

use credence_protocol::PublicKey;

use super::Replica;
use crate::limits::WINDOW;
use crate::peers::Peer;
use crate::{Lane, Now};

/// A peer is taken to be up for this many ticks after its last message, in which four heartbeats are due.
const HEARD_TICKS: u32 = 20;

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Status {
    pub epoch: u64,
    pub view: u64,
    pub primary: PublicKey,
    /// Whether this node's key is in the epoch's membership. If not, it only catches up and serves.
    pub member: bool,
    pub changing_view: bool,
    pub catching_up: bool,
    /// See [`Replica::working`].
    pub working: bool,
    /// The height of the latest certificate whose blocks this node holds.
    pub certified: u64,
    pub executed: u64,
    /// Every block up to here has been deleted by a batch.
    pub pruned: u64,
    /// Those heard from lately.
    pub peers: Vec<PeerStatus>,
    /// Envelopes waiting in each lane, from all origins.
    pub pool_urgent: usize,
    pub pool_bulk: usize,
    pub pool_bytes: usize,
    /// See [`Replica::oldest_urgent`].
    pub oldest_urgent: Option<Duration>,
}

/// What a peer says of itself.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct PeerStatus {
    pub key: PublicKey,
    pub certified: u64,
    /// Its clock minus this node's, less the time that its heartbeat took to arrive.
    pub clock_ahead_ms: i64,
}

impl Replica {
    pub fn status(&self, now: Now) -> Status {
        let heard = self.peers.0.iter().filter(|(_, peer)| self.hears(peer, now));
        let describe = |(&key, peer): (_, &Peer)| PeerStatus {
            key,
            certified: peer.certified,
            clock_ahead_ms: peer.distance.latest_ms(),
        };
        Status {
            epoch: self.membership().epoch,
            view: self.stage.view(),
            primary: self.primary(),
            member: self.is_member(),
            changing_view: self.stage.is_changing(),
            catching_up: self.is_catching_up(),
            working: self.working(now),
            certified: self.certified(),
            executed: self.execution.height,
            pruned: self.swept,
            peers: heard.map(describe).collect(),
            pool_urgent: self.pool.count(Lane::Urgent),
            pool_bulk: self.pool.count(Lane::Bulk),
            pool_bytes: self.pool.bytes(),
            oldest_urgent: self.oldest_urgent(),
        }
    }

    /// Whether this node sees the hive working: it is a member in a normal view, has heard from a quorum lately, is
    /// not catching up, and has nothing that has waited beyond its patience.
    pub fn working(&self, now: Now) -> bool {
        self.is_member()
            && !self.stage.is_changing()
            && self.upgrading_since.is_none()
            && !self.is_overdue()
            && self.hears_quorum(now)
            && !self.is_catching_up()
    }

    /// The monotonic time at which the oldest urgent envelope arrived that has not been handed out for execution.
    pub fn oldest_urgent(&self) -> Option<Duration> {
        self.pool.earliest_arrival(Lane::Urgent)
    }

    pub(super) fn hears(&self, peer: &Peer, now: Now) -> bool {
        !peer.disconnected && peer.heard.is_some_and(|heard| now.monotonic <= heard + HEARD_TICKS * self.timing.tick)
    }

    pub(super) fn hears_quorum(&self, now: Now) -> bool {
        self.member_peers().filter(|peer| self.hears(peer, now)).count() + 1 >= self.membership().quorum()
    }

    /// A member believes that it is behind only when more nodes say so than can be lying.
    pub(super) fn lags_by_more_than(&self, blocks: u64) -> bool {
        self.member_peers().filter(|peer| peer.certified > self.certified() + blocks).count()
            > self.membership().tolerated()
    }

    pub fn is_catching_up(&self) -> bool {
        let behind = if self.is_member() {
            self.lags_by_more_than(WINDOW)
        } else {
            self.peers.0.values().any(|peer| peer.certified > self.certified())
        };
        behind || self.execution.height + WINDOW < self.certified()
    }

    pub(super) fn member_peers(&self) -> impl Iterator<Item = &Peer> {
        self.membership().members.iter().filter_map(|member| self.peers.0.get(&member.key))
    }
}
