//! Who may decide a case, and what a decision does.

use credence_protocol::api::Receipt;
use credence_protocol::oversight::{
    Amendment, Because, CaseReceipt, CaseState, CaseStep, Choice, Decide, Decision, Obstacle, Stage, Subject,
};
use credence_protocol::standing::TrustCause;
use credence_protocol::{Actor, Digest, Hasher, Name, Role, Timestamp, codec, limits};
use credence_store::{StoreError, View};

use super::case::Case;
use super::obstacles::{Checked, ensure, obstructed};
use super::{OversightEvent, Writer, case, rationale};
use crate::beliefs::Belief;
use crate::fault::Fault;
use crate::registry::Signer;
use crate::{fault, registry};

impl Case {
    /// Whether `actor`, signing with its own key, may make `choice` now. The card's controls come from here too.
    pub fn check_choice(&self, view: &dyn View, actor: &Actor, choice: Choice) -> Checked {
        let (name, delegates) = (&actor.name, choice == Choice::Delegate);
        if !(actor.is(Role::Reviewer) || (delegates && actor.is(Role::Admin))) {
            ensure(actor.is(Role::Junior) && !delegates, Obstacle::NoAuthority, || {
                format!("to {choice} a case takes the reviewer role, which {name} does not have: ask an admin")
            })?;
            ensure(self.delegation().is_some_and(|it| it.to.as_ref() == Some(name)), Obstacle::NotDelegated, || {
                format!("{name} is a junior, and this case is not delegated to them: ask an admin")
            })?;
        }
        self.check_impartial(view, actor)?;
        let (approves, used) = (choice == Choice::Approve, self.used_approval());
        // A spent case can still be endorsed after the fact, which lets nothing go ahead.
        let is_after_the_fact = used.is_some() || self.is_queued();
        let hindrances = [
            (self.forgotten, "its text was erased"),
            (self.decoy, "it was a decoy"),
            (!self.is_queued() && self.standing().is_none(), "it is closed, and the agent must ask again"),
            (self.subject == Subject::Petition && self.standing().is_some(), "the peer has had its answer"),
            (self.decisions.len() >= limits::LIST_ITEMS, "it has as many decisions as a case can hold"),
            (choice == Choice::Amend && self.subject != Subject::Action, "only an agent's action can be amended"),
            (choice == Choice::Amend && self.stage().is_some_and(Stage::is_final), "its result is already reported"),
            (choice == Choice::Amend && self.is_spent(), "its approval has expired, and the agent must ask again"),
            (approves && self.is_spent() && !is_after_the_fact, "it ended unused, and the agent must ask again"),
            (
                approves && used.is_some_and(|used| used.choice == Choice::Amend),
                "the agent carried out an amendment, and not what it asked for",
            ),
            (delegates && !self.is_queued(), "it is no longer in the queue"),
        ];
        match hindrances.into_iter().find(|(applies, _)| *applies) {
            Some((_, why)) => Err(obstructed(Obstacle::NotPossible, format!("you cannot {choice} this case: {why}"))),
            None => Ok(()),
        }
    }

    fn check_impartial(&self, view: &dyn View, actor: &Actor) -> Checked {
        let mut parties: Vec<Name> = self.agent.iter().cloned().collect();
        if self.is_about_a_belief() {
            let sponsors = Belief::find(view, &self.request)?.into_iter().flat_map(|belief| belief.sponsors);
            parties.extend(sponsors.map(|sponsor| sponsor.agent));
        }
        for party in parties {
            let owner = registry::stored_actor(view, &party)?.map(|party| party.owner);
            ensure(owner.as_ref() != Some(&actor.owner), Obstacle::OwnRequest, || {
                format!("this case is {party}'s, so nobody of the owner {} can review it: ask another", actor.owner)
            })?;
        }
        Ok(())
    }

    /// The next decision, with nothing said yet.
    fn next_decision(&self, choice: Choice, by: Option<Name>, at: Timestamp) -> Decision {
        Decision {
            number: self.decisions.len() as u32 + 1,
            choice,
            machine: by.is_none(),
            by,
            delegated_by: None,
            rationale: None,
            amendment: None,
            to: None,
            at,
            superseded: false,
            reported_outcome: false,
            review_seconds: None,
            repair_seconds: None,
        }
    }
}

impl Writer<'_> {
    pub(super) fn decide(&mut self, signer: &Signer, decide: Decide) -> Result<Receipt, Fault> {
        let (actor, id) = (signer.as_seen()?, decide.case);
        self.attempt(&actor, (&id, Some(Stage::ProjectionCommitted)), |this, case| {
            ensure(matches!(signer, Signer::Actor(_)), Obstacle::NoAuthority, || {
                "a token cannot decide a case: sign with a reviewer's own key".into()
            })?;
            let words = Hasher::new("credence decision v1").bytes(&actor.name).bytes(codec::encode(&decide)).finish();
            if case.last_words == Some(words) {
                return Ok(());
            }
            this.check_decision(case, &actor, &decide)?;
            Ok(this.take_choice(case, &actor, decide, words)?)
        })
    }

    /// One that is not `reviewed` after the fact leaves the queue, and may be sampled.
    pub(super) fn approve_by_machine(&mut self, case: &mut Case, reviewed: bool) -> Result<(), StoreError> {
        let (queued_at, decision) = (case.queued_at, case.next_decision(Choice::Approve, None, self.now()));
        self.enter_decision(case, decision, None)?;
        if reviewed {
            case.queued_at = queued_at;
        } else {
            self.state.offer_case(case);
        }
        Ok(())
    }

    fn check_decision(&self, case: &Case, actor: &Actor, decide: &Decide) -> Checked {
        case.check_choice(&self.store, actor, decide.choice)?;
        let least = case.rationale_least();
        let length = decide.rationale.as_deref().map_or(0, rationale::length);
        ensure(length >= least, Obstacle::ShortRationale, || {
            format!("the {} tier needs a rationale of {least} characters, and this has {length}: say why", case.tier)
        })?;
        if let Some(to) = &decide.to {
            return self.check_delegate(case, actor, to);
        }
        if let Some(amendment) = &decide.amendment {
            self.check_amendment(case, amendment)?;
        }
        match case.standing().and_then(|it| it.by.as_ref().map(|by| (by, it))) {
            Some((by, Decision { number, choice, .. })) => {
                ensure(decide.supersedes == Some(*number), Obstacle::AlreadyDecided, || {
                    format!("{by} has already chosen to {choice} it: to replace that, supersede decision {number}")
                })
            }
            None => Ok(()),
        }
    }

    fn check_amendment(&self, case: &Case, amendment: &Amendment) -> Checked {
        let asked = case.agent_request(&self.store)?.map(|request| request.action());
        ensure(!asked.is_some_and(|asked| asked.is_unchanged_by(amendment)), Obstacle::Unchanged, || {
            "this amendment is what the agent asked for: change something, or approve it instead".into()
        })?;
        let standing = case.standing_action(&self.store)?;
        ensure(!standing.is_some_and(|standing| standing.is_unchanged_by(amendment)), Obstacle::Unchanged, || {
            "this amendment is the one that already stands: change something, or leave it".into()
        })
    }

    fn check_delegate(&self, case: &Case, actor: &Actor, to: &Name) -> Checked {
        let delegate = self.registry.directory().by_name(to);
        let delegate = delegate.filter(|it| (it.is(Role::Reviewer) || it.is(Role::Junior)) && case.is_visible_to(it));
        let delegate = delegate.ok_or_else(|| {
            obstructed(
                Obstacle::NotPossible,
                format!("no reviewer or junior in the scope {} is named {to}", case.scope),
            )
        })?;
        ensure(delegate.is(Role::Reviewer) || actor.is(Role::Admin), Obstacle::NoAuthority, || {
            format!("{to} is a junior, and only an admin can delegate to one")
        })?;
        case.check_impartial(&self.store, delegate)
    }

    fn take_choice(&mut self, case: &mut Case, actor: &Actor, decide: Decide, words: Digest) -> Result<(), StoreError> {
        let Decide { choice, rationale, amendment, to, review_seconds, repair_seconds, .. } = decide;
        let blank = case.next_decision(choice, Some(actor.name.clone()), self.now());
        let mut decision = Decision { rationale, amendment, to, review_seconds, repair_seconds, ..blank };
        case.last_words = Some(words);
        if choice == Choice::Delegate {
            case.hold(Because::Delegated);
            return self.enter_decision(case, decision, Some(words));
        }
        let delegation = case.delegation().filter(|it| it.to.as_ref() == Some(&actor.name));
        if !actor.is(Role::Reviewer) {
            decision.delegated_by = delegation.and_then(|it| it.by.clone());
        }
        let waited = case.queued_at.map(|queued_at| self.now().since(delegation.map_or(queued_at, |it| it.at)));
        self.note_time_to_decide(&actor.name, waited)?;
        let approves = choice == Choice::Approve;
        if let Some((peer, request)) = case.peer.as_ref().zip(case.petition) {
            self.tell(OversightEvent::PetitionDecided { peer: peer.clone(), request, approved: approves });
        } else if let Some(agent) = &case.agent {
            if approves && case.judgements().next().is_none() {
                self.tell(OversightEvent::Conduct {
                    agent: agent.clone(),
                    domain: case.domain.clone(),
                    cause: TrustCause::ReviewApproved,
                });
            }
        } else if actor.is(Role::Oracle) {
            // The decision stands even where this oracle may not report.
            decision.reported_outcome =
                fault::refused_or(self.beliefs().check_report(actor, &case.request, approves))?.is_ok();
            if decision.reported_outcome {
                self.tell(OversightEvent::OutcomeReported {
                    oracle: actor.clone().into(),
                    belief: case.request,
                    truth: approves,
                });
            }
        }
        self.enter_decision(case, decision, Some(words))
    }

    fn enter_decision(&mut self, case: &mut Case, decision: Decision, words: Option<Digest>) -> Result<(), StoreError> {
        let Decision { number, choice, by, to, .. } = decision.clone();
        let state = match choice {
            Choice::Approve => CaseState::Approved,
            Choice::Amend => CaseState::Amended,
            Choice::Reject => CaseState::Rejected,
            Choice::Delegate => {
                case.decisions.push(decision);
                self.log_step(
                    case,
                    CaseStep::Decided { number, by, choice, approves: None, expires_at: None, to, words },
                );
                return Ok(());
            }
        };
        case.decisions.iter_mut().for_each(|earlier| earlier.superseded = earlier.choice != Choice::Delegate);
        case.decisions.push(decision);
        case.leave_queue(state);
        // A new decision has its own way to go, after those of the earlier ones. What was done stays done.
        if !case.is_spent() {
            let mut reached = Vec::new();
            if by.is_some() {
                reached.push(CaseReceipt::new(Stage::Signed, None, by.clone()));
                reached.push(CaseReceipt::new(Stage::RelayAccepted, None, None));
            }
            reached.push(CaseReceipt::new(Stage::ProjectionCommitted, Some(self.now()), None));
            case.receipts.extend(reached.into_iter().map(|receipt| CaseReceipt { decision: Some(number), ..receipt }));
        }
        case.usable_until = case.grants_authority().then(|| self.now() + case.panel.approval_lifetime());
        let action = case.standing_action(&self.store)?;
        if let Some(action) = &action {
            case.title = Some(case::action_title(action));
        }
        let approves = action.map(|action| action.digest(&case.id));
        // An approval after the fact is logged as expired, so that its certificate lets nothing go ahead.
        let expires_at = approves.map(|_| case.usable_until.unwrap_or(self.now()));
        let step = CaseStep::Decided { number, by, choice, approves, expires_at, to, words };
        case.decision_event = Some(self.log_step(case, step));
        Ok(())
    }
}
