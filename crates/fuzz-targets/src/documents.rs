//! Certificates, evidence, `network.json`, snapshot manifests, HTTP envelopes, the signed-read header, other hives'
//! envelopes and proofs, and plain values. Whatever still checks after it is altered must prove only what the
//! original did.
//!
//! An input's first byte picks the parser.

use std::fmt::{Debug, Display};
use std::str::FromStr;
use std::sync::LazyLock;

use credence_egip::payload::{Message, Payload};
use credence_egip::{self as egip, ForkEvidence, Leaf, Proof, Shown};
use credence_ledger::Reader;
use credence_protocol::evidence::{BlockVote, Evidence};
use credence_protocol::snapshot::{Manifest, Snapshot};
use credence_protocol::standing::Points;
use credence_protocol::{
    Certificate, Digest, Dsse, Envelope, Fraction, Name, Network, SignedRead, Submission, Timestamp, Verifier, Weight,
    api, codec, from_json, normalise,
};
use credence_sim::cast::{self, Holder};
use serde::Serialize;
use serde_json::json;

use crate::books::Books;
use crate::commands::{self, CONFIRM, SUBMIT};

const TARGET: &str = "/v1/events?after=1";

/// A hive that has changed its members and then confirmed a belief.
struct Originals {
    network: Network,
    answer: api::Belief,
    certificate: Certificate,
    snapshot: Snapshot,
    envelope: Envelope,
    read: SignedRead,
}

static ORIGINALS: LazyLock<Originals> = LazyLock::new(|| {
    let mut books = Books::new();
    let grow = commands::approve(&json!({"add-node": {"member": cast::member(4), "validator": null}}));
    commands::play([&grow, SUBMIT, CONFIRM].join("\n").as_bytes(), &mut books);
    let last = books.execute(&[Holder::Node(0)], br#""tick""#);
    books.certify(&last);
    let answer = Reader::new(&books.store).belief(&books.belief, &cast::agent(), true);
    let answer = answer.ok().flatten().expect("the belief was submitted");
    let certificate = *answer.certificate.clone().expect("the belief was confirmed");
    let manifest = Manifest { checkpoint: last.checkpoint, dump: Digest::ZERO, bytes: 1 };
    let snapshot = Snapshot {
        vouchers: vec![manifest.vouch(cast::key(Holder::Node(0)))],
        manifest,
        certificate: certificate.certified.signatures.clone(),
        changes: certificate.changes.clone(),
    };
    let agent = cast::key(Holder::Agent);
    let read = SignedRead::sign(agent, &books.network.hive(), TARGET, cast::dawn());
    let envelope = Envelope::sign_payload(agent, br#"{"commands":["tick"]}"#.into());
    Originals { network: books.network, answer, certificate, snapshot, envelope, read }
});

pub fn evidence() -> Evidence {
    let (key, hive) = (cast::key(Holder::Node(2)), cast::network(4, 2).hive());
    let votes = [1, 2].map(|byte| BlockVote { hive, epoch: 0, view: 3, height: 4, block: Digest([byte; 32]) });
    Evidence::Votes { signer: key.public(), signed: votes.map(|vote| (vote, key.sign(&vote.digest().0))).into() }
}

fn greeting() -> egip::Envelope {
    let (hive, content) = (cast::network(4, 2).hive(), json!({"b": [1.5e3, -0.0, null], "a": "\u{e9}\n"}));
    let message = Message { content, content_type: "text".into(), conversation_id: None, cgers: Vec::new() };
    let (key, id) = (cast::key(Holder::Node(0)), egip::Id([7; 16]));
    egip::Envelope::sign(key, id, (&hive, &hive), cast::dawn(), None, &Payload::Message(message))
}

pub fn run(input: &[u8]) -> bool {
    input.split_first().and_then(|(parser, bytes)| check(*parser, bytes)).is_some()
}

fn check(parser: u8, bytes: &[u8]) -> Option<()> {
    let (originals, pinned) = (&*ORIGINALS, cast::network(4, 2));
    match parser {
        b'c' => {
            let certificate = Certificate::parse(bytes).ok()?;
            let proven = Verifier::new(pinned.clone()).verify(&certificate).ok()?;
            assert_eq!((proven.id, &certificate.leaf), (originals.answer.id, &originals.certificate.leaf));
            assert!(proven.belief.is_none() || proven.belief == originals.certificate.belief);
        }
        b'b' => {
            let answer: api::Belief = from_json(bytes).ok()?;
            let mut verifier = Verifier::new(originals.network.clone());
            verifier.verify_answer(&originals.answer.id, &answer, &originals.certificate).ok()?;
            let Originals { answer: original, .. } = originals;
            assert_eq!(
                (answer.status, answer.content, answer.verdict),
                (original.status, original.content.clone(), original.verdict.clone())
            );
        }
        b'e' => {
            let given: Evidence = from_json(bytes).ok()?;
            assert_eq!(given.check(pinned).ok()?.key, evidence().signer());
        }
        b'n' => {
            let network = Network::parse(bytes).ok()?;
            assert!(network.hive() != pinned.hive() || network.genesis() == pinned.genesis());
            assert_eq!(
                Network::parse(network.to_json().as_bytes()).map(|again| again.hive()).ok(),
                Some(network.hive())
            );
            credence_ledger::genesis(&network).ok()?;
        }
        b's' => {
            let vouchers = vec![originals.snapshot.manifest.vouch(cast::key(Holder::Node(1)))];
            let offers = [codec::decode(bytes).ok()?, Snapshot { vouchers, ..originals.snapshot.clone() }];
            let snapshot = Snapshot::agreed(&offers, &mut pinned.clone())?;
            snapshot.check(pinned).ok()?;
            assert_eq!(snapshot.manifest, originals.snapshot.manifest);
        }
        b'd' => {
            let envelope = Envelope::try_from(from_json::<Dsse>(bytes).ok()?).ok()?;
            envelope.check_signature().ok()?;
            assert_eq!(envelope, originals.envelope);
        }
        b'r' => {
            let read = round_trip::<SignedRead>(bytes)?;
            read.check(&pinned.hive(), TARGET, cast::dawn()).ok()?;
            assert_eq!(read, originals.read);
        }
        b'u' => {
            let statement = from_json::<Submission>(bytes).ok()?.statement().ok()?;
            assert_eq!(normalise(&statement.content), statement.content);
        }
        b'g' => {
            let envelope = egip::Envelope::parse(bytes).ok()?;
            let delivered = envelope.check_delivery(&pinned.hive(), cast::dawn()).is_ok() & envelope.sender().is_ok();
            envelope.open().ok().filter(|_| delivered & envelope.check_signature().is_ok())?;
            assert_eq!(envelope.canonical(), greeting().canonical());
        }
        b'p' => {
            let proof = Proof::decode(&codec::decode::<Proof>(bytes).ok()?.encode()).ok()?;
            proof.examine(pinned, Some(&originals.certificate.certified)).ok()?;
        }
        b'f' => {
            let forked = ForkEvidence::parse(bytes).ok()?.check(pinned);
            assert!(forked.is_err(), "this hive never forked");
        }
        b'T' => drop(round_trip::<Timestamp>(bytes)?),
        b'N' => drop(round_trip::<Name>(bytes)?),
        b'D' => drop(round_trip::<Digest>(bytes)?),
        b'F' => drop(round_trip::<Fraction>(bytes)?),
        b'W' => drop(round_trip::<Weight>(bytes)?),
        b'P' => drop(round_trip::<Points>(bytes)?),
        _ => return None,
    }
    Some(())
}

/// What parses must print as something that parses the same.
fn round_trip<T: FromStr + Display + PartialEq + Debug>(bytes: &[u8]) -> Option<T> {
    let value: T = str::from_utf8(bytes).ok()?.parse().ok()?;
    assert_eq!(value.to_string().parse().ok().as_ref(), Some(&value));
    Some(value)
}

pub fn examples() -> Vec<Vec<u8>> {
    fn json(value: &impl Serialize) -> Vec<u8> {
        serde_json::to_vec(value).expect("these have only string keys")
    }
    let Originals { network, answer, certificate, snapshot, envelope, read } = &*ORIGINALS;
    let submission = json!({
        "claim": {"subject": "Cafe\u{301}  menu", "predicate": "price", "value": 4.5},
        "context": {"domain": "Food", "open": true}, "tags": ["a"], "valid_until": "2030-01-01T00:00:00+02:00",
    });
    let Certificate { format, leaf, index, proof, certified, changes, .. } = certificate.clone();
    let leaves = vec![Leaf { index, shown: Shown::Event(leaf), path: proof }];
    let (first, second, link) = (changes[0].clone(), certified.clone(), leaves.first().cloned());
    let fork = ForkEvidence { format, first, second, link, changes: changes.clone() };
    let proof = Proof { format, certified, changes, link: None, leaves, enclosures: Vec::new() };
    let examples = [
        (b'g', greeting().to_json().into()),
        (b'p', codec::encode(&proof)),
        (b'f', json(&fork)),
        (b'c', json(certificate)),
        (b'b', json(&api::Belief { certificate: None, ..answer.clone() })),
        (b'e', json(&evidence())),
        (b'n', network.to_json().into()),
        (b's', codec::encode(snapshot)),
        (b'd', json(&Dsse::from(envelope))),
        (b'r', read.to_string().into()),
        (b'u', json(&submission)),
        (b'T', "2027-01-15T08:00:00.123+01:00".into()),
        (b'N', "validator-7".into()),
        (b'D', network.hive().to_string().into()),
        (b'F', "0.66".into()),
        (b'W', "1.222392".into()),
        (b'P', "-0.05".into()),
    ];
    examples.map(|(parser, bytes)| [vec![parser], bytes].concat()).into()
}
