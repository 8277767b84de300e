//! Attention on candle, and taps that catch the gradient of its weights.

use std::cell::RefCell;
use std::ops::Range;

use candle_core::{D, DType, Device, Result, Tensor, Var};
use candle_nn::{ops, rotary_emb};

use super::{fused, graft};
use crate::kernels::Kernels;
use crate::nn::{Heads, Tree};

/// Each is key heads by nodes by head size.
#[derive(Clone)]
pub struct Memory {
    keys: Tensor,
    values: Tensor,
}

/// One layer's attention to some of the nodes: query heads by rows by those nodes.
pub struct Tap {
    pub weights: Tensor,
    /// Zeros that were added to the weights. candle keeps gradients only for variables.
    pub probe: Var,
}

pub struct Pass {
    /// Cosines and sines, unless positions are learnt and nothing turns.
    turns: Option<[Tensor; 2]>,
    /// Rows by nodes: 0 where the row sees the node and minus infinity elsewhere.
    mask: Tensor,
    tapped: Option<Range<usize>>,
    taps: RefCell<Vec<Tap>>,
}

impl Pass {
    pub fn new(tree: &Tree, first: usize, angles: &[f32], device: &Device) -> Result<Self> {
        let (rows, nodes) = (tree.len() - first, tree.len());
        let mut mask = vec![f32::NEG_INFINITY; rows * nodes];
        for (row, node) in mask.chunks_mut(nodes).zip(first..) {
            tree.lineage(node).for_each(|seen| row[seen] = 0.0);
        }
        let turns = |angles: &[f32]| {
            let angles = Tensor::from_slice(angles, (rows, ()), device)?;
            Ok::<_, candle_core::Error>([angles.cos()?, angles.sin()?])
        };
        let turns = angles.iter().any(|angle| *angle != 0.0).then(|| turns(angles)).transpose()?;
        let mask = Tensor::from_vec(mask, (rows, nodes), device)?;
        Ok(Self { turns, mask, tapped: None, taps: RefCell::default() })
    }

    /// Lets every row see the first `count` nodes. Those are in a line, so this only opens them to one another.
    pub fn opening(self, count: usize) -> Result<Self> {
        let rest = self.mask.narrow(1, count, self.mask.dim(1)? - count)?;
        Ok(Self { mask: rest.pad_with_zeros(1, count, 0)?.contiguous()?, ..self })
    }

    /// Makes each layer leave a [`Tap`] on its attention to `nodes`.
    pub fn tapping(self, nodes: Range<usize>) -> Self {
        Self { tapped: Some(nodes), ..self }
    }

    pub fn into_taps(self) -> Vec<Tap> {
        self.taps.into_inner()
    }

    fn rotate(&self, x: &Tensor) -> Result<Tensor> {
        let Some([cos, sin]) = self.turns.clone() else { return Ok(x.clone()) };
        let turn = move |x: &Tensor, sin: &Tensor| rotary_emb::rope(&x.detach().unsqueeze(0)?, &cos, sin)?.squeeze(0);
        // A rotation's gradient is the gradient turned back.
        graft([x], turn(x, &sin)?, move |_, gradient| Ok([Some(turn(gradient, &sin.neg()?)?)]))
    }

    fn tap(&self, weights: Tensor) -> Result<Tensor> {
        let Some(nodes) = &self.tapped else { return Ok(weights) };
        Tap::on(weights, nodes, &mut self.taps.borrow_mut())
    }
}

impl Tap {
    /// Adds one to `taps`, and returns the weights to go on with.
    fn on(weights: Tensor, nodes: &Range<usize>, taps: &mut Vec<Self>) -> Result<Tensor> {
        let watched = weights.detach().narrow(2, nodes.start, nodes.len())?;
        let probe = Var::zeros(watched.shape(), DType::F32, weights.device())?;
        let padded = probe.pad_with_zeros(2, nodes.start, weights.dim(2)? - nodes.end)?;
        taps.push(Self { weights: watched, probe });
        weights + padded
    }
}

/// What another sequence offers to be attended to.
pub struct Source {
    memory: Memory,
    /// Its rows that are patches of the picture.
    patches: Range<usize>,
}

impl Source {
    /// Each row has its keys and then its values. The patches start at `first_patch`.
    pub fn new(rows: &Tensor, heads: usize, first_patch: usize) -> Result<Self> {
        let all = rows.reshape((rows.dim(0)?, 2 * heads, ()))?.transpose(0, 1)?;
        let [keys, values] = [0, heads].map(|first| all.narrow(0, first, heads)?.contiguous());
        Ok(Self { memory: Memory { keys: keys?, values: values? }, patches: first_patch..rows.dim(0)? })
    }

    /// With `taps`, it leaves one on the patches.
    pub fn attend(&self, queries: &Tensor, taps: Option<&mut Vec<Tap>>) -> Result<Tensor> {
        let (Memory { keys, values }, rows) = (&self.memory, queries.dim(0)?);
        let by_head = queries.reshape((rows, keys.dim(0)?, ()))?.transpose(0, 1)?.contiguous()?;
        let mut weights = softmax(&(by_head / (keys.dim(2)? as f64).sqrt())?.matmul(&keys.t()?)?)?;
        if let Some(taps) = taps {
            weights = Tap::on(weights, &self.patches, taps)?;
        }
        weights.matmul(values)?.transpose(0, 1)?.reshape((rows, ()))
    }
}

pub fn full(qkv: &Tensor, heads: Heads, watch: bool) -> Result<(Tensor, Option<Tensor>)> {
    let [queries, keys, values] = split(qkv, heads)?;
    let mut mixed = Vec::new();
    let mut mean: Option<Tensor> = None;
    // A head at a time, so that its weights stay in the processor's cache.
    for head in 0..heads.queries {
        let shared = head / (heads.queries / heads.keys);
        let weights = softmax(&queries.get(head)?.matmul(&keys.get(shared)?.t()?)?)?;
        mixed.push(weights.matmul(&values.get(shared)?)?);
        if watch {
            let share = (weights / heads.queries as f64)?;
            mean = Some(if let Some(sum) = mean { (sum + share)? } else { share });
        }
    }
    Ok((Tensor::cat(&mixed, 1)?, mean))
}

/// The weights of [`full`] attention, with the heads folded into one by `fuse`. It is on the CPU, for any back end.
pub fn fused_weights(qkv: &[f32], heads: Heads, fuse: fn(&Tensor, &Tensor) -> Result<Tensor>) -> Result<Vec<f32>> {
    let [queries, keys, _] = split(&Tensor::from_slice(qkv, ((), heads.row_width()), &Device::Cpu)?, heads)?;
    let weights = |head| softmax(&queries.get(head)?.matmul(&keys.get(head / (heads.queries / heads.keys))?.t()?)?);
    (1..heads.queries).try_fold(weights(0)?, |fused, head| fuse(&fused, &weights(head)?))?.flatten_all()?.to_vec1()
}

pub fn over_tree(
    qkv: &Tensor,
    heads: Heads,
    pass: &Pass,
    memory: &mut Option<Memory>,
    kernels: Option<Kernels>,
) -> Result<Tensor> {
    let rows = qkv.dim(0)?;
    let [queries, keys, values] = split(qkv, heads)?;
    let (queries, keys) = (pass.rotate(&queries)?, pass.rotate(&keys)?);
    let Memory { keys, values } = memory.insert(match &*memory {
        Some(old) => {
            Memory { keys: Tensor::cat(&[&old.keys, &keys], 1)?, values: Tensor::cat(&[&old.values, &values], 1)? }
        }
        None => Memory { keys, values },
    });

    // The query heads that share a key head are stacked as rows, so keys and values are not repeated.
    let by_key_head = |x: Tensor| x.reshape((heads.keys, heads.queries / heads.keys * rows, ()));
    let by_query_head = |x: Tensor| x.reshape((heads.queries, rows, ()));
    let scores = by_query_head(by_key_head(queries)?.matmul(&keys.t()?)?)?;
    let weights = pass.tap(match kernels {
        Some(kernels) => fused::masked_softmax(kernels, &scores, &pass.mask)?,
        None => softmax(&scores.broadcast_add(&pass.mask)?)?,
    })?;
    by_query_head(by_key_head(weights)?.matmul(values)?)?.transpose(0, 1)?.reshape((rows, ()))
}

/// Scaled queries, keys and values, each as heads by rows by head size.
fn split(qkv: &Tensor, heads: Heads) -> Result<[Tensor; 3]> {
    let all = qkv.reshape((qkv.dim(0)?, (), heads.size))?.transpose(0, 1)?;
    let part = |first, count| all.narrow(0, first, count)?.contiguous();
    let queries = (part(0, heads.queries)? * f64::from(heads.scale()))?;
    Ok([queries, part(heads.queries, heads.keys)?, part(heads.queries + heads.keys, heads.keys)?])
}

fn softmax(scores: &Tensor) -> Result<Tensor> {
    if !scores.track_op() {
        return ops::softmax_last_dim(scores);
    }
    // The shift changes neither the result nor its gradient, so it need not be tracked.
    let raised = scores.broadcast_sub(&scores.detach().max_keepdim(D::Minus1)?)?.exp()?;
    raised.broadcast_div(&raised.sum_keepdim(D::Minus1)?)
}
