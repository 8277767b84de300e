//! ResNet-50 as the judge uses it.

use std::path::Path;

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
        Ok(self.0.forward(picture)?.mean(0)?.to_vec1()?)
    }
}
