//! End-to-end tests of the `credence` binary, on real processes, sockets and disks. They share one target, since each
//! target is linked separately.

// Clippy allows it in `#[test]` functions only, and a helper should fail as loudly.
#![allow(clippy::unwrap_used)]

mod actors;
mod certificates;
mod chaos;
mod check;
mod conformance;
mod crashes;
mod credentials;
mod deployment;
mod documents;
mod erasure;
mod federation;
mod files;
mod governance;
mod guided;
mod harness;
mod import;
mod judges;
mod language;
mod layers;
mod life;
mod limits;
mod lists;
mod membership;
mod monitoring;
mod oversight;
mod recall;
mod recovery;
mod repeats;
mod rules;
mod signing;
mod snapshots;
mod sources;
mod sql;
mod standing;
mod streams;
mod testnet;
mod upgrade;
mod verdicts;
mod webhooks;
mod wording;
