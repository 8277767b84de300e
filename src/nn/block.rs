//! A transformer layer on candle, as the papers' systems have it, in two halves: attention and a perceptron.

use std::cell::RefCell;

use candle_core::Tensor;
use rand::rngs::SmallRng;
use rand::{Rng, SeedableRng};

use super::candle::{Candle, Linear};
use super::norm::Norm;
use super::{Backend, Checkpoint, Heads, LinearSpec};
use crate::error::Result;

#[derive(Clone, Copy)]
pub enum Activation {
    Relu,
    Gelu,
    /// GELU by tanh, and as CLIP has it, by one sigmoid.
    Tanh,
    Quick,
}

impl Activation {
    /// By transformers' name for it.
    pub fn named(name: &str) -> Result<Self, String> {
        match name {
            "gelu" => Ok(Self::Gelu),
            "gelu_pytorch_tanh" => Ok(Self::Tanh),
            "quick_gelu" => Ok(Self::Quick),
            other => Err(format!("the activation {other} is not supported")),
        }
    }

    fn of(self, on: &Candle, x: Tensor) -> Result<Tensor> {
        match self {
            Self::Relu => Ok(x.relu()?),
            Self::Gelu => on.gelu_erf(&x),
            Self::Tanh => on.gelu(x),
            Self::Quick => Ok((candle_nn::ops::sigmoid(&(&x * 1.702)?)? * x)?),
        }
    }
}

/// It draws from a seed, which candle's own cannot, so that a run resumes exactly.
#[derive(Default)]
pub struct Dropout(Option<(f32, RefCell<SmallRng>)>);

impl Dropout {
    pub fn new(rate: f32, seed: u64) -> Self {
        Self((rate > 0.0).then(|| (rate, RefCell::new(SmallRng::seed_from_u64(seed)))))
    }

    pub fn apply(&self, x: Tensor) -> Result<Tensor> {
        let Some((rate, random)) = &self.0 else { return Ok(x) };
        let (random, kept) = (&mut *random.borrow_mut(), (1.0 - rate).recip());
        let mask = (0..x.elem_count()).map(|_| if random.random::<f32>() < *rate { 0.0 } else { kept });
        Ok((Tensor::from_vec(mask.collect(), x.shape(), x.device())? * x)?)
    }
}

/// What all of a network's layers share.
#[derive(Clone, Copy)]
pub struct Builder<'a> {
    pub on: &'a Candle,
    pub checkpoint: &'a Checkpoint,
    pub width: usize,
    pub inner: usize,
    pub epsilon: f32,
    pub activation: Activation,
    /// Otherwise the norm comes after the residual sum, as in BERT.
    pub norm_first: bool,
}

/// The names of one half's tensors. Several inputs are laid side by side.
pub struct Names<'a> {
    pub inputs: &'a [&'a str],
    pub output: &'a str,
    pub norm: &'a str,
}

pub const BERT: [Names; 2] = [
    Names {
        inputs: &["attention.self.query", "attention.self.key", "attention.self.value"],
        output: "attention.output.dense",
        norm: "attention.output.LayerNorm",
    },
    Names { inputs: &["intermediate.dense"], output: "output.dense", norm: "output.LayerNorm" },
];

/// For the networks that are trained here from nothing.
pub const OWN: [Names; 2] = [
    Names { inputs: &["attention.qkv"], output: "attention.out", norm: "attention.norm" },
    Names { inputs: &["mlp.in"], output: "mlp.out", norm: "mlp.norm" },
];

pub fn heads(count: usize, width: usize) -> Heads {
    Heads { queries: count, keys: count, size: width / count }
}

impl Builder<'_> {
    pub fn linear(&self, name: &str, inputs: usize, outputs: usize) -> Result<Linear> {
        self.on.load_linear(self.checkpoint, &LinearSpec::new("", &[(name, outputs)], inputs).with_bias())
    }

    pub fn norm(&self, name: &str) -> Result<Norm<Candle>> {
        Norm::load(self.on, self.checkpoint, name, self.width, self.epsilon)
    }

    pub fn tensor(&self, name: &str, shape: &[usize]) -> Result<Tensor> {
        self.on.load_tensor(self.checkpoint, name, shape)
    }

    /// Its inputs give `middle[0]` values in all, and its output takes `middle[1]`.
    pub fn half(&self, prefix: &str, names: &Names, middle: [usize; 2]) -> Result<Half> {
        let parts: Vec<_> = names.inputs.iter().map(|name| (*name, middle[0] / names.inputs.len())).collect();
        Ok(Half {
            input: self.on.load_linear(self.checkpoint, &LinearSpec::new(prefix, &parts, self.width).with_bias())?,
            output: self.linear(&format!("{prefix}{}", names.output), middle[1], self.width)?,
            norm: self.norm(&format!("{prefix}{}", names.norm))?,
            norm_first: self.norm_first,
        })
    }

    pub fn perceptron(&self, prefix: &str, names: &Names) -> Result<Perceptron> {
        Ok(Perceptron(self.half(prefix, names, [self.inner; 2])?, self.activation))
    }

    pub fn block(&self, prefix: &str, [attention, perceptron]: &[Names; 2]) -> Result<Block> {
        Ok(Block {
            attention: self.half(prefix, attention, [3 * self.width, self.width])?,
            perceptron: self.perceptron(prefix, perceptron)?,
        })
    }
}

/// A linear layer, something in the middle and another linear layer, with a norm and a residual sum.
pub struct Half {
    input: Linear,
    output: Linear,
    norm: Norm<Candle>,
    norm_first: bool,
}

impl Half {
    pub fn forward(
        &self,
        on: &Candle,
        x: &Tensor,
        dropout: &Dropout,
        middle: impl FnOnce(Tensor) -> Result<Tensor>,
    ) -> Result<Tensor> {
        let read = if self.norm_first { self.norm.forward(on, x)? } else { x.clone() };
        let sum = (dropout.apply(on.linear(&middle(on.linear(&read, &self.input)?)?, &self.output)?)? + x)?;
        if self.norm_first { Ok(sum) } else { self.norm.forward(on, &sum) }
    }
}

pub struct Perceptron(Half, Activation);

impl Perceptron {
    pub fn forward(&self, on: &Candle, x: &Tensor, dropout: &Dropout) -> Result<Tensor> {
        self.0.forward(on, x, dropout, |inner| self.1.of(on, inner))
    }
}

pub struct Block {
    pub attention: Half,
    pub perceptron: Perceptron,
}

impl Block {
    /// `attend` gets the queries, keys and values side by side.
    pub fn forward(
        &self,
        on: &Candle,
        x: &Tensor,
        dropout: &Dropout,
        attend: impl FnOnce(Tensor) -> Result<Tensor>,
    ) -> Result<Tensor> {
        self.perceptron.forward(on, &self.attention.forward(on, x, dropout, attend)?, dropout)
    }
}
