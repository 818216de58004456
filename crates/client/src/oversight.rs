//! Asking for authority, deciding cases, and reporting what was done.

use std::time::Duration;

use credence_protocol::api::Receipt;
use credence_protocol::oversight::{
    ActionReport, ActionRequest, Approval, Card, CasePage, CaseQuery, CaseState, Decide, Oversee, PanelList, Stage,
    Subject,
};
use credence_protocol::{Command, Digest, RefusalCode};
use tokio::time::Instant;

use crate::client::Client;
use crate::error::Error;
use crate::node::Fault;
use crate::time::RETRY_FOR;

/// How long one node is asked to hold a wait. People take minutes, and a stalled node is still noticed soon.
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
    /// The rest, and that it can still be used, is one node's word: see [`Self::acknowledge`].
    pub async fn case(&self, id: &Digest, wait: Duration) -> Result<Card, Error> {
        let deadline = Instant::now() + wait;
        loop {
            let due = deadline.saturating_duration_since(Instant::now()).min(WAIT_ON_A_NODE);
            let attempt = |node| self.checked_card(node, id, due);
            let (_, card) = self.on_any_node(due, Instant::now() + due + RETRY_FOR, attempt).await?;
            if !card.case.state.is_pending() || Instant::now() >= deadline {
                return Ok(card);
            }
        }
    }

    /// As the agent that asked, tells the reviewer that the decision has arrived, and returns the card as it then is.
    /// Act only on the `approved` of a card from here.
    pub async fn acknowledge(&self, card: Card) -> Result<Card, Error> {
        let is_news = card.case.stage == Some(Stage::ProjectionCommitted) && card.case.state != CaseState::Expired;
        // Before going ahead it is sent again, since a node that has ordered it cannot be behind the result or the end.
        if !is_news && card.approved.is_none() {
            return Ok(card);
        }
        match self.report_action(ActionReport::new(card.case.id, Stage::ConsumerReceived)).await {
            // The case has moved on, as the new card will show.
            Err(error) if error.code() != Some(RefusalCode::Conflict) => Err(error),
            _ => self.seconded(self.case(&card.case.id, Duration::ZERO).await?).await,
        }
    }

    /// A certificate stays sound after its approval is used or superseded, so one node could offer it again. This
    /// returns a card that approves an action only if more nodes than may lie agree that it can still be used.
    pub async fn seconded(&self, mut card: Card) -> Result<Card, Error> {
        #[derive(PartialEq, serde::Deserialize)]
        struct Usable {
            approved_digest: Option<Digest>,
        }
        let id = card.case.id;
        for _ in 0..=self.shared.nodes.len() {
            if card.approved.is_none()
                || self.agreed::<Usable>(&format!("/v1/cases/{id}")).await?.approved_digest == card.approved_digest
            {
                return Ok(card);
            }
            self.pass_over(self.preferred());
            card = self.case(&id, Duration::ZERO).await?;
        }
        Err(Error::TimedOut("the nodes differ on whether the approval can be used".into()))
    }

    /// The checked proof that a case's action was approved.
    pub async fn approval(&self, id: &Digest) -> Result<Approval, Error> {
        let attempt = |node| self.checked_approval(node, id);
        Ok(self.on_any_node(Duration::ZERO, Instant::now() + RETRY_FOR, attempt).await?.1)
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
        let verified = approval.verify(&mut self.shared.verifier.lock());
        verified.map_err(Fault::unsound)?;
        if approval.case == *id { Ok(approval) } else { Err(Fault::unsound("its certificate is another case's")) }
    }
}
