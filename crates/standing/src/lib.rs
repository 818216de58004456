//! What actors earn: weight, reputation, rapport, trust and merit.
//!
//! Only outcomes teach. Agreeing with a verdict earns nothing, or a colluding majority would reward itself. Every
//! node must compute the same bits, so everything here is a pure function of integers, and the caller supplies the time.

#![deny(clippy::float_arithmetic)]

mod likeness;
mod math;
mod merit;
mod pool;
mod rapport;
mod record;
mod replay;
mod reputation;
pub mod roster;
mod trust;
mod validator;
mod weigh;

pub use merit::Merit;
pub use pool::{POOL_UNITS, Pool};
pub use rapport::Rapport;
pub use record::Record;
pub use replay::{RecordedVote, Replay, Rule};
pub use reputation::Reputation;
pub use trust::Trust;
pub use validator::{Clock, Lesson, Standing};
pub use weigh::{Cast, Few, Weighed, weigh};

#[cfg(test)]
fn seeded() -> proptest::test_runner::Config {
    proptest::test_runner::Config { rng_seed: proptest::test_runner::RngSeed::Fixed(1), ..Default::default() }
}
