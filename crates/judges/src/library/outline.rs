//! Turns the parts of a document, in order, into passages that each make sense alone.

use std::path::Path;
use std::sync::Arc;

use credence_language::words;
use credence_protocol::normalise;

use super::passage::Passage;

/// About three sentences. Entailment gets slower and less sure as a passage grows.
const PASSAGE_BYTES: usize = 320;
/// A sentence or line that is longer is no prose, and is left out: a part of it could say the opposite of the whole.
const SENTENCE_BYTES: usize = 1200;
/// A heading or lead-in goes with each passage under it, so a long one would crowd out the passage's own words.
const LABEL_BYTES: usize = 160;

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Block {
    Paragraph,
    Item,
    Code,
    Cell,
    /// Level 0 is the document's title.
    Heading(u8),
}

pub(super) struct Outline {
    file: Arc<str>,
    line_starts: Vec<usize>,
    headings: Vec<(u8, String)>,
    /// The sentence that introduces the current list, table or code.
    lead_in: String,
    columns: Vec<String>,
    cells: Vec<String>,
    row_offset: usize,
    block: Block,
    text: String,
    /// For each piece of `text`, where it starts there and in the file.
    pieces: Vec<(usize, usize)>,
    passages: Vec<Arc<Passage>>,
}

impl Outline {
    pub fn new(file: &Path, source: &str) -> Self {
        let name = file.file_stem().unwrap_or_default().display().to_string();
        let is_telling = !["index", "readme"].contains(&name.to_lowercase().as_str());
        Self {
            file: file.display().to_string().into(),
            line_starts: source.match_indices('\n').map(|(at, _)| at + 1).collect(),
            // The file's name stands in for a title, until a top heading replaces it.
            headings: is_telling.then_some((1, name)).into_iter().collect(),
            lead_in: String::new(),
            columns: Vec::new(),
            cells: Vec::new(),
            row_offset: 0,
            block: Block::Paragraph,
            text: String::new(),
            pieces: Vec::new(),
            passages: Vec::new(),
        }
    }

    /// Ends the current block and starts another.
    pub fn start(&mut self, block: Block) {
        // A loose list or a cell wraps its text in paragraphs.
        if block == Block::Paragraph
            && (self.block == Block::Cell || (self.block == Block::Item && self.text.trim().is_empty()))
        {
            return self.text.push(' ');
        }
        self.end();
        self.block = block;
    }

    /// Adds text that starts at `offset` in the file.
    pub fn push(&mut self, text: &str, offset: usize) {
        let mut offset = offset;
        for line in text.split_inclusive('\n') {
            self.pieces.push((self.text.len(), offset));
            self.text += &if self.block == Block::Code { line.into() } else { line.replace(['\r', '\n'], " ") };
            offset += line.len();
        }
    }

    pub fn end(&mut self) {
        let text = std::mem::take(&mut self.text);
        match std::mem::replace(&mut self.block, Block::Paragraph) {
            Block::Cell => {
                self.row_offset = self.pieces.first().map_or(self.row_offset, |piece| piece.1);
                self.cells.push(normalise(&text));
            }
            _ if text.trim().is_empty() => {}
            Block::Heading(level) => {
                self.headings.retain(|(above, _)| *above < level && (level, *above) != (1, 0));
                self.headings.push((level, label(&text)));
                self.lead_in.clear();
            }
            Block::Code => self.add_code(&text),
            Block::Item => self.add_windows(&words::sentences(&text)),
            Block::Paragraph => {
                let sentences = words::sentences(&text);
                self.lead_in.clear();
                self.add_windows(&sentences);
                self.lead_in =
                    sentences.last().and_then(|(_, last)| last.strip_suffix(':')).map(label).unwrap_or_default();
            }
        }
        self.pieces.clear();
    }

    /// A row reads as its cells, each after its column's name.
    pub fn end_row(&mut self, is_header: bool) {
        self.end();
        let cells = std::mem::take(&mut self.cells);
        if is_header {
            self.columns = cells.iter().map(|cell| label(cell)).collect();
            return;
        }
        let named = cells.iter().enumerate().filter(|(_, cell)| !cell.is_empty()).map(|(column, cell)| {
            let name = self.columns.get(column).filter(|name| !name.is_empty());
            name.map_or(cell.clone(), |name| format!("{name}: {cell}"))
        });
        self.add(named.collect::<Vec<_>>().join("; "), self.row_offset);
    }

    pub fn end_table(&mut self) {
        self.columns.clear();
    }

    pub fn finish(mut self) -> Vec<Arc<Passage>> {
        self.end();
        self.passages
    }

    /// In a sample of settings, a comment is about the lines that follow it, so each such stanza is read alone.
    fn add_code(&mut self, code: &str) {
        let (mut comment, mut lines, mut start, mut at) = (String::new(), Vec::new(), 0, 0);
        // The last, empty line ends the last stanza.
        for line in code.split_inclusive('\n').chain([""]) {
            let remark = ["#", "//"].iter().find_map(|mark| line.trim_start().strip_prefix(mark));
            let is_blank = line.trim().is_empty();
            if (remark.is_some() && !lines.is_empty()) || (is_blank && !comment.is_empty()) || line.is_empty() {
                self.add_stanza(&std::mem::take(&mut comment), start, &std::mem::take(&mut lines));
            }
            if comment.is_empty() {
                start = at;
            }
            match remark {
                Some(remark) => comment += &remark.replace(['\r', '\n'], " "),
                None if is_blank => {}
                None => lines.push((at, line.trim())),
            }
            at += line.len();
        }
    }

    /// Each window of the comment comes after the first line, which names what the comment is about.
    fn add_stanza(&mut self, comment: &str, start: usize, lines: &[(usize, &str)]) {
        let sentences: Vec<_> = words::sentences(comment).into_iter().map(|(_, sentence)| (start, sentence)).collect();
        match lines {
            [(_, first), rest @ ..] if !sentences.is_empty() => {
                self.add_windows_after(&format!("{first}. "), &sentences);
                if !rest.is_empty() {
                    self.add_windows(lines);
                }
            }
            _ => self.add_windows(&[&sentences, lines].concat()),
        }
    }

    fn add_windows(&mut self, sentences: &[(usize, &str)]) {
        self.add_windows_after("", sentences);
    }

    /// Neighbouring windows share a sentence where it fits, so that "It" has something to refer to.
    fn add_windows_after(&mut self, opening: &str, sentences: &[(usize, &str)]) {
        let fits = |window: &[(usize, &str)]| window.iter().map(|(_, text)| text.len()).sum::<usize>() <= PASSAGE_BYTES;
        let mut next = 0;
        while next < sentences.len() {
            let first = if next > 0 && fits(&sentences[next - 1..=next]) { next - 1 } else { next };
            next += 1;
            while next < sentences.len() && fits(&sentences[first..=next]) {
                next += 1;
            }
            let at = sentences[first].0;
            let piece = self.pieces.partition_point(|(start, _)| *start <= at).saturating_sub(1);
            let text = sentences[first..next].iter().map(|(_, text)| *text).collect::<Vec<_>>().join(" ");
            self.add(normalise(&format!("{opening}{text}")), self.pieces.get(piece).map_or(0, |piece| piece.1));
        }
    }

    fn add(&mut self, text: String, offset: usize) {
        if text.len() > SENTENCE_BYTES || !text.contains(char::is_alphanumeric) {
            return;
        }
        let line = 1 + self.line_starts.partition_point(|start| *start <= offset);
        let headings: Vec<_> = self.headings.iter().map(|(_, heading)| heading.as_str()).collect();
        self.passages.extend(Passage::new(&self.file, line, headings.join(", "), self.lead_in.clone(), text));
    }
}

fn label(text: &str) -> String {
    let text = normalise(text);
    text[..text.floor_char_boundary(LABEL_BYTES)].into()
}
