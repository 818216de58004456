//! Time, as far as rounds need it. The ledger has no clock, so nodes tell it when a deadline has passed.
//!
//! Deadlines run on a clock that stops whenever this node does not see the hive working. A passed deadline is
//! reported only once every ballot that the node held at that moment is ordered. So neither an outage nor a primary
//! that sits on ballots turns into a verdict or a penalty.

use std::collections::BTreeMap;
use std::time::Duration;

use credence_ledger::Ledger;
use credence_pbft::{Now, Replica};
use credence_protocol::{Command, PhaseId, PublicKey};

/// A quarter of the shortest deadline. Each look walks every open round.
const LOOK_EVERY: Duration = Duration::from_millis(250);
/// The least time between two requests for a block, so that timers that fall due together share one.
const TICK_EVERY: Duration = Duration::from_millis(50);
/// How long a backup leaves that request to the primary: longer than a block takes between continents.
const TICK_PATIENCE: Duration = Duration::from_millis(500);
/// Longer than a ballot takes to be ordered, and many times within the default deadline.
const REOFFER_EVERY: Duration = Duration::from_secs(2);
/// As JSON they stay within a command's limit.
const PHASES_A_COMMAND: usize = 1000;
/// Together they fill about one envelope's limit. The rest wait for the next look.
const COMMANDS_A_LOOK: usize = 8;

pub(crate) struct Watch {
    /// How long this node has seen the hive working.
    worked: Duration,
    phases: BTreeMap<PhaseId, Clock>,
    looked: Duration,
    next_tick: Duration,
    next_reoffer: Duration,
    wake: Duration,
}

#[derive(Clone, Copy)]
enum Clock {
    /// Since this much working time.
    Running(Duration),
    /// At this monotonic time.
    Passed(Duration),
}

impl Watch {
    pub fn new(now: Now) -> Self {
        let now = now.monotonic;
        Self {
            worked: Duration::ZERO,
            phases: BTreeMap::new(),
            looked: now,
            next_tick: now,
            next_reoffer: now,
            wake: Duration::MAX,
        }
    }

    /// The commands that this node should send now.
    pub fn look(&mut self, ledger: &Ledger, replica: &Replica, me: &PublicKey, now: Now) -> Vec<Command> {
        let mut commands = Vec::new();
        if now.monotonic >= self.looked + LOOK_EVERY {
            let passed = self.passed_deadlines(ledger, replica, now);
            commands.extend(passed.chunks(PHASES_A_COMMAND).map(|phases| Command::Timeout(phases.to_vec())));
        }
        self.wake = if ledger.open_rounds() == 0 { Duration::MAX } else { self.looked + LOOK_EVERY };
        if let Some(due) = ledger.next_due()
            && replica.working(now)
        {
            let due = if replica.primary() == *me { due } else { due + TICK_PATIENCE };
            let at = self.next_tick.max(now.monotonic + due.since(now.wall));
            // Whatever is already on its way makes the block.
            if at <= now.monotonic {
                if replica.oldest_urgent().is_none() {
                    commands.push(Command::Tick);
                }
                self.next_tick = now.monotonic + TICK_EVERY;
            }
            self.wake = self.wake.min(at.max(self.next_tick));
        }
        commands
    }

    pub fn wake(&self) -> Duration {
        self.wake
    }

    /// Whether to hand the hosted validator all that it still owes. Not while earlier ballots are stuck in the queue:
    /// that would only lengthen it.
    pub fn should_reoffer(&mut self, ledger: &Ledger, replica: &Replica, now: Now) -> bool {
        if now.monotonic < self.next_reoffer {
            return false;
        }
        self.next_reoffer = now.monotonic + REOFFER_EVERY;
        let own_are_stuck = replica.oldest_urgent().is_some_and(|arrived| arrived + REOFFER_EVERY / 2 < now.monotonic);
        ledger.open_rounds() > 0 && !own_are_stuck
    }

    fn passed_deadlines(&mut self, ledger: &Ledger, replica: &Replica, now: Now) -> Vec<PhaseId> {
        let is_working = replica.working(now);
        if is_working {
            // A node that was itself stalled saw nothing meanwhile.
            self.worked += (now.monotonic - self.looked).min(2 * LOOK_EVERY);
        }
        self.looked = now.monotonic;
        let ordered_since = |moment| is_working && replica.oldest_urgent().is_none_or(|arrived| arrived > moment);
        let (known, mut passed) = (std::mem::take(&mut self.phases), Vec::new());
        for (phase, seconds) in ledger.phases() {
            let mut clock = known.get(&phase).copied().unwrap_or(Clock::Running(self.worked));
            if matches!(clock, Clock::Running(since) if self.worked - since >= Duration::from_secs(seconds.into())) {
                clock = Clock::Passed(now.monotonic);
            }
            if matches!(clock, Clock::Passed(at) if ordered_since(at))
                && passed.len() < PHASES_A_COMMAND * COMMANDS_A_LOOK
            {
                passed.push(phase);
                // Should the report be lost, it is made again a deadline later.
                clock = Clock::Running(self.worked);
            }
            self.phases.insert(phase, clock);
        }
        passed
    }
}
