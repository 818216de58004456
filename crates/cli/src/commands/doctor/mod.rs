//! `credence doctor`: names what is wrong with a hive or with a node's folder, and the fix.

mod findings;
mod hive;
mod home;
mod judges;
mod rounds;

use std::path::PathBuf;

use anyhow::Result;

use self::findings::{Findings, Severity};
pub use self::hive::weak_thresholds;
use crate::context::Context;
use crate::exit::Exit;
use crate::output;

#[derive(clap::Args)]
#[command(after_help = "Exits with 1 if it finds a fault, and with 0 if it finds only warnings.")]
pub struct Arguments {
    /// Examine this node's folder instead of the hive in --dir. The node may be running or not
    #[arg(long, value_name = "DIR")]
    home: Option<PathBuf>,
}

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
