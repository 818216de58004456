//! Which nodes make up a hive, and how many of them a decision needs.

use std::collections::BTreeSet;

use serde::{Deserialize, Serialize};

use crate::protocol::{Hasher, Invalid, Name, PublicKey, limits};

/// The nodes and the rules version of one epoch.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Membership {
    pub epoch: u64,
    pub rules: u32,
    pub members: Vec<Member>,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Member {
    pub name: Name,
    pub owner: Name,
    pub key: PublicKey,
    /// Where its peers dial it, as `host:port`.
    pub address: Name,
}

impl Membership {
    /// How many faulty nodes consensus tolerates.
    pub fn tolerated(&self) -> usize {
        Self::tolerated_of(self.members.len())
    }

    pub fn tolerated_of(nodes: usize) -> usize {
        nodes.saturating_sub(1) / 3
    }

    /// The fewest nodes of which any two groups share an honest one. It is 2t+1 only when n is 3t+1.
    pub fn quorum(&self) -> usize {
        Self::quorum_of(self.members.len())
    }

    pub fn quorum_of(nodes: usize) -> usize {
        (nodes + Self::tolerated_of(nodes) + 1).div_ceil(2)
    }

    pub fn position(&self, key: &PublicKey) -> Option<usize> {
        self.members.iter().position(|member| member.key == *key)
    }

    pub fn by_key(&self, key: &PublicKey) -> Option<&Member> {
        self.position(key).map(|position| &self.members[position])
    }

    pub fn by_name(&self, name: &Name) -> Option<&Member> {
        self.members.iter().find(|member| member.name == *name)
    }

    pub fn check(&self) -> Result<(), Invalid> {
        Invalid::unless((1..=limits::NODES).contains(&self.members.len()), || {
            format!("a hive has 1 to {} nodes, and this would have {}", limits::NODES, self.members.len())
        })?;
        let mut taken = BTreeSet::new();
        for member in &self.members {
            let Member { name, owner, key, address } = member;
            Invalid::unless(key.is_usable(), || format!("the key of {name} is not an Ed25519 public key"))?;
            Invalid::unless(member.host_and_port().is_some(), || {
                format!("the address of {name} is {address}: write it as host:port")
            })?;
            // One node an owner: faults are counted in owners, and consensus counts nodes.
            let labels = [("name", name), ("owner", owner), ("address", address)].map(|(k, v)| (k, v.as_ref()));
            for (field, value) in labels.into_iter().chain([("key", key.as_ref())]) {
                Invalid::unless(taken.insert((field, value)), || {
                    format!("{name} has the same {field} as another node: each node needs its own")
                })?;
            }
        }
        Ok(())
    }

    pub(crate) fn hash_into(&self, hasher: &mut Hasher) {
        hasher.number(self.epoch).number(self.rules.into()).number(self.members.len() as u64);
        for member in &self.members {
            hasher.bytes(&member.name).bytes(&member.owner).bytes(member.key).bytes(&member.address);
        }
    }
}

impl Member {
    /// The address's parts, an IPv6 host without its brackets.
    pub fn host_and_port(&self) -> Option<(&str, u16)> {
        let (host, port) = self.address.as_str().rsplit_once(':')?;
        let host = host.trim_start_matches('[').trim_end_matches(']');
        let plain = !host.is_empty() && host.chars().all(|c| c.is_ascii_alphanumeric() || "-._:".contains(c));
        Some((host, port.parse().ok().filter(|port| plain && *port != 0)?))
    }
}
