//! A subprocess that cannot outlive its parent.

use std::path::{Path, PathBuf};
use std::process::Stdio;
use std::time::Duration;
use std::{fmt, io};

use credence_protocol::Invalid;
use tokio::io::{AsyncBufReadExt, AsyncReadExt, AsyncWriteExt, BufReader};
use tokio::process::{Child, ChildStdin, ChildStdout, Command};

/// Many times what a ballot can hold, so only a runaway program reaches it.
const LINE_BYTES: u64 = 256 << 10;

/// Its text goes into a ballot, so it never quotes the program, whose output may be about another scope's belief.
#[derive(Debug, thiserror::Error)]
pub(super) enum Fault {
    #[error("cannot run it: {0}")]
    Start(#[from] io::Error),
    #[error("it ended without answering")]
    Ended,
    #[error("it gave no answer in {0:?}; it must flush its output after each line")]
    Silent(Duration),
    #[error("its reply is over the limit of {LINE_BYTES} bytes")]
    TooLong,
    #[error("its reply does not repeat the question's `id`")]
    WrongId,
    #[error("its reply is not an answer in JSON; anything else belongs on standard error")]
    Malformed(Invalid),
}

pub(super) struct Program {
    path: PathBuf,
    arguments: Vec<String>,
    folder: PathBuf,
}

impl Program {
    pub fn new(command: &[String], folder: &Path) -> Result<Self, Invalid> {
        let (name, arguments) = command.split_first().ok_or_else(|| {
            Invalid::new("`command` is empty: list the program and its arguments, like [\"python3\", \"judge.py\"]")
        })?;
        let folder = std::path::absolute(folder.join(".")).map_err(|error| Invalid::new(error.to_string()))?;
        let path = if name.contains('/') { folder.join(name) } else { name.into() };
        Ok(Self { path, arguments: arguments.into(), folder })
    }

    pub fn start(&self) -> Result<Process, Fault> {
        // The kernel closes the warden's pipe however this process ends, `kill -9` included. The warden then kills its
        // process group: the program, and whatever that started. Its script is fixed, and it sees no belief.
        let warden = Command::new("/bin/sh")
            .args(["-c", "read -r line; kill -s KILL 0"])
            .process_group(0)
            .stdin(Stdio::piped())
            .stdout(Stdio::null())
            .stderr(Stdio::null())
            .spawn()
            .map_err(|error| io::Error::other(format!("/bin/sh is needed to end it with its parent: {error}")))?;
        let group = warden.id().and_then(|id| id.try_into().ok()).ok_or(Fault::Ended)?;
        let mut child = Command::new(&self.path)
            .args(&self.arguments)
            .current_dir(&self.folder)
            .process_group(group)
            .stdin(Stdio::piped())
            .stdout(Stdio::piped())
            .kill_on_drop(true)
            .spawn()?;
        let (input, output) = child.stdin.take().zip(child.stdout.take()).ok_or(Fault::Ended)?;
        Ok(Process { input, output: BufReader::new(output), _child: child, _warden: warden })
    }
}

impl fmt::Display for Program {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "`{}`", self.path.display())
    }
}

pub(super) struct Process {
    input: ChildStdin,
    output: BufReader<ChildStdout>,
    _child: Child,
    _warden: Child,
}

impl Process {
    /// Writes a line, and reads the next one that is not blank.
    pub async fn exchange(&mut self, mut line: Vec<u8>) -> Result<Vec<u8>, Fault> {
        line.push(b'\n');
        self.input.write_all(&line).await.map_err(|_| Fault::Ended)?;
        line.clear();
        let mut output = (&mut self.output).take(LINE_BYTES);
        while line.trim_ascii_end().last().is_none() {
            line.clear();
            let length = output.read_until(b'\n', &mut line).await.map_err(|_| Fault::Ended)?;
            if output.limit() == 0 {
                return Err(Fault::TooLong);
            } else if length == 0 {
                return Err(Fault::Ended);
            }
        }
        Ok(line)
    }
}
