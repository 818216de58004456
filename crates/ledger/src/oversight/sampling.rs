//! Lots: what would go unreviewed waits here until its sampler says whether a person must look.
//!
//! The ledger never learns the sampler's secret, only which lots it picked.

use std::ops::Range;

use credence_protocol::api::Receipt;
use credence_protocol::oversight::{CaseStep, Oversee, Panel, Sampler, Subject};
use credence_protocol::{Digest, Fraction, Invalid, Name};
use credence_store::{self as kv, StoreError, View};
use serde::{Deserialize, Serialize};

use super::case::Case;
use super::{Oversight, Table, Writer};
use crate::fault::Fault;
use crate::tables::{self, Key, Keys};

/// Past this many, the oldest is dropped, so that a sampler that is down cannot fill the store.
const LOTS_PER_SAMPLER: u64 = 1 << 16;
/// Even if all are picked, their numbers fit in one command.
const LOTS_A_DRAW: u64 = 8192;

#[derive(Serialize, Deserialize)]
pub(super) struct Candidate {
    /// A case's, or a belief's.
    id: Digest,
    is_verdict: bool,
    share: Fraction,
    sampler: Option<Name>,
}

/// With the `chain` of the checkpoint that certifies it.
type Lot = (Candidate, Digest);

fn key(sampler: &Name, number: u64) -> Key<Table> {
    Table::Lots.at([sampler.as_ref(), &[0], &number.to_be_bytes()].concat())
}

impl Candidate {
    fn under(panel: &Panel, id: Digest, is_verdict: bool) -> Option<Self> {
        (panel.sample > Fraction::ZERO).then(|| Self {
            id,
            is_verdict,
            share: panel.sample,
            sampler: panel.sampler.clone(),
        })
    }
}

impl Oversight {
    /// Does nothing unless the admins have asked for verdicts to be sampled.
    pub fn offer_verdict(&mut self, belief: Digest) {
        self.candidates.extend(self.belief_panel.as_ref().and_then(|panel| Candidate::under(panel, belief, true)));
    }

    pub(super) fn offer_case(&mut self, case: &Case) {
        self.candidates.extend(Candidate::under(&case.panel, case.id, false));
    }
}

impl Oversight {
    /// Whether lots wait for this node.
    pub fn has_lots_for(&self, node: &Name) -> bool {
        self.lots_of(node).is_some()
    }

    /// That node's answer to the oldest of them. `view` must hold only certified state.
    pub fn draw(&self, view: &dyn View, name: &Name, sampler: &Sampler) -> Result<Option<Oversee>, StoreError> {
        let Some(waiting) = self.lots_of(name) else { return Ok(None) };
        let end = waiting.end.min(waiting.start + LOTS_A_DRAW);
        let lots = kv::load_range::<Lot>(view, &key(name, waiting.start), &key(name, end), usize::MAX)?;
        let through = (!lots.is_empty()).then(|| waiting.start + lots.len() as u64 - 1);
        let picked = (waiting.start..).zip(lots).filter(|(_, (_, (it, chain)))| sampler.picks(&it.id, chain, it.share));
        Ok(through.map(|through| Oversee::Draw { through, picked: picked.map(|(number, _)| number).collect() }))
    }

    fn lots_of(&self, node: &Name) -> Option<&Range<u64>> {
        self.counts.lots.get(node).filter(|waiting| !waiting.is_empty())
    }
}

impl Writer<'_> {
    /// Numbers this block's candidates, and passes on the lots of a sampler that has left.
    pub(super) fn cast_lots(&mut self, chain: &Digest) -> Result<(), StoreError> {
        let waiting = self.state.counts.lots.iter().filter(|(_, waiting)| !waiting.is_empty());
        let left: Vec<_> = waiting.map(|(name, _)| name).filter(|name| !self.is_member(name)).cloned().collect();
        for sampler in left {
            for number in self.take_lots(&sampler, u64::MAX) {
                let lot = tables::required(&self.store, &key(&sampler, number))?;
                self.store.delete(key(&sampler, number));
                self.add_lot(lot);
            }
        }
        for candidate in std::mem::take(&mut self.state.candidates) {
            self.add_lot((candidate, *chain));
        }
        Ok(())
    }

    pub(super) fn take_draw(&mut self, sampler: &Name, through: u64, picked: &[u64]) -> Result<Receipt, Fault> {
        let waiting = self.state.counts.lots.get(sampler).cloned().unwrap_or_default();
        Invalid::unless(through < waiting.end.min(waiting.start + LOTS_A_DRAW) && picked.is_sorted(), || {
            format!("{sampler} has no such lots to draw")
        })?;
        for number in self.take_lots(sampler, through + 1) {
            if picked.binary_search(&number).is_ok() {
                let (candidate, _): Lot = tables::required(&self.store, &key(sampler, number))?;
                self.review_sample(&candidate)?;
            }
            self.store.delete(key(sampler, number));
        }
        Ok(Receipt::Done)
    }

    fn add_lot(&mut self, lot: Lot) {
        let first = self.registry.membership().members.first().map(|member| &member.name);
        let Some(sampler) = lot.0.sampler.as_ref().filter(|it| self.is_member(it)).or(first).cloned() else { return };
        let waiting = self.state.counts_mut().lots.entry(sampler.clone()).or_default();
        self.store.put(key(&sampler, waiting.end), &lot);
        waiting.end += 1;
        if waiting.end - waiting.start > LOTS_PER_SAMPLER {
            self.store.delete(key(&sampler, waiting.start));
            waiting.start += 1;
        }
    }

    /// The numbers of a sampler's lots below `end`, which no longer wait.
    fn take_lots(&mut self, sampler: &Name, end: u64) -> Range<u64> {
        let waiting = self.state.counts_mut().lots.entry(sampler.clone()).or_default();
        let taken = waiting.start..end.clamp(waiting.start, waiting.end);
        waiting.start = taken.end;
        taken
    }

    fn review_sample(&mut self, candidate: &Candidate) -> Result<(), StoreError> {
        if candidate.is_verdict {
            let row = self.beliefs().belief(&candidate.id)?;
            return row.map_or(Ok(()), |belief| self.open_belief_case(&belief, Subject::Verdict, None));
        }
        let is_unseen = |case: &Case| case.judgements().next().is_none() && !case.decoy && !case.forgotten;
        let Some(case) = Case::find(&self.store, &candidate.id)?.filter(is_unseen) else { return Ok(()) };
        if !self.queue_has_spare_room()? {
            return Ok(());
        }
        self.revise_case(&case, |this, case| {
            (case.sampled, case.queued_at) = (true, Some(this.now()));
            this.log_step(case, CaseStep::Sampled);
            Ok(())
        })
    }
}
