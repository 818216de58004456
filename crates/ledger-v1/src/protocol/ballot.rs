//! What validators are asked, and what they answer.

use serde::{Deserialize, Serialize};

use crate::protocol::{Digest, Fraction, Hasher, Invalid, Name, Weight, limits};

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Vote {
    Confirm,
    Contradict,
    /// Abstains: what the validator knows is about another context.
    ContextMismatch,
    /// Abstains: the validator does not know.
    Unable,
}

crate::protocol::words!(Vote);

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
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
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

impl Answer {
    pub fn new(vote: Vote, reasoning: impl Into<String>) -> Self {
        Self { vote, confidence: certain(), reasoning: reasoning.into(), evidence: Vec::new(), conflicts: Vec::new() }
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
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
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
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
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

    pub fn logged(&self) -> LoggedBallot {
        let Self { vote, confidence, weight, good_standing, .. } = *self;
        let words =
            Hasher::new("credence words v1").bytes(&self.reasoning).list(&self.evidence).list(&self.conflicts).finish();
        LoggedBallot { validator: self.validator.clone(), vote, confidence, weight, good_standing, words }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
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
