//! All that outcomes have taught the hive about one actor.

use credence_protocol::{Fraction, Name, Stakes};
use serde::{Deserialize, Serialize};

use crate::likeness::{Habits, SAME, Trace};
use crate::{Record, Reputation, math};

/// Past this many, the domain that was checked longest ago is forgotten.
const DOMAINS: usize = 256;

/// A domain's record stands on its own after this many right ballots: as many as a newcomer is imagined to have cast.
const PROVEN: u64 = 8;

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

    /// Its record in `domain`. Sponsors choose domains, so a liar's past follows it wherever it is not yet proven.
    pub fn record(&self, domain: &Name) -> Record {
        let own = self.find(domain).map(|place| self.domains[place].record.clone()).unwrap_or_default();
        if own.right() < PROVEN { own.held_back_by(&self.overall) } else { own }
    }

    pub fn records(&self) -> impl Iterator<Item = (&Name, Record)> {
        self.domains.iter().map(|domain| (&domain.name, self.record(&domain.name)))
    }

    /// How well it suits a seat: 0.4 reputation + 0.4 domain expertise + 0.2 the sponsor's rapport with it.
    pub fn fit(&self, domain: &Name, rapport: Fraction) -> Fraction {
        let [reputation, expertise, rapport] =
            [self.reputation.score(), self.record(domain).expertise(), rapport].map(math::millionths);
        math::fraction((2 * reputation + 2 * expertise + rapport) / 5)
    }

    /// How much of a voice it shares with `other` when they vote alike.
    pub fn likeness(&self, other: &Self, clock: Clock) -> Fraction {
        Fraction::ratio(self.habits(clock).likeness(&other.habits(clock)).into(), SAME.into()).unwrap_or_default()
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

#[cfg(test)]
mod tests {
    use credence_protocol::codec;
    use proptest::prelude::*;

    use super::*;
    use crate::record::FLOOR;

    fn domain(number: usize) -> Name {
        Name::new(&format!("domain {number}")).unwrap()
    }

    fn taught(marks: &[(usize, bool)]) -> (Standing, Vec<Lesson>) {
        let mut standing = Standing::default();
        let lessons = (1..).zip(marks).map(|(outcomes, &(number, right))| {
            standing.learn(Clock { outcomes, contests: 0 }, &domain(number), Stakes::Low, Fraction::percent(90), right)
        });
        let lessons = lessons.collect();
        (standing, lessons)
    }

    #[test]
    fn a_newcomers_fit_is_042() {
        assert_eq!(Standing::default().fit(&Name::GENERAL, Fraction::HALF), Fraction::percent(42));
    }

    #[test]
    fn a_liar_keeps_what_it_earned_elsewhere_but_cannot_start_afresh() {
        let (standing, _) = taught(&[[(0, true); 20], [(1, false); 20]].concat());
        let earned = [0, 1, 2].map(|number| standing.record(&domain(number)).earned());
        assert_eq!(earned, [credence_protocol::Weight::from_millionths(2_500_000), FLOOR, FLOOR]);
    }

    #[test]
    fn being_caught_in_a_new_domain_never_raises_a_weight() {
        for past in 0..1u32 << 10 {
            let mut marks: Vec<_> = (0..10).map(|n| (usize::from(n >= 7), past >> n & 1 == 1)).collect();
            for number in [1, 2] {
                let before = taught(&marks).0.record(&domain(number)).earned();
                marks.push((number, false));
                assert!(taught(&marks).0.record(&domain(number)).earned() <= before, "{marks:?}");
            }
        }
    }

    #[test]
    fn a_known_liar_earns_a_new_domain_only_by_a_run_of_right_ballots() {
        let earned =
            |right| taught(&[vec![(0, false); 30], vec![(1, true); right]].concat()).0.record(&domain(1)).earned();
        assert_eq!([0, 1, 7].map(earned), [FLOOR; 3]);
        assert!(earned(8) > Record::default().earned());
    }

    #[test]
    fn the_stalest_domain_is_forgotten_and_its_lessons_do_not_reach_its_successor() {
        let marks: Vec<_> = (0..=DOMAINS).chain([0]).map(|number| (number, true)).collect();
        let (mut standing, mut lessons) = taught(&marks);
        assert_eq!(standing.records().count(), DOMAINS);
        standing.reverse(&domain(0), &mut lessons[0]);
        assert_eq!([0, 1, 2].map(|number| standing.record(&domain(number)).right()), [1, 0, 1]);
    }

    proptest! {
        #![proptest_config(crate::seeded())]
        #[test]
        fn a_correction_leaves_what_the_true_outcome_would_have(
            mut marks in prop::collection::vec((0..3usize, any::<bool>()), 1..200),
            corrected: prop::sample::Index,
        ) {
            let (standing, mut lessons) = taught(&marks);
            let mut restarted: Standing = codec::decode(&codec::encode(&standing))?;
            let corrected = corrected.index(marks.len());
            restarted.reverse(&domain(marks[corrected].0), &mut lessons[corrected]);
            marks[corrected].1 ^= true;
            let (expected, _) = taught(&marks);
            let parts = |standing: &Standing| (standing.reputation.report().accuracy, standing.reputation.report().calibration);
            prop_assert_eq!(parts(&restarted), parts(&expected));
            // Reliability stops at 0 and 1, so it depends on the path.
            prop_assert_eq!(Standing { reputation: expected.reputation.clone(), ..restarted }, expected);
        }
    }
}
