//! Who is asking.

use std::sync::Arc;
use std::time::SystemTime;

use aide::OperationInput;
use aide::generate::GenContext;
use aide::openapi::Operation;
use axum::extract::FromRequestParts;
use axum::http::header::AUTHORIZATION;
use axum::http::request::Parts;
use axum::http::{Method, StatusCode};
use credence_protocol::federation::Federate;
use credence_protocol::{Actor, Command, Invalid, RefusalCode, Role, SignedRead, Token};

use super::allowance::Allowance;
use super::app::{App, in_turn};
use super::connections::Connection;
use super::openapi;
use super::problem::{Problem, Reply};

/// How the paths begin that read beliefs.
const BELIEF_ROUTES: [&str; 3] = ["/v1/beliefs", "/v1/recall", "/v1/attention"];

/// An actor that showed a token or signed its read. Taking one as an argument is what closes a route.
pub(super) struct Caller {
    pub actor: Arc<Actor>,
    pub has_token: bool,
    pub allowance: Allowance,
}

impl FromRequestParts<Arc<App>> for Caller {
    type Rejection = Problem;

    async fn from_request_parts(parts: &mut Parts, app: &Arc<App>) -> Reply<Self> {
        let caller = Self::authenticate(parts, app).await?;
        if parts.method == Method::GET && BELIEF_ROUTES.iter().any(|route| parts.uri.path().starts_with(route)) {
            app.check_current().await?;
        }
        Ok(caller)
    }
}

impl OperationInput for Caller {
    fn operation_input(_: &mut GenContext, operation: &mut Operation) {
        operation.security = ["token", "signature"].map(|scheme| [(scheme.into(), Vec::new())].into()).into();
        openapi::refuses(operation, &[StatusCode::UNAUTHORIZED, StatusCode::NOT_FOUND, StatusCode::TOO_MANY_REQUESTS]);
    }
}

impl Caller {
    async fn authenticate(parts: &Parts, app: &Arc<App>) -> Reply<Self> {
        let header = parts.headers.get(AUTHORIZATION).and_then(|value| value.to_str().ok());
        let header =
            header.ok_or_else(|| unknown("send `Authorization: Bearer TOKEN`, or sign the read with a key"))?;
        // A node that is joining or has left does not know whose credentials stand, and says only how it is doing.
        // One that waits for the upgrade can read no credential at all.
        let is_upgrading = app.core.shared.pulse.borrow().is_upgrading;
        if is_upgrading || !matches!(parts.uri.path(), "/v1/status" | "/v1/vitals" | "/metrics") {
            app.check_serving()?;
        }
        let shared = &app.core.shared;
        let body_bytes = super::input::declared_length(&parts.headers);
        let connection = parts.extensions.get::<Arc<Connection>>().ok_or_else(Problem::stopping)?;
        if let Some((_, secret)) = header.split_once(' ').filter(|(scheme, _)| scheme.eq_ignore_ascii_case("Bearer")) {
            let actor = shared.directory.read().by_token(&Token::hash_of(secret.trim())).cloned();
            let actor = actor.filter(|actor| app.may_act_for(actor));
            let actor = actor.ok_or_else(|| unknown("this node does not accept that token: it is wrong or revoked"))?;
            let allowance = app.allowances.take(&actor.name, body_bytes, connection)?;
            return Ok(Self { actor: as_agent(actor), has_token: true, allowance });
        }
        let unsound = |error: Invalid| unknown(error.to_string());
        let read: SignedRead = header.parse().map_err(unsound)?;
        let actor = shared.directory.read().by_key(read.key()).cloned();
        let actor = actor.ok_or_else(|| unknown("that key is not registered, or is revoked: ask an admin"))?;
        let (hive, target) = (shared.hive, parts.uri.path_and_query().map(ToString::to_string).unwrap_or_default());
        in_turn(&app.checkers, move || read.check(&hive, &target, SystemTime::now().into())).await?.map_err(unsound)?;
        Ok(Self { allowance: app.allowances.take(&actor.name, body_bytes, connection)?, actor, has_token: false })
    }

    /// A command for this node to sign on the caller's behalf.
    pub fn on_behalf(&self, command: Command) -> Reply<Command> {
        if !self.has_token {
            // A signed read does not cover the body.
            return Err(Problem::new(
                RefusalCode::Forbidden,
                "this route takes a token: with a key, post to /v1/envelopes",
            ));
        }
        refuse_credentials(&command)?;
        Ok(Command::OnBehalf { agent: self.actor.name.clone(), command: Box::new(command) })
    }

    pub fn require(&self, role: Role) -> Reply<()> {
        if self.actor.is(role) {
            return Ok(());
        }
        Err(Problem::new(
            RefusalCode::Forbidden,
            format!("this needs the {role} role: sign with the key of an actor that has it"),
        ))
    }

    /// For what concerns every scope.
    pub fn require_hive_admin(&self) -> Reply<()> {
        self.require(Role::Admin)?;
        if self.actor.administers_hive() {
            return Ok(());
        }
        Err(Problem::new(RefusalCode::Forbidden, "this concerns every scope: ask as an admin who holds them all"))
    }

    /// For requests that last: whether the credential, and all that it was granted, still stand.
    pub fn is_current(&self, app: &App) -> bool {
        let now = app.core.shared.directory.read().by_name(&self.actor.name).cloned();
        now.is_some_and(|now| self.actor == if self.has_token { as_agent(now) } else { now })
    }
}

impl App {
    fn may_act_for(&self, actor: &Actor) -> bool {
        let shared = &self.core.shared;
        let me = shared.pulse.borrow().name_of(&shared.key);
        actor.token.as_ref().zip(me).is_some_and(|(token, me)| token.nodes.covers(&me))
    }
}

/// A token carries the agent role alone, whatever else its actor is.
fn as_agent(actor: Arc<Actor>) -> Arc<Actor> {
    if actor.is_privileged() { Arc::new(Actor { roles: [Role::Agent].into(), ..Actor::clone(&actor) }) } else { actor }
}

fn unknown(detail: impl Into<String>) -> Problem {
    Problem::new(RefusalCode::Unauthenticated, detail)
}

/// A secret that was ordered would reach every node.
pub(super) fn refuse_credentials(command: &Command) -> Result<(), Invalid> {
    match command {
        Command::Submit(submission) => credence_screen::refuse_credentials(submission),
        Command::Oversee(command) => {
            credence_screen::refuse_credentials_in("case", command.texts().into_iter().map(|(_, text, _)| text))
        }
        Command::Federate(command) => match &**command {
            Federate::Validate { submission, .. } => credence_screen::refuse_credentials(submission),
            Federate::RequestAuthority { request, .. } => {
                credence_screen::refuse_credentials_in("request", [request.justification.as_str()].into_iter())
            }
            Federate::Inbound(_) => Ok(()),
        },
        Command::OnBehalf { command, .. } => refuse_credentials(command),
        _ => Ok(()),
    }
}
