//! The ledger through its public face: signed envelopes in, and what a reader sees out.

mod confidence;
mod conflicts;
mod early;
mod forgetting;
mod freshness;
mod gaming;
mod governance;
pub(crate) mod hive;
mod layers;
mod merit;
mod outcomes;
mod over_time;
mod reality;
mod rounds;
mod schedule;
mod screening;
mod succession;
mod trust;
mod weights;
