//! The log, as server-sent events. An event's id is its index, the same on every node, so a stream resumes anywhere.

use std::sync::Arc;

use aide::OperationInput;
use aide::generate::GenContext;
use aide::openapi::Operation;
use aide::operation::ParamLocation;
use axum::extract::{FromRequestParts, State};
use axum::http::request::Parts;
use axum::response::sse::{Event, KeepAlive, Sse};
use credence_protocol::Invalid;
use credence_protocol::api::Entry;
use futures::{StreamExt, stream};
use schemars::{JsonSchema, json_schema};
use serde::Deserialize;

use super::app::{App, AppState};
use super::caller::Caller;
use super::input::Params;
use super::openapi;
use super::problem::{Problem, Reply};
use super::reply::{EventsOf, Media};

/// One read then takes a few milliseconds, so a stream that starts far back keeps no other reader waiting.
const PAGE: u64 = 256;
/// What a stream counts as: it holds a page for as long as its reader is slow.
const STREAM_BYTES: usize = 60 << 10;

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(super) struct EventsQuery {
    /// The index of the last event seen. Without it, the stream starts at the first.
    after: Option<u64>,
}

pub(super) struct LastEventId(Option<u64>);

pub(super) async fn stream(
    State(app): AppState,
    mut caller: Caller,
    Params(query): Params<EventsQuery>,
    LastEventId(resumed): LastEventId,
) -> Reply<Media<EventsOf<Entry>>> {
    caller.allowance.grow(STREAM_BYTES)?;
    // A browser that reconnects repeats its first URL, so the header wins.
    let next = resumed.or(query.after).map_or(0, |after| after.saturating_add(1));
    let pages = stream::unfold(Cursor { app, caller, next }, async |mut cursor| Some((cursor.page().await?, cursor)));
    let events =
        pages.flat_map(stream::iter).map(|entry| Event::default().id(entry.index.to_string()).json_data(&entry));
    Ok(Media::new(Sse::new(events).keep_alive(KeepAlive::default())))
}

impl<S: Sync> FromRequestParts<S> for LastEventId {
    type Rejection = Problem;

    async fn from_request_parts(parts: &mut Parts, _: &S) -> Reply<Self> {
        let Some(id) = parts.headers.get("last-event-id") else { return Ok(Self(None)) };
        let index = id.to_str().ok().and_then(|id| id.parse().ok());
        Ok(Self(Some(index.ok_or_else(|| Invalid::new("Last-Event-ID must be an event's index"))?)))
    }
}

impl OperationInput for LastEventId {
    fn operation_input(context: &mut GenContext, operation: &mut Operation) {
        let description = "The same as `after`, which it overrides";
        let header = json_schema!({"type": "integer", "minimum": 0, "description": description});
        openapi::takes(
            context,
            operation,
            ParamLocation::Header,
            json_schema!({"properties": {"Last-Event-ID": header}}),
        );
    }
}

struct Cursor {
    app: Arc<App>,
    caller: Caller,
    next: u64,
}

impl Cursor {
    /// `None` ends the stream: the node is stopping, or the caller's rights have changed.
    async fn page(&mut self) -> Option<Vec<Entry>> {
        let mut log_size = self.app.core.shared.log_size.subscribe();
        let size = *self.app.draining.run_until_cancelled(log_size.wait_for(|size| *size > self.next)).await?.ok()?;
        let (range, actor) = (self.next..size.min(self.next + PAGE), self.caller.actor.clone());
        self.next = range.end;
        let entries = self.app.read(move |reader| reader.entries(range, &actor)).await.ok()?;
        self.caller.is_current(&self.app).then_some(entries)
    }
}
