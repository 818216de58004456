//! The settings of an `llm` judge.

use std::num::NonZeroU8;
use std::path::{Path, PathBuf};

use credence_language::Model;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};
use url::Url;

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct LlmConfig {
    /// The API's base, such as `http://127.0.0.1:8080/v1`.
    pub url: Url,
    pub model: String,
    /// A file that holds the API key. Without one, the key is taken from the environment, if it is there.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub key_file: Option<PathBuf>,
    /// A folder of documents whose passages the model is shown.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub docs: Option<PathBuf>,
    /// A repository whose code the model is shown.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub code: Option<PathBuf>,
    #[serde(default = "Model::reranking")]
    pub reranking_model: Model,
    #[serde(default = "default_timeout")]
    pub timeout_seconds: u32,
    /// Requests in flight.
    #[serde(default = "default_parallel")]
    pub parallel: NonZeroU8,
    /// More fields for the request.
    #[serde(default, skip_serializing_if = "Map::is_empty")]
    pub options: Map<String, Value>,
}

fn default_timeout() -> u32 {
    20
}

fn default_parallel() -> NonZeroU8 {
    NonZeroU8::MIN.saturating_add(1)
}

impl LlmConfig {
    pub fn new(url: Url, model: String, docs: Option<PathBuf>) -> Self {
        Self {
            url,
            model,
            key_file: None,
            docs,
            code: None,
            reranking_model: Model::reranking(),
            timeout_seconds: default_timeout(),
            parallel: default_parallel(),
            options: Map::new(),
        }
    }

    pub(crate) fn anchor(&mut self, folder: &Path) {
        for path in [&mut self.key_file, &mut self.docs, &mut self.code].into_iter().flatten() {
            *path = folder.join(&path);
        }
        self.reranking_model = self.reranking_model.anchored(folder);
    }
}
