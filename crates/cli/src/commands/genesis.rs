//! `credence genesis`.

use std::io::Write;
use std::path::PathBuf;

use anyhow::{Context as _, Result};
use credence_protocol::{Actor, Genesis, Grant, Invalid, Membership, Network, Policy, RULES, Role};

use crate::card::Card;
use crate::context::Context;
use crate::exit::Exit;

#[derive(clap::Args)]
pub struct Arguments {
    /// The card.json that `node init` wrote, for each founding node
    #[arg(required = true, value_name = "CARD")]
    cards: Vec<PathBuf>,
    /// An admin, with the public key that `key new` printed, and its owner if that is not itself
    #[arg(long = "admin", required = true, value_name = "NAME=KEY[,OWNER]", value_parser = admin)]
    admins: Vec<Actor>,
    /// How many owners must approve a change or an outcome [default: f + 1, as the membership changes]
    #[arg(long, value_name = "COUNT")]
    approvals: Option<u32>,
    /// The file to write
    #[arg(long, value_name = "FILE", default_value = "network.json")]
    out: PathBuf,
}

pub fn run(context: &Context, Arguments { cards, admins, approvals, out }: Arguments) -> Result<Exit> {
    let cards = cards.iter().map(|path| Card::read(path)).collect::<Result<Vec<_>>>()?;
    let (members, validators): (Vec<_>, Vec<_>) = cards.into_iter().map(|card| (card.member, card.validator)).unzip();
    let (nodes, defaults) = (members.len(), Policy::for_nodes(members.len()));
    let policy = match approvals {
        Some(approvals) => defaults.with_approvals(approvals),
        None => defaults,
    };
    let Policy { faults, approvals, .. } = policy;
    let network = Network::found(&Genesis {
        created: credence_client::now(),
        membership: Membership { epoch: 0, rules: RULES, members },
        policy,
        actors: validators.into_iter().flatten().chain(admins).collect(),
    })?;
    credence_ledger::genesis(&network)?;
    let mut file = fs_err::File::create_new(&out).context("a network file is never replaced: choose another --out")?;
    file.write_all(network.to_json().as_bytes())?;

    let (hive, out) = (network.hive(), out.display());
    let summary = serde_json::json!({"hive": hive, "nodes": nodes, "faults": faults, "approvals": approvals});
    context.print(&summary, || {
        vec![
            format!("Founded the hive {hive} in {out}."),
            format!("Nodes: {nodes}. Faulty owners tolerated: {faults}. Approvals for a change: {approvals}."),
            format!("On each node, run: credence node run --network {out}"),
            format!("As each admin, run: credence login NAME --key FILE --network {out} --node URL"),
        ]
    })?;
    Ok(Exit::Done)
}

fn admin(text: &str) -> Result<Actor, Invalid> {
    let (name, rest) = text.split_once('=').ok_or_else(|| Invalid::new("write it as NAME=KEY or NAME=KEY,OWNER"))?;
    let (key, owner) = rest.split_once(',').unwrap_or((rest, name));
    let (owner, key) = (owner.parse()?, Some(key.parse()?));
    Ok(Actor { owner, key, scopes: Grant::All, ..Actor::new(name.parse()?, Role::Admin) })
}
