//! The types of this subject's rows.

use crate::protocol::Name;
use crate::protocol::standing::ReputationPoint;
use crate::standing::Clock;

use super::outcomes::Inquiry;
use super::trust::Record;
use super::{Account, Seasons};
use crate::ledger::keys::Table;
use crate::ledger::layout::Layout;

pub(crate) const LAYOUTS: &[Layout] = &[
    Layout::of::<(Name, Account)>(Table::Accounts),
    Layout::of::<Clock>(Table::Clock),
    Layout::of::<Seasons>(Table::Seasons),
    Layout::of::<Inquiry>(Table::Inquiries),
    Layout::of::<Record>(Table::Trust),
    Layout::of::<Vec<ReputationPoint>>(Table::Reputations),
];
