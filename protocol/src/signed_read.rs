//! How an actor with its own key proves who is reading.

use std::fmt;
use std::str::FromStr;

use crate::envelope::pre_authentication;
use crate::{Digest, Invalid, PublicKey, SecretKey, Signature, Timestamp, limits};

const PAYLOAD_TYPE: &str = "application/vnd.credence.read.v1";

/// The value of an `Authorization` header: `Credence KEY.EXPIRES.SIGNATURE`, good for one path and query.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct SignedRead {
    key: PublicKey,
    expires: Timestamp,
    signature: Signature,
}

impl SignedRead {
    pub const SCHEME: &str = "Credence";

    /// `target` is the request's path and query, exactly as sent.
    pub fn sign(key: &SecretKey, hive: &Digest, target: &str, expires: Timestamp) -> Self {
        Self { key: key.public(), expires, signature: key.sign(&message(hive, target, expires)) }
    }

    /// The key that it claims to be signed with.
    pub fn key(&self) -> &PublicKey {
        &self.key
    }

    pub fn check(&self, hive: &Digest, target: &str, now: Timestamp) -> Result<(), Invalid> {
        Invalid::unless((now..=now + limits::READ_LIFETIME).contains(&self.expires), || {
            let (expires, most) = (self.expires, limits::READ_LIFETIME.as_secs());
            format!("the signature expires at {expires}, not within {most} seconds from {now}: check your clock")
        })?;
        Invalid::unless(self.key.verifies(&message(hive, target, self.expires), &self.signature), || {
            "the signature does not match this hive, path and query".into()
        })
    }
}

fn message(hive: &Digest, target: &str, expires: Timestamp) -> Vec<u8> {
    pre_authentication(PAYLOAD_TYPE, format!("{hive}\n{}\n{target}", expires.millis()).as_bytes())
}

impl fmt::Display for SignedRead {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} {}.{}.{}", Self::SCHEME, self.key, self.expires.millis(), self.signature)
    }
}

impl FromStr for SignedRead {
    type Err = Invalid;

    fn from_str(header: &str) -> Result<Self, Invalid> {
        let parse = || {
            let (_, value) = header.split_once(' ').filter(|(scheme, _)| scheme.eq_ignore_ascii_case(Self::SCHEME))?;
            let (key, rest) = value.split_once('.')?;
            let (expires, signature) = rest.split_once('.')?;
            let expires = Timestamp::from_millis(expires.parse().ok()?);
            Some(Self { key: key.parse().ok()?, expires, signature: signature.parse().ok()? })
        };
        parse()
            .ok_or_else(|| Invalid::new("send `Bearer TOKEN`, or `Credence KEY.EXPIRES.SIGNATURE` for a signed read"))
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::testing::key;

    #[test]
    fn holds_for_one_hive_target_and_period() {
        let (hive, at) = (Digest::ZERO, Timestamp::from_millis);
        let read: SignedRead = SignedRead::sign(&key(0), &hive, "/v1/status", at(400_000)).to_string().parse().unwrap();
        assert_eq!(read.check(&hive, "/v1/status", at(390_000)), Ok(()));
        assert!(read.check(&hive, "/v1/events", at(390_000)).is_err());
        assert!(read.check(&Digest([1; 32]), "/v1/status", at(390_000)).is_err());
        assert!(read.check(&hive, "/v1/status", at(400_001)).is_err());
        assert!(read.check(&hive, "/v1/status", at(0)).is_err());
    }
}
