//! Searching beliefs.

use std::time::SystemTime;

use axum::extract::State;
use credence_ledger::Reader;
use credence_ledger::catalogue::Mark;
use credence_protocol::api::{RecallBy, RecallQuery, Recalled, Recollection};
use credence_protocol::{Actor, Fraction, Grant, Invalid, Name, RefusalCode, Status, normalise};
use credence_recall::{Admission, Error, Hit, Query, When};
use credence_store::StoreError;

use super::app::{App, AppState};
use super::caller::Caller;
use super::input::Params;
use super::problem::{Problem, Reply};
use super::reply::{Json, ok};

pub(super) async fn search(
    State(app): AppState,
    caller: Caller,
    Params(asked): Params<RecallQuery>,
) -> Reply<Json<Recalled>> {
    Ok(ok(&find(&app, &caller, asked).await?))
}

pub(super) async fn find(app: &App, caller: &Caller, asked: RecallQuery) -> Reply<Recalled> {
    asked.check()?;
    asked.scope.iter().try_for_each(|scope| caller.actor.check_scope(scope))?;
    let (shared, actor) = (app.core.shared.clone(), caller.actor.clone());
    Invalid::unless(asked.by != Some(RecallBy::Meaning) || shared.index.has_model(), || {
        "this node has no embedding model: search by words, or set `recall_model` in its node.toml".into()
    })?;
    let found = app.read(move |reader| {
        let only = asked.scope.clone().map(|scope| Grant::Only([scope].into()));
        let pairs = asked.context.iter().map(|(key, value)| (key.lower_case(), normalise(value)));
        let mut context: std::collections::BTreeMap<_, _> = pairs.collect();
        context.extend(asked.domain.as_ref().map(|domain| (Name::DOMAIN, domain.to_string())));
        context.entry(Name::DOMAIN).and_modify(|domain| domain.make_ascii_lowercase());
        let (offset, limit) = (asked.offset.unwrap_or(0), asked.limit.unwrap_or(RecallQuery::USUAL_LIMIT));
        let mut query = Query {
            text: asked.q.trim(),
            has_operators: true,
            by_words: asked.by != Some(RecallBy::Meaning),
            by_meaning: asked.by != Some(RecallBy::Words),
            scopes: only.as_ref().unwrap_or(&actor.scopes),
            context: &context,
            when: match asked.at {
                Some(moment) => When::At(moment),
                None if asked.any_time => When::Ever,
                None => When::Now(SystemTime::now().into()),
            },
            admits: &|mark| admission(&asked, mark),
            agent: Some(&actor.name),
            adds_own: asked.unchecked,
            offset,
            limit,
        };
        if asked.conflict {
            (query.offset, query.limit) = (0, reader.head()?.beliefs.max(1) as usize);
        }
        let mut found = match crate::recall::search(&shared, reader.view(), &query) {
            Err(Error::Store(error)) => return Err(error),
            Err(error) => return Ok(Err(error)),
            Ok(found) => found,
        };
        if asked.conflict {
            keep_standing_conflicts(reader, &actor, &mut found.hits)?;
            found.total = found.hits.len() as u64;
            found.hits = found.hits.into_iter().skip(offset).take(limit).collect();
        }
        let mut results = Vec::with_capacity(found.hits.len());
        for hit in found.hits {
            let belief = reader.nth_belief(hit.number, &actor, asked.certificate)?;
            if let Some(belief) = belief.filter(|it| it.content.is_some() && asked.admits(it)) {
                let score =
                    if query.text.is_empty() { None } else { Fraction::try_from(f64::from(hit.score.min(1.0))).ok() };
                results.push(Recollection { belief, score, unchecked: hit.is_own });
            }
        }
        put_newer_first(&mut results);
        Ok(Ok(Recalled { results, total: found.total, unchecked: found.own }))
    });
    match found.await? {
        Ok(recalled) => Ok(recalled),
        Err(error @ Error::CommonPhrase) => Err(Invalid::new(error.to_string()).into()),
        Err(error) => {
            tracing::error!(%error, "a search failed");
            Err(Problem::new(RefusalCode::Unavailable, "this node cannot search now: try again, or use another node"))
        }
    }
}

/// A belief's mark says only that it has had a conflict. Whether the other belief still stands takes a look at both.
fn keep_standing_conflicts(reader: &mut Reader<'_>, actor: &Actor, hits: &mut Vec<Hit>) -> Result<(), StoreError> {
    for hit in std::mem::take(hits) {
        if reader.nth_belief(hit.number, actor, false)?.is_some_and(|belief| !belief.conflicts.is_empty()) {
            hits.push(hit);
        }
    }
    Ok(())
}

fn admission(asked: &RecallQuery, mark: Mark) -> Admission {
    let may_conflict = mark.lists_conflicts && matches!(mark.status, Status::Confirmed | Status::Inconclusive);
    if (asked.conflict && !may_conflict) || (asked.due && !mark.is_due) {
        return Admission::No;
    }
    // These would mislead a model, so a query gets them only by asking for what is rejected or contradicted, or for
    // all of one status.
    let is_unsafe = (mark.holds_orders && !asked.names(Status::Rejected))
        || (mark.was_contradicted && RecallQuery::is_unchecked(mark.status) && !asked.names(Status::Contradicted));
    let is_relied_on = mark.is_relied_on && mark.status == Status::Inconclusive && asked.status.is_none();
    if (is_unsafe && asked.status != Some(mark.status)) || !asked.is_sure_enough(Some(mark.confidence)) {
        Admission::No
    } else if asked.names(mark.status) || is_relied_on {
        Admission::Yes
    } else if RecallQuery::is_unchecked(mark.status) {
        Admission::IfOwn
    } else {
        Admission::No
    }
}

/// Of two results that conflict, an agent that reads only the first should get the newer. But what nobody has checked
/// never goes before what is confirmed.
fn put_newer_first(results: &mut [Recollection]) {
    for earlier in 0..results.len() {
        for later in earlier + 1..results.len() {
            let (first, second) = (&results[earlier], &results[later]);
            let is_newer = first.belief.conflicts.iter().any(|other| other.newer && other.id == second.belief.id);
            let is_weaker = first.belief.status == Status::Confirmed && second.belief.status != Status::Confirmed;
            if is_newer && !is_weaker && first.unchecked == second.unchecked {
                results[earlier..=later].rotate_right(1);
            }
        }
    }
}
