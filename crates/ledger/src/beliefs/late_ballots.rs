//! A first ballot that comes after the verdict changes no result, but counts towards its validator's standing.

use credence_protocol::{Ballot, Digest, EventKind, Name};
use credence_store::StoreError;

use super::belief::Belief;
use super::{BeliefEvent, Writer};
use crate::fault::Fault;
use crate::rounds;
use crate::rounds::{Response, SEALED_FROM};

impl Writer<'_> {
    /// Takes a response to the belief's round `number`, which is not open.
    pub fn respond_late(
        &mut self,
        validator: &Name,
        id: &Digest,
        number: u32,
        response: Response,
    ) -> Result<(), Fault> {
        let may_know =
            |scope: &Name| self.registry.directory().by_name(validator).is_some_and(|actor| actor.scopes.covers(scope));
        let known = self.belief(id)?.filter(|belief| may_know(&belief.scope) && (1..=belief.rounds).contains(&number));
        let belief = known.ok_or_else(|| rounds::not_seated(validator))?;
        let Some(position) = belief.awaited.iter().position(|(name, _)| name == validator) else { return Ok(()) };
        if belief.forgotten {
            if !matches!(response, Response::Seal(_)) {
                self.erase_late_ballot(id, position)?;
            }
            return Ok(());
        }
        let Some(last) = belief.last_round().filter(|last| last.round == number) else { return Ok(()) };
        let (_, seal) = belief.awaited[position];
        // In a sealed round, a ballot without a seal could be a copy.
        let was_passed_over = last.stakes >= SEALED_FROM && seal.is_none();
        if !was_passed_over {
            response.check_seal(seal, &self.head.hive, id, number, validator)?;
        }
        let answer = match response {
            Response::Seal(_) if was_passed_over => None,
            Response::First(answer, _) if !was_passed_over => Some(answer),
            _ => return Ok(()),
        };
        self.tell(BeliefEvent::HeardLate(validator.clone()));
        Ok(self.change(id, |this, belief| {
            belief.awaited.remove(position);
            if let Some(answer) = answer
                && belief.life.last_attempt.is_none()
            {
                this.add_late_ballot(belief, number, Ballot::new(validator.clone(), answer))?;
                this.learn_from_reality(belief)?;
            }
            Ok(())
        })?)
    }

    pub(super) fn add_late_ballot(
        &mut self,
        belief: &mut Belief,
        round: u32,
        ballot: Ballot,
    ) -> Result<(), StoreError> {
        self.record_about(belief, EventKind::LateBallot { round, ballot: ballot.logged() });
        belief.late_ballots.push(ballot);
        self.count_late_ballot(belief)
    }
}
