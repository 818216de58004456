//! Why a belief waits for another round, and how soon it may have one.
//!
//! | Who wants the round | It waits for |
//! |---|---|
//! | Validators of more than f owners, whose sources changed or whose judges were mended | Nothing |
//! | Fewer validators | Nothing at first, then twice as long after each report that changed nothing |
//! | The hive, because the last round failed | A few seconds, doubling with each failure |
//! | Anyone else | The back-off, so that nobody can roll again until the verdict suits them |

use std::collections::{BTreeMap, BTreeSet};
use std::time::Duration;

use credence_protocol::{Name, Policy, Timestamp, Trigger};
use serde::{Deserialize, Serialize};

use crate::beliefs::Writer;
use crate::beliefs::belief::Belief;
use crate::registry::Registry;

/// Long enough for a file to be rewritten or a service to restart. A shorter back-off in the policy comes first.
const FIRST_RETRY_SECONDS: u32 = 5;

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub(super) struct Checks {
    /// The reason that the open round answers. It is wanted again if that round fails.
    in_hand: Option<Trigger>,
    /// The validators that have reported a change since the last round opened.
    reporters: BTreeSet<Name>,
    /// Those whose reports the open round answers.
    reporters_in_hand: BTreeSet<Name>,
    /// How many of each validator's reports have lately changed nothing.
    false_alarms: BTreeMap<Name, u32>,
    /// How often the back-off has doubled.
    repeats: u32,
    /// Rounds in a row that failed for want of working judges.
    failures: u32,
}

/// What a finished round means for the next.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Sequel {
    /// The validators said what they know, and it is not what they said before.
    Changed,
    Unchanged,
    /// It was a challenge that had no winner, so any other reason for it still holds.
    Unanswered,
    /// Seats that could have decided it were silent, broken or short of time.
    Failed,
}

impl Belief {
    /// Notes a reason to judge it again. The caller reschedules it.
    pub fn want(&mut self, trigger: Trigger) {
        if !self.can_be_revalidated() {
            return;
        }
        match trigger {
            Trigger::Challenge => self.life.challenges.is_asked = true,
            _ => self.life.wanted = weightiest([self.life.wanted, Some(trigger)]),
        }
    }

    /// Why it waits for a round, or is in one, that may change its status.
    pub fn check_due(&self) -> Option<Trigger> {
        if !self.can_be_revalidated() {
            return None;
        }
        weightiest([self.life.wanted, self.life.checks.in_hand])
    }

    /// Whether there is a reason to think that its status is out of date.
    pub fn is_in_doubt(&self) -> bool {
        self.check_due().is_some_and(|due| due.casts_doubt() || (due == Trigger::Age && self.awaits_retry()))
    }

    /// Whether the validator's report of a change already waits for a round.
    pub fn has_reported_change(&self, validator: &Name) -> bool {
        self.life.wanted == Some(Trigger::SourceChanged) && self.life.checks.reporters.contains(validator)
    }

    /// A round opens that judges the belief itself, and so answers all that was wanted so far.
    pub fn begin_check(&mut self) {
        let checks = &mut self.life.checks;
        checks.in_hand = weightiest([checks.in_hand, self.life.wanted.take()]);
        checks.reporters_in_hand.append(&mut checks.reporters);
    }

    /// Whether so many validators say that its sources have changed since its verdict that one of them is honest.
    pub fn is_overtaken(&self, registry: &Registry) -> bool {
        let Checks { reporters, reporters_in_hand, .. } = &self.life.checks;
        self.check_due() == Some(Trigger::SourceChanged)
            && registry.outnumber_faults(reporters.union(reporters_in_hand))
    }

    pub(super) fn take_in_hand(&mut self, trigger: Trigger) {
        self.life.checks.in_hand = weightiest([self.life.checks.in_hand, Some(trigger)]);
    }

    pub(super) fn hear_report(&mut self, validator: &Name) {
        self.life.checks.reporters.insert(validator.clone());
    }

    pub(super) fn drop_checks(&mut self) {
        self.life.wanted = None;
        self.life.checks.reporters.clear();
        self.life.checks.failures = 0;
    }

    pub(super) fn awaits_retry(&self) -> bool {
        self.life.checks.failures > 0
    }

    pub(super) fn is_urgent(&self) -> bool {
        self.life.wanted.is_some() && !self.life.checks.reporters.is_empty()
    }
}

impl Writer<'_> {
    /// Sets the back-off, and what is still wanted, as a round ends. The caller reschedules the belief.
    pub(crate) fn end_check(&self, belief: &mut Belief, sequel: Sequel) {
        let (policy, now, checks) = (self.registry.policy(), self.now(), &mut belief.life.checks);
        let (reason, reporters) = (checks.in_hand.take(), std::mem::take(&mut checks.reporters_in_hand));
        let longest = Duration::from_secs(policy.backoff_most_seconds.into());
        let was_left_alone = belief.recheck_after.is_none_or(|after| after + longest <= now);
        if was_left_alone || (sequel == Sequel::Changed && !reporters.is_empty()) {
            checks.repeats = 0;
            checks.false_alarms.clear();
        } else if reporters.is_empty() && checks.failures == 0 {
            checks.repeats = checks.repeats.saturating_add(1);
        } else if !self.registry.outnumber_faults(reporters.iter()) {
            for reporter in reporters {
                *checks.false_alarms.entry(reporter).or_default() += 1;
            }
        }
        belief.recheck_after = Some(now + doubled(policy.backoff_seconds, checks.repeats, policy));

        checks.failures = if sequel == Sequel::Failed { checks.failures.saturating_add(1) } else { 0 };
        let still_wanted = match sequel {
            Sequel::Failed => reason.or(Some(Trigger::Retry)),
            Sequel::Unanswered => reason,
            Sequel::Changed | Sequel::Unchanged => None,
        };
        belief.life.wanted = weightiest([belief.life.wanted, still_wanted]);
        if belief.life.wanted.is_none() {
            checks.reporters.clear();
        }
    }

    /// The earliest time at which the scheduler may open the belief's next round.
    pub(super) fn next_round_allowed(&self, belief: &Belief) -> Option<Timestamp> {
        let (policy, checks, ended) = (self.registry.policy(), &belief.life.checks, belief.last_round()?.decided_at);
        let usual = match checks.failures.checked_sub(1) {
            Some(earlier) => ended + doubled(FIRST_RETRY_SECONDS.min(policy.backoff_seconds), earlier, policy),
            None => belief.recheck_after?,
        };
        if !belief.is_urgent() {
            return Some(usual);
        }
        if self.registry.outnumber_faults(checks.reporters.iter()) {
            return None;
        }
        let false_alarms = checks.reporters.iter().map(|name| checks.false_alarms.get(name).copied()).min()??;
        Some(ended + doubled(1, false_alarms, policy))
    }
}

fn doubled(seconds: u32, times: u32, policy: &Policy) -> Duration {
    Duration::from_secs((u64::from(seconds) << times.min(31)).min(policy.backoff_most_seconds.into()))
}

/// Of several reasons for one round, the one that a reader most needs to know. A challenge is none: it can wait.
fn weightiest(triggers: [Option<Trigger>; 2]) -> Option<Trigger> {
    const ORDER: [Trigger; 8] = [
        Trigger::SourceChanged,
        Trigger::Experience,
        Trigger::Conflict,
        Trigger::Age,
        Trigger::Request,
        Trigger::HighStakes,
        Trigger::HeavyUse,
        Trigger::Retry,
    ];
    ORDER.into_iter().find(|trigger| triggers.contains(&Some(*trigger)))
}
