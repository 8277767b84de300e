//! The little that differs between instruction sets: a dot product of bytes, and which instructions
//! the compiler may use for everything else.

#[cfg(target_arch = "aarch64")]
pub mod arm;
#[cfg(target_arch = "x86_64")]
pub mod x86;

use super::{LANES, Line};

/// A value of one of these types proves that the processor has its instructions.
pub trait Isa: Copy + Send + Sync {
    /// Whether a register holds all sixteen lanes, so that twice the rows fit in a tile.
    const WIDE: bool = false;
    /// Whether the dot product takes its activations unsigned, as 128 more than their value.
    const UNSIGNED: bool = true;

    /// Sixteen 32-bit sums.
    type Sums: Copy;
    /// Four weights for each of sixteen outputs.
    type Weights: Copy;

    /// Runs `work`, which must be inlined, with this set's instructions enabled.
    fn run<R>(self, work: impl FnOnce() -> R) -> R;

    fn sums(self, values: [i32; LANES]) -> Self::Sums;
    fn values(self, sums: Self::Sums) -> [i32; LANES];
    fn weights(self, line: &Line) -> Self::Weights;
    /// Adds to each sum the product of four activations with that output's four weights.
    fn dot(self, sums: Self::Sums, activations: u32, weights: Self::Weights) -> Self::Sums;

    #[inline(always)]
    fn mul_add(self, a: f32, b: f32, c: f32) -> f32 {
        a.mul_add(b, c)
    }

    /// A hint to fetch a line from memory. The address need not be valid.
    #[inline(always)]
    fn prefetch(self, _line: *const Line) {}
}

/// Plain Rust, for any processor.
#[derive(Clone, Copy, Debug)]
pub struct Portable;

impl Isa for Portable {
    /// Costs nothing here, and lets any machine test the tiles that AVX-512 uses.
    const WIDE: bool = true;
    const UNSIGNED: bool = false;
    type Sums = [i32; LANES];
    type Weights = [[i8; 4]; LANES];

    fn run<R>(self, work: impl FnOnce() -> R) -> R {
        work()
    }

    #[inline(always)]
    fn sums(self, values: [i32; LANES]) -> Self::Sums {
        values
    }

    #[inline(always)]
    fn values(self, sums: Self::Sums) -> [i32; LANES] {
        sums
    }

    #[inline(always)]
    fn weights(self, line: &Line) -> Self::Weights {
        bytemuck::cast(*line)
    }

    #[inline(always)]
    fn dot(self, mut sums: Self::Sums, activations: u32, weights: Self::Weights) -> Self::Sums {
        let activations: [i8; 4] = bytemuck::cast(activations);
        for (sum, weights) in sums.iter_mut().zip(weights) {
            *sum += (0..4).map(|at| i32::from(activations[at]) * i32::from(weights[at])).sum::<i32>();
        }
        sums
    }

    /// Without the instruction, a fused multiply-add is a slow call into the maths library.
    #[inline(always)]
    fn mul_add(self, a: f32, b: f32, c: f32) -> f32 {
        a * b + c
    }
}

/// The kernels, for one instruction set that this processor has.
#[derive(Clone, Copy, Debug)]
pub enum Kernels {
    #[cfg(all(target_arch = "x86_64", target_os = "linux"))]
    Amx(super::amx::Amx),
    #[cfg(target_arch = "x86_64")]
    Avx512Vnni(x86::Avx512Vnni),
    #[cfg(target_arch = "x86_64")]
    AvxVnni(x86::AvxVnni),
    #[cfg(target_arch = "x86_64")]
    Avx512(x86::Avx512),
    #[cfg(target_arch = "x86_64")]
    Avx2(x86::Avx2),
    #[cfg(target_arch = "aarch64")]
    Neon(arm::Neon),
    Portable(Portable),
}

/// Evaluates `$body` with `$isa` bound to the [`Isa`] inside `$kernels`.
macro_rules! with_isa {
    ($kernels:expr, |$isa:ident| $body:expr) => {
        match $kernels {
            #[cfg(all(target_arch = "x86_64", target_os = "linux"))]
            Kernels::Amx($crate::kernels::amx::Amx($isa)) => $body,
            #[cfg(target_arch = "x86_64")]
            Kernels::Avx512Vnni($isa) => $body,
            #[cfg(target_arch = "x86_64")]
            Kernels::AvxVnni($isa) => $body,
            #[cfg(target_arch = "x86_64")]
            Kernels::Avx512($isa) => $body,
            #[cfg(target_arch = "x86_64")]
            Kernels::Avx2($isa) => $body,
            #[cfg(target_arch = "aarch64")]
            Kernels::Neon($isa) => $body,
            Kernels::Portable($isa) => $body,
        }
    };
}

/// [`with_isa`], with `$body` compiled for that instruction set. What it calls must be inlined.
macro_rules! vectorised {
    ($kernels:expr, |$isa:ident| $body:expr) => {
        $crate::kernels::isa::with_isa!($kernels, |$isa| $isa.run(
            #[inline(always)]
            || $body
        ))
    };
}

pub(super) use {vectorised, with_isa};

impl Kernels {
    /// Every set that this processor has, quickest first.
    pub fn available() -> impl Iterator<Item = Self> {
        [
            #[cfg(all(target_arch = "x86_64", target_os = "linux"))]
            super::amx::Amx::detect().map(Self::Amx),
            #[cfg(target_arch = "x86_64")]
            x86::Avx512Vnni::detect().map(Self::Avx512Vnni),
            #[cfg(target_arch = "x86_64")]
            x86::AvxVnni::detect().map(Self::AvxVnni),
            #[cfg(target_arch = "x86_64")]
            x86::Avx512::detect().map(Self::Avx512),
            #[cfg(target_arch = "x86_64")]
            x86::Avx2::detect().map(Self::Avx2),
            #[cfg(target_arch = "aarch64")]
            arm::Neon::detect().map(Self::Neon),
            Some(Self::Portable(Portable)),
        ]
        .into_iter()
        .flatten()
    }

    pub fn best() -> Self {
        Self::available().next().unwrap_or(Self::Portable(Portable))
    }

    pub fn name(self) -> &'static str {
        match self {
            #[cfg(all(target_arch = "x86_64", target_os = "linux"))]
            Self::Amx(_) => "AMX",
            #[cfg(target_arch = "x86_64")]
            Self::Avx512Vnni(_) => "AVX-512 VNNI",
            #[cfg(target_arch = "x86_64")]
            Self::AvxVnni(_) => "AVX-VNNI",
            #[cfg(target_arch = "x86_64")]
            Self::Avx512(_) => "AVX-512",
            #[cfg(target_arch = "x86_64")]
            Self::Avx2(_) => "AVX2",
            #[cfg(target_arch = "aarch64")]
            Self::Neon(_) => "NEON",
            Self::Portable(_) => "portable code",
        }
    }
}
