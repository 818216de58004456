//! The types of this subject's rows.

use credence_protocol::oversight::{ActionRequest, Panel};
use credence_protocol::{Digest, Name};

use super::Desk;
use super::case::Case;
use super::figures::Series;
use super::sampling::Candidate;
use crate::keys::Table;
use crate::upgrade::Layout;

pub(crate) const LAYOUTS: &[Layout] = &[
    Layout::of::<Desk>(Table::Desk),
    Layout::of::<Panel>(Table::Panels),
    Layout::of::<Case>(Table::Cases),
    Layout::of::<ActionRequest>(Table::Requests),
    Layout::of::<(Candidate, Digest)>(Table::Lots),
    Layout::of::<(Name, Series)>(Table::Series),
];
