//! What one hive's admins hand another's: the network to pin, and where its nodes listen for peers.

use std::collections::BTreeMap;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::{FORMAT, Invalid, Member, Name, Network, NetworkError, limits, parse_versioned};

/// A node listens for other hives this far above the port of its own hive.
const PORT_OFFSET: u16 = 50;

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Invitation {
    pub format: u32,
    /// `network.json`, as a string.
    pub network: String,
    /// By node, as `host:port`, for those that are not at their [`usual_address`].
    pub addresses: BTreeMap<Name, Name>,
}

/// Where a node at `host` and `port` listens for other hives, unless told otherwise.
pub fn usual_address<H>((host, port): (H, u16)) -> Option<(H, u16)> {
    Some((host, port.checked_add(PORT_OFFSET)?))
}

impl Invitation {
    pub fn new(network: &Network, addresses: BTreeMap<Name, Name>) -> Self {
        let network = serde_json::from_str::<Value>(&network.to_json()).expect("a network is JSON").to_string();
        Self { format: FORMAT, network, addresses }
    }

    /// Reads an invitation, or a bare `network.json`.
    pub fn parse(json: &[u8]) -> Result<Self, NetworkError> {
        if parse_versioned::<Value>("the invitation", json)?.get("genesis").is_some() {
            return Ok(Self::new(&Network::parse(json)?, BTreeMap::new()));
        }
        Ok(parse_versioned("the invitation", json)?)
    }

    /// The network in an invitation, or in a bare `network.json`.
    pub fn network_in(json: &[u8]) -> Result<Network, NetworkError> {
        if parse_versioned::<Value>("the network file", json)?.get("network").is_some() {
            return parse_versioned::<Self>("the invitation", json)?.network();
        }
        Network::parse(json)
    }

    /// Checks all of it, and returns its network.
    pub fn network(&self) -> Result<Network, NetworkError> {
        crate::check_format("the invitation", self.format)?;
        let network = Network::parse(self.network.as_bytes())?;
        Invalid::unless(self.addresses.len() <= limits::NODES, || {
            "it has more addresses than a hive has nodes".into()
        })?;
        for (node, address) in &self.addresses {
            let member = network.latest().by_name(node);
            let member =
                member.ok_or_else(|| Invalid::new(format!("it has an address for {node}, which is no node")))?;
            Invalid::unless(Member { address: address.clone(), ..member.clone() }.host_and_port().is_some(), || {
                format!("the address of {node} is {address}: write it as host:port")
            })?;
        }
        Ok(network)
    }
}
