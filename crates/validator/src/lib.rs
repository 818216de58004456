//! Turns a validator's assignments into commands, for hosted and remote validators alike. The caller signs and sends.
//!
//! | Task | Does |
//! |---|---|
//! | `cast` | Judges, and sends `cast` |
//! | `seal` | Judges, syncs the answer and a random salt to disk, and only then sends `seal` |
//! | `open` | Sends `cast` with the answer and salt that were kept |
//! | `reconsider` | Judges again, and sends `recast` |
//!
//! A validator is never told that a command arrived. It is offered whatever it still owes, again and again, so
//! dropping an assignment is always safe, and a repeated one means that the command may need resending.

mod answer;
mod by_hand;
mod journal;
mod openings;
mod outages;
mod recent;
#[cfg(test)]
mod tests;
mod validator;
mod watch;

use std::path::PathBuf;

use credence_protocol::Invalid;

pub use answer::trimmed;
pub use by_hand::answer_once;
pub use validator::Validator;
pub use watch::{Beliefs, Page, watch};

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error("cannot keep sealed ballots: {0}")]
    Disk(#[from] std::io::Error),
    #[error(transparent)]
    Invalid(#[from] Invalid),
    #[error("another process is running this validator from {0}: stop it first")]
    InUse(PathBuf),
    #[error("this ballot's opening is not in {0}: open it from the folder in which it was sealed")]
    NoOpening(PathBuf),
    #[error("a different answer is already sealed for this round, and cannot be changed: give none to resend it")]
    AlreadySealed,
    #[error("this assignment needs a vote")]
    NoAnswer,
    #[error("too many sealed ballots wait to be opened: open some first")]
    Full,
}
