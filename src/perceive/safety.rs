//! The user's own classifier of unsafe pictures, as Optimum exports one to ONNX.

use std::collections::BTreeMap;
use std::path::Path;

use image::RgbImage;
use serde::Deserialize;
use serde::de::DeserializeOwned;

use crate::error::{Error, Result};
use crate::hub::CONFIG;
use crate::nn::likeliest;
use crate::nn::onnx::{Graph, Levels};
use crate::{files, picture};

const UNSAFE: [&str; 8] = ["nsfw", "nsfl", "unsafe", "porn", "hentai", "sexy", "explicit", "gore"];
const MAX_CONFIG_BYTES: u64 = 1_000_000;
const SIDES: std::ops::RangeInclusive<u32> = 1..=2048;

#[derive(Deserialize)]
struct Config {
    id2label: BTreeMap<usize, String>,
}

#[derive(Deserialize)]
struct Preparation {
    image_mean: [f32; 3],
    image_std: [f32; 3],
    size: Size,
}

#[derive(Clone, Copy, Deserialize)]
#[serde(untagged)]
enum Size {
    Both { width: u32, height: u32 },
    Short { shortest_edge: u32 },
    Square(u32),
}

fn read<T: DeserializeOwned>(path: &Path) -> Result<T> {
    serde_json::from_str(&files::read_text(path, MAX_CONFIG_BYTES)?).map_err(|cause| Error::file(path, cause))
}

pub struct Safety {
    graph: Graph,
    size: [u32; 2],
    unsafe_classes: Vec<usize>,
}

impl Safety {
    pub fn load(folder: &Path) -> Result<Self> {
        let (Config { id2label }, path) = (read(&folder.join(CONFIG))?, folder.join("preprocessor_config.json"));
        let is_unsafe = |(_, label): &(usize, String)| UNSAFE.contains(&label.to_lowercase().as_str());
        let unsafe_classes: Vec<usize> = id2label.into_iter().filter(is_unsafe).map(|(class, _)| class).collect();
        if unsafe_classes.is_empty() {
            return Err(Error::file(&folder.join(CONFIG), format!("no label is one of {}", UNSAFE.join(", "))));
        }
        let Preparation { image_mean: mean, image_std: spread, size } = read(&path)?;
        let size = match size {
            Size::Both { width, height } => [width, height],
            Size::Short { shortest_edge: side } | Size::Square(side) => [side; 2],
        };
        if !size.iter().all(|side| SIDES.contains(side)) {
            return Err(Error::file(&path, format!("a side is not from 1 to {}", SIDES.end())));
        }
        let graph = Graph::load(&folder.join("model.onnx"), Levels { order: [0, 1, 2], mean, spread })?;
        Ok(Self { graph, size, unsafe_classes })
    }

    /// Whether the likeliest label is an unsafe one. The picture is squashed, so that all of it is seen.
    pub fn objects_to(&self, pixels: &RgbImage) -> Result<bool> {
        let ([_, _], logits) = self.graph.run(&picture::resize(pixels, self.size[0], self.size[1]), self.size[0])?;
        Ok(self.unsafe_classes.contains(&likeliest(&logits).0))
    }
}
