//! SmolVLM (Marafioti et al., 2025): a SigLIP tower, a pixel-shuffle connector and a Llama decoder.

use std::path::Path;

use serde::Deserialize;

use super::llama::{self, Llama};
use super::siglip::{self, Fusion, LayerTrace, Siglip};
use super::{Backend, Checkpoint, LinearSpec, checkpoint};
use crate::error::{Error, Result};
use crate::jobs::Reporter;
use crate::kernels::Line;

const TOWER: &str = "model.vision_model.";
const DECODER: &str = "model.text_model.";
const CONNECTOR: &str = "model.connector.";

#[derive(Clone, Deserialize)]
pub struct Config {
    #[serde(rename = "vision_config")]
    pub vision: siglip::Config,
    #[serde(rename = "text_config")]
    pub text: llama::Config,
    /// Each picture token stands for a square of this many patches a side.
    #[serde(default = "default_scale_factor")]
    scale_factor: usize,
    #[serde(default)]
    tie_word_embeddings: bool,
}

fn default_scale_factor() -> usize {
    2
}

impl Config {
    pub fn open(path: &Path) -> Result<Self> {
        let config: Self = checkpoint::read_config(path, &["idefics3", "smolvlm"], "captions need a SmolVLM")?;
        config.check().map_err(|cause| Error::file(path, cause))?;
        Ok(config)
    }

    /// The sizes of SmolVLM-500M, for measuring speed where it cannot be downloaded.
    pub fn of_default_model() -> Self {
        let vision = siglip::Config {
            hidden_size: 768,
            num_attention_heads: 12,
            image_size: 512,
            patch_size: 16,
            ..Default::default()
        };
        let mut text = llama::Config::default();
        (text.hidden_size, text.intermediate_size, text.vocab_size) = (960, 2560, 49280);
        (text.num_attention_heads, text.num_key_value_heads) = (15, Some(5));
        Self { vision, text, scale_factor: 4, tie_word_embeddings: false }
    }

    fn check(&self) -> Result<(), String> {
        self.vision.check()?;
        self.text.check()?;
        if !self.vision.grid().is_multiple_of(self.scale_factor) {
            return Err("scale_factor does not divide the patches along a side".to_owned());
        }
        Ok(())
    }

    /// Picture tokens along each side of the tile.
    pub fn token_grid(&self) -> usize {
        self.vision.grid() / self.scale_factor
    }

    /// The patches in the order that puts each token's square together, row by row.
    fn shuffled_patches(&self) -> Vec<u32> {
        let (grid, tokens, side) = (self.vision.grid(), self.token_grid(), self.scale_factor);
        let patch =
            |token: usize, at: usize| (token / tokens * side + at / side) * grid + token % tokens * side + at % side;
        (0..tokens * tokens).flat_map(|token| (0..side * side).map(move |at| patch(token, at) as u32)).collect()
    }
}

/// The vision tower and the connector: from patches to picture tokens.
pub struct Eye<B: Backend> {
    config: Config,
    tower: Siglip<B>,
    connector: B::Linear,
}

impl<B: Backend> Eye<B> {
    pub fn load(
        on: &B,
        checkpoint: &Checkpoint,
        config: &Config,
        each_layer: impl FnMut() -> Result<()>,
    ) -> Result<Self> {
        let connector = LinearSpec::new(
            CONNECTOR,
            &[("modality_projection.proj", config.text.hidden_size)],
            config.vision.hidden_size * config.scale_factor.pow(2),
        );
        Ok(Self {
            config: config.clone(),
            tower: Siglip::load(on, checkpoint, TOWER, &config.vision, each_layer)?,
            connector: on.load_linear(checkpoint, &connector)?,
        })
    }

    /// The picture tokens' embeddings, row after row, and with `watch` a trace of each layer.
    pub fn look(
        &self,
        on: &B,
        patches: &[f32],
        watch: Option<Fusion>,
        each_layer: impl FnMut() -> Result<()>,
    ) -> Result<(Vec<f32>, Vec<LayerTrace>)> {
        let (features, traces) = self.tower.forward(on, patches, watch, each_layer)?;
        let squares = on.gather(&features, &self.config.shuffled_patches(), self.config.scale_factor.pow(2))?;
        Ok((on.download(&on.linear(&squares, &self.connector)?)?, traces))
    }

    /// The picture tokens of a flat grey tile. They never change, so they are kept on disk.
    pub fn look_at_grey(
        &self,
        on: &B,
        checkpoint: &Checkpoint,
        each_layer: impl FnMut() -> Result<()>,
    ) -> Result<Vec<f32>> {
        let Config { vision, text, .. } = &self.config;
        let name = format!("grey-{:08x}", crc32fast::hash(format!("{} {vision:?}", on.description()).as_bytes()));
        let count = self.config.token_grid().pow(2) * text.hidden_size;
        let look =
            || Ok(bytemuck::pod_collect_to_vec(&self.look(on, &siglip::grey_patches(vision), None, each_layer)?.0));
        let is_eye = |layer: &str| layer.starts_with(TOWER) || layer.starts_with(CONNECTOR);
        let lines = checkpoint.derived(&name, is_eye, (count * size_of::<f32>()).div_ceil(size_of::<Line>()), look)?;
        Ok(bytemuck::cast_slice(&lines)[..count].to_vec())
    }
}

pub fn load<B: Backend>(
    on: &B,
    checkpoint: &Checkpoint,
    config: &Config,
    reporter: &Reporter,
) -> Result<(Eye<B>, Llama<B>)> {
    let layers = config.vision.num_hidden_layers.saturating_add(config.text.num_hidden_layers);
    let mut each_layer = reporter.counter("Loading the model", layers);
    let decoder = load_decoder(on, checkpoint, config, &mut each_layer)?;
    Ok((Eye::load(on, checkpoint, config, &mut each_layer)?, decoder))
}

pub fn load_decoder<B: Backend>(
    on: &B,
    checkpoint: &Checkpoint,
    config: &Config,
    each_layer: impl FnMut() -> Result<()>,
) -> Result<Llama<B>> {
    Llama::load(on, checkpoint, DECODER, &config.text, config.tie_word_embeddings, each_layer)
}
