//! What one hive's admins hand another's: the network to pin, and where its nodes listen for peers.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use crate::protocol::{Invalid, Member, Name, Network, NetworkError, limits};

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Invitation {
    pub format: u32,
    /// `network.json`, as a string.
    pub network: String,
    /// By node, as `host:port`, for those that are not at their [`usual_address`].
    pub addresses: BTreeMap<Name, Name>,
}

impl Invitation {
    /// Checks all of it, and returns its network.
    pub fn network(&self) -> Result<Network, NetworkError> {
        crate::protocol::check_format("the invitation", self.format)?;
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
