//! An agent sends a belief. That makes it a sponsor, and opens a round only if the belief is due one.

use credence_protocol::api::Receipt;
use credence_protocol::kv::{self, StoreError};
use credence_protocol::{
    Actor, Digest, EventKind, Factor, Fraction, Mode, Name, Recommendation, Refusal, RefusalCode, Stakes, Statement,
    Status, Submission, Trigger, limits,
};

use crate::belief::{Attachments, Belief, Sponsorship};
use crate::disputes;
use crate::execution::{Execution, Fault};
use crate::keys::Table;
use crate::life::Life;
use crate::rounds::Round;

impl Execution<'_> {
    pub(crate) fn submit(&mut self, agent: &Actor, mut submission: Submission) -> Result<Receipt, Fault> {
        let statement = submission.statement()?;
        agent.check_scope(&statement.scope)?;
        self.count_against_rate(agent)?;
        let id = statement.id();
        let known = self.belief(&id)?;
        let is_new = known.is_none();
        let (mut belief, open) = known.unwrap_or_else(|| (Belief::new(id, self.ledger.head.beliefs, &statement), None));

        let screening = self.screen(&belief, &statement, &submission, &agent.name)?;
        let (asked, claimed) = (submission.stakes_in(&belief.domain), submission.claimed());
        let rejected = screening.recommendation == Recommendation::Reject;
        let is_unheard = open.is_none() && belief.outcome.is_none() && (belief.verdict.is_none() || belief.forgotten);
        // Its sender would take the standing verdict for the answer at the stakes that it asked for.
        Refusal::unless(!rejected || is_unheard || asked <= belief.stakes, RefusalCode::Forbidden, || {
            let factors: Vec<_> = screening.factors.iter().map(ToString::to_string).collect();
            format!(
                "the screen rejects this request for higher stakes ({}): read the belief instead",
                factors.join(", ")
            )
        })?;
        // Recall leaves out a belief that holds orders, so adding some would hide another agent's belief.
        let adds_orders = screening.factors.contains(&Factor::EmbeddedInstructions) && !belief.holds_orders();
        let is_anothers = belief.backers().any(|backer| backer.agent != agent.name);
        Refusal::unless(!(adds_orders && is_anothers), RefusalCode::Forbidden, || {
            "the screen found orders to a model in this evidence for another agent's belief: send it without them"
                .into()
        })?;
        let is_due = is_unheard || self.is_due(&belief, open.is_some(), asked, submission.recheck);
        let earlier = belief.sponsor(&agent.name);
        // Repeating a request must give the same answer, however the domain's other claims have moved since.
        let is_repeat = earlier.is_some_and(|it| it.confidence == claimed && !it.rejected) && !is_due;
        let is_quarantined = screening.recommendation == Recommendation::Quarantine && !is_repeat;
        let stakes = if is_quarantined { asked.max(Stakes::High) } else { asked };
        if belief.screening.recommendation == Recommendation::Quarantine || is_quarantined {
            submission.mode.take_if(|mode| *mode == Mode::Majority && asked < Stakes::High);
        }
        let terms = if (is_due || stakes > belief.stakes) && !rejected {
            let terms = self.terms(&submission, stakes.max(belief.stakes), claimed)?;
            self.check_room(&belief, &agent.name, &terms)?;
            Some(terms)
        } else {
            None
        };
        let said = self.saying(&belief, &agent.name, &submission);
        let attachments = Attachments { tags: submission.tags, evidence: submission.evidence };
        let mut sponsorship = Sponsorship {
            agent: agent.name.clone(),
            confidence: claimed,
            shareable: submission.shareable,
            imported: submission.imported,
            rejected: false,
            trajectory: earlier.map(|it| it.trajectory.clone()).unwrap_or_default(),
            said,
            attachments: attachments.digest(),
        };
        if rejected {
            sponsorship.reject();
        }
        let receipt = Receipt::Submitted { id, open: open.is_some() || terms.is_some() };
        // A recheck that comes within the back-off waits for its end.
        let is_put_off = submission.recheck && !rejected && open.is_none() && terms.is_none();
        let involved = belief.sponsors.len().max(belief.withdrawn_claims.len());
        match earlier {
            Some(same) if *same == sponsorship && terms.is_none() => {
                if is_put_off {
                    self.ask_revalidation(&id, Trigger::Request)?;
                }
                return Ok(receipt);
            }
            Some(_) => {}
            None => Refusal::unless(involved < limits::SPONSORS, RefusalCode::Conflict, || {
                format!("the belief {id} has reached its limit of {} sponsors: read it instead", limits::SPONSORS)
            })?,
        }

        if is_new {
            self.ledger.head.beliefs += 1;
            self.store.writes.store(Table::Numbers.at(id), &belief.number);
        }
        if is_new || belief.forgotten {
            self.store_statement(&mut belief, &statement)?;
        }
        if belief.rounds == 0 && terms.is_some() {
            self.count_claim(&belief, claimed)?;
        }
        sponsorship.trajectory.add(claimed, self.now());
        let mut round = terms.map(|terms| Round::open(&mut belief, terms, agent.name.clone()));
        if let Some(round) = &mut round
            && !disputes::against(&self.store, &statement)?.is_empty()
        {
            // Another context makes another belief, but it does not buy a luckier draw.
            round.seat_everyone();
        }
        if is_put_off {
            belief.want(Trigger::Request);
        }
        let (sponsor, opened) = (agent.name.clone(), round.as_ref().map(|round| round.number));
        let attached = sponsorship.attachments;
        let what = EventKind::Submitted { sponsor, confidence: claimed, attachments: attached, round: opened };
        self.record_about(&mut belief, what);
        self.add_sponsor(&mut belief, sponsorship, &attachments);
        if rejected || is_quarantined {
            let what = EventKind::Screened { sponsor: agent.name.clone(), screening: screening.clone() };
            self.record_about(&mut belief, what);
        }
        if round.is_some() || is_unheard {
            (belief.screening, belief.life.is_rejected) = (screening, rejected);
        }
        belief.life.is_retracted &= rejected && !is_unheard;
        self.restate(&mut belief)?;
        self.note_sponsor(&belief, &agent.name)?;
        self.put_belief(belief, round.or(open));
        Ok(receipt)
    }

    /// Withdraws one sponsorship. An open round runs on, or a sponsor could dodge a verdict that it saw coming.
    pub(crate) fn retract(&mut self, agent: &Actor, id: &Digest) -> Result<Receipt, Fault> {
        let (mut belief, open) = self.belief_for(agent, id)?;
        let Some(position) = belief.sponsors.iter().position(|sponsor| sponsor.agent == agent.name) else {
            return Ok(Receipt::Done);
        };
        let withdrawn = belief.sponsors.remove(position);
        belief.keep_claim(&withdrawn.agent, withdrawn.confidence);
        if withdrawn.attachments.is_some() {
            self.store.writes.delete(belief.attachments_key(&agent.name));
        }
        self.record_about(&mut belief, EventKind::Retracted { sponsor: agent.name.clone() });
        belief.life.is_retracted = belief.backers().count() == 0;
        self.restate(&mut belief)?;
        self.note_sponsor(&belief, &agent.name)?;
        self.put_belief(belief, open);
        Ok(Receipt::Done)
    }

    /// Sending a belief again is not evidence. Only higher stakes earn a round at once, so that a cheap check cannot
    /// pre-empt a critical one and nobody can roll again until the verdict suits them.
    fn is_due(&self, belief: &Belief, is_open: bool, stakes: Stakes, recheck: bool) -> bool {
        let is_unsettled = matches!(belief.status, Status::Inconclusive | Status::Stale | Status::Retracted);
        let falls_short =
            belief.life.last_attempt.is_some() && belief.verdict.as_ref().is_some_and(|it| it.stakes < stakes);
        let wanted = !is_open && (recheck || is_unsettled || falls_short);
        stakes > belief.stakes || (wanted && belief.recheck_after.is_none_or(|after| after <= self.now()))
    }

    /// A forgotten belief that is sent again starts without a verdict: its old ballots have lost their words.
    fn store_statement(&mut self, belief: &mut Belief, statement: &Statement) -> Result<(), StoreError> {
        self.store.writes.store(Table::Statements.nth(belief.number), statement);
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
            self.store.writes.store(key(), attachments);
        } else if belief.sponsor(&sponsorship.agent).is_some_and(|old| old.attachments.is_some()) {
            self.store.writes.delete(key());
        }
        if let Some(earlier) = belief.sponsor(&sponsorship.agent).map(|old| old.confidence)
            && earlier > sponsorship.confidence
        {
            belief.keep_claim(&sponsorship.agent, earlier);
        }
        match belief.sponsors.iter_mut().find(|old| old.agent == sponsorship.agent) {
            Some(old) => *old = sponsorship,
            None => belief.sponsors.push(sponsorship),
        }
    }

    pub(crate) fn count_against_rate(&mut self, agent: &Actor) -> Result<(), Fault> {
        if agent.rate_per_minute.is_some() {
            let key = Table::Usage.at(&agent.name);
            let mut meter = kv::load(&self.store, &key)?.unwrap_or_default();
            agent.count_against_rate(&mut meter, 1, self.now())?;
            self.store.writes.store(key, &meter);
        }
        Ok(())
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
