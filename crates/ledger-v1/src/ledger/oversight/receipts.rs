//! What came of a decision: the agent's reports, and an admin's manual continuation.

use crate::protocol::api::Receipt;
use crate::protocol::oversight::{
    Action, ActionReport, CaseReceipt, CaseState, CaseStep, Obstacle, SignedContinuation, Stage,
};
use crate::protocol::standing::TrustCause;
use crate::protocol::{Digest, Hasher, Refusal, RefusalCode, Role, codec};

use super::case::Case;
use super::setback::{Checked, ensure, obstructed};
use crate::ledger::dispatch::Signer;
use crate::ledger::execution::{Execution, Fault};

impl Execution<'_> {
    pub(super) fn report_action(&mut self, signer: &Signer, report: ActionReport) -> Result<Receipt, Fault> {
        let (actor, ActionReport { case: id, stage, did, digest, note, repair_seconds }) = (signer.as_seen()?, report);
        let blank = CaseReceipt::new(stage, Some(self.now()), Some(actor.name.clone()));
        let receipt = CaseReceipt { did, note, repair_seconds, ..blank };
        self.attempt(&actor, (&id, Some(stage)), |this, case| {
            ensure(case.agent.as_ref() == Some(&actor.name), Obstacle::NoAuthority, || {
                "only the agent that asked can report on a case".into()
            })?;
            ensure(stage != Stage::AppliedManually, Obstacle::NoAuthority, || {
                "applied-manually takes an admin's signature: use `credence case continue`".into()
            })?;
            this.advance_stage(case, receipt, digest)
        })
    }

    /// Its authority is the admin's signature, so anyone may carry it.
    pub(super) fn continue_by_hand(&mut self, signed: SignedContinuation) -> Result<Receipt, Fault> {
        signed.check(&self.ledger.head.hive)?;
        let admin = self.ledger.directory.by_key(&signed.admin).filter(|actor| actor.is(Role::Admin)).cloned();
        let admin = admin.ok_or_else(|| {
            Refusal::new(RefusalCode::Forbidden, "the continuation is not signed by an admin: have one sign it")
        })?;
        let (id, digest, stage) = (signed.continuation.case, signed.continuation.digest, Stage::AppliedManually);
        let blank = CaseReceipt::new(stage, Some(self.now()), Some(admin.name.clone()));
        let receipt = CaseReceipt { did: signed.continuation.did.clone(), continuation: Some(signed), ..blank };
        self.attempt(&admin, (&id, Some(stage)), |this, case| this.advance_stage(case, receipt, Some(digest)))
    }

    fn advance_stage(&mut self, case: &mut Case, receipt: CaseReceipt, digest: Option<Digest>) -> Checked {
        let (stage, is_same) =
            (receipt.stage, |last: &CaseReceipt| CaseReceipt { at: last.at, ..receipt.clone() } == *last);
        if stage >= Stage::ConsumerReceived && case.receipts.last().is_some_and(is_same) {
            return Ok(());
        }
        ensure(!(case.decoy && stage.is_applied()), Obstacle::Decoy, || "a decoy can never be applied".into())?;
        if let Some(reached) = case.stage() {
            ensure(!reached.is_final() && stage > reached, Obstacle::Backwards, || {
                format!("this case is already {reached}, and its stages only advance")
            })?;
        }
        ensure(!case.forgotten, Obstacle::NotPossible, || "this case was erased, and takes no more reports".into())?;
        if stage.is_applied() {
            let approved = self.check_applied(case, &receipt, digest)?;
            let both = approved.intent.as_ref().zip(receipt.did.as_ref());
            case.intent_match = both.map(|(meant, did)| meant.fingerprint() == did.fingerprint());
        } else if stage != Stage::NotApplied {
            ensure(case.standing().is_some(), Obstacle::NotPossible, || {
                format!("this case is {}, and has no decision to receive: wait for one", case.state)
            })?;
        } else if case.state.is_pending() {
            case.leave_queue(CaseState::Withdrawn);
        }
        let cause = match case.intent_match {
            Some(false) => Some(TrustCause::ExpectationViolated),
            // Otherwise an agent could earn trust on its own word alone.
            Some(true) if case.standing().is_some_and(|it| !it.machine) => Some(TrustCause::CommitmentHonoured),
            _ => None,
        };
        if let Some((agent, cause)) = case.agent.as_ref().zip(cause).filter(|_| stage == Stage::Applied) {
            self.note_conduct(agent, &case.domain, cause)?;
        }
        if let Some(by) = receipt.by.clone() {
            let words = Hasher::new("credence receipt v1").bytes(codec::encode(&receipt)).finish();
            self.log_step(case, CaseStep::Receipt { stage, by, intent_match: case.intent_match, words });
        }
        case.receipts.push(receipt);
        Ok(())
    }

    /// Returns what was approved.
    fn check_applied(&self, case: &Case, receipt: &CaseReceipt, digest: Option<Digest>) -> Checked<Action> {
        let approved = case.approved_action(&self.store)?.ok_or_else(|| {
            obstructed(
                Obstacle::NotApproved,
                format!("this case is {}, and only an approved action is applied", case.state),
            )
        })?;
        let is_bound = digest.map_or(case.state == CaseState::Approved, |digest| digest == approved.digest(&case.id));
        ensure(is_bound, Obstacle::ChangedAction, || {
            "this is not bound to the action that stands approved: apply that one, and give its digest".into()
        })?;
        let is_silent = receipt.stage == Stage::Applied && approved.intent.is_some() && receipt.did.is_none();
        ensure(!is_silent, Obstacle::Incomplete, || {
            "the action has an intent, so say what was done: give its operation and target".into()
        })?;
        Ok(approved)
    }
}
