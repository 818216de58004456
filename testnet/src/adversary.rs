//! How a testnet's node may misbehave.

use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::{Duration, Instant};

use anyhow::Result;
use clap::ValueEnum;
use credence_judges::Inverted;
use credence_node::{Home, Hooks};
use credence_pbft::{Message, To};
use credence_protocol::{Digest, PublicKey, SecretKey};
use credence_sim::{Adversary, Attack};
use serde::{Deserialize, Serialize};

/// In a corruptible node's home: the name of an attack and a seed, or nothing.
const ORDERS: &str = "attack";
/// Soon enough that a fault starts when it is meant to, without a read of the file for every message.
const READ_ORDERS_EVERY: Duration = Duration::from_millis(50);

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Conduct {
    #[default]
    Honest,
    /// Its validator inverts its judges' answers.
    Lying,
    /// It takes up one of the simulator's attacks when ordered to. It needs no restart, so a primary stays primary.
    Corruptible,
}

credence_protocol::words!(Conduct);

impl Conduct {
    pub(crate) fn hooks(self, home: &Home) -> Result<Hooks> {
        Ok(match self {
            Self::Honest => Hooks::default(),
            Self::Lying => Hooks { judge: Some(|panel| Arc::new(Inverted(panel))), ..Hooks::default() },
            Self::Corruptible => {
                let mut traitor = Traitor::new(home)?;
                Hooks { outgoing: Some(Box::new(move |to, message| traitor.rewrite(to, message))), ..Hooks::default() }
            }
        })
    }
}

/// Has the corruptible node in `home` run an attack with a seed, or none.
pub(crate) fn order(home: &Path, attack: Option<(Attack, u64)>) -> Result<()> {
    let orders = attack.map(|(attack, seed)| format!("{} {seed}", name_of(attack))).unwrap_or_default();
    Ok(credence_secrets::write_private(&home.join(ORDERS), orders.as_bytes())?)
}

pub(crate) fn name_of(attack: Attack) -> String {
    attack.to_possible_value().map(|value| value.get_name().into()).unwrap_or_default()
}

struct Traitor {
    path: PathBuf,
    hive: Digest,
    key: SecretKey,
    peers: Vec<PublicKey>,
    read: Instant,
    orders: String,
    adversary: Option<Adversary>,
}

impl Traitor {
    fn new(home: &Home) -> Result<Self> {
        let (network, key, path) = (home.network()?, home.node_key().clone(), home.folder().join(ORDERS));
        let peers = network.latest().members.iter().map(|it| it.key).filter(|peer| *peer != key.public()).collect();
        Ok(Self {
            path,
            hive: network.hive(),
            key,
            peers,
            read: Instant::now(),
            orders: String::new(),
            adversary: None,
        })
    }

    fn rewrite(&mut self, to: To, message: Message) -> Vec<(To, Message)> {
        if self.read.elapsed() >= READ_ORDERS_EVERY {
            self.read_orders();
        }
        let Some(adversary) = &mut self.adversary else { return vec![(to, message)] };
        let sends = adversary.rewrite(vec![(to, message)], &self.peers);
        sends.into_iter().map(|(peer, message)| (To::One(peer), message)).collect()
    }

    fn read_orders(&mut self) {
        self.read = Instant::now();
        let orders = std::fs::read_to_string(&self.path).unwrap_or_default();
        if orders != self.orders {
            tracing::warn!(orders, "changing conduct");
            self.adversary = orders.split_once(' ').and_then(|(attack, seed)| {
                let (attack, seed) = (Attack::from_str(attack, false).ok()?, seed.parse().ok()?);
                Some(Adversary::new(attack, self.hive, Arc::new(self.key.clone()), seed))
            });
            self.orders = orders;
        }
    }
}
