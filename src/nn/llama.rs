//! The Llama decoder (Touvron et al., 2023), over a tree of tokens. It knows nothing of pictures.

use serde::Deserialize;
use serde_json::Value;

use super::tensor_file::Stored;
use super::{Backend, Checkpoint, Heads, KvCache, LinearSpec, Odds, Pick};
use crate::error::{Error, Result};

/// A checkpoint leaves out whatever equals these defaults, which are those of transformers.
#[derive(Clone, Deserialize)]
#[serde(default)]
pub struct Config {
    pub hidden_size: usize,
    pub intermediate_size: usize,
    pub num_hidden_layers: usize,
    pub num_attention_heads: usize,
    pub num_key_value_heads: Option<usize>,
    pub head_dim: Option<usize>,
    pub vocab_size: usize,
    pub rms_norm_eps: f32,
    hidden_act: String,
    attention_bias: bool,
    mlp_bias: bool,
    rope_theta: f64,
    rope_scaling: Value,
    /// Where transformers 5 keeps `rope_theta` and `rope_scaling`.
    rope_parameters: Value,
}

impl Default for Config {
    fn default() -> Self {
        Self {
            hidden_size: 4096,
            intermediate_size: 11008,
            num_hidden_layers: 32,
            num_attention_heads: 32,
            num_key_value_heads: None,
            head_dim: None,
            vocab_size: 32000,
            rms_norm_eps: 1e-6,
            hidden_act: "silu".to_owned(),
            attention_bias: false,
            mlp_bias: false,
            rope_theta: 10000.0,
            rope_scaling: Value::Null,
            rope_parameters: Value::Null,
        }
    }
}

impl Config {
    pub fn check(&self) -> Result<(), String> {
        let scaled_rope = [&self.rope_scaling, &self.rope_parameters]
            .iter()
            .flat_map(|rope| [&rope["rope_type"], &rope["type"]])
            .any(|kind| kind.as_str().is_some_and(|kind| kind != "default"));
        if scaled_rope || self.attention_bias || self.mlp_bias || self.hidden_act != "silu" {
            return Err(
                "a decoder with rope scaling, biases or an activation other than SiLU is not supported".to_owned()
            );
        }
        let fits =
            |heads: Heads| heads.size > 0 && heads.size.is_multiple_of(2) && heads.queries.is_multiple_of(heads.keys);
        if [self.hidden_size, self.num_hidden_layers, self.num_attention_heads].contains(&0) || !fits(self.heads()) {
            return Err("the decoder's sizes do not fit together".to_owned());
        }
        Ok(())
    }

    pub fn heads(&self) -> Heads {
        let queries = self.num_attention_heads;
        let size = self.head_dim.unwrap_or(self.hidden_size / queries);
        Heads { queries, keys: self.num_key_value_heads.unwrap_or(queries), size }
    }

    /// How many numbers the linear layers hold.
    pub fn weights(&self) -> u64 {
        let outputs = self.heads().row_width() + self.heads().query_width() + 3 * self.intermediate_size;
        let [width, layers, outputs, tokens] =
            [self.hidden_size, self.num_hidden_layers, outputs, self.vocab_size].map(|size| size as u64);
        width.saturating_mul(layers.saturating_mul(outputs).saturating_add(tokens))
    }

    fn rotary_frequencies(&self) -> Vec<f32> {
        let theta = self.rope_parameters["rope_theta"].as_f64().unwrap_or(self.rope_theta);
        let half = self.heads().size / 2;
        (0..half).map(|pair| theta.powf(-(pair as f64) / half as f64) as f32).collect()
    }
}

/// Which of the decoder's layers a weight of this name belongs to, in a Llama of its own or in a SmolVLM.
pub fn layer_of(name: &str) -> Option<usize> {
    name.split_once("model.layers.")?.1.split('.').next()?.parse().ok()
}

struct Layer<B: Backend> {
    input_layernorm: B::Tensor,
    qkv_proj: B::Linear,
    o_proj: B::Linear,
    post_attention_layernorm: B::Tensor,
    gate_up_proj: B::Linear,
    down_proj: B::Linear,
}

fn load_gain<B: Backend>(on: &B, checkpoint: &Checkpoint, name: &str, config: &Config) -> Result<B::Tensor> {
    on.upload(&checkpoint.values(&format!("{name}.weight"), &[config.hidden_size])?, config.hidden_size)
}

impl<B: Backend> Layer<B> {
    fn load(on: &B, checkpoint: &Checkpoint, prefix: &str, config: &Config) -> Result<Self> {
        let (width, inner, heads) = (config.hidden_size, config.intermediate_size, config.heads());
        let (queries, keys) = (heads.query_width(), heads.key_width());
        let linear = |parts: &[_], inputs| on.load_linear(checkpoint, &LinearSpec::new(prefix, parts, inputs));
        let gain = |name: &str| load_gain(on, checkpoint, &format!("{prefix}{name}"), config);
        let qkv = [("self_attn.q_proj", queries), ("self_attn.k_proj", keys), ("self_attn.v_proj", keys)];
        Ok(Self {
            input_layernorm: gain("input_layernorm")?,
            qkv_proj: linear(&qkv, width)?,
            o_proj: linear(&[("self_attn.o_proj", width)], queries)?,
            post_attention_layernorm: gain("post_attention_layernorm")?,
            gate_up_proj: linear(&[("mlp.gate_proj", inner), ("mlp.up_proj", inner)], width)?,
            down_proj: linear(&[("mlp.down_proj", width)], inner)?,
        })
    }

    fn forward(
        &self,
        on: &B,
        x: B::Tensor,
        config: &Config,
        pass: &B::Pass,
        memory: &mut B::Memory,
    ) -> Result<B::Tensor> {
        let normed = on.rms_norm(&x, &self.input_layernorm, config.rms_norm_eps)?;
        let mixed = on.tree_attention(&on.linear(&normed, &self.qkv_proj)?, config.heads(), pass, memory)?;
        let x = on.add(x, &on.linear(&mixed, &self.o_proj)?)?;
        let normed = on.rms_norm(&x, &self.post_attention_layernorm, config.rms_norm_eps)?;
        let inner = on.swiglu(&on.linear(&normed, &self.gate_up_proj)?)?;
        on.add(x, &on.linear(&inner, &self.down_proj)?)
    }
}

pub struct Llama<B: Backend> {
    config: Config,
    frequencies: Vec<f32>,
    embed_tokens: Stored,
    layers: Vec<Layer<B>>,
    norm: B::Tensor,
    lm_head: B::Linear,
}

impl<B: Backend> Llama<B> {
    /// With `tied`, the output layer is the embedding table. `each_layer` is called before every
    /// layer, to report progress or to cancel.
    pub fn load(
        on: &B,
        checkpoint: &Checkpoint,
        prefix: &str,
        config: &Config,
        tied: bool,
        mut each_layer: impl FnMut() -> Result<()>,
    ) -> Result<Self> {
        let table = format!("{prefix}embed_tokens");
        let head = [(if tied { table.as_str() } else { "lm_head" }, config.vocab_size)];
        let layer = |index| {
            each_layer()?;
            Layer::load(on, checkpoint, &format!("{prefix}layers.{index}."), config)
        };
        Ok(Self {
            config: config.clone(),
            embed_tokens: checkpoint.stored(&format!("{table}.weight"), &[config.vocab_size, config.hidden_size])?,
            lm_head: on.load_linear(checkpoint, &LinearSpec::new("", &head, config.hidden_size))?,
            layers: (0..config.num_hidden_layers).map(layer).collect::<Result<_>>()?,
            norm: load_gain(on, checkpoint, &format!("{prefix}norm"), config)?,
            frequencies: config.rotary_frequencies(),
        })
    }

    pub fn width(&self) -> usize {
        self.config.hidden_size
    }

    pub fn empty_cache(&self) -> KvCache<B> {
        KvCache::new(self.layers.len())
    }

    /// The tokens' embeddings, row after row.
    pub fn embed(&self, tokens: &[u32]) -> Vec<f32> {
        self.embed_tokens.rows(tokens.iter().map(|&token| token as usize), self.width())
    }

    /// Prepares the pass over the nodes that were added to the cache's tree since the last one.
    pub fn pass(&self, on: &B, cache: &KvCache<B>) -> Result<B::Pass> {
        let positions = (cache.read..cache.tree.len()).map(|node| cache.tree.depth(node) as f32);
        let angles: Vec<f32> = positions.flat_map(|at| self.frequencies.iter().map(move |rate| at * rate)).collect();
        on.pass(&cache.tree, cache.read, &angles)
    }

    /// The final hidden state of each new node, given its embedding in `x`.
    pub fn forward(&self, on: &B, mut x: B::Tensor, pass: &B::Pass, cache: &mut KvCache<B>) -> Result<B::Tensor> {
        for (layer, memory) in self.layers.iter().zip(&mut cache.layers) {
            x = layer.forward(on, x, &self.config, pass, memory)?;
        }
        cache.read = cache.tree.len();
        on.rms_norm(&x, &self.norm, self.config.rms_norm_eps)
    }

    /// [`Self::forward`] on embeddings that are not on the device yet.
    pub fn read(&self, on: &B, embeddings: &[f32], cache: &mut KvCache<B>) -> Result<B::Tensor> {
        self.forward(on, on.upload(embeddings, self.width())?, &self.pass(on, cache)?, cache)
    }

    /// A new cache that has read `embeddings` as one line of tokens.
    pub fn start(&self, on: &B, embeddings: &[f32]) -> Result<KvCache<B>> {
        let mut cache = self.empty_cache();
        cache.tree.extend_line(embeddings.len() / self.width());
        self.read(on, embeddings, &mut cache).map(|_| cache)
    }

    pub fn logits(&self, on: &B, hidden: &B::Tensor) -> Result<B::Tensor> {
        on.linear(hidden, &self.lm_head)
    }

    pub fn odds(&self, on: &B, hidden: &B::Tensor, top: usize, picks: &[Pick]) -> Result<Odds> {
        let odds = on.odds(&self.logits(on, hidden)?, top, picks)?;
        if odds.is_finite() { Ok(odds) } else { Err(Error::not_numbers()) }
    }
}
