//! Why something was not accepted.

use schemars::JsonSchema;
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

/// The ledger's or a node's answer to a command that it will not carry out.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema, thiserror::Error)]
#[error("{detail}")]
pub struct Refusal {
    pub code: RefusalCode,
    /// The cause and the fix. It may quote the sender's text, so it never enters the log.
    pub detail: String,
}

impl Refusal {
    pub fn new(code: RefusalCode, detail: impl Into<String>) -> Self {
        Self { code, detail: detail.into() }
    }

    /// Refuses with `code` and `detail` unless `holds`.
    pub fn unless(holds: bool, code: RefusalCode, detail: impl FnOnce() -> String) -> Result<(), Self> {
        if holds { Ok(()) } else { Err(Self::new(code, detail())) }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub enum RefusalCode {
    Invalid,
    TooLarge,
    Unauthenticated,
    Forbidden,
    NotFound,
    Conflict,
    Expired,
    Replayed,
    TooFewValidators,
    RateLimited,
    Busy,
    Unavailable,
    /// A round at the stakes that were asked for reached no verdict, and one from lower stakes stands.
    Inconclusive,
}

/// A value that breaks a rule of its type. The text names the cause and the fix.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{0}")]
pub struct Invalid(String);

impl Invalid {
    pub fn new(detail: impl Into<String>) -> Self {
        Self(detail.into())
    }

    /// Fails with `detail` unless `holds`.
    pub fn unless(holds: bool, detail: impl FnOnce() -> String) -> Result<(), Self> {
        if holds { Ok(()) } else { Err(Self(detail())) }
    }
}

impl From<Invalid> for Refusal {
    fn from(invalid: Invalid) -> Self {
        Self::new(RefusalCode::Invalid, invalid.0)
    }
}

/// Parses JSON, naming the field at fault.
pub fn from_json<T: DeserializeOwned>(json: &[u8]) -> Result<T, Invalid> {
    serde_json::from_slice(json).map_err(|plain| {
        // Tracking the path costs an allocation a field, so only a failure pays for it.
        let tracked = serde_path_to_error::deserialize::<_, T>(&mut serde_json::Deserializer::from_slice(json));
        Invalid(tracked.err().map_or_else(|| plain.to_string(), |error| error.to_string()))
    })
}
