//! Asking for authority, deciding cases, and reporting what was done.

use std::time::Duration;

use credence_protocol::api::Receipt;
use credence_protocol::oversight::{
    ActionReport, ActionRequest, Approval, Card, CasePage, CaseQuery, Decide, Oversee, PanelList, Stage, Subject,
};
use credence_protocol::{Command, Digest, RefusalCode};
use tokio::time::Instant;

use crate::node::Fault;
use crate::{Client, Error, PATIENCE};

/// How long one node is asked to hold a wait.
const WAIT_ON_A_NODE: Duration = Duration::from_secs(10);

impl Client {
    /// Asks for authority to act, and returns the case's id. Safe to repeat with the same `key`.
    pub async fn request_authority(&self, request: &ActionRequest) -> Result<Digest, Error> {
        match self.oversee(Oversee::Act(request.clone())).await? {
            Receipt::Opened { case } => Ok(case),
            other => Err(Error::Unreachable(format!("a node answered a request with {other:?}"))),
        }
    }

    /// The card, once the case is decided or `wait` is over. An approved action is checked against its certificate.
    /// The rest, and that no later decision has superseded it, is one node's word.
    pub async fn case(&self, id: &Digest, wait: Duration) -> Result<Card, Error> {
        let deadline = Instant::now() + wait;
        loop {
            let due = deadline.saturating_duration_since(Instant::now()).min(WAIT_ON_A_NODE);
            let attempt = |node| self.checked_card(node, id, due);
            let (_, card) = self.on_any_node(due, Instant::now() + due + PATIENCE, attempt).await?;
            if !card.case.state.is_pending() || Instant::now() >= deadline {
                return Ok(card);
            }
        }
    }

    /// As the agent that asked, tells the reviewer that the decision has arrived. Returns the card as it then is.
    pub async fn acknowledge(&self, card: Card) -> Result<Card, Error> {
        if card.case.stage != Some(Stage::ProjectionCommitted) {
            return Ok(card);
        }
        match self.report_action(ActionReport::new(card.case.id, Stage::ConsumerReceived)).await {
            // The case has moved on, as the new card will show.
            Err(error) if error.code() != Some(RefusalCode::Conflict) => Err(error),
            _ => self.case(&card.case.id, Duration::ZERO).await,
        }
    }

    /// The checked proof that a case's action was approved.
    pub async fn approval(&self, id: &Digest) -> Result<Approval, Error> {
        let attempt = |node| self.checked_approval(node, id);
        Ok(self.on_any_node(Duration::ZERO, Instant::now() + PATIENCE, attempt).await?.1)
    }

    pub async fn report_action(&self, report: ActionReport) -> Result<(), Error> {
        self.oversee(Oversee::Report(report)).await.map(drop)
    }

    pub async fn decide(&self, decide: Decide) -> Result<(), Error> {
        self.oversee(Oversee::Decide(decide)).await.map(drop)
    }

    /// Sends any command about cases.
    pub async fn oversee(&self, command: Oversee) -> Result<Receipt, Error> {
        command.check()?;
        self.send_one(Command::Oversee(command.into())).await
    }

    /// One page of cases, on one node's word.
    pub async fn cases(&self, query: &CaseQuery) -> Result<CasePage, Error> {
        let query = serde_urlencoded::to_string(query).expect("a query has only plain fields");
        self.get(&format!("/v1/cases?{query}")).await
    }

    pub async fn panels(&self) -> Result<PanelList, Error> {
        self.agreed("/v1/panels").await
    }

    async fn checked_card(&self, node: usize, id: &Digest, wait: Duration) -> Result<Card, Fault> {
        let card: Card = self.get_from(node, &format!("/v1/cases/{id}?wait={:.3}", wait.as_secs_f64())).await?;
        let is_sound = match &card.approved {
            Some(action) => self.checked_approval(node, id).await?.action == *action,
            None => {
                !card.case.state.is_approved()
                    || card.case.subject != Subject::Action
                    || card.case.decoy
                    || card.forgotten
            }
        };
        let is_consistent =
            card.case.id == *id && card.approved.as_ref().map(|it| it.digest(id)) == card.approved_digest;
        if is_sound && is_consistent { Ok(card) } else { Err(Fault::unsound("its card is not what was approved")) }
    }

    async fn checked_approval(&self, node: usize, id: &Digest) -> Result<Approval, Fault> {
        let approval: Approval = self.get_from(node, &format!("/v1/cases/{id}/certificate")).await?;
        let verified = approval.verify(&mut self.0.verifier.lock());
        verified.map_err(Fault::unsound)?;
        if approval.case == *id { Ok(approval) } else { Err(Fault::unsound("its certificate is another case's")) }
    }
}
