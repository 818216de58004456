//! One assignment, answered by a person.

use std::path::Path;
use std::time::SystemTime;

use credence_protocol::{Answer, Assignment, Command, Digest, Name, Task};

use crate::Error;
use crate::answer::{Duty, trimmed};
use crate::journal::Journal;
use crate::openings::{Openings, Step};

/// The command that `assignment` asks for, using the same openings as a [`crate::Validator`] on `folder`. It blocks.
///
/// `answer` may be `None` once the round's answer is sealed, and must otherwise equal the sealed one.
pub fn answer_once(
    hive: Digest,
    name: Name,
    folder: &Path,
    assignment: &Assignment,
    answer: Option<Answer>,
) -> Result<Command, Error> {
    let (duty, answer) = (Duty::of(assignment), answer.map(trimmed));
    let step = match duty.task {
        Task::Cast | Task::Reconsider => return Ok(duty.in_the_open(answer.ok_or(Error::NoAnswer)?)),
        Task::Seal => Step::Seal,
        Task::Open => Step::Open,
    };
    let (journal, saved) = Journal::open(&hive, &name, folder)?;
    let mut openings = Openings::new(hive, name, saved);
    let now = SystemTime::now().into();
    match (openings.answer(&duty.round), answer, step) {
        (Some(sealed), Some(answer), _) if *sealed != answer => return Err(Error::AlreadySealed),
        (Some(_), ..) => openings.prolong(&duty.round, assignment.deadline, now),
        (None, _, Step::Open) => return Err(Error::NoOpening(folder.into())),
        (None, None, Step::Seal) => return Err(Error::NoAnswer),
        (None, Some(answer), Step::Seal) => {
            openings.make_room(now);
            if openings.is_full() {
                return Err(Error::Full);
            }
            openings.add(duty.round, answer, assignment.deadline, now);
        }
    }
    let resent = openings.command(&duty.round, step, now);
    openings.sweep(now);
    if let Some((edit, _)) = openings.take_edit() {
        journal.apply(&edit)?;
    }
    resent.or_else(|| openings.synced(&duty.round, now)).ok_or_else(|| Error::NoOpening(folder.into()))
}
