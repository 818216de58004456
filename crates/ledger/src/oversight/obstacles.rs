//! Refusals that a case remembers.

use credence_protocol::oversight::Obstacle;
use credence_protocol::{Refusal, RefusalCode};
use credence_store::StoreError;

use crate::fault::Fault;

pub(super) type Checked<T = ()> = Result<T, Hindrance>;

pub(super) enum Hindrance {
    /// One of oversight's own rules, whose reason is logged.
    Obstructed(Obstacle, Refusal),
    Fault(Fault),
}

/// Refuses for `reason` unless `holds`.
pub(super) fn ensure(holds: bool, reason: Obstacle, detail: impl FnOnce() -> String) -> Checked {
    if holds { Ok(()) } else { Err(obstructed(reason, detail())) }
}

pub(super) fn obstructed(reason: Obstacle, detail: String) -> Hindrance {
    use Obstacle::*;
    let code = match reason {
        LoosensPanel | Beliefs | ShortRationale | Incomplete | Unchanged => RefusalCode::Invalid,
        Gate | NoAuthority | OwnRequest | NotDelegated | Decoy => RefusalCode::Forbidden,
        KeyReused | AlreadyDecided | NotPossible | Backwards | NotApproved | ChangedAction => RefusalCode::Conflict,
        QueueFull => RefusalCode::Busy,
    };
    Hindrance::Obstructed(reason, Refusal::new(code, detail))
}

impl From<Fault> for Hindrance {
    fn from(fault: Fault) -> Self {
        Self::Fault(fault)
    }
}

impl From<StoreError> for Hindrance {
    fn from(error: StoreError) -> Self {
        Self::Fault(error.into())
    }
}
