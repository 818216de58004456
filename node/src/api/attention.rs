//! `GET /v1/attention`: all that a person should look at, in one answer.

use std::collections::{BTreeMap, BTreeSet};

use axum::extract::State;
use credence_protocol::api::{RecallBy, RecallQuery, RecentVotes};
use credence_protocol::explanation::Brief;
use credence_protocol::federation::LinkState;
use credence_protocol::judges::BrokenJudge;
use credence_protocol::oversight::CaseSummary;
use credence_protocol::{Name, Status, Timestamp};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::app::{App, AppState};
use super::caller::Caller;
use super::case_index::{CaseFilter, CaseOrder};
use super::input::Params;
use super::problem::Reply;
use super::reply::{Json, ok};
use super::{federation, judges, oversight, recall, vitals};

/// Of each list. The rest are a click away.
const EXAMPLES: usize = 5;

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(super) struct AttentionQuery {
    /// Narrows the beliefs and the cases. Every scope that the caller holds, if absent.
    scope: Option<Name>,
}

#[derive(Serialize, JsonSchema)]
pub(super) struct Attention {
    contradicted: SomeBeliefs,
    stale: SomeBeliefs,
    /// Those that wait to be judged again, or are being judged again.
    due: SomeBeliefs,
    /// Those that stand although another that stands conflicts with them.
    conflicting: SomeBeliefs,
    cases: SomeCases,
    /// How many beliefs a peer hive judged otherwise; `None` for a caller without the scope `shared`.
    disagreements: Option<usize>,
    /// The node that answers.
    node: Option<Name>,
    /// That node's own.
    broken_judges: Vec<BrokenJudge>,
    /// Those on any node whose latest ballot, cast in the last 15 minutes, said that a judge is broken.
    failing_validators: BTreeSet<Name>,
    /// With the time since which each has owed a ballot.
    silent_validators: BTreeMap<Name, Timestamp>,
    /// Those that keep being outvoted.
    lone_validators: BTreeMap<Name, RecentVotes>,
    overdue_checks: u64,
    /// The peer hives that this node cannot reach.
    peers_down: Vec<Name>,
}

#[derive(Serialize, JsonSchema)]
struct SomeBeliefs {
    total: u64,
    /// The newest five.
    beliefs: Vec<Brief>,
}

#[derive(Serialize, JsonSchema)]
struct SomeCases {
    /// How many are in the caller's queue.
    total: u64,
    /// The five most urgent.
    cases: Vec<CaseSummary>,
}

pub(super) async fn attention(
    State(app): AppState,
    caller: Caller,
    Params(AttentionQuery { scope }): Params<AttentionQuery>,
) -> Reply<Json<Attention>> {
    let (order, limit) = (Some(CaseOrder::Urgent), Some(EXAMPLES));
    let queue = CaseFilter { order, limit, scope: scope.clone(), ..Default::default() };
    let queue = oversight::page(&app, &caller, queue).await?;
    let some = RecallQuery { scope, limit, any_time: true, by: Some(RecallBy::Words), ..Default::default() };
    let of_status = |status| RecallQuery { status: Some(status), ..some.clone() };
    let of_any_status = RecallQuery { include: RecallQuery::EVERY_STATUS.into(), ..some.clone() };

    let mut vitals = vitals::read(&app).await?;
    vitals.recent_votes.retain(|_, votes| votes.stands_alone);
    let mut peers = federation::peers_with_links(&app).await?.peers;
    peers.retain(|peer| peer.link.as_ref().is_some_and(|link| link.state != LinkState::Linked));
    let (actor, mut disagreements) = (caller.actor.clone(), None);
    if actor.scopes.covers(&Name::SHARED) {
        disagreements = Some(app.read(move |reader| reader.disagreements(&actor)).await?.len());
    }
    let node = app.core.shared.pulse.borrow().name_of(&app.core.shared.key);
    Ok(ok(&Attention {
        contradicted: beliefs(&app, &caller, of_status(Status::Contradicted)).await?,
        stale: beliefs(&app, &caller, of_status(Status::Stale)).await?,
        due: beliefs(&app, &caller, RecallQuery { due: true, ..of_any_status.clone() }).await?,
        conflicting: beliefs(&app, &caller, RecallQuery { conflict: true, ..of_any_status }).await?,
        cases: SomeCases { total: queue.total, cases: queue.cases },
        disagreements,
        node,
        broken_judges: judges::broken(&app, &caller),
        failing_validators: vitals.failing_validators.into_keys().collect(),
        silent_validators: vitals.silent_validators,
        lone_validators: vitals.recent_votes,
        overdue_checks: vitals.overdue_checks,
        peers_down: peers.into_iter().map(|peer| peer.name).collect(),
    }))
}

async fn beliefs(app: &App, caller: &Caller, query: RecallQuery) -> Reply<SomeBeliefs> {
    let found = recall::find(app, caller, query).await?;
    Ok(SomeBeliefs { total: found.total, beliefs: found.results.into_iter().map(|it| it.belief.into()).collect() })
}
