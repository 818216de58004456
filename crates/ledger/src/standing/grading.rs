//! What an outcome teaches about those who judged and sponsored its belief, kept so that a correction can undo it.

use credence_protocol::kv::StoreError;
use credence_protocol::standing::{Points, TrustCause};
use credence_protocol::{Fraction, Name, Stakes, Timestamp};
use credence_standing::Lesson;
use serde::{Deserialize, Serialize};

use super::Standings;
use super::trust::Truster;
use crate::belief::Belief;
use crate::execution::Execution;

/// Asking is free: only a sponsor who claimed more than this loses trust when the belief proves false.
const ASSERTED: Fraction = Fraction::percent(70);

/// What a belief has taught so far, so that nothing is graded twice or by the truth of another time.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub(crate) struct Lessons {
    /// The truth that it last taught.
    pub(super) truth: Option<bool>,
    /// The validators whose ballots on the standing verdict are graded.
    pub(super) graded: Vec<Name>,
    /// Its sponsors have been graded, or the world has changed since they spoke.
    pub(super) spares_sponsors: bool,
    /// Its validators went against its outcome, and have not agreed with it since.
    pub(super) is_overruled: bool,
}

#[derive(Serialize, Deserialize)]
pub(super) struct Grades {
    stakes: Stakes,
    judges: Vec<Judge>,
    sponsors: Vec<Sponsor>,
    /// When it last taught, and how many seasons had closed by then.
    taught: Option<(Timestamp, u64)>,
}

#[derive(Serialize, Deserialize)]
struct Judge {
    validator: Name,
    /// `None` if it took both sides in a round of two ballots, and so was wrong whatever the truth.
    confirms: Option<bool>,
    confidence: Fraction,
    lesson: Option<Lesson>,
}

#[derive(Serialize, Deserialize)]
struct Sponsor {
    agent: Name,
    claimed: Fraction,
    trust_moved: Points,
    /// With each judge in turn.
    rapport_moved: Vec<i64>,
}

impl Grades {
    /// Those who took a side on the standing verdict, and its sponsors, unless graded already; `None` if there is none.
    pub fn of(belief: &Belief) -> Option<Self> {
        let verdict = belief.verdict.as_ref()?;
        let mut judges: Vec<Judge> = Vec::new();
        for ballot in verdict.first_ballots.iter().chain(&belief.late_ballots).chain(&verdict.ballots) {
            let (Some(confirms), validator) = (ballot.vote.side(), ballot.validator.clone()) else { continue };
            match judges.iter_mut().find(|judge| judge.validator == validator) {
                Some(judge) => judge.confirms = judge.confirms.filter(|first| *first == confirms),
                None => judges.push(Judge {
                    validator,
                    confirms: Some(confirms),
                    confidence: ballot.confidence,
                    lesson: None,
                }),
            }
        }
        judges.sort_by(|a, b| a.validator.cmp(&b.validator));
        let mut claims = belief.withdrawn_claims.clone();
        for sponsor in &belief.sponsors {
            let highest = claims.entry(sponsor.agent.clone()).or_default();
            *highest = sponsor.confidence.max(*highest);
        }
        if belief.lessons.spares_sponsors || belief.outcome.is_some() {
            claims.clear();
        }
        let sponsor = |(agent, claimed)| Sponsor { agent, claimed, trust_moved: Points(0), rapport_moved: Vec::new() };
        let sponsors = claims.into_iter().map(sponsor).collect();
        let mut grades = Self { stakes: verdict.stakes, sponsors, judges, taught: None };
        grades.leave_out(&belief.lessons.graded);
        Some(grades)
    }

    /// Only before it has taught.
    pub fn leave_out(&mut self, validators: &[Name]) {
        self.judges.retain(|judge| !validators.contains(&judge.validator));
    }

    /// For an outcome that is about another time than the ballots and claims were.
    pub fn leave_out_everyone(&mut self) {
        self.judges.clear();
        self.sponsors.clear();
    }

    pub fn has_taught(&self) -> bool {
        self.taught.is_some()
    }

    pub fn involves(&self, actor: &Name) -> bool {
        self.judges.iter().any(|judge| judge.validator == *actor)
    }
}

impl Execution<'_> {
    /// Teaches `truth`. If these grades taught before, they taught the opposite, which is taken back.
    pub(super) fn teach(&mut self, grades: &mut Grades, belief: &mut Belief, truth: bool) -> Result<(), StoreError> {
        let (now, domain, lessons) = (self.now(), &belief.domain, &mut belief.lessons);
        (lessons.truth, lessons.spares_sponsors) = (Some(truth), true);
        if !grades.has_taught() {
            lessons.graded.extend(grades.judges.iter().map(|judge| judge.validator.clone()));
        }
        self.ledger.standing.teach_sponsors(grades, truth, now);
        self.ledger.standing.teach_judges(grades, domain, truth);
        for sponsor in &mut grades.sponsors {
            let loss = (sponsor.claimed > ASSERTED).then_some(TrustCause::Contradiction);
            let (cause, undone) = (if truth { Some(TrustCause::Corroboration) } else { loss }, sponsor.trust_moved);
            sponsor.trust_moved = self.change_trust(Truster::Hive, &sponsor.agent, domain, |trust| {
                if undone != Points(0) {
                    trust.take_back(undone, now);
                }
                cause.map_or(Points(0), |cause| trust.observe(cause, None, now))
            })?;
            self.note_reputation(&sponsor.agent)?;
        }
        grades.judges.iter().try_for_each(|judge| self.note_reputation(&judge.validator))?;
        grades.taught = Some((now, self.ledger.standing.seasons.closed));
        Ok(())
    }
}

impl Standings {
    fn teach_judges(&mut self, grades: &mut Grades, domain: &Name, truth: bool) {
        self.clock.outcomes += u64::from(grades.taught.is_none());
        self.unsaved.clock = true;
        // A season that has closed stays as it was scored, and the correction counts in this one.
        let (clock, same_season) = (self.clock, grades.taught.is_some_and(|(_, closed)| closed == self.seasons.closed));
        for Judge { validator, confirms, confidence, lesson } in &mut grades.judges {
            let (account, right) = (self.account_mut(validator), *confirms == Some(truth));
            match lesson {
                None => *lesson = Some(account.standing.learn(clock, domain, grades.stakes, *confidence, right)),
                Some(lesson) if lesson.right == right => continue,
                Some(lesson) => account.standing.reverse(domain, lesson),
            }
            if same_season {
                account.merit.unmark(!right);
            }
            account.merit.mark(right);
        }
    }

    fn teach_sponsors(&mut self, grades: &mut Grades, truth: bool, now: Timestamp) {
        for sponsor in &mut grades.sponsors {
            let account = self.account_mut(&sponsor.agent);
            match grades.taught {
                None => account.standing.learn_belief(sponsor.claimed, truth),
                Some(_) => account.standing.reverse_belief(sponsor.claimed, truth),
            }
            sponsor.rapport_moved.resize(grades.judges.len(), 0);
            for (judge, moved) in grades.judges.iter().zip(&mut sponsor.rapport_moved) {
                let rapport = account.rapport_with(&judge.validator);
                if let Some((then, _)) = grades.taught {
                    rapport.take_back(judge.confirms == Some(!truth), *moved, then, now);
                }
                *moved = rapport.interact(judge.confirms == Some(truth), grades.stakes, now);
            }
        }
    }
}
