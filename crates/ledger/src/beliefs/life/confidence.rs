//! Confidence is earned: verdicts move a working figure, and a belief shows only as much of it as its backing allows.

use std::time::Duration;

use credence_protocol::{
    Ballot, Doubt, EventKind, Fraction, Grounds, Policy, Status, Timestamp, Trigger, ValidatorKind, Verdict, Vote,
};
use credence_store::StoreError;
use serde::{Deserialize, Serialize};

use crate::beliefs::Writer;
use crate::beliefs::belief::Belief;
use crate::rounds::Terms;

/// What a belief needs before it shows `floor` or more.
struct Band {
    floor: Fraction,
    validators: u32,
    counts_documentation: bool,
    support: Fraction,
    needs_challenge: bool,
    /// Between revalidations, in the policy's periods.
    periods: u32,
}

/// Each asks for more validators and support than the last, and is checked more often, since agents lean on it
/// more.
const BANDS: [Band; 3] =
    [Band::new(50, 1, true, 60, false, 3), Band::new(70, 2, true, 70, true, 2), Band::new(90, 3, false, 80, true, 1)];

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub(super) struct Confidence {
    /// Starts at the claim of the first round that anybody could judge. No later claim moves it.
    pub working: Option<Fraction>,
    pub raised_at: Option<Timestamp>,
    lowered_at: Option<Timestamp>,
    /// The validators that confirmed the standing verdict, and how many of those rest on documentation.
    confirming: u32,
    documentation: u32,
}

impl Band {
    const fn new(
        floor: u32,
        validators: u32,
        counts_documentation: bool,
        support: u32,
        needs_challenge: bool,
        periods: u32,
    ) -> Self {
        let (floor, support) = (Fraction::percent(floor), Fraction::percent(support));
        Self { floor, validators, counts_documentation, support, needs_challenge, periods }
    }

    /// How many more validators it needs, and whether it lacks support, and a challenge.
    fn lacks(&self, belief: &Belief, verdict: &Verdict) -> (u32, bool, bool) {
        let Confidence { confirming, documentation, .. } = belief.life.confidence;
        let counted = if self.counts_documentation { confirming } else { confirming - documentation };
        let is_unchallenged = self.needs_challenge && !belief.life.challenges.survived;
        (self.validators.saturating_sub(counted), verdict.support < Some(self.support), is_unchallenged)
    }
}

impl Belief {
    /// Whether it was confirmed, and validators can no longer confirm it.
    pub fn is_stale(&self) -> bool {
        self.life.is_stale
    }

    pub(super) fn earned_confidence(&self) -> Option<Fraction> {
        self.confidence_under(self.verdict.as_ref()?)
    }

    /// The unmet needs of the lowest band that has any.
    pub fn missing(&self) -> Vec<String> {
        if self.status != Status::Confirmed || self.outcome.is_some() {
            return Vec::new();
        }
        let Some((band, verdict)) = self.verdict.as_ref().and_then(|it| Some((self.unmet_band(it)?, it))) else {
            return Vec::new();
        };
        let (validators, support, challenge) = band.lacks(self, verdict);
        let kinds = if band.counts_documentation { "" } else { " of kind reality, expert or agent" };
        let needs = [
            (validators > 0).then(|| format!("{} confirming validators{kinds}", band.validators)),
            support.then(|| format!("support of {}", band.support)),
            challenge.then(|| "a challenge survived".into()),
        ];
        needs.into_iter().flatten().collect()
    }

    /// How long its band lets it go between revalidations. Confidence moves at most once in this time.
    pub(super) fn period(&self, policy: &Policy) -> Duration {
        let band = BANDS.iter().rfind(|band| self.confidence >= Some(band.floor)).unwrap_or(&BANDS[0]);
        Duration::from_secs(policy.revalidation_seconds.into()) * band.periods
    }

    fn confidence_under(&self, verdict: &Verdict) -> Option<Fraction> {
        let under =
            |band: &Band| Fraction::from_millionths(band.floor.millionths() - Fraction::percent(1).millionths());
        let most = match (verdict.status, verdict.reason) {
            (Status::Confirmed, _) => self.unmet_band(verdict).map_or(Fraction::ONE, under),
            (Status::Contradicted, _) => Fraction::percent(10),
            (_, Some(Doubt::Split)) => under(&BANDS[0]),
            _ => return None,
        };
        self.life.confidence.working.map(|working| working.min(most))
    }

    fn unmet_band(&self, verdict: &Verdict) -> Option<&'static Band> {
        BANDS.iter().find(|band| band.lacks(self, verdict) != (0, false, false))
    }
}

impl Writer<'_> {
    /// Applies a verdict that is about to replace the belief's last, and fills in its confidence and grounds. Returns
    /// whether the belief survived a challenge by it.
    pub(crate) fn earn(&self, belief: &mut Belief, verdict: &mut Verdict, terms: &Terms) -> bool {
        let (now, period) = (self.now(), belief.period(self.registry.policy()));
        let is_challenge = terms.trigger == Some(Trigger::Challenge);
        let was_as_demanding = belief.verdict.as_ref().is_some_and(|old| old.stakes >= verdict.stakes);
        let was_confirmed = belief.verdict.as_ref().is_some_and(|old| old.status == Status::Confirmed);
        belief.retire_verdict(is_challenge);
        let life = &mut belief.life;
        life.uses.since_check = 0;
        life.is_stale =
            verdict.status == Status::Inconclusive && (life.is_stale || (was_confirmed && was_as_demanding));

        let confidence = &mut life.confidence;
        let start = confidence.working.unwrap_or(terms.claimed);
        let times = |percent| Fraction::from_millionths(start.millionths() * percent / 100);
        let once_a_period = |last: &mut Option<Timestamp>, percent| {
            let is_due = last.is_none_or(|last| last + period <= now);
            *last = if is_due { Some(now) } else { *last };
            times(if is_due { percent } else { 100 })
        };
        match (verdict.status, verdict.reason) {
            (Status::Confirmed, _) => {
                confidence.working = Some(once_a_period(&mut confidence.raised_at, 110).max(Fraction::HALF));
                (life.confirmed_at, life.superseded_by) = (Some(now), None);
            }
            (Status::Contradicted, _) => {
                confidence.working = Some(times(if is_challenge { 30 } else { 100 }));
                life.challenges.survived = false;
            }
            (_, Some(Doubt::Split)) => confidence.working = Some(once_a_period(&mut confidence.lowered_at, 60)),
            _ => {}
        }

        (confidence.confirming, confidence.documentation) = (0, 0);
        let mut survived = false;
        if verdict.status == Status::Confirmed {
            for ballot in &verdict.ballots {
                survived |= self.count_confirmation(belief, ballot, verdict.f);
            }
        }
        (verdict.confidence, verdict.grounds) = (belief.confidence_under(verdict), self.grounds(verdict));
        survived
    }

    /// The belief's newest late ballot changes no verdict, but may lift it into a higher band.
    pub(crate) fn count_late_ballot(&mut self, belief: &mut Belief) -> Result<(), StoreError> {
        let confirmed = belief.verdict.as_ref().filter(|verdict| verdict.status == Status::Confirmed);
        let Some((verdict, ballot)) = confirmed.zip(belief.late_ballots.last()) else { return Ok(()) };
        // A trial seat has no say, and is not among the absent.
        if !verdict.absent.contains(&ballot.validator) {
            return Ok(());
        }
        let (round, f, ballot) = (verdict.round, verdict.f, ballot.clone());
        if self.count_confirmation(belief, &ballot, f) {
            self.record_about(belief, EventKind::ChallengeSurvived { round });
        }
        self.restate(belief)
    }

    fn count_confirmation(&self, belief: &mut Belief, ballot: &Ballot, f: u32) -> bool {
        if ballot.vote != Vote::Confirm {
            return false;
        }
        let confidence = &mut belief.life.confidence;
        confidence.confirming += 1;
        confidence.documentation += u32::from(self.kind(ballot) == Some(ValidatorKind::Documentation));
        let survived = belief.life.challenges.is_survived_by(ballot, f);
        if survived {
            let lift = Fraction::percent(10).millionths();
            confidence.working =
                confidence.working.map(|working| Fraction::from_millionths(working.millionths() + lift));
        }
        survived
    }

    fn grounds(&self, verdict: &Verdict) -> Option<Grounds> {
        let side = (verdict.status != Status::Inconclusive).then_some(verdict.status == Status::Confirmed)?;
        let winners = verdict.ballots.iter().filter(|ballot| ballot.vote.side() == Some(side));
        let mut agents = 0;
        let grounds = winners.filter_map(|ballot| self.kind(ballot)).map(|kind| match kind {
            ValidatorKind::Reality => Grounds::Reality,
            ValidatorKind::Expert => Grounds::Expert,
            ValidatorKind::Documentation => Grounds::Documentation,
            ValidatorKind::Agent => {
                agents += 1;
                if agents >= 3 { Grounds::IndependentAgents } else { Grounds::Agent }
            }
        });
        grounds.min()
    }

    /// What a ballot rests on.
    pub(crate) fn kind(&self, ballot: &Ballot) -> Option<ValidatorKind> {
        Some(ballot.kind(self.registry.directory().by_name(&ballot.validator)?.validator.as_ref()?.kind))
    }
}
