//! Objects, from DETR.

use std::path::Path;

use candle_core::IndexOp;
use image::RgbImage;

use super::Found;
use crate::error::{Error, Result};
use crate::hub::{CONFIG, WEIGHTS};
use crate::jobs::Reporter;
use crate::nn::detr::{Answers, Config, Detr};
use crate::nn::{Checkpoint, likeliest};
use crate::picture;

/// The short side at which DETR was trained, and how many times that the long one may be.
pub const FULL_SIDE: u32 = 800;
const LONGEST: f64 = 1333.0 / 800.0;

pub struct Detector(Detr);

impl Detector {
    pub fn load(folder: &Path) -> Result<Self> {
        let config = Config::open(&folder.join(CONFIG))?;
        Detr::load(&Checkpoint::bare(&folder.join(WEIGHTS))?, config).map(Self)
    }

    /// The features of each of `regions` become the mean of the encoder's states under its box.
    pub fn detect(
        &self,
        pixels: &RgbImage,
        side: u32,
        regions: &mut [Found],
        reporter: &Reporter,
    ) -> Result<Vec<Found>> {
        let [width, height] = picture::scaled(pixels, side.into(), (f64::from(side) * LONGEST).round(), 1);
        let Answers { odds, boxes, states, grid } =
            self.0.forward(&picture::resize(pixels, width, height), reporter)?;
        for region in regions {
            let under = |axis: usize| {
                let count = grid.dim(1 - axis)?;
                let first = ((region.bounds[axis] * count as f32) as usize).min(count - 1);
                let end = ((region.bounds[axis + 2] * count as f32).ceil() as usize).clamp(first + 1, count);
                Ok::<_, Error>(first..end)
            };
            region.features = grid.i((under(1)?, under(0)?))?.mean((0, 1))?.to_vec1()?;
        }
        if !odds.iter().chain(&boxes).flatten().all(|value| value.is_finite()) {
            return Err(Error::not_numbers());
        }
        let object = |((odds, place), features): ((Vec<f32>, Vec<f32>), Vec<f32>)| {
            let (class, confidence) = likeliest(&odds[..odds.len() - 1]);
            let edge = |axis: usize, side: f32| (place[axis] + side * place[axis + 2] / 2.0).clamp(0.0, 1.0);
            let label = self.0.config.id2label.get(&class).cloned().unwrap_or_default();
            Found { label, confidence, bounds: [edge(0, -1.0), edge(1, -1.0), edge(0, 1.0), edge(1, 1.0)], features }
        };
        let mut found: Vec<Found> = odds.into_iter().zip(boxes).zip(states).map(object).collect();
        found.sort_by(|a, b| b.confidence.total_cmp(&a.confidence));
        Ok(found)
    }
}
