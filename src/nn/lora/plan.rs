//! An adapter that is yet to be trained: its shape, its first values, and its files.

use std::ops::Range;
use std::path::Path;

use candle_core::{DType, Var};
use rand::{Rng, SeedableRng};
use rand_chacha::ChaCha8Rng;
use serde_json::json;

use super::{Adapter, CONFIG_FILE, WEIGHTS_FILE};
use crate::error::{Error, Result};
use crate::files;
use crate::nn::llama;

pub struct Plan {
    pub rank: usize,
    pub alpha: f64,
    /// The decoder's layers whose projections are all adapted.
    pub layers: Range<usize>,
    pub seed: u64,
    /// Without one, training starts from the bare model.
    pub start: Option<Adapter>,
}

impl Plan {
    pub fn scale(&self) -> f64 {
        self.alpha / self.rank as f64
    }

    pub fn adapts(&self, layer: &str) -> bool {
        llama::layer_of(layer).is_some_and(|number| self.layers.contains(&number))
    }

    /// Fails unless the new matrices can hold all of the adapter that they start from.
    pub fn check_start(&self) -> Result<()> {
        for (layer, update) in self.start.iter().flat_map(|adapter| &adapter.updates) {
            let cause = if !self.adapts(layer) {
                format!("it changes {layer}, which is outside the {} layers that are trained", self.layers.len())
            } else if update.rank > self.rank {
                format!("its rank is {}, and lora.rank is only {}", update.rank, self.rank)
            } else {
                continue;
            };
            return Err(Error::Input(format!("training cannot start from that adapter: {cause}")));
        }
        Ok(())
    }

    /// A and B for a layer. As in PEFT, A is uniform within one over the root of the inputs and B is
    /// zero, so that ranks which `start` does not fill change nothing at first.
    pub fn first_values(&self, layer: &str, [outputs, inputs]: [usize; 2]) -> Result<[Vec<f32>; 2]> {
        let mut random = ChaCha8Rng::seed_from_u64(self.seed);
        random.set_stream(crc32fast::hash(layer.as_bytes()).into());
        let bound = (inputs as f32).sqrt().recip();
        let mut down: Vec<f32> = (0..self.rank * inputs).map(|_| random.random_range(-bound..bound)).collect();
        let mut up = vec![0.0; outputs * self.rank];
        if let Some((adapter, update)) = self.start.as_ref().and_then(|old| Some((old, old.updates.get(layer)?))) {
            down[..update.rank * inputs].copy_from_slice(&adapter.matrix(layer, 'A')?);
            let rescale = (update.scale / self.scale()) as f32;
            for (row, old) in up.chunks_mut(self.rank).zip(adapter.matrix(layer, 'B')?.chunks(update.rank)) {
                row.iter_mut().zip(old).for_each(|(value, old)| *value = old * rescale);
            }
        }
        Ok([down, up])
    }

    /// Writes the two files that PEFT reads.
    pub fn save(&self, matrices: &[(String, Var)], stored_as: DType, base_model: &str, folder: &Path) -> Result<()> {
        let numbers: Vec<String> = self.layers.clone().map(|number| number.to_string()).collect();
        let config = json!({
            "peft_type": "LORA",
            "base_model_name_or_path": base_model,
            "r": self.rank,
            "lora_alpha": self.alpha,
            "lora_dropout": 0.0,
            "bias": "none",
            "inference_mode": true,
            "target_modules": format!(r".*model\.layers\.({})\..*_proj", numbers.join("|")),
        });
        let path = folder.join(WEIGHTS_FILE);
        let tensors = matrices.iter().map(|(name, matrix)| Ok((name, matrix.to_dtype(stored_as)?)));
        let tensors = tensors.collect::<Result<Vec<_>>>()?;
        let bytes = safetensors::serialize(tensors, Some([("format".to_owned(), "pt".to_owned())].into()));
        files::write_atomically(&folder.join(CONFIG_FILE), format!("{config:#}\n").as_bytes())?;
        files::write_atomically(&path, &bytes.map_err(|error| Error::file(&path, error))?)
    }
}
