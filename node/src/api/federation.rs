//! Other hives. `docs/federation.md` describes these routes.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::SystemTime;

use axum::extract::State;
use credence_egip::payload::Query;
use credence_egip::{ForkEvidence, Proof};
use credence_ledger::federation::Peer;
use credence_protocol::api::{Belief, Pending};
use credence_protocol::explanation::Brief;
use credence_protocol::federation::{
    Disagreement, Discovery, Federate, Invitation, PeerDetail, PeerList, PeerReport, ProofReport,
};
use credence_protocol::{
    Actor, Command, Digest, Fraction, IdPrefix, Invalid, Name, RefusalCode, Role, Status, Submission, limits,
};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use tokio::time::{Instant, timeout_at};

use super::app::{App, AppState};
use super::caller::Caller;
use super::commands::order_for;
use super::ids;
use super::input::{JsonBody, Params, Segment, Wait, json_body};
use super::problem::{Problem, Reply};
use super::reply::{Json, accepted, ok};
use crate::federation_handle::PeerHives;

/// As many as the first release gave, so that a program that asks for no page gets what it did.
const DISAGREEMENTS_A_PAGE: usize = 256;

/// The belief so far, or only its id if the request is not ordered yet.
#[derive(Serialize, JsonSchema)]
#[serde(untagged)]
pub(super) enum Unanswered {
    Belief(Box<Belief>),
    Unordered(Pending),
}

#[derive(Serialize, JsonSchema)]
pub(super) struct Discoveries {
    answers: Vec<Discovery>,
}

#[derive(Serialize, JsonSchema)]
pub(super) struct Disagreements {
    /// Newest belief first.
    disagreements: Vec<ListedDisagreement>,
    /// How many match, on all pages.
    total: usize,
}

#[derive(Serialize, JsonSchema)]
struct ListedDisagreement {
    #[serde(flatten)]
    disagreement: Disagreement,
    /// The start of the belief's text; `None` once it is forgotten.
    content: Option<String>,
}

#[derive(Default, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub(super) struct DisagreementFilter {
    peer: Option<Name>,
    /// How many to skip.
    offset: usize,
    /// 256 if absent, and at most that.
    limit: Option<usize>,
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(super) struct OpinionQuery {
    peer: Option<Name>,
    wait: Option<Wait>,
    #[serde(default)]
    certificate: bool,
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(super) struct ProofQuery {
    event: Option<u64>,
    count: Option<u64>,
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(super) struct DiscoveryQuery {
    /// Separated by commas.
    capabilities: Option<String>,
    min_trust: Option<Fraction>,
}

pub(super) async fn validate(
    State(app): AppState,
    caller: Caller,
    Segment(peer): Segment<Name>,
    Params(query): Params<OpinionQuery>,
    body: JsonBody<Box<Submission>>,
) -> Reply<Json<Belief, Unanswered>> {
    let submission = json_body(body, limits::REQUEST_BYTES).await?;
    let wait = query.wait.unwrap_or(Wait::USUAL).0;
    let (id, deadline) = (submission.statement()?.id(), Instant::now() + wait);
    let command = caller.on_behalf(Command::Federate(Federate::Validate { peer: peer.clone(), submission }.into()))?;
    // One allowance stays with the command while it is queued, and the caller's own covers the wait.
    let allowance = app.allowances.charge(caller.actor.name.clone(), credence_engine::json_bytes(&command) + (4 << 10));
    match order_for(&app, (&caller.actor, allowance), command, wait).await? {
        Some(_) => await_opinions(&app, id, &caller.actor, OpinionQuery { peer: Some(peer), ..query }, deadline).await,
        None => Ok(accepted(&Unanswered::Unordered(Pending { id, status: Status::Pending, ordered: false }))),
    }
}

pub(super) async fn opinions(
    State(app): AppState,
    caller: Caller,
    Segment(id): Segment<IdPrefix>,
    Params(query): Params<OpinionQuery>,
) -> Reply<Json<Belief, Unanswered>> {
    let id = ids::belief(&app, &caller, id).await?;
    let deadline = Instant::now() + query.wait.unwrap_or(Wait::NONE).0;
    await_opinions(&app, id, &caller.actor, query, deadline).await
}

pub(super) async fn invitation(State(app): AppState, caller: Caller) -> Reply<Json<Invitation>> {
    caller.require(Role::Admin)?;
    let network = app.core.shared.pulse.borrow().network.clone();
    Ok(ok(&Invitation::new(&network, BTreeMap::new())))
}

pub(super) async fn peers(State(app): AppState, _caller: Caller) -> Reply<Json<PeerList>> {
    Ok(ok(&peers_with_links(&app).await?))
}

pub(super) async fn peers_with_links(app: &App) -> Reply<PeerList> {
    let mut list = app.read(|reader| reader.peers(SystemTime::now().into())).await?;
    for (number, report) in list.peers.iter_mut().enumerate() {
        add_link(app, number, report);
    }
    Ok(list)
}

pub(super) async fn peer(
    State(app): AppState,
    caller: Caller,
    Segment(name): Segment<Name>,
) -> Reply<Json<PeerDetail>> {
    caller.require(Role::Admin).or_else(|not_admin| caller.require(Role::Reviewer).map_err(|_| not_admin))?;
    // Requests for authority belong to that scope.
    caller.actor.check_scope(&Name::SHARED)?;
    let peer = find_peer(&app, name).await?;
    let number = peer.number;
    let mut detail = app.read(move |reader| reader.peer_detail(&peer, SystemTime::now().into())).await?;
    add_link(&app, number, &mut detail.peer);
    Ok(ok(&detail))
}

pub(super) async fn prove(
    State(app): AppState,
    caller: Caller,
    Segment(name): Segment<Name>,
    Params(ProofQuery { event, count }): Params<ProofQuery>,
) -> Reply<Json<ProofReport>> {
    caller.require_hive_admin()?;
    let leaves = count.unwrap_or(event.is_some().into());
    Invalid::unless(leaves <= Proof::SEGMENT, || format!("ask for at most {} events at once", Proof::SEGMENT))?;
    let peer = find_peer(&app, name).await?;
    peer.check_linked()?;
    let proven = gateway(&app)?.prove(peer.number, event.unwrap_or(0), leaves).await;
    // Another node of this hive would do no better, so the client must not try them all.
    let unproven = |error| format!("no node of {} gave a sound proof ({error:#})", peer.name);
    Ok(ok(&proven.map_err(|error| Problem::new(RefusalCode::Conflict, unproven(error)))?))
}

pub(super) async fn fork(
    State(app): AppState,
    _caller: Caller,
    Segment(name): Segment<Name>,
) -> Reply<Json<ForkEvidence>> {
    let peer = find_peer(&app, name.clone()).await?;
    let evidence = app.read(move |reader| reader.fork_evidence(&peer)).await?;
    Ok(ok(&evidence.ok_or_else(|| Problem::new(RefusalCode::NotFound, format!("{name} is not known to have forked")))?))
}

pub(super) async fn discover(
    State(app): AppState,
    caller: Caller,
    Params(query): Params<DiscoveryQuery>,
) -> Reply<Json<Discoveries>> {
    caller.require_hive_admin()?;
    let capabilities = query.capabilities.iter().flat_map(|all| all.split_terminator(',')).map(String::from).collect();
    let (query, mut asked) = (Query { capabilities, min_trust: query.min_trust }, Vec::new());
    for peer in app.read(|reader| Peer::all(reader.view())).await?.into_iter().filter(|it| it.check_linked().is_ok()) {
        let found = gateway(&app)?.discover(peer.number, query.clone());
        asked.push(async move {
            match found.await {
                Ok(found) => Discovery { peer: peer.name, found, error: None },
                Err(error) => Discovery { peer: peer.name, found: Vec::new(), error: Some(format!("{error:#}")) },
            }
        });
    }
    Ok(ok(&Discoveries { answers: futures::future::join_all(asked).await }))
}

pub(super) async fn disagreements(
    State(app): AppState,
    caller: Caller,
    Params(DisagreementFilter { peer, offset, limit }): Params<DisagreementFilter>,
) -> Reply<Json<Disagreements>> {
    // Only beliefs of that scope go to other hives. An empty list would say that no peer disagrees.
    caller.actor.check_scope(&Name::SHARED)?;
    let limit = limit.unwrap_or(DISAGREEMENTS_A_PAGE).min(DISAGREEMENTS_A_PAGE);
    let page = app.read(move |reader| {
        let mut all = reader.disagreements(&caller.actor)?;
        all.retain(|disagreement| peer.as_ref().is_none_or(|peer| *peer == disagreement.peer));
        let mut page = Disagreements { disagreements: Vec::new(), total: all.len() };
        for disagreement in all.into_iter().skip(offset).take(limit) {
            let belief = reader.belief(&disagreement.belief, &caller.actor, false)?;
            let content = belief.and_then(|belief| Brief::from(belief).content);
            page.disagreements.push(ListedDisagreement { disagreement, content });
        }
        Ok(page)
    });
    Ok(ok(&page.await?))
}

/// The belief: with 200 once its round has ended and the peer has answered, and with 202 at the deadline.
async fn await_opinions(
    app: &App,
    id: Digest,
    actor: &Arc<Actor>,
    query: OpinionQuery,
    deadline: Instant,
) -> Reply<Json<Belief, Unanswered>> {
    let shared = &app.core.shared;
    let (mut answers, mut blocks) = (shared.federation.changed.subscribe(), shared.log_size.subscribe());
    loop {
        let seen = *answers.borrow_and_update();
        blocks.mark_unchanged();
        let belief = app.belief(id, actor.clone(), false).await?;
        let opinions = belief.federation.iter().flat_map(|abroad| &abroad.opinions);
        let mut wanted = opinions.filter(|opinion| query.peer.as_ref().is_none_or(|peer| *peer == opinion.peer));
        // While the peer is silent, this hive's own blocks wake nobody.
        let is_woken = match (wanted.any(|opinion| opinion.awaited), &belief.open_round) {
            (false, None) if query.certificate => return Ok(ok(&app.belief(id, actor.clone(), true).await?)),
            (false, None) => return Ok(ok(&belief)),
            (true, _) => matches!(timeout_at(deadline, answers.wait_for(|count| *count > seen)).await, Ok(Ok(_))),
            (false, Some(_)) => matches!(timeout_at(deadline, blocks.changed()).await, Ok(Ok(()))),
        };
        if !is_woken {
            return Ok(accepted(&Unanswered::Belief(belief.into())));
        }
    }
}

async fn find_peer(app: &App, name: Name) -> Reply<Peer> {
    let unknown = Problem::new(RefusalCode::NotFound, format!("no peer is named {name}"));
    app.read(move |reader| reader.peer(&name)).await?.ok_or(unknown)
}

fn gateway(app: &App) -> Reply<Arc<dyn PeerHives>> {
    let starting = || Problem::new(RefusalCode::Unavailable, "this node's link is starting: try again");
    app.core.shared.federation.gateway().ok_or_else(starting)
}

fn add_link(app: &App, number: usize, report: &mut PeerReport) {
    if !report.removed && !report.forked {
        report.link = app.core.shared.federation.gateway().and_then(|gateway| gateway.report(number));
    }
}
