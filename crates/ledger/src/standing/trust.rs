//! Where trust records are kept: one for each truster, actor and domain, read only when needed.

use std::borrow::Cow;

use credence_protocol::standing::TrustCause;
use credence_protocol::{Fraction, Name, Timestamp};
use credence_standing::{Few, Trust};
use credence_store::{self as kv, StoreError, View};
use serde::{Deserialize, Serialize};

use super::{Standings, Table, Writer};
use crate::tables::{Key, Keys};

/// How many records the hive keeps about one actor, and one agent about others.
pub(super) const RECORDS: u32 = 256;

#[derive(Clone, Copy)]
pub(super) enum Truster<'a> {
    Hive,
    Agent(&'a Name),
}

#[derive(Clone, Serialize, Deserialize)]
pub(super) struct Record {
    pub actor: Name,
    pub domain: Name,
    pub trust: Trust,
}

impl Truster<'_> {
    /// No name is empty or holds a zero byte, so a key's parts cannot run together.
    fn key(self, parts: &[&Name]) -> Key<Table> {
        let truster = match self {
            Self::Hive => &[],
            Self::Agent(agent) => agent.as_ref(),
        };
        let mut pieces = Few::<&[u8]>::from_slice(&[truster, &[0]]);
        for part in parts {
            pieces.extend_from_slice(&[part.as_ref(), &[0]]);
        }
        Table::Trust.join(&pieces)
    }

    /// Its records about `actor`, or about everyone.
    pub fn records(self, view: &dyn View, actor: Option<&Name>) -> Result<Vec<Record>, StoreError> {
        let from = self.key(actor.as_slice());
        let rows = kv::load_range(view, &from, &[&*from, &[u8::MAX]].concat(), usize::MAX)?;
        Ok(rows.into_iter().map(|(_, record)| record).collect())
    }
}

impl Standings {
    /// The hive's trust in an actor, and its confidence in that.
    pub fn hive_trust(
        &self,
        view: &dyn View,
        actor: &Name,
        domain: &Name,
        now: Timestamp,
    ) -> Result<(Fraction, Fraction), StoreError> {
        let record = self.trust_record(view, Truster::Hive, actor, &self.counted_domain(view, actor, domain)?)?;
        Ok(match record {
            Some(record) => (record.trust.score(now), record.trust.confidence()),
            None => (self.account(actor).starting_trust, Fraction::ZERO),
        })
    }

    pub(super) fn trust_record(
        &self,
        view: &dyn View,
        truster: Truster<'_>,
        actor: &Name,
        domain: &Name,
    ) -> Result<Option<Cow<'_, Record>>, StoreError> {
        self.trust.get(view, &truster.key(&[actor, domain]))
    }

    /// Which domain holds the hive's trust. Past the limit, new domains count as `general`, so that no loss goes
    /// unrecorded.
    fn counted_domain(&self, view: &dyn View, actor: &Name, domain: &Name) -> Result<Name, StoreError> {
        let has_room = self.account(actor).trusted_in < RECORDS;
        if has_room || self.trust_record(view, Truster::Hive, actor, domain)?.is_some() {
            Ok(domain.clone())
        } else {
            Ok(Name::GENERAL)
        }
    }
}

impl Writer<'_> {
    /// Moves the hive's trust by something that the log shows.
    pub fn note_conduct(&mut self, actor: &Name, domain: &Name, cause: TrustCause) -> Result<(), StoreError> {
        let now = self.now();
        self.trust_mut(Truster::Hive, actor, domain)?.observe(cause, None, now);
        Ok(())
    }

    /// A record to change, which is begun if there is none.
    pub(super) fn trust_mut(
        &mut self,
        truster: Truster<'_>,
        actor: &Name,
        domain: &Name,
    ) -> Result<&mut Trust, StoreError> {
        let (start, domain) = match truster {
            Truster::Hive => {
                (self.state.account(actor).starting_trust, self.state.counted_domain(&self.store, actor, domain)?)
            }
            // No admin can lift an agent's own trust from 0, so it starts where gains count in full.
            Truster::Agent(_) => (Fraction::percent(30), domain.clone()),
        };
        let key = truster.key(&[actor, &domain]);
        if self.state.trust.get(&self.store, &key)?.is_none() {
            match truster {
                Truster::Hive => self.state.account_mut(actor).trusted_in += 1,
                Truster::Agent(agent) => self.state.account_mut(agent).trusts += 1,
            }
        }
        let begin = || Record { actor: actor.clone(), domain, trust: Trust::starting_at(start, self.head.time) };
        Ok(&mut self.state.trust.change(&self.store, key)?.get_or_insert_with(begin).trust)
    }
}
