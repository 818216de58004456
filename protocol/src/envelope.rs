//! One signer's commands under one signature, framed as DSSE so that any language can sign them.

mod packed;

use std::sync::{Arc, OnceLock};

use base64::Engine as _;
use base64::prelude::BASE64_STANDARD;
use bytes::Bytes;
use schemars::JsonSchema;
use serde::{Deserialize, Deserializer, Serialize, Serializer};
use serde_json::value::RawValue;

use crate::{
    Command, Digest, Hasher, Invalid, PublicKey, Refusal, RefusalCode, SecretKey, Signature, Timestamp, limits,
};

const PAYLOAD_TYPE: &str = "application/vnd.credence.commands.v1+json";

/// Signed bytes, cheap to clone. Holding one says nothing of its signature: see [`Envelope::check_signature`].
#[derive(Clone, Debug)]
pub struct Envelope(Arc<(Parts, Digest, OnceLock<bool>)>);

#[derive(Debug, PartialEq, Serialize, Deserialize)]
struct Parts {
    signer: PublicKey,
    signature: Signature,
    payload: Bytes,
}

/// An envelope's payload. Commands stay unparsed, so that a bad one is refused alone.
#[derive(Debug, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Contents<C> {
    pub hive: Digest,
    pub expires: Timestamp,
    /// Tells apart envelopes that are otherwise the same, since each takes effect only once.
    #[serde(default)]
    pub nonce: u64,
    pub commands: C,
}

#[derive(Debug, PartialEq, Eq, thiserror::Error)]
pub enum EnvelopeError {
    #[error("the envelope's payload is {0} bytes, over the limit of {limit}: split it", limit = limits::ENVELOPE_BYTES)]
    TooLarge(usize),
    #[error("the envelope's signature does not match its payload and key")]
    BadSignature,
}

impl Envelope {
    /// Signs `commands`, which serialise as a JSON list of [`Command`]s.
    pub fn sign(key: &SecretKey, contents: &Contents<impl Serialize>) -> Self {
        Self::sign_payload(key, serde_json::to_vec(contents).expect("commands have only string keys"))
    }

    /// The same in a shorter form, if the commands are all ballots and submissions. Only nodes pass that form to each other.
    pub fn sign_briefly(key: &SecretKey, contents: &Contents<&[Command]>) -> Self {
        packed::pack(contents).map_or_else(|| Self::sign(key, contents), |payload| Self::sign_payload(key, payload))
    }

    pub fn sign_payload(key: &SecretKey, payload: Vec<u8>) -> Self {
        let signature = key.sign(&pre_authentication(PAYLOAD_TYPE, &payload));
        let envelope = Self::from_parts(key.public(), signature, payload.into());
        envelope.0.2.get_or_init(|| true);
        envelope
    }

    pub fn from_parts(signer: PublicKey, signature: Signature, payload: Bytes) -> Self {
        let digest = Hasher::new("credence envelope v1").bytes(signer).bytes(&payload).finish();
        Self(Arc::new((Parts { signer, signature, payload }, digest, OnceLock::new())))
    }

    /// Covers the signer and the payload, so signing the same payload again does not make a new envelope.
    pub fn digest(&self) -> Digest {
        self.0.1
    }

    pub fn signer(&self) -> PublicKey {
        self.0.0.signer
    }

    pub fn signature(&self) -> Signature {
        self.0.0.signature
    }

    pub fn payload(&self) -> &[u8] {
        &self.0.0.payload
    }

    /// The most that it takes in the codec.
    pub fn size(&self) -> usize {
        self.payload().len() + (1 + 32) + (1 + 64) + 5
    }

    /// Checks the size and the signature. It needs no state: who the signer is, is the ledger's question.
    /// Clones share the answer, so only the first check costs anything.
    pub fn check_signature(&self) -> Result<(), EnvelopeError> {
        if self.payload().len() > limits::ENVELOPE_BYTES {
            return Err(EnvelopeError::TooLarge(self.payload().len()));
        }
        let verify = || self.signer().verifies(&pre_authentication(PAYLOAD_TYPE, self.payload()), &self.signature());
        self.0.2.get_or_init(verify).then_some(()).ok_or(EnvelopeError::BadSignature)
    }

    /// Parses a JSON payload and checks that it is meant for `hive`. Parse each command with [`Command::parse`].
    pub fn contents(&self, hive: &Digest) -> Result<Contents<Vec<&RawValue>>, Invalid> {
        Contents::checked(serde_json::from_slice(self.payload()), hive)
    }

    /// The same for either form, with each command or what is wrong with it.
    pub fn commands(&self, hive: &Digest) -> Result<Contents<Vec<Result<Command, Invalid>>>, Invalid> {
        Ok(match packed::unpack(self.payload()) {
            Some(contents) => Contents::checked(contents, hive)?,
            None => self.contents(hive)?.map(Command::parse),
        })
    }
}

impl<T> Contents<Vec<T>> {
    fn checked(read: Result<Self, impl std::fmt::Display>, hive: &Digest) -> Result<Self, Invalid> {
        let contents = read.map_err(|error| Invalid::new(format!("the envelope's payload is malformed: {error}")))?;
        Invalid::unless(contents.hive == *hive, || {
            format!("the envelope is signed for the hive {:.12}, and this is {hive:.12}", contents.hive)
        })?;
        Invalid::unless((1..=limits::ENVELOPE_COMMANDS).contains(&contents.commands.len()), || {
            format!("an envelope holds 1 to {} commands, not {}", limits::ENVELOPE_COMMANDS, contents.commands.len())
        })?;
        Ok(contents)
    }

    /// The same contents, with `each` of the commands changed.
    pub fn map<U>(self, each: impl FnMut(T) -> U) -> Contents<Vec<U>> {
        let Self { hive, expires, nonce, commands } = self;
        Contents { hive, expires, nonce, commands: commands.into_iter().map(each).collect() }
    }
}

impl<C> Contents<C> {
    pub fn check_expiry(&self, now: Timestamp) -> Result<(), Refusal> {
        Refusal::unless((now..=now + limits::ENVELOPE_LIFETIME).contains(&self.expires), RefusalCode::Expired, || {
            format!(
                "the envelope expires at {}, not within the hour after {now}: check your clock, and sign again",
                self.expires
            )
        })
    }
}

impl Command {
    pub fn parse(json: &RawValue) -> Result<Self, Invalid> {
        Invalid::unless(json.get().len() <= limits::COMMAND_BYTES, || {
            format!("a command is at most {} bytes, and this one is {}", limits::COMMAND_BYTES, json.get().len())
        })?;
        crate::from_json(json.get().as_bytes())
    }
}

impl PartialEq for Envelope {
    fn eq(&self, other: &Self) -> bool {
        self.0.0 == other.0.0
    }
}

impl Eq for Envelope {}

impl Serialize for Envelope {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        self.0.0.serialize(serializer)
    }
}

impl<'de> Deserialize<'de> for Envelope {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        Parts::deserialize(deserializer).map(|parts| Self::from_parts(parts.signer, parts.signature, parts.payload))
    }
}

/// DSSE's pre-authentication encoding: the bytes that are signed.
pub(crate) fn pre_authentication(payload_type: &str, payload: &[u8]) -> Vec<u8> {
    [format!("DSSEv1 {} {payload_type} {} ", payload_type.len(), payload.len()).as_bytes(), payload].concat()
}

/// An envelope as it travels over HTTP.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Dsse {
    #[schemars(extend("const" = PAYLOAD_TYPE))]
    payload_type: String,
    /// In base64, the JSON of `{"hive", "expires", "nonce", "commands"}`.
    payload: String,
    signatures: [DsseSignature; 1],
}

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
struct DsseSignature {
    keyid: PublicKey,
    sig: String,
}

impl From<&Envelope> for Dsse {
    fn from(envelope: &Envelope) -> Self {
        Self {
            payload_type: PAYLOAD_TYPE.into(),
            payload: BASE64_STANDARD.encode(envelope.payload()),
            signatures: [DsseSignature { keyid: envelope.signer(), sig: BASE64_STANDARD.encode(envelope.signature()) }],
        }
    }
}

impl TryFrom<Dsse> for Envelope {
    type Error = Invalid;

    fn try_from(Dsse { payload_type, payload, signatures: [signed] }: Dsse) -> Result<Self, Invalid> {
        Invalid::unless(payload_type == PAYLOAD_TYPE, || format!("payloadType must be {PAYLOAD_TYPE}"))?;
        let decode = |field: &str, text: String| {
            BASE64_STANDARD
                .decode(text)
                .map_err(|error| Invalid::new(format!("{field} is not standard base64: {error}")))
        };
        let signature = decode("sig", signed.sig)?.try_into().map_err(|_| Invalid::new("sig must be 64 bytes"))?;
        Ok(Self::from_parts(signed.keyid, Signature(signature), decode("payload", payload)?.into()))
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::codec;
    use crate::testing::key;

    #[test]
    fn the_signature_covers_the_exact_bytes_in_both_forms() {
        assert_eq!(pre_authentication("a/b", b"hello"), b"DSSEv1 3 a/b 5 hello");
        let contents = Contents { hive: Digest::ZERO, expires: Timestamp::ZERO, nonce: 1, commands: [Command::Tick] };
        let envelope = Envelope::sign(&key(0), &contents);
        assert!((envelope.size() - 4..=envelope.size()).contains(&codec::encode(&envelope).len()));
        assert_eq!(codec::decode::<Envelope>(&codec::encode(&envelope)).unwrap(), envelope);
        assert_eq!(Envelope::try_from(Dsse::from(&envelope)).unwrap().check_signature(), Ok(()));
        assert!(envelope.contents(&Digest([1; 32])).unwrap_err().to_string().contains("signed for the hive"));

        let padded = [envelope.payload(), b" "].concat();
        let altered = Envelope::from_parts(envelope.signer(), envelope.signature(), padded.into());
        assert_eq!(altered.check_signature(), Err(EnvelopeError::BadSignature));
    }
}
