//! The fast back end for the CPU: 8-bit matrix products, and everything else in f32.

mod buffer;

use std::cell::RefCell;

use super::converted::Lines;
use super::{Backend, Checkpoint, Heads, LinearSpec, Odds, Pick, Tree};
use crate::error::Result;
use crate::kernels::{Kernels, Product, QuantisedRows, Sight};
use buffer::{Matrix, Pool};

pub struct Cpu {
    kernels: Kernels,
    pool: Pool,
    quantised: RefCell<QuantisedRows>,
}

pub struct Linear {
    weights: Lines,
    bias: Option<Vec<f32>>,
    outputs: usize,
}

impl Cpu {
    pub fn new(kernels: Kernels) -> Self {
        Self { kernels, pool: Pool::default(), quantised: RefCell::default() }
    }

    #[cfg(test)]
    pub fn free_buffers(&self) -> usize {
        self.pool.free_buffers()
    }

    fn fill(&self, rows: usize, width: usize, write: impl FnOnce(&mut [f32])) -> Result<Matrix> {
        let mut result = self.pool.take(rows, width);
        write(result.values_mut());
        Ok(result)
    }
}

impl Backend for Cpu {
    type Tensor = Matrix;
    type Linear = Linear;
    type Memory = Vec<f32>;
    type Pass = Sight;

    fn description(&self) -> String {
        format!("CPU, 8-bit on {}", self.kernels.name())
    }

    fn host_bytes_per_weight(&self) -> u64 {
        1
    }

    fn load_linear(&self, checkpoint: &Checkpoint, spec: &LinearSpec) -> Result<Linear> {
        let weights = checkpoint.packed(spec, self.kernels)?;
        Ok(Linear { weights, bias: checkpoint.bias(spec)?, outputs: spec.outputs() })
    }

    fn upload(&self, values: &[f32], width: usize) -> Result<Matrix> {
        self.fill(values.len() / width, width, |result| result.copy_from_slice(values))
    }

    fn download(&self, x: &Matrix) -> Result<Vec<f32>> {
        Ok(x.values().to_vec())
    }

    fn linear(&self, x: &Matrix, layer: &Linear) -> Result<Matrix> {
        let mut quantised = self.quantised.borrow_mut();
        self.kernels.quantise_rows(x.values(), x.width, &mut quantised);
        let product =
            Product { x: &quantised, weights: &layer.weights, bias: layer.bias.as_deref(), outputs: layer.outputs };
        self.fill(x.rows, layer.outputs, |result| self.kernels.multiply(&product, result))
    }

    fn add(&self, mut x: Matrix, y: &Matrix) -> Result<Matrix> {
        self.kernels.add(x.values_mut(), y.values());
        Ok(x)
    }

    fn layer_norm(&self, x: &Matrix, gain: &Matrix, bias: &Matrix, epsilon: f32) -> Result<Matrix> {
        self.fill(x.rows, x.width, |result| {
            self.kernels.norm(x.values(), gain.values(), Some(bias.values()), epsilon, result)
        })
    }

    fn rms_norm(&self, x: &Matrix, gain: &Matrix, epsilon: f32) -> Result<Matrix> {
        self.fill(x.rows, x.width, |result| self.kernels.norm(x.values(), gain.values(), None, epsilon, result))
    }

    fn gelu(&self, mut x: Matrix) -> Result<Matrix> {
        self.kernels.gelu(x.values_mut());
        Ok(x)
    }

    fn swiglu(&self, x: &Matrix) -> Result<Matrix> {
        self.fill(x.rows, x.width / 2, |result| self.kernels.swiglu(x.values(), x.width / 2, result))
    }

    fn gather(&self, x: &Matrix, rows: &[u32], group: usize) -> Result<Matrix> {
        self.fill(rows.len() / group, x.width * group, |result| {
            for (target, &row) in result.chunks_mut(x.width).zip(rows) {
                target.copy_from_slice(&x.values()[row as usize * x.width..][..x.width]);
            }
        })
    }

    fn attention(&self, qkv: &Matrix, heads: Heads, watch: bool) -> Result<(Matrix, Option<Matrix>)> {
        let mut workspace = self.pool.take(1, heads.workspace(qkv.rows));
        let mut mean = watch.then(|| self.pool.take(qkv.rows, qkv.rows));
        let mixed = self.fill(qkv.rows, heads.query_width(), |result| {
            self.kernels.attention(
                qkv.values(),
                heads,
                workspace.values_mut(),
                result,
                mean.as_mut().map(Matrix::values_mut),
            );
        })?;
        Ok((mixed, mean))
    }

    fn pass(&self, tree: &Tree, first: usize, angles: &[f32]) -> Result<Sight> {
        Ok(tree.sight(first, angles))
    }

    fn tree_attention(&self, qkv: &Matrix, heads: Heads, pass: &Sight, memory: &mut Vec<f32>) -> Result<Matrix> {
        self.fill(qkv.rows, heads.query_width(), |result| {
            self.kernels.tree_attention(qkv.values(), heads, pass, memory, result)
        })
    }

    fn fork(&self, memory: &Vec<f32>) -> Result<Vec<f32>> {
        // Room for a usual request's captions, so that it does not move while they are written.
        let mut copy = Vec::with_capacity(8 * memory.len());
        copy.extend_from_slice(memory);
        Ok(copy)
    }

    fn odds(&self, logits: &Matrix, top: usize, picks: &[Pick]) -> Result<Odds> {
        Ok(Odds::from_logits(logits.values(), logits.width, top, picks))
    }
}
