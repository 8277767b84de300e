//! A picture as one vector, from SigLIP or CLIP. The step that pools the patches is apart from the rest, so that
//! it can be taken again with a tap.

use std::path::Path;

use candle_core::Tensor;
use image::RgbImage;
use serde_json::{Value, json};

use super::block::{Dropout, Names, Perceptron};
use super::candle::{Candle, Linear, Source, Tap, product};
use super::siglip::{self, Config, Fusion, LayerTrace, Siglip};
use super::vit::{self, Make, Vit};
use super::{Backend, Checkpoint, LinearSpec, checkpoint};
use crate::error::{Error, Result};
use crate::jobs::Reporter;

enum Tower {
    Siglip { tower: Siglip<Candle>, query: Tensor, keys_and_values: [Tensor; 2], mix: Linear, perceptron: Perceptron },
    Clip { tower: Vit, projection: Linear },
}

pub struct Pooled {
    pub config: Config,
    pub width: usize,
    tower: Tower,
}

impl Pooled {
    pub fn load(on: &Candle, config: &Path, checkpoint: &Checkpoint, reporter: &Reporter) -> Result<Self> {
        let json: Value = checkpoint::read_config(config, &["siglip", "clip"], "a SigLIP or a CLIP is needed here")?;
        let is_clip = json["model_type"] == "clip";
        let usual = match is_clip {
            true => json!({ "hidden_act": "quick_gelu", "layer_norm_eps": 1e-5 }),
            false => json!({ "patch_size": 16 }),
        };
        let checked =
            vit::config(&json, usual).and_then(|own| if is_clip { Ok(own) } else { own.check().map(|()| own) });
        let config = checked.map_err(|cause| Error::file(config, cause))?;
        let (each_layer, inner) =
            (reporter.counter("Loading the encoder", config.num_hidden_layers), config.hidden_size);
        if is_clip {
            let width = json["projection_dim"].as_u64().unwrap_or(512) as usize;
            let projection =
                on.load_linear(checkpoint, &LinearSpec::new("", &[("visual_projection", width)], inner))?;
            let tower = Vit::load(on, checkpoint, Make::Clip, config.clone(), each_layer)?;
            return Ok(Self { config, width, tower: Tower::Clip { tower, projection } });
        }
        let build = vit::builder(on, checkpoint, &config);
        let weights = build.tensor("vision_model.head.attention.in_proj_weight", &[3 * inner, inner])?;
        let bias = build.tensor("vision_model.head.attention.in_proj_bias", &[3 * inner])?;
        let probe = build.tensor("vision_model.head.probe", &[1, 1, inner])?;
        let names = Names { inputs: &["mlp.fc1"], output: "mlp.fc2", norm: "layernorm" };
        let tower = Tower::Siglip {
            tower: Siglip::load(on, checkpoint, "vision_model.", &config, each_layer)?,
            query: product(&probe, &weights.narrow(0, 0, inner)?, false, Some(&bias.narrow(1, 0, inner)?))?,
            keys_and_values: [weights.narrow(0, inner, 2 * inner)?, bias.narrow(1, inner, 2 * inner)?],
            mix: build.linear("vision_model.head.attention.out_proj", inner, inner)?,
            perceptron: build.perceptron("vision_model.head.", &names)?,
        };
        Ok(Self { config, width: inner, tower })
    }

    /// The layers before the pooling. CLIP pools in its last, with the class token.
    pub fn layers(&self) -> usize {
        self.config.num_hidden_layers - usize::from(matches!(self.tower, Tower::Clip { .. }))
    }

    /// What [`Self::pool`] takes, and with `watch` a trace of each layer.
    pub fn patches(
        &self,
        on: &Candle,
        picture: &RgbImage,
        watch: Option<Fusion>,
        reporter: &Reporter,
    ) -> Result<(Tensor, Vec<LayerTrace>)> {
        let each_layer = reporter.counter("Looking at the picture", self.layers());
        match &self.tower {
            Tower::Siglip { tower, .. } => {
                tower.forward(on, &siglip::patches(picture, &self.config), watch, each_layer)
            }
            Tower::Clip { tower, .. } => tower.forward(on, picture, self.layers(), watch, each_layer),
        }
    }

    pub fn pool(&self, on: &Candle, patches: &Tensor, taps: Option<&mut Vec<Tap>>) -> Result<Tensor> {
        let (heads, inner, none) = (self.config.num_attention_heads, self.config.hidden_size, &Dropout::default());
        match &self.tower {
            Tower::Siglip { query, keys_and_values: [weights, bias], mix, perceptron, .. } => {
                let source = Source::new(&product(patches, weights, false, Some(bias))?, heads, 0)?;
                perceptron.forward(on, &on.linear(&source.attend(query, taps)?, mix)?, none)
            }
            Tower::Clip { tower, projection } => {
                let last = &tower.blocks[self.layers()];
                // Only the class token's row is used, so its mixture stands in for every row's.
                let mixed = last.attention.forward(on, patches, none, |qkv| {
                    let source = Source::new(&qkv.narrow(1, inner, 2 * inner)?, heads, 1)?;
                    let class = source.attend(&qkv.narrow(0, 0, 1)?.narrow(1, 0, inner)?, taps)?;
                    Ok(class.broadcast_as(patches.shape())?.contiguous()?)
                })?;
                let class = last.perceptron.forward(on, &mixed.narrow(0, 0, 1)?, none)?;
                on.linear(&tower.last_norm.forward(on, &class)?, projection)
            }
        }
    }
}
