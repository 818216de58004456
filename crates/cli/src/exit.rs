//! Exit codes. Scripts depend on them. A usage error is 2, which clap gives.

use std::process::ExitCode;

use credence_protocol::Status;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Exit {
    Done = 0,
    Failed = 1,
    Contradicted = 3,
    Inconclusive = 4,
    Rejected = 5,
    Pending = 6,
}

impl From<Status> for Exit {
    fn from(status: Status) -> Self {
        match status {
            Status::Confirmed => Self::Done,
            Status::Contradicted => Self::Contradicted,
            // The hive no longer vouches for these, and has not said that they are false.
            Status::Inconclusive | Status::Stale | Status::Superseded | Status::Retracted => Self::Inconclusive,
            Status::Rejected => Self::Rejected,
            Status::Pending => Self::Pending,
        }
    }
}

impl From<Exit> for ExitCode {
    fn from(exit: Exit) -> Self {
        Self::from(exit as u8)
    }
}
