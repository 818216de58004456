//! Other hives. `docs/federation.md` describes these routes.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::SystemTime;

use axum::body::Body;
use axum::extract::State;
use axum::http::StatusCode;
use axum::routing::{get, post};
use credence_egip::Proof;
use credence_egip::payload::Query;
use credence_ledger::federation::Peer;
use credence_protocol::api::Receipt;
use credence_protocol::federation::{Discovery, Federate, Invitation, PeerReport};
use credence_protocol::{Actor, Command, Digest, Fraction, Invalid, Name, RefusalCode, Role, Submission, limits};
use serde::Deserialize;
use serde_json::json;
use tokio::sync::oneshot;
use tokio::time::{Instant, timeout_at};

use super::caller::Caller;
use super::input::{Params, Segment, Wait, json_body};
use super::problem::{json, ok};
use super::{App, AppState, Problem, Reply};
use crate::core::{ReceiptWaiter, Request};
use crate::federation::Station;

pub(super) fn routes() -> axum::Router<Arc<App>> {
    axum::Router::new()
        .route("/v1/beliefs/{id}/opinions", get(opinions))
        .route("/v1/federation/invitation", get(invitation))
        .route("/v1/federation/peers", get(peers))
        .route("/v1/federation/peers/{name}", get(peer))
        .route("/v1/federation/peers/{name}/beliefs", post(validate))
        .route("/v1/federation/peers/{name}/proof", get(prove))
        .route("/v1/federation/peers/{name}/fork", get(fork))
        .route("/v1/federation/discovery", get(discover))
        .route("/v1/federation/disagreements", get(disagreements))
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct OpinionQuery {
    peer: Option<Name>,
    wait: Option<Wait>,
    #[serde(default)]
    certificate: bool,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct ProofQuery {
    event: Option<u64>,
    count: Option<u64>,
}

#[derive(Deserialize)]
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
    body: Body,
) -> Reply {
    let submission: Box<Submission> = json_body(body, limits::REQUEST_BYTES).await?;
    let (id, deadline) = (submission.statement()?.id(), Instant::now() + query.wait.unwrap_or(Wait::USUAL).0);
    let command = caller.on_behalf(Command::Federate(Federate::Validate { peer: peer.clone(), submission }.into()))?;
    app.allowances.count_against_rate(&caller.actor, 1, SystemTime::now().into())?;
    // One allowance stays with the command while it is queued, and the caller's own covers the wait.
    let (agent, (reply, receipt)) = (caller.actor.name.clone(), oneshot::channel());
    let _allowance = Some(app.allowances.charge(agent.clone(), command.get().len() + (4 << 10)));
    app.ask(Request::Command { command, waiter: ReceiptWaiter { agent, reply, _allowance } }).await?;
    match timeout_at(deadline, receipt).await {
        Ok(Ok(Receipt::Refused(refusal))) => Err(refusal.into()),
        Ok(Ok(_)) => app.opinions(id, &caller.actor, OpinionQuery { peer: Some(peer), ..query }, deadline).await,
        Ok(Err(_)) => Err(Problem::stopping()),
        Err(_) => Ok(json(StatusCode::ACCEPTED, &json!({"id": id, "status": "pending", "ordered": false}))),
    }
}

async fn opinions(
    State(app): AppState,
    caller: Caller,
    Segment(id): Segment<Digest>,
    Params(query): Params<OpinionQuery>,
) -> Reply {
    let deadline = Instant::now() + query.wait.unwrap_or(Wait::NONE).0;
    app.opinions(id, &caller.actor, query, deadline).await
}

async fn invitation(State(app): AppState, caller: Caller) -> Reply {
    caller.require(Role::Admin)?;
    let network = app.core.shared.pulse.borrow().network.clone();
    Ok(ok(&Invitation::new(&network, BTreeMap::new())))
}

async fn peers(State(app): AppState, _caller: Caller) -> Reply {
    let mut list = app.read(|reader| reader.peers(SystemTime::now().into())).await?;
    (0..).zip(&mut list.peers).for_each(|(number, report)| app.add_link(number, report));
    Ok(ok(&list))
}

async fn peer(State(app): AppState, caller: Caller, Segment(name): Segment<Name>) -> Reply {
    caller.require(Role::Admin).or_else(|not_admin| caller.require(Role::Reviewer).map_err(|_| not_admin))?;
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
) -> Reply {
    caller.require(Role::Admin)?;
    let leaves = count.unwrap_or(event.is_some().into());
    Invalid::unless(leaves <= Proof::SEGMENT, || format!("ask for at most {} events at once", Proof::SEGMENT))?;
    let peer = app.peer(name).await?;
    peer.check_linked()?;
    let proven = app.station()?.prove(peer.number, event.unwrap_or(0), leaves).await;
    // Another node of this hive would do no better, so the client must not try them all.
    let unproven = |error| format!("no node of {} gave a sound proof ({error:#})", peer.name);
    Ok(ok(&proven.map_err(|error| Problem::new(RefusalCode::Conflict, unproven(error)))?))
}

async fn fork(State(app): AppState, _caller: Caller, Segment(name): Segment<Name>) -> Reply {
    let peer = app.peer(name.clone()).await?;
    let evidence = app.read(move |reader| reader.fork_evidence(&peer)).await?;
    Ok(ok(&evidence.ok_or_else(|| Problem::new(RefusalCode::NotFound, format!("{name} is not known to have forked")))?))
}

async fn discover(State(app): AppState, caller: Caller, Params(query): Params<DiscoveryQuery>) -> Reply {
    caller.require(Role::Admin)?;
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
    Ok(ok(&json!({ "answers": futures::future::join_all(asked).await })))
}

async fn disagreements(State(app): AppState, caller: Caller) -> Reply {
    let actor = caller.actor.clone();
    Ok(ok(&json!({ "disagreements": app.read(move |reader| reader.disagreements(&actor)).await? })))
}

impl App {
    /// The belief: with 200 once its round has ended and the peer has answered, and with 202 at the deadline.
    async fn opinions(&self, id: Digest, actor: &Arc<Actor>, query: OpinionQuery, deadline: Instant) -> Reply {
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
                return Ok(json(StatusCode::ACCEPTED, &belief));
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
