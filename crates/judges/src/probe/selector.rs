//! Finds a value in a service's reply.

use credence_protocol::Invalid;
use regex::Regex;
use serde_json::Value;

use crate::lookup::Reading;

pub(super) enum Selector {
    Pointer(String),
    Pattern(Regex),
}

impl Selector {
    pub fn new(pointer: Option<String>, pattern: Option<String>) -> Result<Self, Invalid> {
        match (pointer, pattern) {
            (Some(pointer), None) if pointer.is_empty() || pointer.starts_with('/') => Ok(Self::Pointer(pointer)),
            (Some(_), None) => Err(Invalid::new("a JSON pointer starts with /, like \"/endpoints/users\"")),
            (None, Some(pattern)) => {
                let pattern = Regex::new(&pattern).map_err(|error| Invalid::new(error.to_string()))?;
                Invalid::unless(pattern.captures_len() == 2, || {
                    "`pattern` needs exactly one group around the value, like 'version (\\S+)'".into()
                })?;
                Ok(Self::Pattern(pattern))
            }
            _ => Err(Invalid::new("give either `pointer` or `pattern`")),
        }
    }

    pub fn read(&self, body: &[u8]) -> Reading {
        let Ok(text) = std::str::from_utf8(body) else { return Reading::Broken("the reply is not UTF-8".into()) };
        let text = text.trim_start_matches('\u{feff}');
        if text.trim().is_empty() {
            return Reading::Broken("the reply is empty".into());
        }
        match self {
            Self::Pointer(pointer) => {
                let Ok(mut json) = serde_json::from_str::<Value>(text) else {
                    return Reading::Broken("the reply is not JSON".into());
                };
                match json.pointer_mut(pointer) {
                    Some(value) => Reading::Found(value.take()),
                    None => Reading::Absent(format!("the reply has nothing at {pointer}")),
                }
            }
            Self::Pattern(pattern) => {
                let mut values = pattern.captures_iter(text).filter_map(|groups| Some(groups.get(1)?.as_str()));
                let Some(first) = values.next() else {
                    return Reading::Absent("the pattern matches nothing in the reply".into());
                };
                if values.any(|other| other != first) {
                    return Reading::Absent("the pattern matches several different values".into());
                }
                Reading::Found(first.into())
            }
        }
    }
}
