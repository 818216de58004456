//! The `sql` judge on real nodes, against a SQLite file and a PostgreSQL server that the test starts.

use std::os::unix::fs::{OpenOptionsExt, PermissionsExt};
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Stdio};

use credence_testnet::Ports;
use nix::sys::signal::{Signal, kill};
use nix::unistd::Pid;
use tempfile::TempDir;

use crate::harness::{Hive, Scratch, ballots, eventually, text};
use crate::sources::{assert_broken, becomes, show};

const TABLE: &str =
    "CREATE TABLE users (id integer, email varchar(80), plan text); INSERT INTO users VALUES (1, '', 'Gold')";
const PASSWORD: &str = "a-test-password";
/// PostgreSQL refuses to run as root.
const NOBODY: u32 = 65534;

#[track_caller]
fn succeed(command: &mut Command) -> String {
    let output = command.stdin(Stdio::null()).output().unwrap();
    assert!(output.status.success(), "{command:?}: {}", String::from_utf8_lossy(&output.stderr));
    String::from_utf8(output.stdout).unwrap()
}

struct Server {
    programs: PathBuf,
    folder: TempDir,
    ports: Ports,
    process: Option<Child>,
}

impl Server {
    fn create() -> Self {
        let script = Path::new(env!("CARGO_MANIFEST_DIR")).join("../../scripts/postgres.sh");
        let programs = succeed(&mut Command::new(script)).trim().into();
        let mut server =
            Self { programs, folder: TempDir::new().unwrap(), ports: Ports::spare(1).unwrap(), process: None };
        fs_err::set_permissions(server.folder.path(), PermissionsExt::from_mode(0o777)).unwrap();
        let options =
            "--pgdata data --username owner --auth-local trust --auth-host scram-sha-256 --no-sync --no-locale";
        succeed(server.program("initdb").args(options.split(' ')));
        server.start();
        server
    }

    fn program(&self, name: &str) -> Command {
        let mut command = Command::new(self.programs.join(name));
        command.current_dir(self.folder.path());
        if std::os::unix::fs::MetadataExt::uid(&self.folder.path().metadata().unwrap()) == 0 {
            command.uid(NOBODY).gid(NOBODY);
        }
        command
    }

    /// A client program, over the server's own socket file.
    fn client(&self, name: &str) -> Command {
        let mut command = self.program(name);
        command.arg("--host").arg(self.folder.path()).args(["--port", &self.port()]);
        command.args(["--username", "owner", "--dbname", "postgres"]);
        command
    }

    fn port(&self) -> String {
        self.ports.api(0).port().to_string()
    }

    fn start(&mut self) {
        let mut command = self.program("postgres");
        command.args(["-D", "data", "-F", "-h", "127.0.0.1", "-p", &self.port(), "-k"]).arg(self.folder.path());
        self.process = Some(command.stdout(Stdio::null()).stderr(Stdio::null()).spawn().unwrap());
        eventually("PostgreSQL to start", || {
            self.client("pg_isready").output().unwrap().status.success().then_some(())
        });
    }

    fn stop(&mut self) {
        if let Some(mut process) = self.process.take() {
            kill(Pid::from_raw(process.id().cast_signed()), Signal::SIGINT).unwrap();
            process.wait().unwrap();
        }
    }

    #[track_caller]
    fn execute(&self, sql: &str) -> String {
        succeed(self.client("psql").args(["--no-psqlrc", "--tuples-only", "--no-align", "--command", sql]))
    }
}

impl Drop for Server {
    fn drop(&mut self) {
        self.stop();
    }
}

#[test]
fn a_note_follows_a_postgres_column_and_an_outage_changes_nothing() {
    let mut server = Server::create();
    server.execute(&format!(
        "{TABLE}; CREATE TABLE salaries (amount numeric(9, 2)); CREATE SEQUENCE tickets;
        CREATE ROLE judge LOGIN PASSWORD '{PASSWORD}'; GRANT ALL ON users, tickets TO judge"
    ));
    let scratch = Scratch::new();
    let mut file =
        std::fs::OpenOptions::new().write(true).create_new(true).mode(0o600).open(scratch.path("pw")).unwrap();
    std::io::Write::write_all(&mut file, PASSWORD.as_bytes()).unwrap();
    let mut settings = format!(
        "[[judges]]\ntype = 'sql'\ndatabase = 'postgres://judge@127.0.0.1:{}/postgres'\npassword_file = 'pw'\n",
        server.port()
    );
    for (subject, query) in [
        ("top plan", "SELECT plan FROM users WHERE id = 1; "),
        ("user count", "SELECT count(*) FROM users -- all of them"),
        ("ticket", "SELECT nextval('tickets')"),
        ("purge", "DELETE FROM users RETURNING id"),
        ("pair", "SELECT id, plan FROM users"),
    ] {
        settings += &format!("[[judges.queries]]\nsubject = '{subject}'\npredicate = 'is'\nquery = \"{query}\"\n");
    }
    scratch.write("judges.toml", settings);
    let hive = Hive::up_in(scratch, "--config judges.toml");
    hive.run("policy set backoff_seconds=3600").exits(0);
    let validate = |note: &str, code| hive.run_with("validate --json", note).exits(code).json();

    let column = validate("The users table has an email column", 0);
    assert_eq!(ballots(&column)[0]["evidence"][0], "postgres:postgres");
    validate("users.email has type varchar(80)", 0);
    validate("users.id has type bigint", 3);
    // The judge's role may not read this table, which does not make its column any less there.
    validate("public.salaries.amount is of type numeric(9,2)", 0);
    validate("The domains table exists", 3);
    let plan = validate("The top plan is Gold", 0);
    validate("The user count is 2", 3);
    for subject in ["ticket", "purge", "pair"] {
        assert_broken(&validate(&format!("The {subject} is 1"), 4));
    }
    assert_eq!(server.execute("SELECT count(*), (SELECT is_called FROM tickets) FROM users").trim(), "1|f");

    server.stop();
    let during = validate("The users table has a plan column", 4);
    assert_broken(&during);
    assert!(!during.to_string().contains(PASSWORD) && !during.to_string().contains("127.0.0.1"));
    assert_eq!(show(&hive, &column)["status"], "confirmed");
    server.start();
    becomes(&hive, &during, "confirmed");

    server.execute("ALTER TABLE users DROP COLUMN email; UPDATE users SET plan = 'Silver'");
    let dropped = becomes(&hive, &column, "contradicted");
    assert!(text(&ballots(&dropped)[0]["reasoning"]).contains("has no column email"));
    becomes(&hive, &plan, "contradicted");
}

#[test]
fn a_note_follows_a_sqlite_column() {
    let scratch = Scratch::new();
    let (path, program) =
        (scratch.path("app.db"), "import sqlite3, sys; sqlite3.connect(sys.argv[1]).executescript(sys.argv[2])");
    let execute = |sql: &str| succeed(Command::new("python3").args(["-c", program]).arg(&path).arg(sql));
    execute(&format!("PRAGMA journal_mode = WAL; {TABLE}"));
    let hive = Hive::up_in(scratch, "--sql app.db");
    let column = hive.run_with("validate --json", "The users table has an email column").exits(0).json();
    execute("ALTER TABLE users DROP COLUMN email");
    becomes(&hive, &column, "contradicted");
    execute("ALTER TABLE users ADD COLUMN email text");
    becomes(&hive, &column, "confirmed");
}
