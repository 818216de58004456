//! `credence verify`.

use std::path::{Path, PathBuf};

use anyhow::{Context as _, Result};
use credence_protocol::oversight::{Approval, ProvenApproval};
use credence_protocol::{Certificate, EventKind, Proven, Verifier};

use super::case;
use crate::context::Context;
use crate::describe::{self, Detail, field};
use crate::exit::Exit;
use crate::input::{CERTIFICATE_BYTES, read_at_most};
use crate::output;

#[derive(clap::Args)]
#[command(after_help = "Exit codes: 0 all are sound, 1 one is not, 4 all are sound but an approval has expired.")]
pub struct Arguments {
    /// Files that `--certificate` wrote, for a verdict or for an approved action
    #[arg(required = true, value_name = "CERTIFICATE")]
    certificates: Vec<PathBuf>,
    /// The network file that you trust, or a peer's invitation [default: the one in --dir]
    #[arg(long, value_name = "FILE")]
    network: Option<PathBuf>,
}

pub fn run(context: &Context, Arguments { certificates, network }: Arguments) -> Result<Exit> {
    let network = context.trusted_network(network.as_deref())?;
    let (pinned, mut exit) = (Verifier::new(network), Exit::Done);
    for path in &certificates {
        // Afresh each time, so that what one certificate teaches cannot change the result for another.
        match check(pinned.clone(), path) {
            Ok(Sound::Verdict(proven)) => {
                context.print(&Report { sound: true, proven: &proven }, || describe(&proven, context.detail()))?
            }
            Ok(Sound::Approval(proven)) => {
                if proven.has_expired(credence_client::now()) && exit == Exit::Done {
                    exit = Exit::Undecided;
                }
                context.print(&Report { sound: true, proven: &proven }, || case::describe_approval(&proven))?
            }
            Err(error) => {
                exit = Exit::Failed;
                context.print(&serde_json::json!({"sound": false, "error": format!("{error:#}")}), Vec::new)?;
                output::complain(&error);
            }
        }
    }
    Ok(exit)
}

#[derive(serde::Serialize)]
struct Report<'a, T> {
    sound: bool,
    #[serde(flatten)]
    proven: &'a T,
}

enum Sound {
    Verdict(Box<Proven>),
    Approval(Box<ProvenApproval>),
}

fn check(mut verifier: Verifier, path: &Path) -> Result<Sound> {
    #[derive(serde::Deserialize)]
    struct OfACase {
        #[serde(rename = "case")]
        _case: serde::de::IgnoredAny,
    }
    let json = read_at_most(path, CERTIFICATE_BYTES)?;
    let unsound = || format!("{} is not a sound certificate", path.display());
    if serde_json::from_slice::<OfACase>(&json).is_ok() {
        let proven = Approval::parse(&json).and_then(|approval| approval.verify(&mut verifier));
        return Ok(Sound::Approval(proven.with_context(unsound)?.into()));
    }
    let proven = Certificate::parse(&json).and_then(|certificate| verifier.verify(&certificate));
    Ok(Sound::Verdict(proven.with_context(unsound)?.into()))
}

fn describe(proven: &Proven, detail: Detail) -> Vec<String> {
    let text = proven.belief.as_ref().map_or(describe::FORGOTTEN, |belief| &belief.content);
    let mut rows = vec![field("id", proven.id)];
    rows.extend(proven.belief.iter().flat_map(describe::circumstances));
    if let EventKind::Verdict(verdict) = &proven.event.what {
        rows.push(field(
            "votes",
            describe::votes(verdict.ballots.iter().map(|ballot| ballot.vote), verdict.absent.len()),
        ));
        if detail == Detail::Full {
            rows.push(field("verdict", describe::terms(verdict)));
        }
    }
    rows.push(field("as of", format!("{} (a later round may have changed it)", proven.as_of)));
    let Proven { signers, height, hive, .. } = proven;
    let signed = match detail {
        Detail::Brief => format!("sound, and signed by {signers} of the hive's nodes"),
        Detail::Full => format!("sound; {signers} of the nodes of hive {hive:.12} signed block {height}"),
    };
    rows.push(field("certificate", signed));
    [format!("{}: {text}", describe::status(proven.status))].into_iter().chain(output::table(rows)).collect()
}
