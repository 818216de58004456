//! Reads Markdown, and plain text as Markdown.

use pulldown_cmark::{Event, Options, Parser, Tag, TagEnd};

use super::html;
use super::outline::{Block, Outline};

pub(super) fn read(source: &str, outline: &mut Outline) {
    let options = Options::ENABLE_TABLES | Options::ENABLE_STRIKETHROUGH | Options::ENABLE_YAML_STYLE_METADATA_BLOCKS;
    let source = &without_admonitions(source);
    let mut events = Parser::new_ext(source, options).into_offset_iter();
    while let Some((event, span)) = events.next() {
        match event {
            Event::Start(Tag::MetadataBlock(_)) => {
                let title = source[span.clone()].lines().find_map(|line| line.strip_prefix("title:"));
                outline.start(Block::Heading(1));
                outline.push(title.unwrap_or_default().trim().trim_matches(['"', '\'']), span.start);
                outline.end();
                events.find(|(event, _)| matches!(event, Event::End(_)));
            }
            // What is struck out is no longer said.
            Event::Start(Tag::Strikethrough) => {
                events.find(|(event, end)| *event == Event::End(TagEnd::Strikethrough) && end.end >= span.end);
            }
            Event::Start(Tag::HtmlBlock) => html::read_at(&source[span.clone()], span.start, outline),
            Event::Start(Tag::Heading { level, .. }) => outline.start(Block::Heading(level as u8)),
            Event::Start(Tag::Paragraph) => outline.start(Block::Paragraph),
            Event::Start(Tag::Item) => outline.start(Block::Item),
            Event::Start(Tag::CodeBlock(_)) => outline.start(Block::Code),
            Event::Start(Tag::TableCell) => outline.start(Block::Cell),
            Event::End(TagEnd::TableHead) => outline.end_row(true),
            Event::End(TagEnd::TableRow) => outline.end_row(false),
            Event::End(TagEnd::Table) => outline.end_table(),
            Event::End(
                TagEnd::Heading(_) | TagEnd::Paragraph | TagEnd::Item | TagEnd::CodeBlock | TagEnd::HtmlBlock,
            ) => {
                outline.end();
            }
            Event::Text(text) | Event::Code(text) => outline.push(&text, span.start),
            Event::SoftBreak | Event::HardBreak => outline.push(" ", span.start),
            _ => {}
        }
    }
}

/// MkDocs indents the prose under `!!! note` and `=== "Tab"`, which CommonMark would take for code. This moves the
/// indent to the end of each such line, so that every line still starts where it did.
fn without_admonitions(source: &str) -> String {
    let (mut plain, mut is_inside) = (String::with_capacity(source.len()), false);
    for line in source.split_inclusive('\n') {
        let (text, ending) = line.split_at(line.trim_end().len());
        if ["!!! ", "??? ", "???+ "].iter().any(|mark| text.starts_with(mark)) {
            is_inside = true;
            plain.extend([&" ".repeat(text.len()), ending]);
        } else if is_inside && let Some(indented) = text.strip_prefix("    ") {
            plain.extend([indented, "    ", ending]);
        } else {
            is_inside = text.starts_with("=== \"") || (is_inside && text.is_empty());
            plain += line;
        }
    }
    plain
}
