//! `credence validate`.

mod file;
pub mod screen;

use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::{Context as _, Result, bail};
use credence_client::{DEFAULT_WAIT, Outcome};
use credence_protocol::api::Belief;
use credence_protocol::{Claim, Fraction, Invalid, Mode, Name, RefusalCode, Stakes, Submission, Timestamp};

use crate::context::Context;
use crate::exit::{Exit, FailOn};
use crate::{describe, output};

#[derive(clap::Args)]
#[command(group = clap::ArgGroup::new("belief").required(true))]
#[command(mut_arg("fail_on", |option| option.conflicts_with_all(["text", "claim"])))]
pub struct Arguments {
    #[command(flatten)]
    words: Words,
    /// Many beliefs: JSON Lines, JSON or CSV, or - for standard input. The options fill in what a row leaves out
    #[arg(long, group = "belief")]
    file: Option<PathBuf>,
    #[command(flatten)]
    options: Options,
    /// Have this peer hive judge it too, and wait for both verdicts. It needs --shareable
    #[arg(long, value_name = "NAME")]
    hive: Option<Name>,
    /// Save the certificate here. With --file, a folder that gets ID.json for each verdict
    #[arg(long, value_name = "FILE")]
    certificate: Option<PathBuf>,
    /// How long to wait for a verdict before reporting the belief as pending
    #[arg(long, value_name = "SECONDS", default_value_t = DEFAULT_WAIT.as_secs() as u32)]
    wait: u32,
    #[command(flatten)]
    fail_on: FailOn,
}

#[derive(clap::Args)]
struct Words {
    /// The belief, as a sentence
    #[arg(group = "belief")]
    text: Option<String>,
    /// The belief, as a structured claim
    #[arg(long, group = "belief", num_args = 3, value_names = ["SUBJECT", "PREDICATE", "VALUE"])]
    #[arg(action = clap::ArgAction::Set, allow_negative_numbers = true)]
    claim: Option<Vec<String>>,
}

#[derive(Clone, clap::Args)]
pub(super) struct Options {
    /// How sure you are, from 0 to 1 [default: 0.5]
    #[arg(long)]
    confidence: Option<Fraction>,
    /// Its field, such as medical [default: general]
    #[arg(long)]
    domain: Option<Name>,
    /// A label. security, safety, compliance, irreversible and destructive raise the stakes
    #[arg(long = "tag", value_name = "TAG")]
    tags: Vec<Name>,
    /// A circumstance in which it holds
    #[arg(long, value_name = "KEY=VALUE", value_parser = pair)]
    context: Vec<(Name, String)>,
    /// A pointer for the judges
    #[arg(long, value_name = "TEXT")]
    evidence: Vec<String>,
    /// Whose belief it is [default: shared]
    #[arg(long)]
    pub scope: Option<Name>,
    /// When it starts to hold, as a date or an RFC 3339 time
    #[arg(long, value_name = "TIME")]
    valid_from: Option<Timestamp>,
    /// When it stops holding
    #[arg(long, value_name = "TIME")]
    valid_until: Option<Timestamp>,
    /// Consent to the belief leaving this hive
    #[arg(long)]
    shareable: bool,
    /// You pass it on from elsewhere: its confidence is at most 0.7, and you lose no trust if it proves false
    #[arg(long)]
    imported: bool,
    /// majority, quorum or pbft [default: by stakes]
    #[arg(long)]
    mode: Option<Mode>,
    /// The least stakes: low, medium, high or critical
    #[arg(long)]
    stakes: Option<Stakes>,
    /// How long each phase of the round waits for its validators
    #[arg(long, value_name = "SECONDS")]
    deadline: Option<u32>,
    /// Ask for a new round, once the back-off has passed
    #[arg(long)]
    recheck: bool,
}

pub async fn run(context: &Context, arguments: Arguments) -> Result<Exit> {
    let Arguments { words, file, options, hive, certificate, wait, fail_on } = arguments;
    let wait = Duration::from_secs(wait.into());
    options.check()?;
    if let Some(path) = file {
        return file::run(context, &path, options, hive, certificate.as_deref(), wait, &fail_on).await;
    }
    let submission = options.fill(words.submission());
    let (client, spinner) = (context.client()?, output::spinner("waiting for the verdict"));
    let outcome = match &hive {
        None => client.validate(&submission, wait).await,
        Some(peer) => client.cross_validate(&submission, peer, wait).await,
    };
    drop(spinner);
    let outcome = match outcome {
        Err(error) if error.code() == Some(RefusalCode::Forbidden) && submission.scope.is_none() && hive.is_none() => {
            bail!("{error}\nA belief goes to the scope `shared`, unless you name another with --scope")
        }
        outcome => outcome?,
    };
    context.print(&without_certificate(&outcome), || describe::outcome(&outcome, context.detail()))?;
    if let Outcome::Decided(belief) = &outcome {
        certificate.map(|path| save_certificate(belief, &path)).transpose()?;
    }
    Ok(outcome.status().into())
}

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

fn without_certificate(outcome: &Outcome) -> Outcome {
    let mut outcome = outcome.clone();
    if let Outcome::Decided(belief) = &mut outcome {
        belief.certificate = None;
        belief.federation.iter_mut().for_each(|abroad| abroad.drop_certificates());
    }
    outcome
}

impl Words {
    fn submission(self) -> Submission {
        let claim = self.claim.and_then(|parts| parts.try_into().ok());
        let claim = claim.map(|[subject, predicate, value]: [String; 3]| Claim { subject, predicate, value });
        Submission { content: self.text, claim, ..Submission::default() }
    }
}

impl Options {
    fn pairs(&self) -> impl Iterator<Item = (Name, String)> {
        self.context.iter().cloned().chain(self.domain.as_ref().map(|domain| (Name::DOMAIN, domain.to_string())))
    }

    pub fn check(&self) -> Result<(), Invalid> {
        let mut keys = std::collections::BTreeSet::new();
        self.pairs().try_for_each(|(key, _)| {
            Invalid::unless(keys.insert(key.lower_case()), || format!("the context's {key} is given twice: keep one"))
        })
    }

    /// Tags and evidence are added and stakes only rise. For the rest, the row's own word stands.
    pub fn fill(&self, mut row: Submission) -> Submission {
        for (key, value) in self.pairs() {
            if !row.context.keys().any(|own| own.lower_case() == key.lower_case()) {
                row.context.insert(key, value);
            }
        }
        row.tags.extend(self.tags.iter().cloned());
        row.evidence.extend(self.evidence.iter().cloned());
        Submission {
            confidence: row.confidence.or(self.confidence),
            scope: row.scope.or_else(|| self.scope.clone()),
            valid_from: row.valid_from.or(self.valid_from),
            valid_until: row.valid_until.or(self.valid_until),
            shareable: row.shareable || self.shareable,
            imported: row.imported || self.imported,
            mode: row.mode.or(self.mode),
            stakes: row.stakes.max(self.stakes),
            deadline: row.deadline.or(self.deadline),
            recheck: row.recheck || self.recheck,
            ..row
        }
    }
}

pub fn pair(text: &str) -> Result<(Name, String), Invalid> {
    let (key, value) = text.split_once('=').ok_or_else(|| Invalid::new("write it as KEY=VALUE"))?;
    Ok((key.trim().parse()?, value.into()))
}
