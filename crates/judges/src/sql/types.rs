//! Compares the type that a sentence gives a column with the one that it was declared with.

#[derive(Debug)]
pub(super) struct TypeClaim {
    pub words: String,
    /// It names the declared type. "Is a date" may only describe what a text column holds.
    pub is_literal: bool,
}

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Dialect {
    /// Declared types of one family behave alike, and lengths are not enforced.
    Sqlite,
    Postgres,
}

#[derive(Clone, Copy, PartialEq)]
enum Family {
    Text,
    Integer,
    Fraction,
    Bytes,
    Boolean,
    Time,
    Json,
    Uuid,
}

/// Each row is one type's names.
const TYPES: [(Family, &[&str]); 21] = [
    (Family::Text, &["text", "clob"]),
    (Family::Text, &["varchar", "character varying", "nvarchar"]),
    (Family::Text, &["char", "character", "bpchar"]),
    (Family::Text, &["citext"]),
    (Family::Text, &["string"]),
    (Family::Integer, &["integer", "int", "int4"]),
    (Family::Integer, &["bigint", "int8"]),
    (Family::Integer, &["smallint", "int2"]),
    (Family::Fraction, &["real", "float4"]),
    (Family::Fraction, &["double precision", "double", "float8", "float"]),
    (Family::Fraction, &["numeric", "decimal"]),
    (Family::Fraction, &["number"]),
    (Family::Bytes, &["bytea", "blob"]),
    (Family::Boolean, &["boolean", "bool"]),
    (Family::Time, &["timestamp", "timestamp without time zone", "datetime"]),
    (Family::Time, &["timestamptz", "timestamp with time zone"]),
    (Family::Time, &["date"]),
    (Family::Time, &["time", "time without time zone"]),
    (Family::Json, &["json"]),
    (Family::Json, &["jsonb"]),
    (Family::Uuid, &["uuid"]),
];

/// A type as written, such as `VARCHAR(80)`.
#[derive(PartialEq)]
struct Written {
    name: String,
    /// What is in brackets, without spaces.
    size: Option<String>,
}

impl Written {
    fn new(text: &str) -> Self {
        let text = text.to_lowercase();
        let parts = text.split_once('(').and_then(|(head, rest)| Some((head, rest.split_once(')')?)));
        match parts {
            Some((head, (size, tail))) => {
                Self { name: format!("{}{tail}", head.trim_end()), size: Some(size.replace(' ', "")) }
            }
            None => Self { name: text, size: None },
        }
    }

    /// Its family, and the first of its names.
    fn known(&self) -> Option<(Family, &'static str)> {
        let (family, names) = TYPES.iter().find(|(_, names)| names.contains(&self.name.as_str()))?;
        Some((*family, names[0]))
    }
}

pub(super) fn is_type(words: &str) -> bool {
    Written::new(words).known().is_some()
}

/// `None` where the two differ, and yet the sentence may be fair.
pub(super) fn compare(claim: &TypeClaim, declared: &str, dialect: Dialect) -> Option<bool> {
    use Family::*;
    let (claimed, declared) = (Written::new(&claim.words), Written::new(declared));
    if claimed == declared {
        return Some(true);
    }
    let ((said_family, said), (family, found)) = (claimed.known()?, declared.known()?);
    if said == found {
        return match (claimed.size, declared.size) {
            (None, _) => Some(true),
            (Some(said), Some(found)) if said == found => Some(true),
            // `numeric(10)` is `numeric(10,0)`.
            (Some(said), Some(found)) if said.contains(',') == found.contains(',') => Some(false),
            _ => None,
        };
    }
    let is_fair = match said {
        "string" => family == Text,
        "number" => matches!(family, Integer | Fraction),
        "integer" | "json" => !claim.is_literal && family == said_family,
        "timestamp" => !claim.is_literal && found == "timestamptz",
        _ => false,
    };
    if is_fair {
        return Some(true);
    }
    if family == said_family {
        return (claim.is_literal && dialect == Dialect::Postgres).then_some(false);
    }
    // A date, a truth value, JSON or a UUID is often kept as text or a number, and any of them can be called a string.
    let may_hold = match said_family {
        Boolean | Time => matches!(family, Text | Integer | Fraction),
        Json | Uuid => matches!(family, Text | Bytes),
        Text => matches!(family, Json | Uuid) || (family == Time && dialect == Dialect::Sqlite),
        Integer => found == "numeric" || (family == Boolean && dialect == Dialect::Sqlite),
        Fraction => said == "numeric" && family == Integer,
        Bytes => false,
    };
    (claim.is_literal || !may_hold).then_some(false)
}
