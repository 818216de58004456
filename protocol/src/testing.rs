//! Keys and hives for this crate's tests.

use std::ops::Range;

use crate::{Genesis, Member, Membership, Name, Network, Policy, SecretKey, Timestamp};

pub fn key(seed: u8) -> SecretKey {
    SecretKey::from_seed([seed; 32])
}

pub fn name(text: &str) -> Name {
    Name::new(text).unwrap()
}

pub fn membership(epoch: u64, seeds: Range<u8>) -> Membership {
    let member = |seed| Member {
        name: name(&format!("node{seed}")),
        owner: name(&format!("owner{seed}")),
        key: key(seed).public(),
        address: name(&format!("host{seed}:7500")),
    };
    Membership { epoch, rules: crate::RULES, members: seeds.map(member).collect() }
}

pub fn network(seeds: Range<u8>) -> Network {
    let policy = Policy::for_nodes(seeds.len());
    Network::found(&Genesis { created: Timestamp::ZERO, membership: membership(0, seeds), policy, actors: vec![] })
        .unwrap()
}
