//! Runs the binary as a user would, in a scratch folder, and leaves no process behind.

use std::ffi::OsStr;
use std::ops::{Deref, Range};
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Stdio};
use std::time::{Duration, Instant};

use credence_testnet::{Ports, Testnet};
use nix::sys::signal::{Signal, kill};
use nix::unistd::Pid;
use serde_json::{Value, json};
use tempfile::{NamedTempFile, TempDir};

/// Only a hang should reach this, however busy the machine.
pub const LIMIT: Duration = Duration::from_secs(120);

/// How many numbered facts [`Hive::up`] gives its judges.
pub const FACTS: usize = 2000;

/// The numbered belief. An even one is true, and an odd one false.
pub fn belief(number: usize) -> String {
    format!("Service {number} is healthy")
}

pub fn right_status(number: usize) -> &'static str {
    if number.is_multiple_of(2) { "confirmed" } else { "contradicted" }
}

/// A working directory for the binary.
pub struct Scratch(TempDir);

impl Scratch {
    pub fn new() -> Self {
        Self(TempDir::new().unwrap())
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }

    pub fn write(&self, name: &str, contents: impl AsRef<[u8]>) {
        fs_err::write(self.path(name), contents).unwrap();
    }

    pub fn write_lines(&self, name: &str, rows: impl IntoIterator<Item = Value>) {
        self.write(name, rows.into_iter().map(|row| row.to_string() + "\n").collect::<String>());
    }

    pub fn read(&self, name: &str) -> String {
        fs_err::read_to_string(self.path(name)).unwrap()
    }

    pub fn read_json(&self, name: &str) -> Value {
        serde_json::from_str(&self.read(name)).unwrap()
    }

    pub fn write_facts(&self, name: &str) {
        self.write_lines(name, (0..FACTS).map(|number| json!({"content": belief(number), "true": number % 2 == 0})));
    }

    pub fn write_beliefs(&self, name: &str, numbers: Range<usize>) {
        self.write_lines(name, numbers.map(|number| json!({"content": belief(number)})));
    }

    /// Runs a command line whose arguments hold no spaces.
    #[track_caller]
    pub fn run(&self, line: &str) -> Ran {
        self.spawn(line).finish()
    }

    /// Runs a command line with `last` as its final argument.
    #[track_caller]
    pub fn run_with(&self, line: &str, last: &str) -> Ran {
        self.spawn_exactly(line.split_whitespace().chain([last])).finish()
    }

    pub fn spawn(&self, line: &str) -> Running {
        self.spawn_exactly(line.split_whitespace())
    }

    pub fn spawn_exactly(&self, arguments: impl IntoIterator<Item = impl AsRef<OsStr>>) -> Running {
        self.spawn_in(arguments, None)
    }

    /// With `filter` as `CREDENCE_LOG`.
    pub fn spawn_with_log(&self, line: &str, filter: &str) -> Running {
        self.spawn_in(line.split_whitespace(), Some(("CREDENCE_LOG", filter)))
    }

    fn spawn_in(
        &self,
        arguments: impl IntoIterator<Item = impl AsRef<OsStr>>,
        setting: Option<(&str, &str)>,
    ) -> Running {
        let (stdout, stderr) = (NamedTempFile::new().unwrap(), NamedTempFile::new().unwrap());
        let mut command = Command::new(env!("CARGO_BIN_EXE_credence"));
        for variable in ["CREDENCE_DIR", "CREDENCE_AS", "CREDENCE_HOME", "CREDENCE_LOG"] {
            command.env_remove(variable);
        }
        command.envs(setting);
        command.args(arguments).current_dir(self.0.path()).env("TMPDIR", self.0.path()).stdin(Stdio::null());
        let child = command.stdout(stdout.reopen().unwrap()).stderr(stderr.reopen().unwrap()).spawn().unwrap();
        Running { child, stdout, stderr }
    }
}

/// A testnet in a scratch folder's `.credence`, on ports of its own.
pub struct Hive {
    scratch: Scratch,
    pub ports: Ports,
}

impl Hive {
    /// Starts a testnet whose judges know the numbered facts. `options` are more for `testnet up`.
    #[track_caller]
    pub fn up(options: &str) -> Self {
        let scratch = Scratch::new();
        scratch.write_facts("facts.jsonl");
        Self::up_in(scratch, &format!("--facts facts.jsonl {options}"))
    }

    #[track_caller]
    pub fn up_in(scratch: Scratch, options: &str) -> Self {
        let hive = Self { scratch, ports: Ports::spare(16).unwrap() };
        hive.up_again(&format!("--base-port {} {options}", hive.ports.base()));
        hive
    }

    /// Even if the tests are killed, the nodes then stop.
    #[track_caller]
    pub fn up_again(&self, options: &str) {
        self.run(&format!("testnet up --until-exit {} {options}", std::process::id())).exits(0);
    }

    /// For its clients and facts. Operate it through the binary: the library would start this test program as a node.
    pub fn testnet(&self) -> Testnet {
        Testnet::open(&self.path(".credence")).unwrap()
    }

    /// One object for each node.
    pub fn statuses(&self) -> Vec<Value> {
        self.run("testnet status --json").exits(0).lines()
    }

    pub fn primary(&self) -> usize {
        let statuses = self.statuses();
        let primary = statuses.iter().find_map(|status| status.get("primary")).unwrap();
        statuses.iter().position(|status| status["name"] == *primary).unwrap()
    }

    /// Waits until every node reports the same log root and no open round, and returns the first one's status.
    #[track_caller]
    pub fn settled(&self) -> Value {
        eventually("every node to hold the same log", || {
            let statuses = self.statuses();
            let agrees = |status: &Value| status["log_root"] == statuses[0]["log_root"] && status["open_rounds"] == 0;
            statuses.iter().all(agrees).then(|| statuses[0].clone())
        })
    }

    /// Validates the numbered beliefs from a file, checks that each has the right status, and returns them.
    #[track_caller]
    pub fn validate_rightly(&self, numbers: Range<usize>, options: &str) -> Vec<Value> {
        let file = format!("beliefs-{}.jsonl", numbers.start);
        self.write_beliefs(&file, numbers.clone());
        let beliefs = self.run(&format!("validate --json --file {file} {options}")).exits(0).lines();
        assert_right(&beliefs, numbers);
        beliefs
    }

    /// Sends one request to a node with a bearer token, as `curl` would. Returns the status and the body.
    pub async fn http(&self, node: usize, token: &str, target: &str, body: Option<Value>) -> (u16, Value) {
        let (http, url) = (self.http_client(), self.url(node, target));
        let request = body.map_or_else(|| http.get(&url), |body| http.post(&url).json(&body));
        let response = request.bearer_auth(token).send().await.unwrap();
        (response.status().as_u16(), response.json().await.unwrap())
    }

    pub fn http_client(&self) -> reqwest::Client {
        // Making any client first installs the TLS provider that reqwest asks for.
        self.testnet().client().unwrap();
        reqwest::Client::builder().no_proxy().tls_certs_only([]).timeout(LIMIT).build().unwrap()
    }

    pub fn url(&self, node: usize, target: &str) -> String {
        format!("http://{}{target}", self.ports.api(node))
    }

    /// Registers an agent, and returns its token.
    #[track_caller]
    pub fn add_agent(&self, arguments: &str) -> String {
        text(&self.run(&format!("actor add --json {arguments}")).exits(0).json()["token"]).into()
    }
}

impl Deref for Hive {
    type Target = Scratch;

    fn deref(&self) -> &Scratch {
        &self.scratch
    }
}

impl Drop for Hive {
    fn drop(&mut self) {
        if std::thread::panicking() {
            eprintln!("{}", self.run("testnet logs --lines 20").stdout);
        }
        self.run("testnet down");
    }
}

#[track_caller]
pub fn assert_right(beliefs: &[Value], numbers: Range<usize>) {
    assert_eq!(beliefs.len(), numbers.len());
    for (answer, number) in beliefs.iter().zip(numbers) {
        assert!(answer["content"] == belief(number) && answer["status"] == right_status(number), "{number}: {answer}");
    }
}

/// A command in the background. Dropping it kills it.
pub struct Running {
    child: Child,
    stdout: NamedTempFile,
    stderr: NamedTempFile,
}

impl Running {
    pub fn stdout(&self) -> String {
        fs_err::read_to_string(self.stdout.path()).unwrap()
    }

    pub fn stderr(&self) -> String {
        fs_err::read_to_string(self.stderr.path()).unwrap()
    }

    /// The child is reaped only by `finish`, so its pid is still its own.
    pub fn signal(&self, signal: Signal) {
        kill(Pid::from_raw(self.child.id().cast_signed()), signal).unwrap();
    }

    #[track_caller]
    pub fn finish(mut self) -> Ran {
        let status = eventually("the command to end", || self.child.try_wait().unwrap());
        Ran { code: status.code(), stdout: self.stdout(), stderr: self.stderr() }
    }
}

impl Drop for Running {
    fn drop(&mut self) {
        let _ = self.child.kill();
        let _ = self.child.wait();
    }
}

/// A command that has ended.
#[derive(Debug)]
pub struct Ran {
    pub code: Option<i32>,
    pub stdout: String,
    pub stderr: String,
}

impl Ran {
    #[track_caller]
    pub fn exits(self, code: i32) -> Self {
        assert_eq!(self.code, Some(code), "stdout: {:.2000}\nstderr: {:.2000}", self.stdout, self.stderr);
        self
    }

    /// Checks that it exited with 1 and named each of `causes`.
    #[track_caller]
    pub fn fails_saying(self, causes: &[&str]) -> Self {
        assert!(causes.iter().all(|cause| self.stderr.contains(cause)), "expected {causes:?} in {self:?}");
        self.exits(1)
    }

    #[track_caller]
    pub fn json(&self) -> Value {
        serde_json::from_str(&self.stdout).unwrap()
    }

    pub fn lines(&self) -> Vec<Value> {
        self.stdout.lines().map(|line| serde_json::from_str(line).unwrap()).collect()
    }
}

/// Polls until `check` gives something.
#[track_caller]
pub fn eventually<T>(awaited: &str, mut check: impl FnMut() -> Option<T>) -> T {
    let start = Instant::now();
    loop {
        if let Some(found) = check() {
            return found;
        }
        assert!(start.elapsed() < LIMIT, "gave up waiting for {awaited}");
        std::thread::sleep((start.elapsed() / 4).clamp(Duration::from_millis(2), Duration::from_millis(100)));
    }
}

pub fn text(value: &Value) -> &str {
    value.as_str().unwrap()
}

pub fn ballots(belief: &Value) -> &[Value] {
    belief["verdict"]["ballots"].as_array().unwrap()
}

/// Every file under `folder`.
pub fn files_in(folder: &Path) -> Vec<PathBuf> {
    let entries = fs_err::read_dir(folder).unwrap().map(|entry| entry.unwrap().path());
    entries.flat_map(|path| if path.is_dir() { files_in(&path) } else { vec![path] }).collect()
}
