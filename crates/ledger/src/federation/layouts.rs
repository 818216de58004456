//! The types of this subject's rows.

use credence_egip::ForkEvidence;
use credence_protocol::federation::{Disagreement, Petition, Reference, TrustStatement};

use super::Peer;
use super::dossier::Dossier;
use super::outbox::Queued;
use crate::keys::Table;
use crate::upgrade::Layout;

pub(crate) const LAYOUTS: &[Layout] = &[
    Layout::of::<Peer>(Table::Peers),
    Layout::of::<ForkEvidence>(Table::Forks),
    Layout::of::<Queued>(Table::Outbox),
    Layout::of::<Dossier>(Table::Dossiers),
    Layout::of::<Disagreement>(Table::Disagreements),
    Layout::of::<TrustStatement>(Table::TrustStatements),
    Layout::of::<(Petition, Option<Reference>)>(Table::Petitions),
];
