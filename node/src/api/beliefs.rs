//! Sending beliefs, and reading them.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::{Duration, SystemTime};

use axum::extract::State;
use credence_protocol::api::{Belief, History, Pending};
use credence_protocol::{Actor, Certificate, Command, Digest, RefusalCode, Status, Submission, limits};
use schemars::JsonSchema;
use serde::Deserialize;
use tokio::sync::oneshot;

use super::caller::Caller;
use super::input::{JsonBody, Params, Segment, Wait, json_body};
use super::reply::{Json, accepted, ok};
use super::{App, AppState, Problem, Reply};
use crate::core::{BeliefWaiter, Pulse, Request};

/// Fetching the few blocks that a ready node can lack takes milliseconds. After this long, another node is the better bet.
const CATCHING_UP: Duration = Duration::from_secs(1);

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(super) struct BeliefQuery {
    wait: Option<Wait>,
    /// Whether the belief carries its certificate.
    #[serde(default)]
    certificate: bool,
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(super) struct HistoryQuery {
    /// Gives the events before the one with this index.
    before: Option<u64>,
}

enum Waited {
    Answered(Option<Box<Belief>>),
    RanOut { ordered: bool },
}

pub(super) async fn submit(
    State(app): AppState,
    caller: Caller,
    Params(query): Params<BeliefQuery>,
    body: JsonBody<Box<Submission>>,
) -> Reply<Json<Belief, Pending>> {
    let submission = json_body(body, limits::REQUEST_BYTES).await?;
    let statement = submission.statement()?;
    caller.actor.check_scope(&statement.scope)?;
    app.allowances.count_against_rate(&caller.actor, 1, SystemTime::now().into())?;
    let (id, stakes) = (statement.id(), submission.stakes_in(&statement.domain()));
    let command = caller.on_behalf(Command::Submit(submission))?;
    let wait = query.wait.unwrap_or(Wait::USUAL);
    match app.wait(caller, query.certificate, wait, |waiter| Request::Submit { command, waiter }).await? {
        Waited::Answered(belief) => {
            let belief = belief.ok_or_else(|| app.no_such_belief(&id))?;
            belief.check_stakes(stakes)?;
            Ok(ok(&*belief))
        }
        Waited::RanOut { ordered } => Ok(accepted(&Pending { id, status: Status::Pending, ordered })),
    }
}

pub(super) async fn show(
    State(app): AppState,
    caller: Caller,
    Segment(id): Segment<Digest>,
    Params(query): Params<BeliefQuery>,
) -> Reply<Json<Belief>> {
    let reader = caller.actor.clone();
    if let Some(wait) = query.wait.filter(|wait| !wait.0.is_zero())
        && let Waited::Answered(Some(belief)) =
            app.wait(caller, query.certificate, wait, |waiter| Request::Await { id, waiter }).await?
    {
        return Ok(ok(&*belief));
    }
    // The wait may have run out because the node lost its peers.
    app.check_current().await?;
    Ok(ok(&app.belief(id, reader, query.certificate).await?))
}

pub(super) async fn history(
    State(app): AppState,
    caller: Caller,
    Segment(id): Segment<Digest>,
    Params(query): Params<HistoryQuery>,
) -> Reply<Json<History>> {
    let history = app.read(move |reader| reader.history(&id, &caller.actor, query.before)).await?;
    Ok(ok(&history.ok_or_else(|| app.no_such_belief(&id))?))
}

pub(super) async fn certificate(
    State(app): AppState,
    caller: Caller,
    Segment(id): Segment<Digest>,
) -> Reply<Json<Box<Certificate>>> {
    let certificate = app.belief(id, caller.actor.clone(), true).await?.certificate;
    let pending = || Problem::new(RefusalCode::Conflict, "this belief has no verdict yet: wait for it, and ask again");
    Ok(ok(&certificate.ok_or_else(pending)?))
}

impl App {
    /// A node that does not see the hive working may have missed a retraction or a new verdict.
    /// So may one that is a few blocks behind, as after a restart, and that is given a moment to catch up.
    pub(super) async fn check_current(&self) -> Reply<()> {
        let mut pulses = self.core.shared.pulse.subscribe();
        let (is_ready, height) = {
            let pulse = pulses.borrow();
            (pulse.consensus.working, height_of_the_hive(&pulse))
        };
        let caught_up = async { pulses.wait_for(|pulse| pulse.head.height >= height).await.is_ok() };
        if is_ready && tokio::time::timeout(CATCHING_UP, caught_up).await == Ok(true) {
            return Ok(());
        }
        let cause = "this node is not ready, so its beliefs may be out of date: try again, or use another node";
        Err(Problem::new(RefusalCode::Unavailable, cause))
    }

    pub(super) async fn belief(&self, id: Digest, actor: Arc<Actor>, certify: bool) -> Reply<Belief> {
        self.read(move |reader| reader.belief(&id, &actor, certify)).await?.ok_or_else(|| self.no_such_belief(&id))
    }

    async fn wait(
        &self,
        caller: Caller,
        certify: bool,
        wait: Wait,
        request: impl FnOnce(BeliefWaiter) -> Request,
    ) -> Reply<Waited> {
        let ((reply, answer), ordered) = (oneshot::channel(), Arc::new(AtomicBool::new(false)));
        let Caller { actor: reader, allowance, .. } = caller;
        self.ask(request(BeliefWaiter { reader, certify, ordered: ordered.clone(), reply, _allowance: allowance }))
            .await?;
        match tokio::time::timeout(wait.0, answer).await {
            Ok(answer) => Ok(Waited::Answered(answer.map_err(|_| Problem::stopping())??)),
            Err(_) => Ok(Waited::RanOut { ordered: ordered.load(Ordering::Relaxed) }),
        }
    }

    /// The same for a belief in another scope as for one that does not exist.
    fn no_such_belief(&self, id: &Digest) -> Problem {
        self.not_found(format!("no belief in your scopes has the id {id}"))
    }

    /// A node that is behind cannot know that.
    pub(super) fn not_found(&self, detail: String) -> Problem {
        if self.core.shared.pulse.borrow().consensus.catching_up {
            return Problem::new(RefusalCode::Unavailable, "this node is catching up: try again, or use another node");
        }
        Problem::new(RefusalCode::NotFound, detail)
    }
}

/// The greatest height that more peers have reported than can lie.
fn height_of_the_hive(pulse: &Pulse) -> u64 {
    let membership = pulse.network.latest();
    let members = pulse.consensus.peers.iter().filter(|peer| membership.by_key(&peer.key).is_some());
    let mut heights: Vec<_> = members.map(|peer| peer.certified).collect();
    heights.sort_unstable();
    heights.into_iter().rev().nth(membership.tolerated()).unwrap_or(0)
}
