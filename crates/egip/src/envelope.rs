//! One signed message from one hive to another.

use std::fmt;
use std::time::Duration;

use credence_protocol::federation::uri;
use credence_protocol::{Digest, Invalid, PublicKey, Refusal, RefusalCode, SecretKey, Signature, Timestamp, from_json};
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use serde_json::Value;
use uuid::Uuid;

use crate::canonical;
use crate::payload::Payload;

pub const VERSION: u32 = 1;

/// An envelope outlasts an outage of a day, with an hour to spare.
const OLDEST: Duration = Duration::from_secs(25 * 3600);
/// How far two hives' clocks may differ.
const FURTHEST_AHEAD: Duration = Duration::from_secs(300);
const NANOS_A_MILLISECOND: i64 = 1_000_000;

/// EGIP defines what is signed and no layout, so this one is Credence's own.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Envelope {
    pub protocol_version: u32,
    pub id: Id,
    pub from: String,
    pub to: String,
    #[serde(rename = "type")]
    pub kind: Kind,
    timestamp_nanos: Nanos,
    pub in_reply_to: Option<Id>,
    pub payload: Value,
    /// Which of the sending hive's nodes signed.
    pub signer: PublicKey,
    pub signature: Signature,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Kind {
    Hello,
    Message,
    Receipt,
    Proof,
    Treaty,
    AuthorityRequest,
    Discover,
}

/// A UUID, written in lower case.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(try_from = "String", into = "String")]
pub struct Id(pub [u8; 16]);

/// A string in JSON, since a float would round it.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(try_from = "String", into = "String")]
struct Nanos(i64);

impl Envelope {
    /// With room left for the command in which a node wraps one.
    pub const BYTES: usize = 120 << 10;

    pub fn sign(
        key: &SecretKey,
        id: Id,
        (from, to): (&Digest, &Digest),
        now: Timestamp,
        in_reply_to: Option<Id>,
        payload: &Payload,
    ) -> Self {
        let unsigned = Self {
            protocol_version: VERSION,
            id,
            from: uri(from),
            to: uri(to),
            kind: payload.kind(),
            timestamp_nanos: Nanos(now.millis().saturating_mul(NANOS_A_MILLISECOND)),
            in_reply_to,
            payload: serde_json::to_value(payload).expect("a payload has only string keys"),
            signer: key.public(),
            signature: Signature([0; 64]),
        };
        unsigned.signed_by(key)
    }

    /// Signs it as it now stands.
    pub fn signed_by(self, key: &SecretKey) -> Self {
        Self { signer: key.public(), signature: key.sign(self.canonical().as_bytes()), ..self }
    }

    pub fn parse(json: &[u8]) -> Result<Self, Invalid> {
        Invalid::unless(json.len() <= Self::BYTES, || format!("an envelope is at most {} bytes", Self::BYTES))?;
        from_json(json).map_err(|error| Invalid::new(format!("the envelope is malformed: {error}")))
    }

    pub fn to_json(&self) -> String {
        serde_json::to_string(self).expect("an envelope has only string keys")
    }

    /// The text that is signed.
    pub fn canonical(&self) -> String {
        let Self { protocol_version, id, from, to, kind, timestamp_nanos: Nanos(nanos), .. } = self;
        let kind = format!("{kind:?}").to_ascii_lowercase();
        let answers = self.in_reply_to.map(String::from).unwrap_or_default();
        format!("{protocol_version}|{id}|{from}|{to}|{kind}|{nanos}|{answers}|{}", canonical::json(&self.payload))
    }

    pub fn check_signature(&self) -> Result<(), Refusal> {
        let holds = self.signer.verifies(self.canonical().as_bytes(), &self.signature);
        Refusal::unless(holds, RefusalCode::Unauthenticated, || {
            "the envelope's signature does not match it: it was altered or forged".into()
        })
    }

    /// Checks that it is meant for `hive`, and for now. Whether it came before is the caller's question.
    pub fn check_delivery(&self, hive: &Digest, now: Timestamp) -> Result<(), Refusal> {
        Invalid::unless(self.protocol_version == VERSION, || {
            format!("the envelope is of EGIP version {}, and this hive speaks {VERSION}", self.protocol_version)
        })?;
        Refusal::unless(self.to == uri(hive), RefusalCode::Forbidden, || {
            format!("the envelope is addressed to another hive, and this is {}", uri(hive))
        })?;
        Refusal::unless((now - OLDEST..=now + FURTHEST_AHEAD).contains(&self.time()), RefusalCode::Expired, || {
            format!(
                "the envelope is dated {}, over 25 hours before or 5 minutes after {now}: check the clocks",
                self.time()
            )
        })
    }

    /// The hive that it claims to come from.
    pub fn sender(&self) -> Result<Digest, Invalid> {
        let hive = self.from.strip_prefix("eg://").and_then(|id| id.parse().ok()).filter(|id| uri(id) == self.from);
        hive.ok_or_else(|| Invalid::new("the envelope's `from` is not eg:// and a hive's id"))
    }

    pub fn time(&self) -> Timestamp {
        Timestamp::from_millis(self.timestamp_nanos.0 / NANOS_A_MILLISECOND)
    }

    /// Its id must be remembered until then.
    pub fn expires(&self) -> Timestamp {
        self.time() + OLDEST
    }

    pub fn open(&self) -> Result<Payload, Invalid> {
        Ok(match self.kind {
            Kind::Hello => Payload::Hello(self.read()?),
            Kind::Message => Payload::Message(self.read()?),
            Kind::Receipt => Payload::Receipt(self.read()?),
            Kind::Proof => Payload::Proof(self.read()?),
            Kind::Treaty => Payload::Treaty(self.read()?),
            Kind::AuthorityRequest => Payload::AuthorityRequest(self.read()?),
            Kind::Discover => Payload::Discover(self.read()?),
        })
    }

    fn read<T: DeserializeOwned>(&self) -> Result<T, Invalid> {
        T::deserialize(&self.payload).map_err(|error| Invalid::new(format!("the payload is malformed: {error}")))
    }
}

impl Id {
    /// A version 4 UUID.
    pub fn from_random(bytes: [u8; 16]) -> Self {
        Self(uuid::Builder::from_random_bytes(bytes).into_uuid().into_bytes())
    }
}

impl fmt::Display for Id {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        Uuid::from_bytes(self.0).fmt(f)
    }
}

impl From<Id> for String {
    fn from(id: Id) -> Self {
        id.to_string()
    }
}

impl TryFrom<String> for Id {
    type Error = uuid::Error;

    fn try_from(text: String) -> Result<Self, Self::Error> {
        Uuid::try_parse(&text).map(|id| Self(id.into_bytes()))
    }
}

impl From<Nanos> for String {
    fn from(nanos: Nanos) -> Self {
        nanos.0.to_string()
    }
}

impl TryFrom<String> for Nanos {
    type Error = std::num::ParseIntError;

    fn try_from(text: String) -> Result<Self, Self::Error> {
        text.parse().map(Self)
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    /// Nine envelopes that EGIP's Go reference implementation signed, with their key.
    fn vectors() -> (SecretKey, Vec<(Envelope, String)>) {
        let file: Value = serde_json::from_str(include_str!("../data/vectors.json")).unwrap();
        let seed: Digest = file["ed25519_seed_hex"].as_str().unwrap().parse().unwrap();
        let read = |vector: &Value| {
            let mut envelope = vector["envelope"].clone();
            envelope["signer"] = file["public_key_hex"].clone();
            envelope["signature"] = vector["signature_hex"].clone();
            (Envelope::parse(envelope.to_string().as_bytes()).unwrap(), vector["canonical"].as_str().unwrap().into())
        };
        (SecretKey::from_seed(seed.0), file["vectors"].as_array().unwrap().iter().map(read).collect())
    }

    #[test]
    fn the_reference_envelopes_verify_and_sign_to_the_same_bytes() {
        let (key, vectors) = vectors();
        assert_eq!(vectors.len(), 9);
        for (envelope, canonical) in vectors {
            assert_eq!(envelope.canonical(), canonical);
            assert_eq!(envelope.check_signature(), Ok(()));
            // Through the typed payload, so that its fields and their absence are checked too.
            let payload = serde_json::to_value(envelope.open().unwrap()).unwrap();
            assert_eq!(Envelope { payload, ..envelope.clone() }.signed_by(&key).signature, envelope.signature);
            assert!(Envelope { to: "eg://gamma.example".into(), ..envelope }.check_signature().is_err());
        }
    }

    #[test]
    fn empty_lists_are_left_out_only_at_the_top() {
        let payload = json!({"terms": [], "cgers": null, "content": {"results": [], "n": -1e21, "s": "\u{2029}\n"}});
        assert_eq!(canonical::json(&payload), r#"{"content":{"n":-1e+21,"results":[],"s":"\u2029\n"}}"#);
    }
}
