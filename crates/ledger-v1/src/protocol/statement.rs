//! What a belief says, in the one form that gives it its id.

use std::collections::BTreeMap;
use unicode_normalization::UnicodeNormalization;

use serde::{Deserialize, Deserializer, Serialize};

use crate::protocol::{Digest, Hasher, Invalid, Name, Timestamp, limits};

/// A normalised belief. Make one with [`crate::protocol::Submission::statement`].
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Statement {
    /// The free text, or for a claim the text derived from it.
    pub content: String,
    pub claim: Option<Claim>,
    pub scope: Name,
    /// Holds `domain` unless that is `general`.
    pub context: BTreeMap<Name, String>,
    pub valid_from: Option<Timestamp>,
    pub valid_until: Option<Timestamp>,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Claim {
    pub subject: String,
    pub predicate: String,
    #[serde(deserialize_with = "scalar_text")]
    pub value: String,
}

impl Claim {
    pub fn normalised(&self) -> Self {
        Self { subject: normalise(&self.subject), predicate: normalise(&self.predicate), value: normalise(&self.value) }
    }

    pub fn text(&self) -> String {
        [self.subject.as_str(), &self.predicate, &self.value].join(" ")
    }
}

impl Statement {
    pub fn id(&self) -> Digest {
        let mut hasher = self.hash_words("credence belief v1");
        hasher.number(self.context.len() as u64);
        for (key, value) in &self.context {
            hasher.bytes(key).bytes(value);
        }
        for time in [self.valid_from, self.valid_until] {
            hasher.bytes(time.map(|time| time.to_string()).unwrap_or_default());
        }
        hasher.finish()
    }

    /// The same for every belief that says the same thing in one scope, whatever its context and period.
    pub fn text_id(&self) -> Digest {
        self.hash_words("credence text v1").finish()
    }

    fn hash_words(&self, purpose: &str) -> Hasher {
        let mut hasher = Hasher::new(purpose);
        hasher.bytes(&self.scope);
        match &self.claim {
            Some(claim) => hasher.bytes("claim").bytes(&claim.subject).bytes(&claim.predicate).bytes(&claim.value),
            None => hasher.bytes("text").bytes(&self.content),
        };
        hasher
    }

    pub fn domain(&self) -> Name {
        self.context.get(&Name::DOMAIN).and_then(|domain| Name::new(domain).ok()).unwrap_or(Name::GENERAL)
    }

    /// Whether some situation falls under both: no context key has two values, and the periods meet.
    pub fn overlaps(&self, other: &Self) -> bool {
        let starts_in_time = |a: &Self, b: &Self| a.valid_from.zip(b.valid_until).is_none_or(|(from, end)| from < end);
        self.context.iter().all(|(key, value)| other.context.get(key).is_none_or(|theirs| theirs == value))
            && starts_in_time(self, other)
            && starts_in_time(other, self)
    }

    /// The same in another environment, or else at ten times the scale; `None` if its context has neither.
    pub fn varied(&self) -> Option<Self> {
        let mut other = self.clone();
        if let Some(environment) = other.context.get_mut("environment") {
            *environment = if environment.eq_ignore_ascii_case("production") { "staging" } else { "production" }.into();
        } else {
            let scale = other.context.get_mut("scale")?;
            let tenfold = scale.parse::<u64>().ok().and_then(|number| number.checked_mul(10));
            *scale = tenfold.map_or_else(|| format!("ten times {scale}"), |number| number.to_string());
        }
        Some(other)
    }

    pub(crate) fn check(&self) -> Result<(), Invalid> {
        Invalid::unless(!self.content.is_empty(), || "`content` is empty: say what is believed".into())?;
        Invalid::unless(self.content.len() <= limits::TEXT_BYTES, || {
            let (length, most) = (self.content.len(), limits::TEXT_BYTES);
            format!("the text is {length} bytes, over the limit of {most}: split it into several beliefs")
        })?;
        if let Some(claim @ Claim { subject, predicate, value }) = &self.claim {
            Invalid::unless(![subject, predicate, value].iter().any(|part| part.is_empty()), || {
                "a claim needs a subject, a predicate and a value, none of them empty".into()
            })?;
            Invalid::unless(self.content == claim.text(), || "a claim's text must be the one derived from it".into())?;
        }
        for (key, value) in &self.context {
            Invalid::unless(value.len() <= limits::CONTEXT_VALUE_BYTES, || {
                format!("the context's {key} is over the limit of {} bytes", limits::CONTEXT_VALUE_BYTES)
            })?;
        }
        Invalid::unless(self.valid_from.zip(self.valid_until).is_none_or(|(from, until)| from < until), || {
            "`valid_from` must be before `valid_until`".into()
        })
    }
}

/// Unicode NFC, with each run of white space folded to one space and none at either end.
pub fn normalise(text: &str) -> String {
    // Not `all`: without an early exit the loop is vectorised.
    let printable = text.bytes().fold(true, |printable, byte| printable & (b' '..=b'~').contains(&byte));
    if printable && !text.contains("  ") {
        return text.trim().into();
    }
    text.nfc().collect::<String>().split_whitespace().collect::<Vec<_>>().join(" ")
}

/// Reads a JSON string, number or boolean as text, since people write `"port": 8080`.
pub(crate) fn scalar_text<'de, D: Deserializer<'de>>(deserializer: D) -> Result<String, D::Error> {
    use serde_json::Value;
    if !deserializer.is_human_readable() {
        return String::deserialize(deserializer);
    }
    match Value::deserialize(deserializer)? {
        Value::String(text) => Ok(text),
        scalar @ (Value::Number(_) | Value::Bool(_)) => Ok(scalar.to_string()),
        _ => Err(serde::de::Error::custom("expected a string, a number or a boolean")),
    }
}
