//! Requests for authority: who must decide one, and how soon.

use std::fmt::Display;
use std::time::Duration;

use credence_protocol::api::Receipt;
use credence_protocol::federation::Petition;
use credence_protocol::oversight::{
    ActionRequest, AuthorityLevel, Because, CaseEvent, CaseStep, Obstacle, Panel, Subject, Tier, case_id,
};
use credence_protocol::{Actor, Digest, EventKind, Fraction, Hasher, Invalid, Name, Status, codec};
use credence_store::{StoreError, View};

use super::case::{Case, Opening};
use super::figures::Figure;
use super::obstacles::{Checked, Hindrance, ensure, obstructed};
use super::{OversightEvent, Table, Writer, case, figures, panels};
use crate::fault::Fault;
use crate::tables::Keys;

/// Far more than people could work through. It only bounds the store.
const QUEUED: u64 = 1 << 17;
/// A thirty-second of the queue, so that no few agents fill it.
const QUEUED_PER_AGENT: u64 = 4096;
/// Below this, an action needs one step more of oversight. It is what one contradicted assertion costs.
const LOW_TRUST: Fraction = Fraction::percent(20);

impl Writer<'_> {
    pub(super) fn request_authority(&mut self, agent: &Actor, request: ActionRequest) -> Result<Receipt, Fault> {
        let (id, scope) = (case_id(&agent.name, &request.key), request.scope.clone().unwrap_or(Name::SHARED));
        agent.check_scope(&scope)?;
        Invalid::unless(request.kind.lower_case() != Panel::BELIEFS, || {
            format!("the kind {} is kept for cases about beliefs: name the kind of action", Panel::BELIEFS)
        })?;
        match self.assess(agent, (id, scope.clone()), &request) {
            Ok(None) => {}
            Ok(Some(case)) => {
                if let Some(used) = self.registry.check_rate(&self.store, agent, self.now())? {
                    self.tell(OversightEvent::RateUsed(used));
                }
                self.admit_request(case, &request)?;
            }
            Err(Hindrance::Obstructed(reason, refusal)) => {
                let step = CaseStep::Refused { by: agent.name.clone(), stage: None, reason };
                let event = CaseEvent { case: id, agent: Some(agent.name.clone()), step };
                self.log.record_in(Some(scope), EventKind::Case(event.into()));
                return Err(refusal.into());
            }
            Err(Hindrance::Fault(fault)) => return Err(fault),
        }
        Ok(Receipt::Opened { case: id })
    }

    /// A peer's request always waits for a person: its agents have earned no trust here.
    pub(crate) fn open_petition(&mut self, peer: &Name, petition: &Petition) -> Result<(), StoreError> {
        let kind = petition.action.lower_case();
        let opening = Opening {
            id: Hasher::new("credence petition case v1").bytes(peer).number(petition.request).finish(),
            subject: Subject::Petition,
            panel: panels::find(&self.store, &kind)?,
            kind,
            scope: Name::SHARED,
            domain: petition.domain.clone(),
            request: Hasher::new("credence peer request v1").bytes(codec::encode(petition)).finish(),
        };
        let mut case = Case::new(opening, Default::default(), self.now());
        case.title = Some(case::title(&petition.justification));
        (case.peer, case.petition) = (Some(peer.clone()), Some(petition.request));
        self.open_case(case, |_, _| Ok(()))
    }

    /// What the hive adds on its own account can fill only half, so that beliefs never crowd out requests.
    pub(super) fn queue_has_spare_room(&self) -> Result<bool, StoreError> {
        Ok(figures::count(&self.store, Figure::Queued, None)? < QUEUED / 2)
    }

    /// Why an action that rests on these beliefs cannot approve itself, if it cannot.
    pub(super) fn doubt_about(&self, beliefs: &[Digest]) -> Result<Option<Because>, StoreError> {
        let mut doubt = None;
        for id in beliefs {
            match self.beliefs().belief(id)? {
                Some(belief) if belief.status == Status::Confirmed && !belief.forgotten => {
                    if belief.is_in_doubt() {
                        doubt = Some(Because::CheckDue);
                    }
                }
                _ => return Ok(Some(Because::UnconfirmedBelief)),
            }
        }
        Ok(doubt)
    }

    /// The case that a request would open; `None` if it already has.
    fn assess(&self, agent: &Actor, (id, scope): (Digest, Name), request: &ActionRequest) -> Checked<Option<Case>> {
        let (kind, digest) = (request.kind.lower_case(), request.digest());
        if let Some(earlier) = Case::find(&self.store, &id)? {
            let reused = || format!("the key {} already names another request: give this one its own", request.key);
            return ensure(earlier.request == digest, Obstacle::KeyReused, reused).map(|()| None);
        }
        let panel = panels::find(&self.store, &kind)?;
        panel.as_ref().map_or(Ok(()), |panel| check_tightens(request, panel))?;
        // Never the request's: an agent would name the domain where it is trusted most, or has least to lose.
        let domain = panel.as_ref().and_then(|panel| panel.domain.clone()).unwrap_or(Name::GENERAL);
        let opening = Opening { id, subject: Subject::Action, kind, panel, scope, domain, request: digest };
        let mut case = Case::new(opening, (request.properties(), request.tier), self.now());
        case.title = Some(case::action_title(&request.action()));
        (case.agent, case.beliefs) = (Some(agent.name.clone()), request.beliefs.clone());

        let trust = self.others.standing.hive_trust(&self.store, &agent.name, &case.domain, self.now())?;
        if let Some(capacity) = case.panel.capacity.as_ref().or(request.capacity.as_ref()) {
            self.check_gate(&agent.name, capacity, (&case.domain, trust.0))?;
        }
        self.check_beliefs(agent, &case)?;
        self.set_level(&mut case, trust)?;
        if case.level == AuthorityLevel::Notification && case.tier == Tier::Low {
            return Ok(Some(case));
        }
        let own = figures::count(&self.store, Figure::QueuedByAgent, Some(&agent.name))?;
        ensure(own < QUEUED_PER_AGENT && queue_has_room(&self.store)?, Obstacle::QueueFull, || {
            format!("the review queue is full, and {own} of its cases are yours: wait for reviewers, or withdraw some")
        })?;
        Ok(Some(case))
    }

    fn check_gate(&self, agent: &Name, capacity: &Name, (domain, trust): (&Name, Fraction)) -> Checked {
        let needs = self.others.standing.gate(agent, &capacity.lower_case()).ok_or_else(|| {
            let detail =
                format!("{agent} lacks the capacity {capacity}: an admin grants it with `credence trust grant`");
            obstructed(Obstacle::Gate, detail)
        })?;
        ensure(trust >= needs, Obstacle::Gate, || {
            format!("the capacity {capacity} needs trust {needs}, and {agent} has {trust} in {domain}: ask an admin")
        })
    }

    fn check_beliefs(&self, agent: &Actor, case: &Case) -> Checked {
        ensure(case.beliefs.len() >= case.panel.beliefs as usize, Obstacle::Beliefs, || {
            format!("the panel of {} needs {} supporting beliefs: name them by id", case.kind, case.panel.beliefs)
        })?;
        for id in &case.beliefs {
            let is_open = |scope: &Name| [&case.scope, &Name::SHARED].contains(&scope) && agent.scopes.covers(scope);
            ensure(self.beliefs().belief(id)?.is_some_and(|belief| is_open(&belief.scope)), Obstacle::Beliefs, || {
                format!("no belief in the scope {} or in shared has the id {id}: validate it first", case.scope)
            })?;
        }
        Ok(())
    }

    fn set_level(&self, case: &mut Case, (trust, confidence): (Fraction, Fraction)) -> Result<(), StoreError> {
        use AuthorityLevel::{Notification, Recommended, Required};
        // Or naming a kind that has no panel would be a way around a strict one.
        let may_lower = !case.because.contains(&Because::NoPanel) && case.tier < Tier::High;
        let is_trusted = may_lower && trust > case.panel.trust_to_lower && confidence >= Fraction::HALF;
        let (level, because) = match case.panel.level {
            Notification if trust < LOW_TRUST => (Recommended, Some(Because::LowTrust)),
            Recommended if trust < LOW_TRUST => (Required, Some(Because::LowTrust)),
            Required if is_trusted && trust >= LOW_TRUST => (Recommended, Some(Because::HighTrust)),
            Recommended if is_trusted => (Notification, Some(Because::HighTrust)),
            level => (level, None),
        };
        case.level = level;
        case.because.extend(because);
        if case.tier >= Tier::High {
            case.hold(Because::HighTier);
        } else if let Some(doubt) = self.doubt_about(&case.beliefs)? {
            case.hold(doubt);
        }
        let Panel { objection_seconds, trusted_objection_seconds, .. } = case.panel;
        let wait = if trust >= Fraction::HALF { trusted_objection_seconds } else { objection_seconds };
        case.self_approves_at = (case.level == Recommended).then(|| self.now() + Duration::from_secs(wait.into()));
        Ok(())
    }

    fn admit_request(&mut self, case: Case, request: &ActionRequest) -> Result<(), StoreError> {
        self.open_case(case, |this, case| {
            this.store.put(Table::Requests.nth(case.number), request);
            if case.tier >= Tier::High {
                case.beliefs.iter().for_each(|id| this.tell(OversightEvent::ReliedOn(*id)));
            }
            if case.level == AuthorityLevel::Notification {
                let is_reviewed = case.tier > Tier::Low;
                this.approve_by_machine(case, is_reviewed)?;
            }
            Ok(())
        })
    }
}

fn check_tightens(request: &ActionRequest, panel: &Panel) -> Checked {
    fn keeps<T: Display>(field: &str, asked: Option<T>, laid_down: Option<T>, holds: fn(&T, &T) -> bool) -> Checked {
        let Some((asked, laid_down)) = asked.zip(laid_down) else { return Ok(()) };
        ensure(holds(&asked, &laid_down), Obstacle::LoosensPanel, || {
            format!("the panel's {field} is {laid_down}, and a request cannot loosen it to {asked}: leave it out")
        })
    }
    let folded = |name: &Option<Name>| name.as_ref().map(Name::lower_case);
    keeps("verifiability", request.verifiability, Some(panel.verifiability), PartialOrd::ge)?;
    keeps("reversibility", request.reversibility, Some(panel.reversibility), PartialOrd::ge)?;
    keeps("impact", request.impact, Some(panel.impact), PartialOrd::ge)?;
    keeps("domain", folded(&request.domain), panel.domain.clone(), PartialEq::eq)?;
    keeps("capacity", folded(&request.capacity), panel.capacity.clone(), PartialEq::eq)
}

pub(crate) fn queue_has_room(view: &dyn View) -> Result<bool, StoreError> {
    Ok(figures::count(view, Figure::Queued, None)? < QUEUED)
}
