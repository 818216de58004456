//! Short labels, and the serde glue for types that are parsed from text.

use std::fmt;
use std::marker::PhantomData;
use std::str::FromStr;

use compact_str::CompactString;
use serde::{Deserialize, Deserializer, Serialize};

use crate::protocol::{Invalid, limits};

/// The name of an actor, node, owner, scope, domain, tag or context key. It is safe to print: it holds no control
/// characters.
#[derive(Clone, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize)]
pub struct Name(CompactString);

impl Name {
    /// The scope of a belief that names none.
    pub const SHARED: Self = Self(CompactString::const_new("shared"));
    /// The domain of a belief that names none.
    pub const GENERAL: Self = Self(CompactString::const_new("general"));
    /// The context key that holds the domain.
    pub const DOMAIN: Self = Self(CompactString::const_new("domain"));

    /// For constants, whose text is known to be a name.
    pub(crate) const fn fixed(text: &'static str) -> Self {
        Self(CompactString::const_new(text))
    }

    pub fn new(text: &str) -> Result<Self, Invalid> {
        Invalid::unless((1..=limits::NAME_BYTES).contains(&text.len()), || {
            format!("a name is 1 to {} bytes long, and this one is {}", limits::NAME_BYTES, text.len())
        })?;
        Invalid::unless(text.trim() == text && !text.contains(char::is_control), || {
            format!("the name {text:?} has a control character, or white space at one end: remove it")
        })?;
        Ok(Self(text.into()))
    }

    pub fn as_str(&self) -> &str {
        &self.0
    }

    /// Folds ASCII letters only, so the result does not depend on a Unicode version.
    pub fn lower_case(&self) -> Self {
        Self(self.0.to_ascii_lowercase())
    }
}

impl FromStr for Name {
    type Err = Invalid;

    fn from_str(text: &str) -> Result<Self, Invalid> {
        Self::new(text)
    }
}

impl AsRef<[u8]> for Name {
    fn as_ref(&self) -> &[u8] {
        self.0.as_bytes()
    }
}

impl std::borrow::Borrow<str> for Name {
    fn borrow(&self) -> &str {
        &self.0
    }
}

impl fmt::Display for Name {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(&self.0)
    }
}

impl fmt::Debug for Name {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Debug::fmt(self.as_str(), f)
    }
}

impl<'de> Deserialize<'de> for Name {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        parse_text(deserializer, "a name")
    }
}

/// Deserialises a string through `FromStr`, without copying it.
pub(crate) fn parse_text<'de, T, D>(deserializer: D, what: &'static str) -> Result<T, D::Error>
where
    T: FromStr<Err = Invalid>,
    D: Deserializer<'de>,
{
    struct Text<T>(&'static str, PhantomData<T>);

    impl<T: FromStr<Err = Invalid>> serde::de::Visitor<'_> for Text<T> {
        type Value = T;

        fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
            write!(f, "{}, as a string", self.0)
        }

        fn visit_str<E: serde::de::Error>(self, text: &str) -> Result<T, E> {
            text.parse().map_err(E::custom)
        }
    }

    deserializer.deserialize_str(Text(what, PhantomData))
}

/// Gives enums of plain words the `Display` and `FromStr` that match their JSON.
macro_rules! words {
    ($($name:ty),+) => {$(
        impl std::fmt::Display for $name {
            fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
                serde::Serialize::serialize(self, f)
            }
        }

        impl std::str::FromStr for $name {
            type Err = $crate::protocol::Invalid;

            fn from_str(text: &str) -> Result<Self, Self::Err> {
                let word = text.to_ascii_lowercase();
                serde::Deserialize::deserialize(serde::de::value::StrDeserializer::new(&word))
                    .map_err(|error: serde::de::value::Error| $crate::protocol::Invalid::new(error.to_string()))
            }
        }
    )+};
}

pub(crate) use words;
