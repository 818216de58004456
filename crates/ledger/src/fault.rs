//! Why a command, or a whole block, did not run.

use credence_protocol::{Digest, Invalid, Refusal};
use credence_store::StoreError;

/// A reason to stop the node.
#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error(transparent)]
    Store(#[from] StoreError),
    #[error(transparent)]
    Invalid(#[from] Invalid),
    #[error(
        "this node's data belongs to the hive {stored:.12}, and its network.json describes {given:.12}: \
         put back the right network.json, or run `credence node init` in a new folder"
    )]
    OtherHive { stored: Digest, given: Digest },
    #[error("the hive runs version {0} of the rules, and this build knows up to {known}: upgrade credence", known = credence_protocol::RULES)]
    UnknownRules(u32),
}

/// Why a command did not run.
pub(crate) enum Fault {
    Refused(Refusal),
    Store(StoreError),
}

/// Separates a refusal, which is a result, from a failure of the store, which stops the node.
pub(crate) fn refused_or<T>(result: Result<T, Fault>) -> Result<Result<T, Refusal>, StoreError> {
    match result {
        Ok(value) => Ok(Ok(value)),
        Err(Fault::Refused(refusal)) => Ok(Err(refusal)),
        Err(Fault::Store(error)) => Err(error),
    }
}

impl From<Refusal> for Fault {
    fn from(refusal: Refusal) -> Self {
        Self::Refused(refusal)
    }
}

impl From<Invalid> for Fault {
    fn from(invalid: Invalid) -> Self {
        Self::Refused(invalid.into())
    }
}

impl From<StoreError> for Fault {
    fn from(error: StoreError) -> Self {
        Self::Store(error)
    }
}
