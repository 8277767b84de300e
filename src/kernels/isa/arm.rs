//! 64-bit Arm with the dot-product extension, which Apple's processors and Cortex-A75 onwards have.

use std::arch::aarch64::{int32x4_t, uint32x4_t, vdupq_n_u32};
use std::arch::{asm, is_aarch64_feature_detected};

use super::Isa;
use crate::kernels::{LANES, Line};

#[derive(Clone, Copy, Debug)]
pub struct Neon(());

impl Neon {
    pub fn detect() -> Option<Self> {
        is_aarch64_feature_detected!("dotprod").then_some(Self(()))
    }
}

/// Stable Rust has no intrinsic for this instruction.
#[inline]
#[target_feature(enable = "dotprod")]
fn sdot(mut sum: int32x4_t, activations: uint32x4_t, weights: int32x4_t) -> int32x4_t {
    // SAFETY: it touches only its registers.
    unsafe {
        asm!(
            "sdot {0:v}.4s, {1:v}.16b, {2:v}.16b",
            inout(vreg) sum,
            in(vreg) activations,
            in(vreg) weights,
            options(pure, nomem, nostack, preserves_flags)
        );
    }
    sum
}

impl Isa for Neon {
    const UNSIGNED: bool = false;
    type Sums = [int32x4_t; 4];
    type Weights = [int32x4_t; 4];

    #[inline(always)]
    fn run<R>(self, work: impl FnOnce() -> R) -> R {
        #[target_feature(enable = "dotprod")]
        fn enabled<R>(work: impl FnOnce() -> R) -> R {
            work()
        }
        // SAFETY: only `detect` makes a `Self`, and only if the processor has the feature.
        unsafe { enabled(work) }
    }

    #[inline(always)]
    fn sums(self, values: [i32; LANES]) -> Self::Sums {
        // SAFETY: both types are 64 bytes of integers.
        unsafe { std::mem::transmute(values) }
    }

    #[inline(always)]
    fn values(self, sums: Self::Sums) -> [i32; LANES] {
        // SAFETY: as in `sums`.
        unsafe { std::mem::transmute(sums) }
    }

    #[inline(always)]
    fn weights(self, line: &Line) -> Self::Weights {
        self.sums(bytemuck::cast(*line))
    }

    #[inline(always)]
    fn dot(self, mut sums: Self::Sums, activations: u32, weights: Self::Weights) -> Self::Sums {
        for register in 0..4 {
            // SAFETY: as in `run`.
            sums[register] = unsafe { sdot(sums[register], vdupq_n_u32(activations), weights[register]) };
        }
        sums
    }
}
