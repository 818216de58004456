//! Delivering one peer's outbox until its certified receipt comes.
//!
//! Every node runs this. They stand in a line, and each waits a while for every live node ahead of it to make
//! progress. So one node sends, a dead one is replaced at once and a useless one soon, and two at a time do no harm.

use std::sync::Arc;
use std::time::Duration;

use anyhow::{Result, bail};
use credence_egip::Envelope;
use credence_egip::payload::{Holds, Payload};
use credence_ledger::federation::{Peer, Post};
use credence_protocol::{Command, Member, RefusalCode};
use tokio::sync::watch;
use tokio::time::{Instant, sleep, timeout};

use super::gateway::{Gateway, granted, in_turn_order, now};
use super::wire::Call;

/// How long a node waits for each live node ahead of it. A delivery and its receipt take well under a second.
const TAKE_OVER_AFTER: Duration = Duration::from_secs(2);
/// Fewer dispatches than this in that time are not progress, unless they were all: a faulty node could drip them.
const PROGRESS: u64 = 16;
/// Short beside `TAKE_OVER_AFTER`, so that a node notices its turn.
const LOOK_EVERY: Duration = Duration::from_millis(250);
/// The wait doubles between these. One dead node costs a moment, and a peer that starts late is soon found.
const RETRY_FIRST: Duration = Duration::from_millis(25);
const RETRY_AT_MOST: Duration = Duration::from_secs(2);
/// By then each node of a usual peer has failed twice.
const FAILURES_BEFORE_A_WARNING: u32 = 8;
/// How often a peer is asked to prove that its log has only grown, and how often again if it does not answer. Every
/// delivery proves it too, so this is for idle links, where each proof costs both hives a block.
const AUDIT_EVERY: Duration = Duration::from_secs(8 * 3600);
const AUDIT_RETRY: Duration = Duration::from_secs(600);

struct Sender {
    gateway: Arc<Gateway>,
    number: usize,
    open: Option<GreetedCall>,
    /// Counts on through the peer's nodes.
    target: usize,
    failures: u32,
    /// Dispatches whose receipt this node has seen, which its hive may not have ordered yet.
    delivered: u64,
    receipts: watch::Sender<Option<Envelope>>,
    /// What the nodes ahead must have got acknowledged, and since when.
    awaited: Option<(u64, Instant)>,
    next_audit: Instant,
}

/// A call on which both have said hello.
struct GreetedCall {
    call: Call,
    /// The peer's epoch at the time.
    epoch: u64,
    holds: Holds,
}

pub(super) async fn run(gateway: Arc<Gateway>, number: usize) -> Result<()> {
    let (receipts, latest) = watch::channel(None);
    let mut sender = Sender {
        gateway: gateway.clone(),
        number,
        open: None,
        target: 0,
        failures: 0,
        delivered: 0,
        receipts,
        awaited: None,
        next_audit: Instant::now(),
    };
    tokio::try_join!(sender.keep_sending(), order_receipts(&gateway, number, latest)).map(drop)
}

/// Has the latest receipt ordered, while the next dispatches are already on their way. It covers the earlier ones.
async fn order_receipts(gateway: &Gateway, number: usize, mut latest: watch::Receiver<Option<Envelope>>) -> Result<()> {
    loop {
        latest.changed().await?;
        let Some(receipt) = latest.borrow_and_update().clone() else { continue };
        let refusal = gateway.take(number, &receipt).await?.err();
        if refusal.is_some_and(|refusal| matches!(refusal.code, RefusalCode::Unavailable | RefusalCode::Busy)) {
            sleep(LOOK_EVERY).await;
            latest.mark_changed();
        }
    }
}

impl Sender {
    async fn keep_sending(&mut self) -> Result<()> {
        let gateway = self.gateway.clone();
        let mut changed = gateway.core.shared.federation.changed.subscribe();
        loop {
            changed.mark_unchanged();
            let (peer, network) = gateway.peer(self.number)?;
            let wants_block = Post::new(&gateway.core.shared.state.moment(), &peer).wants_block(now())?;
            let wants_audit = peer.audited + AUDIT_EVERY <= now() && self.next_audit <= Instant::now();
            let has_work = peer.check_linked().is_ok() && (peer.sent > peer.acknowledged || wants_block || wants_audit);
            let is_mine = self.is_my_turn(&peer, has_work);
            if is_mine && peer.sent > peer.acknowledged.max(self.delivered) {
                let nodes: Vec<_> = in_turn_order(network.latest(), 0).collect();
                self.attempt(&peer, nodes[self.target % nodes.len()]).await;
                continue;
            } else if is_mine && wants_block {
                let _ = gateway.order(self.number, &Command::Tick).await;
            } else if is_mine && wants_audit {
                self.next_audit = Instant::now() + AUDIT_RETRY;
                if let Err(error) = gateway.audit(self.number, 0, 0).await {
                    tracing::warn!(peer = %peer.name, "a peer gave no proof of its log: {error:#}");
                }
            }
            if timeout(if has_work { LOOK_EVERY } else { 4 * LOOK_EVERY }, changed.changed()).await.is_err()
                && self.awaited.is_some_and(|(_, since)| since.elapsed() > TAKE_OVER_AFTER)
            {
                // The receipt that this node saw may never be ordered, so it asks for another.
                self.delivered = 0;
            }
        }
    }

    fn is_my_turn(&mut self, peer: &Peer, has_work: bool) -> bool {
        let mark = peer.sent.clamp(peer.acknowledged + 1, peer.acknowledged + PROGRESS);
        self.awaited.take_if(|(mark, _)| !has_work || peer.acknowledged >= *mark);
        let since = has_work.then(|| self.awaited.get_or_insert((mark, Instant::now())).1);
        let shared = &self.gateway.core.shared;
        let pulse = shared.pulse.borrow();
        let is_live = |node: &&Member| pulse.consensus.peers.iter().any(|live| live.key == node.key);
        let ahead = in_turn_order(pulse.network.latest(), self.number)
            .take_while(|node| node.key != shared.key)
            .filter(is_live);
        let patience = TAKE_OVER_AFTER * ahead.count() as u32;
        pulse.consensus.member && !pulse.consensus.catching_up && since.is_some_and(|it| it.elapsed() >= patience)
    }

    /// A node's failure proves nothing about its hive, so it only moves the link to the next.
    async fn attempt(&mut self, peer: &Peer, node: &Member) {
        let error = self.deliver(peer, node).await.err().map(|error| format!("{error:#}"));
        self.gateway.note_delivery(self.number, error.clone().map(|error| (node.name.clone(), error)));
        let Some(error) = error else {
            self.failures = 0;
            return;
        };
        (self.open, self.target, self.failures) = (None, self.target + 1, self.failures.saturating_add(1));
        if self.failures >= FAILURES_BEFORE_A_WARNING && self.failures.is_power_of_two() {
            tracing::warn!(peer = %peer.name, node = %node.name, ?error, "cannot deliver to a peer");
        }
        sleep((RETRY_FIRST * (1 << self.failures.min(FAILURES_BEFORE_A_WARNING))).min(RETRY_AT_MOST)).await;
    }

    async fn deliver(&mut self, peer: &Peer, node: &Member) -> Result<()> {
        let mut open = match self.open.take().filter(|open| open.epoch == peer.epoch) {
            Some(open) => open,
            None => self.greet(peer, node).await?,
        };
        let before = self.delivered.max(peer.acknowledged);
        // What the peer holds of this log moves on when it audits, or when another node delivers.
        for _ in 0..3 {
            let proof = Post::new(&self.gateway.core.shared.state.moment(), peer).dispatches(open.holds, before)?;
            let reply = self.gateway.ask(&mut open.call, (peer, node), &Payload::dispatches(&proof)).await?;
            let Payload::Receipt(receipt) = reply.open()? else { bail!("it answered with no receipt") };
            let held = std::mem::replace(&mut open.holds, receipt.holds.unwrap_or_default());
            if let Ok(admitted) = self.gateway.check(self.number, &reply)? {
                self.delivered = self.delivered.max(admitted.acknowledges().unwrap_or(0));
                self.receipts.send_replace(Some(reply.clone()));
            }
            if self.delivered.max(self.gateway.peer(self.number)?.0.acknowledged) > before {
                self.open = Some(open);
                return Ok(());
            } else if held == open.holds {
                granted(&reply)?;
                break;
            }
        }
        bail!("it gave no certified receipt")
    }

    async fn greet(&mut self, peer: &Peer, node: &Member) -> Result<GreetedCall> {
        let mut call = self.gateway.call(peer, node).await?;
        let reply = self.gateway.ask(&mut call, (peer, node), &self.gateway.hello(peer)).await?;
        let Payload::Hello(hello) = granted(&reply)? else { bail!("it did not say hello") };
        hello.shared_version()?;
        Ok(GreetedCall { call, epoch: peer.epoch, holds: hello.holds.unwrap_or_default() })
    }
}
