//! All that outcomes have taught the hive about one actor.

use crate::protocol::{Fraction, Name, Stakes};
use serde::{Deserialize, Serialize};

use crate::standing::likeness::{Habits, Trace};
use crate::standing::{Record, Reputation, math};

/// Past this many, the domain that was checked longest ago is forgotten.
const DOMAINS: usize = 256;

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Standing {
    reputation: Reputation,
    overall: Record,
    /// Sorted by name.
    domains: Vec<Domain>,
    mistakes: Trace,
    votes: Trace,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
struct Domain {
    name: Name,
    record: Record,
    /// The overall marks with which this record began and last grew.
    first_mark: u64,
    last_mark: u64,
}

/// Numbers the hive's events, so that validators' traces of them line up.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Clock {
    pub outcomes: u64,
    /// Rounds that had votes on both sides. Unanimous ones say nothing about who follows whom, and cost no state.
    pub contests: u64,
}

impl Clock {
    /// Counts a round if it has votes on both sides, and says whether it did.
    pub fn count_contest(&mut self, mut confirms: impl Iterator<Item = bool>) -> bool {
        let contested = confirms.next().is_some_and(|first| confirms.any(|other| other != first));
        self.contests += u64::from(contested);
        contested
    }
}

/// What one checked ballot changed: enough to reverse it.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Lesson {
    pub right: bool,
    confidence: Fraction,
    stakes: Stakes,
    outcome: u64,
    overall_mark: u64,
    domain_mark: u64,
    reliability_moved: i64,
}

impl Standing {
    pub fn reputation(&self) -> &Reputation {
        &self.reputation
    }

    /// Its record in `domain`. Sponsors choose domains, so a liar's bad form follows it into those where it has none.
    pub fn record(&self, domain: &Name) -> Record {
        match self.find(domain) {
            Ok(place) => self.domains[place].record.clone(),
            Err(_) => Record::starting_in(self.overall.form()),
        }
    }

    /// How well it suits a seat: 0.4 reputation + 0.4 domain expertise + 0.2 the sponsor's rapport with it.
    pub fn fit(&self, domain: &Name, rapport: Fraction) -> Fraction {
        let [reputation, expertise, rapport] =
            [self.reputation.score(), self.record(domain).expertise(), rapport].map(math::millionths);
        math::fraction((2 * reputation + 2 * expertise + rapport) / 5)
    }

    /// Notes its vote in the contested round that `clock` has just counted.
    pub fn note_vote(&mut self, clock: Clock, confirms: bool) {
        self.votes.put(clock.contests, confirms);
    }

    /// Learns how its ballot fared under the outcome that `clock` has just counted.
    pub fn learn(&mut self, clock: Clock, domain: &Name, stakes: Stakes, confidence: Fraction, right: bool) -> Lesson {
        self.reputation.observe(right, confidence);
        let reliability_moved = self.reputation.step(right, stakes, 0);
        self.mistakes.put(clock.outcomes, !right);
        let overall_mark = self.overall.mark(right);
        let place = self.find(domain).unwrap_or_else(|_| self.begin(domain, overall_mark));
        let domain = &mut self.domains[place];
        domain.last_mark = overall_mark;
        let domain_mark = domain.record.mark(right);
        Lesson { right, confidence, stakes, outcome: clock.outcomes, overall_mark, domain_mark, reliability_moved }
    }

    /// Replaces `lesson` with its opposite, in its place in history.
    pub fn reverse(&mut self, domain: &Name, lesson: &mut Lesson) {
        lesson.right = !lesson.right;
        self.reputation.reverse(lesson.right, lesson.confidence);
        lesson.reliability_moved = self.reputation.step(lesson.right, lesson.stakes, lesson.reliability_moved);
        self.mistakes.put(lesson.outcome, !lesson.right);
        self.overall.reverse(lesson.overall_mark, lesson.right);
        if let Ok(place) = self.find(domain)
            && self.domains[place].first_mark <= lesson.overall_mark
        {
            self.domains[place].record.reverse(lesson.domain_mark, lesson.right);
        }
    }

    /// Learns how a belief that it sponsored at `confidence` fared.
    pub fn learn_belief(&mut self, confidence: Fraction, right: bool) {
        self.reputation.observe(right, confidence);
    }

    /// Replaces what [`Self::learn_belief`] learned with its opposite.
    pub fn reverse_belief(&mut self, confidence: Fraction, now_right: bool) {
        self.reputation.reverse(now_right, confidence);
    }

    pub(crate) fn habits(&self, clock: Clock) -> Habits {
        Habits { mistakes: self.mistakes.at(clock.outcomes), votes: self.votes.at(clock.contests) }
    }

    fn find(&self, domain: &Name) -> Result<usize, usize> {
        self.domains.binary_search_by(|known| known.name.cmp(domain))
    }

    fn begin(&mut self, domain: &Name, mark: u64) -> usize {
        if self.domains.len() == DOMAINS {
            let oldest = self.domains.iter().map(|known| known.last_mark).min();
            self.domains.retain(|known| Some(known.last_mark) != oldest);
        }
        let place = self.domains.partition_point(|known| known.name < *domain);
        self.domains.reserve_exact(1);
        let record = Record::default();
        self.domains.insert(place, Domain { name: domain.clone(), record, first_mark: mark, last_mark: mark });
        place
    }
}
