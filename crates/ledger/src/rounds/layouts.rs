//! The types of this subject's rows.

use credence_protocol::Name;

use super::attendance::Absence;
use crate::keys::Table;
use crate::upgrade::Layout;

pub(crate) const LAYOUTS: &[Layout] = &[Layout::of::<(Name, Absence)>(Table::Absences)];
