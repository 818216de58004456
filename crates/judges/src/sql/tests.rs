use credence_protocol::Vote::*;
use rusqlite::Connection;
use serde_json::json;
use tempfile::TempDir;

use super::*;
use crate::Panel;
use crate::testing::{assignment, try_panel};

const TABLES: &str = "
    CREATE TABLE users (id INTEGER, email VARCHAR(80), home_city TEXT, created_at TEXT, visits BIGINT, loose);
    CREATE TABLE config (name TEXT, value TEXT);
    INSERT INTO config VALUES ('plan', 'Gold'), ('region', 'eu1'), ('region', 'us2');";

async fn start(settings: &str) -> (TempDir, Panel) {
    let folder = tempfile::tempdir().unwrap();
    Connection::open(folder.path().join("app.db")).unwrap().execute_batch(TABLES).unwrap();
    let settings = format!("[[judges]]\ntype = 'sql'\ndatabase = 'app.db'\ntimeout_seconds = 1\n{settings}");
    let judge = try_panel(&settings, folder.path()).await.unwrap();
    (folder, judge)
}

async fn ask(judge: &Panel, text: &str) -> Answer {
    judge.judge(&assignment(&json!({"content": text}).to_string())).await
}

#[tokio::test]
async fn plain_sentences_about_the_schema_are_judged_and_others_are_not() {
    let (_folder, judge) = start("").await;
    let true_ones = [
        "The users table exists.",
        "There is a table called `users` in the database",
        "The database has no orders table",
        "THE USERS TABLE HAS AN EMAIL COLUMN",
        "Table users has a column named email of type varchar(80)",
        "users has column email",
        "The users table has the columns id, email and `home_city`",
        "The users table has no phone column",
        "The users table doesn't have a phone column",
        "The users table has an integer id column",
        "There is an email column in the users table",
        "The email column of the users table is a string",
        "The users table's id column is of type INT",
        "`users.email` is a column",
        "users.email type character varying",
        "main.users.id is an integer",
        "users.visits is an integer",
    ];
    let false_ones = [
        "The orders table exists",
        "The users table does not exist",
        "The users table has a phone column.",
        "The users table has a `city` column",
        "The users table has no email column",
        "The users table has id, email and phone columns",
        "The `orders` table has a total column",
        "The column orders.total exists",
        "The phone column exists in the users table",
        "users.phone is text",
        "users.email is an integer",
        "users.email has type varchar(255)",
        "users.created_at has type timestamp",
    ];
    let open_ones = [
        "The user table exists",
        "The table exists",
        "There is a hash table",
        "The users table has a column",
        "The users table has a postal code column",
        "The routing table has a metric column",
        "The users table had a phone column",
        "The users table has a phone column in the old database",
        "The users table should have a phone column",
        "The users table has a phone column?",
        "The users table has a unique column",
        "The users table has an indexed column",
        "The users table has no timestamp column",
        "The users table has a city column",
        "The users table has a unique email column",
        "The users table lacks no email column",
        "users.created_at is a timestamp",
        "users.email is text",
        "users.email is important",
        "users.phone is important",
        "users.loose is text",
        "config.json exists",
        "Cargo.lock exists",
        "The users table has a x'); DROP TABLE users; -- column",
    ];
    let mut wrong = Vec::new();
    for (texts, vote) in [(&true_ones[..], Confirm), (&false_ones, Contradict), (&open_ones, Unable)] {
        for text in texts {
            let answer = ask(&judge, text).await;
            if answer.vote != vote || answer.is_broken() {
                wrong.push(format!("{text}: {answer:?}"));
            }
        }
    }
    assert!(wrong.is_empty(), "{wrong:#?}");
}

#[tokio::test]
async fn a_query_gives_values_and_can_neither_write_nor_run_on() {
    let mut rules = String::new();
    for (subject, query) in [
        ("plan", "SELECT value FROM config WHERE name = 'plan';"),
        ("region", "SELECT value FROM config WHERE name = 'region'"),
        ("count", "SELECT count(*) FROM config"),
        ("nothing", "SELECT value FROM config WHERE 0"),
        ("pair", "SELECT * FROM config"),
        ("write", "DELETE FROM config RETURNING value"),
        ("two", "SELECT 1; DELETE FROM config"),
        ("many", "WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n) SELECT i FROM n"),
        ("endless", "WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n) SELECT max(i) FROM n"),
    ] {
        rules += &format!("[[judges.queries]]\nsubject = '{subject}'\npredicate = 'is'\nquery = \"{query}\"\n");
    }
    let (_folder, judge) = start(&rules).await;
    for subject in ["pair", "write", "two", "many", "endless"] {
        let answer = ask(&judge, &format!("The {subject} is 1")).await;
        assert!(answer.is_broken(), "{subject}: {answer:?}");
    }
    for (text, vote) in [
        ("The plan is Gold", Confirm),
        ("The plan is Silver", Contradict),
        ("The region is us2", Confirm),
        ("The region is ap3", Contradict),
        ("The count is 3", Confirm),
        ("The nothing is 1", Unable),
    ] {
        let answer = ask(&judge, text).await;
        assert!(answer.vote == vote && !answer.is_broken(), "{text}: {answer:?}");
    }
}

#[tokio::test]
async fn a_missing_emptied_or_overwritten_file_is_broken_until_it_is_back() {
    let (folder, judge) = start("").await;
    let (path, text) = (folder.path().join("app.db"), "The users table exists");
    let whole = std::fs::read(&path).unwrap();
    for contents in [Some(&b""[..]), Some(b"This is not a database, whatever its name says."), None] {
        contents.map_or_else(|| std::fs::remove_file(&path), |bytes| std::fs::write(&path, bytes)).unwrap();
        assert!(ask(&judge, text).await.is_broken());
        assert!(judge.broken()[0].judge == "sql" && path.exists() == contents.is_some());
    }
    std::fs::write(&path, whole).unwrap();
    assert_eq!(ask(&judge, text).await.vote, Confirm);
    assert_eq!(judge.broken(), []);
}

#[tokio::test]
async fn a_database_answers_only_for_its_context_and_the_present() {
    let (_folder, judge) = start("context = { environment = 'production' }").await;
    for (rest, vote) in [
        (r#""context": {"environment": "production"}"#, Confirm),
        (r#""context": {"environment": "staging"}"#, ContextMismatch),
        (r#""context": {"environment": "production"}, "valid_until": "2001-01-01""#, ContextMismatch),
    ] {
        let asked = assignment(&format!(r#"{{"content": "The users table exists", {rest}}}"#));
        assert_eq!(judge.judge(&asked).await.vote, vote, "{rest}");
    }
}
