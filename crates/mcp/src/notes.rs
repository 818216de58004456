//! The tool that checks a file of notes. Its doc comments are what the model reads.

use std::path::Path;

use credence_client::Outcome;
use credence_notes::Note;
use credence_protocol::{Invalid, Name, Status, Submission, Vote};
use rmcp::handler::server::wrapper::Parameters;
use rmcp::{tool, tool_router};
use schemars::JsonSchema;
use serde::Deserialize;

use crate::Agent;
use crate::arguments::{Flat, Wait};
use crate::text::{Failure, excerpt};

/// A long CLAUDE.md has some 500. More would not be judged within a client's patience.
const NOTES: usize = 2000;
/// More findings than this would crowd the model's context.
const LISTED: usize = 50;

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct CheckNotes {
    /// Such as CLAUDE.md.
    file: String,
    /// Its contents, if the server is remote.
    text: Option<String>,
    scope: Option<Name>,
}

#[tool_router(router = note_tools, vis = "pub(crate)")]
impl Agent {
    /// Send a Markdown file's notes to the validators, and list those contradicted.
    #[tool(annotations(destructive_hint = false))]
    async fn check_notes(&self, Parameters(Flat(asked)): Parameters<Flat<CheckNotes>>) -> Result<String, Failure> {
        let (mut notes, source) = match &asked.text {
            Some(text) => (credence_notes::split(text), asked.file),
            None if self.reads_files => read(Path::new(&asked.file))?,
            None => return Err(Invalid::new("this server cannot read your files: give `text` too").into()),
        };
        notes.retain(|note| !note.is_silenced && !note.holds_credential());
        Invalid::unless(notes.len() <= NOTES, || format!("it has over {NOTES} notes: check a part at a time"))?;
        let submission = |note: &Note| Submission { scope: asked.scope.clone(), ..note.submission(&source) };
        let submissions: Vec<_> = notes.iter().map(submission).collect();
        Ok(report(&notes, self.client.validate_all(&submissions, Wait::or_usual(None)).await))
    }
}

/// The notes, and the file's path within the server's folder. Whatever is read goes to the hive, and a model can be
/// talked into naming any file, so only Markdown in that folder is read.
fn read(path: &Path) -> Result<(Vec<Note>, String), Invalid> {
    let unreadable = |problem: &dyn std::fmt::Display| Invalid::new(format!("{} {problem}", path.display()));
    let real = |path: &Path| path.canonicalize().map_err(|error| unreadable(&credence_notes::Error::from(error)));
    let (folder, file) = (real(Path::new("."))?, real(path)?);
    match file.strip_prefix(&folder) {
        Ok(within) if credence_notes::is_markdown(within) && file.is_file() => {
            Ok((credence_notes::read(&file).map_err(|error| unreadable(&error))?, within.display().to_string()))
        }
        _ => Err(unreadable(&"is not a Markdown file in this server's folder: give `text` too")),
    }
}

fn report(notes: &[Note], outcomes: Vec<Result<Outcome, credence_client::Error>>) -> String {
    let (mut findings, mut confirmed, mut unanswered, mut refusal) = (Vec::new(), 0, 0, None);
    for (note, outcome) in notes.iter().zip(outcomes) {
        match outcome {
            Ok(Outcome::Decided(belief)) if belief.status.side() == Some(false) => {
                let mut ballots = belief.verdict.iter().flat_map(|verdict| &verdict.ballots);
                let ballot = ballots.find(|ballot| ballot.vote == Vote::Contradict);
                let why = ballot
                    .map_or_else(|| belief.status.to_string(), |it| format!("{} {:?}", it.reasoning, it.evidence));
                findings.push(format!("Line {}: {:?} Why: {:?}", note.line, excerpt(&note.text), excerpt(&why)));
            }
            Ok(Outcome::Decided(belief)) => confirmed += usize::from(belief.status == Status::Confirmed),
            Ok(Outcome::Pending(_)) => unanswered += 1,
            Err(error) => {
                unanswered += 1;
                refusal = Some(error);
            }
        }
    }
    let (total, contradicted) = (notes.len(), findings.len());
    let mut lines = vec![format!(
        "{contradicted} contradicted and {confirmed} confirmed, of {total} notes. The rest are undecided."
    )];
    match refusal {
        Some(error) => lines.push(format!("{unanswered} got no verdict: {}", excerpt(&error.to_string()))),
        None if unanswered > 0 => lines.push(format!("{unanswered} have no verdict yet: call again.")),
        None => {}
    }
    lines.extend(findings.into_iter().take(LISTED));
    lines.join("\n")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn its_definition_is_small() {
        let tools = crate::definitions::compact(Agent::note_tools()).list_all();
        let json = serde_json::to_string(&tools[0]).unwrap();
        assert!(json.len() < 500, "{} bytes: {json}", json.len());
    }

    #[test]
    fn only_markdown_in_the_servers_folder_is_read() {
        for path in ["Cargo.toml", "../../README.md"] {
            assert!(read(Path::new(path)).unwrap_err().to_string().contains("is not a Markdown file in"));
        }
    }
}
