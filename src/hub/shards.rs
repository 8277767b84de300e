//! Weights that are published in several files, with an index in the place of the single one.

use std::collections::{BTreeSet, HashMap};
use std::path::{Path, PathBuf};

use super::WEIGHTS;
use crate::error::{Error, Result};
use crate::files;

pub const INDEX: &str = "model.safetensors.index.json";
const MAX_INDEX_BYTES: u64 = 10_000_000;
const MAX_SHARDS: usize = 256;

#[derive(serde::Deserialize)]
struct Index {
    weight_map: HashMap<String, String>,
}

/// `file` in `folder`, or the index where that stands for it.
pub fn locate(folder: &Path, file: &str) -> PathBuf {
    let is_sharded = file == WEIGHTS && !folder.join(file).is_file() && folder.join(INDEX).is_file();
    folder.join(if is_sharded { INDEX } else { file })
}

/// The names in an index. They are plain, so they are safe in a path or an address.
pub fn names(index: &Path) -> Result<BTreeSet<String>> {
    let Index { weight_map } = serde_json::from_str(&files::read_text(index, MAX_INDEX_BYTES)?)
        .map_err(|cause| Error::damaged(index, cause))?;
    let names: BTreeSet<String> = weight_map.into_values().collect();
    let is_plain = |name: &String| {
        name.ends_with(".safetensors") && name.chars().all(|c| c.is_ascii_alphanumeric() || "-_.".contains(c))
    };
    if names.is_empty() || names.len() > MAX_SHARDS || !names.iter().all(is_plain) {
        return Err(Error::damaged(index, format!("it must name 1 to {MAX_SHARDS} safetensors files beside it")));
    }
    Ok(names)
}

/// Every file that `files` stand for in `folder`.
pub fn expanded(folder: &Path, files: &[&str]) -> Vec<PathBuf> {
    let mut all: Vec<PathBuf> = files.iter().map(|file| locate(folder, file)).collect();
    let shards = all.iter().filter(|file| file.ends_with(INDEX)).filter_map(|index| names(index).ok()).flatten();
    all.extend(shards.map(|name| folder.join(name)).collect::<Vec<_>>());
    all
}
