//! `credence verify`.

use std::io::Read;
use std::path::{Path, PathBuf};

use anyhow::{Context as _, Result, ensure};
use credence_protocol::{Certificate, Happening, Proven, Verifier};

use crate::context::Context;
use crate::describe::{self, field};
use crate::exit::Exit;
use crate::output;

/// Far above a certificate with the longest belief and thousands of changes of membership.
const CERTIFICATE_BYTES: u64 = 64 << 20;

#[derive(clap::Args)]
pub struct Arguments {
    /// Files that `validate --certificate` or `show --certificate` wrote
    #[arg(required = true, value_name = "CERTIFICATE")]
    certificates: Vec<PathBuf>,
    /// The network file that you trust [default: the one in --dir]
    #[arg(long, value_name = "FILE")]
    network: Option<PathBuf>,
}

pub fn run(context: &Context, Arguments { certificates, network }: Arguments) -> Result<Exit> {
    let network = context.trusted_network(network.as_deref())?;
    let (pinned, mut exit) = (Verifier::new(network), Exit::Done);
    for path in &certificates {
        // Afresh each time, so that what one certificate teaches cannot change the result for another.
        match check(pinned.clone(), path) {
            Ok(proven) => context.print(&Report { sound: true, proven: &proven }, || describe(&proven))?,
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
struct Report<'a> {
    sound: bool,
    #[serde(flatten)]
    proven: &'a Proven,
}

fn check(mut verifier: Verifier, path: &Path) -> Result<Proven> {
    let mut json = Vec::new();
    fs_err::File::open(path)?.take(CERTIFICATE_BYTES + 1).read_to_end(&mut json)?;
    ensure!(json.len() as u64 <= CERTIFICATE_BYTES, "{} is too large to be a certificate", path.display());
    let proven = Certificate::parse(&json).and_then(|certificate| verifier.verify(&certificate));
    proven.with_context(|| format!("{} is not a sound certificate", path.display()))
}

fn describe(proven: &Proven) -> Vec<String> {
    let text = proven.belief.as_ref().map_or(describe::FORGOTTEN, |belief| &belief.content);
    let mut rows = vec![field("id", proven.id)];
    rows.extend(proven.belief.iter().flat_map(describe::circumstances));
    if let Happening::Verdict(verdict) = &proven.event.what {
        rows.push(field("verdict", describe::terms(verdict)));
    }
    rows.push(field("as of", format!("{} (a later round may have changed it)", proven.as_of)));
    let Proven { signers, height, hive, .. } = proven;
    rows.push(field("certificate", format!("sound; {signers} of the nodes of hive {hive:.12} signed block {height}")));
    [format!("{}: {text}", proven.status)].into_iter().chain(output::table(rows)).collect()
}
