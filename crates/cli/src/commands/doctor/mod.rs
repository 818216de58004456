//! `credence doctor`: names what is wrong with a hive or with a node's folder, and the fix.

mod hive;
mod home;
mod judges;

use std::fmt::Display;
use std::path::PathBuf;
use std::time::Duration;

use anyhow::Result;
use credence_protocol::Timestamp;
use credence_protocol::api::Disk;
use serde::Serialize;

pub use self::hive::weak_thresholds;
use crate::context::Context;
use crate::describe::mebibytes;
use crate::exit::Exit;
use crate::output;

/// How long a node is given to answer, or to accept a connection.
const PATIENCE: Duration = Duration::from_secs(3);
const TLS_NOTICE: Duration = Duration::from_secs(14 * 86_400);
const DISK_LOW_BYTES: u64 = 2 << 30;
const DISK_FULL_BYTES: u64 = 256 << 20;

#[derive(clap::Args)]
#[command(after_help = "Exits with 1 if it finds a fault, and with 0 if it finds only warnings.")]
pub struct Arguments {
    /// Examine this node's folder instead of the hive in --dir. The node may be running or not
    #[arg(long, value_name = "DIR")]
    home: Option<PathBuf>,
}

#[derive(Debug, Serialize)]
struct Finding {
    severity: Severity,
    /// A fixed word, for scripts.
    check: &'static str,
    /// The cause, and after a colon the fix.
    detail: String,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "kebab-case")]
enum Severity {
    Fault,
    Warning,
}

#[derive(Default)]
struct Findings(Vec<Finding>);

pub async fn run(context: &Context, arguments: Arguments) -> Result<Exit> {
    let (spinner, mut findings) = (output::spinner("examining"), Findings::default());
    let examined = match &arguments.home {
        Some(folder) => home::examine(folder, &mut findings).await,
        None => hive::examine(context, &mut findings).await?,
    };
    drop(spinner);
    let Findings(mut findings) = findings;
    findings.sort_by_key(|finding| finding.severity);
    for finding in &findings {
        let severity = if finding.severity == Severity::Fault { "fault" } else { "warning" };
        context.print(finding, || vec![format!("{severity} ({}): {}", finding.check, finding.detail)])?;
    }
    if findings.is_empty() && !context.json {
        output::lines([format!("Found nothing wrong with {examined}.")])?;
    }
    Ok(if findings.iter().any(|finding| finding.severity == Severity::Fault) { Exit::Failed } else { Exit::Done })
}

impl Findings {
    fn fault(&mut self, check: &'static str, detail: String) {
        self.0.push(Finding { severity: Severity::Fault, check, detail });
    }

    fn warning(&mut self, check: &'static str, detail: String) {
        self.0.push(Finding { severity: Severity::Warning, check, detail });
    }

    /// An error is a fault. Its text already names the fix.
    fn sound<T>(&mut self, check: &'static str, result: Result<T, impl Display>) -> Option<T> {
        result.map_err(|error| self.fault(check, format!("{error:#}"))).ok()
    }

    fn disk(&mut self, node: impl Display, Disk { free_bytes, .. }: Disk) {
        let detail =
            format!("{node} has {} of disk left, and stops when it has none: free some", mebibytes(free_bytes));
        match free_bytes {
            ..DISK_FULL_BYTES => self.fault("disk", detail),
            DISK_FULL_BYTES..DISK_LOW_BYTES => self.warning("disk", detail),
            _ => {}
        }
    }

    fn tls(&mut self, node: impl Display, expires: Option<Timestamp>, now: Timestamp) {
        let Some(expires) = expires.filter(|expires| *expires < now + TLS_NOTICE) else { return };
        let detail = format!("the TLS certificate of {node} is valid until {expires}: renew it, and restart the node");
        if expires <= now { self.fault("tls", detail) } else { self.warning("tls", detail) }
    }
}
