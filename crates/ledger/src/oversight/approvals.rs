//! An approval's life: it is given, can be used once, and runs out.

use credence_protocol::oversight::{Action, CaseState, Choice, Decision, Stage, Subject};
use credence_store::{StoreError, View};

use super::case::Case;

impl Case {
    /// The state that readers get. It is `approved` or `amended` only for as long as that means "go ahead".
    pub fn shown_state(&self) -> CaseState {
        if !self.state.is_approved() {
            return self.state;
        }
        match self.stage() {
            Some(Stage::Applied | Stage::AppliedManually) => CaseState::Used,
            Some(Stage::NotApplied) => CaseState::Withdrawn,
            _ if self.lapsed_at.is_some() => CaseState::Expired,
            _ => self.state,
        }
    }

    /// Whether it can never again let an action go ahead.
    pub fn is_spent(&self) -> bool {
        self.lapsed_at.is_some() || self.stage().is_some_and(Stage::is_final)
    }

    /// Whether the decision that stands lets an agent's action go ahead.
    pub fn grants_authority(&self) -> bool {
        self.subject == Subject::Action && self.state.is_approved() && !self.is_spent() && !self.decoy
    }

    /// What may be done now.
    pub fn usable_action(&self, view: &dyn View) -> Result<Option<Action>, StoreError> {
        if self.grants_authority() { self.standing_action(view) } else { Ok(None) }
    }

    /// What the decision that stands approves, whether or not that can still be used.
    pub fn standing_action(&self, view: &dyn View) -> Result<Option<Action>, StoreError> {
        self.standing().map_or(Ok(None), |decision| self.action_under(view, decision))
    }

    /// What `decision` approves; `None` if it approves no action, or the text is erased.
    pub fn action_under(&self, view: &dyn View, decision: &Decision) -> Result<Option<Action>, StoreError> {
        if !matches!(decision.choice, Choice::Approve | Choice::Amend) {
            return Ok(None);
        }
        let Some(request) = self.agent_request(view)? else { return Ok(None) };
        Ok(Some(match &decision.amendment {
            Some(amendment) => request.action().amended(amendment.clone()),
            None => request.action(),
        }))
    }

    /// Whether any of its decisions was an approval or an amendment.
    pub fn was_approved(&self) -> bool {
        self.decisions.iter().any(|decision| matches!(decision.choice, Choice::Approve | Choice::Amend))
    }

    /// The approval under which the action was carried out, if it was.
    pub fn used_approval(&self) -> Option<&Decision> {
        let receipt = self.receipts.last().filter(|receipt| receipt.stage.is_applied())?;
        self.decisions.iter().find(|decision| Some(decision.number) == receipt.decision)
    }

    /// Whether what was carried out is not what the decision that stands approves.
    pub fn is_overruled(&self) -> bool {
        let Some((used, standing)) = self.used_approval().zip(self.standing()) else { return false };
        (used.choice, &used.amendment) != (standing.choice, &standing.amendment)
    }
}
