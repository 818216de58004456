//! A remote validator's side of the hive.

use std::collections::BTreeMap;
use std::time::Duration;

use credence_protocol::api::{Inbox, Receipt};
use credence_protocol::{Assignment, Claim, Command, Statement};
use credence_validator::Validator;
use futures::StreamExt;
use futures::stream::FuturesUnordered;
use tokio::sync::mpsc;
use tokio::time::{sleep, timeout};

use crate::failover::OVERDUE;
use crate::node::Fault;
use crate::{Client, Error};

const LONG_POLL: Duration = Duration::from_secs(10);
/// An inbox that holds anything answers at once, so polls are spaced out, the more so while nothing changes.
const SHORTEST_GAP: Duration = Duration::from_millis(20);
const LONGEST_GAP: Duration = Duration::from_millis(500);

impl Client {
    /// What this validator still owes. If that is nothing, it waits up to `wait` for something.
    ///
    /// An assignment carries no proof, and a false one could make a validator open its sealed ballot early. So one counts
    /// only when more nodes list it than may lie, which needs 2f+1 nodes in the client's list.
    pub async fn inbox(&self, wait: Duration) -> Result<Vec<Assignment>, Error> {
        self.key()?;
        let (nodes, target) = (self.0.nodes.len(), &format!("/v1/assignments?wait={}", wait.as_secs()));
        let liars = self.liars().min((nodes - 1) / 2);
        let ask = |node| async move {
            let answer = timeout(wait + OVERDUE, self.get_from::<Inbox>(node, target)).await;
            (node, answer.unwrap_or_else(|_| Err(Fault::stalled("it did not answer"))))
        };
        let mut answers: FuturesUnordered<_> = (0..nodes).map(ask).collect();
        let (mut inboxes, mut faults) = (Vec::new(), Vec::new());
        while let Some((node, answer)) = answers.next().await {
            match answer {
                Ok(inbox) => inboxes.push(inbox.assignments),
                Err(fault) => faults.push((node, fault)),
            }
            let agreed = listed_by_more_than(liars, &inboxes);
            if !agreed.is_empty() || inboxes.len() >= nodes - liars || (answers.is_empty() && inboxes.len() > liars) {
                return Ok(agreed);
            }
        }
        Err(self.explain(&faults, false))
    }

    /// Runs `validator` on this actor's inbox. It waits out outages, and returns only if the hive refuses the actor or
    /// the disk fails.
    pub async fn serve(&self, validator: Validator) -> Result<(), Error> {
        let ((offer, offered), (answer, answered)) = (mpsc::channel(1), mpsc::channel(64));
        tokio::select! {
            ended = validator.run(offered, answer) => ended.map_err(|error| Error::Setup(error.to_string())),
            ended = self.fetch(offer) => ended,
            ended = self.hand_in(answered) => ended,
        }
    }

    async fn fetch(&self, offer: mpsc::Sender<Vec<Assignment>>) -> Result<(), Error> {
        let (mut last, mut gap, mut is_reachable) = (Vec::new(), SHORTEST_GAP, true);
        loop {
            let owed = match self.inbox(LONG_POLL).await {
                Err(error) if error.is_passing() => {
                    if std::mem::take(&mut is_reachable) {
                        tracing::warn!(cause = ?error.to_string(), "cannot read the inbox; trying until it works");
                    }
                    sleep(LONGEST_GAP).await;
                    continue;
                }
                owed => owed?,
            };
            is_reachable = true;
            gap = if owed == last && !owed.is_empty() { LONGEST_GAP.min(2 * gap) } else { SHORTEST_GAP };
            last.clone_from(&owed);
            if offer.send(owed).await.is_err() {
                return std::future::pending().await;
            }
            sleep(gap).await;
        }
    }

    /// A command that is lost stays owed, and so comes round again.
    async fn hand_in(&self, mut answered: mpsc::Receiver<Vec<Command>>) -> Result<(), Error> {
        let mut batches = Vec::new();
        while answered.recv_many(&mut batches, 64).await > 0 {
            let commands: Vec<_> = batches.drain(..).flatten().collect();
            let receipts = match self.send(&commands).await {
                Err(error) if error.is_passing() => continue,
                receipts => receipts?,
            };
            for receipt in receipts {
                if let Receipt::Refused(refusal) = receipt {
                    tracing::warn!(cause = ?refusal.detail, "the hive refused a ballot");
                }
            }
        }
        // The validator has ended, and its own result says why.
        std::future::pending().await
    }
}

fn listed_by_more_than(liars: usize, inboxes: &[Vec<Assignment>]) -> Vec<Assignment> {
    let by_duty: Vec<BTreeMap<_, _>> = inboxes
        .iter()
        .map(|inbox| inbox.iter().map(|owed| ((owed.belief, owed.round, owed.task), owed)).collect())
        .collect();
    let mut agreed = BTreeMap::new();
    for (duty, &owed) in by_duty.iter().flatten() {
        if by_duty.iter().filter(|inbox| inbox.get(duty) == Some(&owed)).count() > liars && says_what_its_id_does(owed)
        {
            agreed.insert(duty, owed);
        }
    }
    agreed.into_values().cloned().collect()
}

/// A ballot names a belief by its id, so a swapped text would turn an honest vote onto another belief.
fn says_what_its_id_does(Assignment { belief, statement, own_context, .. }: &Assignment) -> bool {
    let own = own_context.clone().map(|context| Statement { context, ..statement.clone() });
    let is_about_it = match own {
        Some(own) => own.id() == *belief && own.varied().as_ref() == Some(statement),
        None => statement.id() == *belief,
    };
    is_about_it && statement.claim.as_ref().map(Claim::text).is_none_or(|text| text == statement.content)
}

#[cfg(test)]
mod tests {
    use credence_protocol::{Mode, Stakes, Submission, Task};

    use super::*;

    #[test]
    fn one_node_can_neither_invent_an_assignment_nor_swap_its_text() {
        let statement = Submission::text("x").statement().unwrap();
        let (belief, task, mode, stakes) = (statement.id(), Task::Seal, Mode::Quorum, Stakes::High);
        let (evidence, first_ballots) = (vec![], vec![]);
        let real = Assignment {
            belief,
            round: 1,
            task,
            mode,
            stakes,
            deadline: 30,
            statement,
            evidence,
            first_ballots,
            challenge: false,
            own_context: None,
        };
        let early = Assignment { task: Task::Open, ..real.clone() };
        let inboxes = [vec![early.clone(), early], vec![real.clone()], vec![real.clone()]];
        assert_eq!(listed_by_more_than(1, &inboxes), std::slice::from_ref(&real));

        let swapped = Assignment { statement: Submission::text("y").statement().unwrap(), ..real };
        assert_eq!(listed_by_more_than(0, &[vec![swapped]]), []);
    }
}
