//! BERT's encoder (Devlin et al., 2019), of which MiniLM is a small one.

use std::path::Path;

use candle_core::Tensor;
use serde::Deserialize;

use super::candle::{Candle, Linear};
use super::norm::Norm;
use super::tensor_file::Stored;
use super::{Backend, Checkpoint, LinearSpec, checkpoint};
use crate::error::{Error, Result};

#[derive(Deserialize)]
pub struct Config {
    pub hidden_size: usize,
    intermediate_size: usize,
    num_hidden_layers: usize,
    num_attention_heads: usize,
    pub max_position_embeddings: usize,
    type_vocab_size: usize,
    pub vocab_size: usize,
    layer_norm_eps: f32,
    hidden_act: String,
    position_embedding_type: Option<String>,
}

impl Config {
    pub fn open(path: &Path) -> Result<Self> {
        let config: Self = checkpoint::read_config(path, &["bert"], "a BERT is needed here")?;
        if config.hidden_act != "gelu" || config.position_embedding_type.as_ref().is_some_and(|it| it != "absolute") {
            return Err(Error::file(path, "only BERT's own activation and positions are supported"));
        }
        let is_empty = [config.hidden_size, config.type_vocab_size].contains(&0) || config.max_position_embeddings < 3;
        if is_empty || !config.hidden_size.is_multiple_of(config.num_attention_heads) {
            return Err(Error::file(path, "the model's sizes do not fit together"));
        }
        Ok(config)
    }
}

struct Layer {
    qkv: Linear,
    attention_output: Linear,
    attention_norm: Norm<Candle>,
    intermediate: Linear,
    output: Linear,
    output_norm: Norm<Candle>,
}

impl Layer {
    fn load(on: &Candle, checkpoint: &Checkpoint, prefix: &str, config: &Config) -> Result<Self> {
        let (width, inner) = (config.hidden_size, config.intermediate_size);
        let linear =
            |parts: &[_], inputs| on.load_linear(checkpoint, &LinearSpec::new(prefix, parts, inputs).with_bias());
        let norm = |name| Norm::load(on, checkpoint, &format!("{prefix}{name}"), width, config.layer_norm_eps);
        let qkv = ["attention.self.query", "attention.self.key", "attention.self.value"].map(|name| (name, width));
        Ok(Self {
            qkv: linear(&qkv, width)?,
            attention_output: linear(&[("attention.output.dense", width)], width)?,
            attention_norm: norm("attention.output.LayerNorm")?,
            intermediate: linear(&[("intermediate.dense", inner)], width)?,
            output: linear(&[("output.dense", width)], inner)?,
            output_norm: norm("output.LayerNorm")?,
        })
    }

    fn forward(&self, on: &Candle, x: Tensor, texts: &[Vec<u32>], heads: usize) -> Result<Tensor> {
        let mixed = each_text(&on.linear(&x, &self.qkv)?, texts, |qkv| attend(qkv, heads))?;
        let x = self.attention_norm.forward(on, &(x + on.linear(&mixed, &self.attention_output)?)?)?;
        let inner = on.gelu_erf(&on.linear(&x, &self.intermediate)?)?;
        self.output_norm.forward(on, &(x + on.linear(&inner, &self.output)?)?)
    }
}

/// The texts' rows lie one after another, so that they share each product with no padding.
fn each_text(x: &Tensor, texts: &[Vec<u32>], work: impl Fn(Tensor) -> candle_core::Result<Tensor>) -> Result<Tensor> {
    let (mut first, mut parts) = (0, Vec::new());
    for text in texts {
        parts.push(work(x.narrow(0, first, text.len())?)?);
        first += text.len();
    }
    Ok(Tensor::cat(&parts, 0)?)
}

fn attend(qkv: Tensor, heads: usize) -> candle_core::Result<Tensor> {
    let rows = qkv.dim(0)?;
    let all = qkv.reshape((rows, 3, heads, ()))?.permute((1, 2, 0, 3))?.contiguous()?;
    let scores = (all.get(0)?.matmul(&all.get(1)?.t()?)? / (all.dim(3)? as f64).sqrt())?;
    candle_nn::ops::softmax_last_dim(&scores)?.matmul(&all.get(2)?)?.transpose(0, 1)?.reshape((rows, ()))
}

pub struct Bert {
    pub config: Config,
    word_embeddings: Stored,
    position_embeddings: Stored,
    token_type_embeddings: Stored,
    embedding_norm: Norm<Candle>,
    layers: Vec<Layer>,
}

impl Bert {
    pub fn load(on: &Candle, checkpoint: &Checkpoint, config: Config) -> Result<Self> {
        let (prefix, width) = (checkpoint.prefix("bert."), config.hidden_size);
        let table = |name, rows| checkpoint.stored(&format!("{prefix}embeddings.{name}.weight"), &[rows, width]);
        let layer = |index| Layer::load(on, checkpoint, &format!("{prefix}encoder.layer.{index}."), &config);
        let norm = format!("{prefix}embeddings.LayerNorm");
        Ok(Self {
            word_embeddings: table("word_embeddings", config.vocab_size)?,
            position_embeddings: table("position_embeddings", config.max_position_embeddings)?,
            token_type_embeddings: table("token_type_embeddings", config.type_vocab_size)?,
            embedding_norm: Norm::load(on, checkpoint, &norm, width, config.layer_norm_eps)?,
            layers: (0..config.num_hidden_layers).map(layer).collect::<Result<_>>()?,
            config,
        })
    }

    /// For the embeddings and then each layer, a row for each text: the mean of its tokens' states.
    pub fn means(&self, on: &Candle, texts: &[Vec<u32>]) -> Result<Vec<Tensor>> {
        let width = self.config.hidden_size;
        let tokens = texts.concat();
        let places: Vec<usize> = texts.iter().flat_map(|text| 0..text.len()).collect();
        let words = on.upload(&self.word_embeddings.rows(tokens.iter().map(|&token| token as usize), width), width)?;
        let positions = on.upload(&self.position_embeddings.rows(places.into_iter(), width), width)?;
        let kind = on.upload(&self.token_type_embeddings.rows(0..1, width), width)?;
        let mut x = self.embedding_norm.forward(on, &(words + positions)?.broadcast_add(&kind)?)?;

        let mean = |x: &Tensor| each_text(x, texts, |rows| rows.mean_keepdim(0));
        let mut means = vec![mean(&x)?];
        for layer in &self.layers {
            x = layer.forward(on, x, texts, self.config.num_attention_heads)?;
            means.push(mean(&x)?);
        }
        Ok(means)
    }
}
