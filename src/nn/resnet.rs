//! ResNet (He et al., 2016) with bottleneck blocks, as transformers or timm lays it out.
//!
//! A feature map is a matrix with a row for each place, so a convolution is a gather and a product.
//! Unlike candle's convolution and pooling, those have a backward pass at every stride.

use std::path::Path;

use candle_core::{Device, Tensor};
use image::RgbImage;
use serde::Deserialize;

use super::{Checkpoint, checkpoint};
use crate::error::{Error, Result};

const SIDE: u32 = 224;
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

impl Default for Config {
    /// ResNet-50's.
    fn default() -> Self {
        Self {
            embedding_size: 64,
            hidden_sizes: vec![256, 512, 1024, 2048],
            depths: vec![3, 4, 6, 3],
            layer_type: "bottleneck".to_owned(),
            hidden_act: "relu".to_owned(),
            downsample_in_first_stage: false,
            downsample_in_bottleneck: false,
        }
    }
}

impl Config {
    pub fn channels(&self) -> usize {
        self.hidden_sizes.last().copied().unwrap_or(self.embedding_size)
    }

    pub fn open(path: &Path) -> Result<Self> {
        let config: Self = checkpoint::read_config(path, &["resnet"], "a ResNet is needed here")?;
        config.check(path).map(|()| config)
    }

    pub fn check(&self, path: &Path) -> Result<()> {
        let is_odd = self.downsample_in_first_stage || self.downsample_in_bottleneck;
        if is_odd || self.layer_type != "bottleneck" || self.hidden_act != "relu" {
            return Err(Error::file(path, "only ResNet-50's kind of block is supported"));
        }
        Ok(())
    }
}

/// How a checkpoint names each convolution and its batch norm, after a prefix.
#[derive(Clone, Copy)]
pub enum Naming {
    Transformers(&'static str),
    Timm(&'static str),
}

impl Naming {
    /// Of the stem, or else of a stage's block's layer. The layer is `None` for the block's shortcut.
    fn of(self, place: Option<(usize, usize, Option<usize>)>) -> [String; 2] {
        let pair = |name: String| ["convolution", "normalization"].map(|part| format!("{name}.{part}"));
        match (self, place) {
            (Self::Transformers(prefix), None) => pair(format!("{prefix}embedder.embedder")),
            (Self::Transformers(prefix), Some((stage, block, layer))) => {
                let part = layer.map_or("shortcut".to_owned(), |layer| format!("layer.{layer}"));
                pair(format!("{prefix}encoder.stages.{stage}.layers.{block}.{part}"))
            }
            (Self::Timm(prefix), None) => ["conv1", "bn1"].map(|part| format!("{prefix}{part}")),
            (Self::Timm(prefix), Some((stage, block, layer))) => {
                let numbered = |layer: usize| ["conv", "bn"].map(|part| format!("{part}{}", layer + 1));
                let parts = layer.map_or(["downsample.0", "downsample.1"].map(String::from), numbered);
                parts.map(|part| format!("{prefix}layer{}.{block}.{part}", stage + 1))
            }
        }
    }
}

/// A feature map.
pub struct Grid {
    /// Rows and columns.
    pub shape: [usize; 2],
    pub values: Tensor,
}

impl Grid {
    /// The result's shape, and for each of its places the rows under a window there. Padding is a last row of zeros.
    fn windows(&self, size: usize, stride: usize) -> Result<([usize; 2], Tensor)> {
        let ([height, width], shape) = (self.shape, self.shape.map(|side| side.div_ceil(stride)));
        let along = |place: usize, offset: usize| (place * stride + offset).checked_sub(size / 2);
        let row = |index: usize| {
            let (place, offset) = (index / (size * size), index % (size * size));
            let at = along(place / shape[1], offset / size).zip(along(place % shape[1], offset % size));
            at.filter(|&(y, x)| y < height && x < width).map_or(height * width, |(y, x)| y * width + x) as u32
        };
        let places = shape[0] * shape[1];
        let rows = Tensor::from_iter((0..places * size * size).map(row), self.values.device())?;
        Ok((shape, self.values.pad_with_zeros(0, 0, 1)?.index_select(&rows, 0)?.reshape((places, size * size, ()))?))
    }

    fn relu(self) -> Result<Self> {
        Ok(Self { values: self.values.relu()?, ..self })
    }

    /// Nothing is negative after a ReLU, so the padding never wins.
    fn max_pool(&self) -> Result<Self> {
        let (shape, windows) = self.windows(3, 2)?;
        let part = |offset| windows.narrow(1, offset, 1)?.contiguous()?.squeeze(1);
        Ok(Self { shape, values: (1..9).try_fold(part(0)?, |most, offset| most.maximum(&part(offset)?))? })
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
    fn load(
        checkpoint: &Checkpoint,
        [name, norm]: [String; 2],
        [inputs, outputs, size, stride]: [usize; 4],
    ) -> Result<Self> {
        let norm = |part| {
            let values = checkpoint.values(&format!("{norm}.{part}"), &[outputs])?;
            Ok::<_, Error>(Tensor::from_vec(values, outputs, &Device::Cpu)?)
        };
        let scale = (norm("weight")? / (norm("running_var")? + f64::from(NORM_EPSILON))?.sqrt()?)?;
        let weights = checkpoint.values(&format!("{name}.weight"), &[outputs, inputs, size, size])?;
        let weights = Tensor::from_vec(weights, (outputs, inputs, size * size), &Device::Cpu)?.transpose(1, 2)?;
        Ok(Self {
            weights: weights.reshape((outputs, ()))?.broadcast_mul(&scale.unsqueeze(1)?)?,
            bias: (norm("bias")? - (norm("running_mean")? * scale)?)?,
            size,
            stride,
        })
    }

    fn forward(&self, x: &Grid) -> Result<Grid> {
        let (shape, rows) = match (self.size, self.stride) {
            (1, 1) => (x.shape, x.values.clone()),
            (size, stride) => x.windows(size, stride)?,
        };
        Ok(Grid { shape, values: rows.flatten_from(1)?.matmul(&self.weights.t()?)?.broadcast_add(&self.bias)? })
    }
}

struct Block {
    shortcut: Option<Convolution>,
    layer: [Convolution; 3],
}

impl Block {
    fn load(
        checkpoint: &Checkpoint,
        names: impl Fn(Option<usize>) -> [String; 2],
        [inputs, outputs, stride]: [usize; 3],
    ) -> Result<Self> {
        let (load, narrow) = (|layer, shape| Convolution::load(checkpoint, names(layer), shape), outputs / 4);
        let shortcut = (inputs != outputs || stride != 1).then(|| load(None, [inputs, outputs, 1, stride]));
        let layer = [
            load(Some(0), [inputs, narrow, 1, 1])?,
            load(Some(1), [narrow, narrow, 3, stride])?,
            load(Some(2), [narrow, outputs, 1, 1])?,
        ];
        Ok(Self { shortcut: shortcut.transpose()?, layer })
    }

    fn forward(&self, x: Grid) -> Result<Grid> {
        let [narrow, middle, widen] = &self.layer;
        let Grid { shape, values } = widen.forward(&middle.forward(&narrow.forward(&x)?.relu()?)?.relu()?)?;
        let skipped = match &self.shortcut {
            Some(shortcut) => shortcut.forward(&x)?,
            None => x,
        };
        Grid { shape, values: (values + skipped.values)? }.relu()
    }
}

pub struct ResNet {
    embedder: Convolution,
    stages: Vec<Vec<Block>>,
}

impl ResNet {
    pub fn load(checkpoint: &Checkpoint, config: &Config) -> Result<Self> {
        Self::load_named(checkpoint, config, Naming::Transformers(checkpoint.prefix("resnet.")))
    }

    pub fn load_named(checkpoint: &Checkpoint, config: &Config, naming: Naming) -> Result<Self> {
        let (mut inputs, mut stages) = (config.embedding_size, Vec::new());
        let embedder = Convolution::load(checkpoint, naming.of(None), [3, inputs, 7, 2])?;
        for (stage, (&outputs, &depth)) in config.hidden_sizes.iter().zip(&config.depths).enumerate() {
            let block = |place| {
                let names = |layer| naming.of(Some((stage, place, layer)));
                let stride = if stage > 0 && place == 0 { 2 } else { 1 };
                Block::load(checkpoint, names, [std::mem::replace(&mut inputs, outputs), outputs, stride])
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
    pub fn forward(&self, picture: &RgbImage, each_stage: impl FnMut(Tensor) -> Result<Tensor>) -> Result<Tensor> {
        Ok(self.at_full_size(&crate::picture::resize(picture, SIDE, SIDE), each_stage)?.values)
    }

    pub fn at_full_size(&self, tile: &RgbImage, mut each_stage: impl FnMut(Tensor) -> Result<Tensor>) -> Result<Grid> {
        let shape = [tile.height() as usize, tile.width() as usize];
        let level = |(at, &byte): (usize, &u8)| (f32::from(byte) / 255.0 - MEAN[at % 3]) / SPREAD[at % 3];
        let values = Tensor::from_iter(tile.iter().enumerate().map(level), &Device::Cpu)?.reshape(((), 3))?;
        let mut x = self.embedder.forward(&Grid { shape, values })?.relu()?.max_pool()?;
        for stage in &self.stages {
            x = stage.iter().try_fold(x, |x, block| block.forward(x))?;
            x.values = each_stage(x.values)?;
        }
        Ok(x)
    }
}
