//! What a validator with a million facts costs, without a hive: `cargo bench -p credence-validator`.

use std::io::{BufWriter, Write};
use std::sync::Arc;
use std::time::Instant;

use anyhow::{Context, Result, ensure};
use credence_judges::{Config, Judge, Panel};
use credence_protocol::{Assignment, Digest, Mode, Name, Stakes, Submission, Task, Vote};
use credence_validator::Validator;
use tokio::sync::mpsc;

const FACTS: usize = 1_000_000;
const BATCH: usize = 256;
const BATCHES: usize = 400;

#[tokio::main(flavor = "current_thread")]
async fn main() -> Result<()> {
    let folder = tempfile::tempdir_in(env!("CARGO_TARGET_TMPDIR"))?;
    let mut file = BufWriter::new(fs_err::File::create(folder.path().join("facts.jsonl"))?);
    for number in 0..FACTS {
        writeln!(file, r#"{{"content": "{}", "true": true}}"#, text(number))?;
    }
    file.into_inner()?.sync_all()?;

    let (before, started) = (resident_bytes()?, Instant::now());
    let judge = Arc::new(Panel::start(&[Config::facts("facts.jsonl")], folder.path()).await?);
    println!("load {FACTS} facts: {:.2?}, {} MB", started.elapsed(), (resident_bytes()? - before) / 1_000_000);

    let mut times = Vec::new();
    for number in 0..BATCHES {
        let (batch, started) = (batch(number, Task::Cast)?, Instant::now());
        ensure!(batch.iter().all(|asked| judge.at_once(asked).is_some_and(|answer| answer.vote == Vote::Confirm)));
        times.push(started.elapsed());
    }
    report("judge", times);

    let ((assignments, inbox), (outbox, mut commands)) = (mpsc::channel(1), mpsc::channel(1));
    tokio::spawn(Validator::open(Digest::ZERO, Name::new("bench")?, judge, folder.path())?.run(inbox, outbox));
    for (label, task) in [("cast", Task::Cast), ("seal", Task::Seal), ("open", Task::Open)] {
        let mut times = Vec::new();
        for number in 0..BATCHES {
            let (batch, started) = (batch(number, task)?, Instant::now());
            assignments.send(batch).await?;
            ensure!(commands.recv().await.context("the validator stopped")?.len() == BATCH);
            times.push(started.elapsed());
        }
        report(label, times);
    }
    Ok(())
}

fn text(number: usize) -> String {
    format!("Fact {number:07} {}", "says so. ".repeat(27))
}

fn batch(number: usize, task: Task) -> Result<Vec<Assignment>> {
    let assignment = |fact| {
        let statement = Submission::text(text(fact)).statement()?;
        let (belief, mode, stakes) = (statement.id(), Mode::Quorum, Stakes::High);
        let (evidence, first_ballots) = (Vec::new(), Vec::new());
        Ok(Assignment {
            belief,
            round: 1,
            task,
            mode,
            stakes,
            deadline: 30,
            statement,
            evidence,
            first_ballots,
            challenge: false,
            own_context: None,
        })
    };
    (number * BATCH..(number + 1) * BATCH).map(assignment).collect()
}

fn report(label: &str, mut times: Vec<std::time::Duration>) {
    times.sort();
    println!("{label}: {:.2?} a ballot in the median batch of {BATCH}", times[times.len() / 2] / BATCH as u32);
}

fn resident_bytes() -> Result<usize> {
    Ok(memory_stats::memory_stats().context("memory use is unknown on this system")?.physical_mem)
}
