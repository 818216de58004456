//! Runs the checks alone, with no hive, on the repository in the current folder. It is for work on the checks:
//! `cargo run -p credence-repo --example examine -- [check] [FILE...]` prints what `credence check --json` would.

use std::error::Error;
use std::path::Path;

use credence_notes::Setting;
use credence_repo::{Repository, Verdict, files_of_notes};
use serde_json::json;

fn main() -> Result<(), Box<dyn Error>> {
    let root = Path::new(".");
    let mut files: Vec<_> = std::env::args().skip(1).filter(|argument| root.join(argument).is_file()).collect();
    if files.is_empty() {
        files = files_of_notes(root)?;
    }
    let repository = Repository::read(root, None)?;
    for file in files {
        for note in credence_notes::read(Path::new(&file))? {
            let finding =
                repository.examine(&note.text, Setting { source: &file, section: &note.section, lead: &note.lead });
            let status = match finding.verdict {
                Verdict::Confirmed => "confirmed",
                Verdict::Contradicted => "contradicted",
                Verdict::Unknown => "inconclusive",
            };
            let (line, end_line, text, why) = (note.line, note.end_line, note.text, finding.why);
            println!(
                "{}",
                json!({"file": file, "line": line, "end_line": end_line, "text": text, "status": status, "why": why,
                    "evidence": finding.evidence, "section": note.section, "lead": note.lead})
            );
        }
    }
    Ok(())
}
