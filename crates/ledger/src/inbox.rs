//! What open rounds are waiting for.

use credence_protocol::kv::{StoreError, View};
use credence_protocol::{Assignment, Digest, Name, PhaseId, PublicKey, Task, Timestamp, Trigger};

use crate::Ledger;

impl Ledger {
    /// What `validator` owes the open round of a belief, if anything.
    pub fn assignment(&self, view: &dyn View, id: &Digest, validator: &Name) -> Result<Option<Assignment>, StoreError> {
        let Some((belief, round)) = self.rounds.get(id) else { return Ok(None) };
        let Some(task) = round.seat(validator).and_then(|seat| round.owed(seat)) else { return Ok(None) };
        // A scope can be taken away while a round is open.
        let may_read = self.directory.by_name(validator).is_some_and(|actor| actor.scopes.covers(&belief.scope));
        let Some(statement) = belief.statement(view)?.filter(|_| may_read) else { return Ok(None) };
        let varied = statement.varied().filter(|_| round.terms.trigger == Some(Trigger::Variation));
        let own_context = varied.as_ref().map(|_| statement.context.clone());
        let attachments =
            belief.sponsor(&round.sponsor).map(|sponsor| belief.attachments(view, sponsor)).transpose()?;
        let first_ballots =
            round.seats.iter().filter(|_| task == Task::Reconsider).filter_map(|seat| seat.first.clone());
        Ok(Some(Assignment {
            belief: *id,
            round: round.number,
            task,
            mode: round.terms.mode,
            stakes: round.terms.stakes,
            deadline: round.terms.deadline,
            statement: varied.unwrap_or(statement),
            evidence: attachments.unwrap_or_default().evidence,
            first_ballots: first_ballots.collect(),
            challenge: round.terms.trigger == Some(Trigger::Challenge),
            own_context,
        }))
    }

    /// The oldest `limit` things that `validator` owes.
    pub fn inbox(&self, view: &dyn View, validator: &Name, limit: usize) -> Result<Vec<Assignment>, StoreError> {
        let owes = |round: &crate::rounds::Round| round.seat(validator).and_then(|seat| round.owed(seat)).is_some();
        let mut owed: Vec<_> =
            self.rounds.iter().filter(|(_, round)| owes(round)).map(|(it, _)| (it.number, it.id)).collect();
        owed.sort_unstable();
        owed.iter().filter_map(|(_, id)| self.assignment(view, id, validator).transpose()).take(limit).collect()
    }

    /// The keys of the nodes whose hosted validators owe a belief's round something.
    pub fn hosts_owing(&self, id: &Digest) -> impl Iterator<Item = PublicKey> {
        let round = self.rounds.get(id).map(|(_, round)| round);
        let owing = round.into_iter().flat_map(|round| round.seats.iter().filter(|seat| round.owed(seat).is_some()));
        owing.filter_map(|seat| {
            let host = self.directory.by_name(&seat.validator)?.validator.as_ref()?.host.as_ref()?;
            self.membership.by_name(host).map(|node| node.key)
        })
    }

    /// Each phase that waits for its seats, with its deadline in seconds.
    pub fn phases(&self) -> impl Iterator<Item = (PhaseId, u32)> {
        self.rounds.iter().filter_map(|(belief, round)| Some((round.phase_id(belief.id)?, round.terms.deadline)))
    }

    /// When the next grace ends or revalidation is due. Nothing happens without a block, so a node then asks for one.
    pub fn next_due(&self) -> Option<Timestamp> {
        self.rounds
            .next_grace()
            .into_iter()
            .chain(self.schedule.next_due(self.open_lanes()))
            .chain(self.oversight.next_alarm)
            .min()
    }

    pub fn open_rounds(&self) -> usize {
        self.rounds.len()
    }
}
