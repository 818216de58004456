//! Names the standing beliefs that a new one contradicts. It never votes: memory must not vouch for memory.

use std::path::Path;
use std::sync::Arc;

use credence_language::{Error, Model, Reader, Relation};
use credence_protocol::{Answer, Assignment, Digest, Invalid, Statement};
use serde::{Deserialize, Serialize};

use crate::{BoxFuture, Host, Judge, Memory, blocking, unable};

/// Beliefs asked of the node, and how many of the nearest in meaning are compared.
const RECALLED: usize = 16;
const COMPARED: usize = 4;

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct MemoryConfig {
    #[serde(default = "Model::embedding")]
    pub embedding_model: Model,
    #[serde(default = "Model::entailment")]
    pub entailment_model: Model,
}

impl Default for MemoryConfig {
    fn default() -> Self {
        Self { embedding_model: Model::embedding(), entailment_model: Model::entailment() }
    }
}

impl MemoryConfig {
    pub(crate) fn anchor(&mut self, folder: &Path) {
        self.embedding_model = self.embedding_model.anchored(folder);
        self.entailment_model = self.entailment_model.anchored(folder);
    }
}

pub(crate) struct Conflicts {
    memory: Arc<dyn Memory>,
    reader: Reader,
}

impl Conflicts {
    pub async fn start(config: &MemoryConfig, folder: &Path, host: &Host) -> Result<Self, Invalid> {
        let unhosted = || Invalid::new("the memory judge reads a node's beliefs, so only a node can run it");
        let memory = host.memory.clone().ok_or_else(unhosted)?;
        let reader = blocking::load(config.embedding_model.anchored(folder), config.entailment_model.anchored(folder));
        Ok(Self { memory, reader: reader.await? })
    }

    async fn find(&self, assignment: &Assignment) -> Result<Answer, Invalid> {
        let (memory, reader, new) = (self.memory.clone(), self.reader.clone(), assignment.statement.clone());
        if assignment.own_context.is_some() {
            // A belief cannot conflict in a context that it never claimed.
            return Ok(unable(""));
        }
        if !reader.embedder().is_english(&new.content) {
            return Ok(unable("conflicts: not-checked, since the memory judge reads only English"));
        }
        let (mut others, new) = blocking::run(move || Ok((memory.alike(&new, RECALLED)?, new))).await?;
        // Between two claims the ledger decides, by which predicates are declared to hold one value.
        let is_rival =
            |other: &Statement| other.content != new.content && (other.claim.is_none() || new.claim.is_none());
        others.retain(|(_, other)| other.scope == new.scope && other.overlaps(&new) && is_rival(other));
        let conflicts = if others.is_empty() {
            Vec::new()
        } else {
            blocking::infer(move || contradicted(&reader, &new.content, &others)).await?
        };
        Ok(Answer { conflicts, ..unable("") })
    }
}

impl Judge for Conflicts {
    fn judge<'a>(&'a self, assignment: &'a Assignment) -> BoxFuture<'a, Answer> {
        Box::pin(async {
            self.find(assignment).await.unwrap_or_else(|error| unable(format!("conflicts: not-checked: {error}")))
        })
    }
}

fn contradicted(reader: &Reader, new: &str, others: &[(Digest, Statement)]) -> Result<Vec<Digest>, Error> {
    let mut ranked = Vec::new();
    for other in others {
        ranked.push((reader.likeness(&other.1.content, new)?, other));
    }
    ranked.sort_by(|a, b| b.0.total_cmp(&a.0));
    let mut conflicts = Vec::new();
    for (_, (id, other)) in ranked.into_iter().take(COMPARED) {
        if reader.relation(&other.content, new)? == Relation::Contradicts {
            conflicts.push(*id);
        }
    }
    Ok(conflicts)
}
