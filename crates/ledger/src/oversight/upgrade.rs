//! Brings cases that were opened under version 1 of the rules under today's.

use credence_protocol::Name;
use credence_protocol::oversight::{Because, Choice};
use credence_store::StoreError;

use super::Writer;
use super::case::Case;

impl Writer<'_> {
    pub(crate) fn upgrade_cases(&mut self) -> Result<(), StoreError> {
        for number in 0..self.state.counts.cases {
            self.revise_case(&Case::load(&self.store, number)?, Self::upgrade_case)?;
        }
        Ok(())
    }

    fn upgrade_case(&mut self, case: &mut Case) -> Result<(), StoreError> {
        // An amendment without an intent kept the request's, and its certificate covers that.
        let asked = case.agent_request(&self.store)?.and_then(|request| request.intent);
        for amendment in case.decisions.iter_mut().filter_map(|decision| decision.amendment.as_mut()) {
            if amendment.intent.is_none() {
                amendment.intent.clone_from(&asked);
            }
        }

        // Each decision replaced the receipts before it, unless the last was final.
        let latest = case.receipts.last().and_then(|receipt| receipt.at);
        let behind = case.decisions.iter().rfind(|it| it.choice != Choice::Delegate && Some(it.at) <= latest);
        for receipt in &mut case.receipts {
            receipt.decision = behind.map(|decision| decision.number);
        }

        // Its agent was never told of an end, so the time starts now.
        if case.grants_authority() {
            case.usable_until = Some(self.now() + case.panel.approval_lifetime());
        }
        let chose_its_domain = case.panel.domain.is_none() && case.domain != Name::GENERAL;
        if chose_its_domain && case.self_approves_at.is_some() {
            case.hold(Because::LowTrust);
        }
        Ok(())
    }
}
