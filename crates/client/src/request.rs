//! A belief on its way to the hive, and what counts as its answer.

use credence_protocol::api::Belief;
use credence_protocol::{Command, Digest, Invalid, Stakes, Status, Submission, limits};

use crate::node::Fault;

/// A submission that has passed the checks that need no hive.
#[derive(Clone, Copy)]
pub(crate) struct Request<'a> {
    pub submission: &'a Submission,
    pub id: Digest,
    stakes: Stakes,
}

impl<'a> Request<'a> {
    pub(crate) fn new(submission: &'a Submission) -> Result<Self, Invalid> {
        let statement = submission.statement()?;
        let bytes = serde_json::to_vec(submission).expect("a submission has only string keys").len();
        Invalid::unless(bytes <= limits::REQUEST_BYTES, || {
            format!("the request is {bytes} bytes, over the limit of {}: shorten it", limits::REQUEST_BYTES)
        })?;
        Ok(Self { submission, id: statement.id(), stakes: submission.stakes_in(&statement.domain()) })
    }

    pub(crate) fn command(&self) -> Command {
        Command::Submit(Box::new(self.submission.clone()))
    }

    /// An old certificate stays sound, so a node could pass off a cheap round's verdict as the answer to a dearer one.
    pub(crate) fn is_answered_by(&self, belief: &Belief) -> Result<bool, Fault> {
        if belief.open_round.is_some() || belief.status == Status::Pending {
            return Ok(false);
        }
        belief.check_stakes(self.stakes).map_err(Fault::Refused)?;
        match &belief.verdict {
            Some(verdict) if belief.outcome.is_none() && verdict.stakes < self.stakes => {
                Err(Fault::unsound("its verdict is from a round at lower stakes than were asked for"))
            }
            _ => Ok(true),
        }
    }
}
