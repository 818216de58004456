//! Packets in flight, and what befalls them.

use std::cmp::Reverse;
use std::collections::BinaryHeap;
use std::time::Duration;

use credence_pbft::{Gossip, Message};

use crate::dice::Dice;
use crate::scenario::Weather;

#[derive(Clone, Debug)]
pub enum Payload {
    Direct(Message),
    Gossip(Gossip),
}

pub struct Packet {
    pub from: usize,
    pub to: usize,
    pub payload: Payload,
}

/// Sets of hosts and of kinds of message, as bits.
pub struct Cut {
    pub from: u32,
    pub to: u32,
    pub kinds: u32,
    /// Narrows it to the votes and view changes of one view.
    pub view: Option<u64>,
    pub until: Duration,
}

pub struct Wires {
    pub weather: Weather,
    /// What every packet takes, beyond the weather's delay.
    pub distance: Duration,
    pub cuts: Vec<Cut>,
    /// Arrival times, each with its packet's place in `packets`.
    arrivals: BinaryHeap<Reverse<(Duration, usize)>>,
    packets: Vec<Option<Packet>>,
    free: Vec<usize>,
}

impl Wires {
    pub fn new(weather: Weather) -> Self {
        Self {
            weather,
            distance: Duration::ZERO,
            cuts: Vec::new(),
            arrivals: BinaryHeap::new(),
            packets: Vec::new(),
            free: Vec::new(),
        }
    }

    /// Separates two sets of hosts in both directions.
    pub fn part(&mut self, one: u32, other: u32, until: Duration) {
        self.cuts.extend([(one, other), (other, one)].map(|(from, to)| Cut { from, to, kinds: !0, view: None, until }));
    }

    pub fn send(&mut self, packet: Packet, now: Duration, dice: &mut Dice) {
        let kind = match &packet.payload {
            Payload::Direct(message) => kind_of(message),
            Payload::Gossip(_) => GOSSIP,
        };
        let view = match &packet.payload {
            Payload::Direct(Message::Prepare { vote, .. } | Message::Commit(vote)) => Some(vote.view),
            Payload::Direct(Message::ViewChange(change)) => Some(change.view),
            _ => None,
        };
        let severs = |cut: &Cut| {
            let applies = now < cut.until && (cut.view.is_none() || cut.view == view);
            applies && (cut.from >> packet.from) & (cut.to >> packet.to) & (cut.kinds >> kind) & 1 == 1
        };
        if self.cuts.iter().any(severs) || dice.percent(self.weather.lost_percent) {
            return;
        }
        if dice.percent(self.weather.repeated_percent) {
            self.hold(Packet { payload: packet.payload.clone(), ..packet }, now + dice.millis(0..500));
        }
        let most = if dice.percent(self.weather.late_percent) { 2500 } else { self.weather.delay_millis };
        self.hold(packet, now + self.distance + dice.millis(0..most));
    }

    pub fn hold(&mut self, packet: Packet, until: Duration) {
        let place = self.free.pop().unwrap_or(self.packets.len());
        self.packets.resize_with(self.packets.len().max(place + 1), || None);
        self.packets[place] = Some(packet);
        self.arrivals.push(Reverse((until, place)));
    }

    pub fn next_arrival(&self) -> Duration {
        self.arrivals.peek().map_or(Duration::MAX, |Reverse((at, _))| *at)
    }

    pub fn arrive(&mut self) -> Option<Packet> {
        let Reverse((_, place)) = self.arrivals.pop()?;
        self.free.push(place);
        self.packets[place].take()
    }
}

pub const PREPARES: u32 = 1;
pub const COMMITS: u32 = 2;
pub const CHECKPOINTS: u32 = 3;
pub const VIEW_CHANGES: u32 = 4;
const GOSSIP: u32 = 8;

/// Sorts messages by the step of the protocol that they serve.
pub fn kind_of(message: &Message) -> u32 {
    match message {
        Message::Propose { .. } => 0,
        Message::Prepare { .. } => PREPARES,
        Message::Commit(_) => COMMITS,
        Message::Checkpoint { .. } | Message::Certificate(_) => CHECKPOINTS,
        Message::ViewChange(_) | Message::NewView(_) => VIEW_CHANGES,
        Message::Offer(_) | Message::Forward(_) | Message::Fetch(_) | Message::Fetched { .. } => 5,
        Message::CatchUp { .. } | Message::History(_) => 6,
        Message::Heartbeat(_) | Message::Accuse { .. } | Message::Depose(_) => 7,
    }
}
