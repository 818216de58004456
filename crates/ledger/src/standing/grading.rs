//! What an outcome teaches about those who judged and sponsored its belief, kept so that a correction can undo it.

use credence_protocol::standing::{Points, TrustCause};
use credence_protocol::{Ballot, Fraction, Name, Stakes, Timestamp};
use credence_standing::Lesson;
use credence_store::StoreError;
use serde::{Deserialize, Serialize};

use super::trust::Truster;
use super::{Standings, Writer};

/// Asking is free: only a sponsor who claimed more than this loses trust when the belief proves false.
const ASSERTED: Fraction = Fraction::percent(70);

/// A belief has proved true or false, and these are graded by that.
pub(crate) struct Proof {
    /// The belief's number.
    pub belief: u64,
    pub domain: Name,
    pub grades: Grades,
    pub truth: bool,
    /// It became the belief's outcome, which admins can correct.
    pub is_outcome: bool,
}

#[derive(Serialize, Deserialize)]
pub(crate) struct Grades {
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
    /// Those of `ballots` that took a side, and each sponsor with the most that it claimed.
    pub fn new<'b>(
        stakes: Stakes,
        ballots: impl Iterator<Item = &'b Ballot>,
        claims: impl Iterator<Item = (&'b Name, Fraction)>,
    ) -> Self {
        let mut judges: Vec<Judge> = Vec::new();
        for ballot in ballots {
            let Some(confirms) = ballot.vote.side() else { continue };
            match judges.binary_search_by(|judge| judge.validator.cmp(&ballot.validator)) {
                Ok(place) => _ = judges[place].confirms.take_if(|first| *first != confirms),
                Err(place) => {
                    let (validator, confidence) = (ballot.validator.clone(), ballot.confidence);
                    judges.insert(place, Judge { validator, confirms: Some(confirms), confidence, lesson: None });
                }
            }
        }
        let mut sponsors: Vec<_> = claims
            .map(|(agent, claimed)| Sponsor {
                agent: agent.clone(),
                claimed,
                trust_moved: Points(0),
                rapport_moved: Vec::new(),
            })
            .collect();
        sponsors.sort_by(|a, b| a.agent.cmp(&b.agent).then(b.claimed.cmp(&a.claimed)));
        sponsors.dedup_by(|lower, highest| lower.agent == highest.agent);
        Self { stakes, sponsors, judges, taught: None }
    }

    pub fn judges(&self) -> impl Iterator<Item = &Name> {
        self.judges.iter().map(|judge| &judge.validator)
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

    pub(super) fn has_taught(&self) -> bool {
        self.taught.is_some()
    }

    pub fn involves(&self, actor: &Name) -> bool {
        self.judges.iter().any(|judge| judge.validator == *actor)
    }
}

impl Writer<'_> {
    /// Teaches `truth`. If these grades taught before, they taught the opposite, which is taken back.
    pub(super) fn teach(&mut self, grades: &mut Grades, domain: &Name, truth: bool) -> Result<(), StoreError> {
        let now = self.now();
        self.state.teach_sponsors(grades, truth, now);
        self.state.teach_judges(grades, domain, truth);
        for sponsor in &mut grades.sponsors {
            let loss = (sponsor.claimed > ASSERTED).then_some(TrustCause::Contradiction);
            let (cause, undone) = (if truth { Some(TrustCause::Corroboration) } else { loss }, sponsor.trust_moved);
            if cause.is_some() || undone != Points(0) {
                let trust = self.trust_mut(Truster::Hive, &sponsor.agent, domain)?;
                if undone != Points(0) {
                    trust.take_back(undone, now);
                }
                sponsor.trust_moved = cause.map_or(Points(0), |cause| trust.observe(cause, None, now));
            }
        }
        for actor in grades.sponsors.iter().map(|sponsor| &sponsor.agent).chain(grades.judges()) {
            self.state.unsaved.graded.insert(actor.clone());
        }
        grades.taught = Some((now, self.state.seasons.closed));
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
