//! How a round ends.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::{Ballot, Digest, Fraction, Grounds, Hasher, LoggedBallot, Name, Timestamp};

/// A round's result, with all that is needed to recompute it. `B` is [`LoggedBallot`] in the log.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[schemars(rename = "VerdictOf{B}")]
pub struct Verdict<B = Ballot> {
    /// Which of this belief's rounds, from 1.
    pub round: u32,
    /// `confirmed`, `contradicted` or `inconclusive`.
    pub status: Status,
    /// Why it is inconclusive.
    pub reason: Option<Doubt>,
    /// The belief's confidence after this round; `None` when nobody could judge.
    pub confidence: Option<Fraction>,
    /// The strongest among the winning side's validators.
    pub grounds: Option<Grounds>,
    pub mode: Mode,
    pub stakes: Stakes,
    pub threshold: Fraction,
    /// Confirming weight over confirming plus contradicting weight. It is a share, not a probability.
    pub support: Option<Fraction>,
    pub f: u32,
    pub seats_wanted: u32,
    pub seats: u32,
    /// In `pbft` mode these are the second ballots, if the round got that far.
    pub ballots: Vec<B>,
    /// The first ballots of a round that had two.
    pub first_ballots: Vec<B>,
    /// Seats that have no ballot in `ballots`.
    pub absent: Vec<Name>,
    pub decided_at: Timestamp,
}

impl Verdict {
    /// A belief shows no more confidence than this until it has survived a challenge.
    pub const UNCHALLENGED_MOST: Fraction = Fraction::percent(69);

    /// Covers all that the log holds of it, in a form that other languages can reproduce.
    pub fn digest(&self) -> Digest {
        let Verdict { ballots, first_ballots, .. } = self.logged();
        let word = |hasher: &mut Hasher, word: Option<String>| _ = hasher.list(word.as_slice());
        let fraction = |hasher: &mut Hasher, fraction: Option<Fraction>| {
            fraction.iter().fold(hasher.number(fraction.is_some().into()), |to, it| to.number(it.millionths().into()));
        };
        let mut hasher = Hasher::new("credence verdict v1");
        hasher.number(self.round.into()).bytes(self.status.to_string());
        word(&mut hasher, self.reason.map(|reason| reason.to_string()));
        fraction(&mut hasher, self.confidence);
        word(&mut hasher, self.grounds.map(|grounds| grounds.to_string()));
        hasher.bytes(self.mode.to_string()).bytes(self.stakes.to_string()).number(self.threshold.millionths().into());
        fraction(&mut hasher, self.support);
        hasher.number(self.f.into()).number(self.seats_wanted.into()).number(self.seats.into());
        for ballots in [ballots, first_ballots] {
            hasher.number(ballots.len() as u64);
            for LoggedBallot { validator, vote, confidence, weight, good_standing, words } in ballots {
                hasher.bytes(validator).bytes(vote.to_string()).number(confidence.millionths().into());
                hasher.number(weight.millionths().into()).number(good_standing.into()).bytes(words);
            }
        }
        hasher.list(&self.absent).number(self.decided_at.millis().cast_unsigned()).finish()
    }

    pub fn logged(&self) -> Verdict<LoggedBallot> {
        Verdict {
            round: self.round,
            status: self.status,
            reason: self.reason,
            confidence: self.confidence,
            grounds: self.grounds,
            mode: self.mode,
            stakes: self.stakes,
            threshold: self.threshold,
            support: self.support,
            f: self.f,
            seats_wanted: self.seats_wanted,
            seats: self.seats,
            ballots: self.ballots.iter().map(Ballot::logged).collect(),
            first_ballots: self.first_ballots.iter().map(Ballot::logged).collect(),
            absent: self.absent.clone(),
            decided_at: self.decided_at,
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub enum Status {
    Pending,
    Confirmed,
    Contradicted,
    Inconclusive,
    Rejected,
    Stale,
    Superseded,
    Retracted,
}

impl Status {
    /// Whether it holds the belief true or false, if either.
    pub fn side(self) -> Option<bool> {
        match self {
            Self::Confirmed => Some(true),
            Self::Contradicted | Self::Superseded => Some(false),
            _ => None,
        }
    }

    pub fn opposes(self, other: Self) -> bool {
        self.side().zip(other.side()).is_some_and(|(ours, theirs)| ours != theirs)
    }
}

/// Why neither side won.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub enum Doubt {
    /// Too few validators knew.
    Unknown,
    /// They disagreed.
    Split,
    /// Seats that could have decided it did not answer.
    Silent,
    /// Seats that could have decided it had a broken judge.
    Broken,
}

impl Doubt {
    pub fn explained(self) -> &'static str {
        match self {
            Self::Unknown => "too few validators knew",
            Self::Split => "the validators disagreed",
            Self::Silent => "validators that could have decided it did not answer",
            Self::Broken => "validators that could have decided it have a broken judge",
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub enum Mode {
    Majority,
    Quorum,
    Pbft,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub enum Stakes {
    Low,
    Medium,
    High,
    Critical,
}

crate::words!(Status, Doubt, Mode, Stakes);
