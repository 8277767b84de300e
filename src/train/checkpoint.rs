//! All that a run needs to go on, in one safetensors file, so that it is replaced as a whole.

use std::fs;
use std::path::Path;

use candle_core::safetensors::Load;
use safetensors::SafeTensors;
use serde::{Deserialize, Serialize};

use super::optimiser::Slot;
use super::runs::Kept;
use crate::error::{At, Error, Result};
use crate::files;

const FORMAT: u32 = 1;
/// The entry of the file's metadata that holds the [`Position`], as JSON.
const POSITION: &str = "position";
const PARTS: [&str; 3] = ["weights", "mean", "square"];

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Position {
    format: u32,
    /// Steps taken, which places the run in its schedule. With the next two, it gives the data order.
    pub step: usize,
    pub seed: u32,
    pub examples: usize,
    /// The last step that was validated, and how many validations in a row have been no better.
    pub validated: Option<usize>,
    pub stale: u32,
    pub kept: Option<Kept>,
    /// The length of the log at this step.
    pub log_bytes: u64,
    /// Caption tokens trained on, and the time that took.
    pub tokens: usize,
    pub seconds: f64,
}

impl Position {
    pub fn start(seed: u32, examples: usize) -> Self {
        Self { format: FORMAT, seed, examples, ..Self::default() }
    }
}

pub fn save(path: &Path, slots: &[Slot], position: &Position) -> Result<()> {
    let tensors = slots.iter().flat_map(|slot| {
        let names = PARTS.map(|part| format!("{part}/{}", slot.name));
        names.into_iter().zip([slot.weights.as_tensor(), &slot.mean, &slot.square])
    });
    let position = serde_json::to_string(position).map_err(|error| Error::file(path, error))?;
    let bytes = safetensors::serialize(tensors, Some([(POSITION.to_owned(), position)].into()));
    files::write_atomically(path, &bytes.map_err(|error| Error::file(path, error))?)
}

/// Fills `slots` from the checkpoint, if there is one.
pub fn restore(path: &Path, slots: &mut [Slot], examples: usize) -> Result<Option<Position>> {
    if !path.exists() {
        return Ok(None);
    }
    let unusable = |cause: String| {
        Error::file(path, format!("this checkpoint cannot be used ({cause}). Delete it to start the run over"))
    };
    let bytes = fs::read(path).at(path)?;
    let file = SafeTensors::deserialize(&bytes).map_err(|error| unusable(error.to_string()))?;
    let header = SafeTensors::read_metadata(&bytes).map_err(|error| unusable(error.to_string()))?.1;
    let text = header.metadata().as_ref().and_then(|entries| entries.get(POSITION)).map_or("", String::as_str);
    let json: serde_json::Value = serde_json::from_str(text).map_err(|error| unusable(error.to_string()))?;
    if json["format"].as_u64() > Some(FORMAT.into()) {
        return Err(Error::file(path, "a newer Punchline wrote this checkpoint. Update Punchline to resume it"));
    }
    let position = Position::deserialize(json).map_err(|error| unusable(error.to_string()))?;
    if position.examples != examples || file.len() != PARTS.len() * slots.len() {
        return Err(unusable("it is of other examples or another model".to_owned()));
    }
    for slot in slots {
        let [weights, mean, square] = PARTS.map(|part| match file.tensor(&format!("{part}/{}", slot.name)) {
            Ok(found) if found.shape() == slot.weights.dims() => Ok(found.load(slot.weights.device())?),
            _ => Err(unusable(format!("its {} does not fit the recipe", slot.name))),
        });
        slot.weights.set(&weights?)?;
        (slot.mean, slot.square) = (mean?, square?);
    }
    Ok(Some(position))
}
