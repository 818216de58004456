//! Cases as readers see them. One that a reader may not see is `None`, like one that does not exist.

use credence_protocol::oversight::{
    Approval, Card, CaseList, CasePage, CaseQuery, CaseState, CaseSummary, Choice, OwnView, PanelList, PeerRequest,
    Support,
};
use credence_protocol::{Actor, Digest, FORMAT, Grant};
use credence_store::{self as kv, StoreError};

use super::case::Case;
use super::figures::Figure;
use super::obstacles::Hindrance;
use super::{Counts, Table, case, figures};
use crate::fault::Fault;
use crate::federation;
use crate::reader::Reader;
use crate::tables::{self, Keys};

/// A screen or two of a list.
const USUAL_PAGE: usize = 50;
/// Each case is a row to read, so this bounds the work of one request.
const LARGEST_PAGE: usize = 200;
/// A page ends after about this many cases, whether or not its reader may see them.
const LOOKS_A_PAGE: usize = 4096;

impl Reader<'_> {
    pub fn panels(&self) -> Result<PanelList, StoreError> {
        Ok(PanelList { panels: Table::Panels.values(self.view())? })
    }

    pub fn cases(&self, query: &CaseQuery, reader: &Actor) -> Result<CasePage, StoreError> {
        let limit = query.limit.unwrap_or(USUAL_PAGE).clamp(1, LARGEST_PAGE);
        let mut page = CasePage { cases: Vec::new(), next: query.from, waiting: self.waiting(reader)? };
        let mut looked = 0;
        while page.cases.len() < limit && looked < LOOKS_A_PAGE && (looked == 0 || page.next.is_some()) {
            let wanted = limit - page.cases.len();
            let numbers = self.case_numbers(query.list, page.next, wanted + 1)?;
            (page.next, looked) = (numbers.get(wanted).copied(), looked + wanted);
            for number in numbers.into_iter().take(wanted) {
                let case = Case::load(self.view(), number)?;
                if case.is_visible_to(reader) {
                    page.cases.push(self.summary(&case, reader)?);
                }
            }
        }
        Ok(page)
    }

    /// In every scope.
    pub fn cases_queued(&self) -> Result<u64, StoreError> {
        figures::count(self.view(), Figure::Queued, None)
    }

    /// Costs far less than the card.
    pub fn case_state(&self, id: &Digest, reader: &Actor) -> Result<Option<CaseState>, StoreError> {
        Ok(self.case(id, reader)?.map(|case| case.shown_state()))
    }

    pub fn card(&mut self, id: &Digest, reader: &Actor) -> Result<Option<Card>, StoreError> {
        let Some(case) = self.case(id, reader)? else { return Ok(None) };
        let (request, approved) = (case.agent_request(self.view())?, case.usable_action(self.view())?);
        let beliefs =
            case.beliefs.iter().map(|&id| self.belief(&id, reader, false).map(|belief| Support { id, belief }));
        let beliefs = beliefs.collect::<Result<_, _>>()?;
        let petition = case.peer.as_ref().zip(case.petition);
        let petition = petition.map(|(peer, request)| federation::petition_of(self.view(), peer, request));
        let petition = petition.transpose()?.flatten().map(|petition| PeerRequest {
            request: petition.request,
            actor: petition.actor,
            justification: (!case.forgotten).then_some(petition.justification),
        });
        let proposal = request.as_ref().map(|request| request.action());
        let (capacity, context_url, provenance, own_view) = request
            .map(|it| {
                let own_view = OwnView { domain: it.domain, tier: it.tier, confidence: it.confidence };
                (it.capacity, it.context_url, it.provenance, own_view)
            })
            .unwrap_or_default();
        Ok(Some(Card {
            case: self.summary(&case, reader)?,
            choices: self.choices(&case, reader)?,
            rationale_least: case.rationale_least(),
            standing: case.standing().map(|decision| decision.number),
            approved_digest: approved.as_ref().map(|action| action.digest(id)),
            approved,
            proposal,
            capacity: if case.agent.is_some() { case.panel.capacity.or(capacity) } else { capacity },
            context_url,
            provenance,
            own_view,
            petition,
            beliefs,
            peer: case.peer,
            properties: case.properties,
            because: case.because,
            decisions: case.decisions,
            receipts: case.receipts,
            repairs: case.repairs,
            refusals: case.refusals,
            escalated_at: case.escalated_at,
            forgotten: case.forgotten,
        }))
    }

    /// `None` unless the case is an action that may go ahead, or one that was carried out as it stands approved.
    pub fn approval(&mut self, id: &Digest, reader: &Actor) -> Result<Option<Approval>, StoreError> {
        let Some(case) = self.case(id, reader)? else { return Ok(None) };
        let is_on_record = case.used_approval().is_some() && !case.is_overruled();
        if !(case.grants_authority() || is_on_record) {
            return Ok(None);
        }
        let Some((action, event)) = case.standing_action(self.view())?.zip(case.decision_event) else {
            return Ok(None);
        };
        Ok(Some(Approval { format: FORMAT, case: case.id, action, certificate: self.certificate(event, None)? }))
    }

    fn case(&self, id: &Digest, reader: &Actor) -> Result<Option<Case>, StoreError> {
        Ok(Case::find(self.view(), id)?.filter(|case| case.is_visible_to(reader)))
    }

    fn case_numbers(&self, list: CaseList, from: Option<u64>, most: usize) -> Result<Vec<u64>, StoreError> {
        match list {
            CaseList::Queue => {
                let queue =
                    kv::load_range::<()>(self.view(), &Table::Queue.nth(from.unwrap_or(0)), &Table::Queue.end(), most)?;
                queue.iter().map(|(key, ())| tables::number(key)).collect()
            }
            CaseList::All => {
                let end = from.map_or(u64::MAX, |from| from.saturating_add(1));
                Ok((0..Counts::load(self.view())?.cases.min(end)).rev().take(most).collect())
            }
        }
    }

    fn waiting(&self, reader: &Actor) -> Result<u64, StoreError> {
        let count = |figure, of| figures::count(self.view(), figure, of);
        match &reader.scopes {
            _ if !reader.oversees() => count(Figure::QueuedByAgent, Some(&reader.name)),
            Grant::All => self.cases_queued(),
            Grant::Only(scopes) => scopes.iter().map(|scope| count(Figure::Queued, Some(scope))).sum(),
        }
    }

    fn choices(&self, case: &Case, reader: &Actor) -> Result<Vec<Choice>, StoreError> {
        let mut choices = Vec::new();
        for choice in [Choice::Approve, Choice::Reject, Choice::Amend, Choice::Delegate] {
            match case.check_choice(self.view(), reader, choice) {
                Ok(()) => choices.push(choice),
                Err(Hindrance::Fault(Fault::Store(error))) => return Err(error),
                Err(_) => {}
            }
        }
        Ok(choices)
    }

    fn summary(&self, case: &Case, reader: &Actor) -> Result<CaseSummary, StoreError> {
        let belief = if case.is_about_a_belief() { self.visible_belief(&case.request, reader)? } else { None };
        let statement = belief.map(|belief| belief.statement(self.view())).transpose()?.flatten();
        Ok(CaseSummary {
            id: case.id,
            number: case.number,
            subject: case.subject,
            kind: case.kind.clone(),
            title: statement.map(|statement| case::title(&statement.content)).or_else(|| case.title.clone()),
            agent: case.agent.clone(),
            scope: case.scope.clone(),
            domain: case.domain.clone(),
            tier: case.tier,
            level: case.level,
            state: case.shown_state(),
            queued: case.is_queued(),
            sampled: case.sampled,
            delegated_to: case.delegation().and_then(|delegation| delegation.to.clone()),
            opened_at: case.opened_at,
            self_approves_at: case.self_approves_at,
            expires_at: case.expires_at(),
            usable_until: case.usable_until,
            stage: case.stage(),
            intent_match: case.intent_match,
            overruled: case.is_overruled(),
            decoy: case.decoy,
        })
    }
}
