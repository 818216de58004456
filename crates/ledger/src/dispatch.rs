//! Who signed an envelope, and which of its commands they may give.

use std::sync::Arc;

use credence_protocol::api::Receipt;
use credence_protocol::kv::StoreError;
use credence_protocol::{Actor, Command, Envelope, EventKind, Name, Refusal, RefusalCode, Role};

use crate::execution::{Execution, Fault, Receipts};
use crate::rounds::Response;

/// On whose authority a command runs.
pub(crate) enum Signer {
    Node(Name),
    Actor(Arc<Actor>),
    /// A node vouches that it was shown this agent's token.
    Token(Arc<Actor>),
}

impl Execution<'_> {
    pub(crate) fn envelope(&mut self, envelope: &Envelope) -> Result<Receipts, StoreError> {
        let key = envelope.signer();
        let node = self.ledger.membership.by_key(&key).map(|node| Signer::Node(node.name.clone()));
        let signer = node.or_else(|| self.ledger.directory.by_key(&key).cloned().map(Signer::Actor));
        let receipts = refused_or(self.commands(signer.as_ref(), envelope))?;
        let refusals: Vec<_> = match &receipts {
            // Ordering an envelope twice is the network's doing, not its signer's.
            Err(Refusal { code: RefusalCode::Replayed, .. }) => Vec::new(),
            Err(refusal) => vec![(None, refusal.code)],
            Ok(receipts) => (0..)
                .zip(receipts)
                .filter_map(|(position, receipt)| match receipt {
                    Receipt::Refused(refusal) => Some((Some(position), refusal.code)),
                    _ => None,
                })
                .collect(),
        };
        if !refusals.is_empty() {
            let signer = signer.map(|signer| signer.name().clone());
            self.record(EventKind::Refused { envelope: envelope.digest(), signer, refusals });
        }
        Ok(receipts)
    }

    fn commands(&mut self, signer: Option<&Signer>, envelope: &Envelope) -> Result<Vec<Receipt>, Fault> {
        let signer = signer.ok_or_else(|| {
            Refusal::new(RefusalCode::Unauthenticated, "the signing key is not registered, or is revoked: ask an admin")
        })?;
        let contents = envelope.commands(&self.ledger.head.hive)?;
        contents.check_expiry(self.now())?;
        self.admit_once(&envelope.digest(), contents.expires)?;
        let mut receipts = Vec::with_capacity(contents.commands.len());
        for command in contents.commands {
            let result = command.map_err(Fault::from).and_then(|command| self.command(signer, command));
            receipts.push(refused_or(result)?.unwrap_or_else(Receipt::Refused));
        }
        Ok(receipts)
    }

    fn command(&mut self, signer: &Signer, command: Command) -> Result<Receipt, Fault> {
        let validator = || signer.holding(Role::Validator).map(|actor| &actor.name);
        match command {
            Command::Submit(submission) => self.submit(signer.holding(Role::Agent)?, *submission),
            Command::Retract { belief } => self.retract(signer.holding(Role::Agent)?, &belief),
            Command::Use { belief, key, stakes, held } => {
                self.note_use(signer.holding(Role::Agent)?, &belief, &key, stakes, held)
            }
            Command::Revalidate { belief, challenge } => self.request_revalidation(signer, &belief, challenge),
            Command::RevalidateAll => self.revalidate_all(signer.actor()?),
            Command::Mended { beliefs } => self.note_mended(signer.holding(Role::Validator)?, &beliefs),
            Command::Seal { belief, round, seal } => self.respond(validator()?, &belief, round, Response::Seal(seal)),
            Command::Cast { belief, round, answer, salt } => {
                self.respond(validator()?, &belief, round, Response::First(answer, salt))
            }
            Command::Recast { belief, round, answer } => {
                self.respond(validator()?, &belief, round, Response::Second(answer))
            }
            Command::Resolve { belief, truth } => self.resolve(signer.holding(Role::Oracle)?, &belief, truth),
            Command::Report(report) => self.report(signer, *report),
            Command::Federate(command) => self.federate(signer, *command),
            Command::Oversee(command) => self.oversee(signer, *command),
            Command::Approve { key, change } => self.approve(signer.holding(Role::Admin)?, key, *change),
            Command::OnBehalf { agent, command } => {
                let holder = self.token_holder(signer.node()?, &agent)?;
                self.command(&holder, *command)
            }
            Command::Timeout(phases) => Ok(self.time_out(signer.node()?, &phases)),
            Command::Tick => signer.node().map(|_| Receipt::Done).map_err(Fault::from),
            Command::Accuse(evidence) => signer.node().map_err(Fault::from).and_then(|_| self.accuse(*evidence)),
        }
    }

    fn token_holder(&self, node: &Name, agent: &Name) -> Result<Signer, Refusal> {
        let trusts_node = |actor: &&Arc<Actor>| actor.token.as_ref().is_some_and(|token| token.nodes.covers(node));
        let actor = self.ledger.directory.by_name(agent).filter(|actor| !actor.revoked).filter(trusts_node);
        actor.cloned().map(Signer::Token).ok_or_else(|| {
            Refusal::new(RefusalCode::Unauthenticated, format!("{agent} has no token that {node} may accept"))
        })
    }
}

impl Signer {
    fn name(&self) -> &Name {
        match self {
            Self::Node(name) => name,
            Self::Actor(actor) | Self::Token(actor) => &actor.name,
        }
    }

    pub(crate) fn holding(&self, role: Role) -> Result<&Actor, Refusal> {
        let lacks = || format!("this needs the {role} role, which {} does not have: ask an admin", self.name());
        match self {
            Self::Node(_) => Err(Refusal::new(RefusalCode::Forbidden, lacks())),
            Self::Token(_) if role != Role::Agent => {
                Err(Refusal::new(RefusalCode::Forbidden, format!("a token cannot act as {role}: sign with a key")))
            }
            Self::Actor(actor) | Self::Token(actor) => {
                Refusal::unless(actor.is(role), RefusalCode::Forbidden, lacks).map(|()| actor.as_ref())
            }
        }
    }

    /// The actor, whatever its roles.
    pub(crate) fn actor(&self) -> Result<&Actor, Refusal> {
        match self {
            Self::Actor(actor) | Self::Token(actor) => Ok(actor),
            Self::Node(_) => Err(Refusal::new(RefusalCode::Forbidden, "only an actor can send this command")),
        }
    }

    /// The actor with only the roles that this signature carries.
    pub(crate) fn as_seen(&self) -> Result<Actor, Refusal> {
        let mut actor = self.actor()?.clone();
        actor.roles.retain(|role| self.holding(*role).is_ok());
        Ok(actor)
    }

    pub(crate) fn node(&self) -> Result<&Name, Refusal> {
        match self {
            Self::Node(name) => Ok(name),
            _ => Err(Refusal::new(RefusalCode::Forbidden, "only a node can send this command")),
        }
    }
}

/// Separates a refusal, which is a result, from a failure of the store, which stops the node.
fn refused_or<T>(result: Result<T, Fault>) -> Result<Result<T, Refusal>, StoreError> {
    match result {
        Ok(value) => Ok(Ok(value)),
        Err(Fault::Refused(refusal)) => Ok(Err(refusal)),
        Err(Fault::Store(error)) => Err(error),
    }
}
