//! The matrix product on Intel's AMX tiles. Sixteen lines of a panel are one tile as they stand, and the
//! result has the same bits as from any other instruction set.

use std::arch::asm;
use std::cell::RefCell;
use std::ops::Range;

use super::int8::{Place, Product, Shared};
use super::isa::Isa;
use super::isa::x86::Avx512Vnni;
use super::quantise::{HEADER_LINES, QuantisedRows};
use super::{LANES, Line};

/// A tile costs the same however few of its sixteen rows are used.
pub const FEWEST_ROWS: usize = 4;

/// Palette 1, with eight tiles of sixteen lines.
static LAYOUT: Line = {
    let (mut bytes, mut tile) = ([0; 64], 0);
    bytes[0] = 1;
    while tile < 8 {
        (bytes[16 + 2 * tile], bytes[48 + tile]) = (64, 16);
        tile += 1;
    }
    Line(bytes)
};

type Tile = [Line; LANES];

thread_local! {
    /// A task's activations as tiles, and the sums of each group.
    static SCRATCH: RefCell<(Vec<Tile>, Vec<Tile>)> = RefCell::default();
}

/// Proves that the processor has the tiles, and that this process may use them.
#[derive(Clone, Copy, Debug)]
pub struct Amx(pub Avx512Vnni);

impl Amx {
    pub fn detect() -> Option<Self> {
        const AMX_INT8: u32 = 1 << 25;
        const ARCH_REQ_XCOMP_PERM: libc::c_long = 0x1023;
        const XFEATURE_XTILEDATA: libc::c_long = 18;
        let vectors = Avx512Vnni::detect().filter(|_| std::arch::x86_64::__cpuid_count(7, 0).edx & AMX_INT8 != 0)?;
        // SAFETY: it takes no pointer. Linux keeps the tiles of only those processes that ask.
        let allowed = unsafe { libc::syscall(libc::SYS_arch_prctl, ARCH_REQ_XCOMP_PERM, XFEATURE_XTILEDATA) } == 0;
        allowed.then_some(Self(vectors))
    }

    #[inline(always)]
    fn with_tiles(self, work: impl FnOnce()) {
        // SAFETY: `self` proves that the instruction exists, and the layout is a valid one.
        unsafe { asm!("ldtilecfg [{}]", in(reg) &LAYOUT, options(nostack, readonly)) };
        self.0.run(work);
        // SAFETY: as above. Released tiles are not saved at every switch of threads.
        unsafe { asm!("tilerelease", options(nostack, nomem)) };
    }

    pub(super) fn rectangle(self, product: &Product, rows: Range<usize>, panels: Range<usize>, result: &Shared) {
        let (x, lines) = (product.x, product.x.grouping.panel_lines());
        SCRATCH.with_borrow_mut(|(tiles, sums)| {
            let across = lay_out(x, &rows, tiles);
            sums.resize(x.grouping.count, bytemuck::Zeroable::zeroed());
            let pace = LANES.div_ceil(rows.len().div_ceil(LANES));
            self.with_tiles(
                #[inline(always)]
                || {
                    for index in panels {
                        let panel = &product.weights[index * lines..][..lines];
                        let (start, mut ahead) = (product.start(index), panel.as_ptr_range().end);
                        for (first, tiles) in rows.clone().step_by(LANES).zip(tiles.chunks(across)) {
                            self.sum_groups(x, tiles, panel, sums, (&mut ahead, pace));
                            let count = (rows.end - first).min(LANES);
                            let totals = scale(x, first..first + count, panel, sums, start);
                            Place::new(product, result, first, index).write(&totals[..count]);
                        }
                    }
                },
            );
        });
    }

    /// The exact sums of each group, for sixteen rows by one panel. Meanwhile it fetches a share of the next panel.
    #[inline(always)]
    fn sum_groups(
        self,
        x: &QuantisedRows,
        tiles: &[Tile],
        panel: &[Line],
        sums: &mut [Tile],
        (ahead, pace): (&mut *const Line, usize),
    ) {
        for ((index, group), sums) in x.grouping.groups().enumerate().zip(sums) {
            let lines = &panel[group.start / 4 + HEADER_LINES * index..][..HEADER_LINES + group.len() / 4];
            // SAFETY: the tiles are set up, and with no stride it reads that one line for every row.
            unsafe {
                asm!("tileloadd tmm0, [{} + {}]", in(reg) &lines[1], in(reg) 0_usize, options(nostack, readonly))
            };
            for (weights, tile) in lines[HEADER_LINES..].as_chunks::<LANES>().0.iter().zip(&tiles[group.start / 64..]) {
                // SAFETY: the tiles are set up, and each load reads the sixteen lines behind its reference.
                unsafe {
                    asm!(
                        "tileloaddt1 tmm1, [{tile} + {stride}]",
                        "tileloadd tmm2, [{weights} + {stride}]",
                        "tdpbusd tmm0, tmm1, tmm2",
                        tile = in(reg) tile,
                        weights = in(reg) weights,
                        stride = in(reg) size_of::<Line>(),
                        options(nostack, readonly),
                    );
                }
                (0..pace).for_each(|line| self.0.prefetch(ahead.wrapping_add(line)));
                *ahead = ahead.wrapping_add(pace);
            }
            // SAFETY: the tiles are set up, and it writes the sixteen lines of `sums`.
            unsafe { asm!("tilestored [{} + {}], tmm0", in(reg) sums, in(reg) size_of::<Line>(), options(nostack)) };
        }
    }

    /// The tile product alone, for [`super::Peak`]. Returns the operations done.
    pub(super) fn spin(self, rounds: usize) -> usize {
        self.with_tiles(|| {
            for _ in 0..rounds {
                // SAFETY: the tiles are set up, and no memory is touched.
                unsafe { asm!("tdpbusd tmm0, tmm2, tmm3", "tdpbusd tmm1, tmm4, tmm5", options(nostack, nomem)) };
            }
        });
        rounds * 2 * LANES * 2 * size_of::<Tile>()
    }
}

/// Copies `rows` so that each tile is contiguous and aligned. Returns how many tiles go across a row.
fn lay_out(x: &QuantisedRows, rows: &Range<usize>, tiles: &mut Vec<Tile>) -> usize {
    let across = x.grouping.padded / size_of::<Line>();
    tiles.resize(rows.len().div_ceil(LANES) * across, bytemuck::Zeroable::zeroed());
    let pieces = &x.words.as_chunks::<LANES>().0[rows.start * across..rows.end * across];
    for (row, pieces) in pieces.chunks(across).enumerate() {
        for (tile, piece) in tiles[row / LANES * across..].iter_mut().zip(pieces) {
            tile[row % LANES] = bytemuck::cast(*piece);
        }
    }
    across
}

/// Rows of the result past `rows` mean nothing.
#[inline(always)]
fn scale(
    x: &QuantisedRows,
    rows: Range<usize>,
    panel: &[Line],
    sums: &[Tile],
    start: [f32; LANES],
) -> [[f32; LANES]; LANES] {
    let (count, mut totals) = (x.grouping.count, [start; LANES]);
    for ((index, group), sums) in x.grouping.groups().enumerate().zip(sums) {
        let steps: [f32; LANES] = bytemuck::cast(panel[group.start / 4 + HEADER_LINES * index]);
        for (row, totals) in rows.clone().zip(&mut totals) {
            let (sums, scale): ([i32; LANES], _) =
                (bytemuck::cast(sums[row - rows.start]), x.scales[row * count + index]);
            for lane in 0..LANES {
                totals[lane] = (sums[lane] as f32).mul_add(steps[lane] * scale, totals[lane]);
            }
        }
    }
    totals
}
