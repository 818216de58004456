//! Follows a document's structure, and keeps track of what each note stands under.

use std::collections::BTreeSet;
use std::ops::Range;

use pulldown_cmark::{CodeBlockKind, Event, HeadingLevel, Options, Parser, Tag, TagEnd};

use crate::sentences::{Piece, Prose};
use crate::{Note, SILENCER, listings, nearest_part};

/// Lists nested deeper than this add nothing to a lead.
const LEAD_DEPTH: usize = 4;

pub fn split(markdown: &str) -> Vec<Note> {
    let markdown = markdown.trim_start_matches('\u{feff}').replace("\r\n", "\n").replace('\r', "\n");
    // Text that was pasted from a page brings these, and after a bullet or `#` they would hide the structure.
    let markdown = markdown.replace('\u{a0}', " ");
    let options =
        Options::ENABLE_TABLES | Options::ENABLE_STRIKETHROUGH | Options::ENABLE_TASKLISTS | Options::ENABLE_GFM;
    // The parser would also take any text between two rules, further down, for front matter.
    let front_matter = Parser::new_ext(&markdown, Options::ENABLE_YAML_STYLE_METADATA_BLOCKS).into_offset_iter().next();
    let start = match front_matter {
        Some((Event::Start(Tag::MetadataBlock(_)), range)) => range.end,
        _ => 0,
    };
    let mut splitter = Splitter::new(&markdown);
    for (event, range) in Parser::new_ext(&markdown[start..], options).into_offset_iter() {
        splitter.take(event, start + range.start..start + range.end);
    }
    let Splitter { mut notes, silenced, .. } = splitter;
    for note in &mut notes {
        note.is_silenced |= silenced.range(note.line..=note.end_line).next().is_some();
    }
    notes
}

#[derive(Default)]
struct Splitter<'a> {
    markdown: &'a str,
    line_starts: Vec<usize>,
    notes: Vec<Note>,
    silenced: BTreeSet<usize>,
    headings: Vec<(HeadingLevel, String)>,
    /// The last sentence of the block before, which may introduce the next.
    previous: String,
    /// For each open list or table, what introduces it.
    leads: Vec<String>,
    /// A `cd` to some place on the author's disk, which the rest of its chapter may be about.
    away: String,
    prose: Prose,
    code: Option<Code>,
    is_in_comment: bool,
}

struct Code {
    language: String,
    opening_line: usize,
    lines: Vec<(usize, String)>,
}

impl<'a> Splitter<'a> {
    fn new(markdown: &'a str) -> Self {
        let line_starts = [0].into_iter().chain(markdown.match_indices('\n').map(|(at, _)| at + 1)).collect();
        Self { markdown, line_starts, ..Self::default() }
    }

    fn take(&mut self, event: Event<'_>, range: Range<usize>) {
        let line = self.line_at(range.start);
        match event {
            Event::Start(tag) => self.start(tag, range),
            Event::End(tag) => self.end(tag, range),
            Event::Text(text) => match &mut self.code {
                Some(code) => code.lines.extend((line..).zip(text.lines().map(String::from))),
                None => self.prose.push_text(&text, line),
            },
            Event::Code(code) => {
                self.prose.push_whole(&listings::quoted(&code), line);
                self.prose.push_whole("", self.line_at(range.end - 1));
            }
            Event::SoftBreak | Event::HardBreak => self.prose.break_line(line),
            Event::Html(html) | Event::InlineHtml(html) if html.contains(SILENCER) => self.silence(range),
            Event::Html(html) => self.take_html(&html, line),
            Event::InlineHtml(html) if !html.starts_with("<!--") => self.prose.push_whole(&html, line),
            Event::TaskListMarker(false) => self.prose.push_whole("TODO: ", line),
            _ => {}
        }
    }

    fn start(&mut self, tag: Tag<'_>, range: Range<usize>) {
        let line = self.line_at(range.start);
        match tag {
            // Underscores are kept as they are, for `__init__.py` without its backticks.
            Tag::Strong if self.markdown[range].starts_with('_') => self.prose.open("__", "__".into(), line),
            Tag::Strong => self.prose.open("**", "**".into(), line),
            Tag::Strikethrough => self.prose.open("~~", "~~".into(), line),
            Tag::Link { dest_url, .. } | Tag::Image { dest_url, .. } => {
                self.prose.open("[", format!("]({})", nearest_part(&dest_url).replace(' ', "%20")), line);
            }
            Tag::Emphasis | Tag::TableCell => {}
            Tag::List(_) | Tag::Table(_) => {
                self.finish_prose();
                self.leads.push(std::mem::take(&mut self.previous));
            }
            Tag::CodeBlock(kind) => {
                self.finish_prose();
                let language = match kind {
                    CodeBlockKind::Fenced(info) => info.split([' ', ',']).next().unwrap_or("").to_ascii_lowercase(),
                    CodeBlockKind::Indented => String::new(),
                };
                self.code = Some(Code { language, opening_line: line, lines: Vec::new() });
            }
            _ => self.finish_prose(),
        }
    }

    fn end(&mut self, tag: TagEnd, range: Range<usize>) {
        let line = self.line_at(range.end.saturating_sub(1));
        match tag {
            TagEnd::Strong | TagEnd::Strikethrough | TagEnd::Link | TagEnd::Image => self.prose.close(line),
            TagEnd::Emphasis => {}
            TagEnd::TableCell => self.prose.push_whole(" | ", line),
            TagEnd::TableHead => {
                let header = self.take_whole().map(|piece| piece.text).unwrap_or_default();
                self.leads.push(header);
            }
            TagEnd::TableRow => {
                let (row, lead) = (self.take_whole(), self.lead(""));
                self.add(row, &lead);
            }
            TagEnd::Table => self.leads.truncate(self.leads.len().saturating_sub(2)),
            TagEnd::List(_) => {
                self.leads.pop();
                self.previous.clear();
            }
            TagEnd::Item => {
                self.finish_prose();
                self.previous.clear();
            }
            TagEnd::Heading(level) => {
                let title = self.take_whole().map(|piece| nearest_part(&piece.text).to_owned());
                if level <= HeadingLevel::H2 {
                    self.away.clear();
                }
                self.headings.retain(|(outer, _)| *outer < level);
                self.headings.extend(title.map(|title| (level, title)));
                self.previous.clear();
            }
            TagEnd::CodeBlock => self.finish_code(),
            _ => self.finish_prose(),
        }
    }

    /// People wrap instructions in tags such as `<rules>`, and Markdown then takes their lines for HTML.
    fn take_html(&mut self, html: &str, line: usize) {
        let text = html.trim();
        self.is_in_comment |= text.contains("<!--");
        if !self.is_in_comment && !text.starts_with('<') {
            self.prose.push_text(text.trim_start_matches("- "), line);
            self.finish_prose();
        }
        self.is_in_comment &= !text.contains("-->");
    }

    fn finish_prose(&mut self) {
        let sentences = std::mem::take(&mut self.prose).sentences();
        let Some(last) = sentences.last() else { return };
        self.previous = nearest_part(&last.text).to_owned();
        // An item's first sentence says what the rest are about.
        let opening = if self.leads.is_empty() { "" } else { nearest_part(&sentences[0].text) };
        let (first_lead, later_lead) = (self.lead(""), self.lead(opening));
        for (number, sentence) in sentences.into_iter().enumerate() {
            self.add([sentence], if number == 0 { &first_lead } else { &later_lead });
        }
    }

    fn finish_code(&mut self) {
        let Some(Code { language, opening_line, lines }) = self.code.take() else { return };
        let introduction = std::mem::take(&mut self.previous);
        let first = self.notes.len();
        for (piece, remark) in listings::entries(&language, &lines) {
            let lead = self.lead(nearest_part(format!("{introduction} {remark}").trim()));
            if let Some(command) =
                piece.text.split('`').nth(1).filter(|it| it.starts_with("cd ~/") || it.starts_with("cd /"))
            {
                self.away = listings::quoted(nearest_part(command));
            }
            self.add([piece], &lead);
        }
        if self.silenced.contains(&opening_line) {
            self.notes[first..].iter_mut().for_each(|note| note.is_silenced = true);
        }
        self.silenced.extend(lines.iter().filter(|(_, text)| text.contains(SILENCER)).map(|(line, _)| line));
    }

    fn take_whole(&mut self) -> Option<Piece> {
        std::mem::take(&mut self.prose).whole()
    }

    fn lead(&self, nearest: &str) -> String {
        let outer = self.leads[self.leads.len().saturating_sub(LEAD_DEPTH)..].iter().map(|lead| nearest_part(lead));
        let parts: Vec<_> =
            [self.away.as_str()].into_iter().chain(outer).chain([nearest]).filter(|part| !part.is_empty()).collect();
        nearest_part(&parts.join(" > ")).to_owned()
    }

    fn add(&mut self, pieces: impl IntoIterator<Item = Piece>, lead: &str) {
        for Piece { line, end_line, text } in pieces {
            let titles: Vec<_> = self.headings.iter().map(|(_, title)| title.as_str()).collect();
            let section = nearest_part(&titles.join(" > ")).to_owned();
            self.notes.push(Note { line, end_line, text, section, lead: lead.into(), is_silenced: false });
        }
    }

    fn silence(&mut self, comment: Range<usize>) {
        let line = self.line_at(comment.start);
        let before = &self.markdown[self.line_starts[line - 1]..comment.start];
        if before.trim_start_matches([' ', '\t', '>']).is_empty() {
            let rest = self.markdown[comment.end..].trim_start();
            self.silenced.insert(self.line_at(self.markdown.len() - rest.len()));
        } else {
            self.silenced.insert(line);
        }
    }

    fn line_at(&self, offset: usize) -> usize {
        self.line_starts.partition_point(|start| *start <= offset)
    }
}
