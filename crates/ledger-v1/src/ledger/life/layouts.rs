//! The types of this subject's rows.

use super::schedule::Place;
use super::surveys::Surveys;
use crate::ledger::keys::Table;
use crate::ledger::layout::Layout;

pub(crate) const LAYOUTS: &[Layout] = &[Layout::of::<(Place, u64)>(Table::Due), Layout::of::<Surveys>(Table::Surveys)];
