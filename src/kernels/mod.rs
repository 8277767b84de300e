//! Fast arithmetic on the CPU, over plain slices. Each kernel is written once, over [`isa::Isa`], and
//! is compiled for every instruction set; [`Kernels`] chooses among them at run time.

#[cfg(all(target_arch = "x86_64", target_os = "linux"))]
mod amx;
mod attention;
mod float;
mod int8;
mod isa;
mod peak;
mod quantise;
#[cfg(test)]
mod tests;
mod training;

use bytemuck::{Pod, Zeroable};

pub use attention::{Heads, Sight};
pub use int8::Product;
pub use isa::Kernels;
pub use peak::Peak;
pub use quantise::QuantisedRows;

/// Every kernel works on this many values at once, in however many registers that takes. So sums
/// are made in the same order on every processor.
const LANES: usize = 16;

/// Work on fewer values than this is not worth handing to another thread.
const VALUES_PER_TASK: usize = 8192;

/// One cache line, the unit of packed weights and of aligned buffers.
#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C, align(64))]
pub struct Line([u8; 64]);

fn rows_per_task(width: usize) -> usize {
    VALUES_PER_TASK.div_ceil(width)
}
