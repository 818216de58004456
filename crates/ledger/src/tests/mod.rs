//! The ledger through its public face: signed envelopes in, and what a reader sees out.

mod hive;
mod merit;
mod outcomes;
mod trust;
mod weights;
