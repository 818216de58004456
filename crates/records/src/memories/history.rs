//! What another tool knows of a memory's life: when it was said, when it held, and whether it is gone.

use credence_protocol::{Invalid, Submission, Timestamp};
use serde_json::{Map, Value};

use super::Aside;
use crate::cell;

type Fields = Map<String, Value>;

/// As seconds this is the year 5138, and as milliseconds 1973, so a larger number is milliseconds.
const MOST_SECONDS: f64 = 1e11;
/// 1973 as seconds. A smaller number is more likely a year, or a spreadsheet's count of days.
const LEAST_SECONDS: f64 = 1e8;

/// Why a memory is left out, if its tool no longer holds it. `fields` has none that is null or empty.
pub(super) fn ending(fields: &Fields) -> Result<Option<Aside>, Invalid> {
    let is_in_state = |state: &str| {
        let mut states = ["state", "lifecycle_state"].into_iter().filter_map(|name| fields.get(name)?.as_str());
        states.any(|given| given.trim().eq_ignore_ascii_case(state))
    };
    let is_deleted = match fields.get("is_deleted") {
        Some(Value::String(flag)) => {
            cell::boolean(flag.trim()).map_err(|it| Invalid::new(format!("is_deleted: {it}")))?
        }
        Some(flag) => flag == true || flag == 1,
        None => false,
    };
    if is_deleted || is_in_state("deleted") || fields.get("deleted_at").and_then(time).is_some() {
        return Ok(Some(Aside::Deleted));
    }
    // Graphiti usually says when a fact stopped holding, and such a fact is kept with its period.
    let (from, until) = period(fields)?;
    let is_expired = is_graphiti(fields) && fields.contains_key("expired_at");
    let has_no_period = until.map_or(is_expired, |until| from >= Some(until));
    let is_superseded = is_in_state("superseded") || is_in_state("merged") || fields.contains_key("replaced_by");
    Ok((is_superseded || has_no_period).then_some(Aside::Superseded))
}

/// Fills in the times that `submission` lacks. `is_mem0` says that `updated_at` is when the text was last rewritten.
pub(super) fn date(submission: &mut Submission, fields: &Fields, is_mem0: bool) -> Result<(), Invalid> {
    let (from, until) = period(fields)?;
    submission.valid_from = submission.valid_from.or(from);
    submission.valid_until = submission.valid_until.or(until);
    let read = |name: &str| fields.get(name).and_then(time);
    let rewritten = if is_mem0 { read("updated_at") } else { None };
    let said = read("said_at").or_else(|| read("created_at").max(rewritten)).or_else(|| read("timestamp"));
    submission.said_at = submission.said_at.or(said);
    Ok(())
}

fn is_graphiti(fields: &Fields) -> bool {
    fields.contains_key("group_id") || fields.contains_key("fact")
}

fn period(fields: &Fields) -> Result<(Option<Timestamp>, Option<Timestamp>), Invalid> {
    if !is_graphiti(fields) {
        return Ok((None, None));
    }
    let read = |name: &str| {
        let unreadable =
            |given| Invalid::new(format!("{name}: {given} is not a time: write it like 2025-01-31T09:30:00Z"));
        fields.get(name).map(|given| time(given).ok_or_else(|| unreadable(given))).transpose()
    };
    Ok((read("valid_at")?, read("invalid_at")?))
}

/// ISO 8601, in UTC unless it says otherwise, or Unix time. A form such as 01/02/2025 is ambiguous, and gives `None`.
fn time(value: &Value) -> Option<Timestamp> {
    let text = value.as_str().map_or_else(|| value.to_string(), |text| text.trim().into());
    if let Ok(number) = text.parse::<f64>() {
        let millis = if number < MOST_SECONDS { number * 1000.0 } else { number };
        return (LEAST_SECONDS..MOST_SECONDS * 1000.0).contains(&number).then(|| Timestamp::from_millis(millis as i64));
    }
    text.parse().or_else(|_| format!("{text}Z").parse()).ok()
}
