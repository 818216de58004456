//! The types of this subject's rows.

use crate::protocol::oversight::{ActionRequest, Panel};
use crate::protocol::{Digest, Name};

use super::Desk;
use super::case::Case;
use super::figures::Series;
use super::sampling::Candidate;
use crate::ledger::keys::Table;
use crate::ledger::layout::Layout;

pub(crate) const LAYOUTS: &[Layout] = &[
    Layout::of::<Desk>(Table::Desk),
    Layout::of::<Panel>(Table::Panels),
    Layout::of::<Case>(Table::Cases),
    Layout::of::<ActionRequest>(Table::Requests),
    Layout::of::<(Candidate, Digest)>(Table::Lots),
    Layout::of::<(Name, Series)>(Table::Series),
];
