//! Signing, with no node, that an approved action was done by hand, and delivering that when the hive returns.

use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use anyhow::{Context as _, Result, ensure};
use credence_client::{Credential, Error, now};
use credence_protocol::oversight::{Approval, Continuation, Oversee, SignedContinuation};
use credence_protocol::{Digest, RefusalCode, Role, Verifier, limits, parse_versioned};
use serde::Serialize;

use super::options::{ChangeOptions, IntentOptions};
use super::prov;
use crate::context::Context;
use crate::exit::Exit;
use crate::input::{CERTIFICATE_BYTES, read_at_most};
use crate::output;

/// In the hive's folder: one file for each continuation that the hive does not have yet.
const OUTBOX: &str = "continuations";
/// An outage lasts minutes, so trying more often would gain nothing.
const RETRY_EVERY: Duration = Duration::from_secs(1);

#[derive(clap::Args)]
pub struct Arguments {
    /// The file that `--certificate` wrote when the action was approved
    certificate: PathBuf,
    /// The person who did it
    #[arg(long, value_name = "PERSON")]
    by: String,
    /// What shows that it was done: a log, a ticket, a commit
    #[arg(long, value_name = "TEXT")]
    evidence: String,
    #[command(flatten, next_help_heading = "What was done, to be compared with what was approved")]
    change: ChangeOptions,
    #[command(flatten)]
    did: IntentOptions,
    /// Also write it here as PROV-O, in JSON-LD
    #[arg(long, value_name = "FILE", help_heading = None)]
    prov: Option<PathBuf>,
    /// How long to keep trying a hive that is down
    #[arg(long, value_name = "SECONDS", default_value_t = 0, help_heading = None)]
    wait: u32,
}

#[derive(clap::Args)]
pub struct Delivery {
    /// Continuations that were signed on another machine [default: those in the folder]
    files: Vec<PathBuf>,
    /// How long to keep trying a hive that is down
    #[arg(long, value_name = "SECONDS", default_value_t = 0)]
    wait: u32,
}

#[derive(Serialize)]
struct DeliveryState {
    case: Digest,
    delivered: bool,
    /// Where it is, until it is delivered.
    file: Option<PathBuf>,
}

pub async fn sign(context: &Context, arguments: Arguments) -> Result<Exit> {
    let Arguments { certificate: path, by, evidence, change, did, prov, wait } = arguments;
    let folder = context.folder()?;
    let (network, unsound) = (folder.target().network.clone(), || format!("{} proves no approval", path.display()));
    let approval = Approval::parse(&read_at_most(&path, CERTIFICATE_BYTES)?);
    let approval = approval.and_then(|it| it.verify(&mut Verifier::new(network.clone()))).with_context(unsound)?;
    ensure!(
        change.read()?.is_none_or(|done| done == approval.action.change),
        "that change is not the one that was approved: a different action needs its own approval"
    );
    ensure!(!approval.has_expired(now()), "that approval has expired: the action needs a new one");
    let Credential::Key(key) = folder.credential(&context.actor_for(&folder, Role::Admin))? else {
        return Err(Error::NeedsKey.into());
    };
    let (hive, case, digest) = (network.hive(), approval.case, approval.digest);
    let continuation =
        Continuation { hive, case, digest, performed_by: by, evidence, did: did.read(), signed_at: now() };
    let signed = continuation.sign(&key);
    Oversee::Continue(signed.clone()).check()?;

    let file = context.dir.join(OUTBOX).join(format!("{case}.json"));
    ensure!(!file.exists(), "{} already continues this case: send it with `credence case deliver`", file.display());
    fs_err::create_dir_all(context.dir.join(OUTBOX))?;
    credence_secrets::write_private(&file, &serde_json::to_vec_pretty(&signed)?)?;
    prov.map(|path| fs_err::write(path, format!("{:#}\n", prov::document(&signed)))).transpose()?;
    print(context, &send(context, &file, Instant::now() + Duration::from_secs(wait.into())).await?)?;
    Ok(Exit::Done)
}

pub async fn deliver(context: &Context, Delivery { files, wait }: Delivery) -> Result<Exit> {
    let files = if files.is_empty() { kept(context)? } else { files };
    let (deadline, mut exit) = (Instant::now() + Duration::from_secs(wait.into()), Exit::Done);
    if files.is_empty() {
        output::note("No continuation waits to be delivered.");
    }
    for file in files {
        match send(context, &file, deadline).await {
            Ok(state) => {
                print(context, &state)?;
                exit = if state.delivered || exit == Exit::Failed { exit } else { Exit::Pending };
            }
            Err(error) => {
                output::complain(&error);
                exit = Exit::Failed;
            }
        }
    }
    Ok(exit)
}

/// Before another command, whose own result this must not disturb.
pub async fn deliver_in_passing(context: &Context) -> Result<()> {
    for file in kept(context)? {
        match send(context, &file, Instant::now()).await {
            Ok(DeliveryState { delivered: true, case, .. }) => {
                output::note(format!("Delivered the continuation of {case}."))
            }
            Ok(_) => break,
            Err(error) => output::note(format!("warning: {error:#}")),
        }
    }
    Ok(())
}

fn kept(context: &Context) -> Result<Vec<PathBuf>> {
    let outbox = context.dir.join(OUTBOX);
    let entries = outbox.exists().then(|| fs_err::read_dir(outbox)).transpose()?.into_iter().flatten();
    let mut files = entries.map(|entry| Ok(entry?.path())).collect::<Result<Vec<_>>>()?;
    files.retain(|file| file.extension().is_some_and(|extension| extension == "json"));
    files.sort();
    Ok(files)
}

/// One in the folder is removed once the hive has it, and set aside if the hive refuses it.
async fn send(context: &Context, file: &Path, deadline: Instant) -> Result<DeliveryState> {
    let json = read_at_most(file, limits::REQUEST_BYTES)?;
    let signed: SignedContinuation = parse_versioned(&file.to_string_lossy(), &json)?;
    let (case, client) = (signed.continuation.case, context.client_for(Role::Admin)?);
    let is_kept = file.parent() == Some(&context.dir.join(OUTBOX));
    loop {
        match client.oversee(Oversee::Continue(signed.clone())).await {
            Ok(_) => {
                is_kept.then(|| fs_err::remove_file(file)).transpose()?;
                return Ok(DeliveryState { case, delivered: true, file: None });
            }
            Err(error) if error.is_passing() && Instant::now() < deadline => tokio::time::sleep(RETRY_EVERY).await,
            Err(error) if error.is_passing() => {
                return Ok(DeliveryState { case, delivered: false, file: Some(file.into()) });
            }
            Err(error) => {
                // These two are about whoever carries it.
                let is_final = !matches!(error.code(), Some(RefusalCode::Unauthenticated | RefusalCode::Expired));
                let aside = if is_kept && is_final { file.with_extension("refused") } else { file.into() };
                (aside != file).then(|| fs_err::rename(file, &aside)).transpose()?;
                return Err(error).with_context(|| format!("the hive refused the continuation {}", aside.display()));
            }
        }
    }
}

fn print(context: &Context, state: &DeliveryState) -> Result<()> {
    context.print(state, || match &state.file {
        None => vec![format!("The case {} is applied-manually.", state.case)],
        Some(file) => vec![
            format!("The hive is out of reach. The signed continuation is in {}.", file.display()),
            "The next `credence case` command delivers it. To keep trying: credence case deliver --wait 3600".into(),
        ],
    })
}
