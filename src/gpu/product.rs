//! Linear layers on the GPU: how their weights are laid out, and how a product is cut into dispatches.

use half::f16;
use half::slice::HalfFloatSliceExt;
use rayon::prelude::*;

use super::queue::{Buffer, Queue};
use super::shader::Shader;
use crate::error::Result;

/// Outputs whose weights lie together for each input, as in `product.wgsl`.
const PANEL: usize = 8;
/// The rows and outputs of a workgroup of each shader.
const MANY_ROWS_TILE: [usize; 2] = [64, 64];
const FEW_ROWS_TILE: [usize; 2] = [16, PANEL];
/// Up to this many rows, large tiles would leave most of a GPU without work.
const FEW_ROWS: usize = 48;
/// A GPU turns to other programs between dispatches, so short ones keep the window drawing.
pub const DISPATCH_FLOPS: usize = 1_000_000_000;

/// As many outputs as one buffer may hold.
struct Part {
    first: usize,
    outputs: usize,
    weights: Buffer,
}

pub struct Linear {
    parts: Vec<Part>,
    bias: Buffer,
    inputs: usize,
    pub outputs: usize,
    half: bool,
}

impl Linear {
    /// `weights` has a row for each output.
    pub fn new(queue: &Queue, weights: &[f32], inputs: usize, bias: Option<Vec<f32>>, half: bool) -> Result<Self> {
        let outputs = weights.len() / inputs;
        let panel_bytes = PANEL * inputs * if half { 2 } else { 4 };
        let per_part = PANEL * (queue.most_bytes() / panel_bytes).max(1);
        let part = |(index, rows): (usize, &[f32])| {
            let panels = in_panels(rows, inputs);
            let weights = if half { queue.upload(&narrowed(&panels)) } else { queue.upload(&panels) }?;
            Ok(Part { first: index * per_part, outputs: rows.len() / inputs, weights })
        };
        let parts = weights.chunks(per_part * inputs).enumerate().map(part).collect::<Result<_>>()?;
        let bias = queue.upload(&bias.unwrap_or_else(|| vec![0.0; outputs]))?;
        queue.finish()?;
        Ok(Self { parts, bias, inputs, outputs, half })
    }

    pub fn apply(&self, queue: &Queue, x: &Buffer, rows: usize) -> Result<Buffer> {
        let result = queue.scratch(rows * self.outputs)?;
        let (shader, [tile_rows, tile_outputs]) = if rows <= FEW_ROWS {
            (Shader::ProductOfFewRows { half: self.half }, FEW_ROWS_TILE)
        } else {
            (Shader::ProductOfManyRows { half: self.half }, MANY_ROWS_TILE)
        };
        for part in &self.parts {
            let flops_per_output = 2 * rows * self.inputs;
            let stride = (DISPATCH_FLOPS / flops_per_output).max(1).next_multiple_of(tile_outputs);
            for skipped in (0..part.outputs).step_by(stride) {
                let count = stride.min(part.outputs - skipped);
                let arguments = [rows, self.inputs, self.outputs, part.first, part.outputs, skipped];
                let groups = [count.div_ceil(tile_outputs), rows.div_ceil(tile_rows)];
                queue.dispatch(
                    shader,
                    &arguments,
                    &[x, &part.weights, &self.bias, &result],
                    groups,
                    flops_per_output * count,
                )?;
            }
        }
        Ok(result)
    }
}

fn in_panels(rows: &[f32], inputs: usize) -> Vec<f32> {
    let mut panels = vec![0.0; rows.len().next_multiple_of(PANEL * inputs)];
    panels.par_chunks_mut(PANEL * inputs).zip(rows.par_chunks(PANEL * inputs)).for_each(|(panel, rows)| {
        for (output, row) in rows.chunks(inputs).enumerate() {
            panel.chunks_exact_mut(PANEL).zip(row).for_each(|(line, weight)| line[output] = *weight);
        }
    });
    panels
}

fn narrowed(values: &[f32]) -> Vec<u16> {
    let mut halves = vec![0_u16; values.len()];
    half::slice::HalfBitsSliceExt::reinterpret_cast_mut::<f16>(halves.as_mut_slice()).convert_from_f32_slice(values);
    halves
}
