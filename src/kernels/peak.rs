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
        let in_bytes = || match self {
            #[cfg(all(target_arch = "x86_64", target_os = "linux"))]
            Self::Amx(amx) => amx.spin(ROUNDS / 8),
            _ => vectorised!(self, |isa| spin(isa, true)),
        };
        Peak {
            int8_gops: best_rate(|| rayon::broadcast(|_| in_bytes()).iter().sum()),
            f32_gflops: best_rate(|| rayon::broadcast(|_| vectorised!(self, |isa| spin(isa, false))).iter().sum()),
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
fn dots<I: Isa, const ROWS: usize>(isa: I) -> usize {
    let (lines, words) = ([Line([1; 64]); 64], [[1_u32; ROWS]; 64]);
    let mut sums = [isa.sums([0; LANES]); ROWS];
    for _ in 0..ROUNDS / lines.len() {
        for (line, words) in black_box(&lines).iter().zip(black_box(&words)) {
            let weights = isa.weights(line);
            for row in 0..ROWS {
                sums[row] = isa.dot(sums[row], words[row], weights);
            }
        }
    }
    black_box(sums);
    ROUNDS * ROWS * 2 * size_of::<Line>()
}

#[inline(always)]
fn multiply_adds<I: Isa, const ROWS: usize>(isa: I) -> usize {
    let (factor, mut sums) = (black_box(0.5), black_box([[1.0_f32; LANES]; ROWS]));
    for _ in 0..ROUNDS {
        for sum in sums.as_flattened_mut() {
            *sum = isa.mul_add(*sum, factor, factor);
        }
    }
    black_box(sums);
    ROUNDS * ROWS * 2 * LANES
}

/// With as many independent sums as the registers hold.
#[inline(always)]
fn spin<I: Isa>(isa: I, in_bytes: bool) -> usize {
    match (in_bytes, I::WIDE) {
        (true, true) => dots::<I, 12>(isa),
        (true, false) => dots::<I, 4>(isa),
        (false, true) => multiply_adds::<I, 12>(isa),
        (false, false) => multiply_adds::<I, 6>(isa),
    }
}
