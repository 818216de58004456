//! The types of this subject's rows.

use crate::protocol::Name;

use super::attendance::Absence;
use crate::ledger::keys::Table;
use crate::ledger::layout::Layout;

pub(crate) const LAYOUTS: &[Layout] = &[Layout::of::<(Name, Absence)>(Table::Absences)];
