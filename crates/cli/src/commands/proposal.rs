//! `credence proposal`.

use anyhow::{Context as _, Result, ensure};
use credence_protocol::Role;
use credence_protocol::api::Proposal;

use crate::context::Context;
use crate::exit::Exit;
use crate::ids::{self, IdPrefix};
use crate::{describe, output};

/// With fewer, another admin could search out a different change whose id starts alike, and have it signed instead.
const LEAST_DIGITS: usize = 16;

#[derive(clap::Subcommand)]
pub enum Action {
    /// As an admin, show each change that waits for more approvals, in full
    List,
    /// As an admin, approve one. Its id is the hash of what `list` shows, so nothing else can be signed under it
    Approve {
        /// Its id, or at least the first 16 digits
        id: IdPrefix,
    },
}

pub async fn run(context: &Context, action: Action) -> Result<Exit> {
    let client = context.client_for(Role::Admin)?;
    let proposals = client.agreed_proposals().await?;
    match action {
        Action::List if context.json => output::json_lines(&proposals)?,
        Action::List if proposals.is_empty() => output::lines(["No proposal is waiting."])?,
        Action::List => proposals.iter().try_for_each(|proposal| output::lines(in_full(proposal)?))?,
        Action::Approve { id } => {
            ensure!(id.to_string().len() >= LEAST_DIGITS, "give at least {LEAST_DIGITS} digits of a proposal's id");
            let whole = ids::among(proposals.iter().map(|proposal| proposal.id), &id)?;
            let proposal = proposals.into_iter().find(|proposal| Some(proposal.id) == whole);
            let proposal = proposal.with_context(|| {
                format!("no proposal {id} is waiting: it has taken effect or expired, so see `credence proposal list`")
            })?;
            in_full(&proposal)?.into_iter().for_each(output::note);
            let approval = context.approve(proposal.key, proposal.change).await?;
            context.print(&approval, || vec![describe::approval(&approval, "It has taken effect.".into())])?;
        }
    }
    Ok(Exit::Done)
}

fn in_full(Proposal { id, change, approved_by, expires, .. }: &Proposal) -> Result<Vec<String>> {
    let headline = format!("{id}, approved by {}, expires {expires}", describe::list(approved_by));
    Ok([headline]
        .into_iter()
        .chain(serde_json::to_string_pretty(change)?.lines().map(|line| format!("  {line}")))
        .collect())
}
