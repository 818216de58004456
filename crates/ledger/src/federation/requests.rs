//! Cross-validation: asking a peer for its verdict, and giving one.

use credence_protocol::api::Receipt;
use credence_protocol::federation::{AWAITED, Dispatch, Enclosure, FederationEvent, Operation, Reference};
use credence_protocol::standing::TrustCause;
use credence_protocol::{
    Actor, Certificate, Digest, Event, EventKind, Fraction, Invalid, Name, Refusal, RefusalCode, Status, Submission,
    from_json,
};
use credence_store::StoreError;

use super::admission::Incoming;
use super::dossier::{Answer, Asked, Dossier};
use super::{PeerEvent, Sponsored, Writer, outbox};
use crate::beliefs::{Belief, Request};
use crate::fault::Fault;

/// One peer's requests that may wait for one round. An honest peer asks again only at higher stakes, of which there
/// are four, or for a recheck.
const OWED_A_BELIEF: usize = 8;

impl Writer<'_> {
    pub fn ask_peer(&mut self, agent: &Actor, peer: &Name, submission: Submission) -> Result<Receipt, Fault> {
        let (request, now) = (Request::new(submission)?, self.now());
        let Request { id, ref statement, ref submission, .. } = request;
        let (domain, recheck) = (statement.domain(), submission.recheck);
        let peer = self.state.named(peer)?;
        agent.check_scope(&statement.scope)?;
        Refusal::unless(statement.scope == Name::SHARED, RefusalCode::Forbidden, || {
            format!("only beliefs of the scope shared leave a hive, and this one's is {}", statement.scope)
        })?;
        Refusal::unless(submission.shareable, RefusalCode::Forbidden, || {
            "a belief leaves the hive only if its sponsor marks it shareable: add --shareable, or `shareable`".into()
        })?;
        let (number, stakes) = (peer.number, submission.stakes_in(&domain));
        let earlier =
            self.dossier(&id)?.and_then(|(_, dossier)| dossier.asked.into_iter().find(|it| it.peer == number));
        // As at home, asking again gets the standing answer.
        let is_due = earlier.is_none_or(|asked| {
            stakes > asked.stakes || (asked.awaited.is_none() && (recheck || asked.refusal.is_some()))
        });
        let pact = match peer.permit(Operation::Validate, &domain, now) {
            Err(Refusal { code: RefusalCode::RateLimited, .. }) | Ok(_) if !is_due => {
                return Ok(self.sponsor(agent, request)?.receipt);
            }
            permit => permit?,
        };
        peer.check_queue()?;
        Refusal::unless(peer.awaited < AWAITED, RefusalCode::Busy, || {
            format!("{} has yet to answer {AWAITED} requests: wait for some of its verdicts", peer.name)
        })?;
        let enclosure = outbox::enclose(statement.clone())?;
        let Sponsored { belief, receipt, is_rejected, stakes: round_stakes } = self.sponsor(agent, request)?;

        // What the screen has turned away is not passed on.
        if is_rejected {
            return Ok(receipt);
        }
        let mut dossier = Dossier::of(&self.store, &belief)?;
        let (under, stakes) = (self.peer_mut(number).spend(pact, Operation::Validate, now), stakes.max(round_stakes));
        let sequence =
            self.dispatch(number, Dispatch::Validate { under, belief: id, stakes, recheck }, Some(enclosure));
        let earlier = dossier.asked.iter().position(|asked| asked.peer == number).map(|at| dossier.asked.remove(at));
        self.peer_mut(number).awaited += u32::from(earlier.as_ref().is_none_or(|asked| asked.awaited.is_none()));
        let answer = earlier.and_then(|asked| asked.answer);
        dossier.asked.push(Asked { peer: number, awaited: Some(sequence), stakes, answer, refusal: None });
        self.file_dossier(&belief, &dossier);
        Ok(receipt)
    }

    pub(super) fn judge_for_peer(&mut self, number: usize, incoming: &Incoming) -> Result<(), Fault> {
        let Dispatch::Validate { under, belief: id, stakes, recheck } = incoming.dispatch else { return Ok(()) };
        let (submission, domain) = self.enclosed(number, incoming, &id)?;
        let pact = self.honour(number, under, Operation::Validate, &domain, incoming.time)?;
        let request = Request::new(Submission { stakes: Some(stakes), recheck, ..submission })?;
        let Sponsored { belief, .. } = self.sponsor(&self.peer(number).as_sponsor(), request)?;
        self.count_use(number, pact, Operation::Validate, incoming.time);
        let mut dossier = Dossier::of(&self.store, &belief)?;
        // The peer heeds only the answer to its latest request.
        if dossier.owed.iter().filter(|(peer, _)| *peer == number).count() >= OWED_A_BELIEF {
            dossier.owed.retain(|(peer, _)| *peer != number);
        }
        dossier.owed.push((number, incoming.reference));
        dossier.owed_stakes.insert(number, stakes);
        self.file_dossier(&belief, &dossier);
        Ok(())
    }

    pub(super) fn take_opinion(
        &mut self,
        number: usize,
        request: &Reference,
        id: &Digest,
        incoming: &Incoming,
    ) -> Result<(), Fault> {
        let (status, event, certificate) = match incoming.verdict(id) {
            Ok(verdict) => verdict,
            Err(flaw) => {
                self.take_refusal(number, request, id, flaw.clone().into())?;
                return Err(self.violation(number, flaw).into());
            }
        };
        let Some((belief, mut dossier)) = self.dossier(id)? else { return Ok(()) };
        let Some(asked) = self.answered(&mut dossier.asked, number, request) else { return Ok(()) };
        let now = self.now();
        self.peer_mut(number).trust.observe(TrustCause::ObligationMet, None, now);
        self.note_opinion(&belief, asked, (status, event, certificate));
        dossier.heard.remove(&number);
        // A peer that could not judge it is offered it after all.
        dossier.is_listed &= status.side().is_some();
        self.file_dossier(&belief, &dossier);
        Ok(())
    }

    pub(super) fn note_opinion(&mut self, belief: &Belief, asked: &mut Asked, given: (Status, Event, Certificate)) {
        let ((status, event, certificate), peer) = (given, self.peer(asked.peer));
        let judged = FederationEvent::PeerJudged {
            peer: peer.name.clone(),
            hive: peer.hive,
            status,
            certificate: certificate.digest(),
        };
        self.tell(PeerEvent::Dealt { belief: belief.id, dealing: judged });
        let sureness = match (event.what, status) {
            _ if belief.outcome.is_some() => None,
            (EventKind::Verdict(verdict), Status::Confirmed) => verdict.support,
            (EventKind::Verdict(verdict), Status::Contradicted) => verdict.support.map(Fraction::complement),
            (_, Status::Confirmed | Status::Contradicted) => Some(Fraction::ONE),
            _ => None,
        };
        let is_kept_current = self.knows_stances(asked.peer);
        asked.answer = Some(Answer { status, certificate, witness: 0, sureness, graded: None, is_kept_current });
    }

    pub(super) fn take_refusal(
        &mut self,
        number: usize,
        request: &Reference,
        id: &Digest,
        refusal: Refusal,
    ) -> Result<(), StoreError> {
        let Some((belief, mut dossier)) = self.dossier(id)? else { return Ok(()) };
        if let Some(asked) = self.answered(&mut dossier.asked, number, request) {
            asked.refusal = Some(refusal);
            dossier.is_listed = false;
            self.file_dossier(&belief, &dossier);
        }
        Ok(())
    }

    /// Ends the wait for a request, unless a later one has replaced it.
    fn answered<'d>(&mut self, all: &'d mut [Asked], number: usize, request: &Reference) -> Option<&'d mut Asked> {
        let asked = all.iter_mut().find(|asked| asked.peer == number && asked.awaited == Some(request.sequence))?;
        asked.awaited = None;
        self.peer_mut(number).awaited -= 1;
        self.tell(PeerEvent::WaitEnded);
        Some(asked)
    }

    /// The belief that came with a dispatch, as a submission, with its domain.
    pub(super) fn enclosed(
        &mut self,
        number: usize,
        incoming: &Incoming,
        id: &Digest,
    ) -> Result<(Submission, Name), Fault> {
        let submission = match incoming.enclosure.clone() {
            Some(Enclosure::Belief(it)) => Submission {
                content: it.claim.is_none().then_some(it.content),
                claim: it.claim,
                context: it.context,
                valid_from: it.valid_from,
                valid_until: it.valid_until,
                ..Submission::default()
            },
            _ => Submission::default(),
        };
        // The id covers the scope, so this also keeps a peer out of every scope but `shared`.
        let Some(statement) = submission.statement().ok().filter(|statement| statement.id() == *id) else {
            let flaw = Invalid::new("the dispatch does not enclose a belief of the scope shared with its id");
            return Err(self.violation(number, flaw).into());
        };
        let is_erased = self.beliefs().belief(id)?.is_some_and(|belief| belief.forgotten);
        Refusal::unless(!is_erased, RefusalCode::Forbidden, || "this hive does not take that belief".into())?;
        Ok((submission, statement.domain()))
    }
}

impl Incoming {
    /// The event that it cites, which must give the belief `id` a status.
    pub fn verdict(&self, id: &Digest) -> Result<(Status, Event, Certificate), Invalid> {
        let cited = self.certificate.clone().and_then(|certificate| {
            let event = from_json::<Event>(certificate.leaf.as_bytes()).ok().filter(|it| it.belief == Some(*id))?;
            Some((event.status()?, event, certificate))
        });
        cited.ok_or_else(|| Invalid::new("the event that the dispatch cites is no verdict on that belief"))
    }
}
