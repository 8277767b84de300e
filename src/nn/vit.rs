//! The vision transformers that have a class token: CLIP's (Radford et al., 2021) and BLIP's (Li et al., 2022).

use candle_core::Tensor;
use image::RgbImage;
use serde_json::Value;

use super::block::{Activation, Block, Builder, Dropout, Names};
use super::candle::{Candle, Linear};
use super::norm::Norm;
use super::siglip::{self, Config, Fusion, LayerTrace, watched_attention};
use super::{Backend, Checkpoint, LinearSpec};
use crate::error::Result;

const MEAN: [f32; 3] = [0.481_454_66, 0.457_827_5, 0.408_210_73];
const SPREAD: [f32; 3] = [0.268_629_54, 0.261_302_6, 0.275_777_1];
const PERCEPTRON: Names = Names { inputs: &["mlp.fc1"], output: "mlp.fc2", norm: "layer_norm2" };

#[derive(Clone, Copy, PartialEq)]
pub enum Make {
    Clip,
    Blip,
}

/// A checkpoint's `vision_config`. It leaves out whatever equals transformers' defaults, which are `usual` and a base size.
pub fn config(json: &Value, usual: Value) -> Result<Config, String> {
    let mut all = serde_json::json!({ "hidden_size": 768, "num_attention_heads": 12 });
    for (key, value) in [&usual, &json["vision_config"]].into_iter().filter_map(Value::as_object).flatten() {
        all[key] = value.clone();
    }
    let config: Config = serde_json::from_value(all).map_err(|error| error.to_string())?;
    Activation::named(&config.hidden_act).and(config.check_sizes()).map(|()| config)
}

pub fn builder<'a>(on: &'a Candle, checkpoint: &'a Checkpoint, config: &Config) -> Builder<'a> {
    let (width, inner, epsilon) = (config.hidden_size, config.intermediate_size, config.layer_norm_eps);
    let activation = Activation::named(&config.hidden_act).unwrap_or(Activation::Gelu);
    Builder { on, checkpoint, width, inner, epsilon, activation, norm_first: true }
}

pub struct Vit {
    pub config: Config,
    patch: Linear,
    class: Tensor,
    positions: Tensor,
    first_norm: Option<Norm<Candle>>,
    pub blocks: Vec<Block>,
    pub last_norm: Norm<Candle>,
}

impl Vit {
    pub fn load(
        on: &Candle,
        checkpoint: &Checkpoint,
        make: Make,
        config: Config,
        mut each_layer: impl FnMut() -> Result<()>,
    ) -> Result<Self> {
        let (build, width, places) = (builder(on, checkpoint, &config), config.hidden_size, 1 + config.grid().pow(2));
        let tensor = |name: &str, shape: &[usize]| build.tensor(&format!("vision_model.embeddings.{name}"), shape);
        let (inputs, output, class, positions): (&[&str], _, _, _) = match make {
            Make::Clip => (
                &["self_attn.q_proj", "self_attn.k_proj", "self_attn.v_proj"],
                "self_attn.out_proj",
                tensor("class_embedding", &[width])?,
                tensor("position_embedding.weight", &[places, width])?,
            ),
            Make::Blip => (
                &["self_attn.qkv"],
                "self_attn.projection",
                tensor("class_embedding", &[1, 1, width])?,
                tensor("position_embedding", &[1, places, width])?,
            ),
        };
        let names = [Names { inputs, output, norm: "layer_norm1" }, PERCEPTRON];
        let block = |at| each_layer().and_then(|()| build.block(&format!("vision_model.encoder.layers.{at}."), &names));
        let patch =
            LinearSpec::new("vision_model.", &[("embeddings.patch_embedding", width)], 3 * config.patch_size.pow(2));
        Ok(Self {
            patch: on.load_linear(checkpoint, &LinearSpec { bias: make == Make::Blip, ..patch })?,
            // The checkpoint's own spelling.
            first_norm: (make == Make::Clip).then(|| build.norm("vision_model.pre_layrnorm")).transpose()?,
            blocks: (0..config.num_hidden_layers).map(block).collect::<Result<_>>()?,
            last_norm: build.norm("vision_model.post_layernorm")?,
            class,
            positions,
            config,
        })
    }

    /// The class token and the patches after the first `layers`. With `watch`, also each layer's trace among the patches.
    pub fn forward(
        &self,
        on: &Candle,
        picture: &RgbImage,
        layers: usize,
        watch: Option<Fusion>,
        mut each_layer: impl FnMut() -> Result<()>,
    ) -> Result<(Tensor, Vec<LayerTrace>)> {
        let (mut levels, area) = (siglip::patches(picture, &self.config), self.config.patch_size.pow(2));
        for (plane, channel) in levels.chunks_mut(area).zip((0..3).cycle()) {
            plane.iter_mut().for_each(|level| *level = (level.midpoint(1.0) - MEAN[channel]) / SPREAD[channel]);
        }
        let patches = on.linear(&on.upload(&levels, 3 * area)?, &self.patch)?;
        let x = (Tensor::cat(&[&self.class, &patches], 0)? + &self.positions)?;
        let mut x = self.first_norm.as_ref().map_or(Ok(x.clone()), |norm| norm.forward(on, &x))?;
        let (count, mut traces) = (patches.dim(0)?, Vec::new());
        for block in &self.blocks[..layers] {
            each_layer()?;
            let mut weights = None;
            x = block.forward(on, &x, &Dropout::default(), |qkv| {
                let (mixed, found) = watched_attention(on, &qkv, self.config.heads(), watch)?;
                weights = found;
                Ok(mixed)
            })?;
            if let Some(weights) = weights {
                let among_patches = weights.chunks(1 + count).skip(1).flat_map(|row| &row[1..]).copied().collect();
                traces.push(LayerTrace::new(on, among_patches, &x.narrow(0, 1, count)?, self.config.hidden_size)?);
            }
        }
        Ok((x, traces))
    }
}
