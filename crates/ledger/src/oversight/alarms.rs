//! What time does to a case. Each has at most one alarm, which its row determines, so none is lost or rings twice.

use std::time::Duration;

use credence_protocol::Timestamp;
use credence_protocol::oversight::{Because, CaseState, CaseStep};
use credence_store::{self as kv, StoreError, View};

use super::case::Case;
use super::{OversightEvent, Table, Writer};
use crate::tables::{Key, Keys};

/// It bounds a block's work. Those that are left ask for the next block at once.
const ALARMS_A_BLOCK: usize = 256;
/// A hive that works rings an alarm well within this, through a view change and on a skewed clock too.
const PROMPTLY: Duration = Duration::from_secs(60);

type Alarm = (Timestamp, u64);

fn key((at, case): Alarm) -> Key<Table> {
    Table::Alarms.nth_at(at.millis().unsigned_abs(), case.to_be_bytes())
}

/// Starting from the old head skips what the store has yet to compact away.
pub(super) fn first_from(view: &dyn View, from: Timestamp) -> Result<Option<Timestamp>, StoreError> {
    Ok(kv::load_range::<Alarm>(view, &key((from, 0)), &Table::Alarms.end(), 1)?.first().map(|(_, (at, _))| *at))
}

impl Writer<'_> {
    pub(crate) fn ring_alarms(&mut self) -> Result<(), StoreError> {
        let now = self.now();
        let Some(first) = self.state.next_alarm.filter(|first| *first <= now) else { return Ok(()) };
        let end = key((now + Duration::from_millis(1), 0));
        for (_, (at, number)) in kv::load_range::<Alarm>(&self.store, &key((first, 0)), &end, ALARMS_A_BLOCK)? {
            self.revise_case(&Case::load(&self.store, number)?, |this, case| this.ring(case, at))?;
        }
        self.state.next_alarm = first_from(&self.store, first)?;
        Ok(())
    }

    pub(super) fn reset_alarm(&mut self, case: u64, old: Option<Timestamp>, new: Option<Timestamp>) {
        if old == new {
            return;
        }
        old.into_iter().for_each(|at| self.store.delete(key((at, case))));
        if let Some(at) = new {
            self.store.put(key((at, case)), &(at, case));
            let next = &mut self.state.next_alarm;
            *next = Some(next.map_or(at, |next| next.min(at)));
        }
    }

    /// An action that went ahead keeps its state, and only leaves the queue.
    pub(super) fn expire(&mut self, case: &mut Case) {
        case.leave_queue(if case.state.is_pending() { CaseState::Expired } else { case.state });
        self.log_step(case, CaseStep::Expired);
        if let Some((peer, request)) = case.peer.clone().zip(case.petition) {
            self.tell(OversightEvent::PetitionDecided { peer, request, approved: false });
        }
    }

    fn ring(&mut self, case: &mut Case, at: Timestamp) -> Result<(), StoreError> {
        if case.usable_until == Some(at) {
            (case.usable_until, case.lapsed_at) = (None, Some(at));
            self.log_step(case, CaseStep::ApprovalExpired);
            // If it leaves the queue at this same moment, its alarm has not moved, and rings again.
            return Ok(());
        }
        if case.expires_at() == Some(at) {
            self.expire(case);
            return Ok(());
        }
        if case.self_approves_at != Some(at) {
            (case.state, case.escalated_at) = (CaseState::EscalatedOnAge, Some(self.now()));
            self.log_step(case, CaseStep::EscalatedOnAge);
            return Ok(());
        }
        if self.now() > at + PROMPTLY {
            // Nobody could object while the hive was down, so their silence is no consent.
            case.self_approves_at = Some(self.now() + Duration::from_secs(case.panel.objection_seconds.into()));
            return Ok(());
        }
        let agent = case.agent.as_ref().and_then(|agent| self.registry.directory().by_name(agent));
        let because = if agent.is_none_or(|agent| agent.revoked) {
            Because::AgentRevoked
        } else if let Some(doubt) = self.doubt_about(&case.beliefs)? {
            doubt
        } else {
            return self.approve_by_machine(case, false);
        };
        case.hold(because);
        self.log_step(case, CaseStep::Held);
        Ok(())
    }
}
