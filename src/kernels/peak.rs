//! What this machine can do at best, on all cores, for a benchmark to be judged against.

use std::hint::black_box;
use std::time::Instant;

use rayon::prelude::*;
use serde::Serialize;

use super::isa::{Isa, vectorised};
use super::{Kernels, LANES, Line};

const ROUNDS: usize = 5_000_000;
const TRIALS: usize = 7;
/// Larger than any processor's cache.
const STREAMED_BYTES: usize = 512 << 20;

/// Each in billions a second. A multiply-add counts as two operations.
#[derive(Serialize)]
pub struct Peak {
    pub int8_gops: f64,
    pub f32_gflops: f64,
    pub memory_gb_s: f64,
}

impl Kernels {
    pub fn peak(self) -> Peak {
        let memory = vec![1_u32; STREAMED_BYTES / 4];
        let stream =
            |part: &[u32]| vectorised!(self, |isa| part.iter().fold(0_u32, |sum, word| sum.wrapping_add(*word)));
        Peak {
            int8_gops: best_rate(|| rayon::broadcast(|_| vectorised!(self, |isa| dots(isa))).iter().sum()),
            f32_gflops: best_rate(|| rayon::broadcast(|_| vectorised!(self, |isa| multiply_adds(isa))).iter().sum()),
            memory_gb_s: best_rate(|| 4 * memory.par_chunks(1 << 20).map(stream).sum::<u32>() as usize),
        }
    }
}

fn best_rate(work: impl Fn() -> usize) -> f64 {
    let trial = |_| {
        let start = Instant::now();
        work() as f64 / start.elapsed().as_secs_f64() / 1e9
    };
    (0..TRIALS).map(trial).fold(0.0, f64::max)
}

/// The dot product alone, on data in the nearest cache. Returns the operations done.
#[inline(always)]
fn dots<I: Isa>(isa: I) -> usize {
    const ROWS: usize = 8;
    let rows = if I::WIDE { ROWS } else { ROWS / 2 };
    let (lines, words) = (black_box([Line([1; 64]); 64]), black_box([[1_u32; ROWS]; 64]));
    let mut sums = [isa.sums([0; LANES]); ROWS];
    for round in 0..ROUNDS {
        let weights = isa.weights(&lines[round % 64]);
        for row in 0..rows {
            sums[row] = isa.dot(sums[row], words[round % 64][row], weights);
        }
    }
    black_box(sums);
    ROUNDS * rows * 2 * size_of::<Line>()
}

#[inline(always)]
fn multiply_adds<I: Isa>(isa: I) -> usize {
    const ROWS: usize = 12;
    let rows = if I::WIDE { ROWS } else { ROWS / 2 };
    let (factor, mut sums) = (black_box(0.5), black_box([[1.0_f32; LANES]; ROWS]));
    for _ in 0..ROUNDS {
        for row in &mut sums[..rows] {
            for sum in row {
                *sum = isa.mul_add(*sum, factor, factor);
            }
        }
    }
    black_box(sums);
    ROUNDS * rows * 2 * LANES
}
