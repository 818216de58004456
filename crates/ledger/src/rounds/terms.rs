//! What a round must meet, fixed when it opens.

use credence_protocol::{Fraction, Invalid, Mode, Policy, Stakes, Submission, Trigger};
use serde::{Deserialize, Serialize};

/// From these stakes, a ballot that could be a copy is not good enough.
pub(crate) const SEALED_FROM: Stakes = Stakes::High;

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Terms {
    pub mode: Mode,
    pub stakes: Stakes,
    pub threshold: Fraction,
    pub f: u32,
    pub seats_wanted: u32,
    /// The sponsor's claimed confidence.
    pub claimed: Fraction,
    /// Seconds for each phase.
    pub deadline: u32,
    /// The sponsor gave less time than the policy does, so missing the deadline is nobody's fault.
    pub hurried: bool,
    /// Why the scheduler opened it; `None` if an actor did.
    pub trigger: Option<Trigger>,
}

impl Terms {
    pub fn new(
        submission: &Submission,
        stakes: Stakes,
        claimed: Fraction,
        f: u32,
        policy: &Policy,
    ) -> Result<Self, Invalid> {
        let (usual_mode, seats, threshold) = match stakes {
            Stakes::Low => (Mode::Majority, 3, Fraction::percent(51)),
            Stakes::Medium => (Mode::Quorum, 3, Fraction::percent(66)),
            Stakes::High => (Mode::Quorum, claimed.of(5).max(3), Fraction::percent(75)),
            Stakes::Critical => (Mode::Pbft, claimed.of(7).max(5), Fraction::ONE),
        };
        let mode = submission.mode.unwrap_or(usual_mode);
        Invalid::unless(mode != Mode::Majority || stakes < Stakes::High, || {
            format!("this belief's stakes are {stakes}, where `majority` is not allowed: use `quorum` or `pbft`")
        })?;
        let threshold = match mode {
            Mode::Majority => Fraction::percent(66),
            Mode::Quorum => threshold,
            Mode::Pbft => threshold.max(Fraction::from_millionths(666_666)),
        };
        let deadline = submission.deadline.unwrap_or(policy.deadline_seconds);
        let hurried = deadline < policy.deadline_seconds;
        let terms = Self { mode, stakes, threshold, f, seats_wanted: 0, claimed, deadline, hurried, trigger: None };
        Ok(Self { seats_wanted: terms.least_seats().max(seats as u32), ..terms })
    }

    pub fn least_seats(&self) -> u32 {
        match self.mode {
            Mode::Majority | Mode::Quorum => 2 * self.f + 1,
            Mode::Pbft => 3 * self.f + 1,
        }
    }

    pub fn is_sealed(&self) -> bool {
        self.stakes >= SEALED_FROM
    }
}
