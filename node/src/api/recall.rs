//! Searching beliefs.

use std::time::SystemTime;

use axum::extract::State;
use credence_protocol::api::{Belief, RecallBy, RecallQuery, Recalled};
use credence_protocol::{Grant, Invalid, Name, RefusalCode, normalise};
use credence_recall::{Error, Query};

use super::caller::Caller;
use super::input::Params;
use super::reply::{Json, ok};
use super::{AppState, Problem, Reply};

pub(super) async fn search(
    State(app): AppState,
    caller: Caller,
    Params(asked): Params<RecallQuery>,
) -> Reply<Json<Recalled>> {
    asked.check()?;
    asked.scope.iter().try_for_each(|scope| caller.actor.check_scope(scope))?;
    let shared = app.core.shared.clone();
    Invalid::unless(asked.by != Some(RecallBy::Meaning) || shared.index.has_model(), || {
        "this node has no embedding model: search by words, or set `recall_model` in its node.toml".into()
    })?;
    let found = app.read(move |reader| {
        let only = asked.scope.clone().map(|scope| Grant::Only([scope].into()));
        let pairs = asked.context.iter().map(|(key, value)| (key.lower_case(), normalise(value)));
        let mut context: std::collections::BTreeMap<_, _> = pairs.collect();
        context.extend(asked.domain.as_ref().map(|domain| (Name::DOMAIN, domain.to_string())));
        context.entry(Name::DOMAIN).and_modify(|domain| domain.make_ascii_lowercase());
        let query = Query {
            text: asked.q.trim(),
            by_words: asked.by != Some(RecallBy::Meaning),
            by_meaning: asked.by != Some(RecallBy::Words),
            scopes: only.as_ref().unwrap_or(&caller.actor.scopes),
            context: &context,
            at: asked.at.or_else(|| (!asked.any_time).then(|| SystemTime::now().into())),
            admits: &|mark| asked.admits(mark.status, Some(mark.confidence)),
            limit: asked.limit.unwrap_or(RecallQuery::USUAL_LIMIT),
        };
        let numbers = match crate::recall::search(&shared, reader.view(), &query) {
            Err(Error::Store(error)) => return Err(error),
            Err(error) => return Ok(Err(error)),
            Ok(numbers) => numbers,
        };
        let mut results = Vec::with_capacity(numbers.len());
        for number in numbers {
            let belief = reader.nth_belief(number, &caller.actor, asked.certificate)?;
            results.extend(belief.filter(|it| it.content.is_some() && asked.admits(it.status, it.confidence)));
        }
        Ok(Ok(results))
    });
    let mut results = found.await?.map_err(|error| {
        tracing::error!(%error, "a search failed");
        Problem::new(RefusalCode::Unavailable, "this node cannot search now: try again, or use another node")
    })?;
    put_newer_first(&mut results);
    Ok(ok(&Recalled { results }))
}

/// Of two results that conflict, an agent that reads only the first should get the newer.
fn put_newer_first(results: &mut [Belief]) {
    for earlier in 0..results.len() {
        for later in earlier + 1..results.len() {
            if results[earlier].conflicts.iter().any(|other| other.newer && other.id == results[later].id) {
                results[earlier..=later].rotate_right(1);
            }
        }
    }
}
