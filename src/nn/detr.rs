//! DETR (Carion et al., 2020), for one picture at a time.

use std::collections::BTreeMap;
use std::f32::consts::TAU;
use std::path::Path;

use candle_core::{Device, Tensor};
use image::RgbImage;
use serde::Deserialize;

use super::candle::{Candle, Linear};
use super::norm::Norm;
use super::resnet::{self, Naming, ResNet};
use super::{Backend, Checkpoint, LinearSpec, checkpoint};
use crate::error::{Error, Result};
use crate::jobs::Reporter;

const BACKBONE: &str = "model.backbone.conv_encoder.model.";
const NORM_EPSILON: f32 = 1e-5;

#[derive(Deserialize)]
pub struct Config {
    pub d_model: usize,
    encoder_layers: usize,
    encoder_ffn_dim: usize,
    encoder_attention_heads: usize,
    decoder_layers: usize,
    decoder_ffn_dim: usize,
    decoder_attention_heads: usize,
    num_queries: usize,
    activation_function: String,
    position_embedding_type: String,
    dilation: bool,
    /// Without one, it is timm's ResNet-50.
    backbone_config: Option<resnet::Config>,
    pub id2label: BTreeMap<usize, String>,
}

impl Config {
    pub fn open(path: &Path) -> Result<Self> {
        let config: Self = checkpoint::read_config(path, &["detr"], "a DETR is needed here")?;
        if config.dilation || config.activation_function != "relu" || config.position_embedding_type != "sine" {
            return Err(Error::file(path, "only detr-resnet-50's activation, positions and stride are supported"));
        }
        let parts = [4, config.encoder_attention_heads, config.decoder_attention_heads];
        if config.d_model == 0 || !parts.iter().all(|part| config.d_model.is_multiple_of(*part)) {
            return Err(Error::file(path, "the model's sizes do not fit together"));
        }
        config.backbone_config.iter().try_for_each(|backbone| backbone.check(path))?;
        Ok(config)
    }
}

struct Loader<'a> {
    on: &'a Candle,
    checkpoint: &'a Checkpoint,
    width: usize,
}

impl Loader<'_> {
    fn linear(&self, name: &str, inputs: usize, outputs: usize) -> Result<Linear> {
        self.on.load_linear(self.checkpoint, &LinearSpec::new("", &[(name, outputs)], inputs).with_bias())
    }

    fn norm(&self, name: &str) -> Result<Norm<Candle>> {
        Norm::load(self.on, self.checkpoint, name, self.width, NORM_EPSILON)
    }

    fn attention(&self, name: &str, heads: usize) -> Result<Attention> {
        let [query, key, value, output] =
            ["q", "k", "v", "out"].map(|part| self.linear(&format!("{name}.{part}_proj"), self.width, self.width));
        let norm = self.norm(&format!("{name}_layer_norm"))?;
        Ok(Attention { query: query?, key: key?, value: value?, output: output?, norm, heads })
    }

    fn layer(&self, prefix: &str, heads: usize, inner: usize, looks_across: bool) -> Result<Layer> {
        Ok(Layer {
            own: self.attention(&format!("{prefix}.self_attn"), heads)?,
            across: looks_across.then(|| self.attention(&format!("{prefix}.encoder_attn"), heads)).transpose()?,
            widen: self.linear(&format!("{prefix}.fc1"), self.width, inner)?,
            narrow: self.linear(&format!("{prefix}.fc2"), inner, self.width)?,
            norm: self.norm(&format!("{prefix}.final_layer_norm"))?,
        })
    }
}

/// States and their positions, which are added to queries and keys, and not to values.
type Placed<'a> = [&'a Tensor; 2];

struct Attention {
    query: Linear,
    key: Linear,
    value: Linear,
    output: Linear,
    norm: Norm<Candle>,
    heads: usize,
}

impl Attention {
    fn forward(&self, on: &Candle, [x, places]: Placed, [source, source_places]: Placed) -> Result<Tensor> {
        let by_head = |x: &Tensor, layer| {
            Ok::<_, Error>(on.linear(x, layer)?.reshape((x.dim(0)?, self.heads, ()))?.transpose(0, 1)?.contiguous()?)
        };
        let (queries, keys) = (by_head(&(x + places)?, &self.query)?, by_head(&(source + source_places)?, &self.key)?);
        let scores = (&queries / (queries.dim(2)? as f64).sqrt())?.matmul(&keys.t()?)?;
        let mixed = candle_nn::ops::softmax_last_dim(&scores)?.matmul(&by_head(source, &self.value)?)?;
        self.norm.forward(on, &(x + on.linear(&mixed.transpose(0, 1)?.reshape(x.shape())?, &self.output)?)?)
    }
}

struct Layer {
    own: Attention,
    across: Option<Attention>,
    widen: Linear,
    narrow: Linear,
    norm: Norm<Candle>,
}

impl Layer {
    fn forward(&self, on: &Candle, [x, places]: Placed, picture: Option<Placed>) -> Result<Tensor> {
        let mut x = self.own.forward(on, [x, places], [x, places])?;
        if let Some((across, picture)) = self.across.as_ref().zip(picture) {
            x = across.forward(on, [&x, places], picture)?;
        }
        self.norm.forward(on, &(&x + on.linear(&on.linear(&x, &self.widen)?.relu()?, &self.narrow)?)?)
    }
}

/// A row for each query.
pub struct Answers {
    /// Of each class, and last of there being no object.
    pub odds: Vec<Vec<f32>>,
    /// The centre's x and y, the width and the height, from 0 to 1.
    pub boxes: Vec<Vec<f32>>,
    pub states: Vec<Vec<f32>>,
    /// The encoder's states, by row and column of the picture.
    pub grid: Tensor,
}

pub struct Detr {
    pub config: Config,
    on: Candle,
    backbone: ResNet,
    projection: Linear,
    encoder: Vec<Layer>,
    queries: Tensor,
    decoder: Vec<Layer>,
    norm: Norm<Candle>,
    classifier: Linear,
    boxer: [Linear; 3],
}

impl Detr {
    pub fn load(checkpoint: &Checkpoint, config: Config) -> Result<Self> {
        let (on, width, usual) = (Candle::new(Device::Cpu), config.d_model, resnet::Config::default());
        let (backbone, naming) = match &config.backbone_config {
            Some(own) => (own, Naming::Transformers(BACKBONE)),
            None => (&usual, Naming::Timm(BACKBONE)),
        };
        let load = Loader { on: &on, checkpoint, width };
        let stack = |side: &str, layers, heads, inner| -> Result<Vec<Layer>> {
            (0..layers)
                .map(|at| load.layer(&format!("model.{side}.layers.{at}"), heads, inner, side == "decoder"))
                .collect()
        };
        let boxer = |at: usize, outputs| load.linear(&format!("bbox_predictor.layers.{at}"), width, outputs);
        let queries = checkpoint.values("model.query_position_embeddings.weight", &[config.num_queries, width])?;
        Ok(Self {
            backbone: ResNet::load_named(checkpoint, backbone, naming)?,
            projection: load.linear("model.input_projection", backbone.channels(), width)?,
            encoder: stack("encoder", config.encoder_layers, config.encoder_attention_heads, config.encoder_ffn_dim)?,
            queries: on.upload(&queries, width)?,
            decoder: stack("decoder", config.decoder_layers, config.decoder_attention_heads, config.decoder_ffn_dim)?,
            norm: load.norm("model.decoder.layernorm")?,
            classifier: load.linear("class_labels_classifier", width, config.id2label.len() + 1)?,
            boxer: [boxer(0, width)?, boxer(1, width)?, boxer(2, 4)?],
            config,
            on,
        })
    }

    /// Sines and cosines of each place's row, and then of its column.
    fn places(&self, [rows, columns]: [usize; 2]) -> Result<Tensor> {
        let half = self.config.d_model / 2;
        let waves = move |place: usize, of: usize| {
            (0..half).map(move |at| {
                let angle = (place + 1) as f32 / of as f32 * TAU / 10_000_f32.powf((at / 2 * 2) as f32 / half as f32);
                if at % 2 == 0 { angle.sin() } else { angle.cos() }
            })
        };
        let all = (0..rows * columns).flat_map(|at| waves(at / columns, rows).chain(waves(at % columns, columns)));
        self.on.upload(&all.collect::<Vec<_>>(), 2 * half)
    }

    pub fn forward(&self, tile: &RgbImage, reporter: &Reporter) -> Result<Answers> {
        let (on, grid) = (&self.on, self.backbone.at_full_size(tile, |map| reporter.check().map(|()| map))?);
        let (places, seen) = (self.places(grid.shape)?, on.linear(&grid.values, &self.projection)?);
        let seen = self.encoder.iter().try_fold(seen, |x, layer| layer.forward(on, [&x, &places], None))?;
        let decode = |x: Tensor, layer: &Layer| layer.forward(on, [&x, &self.queries], Some([&seen, &places]));
        let states = self.norm.forward(on, &self.decoder.iter().try_fold(self.queries.zeros_like()?, decode)?)?;
        let [first, second, last] = &self.boxer;
        let boxes = on.linear(&on.linear(&on.linear(&states, first)?.relu()?, second)?.relu()?, last)?;
        Ok(Answers {
            odds: candle_nn::ops::softmax_last_dim(&on.linear(&states, &self.classifier)?)?.to_vec2()?,
            boxes: candle_nn::ops::sigmoid(&boxes)?.to_vec2()?,
            states: states.to_vec2()?,
            grid: seen.reshape((grid.shape[0], grid.shape[1], ()))?,
        })
    }
}
