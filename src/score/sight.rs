//! ResNet-50 as the judge uses it.

use std::path::Path;

use candle_core::{Tensor, Var};
use image::RgbImage;

use crate::error::Result;
use crate::hub::{CONFIG, WEIGHTS};
use crate::nn::Checkpoint;
use crate::nn::resnet::{Config, ResNet};

pub struct Sight(ResNet);

impl Sight {
    pub fn load(folder: &Path) -> Result<Self> {
        let config = Config::open(&folder.join(CONFIG))?;
        ResNet::load(&Checkpoint::bare(&folder.join(WEIGHTS))?, &config).map(Self)
    }

    /// The mean of each channel of the last feature map.
    pub fn features(&self, picture: &RgbImage) -> Result<Vec<f32>> {
        Ok(self.0.forward(picture, Ok)?.mean(0)?.to_vec1()?)
    }

    pub fn stages(&self) -> usize {
        self.0.stages()
    }

    /// Each stage's feature map, with zeros that were added to it. candle keeps gradients only for variables.
    pub fn tapped(&self, picture: &RgbImage) -> Result<Vec<(Tensor, Var)>> {
        let mut stages = Vec::new();
        self.0.forward(picture, |map| {
            let tap = Var::zeros(map.shape(), map.dtype(), map.device())?;
            let map = (map + tap.as_tensor())?;
            stages.push((map.clone(), tap));
            Ok(map)
        })?;
        Ok(stages)
    }
}
