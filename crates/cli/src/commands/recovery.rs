//! `credence node rejoin`, `restore` and `export`.

use std::path::PathBuf;

use anyhow::{Result, ensure};
use credence_node::Home;
use credence_node::recovery::{self, Backup, Rejoined};
use credence_protocol::Name;
use serde_json::json;

use super::backup;
use super::home::HomeOption;
use crate::context::Context;

#[derive(clap::Subcommand)]
pub enum Action {
    /// Give a stopped node a new key and empty data, after damage or loss. Its old data is set aside
    Rejoin {
        #[command(flatten)]
        home: HomeOption,
        /// Start from this backup, so that there is less to fetch
        #[arg(long, value_name = "FILE")]
        backup: Option<PathBuf>,
    },
    /// Take a node back to a backup. Only for a hive that cannot go on: stop every node, and restore them all
    Restore {
        backup: PathBuf,
        #[command(flatten)]
        home: HomeOption,
        /// Accept that verdicts after the backup are gone, and that their certificates conflict with the new log
        #[arg(long)]
        discard_later_verdicts: bool,
        /// Accept a backup that only this node signed, from `node export`
        #[arg(long, value_name = "NODE")]
        trust: Option<Name>,
    },
    /// Write a backup of all that a stopped node holds, when too few nodes are left for `backup save`
    Export {
        /// A new file. It will hold every belief's text
        file: PathBuf,
        #[command(flatten)]
        home: HomeOption,
    },
}

pub fn run(context: &Context, action: Action) -> Result<()> {
    match action {
        Action::Rejoin { home: HomeOption { home }, backup } => {
            let Rejoined { name, key, validator_key, set_aside } = recovery::rejoin(&home, backup.as_deref())?;
            let mut command =
                format!("credence member rotate {} --key {key}", name.as_ref().map_or("NAME", Name::as_str));
            command.extend(validator_key.map(|key| format!(" --validator-key {key}")));
            let summary = json!({"name": name, "key": key, "validator_key": validator_key, "set_aside": set_aside});
            context.print(&summary, || {
                vec![
                    format!("This node has a new key. Its old data is in {}.", set_aside.display()),
                    format!("1. Have the admins run: {command}"),
                    "2. Copy here the network-latest.json that this writes.".into(),
                    format!("3. Run: credence node run --home {} --network network-latest.json", home.display()),
                ]
            })
        }
        Action::Restore { backup, home, discard_later_verdicts, trust } => {
            let home = Home::open(&home.home)?;
            let backup = Backup::check(&backup, &home.network()?, trust.as_ref())?;
            let (height, time) = (backup.snapshot.manifest.checkpoint.height, backup.snapshot.manifest.checkpoint.time);
            ensure!(
                discard_later_verdicts,
                "this takes the hive back to {time}. Every later verdict, revocation and `forget` is undone, and \
                 certificates issued since then still verify but conflict with the new log. If you accept that, stop \
                 every node and restore each from this same backup with --discard-later-verdicts. If the hive still \
                 works, use `credence node rejoin` instead"
            );
            let set_aside = recovery::restore(&home, &backup)?;
            context.print(&json!({"height": height, "time": time, "set_aside": set_aside}), || {
                vec![
                    format!(
                        "This node is back at block {height}, as of {time}. Its data is in {}.",
                        set_aside.display()
                    ),
                    "Restore every other node from the same backup, and only then start any.".into(),
                ]
            })
        }
        Action::Export { file, home } => {
            backup::ensure_new(&file)?;
            backup::print(context, &recovery::export(&Home::open(&home.home)?, &file)?)
        }
    }
}
