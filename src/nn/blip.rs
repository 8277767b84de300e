//! BLIP's captioner (Li et al., 2022): a vision transformer, and a BERT that writes and attends to it.

use std::path::Path;

use candle_core::Tensor;
use image::RgbImage;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use super::block::{self, Activation, Block, Builder, Dropout, Half, Names};
use super::candle::{Candle, Linear, Source, Tap, product};
use super::norm::Norm;
use super::siglip::{self, Fusion, LayerTrace};
use super::vit::{self, Make, Vit};
use super::{Backend, Checkpoint, Decoder, KvCache, LinearSpec, Tree, Use, checkpoint, decoder};
use crate::error::{Error, Result};
use crate::jobs::Reporter;

const ACROSS: Names = Names {
    inputs: &["crossattention.self.query"],
    output: "crossattention.output.dense",
    norm: "crossattention.output.LayerNorm",
};

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Plan {
    pub tune_vision: bool,
}

impl Default for Plan {
    fn default() -> Self {
        Self { tune_vision: true }
    }
}

/// A checkpoint leaves out whatever equals these defaults, which are those of transformers.
#[derive(Deserialize)]
#[serde(default)]
pub struct TextConfig {
    pub vocab_size: usize,
    hidden_size: usize,
    intermediate_size: usize,
    pub num_hidden_layers: usize,
    pub num_attention_heads: usize,
    max_position_embeddings: usize,
    hidden_act: String,
    layer_norm_eps: f32,
    pub bos_token_id: u32,
    pub sep_token_id: u32,
}

impl Default for TextConfig {
    fn default() -> Self {
        Self {
            vocab_size: 30524,
            hidden_size: 768,
            intermediate_size: 3072,
            num_hidden_layers: 12,
            num_attention_heads: 8,
            max_position_embeddings: 512,
            hidden_act: "gelu".to_owned(),
            layer_norm_eps: 1e-12,
            bos_token_id: 30522,
            sep_token_id: 102,
        }
    }
}

pub struct Config {
    pub vision: siglip::Config,
    pub text: TextConfig,
}

impl Config {
    pub fn open(path: &Path) -> Result<Self> {
        let json: Value = checkpoint::read_config(path, &["blip"], "a BLIP is needed here")?;
        let usual = json!({ "image_size": 384, "patch_size": 16, "hidden_act": "gelu", "layer_norm_eps": 1e-5 });
        let vision = vit::config(&json, usual).map_err(|cause| Error::file(path, cause))?;
        let text = TextConfig::deserialize(&json["text_config"]).map_err(|cause| Error::damaged(path, cause))?;
        let fits = text.hidden_size > 0
            && text.hidden_size.is_multiple_of(text.num_attention_heads)
            && (text.bos_token_id.max(text.sep_token_id) as usize) < text.vocab_size;
        if !fits || text.hidden_act != "gelu" {
            return Err(Error::file(path, "the decoder's sizes do not fit together, or its activation is not gelu"));
        }
        Ok(Self { vision, text })
    }
}

struct Layer {
    block: Block,
    across: Half,
    keys_and_values: Linear,
}

pub struct Blip {
    pub text: TextConfig,
    tower: Vit,
    /// Also the weights of the last layer.
    words: Tensor,
    positions: Tensor,
    first_norm: Norm<Candle>,
    layers: Vec<Layer>,
    transform: Linear,
    last_norm: Norm<Candle>,
    bias: Tensor,
}

impl Blip {
    pub fn load(on: &Candle, checkpoint: &Checkpoint, config: Config, reporter: &Reporter) -> Result<Self> {
        let Config { vision, text } = config;
        let mut each_layer =
            reporter.counter("Loading BLIP", vision.num_hidden_layers.saturating_add(text.num_hidden_layers));
        let (width, inner, epsilon) = (text.hidden_size, text.intermediate_size, text.layer_norm_eps);
        let build = Builder { on, checkpoint, width, inner, epsilon, activation: Activation::Gelu, norm_first: false };
        let layer = |at| {
            each_layer()?;
            let prefix = &format!("text_decoder.bert.encoder.layer.{at}.");
            let both = [("crossattention.self.key", width), ("crossattention.self.value", width)];
            Ok(Layer {
                block: build.block(prefix, &block::BERT)?,
                across: build.half(prefix, &ACROSS, [width; 2])?,
                keys_and_values: on
                    .load_linear(checkpoint, &LinearSpec::new(prefix, &both, vision.hidden_size).with_bias())?,
            })
        };
        let table = |name: &str, rows| {
            build.tensor(&format!("text_decoder.bert.embeddings.{name}_embeddings.weight"), &[rows, width])
        };
        Ok(Self {
            layers: (0..text.num_hidden_layers).map(layer).collect::<Result<_>>()?,
            tower: Vit::load(on, checkpoint, Make::Blip, vision, each_layer)?,
            words: table("word", text.vocab_size)?,
            positions: table("position", text.max_position_embeddings)?,
            first_norm: build.norm("text_decoder.bert.embeddings.LayerNorm")?,
            transform: build.linear("text_decoder.cls.predictions.transform.dense", width, width)?,
            last_norm: build.norm("text_decoder.cls.predictions.transform.LayerNorm")?,
            bias: build.tensor("text_decoder.cls.predictions.bias", &[text.vocab_size])?,
            text,
        })
    }

    pub fn vision_layers(&self) -> usize {
        self.tower.blocks.len()
    }

    /// The class token and the patches, and with `watch` a trace of each layer.
    pub fn look(
        &self,
        on: &Candle,
        picture: &RgbImage,
        watch: Option<Fusion>,
        reporter: &Reporter,
    ) -> Result<(Tensor, Vec<LayerTrace>)> {
        let each_layer = reporter.counter("Looking at the picture", self.vision_layers());
        let (x, traces) = self.tower.forward(on, picture, self.vision_layers(), watch, each_layer)?;
        Ok((self.tower.last_norm.forward(on, &x)?, traces))
    }

    pub fn decoder<'a>(&'a self, on: &'a Candle, patches: &Tensor, purpose: Use) -> Result<impl Decoder + use<'a>> {
        let source = |layer: &Layer| {
            Ok(Source::new(&on.linear(patches, &layer.keys_and_values)?, self.text.num_attention_heads, 1)?)
        };
        let sources = self.layers.iter().map(source).collect::<Result<_>>()?;
        Ok(Attending { on, blip: self, sources, cache: KvCache::new(self.layers.len()), purpose, taps: Vec::new() })
    }
}

struct Attending<'a> {
    on: &'a Candle,
    blip: &'a Blip,
    sources: Vec<Source>,
    cache: KvCache<Candle>,
    purpose: Use,
    taps: Vec<Tap>,
}

impl Decoder for Attending<'_> {
    fn tree(&mut self) -> &mut Tree {
        &mut self.cache.tree
    }

    fn embed(&self, tokens: &[u32], _: &[usize]) -> Result<Tensor> {
        decoder::rows(&self.blip.words, tokens)
    }

    fn logits(&mut self, x: &Tensor) -> Result<Tensor> {
        let Self { on, blip, sources, cache, purpose, taps } = self;
        let (heads, none) = (block::heads(blip.text.num_attention_heads, blip.text.hidden_size), &Dropout::default());
        let places = decoder::depths(&cache.tree, cache.read, blip.text.max_position_embeddings)?;
        let pass = on.pass(&cache.tree, std::mem::replace(&mut cache.read, cache.tree.len()), &[])?;
        let mut x = blip.first_norm.forward(on, &(x + decoder::rows(&blip.positions, &places)?)?)?;
        taps.clear();
        for ((layer, source), memory) in blip.layers.iter().zip(sources).zip(&mut cache.layers) {
            let taps = (*purpose == Use::Tapped).then_some(&mut *taps);
            x = layer.block.attention.forward(on, &x, none, |qkv| on.tree_attention(&qkv, heads, &pass, memory))?;
            x = layer.across.forward(on, &x, none, |queries| Ok(source.attend(&queries, taps)?))?;
            x = layer.block.perceptron.forward(on, &x, none)?;
        }
        let states = blip.last_norm.forward(on, &on.gelu_erf(&on.linear(&x, &blip.transform)?)?)?;
        Ok(product(&states, &blip.words, false, Some(&blip.bias))?)
    }

    fn taps(&self) -> &[Tap] {
        &self.taps
    }
}
