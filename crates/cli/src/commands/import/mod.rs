//! `credence import`.

mod markdown;
mod report;

use std::cell::RefCell;
use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use anyhow::Result;
use credence_client::DEFAULT_WAIT;
use credence_protocol::Status;
use credence_records::{Error, Record, Row};
use futures::StreamExt;
use tokio::time::timeout;

use self::report::{Finding, Report};
use crate::belief_options::Options;
use crate::bulk::sender::{Answer, Sender};
use crate::context::Context;
use crate::destination::{self, Destination};
use crate::exit::{Exit, FailOn};
use crate::{bulk, output};

/// How often progress is noted where no spinner can be drawn, as in a log.
const NOTE_EVERY: Duration = Duration::from_secs(5);

#[derive(clap::Args)]
#[command(mut_arg("imported", |flag| flag.hide(true)))]
pub struct Arguments {
    /// Markdown notes; JSON Lines, JSON or CSV; a mem0 export; the MCP memory server's file; or - for standard input
    file: PathBuf,
    /// Also save every memory's result, as .csv or .jsonl
    #[arg(long, value_name = "FILE")]
    report: Option<PathBuf>,
    #[command(flatten)]
    writing: destination::Options,
    /// Stop once the hive has given no verdict for this long
    #[arg(long, value_name = "SECONDS", default_value_t = DEFAULT_WAIT.as_secs() as u32)]
    #[arg(value_parser = clap::value_parser!(u32).range(1..))]
    wait: u32,
    #[command(flatten)]
    fail_on: FailOn,
    #[command(flatten, next_help_heading = "For what a memory leaves out")]
    options: Options,
}

pub async fn run(
    context: &Context,
    Arguments { file, report: saved, writing, wait, fail_on, options }: Arguments,
) -> Result<Exit> {
    options.check()?;
    let rows = if credence_notes::is_markdown(&file) {
        markdown::rows(&file)?
    } else {
        credence_records::memories(&file, options.scope.clone())?
    };
    let saved = saved.map(|path| Destination::open(&path, &writing)).transpose()?;
    let sender = Sender::new(context.client()?, context.actor_name()?, Duration::from_secs(wait.into()));
    let statuses = RefCell::new(BTreeSet::new());
    let mut batches = bulk::in_batches(rows, |batch| findings(&sender, &file, &options, &statuses, batch));

    let (progress, mut noted, mut report) = (output::spinner("importing"), Instant::now(), Report::default());
    while !report.is_cut_short() {
        match timeout(NOTE_EVERY, batches.next()).await {
            Ok(Some(batch)) => progress.suspend(|| batch.into_iter().for_each(|finding| report.add(finding))),
            Ok(None) => break,
            Err(_) => {}
        }
        progress.set_message(report.progress(sender.answered()));
        if progress.is_hidden() && noted.elapsed() >= NOTE_EVERY {
            noted = Instant::now();
            output::note(report.progress(sender.answered()));
        }
    }
    drop(batches);
    // A memory's conflict can come to light only with a later one.
    for belief in sender.read_again(report.in_conflicts()).await {
        statuses.borrow_mut().insert(belief.status);
        report.revise(&belief);
    }
    drop(progress);
    if let Some(destination) = saved {
        report.save(destination).await?;
    }
    report.print(context)?;
    Ok(fail_on.apply(report.exit(), statuses.into_inner()))
}

async fn findings(
    sender: &Sender,
    path: &Path,
    options: &Options,
    statuses: &RefCell<BTreeSet<Status>>,
    batch: Vec<Result<Row<Record>, Error>>,
) -> Vec<Finding> {
    let submission = |row: &Row<Record>| match &row.value {
        Record::Memory(memory) => Some(options.fill(memory.submission.clone())),
        Record::Aside(_) => None,
    };
    let submissions: Vec<_> = batch.iter().flatten().filter_map(submission).collect();
    let mut answers = submissions.iter().zip(sender.answer(&submissions).await);
    let finding = |row| match row {
        Err(error) => Finding::Bad(error),
        Ok(Row { value: Record::Aside(aside), .. }) => Finding::Aside(aside),
        Ok(Row { line, value: Record::Memory(memory) }) => {
            let (submission, answer) = answers.next().expect("one answer for each submission");
            if let Ok(Answer::New(belief) | Answer::Held(belief)) = &answer {
                statuses.borrow_mut().insert(belief.status);
            }
            match answer.and_then(|answer| Ok((submission.statement()?, answer))) {
                Ok((statement, answer)) => Finding::new(line, memory.source_id, statement, answer),
                Err(error) => {
                    Finding::Bad(Error { fatal: bulk::is_hopeless(&error), ..Error::in_row(path, line, error) })
                }
            }
        }
    };
    batch.into_iter().map(finding).collect()
}
