//! `network.json`: all that a verifier must trust.

use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::protocol::{Actor, Certified, Digest, Hasher, Invalid, Membership, Policy, QuorumError, Timestamp};

/// How a hive starts. Its hash is the hive's id.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Genesis {
    pub created: Timestamp,
    pub membership: Membership,
    pub policy: Policy,
    pub actors: Vec<Actor>,
}

/// A genesis, and the certified changes of membership since, all checked.
#[derive(Clone, Debug)]
pub struct Network {
    hive: Digest,
    genesis: Genesis,
    file: File,
}

/// The genesis stays as it was written, so that fields added by a later release do not change the hive's id.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
struct File {
    format: u32,
    genesis: Value,
    changes: Vec<Certified>,
}

#[derive(Debug, thiserror::Error)]
pub enum NetworkError {
    #[error(transparent)]
    Invalid(#[from] Invalid),
    #[error("the change that ends epoch {epoch} is not sound: {source}")]
    Change { epoch: u64, source: QuorumError },
    #[error("the checkpoint given as the end of epoch {0} does not name the next epoch's members")]
    NotAChange(u64),
    #[error("it ends epoch {0} differently from the network file: the hive has forked, or one of them is forged")]
    Fork(u64),
}

impl Network {
    pub fn parse(json: &[u8]) -> Result<Self, NetworkError> {
        Self::from_file(parse_versioned("the network file", json)?)
    }

    fn from_file(mut file: File) -> Result<Self, NetworkError> {
        file.genesis.sort_all_objects();
        let canonical = file.genesis.to_string();
        let genesis: Genesis = crate::protocol::from_json(canonical.as_bytes())?;
        Invalid::unless(genesis.membership.epoch == 0, || "a genesis starts at epoch 0".into())?;
        genesis.membership.check()?;
        genesis.policy.check()?;
        let changes = std::mem::take(&mut file.changes);
        let mut network = Self { hive: Hasher::new("credence genesis v1").bytes(canonical).finish(), genesis, file };
        changes.iter().try_for_each(|change| network.follow(change))?;
        Ok(network)
    }

    pub fn to_json(&self) -> String {
        serde_json::to_string_pretty(&self.file).expect("a network has only string keys") + "\n"
    }

    pub fn hive(&self) -> Digest {
        self.hive
    }

    pub fn genesis(&self) -> &Genesis {
        &self.genesis
    }

    /// The last checkpoint of each finished epoch, oldest first.
    pub fn changes(&self) -> &[Certified] {
        &self.file.changes
    }

    pub fn membership(&self, epoch: u64) -> Option<&Membership> {
        match usize::try_from(epoch).ok()?.checked_sub(1) {
            None => Some(&self.genesis.membership),
            Some(previous) => self.changes().get(previous)?.checkpoint.next.as_ref(),
        }
    }

    pub fn latest(&self) -> &Membership {
        self.changes().last().and_then(|last| last.checkpoint.next.as_ref()).unwrap_or(&self.genesis.membership)
    }

    /// Checks a checkpoint against the members of its epoch.
    pub fn check(&self, certified: &Certified) -> Result<(), QuorumError> {
        certified.check(&self.hive, self.membership(certified.checkpoint.epoch).unwrap_or(self.latest()))
    }

    /// Learns a change of membership, or checks it against the one already known.
    pub fn follow(&mut self, change: &Certified) -> Result<(), NetworkError> {
        let epoch = change.checkpoint.epoch;
        let known = usize::try_from(epoch).ok().and_then(|epoch| self.changes().get(epoch));
        if known == Some(change) {
            return Ok(());
        }
        self.check(change).map_err(|source| NetworkError::Change { epoch, source })?;
        match (known, &change.checkpoint.next) {
            (Some(known), _) if known.checkpoint == change.checkpoint => {}
            (Some(_), _) => return Err(NetworkError::Fork(epoch)),
            (None, Some(next)) if next.epoch == epoch + 1 => {
                next.check()?;
                self.file.changes.push(change.clone());
            }
            (None, _) => return Err(NetworkError::NotAChange(epoch)),
        }
        Ok(())
    }
}

/// Parses a JSON file that has a `format`. That is read first, so a newer file is refused as such, whatever its shape.
pub fn parse_versioned<T: serde::de::DeserializeOwned>(what: &str, json: &[u8]) -> Result<T, Invalid> {
    #[derive(Deserialize)]
    struct Versioned {
        format: u32,
    }
    let json = json.strip_prefix("\u{feff}".as_bytes()).unwrap_or(json);
    let malformed = |error: Invalid| Invalid::new(format!("{what} is malformed: {error}"));
    crate::protocol::check_format(what, crate::protocol::from_json::<Versioned>(json).map_err(malformed)?.format)?;
    crate::protocol::from_json(json).map_err(malformed)
}
