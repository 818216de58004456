//! `GET /v1/vitals`: what can go wrong slowly.

use std::collections::BTreeMap;
use std::ops::RangeInclusive;
use std::sync::Arc;
use std::time::{Duration, SystemTime};

use axum::extract::State;
use credence_ledger::Reader;
use credence_ledger::catalogue::{Marks, PAGE};
use credence_protocol::api::Vitals;
use credence_protocol::{EventKind, Name, RefusalCode, Role, Status, Timestamp};
use credence_store::StoreError;

use super::app::{App, AppState};
use super::caller::Caller;
use super::problem::{Problem, Reply};
use super::recent::Recent;
use super::reply::{Json, ok};
use crate::{unrestricted, webhook};

/// A source that changes makes many beliefs due at once, and a healthy hive works those off well within this.
const OVERDUE_AFTER: Duration = Duration::from_secs(600);

pub(super) async fn vitals(State(app): AppState, _caller: Caller) -> Reply<Json<Vitals>> {
    Ok(ok(&read(&app).await?))
}

pub(super) async fn read(app: &Arc<App>) -> Reply<Vitals> {
    let (for_reading, now) = (app.clone(), Timestamp::from(SystemTime::now()));
    let vitals = app.read(move |reader| {
        let app = for_reading;
        let disk = match app.home.disk() {
            Ok(disk) => disk,
            Err(error) => return Ok(Err(error)),
        };
        let mut recent = Recent::read(reader, now)?;
        let profile = |name: &Name| {
            let directory = app.core.shared.directory.read();
            directory.by_name(name).filter(|actor| actor.is(Role::Validator))?.validator.clone()
        };
        let failing = recent.failing_validators(reader)?.into_iter();
        let failing_validators = failing.filter_map(|name| profile(&name).map(|it| (name, it.host))).collect();
        recent.votes.retain(|name, _| profile(name).is_some());
        Ok(Ok(Vitals {
            disk,
            tls_expires: app.tls_expires,
            silent_validators: silent_validators(&app, reader, now)?,
            failing_validators,
            recent_votes: recent.votes,
            recent_rounds: recent.rounds,
            waiting_since: waiting_since(reader)?,
            overdue_checks: reader.overdue_checks(now - OVERDUE_AFTER)?,
            failing_webhooks: webhook::failing(&app.home, &app.core.shared.hive),
        }))
    });
    vitals.await?.map_err(|error| {
        tracing::error!(error = format!("{error:#}"), "cannot measure the disk");
        Problem::new(RefusalCode::Unavailable, "this node cannot reach its data folder: see its log")
    })
}

/// The ledger holds a validator silent until it next answers, and on an idle hive nobody asks it. So one whose node has
/// come back since the last round that it missed is left out.
fn silent_validators(app: &App, reader: &Reader<'_>, now: Timestamp) -> Result<BTreeMap<Name, Timestamp>, StoreError> {
    let (silent, up_since) = (reader.silent_spans(now)?, app.observations.up_since(&app.core.shared, now));
    let directory = app.core.shared.directory.read();
    let has_come_back = |name: &Name, missed: &RangeInclusive<Timestamp>| {
        let host = directory.by_name(name).and_then(|actor| actor.validator.as_ref()?.host.as_ref());
        host.and_then(|host| up_since.get(host)).is_some_and(|since| since > missed.end())
    };
    let still_silent = silent.into_iter().filter(|(name, missed)| !has_come_back(name, missed));
    Ok(still_silent.map(|(name, missed)| (name, *missed.start())).collect())
}

/// Beliefs are numbered as they arrive, so the first that is pending has waited longest.
fn waiting_since(reader: &mut Reader<'_>) -> Result<Option<Timestamp>, StoreError> {
    let (count, anyone) = (reader.head()?.beliefs, unrestricted::reader());
    for first in (0..count).step_by(PAGE as usize) {
        let marks = Marks::around(reader.view(), first)?;
        let pending =
            marks.stretches(first..count.min(first + PAGE)).filter(|(mark, _)| mark.status == Status::Pending);
        for number in pending.flat_map(|(_, numbers)| numbers) {
            let Some(belief) = reader.nth_belief(number, &anyone, false)? else { continue };
            if belief.open_round.is_some()
                && let Some(history) = reader.history(&belief.id, &anyone, None)?
            {
                let mut events = history.events.into_iter().map(|entry| entry.event);
                let opening = events.rfind(|event| matches!(event.what, EventKind::Submitted { round: Some(_), .. }));
                return Ok(opening.map(|event| event.time));
            }
        }
    }
    Ok(None)
}
