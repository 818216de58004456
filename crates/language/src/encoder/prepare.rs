//! Turns a model's published weights into the form in which they are multiplied.

use std::path::Path;

use half::{bf16, f16};
use rayon::prelude::*;
use rten_tensor::Matrix;
use safetensors::tensor::TensorView;
use safetensors::{Dtype, SafeTensors};

use super::attention::product;
use super::{Architecture, Config, add, linear, normalise};
use crate::model::Cause;

/// A classifier's encoder has its name before each of its tensors, and a bare encoder does not.
const PREFIXES: [&str; 3] = ["", "bert.", "deberta."];

struct Prepared {
    name: String,
    kind: Dtype,
    bytes: Vec<u8>,
}

pub(super) fn write(config: &Config, published: &[u8], path: &Path) -> Result<(), Cause> {
    let source = Source(SafeTensors::deserialize(published)?);
    let each: Result<Vec<_>, Cause> =
        source.0.tensors().into_par_iter().map(|(name, tensor)| convert(&name, &tensor)).collect();
    let mut prepared: Vec<_> = each?.into_iter().flatten().collect();
    if config.model_type == Architecture::DebertaV2 {
        prepared.extend(project_positions(config, &source)?);
    }
    let mut views = Vec::new();
    for Prepared { name, kind, bytes } in &prepared {
        views.push((name, TensorView::new(*kind, vec![bytes.len() * 8 / kind.bitsize()], bytes)?));
    }
    Ok(safetensors::serialize_to_file(views, None, path)?)
}

fn convert(name: &str, tensor: &TensorView<'_>) -> Result<Vec<Prepared>, Cause> {
    let name = PREFIXES[1..].iter().find_map(|prefix| name.strip_prefix(prefix)).unwrap_or(name);
    if name.ends_with("position_ids") {
        return Ok(Vec::new());
    }
    let values = numbers(tensor)?;
    Ok(match *tensor.shape() {
        [_, _] if name.contains("embeddings") => {
            let halves: Vec<_> = values.into_iter().map(f16::from_f32).collect();
            vec![Prepared { name: name.into(), kind: Dtype::F16, bytes: bytemuck::cast_slice(&halves).to_vec() }]
        }
        [_, inputs] if inputs > 0 => {
            let (panels, scales) = linear::quantise_weights(&values, inputs);
            let panels = Prepared { name: name.into(), kind: Dtype::U8, bytes: panels };
            vec![panels, floats(format!("{name}.scales"), &scales)]
        }
        _ => vec![floats(name.into(), &values)],
    })
}

/// DeBERTa passes its table of positions through each layer's query and key. That depends on no text, so it is done
/// here once, rather than in every pass.
fn project_positions(config: &Config, source: &Source<'_>) -> Result<Vec<Prepared>, Cause> {
    let (rows, width) = (2 * config.relative.position_buckets, config.hidden_size);
    let mut table = source.get("encoder.rel_embeddings.weight", rows * width)?;
    let (weight, bias) = (source.get("encoder.LayerNorm.weight", width)?, source.get("encoder.LayerNorm.bias", width)?);
    for row in table.chunks_mut(width) {
        normalise(row, &weight, &bias, config.layer_norm_eps);
    }
    let mut prepared = Vec::new();
    for layer in 0..config.num_hidden_layers {
        for part in ["query_proj", "key_proj"] {
            let name = format!("encoder.layer.{layer}.attention.self.{part}");
            let weight = source.get(&format!("{name}.weight"), width * width)?;
            let bias = source.get(&format!("{name}.bias"), width)?;
            let weight = Matrix::from_data([width, width], &weight[..]);
            let mut projected = product(Matrix::from_data([rows, width], &table[..]), weight.transposed());
            for row in projected.chunks_mut(width) {
                add(row, &bias);
            }
            prepared.push(floats(format!("{name}.positions"), &projected));
        }
    }
    Ok(prepared)
}

struct Source<'a>(SafeTensors<'a>);

impl Source<'_> {
    fn get(&self, name: &str, length: usize) -> Result<Vec<f32>, Cause> {
        let tensor = PREFIXES.iter().find_map(|prefix| self.0.tensor(&format!("{prefix}{name}")).ok());
        let values = numbers(&tensor.ok_or_else(|| format!("it lacks {name}"))?)?;
        if values.len() != length {
            return Err(format!("{name} does not have the size that config.json gives it").into());
        }
        Ok(values)
    }
}

fn numbers(tensor: &TensorView<'_>) -> Result<Vec<f32>, Cause> {
    let (pairs, fours) = (tensor.data().as_chunks().0.iter(), tensor.data().as_chunks().0.iter());
    Ok(match tensor.dtype() {
        Dtype::F32 => fours.map(|bytes| f32::from_le_bytes(*bytes)).collect(),
        Dtype::F16 => pairs.map(|bytes| f16::from_le_bytes(*bytes).to_f32()).collect(),
        Dtype::BF16 => pairs.map(|bytes| bf16::from_le_bytes(*bytes).to_f32()).collect(),
        other => return Err(format!("its weights are {other}, not floating-point numbers").into()),
    })
}

fn floats(name: String, values: &[f32]) -> Prepared {
    Prepared { name, kind: Dtype::F32, bytes: bytemuck::cast_slice(values).to_vec() }
}
