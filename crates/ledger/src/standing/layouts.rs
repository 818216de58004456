//! The types of this subject's rows.

use credence_protocol::Name;
use credence_protocol::standing::ReputationPoint;
use credence_standing::Clock;

use super::outcomes::Inquiry;
use super::trust::Record;
use super::{Account, Seasons};
use crate::keys::Table;
use crate::upgrade::Layout;

pub(crate) const LAYOUTS: &[Layout] = &[
    Layout::of::<(Name, Account)>(Table::Accounts),
    Layout::of::<Clock>(Table::Clock),
    Layout::of::<Seasons>(Table::Seasons),
    Layout::of::<Inquiry>(Table::Inquiries),
    Layout::of::<Record>(Table::Trust),
    Layout::of::<Vec<ReputationPoint>>(Table::Reputations),
];
