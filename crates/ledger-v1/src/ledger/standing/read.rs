//! Actors' standing as readers see it: as of `now`, with decay and ended seasons applied as the next block would.

use crate::protocol::Name;
use crate::protocol::kv::{self, StoreError, View};

use super::Account;
use crate::ledger::keys::Table;

pub(super) fn stored_account(view: &dyn View, name: &Name) -> Result<Option<Account>, StoreError> {
    Ok(kv::load::<(Name, Account)>(view, &Table::Accounts.at(name))?.map(|(_, account)| account))
}
