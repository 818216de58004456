//! What every tool's arguments share.

use std::borrow::Cow;
use std::time::Duration;

use schemars::generate::SchemaSettings;
use schemars::{JsonSchema, Schema, SchemaGenerator};
use serde::de::{DeserializeOwned, Error};
use serde::{Deserialize, Deserializer};
use serde_json::Value;

/// Arguments whose errors name the field at fault, and whose schema has no `$ref`, which some models' APIs refuse.
pub(crate) struct Flat<T>(pub T);

/// Seconds to wait.
#[derive(Clone, Copy, Deserialize, JsonSchema)]
#[serde(try_from = "u64")]
#[schemars(extend("maximum" = Wait::MOST_SECONDS))]
pub(crate) struct Wait(pub Duration);

impl Wait {
    /// As long as a node holds a request.
    const MOST_SECONDS: u64 = 300;

    /// Well within the minute after which many clients give up on a call.
    pub fn or_usual(wait: Option<Self>) -> Duration {
        wait.map_or(Duration::from_secs(25), |wait| wait.0)
    }

    pub fn or_none(wait: Option<Self>) -> Duration {
        wait.map_or(Duration::ZERO, |wait| wait.0)
    }
}

impl TryFrom<u64> for Wait {
    type Error = String;

    fn try_from(seconds: u64) -> Result<Self, String> {
        let too_long = || format!("wait at most {} seconds, and then ask again", Self::MOST_SECONDS);
        (seconds <= Self::MOST_SECONDS).then(|| Self(Duration::from_secs(seconds))).ok_or_else(too_long)
    }
}

impl<'de, T: DeserializeOwned> Deserialize<'de> for Flat<T> {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let json = Value::deserialize(deserializer)?.to_string();
        credence_protocol::from_json(json.as_bytes()).map(Self).map_err(Error::custom)
    }
}

impl<T: JsonSchema> JsonSchema for Flat<T> {
    fn schema_name() -> Cow<'static, str> {
        T::schema_name()
    }

    fn json_schema(_: &mut SchemaGenerator) -> Schema {
        T::json_schema(&mut SchemaSettings::draft2020_12().with(|it| it.inline_subschemas = true).into_generator())
    }
}
