//! Runs recorded votes through the weighing that live rounds use, or through a simpler rule for comparison.

use credence_protocol::{Fraction, Name, Stakes};
use serde::{Deserialize, Serialize};

use crate::{Cast, Clock, Standing, weigh};

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Rule {
    /// The ledger's own weighing.
    #[default]
    Earned,
    HeadCount,
    /// Weight is a score that starts at 0.5, and steps up by 0.02 when right and down by 0.04 when wrong.
    Classic,
}

credence_protocol::words!(Rule);

#[derive(Clone, Copy, Debug)]
pub struct RecordedVote {
    /// Validators are numbered from 0.
    pub validator: usize,
    pub confirms: bool,
}

/// A hive of one domain, at low stakes, in which every vote is seated.
#[derive(Clone, Debug)]
pub struct Replay {
    rule: Rule,
    clock: Clock,
    validators: Vec<Standing>,
}

impl Replay {
    pub fn new(rule: Rule, validators: usize) -> Self {
        Self { rule, clock: Clock::default(), validators: vec![Standing::default(); validators] }
    }

    /// Returns one item's support, or `None` if no vote had weight, and only then learns its `truth`.
    pub fn round(&mut self, votes: &[RecordedVote], truth: Option<bool>) -> Option<Fraction> {
        let mut sides = [0, 0];
        for (vote, weight) in votes.iter().zip(self.weights(votes)) {
            sides[usize::from(vote.confirms)] += u64::from(weight);
        }
        if self.clock.count_contest(votes.iter().map(|vote| vote.confirms)) {
            for vote in votes {
                self.validators[vote.validator].note_vote(self.clock, vote.confirms);
            }
        }
        if let Some(truth) = truth {
            self.clock.outcomes += 1;
            // The classic score is reliability, with the steps of medium stakes. Stakes change nothing else that is read here.
            for vote in votes {
                let right = vote.confirms == truth;
                self.validators[vote.validator].learn(self.clock, &Name::GENERAL, Stakes::Medium, Fraction::ONE, right);
            }
        }
        Fraction::ratio(sides[1], sides[0] + sides[1])
    }

    fn weights(&self, votes: &[RecordedVote]) -> Vec<u32> {
        let casts = votes.iter().map(|&RecordedVote { validator, confirms }| Cast {
            standing: &self.validators[validator],
            confirms,
            confidence: Fraction::ONE,
        });
        match self.rule {
            Rule::Earned => {
                let weighed = weigh(&casts.collect::<Vec<_>>(), &Name::GENERAL, Stakes::Low, self.clock);
                weighed.iter().map(|ballot| ballot.weight.millionths()).collect()
            }
            Rule::HeadCount => vec![1; votes.len()],
            Rule::Classic => casts.map(|cast| cast.standing.reputation().report().reliability.millionths()).collect(),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn round(replay: &mut Replay, votes: &[bool], truth: Option<bool>) -> Fraction {
        let vote = |(validator, &confirms)| RecordedVote { validator, confirms };
        replay.round(&votes.iter().enumerate().map(vote).collect::<Vec<_>>(), truth).unwrap()
    }

    fn assert_three_outvote_one(replay: &Replay) {
        assert!(round(&mut replay.clone(), &[true, true, true, false], None) > Fraction::HALF);
        assert!(round(&mut replay.clone(), &[false, false, false, true], None) < Fraction::HALF);
    }

    #[test]
    fn three_outvote_one_before_any_outcome() {
        let mut replay = Replay::new(Rule::Earned, 4);
        for _ in 0..300 {
            assert!(round(&mut replay, &[true, true, true, false], None) >= Fraction::percent(60));
        }
    }

    #[test]
    fn three_that_share_their_mistakes_outvote_one() {
        let liars: [fn(bool) -> bool; 3] = [|_| false, |honest| !honest, |honest| honest];
        for liar in liars {
            let mut replay = Replay::new(Rule::Earned, 4);
            for item in 1..300 {
                let honest = item % 5 != 0;
                round(&mut replay, &[honest, honest, honest, liar(honest)], Some(true));
                assert_three_outvote_one(&replay);
            }
        }
    }

    #[test]
    fn three_outvote_one_when_only_mistakes_are_reported() {
        let mut replay = Replay::new(Rule::Earned, 4);
        for _ in 0..100 {
            round(&mut replay, &[true, true, true, false], None);
            round(&mut replay, &[true; 4], Some(false));
            assert_three_outvote_one(&replay);
        }
    }

    #[test]
    fn a_truth_is_learned_after_its_own_verdict() {
        let after_one_outcome = [Rule::Earned, Rule::HeadCount, Rule::Classic].map(|rule| {
            let mut replay = Replay::new(rule, 2);
            assert_eq!(round(&mut replay, &[true, false], Some(true)), Fraction::HALF);
            round(&mut replay, &[true, false], None).millionths()
        });
        assert_eq!(after_one_outcome, [771_628, 500_000, 530_612]);
    }
}
