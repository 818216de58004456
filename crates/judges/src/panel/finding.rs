//! How the answers of several judges become one.

use credence_protocol::{Answer, Vote};

use crate::unable;

/// The answers so far, taken together.
pub(super) enum Finding {
    Nothing,
    Abstained(Answer),
    Decided(Answer),
    Split,
}

impl Finding {
    pub fn with(self, next: Answer) -> Self {
        let knows = next.vote.side().is_some();
        match self {
            Self::Split => Self::Split,
            Self::Nothing if knows => Self::Decided(next),
            Self::Nothing => Self::Abstained(next),
            Self::Decided(first) if knows && first.vote != next.vote => Self::Split,
            Self::Decided(first) => Self::Decided(with_conflicts(first, next)),
            Self::Abstained(first) if knows => Self::Decided(with_conflicts(next, first)),
            Self::Abstained(first) => Self::Abstained(both_abstain(first, next)),
        }
    }

    /// Whether weaker judges need not, or may not, be asked in this round of a belief.
    pub fn is_final(&self, round: u32) -> bool {
        match self {
            Self::Nothing => false,
            // A weaker judge may stand in for a broken one at first. Later it could overturn what that one found.
            Self::Abstained(answer) => answer.is_broken() && round > 1,
            Self::Decided(_) | Self::Split => true,
        }
    }

    pub fn answer(self) -> Answer {
        match self {
            Self::Nothing => unable("this validator has no judges"),
            Self::Abstained(answer) | Self::Decided(answer) => answer,
            Self::Split => unable("judges of the same kind disagree"),
        }
    }
}

/// A judge that is broken may yet know, and the ballot must say so in its first word.
fn both_abstain(mut first: Answer, next: Answer) -> Answer {
    if first.is_broken() {
        return with_conflicts(first, next);
    }
    if next.is_broken() {
        return with_conflicts(next, first);
    }
    if next.vote == Vote::ContextMismatch {
        first.vote = next.vote;
    }
    first.reasoning = format!("{}; {}", first.reasoning, next.reasoning);
    first.evidence.extend_from_slice(&next.evidence);
    with_conflicts(first, next)
}

/// Adds what a judge that never votes has to say.
pub(super) fn advised(mut answer: Answer, advice: Answer) -> Answer {
    // One fault must read the same on every ballot.
    if !advice.reasoning.is_empty() && !answer.is_broken() {
        answer.reasoning = format!("{} ({})", answer.reasoning, advice.reasoning);
    }
    with_conflicts(answer, advice)
}

/// A judge can name conflicts without voting.
fn with_conflicts(mut answer: Answer, other: Answer) -> Answer {
    answer.conflicts.extend(other.conflicts);
    answer.conflicts.sort_unstable();
    answer.conflicts.dedup();
    answer
}
