//! ClipCap (Mokady et al., 2021): a mapping network turns a picture's vector into a prefix for GPT-2.

use candle_core::Tensor;
use serde::{Deserialize, Serialize};

use super::block::{self, Activation, Block, Builder, Dropout};
use super::candle::{Candle, Linear, Tap};
use super::gpt2::Gpt2;
use super::{Backend, Checkpoint, Decoder, Heads, KvCache, Tree, decoder};
use crate::error::Result;

const MOST_HEADS: usize = 8;

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Encoder {
    Siglip,
    Clip,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Mapping {
    Mlp,
    Transformer,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Plan {
    pub encoder: Encoder,
    pub mapper: Mapping,
    pub prefix: u32,
    /// The perceptron's hidden units, and the transformer's layers.
    pub hidden: u32,
    pub layers: u32,
    pub tune_gpt2: bool,
}

impl Default for Plan {
    fn default() -> Self {
        Self { encoder: Encoder::Siglip, mapper: Mapping::Mlp, prefix: 8, hidden: 256, layers: 8, tune_gpt2: false }
    }
}

pub enum Mapper {
    Mlp { first: Linear, second: Linear, width: usize },
    Transformer { spread: Linear, constants: Tensor, blocks: Vec<Block>, heads: Heads },
}

impl Mapper {
    /// From vectors of `inputs` values to embeddings of `width`.
    pub fn load(on: &Candle, checkpoint: &Checkpoint, plan: &Plan, inputs: usize, width: usize) -> Result<Self> {
        let (activation, prefix, hidden) = (Activation::Relu, plan.prefix as usize, plan.hidden as usize);
        let build = Builder { on, checkpoint, width, inner: 2 * width, epsilon: 1e-5, activation, norm_first: true };
        let layer = |at| build.block(&format!("mapper.layers.{at}."), &block::OWN);
        Ok(match plan.mapper {
            Mapping::Mlp => Self::Mlp {
                first: build.linear("mapper.in", inputs, hidden)?,
                second: build.linear("mapper.out", hidden, prefix * width)?,
                width,
            },
            Mapping::Transformer => Self::Transformer {
                spread: build.linear("mapper.in", inputs, prefix * width)?,
                constants: build.tensor("mapper.constants", &[prefix, width])?,
                blocks: (0..plan.layers).map(layer).collect::<Result<_>>()?,
                heads: block::heads((1..=MOST_HEADS).rfind(|count| width.is_multiple_of(*count)).unwrap_or(1), width),
            },
        })
    }

    /// The vector is first scaled to a mean square of 1, so that one learning rate suits both encoders.
    pub fn prefix(&self, on: &Candle, vector: &Tensor) -> Result<Tensor> {
        let vector = vector.broadcast_div(&(vector.sqr()?.mean_keepdim(1)? + 1e-12)?.sqrt()?)?;
        match self {
            Self::Mlp { first, second, width } => {
                Ok(on.linear(&on.linear(&vector, first)?.tanh()?, second)?.reshape(((), *width))?)
            }
            Self::Transformer { spread, constants, blocks, heads } => {
                let x = Tensor::cat(&[&on.linear(&vector, spread)?.reshape(constants.shape())?, constants], 0)?;
                let attend = |qkv| Ok(on.attention(&qkv, *heads, false)?.0);
                let x = blocks.iter().try_fold(x, |x, block| block.forward(on, &x, &Dropout::default(), attend))?;
                Ok(x.narrow(0, constants.dim(0)?, constants.dim(0)?)?)
            }
        }
    }
}

pub struct Prefixed<'a> {
    on: &'a Candle,
    gpt2: &'a Gpt2<Candle>,
    /// Until it is read, with the caption's first tokens.
    prefix: Option<Tensor>,
    cache: KvCache<Candle>,
    taps: Vec<Tap>,
}

impl<'a> Prefixed<'a> {
    /// `taps` are on whatever made the prefix.
    pub fn new(on: &'a Candle, gpt2: &'a Gpt2<Candle>, prefix: Tensor, taps: Vec<Tap>) -> Result<Self> {
        let mut cache = gpt2.empty_cache();
        cache.tree.extend_line(prefix.dim(0)?);
        Ok(Self { on, gpt2, prefix: Some(prefix), cache, taps })
    }
}

impl Decoder for Prefixed<'_> {
    fn tree(&mut self) -> &mut Tree {
        &mut self.cache.tree
    }

    fn embed(&self, tokens: &[u32], _: &[usize]) -> Result<Tensor> {
        self.gpt2.embed(self.on, tokens)
    }

    fn logits(&mut self, x: &Tensor) -> Result<Tensor> {
        decoder::depths(&self.cache.tree, self.cache.read, self.gpt2.config.n_positions)?;
        let all = self.prefix.take().map_or(Ok(x.clone()), |prefix| Tensor::cat(&[&prefix, x], 0))?;
        let [.., states] = self.gpt2.forward(self.on, all, &mut self.cache)?;
        self.gpt2.logits(self.on, &states.narrow(0, states.dim(0)? - x.dim(0)?, x.dim(0)?)?)
    }

    fn taps(&self) -> &[Tap] {
        &self.taps
    }
}
