//! `credence check`.

mod embedded;
mod formats;
mod result;

use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::{Result, ensure};
use clap::parser::ValueSource;
use credence_client::DEFAULT_WAIT;
use credence_judges::{Config, Source};
use credence_notes::USUAL_FILES;
use credence_protocol::{Name, Submission};
use credence_repo::Repository;
use futures::StreamExt;

use self::formats::Format;
use self::result::{Checked, NoteStatus, Reply};
use crate::bulk::sender::{Answer, Sender};
use crate::certificates::save_certificate;
use crate::context::Context;
use crate::exit::Exit;
use crate::judge_options::JudgeOptions;
use crate::note_files::{self, NoteFile};
use crate::{bulk, output};

#[derive(clap::Args)]
pub struct Arguments {
    /// Markdown files of notes [default: every CLAUDE.md, AGENTS.md and the like in the repository]
    #[arg(value_name = "FILE")]
    files: Vec<PathBuf>,
    /// How to print the findings. --json prints every note instead
    #[arg(long, default_value = "text")]
    format: Format,
    /// With --dir: whose beliefs the notes become [default: shared]
    #[arg(long, value_name = "NAME")]
    scope: Option<Name>,
    /// With --dir: a folder that gets ID.json for each verdict
    #[arg(long, value_name = "DIR")]
    certificate: Option<PathBuf>,
    /// With --dir: stop once the hive has given no verdict for this long
    #[arg(long, value_name = "SECONDS", default_value_t = DEFAULT_WAIT.as_secs() as u32)]
    #[arg(value_parser = clap::value_parser!(u32).range(1..))]
    wait: u32,
    #[command(flatten)]
    hive: HiveChoice,
    #[command(flatten)]
    judges: JudgeOptions,
}

/// Whether `--dir` was typed. A `.credence` folder or `CREDENCE_DIR` alone must not send private notes to a hive.
struct HiveChoice {
    is_given: bool,
}

pub async fn run(context: &Context, arguments: Arguments) -> Result<Exit> {
    ensure!(!context.json || arguments.format == Format::Text, "give --json or --format, not both");
    if arguments.hive.is_given {
        ensure!(
            !arguments.judges.is_given(),
            "with --dir the hive's own judges decide: leave out the options for judges"
        );
    } else {
        let is_for_hive = arguments.scope.is_some() || arguments.certificate.is_some();
        ensure!(!is_for_hive, "--scope and --certificate need a hive that lasts: give --dir");
    }
    let judges = arguments.judges.checked_without_node().await?;
    let root = match judges.iter().find_map(repository_of) {
        Some(root) => fs_err::canonicalize(root)?,
        None => note_files::root_of(&arguments.files)?,
    };
    let named = arguments.files.clone();
    let files = tokio::task::spawn_blocking({
        let root = root.clone();
        move || note_files::read(&root, &named)
    });
    let files = files.await??;
    if files.is_empty() {
        Repository::probe(&root)?;
        output::note(format!("{} has none of {USUAL_FILES}. Name the files to check.", root.display()));
    } else if !root.join(".git").exists() && !arguments.hive.is_given {
        output::note(format!(
            "{} is no Git repository. If the notes are about another folder, give --repo.",
            root.display()
        ));
    }

    let submissions = submissions(&files, arguments.scope.as_ref());
    let spinner = output::spinner("checking");
    let replies = if arguments.hive.is_given {
        ask_hive(context, &arguments, submissions).await?
    } else {
        embedded::judge(&with_repository(judges, &root), &submissions).await?
    };
    drop(spinner);
    let results = result::of(&files, replies, arguments.hive.is_given);
    formats::print(&results, if context.json { None } else { Some(arguments.format) }, context.detail())?;
    Ok(conclude(&results, files.len()))
}

fn repository_of(judge: &Config) -> Option<&Path> {
    match &judge.source {
        Source::Repo(repo) => Some(&repo.path),
        _ => None,
    }
}

fn with_repository(mut judges: Vec<Config>, root: &Path) -> Vec<Config> {
    // Notes that are about no repository can still be checked against documents or a database.
    let has_code = judges.is_empty() || Repository::probe(root).is_ok();
    if has_code && judges.iter().all(|judge| repository_of(judge).is_none()) {
        judges.insert(0, Config::repo(root));
    }
    for judge in &mut judges {
        if let (Source::Llm(llm), true) = (&mut judge.source, has_code) {
            llm.code.get_or_insert_with(|| root.into());
        }
    }
    judges
}

fn submissions(files: &[NoteFile], scope: Option<&Name>) -> Vec<Submission> {
    let mut submissions = Vec::new();
    for file in files {
        for note in file.notes.iter().filter(|note| NoteStatus::without_asking(note).is_none()) {
            submissions.push(Submission { scope: scope.cloned(), ..note.submission(&file.source) });
        }
    }
    submissions
}

async fn ask_hive(context: &Context, arguments: &Arguments, submissions: Vec<Submission>) -> Result<Vec<Reply>> {
    let sender = Sender::new(context.client()?, context.actor_name()?, Duration::from_secs(arguments.wait.into()));
    arguments.certificate.as_ref().map(fs_err::create_dir_all).transpose()?;
    let (mut replies, sender) = (Vec::new(), &sender);
    let mut batches = bulk::in_batches(submissions.into_iter(), |batch| async move { sender.answer(&batch).await });
    while let Some(batch) = batches.next().await {
        for answer in batch {
            replies.push(match answer {
                Ok(Answer::New(belief) | Answer::Held(belief)) => {
                    if let Some(folder) = &arguments.certificate {
                        save_certificate(&belief, &folder.join(format!("{}.json", belief.id)))?;
                    }
                    Ok(Some(belief))
                }
                Ok(Answer::Pending) => Ok(None),
                Err(error) if bulk::is_hopeless(&error) => return Err(error.into()),
                Err(error) => Err(error.to_string()),
            });
        }
    }
    Ok(replies)
}

/// Prints the summary. A check that could not be made must not pass for one that found nothing.
fn conclude(results: &[Checked], files: usize) -> Exit {
    let count = |status| results.iter().filter(|result| result.status == status).count();

    if let Some(first) = results.iter().find(|result| result.status == NoteStatus::Failed) {
        output::note(format!("error: {}:{} was not checked: {}", first.file, first.line, first.why));
    }
    if files > 0 {
        output::note(result::summary(results, files));
    }
    if count(NoteStatus::Contradicted) > 0 {
        output::note(
            "Correct each contradicted note. If one is right as it stands, put <!-- credence-ignore --> on its line.",
        );
        Exit::Contradicted
    } else if count(NoteStatus::Failed) > 0 {
        Exit::Failed
    } else if count(NoteStatus::Pending) > 0 {
        Exit::Pending
    } else {
        Exit::Done
    }
}

impl clap::FromArgMatches for HiveChoice {
    fn from_arg_matches(matches: &clap::ArgMatches) -> Result<Self, clap::Error> {
        Ok(Self { is_given: matches.value_source("dir") == Some(ValueSource::CommandLine) })
    }

    fn update_from_arg_matches(&mut self, matches: &clap::ArgMatches) -> Result<(), clap::Error> {
        Self::from_arg_matches(matches).map(|choice| *self = choice)
    }
}

/// It adds no option: `--dir` is a global one.
impl clap::Args for HiveChoice {
    fn augment_args(command: clap::Command) -> clap::Command {
        command
    }

    fn augment_args_for_update(command: clap::Command) -> clap::Command {
        command
    }
}
