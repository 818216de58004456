//! `credence validate --file`.

use std::collections::BTreeMap;
use std::path::Path;
use std::time::Duration;

use anyhow::{Result, anyhow};
use credence_client::{Client, Outcome};
use credence_protocol::{Name, Status, Submission};
use credence_records::Row;
use futures::StreamExt;
use serde_json::json;

use crate::belief_options::Options;
use crate::bulk::{in_batches, is_hopeless};
use crate::certificates::{save_certificate, without_certificate};
use crate::context::Context;
use crate::exit::{Exit, FailOn};
use crate::{describe, output};

type Read = Result<Row<Submission>, credence_records::Error>;

enum Answer {
    Given(Outcome),
    /// This row is at fault, or the hive refused it.
    Failed(credence_records::Error),
    /// Every later row would fail in the same way.
    Hopeless(credence_records::Error),
}

pub(super) async fn run(
    context: &Context,
    path: &Path,
    options: Options,
    peer: Option<Name>,
    certificates: Option<&Path>,
    wait: Duration,
    fail_on: &FailOn,
) -> Result<Exit> {
    let (client, rows) = (context.client()?, credence_records::submissions(path)?);
    certificates.map(fs_err::create_dir_all).transpose()?;
    let rows = rows.map(move |row| row.map(|row| Row { value: options.fill(row.value), ..row }));
    let mut answers = in_batches(rows, |batch| answer(&client, peer.as_ref(), path, batch, wait));

    let (progress, mut tally) = (output::spinner("validating"), Tally::default());
    while let Some(batch) = answers.next().await {
        progress.suspend(|| batch.into_iter().try_for_each(|answer| tally.report(context, answer, certificates)))?;
        progress.set_message(tally.summary());
    }
    drop(progress);
    output::note(tally.summary());
    let exit = match (tally.failed, tally.statuses.get(&Status::Pending)) {
        (1.., _) => Exit::Failed,
        (0, Some(_)) => Exit::Pending,
        (0, None) => Exit::Done,
    };
    Ok(fail_on.apply(exit, tally.statuses.into_keys()))
}

async fn answer(client: &Client, peer: Option<&Name>, path: &Path, batch: Vec<Read>, wait: Duration) -> Vec<Answer> {
    let submissions: Vec<_> = batch.iter().flatten().map(|row| row.value.clone()).collect();
    let mut outcomes = match peer {
        None => client.validate_all(&submissions, wait).await.into_iter(),
        Some(peer) => client.cross_validate_all(&submissions, peer, wait).await.into_iter(),
    };
    let answer = |row: Read| match row.map(|row| (row.line, outcomes.next().expect("one outcome for each submission")))
    {
        Ok((_, Ok(outcome))) => Answer::Given(outcome),
        Ok((line, Err(error))) if is_hopeless(&error) => {
            Answer::Hopeless(credence_records::Error::in_row(path, line, error))
        }
        Ok((line, Err(error))) => Answer::Failed(credence_records::Error::in_row(path, line, error)),
        Err(error) if error.fatal => Answer::Hopeless(error),
        Err(error) => Answer::Failed(error),
    };
    batch.into_iter().map(answer).collect()
}

#[derive(Default)]
struct Tally {
    statuses: BTreeMap<Status, u64>,
    failed: u64,
}

impl Tally {
    fn report(&mut self, context: &Context, answer: Answer, certificates: Option<&Path>) -> Result<()> {
        match answer {
            Answer::Given(outcome) => {
                *self.statuses.entry(outcome.status()).or_default() += 1;
                if let (Outcome::Decided(belief), Some(folder)) = (&outcome, certificates) {
                    save_certificate(belief, &folder.join(format!("{}.json", belief.id)))?;
                }
                context.print(&without_certificate(&outcome), || match &outcome {
                    Outcome::Decided(belief) => vec![format!("{}  {}", belief.id, describe::headline(belief))],
                    Outcome::Pending(pending) => vec![format!("{}  pending", pending.id)],
                })
            }
            // It keeps its place in the output, so that the nth result is always the nth row's.
            Answer::Failed(error) => {
                self.failed += 1;
                output::note(format!("error: {error}"));
                context.print(&json!({"line": error.line, "error": error.problem}), Vec::new)
            }
            Answer::Hopeless(error) => Err(anyhow!("{error}\nStopped there, after {}.", self.summary())),
        }
    }

    fn summary(&self) -> String {
        let total = self.statuses.values().sum::<u64>() + self.failed;
        let counts = self.statuses.iter().map(|(status, count)| format!("{count} {}", describe::status(*status)));
        let counts = counts.chain((self.failed > 0).then(|| format!("{} failed", self.failed)));
        describe::list([format!("{total} {}", if total == 1 { "row" } else { "rows" })].into_iter().chain(counts))
    }
}
