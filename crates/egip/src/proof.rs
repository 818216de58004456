//! What a hive can prove of its log. With no leaves a proof is EGIP's chain summary, with one it shows that an event
//! exists, and with a run of them it is a chain segment.

use base64::Engine as _;
use base64::prelude::BASE64_STANDARD;
use credence_protocol::federation::{Enclosure, FederationEvent};
use credence_protocol::{
    Certified, Digest, Event, EventKind, Invalid, Network, NetworkError, Timestamp, check_format, codec, merkle,
};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::ForkEvidence;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Proof {
    pub format: u32,
    pub certified: Certified,
    /// The changes of membership before that checkpoint that the receiver lacks.
    pub changes: Vec<Certified>,
    /// The last leaf of the log that the receiver holds. Its path also gives the root of that shorter log, and so
    /// proves the two consistent.
    pub link: Option<Leaf>,
    pub leaves: Vec<Leaf>,
    pub enclosures: Vec<Enclosure>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Leaf {
    pub index: u64,
    pub shown: Shown,
    pub path: Vec<Digest>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub enum Shown {
    Event(String),
    /// For an event that is none of the receiver's business.
    Hash(Digest),
}

/// A sound proof, set against what was already held.
pub struct Examined {
    /// The pinned network with the changes that the proof adds, if it adds any.
    pub network: Option<Network>,
    /// Whether its log is shown to hold all of the one that was held.
    pub extends: bool,
}

pub enum Flaw {
    /// It is wrong in itself, so whoever sent it is faulty.
    Unsound(Invalid),
    /// It rests on a change of membership that it does not carry.
    Gap,
    Fork(Box<ForkEvidence>),
}

impl Proof {
    /// Changes of membership in one proof. A hive that lacks more gets them over several.
    pub const CHANGES: usize = 4;
    /// Leaves that a peer may ask for at once.
    pub const SEGMENT: u64 = 32;

    pub fn encode(&self) -> String {
        BASE64_STANDARD.encode(codec::encode(self))
    }

    pub fn decode(text: &str) -> Result<Self, Invalid> {
        let malformed = |error: &dyn std::fmt::Display| Invalid::new(format!("the certificate is malformed: {error}"));
        let bytes = BASE64_STANDARD.decode(text).map_err(|error| malformed(&error))?;
        check_format("the certificate", bytes.first().map_or(0, |format| u32::from(*format)))?;
        codec::decode(&bytes).map_err(|error| malformed(&error))
    }

    /// Checks it against the `pinned` network, and against `held`, the latest checkpoint accepted from that hive.
    pub fn examine(&self, pinned: &Network, held: Option<&Certified>) -> Result<Examined, Flaw> {
        let unsound = |error: &dyn std::fmt::Display| {
            Flaw::Unsound(Invalid::new(format!("the certificate is not sound: {error}")))
        };
        if self.changes.len() > Self::CHANGES {
            return Err(unsound(&"it has too many changes of membership"));
        }
        let mut followed = None::<Network>;
        for certified in self.changes.iter().chain([&self.certified]) {
            let (network, checkpoint) = (followed.as_ref().unwrap_or(pinned), &certified.checkpoint);
            if checkpoint.epoch > network.latest().epoch {
                return Err(Flaw::Gap);
            }
            network.check(certified).map_err(|error| unsound(&error))?;
            let end = network.changes().iter().find(|end| end.checkpoint.epoch == checkpoint.epoch);
            for known in end.into_iter().chain(held) {
                ForkEvidence::between(network, known, certified, None)
                    .map_or(Ok(()), |it| Err(Flaw::Fork(it.into())))?;
            }
            if end.is_none() && checkpoint.next.is_some() {
                let network = followed.get_or_insert_with(|| pinned.clone());
                network.follow(certified).map_err(|error: NetworkError| unsound(&error))?;
            }
        }
        if let Some(leaf) = self.link.iter().chain(&self.leaves).find(|leaf| !leaf.is_in(&self.certified)) {
            return Err(unsound(&format!("event {} is not in the log that the nodes signed", leaf.index)));
        }
        let Some(held) = held else { return Ok(Examined { network: followed, extends: true }) };
        let network = followed.as_ref().unwrap_or(pinned);
        if let Some(evidence) = ForkEvidence::between(network, held, &self.certified, self.link.as_ref()) {
            return Err(Flaw::Fork(evidence.into()));
        }
        let size = held.checkpoint.log_size;
        let is_linked = self.link.as_ref().is_some_and(|link| link.index + 1 == size);
        Ok(Examined { network: followed, extends: size == 0 || is_linked })
    }
}

impl Leaf {
    pub fn hash(&self) -> Digest {
        match &self.shown {
            Shown::Event(json) => merkle::leaf_hash(json.as_bytes()),
            Shown::Hash(hash) => *hash,
        }
    }

    pub fn json(&self) -> Option<&str> {
        if let Shown::Event(json) = &self.shown { Some(json) } else { None }
    }

    pub fn event(&self) -> Option<Event> {
        serde_json::from_str(self.json()?).ok()
    }

    pub fn federation_event(&self) -> Option<(Timestamp, FederationEvent)> {
        let Event { what: EventKind::Federation(event), time, .. } = self.event()? else { return None };
        Some((time, event))
    }

    pub fn hidden(self) -> Self {
        Self { shown: Shown::Hash(self.hash()), ..self }
    }

    pub(crate) fn is_in(&self, certified: &Certified) -> bool {
        let checkpoint = &certified.checkpoint;
        merkle::root_from_proof(self.hash(), self.index, checkpoint.log_size, &self.path) == Some(checkpoint.log_root)
    }
}
