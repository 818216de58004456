//! How far one webhook has got. The log is the queue, so this is all that must survive a restart.

use std::io::ErrorKind;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use credence_protocol::{Digest, FORMAT, Hasher, Timestamp, parse_versioned};
use serde::{Deserialize, Serialize};
use url::Url;

use crate::Home;

#[derive(Clone, Serialize, Deserialize)]
pub(super) struct Progress {
    format: u32,
    /// When the webhook was added. A node that catches up sends nothing older.
    pub added_at: Timestamp,
    /// The first event of the log that it has yet to deal with.
    pub next: u64,
    pub failure: Option<Failure>,
}

#[derive(Clone, PartialEq, Serialize, Deserialize)]
pub(super) struct Failure {
    pub since: Timestamp,
    pub cause: String,
}

impl Progress {
    pub fn new(added_at: Timestamp, next: u64) -> Self {
        Self { format: FORMAT, added_at, next, failure: None }
    }

    /// It goes by the address, so that the tables of `node.toml` can be reordered.
    pub fn path(home: &Home, hive: &Digest, url: &Url) -> PathBuf {
        let name = Hasher::new("credence webhook v1").bytes(hive).bytes(url.as_str()).finish();
        home.data().join(format!("webhook-{name:.16}.json"))
    }

    pub fn load(path: &Path) -> Result<Option<Self>> {
        let json = match fs_err::read(path) {
            Err(error) if error.kind() == ErrorKind::NotFound => return Ok(None),
            json => json?,
        };
        let unreadable = || format!("{} is unreadable: delete it to start again from the present", path.display());
        Ok(Some(parse_versioned("it", &json).with_context(unreadable)?))
    }

    pub fn save(&self, path: &Path) -> Result<()> {
        Ok(credence_secrets::write_private(path, &serde_json::to_vec(self)?)?)
    }
}
