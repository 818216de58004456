//! A verdict's certificates go to files, and stay out of what is printed.

use std::path::Path;

use anyhow::{Context as _, Result};
use credence_client::Outcome;
use credence_protocol::api::Belief;

/// A peer's certificate goes beside it, with the peer's name before the extension.
pub fn save_certificate(belief: &Belief, path: &Path) -> Result<()> {
    let certificate = belief.certificate.as_ref().context("the belief has no verdict yet, and so no certificate")?;
    let save =
        |path: &Path, certificate| anyhow::Ok(fs_err::write(path, serde_json::to_string_pretty(certificate)? + "\n")?);
    for opinion in belief.federation.iter().flat_map(|abroad| &abroad.opinions) {
        let beside = path.with_extension(format!("{}.json", opinion.peer));
        opinion.certificate.as_ref().map(|certificate| save(&beside, certificate)).transpose()?;
    }
    save(path, certificate)
}

pub fn without_certificate(outcome: &Outcome) -> Outcome {
    let mut outcome = outcome.clone();
    if let Outcome::Decided(belief) = &mut outcome {
        belief.certificate = None;
        belief.federation.iter_mut().for_each(|abroad| abroad.drop_certificates());
    }
    outcome
}
