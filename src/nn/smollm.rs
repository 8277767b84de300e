//! SmolLM2 (Ben Allal et al., 2025), or any Llama that is a model of its own.

use std::path::Path;

use serde::Deserialize;

use super::llama::{self, Llama};
use super::{Backend, Checkpoint, checkpoint};
use crate::error::{Error, Result};

#[derive(Clone, Deserialize)]
pub struct Config {
    #[serde(flatten)]
    pub text: llama::Config,
    #[serde(default)]
    tie_word_embeddings: bool,
}

impl Config {
    pub fn open(path: &Path) -> Result<Self> {
        let config: Self = checkpoint::read_config(path, &["llama"], "the larger writer needs a Llama")?;
        config.text.check().map_err(|cause| Error::file(path, cause))?;
        Ok(config)
    }

    /// The sizes of SmolLM2-1.7B, for measuring speed where it cannot be downloaded.
    pub fn of_default_model() -> Self {
        let mut text = llama::Config::default();
        (text.hidden_size, text.intermediate_size, text.vocab_size, text.num_hidden_layers) = (2048, 8192, 49152, 24);
        Self { text, tie_word_embeddings: true }
    }
}

pub fn load<B: Backend>(
    on: &B,
    checkpoint: &Checkpoint,
    config: &Config,
    each_layer: impl FnMut() -> Result<()>,
) -> Result<Llama<B>> {
    Llama::load(on, checkpoint, "model.", &config.text, config.tie_word_embeddings, each_layer)
}
