//! What the doctor has found, and the checks that a hive and a node's folder share.

use std::fmt::Display;
use std::time::Duration;

use credence_protocol::Timestamp;
use credence_protocol::api::Disk;
use serde::Serialize;

use crate::describe::mebibytes;

/// How long a node is given to answer, or to accept a connection. A healthy one takes milliseconds, even from afar.
pub(super) const PATIENCE: Duration = Duration::from_secs(3);
/// Automatic renewal has had its chance by then, and a person still has time.
const TLS_NOTICE: Duration = Duration::from_secs(14 * 86_400);
/// Room for a snapshot and a compaction of a hive of some hundred thousand beliefs.
const DISK_LOW_BYTES: u64 = 2 << 30;
/// A busy node fills this in minutes.
const DISK_FULL_BYTES: u64 = 256 << 20;

#[derive(Debug, Serialize)]
pub(super) struct Finding {
    pub severity: Severity,
    /// A fixed word, for scripts.
    pub check: &'static str,
    /// The cause, and after a colon the fix.
    pub detail: String,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "kebab-case")]
pub(super) enum Severity {
    Fault,
    Warning,
}

#[derive(Default)]
pub(super) struct Findings(pub Vec<Finding>);

impl Findings {
    pub fn fault(&mut self, check: &'static str, detail: String) {
        self.0.push(Finding { severity: Severity::Fault, check, detail });
    }

    pub fn warning(&mut self, check: &'static str, detail: String) {
        self.0.push(Finding { severity: Severity::Warning, check, detail });
    }

    /// An error is a fault. Its text already names the fix.
    pub fn sound<T>(&mut self, check: &'static str, result: Result<T, impl Display>) -> Option<T> {
        result.map_err(|error| self.fault(check, format!("{error:#}"))).ok()
    }

    pub fn disk(&mut self, node: impl Display, Disk { free_bytes, .. }: Disk) {
        let detail =
            format!("{node} has {} of disk left, and stops when it has none: free some", mebibytes(free_bytes));
        match free_bytes {
            ..DISK_FULL_BYTES => self.fault("disk", detail),
            DISK_FULL_BYTES..DISK_LOW_BYTES => self.warning("disk", detail),
            _ => {}
        }
    }

    pub fn tls(&mut self, node: impl Display, expires: Option<Timestamp>, now: Timestamp) {
        let Some(expires) = expires.filter(|expires| *expires < now + TLS_NOTICE) else { return };
        let detail = format!("the TLS certificate of {node} is valid until {expires}: renew it, and restart the node");
        if expires <= now { self.fault("tls", detail) } else { self.warning("tls", detail) }
    }
}
