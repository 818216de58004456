//! Closed by default: who is turned away, at the API and at the peer port.

use std::collections::BTreeSet;
use std::time::Duration;

use credence_client::{Credential, now};
use credence_protocol::{Change, Command, Contents, Digest, Dsse, Envelope, Name, Role, SecretKey, SignedRead};
use futures::StreamExt;
use libp2p::swarm::SwarmEvent;
use libp2p::{Multiaddr, Swarm, SwarmBuilder, gossipsub, identity, noise, tcp, yamux};
use reqwest::Method;
use serde_json::{Value, json};

use crate::harness::{Hive, LIMIT, belief};

/// The routes that take no `Authorization`. Every other route in the OpenAPI document is tested, with no need to list it.
const WITHOUT_HEADER: &[&str] = &["/livez", "/openapi.json", "/readyz", "/v1/envelopes"];

/// Reads that need more than a credential, with the role that they need.
const NEEDS_ROLE: &[(&str, Role)] = &[
    ("/v1/assignments", Role::Validator),
    ("/v1/federation/discovery", Role::Admin),
    ("/v1/federation/invitation", Role::Admin),
    ("/v1/proposals", Role::Admin),
    ("/v1/registry", Role::Admin),
    ("/v1/registry/agent", Role::Admin),
    ("/v1/snapshot", Role::Admin),
    ("/v1/telemetry", Role::Admin),
];

struct Door {
    hive: Hive,
    http: reqwest::Client,
    id: Digest,
}

impl Door {
    fn new() -> Self {
        let hive = Hive::up("--nodes 1");
        Self { http: hive.http_client(), id: hive.testnet().client().unwrap().hive_id(), hive }
    }

    /// Every path that the node serves, with its variable parts filled in.
    async fn routes(&self) -> BTreeSet<String> {
        let response = self.http.get(self.hive.url(0, "/openapi.json")).send().await.unwrap();
        let document: Value = response.json().await.unwrap();
        let fill = |part: &str| if part.starts_with('{') { Digest::ZERO.to_string() } else { part.into() };
        let paths = document["paths"].as_object().unwrap().keys();
        paths.map(|path| path.split('/').map(fill).collect::<Vec<_>>().join("/")).collect()
    }

    fn credential(&self, name: &str) -> Credential {
        self.hive.testnet().folder().credential(&Name::new(name).unwrap()).unwrap()
    }

    fn key(&self, name: &str) -> SecretKey {
        let Credential::Key(key) = self.credential(name) else { panic!("{name} has no key") };
        *key
    }

    fn header(&self, name: &str, path: &str) -> String {
        match self.credential(name) {
            Credential::Token(token) => format!("Bearer {token}"),
            Credential::Key(key) => SignedRead::sign(&key, &self.id, path, now() + LIMIT).to_string(),
        }
    }

    async fn revoke(&self, name: &str) {
        let (name, admin) = (Name::new(name).unwrap(), Name::new("admin").unwrap());
        let admin = self.hive.testnet().folder().client(Some(&admin)).unwrap();
        admin.approve(name.clone(), Change::RevokeActor { name }).await.unwrap();
    }

    async fn knock(&self, method: Method, path: &str, headers: &[(&str, &str)]) -> u16 {
        let request = self.http.request(method, self.hive.url(0, path));
        let request = headers.iter().fold(request, |request, (name, value)| request.header(*name, *value));
        request.send().await.unwrap().status().as_u16()
    }

    async fn deliver(&self, envelope: &Envelope) -> (u16, Value) {
        let response = self.http.post(self.hive.url(0, "/v1/envelopes")).json(&Dsse::from(envelope)).send().await;
        let response = response.unwrap();
        (response.status().as_u16(), response.json().await.unwrap())
    }

    fn envelope(&self, key: &SecretKey, command: &Command) -> Envelope {
        Envelope::sign(key, &Contents { hive: self.id, expires: now() + LIMIT, nonce: 1, commands: [command] })
    }
}

#[tokio::test]
async fn every_route_refuses_a_missing_wrong_or_revoked_credential() {
    let door = Door::new();
    for (name, kind) in [("kim", "--token"), ("lee", "--key --role agent,admin")] {
        door.hive.run(&format!("actor add {name} {kind}")).exits(0);
        assert_eq!(
            door.knock(Method::GET, "/v1/status", &[("authorization", &door.header(name, "/v1/status"))]).await,
            200
        );
        door.revoke(name).await;
    }
    let routes = door.routes().await;
    assert!(routes.contains("/metrics") && routes.contains("/v1/beliefs"), "{routes:?}");
    for path in routes.iter().filter(|path| !WITHOUT_HEADER.contains(&path.as_str())) {
        let signed = |key, hive, expires| SignedRead::sign(key, hive, path, expires).to_string();
        let (admin, stranger) = (door.key("admin"), credence_secrets::new_key());
        let headers = [
            ("none", None),
            ("an unknown token", Some(format!("Bearer {}", credence_secrets::new_token()))),
            ("an unknown key", Some(signed(&stranger, &door.id, now() + LIMIT))),
            ("a revoked token", Some(door.header("kim", path))),
            ("a revoked key", Some(door.header("lee", path))),
            ("a signature for another path", Some(door.header("admin", "/elsewhere"))),
            ("a signature for another hive", Some(signed(&admin, &Digest::ZERO, now() + LIMIT))),
            ("an expired signature", Some(signed(&admin, &door.id, now() - LIMIT))),
        ];
        for (credential, header) in &headers {
            let headers: Vec<_> = header.iter().map(|value| ("authorization", value.as_str())).collect();
            let mut statuses = BTreeSet::new();
            for method in [Method::GET, Method::POST, Method::PUT, Method::DELETE] {
                statuses.insert(door.knock(method, path, &headers).await);
            }
            statuses.remove(&405);
            assert_eq!(statuses, [401].into(), "{path} with {credential}");
        }
    }

    let genuine = door.envelope(&door.key("admin"), &Command::Tick);
    let forged = Envelope::from_parts(
        genuine.signer(),
        credence_secrets::new_key().sign(b""),
        genuine.payload().to_vec().into(),
    );
    for envelope in [
        door.envelope(&door.key("lee"), &Command::Tick),
        door.envelope(&credence_secrets::new_key(), &Command::Tick),
        forged,
    ] {
        assert_eq!(door.deliver(&envelope).await.0, 401);
    }
}

#[tokio::test]
async fn a_credential_of_the_wrong_role_is_refused() {
    let door = Door::new();
    door.hive.run("actor add kim").exits(0);
    door.hive.run("actor add lee --key").exits(0);
    door.hive.run("actor add validator --role validator").exits(0);
    for (path, role) in NEEDS_ROLE {
        for name in ["kim", "lee", "validator", "oracle", "reviewer", "admin"] {
            let status = door.knock(Method::GET, path, &[("authorization", &door.header(name, path))]).await;
            // With the role, it may still find that the hive has no snapshot or no federation.
            let is_right = if name == role.to_string() { ![401, 403].contains(&status) } else { status == 403 };
            assert!(is_right, "{path} as {name}: {status}");
        }
    }

    let (id, lee) = (Digest::ZERO, door.key("lee"));
    let commands = [
        json!({"seal": {"belief": id, "round": 1, "seal": id}}),
        json!({"resolve": {"belief": id, "truth": true}}),
        json!({"approve": {"key": "a", "change": {"revoke-actor": {"name": "kim"}}}}),
        json!({"on-behalf": {"agent": "agent", "command": {"submit": {"content": belief(0)}}}}),
        json!({"timeout": []}),
    ];
    let Credential::Token(token) = door.credential("kim") else { panic!("kim has no token") };
    for command in commands {
        let (_, delivery) = door.deliver(&door.envelope(&lee, &serde_json::from_value(command.clone()).unwrap())).await;
        assert_eq!(delivery["receipts"][0]["code"], "forbidden", "{command}: {delivery}");
        assert_eq!(door.hive.http(0, &token, "/v1/commands", Some(command.clone())).await.0, 403, "{command}");
    }
}

#[tokio::test]
async fn a_web_page_cannot_call_a_node() {
    let door = Door::new();
    let (token, own) = (door.header("agent", ""), door.hive.url(0, ""));
    let cases = [
        (("host", "localhost:7400"), 200),
        (("origin", own.as_str()), 200),
        (("host", "rebound.example"), 403),
        (("host", "localhost.rebound.example"), 403),
        (("origin", "https://other.example"), 403),
        (("origin", "http://127.0.0.1:1"), 403),
        (("origin", "null"), 403),
    ];
    for (header, expected) in cases {
        for path in ["/v1/status", "/livez"] {
            assert_eq!(
                door.knock(Method::GET, path, &[("authorization", &token), header]).await,
                expected,
                "{header:?}"
            );
        }
    }
}

/// A bare libp2p peer that subscribes to the hive's topic.
fn listener(key: &SecretKey) -> Swarm<gossipsub::Behaviour> {
    let mut config = gossipsub::ConfigBuilder::default();
    config.validation_mode(gossipsub::ValidationMode::Anonymous).message_id_fn(|message| message.data.clone().into());
    let config = config.build();
    let mut gossip = gossipsub::Behaviour::new(gossipsub::MessageAuthenticity::Anonymous, config.unwrap()).unwrap();
    gossip.subscribe(&gossipsub::IdentTopic::new(format!("credence/envelopes/{}", credence_protocol::RULES))).unwrap();
    let builder = SwarmBuilder::with_existing_identity(identity::Keypair::ed25519_from_bytes(key.seed()).unwrap());
    let builder = builder.with_tokio().with_tcp(tcp::Config::default(), noise::Config::new, yamux::Config::default);
    builder.unwrap().with_behaviour(|_| gossip).unwrap().build()
}

#[tokio::test]
async fn a_non_member_gets_no_gossip() {
    let hive = Hive::up("");
    // The same listener under a member's key shows that there was gossip to get.
    hive.run("testnet kill 3").exits(0);
    let mut member = listener(&credence_secrets::read_key(&hive.path(".credence/node3/node.key")).unwrap());
    let mut stranger = listener(&credence_secrets::new_key());
    let address: Multiaddr = format!("/ip4/127.0.0.1/tcp/{}", hive.ports.peer(0).port()).parse().unwrap();
    let (token, mut dials) = (hive.testnet().token().to_owned(), tokio::time::interval(Duration::from_millis(200)));
    let mut traffic = std::pin::pin!(async {
        for number in 0.. {
            hive.http(0, &token, "/v1/beliefs", Some(json!({"content": belief(number)}))).await;
        }
    });
    let (mut heard, mut shut_out, deadline) = (0, 0, tokio::time::Instant::now() + LIMIT);
    while heard < 10 || shut_out < 3 {
        tokio::select! {
            () = &mut traffic => {}
            at = dials.tick() => {
                assert!(at < deadline, "the member heard {heard} times, and the stranger was shut out {shut_out}");
                for swarm in [&mut member, &mut stranger].into_iter().filter(|it| it.connected_peers().count() == 0) {
                    swarm.dial(address.clone()).unwrap();
                }
            }
            event = member.select_next_some() => {
                heard += usize::from(matches!(event, SwarmEvent::Behaviour(gossipsub::Event::Message { .. })));
            }
            event = stranger.select_next_some() => match event {
                SwarmEvent::Behaviour(gossipsub::Event::Message { .. } | gossipsub::Event::Subscribed { .. }) => {
                    panic!("a stranger heard {event:?}")
                }
                SwarmEvent::ConnectionClosed { .. } | SwarmEvent::OutgoingConnectionError { .. } => shut_out += 1,
                _ => {}
            },
        }
    }
}
