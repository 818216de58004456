//! A model's `config.json`.

use std::collections::BTreeMap;
use std::path::Path;

use serde::Deserialize;

use crate::model::{CONFIG, Cause};

#[derive(Deserialize)]
pub(crate) struct Config {
    pub model_type: Architecture,
    hidden_act: String,
    pub hidden_size: usize,
    pub intermediate_size: usize,
    pub layer_norm_eps: f32,
    pub max_position_embeddings: usize,
    pub num_attention_heads: usize,
    pub num_hidden_layers: usize,
    pub vocab_size: usize,
    #[serde(default)]
    pub id2label: BTreeMap<usize, String>,
    #[serde(flatten)]
    pub relative: Relative,
}

#[derive(Clone, Copy, PartialEq, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub(crate) enum Architecture {
    Bert,
    DebertaV2,
}

/// Only DeBERTa-v3's choices are implemented. The others are read so that they are refused, not ignored.
#[derive(Default, Deserialize)]
#[serde(default)]
pub(crate) struct Relative {
    pub position_buckets: usize,
    share_att_key: bool,
    position_biased_input: bool,
    conv_kernel_size: usize,
    type_vocab_size: usize,
}

impl Config {
    /// `purpose` names the kind of model that is wanted, for the error.
    pub fn read(folder: &Path, wanted: Architecture, purpose: &str) -> Result<Self, Cause> {
        let config: Self = serde_json::from_slice(&fs_err::read(folder.join(CONFIG))?)?;
        let has_whole_heads = config.hidden_size.checked_rem(config.num_attention_heads) == Some(0);
        if config.model_type != wanted || config.hidden_act != "gelu" || !has_whole_heads {
            return Err(format!("it is not {purpose} model").into());
        }
        let is_version_3 = matches!(
            config.relative,
            Relative {
                position_buckets: 4..,
                share_att_key: true,
                position_biased_input: false,
                conv_kernel_size: 0,
                type_vocab_size: 0
            }
        );
        if wanted == Architecture::DebertaV2 && !is_version_3 {
            return Err("its attention is not that of DeBERTa-v3".into());
        }
        Ok(config)
    }
}
