//! One peer's direct streams: this node writes on the one that it opens, and reads the one that the peer opens.

use std::sync::Arc;
use std::time::{Duration, Instant};

use anyhow::{Result, bail};
use bytes::Bytes;
use credence_pbft::Gossip;
use credence_pbft::limits::MESSAGE_BYTES;
use credence_protocol::{PublicKey, RULES, codec};
use futures::{SinkExt, StreamExt};
use libp2p::{PeerId, Stream, StreamProtocol};
use libp2p_stream::{Control, OpenStreamError};
use parking_lot::Mutex;
use tokio::sync::{OwnedSemaphorePermit, Semaphore, mpsc};
use tokio_util::codec::{Framed, LengthDelimitedCodec};
use tokio_util::compat::{Compat, FuturesAsyncReadCompatExt};
use tokio_util::task::AbortOnDropHandle;

use super::behaviour::GossipId;
use crate::core::{FromPeer, PeerEvent};

/// It names the version of the rules, since nodes that would execute a block differently must not vote together.
pub(super) const PROTOCOL: StreamProtocol = StreamProtocol::new("/credence/consensus/2");
const _: () = assert!(RULES == 2);

/// Bytes that may wait in each direction for one peer. A small message counts as [`LEAST_COST`], which bounds how many.
const ROOM: usize = MESSAGE_BYTES;
const LEAST_COST: usize = ROOM / 256;
/// Under one of the replica's ticks, so that a stream that broke costs no retransmission.
const REOPEN_AFTER: Duration = Duration::from_millis(50);

/// Dropping it ends its tasks.
pub(super) struct Link {
    inbound: Inbound,
    opened: Instant,
    _writer: AbortOnDropHandle<()>,
    reader: Option<AbortOnDropHandle<()>>,
}

#[derive(Clone)]
struct Inbound {
    peer: PublicKey,
    core: mpsc::Sender<FromPeer>,
    room: Arc<Semaphore>,
    heard: Arc<Mutex<Option<Instant>>>,
}

pub(super) struct Outgoing {
    queue: mpsc::Sender<(Bytes, OwnedSemaphorePermit)>,
    room: Arc<Semaphore>,
}

impl Outgoing {
    pub fn send(&self, frame: Bytes) {
        if let Ok(room) = self.room.clone().try_acquire_many_owned(cost(&frame)) {
            let _ = self.queue.try_send((frame, room));
        }
    }
}

impl Link {
    pub fn open(id: PeerId, peer: PublicKey, mut control: Control, core: mpsc::Sender<FromPeer>) -> (Self, Outgoing) {
        let (queue, mut frames) = mpsc::channel(ROOM / LEAST_COST);
        let inbound = Inbound { peer, core: core.clone(), room: Arc::new(Semaphore::new(ROOM)), heard: Arc::default() };
        let writer = tokio::spawn(async move {
            loop {
                match control.open_stream(id, PROTOCOL).await {
                    Ok(stream) => {
                        // Whatever went on an earlier stream may be lost.
                        let _ = core.send(FromPeer { peer, event: PeerEvent::Connected }).await;
                        let ended = write(stream, &mut frames).await;
                        tracing::debug!(?ended, "a stream to a peer ended");
                    }
                    Err(OpenStreamError::UnsupportedProtocol(_)) => {
                        tracing::warn!(
                            peer = format!("{peer:.12}"),
                            "a peer does not run version {RULES} of the rules, so the two cannot work together: run \
                             the same release of credence on every node"
                        );
                        tokio::time::sleep(super::SILENCE).await;
                    }
                    Err(_) => {}
                }
                tokio::time::sleep(REOPEN_AFTER).await;
            }
        });
        let link = Self { inbound, opened: Instant::now(), _writer: AbortOnDropHandle::new(writer), reader: None };
        (link, Outgoing { queue, room: Arc::new(Semaphore::new(ROOM)) })
    }

    /// Reads `stream` in place of any earlier one.
    pub fn read(&mut self, stream: Stream) {
        let inbound = self.inbound.clone();
        self.reader = Some(AbortOnDropHandle::new(tokio::spawn(async move {
            let ended = inbound.read(stream).await;
            tracing::debug!(?ended, "a stream from a peer ended");
        })));
    }

    /// Gossip cannot be pushed back on, so what does not fit is dropped. The replica fetches what it then misses.
    pub fn take_gossip(&self, data: &[u8]) {
        let Inbound { peer, core, room, .. } = &self.inbound;
        if let Ok(room) = room.clone().try_acquire_many_owned(cost(data))
            && let Ok((_, gossip)) = codec::decode_within::<MESSAGE_BYTES, (GossipId, Gossip)>(data)
        {
            let _ = core.try_send(FromPeer { peer: *peer, event: PeerEvent::Gossip(gossip, room) });
        }
    }

    pub fn has_heard(&self) -> bool {
        self.inbound.heard.lock().is_some()
    }

    pub fn silent_for(&self) -> Duration {
        self.inbound.heard.lock().unwrap_or(self.opened).elapsed()
    }
}

impl Inbound {
    async fn read(self, stream: Stream) -> Result<()> {
        let mut frames = framed(stream);
        while let Some(frame) = frames.next().await.transpose()? {
            *self.heard.lock() = Some(Instant::now());
            let room = self.room.clone().acquire_many_owned(cost(&frame)).await?;
            let message = codec::decode_within::<MESSAGE_BYTES, _>(&frame)?;
            self.core.send(FromPeer { peer: self.peer, event: PeerEvent::Direct(message, room) }).await?;
        }
        Ok(())
    }
}

async fn write(stream: Stream, frames: &mut mpsc::Receiver<(Bytes, OwnedSemaphorePermit)>) -> Result<()> {
    let (mut sink, mut ready) = (framed(stream), Vec::new());
    loop {
        tokio::select! {
            1.. = frames.recv_many(&mut ready, 64) => {
                for (frame, _room) in ready.drain(..) {
                    sink.feed(frame).await?;
                }
                SinkExt::<Bytes>::flush(&mut sink).await?;
            }
            // The peer never writes here, so this is how a stream that it dropped is noticed.
            _ = sink.next() => bail!("the peer closed it"),
        }
    }
}

fn framed(stream: Stream) -> Framed<Compat<Stream>, LengthDelimitedCodec> {
    LengthDelimitedCodec::builder().max_frame_length(MESSAGE_BYTES).new_framed(stream.compat())
}

fn cost(bytes: &[u8]) -> u32 {
    bytes.len().clamp(LEAST_COST, ROOM) as u32
}
