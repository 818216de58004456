//! The load generator. It shares its cores with the nodes, so it drives HTTP connections directly and parses little.

use std::cell::RefCell;
use std::rc::Rc;
use std::time::{Duration, Instant};

use anyhow::{Result, bail};
use bytes::Bytes;
use credence_client::{Client, Credential, DEFAULT_WAIT, Outcome, Target, Url};
use credence_protocol::api::Belief;
use credence_protocol::{Status, Submission, Verifier};
use http_body_util::{BodyExt, Full};
use hyper::client::conn::http1::{SendRequest, handshake};
use hyper::header::{AUTHORIZATION, CONTENT_TYPE, HOST, HeaderMap, HeaderValue};
use hyper::{Request, StatusCode};
use hyper_util::rt::TokioIo;
use serde::Deserialize;
use serde::de::IgnoredAny;
use tokio::net::TcpStream;
use tokio::task::{JoinSet, LocalSet};

use super::workload::Workload;

/// So that a hive that refuses at once is not measured by how fast it refuses.
const FAILURE_PAUSE: Duration = Duration::from_millis(100);
/// A node that is asked to wait 30 seconds and takes this long has stalled.
const STALL: Duration = Duration::from_secs(40);

pub struct Load {
    nodes: Vec<Url>,
    client: Client,
    workload: Workload,
    /// Set when connections are driven directly: one verdict in this many comes with its certificate.
    sample: Option<u64>,
    verifier: RefCell<Verifier>,
}

#[derive(Default)]
pub struct Tally {
    /// One for each confirmed belief.
    pub latencies: Vec<Duration>,
    pub ballots: u64,
    pub verified: u64,
    pub failures: u64,
    pub first_failure: Option<String>,
}

/// A confirmed belief, or what came instead.
type Answer = Result<Confirmed, String>;

struct Confirmed {
    ballots: usize,
    verified: bool,
}

enum Connection {
    Direct { sender: SendRequest<Full<Bytes>>, headers: HeaderMap, sample: u64 },
    ThroughClient,
}

/// All that is read of most answers.
#[derive(Deserialize)]
struct Glance {
    status: Status,
    verdict: Option<Ballots>,
}

#[derive(Deserialize)]
struct Ballots {
    ballots: Vec<IgnoredAny>,
}

impl Load {
    pub fn new(target: &Target, client: Client, workload: Workload, sample: Option<u64>) -> Self {
        let verifier = RefCell::new(Verifier::new(target.network.clone()));
        Self { nodes: target.nodes.clone(), client, workload, sample, verifier }
    }

    /// Sends `count` requests to each node in turn, each after the last one's answer. It stops at a failure.
    pub async fn one_at_a_time(&self, count: u16) -> Result<Tally> {
        let mut connections =
            futures::future::try_join_all((0..self.nodes.len()).map(|node| self.connect(node))).await?;
        let mut tally = Tally::default();
        for (turn, (number, belief)) in (0..usize::from(count)).zip(std::iter::from_fn(|| self.workload.next())) {
            let start = Instant::now();
            let answer = self.ask(&mut connections[turn % self.nodes.len()], number, &belief).await?;
            if let Err(failure) = answer {
                bail!("a belief that the judges should know was not confirmed: {failure}");
            }
            tally.count(answer, start.elapsed());
        }
        Ok(tally)
    }

    /// Keeps `connections` requests in flight. Returns the answers that came within the measured time, and its seconds.
    pub async fn sustain(
        self: &Rc<Self>,
        connections: u16,
        warm_up: Duration,
        duration: Duration,
    ) -> Result<(Tally, f64)> {
        let mut opened = Vec::new();
        for turn in 0..usize::from(connections) {
            opened.push(self.connect(turn % self.nodes.len()).await?);
        }
        let (tally, start) = (Rc::new(RefCell::new(Tally::default())), Instant::now() + warm_up);
        let (local, mut workers) = (LocalSet::new(), JoinSet::new());
        for mut connection in opened {
            let (load, tally) = (self.clone(), tally.clone());
            let worker = async move {
                while let Some((number, belief)) = load.workload.next() {
                    let asked = Instant::now();
                    let answer = load.ask(&mut connection, number, &belief).await?;
                    let (answered, failed) = (Instant::now(), answer.is_err());
                    if answered >= start + duration {
                        break;
                    } else if answered >= start || failed {
                        tally.borrow_mut().count(answer, answered - asked);
                    }
                    if failed {
                        tokio::time::sleep(FAILURE_PAUSE).await;
                    }
                }
                anyhow::Ok(())
            };
            workers.spawn_local_on(worker, &local);
        }
        while let Some(ended) = local.run_until(workers.join_next()).await {
            ended??;
        }
        Ok((tally.take(), start.elapsed().min(duration).as_secs_f64()))
    }

    async fn connect(&self, node: usize) -> Result<Connection> {
        let (Some(sample), Credential::Token(token)) = (self.sample, self.client.credential()) else {
            return Ok(Connection::ThroughClient);
        };
        let host = self.nodes[node].authority();
        let stream = TcpStream::connect(host).await?;
        stream.set_nodelay(true)?;
        let (sender, connection) = handshake(TokioIo::new(stream)).await?;
        tokio::spawn(connection);
        let headers = HeaderMap::from_iter([
            (HOST, host.parse()?),
            (AUTHORIZATION, format!("Bearer {token}").parse()?),
            (CONTENT_TYPE, HeaderValue::from_static("application/json")),
        ]);
        Ok(Connection::Direct { sender, headers, sample })
    }

    /// A broken connection or an unsound certificate ends the benchmark.
    async fn ask(&self, connection: &mut Connection, number: u64, belief: &Submission) -> Result<Answer> {
        let Connection::Direct { sender, headers, sample } = connection else {
            return Ok(match self.client.validate(belief, DEFAULT_WAIT).await? {
                Outcome::Decided(belief) => judge(belief.status, belief.verdict.map(|v| v.ballots.len()), true),
                Outcome::Pending(_) => judge(Status::Pending, None, false),
            });
        };
        let sampled = number.is_multiple_of(*sample);
        let target = if sampled { "/v1/beliefs?certificate=true" } else { "/v1/beliefs" };
        let mut request = Request::post(target).body(Full::from(serde_json::to_vec(belief)?))?;
        *request.headers_mut() = headers.clone();
        sender.ready().await?;
        let Ok(response) = tokio::time::timeout(STALL, sender.send_request(request)).await else {
            bail!("a node did not answer within {} seconds", STALL.as_secs());
        };
        let (head, body) = response?.into_parts();
        let body = body.collect().await?.to_bytes();
        if head.status != StatusCode::OK {
            return Ok(Err(format!("{} {}", head.status, String::from_utf8_lossy(&body))));
        }
        if sampled {
            let answer: Belief = serde_json::from_slice(&body)?;
            let Some(certificate) = &answer.certificate else { bail!("a node gave a verdict without its certificate") };
            self.verifier.borrow_mut().verify_answer(&belief.statement()?.id(), &answer, certificate)?;
        }
        let Glance { status, verdict } = serde_json::from_slice(&body)?;
        Ok(judge(status, verdict.map(|verdict| verdict.ballots.len()), sampled))
    }
}

fn judge(status: Status, ballots: Option<usize>, verified: bool) -> Answer {
    match (status, ballots) {
        (Status::Confirmed, Some(ballots)) => Ok(Confirmed { ballots, verified }),
        _ => Err(format!("it is {status}")),
    }
}

impl Tally {
    fn count(&mut self, answer: Answer, latency: Duration) {
        match answer {
            Ok(Confirmed { ballots, verified }) => {
                self.latencies.push(latency);
                self.ballots += ballots as u64;
                self.verified += u64::from(verified);
            }
            Err(failure) => {
                self.failures += 1;
                self.first_failure.get_or_insert(failure);
            }
        }
    }
}
