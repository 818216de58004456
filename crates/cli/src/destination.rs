//! A file of rows that a command writes. It appears whole or not at all, and only its owner can read it.

use std::io::{self, IsTerminal, Write};
use std::path::{Path, PathBuf};

use anyhow::{Context as _, Result, bail, ensure};
use credence_records::{Format, Writer};
use tempfile::NamedTempFile;

use crate::output::Closed;

#[derive(clap::Args)]
pub struct Options {
    /// The format of the file that is written [default: by its extension, and jsonl for standard output]
    #[arg(long, ignore_case = true)]
    format: Option<Kind>,
    /// Replace that file if it exists
    #[arg(long)]
    force: bool,
}

#[derive(Clone, Copy, clap::ValueEnum)]
enum Kind {
    Jsonl,
    Csv,
}

pub struct Destination {
    format: Format,
    /// `None` is standard output.
    path: Option<PathBuf>,
    force: bool,
}

impl Destination {
    /// Finds out now, and not after the work, whether `path` can be written. `-` is standard output.
    pub fn open(path: &Path, options: &Options) -> Result<Self> {
        let (name, extension) = (path.display(), path.extension().unwrap_or_default().to_ascii_lowercase());
        let format = match (options.format, extension.to_str()) {
            (Some(Kind::Csv), _) | (None, Some("csv")) => Format::Csv,
            (Some(Kind::Jsonl), _) | (None, Some("jsonl" | "ndjson")) => Format::JsonLines,
            (None, _) if path == "-" => Format::JsonLines,
            (None, _) => bail!("{name} does not say its format: end it in .jsonl or .csv, or give --format"),
        };
        if path == "-" {
            ensure!(format != Format::Csv || !io::stdout().is_terminal(), "CSV is not safe on a terminal: name a file");
            return Ok(Self { format, path: None, force: false });
        }
        if let Ok(existing) = path.symlink_metadata() {
            ensure!(existing.is_file(), "{name} is not a regular file: name one, or - for standard output");
            ensure!(options.force, "{name} exists: choose another name, or give --force to replace it");
        }
        let path = std::path::absolute(path)?;
        draft_of(&path)?;
        Ok(Self { format, path: Some(path), force: options.force })
    }

    /// Has `fill` write the rows, and only then puts the file in place.
    pub async fn write<const COLUMNS: usize>(
        self,
        columns: [&'static str; COLUMNS],
        fill: impl AsyncFnOnce(&mut Writer<Box<dyn Write>, COLUMNS>) -> Result<()>,
    ) -> Result<()> {
        let file = self.path.as_deref().map(draft_of).transpose()?;
        let output: Box<dyn Write> = match &file {
            Some(file) => Box::new(file.reopen()?),
            None => Box::new(io::stdout()),
        };
        let written = async {
            let mut writer = Writer::new(output, self.format, columns)?;
            fill(&mut writer).await?;
            anyhow::Ok(writer.finish()?)
        };
        let is_closed =
            |error: &anyhow::Error| error.downcast_ref().map(io::Error::kind) == Some(io::ErrorKind::BrokenPipe);
        written.await.map_err(|error| if is_closed(&error) { Closed.into() } else { error })?;
        let Some((file, path)) = file.zip(self.path) else { return Ok(()) };
        file.as_file().sync_all()?;
        let placed = if self.force { file.persist(&path) } else { file.persist_noclobber(&path) };
        placed.map(drop).with_context(|| format!("cannot write {}", path.display()))
    }
}

fn draft_of(path: &Path) -> Result<NamedTempFile> {
    NamedTempFile::new_in(path.with_file_name("")).with_context(|| format!("cannot write {}", path.display()))
}
