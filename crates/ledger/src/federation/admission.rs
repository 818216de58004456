//! Checking an envelope from a peer. The ledger does it to decide, and a node does the same first, so that what would
//! change nothing is never ordered.

use credence_egip::payload::Payload;
use credence_egip::{Envelope, Examined, Flaw, ForkEvidence, Kind, Leaf, Proof};
use credence_protocol::federation::{Dispatch, Enclosure, FederationEvent, Reference};
use credence_protocol::{
    Certificate, Certified, Digest, FORMAT, Hasher, Invalid, Network, Refusal, RefusalCode, Timestamp,
};
use credence_store::{StoreError, View};

use super::peer::Peer;
use crate::registry;

/// Each query costs a block. An honest node asks a few a minute.
const QUERIES_A_MINUTE: u32 = 120;
/// Answers that a peer has not collected. An honest one leaves far fewer, since it bounds its requests.
const UNCOLLECTED: u64 = 16_384;

/// What a sound envelope asks for.
pub struct Admitted {
    pub(super) matter: Matter,
    /// The pinned network, if the envelope proves a change of membership.
    pub(super) network: Option<Network>,
}

pub(super) enum Matter {
    /// A hello, a discovery or a request for a proof. A node answers it once the ledger has recorded its id.
    Query,
    Dispatches(Certified, Vec<Incoming>),
    Receipt {
        through: u64,
    },
    Proof(Certified),
    InvalidProof,
    Fork(Box<ForkEvidence>),
}

/// A peer's dispatch, with all that it refers to.
pub(super) struct Incoming {
    pub reference: Reference,
    pub time: Timestamp,
    pub dispatch: Dispatch,
    pub enclosure: Option<Enclosure>,
    /// For the verdict that it cites.
    pub certificate: Option<Certificate>,
}

impl Admitted {
    /// How many of this hive's dispatches a receipt covers.
    pub fn acknowledges(&self) -> Option<u64> {
        if let Matter::Receipt { through } = self.matter { Some(through) } else { None }
    }

    pub fn is_query(&self) -> bool {
        matches!(self.matter, Matter::Query)
    }
}

/// `pinned` is the network of `peer`, and `hive` is this one.
pub fn admit(
    view: &dyn View,
    (peer, pinned): (&Peer, &Network),
    hive: &Digest,
    envelope: &Envelope,
    now: Timestamp,
) -> Result<Result<Admitted, Refusal>, StoreError> {
    let is_replay = registry::has_seen(view, &replay_key(envelope), envelope.expires())?;
    Ok(Admission { peer, pinned, hive, envelope, now }.check(is_replay))
}

pub(super) fn replay_key(envelope: &Envelope) -> Digest {
    Hasher::new("credence egip id v1").bytes(&envelope.from).bytes(envelope.id.0).finish()
}

struct Admission<'a> {
    peer: &'a Peer,
    pinned: &'a Network,
    hive: &'a Digest,
    envelope: &'a Envelope,
    now: Timestamp,
}

impl Admission<'_> {
    fn check(&self, is_replay: bool) -> Result<Admitted, Refusal> {
        let Self { peer, pinned, envelope, .. } = *self;
        let is_member = envelope.sender()? == peer.hive && pinned.latest().by_key(&envelope.signer).is_some();
        Refusal::unless(is_member, RefusalCode::Unauthenticated, || {
            "the envelope's signer is not known as a current node of the hive that it claims to come from".into()
        })?;
        envelope.check_signature()?;
        envelope.check_delivery(self.hive, self.now)?;
        Refusal::unless(!is_replay, RefusalCode::Replayed, || {
            "this envelope was accepted before: it is a replay".into()
        })?;
        peer.check_linked()?;

        let (payload, is_reply) = (envelope.open()?, envelope.in_reply_to.is_some());
        Invalid::unless(is_reply == matches!(envelope.kind, Kind::Receipt | Kind::Proof), || {
            "only a receipt or a proof is taken as a reply, and never unasked".into()
        })?;
        let Some(proof) = payload.certificate() else { return self.query(&payload) };
        let examined = proof
            .map_err(Flaw::Unsound)
            .and_then(|proof| proof.examine(pinned, peer.held.as_ref()).map(|examined| (proof, examined)));
        let (proof, Examined { network, extends }) = match examined {
            Ok(sound) => sound,
            Err(Flaw::Fork(evidence)) => return Ok(Admitted { matter: Matter::Fork(evidence), network: None }),
            Err(Flaw::Unsound(_)) if envelope.kind == Kind::Proof && !peer.unsound.contains(&envelope.signer) => {
                return Ok(Admitted { matter: Matter::InvalidProof, network: None });
            }
            Err(Flaw::Unsound(flaw)) => return Err(flaw.into()),
            Err(Flaw::Gap) => return Err(conflict(format!("the certificate must start from epoch {}", peer.epoch))),
        };
        let matter = match &payload {
            Payload::Receipt(receipt) => {
                Invalid::unless(receipt.is_signed_by(&envelope.signer), || "the receipt's signature is wrong".into())?;
                Matter::Receipt { through: self.acknowledged(&proof, network.is_some())? }
            }
            _ if !extends => {
                let size = peer.holds().log_size;
                return Err(conflict(format!(
                    "the certificate must show that its log extends the first {size} events"
                )));
            }
            Payload::Proof(_) => Matter::Proof(proof.certified),
            _ => Matter::Dispatches(proof.certified.clone(), self.dispatches(&proof, network.is_some())?),
        };
        Ok(Admitted { matter, network })
    }

    fn query(&self, payload: &Payload) -> Result<Admitted, Refusal> {
        match payload {
            Payload::Hello(hello) => _ = hello.shared_version()?,
            Payload::Discover(_) => {}
            other => Invalid::unless(other.as_proof_request().is_some(), || {
                "the envelope has no certificate, and one node cannot speak for its hive".into()
            })?,
        }
        let used = self.peer.queries.get(&self.envelope.signer).map_or(0, |meter| meter.used(self.now));
        Refusal::unless(used < QUERIES_A_MINUTE, RefusalCode::RateLimited, || {
            format!("a peer's node may ask {QUERIES_A_MINUTE} questions a minute: wait for the next")
        })?;
        Ok(Admitted { matter: Matter::Query, network: None })
    }

    fn acknowledged(&self, proof: &Proof, has_news: bool) -> Result<u64, Refusal> {
        let through = match proof.leaves.first().and_then(Leaf::federation_event) {
            Some((_, FederationEvent::Received { from, through })) if from == *self.hive => through.min(self.peer.sent),
            _ => 0,
        };
        Refusal::unless(has_news || through > self.peer.acknowledged, RefusalCode::Replayed, || {
            "the receipt covers nothing new".into()
        })?;
        Ok(through)
    }

    /// Those that are next in line.
    fn dispatches(&self, proof: &Proof, has_news: bool) -> Result<Vec<Incoming>, Refusal> {
        let (mut fresh, mut next) = (Vec::new(), self.peer.received + 1);
        let enclosures: Vec<_> = proof.enclosures.iter().map(|enclosure| (enclosure.digest(), enclosure)).collect();
        let lacks = |what| Invalid::new(format!("a dispatch lacks its {what}"));
        for leaf in &proof.leaves {
            let Some((time, FederationEvent::Dispatched { to, sequence, dispatch, enclosure })) =
                leaf.federation_event()
            else {
                continue;
            };
            Refusal::unless(to == *self.hive, RefusalCode::Forbidden, || {
                "a dispatch is addressed to another hive".into()
            })?;
            Refusal::unless(sequence <= next, RefusalCode::Conflict, || format!("dispatch {next} must come first"))?;
            if sequence < next {
                continue;
            }
            let enclosed = |digest| enclosures.iter().find(|(of, _)| *of == digest).map(|(_, it)| Enclosure::clone(it));
            let enclosure = enclosure.map(|digest| enclosed(digest).ok_or_else(|| lacks("text"))).transpose()?;
            let certificate = dispatch.cites().map(|index| cited(proof, index).ok_or_else(|| lacks("verdict")));
            let reference = Reference { sequence, index: leaf.index, hash: leaf.hash() };
            fresh.push(Incoming {
                reference,
                time,
                dispatch: *dispatch,
                enclosure,
                certificate: certificate.transpose()?,
            });
            next += 1;
        }
        Refusal::unless(has_news || !fresh.is_empty(), RefusalCode::Replayed, || {
            "every dispatch in the envelope has already taken effect".into()
        })?;
        Refusal::unless(self.peer.has_inflow(self.now) && self.peer.queued() < UNCOLLECTED, RefusalCode::Busy, || {
            "this hive takes no more from that one for now: send it again later".into()
        })?;
        Ok(fresh)
    }
}

/// It is stored without the belief's text and the changes of membership, which are added when it is read.
fn cited(proof: &Proof, index: u64) -> Option<Certificate> {
    let leaf = proof.leaves.iter().find(|leaf| leaf.index == index)?;
    let (certified, path) = (proof.certified.clone(), leaf.path.clone());
    let leaf = leaf.json()?.into();
    Some(Certificate { format: FORMAT, belief: None, leaf, index, proof: path, certified, changes: Vec::new() })
}

fn conflict(detail: String) -> Refusal {
    Refusal::new(RefusalCode::Conflict, detail)
}
