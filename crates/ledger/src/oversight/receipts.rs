//! What came of a decision: the agent's reports, and an admin's manual continuation.

use credence_protocol::api::Receipt;
use credence_protocol::oversight::{
    Action, ActionReport, CaseReceipt, CaseState, CaseStep, Choice, Decision, Obstacle, SignedContinuation, Stage,
};
use credence_protocol::standing::TrustCause;
use credence_protocol::{Digest, Hasher, Refusal, RefusalCode, Role, Timestamp, codec};

use super::case::Case;
use super::obstacles::{Checked, ensure, obstructed};
use super::{OversightEvent, Writer};
use crate::fault::Fault;
use crate::registry::Signer;

impl Writer<'_> {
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
        signed.check(&self.head.hive)?;
        let admin = self.registry.directory().by_key(&signed.admin).filter(|actor| actor.is(Role::Admin)).cloned();
        let admin = admin.ok_or_else(|| {
            Refusal::new(RefusalCode::Forbidden, "the continuation is not signed by an admin: have one sign it")
        })?;
        let (id, digest, stage) = (signed.continuation.case, signed.continuation.digest, Stage::AppliedManually);
        let blank = CaseReceipt::new(stage, Some(self.now()), Some(admin.name.clone()));
        let receipt = CaseReceipt { did: signed.continuation.did.clone(), continuation: Some(signed), ..blank };
        self.attempt(&admin, (&id, Some(stage)), |this, case| this.advance_stage(case, receipt, Some(digest)))
    }

    fn advance_stage(&mut self, case: &mut Case, mut receipt: CaseReceipt, digest: Option<Digest>) -> Checked {
        let stage = receipt.stage;
        let is_same =
            |last: &CaseReceipt| CaseReceipt { at: last.at, decision: last.decision, ..receipt.clone() } == *last;
        if stage >= Stage::ConsumerReceived && case.receipts.last().is_some_and(is_same) {
            return Ok(());
        }
        ensure(!(case.decoy && stage.is_applied()), Obstacle::Decoy, || "a decoy can never be applied".into())?;
        if let Some(reached) = case.stage() {
            ensure(!reached.is_final() && stage > reached, Obstacle::Backwards, || {
                let advice = if receipt.repair_seconds.is_some() { ": use `credence case repair`" } else { "" };
                format!("this case is already {reached}, and its stages only advance{advice}")
            })?;
        }
        ensure(!case.forgotten, Obstacle::NotPossible, || "this case was erased, and takes no more reports".into())?;
        receipt.decision = case.standing().map(|decision| decision.number);
        if stage.is_applied() {
            let (number, approved) = self.check_applied(case, &receipt, digest)?;
            let both = approved.intent.as_ref().zip(receipt.did.as_ref());
            case.intent_match = both.map(|(meant, did)| meant.fingerprint() == did.fingerprint());
            receipt.decision = Some(number);
        } else if stage != Stage::NotApplied {
            ensure(case.standing().is_some(), Obstacle::NotPossible, || {
                format!("this case is {}, and has no decision to receive: wait for one", case.state)
            })?;
            ensure(!case.had_lapsed(self.now()), Obstacle::NotPossible, || {
                "this case's approval has expired: ask again".into()
            })?;
        } else if case.state.is_pending() {
            case.leave_queue(CaseState::Withdrawn);
        }
        if stage.is_final() {
            case.usable_until = None;
        }
        if let Some(by) = receipt.by.clone() {
            let words = Hasher::new("credence receipt v1").bytes(codec::encode(&receipt)).finish();
            self.log_step(case, CaseStep::Receipt { stage, by, intent_match: case.intent_match, words });
        }
        case.receipts.push(receipt);
        if let Some((agent, cause)) = case.agent.as_ref().zip(case.conduct()) {
            self.tell(OversightEvent::Conduct { agent: agent.clone(), domain: case.domain.clone(), cause });
        }
        Ok(())
    }

    /// Returns the number of the approval that was used, and what it approved.
    fn check_applied(&self, case: &Case, receipt: &CaseReceipt, digest: Option<Digest>) -> Checked<(u32, Action)> {
        let mut approvals = Vec::new();
        for decision in case.decisions.iter().rev().filter(|it| case.could_act_on(it, receipt, self.now())) {
            approvals.extend(case.action_under(&self.store, decision)?.map(|action| (decision, action)));
        }
        let Some(latest) = approvals.first() else {
            let state = if case.had_lapsed(self.now()) { CaseState::Expired } else { case.state };
            let detail = format!("this case is {state}, and only an approved action is applied");
            return Err(obstructed(Obstacle::NotApproved, detail));
        };
        let used = match digest {
            Some(digest) => approvals.iter().find(|(_, action)| action.digest(&case.id) == digest),
            None => (latest.0.choice == Choice::Approve).then_some(latest),
        };
        let Some((decision, approved)) = used else {
            let digests =
                approvals.iter().map(|(it, action)| format!("{} for decision {}", action.digest(&case.id), it.number));
            let digests = digests.collect::<Vec<_>>().join(", or ");
            let detail = format!("this is not bound to an approved action: give the digest of what you did, {digests}");
            return Err(obstructed(Obstacle::ChangedAction, detail));
        };
        let is_silent = receipt.stage == Stage::Applied && approved.intent.is_some() && receipt.did.is_none();
        ensure(!is_silent, Obstacle::Incomplete, || {
            "the action has an intent, so say what was done: give its operation and target".into()
        })?;
        Ok((decision.number, approved.clone()))
    }
}

impl Case {
    /// Whether whoever gives `receipt` could have acted on `decision` in good faith. A later decision or the approval's
    /// end may have crossed the act, and refusing its report would only hide what was done.
    fn could_act_on(&self, decision: &Decision, receipt: &CaseReceipt, now: Timestamp) -> bool {
        let was_received =
            |it: &CaseReceipt| it.stage == Stage::ConsumerReceived && it.decision == Some(decision.number);
        let mut later = self.decisions.iter().filter(|it| it.number > decision.number && it.choice != Choice::Delegate);
        match &receipt.continuation {
            Some(signed) => {
                let signed_at = signed.continuation.signed_at.min(now);
                later.all(|later| signed_at < later.at) && !self.had_lapsed(signed_at)
            }
            None => self.receipts.iter().any(was_received) || (later.next().is_none() && !self.had_lapsed(now)),
        }
    }

    /// An alarm rings after its block's commands, so the time is compared too.
    fn had_lapsed(&self, at: Timestamp) -> bool {
        self.lapsed_at.or(self.usable_until).is_some_and(|end| end <= at)
    }

    /// What the agent's report of an applied action shows about the agent.
    fn conduct(&self) -> Option<TrustCause> {
        if self.stage() != Some(Stage::Applied) {
            return None;
        }
        // On the machine's approval, an agent could earn trust by its own word alone.
        let has_a_person_behind_it = self.standing().is_some_and(|it| !it.machine) && !self.is_overruled();
        match self.intent_match? {
            false => Some(TrustCause::ExpectationViolated),
            true => has_a_person_behind_it.then_some(TrustCause::CommitmentHonoured),
        }
    }
}
