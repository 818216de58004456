//! A remote validator's side of the hive.

use std::collections::BTreeMap;
use std::time::Duration;

use credence_protocol::api::Inbox;
use credence_protocol::{Assignment, Claim, Statement};
use futures::StreamExt;
use futures::stream::FuturesUnordered;
use tokio::time::timeout;

use crate::client::Client;
use crate::error::Error;
use crate::failover::OVERDUE;
use crate::node::Fault;

impl Client {
    /// What this validator still owes. If that is nothing, it waits up to `wait` for something.
    ///
    /// An assignment carries no proof, and a false one could make a validator open its sealed ballot early. So one counts
    /// only when more nodes list it than may lie, which needs 2f+1 nodes in the client's list.
    pub async fn inbox(&self, wait: Duration) -> Result<Vec<Assignment>, Error> {
        self.key()?;
        let (nodes, target) = (self.shared.nodes.len(), &format!("/v1/assignments?wait={}", wait.as_secs()));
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
