//! The findings for people, for GitHub's annotations, and as SARIF.

use anyhow::Result;
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};
use serde_json::{Value, json};

use super::result::{Checked, NoteStatus};
use crate::describe::Detail;
use crate::output;

/// How many characters of a note people are shown. The place leads to the rest.
const EXCERPT: usize = 200;
/// All but the separator and what RFC 3986 calls unreserved.
const ESCAPED_IN_A_PATH: &AsciiSet = &NON_ALPHANUMERIC.remove(b'/').remove(b'-').remove(b'.').remove(b'_').remove(b'~');
const RULE: &str = "contradicted-note";

#[derive(Clone, Copy, PartialEq, Eq, clap::ValueEnum)]
pub(super) enum Format {
    Text,
    /// Annotations for GitHub Actions
    Github,
    /// SARIF 2.1.0, for code scanning
    Sarif,
}

/// With no format, every note as JSON.
pub(super) fn print(results: &[Checked], format: Option<Format>, detail: Detail) -> Result<()> {
    let findings = results.iter().filter(|result| result.status == NoteStatus::Contradicted);
    match format {
        None => output::json_lines(results),
        Some(Format::Text) if detail == Detail::Full => output::lines(results.iter().flat_map(for_people)),
        Some(Format::Text) => output::lines(findings.flat_map(for_people)),
        Some(Format::Github) => output::lines(findings.map(annotation)),
        Some(Format::Sarif) => output::json(&sarif(findings.map(sarif_result).collect())),
    }
}

fn for_people(finding: &Checked) -> Vec<String> {
    let Checked { file, line, text, status, why, evidence, .. } = finding;
    let excerpt = match text.char_indices().nth(EXCERPT) {
        Some((end, _)) => format!("{}…", &text[..end]),
        None => text.clone(),
    };
    let label = if *status == NoteStatus::Contradicted { String::new() } else { format!("{}: ", status.words()) };
    let mut lines = vec![format!("{file}:{line}: {label}{why}"), format!("    note: {excerpt}")];
    lines.extend(evidence.iter().map(|place| format!("    see:  {place}")));
    lines.push(String::new());
    lines
}

fn message(finding: &Checked) -> String {
    match &finding.evidence[..] {
        [] => finding.why.clone(),
        evidence => format!("{} (see {})", finding.why, evidence.join(", ")),
    }
}

/// Escaped as GitHub's own toolkit does, so that no text can end the command or start another.
fn annotation(finding: &Checked) -> String {
    let data = |text: &str| text.replace('%', "%25").replace('\r', "%0D").replace('\n', "%0A");
    let file = data(&finding.file).replace(':', "%3A").replace(',', "%2C");
    let Checked { line, end_line, .. } = finding;
    format!("::error file={file},line={line},endLine={end_line},title=Contradicted note::{}", data(&message(finding)))
}

fn sarif(results: Vec<Value>) -> Value {
    let rule = json!({
        "id": RULE,
        "shortDescription": {"text": "A note for agents is contradicted"},
        "help": {"text": "Correct the note, or silence it with the comment credence-ignore."},
    });
    let driver = json!({"name": "Credence", "version": env!("CARGO_PKG_VERSION"), "rules": [rule]});
    json!({
        "$schema": "https://json.schemastore.org/sarif-2.1.0.json",
        "version": "2.1.0",
        "runs": [{"tool": {"driver": driver}, "results": results}],
    })
}

fn sarif_result(finding: &Checked) -> Value {
    // Even in SARIF's plain text, `[a](b)` is a link and `{0}` a placeholder.
    let text = message(finding).replace("](", "] (").replace('{', "{{").replace('}', "}}");
    let path = utf8_percent_encode(&finding.file, ESCAPED_IN_A_PATH).to_string();
    let uri = if path.starts_with('/') { format!("file://{path}") } else { path };
    let region = json!({"startLine": finding.line, "endLine": finding.end_line});
    json!({
        "ruleId": RULE,
        "level": "error",
        "message": {"text": text},
        "locations": [{"physicalLocation": {"artifactLocation": {"uri": uri}, "region": region}}],
    })
}
