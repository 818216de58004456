//! An agent sends a belief. That makes it a sponsor, and opens a round only if the belief is due one.

use std::sync::Arc;

use credence_protocol::api::Receipt;
use credence_protocol::{
    Actor, Digest, EventKind, Factor, Fraction, Invalid, Mode, Name, Recommendation, Refusal, RefusalCode, Screening,
    Stakes, Statement, Status, Submission, Trigger, limits,
};
use credence_store::StoreError;

use super::belief::{Attachments, Belief, Sponsorship};
use super::life::Life;
use super::{BeliefEvent, Lookup, Table, Writer};
use crate::fault::Fault;
use crate::rounds::Terms;
use crate::tables::Keys;

/// A submission that is sound in itself, with all that can be worked out from it alone.
pub(crate) struct Request {
    pub id: Digest,
    pub statement: Statement,
    pub submission: Submission,
    pub(super) holds_orders: bool,
}

/// What a request will do. Only [`Lookup::decide`] makes one, and it holds until the ledger next changes.
pub(crate) struct Decision {
    /// As it stands, or as it begins.
    pub belief: Arc<Belief>,
    pub is_new: bool,
    /// Of the round that it opens.
    pub terms: Option<Terms>,
    sponsorship: Sponsorship,
    screening: Screening,
    is_quarantined: bool,
    /// The belief has had no round, or none that still counts.
    is_unheard: bool,
    /// It asks for a recheck within the back-off, which waits for the end of that.
    is_put_off: bool,
    /// The same text stands contradicted.
    is_disputed: bool,
}

impl Request {
    pub fn new(submission: Submission) -> Result<Self, Invalid> {
        Ok(Self::of(submission.statement()?, submission))
    }

    /// `statement` is the submission's.
    pub fn of(statement: Statement, submission: Submission) -> Self {
        let holds_orders = credence_screen::holds_orders(&statement, &submission.evidence);
        Self { id: statement.id(), statement, submission, holds_orders }
    }
}

impl Decision {
    pub fn receipt(&self) -> Receipt {
        Receipt::Submitted { id: self.belief.id, open: self.belief.is_open || self.terms.is_some() }
    }

    /// Whether the screen turns it away.
    pub fn is_rejected(&self) -> bool {
        self.sponsorship.rejected
    }

    /// The belief's, afterwards.
    pub fn stakes(&self) -> Stakes {
        self.terms.as_ref().map_or(self.belief.stakes, |terms| terms.stakes)
    }
}

impl Lookup<'_> {
    /// Decides what an agent's request does, or why it is refused. The caller has checked its scope and its rate.
    pub fn decide(&self, agent: &Name, request: &Request) -> Result<Decision, Fault> {
        let Request { id, statement, submission, .. } = request;
        let known = self.belief(id)?;
        let is_new = known.is_none();
        let belief = known.unwrap_or_else(|| Arc::new(Belief::new(*id, self.beliefs.count, statement)));

        let screening = self.screen(&belief, request, agent)?;
        let (asked, claimed) = (submission.stakes_in(&belief.domain), submission.claimed());
        let is_rejected = screening.recommendation == Recommendation::Reject;
        let is_unheard = !belief.is_open && belief.outcome.is_none() && (belief.verdict.is_none() || belief.forgotten);
        check_screening(&belief, agent, &screening, !is_unheard && asked > belief.stakes)?;

        let is_due = is_unheard || self.is_due(&belief, asked, submission.recheck);
        let earlier = belief.sponsor(agent);
        // Repeating a request must give the same answer, however the domain's other claims have moved since.
        let is_repeat = earlier.is_some_and(|it| it.confidence == claimed && !it.rejected) && !is_due;
        let is_quarantined = screening.recommendation == Recommendation::Quarantine && !is_repeat;
        let stakes = if is_quarantined { asked.max(Stakes::High) } else { asked };
        let mut terms = None;
        if (is_due || stakes > belief.stakes) && !is_rejected {
            let mut wanted =
                Submission { mode: submission.mode, deadline: submission.deadline, ..Submission::default() };
            if belief.screening.recommendation == Recommendation::Quarantine || is_quarantined {
                wanted.mode.take_if(|mode| *mode == Mode::Majority && asked < Stakes::High);
            }
            self.check_room(&belief, agent, terms.insert(self.terms(&wanted, stakes.max(belief.stakes), claimed)?))?;
        }
        let involved = belief.sponsors.len().max(belief.withdrawn_claims.len());
        Refusal::unless(earlier.is_some() || involved < limits::SPONSORS, RefusalCode::Conflict, || {
            format!("the belief {id} has reached its limit of {} sponsors: read it instead", limits::SPONSORS)
        })?;

        let mut sponsorship = Sponsorship {
            agent: agent.clone(),
            confidence: claimed,
            shareable: submission.shareable,
            imported: submission.imported,
            rejected: false,
            trajectory: earlier.map(|it| it.trajectory.clone()).unwrap_or_default(),
            said: self.saying(&belief, agent, submission),
            attachments: Attachments::digest(&submission.tags, &submission.evidence),
        };
        if is_rejected {
            sponsorship.reject();
        }
        let is_put_off = submission.recheck && !is_rejected && !belief.is_open && terms.is_none();
        let is_disputed = terms.is_some() && self.is_disputed(statement)?;
        Ok(Decision {
            belief,
            is_new,
            terms,
            sponsorship,
            screening,
            is_quarantined,
            is_unheard,
            is_put_off,
            is_disputed,
        })
    }

    /// Sending a belief again is not evidence. Only higher stakes earn a round at once, so that a cheap check cannot
    /// pre-empt a critical one and nobody can roll again until the verdict suits them.
    fn is_due(&self, belief: &Belief, stakes: Stakes, recheck: bool) -> bool {
        let is_unsettled = matches!(belief.status, Status::Inconclusive | Status::Stale | Status::Retracted);
        let falls_short =
            belief.life.last_attempt.is_some() && belief.verdict.as_ref().is_some_and(|it| it.stakes < stakes);
        let wanted = !belief.is_open && (recheck || is_unsettled || falls_short);
        stakes > belief.stakes || (wanted && belief.recheck_after.is_none_or(|after| after <= self.now))
    }
}

/// Refuses a request whose screening would mislead its sender, or harm another sponsor.
fn check_screening(belief: &Belief, agent: &Name, screening: &Screening, raises_stakes: bool) -> Result<(), Refusal> {
    // Its sender would take the standing verdict for the answer at the stakes that it asked for.
    let is_rejected = screening.recommendation == Recommendation::Reject;
    Refusal::unless(!(is_rejected && raises_stakes), RefusalCode::Forbidden, || {
        let factors: Vec<_> = screening.factors.iter().map(ToString::to_string).collect();
        format!("the screen rejects this request for higher stakes ({}): read the belief instead", factors.join(", "))
    })?;
    // Recall leaves out a belief that holds orders, so adding some would hide another agent's belief.
    let adds_orders = screening.factors.contains(&Factor::EmbeddedInstructions) && !belief.holds_orders();
    let is_anothers = belief.backers().any(|backer| backer.agent != *agent);
    Refusal::unless(!(adds_orders && is_anothers), RefusalCode::Forbidden, || {
        "the screen found orders to a model in this evidence for another agent's belief: send it without them".into()
    })
}

impl Writer<'_> {
    pub fn submit(&mut self, agent: &Actor, request: Request) -> Result<Receipt, Fault> {
        agent.check_scope(&request.statement.scope)?;
        self.count_against_rate(agent)?;
        let decision = self.lookup().decide(&agent.name, &request)?;
        let receipt = decision.receipt();
        self.apply(request, decision)?;
        Ok(receipt)
    }

    /// Does what was decided, which can no longer be refused.
    pub fn apply(&mut self, request: Request, decision: Decision) -> Result<(), StoreError> {
        let Decision {
            belief,
            is_new,
            terms,
            mut sponsorship,
            screening,
            is_quarantined,
            is_unheard,
            is_put_off,
            is_disputed,
        } = decision;
        let (agent, claimed, is_rejected) =
            (sponsorship.agent.clone(), request.submission.claimed(), sponsorship.rejected);
        if terms.is_none() && belief.sponsor(&agent) == Some(&sponsorship) {
            return if is_put_off { self.ask_revalidation(&request.id, Trigger::Request) } else { Ok(()) };
        }
        let belief = if is_new {
            self.state.count += 1;
            self.state.cache.begin(&belief);
            belief
        } else {
            drop(belief);
            self.state.cache.take(&self.store, &request.id)?
        };
        sponsorship.trajectory.add(claimed, self.now());
        self.change_taken(belief, |this, belief| {
            if is_new || belief.forgotten {
                this.store_statement(belief, request.statement)?;
            }
            if belief.rounds == 0 && terms.is_some() {
                this.count_claim(belief, claimed)?;
            }
            // Another context makes another belief, but it does not buy a luckier draw.
            let round = terms.map(|terms| this.open_round(belief, terms, agent.clone(), is_disputed));
            if round.is_none() && belief.is_open {
                this.tell(BeliefEvent::SponsorJoined { belief: belief.id, sponsor: agent.clone() });
            }
            if is_put_off {
                belief.want(Trigger::Request);
            }
            let (sponsor, attachments) = (agent.clone(), sponsorship.attachments);
            this.record_about(belief, EventKind::Submitted { sponsor, confidence: claimed, attachments, round });
            let Submission { tags, evidence, .. } = request.submission;
            this.add_sponsor(belief, sponsorship, &Attachments { tags, evidence });
            if is_rejected || is_quarantined {
                this.record_about(belief, EventKind::Screened { sponsor: agent.clone(), screening: screening.clone() });
            }
            if round.is_some() || is_unheard {
                (belief.screening, belief.life.is_rejected) = (screening, is_rejected);
            }
            belief.life.is_retracted &= is_rejected && !is_unheard;
            this.restate(belief)?;
            this.note_sponsor(belief, &agent)
        })
    }

    pub fn retract(&mut self, agent: &Actor, id: &Digest) -> Result<Receipt, Fault> {
        self.lookup().belief_for(agent, id)?;
        self.withdraw(&agent.name, id)?;
        Ok(Receipt::Done)
    }

    /// Withdraws one sponsorship. An open round runs on, or a sponsor could dodge a verdict that it saw coming.
    pub fn withdraw(&mut self, agent: &Name, id: &Digest) -> Result<(), StoreError> {
        let position = self.belief(id)?.and_then(|belief| belief.sponsors.iter().position(|it| it.agent == *agent));
        let Some(position) = position else { return Ok(()) };
        self.change(id, |this, belief| {
            let withdrawn = belief.sponsors.remove(position);
            belief.keep_claim(agent, withdrawn.confidence);
            if withdrawn.attachments.is_some() {
                this.store.delete(belief.attachments_key(agent));
            }
            this.record_about(belief, EventKind::Retracted { sponsor: agent.clone() });
            belief.life.is_retracted = belief.backers().count() == 0;
            this.restate(belief)?;
            this.note_sponsor(belief, agent)
        })
    }

    /// A forgotten belief that is sent again starts without a verdict: its old ballots have lost their words.
    fn store_statement(&mut self, belief: &mut Belief, statement: Statement) -> Result<(), StoreError> {
        self.store.put(Table::Statements.nth(belief.number), &statement);
        belief.kept_statement = Some(statement);
        self.set_forgotten(belief, false)?;
        // Its rivals still list it.
        let succession = std::mem::take(&mut belief.life.succession);
        (belief.verdict, belief.life) = (None, Life::default());
        belief.life.succession = succession;
        belief.late_ballots.clear();
        belief.awaited.clear();
        Ok(())
    }

    fn add_sponsor(&mut self, belief: &mut Belief, sponsorship: Sponsorship, attachments: &Attachments) {
        let key = || belief.attachments_key(&sponsorship.agent);
        if sponsorship.attachments.is_some() {
            self.store.put(key(), attachments);
        } else if belief.sponsor(&sponsorship.agent).is_some_and(|old| old.attachments.is_some()) {
            self.store.delete(key());
        }
        if let Some(earlier) = belief.sponsor(&sponsorship.agent).map(|old| old.confidence)
            && earlier > sponsorship.confidence
        {
            belief.keep_claim(&sponsorship.agent, earlier);
        }
        match belief.sponsors.iter_mut().find(|old| old.agent == sponsorship.agent) {
            Some(old) => *old = sponsorship,
            None => {
                // Most beliefs have one sponsor, and a list would start with room for four.
                belief.sponsors.reserve_exact(1);
                belief.sponsors.push(sponsorship);
            }
        }
    }
}

impl Belief {
    fn keep_claim(&mut self, agent: &Name, claimed: Fraction) {
        let highest = self.withdrawn_claims.entry(agent.clone()).or_default();
        *highest = claimed.max(*highest);
    }
}

impl Sponsorship {
    pub fn reject(&mut self) {
        self.confidence = Fraction::from_millionths(self.confidence.millionths() * 3 / 10);
        self.rejected = true;
    }
}
