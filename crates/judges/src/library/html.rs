//! Reads the text that a browser would show.

use html5gum::{DefaultEmitter, Token, Tokenizer};

use super::outline::{Block, Outline};

pub(super) fn read(source: &str, outline: &mut Outline) {
    read_at(source, 0, outline);
}

/// `source` starts at `offset` in its file.
pub(super) fn read_at(source: &str, offset: usize, outline: &mut Outline) {
    let mut emitter = DefaultEmitter::<usize>::new_with_span();
    emitter.naively_switch_states(true);
    let (mut unread, mut is_header) = (0_usize, true);
    for Ok(token) in Tokenizer::new_with_emitter(source, emitter) {
        match token {
            Token::StartTag(tag) if is_unread(&tag.name) => unread += usize::from(!tag.self_closing),
            Token::EndTag(tag) if is_unread(&tag.name) => unread = unread.saturating_sub(1),
            _ if unread > 0 => {}
            Token::StartTag(tag) => match &tag.name[..] {
                b"br" => outline.push(" ", offset + tag.span.start),
                b"tr" => {
                    outline.end_row(false);
                    is_header = true;
                }
                name => {
                    is_header &= name != b"td";
                    block_of(name).inspect(|block| outline.start(*block));
                }
            },
            Token::EndTag(tag) => match &tag.name[..] {
                b"tr" => outline.end_row(is_header),
                b"table" => {
                    outline.end_row(false);
                    outline.end_table();
                }
                name => match block_of(name) {
                    Some(Block::Paragraph) => outline.start(Block::Paragraph),
                    Some(_) => outline.end(),
                    None => {}
                },
            },
            Token::String(text) => outline.push(&String::from_utf8_lossy(&text.value), offset + text.span.start),
            _ => {}
        }
    }
}

fn is_unread(name: &[u8]) -> bool {
    matches!(name, b"del" | b"nav" | b"noscript" | b"s" | b"script" | b"style" | b"svg" | b"template")
}

fn block_of(name: &[u8]) -> Option<Block> {
    Some(match name {
        b"title" => Block::Heading(0),
        [b'h', level @ b'1'..=b'6'] => Block::Heading(level - b'0'),
        b"li" | b"dt" => Block::Item,
        b"pre" => Block::Code,
        b"td" | b"th" => Block::Cell,
        b"article" | b"blockquote" | b"body" | b"div" | b"footer" | b"header" | b"p" | b"section" => Block::Paragraph,
        _ => return None,
    })
}
