//! Where trust records are kept: one for each truster, actor and domain, read only when needed.

use crate::protocol::kv::{self, StoreError, View};
use crate::protocol::standing::TrustCause;
use crate::protocol::{Fraction, Name};
use crate::standing::Trust;
use serde::{Deserialize, Serialize};

use crate::ledger::execution::Execution;
use crate::ledger::keys::Table;

/// How many records the hive keeps about one actor, and one agent about others.
pub(super) const RECORDS: u32 = 256;

#[derive(Clone, Copy)]
pub(super) enum Truster<'a> {
    Hive,
    Agent(&'a Name),
}

#[derive(Serialize, Deserialize)]
pub(super) struct Record {
    pub actor: Name,
    pub domain: Name,
    pub trust: Trust,
}

impl Truster<'_> {
    /// No name is empty or holds a zero byte, so a key's parts cannot run together.
    fn key(self, parts: &[&Name]) -> kv::Key {
        let truster = match self {
            Self::Hive => &[],
            Self::Agent(agent) => agent.as_ref(),
        };
        let parts = [truster].into_iter().chain(parts.iter().map(|part| part.as_ref()));
        Table::Trust.at(parts.flat_map(|part| part.iter().copied().chain([0])).collect::<Vec<u8>>())
    }

    pub fn record(self, view: &dyn View, actor: &Name, domain: &Name) -> Result<Option<Record>, StoreError> {
        kv::load(view, &self.key(&[actor, domain]))
    }

    /// Its records about `actor`, or about everyone.
    pub fn records(self, view: &dyn View, actor: Option<&Name>) -> Result<Vec<Record>, StoreError> {
        let from = self.key(actor.as_slice());
        let rows = kv::load_range(view, &from, &[from.as_slice(), &[u8::MAX]].concat(), usize::MAX)?;
        Ok(rows.into_iter().map(|(_, record)| record).collect())
    }
}

/// Which domain holds the hive's trust, and the record if there is one. Past the limit, new domains count as
/// `general`, so that no loss goes unrecorded.
pub(super) fn hive_record(
    view: &dyn View,
    actor: &Name,
    domain: &Name,
    records: u32,
) -> Result<(Name, Option<Record>), StoreError> {
    match Truster::Hive.record(view, actor, domain)? {
        None if records >= RECORDS => Ok((Name::GENERAL, Truster::Hive.record(view, actor, &Name::GENERAL)?)),
        record => Ok((domain.clone(), record)),
    }
}

impl Execution<'_> {
    /// The hive's trust in an actor, and its confidence in that.
    pub(crate) fn hive_trust(&self, actor: &Name, domain: &Name) -> Result<(Fraction, Fraction), StoreError> {
        let account = self.ledger.standing.account(actor);
        let trust = hive_record(&self.store, actor, domain, account.trusted_in)?.1.map(|record| record.trust);
        Ok(trust.map_or((account.starting_trust, Fraction::ZERO), |it| (it.score(self.now()), it.confidence())))
    }

    /// Moves the hive's trust by something that the log shows.
    pub(crate) fn note_conduct(&mut self, actor: &Name, domain: &Name, cause: TrustCause) -> Result<(), StoreError> {
        let now = self.now();
        self.change_trust(Truster::Hive, actor, domain, |trust| _ = trust.observe(cause, None, now))
    }

    /// Applies `change` to a record, which is stored only if that altered it.
    pub(super) fn change_trust<T>(
        &mut self,
        truster: Truster<'_>,
        actor: &Name,
        domain: &Name,
        change: impl FnOnce(&mut Trust) -> T,
    ) -> Result<T, StoreError> {
        let account = self.ledger.standing.account(actor);
        let (start, (domain, stored)) = match truster {
            Truster::Hive => (account.starting_trust, hive_record(&self.store, actor, domain, account.trusted_in)?),
            // No admin can lift an agent's own trust from 0, so it starts where gains count in full.
            Truster::Agent(_) => (Fraction::percent(30), (domain.clone(), truster.record(&self.store, actor, domain)?)),
        };
        let is_new = stored.is_none();
        let before = stored.map_or_else(|| Trust::starting_at(start, self.now()), |record| record.trust);
        let mut trust = before.clone();
        let result = change(&mut trust);
        if trust != before {
            self.store.writes.store(truster.key(&[actor, &domain]), &Record { actor: actor.clone(), domain, trust });
            match truster {
                Truster::Hive if is_new => self.ledger.standing.account_mut(actor).trusted_in += 1,
                Truster::Agent(agent) if is_new => self.ledger.standing.account_mut(agent).trusts += 1,
                _ => {}
            }
        }
        Ok(result)
    }
}
