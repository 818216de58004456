use std::io;

use credence_protocol::{Invalid, Refusal, RefusalCode};

/// Why a call failed. The text may quote a node, so escape it before it reaches a terminal.
#[derive(Clone, Debug, thiserror::Error)]
pub enum Error {
    #[error(transparent)]
    Invalid(#[from] Invalid),
    /// The hive understood the request and will not carry it out.
    #[error(transparent)]
    Refused(#[from] Refusal),
    /// Every node is down, or gave an answer that cannot be trusted.
    #[error("no node gave a sound answer: check that the hive is running, and its network.json and CA file ({0})")]
    Unreachable(String),
    /// Nodes are there, but none served the request in time. A command may still take effect.
    #[error("the hive did not answer in time: check that enough nodes are running, then repeat the request ({0})")]
    TimedOut(String),
    #[error("this needs an actor with its own key: a token can only send beliefs and read")]
    NeedsKey,
    /// The client's own folder, disk or settings are at fault.
    #[error("{0}")]
    Setup(String),
}

impl Error {
    pub fn code(&self) -> Option<RefusalCode> {
        match self {
            Self::Refused(refusal) => Some(refusal.code),
            _ => None,
        }
    }

    /// Whether the same call could succeed later with nothing changed on this side.
    pub fn is_passing(&self) -> bool {
        matches!(self, Self::Unreachable(_) | Self::TimedOut(_)) || self.code().is_some_and(is_overload)
    }
}

pub(crate) fn is_overload(code: RefusalCode) -> bool {
    matches!(code, RefusalCode::RateLimited | RefusalCode::Busy)
}

impl From<io::Error> for Error {
    fn from(error: io::Error) -> Self {
        Self::Setup(error.to_string())
    }
}
