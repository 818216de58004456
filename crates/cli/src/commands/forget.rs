//! `credence forget`.

use std::collections::BTreeSet;

use anyhow::{Result, bail, ensure};
use credence_client::{Approval, Client, Error};
use credence_protocol::api::Receipt;
use credence_protocol::{Change, Command, Digest, Name, RefusalCode, Role};

use super::snapshot::{STATUS_LIMIT, Wait, follow};
use crate::context::{Context, fresh_key};
use crate::exit::Exit;
use crate::ids::{self, IdPrefix};
use crate::{describe, output};

/// Approvals under one signature. Erasing is dear, and a block of this many still leaves time for verdicts.
const APPROVALS_AT_ONCE: usize = 256;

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
    erase(context, beliefs.into_iter().map(|belief| Change::Forget { belief }).collect(), &what, wait).await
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
    let (mut joining, mut opening) = (Vec::new(), Vec::new());
    for change in changes {
        match proposals.iter().find(|proposal| proposal.change == change) {
            Some(proposal) => joining.push(Command::Approve { key: proposal.key.clone(), change: change.into() }),
            None => opening.push(Command::Approve { key: fresh_key(), change: change.into() }),
        }
    }
    // Joining comes first, since an admin can open only so many.
    let commands = [joining, opening].concat();
    let (mut waiting, mut refusals) = (Vec::new(), Vec::new());
    for run in commands.chunks(APPROVALS_AT_ONCE) {
        for receipt in client.send(run).await? {
            match receipt {
                Receipt::Approved { missing: 0, .. } => {}
                Receipt::Approved { proposal, missing } => waiting.push(Approval { proposal, missing }),
                Receipt::Refused(refusal) => refusals.push(refusal),
                other => bail!("a node answered an approval with {other:?}"),
            }
        }
        if let Some(full) = refusals.iter().find(|refusal| refusal.code == RefusalCode::Busy) {
            bail!("{full}\nThe other admins approve them with this same command. Take turns until none is left");
        }
    }
    let (refused, total) = (refusals.len(), commands.len());
    match refusals.into_iter().next().map(Error::from) {
        None => Ok(waiting),
        Some(only) if total == 1 => Err(only.into()),
        Some(first) => bail!("the hive refused {refused} of the {total}, and took the others. The first: {first}"),
    }
}
