//! The keys and the genesis of a simulated hive.

use std::sync::{LazyLock, OnceLock};

use credence_protocol::{
    Actor, Genesis, Grant, Member, Membership, Name, Network, Policy, RULES, Role, SecretKey, Timestamp, ValidatorKind,
    ValidatorProfile,
};

/// The most nodes that a hive is founded with.
pub const FOUNDERS: usize = 10;

#[derive(Clone, Copy)]
pub enum Holder {
    Node(usize),
    /// The one that this founder hosts.
    Validator(usize),
    Agent,
    Admin,
}

/// Deriving a key costs as much as signing, so all runs share them.
pub fn key(holder: Holder) -> &'static SecretKey {
    static KEYS: LazyLock<Vec<SecretKey>> =
        LazyLock::new(|| (0..64).map(|seed| SecretKey::from_seed([seed; 32])).collect());
    &KEYS[match holder {
        Holder::Node(number) => number,
        Holder::Validator(number) => 32 + number,
        Holder::Agent => 62,
        Holder::Admin => 63,
    }]
}

pub fn name(kind: &str, number: usize) -> Name {
    Name::new(&format!("{kind}{number}")).expect("a word and a number make a name")
}

/// The wall clock when a run starts.
pub fn dawn() -> Timestamp {
    Timestamp::from_millis(1_800_000_000_000)
}

pub fn member(number: usize) -> Member {
    let (name, address) = (name("node", number), name("host:", 7000 + number));
    Member { owner: name.clone(), name, key: key(Holder::Node(number)).public(), address }
}

pub fn agent() -> Actor {
    Actor { key: Some(key(Holder::Agent).public()), ..Actor::new(name("agent", 0), Role::Agent) }
}

/// A hive whose nodes each host a validator, with one agent and one admin.
pub fn network(founders: usize, deadline_seconds: u32) -> &'static Network {
    static NETWORKS: [[OnceLock<Network>; 5]; FOUNDERS + 1] = [const { [const { OnceLock::new() }; 5] }; FOUNDERS + 1];
    NETWORKS[founders][deadline_seconds as usize].get_or_init(|| {
        let validator = |number| {
            let host = Some(name("node", number));
            let profile = ValidatorProfile { kind: ValidatorKind::Reality, domains: Grant::All, capacity: 64, host };
            let (owner, key) = (name("node", number), Some(key(Holder::Validator(number)).public()));
            Actor { owner, key, validator: Some(profile), ..Actor::new(name("validator", number), Role::Validator) }
        };
        let admin = Actor { key: Some(key(Holder::Admin).public()), ..Actor::new(name("admin", 0), Role::Admin) };
        let genesis = Genesis {
            created: dawn(),
            membership: Membership { epoch: 0, rules: RULES, members: (0..founders).map(member).collect() },
            policy: Policy { approvals: 1, deadline_seconds, ..Policy::for_nodes(founders) },
            actors: (0..founders).map(validator).chain([agent(), admin]).collect(),
        };
        Network::found(&genesis).expect("this genesis is sound")
    })
}
