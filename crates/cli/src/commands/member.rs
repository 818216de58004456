//! `credence member`.

use std::path::{Path, PathBuf};

use anyhow::{Context as _, Result, ensure};
use credence_client::{Client, read_network};
use credence_protocol::{Change, Member, Membership, Name, Network, Policy, PublicKey, Role};
use serde_json::json;

use crate::card::Card;
use crate::context::Context;
use crate::exit::Exit;
use crate::{describe, output};

#[derive(clap::Subcommand)]
pub enum Action {
    /// List the hive's nodes, as certified
    List,
    /// As an admin, add a node with its validator, and write the network file that it starts from
    Add {
        /// The card.json that `node init` wrote
        card: PathBuf,
        #[command(flatten)]
        out: Out,
    },
    /// As an admin, remove a node and revoke the validators that it hosts
    Retire { name: Name },
    /// As an admin, give a node a new key or address
    Rotate {
        name: Name,
        /// The key that `node rejoin` printed [default: unchanged]
        #[arg(long, value_name = "HEX", required_unless_present_any = ["address", "validator_key"])]
        key: Option<PublicKey>,
        /// Where the other nodes dial it [default: unchanged]
        #[arg(long, value_name = "HOST:PORT")]
        address: Option<Name>,
        /// Its validator's key [default: unchanged]
        #[arg(long, value_name = "HEX")]
        validator_key: Option<PublicKey>,
        #[command(flatten)]
        out: Out,
    },
    /// Write a network file with every change of membership so far
    Network(Out),
}

#[derive(clap::Args)]
pub struct Out {
    /// The network file to write
    #[arg(long, value_name = "FILE", default_value = "network-latest.json")]
    out: PathBuf,
}

pub async fn run(context: &Context, action: Action) -> Result<Exit> {
    let client = context.client_for(Role::Admin)?;
    let network = client.network_when(|_| true).await?;
    match &action {
        Action::List => list(context, network.latest())?,
        Action::Add { card, out: Out { out } } => {
            let Card { member, validator, .. } = Card::read(card)?;
            let change = Change::AddNode { member: member.clone(), validator };
            // A repeat, after a lost answer or by a later admin, only writes the file.
            let change = (!network.latest().members.contains(&member)).then_some(change);
            seat(context, &client, change, &member, out).await?;
        }
        Action::Retire { name } => {
            client.check_retirement(name).await?;
            let done = format!("Retired {name}. Stop it, and delete its folder: it will erase no more text.");
            context.decide(Change::RetireNode { name: name.clone() }, done).await?;
            advise_on_faults(&client).await?;
        }
        Action::Rotate { name, key, address, validator_key, out: Out { out } } => {
            let old = network.latest().by_name(name).with_context(|| format!("no node is named {name}"))?;
            let (key, validator_key) = (key.unwrap_or(old.key), *validator_key);
            let new = Member { key, address: address.clone().unwrap_or_else(|| old.address.clone()), ..old.clone() };
            let change = Change::RotateNode { name: name.clone(), key, address: address.clone(), validator_key };
            if key != old.key {
                check_rotation(&client, network.latest(), old).await?;
            }
            seat(context, &client, (new != *old || validator_key.is_some()).then_some(change), &new, out).await?;
        }
        Action::Network(Out { out }) => {
            check_replaceable(out, &client)?;
            fs_err::write(out, network.to_json())?;
            let epoch = network.latest().epoch;
            context.print(&json!({"network": out, "epoch": epoch}), || {
                vec![format!("Wrote {}, which reaches epoch {epoch}.", out.display())]
            })?;
        }
    }
    Ok(Exit::Done)
}

fn list(context: &Context, membership: &Membership) -> Result<()> {
    if context.json {
        return output::json_lines(&membership.members);
    }
    let row = |Member { name, owner, key, address }: &Member| {
        [name, owner, address, key as &dyn ToString].map(ToString::to_string)
    };
    let header = ["NODE", "OWNER", "ADDRESS", "KEY"].map(String::from);
    output::lines(output::table([header].into_iter().chain(membership.members.iter().map(row))))?;
    let (epoch, quorum, tolerated) = (membership.epoch, membership.quorum(), membership.tolerated());
    output::lines([format!("Epoch {epoch}. A block needs {quorum} nodes, and {tolerated} may be faulty.")])
}

/// Proposes a change that makes `member` a member, and once it has, writes the file that the node starts from.
async fn seat(context: &Context, client: &Client, change: Option<Change>, member: &Member, out: &Path) -> Result<()> {
    check_replaceable(out, client)?;
    let (name, file) = (&member.name, out.display());
    if let Some(change) = change {
        let approval = context.propose(change).await?;
        if approval.missing > 0 {
            let next = format!("Once they have, write {name}'s network file: credence member network --out {file}");
            return context.print(&approval, || vec![describe::approval(&approval, String::new()), next]);
        }
    }
    let network = client.network_when(|network| network.latest().members.contains(member)).await?;
    fs_err::write(out, network.to_json())?;
    let Membership { epoch, members, .. } = network.latest();
    context.print(&json!({"name": name, "epoch": epoch, "network": out, "missing": 0}), || {
        vec![
            format!("{name} is one of {} members in epoch {epoch}, and counts as down until it runs.", members.len()),
            format!("Copy {file} to it, and there run: credence node run --network {file}"),
        ]
    })?;
    advise_on_faults(client).await
}

fn check_replaceable(out: &Path, client: &Client) -> Result<()> {
    let is_ours = |network: Network| network.hive() == client.hive_id();
    ensure!(
        !out.exists() || read_network(out).is_ok_and(is_ours),
        "{} exists, and is not this hive's network file: choose another --out",
        out.display()
    );
    Ok(())
}

/// A new key starts from nothing, so another node must be there to bring it up to date.
async fn check_rotation(client: &Client, membership: &Membership, old: &Member) -> Result<()> {
    let up = client.members_up_besides(&old.name).await;
    ensure!(up > 0, "no other node is up to bring {}'s new key up to date: add a node first", old.name);
    if up < membership.quorum() {
        output::note(format!("The hive will certify nothing until {} runs with its new key.", old.name));
    }
    Ok(())
}

/// Consensus always follows the number of nodes, and so do rounds and approvals unless the admins have set them.
async fn advise_on_faults(client: &Client) -> Result<()> {
    let hive = client.hive().await?;
    let Policy { faults, approvals, .. } = hive.policy;
    output::note(format!("Faulty owners tolerated: {faults}. Approvals for a change: {approvals}."));
    super::doctor::weak_thresholds(&hive).into_iter().for_each(output::note);
    Ok(())
}
