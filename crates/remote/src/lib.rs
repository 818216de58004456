//! A validator away from any node, whose key is in a folder.
//!
//! It is apart from the client because judges bring their models' runtime, which an agent has no use for.

mod serving;
mod sources;

use std::path::PathBuf;

use credence_client::{Client, Credential, Error, Folder};
use credence_protocol::{Answer, Assignment, Name};
use parking_lot::Mutex;

pub use serving::serve;
pub use sources::RemoteBeliefs;

pub struct RemoteValidator {
    pub name: Name,
    pub client: Client,
    /// The folder that keeps its sealed ballots until they are opened.
    pub openings: PathBuf,
    /// That folder takes one writer at a time.
    turn: Mutex<()>,
}

impl RemoteValidator {
    pub fn open(folder: &Folder, name: Name) -> Result<Self, Error> {
        let (client, openings) = (folder.client(Some(&name))?, folder.actor_path(&name, "sealed"));
        if !matches!(client.credential(), Credential::Key(_)) {
            return Err(Self::not_a_validator(&name));
        }
        fs_err::create_dir_all(&openings)?;
        Ok(Self { name, client, openings, turn: Mutex::new(()) })
    }

    /// Asks the hive whether this actor is a validator.
    pub async fn check(&self) -> Result<(), Error> {
        let is_validator = self.client.actor(&self.name).await?.is(credence_protocol::Role::Validator);
        if is_validator { Ok(()) } else { Err(Self::not_a_validator(&self.name)) }
    }

    /// Casts, seals or opens a ballot, as `assignment` asks. Opening needs no `answer`.
    pub async fn answer(&self, assignment: &Assignment, answer: Option<Answer>) -> Result<(), Error> {
        let command = {
            let _turn = self.turn.lock();
            credence_validator::answer_once(
                self.client.hive_id(),
                self.name.clone(),
                &self.openings,
                assignment,
                answer,
            )
        };
        self.client.send_one(command.map_err(|error| Error::Setup(error.to_string()))?).await.map(drop)
    }

    fn not_a_validator(name: &Name) -> Error {
        Error::Setup(format!(
            "{name} is not a validator: name one with --as, or add one with `credence actor add NAME --role validator`"
        ))
    }
}
