//! The folder in which a client finds its hive: a testnet's, or one that `credence login` wrote.

use std::path::{Path, PathBuf};

use credence_protocol::federation::Invitation;
use credence_protocol::{FORMAT, Name, Network, Role, parse_versioned};
use credence_secrets::{read_key, read_private, write_private};
use serde::{Deserialize, Serialize};
use url::Url;

use crate::client::{Client, Target};
use crate::credential::Credential;
use crate::error::Error;
use crate::last_node::LastNode;

const SETTINGS: &str = "client.json";
const NETWORK: &str = "network.json";
const CA: &str = "ca.pem";
const LAST_NODE: &str = "last-node.json";
const ACTORS: &str = "actors";

/// Holds `client.json`, the pinned `network.json`, an optional `ca.pem`, and `actors/NAME.key` or `NAME.token` for each
/// actor that it can act as.
#[derive(Clone, Debug)]
pub struct Folder {
    path: PathBuf,
    target: Target,
    actor: Name,
}

#[derive(Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
struct Settings {
    format: u32,
    nodes: Vec<Url>,
    /// Who acts when nobody is named.
    actor: Name,
}

impl Folder {
    pub fn open(path: impl Into<PathBuf>) -> Result<Self, Error> {
        let path = path.into();
        if !Self::exists(&path) {
            Self::refuse_if_above(&path)?;
            return Err(Error::Setup(format!(
                "{} holds no hive: start one with `credence testnet up`, join one with `credence login`, or name \
                 its folder with --dir",
                path.display()
            )));
        }
        let settings = path.join(SETTINGS);
        let Settings { nodes, actor, .. } = parse_versioned(&settings.to_string_lossy(), &fs_err::read(&settings)?)?;
        let ca = path.join(CA).exists().then(|| fs_err::read(path.join(CA))).transpose()?;
        Ok(Self { target: Target { network: read_network(&path.join(NETWORK))?, nodes, ca }, path, actor })
    }

    pub fn exists(path: &Path) -> bool {
        path.join(SETTINGS).exists()
    }

    /// For a `path` that holds no hive. If it does from a folder further up, starting another would be bad advice.
    pub fn refuse_if_above(path: &Path) -> Result<(), Error> {
        let current = std::env::current_dir()?;
        match current.ancestors().skip(1).map(|above| above.join(path)).find(|it| Self::exists(it)) {
            Some(found) => Err(Error::Setup(format!(
                "{} holds no hive, but {} does: name that with --dir",
                path.display(),
                found.display()
            ))),
            None => Ok(()),
        }
    }

    /// Writes the folder, or updates one for the same hive. `actor` acts when nobody is named.
    pub fn create(path: impl Into<PathBuf>, target: Target, actor: Name) -> Result<Self, Error> {
        let path = path.into();
        if path.join(NETWORK).exists() && read_network(&path.join(NETWORK))?.hive() != target.network.hive() {
            return Err(Error::Setup(format!("{} belongs to another hive: choose another --dir", path.display())));
        }
        fs_err::create_dir_all(path.join(ACTORS))?;
        credence_secrets::keep_out_of_git(&path.join(ACTORS), &["*"])?;
        fs_err::write(path.join(NETWORK), target.network.to_json())?;
        match &target.ca {
            Some(pem) => fs_err::write(path.join(CA), pem)?,
            None if path.join(CA).exists() => fs_err::remove_file(path.join(CA))?,
            None => {}
        }
        let settings = Settings { format: FORMAT, nodes: target.nodes.clone(), actor: actor.clone() };
        write_private(&path.join(SETTINGS), &serde_json::to_vec_pretty(&settings).map_err(std::io::Error::from)?)?;
        Ok(Self { path, target, actor })
    }

    pub fn path(&self) -> &Path {
        &self.path
    }

    pub fn network_path(&self) -> PathBuf {
        self.path.join(NETWORK)
    }

    pub fn target(&self) -> &Target {
        &self.target
    }

    pub fn default_actor(&self) -> &Name {
        &self.actor
    }

    /// A client for `actor`, or for the folder's default one.
    pub fn client(&self, actor: Option<&Name>) -> Result<Client, Error> {
        // Beside the keys, which Git is told to leave alone.
        let last_node = LastNode(self.path.join(ACTORS).join(LAST_NODE));
        Client::remembering(&self.target, self.credential(actor.unwrap_or(&self.actor))?, Some(last_node))
    }

    /// Who acts in `role` when nobody is named: the actor named after the role if its key is here, as on a testnet.
    pub fn actor_for(&self, role: Role) -> Name {
        let named = Name::new(&role.to_string()).ok();
        named.filter(|name| self.key_path(name).exists()).unwrap_or_else(|| self.actor.clone())
    }

    pub fn credential(&self, actor: &Name) -> Result<Credential, Error> {
        let (key, token) = (self.key_path(actor), self.token_path(actor));
        if key.exists() {
            Ok(read_key(&key)?.into())
        } else if token.exists() {
            Ok(Credential::Token(String::from_utf8_lossy(&read_private(&token)?).trim().into()))
        } else {
            Err(Error::Setup(format!(
                "{} holds no key or token for {actor}: make one with `credence actor add`, or bring one with \
                 `credence login`",
                self.path.display()
            )))
        }
    }

    pub fn holds(&self, actor: &Name) -> bool {
        self.key_path(actor).exists() || self.token_path(actor).exists()
    }

    /// Saves a credential and returns its file. A token replaces the last; a key never replaces another.
    pub fn keep(&self, actor: &Name, credential: &Credential) -> Result<PathBuf, Error> {
        match credential {
            Credential::Token(token) => {
                write_private(&self.token_path(actor), format!("{token}\n").as_bytes())?;
                Ok(self.token_path(actor))
            }
            Credential::Key(key) => {
                let path = self.key_path(actor);
                if !read_key(&path).is_ok_and(|kept| kept.public() == key.public()) {
                    credence_secrets::save_key(&path, key)?;
                }
                Ok(path)
            }
        }
    }

    pub fn key_path(&self, actor: &Name) -> PathBuf {
        self.actor_path(actor, "key")
    }

    pub fn token_path(&self, actor: &Name) -> PathBuf {
        self.actor_path(actor, "token")
    }

    /// Where something of `actor`'s is kept. A name may hold a slash, so it is encoded.
    pub fn actor_path(&self, actor: &Name, extension: &str) -> PathBuf {
        let stem: String = url::form_urlencoded::byte_serialize(actor.as_ref()).collect();
        self.path.join(ACTORS).join(format!("{stem}.{extension}"))
    }
}

/// Reads and checks a `network.json`, or the one in a hive's invitation.
pub fn read_network(path: &Path) -> Result<Network, Error> {
    Invitation::network_in(&fs_err::read(path)?).map_err(|error| Error::Setup(format!("{}: {error}", path.display())))
}
