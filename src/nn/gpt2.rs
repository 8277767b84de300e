//! GPT-2 (Radford et al., 2019), over a tree of tokens.

use std::path::Path;

use serde::Deserialize;

use super::norm::Norm;
use super::tensor_file::Stored;
use super::{Backend, Checkpoint, Heads, KvCache, LinearSpec, Odds, Pick, checkpoint};
use crate::error::{Error, Result};

#[derive(Clone, Deserialize)]
pub struct Config {
    pub n_embd: usize,
    pub n_layer: usize,
    n_head: usize,
    n_inner: Option<usize>,
    pub n_positions: usize,
    pub vocab_size: usize,
    pub bos_token_id: u32,
    layer_norm_epsilon: f32,
    activation_function: String,
    #[serde(default)]
    scale_attn_by_inverse_layer_idx: bool,
}

impl Config {
    pub fn open(path: &Path) -> Result<Self> {
        let config: Self = checkpoint::read_config(path, &["gpt2"], "a GPT-2 is needed here")?;
        let Self { n_embd, n_head, n_layer, n_positions, vocab_size, bos_token_id, .. } = config;
        if config.activation_function != "gelu_new" || config.scale_attn_by_inverse_layer_idx {
            return Err(Error::file(path, "only GPT-2's own activation and attention are supported"));
        }
        let is_empty = n_embd == 0 || n_layer < 2 || n_positions < 2;
        if is_empty || !n_embd.is_multiple_of(n_head.saturating_mul(2)) || bos_token_id as usize >= vocab_size {
            return Err(Error::file(path, "the model's sizes do not fit together"));
        }
        Ok(config)
    }

    fn heads(&self) -> Heads {
        Heads { queries: self.n_head, keys: self.n_head, size: self.n_embd / self.n_head }
    }
}

struct Block<B: Backend> {
    ln_1: Norm<B>,
    c_attn: B::Linear,
    attn_proj: B::Linear,
    ln_2: Norm<B>,
    c_fc: B::Linear,
    mlp_proj: B::Linear,
}

impl<B: Backend> Block<B> {
    fn load(on: &B, checkpoint: &Checkpoint, prefix: &str, config: &Config) -> Result<Self> {
        let (width, inner) = (config.n_embd, config.n_inner.unwrap_or(4 * config.n_embd));
        let linear = |name, inputs, outputs| {
            let spec = LinearSpec::new(prefix, &[(name, outputs)], inputs).with_bias();
            on.load_linear(checkpoint, &LinearSpec { transposed: true, ..spec })
        };
        let norm = |name| Norm::load(on, checkpoint, &format!("{prefix}{name}"), width, config.layer_norm_epsilon);
        Ok(Self {
            ln_1: norm("ln_1")?,
            c_attn: linear("attn.c_attn", width, 3 * width)?,
            attn_proj: linear("attn.c_proj", width, width)?,
            ln_2: norm("ln_2")?,
            c_fc: linear("mlp.c_fc", width, inner)?,
            mlp_proj: linear("mlp.c_proj", inner, width)?,
        })
    }

    fn forward(
        &self,
        on: &B,
        x: &B::Tensor,
        heads: Heads,
        pass: &B::Pass,
        memory: &mut B::Memory,
    ) -> Result<B::Tensor> {
        let mixed = on.tree_attention(&on.linear(&self.ln_1.forward(on, x)?, &self.c_attn)?, heads, pass, memory)?;
        let x = on.add(on.linear(&mixed, &self.attn_proj)?, x)?;
        let inner = on.gelu(on.linear(&self.ln_2.forward(on, &x)?, &self.c_fc)?)?;
        on.add(x, &on.linear(&inner, &self.mlp_proj)?)
    }
}

pub struct Gpt2<B: Backend> {
    pub config: Config,
    wte: Stored,
    wpe: Stored,
    blocks: Vec<Block<B>>,
    ln_f: Norm<B>,
    lm_head: B::Linear,
}

impl<B: Backend> Gpt2<B> {
    /// `each_layer` is called before every layer, to report progress or to cancel.
    pub fn load(
        on: &B,
        checkpoint: &Checkpoint,
        config: Config,
        mut each_layer: impl FnMut() -> Result<()>,
    ) -> Result<Self> {
        let (prefix, width) = (checkpoint.prefix("transformer."), config.n_embd);
        let block = |index| {
            each_layer()?;
            Block::load(on, checkpoint, &format!("{prefix}h.{index}."), &config)
        };
        Ok(Self {
            lm_head: on.load_linear(checkpoint, &LinearSpec::new(prefix, &[("wte", config.vocab_size)], width))?,
            wte: checkpoint.stored(&format!("{prefix}wte.weight"), &[config.vocab_size, width])?,
            wpe: checkpoint.stored(&format!("{prefix}wpe.weight"), &[config.n_positions, width])?,
            blocks: (0..config.n_layer).map(block).collect::<Result<_>>()?,
            ln_f: Norm::load(on, checkpoint, &format!("{prefix}ln_f"), width, config.layer_norm_epsilon)?,
            config,
        })
    }

    pub fn empty_cache(&self) -> KvCache<B> {
        KvCache::new(self.blocks.len())
    }

    /// The tokens' embeddings, without their positions.
    pub fn embed(&self, on: &B, tokens: &[u32]) -> Result<B::Tensor> {
        on.upload(&self.wte.rows(tokens.iter().map(|&token| token as usize), self.config.n_embd), self.config.n_embd)
    }

    /// The state of each of the cache's new nodes, given its embedding in `x`: before the first layer, after the
    /// middle one, and after the last and its norm.
    pub fn forward(&self, on: &B, x: B::Tensor, cache: &mut KvCache<B>) -> Result<[B::Tensor; 3]> {
        let (new, heads, width) = (cache.read..cache.tree.len(), self.config.heads(), self.config.n_embd);
        // Positions are learnt, so queries and keys are turned by nothing.
        let pass = on.pass(&cache.tree, cache.read, &vec![0.0; new.len() * heads.size / 2])?;
        let first = on.add(x, &on.upload(&self.wpe.rows(new.map(|node| cache.tree.depth(node)), width), width)?)?;
        let mut layers = self.blocks.iter().zip(&mut cache.layers);
        let mut through = |x: &B::Tensor, count| {
            let (block, memory) = layers.next().ok_or_else(|| Error::Panic("GPT-2 ran out of layers".to_owned()))?;
            let next = |x, (block, memory): (&Block<B>, _)| block.forward(on, &x, heads, &pass, memory);
            layers.by_ref().take(count - 1).try_fold(block.forward(on, x, heads, &pass, memory)?, next)
        };
        let middle = through(&first, self.blocks.len() / 2)?;
        let last = self.ln_f.forward(on, &through(&middle, self.blocks.len().div_ceil(2))?)?;
        cache.read = cache.tree.len();
        Ok([first, middle, last])
    }

    pub fn logits(&self, on: &B, states: &B::Tensor) -> Result<B::Tensor> {
        on.linear(states, &self.lm_head)
    }

    /// From the last states.
    pub fn odds(&self, on: &B, states: &B::Tensor, top: usize, picks: &[Pick]) -> Result<Odds> {
        let odds = on.odds(&self.logits(on, states)?, top, picks)?;
        if odds.is_finite() { Ok(odds) } else { Err(Error::not_numbers()) }
    }
}
