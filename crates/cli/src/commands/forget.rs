//! `credence forget`.

use std::collections::BTreeSet;

use anyhow::{Result, ensure};
use credence_client::{Approval, Client};
use credence_protocol::{Change, Digest, Name, Role};

use super::snapshot::{STATUS_LIMIT, Wait, follow};
use crate::context::{Context, fresh_key};
use crate::exit::Exit;
use crate::ids::{self, IdPrefix};
use crate::{describe, output};

#[derive(clap::Args)]
#[command(
    after_help = "This needs the admins' approval: on a hive that asks for several, each runs the same command.\n\
The log keeps only hashes, so certificates still verify. Backups and copies that clients hold are not touched."
)]
pub struct Arguments {
    /// The beliefs' ids, or their first digits
    #[arg(value_name = "ID", required_unless_present = "scope", conflicts_with = "scope")]
    ids: Vec<IdPrefix>,
    /// Every belief in this scope, whatever its status
    #[arg(long)]
    scope: Option<Name>,
    /// Go ahead with --scope. Without this, its beliefs are only counted
    #[arg(long, requires = "scope")]
    yes: bool,
    #[command(flatten)]
    wait: Wait,
}

pub async fn run(context: &Context, Arguments { ids, scope, yes, wait }: Arguments) -> Result<Exit> {
    let client = context.client_for(Role::Admin)?;
    let beliefs = match &scope {
        Some(scope) => whole_scope(context, &client, scope).await?,
        None => named(&client, &ids).await?,
    };
    let count = beliefs.len();
    let what = if count == 1 { "the text of 1 belief".into() } else { format!("the text of {count} beliefs") };
    if let Some(scope) = scope {
        if count == 0 {
            output::note(format!("The scope {scope} holds no belief whose text is left to erase."));
            return Ok(Exit::Done);
        }
        ensure!(yes, "this would erase {what} in the scope {scope}, for good. To go ahead, add --yes");
    }
    erase(context, changes_that_forget(beliefs), &what, wait).await
}

/// The ids are in order, so admins who name the same beliefs propose the same changes.
fn changes_that_forget(beliefs: BTreeSet<Digest>) -> Vec<Change> {
    match Vec::from_iter(beliefs).as_slice() {
        &[belief] => vec![Change::Forget { belief }],
        many => many.chunks(Change::MOST_FORGOTTEN).map(|run| Change::ForgetMany { beliefs: run.into() }).collect(),
    }
}

async fn named(client: &Client, prefixes: &[IdPrefix]) -> Result<BTreeSet<Digest>> {
    let mut beliefs = BTreeSet::new();
    for prefix in prefixes {
        beliefs.insert(ids::belief(client, prefix).await?);
    }
    Ok(beliefs)
}

async fn whole_scope(context: &Context, client: &Client, scope: &Name) -> Result<BTreeSet<Digest>> {
    // To anyone else the scope would look empty, and so erased.
    let admin = client.agreed_actor(&context.actor_for(&context.folder()?, Role::Admin)).await?;
    admin.check_scope(scope)?;
    let _spinner = output::spinner("listing the scope");
    Ok(client.ids_in_scope(scope).await?)
}

/// Proposes changes that erase `what`, and waits for the nodes to rewrite their files.
pub async fn erase(context: &Context, changes: Vec<Change>, what: &str, wait: Wait) -> Result<Exit> {
    let (client, count) = (context.client_for(Role::Admin)?, changes.len());
    let waiting = approve_all(&client, changes).await?;
    if let ([approval], 1) = (&waiting[..], count) {
        context.print(approval, || vec![describe::approval(approval, String::new())])?;
        return Ok(Exit::Pending);
    }
    if let Some(missing) = waiting.iter().map(|approval| approval.missing).max() {
        waiting.iter().try_for_each(|approval| context.print(approval, Vec::new))?;
        output::note(format!("Proposed. It needs {missing} more of the admins to run this same command."));
        return Ok(Exit::Pending);
    }
    // The node that answered the approvals has stored them.
    let statuses = client.statuses(STATUS_LIMIT).await;
    let height = statuses.iter().flat_map(|(_, status)| status).map(|status| status.height).max().unwrap_or(u64::MAX);
    let did = format!("Erased {what}");
    follow(context, &client, wait, &did, |status| status.height >= height && !status.erasing).await
}

/// Joins the waiting proposal of each change, or else opens one. Returns those that need more admins.
async fn approve_all(client: &Client, changes: Vec<Change>) -> Result<Vec<Approval>> {
    let _spinner = output::spinner("waiting for the hive");
    let proposals = client.proposals().await?;
    let mut waiting = Vec::new();
    for change in changes {
        let joined = proposals.iter().find(|proposal| proposal.change == change);
        let approval = client.approve(joined.map_or_else(fresh_key, |proposal| proposal.key.clone()), change).await?;
        if approval.missing > 0 {
            waiting.push(approval);
        }
    }
    Ok(waiting)
}
