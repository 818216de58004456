//! The types of this subject's rows.

use crate::egip::ForkEvidence;
use crate::protocol::federation::{Disagreement, Petition, Reference, TrustStatement};

use super::Peer;
use super::dossier::Dossier;
use super::outbox::Queued;
use crate::ledger::keys::Table;
use crate::ledger::layout::Layout;

pub(crate) const LAYOUTS: &[Layout] = &[
    Layout::of::<Peer>(Table::Peers),
    Layout::of::<ForkEvidence>(Table::Forks),
    Layout::of::<Queued>(Table::Outbox),
    Layout::of::<Dossier>(Table::Dossiers),
    Layout::of::<Disagreement>(Table::Disagreements),
    Layout::of::<TrustStatement>(Table::TrustStatements),
    Layout::of::<(Petition, Option<Reference>)>(Table::Petitions),
];
