//! The operations that a device must supply for the networks to run on it.

use super::{Checkpoint, Heads, Odds, Pick, Tree};
use crate::error::Result;

/// A linear layer in a checkpoint. Layers that read the same input are listed as parts of one, and
/// their outputs come side by side.
pub struct LinearSpec {
    /// Each part's name, without `.weight`, and its number of outputs.
    pub parts: Vec<(String, usize)>,
    pub inputs: usize,
    pub bias: bool,
    /// Whether the file has a row for each input, as GPT-2's does, in place of one for each output.
    pub transposed: bool,
}

impl LinearSpec {
    pub fn new(prefix: &str, parts: &[(&str, usize)], inputs: usize) -> Self {
        let parts = parts.iter().map(|(name, outputs)| (format!("{prefix}{name}"), *outputs)).collect();
        Self { parts, inputs, bias: false, transposed: false }
    }

    pub fn with_bias(self) -> Self {
        Self { bias: true, ..self }
    }

    /// Of one part in the file.
    pub fn shape(&self, outputs: usize) -> [usize; 2] {
        if self.transposed { [self.inputs, outputs] } else { [outputs, self.inputs] }
    }

    pub fn outputs(&self) -> usize {
        self.parts.iter().map(|(_, outputs)| outputs).sum()
    }
}

/// Every tensor is a matrix of f32 with a row for each token or patch.
pub trait Backend: Send + Sized + 'static {
    type Tensor: Send;
    type Linear: Send;
    /// One decoder layer's keys and values, a row for each node of a [`Tree`].
    type Memory: Default + Send;
    /// What all layers of one decoder pass share: each new row's rotation, and the nodes that it sees.
    type Pass;

    /// The device and its arithmetic, as the status bar names them.
    fn description(&self) -> String;

    /// What a loaded weight takes of the computer's own memory. A GPU reports a lack of its own as an error.
    fn host_bytes_per_weight(&self) -> u64 {
        0
    }

    fn load_linear(&self, checkpoint: &Checkpoint, spec: &LinearSpec) -> Result<Self::Linear>;
    /// With its last dimension as its width.
    fn load_tensor(&self, checkpoint: &Checkpoint, name: &str, shape: &[usize]) -> Result<Self::Tensor> {
        self.upload(&checkpoint.values(name, shape)?, shape[shape.len() - 1])
    }
    fn upload(&self, values: &[f32], width: usize) -> Result<Self::Tensor>;
    fn download(&self, x: &Self::Tensor) -> Result<Vec<f32>>;
    /// Waits for operations that have only been queued.
    fn finish(&self) -> Result<()> {
        Ok(())
    }

    fn linear(&self, x: &Self::Tensor, layer: &Self::Linear) -> Result<Self::Tensor>;
    fn add(&self, x: Self::Tensor, y: &Self::Tensor) -> Result<Self::Tensor>;
    fn layer_norm(
        &self,
        x: &Self::Tensor,
        gain: &Self::Tensor,
        bias: &Self::Tensor,
        epsilon: f32,
    ) -> Result<Self::Tensor>;
    fn rms_norm(&self, x: &Self::Tensor, gain: &Self::Tensor, epsilon: f32) -> Result<Self::Tensor>;
    /// The tanh approximation.
    fn gelu(&self, x: Self::Tensor) -> Result<Self::Tensor>;
    /// SiLU of each row's left half, times its right half.
    fn swiglu(&self, x: &Self::Tensor) -> Result<Self::Tensor>;
    /// The given rows, with each `group` of them laid side by side as one row.
    fn gather(&self, x: &Self::Tensor, rows: &[u32], group: usize) -> Result<Self::Tensor>;

    /// Attention of every row to every row. With `watch`, also the weights, averaged over heads.
    fn attention(&self, qkv: &Self::Tensor, heads: Heads, watch: bool) -> Result<(Self::Tensor, Option<Self::Tensor>)>;

    /// Prepares a pass over the nodes of `tree` from `first` on. `angles` holds each new node's
    /// rotary angles, half a head's size of them.
    fn pass(&self, tree: &Tree, first: usize, angles: &[f32]) -> Result<Self::Pass>;
    /// Rotates the queries and keys, appends keys and values to `memory`, and lets each row attend
    /// to itself and its ancestors.
    fn tree_attention(
        &self,
        qkv: &Self::Tensor,
        heads: Heads,
        pass: &Self::Pass,
        memory: &mut Self::Memory,
    ) -> Result<Self::Tensor>;
    /// A copy that can grow without changing the original.
    fn fork(&self, memory: &Self::Memory) -> Result<Self::Memory>;

    /// Reads back each row's `top` likeliest tokens and the log-probability of each pick.
    fn odds(&self, logits: &Self::Tensor, top: usize, picks: &[Pick]) -> Result<Odds>;
}
