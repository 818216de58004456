//! What seats and nodes say to a round. The first that is ordered counts, and a repeat is harmless.

use credence_protocol::api::Receipt;
use credence_protocol::kv::StoreError;
use credence_protocol::{Answer, Ballot, Digest, EventKind, Name, PhaseId, Refusal, RefusalCode, Task};

use super::Phase;
use super::terms::SEALED_FROM;
use crate::belief::Belief;
use crate::execution::{Execution, Fault};

pub(crate) enum Response {
    Seal(Digest),
    /// With the salt, in a sealed round.
    First(Answer, Option<Digest>),
    Second(Answer),
}

impl Execution<'_> {
    pub(crate) fn respond(
        &mut self,
        validator: &Name,
        id: &Digest,
        number: u32,
        response: Response,
    ) -> Result<Receipt, Fault> {
        if let Response::First(answer, _) | Response::Second(answer) = &response {
            answer.check()?;
        }
        let hive = self.ledger.head.hive;
        let opens = |seal: Option<Digest>, answer: &Answer, salt: Option<Digest>| {
            Refusal::unless(
                seal == salt.map(|salt| answer.seal(&hive, id, number, validator, &salt)),
                RefusalCode::Invalid,
                || {
                    "the ballot does not match its seal: send the answer and salt that were sealed, and no salt otherwise".into()
                },
            )
        };
        let Some(round) = self.ledger.rounds.touch(id).filter(|round| round.number == number) else {
            return self.respond_late(validator, id, number, response, opens);
        };
        let (task, is_sealed) = (round.seat(validator).and_then(|seat| round.owed(seat)), round.terms.is_sealed());
        let is_first_vote = round.phase != Phase::Reconsidering;
        let is_past_sealing = is_sealed && matches!(round.phase, Phase::Opening | Phase::Reconsidering);
        let seat = round.seats.iter_mut().chain(round.trial.as_deref_mut()).find(|seat| seat.validator == *validator);
        let (seat, ballot) =
            (seat.ok_or_else(|| not_seated(validator))?, |answer| Some(Ballot::new(validator.clone(), answer)));
        // A first ballot also counts while the round waits for its second draw, or seals that.
        let takes_first = is_first_vote && seat.first.is_none() && !seat.lapsed && seat.seal.is_some() == is_sealed;
        match (response, task) {
            (Response::Seal(seal), Some(Task::Seal)) => seat.seal = Some(seal),
            (Response::Second(answer), Some(Task::Reconsider)) => seat.second = ballot(answer),
            (Response::First(..), Some(Task::Seal)) | (Response::Seal(_), Some(Task::Cast)) => {
                let fix = if is_sealed { "is sealed: send `seal` first" } else { "is not sealed: send `cast`" };
                return Err(Refusal::new(RefusalCode::Conflict, format!("this round {fix}")).into());
            }
            (Response::First(answer, salt), _) if takes_first => {
                opens(seat.seal, &answer, salt)?;
                seat.first = ballot(answer);
            }
            // Too late to count, but later rounds will wait for it.
            (Response::Seal(_), _) if is_past_sealing && seat.is_passed_over() => seat.came_late = true,
            _ => return Ok(Receipt::Done),
        }
        self.note_heard(validator);
        Ok(Receipt::Done)
    }

    /// Only for an answer that a round still lacked, or a validator could clear its silence with junk.
    fn note_heard(&mut self, validator: &Name) {
        let now = self.now();
        self.ledger.rounds.attendance.heard(validator, now, &mut self.store.writes);
    }

    /// A first ballot that comes after the verdict changes no result, but counts towards its validator's standing.
    fn respond_late(
        &mut self,
        validator: &Name,
        id: &Digest,
        number: u32,
        response: Response,
        opens: impl Fn(Option<Digest>, &Answer, Option<Digest>) -> Result<(), Refusal>,
    ) -> Result<Receipt, Fault> {
        let may_know = |scope| self.ledger.directory.by_name(validator).is_some_and(|actor| actor.scopes.covers(scope));
        let known = self.belief(id)?;
        let is_known = known.as_ref().is_some_and(|(it, _)| may_know(&it.scope) && (1..=it.rounds).contains(&number));
        let (mut belief, open) = known.filter(|_| is_known).ok_or_else(|| not_seated(validator))?;
        if belief.forgotten {
            if !matches!(response, Response::Seal(_)) {
                self.erase_late_ballot(belief, validator);
            }
            return Ok(Receipt::Done);
        }
        let Some(last) = belief.last_round().filter(|last| last.round == number) else { return Ok(Receipt::Done) };
        let Some(position) = belief.awaited.iter().position(|(name, _)| name == validator) else {
            return Ok(Receipt::Done);
        };
        let is_sealed = last.stakes >= SEALED_FROM;
        let (_, seal) = belief.awaited.remove(position);
        // In a sealed round, a ballot without a seal could be a copy.
        let was_passed_over = is_sealed && seal.is_none();
        match response {
            Response::Seal(_) if was_passed_over => {}
            Response::First(answer, salt) if !was_passed_over => {
                opens(seal, &answer, salt)?;
                if belief.life.last_attempt.is_none() {
                    self.add_late_ballot(&mut belief, number, Ballot::new(validator.clone(), answer))?;
                    self.learn_from_reality(&mut belief)?;
                }
            }
            _ => return Ok(Receipt::Done),
        }
        self.note_heard(validator);
        self.put_belief(belief, open);
        Ok(Receipt::Done)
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

    pub(crate) fn time_out(&mut self, node: &Name, phases: &[PhaseId]) -> Receipt {
        for phase in phases {
            let round = self.ledger.rounds.touch(&phase.belief);
            if let Some(round) =
                round.filter(|it| it.phase_id(phase.belief) == Some(*phase) && !it.timeouts.contains(node))
            {
                round.timeouts.push(node.clone());
            }
        }
        Receipt::Done
    }
}

fn not_seated(validator: &Name) -> Refusal {
    Refusal::new(
        RefusalCode::NotFound,
        format!("{validator} has no seat in that round: answer only what is in its inbox"),
    )
}
