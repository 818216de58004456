//! Answers from a long-running subprocess: one JSON line in and one out, a belief at a time.

mod process;
#[cfg(test)]
mod tests;

use std::path::{Path, PathBuf};
use std::time::Duration;

use credence_protocol::{Answer, Assignment, Invalid, ValidatorKind, from_json};
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};
use tokio::sync::{mpsc, oneshot};
use tokio::time::{Instant, sleep_until, timeout};

use crate::{BoxFuture, Judge, broken, timeout_setting};
use process::{Fault, Process, Program};

/// The least time from one start to the next, so that a program that dies at once cannot keep a core busy.
const RESTART_GAP: Duration = Duration::from_millis(100);
/// Rounds that its validator holds by default: enough to keep a quick program fed. A round waits only four deadlines
/// for a single slow validator, in which a program that takes up to two seconds a belief gets through them.
pub(crate) const CAPACITY: u32 = 64;

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct CommandConfig {
    /// The program, then its arguments.
    pub command: Vec<String>,
    /// Where it runs, if not in the folder of its settings.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub folder: Option<PathBuf>,
    #[serde(default = "default_timeout")]
    pub timeout_seconds: u32,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub kind: Option<ValidatorKind>,
}

impl CommandConfig {
    pub(crate) fn folder_from(&self, base: &Path) -> PathBuf {
        self.folder.as_ref().map_or_else(|| base.into(), |folder| base.join(folder))
    }
}

fn default_timeout() -> u32 {
    20
}

/// A task of its own talks to the process, so a caller that gives up never leaves half a line in a pipe.
pub(crate) struct Subprocess(mpsc::Sender<(Assignment, oneshot::Sender<Answer>)>);

impl Subprocess {
    pub fn start(config: &CommandConfig, folder: &Path) -> Result<Self, Invalid> {
        let timeout = timeout_setting::checked(config.timeout_seconds)?;
        let program = Program::new(&config.command, &config.folder_from(folder))?;
        let process = program.start().map_err(|fault| Invalid::new(format!("{program}: {fault}")))?;
        let mut dialogue = Dialogue { program, process: Some(process), started: Instant::now(), timeout, id: 0 };
        let (judge, mut questions) = mpsc::channel::<(Assignment, oneshot::Sender<Answer>)>(1);
        tokio::spawn(async move {
            while let Some((assignment, caller)) = questions.recv().await {
                if !caller.is_closed() {
                    let _ = caller.send(dialogue.ask(&assignment).await);
                }
            }
        });
        Ok(Self(judge))
    }
}

impl Judge for Subprocess {
    fn judge<'a>(&'a self, assignment: &'a Assignment) -> BoxFuture<'a, Answer> {
        Box::pin(async {
            let (caller, answer) = oneshot::channel();
            let _ = self.0.send((assignment.clone(), caller)).await;
            answer.await.unwrap_or_else(|_| broken("the command judge has stopped"))
        })
    }
}

struct Dialogue {
    program: Program,
    process: Option<Process>,
    started: Instant,
    timeout: Duration,
    /// A reply must repeat this. Order alone would let one stray line shift every answer onto the next belief.
    id: u64,
}

#[derive(Serialize)]
struct Question<'a> {
    id: u64,
    #[serde(flatten)]
    assignment: &'a Assignment,
}

impl Dialogue {
    async fn ask(&mut self, assignment: &Assignment) -> Answer {
        self.id += 1;
        let was_running = self.process.is_some();
        let mut result = self.exchange(assignment).await;
        if was_running && matches!(result, Err(Fault::Ended)) {
            // It may have died while idle, which is no reason to lose this vote.
            result = self.exchange(assignment).await;
        }
        result.unwrap_or_else(|fault| {
            match &fault {
                Fault::Malformed(cause) => {
                    // The cause may quote the belief, and `forget` cannot reach a log.
                    tracing::warn!("the judge {}: {fault}: CREDENCE_LOG=credence_judges=debug shows how", self.program);
                    tracing::debug!("its answer is malformed: {:?}", cause.to_string());
                }
                _ => tracing::warn!("the judge {}: {fault}", self.program),
            }
            broken(format!("the command judge failed: {fault}"))
        })
    }

    /// After any fault the process is dropped, which kills it.
    async fn exchange(&mut self, assignment: &Assignment) -> Result<Answer, Fault> {
        let mut process = match self.process.take() {
            Some(process) => process,
            None => {
                sleep_until(self.started + RESTART_GAP).await;
                self.started = Instant::now();
                self.program.start()?
            }
        };
        let question = serde_json::to_vec(&Question { id: self.id, assignment }).expect("an assignment is valid JSON");
        let reply =
            timeout(self.timeout, process.exchange(question)).await.map_err(|_| Fault::Silent(self.timeout))??;
        let mut fields: Map<String, Value> = from_json(&reply).map_err(Fault::Malformed)?;
        if fields.remove("id") != Some(self.id.into()) {
            return Err(Fault::WrongId);
        }
        let answer = from_json(Value::Object(fields).to_string().as_bytes()).map_err(Fault::Malformed)?;
        self.process = Some(process);
        Ok(answer)
    }
}
