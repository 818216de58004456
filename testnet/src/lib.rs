//! Creates, runs and breaks clusters of real node processes on loopback.
//!
//! A testnet lives in one folder, which is also a client's [`Folder`]. Its nodes are this same program, started as
//! `testnet node` with [`NodeArguments`].

mod adversary;
pub mod chaos;
mod founding;
mod growth;
mod operation;
mod ports;
mod process;
mod temporary;

use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use credence_client::{Client, Credential, Folder, Url};
use credence_protocol::{Name, parse_versioned};
use serde::{Deserialize, Serialize};

pub use adversary::Conduct;
pub use founding::{NodePlan, Plan};
pub use operation::State;
pub use ports::Ports;
pub use process::NodeArguments;
pub use temporary::Temporary;

const MANIFEST: &str = "testnet.json";

pub struct Testnet {
    folder: Folder,
    manifest: Manifest,
}

/// `testnet.json`. It holds the token, so only its owner can read it.
#[derive(Serialize, Deserialize)]
struct Manifest {
    format: u32,
    nodes: Vec<Node>,
    token: String,
    /// The nodes stop when this process ends.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    until_exit: Option<i32>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Node {
    pub name: Name,
    /// With no slash at the end.
    pub api: String,
    /// For people and scripts, as of the last operation. Signals never go by it: it may have been reused since.
    pub pid: Option<i32>,
    pub conduct: Conduct,
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub retired: bool,
}

impl Testnet {
    pub fn exists(dir: &Path) -> bool {
        dir.join(MANIFEST).exists()
    }

    pub fn open(dir: &Path) -> Result<Self> {
        if !Folder::exists(dir) {
            Folder::refuse_if_above(dir)?;
        }
        ensure!(Self::exists(dir), "{} holds no testnet: start one with `credence testnet up`", dir.display());
        let path = dir.join(MANIFEST);
        let manifest = parse_versioned(&path.to_string_lossy(), &credence_secrets::read_private(&path)?)?;
        Ok(Self { folder: Folder::open(dir)?, manifest })
    }

    pub fn folder(&self) -> &Folder {
        &self.folder
    }

    pub fn nodes(&self) -> &[Node] {
        &self.manifest.nodes
    }

    /// The token of an agent with every scope and no rate cap.
    pub fn token(&self) -> &str {
        &self.manifest.token
    }

    /// A client for that agent.
    pub fn client(&self) -> Result<Client> {
        Ok(self.folder.client(None)?)
    }

    pub fn node(&self, index: usize) -> Result<&Node> {
        let last = self.nodes().len() - 1;
        self.nodes().get(index).with_context(|| format!("there is no node {index}: this testnet has nodes 0 to {last}"))
    }

    /// A node that has not been retired.
    fn member(&self, index: usize) -> Result<&Node> {
        Some(self.node(index)?).filter(|node| !node.retired).with_context(|| format!("node {index} has been retired"))
    }

    /// Takes up the default agent's token from the folder, after it was rotated.
    pub fn refresh_token(&mut self) -> Result<()> {
        if let Credential::Token(token) = self.folder.credential(self.folder.default_actor())? {
            self.manifest.token = token;
        }
        self.save()
    }

    /// The folder of a node's keys, settings and data.
    pub fn home(&self, index: usize) -> Result<PathBuf> {
        Ok(self.folder.path().join(self.node(index)?.name.as_str()))
    }

    pub fn log_path(&self, index: usize) -> Result<PathBuf> {
        Ok(self.home(index)?.join("node.log"))
    }

    fn api(&self, index: usize) -> Result<Url> {
        Ok(self.node(index)?.api.parse()?)
    }

    fn save(&mut self) -> Result<()> {
        for index in 0..self.nodes().len() {
            self.manifest.nodes[index].pid = process::running(&self.home(index)?)?.map(nix::unistd::Pid::as_raw);
        }
        let json = serde_json::to_vec_pretty(&self.manifest)?;
        Ok(credence_secrets::write_private(&self.folder.path().join(MANIFEST), &json)?)
    }
}
