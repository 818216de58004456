//! What seats and nodes say to a round. The first that is ordered counts, and a repeat is harmless.

use credence_protocol::{Answer, Ballot, Digest, Name, PhaseId, Refusal, RefusalCode, Task};

use super::{OpenRound, Phase, Writer};

pub(crate) enum Response {
    Seal(Digest),
    /// With the salt, in a sealed round.
    First(Answer, Option<Digest>),
    Second(Answer),
}

impl Response {
    /// Checks that a first ballot is the one that its seat's `seal` was made for, if there is one.
    pub fn check_seal(
        &self,
        seal: Option<Digest>,
        hive: &Digest,
        belief: &Digest,
        round: u32,
        validator: &Name,
    ) -> Result<(), Refusal> {
        let Self::First(answer, salt) = self else { return Ok(()) };
        let opened = salt.map(|salt| answer.seal(hive, belief, round, validator, &salt));
        Refusal::unless(seal == opened, RefusalCode::Invalid, || {
            "the ballot does not match its seal: send the answer and salt that were sealed, and no salt otherwise"
                .into()
        })
    }
}

impl Writer<'_> {
    /// Gives the response back if the belief's round `number` is not open.
    pub fn respond(
        &mut self,
        validator: &Name,
        id: &Digest,
        number: u32,
        response: Response,
    ) -> Result<Option<Response>, Refusal> {
        let Some(OpenRound { round, .. }) = self.state.touch(id).filter(|open| open.round.number == number) else {
            return Ok(Some(response));
        };
        let (task, is_sealed) = (round.seat(validator).and_then(|seat| round.owed(seat)), round.terms.is_sealed());
        let is_first_vote = round.phase != Phase::Reconsidering;
        let is_past_sealing = is_sealed && matches!(round.phase, Phase::Opening | Phase::Reconsidering);
        let seat = round.seat_mut(validator);
        let (seat, ballot) =
            (seat.ok_or_else(|| not_seated(validator))?, |answer| Some(Ballot::new(validator.clone(), answer)));
        // A first ballot also counts while the round waits for its second draw, or seals that.
        let takes_first = is_first_vote && seat.first.is_none() && !seat.lapsed && seat.seal.is_some() == is_sealed;
        if takes_first && task != Some(Task::Seal) {
            response.check_seal(seat.seal, &self.head.hive, id, number, validator)?;
        }
        match (response, task) {
            (Response::Seal(seal), Some(Task::Seal)) => seat.seal = Some(seal),
            (Response::Second(answer), Some(Task::Reconsider)) => seat.second = ballot(answer),
            (Response::First(..), Some(Task::Seal)) | (Response::Seal(_), Some(Task::Cast)) => {
                let fix = if is_sealed { "is sealed: send `seal` first" } else { "is not sealed: send `cast`" };
                return Err(Refusal::new(RefusalCode::Conflict, format!("this round {fix}")));
            }
            (Response::First(answer, _), _) if takes_first => seat.first = ballot(answer),
            // Too late to count, but later rounds will wait for it.
            (Response::Seal(_), _) if is_past_sealing && seat.is_passed_over() => seat.came_late = true,
            _ => return Ok(None),
        }
        self.note_heard(validator);
        Ok(None)
    }

    /// Only for an answer that a round still lacked, or a validator could clear its silence with junk.
    pub fn note_heard(&mut self, validator: &Name) {
        let now = self.now();
        self.state.attendance.heard(validator, now, &mut self.store);
    }

    pub fn time_out(&mut self, node: &Name, phases: &[PhaseId]) {
        for phase in phases {
            if let Some(OpenRound { round, .. }) = self.state.touch(&phase.belief)
                && round.phase_id(phase.belief) == Some(*phase)
                && !round.timeouts.contains(node)
            {
                round.timeouts.push(node.clone());
            }
        }
    }
}

pub(crate) fn not_seated(validator: &Name) -> Refusal {
    Refusal::new(
        RefusalCode::NotFound,
        format!("{validator} has no seat in that round: answer only what is in its inbox"),
    )
}
