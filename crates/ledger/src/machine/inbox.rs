//! What the ledger is waiting for.

use credence_protocol::oversight::{Oversee, Sampler};
use credence_protocol::{Assignment, Digest, Name, PhaseId, PublicKey, Statement, Task, Timestamp, Trigger};
use credence_store::{StoreError, View};

use super::{Ledger, Subjects};
use crate::rounds::{OpenRound, Terms};

impl Ledger {
    /// What `validator` owes the open round of a belief, if anything.
    pub fn assignment(&self, view: &dyn View, id: &Digest, validator: &Name) -> Result<Option<Assignment>, StoreError> {
        self.subjects.rounds.get(id).map_or(Ok(None), |open| self.owed_to(view, open, validator))
    }

    /// The oldest `limit` things that `validator` owes.
    pub fn inbox(&self, view: &dyn View, validator: &Name, limit: usize) -> Result<Vec<Assignment>, StoreError> {
        self.subjects
            .rounds
            .iter()
            .filter_map(|open| self.owed_to(view, open, validator).transpose())
            .take(limit)
            .collect()
    }

    fn owed_to(
        &self,
        view: &dyn View,
        OpenRound { question, round, .. }: &OpenRound,
        validator: &Name,
    ) -> Result<Option<Assignment>, StoreError> {
        let Some(task) = round.seat(validator).and_then(|seat| round.owed(seat)) else { return Ok(None) };
        // A scope can be taken away while a round is open.
        if !self.directory().by_name(validator).is_some_and(|actor| actor.scopes.covers(&question.scope)) {
            return Ok(None);
        }
        let Some(belief) = self.subjects.beliefs.get(view, &question.belief)? else { return Ok(None) };
        let Some(statement) = belief.statement(view)? else { return Ok(None) };
        let attachments =
            belief.sponsor(&round.sponsor).map(|sponsor| belief.attachments(view, sponsor)).transpose()?;
        let mut assignment =
            assign(belief.id, round.number, task, &round.terms, statement, attachments.unwrap_or_default().evidence);
        if round.terms.trigger == Some(Trigger::Variation)
            && let Some(varied) = assignment.statement.varied()
        {
            assignment.own_context = Some(std::mem::replace(&mut assignment.statement, varied).context);
        }
        if task == Task::Reconsider {
            assignment.first_ballots = round.seats.iter().filter_map(|seat| seat.first.clone()).collect();
        }
        Ok(Some(assignment))
    }

    /// The keys of the nodes whose hosted validators owe a belief's round something.
    pub fn hosts_owing(&self, id: &Digest) -> impl Iterator<Item = PublicKey> {
        let round = self.subjects.rounds.get(id).map(|open| &open.round);
        let owing = round.into_iter().flat_map(|round| round.seats.iter().filter(|seat| round.owed(seat).is_some()));
        owing.filter_map(|seat| {
            let host = self.directory().by_name(&seat.validator)?.validator.as_ref()?.host.as_ref()?;
            self.membership().by_name(host).map(|node| node.key)
        })
    }

    /// Each phase that waits for its seats, with its deadline in seconds.
    pub fn phases(&self) -> impl Iterator<Item = (PhaseId, u32)> {
        let rounds = self.subjects.rounds.iter();
        rounds.filter_map(|open| Some((open.round.phase_id(open.question.belief)?, open.round.terms.deadline)))
    }

    /// When the next grace ends or revalidation is due. Nothing happens without a block, so a node then asks for one.
    pub fn next_due(&self) -> Option<Timestamp> {
        let Subjects { rounds, beliefs, oversight, .. } = &self.subjects;
        [rounds.next_grace(), beliefs.next_due(rounds, self.policy()), oversight.next_alarm()]
            .into_iter()
            .flatten()
            .min()
    }

    pub fn open_rounds(&self) -> usize {
        self.subjects.rounds.len()
    }

    /// Whether lots wait for the node with this key.
    pub fn has_lots_for(&self, node: &PublicKey) -> bool {
        self.membership().by_key(node).is_some_and(|node| self.subjects.oversight.has_lots_for(&node.name))
    }

    /// That node's answer to the oldest of them. `view` must hold only certified state.
    pub fn draw(&self, view: &dyn View, node: &PublicKey, sampler: &Sampler) -> Result<Option<Oversee>, StoreError> {
        self.membership().by_key(node).map_or(Ok(None), |node| self.subjects.oversight.draw(view, &node.name, sampler))
    }
}

/// The usual question of a round on these terms.
pub(super) fn assign(
    belief: Digest,
    round: u32,
    task: Task,
    terms: &Terms,
    statement: Statement,
    evidence: Vec<String>,
) -> Assignment {
    Assignment {
        belief,
        round,
        task,
        mode: terms.mode,
        stakes: terms.stakes,
        deadline: terms.deadline,
        statement,
        evidence,
        first_ballots: Vec::new(),
        challenge: terms.trigger == Some(Trigger::Challenge),
        own_context: None,
    }
}
