//! Packets in flight, and what befalls them.

use std::cmp::Reverse;
use std::collections::BinaryHeap;
use std::time::Duration;

use credence_pbft::{Gossip, Message};

use crate::adversary::kind_of;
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

/// Sets of hosts and of kinds of message, as bits. Gossip is kind 8.
pub struct Cut {
    pub from: u32,
    pub to: u32,
    pub kinds: u32,
    pub until: Duration,
}

pub struct Wires {
    pub weather: Weather,
    pub cuts: Vec<Cut>,
    /// Arrival times, each with its packet's place in `packets`.
    arrivals: BinaryHeap<Reverse<(Duration, usize)>>,
    packets: Vec<Option<Packet>>,
    free: Vec<usize>,
}

impl Wires {
    pub fn new(weather: Weather) -> Self {
        Self { weather, cuts: Vec::new(), arrivals: BinaryHeap::new(), packets: Vec::new(), free: Vec::new() }
    }

    /// Separates two sets of hosts in both directions.
    pub fn part(&mut self, one: u32, other: u32, until: Duration) {
        self.cuts.extend([(one, other), (other, one)].map(|(from, to)| Cut { from, to, kinds: !0, until }));
    }

    pub fn send(&mut self, packet: Packet, now: Duration, dice: &mut Dice) {
        let kind = match &packet.payload {
            Payload::Direct(message) => kind_of(message),
            Payload::Gossip(_) => 8,
        };
        let severs = |cut: &Cut| {
            now < cut.until && (cut.from >> packet.from) & (cut.to >> packet.to) & (cut.kinds >> kind) & 1 == 1
        };
        if self.cuts.iter().any(severs) || dice.percent(self.weather.lost_percent) {
            return;
        }
        if dice.percent(self.weather.repeated_percent) {
            self.hold(Packet { payload: packet.payload.clone(), ..packet }, now + dice.millis(0..500));
        }
        let most = if dice.percent(self.weather.late_percent) { 2500 } else { self.weather.delay_millis };
        self.hold(packet, now + dice.millis(0..most));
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
