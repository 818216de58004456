//! Finds a value in a service's reply, and compares it with the value claimed.

use credence_protocol::{Answer, Invalid, Vote, normalise};
use regex::Regex;
use serde_json::Value;

const QUOTED_CHARACTERS: usize = 200;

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

    pub fn read(&self, body: &[u8]) -> Result<Value, String> {
        let text = std::str::from_utf8(body).map_err(|_| "the reply is not UTF-8")?.trim_start_matches('\u{feff}');
        match self {
            Self::Pointer(pointer) => {
                let mut json: Value = serde_json::from_str(text).map_err(|_| "the reply is not JSON")?;
                json.pointer_mut(pointer).map(Value::take).ok_or_else(|| format!("the reply has nothing at {pointer}"))
            }
            Self::Pattern(pattern) => {
                let mut values = pattern.captures_iter(text).filter_map(|groups| Some(groups.get(1)?.as_str()));
                let first = values.next().ok_or("the pattern matches nothing in the reply")?;
                if values.any(|other| other != first) {
                    return Err("the pattern matches several different values".into());
                }
                Ok(first.into())
            }
        }
    }
}

pub(super) fn compare(found: &Value, claimed: &str) -> Answer {
    // An object may hold far more than the operator meant to show.
    let shown = match found {
        Value::Object(_) => "an object".into(),
        Value::Array(items) => format!("a list of {}", items.len()),
        scalar => scalar.to_string().chars().take(QUOTED_CHARACTERS).collect(),
    };
    let (vote, remark) = match (matches(found, claimed), found) {
        (Some(true), Value::Array(_)) => (Vote::Confirm, " that holds this value"),
        (Some(false), Value::Array(_)) => (Vote::Contradict, " that lacks this value"),
        (Some(true), _) => (Vote::Confirm, ""),
        (Some(false), _) => (Vote::Contradict, ""),
        (None, _) => (Vote::Unable, ", which may or may not be what is claimed"),
    };
    Answer::new(vote, format!("the service reports {shown}{remark}"))
}

/// `None` where only someone who knows the subject could say: `1.10` is `1.1` as a price, and is not as a version.
fn matches(found: &Value, claimed: &str) -> Option<bool> {
    match found {
        Value::Null | Value::Object(_) => None,
        Value::Bool(found) => claimed.to_ascii_lowercase().parse().ok().map(|claimed: bool| claimed == *found),
        Value::Number(found) => match (found.as_i128(), claimed.parse::<i128>()) {
            (Some(found), Ok(claimed)) => Some(found == claimed),
            _ => {
                let (found, claimed) = (found.as_f64()?, number(claimed)?);
                // From 2^53 on, different whole numbers round to the same float.
                (found != claimed || found.abs() < 2_f64.powi(53)).then_some(found == claimed)
            }
        },
        Value::String(found) => {
            let found = normalise(found);
            let is_alike = found.to_lowercase() == claimed.to_lowercase()
                || number(&found).is_some_and(|found| number(claimed) == Some(found));
            (found == claimed || !is_alike).then_some(found == claimed)
        }
        Value::Array(items) => {
            let results = || items.iter().map(|item| matches(item, claimed));
            results().find(|result| *result == Some(true)).or(results().find(Option::is_none)).unwrap_or(Some(false))
        }
    }
}

fn number(text: &str) -> Option<f64> {
    text.parse().ok().filter(|number: &f64| number.is_finite())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn values_are_compared_by_their_type() {
        for (found, claimed, wanted) in [
            ("8080", "8080.0", Some(true)),
            ("8080", "8081", Some(false)),
            ("120", "two minutes", None),
            ("120", "NaN", None),
            ("9007199254740993", "9007199254740992", Some(false)),
            ("9007199254740993", "9007199254740992.0", None),
            ("true", "TRUE", Some(true)),
            ("true", "on", None),
            (r#"" a  b""#, "a b", Some(true)),
            (r#""/api/v2""#, "/api/v1", Some(false)),
            (r#""/API""#, "/api", None),
            (r#""1.10""#, "1.1", None),
            (r#"[null, "a"]"#, "a", Some(true)),
            (r#"[null, "a"]"#, "b", None),
            (r#"["a"]"#, "b", Some(false)),
            ("{}", "{}", None),
        ] {
            assert_eq!(matches(&serde_json::from_str(found).unwrap(), claimed), wanted, "{found} and {claimed}");
        }
    }
}
