//! Other hives. `docs/federation.md` describes these routes.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::SystemTime;

use axum::extract::State;
use credence_egip::payload::Query;
use credence_egip::{ForkEvidence, Proof};
use credence_ledger::federation::Peer;
use credence_protocol::api::{Belief, Pending};
use credence_protocol::federation::{
    Disagreement, Discovery, Federate, Invitation, PeerDetail, PeerList, PeerReport, ProofReport,
};
use credence_protocol::{
    Actor, Command, Digest, Fraction, Invalid, Name, RefusalCode, Role, Status, Submission, limits,
};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use tokio::time::{Instant, timeout_at};

use super::caller::Caller;
use super::input::{JsonBody, Params, Segment, Wait, json_body};
use super::reply::{Json, accepted, ok};
use super::routes::Routes;
use super::{App, AppState, Problem, Reply};
use crate::federation::Station;

pub(super) fn routes() -> Routes {
    Routes::default()
        .get("/v1/beliefs/{id}/opinions", opinions, "Read a belief, waiting for other hives' opinions")
        .get("/v1/federation/invitation", invitation, "Get what another hive needs to pin this one (admin)")
        .get("/v1/federation/peers", peers, "List the peer hives")
        .get("/v1/federation/peers/{name}", peer, "Read the dealings with a peer (admin or reviewer)")
        .post("/v1/federation/peers/{name}/beliefs", validate, "Have a belief judged here and by a peer (token)")
        .get("/v1/federation/peers/{name}/proof", prove, "Have a peer prove its log (admin)")
        .get("/v1/federation/peers/{name}/fork", fork, "Get the evidence that a peer has forked")
        .get("/v1/federation/discovery", discover, "Ask the peers which hives they know (admin)")
        .get("/v1/federation/disagreements", disagreements, "List the beliefs that a peer judged otherwise")
}

/// The belief so far, or only its id if the request is not ordered yet.
#[derive(Serialize, JsonSchema)]
#[serde(untagged)]
enum Unanswered {
    Belief(Box<Belief>),
    Unordered(Pending),
}

#[derive(Serialize, JsonSchema)]
struct Discoveries {
    answers: Vec<Discovery>,
}

#[derive(Serialize, JsonSchema)]
struct Disagreements {
    disagreements: Vec<Disagreement>,
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct OpinionQuery {
    peer: Option<Name>,
    wait: Option<Wait>,
    #[serde(default)]
    certificate: bool,
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct ProofQuery {
    event: Option<u64>,
    count: Option<u64>,
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct DiscoveryQuery {
    /// Separated by commas.
    capabilities: Option<String>,
    min_trust: Option<Fraction>,
}

async fn validate(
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
    let allowance = app.allowances.charge(caller.actor.name.clone(), command.get().len() + (4 << 10));
    match app.order_for((&caller.actor, allowance), command, wait).await? {
        Some(_) => app.opinions(id, &caller.actor, OpinionQuery { peer: Some(peer), ..query }, deadline).await,
        None => Ok(accepted(&Unanswered::Unordered(Pending { id, status: Status::Pending, ordered: false }))),
    }
}

async fn opinions(
    State(app): AppState,
    caller: Caller,
    Segment(id): Segment<Digest>,
    Params(query): Params<OpinionQuery>,
) -> Reply<Json<Belief, Unanswered>> {
    let deadline = Instant::now() + query.wait.unwrap_or(Wait::NONE).0;
    app.opinions(id, &caller.actor, query, deadline).await
}

async fn invitation(State(app): AppState, caller: Caller) -> Reply<Json<Invitation>> {
    caller.require(Role::Admin)?;
    let network = app.core.shared.pulse.borrow().network.clone();
    Ok(ok(&Invitation::new(&network, BTreeMap::new())))
}

async fn peers(State(app): AppState, _caller: Caller) -> Reply<Json<PeerList>> {
    let mut list = app.read(|reader| reader.peers(SystemTime::now().into())).await?;
    (0..).zip(&mut list.peers).for_each(|(number, report)| app.add_link(number, report));
    Ok(ok(&list))
}

async fn peer(State(app): AppState, caller: Caller, Segment(name): Segment<Name>) -> Reply<Json<PeerDetail>> {
    caller.require(Role::Admin).or_else(|not_admin| caller.require(Role::Reviewer).map_err(|_| not_admin))?;
    // Requests for authority belong to that scope.
    caller.actor.check_scope(&Name::SHARED)?;
    let peer = app.peer(name).await?;
    let number = peer.number;
    let mut detail = app.read(move |reader| reader.peer_detail(&peer, SystemTime::now().into())).await?;
    app.add_link(number, &mut detail.peer);
    Ok(ok(&detail))
}

async fn prove(
    State(app): AppState,
    caller: Caller,
    Segment(name): Segment<Name>,
    Params(ProofQuery { event, count }): Params<ProofQuery>,
) -> Reply<Json<ProofReport>> {
    caller.require_hive_admin()?;
    let leaves = count.unwrap_or(event.is_some().into());
    Invalid::unless(leaves <= Proof::SEGMENT, || format!("ask for at most {} events at once", Proof::SEGMENT))?;
    let peer = app.peer(name).await?;
    peer.check_linked()?;
    let proven = app.station()?.prove(peer.number, event.unwrap_or(0), leaves).await;
    // Another node of this hive would do no better, so the client must not try them all.
    let unproven = |error| format!("no node of {} gave a sound proof ({error:#})", peer.name);
    Ok(ok(&proven.map_err(|error| Problem::new(RefusalCode::Conflict, unproven(error)))?))
}

async fn fork(State(app): AppState, _caller: Caller, Segment(name): Segment<Name>) -> Reply<Json<ForkEvidence>> {
    let peer = app.peer(name.clone()).await?;
    let evidence = app.read(move |reader| reader.fork_evidence(&peer)).await?;
    Ok(ok(&evidence.ok_or_else(|| Problem::new(RefusalCode::NotFound, format!("{name} is not known to have forked")))?))
}

async fn discover(
    State(app): AppState,
    caller: Caller,
    Params(query): Params<DiscoveryQuery>,
) -> Reply<Json<Discoveries>> {
    caller.require_hive_admin()?;
    let capabilities = query.capabilities.iter().flat_map(|all| all.split_terminator(',')).map(String::from).collect();
    let (query, mut asked) = (Query { capabilities, min_trust: query.min_trust }, Vec::new());
    for peer in app.read(|reader| Peer::all(reader.view())).await?.into_iter().filter(|it| it.check_linked().is_ok()) {
        let found = app.station()?.discover(peer.number, query.clone());
        asked.push(async move {
            match found.await {
                Ok(found) => Discovery { peer: peer.name, found, error: None },
                Err(error) => Discovery { peer: peer.name, found: Vec::new(), error: Some(format!("{error:#}")) },
            }
        });
    }
    Ok(ok(&Discoveries { answers: futures::future::join_all(asked).await }))
}

async fn disagreements(State(app): AppState, caller: Caller) -> Reply<Json<Disagreements>> {
    let actor = caller.actor.clone();
    Ok(ok(&Disagreements { disagreements: app.read(move |reader| reader.disagreements(&actor)).await? }))
}

impl App {
    /// The belief: with 200 once its round has ended and the peer has answered, and with 202 at the deadline.
    async fn opinions(
        &self,
        id: Digest,
        actor: &Arc<Actor>,
        query: OpinionQuery,
        deadline: Instant,
    ) -> Reply<Json<Belief, Unanswered>> {
        let shared = &self.core.shared;
        let (mut answers, mut blocks) = (shared.federation.changed.subscribe(), shared.log_size.subscribe());
        loop {
            let seen = *answers.borrow_and_update();
            blocks.mark_unchanged();
            let belief = self.belief(id, actor.clone(), false).await?;
            let opinions = belief.federation.iter().flat_map(|abroad| &abroad.opinions);
            let mut wanted = opinions.filter(|opinion| query.peer.as_ref().is_none_or(|peer| *peer == opinion.peer));
            // While the peer is silent, this hive's own blocks wake nobody.
            let is_woken = match (wanted.any(|opinion| opinion.awaited), &belief.open_round) {
                (false, None) if query.certificate => return Ok(ok(&self.belief(id, actor.clone(), true).await?)),
                (false, None) => return Ok(ok(&belief)),
                (true, _) => matches!(timeout_at(deadline, answers.wait_for(|count| *count > seen)).await, Ok(Ok(_))),
                (false, Some(_)) => matches!(timeout_at(deadline, blocks.changed()).await, Ok(Ok(()))),
            };
            if !is_woken {
                return Ok(accepted(&Unanswered::Belief(belief.into())));
            }
        }
    }

    async fn peer(&self, name: Name) -> Reply<Peer> {
        let unknown = Problem::new(RefusalCode::NotFound, format!("no peer is named {name}"));
        self.read(move |reader| reader.peer(&name)).await?.ok_or(unknown)
    }

    fn station(&self) -> Reply<Arc<Station>> {
        let starting = || Problem::new(RefusalCode::Unavailable, "this node's link is starting: try again");
        self.core.shared.federation.station().ok_or_else(starting)
    }

    fn add_link(&self, number: usize, report: &mut PeerReport) {
        report.link = self.core.shared.federation.station().and_then(|station| station.report(number));
    }
}
