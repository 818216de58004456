//! On whose authority a command runs.

use std::borrow::Cow;
use std::sync::Arc;

use credence_protocol::{Actor, Name, PublicKey, Refusal, RefusalCode, Role};

use super::Registry;

#[derive(Clone)]
pub(crate) enum Signer {
    Node(Name),
    Actor(Arc<Actor>),
    /// A node vouches that it was shown this agent's token.
    Token(Arc<Actor>),
}

impl Signer {
    pub(crate) fn name(&self) -> &Name {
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

impl Registry {
    /// `None` for a key that is not registered, or is revoked.
    pub fn signer(&self, key: &PublicKey) -> Option<Signer> {
        let node = self.membership.by_key(key).map(|node| Signer::Node(node.name.clone()));
        node.or_else(|| self.directory.by_key(key).cloned().map(Signer::Actor))
    }

    /// Whose command it is: the signer's own, or that of the `agent` for which a node sends it.
    pub fn sender<'s>(&self, signer: &'s Signer, agent: Option<&Name>) -> Result<Cow<'s, Signer>, Refusal> {
        match agent {
            Some(agent) => self.token_holder(signer.node()?, agent).map(Cow::Owned),
            None => Ok(Cow::Borrowed(signer)),
        }
    }

    fn token_holder(&self, node: &Name, agent: &Name) -> Result<Signer, Refusal> {
        let trusts_node = |actor: &&Arc<Actor>| actor.token.as_ref().is_some_and(|token| token.nodes.covers(node));
        let actor = self.directory.by_name(agent).filter(|actor| !actor.revoked).filter(trusts_node);
        actor.cloned().map(Signer::Token).ok_or_else(|| {
            Refusal::new(RefusalCode::Unauthenticated, format!("{agent} has no token that {node} may accept"))
        })
    }
}
