//! A ledger of four nodes whose blocks are certified at once.

use std::time::Duration;

use credence_ledger::{Executed, Ledger, certified};
use credence_protocol::api::Receipt;
use credence_protocol::{Certified, Digest, Envelope, Network, OrderedBlock, Signature, Timestamp};
use credence_sim::cast::{self, Holder};
use credence_store::Memory;

pub struct Books {
    pub ledger: Ledger,
    pub store: Memory,
    pub network: Network,
    pub time: Timestamp,
    /// The latest belief that the ledger took.
    pub belief: Digest,
}

impl Books {
    pub fn new() -> Self {
        let (network, mut store) = (cast::network(4, 2).clone(), Memory::default());
        store.apply(&credence_ledger::genesis(&network).expect("the genesis is sound"));
        Self { ledger: open(&store, &network), store, network, time: cast::dawn(), belief: Digest::ZERO }
    }

    /// Executes a block that holds these commands once from each signer. The ledger checks no signature.
    pub fn execute(&mut self, signers: &[Holder], commands: &[u8]) -> Executed {
        let (hive, height) = (self.network.hive(), self.ledger.head().height + 1);
        let expires = self.time + Duration::from_secs(60);
        let head = format!(r#"{{"hive":"{hive}","expires":"{expires}","nonce":{height},"commands":["#);
        let payload = [head.as_bytes(), commands, b"]}"].concat();
        let envelope =
            |by: &Holder| Envelope::from_parts(cast::key(*by).public(), Signature([0; 64]), payload.clone().into());
        let block = OrderedBlock {
            height,
            time: self.time,
            chain: Digest::ZERO,
            envelopes: signers.iter().map(envelope).collect(),
        };

        let [executed, after_restart] = [&mut self.ledger, &mut open(&self.store, &self.network)]
            .map(|ledger| ledger.execute(&self.store, &self.network, &block).expect("no command stops a block"));
        assert_eq!(executed.checkpoint, after_restart.checkpoint, "a restart changes no result");
        self.store.apply(&executed.writes);
        for receipt in executed.effects.receipts.iter().flat_map(|(_, receipts)| receipts).flatten() {
            if let Receipt::Submitted { id, .. } = receipt {
                self.belief = *id;
            }
        }
        executed
    }

    /// Has the members of the block's epoch sign it. False if too few of their keys are known.
    pub fn certify(&mut self, executed: &Executed) -> bool {
        let keys = (0..8).map(|node| cast::key(Holder::Node(node)));
        let members = keys.filter(|key| self.network.latest().by_key(&key.public()).is_some());
        let signatures: Vec<_> = members.map(|key| executed.checkpoint.endorse(key)).collect();
        if signatures.len() < self.network.latest().quorum() {
            return false;
        }
        let (certified, mut writes) =
            (Certified { checkpoint: executed.checkpoint.clone(), signatures }, Default::default());
        certified::save(&certified, &mut writes);
        self.store.apply(&writes);
        if certified.checkpoint.next.is_some() {
            self.network.follow(&certified).expect("the ledger names only sound memberships");
        }
        true
    }
}

fn open(store: &Memory, network: &Network) -> Ledger {
    Ledger::open(store, network.hive()).ok().flatten().expect("a ledger can always read what it wrote")
}
