//! People's oversight of risky actions: panels, requests for authority, decisions, receipts and their figures.
//!
//! What an author did not give is `None`, and `null` in JSON. Nothing is filled in on anyone's behalf.

mod approval;
mod commands;
mod events;
mod figures;
mod panel;
mod reports;
mod sampler;

pub use self::approval::{Approval, ApprovalError, Continuation, ProvenApproval, SignedContinuation};
pub use self::commands::{
    Action, ActionReport, ActionRequest, Amendment, Choice, Decide, Intent, Oversee, Provenance, RepairReport, Stage,
    case_id, decoy_seal,
};
pub use self::events::{CaseEvent, CaseStep, Obstacle};
pub use self::figures::{Audit, Condition, Grade, ReviewerFigures, Share, Telemetry};
pub use self::panel::{Impact, Panel, PanelList, Properties, Reversibility, Verifiability};
pub use self::reports::{
    Because, Card, CaseList, CasePage, CaseQuery, CaseReceipt, CaseRefusal, CaseState, CaseSummary, Decision, OwnView,
    PeerRequest, Repair, Subject, Support,
};
pub use self::sampler::Sampler;
pub use crate::federation::AuthorityLevel;

/// How much is at stake in a case.
pub type Tier = crate::Stakes;

/// An action's change, in full.
pub const CHANGE_BYTES: usize = 48 << 10;
/// A rationale, an excerpt, a note or evidence.
pub const NOTE_BYTES: usize = 4 << 10;
/// An operation, a target, a link, a model's name or a person's.
pub const LINE_BYTES: usize = 1 << 10;
/// The shortest rationale at the high and critical tiers, in characters.
pub const RATIONALE_LEAST: usize = 20;
