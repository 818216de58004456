//! `credence oracle`.

use std::path::Path;
use std::time::Duration;

use anyhow::{Result, ensure};
use credence_client::{Client, now};
use credence_judges::{Judge, Panel};
use credence_protocol::{Actor, Command, Digest, EventKind, RefusalCode, Role};
use futures::TryStreamExt;

use super::resolve;
use crate::context::Context;
use crate::exit::Exit;
use crate::judge_options::JudgeOptions;
use crate::output;
use crate::runtime::interruption;

/// Validators are graded on what was true when they voted, so an oracle that has fallen further behind skips ahead.
const OLDEST_VERDICT: Duration = Duration::from_secs(300);
/// Beliefs in hand together. It is about what a judge that calls a service can take.
const AT_ONCE: usize = 16;
/// In seconds, for each judgement. It is the hive's default for a ballot.
const DEADLINE: u32 = 30;

#[derive(clap::Subcommand)]
pub enum Action {
    /// Report what these judges know of each new verdict as its outcome, until SIGTERM or Ctrl-C
    Run(Run),
}

#[derive(clap::Args)]
pub struct Run {
    /// Also report on earlier verdicts. Use it only if the sources said the same when those were given
    #[arg(long)]
    past: bool,
    #[command(flatten)]
    judges: JudgeOptions,
}

pub async fn run(context: &Context, Action::Run(Run { past, judges }): Action) -> Result<Exit> {
    ensure!(judges.is_given(), "an oracle needs a judge: give --facts FILE, --sql DATABASE or --config FILE");
    let client = context.client_for(Role::Oracle)?;
    let panel = Panel::start(&judges.checked_without_node().await?, Path::new(".")).await?;
    let me: Actor = client.get("/v1/me").await?;
    ensure!(me.is(Role::Oracle), "{} is not an oracle: name one with --as", me.name);
    let after = if past { None } else { client.status().await?.log_size.checked_sub(1) };
    output::note(format!("{} is checking the hive's verdicts. Stop it with Ctrl-C.", me.name));

    let oracle = Oracle { context, client: &client, panel, past };
    let following = client.events(after).err_into().try_for_each_concurrent(AT_ONCE, async |entry| {
        match (&entry.event.what, entry.event.belief) {
            (EventKind::Verdict(_) | EventKind::Attempt(_), Some(belief)) => oracle.check_patiently(&belief).await,
            _ => Ok(()),
        }
    });
    tokio::select! {
        stopped = interruption() => stopped?,
        ended = following => ended?,
    }
    Ok(Exit::Done)
}

struct Oracle<'a> {
    context: &'a Context,
    client: &'a Client,
    panel: Panel,
    past: bool,
}

impl Oracle<'_> {
    /// An outage of the hive costs one outcome, and does not end the run.
    async fn check_patiently(&self, id: &Digest) -> Result<()> {
        let Err(error) = self.check(id).await else { return Ok(()) };
        match error.downcast_ref::<credence_client::Error>() {
            Some(cause) if cause.is_passing() || cause.code() == Some(RefusalCode::NotFound) => {
                output::complain(&error.context(format!("{id:.12} gets no outcome")));
                Ok(())
            }
            _ => Err(error),
        }
    }

    async fn check(&self, id: &Digest) -> Result<()> {
        let belief = self.client.belief(id, Duration::ZERO).await?;
        let last_round = belief.last_attempt.as_deref().or(belief.verdict.as_ref());
        let (Some(statement), Some(last_round)) = (belief.statement(), last_round) else { return Ok(()) };
        // The end of an open round brings the belief here again.
        if belief.open_round.is_some() || (!self.past && now().since(last_round.decided_at) > OLDEST_VERDICT) {
            return Ok(());
        }
        let answer = self.panel.judge(&credence_judges::question(statement, DEADLINE)).await;
        if answer.is_broken() {
            output::note(format!("{id:.12} gets no outcome, since the judge is {}", answer.reasoning));
        }
        let Some(truth) = answer.vote.side() else { return Ok(()) };
        if belief.outcome.is_none_or(|outcome| outcome.truth != truth) {
            let receipts = self.client.send(&[Command::Resolve { belief: *id, truth }]).await?;
            for receipt in receipts {
                resolve::report(self.context, *id, truth, receipt)?;
            }
        }
        Ok(())
    }
}
