//! A database's tables and columns, and what follows from them for a claim.

use credence_protocol::{Answer, Digest, Hasher, Vote};

use super::claim::{Identifier, SchemaClaim};
use super::types::{self, Dialect};
use crate::unable;

/// Words that describe a table or column, as in "has a unique column", without naming it.
const DESCRIPTIONS: &str = "a additional an another any array each every extra first foreign hidden identity index key \
    last many new no null old one optional other primary same second separate single some such that the this unique";
/// `users.csv` is a file, even where there is a table `users`.
const EXTENSIONS: &str =
    "c com conf cpp css csv db go h html ini java js json jsonl log md py rb rs sql toml ts txt yaml yml";

pub(super) struct Schema {
    dialect: Dialect,
    tables: Vec<Table>,
    pub digest: Digest,
}

#[derive(Debug)]
pub(super) struct Table {
    pub schema: String,
    pub name: String,
    /// Whether its name alone finds it.
    pub is_visible: bool,
    /// `None` if they cannot be read.
    pub columns: Option<Vec<Column>>,
}

#[derive(Debug)]
pub(super) struct Column {
    pub name: String,
    pub declared: String,
}

impl Schema {
    pub fn new(dialect: Dialect, tables: Vec<Table>) -> Self {
        let digest = Hasher::new("credence schema v1").bytes(format!("{tables:?}")).finish();
        Self { dialect, tables, digest }
    }

    pub fn judge(&self, claim: &SchemaClaim) -> Answer {
        let mut named: Vec<_> = self.tables.iter().filter(|table| table.is_called(&claim.table.name)).collect();
        if named.iter().any(|table| table.is_visible) {
            named.retain(|table| table.is_visible);
        }
        let table = match named[..] {
            [] => return self.without_table(claim),
            [table, ..] if claim.columns.is_empty() => {
                return finding(!claim.is_denial, format!("the table {} exists", table.name));
            }
            [table] => table,
            _ => return unable("several schemas have a table of this name: write it as schema.table"),
        };
        let answers = claim.columns.iter().map(|column| self.judge_column(table, column, claim));
        // One false column contradicts the claim, and it takes all of them to confirm it.
        let worst_first = |answer: &Answer| [Some(false), None].iter().position(|side| *side == answer.vote.side());
        let answers: Vec<_> = answers.collect();
        match answers.iter().filter(|answer| answer.vote != Vote::Confirm).min_by_key(|answer| worst_first(answer)) {
            Some(answer) => answer.clone(),
            None => finding(true, Vec::from_iter(answers.into_iter().map(|answer| answer.reasoning)).join("; ")),
        }
    }

    fn without_table(&self, claim: &SchemaClaim) -> Answer {
        let name = &claim.table.name;
        let absence = format!("the database has no table {name}");
        let own_tables =
            || self.tables.iter().filter(|it| !["information_schema", "pg_catalog"].contains(&&*it.schema));
        // "The routing table has a metric column" is about something else, and "the user table" may mean `users`.
        let may_be_meant =
            || claim.is_bare || is_description(name) || own_tables().any(|table| resembles(&table.name, name));
        if claim.columns.is_empty() && (claim.table.is_literal || !may_be_meant()) {
            finding(claim.is_denial, absence)
        } else if claim.table.is_literal && !claim.is_denial {
            finding(false, absence)
        } else {
            unable(format!("{absence}, but the words may mean another table or something else"))
        }
    }

    fn judge_column(&self, table: &Table, wanted: &Identifier, claim: &SchemaClaim) -> Answer {
        let Some(columns) = &table.columns else {
            return unable(format!("the columns of {} cannot be read", table.name));
        };
        let name = wanted.name.as_str();
        let Some(column) = columns.iter().find(|column| column.name.eq_ignore_ascii_case(name)) else {
            let alike = columns.iter().find(|column| resembles(&column.name, name));
            let hint = alike.map(|column| format!(", but has {}", column.name)).unwrap_or_default();
            let absence = format!("the table {} has no column {name}{hint}", table.name);
            let may_describe = !wanted.is_literal && (alike.is_some() || is_description(name));
            let is_implicit = self.dialect == Dialect::Sqlite && name == "rowid";
            let is_other_thing = claim.is_bare && EXTENSIONS.split(' ').any(|extension| extension == name);
            if may_describe || is_implicit || is_other_thing {
                return unable(absence);
            }
            return finding(claim.is_denial, absence);
        };
        let declared = if column.declared.is_empty() { "no declared type" } else { &column.declared };
        let presence = format!("the table {} has the column {} ({declared})", table.name, column.name);
        match &claim.of_type {
            None => finding(!claim.is_denial, presence),
            Some(claimed) => match types::compare(claimed, &column.declared, self.dialect) {
                Some(is_true) => finding(is_true, presence),
                None => unable(format!("{presence}, which may or may not be what is claimed")),
            },
        }
    }
}

impl Table {
    fn is_called(&self, name: &str) -> bool {
        match name.split_once('.') {
            Some((schema, name)) => self.schema.eq_ignore_ascii_case(schema) && self.name.eq_ignore_ascii_case(name),
            // Its views have everyday names, such as `domains` and `parameters`.
            None => self.name.eq_ignore_ascii_case(name) && self.schema != "information_schema",
        }
    }
}

fn finding(is_true: bool, reasoning: String) -> Answer {
    Answer::new(if is_true { Vote::Confirm } else { Vote::Contradict }, reasoning)
}

/// Whether a person might say `word` for the table or column `name`, as "email" for `email_address`.
fn resembles(name: &str, word: &str) -> bool {
    let fold = |text: &str| text.to_lowercase().replace('_', "").trim_end_matches('s').to_owned();
    let word = fold(word);
    fold(name) == word || name.split('_').any(|part| fold(part) == word)
}

fn is_description(word: &str) -> bool {
    // Indexed, generated, nullable, searchable.
    let is_adjective = word.ends_with("ed") || word.ends_with("able");
    is_adjective || DESCRIPTIONS.split(' ').any(|it| it == word) || types::is_type(word) || word.parse::<u64>().is_ok()
}
