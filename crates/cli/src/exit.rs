//! Exit codes. Scripts depend on them. A usage error is 2, which clap gives.

use std::process::ExitCode;

use credence_protocol::Status;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Exit {
    Done = 0,
    Failed = 1,
    Contradicted = 3,
    Undecided = 4,
    Rejected = 5,
    Pending = 6,
}

/// For a command that judges many beliefs, and otherwise exits 0 whatever their verdicts.
#[derive(clap::Args)]
pub struct FailOn {
    /// Exit with this result's own code (3, 4 or 5) if any belief has it. Separate several with commas
    #[arg(long, value_name = "RESULT", value_delimiter = ',', ignore_case = true)]
    fail_on: Vec<Failure>,
}

#[derive(Clone, Copy, clap::ValueEnum)]
enum Failure {
    Contradicted,
    #[value(aliases = ["inconclusive", "unknown"])]
    Undecided,
    Rejected,
}

impl FailOn {
    /// `exit` is how the command would end without the option. An error or an unfinished run comes first.
    pub fn apply(&self, exit: Exit, statuses: impl IntoIterator<Item = Status>) -> Exit {
        if exit != Exit::Done {
            return exit;
        }
        // A newer belief has shown a superseded one to be false now.
        let exit_for = |status: Status| if status.side() == Some(false) { Exit::Contradicted } else { status.into() };
        let met: Vec<_> = statuses.into_iter().map(exit_for).collect();
        let wanted = self.fail_on.iter().map(|failure| match failure {
            Failure::Contradicted => Exit::Contradicted,
            Failure::Undecided => Exit::Undecided,
            Failure::Rejected => Exit::Rejected,
        });
        wanted.filter(|exit| met.contains(exit)).min_by_key(|exit| *exit as u8).unwrap_or(Exit::Done)
    }
}

impl From<Status> for Exit {
    fn from(status: Status) -> Self {
        match status {
            Status::Confirmed => Self::Done,
            Status::Contradicted => Self::Contradicted,
            // The hive no longer vouches for these, and has not said that they are false.
            Status::Inconclusive | Status::Stale | Status::Superseded | Status::Retracted => Self::Undecided,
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
