//! JSON schemas of the types whose JSON is written by hand. Every other type derives its own.

use std::borrow::Cow;

use schemars::{JsonSchema, Schema, SchemaGenerator, json_schema};

use crate::standing::Points;
use crate::{Fraction, Name, Timestamp, Weight, limits};

/// Gives `$name` a schema, written as JSON.
macro_rules! schema {
    ($name:ident, $json:tt) => {
        impl schemars::JsonSchema for $name {
            fn schema_name() -> std::borrow::Cow<'static, str> {
                stringify!($name).into()
            }

            fn json_schema(_: &mut schemars::SchemaGenerator) -> schemars::Schema {
                schemars::json_schema!($json)
            }
        }
    };
}

pub(crate) use schema;

schema!(Name, {"type": "string", "minLength": 1, "maxLength": limits::NAME_BYTES});
schema!(Fraction, {"type": "number", "minimum": 0, "maximum": 1});
schema!(Weight, {"type": "number", "minimum": 0, "maximum": Weight::from_millionths(u32::MAX).to_f64()});
schema!(Points, {"type": "number", "minimum": -Points::MOST, "maximum": Points::MOST});

impl JsonSchema for Timestamp {
    fn schema_name() -> Cow<'static, str> {
        "Timestamp".into()
    }

    fn json_schema(generator: &mut SchemaGenerator) -> Schema {
        if generator.contract().is_serialize() {
            return json_schema!({"type": "string", "format": "date-time"});
        }
        json_schema!({"type": "string", "description": "RFC 3339, or a date alone", "examples": ["2025-01-31"]})
    }
}

/// A value that is read from a string, a number or a boolean, and kept as text.
pub(crate) enum Scalar {}

impl JsonSchema for Scalar {
    fn schema_name() -> Cow<'static, str> {
        "Scalar".into()
    }

    fn inline_schema() -> bool {
        true
    }

    fn json_schema(generator: &mut SchemaGenerator) -> Schema {
        if generator.contract().is_serialize() {
            return json_schema!({"type": "string"});
        }
        json_schema!({"type": ["string", "number", "boolean"]})
    }
}
