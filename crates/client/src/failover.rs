//! Getting one good answer out of nodes of which some are down, paused, behind or lying.

use std::sync::atomic::Ordering;
use std::time::Duration;

use credence_protocol::{Membership, Refusal, RefusalCode};
use futures::StreamExt;
use futures::stream::FuturesUnordered;
use tokio::time::{Instant, sleep_until};

use crate::client::Client;
use crate::error::Error;
use crate::node::Fault;

/// How far past its due time an answer may be before the next node is asked too. A working node under load is
/// seldom this late, and a person hardly notices it.
const ASK_NEXT_AFTER: Duration = Duration::from_millis(500);
/// How far past its due time an answer may be before it is given up. By then every other node has been asked.
pub(crate) const OVERDUE: Duration = Duration::from_secs(5);
/// The least pause before going round the nodes again, so that a hive in trouble is not flooded.
pub(crate) const RETRY_PAUSE: Duration = Duration::from_millis(100);
/// Beyond this many requests in progress on one node, further ones go to the next. It is half of what a node allows an
/// actor, which leaves room for large requests and for the actor's other programs.
pub(crate) const REQUESTS_A_NODE: usize = 512;

/// How one pass over the nodes ended.
enum Pass<T> {
    Done(Result<(usize, T), Error>),
    Again { pause: Duration, otherwise: Error },
}

impl Client {
    /// Runs `attempt` on node after node until one succeeds, and returns which. Attempts may overlap, so they must be
    /// safe to repeat. `due` is how long the request asks a node to wait.
    pub(crate) async fn on_any_node<T, F>(
        &self,
        due: Duration,
        deadline: Instant,
        attempt: impl Fn(usize) -> F,
    ) -> Result<(usize, T), Error>
    where
        F: Future<Output = Result<T, Fault>>,
    {
        loop {
            match self.pass(due, deadline, &attempt).await {
                Pass::Done(result) => return result,
                Pass::Again { pause, otherwise } => {
                    let resume = Instant::now() + pause.max(RETRY_PAUSE);
                    if resume >= deadline {
                        return Err(otherwise);
                    }
                    sleep_until(resume).await;
                }
            }
        }
    }

    /// Asks each node at most once.
    async fn pass<T, F>(&self, due: Duration, deadline: Instant, attempt: &impl Fn(usize) -> F) -> Pass<T>
    where
        F: Future<Output = Result<T, Fault>>,
    {
        let (count, first) = (self.shared.nodes.len(), self.first_with_room());
        let mut unasked = (0..count).map(|offset| (first + offset) % count);
        let mut running = FuturesUnordered::new();
        let mut faults = Vec::new();
        loop {
            // Past the deadline, only a node that is known to be of no use is replaced.
            let in_time = Instant::now() < deadline || soonest_retry(&faults).is_none();
            if in_time && let Some(node) = unasked.next() {
                let answer = tokio::time::timeout(due + OVERDUE, attempt(node));
                let in_progress = self.shared.nodes[node].begin_request();
                running.push(async move {
                    let answer = answer.await.unwrap_or(Err(Fault::stalled("it did not answer")));
                    drop(in_progress);
                    (node, answer)
                });
            } else if !in_time {
                break;
            }
            let (node, fault) = match tokio::time::timeout(due + ASK_NEXT_AFTER, running.next()).await {
                Err(_) if Instant::now() >= deadline && unasked.len() == 0 => break,
                Err(_) => continue,
                Ok(None) => break,
                Ok(Some((node, Ok(answer)))) => {
                    if node != first {
                        self.prefer(node);
                    }
                    return Pass::Done(Ok((node, answer)));
                }
                Ok(Some((node, Err(fault)))) => (node, fault),
            };
            self.report(node, &fault);
            // Spreading a refused load to the other nodes at once would multiply it.
            if let Fault::Overloaded { refusal, retry_after } = fault {
                self.pass_over(node);
                return Pass::Again { pause: retry_after, otherwise: refusal.into() };
            }
            faults.push((node, fault));
            if let Some(refusal) = self.credible_refusal(&faults) {
                return Pass::Done(Err(refusal.clone().into()));
            }
        }
        let error = self.explain(&faults, !running.is_empty());
        match soonest_retry(&faults) {
            Some(pause) => Pass::Again { pause, otherwise: error },
            None => Pass::Done(Err(error)),
        }
    }

    /// How many of the nodes may lie. The pinned network can be older than the list, as in a hive that has grown.
    pub(crate) fn liars(&self) -> usize {
        self.shared
            .verifier
            .lock()
            .network()
            .latest()
            .tolerated()
            .max(Membership::tolerated_of(self.shared.nodes.len()))
    }

    /// How many nodes must say a thing that carries no proof. A client that lists fewer than can lie has chosen to
    /// trust those that it lists.
    pub(crate) fn witnesses_needed(&self) -> usize {
        (self.liars() + 1).min(self.shared.nodes.len())
    }

    /// A refusal is believed once enough nodes give it. One that a node may give merely because it is behind needs
    /// all but those that may lie.
    fn credible_refusal<'a>(&self, faults: &'a [(usize, Fault)]) -> Option<&'a Refusal> {
        let refusals = || {
            faults
                .iter()
                .filter_map(|(_, fault)| if let Fault::Refused(refusal) = fault { Some(refusal) } else { None })
        };
        refusals().rfind(|refusal| {
            let needed = match refusal.code {
                RefusalCode::NotFound | RefusalCode::Unauthenticated => {
                    self.shared.nodes.len().saturating_sub(self.liars())
                }
                _ => 0,
            };
            refusals().filter(|other| other.code == refusal.code).count() >= needed.max(self.witnesses_needed())
        })
    }

    /// The error that best explains `faults`. `unanswered` says whether other nodes are still silent. A refusal that
    /// too few nodes give is only one of the causes, and not the hive's word.
    pub(crate) fn explain(&self, faults: &[(usize, Fault)], unanswered: bool) -> Error {
        let overload = faults.iter().find_map(|(_, fault)| match fault {
            Fault::Overloaded { refusal, .. } => Some(refusal),
            _ => None,
        });
        let refusal = self.credible_refusal(faults).or(overload);
        let causes =
            faults.iter().map(|(node, fault)| format!("{}: {fault}", self.shared.nodes[*node].url.authority()));
        let causes = causes.chain(unanswered.then(|| "other nodes are silent".into())).collect::<Vec<_>>().join("; ");
        match refusal {
            Some(refusal) => refusal.clone().into(),
            None if unanswered || soonest_retry(faults).is_some() => Error::TimedOut(causes),
            None => Error::Unreachable(causes),
        }
    }

    pub(crate) fn preferred(&self) -> usize {
        self.shared.preferred.load(Ordering::Relaxed)
    }

    /// The preferred node, or the next that this client has not filled. If all are full, the least busy.
    fn first_with_room(&self) -> usize {
        let (nodes, preferred) = (&self.shared.nodes, self.preferred());
        let mut least_busy = preferred;
        for offset in 0..nodes.len() {
            let node = (preferred + offset) % nodes.len();
            if nodes[node].in_progress() < REQUESTS_A_NODE {
                return node;
            }
            if nodes[node].in_progress() < nodes[least_busy].in_progress() {
                least_busy = node;
            }
        }
        least_busy
    }

    /// Starts later requests at `node`, which answered where another did not.
    fn prefer(&self, node: usize) {
        let earlier = self.shared.preferred.swap(node, Ordering::Relaxed);
        if node != earlier
            && let Some(last_node) = &self.shared.last_node
        {
            last_node.write(&self.shared.nodes[node].url);
        }
    }

    /// Starts the next request at the node after `node`, unless another request has already moved on.
    pub(crate) fn pass_over(&self, node: usize) {
        let next = (node + 1) % self.shared.nodes.len();
        let _ = self.shared.preferred.compare_exchange(node, next, Ordering::Relaxed, Ordering::Relaxed);
    }

    pub(crate) fn report(&self, node: usize, fault: &Fault) {
        let (node, cause) = (self.shared.nodes[node].url.as_str(), fault.to_string());
        match fault {
            Fault::Unsound(_) => tracing::warn!(node, ?cause, "passing over a node that may be lying"),
            _ => tracing::debug!(node, ?cause, "passing over a node"),
        }
    }
}

fn soonest_retry(faults: &[(usize, Fault)]) -> Option<Duration> {
    let pause = |(_, fault): &(usize, Fault)| match fault {
        Fault::Stalled { retry_after, .. } => Some(*retry_after),
        _ => None,
    };
    faults.iter().filter_map(pause).min()
}
