//! Which events of the log a person should hear of, and what each message says.

use std::ops::Range;

use credence_ledger::Reader;
use credence_protocol::api::Entry;
use credence_protocol::explanation::Brief;
use credence_protocol::oversight::{AuthorityLevel, CaseStep, Choice, Tier};
use credence_protocol::{Digest, Event, EventKind, Name, Status, Timestamp};
use credence_store::StoreError;
use serde::Deserialize;
use serde_json::{Value, json};

use super::settings::NoticeKind;
use crate::unrestricted;

#[derive(Clone)]
pub(super) struct Notice {
    /// That of its event, which is the same on every node.
    pub index: u64,
    pub kind: NoticeKind,
    pub time: Timestamp,
    pub scope: Name,
    /// The belief's or the case's.
    id: Digest,
    /// The fields that only its kind has.
    details: Value,
}

/// Enough of an event that gives a status to pass over nearly all of them.
#[derive(Deserialize)]
struct Judged {
    belief: Digest,
    status: Option<Status>,
    round: Option<u32>,
}

/// In the order of the log.
pub(super) fn find(reader: &Reader<'_>, events: Range<u64>) -> Result<Vec<Notice>, StoreError> {
    let (mut notices, mut doubted) = (Vec::new(), Vec::new());
    reader.visit_events(events.clone(), &["case"], |index, event| notices.extend(about_a_case(index, event)))?;
    reader.visit_events(events, &["verdict", "restated", "outcome"], |index, judged: Judged| {
        if judged.status != Some(Status::Confirmed) && judged.round != Some(1) {
            doubted.push((index, judged.belief));
        }
    })?;
    for (index, belief) in doubted {
        notices.extend(about_a_fall(reader, index, belief)?);
    }
    notices.sort_by_key(|notice| notice.index);
    Ok(notices)
}

fn about_a_case(index: u64, event: Event) -> Option<Notice> {
    let EventKind::Case(case) = event.what else { return None };
    let (kind, details) = match case.step {
        // It goes ahead, and nobody reviews it unless it is sampled.
        CaseStep::Opened { level: AuthorityLevel::Notification, tier: Tier::Low, .. } => return None,
        CaseStep::Opened { .. } | CaseStep::Held | CaseStep::Sampled => (NoticeKind::CaseWaiting, json!({})),
        CaseStep::Decided { choice: Choice::Delegate, by, to, .. } => {
            (NoticeKind::CaseDelegated, json!({"by": by, "to": to}))
        }
        CaseStep::Decided { choice, by: Some(by), .. } => {
            (NoticeKind::CaseDecided, json!({"by": by, "choice": choice}))
        }
        CaseStep::EscalatedOnAge => (NoticeKind::CaseOverdue, json!({})),
        CaseStep::Expired => (NoticeKind::CaseExpired, json!({})),
        _ => return None,
    };
    Some(Notice { index, kind, time: event.time, scope: event.scope?, id: case.case, details })
}

/// One block can give a belief several statuses, such as undecided and then stale. Readers see only the last, so that
/// is compared with what the belief was before the block.
fn about_a_fall(reader: &Reader<'_>, index: u64, id: Digest) -> Result<Option<Notice>, StoreError> {
    let (mut before, mut later, mut fall) = (None, None, None);
    loop {
        let events = reader.history(&id, &unrestricted::reader(), before)?.map(|it| it.events).unwrap_or_default();
        let Some(oldest) = events.first() else { return Ok(None) };
        before = Some(oldest.index);
        for Entry { index: place, event } in events.into_iter().rev() {
            let Some(status) = event.status() else { continue };
            if place > index {
                later = Some(event.time);
            } else if place == index {
                if status == Status::Confirmed || later == Some(event.time) {
                    return Ok(None);
                }
                let (kind, time, details) = (NoticeKind::BeliefFell, event.time, json!({"status": status}));
                fall = event.scope.map(|scope| Notice { index, kind, time, scope, id, details });
            } else if fall.as_ref().is_some_and(|fall| event.time < fall.time) {
                return Ok(if status == Status::Confirmed { fall } else { None });
            }
        }
    }
}

impl Notice {
    /// Text is read anew for each attempt, so that what has been forgotten meanwhile is not sent.
    pub fn body(&self, reader: &mut Reader<'_>, console: &str, include_text: bool) -> Result<String, StoreError> {
        let (mut data, anyone) = (self.details.clone(), unrestricted::reader());
        let (page, text) = if self.kind == NoticeKind::BeliefFell {
            ("beliefs", reader.belief(&self.id, &anyone, false)?.and_then(|belief| Brief::from(belief).content))
        } else {
            let case = reader.card(&self.id, &anyone)?.map(|card| card.case);
            data["tier"] = json!(case.as_ref().map(|case| case.tier));
            ("review", case.and_then(|case| case.title))
        };
        data["hive"] = json!(reader.head()?.hive);
        data["id"] = json!(self.id);
        data["scope"] = json!(self.scope);
        data["link"] = json!(format!("{console}/#/{page}/{}", self.id));
        if include_text {
            data["text"] = json!(text);
        }
        Ok(json!({"type": self.kind, "timestamp": self.time, "data": data}).to_string())
    }
}
