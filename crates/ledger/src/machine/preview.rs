//! What an envelope that is not ordered yet would ask of a validator, so that its ballots can join the same block.

use credence_protocol::{Assignment, Digest, Envelope, Name, Role, Task};
use credence_store::{StoreError, View};

use super::parsed::Order;
use super::{Ledger, Subjects, inbox};
use crate::beliefs::{Decision, Sources};
use crate::rounds::{EARLY_ROUND, SEALED_FROM};
use crate::{fault, rounds};

#[derive(Debug, Default)]
pub struct Preview {
    /// For each new belief that would get an open round on which the validator may sit. Their round is [`EARLY_ROUND`].
    pub assignments: Vec<Assignment>,
    /// The beliefs for which it asks a sealed round. A ballot on one of them must not be shown early.
    pub sealed: Vec<Digest>,
}

impl Ledger {
    /// Goes by the state as it is now, and changes none of it. The envelope's signature must have been checked.
    pub fn preview(&mut self, view: &dyn View, envelope: &Envelope, validator: &Name) -> Result<Preview, StoreError> {
        let Subjects { registry, standing, rounds, beliefs, .. } = &self.subjects;
        let mut preview = Preview::default();
        let Some(signer) = registry.signer(&envelope.signer()) else { return Ok(preview) };
        let Ok(parsed) = self.previewed.take_or_parse(envelope, &self.head.hive) else { return Ok(preview) };
        let lookup = Sources { registry, standing, rounds, beliefs }.lookup(view, self.head.time, self.head.log.size());
        let mut absent = Vec::new();
        for order in &parsed.commands {
            let Ok(Order::Submit { agent, request: Ok(request) }) = order else { continue };
            let Ok(sender) = registry.sender(&signer, agent.as_ref()) else { continue };
            let Ok(sponsor) = sender.holding(Role::Agent) else { continue };
            if !sponsor.scopes.covers(&request.statement.scope) {
                continue;
            }
            if request.submission.stakes_in(&request.statement.domain()) >= SEALED_FROM {
                preview.sealed.push(request.id);
                continue;
            }
            let decision = fault::refused_or(lookup.decide(&sponsor.name, request))?;
            let Ok(Decision { belief, is_new, terms: Some(terms), .. }) = decision else { continue };
            if is_new {
                absent.push(request.id);
            }
            let question = belief.question(&sponsor.name, None);
            let may_sit =
                || rounds::eligible(registry, standing, &question, &sponsor.name).any(|it| it.name == *validator);
            if terms.is_sealed() {
                preview.sealed.push(request.id);
            } else if is_new && may_sit() {
                let (statement, evidence) = (request.statement.clone(), request.submission.evidence.clone());
                preview.assignments.push(inbox::assign(
                    request.id,
                    EARLY_ROUND,
                    Task::Cast,
                    &terms,
                    statement,
                    evidence,
                ));
            }
        }
        for id in absent {
            self.subjects.beliefs.note_absent(id);
        }
        self.previewed.keep(envelope, parsed);
        Ok(preview)
    }
}
