//! `credence predicate`.

use anyhow::Result;
use credence_protocol::api::Hive;
use credence_protocol::{Change, Name, normalise};

use crate::context::Context;
use crate::exit::Exit;

#[derive(clap::Subcommand)]
pub enum Action {
    /// List the predicates that hold one value at a time
    List,
    /// Declare that a predicate holds one value at a time, so that claims with different values conflict
    Single { predicate: Name },
    /// Let a predicate hold many values, as every undeclared one does
    Many { predicate: Name },
}

pub async fn run(context: &Context, action: Action) -> Result<Exit> {
    // An admin signs the whole policy, so it is not left to one node.
    let mut policy = context.client()?.agreed::<Hive>("/v1/hive").await?.policy;
    let declared = &mut policy.single_valued;
    let as_claimed = |predicate: &Name| Name::new(&normalise(predicate.as_str())).map(|it| it.lower_case());
    let done = match action {
        Action::List => {
            context.print(declared, || declared.iter().map(Name::to_string).collect())?;
            return Ok(Exit::Done);
        }
        Action::Single { predicate } => {
            declared.insert(as_claimed(&predicate)?);
            format!("{predicate:?} holds one value at a time.")
        }
        Action::Many { predicate } => {
            declared.remove(&as_claimed(&predicate)?);
            format!("{predicate:?} may hold many values.")
        }
    };
    context.decide(Change::SetPolicy(policy), done).await
}
