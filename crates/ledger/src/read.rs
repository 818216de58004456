//! Answers to readers, from one consistent view of certified state. Nothing here crosses a reader's scopes.

use credence_protocol::api::{self, Entry, Equivocation, History, Hive, Proposal};
use credence_protocol::kv::{StoreError, View};
use credence_protocol::{Actor, Certificate, Certified, Digest, Event, FORMAT, Statement, Status};

use crate::belief::{Belief, Row};
use crate::keys::{self, Table};
use crate::log::{self, Prover};
use crate::{Head, certified, disputes, life, succession};

/// A belief shows the tags and evidence of its reader and of this many of its first sponsors.
const SPONSORS_IN_FULL: usize = 8;
const HISTORY_PAGE: usize = 256;

pub struct Reader<'a> {
    view: &'a dyn View,
    prover: Prover,
    anchor: Option<(Certified, Vec<Certified>)>,
}

impl<'a> Reader<'a> {
    pub fn new(view: &'a dyn View) -> Self {
        Self { view, prover: Prover::default(), anchor: None }
    }

    /// For what other modules store.
    pub fn view(&self) -> &'a dyn View {
        self.view
    }

    pub fn head(&self) -> Result<Head, StoreError> {
        keys::required(self.view, &Table::Head.key())
    }

    /// A belief outside the reader's scopes is `None`, like one that does not exist.
    pub fn belief(&mut self, id: &Digest, reader: &Actor, certify: bool) -> Result<Option<api::Belief>, StoreError> {
        self.row(id, reader)?.map(|row| self.present(row, reader, certify)).transpose()
    }

    /// The same by a belief's place in the order of arrival, which must exist.
    pub fn nth_belief(
        &mut self,
        number: u64,
        reader: &Actor,
        certify: bool,
    ) -> Result<Option<api::Belief>, StoreError> {
        let row = Some(Belief::load(self.view, number)?).filter(|(belief, _)| reader.scopes.covers(&belief.scope));
        row.map(|row| self.present(row, reader, certify)).transpose()
    }

    fn present(&mut self, (belief, round): Row, reader: &Actor, certify: bool) -> Result<api::Belief, StoreError> {
        let statement = belief.statement(self.view)?;
        let certificate =
            belief.status_event.filter(|_| certify).map(|index| self.certificate(index, statement.clone()));
        let certificate = certificate.transpose()?.map(Box::new);
        let disputed = statement.as_ref().filter(|_| belief.status == Status::Confirmed);
        let disputed_by = disputed.map(|statement| disputes::against(self.view, statement)).transpose()?;
        let federation = self.abroad(&belief, statement.as_ref(), certify)?;
        let sponsors = self.sponsors(&belief, reader)?;
        let (content, claim, context, valid_from, valid_until) = statement
            .map(|it| (Some(it.content), it.claim, it.context, it.valid_from, it.valid_until))
            .unwrap_or_default();
        Ok(api::Belief {
            id: belief.id,
            content,
            claim,
            status: belief.status,
            confidence: belief.confidence,
            missing: belief.missing(),
            supersedes: succession::superseded_by(self.view, &belief)?,
            conflicts: life::standing_conflicts(self.view, &belief)?,
            superseded_by: belief.life.superseded_by.filter(|_| belief.status == Status::Superseded),
            check_due: belief.check_due(),
            last_attempt: belief.life.last_attempt,
            reach: belief.life.reach,
            uses: belief.life.uses.total,
            revalidate_at: belief.life.due.map(|due| due.at),
            screening: belief.screening,
            scope: belief.scope,
            domain: belief.domain,
            context,
            valid_from,
            valid_until,
            sponsors,
            verdict: belief.verdict,
            outcome: belief.outcome,
            late_ballots: belief.late_ballots,
            open_round: round.map(|round| api::OpenRound {
                round: round.number,
                mode: round.terms.mode,
                stakes: round.terms.stakes,
                seats: round.seats.into_iter().map(|seat| seat.validator).collect(),
            }),
            recheck_after: belief.recheck_after,
            disputed_by: disputed_by.unwrap_or_default(),
            federation,
            certificate,
        })
    }

    /// A page of a belief's events: the latest, or those before its event at `before`.
    pub fn history(&self, id: &Digest, reader: &Actor, before: Option<u64>) -> Result<Option<History>, StoreError> {
        let Some((belief, _)) = self.row(id, reader)? else { return Ok(None) };
        let mut next = match before.filter(|index| Some(*index) <= belief.last_event) {
            Some(index) => {
                Some(self.event(index)?).filter(|event| event.belief == Some(*id)).and_then(|it| it.previous)
            }
            None => belief.last_event,
        };
        let mut events = Vec::new();
        while let Some(index) = next.filter(|_| events.len() < HISTORY_PAGE) {
            let event = self.event(index)?;
            next = event.previous;
            events.push(Entry { index, event });
        }
        events.reverse();
        Ok(Some(History { events }))
    }

    /// The events in `range` that the reader may see.
    pub fn entries(&self, range: std::ops::Range<u64>, reader: &Actor) -> Result<Vec<Entry>, StoreError> {
        let mut entries = Vec::new();
        for (index, leaf) in range.clone().zip(log::leaves(self.view, range)?) {
            entries.extend(Some(Entry { index, event: parse(&leaf)? }).filter(|it| it.event.is_visible_to(reader)));
        }
        Ok(entries)
    }

    pub fn hive(&self) -> Result<Hive, StoreError> {
        Ok(Hive {
            membership: keys::required(self.view, &Table::Membership.key())?,
            policy: keys::required(self.view, &Table::Policy.key())?,
            equivocations: Table::Equivocations.values::<Equivocation>(self.view)?,
        })
    }

    /// Changes that wait for more admins.
    pub fn proposals(&self) -> Result<Vec<Proposal>, StoreError> {
        let (mut proposals, now) = (Table::Proposals.values::<Proposal>(self.view)?, self.head()?.time);
        proposals.retain(|proposal| proposal.expires > now);
        Ok(proposals)
    }

    pub fn is_forgotten(&self, id: &Digest) -> Result<bool, StoreError> {
        Ok(Belief::find(self.view, id)?.is_some_and(|(belief, _)| belief.forgotten))
    }

    pub(crate) fn row(&self, id: &Digest, reader: &Actor) -> Result<Option<Row>, StoreError> {
        Ok(Belief::find(self.view, id)?.filter(|(belief, _)| reader.scopes.covers(&belief.scope)))
    }

    fn sponsors(&self, belief: &Belief, reader: &Actor) -> Result<Vec<api::Sponsor>, StoreError> {
        let mut sponsors = Vec::with_capacity(belief.sponsors.len());
        for (position, sponsor) in belief.sponsors.iter().enumerate() {
            let in_full = position < SPONSORS_IN_FULL || sponsor.agent == reader.name;
            let attached = if in_full { belief.attachments(self.view, sponsor)? } else { Default::default() };
            sponsors.push(api::Sponsor {
                agent: sponsor.agent.clone(),
                confidence: sponsor.confidence,
                shareable: sponsor.shareable,
                imported: sponsor.imported,
                rejected: sponsor.rejected,
                tags: attached.tags,
                evidence: attached.evidence,
            });
        }
        Ok(sponsors)
    }

    pub(crate) fn certificate(&mut self, index: u64, belief: Option<Statement>) -> Result<Certificate, StoreError> {
        let (certified, changes) = match &self.anchor {
            Some(anchor) => anchor,
            None => {
                let latest: Certified = keys::required(self.view, &Table::Certified.key())?;
                if latest.signatures.is_empty() {
                    return Err(StoreError::Failed(
                        "the snapshot that this node installed has no certificate yet".into(),
                    ));
                }
                let mut changes = certified::epoch_ends(self.view)?;
                changes.retain(|end| end.checkpoint.epoch < latest.checkpoint.epoch);
                self.anchor.insert((latest, changes))
            }
        }
        .clone();
        let (leaf, proof) = self.prover.prove(self.view, index, certified.checkpoint.log_size)?;
        Ok(Certificate { format: FORMAT, belief, leaf, index, proof, certified, changes })
    }

    pub(crate) fn event(&self, index: u64) -> Result<Event, StoreError> {
        parse(&log::leaf(self.view, index)?)
    }
}

fn parse(leaf: &str) -> Result<Event, StoreError> {
    serde_json::from_str(leaf).map_err(|error| StoreError::Damaged(format!("a leaf of the log is damaged: {error}")))
}
