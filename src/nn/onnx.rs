//! A network that comes as an ONNX graph, and takes one picture.

use std::path::{Path, PathBuf};

use image::RgbImage;
use rten::{Model, Value};

use crate::error::{Error, Result};

/// How a network wants its pixels.
#[derive(Clone, Copy)]
pub struct Levels {
    /// For each of the network's channels, the picture's. OpenCV's networks want blue first.
    pub order: [usize; 3],
    pub mean: [f32; 3],
    pub spread: [f32; 3],
}

pub struct Graph {
    path: PathBuf,
    model: Model,
    levels: Levels,
}

impl Graph {
    pub fn load(path: &Path, levels: Levels) -> Result<Self> {
        let model = Model::load_file(path).map_err(|cause| Error::damaged(path, cause))?;
        Ok(Self { path: path.to_owned(), model, levels })
    }

    pub fn fault(&self, cause: impl std::fmt::Display) -> Error {
        Error::file(&self.path, format!("this is not the network that is needed here ({cause})"))
    }

    /// The first output, which has `N` dimensions, and its shape. The input is padded with zeros to `width` columns.
    pub fn run<const N: usize>(&self, tile: &RgbImage, width: u32) -> Result<([usize; N], Vec<f32>)> {
        let (Levels { order, mean, spread }, [width, height]) =
            (self.levels, [width, tile.height()].map(|it| it as usize));
        let mut planes = vec![0.0; 3 * height * width];
        for (channel, plane) in planes.chunks_mut(height * width).enumerate() {
            for (x, y, pixel) in tile.enumerate_pixels() {
                let level = f32::from(pixel[order[channel]]) / 255.0;
                plane[y as usize * width + x as usize] = (level - mean[channel]) / spread[channel];
            }
        }
        let input = Value::from_shape([1, 3, height, width], planes).map_err(|cause| self.fault(cause))?;
        let output = self.model.run_one(input.into(), None).map_err(|cause| self.fault(cause))?;
        let (shape, values) = output.into_shape_vec::<f32, N>().map_err(|cause| self.fault(cause))?;
        if values.iter().all(|value| value.is_finite()) { Ok((shape, values)) } else { Err(Error::not_numbers()) }
    }
}
