//! End-to-end tests of the `credence` binary, on real processes, sockets and disks. They share one target, since each
//! target is linked separately.

// Clippy allows it in `#[test]` functions only, and a helper should fail as loudly.
#![allow(clippy::unwrap_used)]

mod actors;
mod certificates;
mod crashes;
mod deployment;
mod files;
mod guided;
mod harness;
mod judges;
mod repeats;
mod streams;
mod testnet;
mod verdicts;
