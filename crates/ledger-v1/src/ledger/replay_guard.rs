//! Each envelope takes effect at most once. It is remembered until it expires: within an hour, or 25 for a
//! peer hive's.

use std::time::Duration;

use crate::protocol::kv::{self, StoreError, View};
use crate::protocol::{Digest, Refusal, RefusalCode, Timestamp};

use crate::ledger::execution::{Execution, Fault};
use crate::ledger::keys::{self, Table};

const SWEEP_EVERY: Duration = Duration::from_secs(10);
const SWEEP_AT_MOST: usize = 4096;

fn key(expires: Timestamp, digest: &[u8]) -> kv::Key {
    Table::Seen.nth_at(expires.millis().unsigned_abs(), digest)
}

pub(crate) fn has_seen(view: &dyn View, digest: &Digest, expires: Timestamp) -> Result<bool, StoreError> {
    Ok(view.get(&key(expires, &digest.0))?.is_some())
}

impl Execution<'_> {
    pub(crate) fn admit_once(&mut self, digest: &Digest, expires: Timestamp) -> Result<(), Fault> {
        let key = key(expires, &digest.0);
        Refusal::unless(self.store.get(&key)?.is_none(), RefusalCode::Replayed, || {
            "this envelope has already taken effect: to repeat its commands, sign them with a new nonce".into()
        })?;
        self.store.writes.store(key, &());
        Ok(())
    }

    pub(crate) fn forget_expired_envelopes(&mut self) -> Result<(), StoreError> {
        let (swept, now) = (self.ledger.head.swept, self.now());
        if now.since(swept) < SWEEP_EVERY {
            return Ok(());
        }
        // Starting where the last sweep ended spares the store a walk over what it deleted.
        let expired = kv::load_range::<()>(&self.store, &key(swept, &[]), &key(now, &[]), SWEEP_AT_MOST)?;
        self.ledger.head.swept = match expired.get(SWEEP_AT_MOST - 1) {
            Some((last, ())) => Timestamp::from_millis(keys::number(last)?.cast_signed()),
            None => now,
        };
        expired.into_iter().for_each(|(key, ())| self.store.writes.delete(key));
        Ok(())
    }
}
