//! Screening a belief before it is sent, and finding and looking after it afterwards.

use std::time::Duration;

use credence_protocol::api::{RecallQuery, Recalled, Recollection};
use credence_protocol::{Command, Digest, Name, Screening, Stakes, Submission};
use reqwest::Method;
use tokio::time::Instant;

use crate::client::Client;
use crate::error::Error;
use crate::node::{Fault, read, send};
use crate::time::RETRY_FOR;

impl Client {
    /// How the screen would assess `submission`, on one node's word. Nothing is ordered.
    pub async fn screen(&self, submission: &Submission) -> Result<Screening, Error> {
        let attempt = |node: usize| async move {
            let post =
                self.shared.nodes[node].authorised(Method::POST, "/v1/screen", &self.shared.hive, self.credential());
            read(send(post.json(submission)).await?).await
        };
        Ok(self.on_any_node(Duration::ZERO, Instant::now() + RETRY_FOR, attempt).await?.1)
    }

    /// The beliefs that best match `query`, each checked against its certificate. That nothing is left out, and that
    /// no later round has changed one, is one node's word.
    pub async fn recall(&self, query: &RecallQuery) -> Result<Recalled, Error> {
        query.check()?;
        let asked = serde_urlencoded::to_string(RecallQuery { certificate: true, ..query.clone() });
        let target = &format!("/v1/recall?{}", asked.expect("a query has only plain fields"));
        let attempt = |node| async move {
            let recalled: Recalled = self.get_from(node, target).await?;
            if !recalled.results.iter().all(|found| query.admits(&found.belief)) {
                return Err(Fault::unsound("it gives a belief that was not asked for"));
            }
            let check = |found: Recollection| {
                // A node must not pass off what `unchecked` adds as what was asked for anyway.
                let is_wanted = query.names(found.belief.status) || found.belief.relied_on().is_some();
                let unchecked = found.unchecked || (query.unchecked && !is_wanted);
                Ok(Recollection { belief: self.checked(&{ found.belief.id }, found.belief)?, unchecked, ..found })
            };
            let results = recalled.results.into_iter().map(check).collect::<Result<_, Fault>>()?;
            Ok(Recalled { results, ..recalled })
        };
        Ok(self.on_any_node(Duration::ZERO, Instant::now() + RETRY_FOR, attempt).await?.1)
    }

    /// Withdraws this agent's sponsorship.
    pub async fn retract(&self, id: &Digest) -> Result<(), Error> {
        self.send_one(Command::Retract { belief: *id }).await.map(drop)
    }

    /// Schedules a round for when the belief's back-off ends. In a challenge, validators are asked to refute it.
    pub async fn revalidate(&self, id: &Digest, challenge: bool) -> Result<(), Error> {
        self.send_one(Command::Revalidate { belief: *id, challenge }).await.map(drop)
    }

    /// Reports one use of a belief. High or critical `stakes` have it judged again.
    pub async fn report_use(&self, id: &Digest, stakes: Option<Stakes>) -> Result<(), Error> {
        self.report_experience(id, stakes, None).await
    }

    /// The same, with whether the belief `held` in that use. If that goes against its status, it is judged again.
    pub async fn report_experience(
        &self,
        id: &Digest,
        stakes: Option<Stakes>,
        held: Option<bool>,
    ) -> Result<(), Error> {
        let key = Name::new(&u64::from_le_bytes(credence_secrets::random()).to_string())?;
        self.send_one(Command::Use { belief: *id, key, stakes, held }).await.map(drop)
    }
}
