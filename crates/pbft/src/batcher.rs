//! Every wait that a node chooses in order to make its batches larger: before it signs its clients' requests, before it
//! proposes a block, and before it signs a checkpoint.
//!
//! Nothing waits while the hive is idle. Otherwise two rules apply.
//!
//! 1. A batch collects behind the one in flight, so batches grow with load. It leaves beside that one only to use the
//!    time that messages spend travelling, in which no processor is at work.
//! 2. A block waits for the ballots that are about to come, since one block for them all ends sooner than two.
//!
//! Each wait is worked out from what this node has lately measured. Safety rests on none of them.

use std::collections::{BTreeSet, VecDeque};
use std::time::Duration;

use credence_protocol::{Digest, PublicKey};

/// How many batches share the time that one takes across a slow network. With four, a request waits an eighth of that
/// time on average. More would save little, and each costs every node signatures.
const PIPELINE_DEPTH: u32 = 4;
/// Full envelopes do not wait, up to this many. The rest stay in the outbox, where actors take turns.
const ENVELOPES_IN_FLIGHT: usize = 8;
/// A batch takes at least four one-way trips.
const ROUND_TRIPS_A_BATCH: u32 = 2;
/// A batch that took longer met a fault, and says nothing of the next.
const LONGEST_SAMPLE: Duration = Duration::from_secs(1);
/// Ballots take two trips and a block takes four, so ballots that take twice as long as a block are not on their way.
const BLOCK_TIMES_FOR_BALLOTS: u32 = 2;
/// Several for each node and block in flight. A faulty peer can name any number.
const CALLS_KEPT: usize = 64;

pub struct Batcher {
    blocks: Pace,
    envelopes: Pace,
    /// This node's batches of requests that are not executed yet, and when each left.
    own: Vec<(Digest, Duration)>,
    round_trip: Duration,
    longest_hold: Duration,
    calls: VecDeque<Call>,
    /// When a call was last answered in full, or given up.
    released: Option<Duration>,
    /// Nobody waits for a node that missed its last call of the same kind, as one with a slow judge always does.
    late: BTreeSet<(Cause, PublicKey)>,
}

/// How long batches of one kind take, and when the last one left.
#[derive(Default)]
struct Pace {
    usual: Duration,
    last_start: Duration,
}

/// Ballots that some nodes are expected to send.
struct Call {
    /// The envelope of requests that they answer early, or `None` if an executed block called for them.
    request: Option<Digest>,
    silent: Vec<PublicKey>,
    until: Duration,
    holds_block: bool,
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Cause {
    Request,
    Block,
}

impl Batcher {
    /// No block is held for ballots for longer than `longest_hold`.
    pub fn new(longest_hold: Duration) -> Self {
        Self {
            blocks: Pace::default(),
            envelopes: Pace::default(),
            own: Vec::new(),
            round_trip: Duration::ZERO,
            longest_hold,
            calls: VecDeque::new(),
            released: None,
            late: BTreeSet::new(),
        }
    }

    /// The time that a message takes to a quorum and back, without any work.
    pub fn round_trip(&self) -> Duration {
        self.round_trip
    }

    pub fn set_round_trip(&mut self, round_trip: Duration) {
        self.round_trip = round_trip;
    }

    /// When this node may sign the requests that it has collected.
    pub fn envelope_due(&self, is_full: bool) -> Duration {
        if self.own.len() >= ENVELOPES_IN_FLIGHT {
            Duration::MAX
        } else if self.own.is_empty() || is_full {
            Duration::ZERO
        } else {
            self.envelopes.next_start(self.round_trip)
        }
    }

    pub fn envelope_sent(&mut self, envelope: Digest, now: Duration) {
        self.own.push((envelope, now));
        self.envelopes.last_start = now;
    }

    pub fn envelope_executed(&mut self, envelope: &Digest, now: Duration) {
        if let Some(position) = self.own.iter().position(|(own, _)| own == envelope) {
            let (_, sent) = self.own.remove(position);
            self.envelopes.note(now.saturating_sub(sent));
        }
    }

    /// When the primary should propose a block that is not full, whose first envelope came at `waiting_since`.
    pub fn block_due(&self, waiting_since: Duration, in_flight: usize) -> Duration {
        let paced = if in_flight == 0 { Duration::ZERO } else { self.blocks.next_start(self.round_trip) };
        // Under load some call is always open, so the first one that ends releases the block.
        if self.released.is_some_and(|released| released >= waiting_since) {
            return paced;
        }
        match self.calls.iter().filter(|call| call.holds_block).map(|call| call.until).min() {
            Some(until) => paced.max(until.min(waiting_since + self.hold())),
            None => paced,
        }
    }

    pub fn block_started(&mut self, now: Duration) {
        self.blocks.last_start = now;
    }

    /// Notes the time from a block's proposal to its certificate.
    pub fn block_took(&mut self, time: Duration) {
        self.blocks.note(time);
    }

    /// The longest that ballots are waited for.
    pub fn hold(&self) -> Duration {
        (BLOCK_TIMES_FOR_BALLOTS * self.blocks.usual).min(self.longest_hold)
    }

    /// An executed block has called for ballots from the validators on `hosts`, of which some may have sent
    /// theirs already. Returns whether another block is likely to follow within [`Self::hold`].
    pub fn called(&mut self, hosts: &[PublicKey], has_sent: impl Fn(&PublicKey) -> bool, now: Duration) -> bool {
        let mut silent = Vec::new();
        for host in hosts {
            if has_sent(host) {
                self.late.remove(&(Cause::Block, *host));
            } else {
                silent.push(*host);
            }
        }
        if !silent.is_empty() {
            self.open(None, silent, now);
        }
        hosts.iter().any(|host| !self.late.contains(&(Cause::Block, *host)))
    }

    /// One node's early ballots on `request` have come, so the other members' are expected.
    pub fn expect_early(&mut self, request: Digest, members: impl Iterator<Item = PublicKey>, now: Duration) {
        if self.calls.iter().all(|call| call.request != Some(request)) {
            self.open(Some(request), members.collect(), now);
        }
    }

    /// `host` has sent an urgent envelope, which holds its early ballots on `request` if that is given.
    pub fn answered(&mut self, host: &PublicKey, request: Option<Digest>, now: Duration) {
        self.expire(now);
        for call in &mut self.calls {
            let answers = call.request.is_none() || call.request == request;
            if answers && call.silent.contains(host) {
                call.silent.retain(|silent| silent != host);
                self.late.remove(&(call.cause(), *host));
                if call.holds_block && !call.awaits_anyone(&self.late) {
                    call.holds_block = false;
                    self.released = Some(now);
                }
            }
        }
    }

    /// Gives up the calls whose time has passed.
    pub fn expire(&mut self, now: Duration) {
        for call in self.calls.iter_mut().filter(|call| !call.silent.is_empty() && call.until <= now) {
            let cause = call.cause();
            self.late.extend(call.silent.drain(..).map(|host| (cause, host)));
            if call.holds_block {
                call.holds_block = false;
                self.released = self.released.max(Some(call.until));
            }
        }
    }

    fn open(&mut self, request: Option<Digest>, silent: Vec<PublicKey>, now: Duration) {
        // Until a block has been timed, nobody could be in time.
        if self.hold().is_zero() {
            return;
        }
        self.expire(now);
        let mut call = Call { request, silent, until: now + self.hold(), holds_block: false };
        call.holds_block = call.awaits_anyone(&self.late);
        if self.calls.len() >= CALLS_KEPT {
            self.calls.pop_front();
        }
        self.calls.push_back(call);
    }
}

impl Pace {
    /// It rises at once, so that a burst is not cut into small batches, and falls by a quarter of the difference, so
    /// that one quick batch changes little.
    fn note(&mut self, time: Duration) {
        let time = time.min(LONGEST_SAMPLE);
        self.usual = time + self.usual.saturating_sub(time) * 3 / 4;
    }

    /// Batches follow each other as closely as the processors can work through them.
    fn next_start(&self, round_trip: Duration) -> Duration {
        let work = self.usual.saturating_sub(ROUND_TRIPS_A_BATCH * round_trip);
        self.last_start + work.max(self.usual / PIPELINE_DEPTH)
    }
}

impl Call {
    fn cause(&self) -> Cause {
        if self.request.is_some() { Cause::Request } else { Cause::Block }
    }

    fn awaits_anyone(&self, late: &BTreeSet<(Cause, PublicKey)>) -> bool {
        self.silent.iter().any(|host| !late.contains(&(self.cause(), *host)))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const HOSTS: [PublicKey; 3] = [PublicKey([0; 32]), PublicKey([1; 32]), PublicKey([2; 32])];

    fn ms(millis: u64) -> Duration {
        Duration::from_millis(millis)
    }

    fn after_a_block_of(time: Duration) -> Batcher {
        let mut batcher = Batcher::new(ms(200));
        batcher.block_took(time);
        batcher
    }

    fn answer_early(batcher: &mut Batcher, host: usize, request: u8, now: Duration) {
        batcher.expect_early(Digest([request; 32]), HOSTS.into_iter(), now);
        batcher.answered(&HOSTS[host], Some(Digest([request; 32])), now);
    }

    #[test]
    fn batches_overlap_across_a_slow_network_and_not_on_a_slow_machine() {
        for (round_trip, spacing) in [(0, 240), (50, 140), (110, 60)] {
            let mut batcher = after_a_block_of(ms(240));
            batcher.set_round_trip(ms(round_trip));
            batcher.envelope_sent(Digest::ZERO, ms(0));
            batcher.envelope_executed(&Digest::ZERO, ms(240));
            assert_eq!((batcher.envelope_due(false), batcher.block_due(ms(999), 0)), (ms(0), ms(0)));

            batcher.envelope_sent(Digest::ZERO, ms(1000));
            batcher.block_started(ms(1000));
            assert_eq!(batcher.envelope_due(false), ms(1000 + spacing));
            assert_eq!(batcher.block_due(ms(1001), 1), ms(1000 + spacing));
            assert_eq!(batcher.envelope_due(true), ms(0));
        }
    }

    #[test]
    fn a_node_that_misses_a_call_is_not_waited_for_until_it_is_in_time_again() {
        let mut batcher = after_a_block_of(ms(5));
        (0..2).for_each(|host| answer_early(&mut batcher, host, 1, ms(100)));
        assert_eq!(batcher.block_due(ms(100), 0), ms(110));

        answer_early(&mut batcher, 0, 2, ms(200));
        assert_eq!(batcher.block_due(ms(200), 0), ms(210));
        answer_early(&mut batcher, 1, 2, ms(201));
        assert_eq!(batcher.block_due(ms(200), 0), ms(0));
        answer_early(&mut batcher, 2, 2, ms(202));

        (0..2).for_each(|host| answer_early(&mut batcher, host, 3, ms(300)));
        assert_eq!(batcher.block_due(ms(300), 0), ms(310));
    }

    #[test]
    fn a_peer_that_names_one_request_after_another_holds_a_block_only_once() {
        let mut batcher = after_a_block_of(ms(5));
        for request in 0..=255 {
            answer_early(&mut batcher, 0, request, ms(100) + ms(request.into()) / 20);
            assert!(batcher.block_due(ms(100), 0) <= ms(110));
        }
    }
}
