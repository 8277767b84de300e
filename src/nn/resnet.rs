//! ResNet (He et al., 2016) with bottleneck blocks, as transformers lays it out.
//!
//! A feature map is a matrix with a row for each place, so a convolution is a gather and a product.
//! Unlike candle's convolution and pooling, those have a backward pass at every stride.

use std::path::Path;

use candle_core::{Device, Tensor};
use image::RgbImage;
use serde::Deserialize;

use super::{Checkpoint, checkpoint};
use crate::error::{Error, Result};

const SIDE: usize = 224;
const MEAN: [f32; 3] = [0.485, 0.456, 0.406];
const SPREAD: [f32; 3] = [0.229, 0.224, 0.225];
const NORM_EPSILON: f32 = 1e-5;

#[derive(Deserialize)]
pub struct Config {
    embedding_size: usize,
    hidden_sizes: Vec<usize>,
    depths: Vec<usize>,
    layer_type: String,
    hidden_act: String,
    #[serde(default)]
    downsample_in_first_stage: bool,
    #[serde(default)]
    downsample_in_bottleneck: bool,
}

impl Config {
    pub fn open(path: &Path) -> Result<Self> {
        let config: Self = checkpoint::read_config(path, &["resnet"], "a ResNet is needed here")?;
        let is_odd = config.downsample_in_first_stage || config.downsample_in_bottleneck;
        if is_odd || config.layer_type != "bottleneck" || config.hidden_act != "relu" {
            return Err(Error::file(path, "only ResNet-50's kind of block is supported"));
        }
        Ok(config)
    }
}

/// A square feature map.
struct Grid {
    side: usize,
    values: Tensor,
}

impl Grid {
    /// The result's side, and for each of its places the rows under a window there. Padding is a last row of zeros.
    fn windows(&self, size: usize, stride: usize) -> Result<(usize, Tensor)> {
        let side = self.side.div_ceil(stride);
        let along = |place: usize, offset: usize| (place * stride + offset).checked_sub(size / 2);
        let row = |index: usize| {
            let (place, offset) = (index / (size * size), index % (size * size));
            let at = along(place / side, offset / size).zip(along(place % side, offset % size));
            at.filter(|(y, x)| *y.max(x) < self.side).map_or(self.side.pow(2), |(y, x)| y * self.side + x) as u32
        };
        let rows = Tensor::from_iter((0..(side * size).pow(2)).map(row), self.values.device())?;
        Ok((
            side,
            self.values.pad_with_zeros(0, 0, 1)?.index_select(&rows, 0)?.reshape((side * side, size * size, ()))?,
        ))
    }

    fn relu(self) -> Result<Self> {
        Ok(Self { values: self.values.relu()?, ..self })
    }

    /// Nothing is negative after a ReLU, so the padding never wins.
    fn max_pool(&self) -> Result<Self> {
        let (side, windows) = self.windows(3, 2)?;
        let part = |offset| windows.narrow(1, offset, 1)?.contiguous()?.squeeze(1);
        Ok(Self { side, values: (1..9).try_fold(part(0)?, |most, offset| most.maximum(&part(offset)?))? })
    }
}

/// With its batch norm folded in.
struct Convolution {
    weights: Tensor,
    bias: Tensor,
    size: usize,
    stride: usize,
}

impl Convolution {
    fn load(checkpoint: &Checkpoint, name: &str, [inputs, outputs, size, stride]: [usize; 4]) -> Result<Self> {
        let norm = |part| {
            let values = checkpoint.values(&format!("{name}.normalization.{part}"), &[outputs])?;
            Ok::<_, Error>(Tensor::from_vec(values, outputs, &Device::Cpu)?)
        };
        let scale = (norm("weight")? / (norm("running_var")? + f64::from(NORM_EPSILON))?.sqrt()?)?;
        let weights = checkpoint.values(&format!("{name}.convolution.weight"), &[outputs, inputs, size, size])?;
        let weights = Tensor::from_vec(weights, (outputs, inputs, size * size), &Device::Cpu)?.transpose(1, 2)?;
        Ok(Self {
            weights: weights.reshape((outputs, ()))?.broadcast_mul(&scale.unsqueeze(1)?)?,
            bias: (norm("bias")? - (norm("running_mean")? * scale)?)?,
            size,
            stride,
        })
    }

    fn forward(&self, x: &Grid) -> Result<Grid> {
        let (side, rows) = match (self.size, self.stride) {
            (1, 1) => (x.side, x.values.clone()),
            (size, stride) => x.windows(size, stride)?,
        };
        Ok(Grid { side, values: rows.flatten_from(1)?.matmul(&self.weights.t()?)?.broadcast_add(&self.bias)? })
    }
}

struct Block {
    shortcut: Option<Convolution>,
    layer: [Convolution; 3],
}

impl Block {
    fn load(checkpoint: &Checkpoint, prefix: &str, inputs: usize, outputs: usize, stride: usize) -> Result<Self> {
        let (load, narrow) =
            (|name, shape| Convolution::load(checkpoint, &format!("{prefix}{name}"), shape), outputs / 4);
        let shortcut = (inputs != outputs || stride != 1).then(|| load("shortcut", [inputs, outputs, 1, stride]));
        let layer = [
            load("layer.0", [inputs, narrow, 1, 1])?,
            load("layer.1", [narrow, narrow, 3, stride])?,
            load("layer.2", [narrow, outputs, 1, 1])?,
        ];
        Ok(Self { shortcut: shortcut.transpose()?, layer })
    }

    fn forward(&self, x: Grid) -> Result<Grid> {
        let [narrow, middle, widen] = &self.layer;
        let Grid { side, values } = widen.forward(&middle.forward(&narrow.forward(&x)?.relu()?)?.relu()?)?;
        let skipped = match &self.shortcut {
            Some(shortcut) => shortcut.forward(&x)?,
            None => x,
        };
        Grid { side, values: (values + skipped.values)? }.relu()
    }
}

pub struct ResNet {
    embedder: Convolution,
    stages: Vec<Vec<Block>>,
}

impl ResNet {
    pub fn load(checkpoint: &Checkpoint, config: &Config) -> Result<Self> {
        let (prefix, mut inputs, mut stages) = (checkpoint.prefix("resnet."), config.embedding_size, Vec::new());
        let embedder = Convolution::load(checkpoint, &format!("{prefix}embedder.embedder"), [3, inputs, 7, 2])?;
        for (stage, (&outputs, &depth)) in config.hidden_sizes.iter().zip(&config.depths).enumerate() {
            let block = |place| {
                let name = format!("{prefix}encoder.stages.{stage}.layers.{place}.");
                let stride = if stage > 0 && place == 0 { 2 } else { 1 };
                Block::load(checkpoint, &name, std::mem::replace(&mut inputs, outputs), outputs, stride)
            };
            stages.push((0..depth).map(block).collect::<Result<_>>()?);
        }
        Ok(Self { embedder, stages })
    }

    pub fn stages(&self) -> usize {
        self.stages.len()
    }

    /// The last feature map, a row for each place. Each stage's passes through `each_stage`. The picture is squashed
    /// and not cropped, so all of it counts.
    pub fn forward(&self, picture: &RgbImage, mut each_stage: impl FnMut(Tensor) -> Result<Tensor>) -> Result<Tensor> {
        let tile = crate::picture::resize(picture, SIDE as u32, SIDE as u32);
        let level = |(at, &byte): (usize, &u8)| (f32::from(byte) / 255.0 - MEAN[at % 3]) / SPREAD[at % 3];
        let values = Tensor::from_iter(tile.iter().enumerate().map(level), &Device::Cpu)?.reshape(((), 3))?;
        let mut x = self.embedder.forward(&Grid { side: SIDE, values })?.relu()?.max_pool()?;
        for stage in &self.stages {
            x = stage.iter().try_fold(x, |x, block| block.forward(x))?;
            x.values = each_stage(x.values)?;
        }
        Ok(x.values)
    }
}
