//! What an outcome teaches about those who judged and sponsored its belief, kept so that a correction can undo it.

use crate::protocol::kv::StoreError;
use crate::protocol::standing::{Points, TrustCause};
use crate::protocol::{Fraction, Name, Stakes, Timestamp};
use crate::standing::Lesson;
use serde::{Deserialize, Serialize};

use super::Standings;
use super::trust::Truster;
use crate::ledger::belief::Belief;
use crate::ledger::execution::Execution;

/// Asking is free: only a sponsor who claimed more than this loses trust when the belief proves false.
const ASSERTED: Fraction = Fraction::percent(70);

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
    /// Those who took a side on the standing verdict; `None` if there is none.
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
        let sponsors = belief.sponsors.iter().map(|sponsor| Sponsor {
            agent: sponsor.agent.clone(),
            claimed: sponsor.confidence,
            trust_moved: Points(0),
            rapport_moved: vec![0; judges.len()],
        });
        Some(Self { stakes: verdict.stakes, sponsors: sponsors.collect(), judges, taught: None })
    }

    pub fn involves(&self, actor: &Name) -> bool {
        self.judges.iter().any(|judge| judge.validator == *actor)
    }
}

impl Execution<'_> {
    /// Teaches `truth`. If these grades taught before, they taught the opposite, which is taken back.
    pub(super) fn teach(&mut self, grades: &mut Grades, domain: &Name, truth: bool) -> Result<(), StoreError> {
        let now = self.now();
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
