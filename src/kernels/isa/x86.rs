//! x86-64. With VNNI the dot product is one instruction. Without it, products are first added in
//! pairs into 16 bits, which the packing of the weights keeps from saturating.

use std::arch::x86_64::*;

use super::Isa;
use crate::kernels::{LANES, Line};

/// Defines an instruction set whose sixteen lanes are `$count` registers of type `$register`.
macro_rules! instruction_set {
    ($name:ident, [$($feature:tt),+], [$register:ty; $count:literal], $splat:ident, |$sum:ident, $a:ident, $w:ident| $dot:block) => {
        #[derive(Clone, Copy, Debug)]
        pub struct $name(());

        impl $name {
            pub fn detect() -> Option<Self> {
                ($(is_x86_feature_detected!($feature))&&+).then_some(Self(()))
            }
        }

        impl Isa for $name {
            const WIDE: bool = $count == 1;
            type Sums = [$register; $count];
            type Weights = [$register; $count];

            #[inline(always)]
            fn run<R>(self, work: impl FnOnce() -> R) -> R {
                $(#[target_feature(enable = $feature)])+
                fn enabled<R>(work: impl FnOnce() -> R) -> R {
                    work()
                }
                // SAFETY: only `detect` makes a `Self`, and only if the processor has the features.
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
                for register in 0..$count {
                    // SAFETY: as in `run`.
                    let ($sum, $a, $w) = (sums[register], unsafe { $splat(activations.cast_signed()) }, weights[register]);
                    // SAFETY: as in `run`.
                    sums[register] = unsafe { $dot };
                }
                sums
            }

            #[inline(always)]
            fn prefetch(self, line: *const Line) {
                // SAFETY: a prefetch never faults, and every x86-64 has it.
                unsafe { _mm_prefetch::<_MM_HINT_T1>(line.cast()) }
            }
        }
    };
}

instruction_set!(Avx2, ["avx2", "fma"], [__m256i; 2], _mm256_set1_epi32, |sum, a, w| {
    _mm256_add_epi32(sum, _mm256_madd_epi16(_mm256_maddubs_epi16(a, w), _mm256_set1_epi16(1)))
});

instruction_set!(AvxVnni, ["avx2", "fma", "avxvnni"], [__m256i; 2], _mm256_set1_epi32, |sum, a, w| {
    _mm256_dpbusd_avx_epi32(sum, a, w)
});

instruction_set!(Avx512, ["avx512f", "avx512bw", "avx512vl"], [__m512i; 1], _mm512_set1_epi32, |sum, a, w| {
    _mm512_add_epi32(sum, _mm512_madd_epi16(_mm512_maddubs_epi16(a, w), _mm512_set1_epi16(1)))
});

instruction_set!(
    Avx512Vnni,
    ["avx512f", "avx512bw", "avx512vl", "avx512vnni"],
    [__m512i; 1],
    _mm512_set1_epi32,
    |sum, a, w| { _mm512_dpbusd_epi32(sum, a, w) }
);
