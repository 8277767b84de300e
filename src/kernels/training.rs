//! What only gradients need: a masked softmax, and the gradients of the operations on rows.

use rayon::prelude::*;

use super::float::{GELU_CUBIC, GELU_LINEAR, exp, normal_tail, raise, sum};
use super::isa::{Isa, vectorised};
use super::{Kernels, LANES, VALUES_PER_TASK, rows_per_task};

impl Kernels {
    /// The softmax of `scores` plus `mask`, whose rows of `width` are used over and over.
    pub fn masked_softmax(self, scores: &[f32], mask: &[f32], width: usize) -> Vec<f32> {
        by_rows(scores, width, |number, row, out| {
            let mask = &mask[number * width % mask.len()..][..width];
            vectorised!(self, |isa| {
                out.iter_mut().zip(row).zip(mask).for_each(|((out, score), mask)| *out = score + mask);
                let share = raise(isa, out).recip();
                // `raise` stops short of zero, and a hidden node must weigh nothing at all.
                out.iter_mut().zip(mask).for_each(|(out, &mask)| *out *= if mask == 0.0 { share } else { 0.0 });
            });
        })
    }

    /// Each of these takes the gradient of its operation's result, and gives that of its input.
    pub fn softmax_gradient(self, result: &[f32], gradient: &[f32], width: usize) -> Vec<f32> {
        by_rows(result, width, |number, row, out| {
            let gradient = &gradient[number * width..][..width];
            vectorised!(self, |isa| {
                let mean = dot(row, gradient);
                out.iter_mut().zip(row).zip(gradient).for_each(|((out, weight), slope)| *out = weight * (slope - mean));
            });
        })
    }

    pub fn rms_norm_gradient(self, x: &[f32], gain: &[f32], epsilon: f32, gradient: &[f32]) -> Vec<f32> {
        let width = gain.len();
        by_rows(x, width, |number, row, out| {
            vectorised!(self, |isa| {
                out.iter_mut()
                    .zip(&gradient[number * width..])
                    .zip(gain)
                    .for_each(|((out, slope), gain)| *out = slope * gain);
                let square = dot(row, row) / width as f32 + epsilon;
                let (along, scale) = (dot(row, out) / (width as f32 * square), square.sqrt().recip());
                out.iter_mut().zip(row).for_each(|(out, value)| *out = (*out - value * along) * scale);
            });
        })
    }

    pub fn layer_norm_gradient(self, x: &[f32], gain: &[f32], epsilon: f32, gradient: &[f32]) -> Vec<f32> {
        // Layer norm is RMS norm of the centred row, and centring is its own transpose.
        let centred = |x: &[f32]| {
            by_rows(x, gain.len(), |_, row, out| {
                vectorised!(self, |isa| {
                    let mean = sum(row, |value| value) / row.len() as f32;
                    out.iter_mut().zip(row).for_each(|(out, value)| *out = value - mean);
                });
            })
        };
        centred(&self.rms_norm_gradient(&centred(x), gain, epsilon, gradient))
    }

    pub fn gelu_gradient(self, x: &[f32], gradient: &[f32]) -> Vec<f32> {
        by_rows(x, VALUES_PER_TASK, |number, part, out| {
            let inputs = part.iter().zip(&gradient[number * VALUES_PER_TASK..]);
            vectorised!(self, |isa| {
                for (out, (value, slope)) in out.iter_mut().zip(inputs) {
                    let square = value * value;
                    let open = (1.0 + exp(isa, -value * isa.mul_add(square, GELU_CUBIC, GELU_LINEAR))).recip();
                    *out = slope * open * (1.0 + value * (1.0 - open) * (GELU_LINEAR + 3.0 * GELU_CUBIC * square));
                }
            });
        })
    }

    pub fn gelu_erf_gradient(self, x: &[f32], gradient: &[f32]) -> Vec<f32> {
        const PEAK_DENSITY: f32 = 0.398_942_3;
        by_rows(x, VALUES_PER_TASK, |number, part, out| {
            let inputs = part.iter().zip(&gradient[number * VALUES_PER_TASK..]);
            vectorised!(self, |isa| {
                for (out, (value, slope)) in out.iter_mut().zip(inputs) {
                    let below = 0.5 + (0.5 - normal_tail(isa, *value)).copysign(*value);
                    *out = slope * (below + value * PEAK_DENSITY * exp(isa, -0.5 * value * value));
                }
            });
        })
    }

    /// `x` has rows of twice `width`.
    pub fn swiglu_gradient(self, x: &[f32], width: usize, gradient: &[f32]) -> Vec<f32> {
        by_rows(x, 2 * width, |number, row, out| {
            let ((gates, values), (of_gates, of_values)) = (row.split_at(width), out.split_at_mut(width));
            let inputs = gates.iter().zip(values).zip(&gradient[number * width..]);
            vectorised!(self, |isa| {
                for ((of_gate, of_value), ((gate, value), slope)) in of_gates.iter_mut().zip(of_values).zip(inputs) {
                    let open = (1.0 + exp(isa, -gate)).recip();
                    *of_gate = slope * value * open * (1.0 + gate * (1.0 - open));
                    *of_value = slope * gate * open;
                }
            });
        })
    }
}

/// A matrix shaped like `x`, of which `fill` writes each row, given its number and that row of `x`.
fn by_rows(x: &[f32], width: usize, fill: impl Fn(usize, &[f32], &mut [f32]) + Sync) -> Vec<f32> {
    let mut result = vec![0.0; x.len()];
    let rows = x.par_chunks(width).zip(result.par_chunks_mut(width)).enumerate();
    rows.with_min_len(rows_per_task(width)).for_each(|(number, (row, out))| fill(number, row, out));
    result
}

#[inline(always)]
fn dot(a: &[f32], b: &[f32]) -> f32 {
    let ((blocks, rest), (other_blocks, other_rest)) = (a.as_chunks::<LANES>(), b.as_chunks::<LANES>());
    let mut lanes = [0.0; LANES];
    for (a, b) in blocks.iter().zip(other_blocks) {
        lanes = std::array::from_fn(|lane| lanes[lane] + a[lane] * b[lane]);
    }
    lanes.into_iter().chain(rest.iter().zip(other_rest).map(|(a, b)| a * b)).sum()
}
