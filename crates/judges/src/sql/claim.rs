//! Reads a sentence about a table or its columns. The whole sentence must fit one of the forms, so that a tense, a
//! condition or a second clause leaves it unread rather than misread.

use std::sync::LazyLock;

use regex::{Captures, Regex};

use super::types::{self, TypeClaim};

/// As agents are told them.
pub(super) const FORMS: &[&str] = &[
    "The <table> table exists",
    "The <table> table has a <column> column",
    "The <table> table has no <column> column",
    "<table>.<column> has type <type>",
];

#[derive(Debug)]
pub(super) struct SchemaClaim {
    pub table: Identifier,
    /// Empty if the claim is about the table alone.
    pub columns: Vec<Identifier>,
    pub of_type: Option<TypeClaim>,
    /// It says that the table or columns are not there.
    pub is_denial: bool,
    /// It could be about something other than a database, as "users.csv exists" and "there is a hash table" are.
    pub is_bare: bool,
}

#[derive(Debug)]
pub(super) struct Identifier {
    /// In lower case, without quotes. A table's may start with its schema.
    pub name: String,
    /// It can only be a name. In "a unique column" or "the routing table", the word may be a description.
    pub is_literal: bool,
}

/// `{table}` is "users table" or "table users", and `{column}` likewise. `{dotted}` is `users.email`.
const SENTENCES: [&str; 10] = [
    "{the}{table}{in_database} {exists}{in_database}",
    "(?:there is|the (?:database|schema) {has}) {a}{table}{in_database}",
    "{the}(?:{table}|(?<bare_table>{name})) {has} {a}{column}(?: (?:of|with) type (?<literal_type>{type}))?",
    "{the}{table} {has} {a}(?:(?<type>{type}) )?{column}",
    "{the}{table} {has} (?:the )?(?:columns:? (?<columns>{list})|(?<described_columns>{list}) columns)",
    "there is {a}{column} (?:in|on) (?:the )?(?:{table}|(?<bare_table>{name}))",
    "{the}{column} {exists} (?:in|on) (?:the )?(?:{table}|(?<bare_table>{name}))",
    "{the}{column} (?:of|in|on) (?:the )?(?:{table}|(?<bare_table>{name})) (?:{exists}|{typed})",
    "{the}(?:{table}['’]s|(?<bare_table>{name}) table['’]?) {column} (?:{exists}|{typed})",
    "{the}(?<said>column )?{dotted}(?<said_after> column)? (?:{exists}|(?<is_column>is a column)|{typed})",
];

static PATTERNS: LazyLock<Vec<Regex>> = LazyLock::new(|| SENTENCES.into_iter().map(pattern).collect());

fn pattern(sentence: &str) -> Regex {
    // Later parts are used by earlier ones.
    let parts = [
        ("{the}", "(?:the |an? )?"),
        ("{a}", "(?:an? |the |(?<no>no ))?"),
        ("{has}", "(?:has|contains|includes|(?<lacks>lacks|(?:does not|doesn['’]t|no longer) ha(?:ve|s)))"),
        ("{exists}", "(?:exists|(?<gone>(?:does not|doesn['’]t|no longer) exists?))"),
        ("{in_database}", "(?: in the (?:database|schema))?"),
        ("{table}", "(?:table (?:named |called )?(?<table>{name})|(?<described_table>{name}) table)"),
        ("{column}", "(?:column (?:named |called )?(?<column>{name})|(?<described_column>{word}) column)"),
        ("{dotted}", r#"(?<dotted>[`"]?[\w$]+(?:\.[\w$]+){1,2}[`"]?)"#),
        (
            "{typed}",
            "(?:(?:is of type|has (?:the )?type|type(?: is)?) (?<literal_type>{type})\
             |is (?:stored as )?(?:an? )?(?<type>{type})(?<type_column> column)?)",
        ),
        ("{list}", "{word}(?:(?:,|,? and) {word})+"),
        ("{name}", r#"[`"']?[\w$]+(?:\.[\w$]+)?[`"']?"#),
        ("{word}", r#"[`"']?[\w$]+[`"']?"#),
        ("{type}", r"`?\w+(?: varying| precision)?(?: ?\([0-9, ]+\))?(?: with(?:out)? time zone)?(?:\[\])?`?"),
    ];
    let expanded = parts.into_iter().fold(sentence.to_owned(), |text, (part, expansion)| text.replace(part, expansion));
    // ASCII words keep the automaton small, and a name outside ASCII is merely left unread.
    let expanded = expanded.replace(r"[\w$]", "[a-z0-9_$]").replace(r"\w", "[a-z0-9_]");
    Regex::new(&format!(r"(?i)^{expanded}\.?$")).expect("the forms are fixed, and a test compiles them")
}

impl SchemaClaim {
    pub fn parse(text: &str) -> Option<Self> {
        let found = PATTERNS.iter().find_map(|pattern| pattern.captures(text))?;
        let has = |group| found.name(group).is_some();
        let denials = ["no", "lacks", "gone"].into_iter().filter(|group| has(group)).count();
        let of_type = type_claim(&found);
        // "Lacks no column" is a riddle, and "has no text email column" denies either of two things.
        if denials > 1 || (denials == 1 && of_type.is_some()) {
            return None;
        }
        // In "has a postal code column", the first word is no type.
        if of_type.as_ref().is_some_and(|it| !it.is_literal && !types::is_type(&it.words)) {
            return None;
        }
        let (table, columns, is_bare) = match found.name("dotted") {
            Some(dotted) => {
                let is_bare = !["said", "said_after", "is_column", "type_column"].into_iter().any(has);
                let (table, column) = dotted.as_str().rsplit_once('.')?;
                (Identifier::new(table, false).with_certainty(!is_bare), vec![Identifier::new(column, true)], is_bare)
            }
            None => {
                let columns = columns(&found);
                let lower = text.to_lowercase();
                let is_bare =
                    columns.is_empty() && !["exist", "database", "schema"].iter().any(|it| lower.contains(it));
                (table(&found)?, columns, is_bare)
            }
        };
        if denials == 1 && columns.len() > 1 {
            return None;
        }
        Some(Self { table, columns, of_type, is_denial: denials == 1, is_bare })
    }
}

fn table(found: &Captures<'_>) -> Option<Identifier> {
    if let Some(name) = found.name("table") {
        return Some(Identifier::new(name.as_str(), true));
    }
    if let Some(name) = found.name("described_table") {
        return Some(Identifier::new(name.as_str(), false));
    }
    // Without the word "table" it could be a spreadsheet or a data frame.
    Some(Identifier::new(found.name("bare_table")?.as_str(), false).with_certainty(false))
}

fn columns(found: &Captures<'_>) -> Vec<Identifier> {
    let mut columns = Vec::new();
    for (group, is_named) in
        [("column", true), ("columns", true), ("described_column", false), ("described_columns", false)]
    {
        let words = found.name(group).into_iter().flat_map(|list| list.as_str().split([' ', ',']));
        let names = words.filter(|word| !word.is_empty() && !word.eq_ignore_ascii_case("and"));
        columns.extend(names.map(|name| Identifier::new(name, is_named)));
    }
    columns
}

fn type_claim(found: &Captures<'_>) -> Option<TypeClaim> {
    let words = found.name("literal_type").or(found.name("type"))?.as_str();
    let is_literal = found.name("literal_type").is_some() || words.contains(['`', '(']);
    Some(TypeClaim { words: words.trim_matches('`').into(), is_literal })
}

impl Identifier {
    /// `is_named` where the sentence's form makes it a name, as "the column email" does.
    fn new(written: &str, is_named: bool) -> Self {
        let is_literal = is_named || written.contains(['`', '"', '\'', '_', '.']);
        Self { name: written.trim_matches(['`', '"', '\'']).to_lowercase(), is_literal }
    }

    /// For a table, whose absence counts exactly where the sentence is clearly about a database.
    fn with_certainty(self, is_literal: bool) -> Self {
        Self { is_literal, ..self }
    }
}
