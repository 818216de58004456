//! `credence testnet chaos`.

use std::path::PathBuf;

use anyhow::Result;
use credence_testnet::chaos::{Chaos, Report};

use crate::context::Context;
use crate::describe::{field, list};
use crate::exit::Exit;
use crate::output;

#[derive(clap::Args)]
pub struct Arguments {
    #[command(flatten)]
    chaos: Chaos,
    /// Where the nodes keep their data. It is deleted unless the run fails
    #[arg(long, value_name = "DIR", default_value = "/var/tmp")]
    scratch: PathBuf,
}

pub async fn run(context: &Context, Arguments { chaos, scratch }: Arguments) -> Result<Exit> {
    let report = chaos.run(&scratch, output::note).await?;
    context.print(&report, || describe(&report))?;
    Ok(Exit::Done)
}

fn describe(report: &Report) -> Vec<String> {
    let Report { seed, seconds, verdicts, height, view, log_root, .. } = report;
    let faults: u32 = report.faults.values().sum();
    let rows = [
        field("faults", list(report.faults.iter().map(|(kind, count)| format!("{kind} {count}")))),
        field("verdicts", format!("{verdicts}, all right and none undecided")),
        field("longest wait", format!("{:.1} s", report.longest_wait_seconds)),
        field("equivocators", format!("{} proven", report.equivocators_proven)),
        field("every node", format!("height {height}, view {view}, log root {log_root:.12}")),
    ];
    let headline = format!(
        "Seed {seed}: after {faults} faults in {seconds} s, none of {verdicts} verdicts is lost, changed or wrong."
    );
    [headline].into_iter().chain(output::table(rows)).collect()
}
