//! What each peer claims, what it has asked for, and how much work it may still cause.

use std::collections::BTreeMap;
use std::time::Duration;

use credence_protocol::{Membership, PublicKey, limits};

use crate::distance::Distance;
use crate::message::Fetch;

/// Signature checks that lead nowhere, for each peer and tick: under a tenth of a core.
const CHECKS_A_TICK: i64 = 128;
/// Bytes read from the journal to answer it: 20 MiB a second, several times what a busy hive orders.
const BYTES_A_TICK: i64 = 2 << 20;

#[derive(Default)]
pub struct Peers(pub BTreeMap<PublicKey, Peer>);

#[derive(Default)]
pub struct Peer {
    pub heard: Option<Duration>,
    pub disconnected: bool,
    pub epoch: u64,
    pub certified: u64,
    pub pruned: u64,
    pub distance: Distance,
    pub checks: Debt,
    pub bytes: Debt,
    /// Requests wait here while it is in debt. A new one replaces the old.
    pub wants_history: Option<u64>,
    pub wants_blocks: BTreeMap<u64, Fetch>,
    /// How many times in a row it has failed to supply the history that it claims.
    pub failures: u32,
    pub shunned_until: u64,
    /// The tick before which it is not told again how the current view came about.
    pub reminded_until: u64,
}

/// Work done for a peer and not yet paid off by the passing of time.
#[derive(Default)]
pub struct Debt(i64);

impl Debt {
    pub fn add(&mut self, amount: u64) {
        self.0 = self.0.saturating_add_unsigned(amount);
    }

    fn repay(&mut self, amount: i64) {
        self.0 = (self.0 - amount).max(0);
    }
}

impl Peer {
    pub fn may_cause_checks(&self) -> bool {
        self.checks.0 < CHECKS_A_TICK
    }

    pub fn may_be_served(&self) -> bool {
        self.bytes.0 < BYTES_A_TICK
    }
}

impl Peers {
    /// Strangers have a place too, since a node in an old epoch knows none of the members who can bring it up to date.
    pub fn entry(&mut self, key: PublicKey, membership: &Membership) -> &mut Peer {
        if self.0.len() >= 2 * limits::NODES && !self.0.contains_key(&key) {
            let strangers = self.0.iter().filter(|(key, _)| membership.position(key).is_none());
            if let Some((&stalest, _)) = strangers.min_by_key(|(_, peer)| peer.heard) {
                self.0.remove(&stalest);
            }
        }
        self.0.entry(key).or_default()
    }

    pub fn tick(&mut self) {
        for peer in self.0.values_mut() {
            peer.checks.repay(CHECKS_A_TICK);
            peer.bytes.repay(BYTES_A_TICK);
        }
    }
}
