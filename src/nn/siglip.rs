//! SigLIP's vision transformer (Zhai et al., 2023). Its pooling head is in `pooled`.

use candle_core::Tensor;
use image::RgbImage;
use serde::Deserialize;

use super::candle::fused_weights;
use super::norm::Norm;
use super::{Backend, Checkpoint, Heads, LinearSpec};
use crate::error::Result;

/// A checkpoint leaves out whatever equals these defaults, which are those of transformers.
#[derive(Clone, Debug, Deserialize)]
#[serde(default)]
pub struct Config {
    pub hidden_size: usize,
    pub intermediate_size: usize,
    pub num_hidden_layers: usize,
    pub num_attention_heads: usize,
    pub image_size: usize,
    pub patch_size: usize,
    pub layer_norm_eps: f32,
    pub hidden_act: String,
}

impl Default for Config {
    fn default() -> Self {
        Self {
            hidden_size: 1152,
            intermediate_size: 3072,
            num_hidden_layers: 12,
            num_attention_heads: 16,
            image_size: 224,
            patch_size: 32,
            layer_norm_eps: 1e-6,
            hidden_act: "gelu_pytorch_tanh".to_owned(),
        }
    }
}

impl Config {
    /// Patches along each side of the tile.
    pub fn grid(&self) -> usize {
        self.image_size / self.patch_size
    }

    pub fn check(&self) -> Result<(), String> {
        if self.hidden_act != "gelu_pytorch_tanh" {
            return Err(format!("the vision tower's activation {} is not supported", self.hidden_act));
        }
        self.check_sizes()
    }

    pub fn check_sizes(&self) -> Result<(), String> {
        let sizes = [self.hidden_size, self.num_hidden_layers, self.num_attention_heads, self.patch_size];
        if sizes.contains(&0) || self.grid() == 0 || !self.hidden_size.is_multiple_of(self.num_attention_heads) {
            return Err("the vision tower's sizes do not fit together".to_owned());
        }
        Ok(())
    }

    pub fn heads(&self) -> Heads {
        let count = self.num_attention_heads;
        Heads { queries: count, keys: count, size: self.hidden_size / count }
    }
}

/// How a layer's heads become one matrix of attention.
#[derive(Clone, Copy, Debug, PartialEq, serde::Serialize, clap::ValueEnum)]
#[serde(rename_all = "lowercase")]
pub enum Fusion {
    Mean,
    Max,
    Min,
}

/// What one layer did, for attention rollout.
pub struct LayerTrace {
    /// Patches by patches, with the heads fused.
    pub attention: Vec<f32>,
    /// The length of each patch's vector after the layer.
    pub norms: Vec<f32>,
}

impl LayerTrace {
    /// `x` is the layer's result.
    pub fn new<B: Backend>(on: &B, attention: Vec<f32>, x: &B::Tensor, width: usize) -> Result<Self> {
        let length = |row: &[f32]| row.iter().map(|value| value * value).sum::<f32>().sqrt();
        Ok(Self { attention, norms: on.download(x)?.chunks(width).map(length).collect() })
    }
}

/// Attention of every row to every row, and with `watch` its weights.
pub fn watched_attention<B: Backend>(
    on: &B,
    qkv: &B::Tensor,
    heads: Heads,
    watch: Option<Fusion>,
) -> Result<(B::Tensor, Option<Vec<f32>>)> {
    let (mixed, mean) = on.attention(qkv, heads, watch == Some(Fusion::Mean))?;
    let attention = match watch {
        Some(Fusion::Max) => Some(fused_weights(&on.download(qkv)?, heads, |a, b| Tensor::maximum(a, b))?),
        Some(Fusion::Min) => Some(fused_weights(&on.download(qkv)?, heads, |a, b| Tensor::minimum(a, b))?),
        _ => mean.map(|mean| on.download(&mean)).transpose()?,
    };
    Ok((mixed, attention))
}

struct Layer<B: Backend> {
    layer_norm1: Norm<B>,
    qkv_proj: B::Linear,
    out_proj: B::Linear,
    layer_norm2: Norm<B>,
    fc1: B::Linear,
    fc2: B::Linear,
}

impl<B: Backend> Layer<B> {
    fn load(on: &B, checkpoint: &Checkpoint, prefix: &str, config: &Config) -> Result<Self> {
        let (width, inner) = (config.hidden_size, config.intermediate_size);
        let linear =
            |parts: &[_], inputs| on.load_linear(checkpoint, &LinearSpec::new(prefix, parts, inputs).with_bias());
        let norm = |name: &str| Norm::load(on, checkpoint, &format!("{prefix}{name}"), width, config.layer_norm_eps);
        let qkv = [("self_attn.q_proj", width), ("self_attn.k_proj", width), ("self_attn.v_proj", width)];
        Ok(Self {
            layer_norm1: norm("layer_norm1")?,
            qkv_proj: linear(&qkv, width)?,
            out_proj: linear(&[("self_attn.out_proj", width)], width)?,
            layer_norm2: norm("layer_norm2")?,
            fc1: linear(&[("mlp.fc1", inner)], width)?,
            fc2: linear(&[("mlp.fc2", width)], inner)?,
        })
    }

    fn forward(
        &self,
        on: &B,
        x: B::Tensor,
        heads: Heads,
        watch: Option<Fusion>,
    ) -> Result<(B::Tensor, Option<Vec<f32>>)> {
        let qkv = on.linear(&self.layer_norm1.forward(on, &x)?, &self.qkv_proj)?;
        let (mixed, attention) = watched_attention(on, &qkv, heads, watch)?;
        let x = on.add(x, &on.linear(&mixed, &self.out_proj)?)?;
        let inner = on.gelu(on.linear(&self.layer_norm2.forward(on, &x)?, &self.fc1)?)?;
        Ok((on.add(x, &on.linear(&inner, &self.fc2)?)?, attention))
    }
}

pub struct Siglip<B: Backend> {
    config: Config,
    patch_embedding: B::Linear,
    position_embedding: B::Tensor,
    layers: Vec<Layer<B>>,
    post_layernorm: Norm<B>,
}

impl<B: Backend> Siglip<B> {
    /// `each_layer` is called before every layer, to report progress or to cancel.
    pub fn load(
        on: &B,
        checkpoint: &Checkpoint,
        prefix: &str,
        config: &Config,
        mut each_layer: impl FnMut() -> Result<()>,
    ) -> Result<Self> {
        let width = config.hidden_size;
        let patch = LinearSpec::new(prefix, &[("embeddings.patch_embedding", width)], 3 * config.patch_size.pow(2));
        let positions = format!("{prefix}embeddings.position_embedding.weight");
        let layer = |index| {
            each_layer()?;
            Layer::load(on, checkpoint, &format!("{prefix}encoder.layers.{index}."), config)
        };
        Ok(Self {
            config: config.clone(),
            patch_embedding: on.load_linear(checkpoint, &patch.with_bias())?,
            position_embedding: on.upload(&checkpoint.values(&positions, &[config.grid().pow(2), width])?, width)?,
            layers: (0..config.num_hidden_layers).map(layer).collect::<Result<_>>()?,
            post_layernorm: Norm::load(
                on,
                checkpoint,
                &format!("{prefix}post_layernorm"),
                width,
                config.layer_norm_eps,
            )?,
        })
    }

    /// A vector for each of `patches`, and with `watch` a trace of each layer.
    pub fn forward(
        &self,
        on: &B,
        patches: &[f32],
        watch: Option<Fusion>,
        mut each_layer: impl FnMut() -> Result<()>,
    ) -> Result<(B::Tensor, Vec<LayerTrace>)> {
        let pixels = on.upload(patches, 3 * self.config.patch_size.pow(2))?;
        let mut x = on.add(on.linear(&pixels, &self.patch_embedding)?, &self.position_embedding)?;
        let mut traces = Vec::new();
        for layer in &self.layers {
            each_layer()?;
            let attention;
            (x, attention) = layer.forward(on, x, self.config.heads(), watch)?;
            if let Some(attention) = attention {
                traces.push(LayerTrace::new(on, attention, &x, self.config.hidden_size)?);
            }
        }
        Ok((self.post_layernorm.forward(on, &x)?, traces))
    }
}

/// A row of values in [-1, 1] for each patch of the picture, which is squashed to one square tile.
/// Nothing is cropped, so a heatmap covers all of the picture.
pub fn patches(picture: &RgbImage, config: &Config) -> Vec<f32> {
    let tile = crate::picture::resize(picture, config.image_size as u32, config.image_size as u32);
    let (grid, side) = (config.grid() as u32, config.patch_size as u32);
    let mut values = Vec::with_capacity(tile.len());
    for patch in 0..grid * grid {
        let (left, top) = (patch % grid * side, patch / grid * side);
        for channel in 0..3 {
            let value = |at: u32| f32::from(tile[(left + at % side, top + at / side)][channel]) / 127.5 - 1.0;
            values.extend((0..side * side).map(value));
        }
    }
    values
}

/// The patches of a flat grey tile.
pub fn grey_patches(config: &Config) -> Vec<f32> {
    vec![0.0; 3 * (config.grid() * config.patch_size).pow(2)]
}
