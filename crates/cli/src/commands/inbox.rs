//! `credence inbox`.

use std::time::{Duration, Instant};

use anyhow::{Context as _, Result};
use credence_protocol::{Answer, Assignment, Fraction, Task, Vote};
use credence_remote::RemoteValidator;
use serde_json::json;

use crate::context::Context;
use crate::describe::{self, field};
use crate::exit::Exit;
use crate::ids::{self, IdPrefix};
use crate::output;

/// Between reads of the inbox while the other seats vote: a small part of the shortest deadline, a second.
const POLL: Duration = Duration::from_millis(200);

#[derive(clap::Subcommand)]
pub enum Action {
    /// List what the validator named by --as still owes, and open its sealed ballots that are due
    List {
        /// If that is nothing, how long to wait for something
        #[arg(long, value_name = "SECONDS", default_value_t = 0, value_parser = clap::value_parser!(u16).range(..=300))]
        wait: u16,
    },
    /// Vote on a belief. In a sealed round this seals the ballot, waits for the other seats, and opens it
    Answer(Reply),
}

#[derive(clap::Args)]
pub struct Reply {
    /// The belief's id, or its first digits
    belief: IdPrefix,
    /// confirm, contradict, context-mismatch or unable
    vote: Vote,
    /// Why
    #[arg(long, default_value = "")]
    reasoning: String,
    /// What you relied on
    #[arg(long, value_name = "TEXT")]
    evidence: Vec<String>,
    /// How sure you are, from 0 to 1
    #[arg(long, default_value = "1")]
    confidence: Fraction,
    /// How long to wait to open a sealed ballot [default: the round's deadline, and a little more]
    #[arg(long, value_name = "SECONDS")]
    wait: Option<u32>,
}

pub async fn run(context: &Context, action: Action) -> Result<Exit> {
    let validator = context.validator()?;
    validator.check().await?;
    match action {
        Action::List { wait } => list(context, &validator, Duration::from_secs(wait.into())).await,
        Action::Answer(reply) => answer(context, &validator, reply).await,
    }
}

async fn list(context: &Context, validator: &RemoteValidator, wait: Duration) -> Result<Exit> {
    let owed = validator.client.inbox(wait).await?;
    if owed.is_empty() {
        output::note(format!("{} owes nothing.", validator.name));
    }
    for assignment in &owed {
        if assignment.task != Task::Open {
            context.print(assignment, || describe(assignment))?;
        } else if let Err(error) = validator.answer(assignment, None).await {
            output::complain(
                &anyhow::Error::from(error).context(format!("cannot open the ballot on {}", assignment.belief)),
            );
        } else {
            output::note(format!("Opened the sealed ballot on {}.", assignment.belief));
        }
    }
    Ok(Exit::Done)
}

async fn answer(context: &Context, validator: &RemoteValidator, reply: Reply) -> Result<Exit> {
    let Reply { belief, vote, reasoning, evidence, confidence, wait } = reply;
    let answer = Answer { confidence, evidence, ..Answer::new(vote, reasoning) };
    answer.check()?;
    let inbox = validator.client.inbox(Duration::ZERO).await?;
    let whole = ids::among(inbox.iter().map(|owed| owed.belief), &belief)?;
    let assignment = inbox.into_iter().find(|owed| Some(owed.belief) == whole).with_context(|| {
        format!("{} owes no ballot on {belief}: its round may have ended. See `credence inbox list`", validator.name)
    })?;
    let belief = assignment.belief;
    let owed =
        async || anyhow::Ok(validator.client.inbox(Duration::ZERO).await?.into_iter().find(|a| a.belief == belief));
    validator.answer(&assignment, Some(answer)).await?;

    let mut is_sealed = assignment.task == Task::Seal;
    let wait = Duration::from_secs(wait.unwrap_or(assignment.deadline + 10).into());
    let (start, spinner) = (Instant::now(), output::spinner("sealed; waiting for the other seats"));
    while is_sealed && start.elapsed() < wait {
        match owed().await?.filter(|due| due.task == Task::Open && due.round == assignment.round) {
            Some(due) => {
                validator.answer(&due, None).await?;
                is_sealed = false;
            }
            None => tokio::time::sleep(POLL).await,
        }
    }
    drop(spinner);
    context.print(&json!({"belief": belief, "round": assignment.round, "vote": vote, "sealed": is_sealed}), || {
        vec![match is_sealed {
            true => "The ballot is sealed, and counts only once opened: run `credence inbox list` when the others have voted.".into(),
            false => format!("{} voted {vote} on {belief}.", validator.name),
        }]
    })?;
    Ok(if is_sealed { Exit::Pending } else { Exit::Done })
}

fn describe(assignment: &Assignment) -> Vec<String> {
    let Assignment { belief, round, mode, stakes, deadline, statement, .. } = assignment;
    let mut rows = vec![field("id", belief)];
    rows.extend(describe::circumstances(statement));
    rows.push(field("round", format!("{round}, {mode} mode, {stakes} stakes, {deadline} s for each phase")));
    rows.extend(assignment.evidence.iter().map(|pointer| field("sponsor cites", pointer)));
    let first = assignment.first_ballots.iter();
    rows.extend(first.map(|b| field("first ballot", format!("{} voted {}: {}", b.validator, b.vote, b.reasoning))));
    let asked = if assignment.task == Task::Reconsider { "judge again" } else { "judge" };
    [format!("{asked}: {}", statement.content)].into_iter().chain(output::table(rows)).collect()
}
