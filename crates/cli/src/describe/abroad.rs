//! What other hives have said of a belief, in words.

use credence_protocol::Status;
use credence_protocol::api::Belief;

use super::words::{field, list, status};

/// Rows for the table that describes a belief.
pub fn abroad(belief: &Belief) -> Vec<[String; 2]> {
    let Some(abroad) = &belief.federation else { return Vec::new() };
    let mut rows = Vec::new();
    if let Some(peer) = belief.relied_on() {
        rows.push(field("usable", format!("on the word of {peer}; nobody here can check it")));
    }
    for opinion in &abroad.opinions {
        let found = status(opinion.status);
        let said = match (&opinion.refusal, &opinion.certificate) {
            _ if opinion.awaited => "asked, and has not answered".into(),
            (Some(refusal), _) => format!("gave no verdict: {refusal}"),
            (None, Some(it)) => format!("{found}; {} of its nodes signed", it.certified.signatures.len()),
            (None, None) => found,
        };
        rows.push(field(&format!("hive {}", opinion.peer), said));
    }
    if let Some(it) = &abroad.disagreement {
        rows.push(field("disagreement", format!("this hive {} it, and {} {} it", it.ours, it.peer, it.theirs)));
    }
    for origin in &abroad.origins {
        let first = match &origin.path[..] {
            [first, _, ..] => format!(", from hive {first:.12}"),
            _ => String::new(),
        };
        let stance = match origin.status {
            Status::Confirmed => "which confirmed it".into(),
            other => format!("where it is now {}", status(other)),
        };
        rows.push(field("shared by", format!("{}{first}, {stance}", origin.peer)));
    }
    if !abroad.shared_with.is_empty() {
        rows.push(field("shared with", list(&abroad.shared_with)));
    }
    rows
}
