//! What happens as time passes: heartbeats, retransmission and suspicion.

use std::time::Duration;

use credence_protocol::PublicKey;

use super::Replica;
use crate::journal::Stage;
use crate::message::Heartbeat;
use crate::{Lane, Message, To};

/// Often enough for a dead link to show within seconds, and seldom enough for an idle hive to cost nothing.
const HEARTBEAT_TICKS: u64 = 5;
/// Votes and accusations are repeated this often while nothing is being certified. One tick may have only just begun.
const RESEND_TICKS: u64 = 2;
/// An accusation that is not repeated for this long is withdrawn. Four repeats in a row may be lost.
const ACCUSATION_TICKS: u64 = 10;
/// While other blocks are being certified, a queue's head may wait this many times the patience, since an honest
/// primary under overload serves each queue only in its turn.
const CENSORSHIP_FACTOR: u64 = 4;
/// Patience doubles with each view in a row that fails, after the first, up to this many times, so that a hive
/// recovers within half a minute of a long outage.
const MOST_DOUBLINGS: u32 = 4;

pub(super) struct Timers {
    pub ticks: u64,
    next_tick: Duration,
    /// The last tick at which a block was certified or there was nothing to do.
    pub stalled_since: u64,
    /// The last tick at which a block was certified.
    pub anchored_at: u64,
    /// The primary is blamed for no wait before this tick: the view is new, or the fault lay elsewhere.
    pub watching_since: u64,
    pub failed_views: u32,
    /// By how many the ticks at which something was overdue lately outnumber the others.
    pub lateness: u64,
}

impl Timers {
    pub fn starting(now: Duration) -> Self {
        Self {
            ticks: 0,
            next_tick: now,
            stalled_since: 0,
            anchored_at: 0,
            watching_since: 0,
            failed_views: 0,
            lateness: 0,
        }
    }
}

impl Replica {
    /// The transport has a new connection to `peer`, so earlier messages to it may be lost.
    pub fn connected(&mut self, peer: PublicKey) {
        let known = self.peer(peer);
        (known.disconnected, known.shunned_until) = (false, 0);
        self.send_heartbeat(To::One(peer));
        if self.works_with(&peer) {
            for lane in [Lane::Urgent, Lane::Bulk] {
                self.offer(To::One(peer), lane, self.proposed_envelopes());
            }
        }
    }

    /// The transport has lost its last connection to `peer`. A primary that is gone is not waited for.
    pub fn disconnected(&mut self, peer: PublicKey) {
        self.peer(peer).disconnected = true;
    }

    pub(super) fn run_timers(&mut self) {
        let due = self.now.monotonic >= self.timers.next_tick;
        if due {
            self.timers.next_tick = self.now.monotonic + self.timing.tick;
        }
        self.output.wake = self.timers.next_tick;
        if due {
            self.tick();
        }
    }

    fn tick(&mut self) {
        self.timers.ticks += 1;
        self.peers.tick();
        let ticks = self.timers.ticks;
        if !self.has_work() {
            self.timers.stalled_since = ticks;
        }
        let stalled = ticks - self.timers.stalled_since;
        let resend = stalled > 0 && stalled.is_multiple_of(RESEND_TICKS);
        if resend || ticks % HEARTBEAT_TICKS == 1 {
            self.send_heartbeat(To::All);
        }
        if !self.is_member() {
            return;
        }
        if resend {
            self.resend();
        }
        self.accusations.retain(|since| ticks - since < ACCUSATION_TICKS);
        // Without a quorum no primary could do better, and a node that is far behind cannot judge.
        if !self.hears_quorum(self.now) || self.is_catching_up() {
            (self.timers.watching_since, self.timers.lateness) = (ticks, 0);
            return;
        }
        self.nudge();
        self.weigh_lateness();
        if self.suspects_primary() {
            let view = self.stage.view();
            if self.accusations.get(&self.me).is_none_or(|own| ticks - own.value >= RESEND_TICKS) {
                self.accuse();
            }
            if self.stage.view() != view {
                self.wake_by(self.now.monotonic);
            }
        } else if !self.stage.is_changing() && ticks - self.timers.watching_since > 2 * self.patience() {
            self.timers.failed_views = 0;
        }
    }

    fn has_work(&self) -> bool {
        let open = self.window().any(|(_, slot)| slot.proposal.is_some() || slot.certificate.is_some());
        self.is_member()
            && (open || !self.pool.is_empty() || self.stage.is_changing() || self.upgrading_since.is_some())
    }

    fn resend(&mut self) {
        self.announce_view_change();
        let own = self.window().flat_map(|(&height, slot)| {
            let certificate = slot.certificate.clone().map(|certified| Message::Certificate(Box::new(certified)));
            [self.own_prepare(height), self.own_commit(height), certificate]
        });
        for message in own.flatten().collect::<Vec<_>>() {
            self.tell_members(message);
        }
        (self.certified() + 1..=self.execution.height).for_each(|height| self.send_checkpoint(height));
    }

    fn patience(&self) -> u64 {
        self.timing.patience_ticks() << self.timers.failed_views.saturating_sub(1).min(MOST_DOUBLINGS)
    }

    /// The ticks for which the hive has certified nothing despite work, and for which the oldest head has waited.
    pub(super) fn waits(&self) -> (u64, u64) {
        let Timers { ticks, stalled_since, .. } = self.timers;
        let oldest_head =
            self.pool.queues().map(|(_, queue)| queue.head_since).chain(self.upgrading_since).min().unwrap_or(ticks);
        (ticks - stalled_since, ticks - oldest_head)
    }

    /// Whether something has waited so long that this node does not see the hive working.
    pub(super) fn is_overdue(&self) -> bool {
        let (stalled, head) = self.waits();
        stalled.max(head) >= self.timing.patience_ticks()
    }

    /// Rounds' deadlines stand still while something is overdue, and a primary can arrange that for ever by letting
    /// one head after another grow old. So the waits add up, and only time without one takes them away. Under a primary
    /// that this node does not accuse, its deadlines therefore run at least half of the time.
    fn weigh_lateness(&mut self) {
        let lateness = self.timers.lateness;
        self.timers.lateness =
            if self.is_overdue() { (lateness + 1).min(self.lateness_allowed()) } else { lateness.saturating_sub(1) };
    }

    /// A single head uses this up after [`CENSORSHIP_FACTOR`] times the patience, since its first is not overdue.
    fn lateness_allowed(&self) -> u64 {
        CENSORSHIP_FACTOR * self.patience() - self.timing.patience_ticks()
    }

    fn suspects_primary(&self) -> bool {
        let watched = self.timers.ticks - self.timers.watching_since;
        let (stalled, head) = self.waits();
        let stalled = if self.stage.is_changing() { watched } else { stalled.min(watched) };
        let gone = self.peers.0.get(&self.primary()).is_some_and(|primary| primary.disconnected);
        stalled >= if gone { RESEND_TICKS } else { self.patience() }
            || head.min(watched) >= CENSORSHIP_FACTOR * self.patience()
            || self.timers.lateness >= self.lateness_allowed()
            // Were every key convicted in turn, no view would ever be kept.
            || (self.convicted.contains(&self.primary()) && self.convicted.len() <= self.membership().tolerated())
    }

    pub(super) fn send_heartbeat(&mut self, to: To) {
        let heartbeat = Heartbeat {
            epoch: self.membership().epoch,
            view: self.stage.view(),
            changing_view: self.stage.is_changing(),
            certified: self.certified(),
            pruned: self.pruned,
            clock: self.now.wall,
            echo: self.echo(),
        };
        self.send(to, Message::Heartbeat(heartbeat));
    }

    fn echo(&self) -> Option<(PublicKey, i64)> {
        let others = self.membership().members.iter().filter(|member| member.key != self.me);
        let turn = (self.timers.ticks / HEARTBEAT_TICKS).checked_rem(others.clone().count() as u64)?;
        let key = others.map(|member| member.key).nth(turn as usize)?;
        Some((key, self.peers.0.get(&key)?.distance.quickest_ms()?))
    }

    /// Votes wait for the last of the nearest peers that make a quorum.
    fn measure_round_trip(&mut self) {
        let mut trips: Vec<_> = self.member_peers().map(|peer| peer.distance.round_trip).collect();
        trips.sort_unstable();
        trips.truncate(self.membership().quorum() - 1);
        self.batcher.set_round_trip(trips.pop().unwrap_or_default());
    }

    /// Notes where a peer stands. One that is in an earlier view gets the proof of this one.
    pub(super) fn on_heartbeat(&mut self, from: PublicKey, heartbeat: Heartbeat) {
        let behind = (heartbeat.view, !heartbeat.changing_view) < (self.stage.view(), true);
        let remind = behind && heartbeat.epoch == self.membership().epoch && self.works_with(&from);
        let (ticks, wall, is_member) = (self.timers.ticks, self.now.wall, self.is_member());
        let peer = self.peers.entry(from, &self.epoch.membership);
        // It may have refused history only because this node was not a member yet.
        if std::mem::replace(&mut peer.epoch, heartbeat.epoch) < heartbeat.epoch && !is_member {
            peer.shunned_until = peer.shunned_until.min(ticks + HEARTBEAT_TICKS);
        }
        (peer.certified, peer.pruned) = (heartbeat.certified, heartbeat.pruned);
        peer.distance.note_clock(heartbeat.clock.millis() - wall.millis());
        let echo = heartbeat.echo.filter(|(about, _)| *about == self.me);
        if let Some((_, ahead_ms)) = echo {
            peer.distance.note_echo(ahead_ms);
        }
        if let Stage::Entered(new_view) = &self.stage
            && remind
            && ticks >= peer.reminded_until
        {
            peer.reminded_until = ticks + RESEND_TICKS;
            self.send(To::One(from), Message::NewView(new_view.clone()));
        }
        if echo.is_some() {
            self.measure_round_trip();
        }
    }
}
