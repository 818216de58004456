//! Who hears each event.

use credence_protocol::Trigger;
use credence_protocol::standing::Violation;
use credence_store::StoreError;

use super::steps::Steps;
use crate::beliefs::BeliefEvent;
use crate::fault;
use crate::federation::PeerEvent;
use crate::governance::Enactment;
use crate::oversight::OversightEvent;
use crate::registry::RegistryEvent;
use crate::rounds::RoundEvent;
use crate::standing::StandingEvent;

impl Steps<'_> {
    /// Ends a step: delivers what the subjects have told, and all that follows from it.
    ///
    /// An earlier subject's events go first, so all that one event brings about in the subjects that its sender reads is
    /// done before that sender's next.
    pub fn deliver(&mut self) -> Result<(), StoreError> {
        loop {
            if let Some(event) = self.subjects.registry.events.take() {
                self.hear_registry(event)?;
            } else if let Some(event) = self.subjects.standing.events.take() {
                self.hear_standing(event)?;
            } else if let Some(event) = self.subjects.rounds.events.take() {
                self.hear_rounds(event)?;
            } else if let Some(event) = self.subjects.beliefs.events.take() {
                self.hear_beliefs(event)?;
            } else if let Some(event) = self.subjects.federation.events.take() {
                self.hear_federation(event)?;
            } else if let Some(event) = self.subjects.oversight.events.take() {
                self.hear_oversight(event)?;
            } else if let Some(event) = self.subjects.governance.events.take() {
                self.hear_governance(event)?;
            } else {
                return Ok(());
            }
        }
    }

    fn hear_registry(&mut self, event: RegistryEvent) -> Result<(), StoreError> {
        match event {
            RegistryEvent::ActorChanged(actor) => {
                self.standing().enrol(&actor);
                self.effects.actors.push(*actor);
            }
            RegistryEvent::ThresholdsMoved => self.governance().drop_policy_proposals()?,
            RegistryEvent::PredicatesDeclared => self.beliefs().survey_claims(),
            RegistryEvent::HostEquivocated(validator) => self.standing().violate(&validator, Violation::Fatal),
        }
        Ok(())
    }

    fn hear_standing(&mut self, event: StandingEvent) -> Result<(), StoreError> {
        match event {
            StandingEvent::RateUsed(used) => self.registry().count_use(used),
        }
    }

    fn hear_rounds(&mut self, event: RoundEvent) -> Result<(), StoreError> {
        match event {
            RoundEvent::DeadlineMissed(validator, violation) => self.standing().violate(&validator, violation),
            RoundEvent::Ended(result) => self.beliefs().conclude(*result)?,
        }
        Ok(())
    }

    fn hear_beliefs(&mut self, event: BeliefEvent) -> Result<(), StoreError> {
        match event {
            BeliefEvent::RoundOpened(round) => self.rounds().open(round),
            BeliefEvent::SponsorJoined { belief, sponsor } => self.rounds().exclude(&belief, sponsor),
            BeliefEvent::RoundCancelled(belief) => self.rounds().cancel(&belief),
            BeliefEvent::HeardLate(validator) => self.rounds().note_heard(&validator),
            BeliefEvent::Decided(belief) => self.effects.decided.push(belief),
            BeliefEvent::VerdictGiven(belief) => self.subjects.oversight.offer_verdict(belief),
            BeliefEvent::Shown { belief, needs_a_person } => self.subjects.oversight.notice(belief, needs_a_person),
            BeliefEvent::Forgotten { belief, rounds } => self.oversight().forget_cases_about(&belief, rounds)?,
            BeliefEvent::ConcernsPeers(belief) => self.federation().notice(belief),
            BeliefEvent::Contested(votes) => self.standing().note_votes(&votes),
            BeliefEvent::Proved(proof) => self.standing().learn(proof)?,
            BeliefEvent::OutcomeCorrected { belief, domain, truth } => {
                self.standing().correct(belief, &domain, truth)?
            }
            BeliefEvent::InquiryChanged { belief, inquiry } => self.standing().keep_inquiry(belief, &inquiry),
            BeliefEvent::InquiryDropped(belief) => self.standing().drop_inquiry(belief),
            BeliefEvent::TextErased => self.erase(),
            BeliefEvent::RateUsed(used) => self.registry().count_use(used)?,
        }
        Ok(())
    }

    fn hear_federation(&mut self, event: PeerEvent) -> Result<(), StoreError> {
        match event {
            PeerEvent::Sponsored(sponsoring) => {
                let (request, decision) = *sponsoring;
                self.beliefs().apply(request, decision)?;
            }
            PeerEvent::Retracted { belief, sponsor } => self.beliefs().withdraw(&sponsor, &belief)?,
            PeerEvent::Refuted(belief) => self.beliefs().ask_revalidation(&belief, Trigger::Conflict)?,
            PeerEvent::Federated(belief) => self.beliefs().set_federated(&belief)?,
            PeerEvent::Dealt { belief, dealing } => {
                let index = self.beliefs().record_dealing(&belief, dealing.clone())?;
                self.federation().witness(&belief, &dealing, index)?;
            }
            PeerEvent::Withheld { belief, is_withheld } => self.beliefs().set_withheld(&belief, is_withheld)?,
            PeerEvent::Relied { belief, is_relied_on } => self.beliefs().set_relied_on(&belief, is_relied_on)?,
            PeerEvent::RelianceChanged => self.beliefs().survey_reliance(),
            PeerEvent::Petitioned { peer, petition } => self.oversight().open_petition(&peer, &petition)?,
            PeerEvent::EnvelopeTaken { key, expires } => self.registry().remember_envelope(&key, expires),
            PeerEvent::WaitEnded => self.effects.opinions = true,
            PeerEvent::PeerChanged => self.effects.federated = true,
            PeerEvent::RateUsed(used) => self.registry().count_use(used)?,
        }
        Ok(())
    }

    fn hear_oversight(&mut self, event: OversightEvent) -> Result<(), StoreError> {
        match event {
            OversightEvent::Conduct { agent, domain, cause } => self.standing().note_conduct(&agent, &domain, cause)?,
            OversightEvent::ReliedOn(belief) => self.beliefs().ask_revalidation(&belief, Trigger::HighStakes)?,
            // Oversight has checked that it is not refused.
            OversightEvent::OutcomeReported { oracle, belief, truth } => {
                _ = fault::refused_or(self.beliefs().resolve(&oracle, &belief, truth))?
            }
            OversightEvent::PetitionDecided { peer, request, approved } => {
                self.federation().answer_petition(&peer, request, approved)?
            }
            OversightEvent::PetitionErased { peer, request } => self.federation().erase_petition(&peer, request)?,
            OversightEvent::TextErased => self.erase(),
            OversightEvent::RateUsed(used) => self.registry().count_use(used)?,
        }
        Ok(())
    }

    fn hear_governance(&mut self, event: Enactment) -> Result<(), StoreError> {
        match event {
            Enactment::Actor(actor) => self.registry().put_actor(*actor),
            Enactment::Policy(policy) => self.registry().adopt_policy(*policy),
            Enactment::NextMembers(membership) => self.registry().name_next_members(membership),
            Enactment::Peer(step) => self.federation().enact_peer_change(*step),
            Enactment::Snapshot => self.effects.snapshot = true,
            Enactment::Panel(step) => self.oversight().enact_panel_step(*step)?,
            Enactment::Ruling(name, ruling) => self.standing().rule(name, ruling)?,
            Enactment::CorrectOutcome(belief) => self.beliefs().correct(&belief)?,
            Enactment::AbandonRound(belief) => self.rounds().abandon(&belief),
            Enactment::Forget(belief, seats) => self.beliefs().forget(&belief, seats)?,
        }
        Ok(())
    }

    /// Deleted text also sits in ordered envelopes. A snapshot lets every node prune those.
    fn erase(&mut self) {
        self.shared.head.erased = self.shared.head.height;
        (self.effects.snapshot, self.effects.erased) = (true, true);
    }
}
