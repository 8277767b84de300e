//! LoRA adapters (Hu et al., 2021) in PEFT's format: `W + (alpha / rank) * B * A` for each adapted layer.

mod plan;

use std::collections::BTreeMap;
use std::fs::File;
use std::io::Cursor;
use std::path::Path;

use candle_core::{Device, Tensor};
use serde::Deserialize;
use serde_json::{Map, Value};
use sha2::{Digest, Sha256};

use super::tensor_file::{Source, TensorFile};
use crate::error::{Error, Result};
use crate::files;
pub use plan::Plan;

const CONFIG_FILE: &str = "adapter_config.json";
const WEIGHTS_FILE: &str = "adapter_model.safetensors";
const MAX_CONFIG_BYTES: u64 = 1_000_000;

/// PEFT options that change what the two matrices mean. Ignoring one would give wrong results silently.
const UNSUPPORTED: &[&str] = &[
    "use_dora",
    "use_qalora",
    "use_bdlora",
    "fan_in_fan_out",
    "lora_bias",
    "modules_to_save",
    "layer_replication",
    "alora_invocation_tokens",
    "trainable_token_indices",
    "target_parameters",
];

#[derive(Deserialize)]
struct Config {
    peft_type: String,
    lora_alpha: f64,
    base_model_name_or_path: Option<String>,
    #[serde(default)]
    use_rslora: bool,
    /// Alphas for the layers whose names end in a pattern. The first match counts.
    alpha_pattern: Option<Map<String, Value>>,
    #[serde(flatten)]
    others: Map<String, Value>,
}

struct Update {
    rank: usize,
    /// The adapted layer's outputs and inputs.
    shape: [usize; 2],
    scale: f64,
}

pub struct Adapter {
    name: String,
    checksum: String,
    base_model: Option<String>,
    file: TensorFile,
    updates: BTreeMap<String, Update>,
}

impl Adapter {
    /// One that ships inside the program.
    pub fn built_in(config: &str, weights: &'static [u8]) -> Result<Self> {
        Self::new("(built-in)", config, Cursor::new(weights))
    }

    pub fn is_in(folder: &Path) -> bool {
        folder.join(WEIGHTS_FILE).is_file()
    }

    pub fn open(folder: &Path) -> Result<Self> {
        let name = folder.display().to_string();
        let config = files::read_text(&folder.join(CONFIG_FILE), MAX_CONFIG_BYTES).map_err(|e| refusal(&name, e))?;
        let weights =
            File::open(folder.join(WEIGHTS_FILE)).map_err(|e| refusal(&name, format!("{WEIGHTS_FILE}: {e}")))?;
        Self::new(&name, &config, weights)
    }

    fn new(name: &str, config: &str, mut weights: impl Source + 'static) -> Result<Self> {
        let mut bytes = config.as_bytes().to_vec();
        weights.read_to_end(&mut bytes).map_err(|e| refusal(name, format!("{WEIGHTS_FILE}: {e}")))?;
        let checksum = hex::encode(Sha256::digest(bytes));
        let config: Config = serde_json::from_str(config).map_err(|e| refusal(name, format!("{CONFIG_FILE}: {e}")))?;
        config.check_supported().map_err(|cause| refusal(name, cause))?;
        let file = TensorFile::new(weights).map_err(|e| refusal(name, format!("{WEIGHTS_FILE} is damaged ({e})")))?;
        let updates = updates(&file, &config).map_err(|cause| refusal(name, cause))?;
        Ok(Self { name: name.to_owned(), checksum, base_model: config.base_model_name_or_path, file, updates })
    }

    /// The model that it was trained on: a name on the hub, or a path on the trainer's machine.
    pub fn base_model(&self) -> Option<&str> {
        self.base_model.as_deref()
    }

    /// Of both its files.
    pub fn checksum(&self) -> &str {
        &self.checksum
    }

    pub fn layers(&self) -> impl Iterator<Item = &str> {
        self.updates.keys().map(String::as_str)
    }

    pub fn refusal(&self, cause: impl ToString) -> Error {
        refusal(&self.name, cause)
    }

    /// Fails unless the model has every adapted layer, in the right shape.
    pub fn check_fit<'a>(&self, shape_of: impl Fn(&str) -> Option<&'a [usize]>) -> Result<()> {
        for (layer, update) in &self.updates {
            let difference = match shape_of(layer) {
                Some(shape) if shape == update.shape => continue,
                Some(shape) => format!("its {layer} is {:?} and this model's is {shape:?}", update.shape),
                None => format!("this model has no {layer}"),
            };
            let base = self.base_model().map(|name| format!(", {name}")).unwrap_or_default();
            return Err(self.refusal(format!("it was made for another model{base} ({difference})")));
        }
        Ok(())
    }

    pub fn merge_into(&self, layer: &str, weights: &mut [f32]) -> Result<()> {
        let Some(&Update { rank, shape: [outputs, inputs], scale }) = self.updates.get(layer) else {
            return Ok(());
        };
        let matrix = |half, shape| Ok::<_, Error>(Tensor::from_vec(self.matrix(layer, half)?, shape, &Device::Cpu)?);
        let change = (matrix('B', (outputs, rank))? * scale)?.matmul(&matrix('A', (rank, inputs))?)?;
        weights.iter_mut().zip(change.flatten_all()?.to_vec1::<f32>()?).for_each(|(weight, step)| *weight += step);
        Ok(())
    }

    fn matrix(&self, layer: &str, half: char) -> Result<Vec<f32>> {
        self.file
            .values(&tensor_name(layer, half))
            .map_err(|e| self.refusal(format!("{WEIGHTS_FILE} is damaged ({e})")))
    }
}

impl Config {
    fn check_supported(&self) -> Result<(), String> {
        if self.peft_type != "LORA" {
            return Err(format!("it is of the kind {}, and Punchline reads only LoRA", self.peft_type));
        }
        let is_on =
            |value: &Value| !(value.is_null() || *value == false || value.as_array().is_some_and(Vec::is_empty));
        match UNSUPPORTED.iter().find(|option| self.others.get(**option).is_some_and(is_on)) {
            Some(option) => Err(format!("it sets {option}, which Punchline does not support")),
            None => Ok(()),
        }
    }

    fn scale(&self, layer: &str, rank: usize) -> Result<f64, String> {
        let mut alpha = self.lora_alpha;
        for (pattern, value) in self.alpha_pattern.iter().flatten() {
            let ending =
                regex::Regex::new(&format!(r"^(.*\.)?({pattern})$")).map_err(|e| format!("alpha_pattern: {e}"))?;
            if ending.is_match(layer) {
                alpha = value.as_f64().ok_or_else(|| format!("alpha_pattern: {value} is not a number"))?;
                break;
            }
        }
        Ok(alpha / if self.use_rslora { (rank as f64).sqrt() } else { rank as f64 })
    }
}

fn updates(file: &TensorFile, config: &Config) -> Result<BTreeMap<String, Update>, String> {
    let mut updates = BTreeMap::new();
    for name in file.names() {
        let layer = name
            .strip_prefix("base_model.model.")
            .and_then(|rest| rest.strip_suffix(".lora_A.weight").or(rest.strip_suffix(".lora_B.weight")))
            .ok_or_else(|| format!("it holds {name}, which is not a linear layer's LoRA matrix"))?;
        match (file.shape(&tensor_name(layer, 'A')), file.shape(&tensor_name(layer, 'B'))) {
            (Some(&[rank, inputs]), Some(&[outputs, other])) if rank == other && rank > 0 => {
                let scale = config.scale(layer, rank)?;
                updates.insert(layer.to_owned(), Update { rank, shape: [outputs, inputs], scale });
            }
            _ => return Err(format!("the two matrices of {layer} do not make a pair")),
        }
    }
    if updates.is_empty() { Err("it holds no weights".to_owned()) } else { Ok(updates) }
}

pub fn tensor_name(layer: &str, half: char) -> String {
    format!("base_model.model.{layer}.lora_{half}.weight")
}

fn refusal(adapter: &str, cause: impl ToString) -> Error {
    Error::Adapter { adapter: adapter.to_owned(), cause: cause.to_string() }
}
