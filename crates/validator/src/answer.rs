//! From a judge's answer to a command.

use credence_protocol::{Answer, Assignment, Command, Digest, Task, limits};

/// One thing that a validator owes.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) struct Duty {
    pub round: RoundId,
    pub task: Task,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, serde::Serialize, serde::Deserialize)]
pub(crate) struct RoundId {
    pub belief: Digest,
    pub number: u32,
}

impl Duty {
    pub fn of(assignment: &Assignment) -> Self {
        Self { round: RoundId { belief: assignment.belief, number: assignment.round }, task: assignment.task }
    }

    /// The command for a ballot that is not sealed.
    pub fn in_the_open(self, answer: Answer) -> Command {
        let RoundId { belief, number: round } = self.round;
        match self.task {
            Task::Reconsider => Command::Recast { belief, round, answer },
            _ => Command::Cast { belief, round, answer, salt: None },
        }
    }
}

/// Cuts an answer down to what the ledger accepts, since a refusal would lose the vote.
pub fn trimmed(mut answer: Answer) -> Answer {
    if answer.check().is_ok() {
        return answer;
    }
    answer.conflicts.truncate(limits::LIST_ITEMS);
    answer.evidence.truncate(limits::LIST_ITEMS);
    // Half a pointer is useless, so evidence is kept whole or dropped. Reasoning is sure of half the room.
    let reserved = answer.reasoning.len().min(limits::BALLOT_TEXT_BYTES / 2);
    let mut room = limits::BALLOT_TEXT_BYTES - reserved;
    answer.evidence.retain(|item| room.checked_sub(item.len()).map(|left| room = left).is_some());
    answer.reasoning.truncate(answer.reasoning.floor_char_boundary(reserved + room));
    answer.reasoning.shrink_to_fit();
    answer
}

/// Roughly what it costs to hold an answer in a map.
pub(crate) fn footprint_bytes(answer: &Answer) -> usize {
    let evidence: usize = answer.evidence.iter().map(|item| size_of::<String>() + item.len()).sum();
    256 + answer.reasoning.len() + evidence + size_of_val(answer.conflicts.as_slice())
}
