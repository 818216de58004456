//! `credence conflict`.

use std::path::PathBuf;

use anyhow::{Result, ensure};
use credence_language::{Model, Reader};
use credence_protocol::{limits, normalise};
use credence_records::{Error, Row};
use serde::Deserialize;
use serde_json::json;

use crate::context::Context;
use crate::exit::Exit;

#[derive(clap::Args)]
pub struct Arguments {
    /// What is believed already
    #[arg(required_unless_present = "file", requires = "incoming")]
    established: Option<String>,
    /// The new belief
    incoming: Option<String>,
    /// Many pairs, as JSON Lines of {"established": "...", "incoming": "..."}; - is standard input
    #[arg(long, conflicts_with = "established")]
    file: Option<PathBuf>,
    /// Another embedding model, by name or folder
    #[arg(long, value_name = "MODEL")]
    embedding_model: Option<PathBuf>,
    /// Another entailment model, by name or folder
    #[arg(long, value_name = "MODEL")]
    entailment_model: Option<PathBuf>,
}

#[derive(Deserialize)]
struct Pair {
    established: String,
    incoming: String,
}

pub fn run(context: &Context, arguments: Arguments) -> Result<Exit> {
    let Arguments { established, incoming, file, embedding_model, entailment_model } = arguments;
    // All of it is read first, so that a mistake shows before any download or minutes of work.
    let mut pairs = Vec::new();
    if let Some(path) = &file {
        for row in credence_records::objects::<Pair>(path)? {
            let Row { line, value } = row?;
            pairs.push(value.normalised().map_err(|error| Error::in_row(path, line, error.to_string()))?);
        }
    }
    if let Some((established, incoming)) = established.zip(incoming) {
        pairs.push(Pair { established, incoming }.normalised()?);
    }
    let embedding = embedding_model.map_or_else(Model::embedding, Model::new);
    let reader = Reader::load(&embedding, &entailment_model.map_or_else(Model::entailment, Model::new))?;
    for Pair { established, incoming } in pairs {
        let answer = json!({"relation": reader.relation(&established, &incoming)?});
        context.print(&answer, || {
            let relation = answer["relation"].as_str().unwrap_or_default();
            vec![format!("{relation:<11}  {established}  |  {incoming}")]
        })?;
    }
    Ok(Exit::Done)
}

impl Pair {
    /// As a hive would hold the two beliefs.
    fn normalised(&self) -> Result<Self> {
        let checked = |name, text: &str| {
            let (text, most) = (normalise(text), limits::TEXT_BYTES);
            ensure!((1..=most).contains(&text.len()), "`{name}` must be from 1 to {most} bytes of text");
            Ok(text)
        };
        Ok(Self {
            established: checked("established", &self.established)?,
            incoming: checked("incoming", &self.incoming)?,
        })
    }
}
