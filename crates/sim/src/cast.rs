//! The keys and the genesis of a simulated hive.

use std::collections::BTreeMap;
use std::sync::{LazyLock, Mutex};

use credence_protocol::{
    Actor, FORMAT, Genesis, Grant, Member, Membership, Name, Network, Policy, RULES, Role, SecretKey, Timestamp, Token,
    ValidatorKind, ValidatorProfile,
};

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
    let token = Some(Token { hash: Token::hash_of("secret"), nodes: Grant::All });
    Actor { key: Some(key(Holder::Agent).public()), token, ..Actor::new(name("agent", 0), Role::Agent) }
}

/// It reviews cases too.
pub fn admin() -> Actor {
    let (key, roles) = (Some(key(Holder::Admin).public()), [Role::Admin, Role::Reviewer].into());
    Actor { key, roles, scopes: Grant::All, ..Actor::new(name("admin", 0), Role::Admin) }
}

/// A hive whose nodes each host a validator, with one agent and one admin.
pub fn network(founders: usize, deadline_seconds: u32) -> &'static Network {
    network_under(RULES, founders, deadline_seconds)
}

/// The same, founded under any version of the rules.
pub fn network_under(rules: u32, founders: usize, deadline_seconds: u32) -> &'static Network {
    static NETWORKS: Mutex<BTreeMap<(u32, usize, u32), &Network>> = Mutex::new(BTreeMap::new());
    let mut networks = NETWORKS.lock().expect("founding a hive does not panic");
    networks.entry((rules, founders, deadline_seconds)).or_insert_with(|| {
        let validator = |number| {
            let host = Some(name("node", number));
            let profile = ValidatorProfile { kind: ValidatorKind::Reality, domains: Grant::All, capacity: 64, host };
            let (owner, key) = (name("node", number), Some(key(Holder::Validator(number)).public()));
            Actor { owner, key, validator: Some(profile), ..Actor::new(name("validator", number), Role::Validator) }
        };
        let genesis = Genesis {
            created: dawn(),
            membership: Membership { epoch: 0, rules, members: (0..founders).map(member).collect() },
            policy: Policy { approvals: 1, deadline_seconds, ..Policy::for_nodes(founders) },
            actors: (0..founders).map(validator).chain([agent(), admin()]).collect(),
        };
        let mut file = serde_json::json!({"format": FORMAT, "genesis": genesis, "changes": []});
        if rules == 1
            && let Some(policy) = file["genesis"]["policy"].as_object_mut()
        {
            // Version 1 has no such setting.
            policy.remove("fixed");
        }
        Box::leak(Box::new(Network::parse(file.to_string().as_bytes()).expect("this genesis is sound")))
    })
}
