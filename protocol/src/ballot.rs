//! What validators are asked, and what they answer.

use std::collections::BTreeMap;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::{Digest, Fraction, Hasher, Invalid, Mode, Name, Stakes, Statement, ValidatorKind, Weight, limits};

// These say more about a ballot in its own words, so that its seal covers them and any judge can send them.
/// Begins the reasoning of an `unable` whose judge could not do its work.
const BROKEN: &str = "broken: ";
/// Begins the piece of evidence that says where the judge looked for a refutation.
const SEARCHED: &str = "searched: ";
/// Begins the piece of evidence that names a weaker kind than the validator is registered with.
const KIND: &str = "kind: ";

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub enum Vote {
    Confirm,
    Contradict,
    /// Abstains: what the validator knows is about another context.
    ContextMismatch,
    /// Abstains: the validator does not know.
    Unable,
}

crate::words!(Vote);

impl Vote {
    /// Whether it confirms; `None` if it abstains.
    pub fn side(self) -> Option<bool> {
        match self {
            Self::Confirm => Some(true),
            Self::Contradict => Some(false),
            Self::ContextMismatch | Self::Unable => None,
        }
    }
}

/// A judge's answer: what a validator signs.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Answer {
    pub vote: Vote,
    #[serde(default = "certain")]
    pub confidence: Fraction,
    #[serde(default)]
    pub reasoning: String,
    #[serde(default)]
    pub evidence: Vec<String>,
    /// Beliefs that this one conflicts with.
    #[serde(default)]
    pub conflicts: Vec<Digest>,
}

fn certain() -> Fraction {
    Fraction::ONE
}

fn says_broken(vote: Vote, reasoning: &str) -> bool {
    vote == Vote::Unable && reasoning.starts_with(BROKEN)
}

impl Answer {
    pub fn new(vote: Vote, reasoning: impl Into<String>) -> Self {
        Self { vote, confidence: certain(), reasoning: reasoning.into(), evidence: Vec::new(), conflicts: Vec::new() }
    }

    /// The judge could not do its work, which is not the same as not knowing: the hive asks again later.
    pub fn broken(why: impl std::fmt::Display) -> Self {
        Self::new(Vote::Unable, format!("{BROKEN}{why}"))
    }

    pub fn is_broken(&self) -> bool {
        says_broken(self.vote, &self.reasoning)
    }

    /// Says what the judge searched for a refutation. Without it, a confirmation earns a challenged belief nothing.
    pub fn searched(mut self, what: impl std::fmt::Display) -> Self {
        self.evidence.insert(0, format!("{SEARCHED}{what}"));
        self
    }

    /// Says that this answer rests on `kind`, for a validator whose other judges are of a stronger one.
    pub fn resting_on(mut self, kind: ValidatorKind) -> Self {
        self.evidence.insert(0, format!("{KIND}{kind}"));
        self
    }

    pub fn check(&self) -> Result<(), Invalid> {
        let bytes = self.reasoning.len() + self.evidence.iter().map(String::len).sum::<usize>();
        Invalid::unless(bytes <= limits::BALLOT_TEXT_BYTES, || {
            format!(
                "a ballot's reasoning and evidence are {bytes} bytes, over the limit of {}",
                limits::BALLOT_TEXT_BYTES
            )
        })?;
        Invalid::unless(self.evidence.len().max(self.conflicts.len()) <= limits::LIST_ITEMS, || {
            format!("a ballot lists at most {} pieces of evidence, and as many conflicts", limits::LIST_ITEMS)
        })
    }

    /// The commitment that goes first in a sealed round. It is bound to its seat, so copying it is useless.
    pub fn seal(&self, hive: &Digest, belief: &Digest, round: u32, validator: &Name, salt: &Digest) -> Digest {
        let mut hasher = Hasher::new("credence seal v1");
        hasher.bytes(hive).bytes(belief).number(round.into()).bytes(validator).bytes(salt);
        hasher.bytes(self.vote.to_string()).number(self.confidence.millionths().into());
        hasher.bytes(&self.reasoning).list(&self.evidence).list(&self.conflicts).finish()
    }
}

/// An answer as the ledger counted it.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct Ballot {
    pub validator: Name,
    pub vote: Vote,
    pub confidence: Fraction,
    pub weight: Weight,
    /// Whether its seat counts towards a win by 2f+1 seats.
    pub good_standing: bool,
    pub reasoning: String,
    pub evidence: Vec<String>,
    pub conflicts: Vec<Digest>,
}

/// A ballot as the log holds it: its free text is replaced by a hash, so that the text can be erased.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct LoggedBallot {
    pub validator: Name,
    pub vote: Vote,
    pub confidence: Fraction,
    pub weight: Weight,
    pub good_standing: bool,
    /// Covers the reasoning, the evidence and the conflicts.
    pub words: Digest,
}

impl Ballot {
    /// A ballot that is not weighed yet.
    pub fn new(validator: Name, Answer { vote, confidence, reasoning, evidence, conflicts }: Answer) -> Self {
        Self { validator, vote, confidence, weight: Weight::ZERO, good_standing: true, reasoning, evidence, conflicts }
    }

    /// See [`Answer::broken`].
    pub fn is_broken(&self) -> bool {
        says_broken(self.vote, &self.reasoning)
    }

    /// See [`Answer::searched`].
    pub fn has_searched(&self) -> bool {
        self.evidence.iter().any(|item| item.starts_with(SEARCHED))
    }

    /// What it rests on, from a validator of the `registered` kind. A ballot can only claim less.
    pub fn kind(&self, registered: ValidatorKind) -> ValidatorKind {
        let claimed = self.evidence.iter().filter_map(|item| item.strip_prefix(KIND)?.parse().ok());
        claimed.fold(registered, ValidatorKind::max)
    }

    /// The evidence that names a source.
    pub fn citations(&self) -> impl Iterator<Item = &String> {
        self.evidence.iter().filter(|item| !item.starts_with(SEARCHED) && !item.starts_with(KIND))
    }

    pub fn logged(&self) -> LoggedBallot {
        let Self { vote, confidence, weight, good_standing, .. } = *self;
        let words =
            Hasher::new("credence words v1").bytes(&self.reasoning).list(&self.evidence).list(&self.conflicts).finish();
        LoggedBallot { validator: self.validator.clone(), vote, confidence, weight, good_standing, words }
    }
}

/// What one validator owes one round. It stays in the validator's inbox until the answer is ordered.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct Assignment {
    pub belief: Digest,
    /// Which of this belief's rounds, from 1.
    pub round: u32,
    pub task: Task,
    pub mode: Mode,
    pub stakes: Stakes,
    /// Seconds that the phase waits.
    pub deadline: u32,
    #[serde(flatten)]
    pub statement: Statement,
    /// The sponsor's pointers, never proof.
    pub evidence: Vec<String>,
    /// For [`Task::Reconsider`], every seat's first ballot.
    pub first_ballots: Vec<Ballot>,
    /// The belief was confirmed before, and the validator is asked to refute it if it can.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub challenge: bool,
    /// Set when the question is whether the belief holds elsewhere too. The statement then has the other context, and
    /// this is the one that the belief's id covers.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub own_context: Option<BTreeMap<Name, String>>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub enum Task {
    /// Judge, and send `cast`.
    Cast,
    /// Judge, keep the answer and a secret salt durably, and send `seal`.
    Seal,
    /// Send `cast` with the answer and salt that were kept.
    Open,
    /// Judge again, having read the first ballots, and send `recast`.
    Reconsider,
}
