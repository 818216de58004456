//! How a testnet's node may misbehave.

use std::sync::Arc;

use credence_judges::Inverted;
use credence_node::Hooks;
use serde::{Deserialize, Serialize};

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Conduct {
    #[default]
    Honest,
    /// Its validator inverts its judges' answers.
    Lying,
}

credence_protocol::words!(Conduct);

impl Conduct {
    pub(crate) fn hooks(self) -> Hooks {
        match self {
            Self::Honest => Hooks::default(),
            Self::Lying => Hooks { judge: Some(|panel| Arc::new(Inverted(panel))), ..Hooks::default() },
        }
    }
}
