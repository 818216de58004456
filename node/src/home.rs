//! A node's folder: its settings, keys, pinned network and data.

use std::os::unix::fs::DirBuilderExt;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use credence_protocol::{Network, SecretKey};

use crate::Config;
use crate::store::Stores;

const CONFIG: &str = "node.toml";
const NODE_KEY: &str = "node.key";
const VALIDATOR_KEY: &str = "validator.key";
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
        let made = std::fs::DirBuilder::new().recursive(true).mode(0o700).create(&data);
        made.with_context(|| format!("cannot make {}", data.display()))?;
        Stores::create(&data)?;
        let node_key = credence_secrets::create_key(&folder.join(NODE_KEY))?;
        let validator_key = credence_secrets::create_key(&folder.join(VALIDATOR_KEY))?;
        let mut home = Self { folder: folder.into(), config: config.clone(), node_key, validator_key };
        home.save_config(config)?;
        Ok(home)
    }

    /// Reads the settings and keys. It takes no lock, so it works while the node runs.
    pub fn open(folder: &Path) -> Result<Self> {
        let path = folder.join(CONFIG);
        ensure!(path.exists(), "{} holds no node: make one with `credence node init`", folder.display());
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
        self.folder.join("network.json")
    }

    pub fn network(&self) -> Result<Network> {
        let path = self.network_path();
        ensure!(path.exists(), "{} is missing: run the node once with --network FILE", path.display());
        Network::parse(&fs_err::read(&path)?).with_context(|| format!("{} cannot be used", path.display()))
    }

    pub(crate) fn data(&self) -> PathBuf {
        self.folder.join(DATA)
    }
}
