//! `credence resolve`.

use std::path::{Path, PathBuf};

use anyhow::{Result, bail};
use credence_protocol::api::Receipt;
use credence_protocol::{Change, Command, Digest, Role};
use credence_records::{Error, Truths};
use serde::Serialize;

use crate::context::Context;
use crate::exit::Exit;
use crate::ids::{self, IdPrefix};
use crate::output;

#[derive(clap::Args)]
pub struct Arguments {
    /// The belief's id, or its first digits
    #[arg(required_unless_present = "file", requires = "truth")]
    id: Option<IdPrefix>,
    /// What proved true of it
    #[arg(ignore_case = true, value_parser = clap::builder::BoolishValueParser::new(), value_name = "true|false")]
    truth: Option<bool>,
    /// Report many outcomes: CSV with the columns item (a belief's id) and truth
    #[arg(long, conflicts_with_all = ["id", "correct"])]
    file: Option<PathBuf>,
    /// As an admin, replace a mistaken outcome and all that it taught
    #[arg(long)]
    correct: bool,
}

#[derive(Serialize)]
struct Reported {
    id: Digest,
    truth: bool,
    /// How many more owners' oracles must say the same.
    missing: u32,
}

pub async fn run(context: &Context, arguments: Arguments) -> Result<Exit> {
    let given = match (arguments.id.zip(arguments.truth), arguments.file) {
        (Some((prefix, truth)), _) if arguments.correct => {
            let belief = ids::belief(&context.client_for(Role::Admin)?, &prefix).await?;
            return context.decide(Change::CorrectOutcome { belief, truth }, format!("Corrected to {truth}.")).await;
        }
        (_, Some(file)) => read(&file)?,
        (one, None) => one.into_iter().collect(),
    };
    let (client, mut outcomes) = (context.client_for(Role::Oracle)?, Vec::new());
    for (prefix, truth) in given {
        outcomes.push((ids::belief(&client, &prefix).await?, truth));
    }
    let commands: Vec<_> = outcomes.iter().map(|&(belief, truth)| Command::Resolve { belief, truth }).collect();
    let spinner = output::spinner("waiting for the hive");
    let receipts = client.send(&commands).await?;
    drop(spinner);
    let mut exit = Exit::Done;
    for ((id, truth), receipt) in outcomes.into_iter().zip(receipts) {
        if !report(context, id, truth, receipt)? {
            exit = Exit::Failed;
        }
    }
    Ok(exit)
}

/// Prints the hive's answer to an outcome, and returns whether it was taken.
pub fn report(context: &Context, id: Digest, truth: bool, receipt: Receipt) -> Result<bool> {
    match receipt {
        Receipt::Resolved { missing } => context.print(&Reported { id, truth, missing }, || match missing {
            0 => vec![format!("{id:.12} proved {truth}.")],
            _ => vec![format!("{id:.12} is reported {truth}. It needs the word of {missing} more of the oracles.")],
        })?,
        Receipt::Refused(refusal) => {
            output::complain(&anyhow::Error::new(refusal).context(format!("{id:.12}")));
            return Ok(false);
        }
        other => bail!("a node answered an outcome with {other:?}"),
    }
    Ok(true)
}

/// The whole file is read first, so that a bad row stops it before anything is reported.
fn read(path: &Path) -> Result<Vec<(IdPrefix, bool)>, Error> {
    let (mut truths, mut outcomes) = (Truths::open(path)?, Vec::new());
    while let Some(row) = truths.next_row().transpose()? {
        let id = row.value.item.parse().map_err(|problem| Error::in_row(path, row.line, problem))?;
        outcomes.push((id, row.value.truth));
    }
    Ok(outcomes)
}
