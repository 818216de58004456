//! The start of an id, which people may give in place of the whole.

use std::fmt;
use std::str::FromStr;

use crate::{Digest, Invalid};

/// Fewer digits would match thousands of ids in a large hive, each of which must be checked against the reader's scopes.
const LEAST_DIGITS: usize = 4;
const ALL_DIGITS: usize = 64;

/// From 4 to 64 hexadecimal digits.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct IdPrefix {
    /// The digits, then zeros.
    lowest: Digest,
    digits: usize,
}

crate::schema::schema!(IdPrefix, {
    "type": "string",
    "description": "An id, or enough of its start to tell it from the others that the caller may see",
    "pattern": format!("^[0-9a-fA-F]{{{LEAST_DIGITS},{ALL_DIGITS}}}$"),
});

impl IdPrefix {
    /// The id, if no digit is left out.
    pub fn whole(&self) -> Option<Digest> {
        (self.digits == ALL_DIGITS).then_some(self.lowest)
    }

    /// The first id, in the order of their bytes, that starts like this.
    pub fn lowest(&self) -> Digest {
        self.lowest
    }

    pub fn matches(&self, id: &Digest) -> bool {
        id.to_string().starts_with(&self.to_string())
    }
}

impl From<Digest> for IdPrefix {
    fn from(id: Digest) -> Self {
        Self { lowest: id, digits: ALL_DIGITS }
    }
}

impl FromStr for IdPrefix {
    type Err = Invalid;

    fn from_str(text: &str) -> Result<Self, Invalid> {
        let is_hexadecimal = text.bytes().all(|byte| byte.is_ascii_hexdigit());
        Invalid::unless(is_hexadecimal && (LEAST_DIGITS..=ALL_DIGITS).contains(&text.len()), || {
            format!("an id is {ALL_DIGITS} hexadecimal digits: give them all, or at least the first {LEAST_DIGITS}")
        })?;
        Ok(Self { lowest: format!("{text:0<ALL_DIGITS$}").parse()?, digits: text.len() })
    }
}

impl fmt::Display for IdPrefix {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(&self.lowest.to_string()[..self.digits])
    }
}
