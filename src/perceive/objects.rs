//! Objects, from DETR.

use std::path::Path;

use image::RgbImage;

use super::Found;
use crate::error::{Error, Result};
use crate::hub::{CONFIG, WEIGHTS};
use crate::jobs::Reporter;
use crate::nn::detr::{Answers, Config, Detr};
use crate::nn::{Checkpoint, likeliest};
use crate::picture;

/// The sizes at which DETR was trained.
const SHORT_SIDE: f64 = 800.0;
const LONGEST_SIDE: f64 = 1333.0;

pub struct Detector(Detr);

impl Detector {
    pub fn load(folder: &Path) -> Result<Self> {
        let config = Config::open(&folder.join(CONFIG))?;
        Detr::load(&Checkpoint::bare(&folder.join(WEIGHTS))?, config).map(Self)
    }

    pub fn detect(&self, pixels: &RgbImage, reporter: &Reporter) -> Result<Vec<Found>> {
        let [width, height] = picture::scaled(pixels, SHORT_SIDE, LONGEST_SIDE, 1);
        let Answers { odds, boxes, states } = self.0.forward(&picture::resize(pixels, width, height), reporter)?;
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
