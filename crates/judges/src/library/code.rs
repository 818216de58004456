//! Cuts source code into passages for a language model.

use std::path::Path;
use std::sync::Arc;

use credence_protocol::normalise;

use super::passage::Passage;

const ENDINGS: &str = "c cc cpp cs css ex exs go gradle graphql h hpp java js jsx kt lua mjs php proto py rb rs scala \
    sh sql svelte swift tf toml ts tsx vue yaml yml zig";
const NAMES: [&str; 5] = ["Dockerfile", "Makefile", "go.mod", "justfile", "package.json"];
/// A short function with its comment. Passages overlap by half, so that one of them holds it whole.
const LINES: usize = 20;
/// A longer passage is generated or minified, and would not fit on a ballot.
const PASSAGE_BYTES: usize = 1600;

pub(super) fn is_code(path: &Path) -> bool {
    let ending = path.extension().unwrap_or_default();
    ENDINGS.split(' ').any(|known| ending == known) || NAMES.iter().any(|name| path.ends_with(name))
}

pub(super) fn passages(file: &Path, source: &str) -> Vec<Arc<Passage>> {
    let file: Arc<str> = file.display().to_string().into();
    let lines: Vec<_> = (1..).zip(source.lines()).filter(|(_, line)| !line.trim().is_empty()).collect();
    let mut passages = Vec::new();
    for start in (0..lines.len()).step_by(LINES / 2) {
        let window = &lines[start..lines.len().min(start + LINES)];
        let text = normalise(&window.iter().map(|(_, line)| *line).collect::<Vec<_>>().join(" "));
        if text.len() <= PASSAGE_BYTES {
            passages.extend(Passage::new(&file, window[0].0, file.to_string(), String::new(), text));
        }
        if start + LINES >= lines.len() {
            break;
        }
    }
    passages
}
