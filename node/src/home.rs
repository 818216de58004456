//! A node's folder: its settings, keys, pinned network and data.

use std::os::unix::fs::DirBuilderExt;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use credence_protocol::{Network, SecretKey};

use crate::Config;
use crate::store::Stores;

const CONFIG: &str = "node.toml";
pub(crate) const NODE_KEY: &str = "node.key";
pub(crate) const VALIDATOR_KEY: &str = "validator.key";
const NETWORK: &str = "network.json";
const DATA: &str = "data";

#[derive(Clone, Debug)]
pub struct Home {
    folder: PathBuf,
    config: Config,
    node_key: SecretKey,
    validator_key: SecretKey,
}

impl Home {
    /// Makes a new node. Its key and its journal are always made together: a key with a journal that has forgotten
    /// its votes could vote twice.
    pub fn init(folder: &Path, config: &Config) -> Result<Self> {
        config.check()?;
        ensure!(
            [CONFIG, NODE_KEY, VALIDATOR_KEY, DATA].iter().all(|name| !folder.join(name).exists()),
            "{} already holds a node: run it, or choose another folder",
            folder.display()
        );
        let data = folder.join(DATA);
        create_private(&data)?;
        credence_secrets::keep_out_of_git(folder, &["*.key*", CONFIG, DATA])?;
        Stores::create(&data)?;
        let node_key = credence_secrets::create_key(&folder.join(NODE_KEY))?;
        let validator_key = credence_secrets::create_key(&folder.join(VALIDATOR_KEY))?;
        let mut home = Self { folder: folder.into(), config: config.clone(), node_key, validator_key };
        home.save_config(config)?;
        Ok(home)
    }

    /// Reads the settings and keys. It takes no lock, so it works while the node runs.
    pub fn open(folder: &Path) -> Result<Self> {
        let path = config_path(folder)?;
        let config = Config::parse(&fs_err::read_to_string(&path)?);
        Ok(Self {
            folder: folder.into(),
            config: config.with_context(|| format!("{} needs correcting", path.display()))?,
            node_key: credence_secrets::read_key(&folder.join(NODE_KEY))?,
            validator_key: credence_secrets::read_key(&folder.join(VALIDATOR_KEY))?,
        })
    }

    /// The file is private, since a probe's URL can hold a password.
    pub fn save_config(&mut self, config: &Config) -> Result<()> {
        config.check()?;
        credence_secrets::write_private(&self.folder.join(CONFIG), toml::to_string(config)?.as_bytes())?;
        self.config = config.clone();
        Ok(())
    }

    pub fn folder(&self) -> &Path {
        &self.folder
    }

    pub fn config(&self) -> &Config {
        &self.config
    }

    pub fn node_key(&self) -> &SecretKey {
        &self.node_key
    }

    pub fn validator_key(&self) -> &SecretKey {
        &self.validator_key
    }

    pub fn network_path(&self) -> PathBuf {
        self.folder.join(NETWORK)
    }

    /// Pins a network, or learns the changes of membership that it proves.
    pub fn pin(&self, given: &Network) -> Result<()> {
        if !self.network_path().exists() {
            return self.replace_network(given);
        }
        let mut pinned = self.network()?;
        let (hive, known) = (pinned.hive(), pinned.latest().epoch);
        ensure!(
            given.hive() == hive,
            "that network file is of another hive, {:.12}, and {} is of {hive:.12}: leave out --network, or make a new \
             home with `credence node init`",
            given.hive(),
            self.network_path().display()
        );
        given.changes().iter().try_for_each(|change| pinned.follow(change))?;
        if pinned.latest().epoch > known { self.replace_network(&pinned) } else { Ok(()) }
    }

    pub(crate) fn replace_network(&self, network: &Network) -> Result<()> {
        Ok(credence_secrets::write_private(&self.network_path(), network.to_json().as_bytes())?)
    }

    pub fn network(&self) -> Result<Network> {
        Self::network_of(&self.folder)
    }

    pub(crate) fn network_of(folder: &Path) -> Result<Network> {
        let path = folder.join(NETWORK);
        ensure!(path.exists(), "{} is missing: run the node once with --network FILE", path.display());
        Network::parse(&fs_err::read(&path)?).with_context(|| format!("{} cannot be used", path.display()))
    }

    pub(crate) fn data(&self) -> PathBuf {
        self.folder.join(DATA)
    }

    /// For a node whose keys may be lost.
    pub(crate) fn data_of(folder: &Path) -> Result<PathBuf> {
        config_path(folder).map(|_| folder.join(DATA))
    }
}

fn config_path(folder: &Path) -> Result<PathBuf> {
    let path = folder.join(CONFIG);
    ensure!(path.exists(), "{} holds no node: make one with `credence node init`", folder.display());
    Ok(path)
}

pub(crate) fn create_private(folder: &Path) -> Result<()> {
    let made = std::fs::DirBuilder::new().recursive(true).mode(0o700).create(folder);
    made.with_context(|| format!("cannot make {}", folder.display()))
}
