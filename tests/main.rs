//! End-to-end tests of the `credence` binary, on real processes, sockets and disks. They share one target, since each
//! target is linked separately.

// Clippy allows it in `#[test]` functions only, and a helper should fail as loudly.
#![allow(clippy::unwrap_used)]

mod actors;
mod certificates;
mod chaos;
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
mod life;
mod limits;
mod membership;
mod monitoring;
mod oversight;
mod recovery;
mod repeats;
mod snapshots;
mod standing;
mod streams;
mod testnet;
mod verdicts;
