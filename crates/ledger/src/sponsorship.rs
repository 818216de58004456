//! An agent sends a belief. That makes it a sponsor, and opens a round only if the belief is due one.

use credence_protocol::api::Receipt;
use credence_protocol::{Actor, Fraction, Happening, RefusalCode, Stakes, Statement, Status, Submission, kv, limits};

use crate::belief::{Attachments, Belief, Sponsorship};
use crate::execution::{Execution, Fault, require};
use crate::keys::Table;
use crate::rounds::Round;

const MINUTE_MILLIS: i64 = 60_000;

impl Execution<'_> {
    pub(crate) fn submit(&mut self, agent: &Actor, submission: Submission) -> Result<Receipt, Fault> {
        let statement = submission.statement()?;
        agent.check_scope(&statement.scope)?;
        self.count_against_rate(agent)?;
        let id = statement.id();
        let known = self.belief(&id)?;
        let is_new = known.is_none();
        let (mut belief, open) = known.unwrap_or_else(|| (Belief::new(id, self.ledger.head.beliefs, &statement), None));

        let confidence = submission.confidence.unwrap_or(Fraction::HALF);
        let stakes = submission.stakes_in(&belief.domain);
        let terms = if belief.outcome.is_none() && self.is_due(&belief, open.is_some(), stakes, submission.recheck) {
            let terms = self.terms(&submission, stakes.max(belief.stakes), confidence)?;
            self.check_room(&belief, &agent.name, &terms)?;
            Some(terms)
        } else {
            None
        };
        let attachments = Attachments { tags: submission.tags, evidence: submission.evidence };
        let (name, shareable) = (agent.name.clone(), submission.shareable);
        let sponsorship = Sponsorship { agent: name, confidence, shareable, attachments: attachments.digest() };
        let receipt = Receipt::Submitted { id, open: open.is_some() || terms.is_some() };
        match belief.sponsor(&agent.name) {
            Some(same) if *same == sponsorship && terms.is_none() => return Ok(receipt),
            Some(_) => {}
            None => require(belief.sponsors.len() < limits::SPONSORS, RefusalCode::Conflict, || {
                format!("the belief {id} has reached its limit of {} sponsors: read it instead", limits::SPONSORS)
            })?,
        }

        if is_new {
            self.ledger.head.beliefs += 1;
            self.store.writes.store(Table::Numbers.at(id), &belief.number);
        }
        if is_new || belief.forgotten {
            self.store_statement(&mut belief, &statement);
        }
        let round = terms.map(|terms| Round::open(&mut belief, terms, agent.name.clone()));
        let (sponsor, opened) = (agent.name.clone(), round.as_ref().map(|round| round.number));
        let what = Happening::Submitted { sponsor, confidence, attachments: sponsorship.attachments, round: opened };
        self.record_about(&mut belief, what);
        self.add_sponsor(&mut belief, sponsorship, &attachments);
        self.put_belief(belief, round.or(open));
        Ok(receipt)
    }

    /// Sending a belief again is not evidence. Only higher stakes earn a round at once, so that a cheap check cannot
    /// pre-empt a critical one and nobody can roll again until the verdict suits them.
    fn is_due(&self, belief: &Belief, is_open: bool, stakes: Stakes, recheck: bool) -> bool {
        let wanted = !is_open && (recheck || belief.status == Status::Inconclusive);
        belief.rounds == 0
            || belief.forgotten
            || stakes > belief.stakes
            || (wanted && belief.recheck_after.is_none_or(|after| after <= self.now()))
    }

    /// A forgotten belief that is sent again starts without a verdict: its old ballots have lost their words.
    fn store_statement(&mut self, belief: &mut Belief, statement: &Statement) {
        self.store.writes.store(Table::Statements.nth(belief.number), statement);
        (belief.forgotten, belief.verdict) = (false, None);
        if belief.outcome.is_none() {
            (belief.status, belief.status_event) = (Status::Pending, None);
        }
        belief.late_ballots.clear();
        belief.awaited.clear();
    }

    fn add_sponsor(&mut self, belief: &mut Belief, sponsorship: Sponsorship, attachments: &Attachments) {
        let key = || belief.attachments_key(&sponsorship.agent);
        if sponsorship.attachments.is_some() {
            self.store.writes.store(key(), attachments);
        } else if belief.sponsor(&sponsorship.agent).is_some_and(|old| old.attachments.is_some()) {
            self.store.writes.delete(key());
        }
        match belief.sponsors.iter_mut().find(|old| old.agent == sponsorship.agent) {
            Some(old) => *old = sponsorship,
            None => belief.sponsors.push(sponsorship),
        }
    }

    pub(crate) fn count_against_rate(&mut self, agent: &Actor) -> Result<(), Fault> {
        let Some(cap) = agent.rate_per_minute else { return Ok(()) };
        let (key, minute) = (Table::Usage.at(&agent.name), self.now().millis() / MINUTE_MILLIS);
        let used =
            kv::load::<(i64, u32)>(&self.store, &key)?.filter(|(of, _)| *of == minute).map_or(0, |(_, used)| used);
        require(used < cap, RefusalCode::RateLimited, || {
            format!("{} may send {cap} beliefs a minute: wait, or ask an admin to raise its rate", agent.name)
        })?;
        self.store.writes.store(key, &(minute, used + 1));
        Ok(())
    }
}
