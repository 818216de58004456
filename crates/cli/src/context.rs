//! The options that every subcommand shares, and what follows from them: which hive, as whom, printed how.

use std::path::{Path, PathBuf};

use anyhow::{Context as _, Result, ensure};
use credence_client::{Approval, Client, Folder, read_network};
use credence_protocol::federation::PeerChange;
use credence_protocol::{Change, Name, Network, RULES, Role};
use credence_remote::RemoteValidator;
use serde::Serialize;

use crate::describe::Detail;
use crate::exit::Exit;
use crate::{describe, output};

#[derive(clap::Args)]
#[command(next_help_heading = "Global options")]
pub struct Context {
    /// The hive's folder: a testnet's, or one that `login` wrote
    #[arg(long, global = true, env = "CREDENCE_DIR", default_value = ".credence")]
    pub dir: PathBuf,
    /// Act as this actor, whose key or token is in the folder
    #[arg(long = "as", global = true, env = "CREDENCE_AS", value_name = "NAME")]
    pub actor: Option<Name>,
    /// Print JSON, one line for each result
    #[arg(long, global = true)]
    pub json: bool,
    /// Also print how each round was run and every ballot, or for `check` every note
    #[arg(long, short, global = true)]
    verbose: bool,
}

impl Context {
    pub fn detail(&self) -> Detail {
        if self.verbose { Detail::Full } else { Detail::Brief }
    }

    pub fn folder(&self) -> Result<Folder> {
        Ok(Folder::open(&self.dir)?)
    }

    /// The network file at `path`, or else the folder's.
    pub fn trusted_network(&self, path: Option<&Path>) -> Result<Network> {
        match path {
            Some(path) => Ok(read_network(path)?),
            None => Ok(self.folder().context("give --network FILE")?.target().network.clone()),
        }
    }

    /// A client for the actor named by `--as`, or the folder's default one.
    pub fn client(&self) -> Result<Client> {
        Ok(self.folder()?.client(self.actor.as_ref())?)
    }

    /// The name of the actor that [`Self::client`] acts as.
    pub fn actor_name(&self) -> Result<Name> {
        self.actor.clone().map_or_else(|| Ok(self.folder()?.default_actor().clone()), Ok)
    }

    /// Who acts in `role`: the actor named by `--as`, or else the folder's choice.
    pub fn actor_for(&self, folder: &Folder, role: Role) -> Name {
        self.actor.clone().unwrap_or_else(|| folder.actor_for(role))
    }

    pub fn client_for(&self, role: Role) -> Result<Client> {
        let folder = self.folder()?;
        Ok(folder.client(Some(&self.actor_for(&folder, role)))?)
    }

    pub fn validator(&self) -> Result<RemoteValidator> {
        let folder = self.folder()?;
        Ok(RemoteValidator::open(&folder, self.actor_for(&folder, Role::Validator))?)
    }

    /// Approves `change` as an admin. Approvals add up only under the same `wish`, and each wish is enacted once.
    pub async fn approve(&self, wish: Name, change: Change) -> Result<Approval> {
        if let Change::SetRules { version } = change {
            ensure!(
                version <= RULES,
                "this build knows the rules up to version {RULES}, and a node that lacks version {version} would stop: \
                 upgrade every node and this command line first"
            );
        }
        let _spinner = output::spinner("waiting for the hive");
        Ok(self.client_for(Role::Admin)?.approve(wish, change).await?)
    }

    /// Joins the waiting proposal of `change`, or else opens one.
    pub async fn propose(&self, change: Change) -> Result<Approval> {
        let waiting = self.client_for(Role::Admin)?.proposals().await?.into_iter().find(|it| it.change == change);
        self.approve(waiting.map_or_else(fresh_key, |proposal| proposal.key), change).await
    }

    /// Proposes `change`, and prints `done` or what it still needs.
    pub async fn decide(&self, change: Change, done: String) -> Result<Exit> {
        let approval = self.propose(change).await?;
        self.print(&approval, || vec![describe::approval(&approval, done)])?;
        Ok(Exit::Done)
    }

    /// The same for a change that concerns another hive.
    pub async fn decide_on_peer(&self, peer: Name, change: PeerChange, done: String) -> Result<Exit> {
        self.decide(Change::Federation { peer, change }, done).await
    }

    /// Prints one result: `value` with `--json`, and otherwise the lines that `for_people` makes.
    pub fn print(&self, value: &impl Serialize, for_people: impl FnOnce() -> Vec<String>) -> Result<()> {
        if self.json { output::json(value) } else { output::lines(for_people()) }
    }
}

/// An idempotency key that was never used.
pub fn fresh_key() -> Name {
    Name::new(&format!("{:032x}", u128::from_le_bytes(credence_secrets::random()))).expect("hex digits make a name")
}
