//! A belief as readers see it, with all that the subjects know of it.

use credence_protocol::{Actor, Digest, Status, api};
use credence_store::StoreError;

use crate::beliefs::Belief;
use crate::reader::Reader;
use crate::{beliefs, rounds};

/// A belief shows the tags and evidence of its reader and of this many of its first sponsors. Each is a read of its own.
const SPONSORS_IN_FULL: usize = 8;

impl Reader<'_> {
    /// A belief outside the reader's scopes is `None`, like one that does not exist.
    pub fn belief(&mut self, id: &Digest, reader: &Actor, certify: bool) -> Result<Option<api::Belief>, StoreError> {
        self.visible_belief(id, reader)?.map(|belief| self.present(&belief, reader, certify)).transpose()
    }

    /// The same by a belief's place in the order of arrival, which must exist.
    pub fn nth_belief(
        &mut self,
        number: u64,
        reader: &Actor,
        certify: bool,
    ) -> Result<Option<api::Belief>, StoreError> {
        let belief = Belief::load(self.view(), number)?;
        if reader.scopes.covers(&belief.scope) { self.present(&belief, reader, certify).map(Some) } else { Ok(None) }
    }

    fn present(&mut self, belief: &Belief, reader: &Actor, certify: bool) -> Result<api::Belief, StoreError> {
        let (view, life) = (self.view(), &belief.life);
        let statement = belief.statement(view)?;
        let certificate = match belief.status_event {
            Some(index) if certify => Some(Box::new(self.certificate(index, statement.clone())?)),
            _ => None,
        };
        let disputed_by = match &statement {
            Some(statement) if belief.status == Status::Confirmed => self.disputed_by(statement)?,
            _ => Vec::new(),
        };
        let round = if belief.is_open { rounds::stored_round(view, belief.number)? } else { None };
        let federation = self.abroad(belief, statement.as_ref(), certify)?;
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
            supersedes: beliefs::superseded_by(view, belief)?,
            conflicts: beliefs::standing_conflicts(view, belief)?,
            superseded_by: if belief.status == Status::Superseded { life.superseded_by } else { None },
            check_due: belief.check_due(),
            last_attempt: life.last_attempt.clone(),
            reach: life.reach,
            uses: life.uses.total,
            revalidate_at: life.due.map(|due| due.at),
            screening: belief.screening.clone(),
            scope: belief.scope.clone(),
            domain: belief.domain.clone(),
            context,
            valid_from,
            valid_until,
            sponsors: self.sponsors(belief, reader)?,
            verdict: belief.verdict.clone(),
            outcome: belief.outcome.clone(),
            late_ballots: belief.late_ballots.clone(),
            open_round: round.map(|round| api::OpenRound {
                round: round.number,
                mode: round.terms.mode,
                stakes: round.terms.stakes,
                seats: round.seats.into_iter().map(|seat| seat.validator).collect(),
            }),
            recheck_after: belief.recheck_after,
            disputed_by,
            federation,
            certificate,
        })
    }

    fn sponsors(&self, belief: &Belief, reader: &Actor) -> Result<Vec<api::Sponsor>, StoreError> {
        let mut sponsors = Vec::with_capacity(belief.sponsors.len());
        for (position, sponsor) in belief.sponsors.iter().enumerate() {
            let in_full = position < SPONSORS_IN_FULL || sponsor.agent == reader.name;
            let attached = if in_full { belief.attachments(self.view(), sponsor)? } else { Default::default() };
            sponsors.push(api::Sponsor {
                agent: sponsor.agent.clone(),
                confidence: sponsor.confidence,
                shareable: sponsor.shareable,
                imported: sponsor.imported,
                rejected: sponsor.rejected,
                said_at: sponsor.said.date(),
                tags: attached.tags,
                evidence: attached.evidence,
            });
        }
        Ok(sponsors)
    }
}
