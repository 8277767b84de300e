//! What a run will cost, whatever it trains.

use std::path::Path;
use std::sync::Arc;
use std::time::Instant;

use candle_core::{DType, Device, Tensor};

use super::writer::estimate::Pace;
use super::{Recipe, baseline, head};
use crate::dataset::{Counts, DataSet, LabelledSet};
use crate::error::Result;
use crate::hub::Hub;

pub const BYTES_PER_TOKEN: f64 = 4.3;
/// The program, the tokenizer and the allocator's slack.
pub const FIXED_BYTES: f64 = 0.25e9;

/// What a run learns from.
pub enum Material {
    Captions(Arc<DataSet>),
    Texts(LabelledSet),
}

impl Material {
    pub fn path(&self) -> &Path {
        match self {
            Self::Captions(set) => &set.path,
            Self::Texts(set) => &set.path,
        }
    }
}

#[derive(Clone, Copy, Debug)]
pub struct Estimate {
    /// Labelled texts count as captions of no picture.
    pub train: Counts,
    pub valid: Counts,
    pub steps: usize,
    /// Spent once for a data set, since its features are cached.
    pub looking_seconds: f64,
    pub training_seconds: f64,
    pub memory_bytes: u64,
    pub disk_bytes: u64,
    /// Of the networks that a head or one of the papers' systems needs, and that are not here yet.
    pub download_bytes: u64,
}

/// Remembers this machine's pace between estimates.
#[derive(Default)]
pub struct Estimator(Option<Pace>);

impl Estimator {
    /// Fails if the recipe leaves nothing to train on.
    pub fn estimate(&mut self, recipe: &Recipe, material: &Material, hub: &Hub) -> Result<Estimate> {
        match (material, recipe.model.kind.duty()) {
            (Material::Texts(set), _) => head::estimate::of_texts(recipe, set, hub),
            (Material::Captions(set), Some(_)) => head::estimate::of_captions(recipe, set, hub),
            (Material::Captions(set), _) if let Some(system) = recipe.model.kind.baseline() => {
                baseline::estimate::of(recipe, system, set, hub)
            }
            (Material::Captions(set), None) => {
                let known = self.0.take().filter(|pace| pace.holds_for(recipe));
                self.0.insert(known.map_or_else(|| Pace::measure(recipe, hub), Ok)?).estimate(recipe, set)
            }
        }
    }
}

/// The quicker of two tries, since the first also warms up.
pub fn time(work: impl Fn() -> Result<()>) -> Result<f64> {
    let once = || {
        let start = Instant::now();
        work().map(|()| start.elapsed().as_secs_f64())
    };
    Ok(once()?.min(once()?))
}

/// For one floating-point operation of a large f32 product on this CPU.
pub fn seconds_per_operation() -> Result<f64> {
    let square = Tensor::ones((768, 768), DType::F32, &Device::Cpu)?;
    Ok(time(|| Ok(square.matmul(&square).map(drop)?))? / (2.0 * 768_f64.powi(3)))
}
