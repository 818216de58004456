//! Compares the value that was found with the value claimed.

use credence_protocol::{Answer, Vote, normalise};
use serde_json::Value;

use super::phrase::Claimed;

/// Enough for any value that a belief would state, and little of a page that a loose pattern captured.
const QUOTED_CHARACTERS: usize = 200;

pub(super) fn compare(found: &Value, claimed: &Claimed<'_>, source: &str) -> Answer {
    // An object may hold far more than the operator meant to show.
    let shown = match found {
        Value::Object(_) => "an object".into(),
        Value::Array(items) => format!("a list of {}", items.len()),
        scalar => scalar.to_string().chars().take(QUOTED_CHARACTERS).collect(),
    };
    let is_true = match matches(found, claimed.value) {
        Some(false) if !claimed.is_rival_of(found) => None,
        is_true => is_true,
    };
    let (vote, remark) = match (is_true, found) {
        (Some(true), Value::Array(_)) => (Vote::Confirm, " that holds this value"),
        (Some(false), Value::Array(_)) => (Vote::Contradict, " that lacks this value"),
        (Some(true), _) => (Vote::Confirm, ""),
        (Some(false), _) => (Vote::Contradict, ""),
        (None, _) => (Vote::Unable, ", which may or may not be what is claimed"),
    };
    Answer::new(vote, format!("{source} reports {shown}{remark}"))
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
