//! Time spent on repairing what an action did. It comes to light after the last receipt, and decides nothing.

use credence_protocol::api::Receipt;
use credence_protocol::oversight::{CaseStep, Obstacle, Repair, RepairReport, Subject};
use credence_protocol::{Hasher, codec, limits};

use super::Writer;
use super::obstacles::ensure;
use crate::fault::Fault;
use crate::registry::Signer;

/// Half of a case's room, so that its agent cannot crowd out what reviewers report.
const OF_ONE_ACTOR: usize = limits::LIST_ITEMS / 2;

impl Writer<'_> {
    /// Open to whoever sees the case.
    pub(super) fn log_repair(&mut self, signer: &Signer, report: RepairReport) -> Result<Receipt, Fault> {
        let (actor, RepairReport { case: id, key, seconds, note }) = (signer.as_seen()?, report);
        let repair = Repair { at: self.now(), by: actor.name.clone(), key, seconds, note };
        self.attempt(&actor, (&id, None), |this, case| {
            if let Some(earlier) = case.repairs.iter().find(|it| it.by == repair.by && it.key == repair.key) {
                return ensure(
                    (earlier.seconds, &earlier.note) == (seconds, &repair.note),
                    Obstacle::KeyReused,
                    || format!("the key {} already names another repair: give this one its own", repair.key),
                );
            }
            // An agent that broke something may never have reported it, so an approval is enough.
            ensure(case.subject == Subject::Action && case.was_approved(), Obstacle::NotApproved, || {
                "only an action that was approved can have needed repair".into()
            })?;
            ensure(!case.forgotten, Obstacle::NotPossible, || {
                "this case was erased, and takes no more reports".into()
            })?;
            let own = case.repairs.iter().filter(|earlier| earlier.by == repair.by).count();
            ensure(own < OF_ONE_ACTOR && case.repairs.len() < limits::LIST_ITEMS, Obstacle::NotPossible, || {
                format!("a case holds {} repairs, and {OF_ONE_ACTOR} from one actor", limits::LIST_ITEMS)
            })?;
            let words = Hasher::new("credence repair v1").bytes(codec::encode(&repair)).finish();
            this.log_step(case, CaseStep::Repaired { by: repair.by.clone(), seconds, words });
            case.repairs.push(repair);
            Ok(())
        })
    }
}
