//! What the node notes as it runs: how many verdicts there are, and which nodes are up.

use std::collections::{BTreeMap, VecDeque};
use std::time::{Duration, SystemTime};

use credence_protocol::activity::{Activity, Sample};
use credence_protocol::{Name, PublicKey, Timestamp};
use parking_lot::Mutex;
use tokio::time::MissedTickBehavior;

use crate::core::{Pulse, Shared};

/// Shorter than the quickest restart of another node, so that each is noticed.
const LOOK_EVERY: Duration = Duration::from_millis(200);
/// The console draws one point a second.
const LOOKS_A_SAMPLE: u64 = 5;
/// A busy node can be a second or two behind. After a longer gap, the verdicts that it missed would show as a burst.
const LONGEST_GAP: Duration = Duration::from_secs(3);

#[derive(Default)]
pub(super) struct Observations(Mutex<Noted>);

#[derive(Default)]
struct Noted {
    at: Option<Timestamp>,
    samples: VecDeque<Sample>,
    /// Where the hive stood a second ago, if this node was in touch with it.
    height_to_reach: Option<u64>,
    /// By node: since when it has been heard without a break.
    up_since: BTreeMap<Name, Timestamp>,
}

impl Observations {
    pub async fn keep_up(&self, shared: &Shared) {
        let mut ticks = tokio::time::interval(LOOK_EVERY);
        ticks.set_missed_tick_behavior(MissedTickBehavior::Delay);
        for look in 0_u64.. {
            ticks.tick().await;
            let (pulse, now) = (shared.pulse.borrow().clone(), Timestamp::from(SystemTime::now()));
            let mut noted = self.0.lock();
            if noted.at.replace(now).is_some_and(|at| now.since(at) > LONGEST_GAP) {
                // The process was paused, so the pulse and all that was noted are out of date.
                *noted = Noted::default();
                continue;
            }
            noted.up_since = noted.still_up(&pulse, &shared.key, now);
            if look.is_multiple_of(LOOKS_A_SAMPLE) {
                noted.sample(&pulse, now);
            }
        }
    }

    pub fn samples(&self) -> Vec<Sample> {
        self.0.lock().samples.iter().copied().collect()
    }

    /// The nodes that are up, each with the time since which this one has seen it so.
    pub fn up_since(&self, shared: &Shared, now: Timestamp) -> BTreeMap<Name, Timestamp> {
        let pulse = shared.pulse.borrow().clone();
        self.0.lock().still_up(&pulse, &shared.key, now)
    }
}

impl Noted {
    /// Only once the node has all that the hive had a second ago, or catching up would count as work.
    fn sample(&mut self, pulse: &Pulse, now: Timestamp) {
        let is_current = self.height_to_reach.is_some_and(|height| pulse.head.height >= height);
        let is_in_touch = pulse.consensus.working && !pulse.consensus.catching_up;
        self.height_to_reach = is_in_touch.then(|| height_of_the_hive(pulse));
        if self.samples.back().is_some_and(|last| now.since(last.time) > LONGEST_GAP) {
            self.samples.clear();
        }
        if is_in_touch && is_current {
            if self.samples.len() == Activity::SAMPLES {
                self.samples.pop_front();
            }
            self.samples.push_back(Sample { time: now, verdicts: pulse.head.verdicts });
        }
    }

    fn still_up(&self, pulse: &Pulse, own_key: &PublicKey, now: Timestamp) -> BTreeMap<Name, Timestamp> {
        let keys = pulse.consensus.peers.iter().map(|peer| &peer.key).chain([own_key]);
        let since = |name: Name| (name.clone(), self.up_since.get(&name).copied().unwrap_or(now));
        keys.filter_map(|key| pulse.name_of(key)).map(since).collect()
    }
}

/// The greatest height that more peers have reported than can lie.
pub(super) fn height_of_the_hive(pulse: &Pulse) -> u64 {
    let membership = pulse.network.latest();
    let members = pulse.consensus.peers.iter().filter(|peer| membership.by_key(&peer.key).is_some());
    let mut heights: Vec<_> = members.map(|peer| peer.certified).collect();
    heights.sort_unstable();
    heights.into_iter().rev().nth(membership.tolerated()).unwrap_or(0)
}
