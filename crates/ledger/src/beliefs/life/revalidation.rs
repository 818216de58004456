//! When a belief is judged again, and how urgently.

use std::time::Duration;

use credence_protocol::api::Receipt;
use credence_protocol::{
    Actor, Digest, EventKind, Fraction, Hasher, Invalid, Name, Refusal, RefusalCode, Role, Stakes, Status, Submission,
    Timestamp, Trigger, limits, rules,
};
use credence_store::StoreError;
use serde::{Deserialize, Serialize};

use super::schedule::{Due, PRIORITIES, URGENT};
use crate::beliefs::Writer;
use crate::beliefs::belief::Belief;
use crate::fault::Fault;
use crate::registry::Signer;
use crate::rounds::{OpenRound, Terms};

/// How many due beliefs a block may look at. Those that it cannot open a round for count too. It keeps
/// the block within a few milliseconds.
pub(crate) const LOOKS_A_BLOCK: usize = 256;
/// A retry follows its report closely, and each of these costs the belief's row 33 bytes.
const USES_REMEMBERED: usize = 8;

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub(crate) struct Uses {
    pub total: u32,
    pub since_check: u32,
    /// The latest reports, so that a client's retry counts once.
    recent: Vec<Digest>,
}

impl Belief {
    pub fn can_be_revalidated(&self) -> bool {
        self.verdict.is_some() && !self.forgotten && !self.life.is_retracted
    }

    fn priority(&self) -> u8 {
        if self.is_urgent() {
            return URGENT;
        }
        let above = |percent| self.confidence > Some(Fraction::percent(percent));
        let reasons = [
            (above(60), 1),
            (above(80), 2),
            (rules::is_sensitive(self.domain.as_str()), 2),
            (self.life.confirmed_at.is_none(), 2),
            (self.life.uses.total > 20, 1),
        ];
        let added: u8 = reasons.into_iter().filter_map(|(applies, points)| applies.then_some(points)).sum();
        (PRIORITIES.start() + added).min(*PRIORITIES.end())
    }
}

impl Writer<'_> {
    /// Has a belief judged again once its back-off allows. Nothing happens to one that cannot be.
    pub fn ask_revalidation(&mut self, id: &Digest, trigger: Trigger) -> Result<(), StoreError> {
        if !self.belief(id)?.is_some_and(|belief| belief.can_be_revalidated()) {
            return Ok(());
        }
        self.change_and_reschedule(id, |belief| belief.want(trigger))
    }

    fn change_and_reschedule(&mut self, id: &Digest, change: impl FnOnce(&mut Belief)) -> Result<(), StoreError> {
        self.change(id, |this, belief| {
            change(belief);
            this.reschedule(belief)
        })
    }

    pub(crate) fn request_revalidation(
        &mut self,
        signer: &Signer,
        id: &Digest,
        challenge: bool,
    ) -> Result<Receipt, Fault> {
        let actor = signer.actor()?;
        let belief = self.lookup().belief_for(actor, id)?;
        Refusal::unless(belief.can_be_revalidated(), RefusalCode::Conflict, || {
            "this belief has no verdict, or is retracted or forgotten: send it again instead".into()
        })?;
        Refusal::unless(!challenge || belief.status == Status::Confirmed, RefusalCode::Conflict, || {
            format!("only a confirmed belief can be challenged, and this one is {}", belief.status)
        })?;
        self.count_against_rate(actor)?;
        self.change_and_reschedule(id, |belief| {
            if challenge {
                belief.want(Trigger::Challenge);
            } else if signer.holding(Role::Validator).is_ok() {
                belief.want(Trigger::SourceChanged);
                belief.hear_report(&actor.name);
            } else {
                belief.want(Trigger::Request);
            }
        })?;
        Ok(Receipt::Done)
    }

    pub(crate) fn note_mended(&mut self, validator: &Actor, ids: &[Digest]) -> Result<Receipt, Fault> {
        Invalid::unless(ids.len() <= limits::LIST_ITEMS, || {
            format!("`mended` lists at most {} beliefs: send several commands", limits::LIST_ITEMS)
        })?;
        for id in ids {
            let Some(belief) = self.belief(id)? else { continue };
            // The open round may hold its broken ballot, and fail by it.
            if validator.scopes.covers(&belief.scope) && (belief.awaits_retry() || belief.is_open) {
                self.change_and_reschedule(id, |belief| belief.hear_report(&validator.name))?;
            }
        }
        Ok(Receipt::Done)
    }

    /// Use never raises confidence, even if the belief held. It only brings the next check forward.
    pub(crate) fn note_use(
        &mut self,
        agent: &Actor,
        id: &Digest,
        key: &Name,
        stakes: Option<Stakes>,
        held: Option<bool>,
    ) -> Result<Receipt, Fault> {
        let belief = self.lookup().belief_for(agent, id)?;
        let report = Hasher::new("credence use v1").bytes(&agent.name).bytes(key).finish();
        if belief.life.uses.recent.contains(&report) {
            return Ok(Receipt::Done);
        }
        self.count_against_rate(agent)?;
        self.change_and_reschedule(id, |belief| {
            let uses = &mut belief.life.uses;
            (uses.total, uses.since_check) = (uses.total.saturating_add(1), uses.since_check.saturating_add(1));
            uses.recent.truncate(USES_REMEMBERED - 1);
            uses.recent.insert(0, report);
            if stakes >= Some(Stakes::High) {
                belief.want(Trigger::HighStakes);
            }
            if held.is_some() && held != belief.status.side() {
                belief.want(Trigger::Experience);
            }
        })?;
        Ok(Receipt::Done)
    }

    pub(crate) fn reschedule(&mut self, belief: &mut Belief) -> Result<(), StoreError> {
        // One that is already overdue keeps its place in the queue.
        let now = belief.life.due.map_or(self.now(), |due| due.at.min(self.now()));
        let due = self.next_check(belief).map(|(at, trigger)| {
            let allowed = if trigger == Trigger::Variation { None } else { self.next_round_allowed(belief) };
            Due { at: at.max(now).max(allowed.unwrap_or(now)), priority: belief.priority(), trigger }
        });
        self.set_due(belief, due)
    }

    /// Opens a round for the most urgent belief that is due, if it can have one. Returns whether any was due.
    pub fn look_at_next_due(&mut self) -> Result<bool, StoreError> {
        let Some(number) = self.first_due()? else { return Ok(false) };
        let id = self.state.cache.nth(&self.store, number)?.id;
        self.change(&id, |this, belief| {
            let Some(due) = belief.life.due else {
                return Err(StoreError::Damaged(format!("belief {number} is in the schedule, and is not due")));
            };
            this.set_due(belief, None)?;
            // The end of an open round schedules the next. But no sponsor's long deadline holds up a changed source.
            let is_drawn_out = |open: &OpenRound| open.round.terms.deadline > this.registry.policy().deadline_seconds;
            if this.rounds.get(&id).is_none_or(|open| due.priority == URGENT && is_drawn_out(open)) {
                this.revalidate(belief, due)?;
            }
            Ok(true)
        })
    }

    /// Opens a round on the last one's terms, if the hive can hold one, and returns its number.
    pub(crate) fn reopen(&mut self, belief: &mut Belief, trigger: Option<Trigger>) -> Result<u32, Refusal> {
        let (Some(sponsor), false) = (belief.backers().chain(&belief.sponsors).next(), belief.forgotten) else {
            return Err(Refusal::new(RefusalCode::Conflict, "it has no sponsor, or no text"));
        };
        let last = belief.verdict.as_ref().filter(|verdict| verdict.stakes == belief.stakes);
        let request = Submission { mode: last.map(|verdict| verdict.mode), ..Submission::default() };
        let terms = Terms { trigger, ..self.lookup().terms(&request, belief.stakes, sponsor.confidence)? };
        let sponsor = sponsor.agent.clone();
        self.lookup().check_room(belief, &sponsor, &terms)?;
        Ok(self.open_round(belief, terms, sponsor, false))
    }

    fn revalidate(&mut self, belief: &mut Belief, due: Due) -> Result<(), StoreError> {
        let Some(statement) = belief.statement(&self.store)? else { return Ok(()) };
        let trigger = match due.trigger {
            Trigger::Variation if statement.varied().is_none() => {
                belief.life.challenges.owes_variation = false;
                return self.reschedule(belief);
            }
            Trigger::Variation => Trigger::Variation,
            // Today's sources say nothing of a period that is over, and would only turn it stale.
            Trigger::Age | Trigger::SourceChanged if statement.valid_until.is_some_and(|end| end <= self.now()) => {
                belief.drop_checks();
                return Ok(());
            }
            // A challenge that nobody can answer changes nothing, so it cannot stand in for a check that is needed.
            trigger if trigger.casts_doubt() || belief.life.last_attempt.is_some() => trigger,
            // Any other round could use up the last newcomer.
            _ if self.needs_challenge(belief) => Trigger::Challenge,
            trigger => trigger,
        };
        match self.reopen(belief, Some(trigger)) {
            Ok(round) => {
                match trigger {
                    Trigger::Variation => belief.life.challenges.owes_variation = false,
                    Trigger::Challenge => belief.life.challenges.is_asked = false,
                    _ => {}
                }
                belief.take_in_hand(due.trigger);
                self.record_about(belief, EventKind::Reopened { round, trigger });
                Ok(())
            }
            Err(refusal) => {
                let policy = self.registry.policy();
                let wait = if refusal.code == RefusalCode::Busy {
                    policy.backoff_seconds
                } else {
                    policy.backoff_most_seconds
                };
                let at = self.now() + Duration::from_secs(wait.into());
                self.set_due(belief, Some(Due { at, ..due }))
            }
        }
    }

    /// Before the back-off. A time in the past means at once.
    fn next_check(&self, belief: &Belief) -> Option<(Timestamp, Trigger)> {
        if !belief.can_be_revalidated() {
            return None;
        }
        let verdict = belief.verdict.as_ref()?;
        let (life, policy, checked) = (&belief.life, self.registry.policy(), belief.last_round()?.decided_at);
        let is_confirmed = belief.status == Status::Confirmed;
        let is_unsettled = matches!(belief.status, Status::Inconclusive | Status::Stale);
        let is_leaned_on = belief.confidence < Some(Fraction::percent(60)) && life.uses.since_check > 10;
        let at_once = life
            .wanted
            .or((is_confirmed && life.challenges.owes_variation).then_some(Trigger::Variation))
            .or(((is_confirmed || is_unsettled) && is_leaned_on).then_some(Trigger::HeavyUse))
            .or_else(|| self.needs_challenge(belief).then_some(Trigger::Challenge));
        if let Some(trigger) = at_once {
            return Some((checked, trigger));
        }
        let period = belief.period(policy);
        let at = if is_confirmed && verdict.status != Status::Confirmed {
            // Its outcome is more than its validators know.
            return None;
        } else if is_confirmed && life.last_attempt.is_some() {
            checked + Duration::from_secs(policy.revalidation_seconds.into())
        } else if is_confirmed {
            // Counted from the last rise, so that extra checks neither delay nor hasten the next one.
            let rise = life.confidence.raised_at? + period;
            let is_sure = belief.confidence > Some(Fraction::percent(70));
            if is_sure { rise.min(checked + Duration::from_secs(policy.revalidation_seconds.into())) } else { rise }
        } else if is_unsettled {
            // Its source may come back, so it gets further chances, ever more seldom.
            let unconfirmed = checked.since(life.confirmed_at?);
            checked + unconfirmed.max(Duration::from_secs(policy.backoff_most_seconds.into())).min(period)
        } else {
            return None;
        };
        Some((at, Trigger::Age))
    }
}
