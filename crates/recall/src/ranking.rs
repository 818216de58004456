//! Scoring the matches, counting them, and keeping the best.
//!
//! A score depends only on the belief and the query, never on the page that is asked for, so pages fit together.

use std::cmp::Reverse;
use std::collections::BinaryHeap;

use credence_search::bm25;

use crate::admission::Admitted;
use crate::bits::Bits;
use crate::words::Run;
use crate::{Found, Hit, Query};

/// In words. BM25 takes the mean of its texts; a constant lets no other scope's beliefs move a score.
const USUAL_LENGTH: f32 = 16.0;
/// Below this cosine, two sentences are about different things.
const LEAST_COSINE: f32 = 0.35;
/// How much of a score is the cosine. On LoCoMo's questions, anything from 0.4 to 0.7 does about as well.
const MEANING_SHARE: f32 = 0.5;

/// What was asked for comes before the agent's own, then the higher score wins, and then the newer belief.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
struct Match {
    is_wanted: bool,
    /// The bits of a float that is not negative, which sort as it does.
    score: u32,
    number: u64,
}

pub(crate) struct Ranking<'a> {
    query: &'a Query<'a>,
    best: BinaryHeap<Reverse<Match>>,
    /// The one to beat, once there are enough.
    worst: Option<Match>,
    /// By a belief's length: what its terms count for, as a share of what they would in the shortest text.
    brevity: [f32; 256],
    wanted: u64,
    own: u64,
}

impl<'a> Ranking<'a> {
    pub fn new(query: &'a Query<'a>) -> Self {
        let brevity =
            std::array::from_fn(|words| bm25::presence(1, words as f32 / USUAL_LENGTH) / bm25::presence(1, 0.0));
        Self { query, best: BinaryHeap::new(), worst: None, brevity, wanted: 0, own: 0 }
    }

    /// For an empty query.
    pub fn add_newest(&mut self, admitted: &Admitted) {
        for (is_wanted, beliefs) in self.count(admitted, &admitted.run.allowed) {
            for place in beliefs.places() {
                if !self.offer(&admitted.run, place, is_wanted, 0.0) {
                    break;
                }
            }
        }
    }

    pub fn add_by_words(&mut self, admitted: &Admitted) {
        let run = &admitted.run;
        for (is_wanted, mut beliefs) in self.count(admitted, &run.allowed) {
            // A belief that has only terms too light to beat the worst, even all together, need not be scored.
            let (mut contenders, mut lightest_together) = (Bits::none(), 0.0_f32);
            for (weight, holders) in run.terms.iter().rev() {
                lightest_together += weight;
                if Some(Match { is_wanted, score: lightest_together.to_bits(), number: u64::MAX }) > self.worst {
                    contenders.add(holders);
                }
            }
            beliefs.keep(&contenders);
            beliefs.places().for_each(|place| _ = self.offer(run, place, is_wanted, self.by_words(run, place)));
        }
    }

    /// And by words, where the run has terms. A belief without a cosine has only its words.
    pub fn add_by_meaning(&mut self, admitted: &Admitted, cosines: &[Option<f32>]) {
        let run = &admitted.run;
        let mut matches = run.with_any_term();
        for (place, cosine) in (0..).zip(cosines) {
            if *cosine >= Some(LEAST_COSINE) {
                matches.insert(place);
            }
        }
        let share = if self.query.by_words { MEANING_SHARE } else { 1.0 };
        for (is_wanted, beliefs) in self.count(admitted, &matches) {
            for place in beliefs.places() {
                let by_words = self.by_words(run, place);
                let by_meaning = cosines[usize::from(place)].map_or(by_words, |cosine| cosine.clamp(0.0, 1.0));
                self.offer(run, place, is_wanted, share * by_meaning + (1.0 - share) * by_words);
            }
        }
    }

    pub fn finish(self) -> Found {
        let hit = |Reverse(found): Reverse<Match>| Hit {
            number: found.number,
            score: f32::from_bits(found.score),
            is_own: !found.is_wanted,
        };
        let hits = self.best.into_sorted_vec().into_iter().skip(self.query.offset).map(hit).collect();
        Found { hits, total: self.wanted + if self.query.adds_own { self.own } else { 0 }, own: self.own }
    }

    /// Counts the admitted beliefs among `matches`. Returns those to be ranked, with whether they are the wanted ones.
    fn count(&mut self, admitted: &Admitted, matches: &Bits) -> Vec<(bool, Bits)> {
        let (mut wanted, mut own) = (admitted.wanted.clone(), admitted.own.clone());
        wanted.keep(matches);
        own.keep(matches);
        self.wanted += wanted.count();
        self.own += own.count();
        if self.query.adds_own { vec![(true, wanted), (false, own)] } else { vec![(true, wanted)] }
    }

    /// BM25, in which a repeated word counts once, as a share of the most that the query could give.
    fn by_words(&self, run: &Run, place: u16) -> f32 {
        let mut held = 0.0;
        for (weight, holders) in &run.terms {
            held += if holders.has(place) { *weight } else { 0.0 };
        }
        held * self.brevity[usize::from(run.lengths[usize::from(place)])]
    }

    /// Returns whether it is among the best so far.
    #[inline]
    fn offer(&mut self, run: &Run, place: u16, is_wanted: bool, score: f32) -> bool {
        let found = Match { is_wanted, score: score.to_bits(), number: run.numbers.start + u64::from(place) };
        if Some(found) <= self.worst {
            return false;
        }
        let kept = self.query.offset + self.query.limit;
        self.best.push(Reverse(found));
        if self.best.len() > kept {
            self.best.pop();
        }
        if self.best.len() == kept {
            self.worst = self.best.peek().map(|worst| worst.0);
        }
        true
    }
}
