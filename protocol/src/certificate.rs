//! Proof of a verdict that anyone can check offline.

use std::collections::VecDeque;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::api::Belief;
use crate::{
    Certified, Digest, Event, EventKind, Invalid, Network, NetworkError, QuorumError, Statement, Status, Timestamp,
    Verdict, merkle,
};

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Certificate {
    pub format: u32,
    /// What the verdict is about; `None` once the hive has forgotten it.
    pub belief: Option<Statement>,
    /// The [`Event`] that gave the belief its status. It is JSON inside a string, so that its exact bytes survive.
    pub leaf: String,
    pub index: u64,
    pub proof: Vec<Digest>,
    pub certified: Certified,
    /// Every change of membership before that checkpoint.
    pub changes: Vec<Certified>,
}

/// What a sound certificate shows.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Proven {
    pub id: Digest,
    pub status: Status,
    /// When the status was given. A certificate cannot show that no later round has changed it.
    pub as_of: Timestamp,
    pub belief: Option<Statement>,
    pub event: Event,
    pub hive: Digest,
    pub height: u64,
    pub signers: usize,
}

#[derive(Debug, thiserror::Error)]
pub enum CertificateError {
    #[error(transparent)]
    Invalid(#[from] Invalid),
    #[error(transparent)]
    Quorum(#[from] QuorumError),
    #[error(transparent)]
    Membership(#[from] NetworkError),
    #[error("its verdict is not in the log that the nodes signed: the verdict or its proof was altered")]
    NotInLog,
    #[error("its log entry is not a verdict")]
    NotAVerdict,
    #[error("its belief is not the one that the verdict is about: the belief was altered")]
    OtherBelief,
    #[error("the node's answer does not match its certificate")]
    Mismatch,
}

impl Certificate {
    /// Covers all but the belief's text and the changes of membership, which the rest vouches for.
    pub fn digest(&self) -> Digest {
        let parts = crate::codec::encode(&(&self.leaf, self.index, &self.proof, &self.certified));
        crate::Hasher::new("credence certificate v1").bytes(parts).finish()
    }

    pub fn parse(json: &[u8]) -> Result<Self, CertificateError> {
        Ok(crate::parse_versioned("the certificate", json)?)
    }
}

/// Checks certificates against a pinned network.
#[derive(Clone, Debug)]
pub struct Verifier {
    network: Network,
    /// Verdicts come in runs under one checkpoint, whose signatures need checking only once.
    checked: VecDeque<Certified>,
    last_path: merkle::LastPath,
}

impl Verifier {
    const REMEMBERED: usize = 16;

    pub fn new(network: Network) -> Self {
        Self { network, checked: VecDeque::new(), last_path: merkle::LastPath::default() }
    }

    /// The pinned network, with the changes that certificates have proven since.
    pub fn network(&self) -> &Network {
        &self.network
    }

    pub fn verify(&mut self, certificate: &Certificate) -> Result<Proven, CertificateError> {
        let (event, Certificate { belief, certified, .. }) = (self.verify_event(certificate)?, certificate);
        let checkpoint = &certified.checkpoint;
        let (id, status) = event.belief.zip(event.status()).ok_or(CertificateError::NotAVerdict)?;
        if belief.as_ref().is_some_and(|belief| belief.check().is_err() || belief.id() != id) {
            return Err(CertificateError::OtherBelief);
        }
        let (hive, height, signers) = (checkpoint.hive, checkpoint.height, certified.signatures.len());
        Ok(Proven { id, status, as_of: event.time, belief: belief.clone(), event, hive, height, signers })
    }

    /// Checks that the hive logged the certificate's leaf, whatever kind of event it is.
    pub fn verify_event(&mut self, certificate: &Certificate) -> Result<Event, CertificateError> {
        let Certificate { format, leaf, index, proof, certified, changes, .. } = certificate;
        let checkpoint = &certified.checkpoint;
        crate::check_format("the certificate", *format)?;
        if checkpoint.hive != self.network.hive() {
            return Err(QuorumError::OtherHive { found: checkpoint.hive, expected: self.network.hive() }.into());
        }
        changes.iter().try_for_each(|change| self.network.follow(change))?;
        // Retired keys cannot extend an epoch whose end is known.
        let end = self.network.changes().iter().find(|end| end.checkpoint.epoch == checkpoint.epoch);
        if end.is_some_and(|end| checkpoint.height > end.checkpoint.height) {
            return Err(NetworkError::Fork(checkpoint.epoch).into());
        }
        if !self.checked.contains(certified) {
            self.network.check(certified)?;
            self.checked.truncate(Self::REMEMBERED - 1);
            self.checked.push_front(certified.clone());
        }
        let leaf_hash = merkle::leaf_hash(leaf.as_bytes());
        let root = self.last_path.root_from_proof(leaf_hash, *index, checkpoint.log_size, proof);
        if root != Some(checkpoint.log_root) {
            return Err(CertificateError::NotInLog);
        }
        Ok(crate::from_json(leaf.as_bytes())?)
    }

    /// Checks a node's answer about the belief `asked`: its text, status and verdict must be the certified ones.
    pub fn verify_answer(
        &mut self,
        asked: &Digest,
        answer: &Belief,
        certificate: &Certificate,
    ) -> Result<Proven, CertificateError> {
        let proven = self.verify(certificate)?;
        let same_verdict = match (&proven.event.what, &answer.verdict) {
            // Erased words no longer match their hashes.
            (EventKind::Verdict(_), Some(_)) if proven.belief.is_none() => true,
            (EventKind::Verdict(logged), Some(shown)) => {
                *logged == shown.logged() && answer.confidence == logged.confidence
            }
            (EventKind::Verdict(_), None) => false,
            (EventKind::Outcome(outcome), _) => answer.confidence == Some(outcome.confidence()),
            (EventKind::Restated(restated), shown) => {
                let is_logged = proven.belief.is_none() || restated.verdict == shown.as_ref().map(Verdict::digest);
                is_logged && answer.confidence == restated.confidence
            }
            _ => true,
        };
        let (outcome, successor) = match &proven.event.what {
            EventKind::Outcome(outcome) => (Some(outcome), None),
            EventKind::Restated(restated) => (restated.outcome.as_ref(), restated.superseded_by),
            _ => (None, None),
        };
        let same_verdict = same_verdict && answer.superseded_by == successor;
        let same_belief = [proven.id, answer.id] == [*asked; 2] && answer.statement() == proven.belief;
        if same_belief && same_verdict && answer.outcome.as_ref() == outcome && answer.status == proven.status {
            Ok(proven)
        } else {
            Err(CertificateError::Mismatch)
        }
    }
}

#[cfg(test)]
mod tests {
    use std::ops::Range;

    use super::*;
    use crate::testing::{key, membership, network};
    use crate::{Checkpoint, Fraction, Membership, Mode, Stakes, Submission};

    fn certify(network: &Network, epoch: u64, root: Digest, next: Option<Membership>, seeds: Range<u8>) -> Certified {
        let (hive, time, state) = (network.hive(), Timestamp::ZERO, Digest::ZERO);
        let checkpoint = Checkpoint {
            hive,
            epoch,
            rules: 1,
            height: epoch + 1,
            time,
            log_size: 2,
            log_root: root,
            state,
            chain: state,
            next,
        };
        Certified { signatures: seeds.map(|seed| checkpoint.endorse(&key(seed))).collect(), checkpoint }
    }

    fn certificate(network: &Network, epoch: u64, seeds: Range<u8>) -> Certificate {
        let belief = Submission::text("water is wet").statement().unwrap();
        let verdict = Verdict {
            round: 1,
            status: Status::Contradicted,
            reason: None,
            confidence: None,
            grounds: None,
            mode: Mode::Majority,
            stakes: Stakes::Low,
            threshold: Fraction::HALF,
            support: None,
            f: 1,
            seats_wanted: 3,
            seats: 3,
            ballots: vec![],
            first_ballots: vec![],
            absent: vec![],
            decided_at: Timestamp::ZERO,
        };
        let (what, time) = (EventKind::Verdict(verdict), Timestamp::ZERO);
        let leaf = serde_json::to_string(&Event { what, time, belief: Some(belief.id()), scope: None, previous: None })
            .unwrap();
        let root = merkle::node_hash(&Digest::ZERO, &merkle::leaf_hash(leaf.as_bytes()));
        let certified = certify(network, epoch, root, None, seeds);
        Certificate {
            format: 1,
            belief: Some(belief),
            leaf,
            index: 1,
            proof: vec![Digest::ZERO],
            certified,
            changes: vec![],
        }
    }

    fn fault(network: &Network, certificate: &Certificate) -> String {
        Verifier::new(network.clone()).verify(certificate).unwrap_err().to_string()
    }

    #[test]
    fn each_kind_of_unsound_certificate_is_named() {
        let hive = network(0..4);
        let sound = certificate(&hive, 0, 0..3);
        let reread = Certificate::parse(&serde_json::to_vec_pretty(&sound).unwrap()).unwrap();
        assert_eq!(Verifier::new(hive.clone()).verify(&reread).unwrap().status, Status::Contradicted);
        type Alter = fn(&mut Certificate);
        let alterations: [(Alter, &str); 8] = [
            (|c| c.leaf = c.leaf.replace("contradicted", "confirmed"), "not in the log"),
            (|c| c.index = 0, "not in the log"),
            (|c| c.belief.as_mut().unwrap().content.push('!'), "belief was altered"),
            (|c| c.certified.checkpoint.height += 1, "does not match the checkpoint"),
            (|c| c.certified.signatures.truncate(2), "too few signers"),
            (|c| c.certified.signatures[2] = c.certified.signatures[0], "repeats the signer node0"),
            (|c| c.certified.signatures[2] = c.certified.checkpoint.endorse(&key(9)), "not a member"),
            (|c| c.format = 2, "upgrade credence"),
        ];
        for (alter, cause) in alterations {
            let mut altered = sound.clone();
            alter(&mut altered);
            assert!(fault(&hive, &altered).contains(cause), "{cause}: {}", fault(&hive, &altered));
        }
        assert!(fault(&network(0..5), &sound).contains("another hive"));
    }

    #[test]
    fn membership_changes_carry_trust_from_the_genesis() {
        let hive = network(0..4);
        let change = |seeds, signers| certify(&hive, 0, Digest::ZERO, Some(membership(1, seeds)), signers);
        let mut later = certificate(&hive, 1, 4..7);
        assert!(fault(&hive, &later).contains("epoch 1"));
        later.changes = vec![change(4..8, 0..2)];
        assert!(fault(&hive, &later).contains("too few signers"));

        later.changes = vec![change(4..8, 0..3)];
        let mut verifier = Verifier::new(hive.clone());
        verifier.verify(&later).unwrap();
        let pinned = Network::parse(verifier.network().to_json().as_bytes()).unwrap();
        assert_eq!((pinned.hive(), pinned.latest().epoch), (hive.hive(), 1));
        Verifier::new(pinned.clone()).verify(&certificate(&hive, 0, 0..3)).unwrap();

        let mut forged = certificate(&hive, 1, 8..11);
        forged.changes = vec![change(8..12, 0..3)];
        assert!(fault(&pinned, &forged).contains("forked"));
    }
}
