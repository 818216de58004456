//! Options that `act` and several of `case`'s commands share.

use std::path::PathBuf;

use anyhow::{Context as _, Result};
use credence_protocol::oversight::{CHANGE_BYTES, Intent};

use crate::input::read_at_most;

#[derive(clap::Args)]
pub struct ChangeOptions {
    /// The change in full: a diff, a command, a message
    #[arg(long, value_name = "TEXT", allow_hyphen_values = true)]
    change: Option<String>,
    /// Read the change from this file, or with - from standard input
    #[arg(long, value_name = "FILE", conflicts_with = "change")]
    change_file: Option<PathBuf>,
}

#[derive(clap::Args)]
pub struct IntentOptions {
    /// What is done, such as `drop` or `deploy`
    #[arg(long, requires = "target")]
    operation: Option<String>,
    /// What it is done to
    #[arg(long, requires = "operation")]
    target: Option<String>,
}

#[derive(clap::Args)]
pub struct Waiting {
    /// How long to wait for the decision
    #[arg(long, value_name = "SECONDS", default_value_t = 60)]
    pub wait: u32,
    /// Save the approval's certificate here. With it, an admin can continue by hand in an outage
    #[arg(long, value_name = "FILE")]
    pub certificate: Option<PathBuf>,
}

impl ChangeOptions {
    pub fn read(self) -> Result<Option<String>> {
        let Some(path) = self.change_file else { return Ok(self.change) };
        let text = String::from_utf8(read_at_most(&path, CHANGE_BYTES)?);
        Ok(Some(text.with_context(|| format!("{} is not UTF-8 text, so no reviewer could read it", path.display()))?))
    }
}

impl IntentOptions {
    pub fn read(self) -> Option<Intent> {
        self.operation.zip(self.target).map(|(operation, target)| Intent { operation, target })
    }
}
