//! What nodes sign about a dump of the ledger's state, so that a node or a backup can start from it.
//!
//! A checkpoint's `state` is a chain over changes, which cannot be recomputed from the state itself. So a dump is
//! trusted because more nodes sign its hash than can be lying.

use std::collections::BTreeSet;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::{Certified, Checkpoint, Digest, Endorsement, Hasher, Invalid, Network, NetworkError, SecretKey};

/// Describes the canonical dump of the state at one checkpoint. It is the same on every honest node.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Manifest {
    pub checkpoint: Checkpoint,
    pub dump: Digest,
    pub bytes: u64,
}

/// A manifest with its proof: one node's offer, or what several offers add up to.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Snapshot {
    pub manifest: Manifest,
    /// Signatures of the manifest, by members of the epoch that `changes` lead to.
    pub vouchers: Vec<Endorsement>,
    /// A quorum's signatures of the checkpoint. Empty if the nodes went straight on to certify a later one.
    pub certificate: Vec<Endorsement>,
    /// The last checkpoint of each finished epoch, at least up to the manifest's.
    pub changes: Vec<Certified>,
}

impl Manifest {
    /// The 32 bytes that a node signs.
    pub fn digest(&self) -> Digest {
        Hasher::new("credence snapshot v1").bytes(self.checkpoint.digest()).bytes(self.dump).number(self.bytes).finish()
    }

    pub fn vouch(&self, key: &SecretKey) -> Endorsement {
        Endorsement { signer: key.public(), signature: key.sign(&self.digest().0) }
    }
}

impl Snapshot {
    /// The highest snapshot that more of the latest members offer than can be lying. `network` first learns every
    /// change of membership that the offers prove, even if there is then no such snapshot.
    pub fn agreed(offers: &[Self], network: &mut Network) -> Option<Self> {
        for offer in offers {
            let mut new = offer.changes.iter().skip(network.changes().len());
            // Each must be news, or one offer could ask for any number of signature checks.
            let _ = new.all(|it| it.checkpoint.epoch == network.latest().epoch && network.follow(it).is_ok());
        }
        let merged = offers.iter().filter_map(|Self { manifest, .. }| {
            let alike = || offers.iter().filter(|offer| offer.manifest == *manifest);
            let vouchers = genuine(manifest, alike().filter_map(|offer| offer.vouchers.first()), network);
            let certified = alike().find(|offer| network.check(&offer.certified()).is_ok());
            let certificate = certified.map(|offer| offer.certificate.clone()).unwrap_or_default();
            let is_agreed = vouchers.len() > network.latest().tolerated() && reaches(network, &manifest.checkpoint);
            is_agreed.then(|| Self {
                manifest: manifest.clone(),
                vouchers,
                certificate,
                changes: network.changes().into(),
            })
        });
        merged.max_by_key(|snapshot| snapshot.manifest.checkpoint.height)
    }

    /// Checks everything but how many vouch for it. Returns the network as its `changes` leave it.
    pub fn check(&self, pinned: &Network) -> Result<Network, NetworkError> {
        let Checkpoint { hive, .. } = self.manifest.checkpoint;
        Invalid::unless(hive == pinned.hive(), || {
            format!("it comes from another hive: {hive:.12}, and the network file describes {:.12}", pinned.hive())
        })?;
        let (mut network, mut pinned) = (pinned.at_genesis(), pinned.clone());
        self.changes.iter().try_for_each(|change| pinned.follow(change).and_then(|()| network.follow(change)))?;
        Invalid::unless(reaches(&network, &self.manifest.checkpoint), || "it lacks a change of membership".into())?;
        network
            .check(&self.certified())
            .map_err(|error| Invalid::new(format!("its certificate is not sound: {error}")))?;
        Invalid::unless(genuine(&self.manifest, self.vouchers.iter(), &network) == self.vouchers, || {
            "a signature of its manifest is wrong, repeated or not a member's".into()
        })?;
        Ok(network)
    }

    pub fn certified(&self) -> Certified {
        Certified { checkpoint: self.manifest.checkpoint.clone(), signatures: self.certificate.clone() }
    }

    /// The ends of the epochs that are over at its checkpoint.
    pub fn changes_so_far(&self) -> impl Iterator<Item = &Certified> {
        self.changes.iter().filter(|end| end.checkpoint.height <= self.manifest.checkpoint.height)
    }
}

/// One true signature for each of the latest members who gave one.
fn genuine<'a>(
    manifest: &Manifest,
    given: impl Iterator<Item = &'a Endorsement>,
    network: &Network,
) -> Vec<Endorsement> {
    let (digest, mut seen) = (manifest.digest(), BTreeSet::new());
    let counts = |Endorsement { signer, signature }: &Endorsement| {
        network.latest().by_key(signer).is_some() && signer.verifies(&digest.0, signature) && seen.insert(*signer)
    };
    given.copied().filter(counts).collect()
}

/// Whether `network` knows the members who follow `checkpoint`.
fn reaches(network: &Network, checkpoint: &Checkpoint) -> bool {
    let epoch = checkpoint.next.as_ref().map_or(checkpoint.epoch, |next| next.epoch);
    checkpoint.hive == network.hive() && network.membership(epoch).is_some()
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::Timestamp;
    use crate::testing::{key, membership, network};

    fn manifest(network: &Network, epoch: u64, height: u64, dump: u8) -> Manifest {
        let (hive, time, zero) = (network.hive(), Timestamp::ZERO, Digest::ZERO);
        let (log_root, state, chain) = (zero, zero, zero);
        let checkpoint =
            Checkpoint { hive, epoch, rules: 1, height, time, log_size: 0, log_root, state, chain, next: None };
        Manifest { checkpoint, dump: Digest([dump; 32]), bytes: 9 }
    }

    fn offer(manifest: &Manifest, node: u8) -> Snapshot {
        let vouchers = vec![manifest.vouch(&key(node))];
        Snapshot { manifest: manifest.clone(), vouchers, certificate: Vec::new(), changes: Vec::new() }
    }

    fn signed(checkpoint: &Checkpoint, nodes: std::ops::Range<u8>) -> Vec<Endorsement> {
        nodes.map(|node| checkpoint.endorse(&key(node))).collect()
    }

    #[test]
    fn only_distinct_members_who_sign_one_manifest_count() {
        let mut network = network(0..4);
        let (real, other, higher) =
            (manifest(&network, 0, 5, 1), manifest(&network, 0, 5, 2), manifest(&network, 0, 9, 3));
        let copied = Snapshot { vouchers: offer(&other, 1).vouchers, ..offer(&real, 1) };
        for second in [offer(&real, 0), offer(&other, 1), offer(&real, 9), copied] {
            assert_eq!(Snapshot::agreed(&[offer(&real, 0), second], &mut network), None);
        }
        let agreed = Snapshot::agreed(&[offer(&higher, 3), offer(&real, 0), offer(&real, 1)], &mut network).unwrap();
        assert_eq!((agreed.manifest, agreed.vouchers.len()), (real, 2));
    }

    #[test]
    fn a_certificate_is_kept_only_if_it_verifies() {
        let mut network = network(0..4);
        let real = manifest(&network, 0, 5, 1);
        let with = |node, signers| Snapshot { certificate: signed(&real.checkpoint, signers), ..offer(&real, node) };
        let unproven = Snapshot::agreed(&[with(0, 0..2), offer(&real, 1)], &mut network).unwrap();
        assert!(unproven.certificate.is_empty() && unproven.check(&network).is_err());
        let proven = Snapshot::agreed(&[with(0, 0..2), with(1, 1..4)], &mut network).unwrap();
        proven.check(&network).unwrap();
    }

    #[test]
    fn retired_nodes_have_no_say_once_any_offer_proves_the_change() {
        let mut network = network(0..4);
        let end = Checkpoint { next: Some(membership(1, 2..6)), ..manifest(&network, 0, 3, 0).checkpoint };
        let changes = vec![Certified { signatures: signed(&end, 0..3), checkpoint: end }];
        let (forged, real) = (manifest(&network, 0, 9, 1), manifest(&network, 1, 5, 2));
        let mut offers = vec![offer(&forged, 0), offer(&forged, 1), Snapshot { changes, ..offer(&real, 2) }];
        assert_eq!((Snapshot::agreed(&offers, &mut network), network.latest().epoch), (None, 1));
        offers.push(offer(&real, 5));
        assert_eq!(Snapshot::agreed(&offers, &mut network).unwrap().manifest, real);
    }
}
