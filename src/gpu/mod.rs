//! The back end on wgpu compute shaders, for any GPU. Weights, keys and values stay on the device, and
//! operations are only recorded until a result is read.

mod adapters;
mod product;
mod queue;
mod shader;
#[cfg(test)]
mod tests;

use wgpu::{Adapter, DownlevelFlags};

use crate::error::{Error, Result};
use crate::nn::{Backend, Checkpoint, Heads, LinearSpec, Odds, Pick, Tree};
pub use adapters::names;
use product::{DISPATCH_FLOPS, Linear};
use queue::{Buffer, Queue};
use shader::Shader;

/// Invocations in a workgroup of the shaders that give each one a value, and queries in one of attention.
const WORKGROUP: usize = 64;
/// `tree_attention.wgsl` has an invocation for each channel of a head.
const LARGEST_HEAD: usize = 128;

pub struct Gpu {
    queue: Queue,
    name: String,
    /// Whether weights are f16. Sums are always f32.
    half: bool,
}

pub struct Matrix {
    buffer: Buffer,
    rows: usize,
    width: usize,
}

pub struct Pass {
    turns: Buffer,
    starts: Buffer,
    nodes: Buffer,
    seen: usize,
}

impl Gpu {
    /// The GPU whose name contains `wanted`, or else the best adapter, even a software one.
    pub fn open(wanted: Option<&str>, half: bool) -> Result<Self> {
        let is_wanted = |adapter: &Adapter| {
            wanted.is_none_or(|name| adapter.get_info().name.to_lowercase().contains(&name.to_lowercase()))
        };
        let missing =
            || Error::Compute(wanted.map_or("no GPU was found".to_owned(), |name| format!("no GPU is named {name}")));
        let adapter = adapters::adapters(true).into_iter().find(is_wanted).ok_or_else(missing)?;
        Self::on(&adapter, adapter.limits(), half)
    }

    fn on(adapter: &Adapter, limits: wgpu::Limits, half: bool) -> Result<Self> {
        let can_unpack = adapter.get_downlevel_capabilities().flags.contains(DownlevelFlags::SHADER_F16_IN_F32);
        Ok(Self { queue: Queue::new(adapter, limits)?, name: adapter.get_info().name, half: half && can_unpack })
    }

    fn matrix(&self, rows: usize, width: usize) -> Result<Matrix> {
        Ok(Matrix { buffer: self.queue.scratch(rows * width)?, rows, width })
    }

    /// Runs one of `elementwise.wgsl`'s shaders for each value of `rows` by `width` in `result`.
    fn for_each(&self, shader: Shader, [rows, width]: [usize; 2], buffers: &[&Buffer]) -> Result<()> {
        self.queue.dispatch(shader, &[width], buffers, [width.div_ceil(WORKGROUP), rows], rows * width)
    }

    fn norm(&self, x: &Matrix, gain: &Matrix, bias: Option<&Matrix>, epsilon: f32) -> Result<Matrix> {
        let result = self.matrix(x.rows, x.width)?;
        let arguments = [x.width, bias.is_some().into(), epsilon.to_bits() as usize];
        let buffers = [&x.buffer, &gain.buffer, &bias.unwrap_or(gain).buffer, &result.buffer];
        self.queue.dispatch(Shader::Norm, &arguments, &buffers, [x.rows, 1], 8 * x.rows * x.width)?;
        Ok(result)
    }

    /// A copy of `memory` with room for `rows` in all.
    fn copy_with_room(&self, memory: &Matrix, rows: usize) -> Result<Matrix> {
        let copy = Matrix { rows: memory.rows, ..self.matrix(rows, memory.width)? };
        self.for_each(Shader::Copy, [memory.rows, memory.width], &[&copy.buffer, &memory.buffer])?;
        Ok(copy)
    }
}

fn check(heads: Heads) -> Result<()> {
    if heads.size.is_multiple_of(4) && heads.size <= LARGEST_HEAD {
        return Ok(());
    }
    Err(Error::Compute(format!("the shaders cannot run attention heads of size {}", heads.size)))
}

impl Backend for Gpu {
    type Tensor = Matrix;
    type Linear = Linear;
    /// A row of keys and values for each node. The buffer may have room for more.
    type Memory = Option<Matrix>;
    type Pass = Pass;

    fn description(&self) -> String {
        format!("{}, {} on wgpu", self.name, if self.half { "16-bit" } else { "32-bit" })
    }

    fn load_linear(&self, checkpoint: &Checkpoint, spec: &LinearSpec) -> Result<Linear> {
        Linear::new(&self.queue, &checkpoint.weights(spec)?, spec.inputs, checkpoint.bias(spec)?, self.half)
    }

    fn upload(&self, values: &[f32], width: usize) -> Result<Matrix> {
        Ok(Matrix { buffer: self.queue.upload(values)?, rows: values.len() / width, width })
    }

    fn download(&self, x: &Matrix) -> Result<Vec<f32>> {
        self.queue.download(&x.buffer, x.rows * x.width)
    }

    fn finish(&self) -> Result<()> {
        self.queue.finish()
    }

    fn linear(&self, x: &Matrix, layer: &Linear) -> Result<Matrix> {
        Ok(Matrix { buffer: layer.apply(&self.queue, &x.buffer, x.rows)?, rows: x.rows, width: layer.outputs })
    }

    fn add(&self, x: Matrix, y: &Matrix) -> Result<Matrix> {
        self.for_each(Shader::Add, [x.rows, x.width], &[&x.buffer, &y.buffer]).map(|()| x)
    }

    fn layer_norm(&self, x: &Matrix, gain: &Matrix, bias: &Matrix, epsilon: f32) -> Result<Matrix> {
        self.norm(x, gain, Some(bias), epsilon)
    }

    fn rms_norm(&self, x: &Matrix, gain: &Matrix, epsilon: f32) -> Result<Matrix> {
        self.norm(x, gain, None, epsilon)
    }

    fn gelu(&self, x: Matrix) -> Result<Matrix> {
        self.for_each(Shader::Gelu, [x.rows, x.width], &[&x.buffer]).map(|()| x)
    }

    fn swiglu(&self, x: &Matrix) -> Result<Matrix> {
        let result = self.matrix(x.rows, x.width / 2)?;
        self.for_each(Shader::Swiglu, [x.rows, result.width], &[&result.buffer, &x.buffer]).map(|()| result)
    }

    fn gather(&self, x: &Matrix, rows: &[u32], group: usize) -> Result<Matrix> {
        let (result, indices) = (self.matrix(rows.len() / group, x.width * group)?, self.queue.upload(rows)?);
        self.for_each(Shader::Gather, [rows.len(), x.width], &[&result.buffer, &x.buffer, &indices]).map(|()| result)
    }

    fn attention(&self, qkv: &Matrix, heads: Heads, watch: bool) -> Result<(Matrix, Option<Matrix>)> {
        check(heads)?;
        let rows = qkv.rows;
        let (mixed, totals) = (self.matrix(rows, heads.query_width())?, self.matrix(rows, heads.queries)?);
        let mean = watch.then(|| self.matrix(rows, rows)).transpose()?;
        let flops_per_row = 4 * rows * heads.query_width();
        let stride = (DISPATCH_FLOPS / flops_per_row).max(1).next_multiple_of(WORKGROUP);
        for first in (0..rows).step_by(stride) {
            let count = stride.min(rows - first);
            let arguments = [rows, first, heads.queries, heads.keys, heads.size / 4, heads.scale().to_bits() as usize];
            let (shader, buffers) =
                (Shader::Attention { head_size: heads.size }, [&qkv.buffer, &mixed.buffer, &totals.buffer]);
            self.queue.dispatch(
                shader,
                &arguments,
                &buffers,
                [count.div_ceil(WORKGROUP), heads.queries],
                flops_per_row * count,
            )?;
            if let Some(mean) = &mean {
                let (buffers, groups) =
                    ([&qkv.buffer, &totals.buffer, &mean.buffer], [rows.div_ceil(8), count.div_ceil(32)]);
                self.queue.dispatch(Shader::MeanAttention, &arguments, &buffers, groups, flops_per_row * count / 2)?;
            }
        }
        Ok((mixed, mean))
    }

    fn pass(&self, tree: &Tree, first: usize, angles: &[f32]) -> Result<Pass> {
        // Sines come from the CPU, since WGSL promises them only to 11 bits, and only for small angles.
        let sight = tree.sight(first, angles);
        let (turns, starts) = (self.queue.upload(&sight.turns)?, self.queue.upload(&sight.starts)?);
        Ok(Pass { turns, starts, nodes: self.queue.upload(&sight.nodes)?, seen: sight.nodes.len() })
    }

    fn tree_attention(&self, qkv: &Matrix, heads: Heads, pass: &Pass, memory: &mut Option<Matrix>) -> Result<Matrix> {
        check(heads)?;
        let (rows, width) = (qkv.rows, 2 * heads.key_width());
        let roomy = match memory.take() {
            Some(old) if old.buffer.words() >= (old.rows + rows) * width => old,
            Some(old) => self.copy_with_room(&old, old.rows + rows)?,
            None => Matrix { rows: 0, ..self.matrix(rows, width)? },
        };
        let memory = memory.insert(roomy);
        let (queries, mixed) = (self.matrix(rows, heads.query_width())?, self.matrix(rows, heads.query_width())?);

        let arguments = [heads.queries, heads.keys, heads.size, memory.rows, heads.scale().to_bits() as usize];
        let buffers = [&qkv.buffer, &pass.turns, &queries.buffer, &memory.buffer];
        self.queue.dispatch(
            Shader::Rotate,
            &arguments,
            &buffers,
            [qkv.width.div_ceil(WORKGROUP), rows],
            rows * qkv.width,
        )?;
        memory.rows += rows;
        let buffers = [&queries.buffer, &memory.buffer, &pass.starts, &pass.nodes, &mixed.buffer];
        self.queue.dispatch(
            Shader::TreeAttention,
            &arguments,
            &buffers,
            [heads.queries, rows],
            4 * pass.seen * heads.query_width(),
        )?;
        Ok(mixed)
    }

    fn fork(&self, memory: &Option<Matrix>) -> Result<Option<Matrix>> {
        memory.as_ref().map(|memory| self.copy_with_room(memory, memory.rows)).transpose()
    }

    fn odds(&self, logits: &Matrix, top: usize, picks: &[Pick]) -> Result<Odds> {
        // For each row its log-sum-exp and then a token and a logit for each of the top; then the picks.
        let top = top.min(logits.width);
        let (per_row, first_pick) = (1 + 2 * top, logits.rows * (1 + 2 * top));
        let found = self.queue.scratch(first_pick + picks.len())?;
        let flops = 40 * logits.rows * logits.width;
        self.queue.dispatch(
            Shader::Likeliest,
            &[logits.width, top],
            &[&logits.buffer, &found],
            [logits.rows, 1],
            flops,
        )?;
        let places: Vec<u32> = picks.iter().map(|pick| (pick.row * logits.width) as u32 + pick.token).collect();
        let buffers = [&logits.buffer, &self.queue.upload(&places)?, &found];
        self.queue.dispatch(
            Shader::Pick,
            &[picks.len(), first_pick],
            &buffers,
            [picks.len().div_ceil(WORKGROUP), 1],
            0,
        )?;

        let words: Vec<u32> = self.queue.download(&found, first_pick + picks.len())?;
        let logprob = |logit: u32, row: usize| f32::from_bits(logit) - f32::from_bits(words[row * per_row]);
        let likeliest = |row: usize| {
            let pairs = words[row * per_row + 1..][..2 * top].as_chunks().0.iter();
            let mut tokens: Vec<(u32, f32)> = pairs.map(|&[token, logit]| (token, logprob(logit, row))).collect();
            tokens.sort_by(|a, b| b.1.total_cmp(&a.1).then(a.0.cmp(&b.0)));
            tokens
        };
        let picked = picks.iter().zip(&words[first_pick..]).map(|(pick, &logit)| logprob(logit, pick.row));
        Ok(Odds { top: (0..logits.rows).map(likeliest).collect(), picked: picked.collect() })
    }
}
