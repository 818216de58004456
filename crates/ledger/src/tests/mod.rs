//! The ledger through its public face: signed envelopes in, and what a reader sees out.

mod governance;
mod hive;
mod merit;
mod outcomes;
mod rounds;
mod trust;
mod weights;
