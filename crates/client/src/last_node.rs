//! Which node answered when the one before it did not, kept for the next program that uses the same folder.
//!
//! Each command is a new process, which would otherwise wait for the same frozen node again. It is only a hint of whom
//! to ask first, so a file that cannot be read or written is passed over.

use std::path::PathBuf;
use std::time::{Duration, SystemTime};

use credence_protocol::{FORMAT, Timestamp, parse_versioned};
use serde::{Deserialize, Serialize};
use url::Url;

/// After this long the folder's own order applies again, since it may list the nearest node first.
const LIFETIME: Duration = Duration::from_secs(600);

pub(crate) struct LastNode(pub PathBuf);

#[derive(Serialize, Deserialize)]
struct File {
    format: u32,
    node: Url,
    until: Timestamp,
}

impl LastNode {
    pub fn read(&self) -> Option<Url> {
        let File { node, until, .. } = parse_versioned("the last node", &std::fs::read(&self.0).ok()?).ok()?;
        if until > SystemTime::now().into() { Some(node) } else { None }
    }

    pub fn write(&self, node: &Url) {
        let file = File { format: FORMAT, node: node.clone(), until: (SystemTime::now() + LIFETIME).into() };
        if let Err(error) = fs_err::write(&self.0, serde_json::to_vec(&file).expect("it has only plain fields")) {
            tracing::debug!(%error, "the node that answered will not be remembered");
        }
    }
}
