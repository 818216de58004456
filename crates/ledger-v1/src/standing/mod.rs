//! What actors earn: weight, reputation, rapport, trust and merit.
//!
//! Only outcomes teach. Agreeing with a verdict earns nothing, or a colluding majority would reward itself. Every
//! node must compute the same bits, so everything here is a pure function of integers, and the caller supplies the time.

mod likeness;
mod math;
mod merit;
mod pool;
mod rapport;
mod record;
mod reputation;
mod trust;
mod validator;
mod weigh;

pub use merit::Merit;
pub use pool::Pool;
pub use rapport::Rapport;
pub use record::Record;
pub use reputation::Reputation;
pub use trust::Trust;
pub use validator::{Clock, Lesson, Standing};
pub use weigh::{Cast, Few, weigh};
