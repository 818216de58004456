//! Who signed an envelope, which of its commands they may give, and which subject takes each.

use credence_protocol::api::Receipt;
use credence_protocol::federation::Federate;
use credence_protocol::{Answer, Command, Digest, Envelope, EventKind, Name, Refusal, RefusalCode, Role};
use credence_store::StoreError;

use super::effects::Receipts;
use super::parsed::Order;
use super::steps::Steps;
use crate::fault::Fault;
use crate::registry::Signer;
use crate::rounds::{EARLY_ROUND, Response};
use crate::{fault, oversight};

impl Steps<'_> {
    pub(super) fn envelope(&mut self, envelope: &Envelope) -> Result<Receipts, StoreError> {
        let signer = self.subjects.registry.signer(&envelope.signer());
        let receipts = fault::refused_or(self.commands(signer.as_ref(), envelope))?;
        let refusals: Vec<_> = match &receipts {
            // Ordering an envelope twice is the network's doing, not its signer's.
            Err(Refusal { code: RefusalCode::Replayed, .. }) => Vec::new(),
            Err(refusal) => vec![(None, refusal.code)],
            Ok(receipts) => (0..)
                .zip(receipts)
                .filter_map(|(position, receipt)| match receipt {
                    Receipt::Refused(refusal) => Some((Some(position), refusal.code)),
                    _ => None,
                })
                .collect(),
        };
        if !refusals.is_empty() {
            let signer = signer.map(|signer| signer.name().clone());
            self.shared.log.record(EventKind::Refused { envelope: envelope.digest(), signer, refusals });
        }
        Ok(receipts)
    }

    fn commands(&mut self, signer: Option<&Signer>, envelope: &Envelope) -> Result<Vec<Receipt>, Fault> {
        let signer = signer.ok_or_else(|| {
            Refusal::new(RefusalCode::Unauthenticated, "the signing key is not registered, or is revoked: ask an admin")
        })?;
        let contents = self.previewed.take_or_parse(envelope, &self.shared.head.hive)?;
        contents.check_expiry(self.shared.head.time)?;
        self.registry().admit_once(&envelope.digest(), contents.expires)?;
        let mut receipts = Vec::with_capacity(contents.commands.len());
        for order in contents.commands {
            let result = order.map_err(Fault::from).and_then(|order| self.order(signer, order));
            receipts.push(fault::refused_or(result)?.unwrap_or_else(Receipt::Refused));
            // Even a command that is refused may have used up some of a rate.
            self.deliver()?;
        }
        Ok(receipts)
    }

    fn order(&mut self, signer: &Signer, order: Order) -> Result<Receipt, Fault> {
        match order {
            Order::Submit { agent, request } => {
                let sender = self.subjects.registry.sender(signer, agent.as_ref())?;
                self.beliefs().submit(sender.holding(Role::Agent)?, *request?)
            }
            Order::Other(command) => self.command(signer, command),
        }
    }

    fn command(&mut self, signer: &Signer, command: Command) -> Result<Receipt, Fault> {
        let validator = || signer.holding(Role::Validator).map(|actor| &actor.name);
        match command {
            Command::Submit(_) => self.order(signer, Order::of(command)),
            Command::Retract { belief } => self.beliefs().retract(signer.holding(Role::Agent)?, &belief),
            Command::Use { belief, key, stakes, held } => {
                self.beliefs().note_use(signer.holding(Role::Agent)?, &belief, &key, stakes, held)
            }
            Command::Revalidate { belief, challenge } => {
                self.beliefs().request_revalidation(signer, &belief, challenge)
            }
            Command::RevalidateAll => self.beliefs().revalidate_all(signer.actor()?),
            Command::Mended { beliefs } => self.beliefs().note_mended(signer.holding(Role::Validator)?, &beliefs),
            Command::Resolve { belief, truth } => self.beliefs().resolve(signer.holding(Role::Oracle)?, &belief, truth),
            Command::Seal { belief, round, seal } => self.respond(validator()?, &belief, round, Response::Seal(seal)),
            Command::Cast { belief, round: EARLY_ROUND, answer, salt: None } => {
                self.respond_early(validator()?, &belief, answer)
            }
            Command::Cast { belief, round, answer, salt } => {
                self.respond(validator()?, &belief, round, Response::First(answer, salt))
            }
            Command::Recast { belief, round, answer } => {
                self.respond(validator()?, &belief, round, Response::Second(answer))
            }
            Command::Timeout(phases) => {
                self.rounds().time_out(signer.node()?, &phases);
                Ok(Receipt::Done)
            }
            Command::Report(report) => self.standing().report(signer, *report),
            Command::Federate(command) => self.federate(signer, *command),
            Command::Oversee(command) => self.oversight().oversee(signer, *command),
            Command::Approve { key, change } => self.governance().approve(signer.holding(Role::Admin)?, key, *change),
            Command::OnBehalf { agent, command } => {
                let sender = self.subjects.registry.sender(signer, Some(&agent))?;
                self.command(&sender, *command)
            }
            Command::Tick => signer.node().map(|_| Receipt::Done).map_err(Fault::from),
            Command::Accuse(evidence) => {
                signer.node()?;
                let network = self.network;
                self.registry().accuse(*evidence, network)
            }
        }
    }

    fn respond(&mut self, validator: &Name, belief: &Digest, round: u32, response: Response) -> Result<Receipt, Fault> {
        if let Response::First(answer, _) | Response::Second(answer) = &response {
            answer.check()?;
        }
        if let Some(late) = self.rounds().respond(validator, belief, round, response)? {
            self.beliefs().respond_late(validator, belief, round, late)?;
        }
        Ok(Receipt::Done)
    }

    fn respond_early(&mut self, validator: &Name, belief: &Digest, answer: Answer) -> Result<Receipt, Fault> {
        answer.check()?;
        if let Some(late) = self.rounds().take_early_ballot(validator, belief, answer) {
            // Its validator could not know whether it would have a seat, so it is not refused for having none.
            _ = fault::refused_or(self.beliefs().respond_late(validator, belief, 1, Response::First(late, None)))?;
        }
        Ok(Receipt::Done)
    }

    fn federate(&mut self, signer: &Signer, command: Federate) -> Result<Receipt, Fault> {
        match command {
            Federate::Validate { peer, submission } => {
                self.federation().ask_peer(signer.holding(Role::Agent)?, &peer, *submission)
            }
            Federate::RequestAuthority { peer, request } => {
                self.federation().petition(signer.holding(Role::Agent)?, &peer, request)
            }
            Federate::Inbound(envelope) => {
                signer.node()?;
                let mut delivery = self.federation().receive(&envelope)?;
                // Each dispatch is a step, since the next may be about the same belief.
                loop {
                    let can_review = oversight::queue_has_room(&self.shared.view())?;
                    if !self.federation().take_next(&mut delivery, can_review)? {
                        break;
                    }
                    self.deliver()?;
                }
                self.federation().finish(delivery);
                Ok(Receipt::Done)
            }
        }
    }
}
