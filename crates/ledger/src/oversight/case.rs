//! A case's record. An agent's request is stored apart, once, so that a list reads little.

use std::time::Duration;

use credence_protocol::oversight::{
    Action, ActionRequest, AuthorityLevel, Because, CaseReceipt, CaseRefusal, CaseState, Choice, Decision, Impact,
    Panel, Properties, RATIONALE_LEAST, Repair, Reversibility, Stage, Subject, Tier, Verifiability,
};
use credence_protocol::{Actor, Digest, Name, Timestamp};
use credence_store::{self as kv, StoreError, View};
use serde::{Deserialize, Serialize};

use super::Table;
use crate::tables::{self, Keys};

/// Two lines of a list.
const TITLE_CHARACTERS: usize = 160;

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(super) struct Case {
    pub id: Digest,
    pub number: u64,
    pub subject: Subject,
    pub kind: Name,
    /// `None` for a case about a belief, whose text is the belief's to keep or forget.
    pub title: Option<String>,
    pub agent: Option<Name>,
    pub scope: Name,
    pub domain: Name,
    /// The digest of the request, or the id of the belief under review.
    pub request: Digest,
    pub beliefs: Vec<Digest>,
    /// The side that the verdict under review took.
    pub leaning: Option<bool>,
    pub peer: Option<Name>,
    /// The number of the peer's request.
    pub petition: Option<u64>,
    /// As it was when the case opened.
    pub panel: Panel,
    pub properties: Properties,
    pub tier: Tier,
    pub level: AuthorityLevel,
    pub because: Vec<Because>,
    /// As its decisions left it. Readers get [`Self::shown_state`].
    pub state: CaseState,
    pub opened_at: Timestamp,
    /// Present while it is in the queue.
    pub queued_at: Option<Timestamp>,
    pub self_approves_at: Option<Timestamp>,
    pub escalated_at: Option<Timestamp>,
    pub sampled: bool,
    pub decisions: Vec<Decision>,
    /// Covers the latest decision's command and author, so that a retry counts once.
    pub last_words: Option<Digest>,
    /// The event of the decision that stands.
    pub decision_event: Option<u64>,
    /// Present exactly while an approval can be used.
    #[serde(default)]
    pub usable_until: Option<Timestamp>,
    /// When its approval ran out unused. No later decision revives it, since the agent may have asked again.
    #[serde(default)]
    pub lapsed_at: Option<Timestamp>,
    pub receipts: Vec<CaseReceipt>,
    #[serde(default)]
    pub repairs: Vec<Repair>,
    pub intent_match: Option<bool>,
    pub refusals: Vec<CaseRefusal>,
    pub decoy: bool,
    pub forgotten: bool,
}

/// What every case starts from.
pub(super) struct Opening {
    pub id: Digest,
    pub subject: Subject,
    pub kind: Name,
    pub panel: Option<Panel>,
    pub scope: Name,
    pub domain: Name,
    pub request: Digest,
}

impl Case {
    /// Pending, in the queue, and waiting for a person. `own` is its author's view, which can only tighten it.
    pub fn new(opening: Opening, own: (Properties, Option<Tier>), now: Timestamp) -> Self {
        let Opening { id, subject, kind, panel, scope, domain, request } = opening;
        let (laid_down, (asked, own_tier)) = (panel.as_ref().map(Panel::properties).unwrap_or_default(), own);
        let properties = Properties {
            verifiability: laid_down.verifiability.max(asked.verifiability),
            reversibility: laid_down.reversibility.max(asked.reversibility),
            impact: laid_down.impact.max(asked.impact),
        };
        let floors = [
            (panel.is_none(), Because::NoPanel, Tier::Medium),
            (properties.reversibility == Some(Reversibility::Irreversible), Because::Irreversible, Tier::High),
            (properties.impact == Some(Impact::Critical), Because::CriticalImpact, Tier::High),
            (properties.verifiability == Some(Verifiability::Opaque), Because::Opaque, Tier::Medium),
        ];
        let (floors, panel) = (floors.into_iter().filter(|(applies, ..)| *applies), panel.unwrap_or_default());
        let tier = floors.clone().map(|(.., tier)| tier).chain(own_tier).fold(panel.tier, Tier::max);
        Self {
            id,
            number: 0,
            subject,
            kind,
            title: None,
            agent: None,
            scope,
            domain,
            request,
            beliefs: Vec::new(),
            leaning: None,
            peer: None,
            petition: None,
            panel,
            properties,
            tier,
            level: AuthorityLevel::Required,
            because: floors.map(|(_, because, _)| because).collect(),
            state: CaseState::Pending,
            opened_at: now,
            queued_at: Some(now),
            self_approves_at: None,
            escalated_at: None,
            sampled: false,
            decisions: Vec::new(),
            last_words: None,
            decision_event: None,
            usable_until: None,
            lapsed_at: None,
            receipts: Vec::new(),
            repairs: Vec::new(),
            intent_match: None,
            refusals: Vec::new(),
            decoy: false,
            forgotten: false,
        }
    }

    pub fn find(view: &dyn View, id: &Digest) -> Result<Option<Self>, StoreError> {
        kv::load(view, &Table::CaseNumbers.at(id))?.map(|number| Self::load(view, number)).transpose()
    }

    pub fn load(view: &dyn View, number: u64) -> Result<Self, StoreError> {
        tables::required(view, &Table::Cases.nth(number))
    }

    /// `None` unless it is an agent's, and not forgotten.
    pub fn agent_request(&self, view: &dyn View) -> Result<Option<ActionRequest>, StoreError> {
        kv::load(view, &Table::Requests.nth(self.number))
    }

    pub fn is_visible_to(&self, actor: &Actor) -> bool {
        actor.scopes.covers(&self.scope) && (actor.oversees() || self.agent.as_ref() == Some(&actor.name))
    }

    pub fn is_queued(&self) -> bool {
        self.queued_at.is_some()
    }

    pub fn is_about_a_belief(&self) -> bool {
        !matches!(self.subject, Subject::Action | Subject::Petition)
    }

    /// The decision in force. A delegation is none.
    pub fn standing(&self) -> Option<&Decision> {
        self.decisions.iter().rfind(|decision| decision.choice != Choice::Delegate)
    }

    /// Approvals, rejections and amendments by people, each with its author.
    pub fn judgements(&self) -> impl Iterator<Item = (&Name, &Decision)> + Clone {
        self.decisions.iter().filter(|it| it.choice != Choice::Delegate).filter_map(|it| Some((it.by.as_ref()?, it)))
    }

    /// The latest delegation, until someone other than its delegate decides.
    pub fn delegation(&self) -> Option<&Decision> {
        let position = self.decisions.iter().rposition(|decision| decision.choice == Choice::Delegate)?;
        let (delegation, later) = self.decisions[position..].split_first()?;
        later.iter().all(|decision| decision.by == delegation.to).then_some(delegation)
    }

    /// Whether a decision goes against the request, or the verdict under review.
    pub fn is_overridden_by(&self, decision: &Decision) -> bool {
        (decision.choice == Choice::Approve) != self.leaning.unwrap_or(true)
    }

    pub fn stage(&self) -> Option<Stage> {
        self.receipts.last().map(|receipt| receipt.stage)
    }

    pub fn rationale_least(&self) -> usize {
        if self.tier >= Tier::High { RATIONALE_LEAST } else { 0 }
    }

    pub fn escalates_at(&self) -> Option<Timestamp> {
        if self.state == CaseState::Pending { self.after(self.panel.escalate_seconds) } else { None }
    }

    pub fn expires_at(&self) -> Option<Timestamp> {
        self.after(self.panel.expire_seconds)
    }

    /// When time alone will next change it.
    pub fn alarm(&self) -> Option<Timestamp> {
        [self.self_approves_at, self.escalates_at(), self.expires_at(), self.usable_until].into_iter().flatten().min()
    }

    /// Makes it wait for a person, if it did not already.
    pub fn hold(&mut self, because: Because) {
        if self.level != AuthorityLevel::Required {
            (self.level, self.self_approves_at) = (AuthorityLevel::Required, None);
            self.because.push(because);
        }
    }

    pub fn leave_queue(&mut self, state: CaseState) {
        (self.state, self.queued_at, self.self_approves_at) = (state, None, None);
    }

    fn after(&self, seconds: u32) -> Option<Timestamp> {
        self.queued_at.map(|since| since + Duration::from_secs(seconds.into()))
    }
}

/// What an action means to do, or else the start of its change.
pub(super) fn action_title(action: &Action) -> String {
    match &action.intent {
        Some(intent) => title(&format!("{} {}", intent.operation, intent.target)),
        None => title(&action.change),
    }
}

/// The start of `text`, on one line.
pub(super) fn title(text: &str) -> String {
    let mut words = text.split_ascii_whitespace().flat_map(|word| [' '].into_iter().chain(word.chars())).skip(1);
    let start: String = words.by_ref().take(TITLE_CHARACTERS).collect();
    if words.next().is_some() { start + "…" } else { start }
}
