//! Words and phrases that many commands print.

use credence_client::Approval;
use credence_protocol::{Invalid, Status};

/// What people are told of a belief that the validators found neither true nor false. In JSON it is `inconclusive`.
pub const UNDECIDED: &str = "undecided";

/// How much of a record people are shown.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Detail {
    /// What was found, where, and what to do next.
    Brief,
    /// Also how the round was run, and each ballot with its weight.
    Full,
}

pub fn status(status: Status) -> String {
    if status == Status::Inconclusive { UNDECIDED.into() } else { status.to_string() }
}

/// Reads a status as people are shown it, or as JSON has it.
pub fn parse_status(text: &str) -> Result<Status, Invalid> {
    if text.eq_ignore_ascii_case(UNDECIDED) {
        return Ok(Status::Inconclusive);
    }
    text.parse().map_err(|_| {
        Invalid::new("give confirmed, contradicted, undecided, pending, rejected, stale, superseded or retracted")
    })
}

/// `done` if the change has taken effect, and otherwise what it waits for.
pub fn approval(approval: &Approval, done: String) -> String {
    match approval.missing {
        0 => done,
        missing => format!(
            "Proposed. It needs {missing} more of the admins to run: credence proposal approve {}",
            approval.proposal
        ),
    }
}

/// An indented row of a two-column table.
pub fn field(name: &str, value: impl ToString) -> [String; 2] {
    [format!("  {name}"), value.to_string()]
}

pub fn list(items: impl IntoIterator<Item = impl ToString>) -> String {
    items.into_iter().map(|item| item.to_string()).collect::<Vec<_>>().join(", ")
}

pub fn mebibytes(bytes: u64) -> String {
    format!("{} MiB", bytes.div_ceil(1 << 20))
}

/// A length of time in its largest unit that keeps it above 1.
pub fn span(seconds: u64) -> String {
    let unit = [(86_400, "d"), (3600, "h"), (60, "min")].into_iter().find(|(length, _)| seconds >= 2 * length);
    unit.map_or(format!("{seconds} s"), |(length, unit)| format!("{} {unit}", seconds / length))
}
