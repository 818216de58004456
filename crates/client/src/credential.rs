//! How an actor proves who it is.

use credence_protocol::SecretKey;

#[derive(Clone)]
pub enum Credential {
    /// Has a node act for an agent.
    Token(String),
    /// Signs commands and reads, so that no node can act for this actor.
    Key(Box<SecretKey>),
}

impl From<SecretKey> for Credential {
    fn from(key: SecretKey) -> Self {
        Self::Key(Box::new(key))
    }
}
