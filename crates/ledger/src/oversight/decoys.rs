//! Faulty requests that test reviewers. Until one is opened, the state holds nothing that links it to its seal.

use credence_protocol::api::Receipt;
use credence_protocol::oversight::{CaseStep, Stage, decoy_seal};
use credence_protocol::{Actor, Digest, EventKind, Name, Refusal, RefusalCode};
use credence_store::{self as kv, View};

use super::case::Case;
use super::{Table, Writer};
use crate::fault::Fault;
use crate::tables::Keys;

/// Far more than a planter needs at once, and a few megabytes to store.
const SEALS: u32 = 1 << 16;

/// Its planter, and how many cases there were before it.
type Seal = (Name, u64);

impl Writer<'_> {
    pub(super) fn seal_decoy(&mut self, planter: &Actor, seal: Digest) -> Result<Receipt, Fault> {
        if self.store.get(&Table::Seals.at(seal))?.is_some() {
            return Ok(Receipt::Done);
        }
        Refusal::unless(self.state.counts.seals < SEALS, RefusalCode::Conflict, || {
            format!("{SEALS} decoys are sealed and not opened: use those first")
        })?;
        let counts = self.state.counts_mut();
        counts.seals += 1;
        self.store.put(Table::Seals.at(seal), &(&planter.name, counts.cases));
        self.log.record(EventKind::DecoySealed { planter: planter.name.clone(), seal });
        Ok(Receipt::Done)
    }

    /// A refusal here stays off the card, where it would mark the case.
    pub(super) fn open_decoy(&mut self, planter: &Actor, id: &Digest, salt: Digest) -> Result<Receipt, Fault> {
        let case = Case::find(&self.store, id)?.filter(|case| case.is_visible_to(planter));
        let (case, key) = (case.ok_or_else(|| super::unknown(id))?, Table::Seals.at(decoy_seal(id, &salt)));
        if case.decoy {
            return Ok(Receipt::Done);
        }
        let sealed = kv::load::<Seal>(&self.store, &key)?;
        let is_theirs = sealed.is_some_and(|(by, cases)| by == planter.name && cases <= case.number);
        Refusal::unless(is_theirs && case.agent.is_some(), RefusalCode::Forbidden, || {
            format!("{} did not seal this request before it was made, so it is no decoy", planter.name)
        })?;
        Refusal::unless(!case.is_queued(), RefusalCode::Conflict, || {
            "this case is in the queue: open it once decided".into()
        })?;
        Refusal::unless(!case.stage().is_some_and(Stage::is_applied), RefusalCode::Conflict, || {
            "this action is reported as applied, so it cannot be a decoy".into()
        })?;
        self.store.delete(key);
        self.state.counts_mut().seals -= 1;
        self.revise_case(&case, |this, case| {
            (case.decoy, case.usable_until) = (true, None);
            this.log_step(case, CaseStep::DecoyOpened { planter: planter.name.clone(), salt });
            case.first_judgements().try_for_each(|(reviewer, caught)| this.note_decoy(reviewer, caught))
        })?;
        Ok(Receipt::Done)
    }
}
