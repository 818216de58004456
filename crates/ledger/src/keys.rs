//! The layout of the store: one byte names a table, and the rest is the key within it. Numbers are big-endian, so
//! that they sort.

use std::ops::Range;

use credence_protocol::kv::{self, StoreError, View};
use serde::de::DeserializeOwned;

/// The keys whose values are the same on every node at a given height: what a snapshot holds.
pub const REPLICATED: Range<&[u8]> = &[0]..&[Table::Certified as u8];

/// The discriminants are stored, so they never change.
#[derive(Clone, Copy)]
#[repr(u8)]
pub(crate) enum Table {
    Format = 0,
    Head = 1,
    Policy = 2,
    Membership = 3,
    /// By name.
    Actors = 4,
    /// By proposal id: those that wait for admins, and those that took effect.
    Proposals = 5,
    Enacted = 6,
    /// By node key.
    Equivocations = 7,
    /// By expiry and digest: envelopes that took effect.
    Seen = 8,
    /// By agent: beliefs sent in the current minute.
    Usage = 9,
    /// By validator: since when it has not answered.
    Absences = 10,
    /// By belief number / 64: a bit for each belief with an open round.
    Open = 11,
    /// From a belief's id to its number. The large tables are keyed by number, so that their writes are sequential.
    Numbers = 12,
    /// By belief number.
    Beliefs = 13,
    Statements = 14,
    /// By belief number and sponsor: tags and evidence.
    Attachments = 15,
    /// By text id: the beliefs with that text that stand contradicted.
    Disputes = 16,
    /// By scope and domain: the confidences claimed there.
    Spreads = 17,
    /// By the hash of a scope, subject and single-valued predicate: the claims that may hold it.
    Claims = 18,
    /// By priority, time and belief number / 64: a bit for each belief that is due a round then.
    Due = 19,
    Surveys = 20,
    /// By page of belief numbers: each one's status and confidence.
    Marks = 21,
    /// By belief number: whether its text is gone. And how often that has changed.
    Forgotten = 22,
    Erasures = 23,
    /// By validator: about when it last answered.
    Answered = 24,
    /// By page of belief numbers and agent: a bit for each belief that it backs.
    Backed = 30,
    /// By belief number: when an unchecked belief was the current one.
    Tenures = 31,
    /// By actor: what outcomes and admins have settled about it.
    Accounts = 32,
    Clock = 33,
    Seasons = 34,
    /// By belief number: what its outcome taught. With a suffix: oracles' reports that are no outcome yet.
    Inquiries = 35,
    /// By truster, actor and domain.
    Trust = 36,
    /// By digest: reports that took effect.
    Reports = 37,
    /// By actor: its reputation over time.
    Reputations = 38,
    /// By peer number: what is held about it, its pinned network, and the evidence of its fork.
    Peers = 0x80,
    Pins = 0x81,
    Forks = 0x82,
    /// By peer number and sequence: dispatches that lack a receipt.
    Outbox = 0x83,
    /// By belief number: what peers have to do with it.
    Dossiers = 0x84,
    /// By belief number, highest first.
    Disagreements = 0x85,
    /// Beliefs in the order in which they became fit to share. The bare key holds how many.
    Shareable = 0x86,
    /// By peer number, actor and domain.
    TrustStatements = 0x87,
    /// By peer number, direction and request: requests for authority. By digest: the keys of this hive's.
    Petitions = 0x88,
    Petitioned = 0x89,
    /// How many cases, seals and lots there are.
    Desk = 0x90,
    /// By kind.
    Panels = 0x91,
    /// From a case's id to its number.
    CaseNumbers = 0x92,
    /// By case number: its record, its agent's request, and whether it waits for a person.
    Cases = 0x93,
    Requests = 0x94,
    Queue = 0x95,
    /// By time and case number.
    Alarms = 0x96,
    /// By belief id: its pending case.
    Watched = 0x97,
    /// By sampler and number.
    Lots = 0x98,
    /// By digest: decoys that are not opened.
    Seals = 0x99,
    /// By figure and name: running totals. By reviewer: their latest results.
    Figures = 0x9a,
    Series = 0x9b,
    /// By the index of the last of a run of leaves.
    Leaves = 0xe0,
    /// By level and index: roots of the log's larger subtrees.
    Subtrees = 0xe1,
    /// The rest differ between nodes, which each collect their own quorum of signatures.
    Certified = 0xf0,
    /// By epoch: its last checkpoint.
    EpochEnds = 0xf1,
}

impl Table {
    /// The key of a table that has one value, which is also where any table starts.
    pub fn key(self) -> [u8; 1] {
        [self as u8]
    }

    /// The first key after the table.
    pub fn end(self) -> [u8; 1] {
        [self as u8 + 1]
    }

    pub fn at(self, key: impl AsRef<[u8]>) -> kv::Key {
        kv::key(&[&self.key(), key.as_ref()])
    }

    pub fn nth(self, number: u64) -> kv::Key {
        self.at(number.to_be_bytes())
    }

    pub fn nth_at(self, number: u64, key: impl AsRef<[u8]>) -> kv::Key {
        kv::key(&[&self.key(), number.to_be_bytes().as_slice(), key.as_ref()])
    }

    /// Every row, for tables of bounded size.
    pub fn rows<T: DeserializeOwned>(self, view: &dyn View) -> Result<Vec<(Vec<u8>, T)>, StoreError> {
        kv::load_range(view, &self.key(), &self.end(), usize::MAX)
    }

    pub fn values<T: DeserializeOwned>(self, view: &dyn View) -> Result<Vec<T>, StoreError> {
        Ok(self.rows(view)?.into_iter().map(|(_, value)| value).collect())
    }
}

/// The number in a key made by [`Table::nth`] or [`Table::nth_at`].
pub(crate) fn number(key: &[u8]) -> Result<u64, StoreError> {
    let bytes =
        key.get(1..).and_then(<[u8]>::first_chunk).ok_or_else(|| StoreError::Damaged("a key is cut short".into()))?;
    Ok(u64::from_be_bytes(*bytes))
}

/// Reads a value that another one refers to.
pub(crate) fn required<T: DeserializeOwned>(view: &dyn View, key: &[u8]) -> Result<T, StoreError> {
    kv::load(view, key)?.ok_or_else(|| StoreError::Damaged(format!("the value at key {key:02x?} is missing")))
}
