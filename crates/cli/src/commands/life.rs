//! `credence retract`, `revalidate` and `use`.

use std::time::Duration;

use anyhow::Result;
use credence_client::Client;
use credence_protocol::api::Belief;
use credence_protocol::{Command, Stakes, Status};
use tokio::time::{sleep, timeout};

use crate::context::Context;
use crate::exit::Exit;
use crate::ids::{self, IdPrefix};
use crate::{describe, output};

/// Between reads while a new verdict is awaited: too short for a person to notice.
const POLL: Duration = Duration::from_millis(250);

#[derive(clap::Args)]
pub struct One {
    /// The belief's id, or its first digits
    pub id: IdPrefix,
}

#[derive(clap::Args)]
pub struct Revalidate {
    /// The belief's id, or its first digits
    #[arg(required_unless_present = "all")]
    id: Option<IdPrefix>,
    /// Every confirmed, stale or undecided belief in your scopes
    #[arg(long, conflicts_with_all = ["id", "challenge", "wait"])]
    all: bool,
    /// Ask validators to refute it
    #[arg(long)]
    challenge: bool,
    /// Wait this long for the new verdict, which comes only after the back-off
    #[arg(long, value_name = "SECONDS")]
    wait: Option<u32>,
}

#[derive(clap::Args)]
pub struct Use {
    /// The belief's id, or its first digits
    id: IdPrefix,
    /// Of the action that it supports. At high or critical it is judged again
    #[arg(long)]
    stakes: Option<Stakes>,
    /// It proved true in use. If it is not confirmed, it is judged again
    #[arg(long, conflicts_with = "failed")]
    held: bool,
    /// It proved false in use. If it is not contradicted, it is judged again
    #[arg(long)]
    failed: bool,
}

pub async fn retract(context: &Context, One { id }: One) -> Result<Exit> {
    let client = context.client()?;
    let id = ids::belief(&client, &id).await?;
    client.retract(&id).await?;
    let belief = client.belief(&id, Duration::ZERO).await?;
    if belief.status != Status::Retracted {
        output::note("You have withdrawn it. It stays in the hive, because other agents sent it too.");
    }
    print(context, belief).map(|_| Exit::Done)
}

pub async fn revalidate(context: &Context, Revalidate { id, challenge, wait, .. }: Revalidate) -> Result<Exit> {
    let client = context.client()?;
    let Some(id) = id else {
        let receipt = client.send_one(Command::RevalidateAll).await?;
        context.print(&receipt, || vec!["Scheduled. Follow the new verdicts with `credence events`.".into()])?;
        return Ok(Exit::Done);
    };
    let id = ids::belief(&client, &id).await?;
    let before = client.belief(&id, Duration::ZERO).await?;
    client.revalidate(&id, challenge).await?;
    let Some(wait) = wait else { return print(context, client.belief(&id, Duration::ZERO).await?).map(|_| Exit::Done) };
    let spinner = output::spinner("waiting for the new verdict");
    let judged = timeout(Duration::from_secs(wait.into()), judged_again(&client, &before)).await;
    drop(spinner);
    match judged {
        Ok(belief) => {
            let belief = belief?;
            if belief.last_attempt.is_none() {
                return print(context, belief);
            }
            output::note("The round had no winner, so there is no new verdict. The earlier one stands.");
            print(context, belief).map(|_| Exit::Undecided)
        }
        Err(_) => print(context, client.belief(&id, Duration::ZERO).await?).map(|_| Exit::Pending),
    }
}

pub async fn report_use(context: &Context, Use { id, stakes, held, failed }: Use) -> Result<Exit> {
    let client = context.client()?;
    let id = ids::belief(&client, &id).await?;
    client.report_experience(&id, stakes, (held || failed).then_some(held)).await?;
    print(context, client.belief(&id, Duration::ZERO).await?)
}

async fn judged_again(client: &Client, before: &Belief) -> Result<Belief> {
    let round = |belief: &Belief| belief.last_attempt.as_deref().or(belief.verdict.as_ref()).map(|it| it.round);
    loop {
        match client.belief(&before.id, POLL).await? {
            belief if round(&belief) > round(before) => return Ok(belief),
            _ => sleep(POLL).await,
        }
    }
}

fn print(context: &Context, belief: Belief) -> Result<Exit> {
    context.print(&Belief { certificate: None, ..belief.clone() }, || describe::belief(&belief, context.detail()))?;
    Ok(belief.status.into())
}
