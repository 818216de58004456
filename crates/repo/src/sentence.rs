//! A note as a row of tokens.

use pulldown_cmark::{Event, Options, Parser, Tag, TagEnd};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Form {
    Word,
    /// Punctuation.
    Mark,
    /// What stood in backticks.
    Code,
    /// Where a link leads.
    Target,
}

#[derive(Clone, Debug)]
pub(crate) struct Token {
    pub text: String,
    /// A word or mark in lower case; empty for the other forms, so that no code is taken for English.
    pub word: String,
    pub form: Form,
    pub is_bold: bool,
    /// It is a link's label.
    pub is_label: bool,
}

pub(crate) struct Sentence {
    pub tokens: Vec<Token>,
}

impl Sentence {
    pub fn parse(markdown: &str) -> Self {
        let mut sentence = Self { tokens: Vec::new() };
        let (mut text, mut is_bold, mut target, mut is_struck) = (String::new(), false, None, false);
        for event in Parser::new_ext(markdown, Options::ENABLE_STRIKETHROUGH) {
            if let Event::Text(more) | Event::InlineHtml(more) | Event::Html(more) = &event {
                text.push_str(if is_struck { "" } else { more });
                continue;
            }
            sentence.push_text(&std::mem::take(&mut text), is_bold, target.is_some());
            match event {
                Event::Code(code) if !is_struck => sentence.push(code.trim(), Form::Code, is_bold, target.is_some()),
                Event::Start(Tag::Strong) => is_bold = true,
                Event::End(TagEnd::Strong) => is_bold = false,
                Event::Start(Tag::Strikethrough) => is_struck = true,
                Event::End(TagEnd::Strikethrough) => is_struck = false,
                Event::Start(Tag::Link { dest_url, .. } | Tag::Image { dest_url, .. }) if !is_struck => {
                    target = Some(dest_url);
                }
                Event::End(TagEnd::Link | TagEnd::Image) => {
                    if let Some(target) = target.take() {
                        sentence.push(&target, Form::Target, is_bold, false);
                    }
                }
                _ => {}
            }
        }
        sentence.push_text(&text, is_bold, false);
        sentence
    }

    /// The word or mark at `at`, in lower case, or else nothing.
    pub fn word(&self, at: usize) -> &str {
        self.tokens.get(at).map_or("", |token| &token.word)
    }

    /// The same for the token that stands `distance` before.
    pub fn word_before(&self, at: usize, distance: usize) -> &str {
        at.checked_sub(distance).map_or("", |before| self.word(before))
    }

    pub fn words(&self) -> impl Iterator<Item = &str> {
        self.tokens.iter().filter(|token| token.form == Form::Word).map(|token| token.word.as_str())
    }

    /// Whether the note is an entry about this token, as in "`a.rs`: parsing" or "**Parser** (`a.rs`)". Such an entry
    /// says that the thing is there, in any language.
    pub fn is_subject(&self, at: usize) -> bool {
        let is_set_apart =
            self.tokens.get(at + 1).is_none_or(|next| next.form != Form::Word || !self.tokens[at].is_plain());
        let before = &self.tokens[..at];
        let Some((last, label)) = before.split_last() else { return is_set_apart };
        let is_label = label.len() <= 4 && label.iter().all(|token| token.form == Form::Word);
        let is_alone = self.tokens.get(at + 1).is_none_or(|next| next.form == Form::Mark);
        is_label && is_alone && matches!(last.word.as_str(), "(" | ":" | "|" | "-" | "—" | "–")
    }

    fn push_text(&mut self, text: &str, is_bold: bool, is_label: bool) {
        let mut spaced = String::new();
        for character in text.chars() {
            match character {
                '’' => spaced.push('\''),
                '（' => spaced.push_str(" ( "),
                '）' => spaced.push_str(" ) "),
                '：' => spaced.push_str(" : "),
                '—' | '，' | '。' | '、' | '；' | '→' => spaced.extend([' ', character, ' ']),
                _ => spaced.push(character),
            }
        }
        for chunk in spaced.split_whitespace() {
            let unopened = chunk.trim_start_matches(['(', '"', '\'', '“']);
            let mut core = unopened.trim_end_matches(['.', ',', ';', ':', '!', '?', ')', '"', '\'', '”']);
            if core.ends_with('(') && unopened[core.len()..].starts_with(')') {
                core = &unopened[..=core.len()];
            }
            let is_word = core.contains(char::is_alphanumeric);
            for mark in chunk[..chunk.len() - unopened.len()].matches('(') {
                self.push(mark, Form::Mark, is_bold, is_label);
            }
            if !core.is_empty() {
                self.push(core, if is_word { Form::Word } else { Form::Mark }, is_bold, is_label);
            }
            for mark in unopened[core.len()..].matches([',', ';', ':', ')', '?']) {
                self.push(mark, Form::Mark, is_bold, is_label);
            }
        }
    }

    fn push(&mut self, text: &str, form: Form, is_bold: bool, is_label: bool) {
        let word = if matches!(form, Form::Word | Form::Mark) { text.to_lowercase() } else { String::new() };
        self.tokens.push(Token { text: text.into(), word, form, is_bold, is_label });
    }
}

impl Token {
    /// A word that its author did not set off in any way.
    pub fn is_plain(&self) -> bool {
        self.form == Form::Word && !self.is_bold
    }
}
