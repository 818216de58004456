//! Peers' messages into a running node. Every peer may lie, so the node may halt, but it must not panic.
//!
//! An input is a run of frames: a byte of flags, a delay, a two-byte length, and a message or gossip in the codec.

use std::collections::BTreeSet;
use std::sync::LazyLock;
use std::time::Duration;

use credence_engine::{Action, Engine};
use credence_pbft::Message;
use credence_pbft::limits::MESSAGE_BYTES;
use credence_protocol::codec;
use credence_sim::{Adversary, Attack, Host, Packet, Payload, Scenario, Sighting, cast};

/// A backup at first, and the primary after one view change.
const VICTIM: usize = 1;
/// The sender. Those above 3 are strangers.
const SENDER: u8 = 0b111;
const GOSSIP: u8 = 1 << 3;
/// Signs the message with the sender's key, so that a mutation gets past that check.
const SIGN: u8 = 1 << 4;
/// Opens the node again from its disks first.
const RESTART: u8 = 0b111 << 5;
const DELAY_UNIT: Duration = Duration::from_millis(10);
const EXAMPLE_BYTES: usize = 16 << 10;

/// Schedules of one and the same hive, whose votes carry the cheap signatures that a fuzzer can forge.
fn scenarios() -> impl Iterator<Item = Scenario> {
    (0..).map(Scenario::from_seed).filter(|it| it.founders == 4 && it.deadline_seconds == 2 && !it.real_signatures)
}

pub fn run(mut input: &[u8]) -> bool {
    static SCENARIO: LazyLock<Option<Scenario>> = LazyLock::new(|| scenarios().find(|it| it.faulty.is_empty()));
    let scenario = SCENARIO.as_ref().expect("the search ends only when it finds one");
    let (mut host, mut time, mut decoded) = (Host::new(scenario, VICTIM, Some(VICTIM), 0), Duration::ZERO, false);
    while let Some(([flags, delay, low, high], rest)) = input.split_first_chunk().map(|(head, rest)| (*head, rest)) {
        let (bytes, rest) = rest.split_at(usize::from(u16::from_le_bytes([low, high])).min(rest.len()));
        (input, time) = (rest, time + DELAY_UNIT * delay.into());
        if host.engine.is_none() || flags & RESTART == RESTART {
            let now = host.now(time);
            let opened = Engine::open(host.config.clone(), cast::network(4, 2), &mut host.disks, now);
            host.engine = Some(opened.expect("a node can always read what it wrote").into());
        }
        let sender = Host::new(scenario, (flags & SENDER).into(), None, 0).config.consensus;
        let forger = Adversary::new(Attack::Mutate, sender.hive, sender.key.clone(), 0);
        let payload = match flags & (GOSSIP | SIGN) {
            0 => codec::decode(bytes).map(Payload::Direct),
            SIGN => codec::decode(bytes).map(|message| Payload::Direct(forger.signed(message))),
            _ => codec::decode(bytes).map(Payload::Gossip),
        };
        if let Ok(payload) = payload {
            host.take(sender.key.public(), payload, time);
            decoded = true;
        }
        if !step(&mut host, time) {
            break;
        }
    }
    decoded
}

/// Returns whether the node is still running.
fn step(host: &mut Host, time: Duration) -> bool {
    let now = host.now(time);
    let check = |action| {
        if let Action::Send(_, message) = action {
            let bytes = codec::encode(&message);
            assert!(bytes.len() <= MESSAGE_BYTES && codec::decode::<Message>(&bytes).is_ok_and(|read| read == message));
        }
    };
    host.engine.as_mut().is_some_and(|engine| engine.step(&mut host.disks, now, check).is_ok())
}

/// What one node heard in some simulated runs, each message once.
pub fn examples() -> Vec<Vec<u8>> {
    let record = |scenario: Scenario| {
        let (mut input, mut seen, mut last) = (Vec::new(), BTreeSet::new(), Duration::ZERO);
        let mut listen = |time: Duration, sighting: Sighting<'_>| {
            let Sighting::Delivery(Packet { from, to, payload }) = sighting else { return };
            let (flags, bytes) = match payload {
                Payload::Direct(Message::Heartbeat(beat)) if seen.len() > 8 && beat.view == 0 => return,
                Payload::Direct(message) if *to == VICTIM => (*from as u8 | SIGN, codec::encode(message)),
                // The victim's own envelopes come back to it from a peer, since nobody submits them here.
                Payload::Gossip(gossip) if *to == VICTIM || *from == VICTIM => (GOSSIP, codec::encode(gossip)),
                _ => return,
            };
            if input.len() + bytes.len() <= EXAMPLE_BYTES && seen.insert((flags, bytes.clone())) {
                let delay = ((time - last).as_millis() / DELAY_UNIT.as_millis()).min(255) as u8;
                last += DELAY_UNIT * delay.into();
                input.extend([flags, delay].into_iter().chain((bytes.len() as u16).to_le_bytes()).chain(bytes));
            }
        };
        credence_sim::run(&scenario, Some(&mut listen)).expect("the simulator's own tests run these seeds");
        input
    };
    scenarios().take(32).map(record).filter(|input| !input.is_empty()).collect()
}
