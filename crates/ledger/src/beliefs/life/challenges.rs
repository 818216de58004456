//! A challenge asks validators to refute a belief. Surviving counts only if someone searched for a refutation,
//! and they or their sources are new to the belief.

use std::collections::{BTreeMap, BTreeSet};

use credence_protocol::{Ballot, Digest, EventKind, Fraction, Hasher, Name, Reach, Status, Verdict, Vote};
use credence_store::StoreError;
use serde::{Deserialize, Serialize};

use crate::beliefs::Writer;
use crate::beliefs::belief::Belief;

/// Validators, and sources. Once a belief has known this many, none is new to it. It is as many as one round seats.
const REMEMBERED: usize = 64;
/// From this working confidence, only a challenge lets a belief show it.
const WORTH_CHALLENGING: Fraction = Fraction::percent(70);

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub(super) struct Challenges {
    /// Since it was last contradicted.
    pub survived: bool,
    /// While the standing verdict is a challenge's that does not count yet: how many of its ballots cite a new source.
    undecided: Option<u32>,
    /// An actor has asked for one.
    #[serde(default)]
    pub is_asked: bool,
    /// The second question is still to be asked.
    pub owes_variation: bool,
    /// Who sat on the verdicts before the standing one, and whether they took a side.
    seated: BTreeMap<Name, bool>,
    /// What those that took a side cited.
    sources: BTreeSet<Digest>,
}

impl Challenges {
    /// Takes a ballot that confirms the standing verdict. A liar can invent a source, so more than `f` must cite one.
    pub fn is_survived_by(&mut self, ballot: &Ballot, f: u32) -> bool {
        if !ballot.has_searched() {
            return false;
        }
        let Some(citing_new) = &mut self.undecided else { return false };
        let is_new = self.seated.get(&ballot.validator).map_or(self.seated.len() < REMEMBERED, |voted| !voted);
        *citing_new +=
            u32::from(self.sources.len() < REMEMBERED && sources(ballot).any(|it| !self.sources.contains(&it)));
        let survived = is_new || *citing_new > f;
        if survived {
            (self.survived, self.owes_variation, self.undecided) = (true, true, None);
        }
        survived
    }
}

/// Evidence begins with its place. A line number is left out, since an edit above a passage makes no new source.
fn sources(ballot: &Ballot) -> impl Iterator<Item = Digest> {
    ballot.citations().map(|evidence| {
        let place = evidence.split(' ').next().unwrap_or_default();
        let place = place.trim_end_matches(|it: char| it.is_ascii_digit() || matches!(it, ':' | '-'));
        Hasher::new("credence source v1").bytes(place).finish()
    })
}

impl Belief {
    /// Whether the validator has sat on any of its verdicts.
    pub fn has_seated(&self, validator: &Name) -> bool {
        let earlier = &self.life.challenges.seated;
        let sat_on = |verdict: &Verdict| {
            verdict.absent.contains(validator) || verdict.ballots.iter().any(|ballot| ballot.validator == *validator)
        };
        earlier.len() >= REMEMBERED || earlier.contains_key(validator) || self.verdict.as_ref().is_some_and(sat_on)
    }

    /// The validators that have sat on any of its verdicts; `None` if they are so many that none counts as new.
    pub fn seated_before(&self) -> Option<Vec<Name>> {
        let earlier = &self.life.challenges.seated;
        if earlier.len() >= REMEMBERED {
            return None;
        }
        let latest =
            self.verdict.iter().flat_map(|it| it.ballots.iter().map(|ballot| &ballot.validator).chain(&it.absent));
        Some(earlier.keys().chain(latest).cloned().collect())
    }

    /// Those who answered a challenge that had no winner are not asked again.
    pub fn note_unsettled_challenge(&mut self, attempt: &Verdict) {
        let seated = &mut self.life.challenges.seated;
        for ballot in attempt.ballots.iter().filter(|ballot| !ballot.is_broken()) {
            if seated.len() < REMEMBERED {
                seated.entry(ballot.validator.clone()).or_default();
            }
        }
    }

    /// Remembers who and what stood behind the standing verdict, which another is about to replace.
    pub(super) fn retire_verdict(&mut self, by_challenge: bool) {
        let Challenges { seated, sources: known, undecided, .. } = &mut self.life.challenges;
        *undecided = by_challenge.then_some(0);
        let Some(verdict) = &self.verdict else { return };
        let late = self.late_ballots.iter().filter(|ballot| verdict.absent.contains(&ballot.validator));
        let ballots = verdict.ballots.iter().chain(late);
        let seats = ballots.clone().map(|ballot| (&ballot.validator, ballot.vote.side().is_some()));
        for (validator, voted) in seats.chain(verdict.absent.iter().map(|validator| (validator, false))) {
            if seated.len() < REMEMBERED || seated.contains_key(validator) {
                *seated.entry(validator.clone()).or_default() |= voted;
            }
        }
        let room = REMEMBERED.saturating_sub(known.len());
        let cited = ballots.filter(|ballot| ballot.vote.side().is_some()).flat_map(sources);
        let fresh: BTreeSet<_> = cited.filter(|source| !known.contains(source)).collect();
        known.extend(fresh.into_iter().take(room));
    }
}

impl Writer<'_> {
    /// Unless asked for, one is due only while it could count, so that a small hive does not challenge a belief for ever.
    pub(super) fn needs_challenge(&self, belief: &Belief) -> bool {
        let has_newcomer =
            |sponsor: &Name| self.lookup().count_eligible(belief, sponsor, |name| !belief.has_seated(name)) > 0;
        let could_count = || {
            belief.outcome.is_none()
                && !belief.life.challenges.survived
                && belief.life.confidence.working >= Some(WORTH_CHALLENGING)
                && belief.sponsors.first().is_some_and(|sponsor| has_newcomer(&sponsor.agent))
        };
        belief.status == Status::Confirmed && (belief.life.challenges.is_asked || could_count())
    }

    /// Takes the answer to the second question. It changes neither status nor confidence.
    pub(crate) fn note_reach(&mut self, belief: &mut Belief, verdict: &Verdict) -> Result<(), StoreError> {
        let against = verdict.ballots.iter().filter(|it| matches!(it.vote, Vote::Contradict | Vote::ContextMismatch));
        // A judge that ignores the context confirms anywhere, which shows nothing.
        let searched = verdict.ballots.iter().filter(|it| it.vote == Vote::Confirm && it.has_searched());
        let reach = match verdict.status {
            Status::Confirmed => (searched.count() > verdict.f as usize).then_some(Reach::General),
            _ => (against.count() > verdict.f as usize).then_some(Reach::Contextual),
        };
        belief.life.reach = reach.or(belief.life.reach);
        self.record_about(belief, EventKind::Varied { round: verdict.round, reach });
        self.reschedule(belief)
    }
}
