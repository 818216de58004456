//! The table of routes. One registration both serves a route and describes it, from its handler's own signature.

use std::sync::{Arc, LazyLock};

use aide::axum::routing::{ApiMethodRouter, get_with, post_with};
use aide::axum::{ApiRouter, AxumOperationHandler};
use aide::{OperationInput, OperationOutput};
use axum::Router;
use axum::http::{Method, Uri};
use credence_protocol::RefusalCode;
use serde_json::Value;

use super::app::App;
use super::problem::Problem;
use super::reply::Json;
use super::{
    activity, actors, attention, beliefs, commands, console, envelopes, events, explanation, federation, history, hive,
    inbox, judges, listing, metrics, openapi, oversight, recall, screen, snapshot, status, vitals,
};

type Route = (&'static str, ApiMethodRouter<Arc<App>>);

pub(super) fn router(app: Arc<App>) -> Router {
    openapi::undescribed(routes)
        .merge(console::router())
        .fallback(async |uri: Uri| Problem::new(RefusalCode::NotFound, format!("there is no route {}", uri.path())))
        .method_not_allowed_fallback(async |method: Method| Problem::wrong_method(&method))
        .with_state(app)
}

/// A summary ends with what the route needs beyond a credential.
#[rustfmt::skip]
fn routes() -> ApiRouter<Arc<App>> {
    let routes = [
        post("/v1/beliefs", beliefs::submit, "Have a belief judged, and wait for the verdict (token)"),
        get("/v1/beliefs", listing::beliefs, "List the beliefs, a page at a time"),
        get("/v1/beliefs/{id}", beliefs::show, "Read a belief"),
        get("/v1/beliefs/{id}/history", history::events, "List a belief's events"),
        get("/v1/beliefs/{id}/explanation", explanation::explain, "Read why a belief has its status, and its rounds"),
        get("/v1/beliefs/{id}/certificate", history::certificate, "Get the proof of a belief's status"),
        get("/v1/beliefs/{id}/opinions", federation::opinions, "Read a belief, waiting for other hives' opinions"),
        post("/v1/commands", commands::send, "Send one of an agent's other commands (token)"),
        get("/v1/recall", recall::search, "Search the beliefs"),
        get("/v1/attention", attention::attention, "List what needs a person's attention"),
        post("/v1/screen", screen::assess, "Screen a belief for poisoning, without submitting it"),
        get("/v1/judges", judges::list, "List what can be checked in a scope, and how to word it"),
        post("/v1/envelopes", envelopes::deliver, "Deliver commands that an actor has signed"),
        get("/v1/assignments", inbox::assignments, "List the ballots that the caller owes (validator)"),
        get("/v1/events", events::stream, "Follow the log"),

        post("/v1/cases", oversight::request, "Ask for authority to act, and wait for the decision (token)"),
        get("/v1/cases", oversight::list, "List the review queue, or every case"),
        get("/v1/cases/{id}", oversight::show, "Read a case's card"),
        get("/v1/cases/{id}/delegates", oversight::delegates, "List those to whom the caller can delegate a case"),
        get("/v1/cases/{id}/certificate", oversight::certificate, "Get the proof that a case's action is approved"),
        get("/v1/panels", oversight::panels, "List who must decide each kind of action"),
        get("/v1/telemetry", oversight::telemetry, "Read how each reviewer decides (admin)"),
        get("/v1/audit", oversight::audit, "Grade how well oversight is measured (reviewer, junior, planter or admin)"),

        get("/v1/me", hive::me, "Read the caller's own record"),
        get("/v1/hive", hive::hive, "Read the members, the policy and proven equivocations"),
        get("/v1/network", hive::network, "Get the genesis and the changes of membership"),
        get("/v1/proposals", hive::proposals, "List the changes that wait for more admins (admin)"),
        get("/v1/registry", hive::registry, "List the actors' records (admin)"),
        get("/v1/registry/{name}", hive::registered, "Read an actor's record (admin, or that actor)"),
        get("/v1/actors", actors::list, "List the actors' standing"),
        get("/v1/actors/{name}", actors::show, "Read an actor's standing, with the evidence"),
        get("/v1/actors/{name}/gates/{capacity}", actors::gate, "Ask whether an agent may act in a capacity"),

        get("/v1/federation/invitation", federation::invitation, "Get what another hive needs to pin this one (admin)"),
        get("/v1/federation/peers", federation::peers, "List the peer hives"),
        get("/v1/federation/peers/{name}", federation::peer, "Read the dealings with a peer (admin or reviewer)"),
        post("/v1/federation/peers/{name}/beliefs", federation::validate, "Have a belief judged by a peer too (token)"),
        get("/v1/federation/peers/{name}/proof", federation::prove, "Have a peer prove its log (admin)"),
        get("/v1/federation/peers/{name}/fork", federation::fork, "Get the evidence that a peer has forked"),
        get("/v1/federation/discovery", federation::discover, "Ask the peers which hives they know (admin)"),
        get("/v1/federation/disagreements", federation::disagreements, "List the beliefs that a peer judged otherwise"),

        get("/v1/status", status::status, "Read this node's place in the log"),
        get("/v1/activity", activity::activity, "Read the recent throughput and latency"),
        get("/v1/vitals", vitals::vitals, "Read the health of the disk, the validators and the rounds"),
        get("/v1/snapshot", snapshot::offer, "Describe this node's snapshot (admin)"),
        get("/v1/snapshot/{dump}", snapshot::dump, "Download this node's snapshot (admin)"),
        get("/metrics", metrics::scrape, "Scrape the Prometheus metrics"),
        get("/livez", status::live, "Ask whether the process is up"),
        get("/readyz", status::ready, "Ask whether this node can get a request ordered"),
        get("/openapi.json", document, "Get this document"),
    ];
    routes.into_iter().fold(ApiRouter::new(), |router, (path, route)| router.api_route(path, route))
}

/// It is the same on every node of a release, and so needs no credential.
async fn document() -> Json<Value> {
    static DOCUMENT: LazyLock<String> = LazyLock::new(|| openapi::document(routes).to_string());
    Json::new(DOCUMENT.as_str())
}

fn get<I: OperationInput, O: OperationOutput, T: 'static>(
    path: &'static str,
    handler: impl AxumOperationHandler<I, O, T, Arc<App>>,
    summary: &str,
) -> Route {
    (path, get_with(handler, |operation| operation.summary(summary)))
}

fn post<I: OperationInput, O: OperationOutput, T: 'static>(
    path: &'static str,
    handler: impl AxumOperationHandler<I, O, T, Arc<App>>,
    summary: &str,
) -> Route {
    (path, post_with(handler, |operation| operation.summary(summary)))
}
