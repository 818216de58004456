//! Each envelope takes effect at most once. It is remembered until it expires: within an hour, or 25 for a
//! peer hive's.

use std::time::Duration;

use credence_protocol::{Digest, Refusal, RefusalCode, Timestamp};
use credence_store::{StoreError, View};

use super::{Table, Writer};
use crate::fault::Fault;
use crate::tables::{self, Key, Keys};

/// A sweep opens a cursor on the store, which is too dear for every block.
const SWEEP_EVERY: Duration = Duration::from_secs(10);
/// It bounds a block's work, and still clears 400 envelopes a second.
const SWEEP_AT_MOST: usize = 4096;

fn key(expires: Timestamp, digest: &[u8]) -> Key<Table> {
    Table::Seen.nth_at(expires.millis().unsigned_abs(), digest)
}

pub(crate) fn has_seen(view: &dyn View, digest: &Digest, expires: Timestamp) -> Result<bool, StoreError> {
    Ok(view.get(&key(expires, &digest.0))?.is_some())
}

impl Writer<'_> {
    pub(crate) fn admit_once(&mut self, digest: &Digest, expires: Timestamp) -> Result<(), Fault> {
        Refusal::unless(!has_seen(&self.store, digest, expires)?, RefusalCode::Replayed, || {
            "this envelope has already taken effect: to repeat its commands, sign them with a new nonce".into()
        })?;
        self.remember_envelope(digest, expires);
        Ok(())
    }

    pub(crate) fn remember_envelope(&mut self, digest: &Digest, expires: Timestamp) {
        self.store.put(key(expires, &digest.0), &());
    }

    pub(super) fn forget_expired_envelopes(&mut self) -> Result<(), StoreError> {
        let (swept, now) = (self.state.swept, self.now());
        if now.since(swept) < SWEEP_EVERY {
            return Ok(());
        }
        // Starting where the last sweep ended spares the store a walk over what it deleted.
        let expired = Table::Seen.range::<()>(&self.store, (&key(swept, &[]), &key(now, &[])), SWEEP_AT_MOST)?;
        self.state.swept = match expired.get(SWEEP_AT_MOST - 1) {
            Some((last, ())) => Timestamp::from_millis(tables::number(last)?.cast_signed()),
            None => now,
        };
        expired.into_iter().for_each(|(key, ())| self.store.delete(key));
        Ok(())
    }
}
