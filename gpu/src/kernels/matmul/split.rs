//! f32 products on 16-bit tensor cores.
//!
//! With three `PARTS`, each value is split into bf16 numbers that sum to it exactly. Of the nine products of parts, the three
//! smallest are below the result's last bit, which leaves six.
//!
//! With two, each row is scaled to the top of f16's range, and split into f16 numbers that hold 22 bits or more (Ootomo and
//! Yokota, 2022). That takes three products, and a [survey](super::survey) to say where it is enough.
//!
//! Tensor cores truncate as they add, so they only ever sum a few values of k, from zero. The running total is kept with ordinary
//! f32 additions.

use core::array::from_fn;
use core::ops::Range;

use super::Problem;
#[cfg(any(target_feature = "sm_90a", not(target_arch = "nvptx64")))]
use super::gate::{Gate, OCTAVE};
use crate::device::computed_here;
use crate::device::convert::{f16_to_f32, pair_to_bf16, pair_to_f16};
use crate::device::memory::Global;
use crate::math::Real;
use crate::warp;

/// For three parts both operands are multiplied by 2²⁴, which makes every part of every subnormal a normal bf16 number.
pub(super) const SCALE: f32 = (1 << 24) as f32;

/// For two parts: the scale of the survey's row with this `index`, and its reciprocal.
#[cfg(any(target_feature = "sm_90a", not(target_arch = "nvptx64")))]
#[inline(always)]
pub(super) unsafe fn scales_of(gate: &Gate, index: u32) -> [f32; 2] {
    let exponent = gate.row(index).read().exponent_for(15 * OCTAVE);
    [exponent, -exponent].map(|exponent| f32::from_bits(((127 + exponent) as u32) << 23))
}

/// Calls `multiply` with each part of `A` and the part of `B` that it meets, smallest product first.
#[inline(always)]
pub(super) fn for_each_product<const PARTS: usize>(mut multiply: impl FnMut(usize, usize)) {
    if PARTS == 3 {
        multiply(2, 0);
        multiply(0, 2);
        multiply(1, 1);
    }
    multiply(1, 0);
    multiply(0, 1);
    multiply(0, 0);
}

/// The parts of two values times `scale`, largest first. Each register holds one part of both.
#[inline(always)]
pub(super) fn parts<const PARTS: usize>(pair: [f32; 2], scale: f32) -> [u32; PARTS] {
    let mut rest = [pair[0] * scale, pair[1] * scale];
    from_fn(|_| {
        let bits = if PARTS == 3 { pair_to_bf16(rest) } else { pair_to_f16(rest) };
        let taken = match PARTS {
            3 => [f32::from_bits(bits << 16), f32::from_bits(bits & 0xffff_0000)],
            _ => [f16_to_f32(bits as u16), f16_to_f32((bits >> 16) as u16)],
        };
        rest = [rest[0] - taken[0], rest[1] - taken[1]];
        bits
    })
}

/// Where a thread's sums lie. They go by block of eight columns, then by `ROWS` rows that are eight apart, and then come in pairs of
/// neighbours.
#[derive(Clone, Copy)]
pub(super) struct Share<'a, const ROWS: usize> {
    pub problem: &'a Problem,
    pub batch: u32,
    /// The row and the column of the first in `C`.
    pub corner: [u32; 2],
}

impl<const ROWS: usize> Share<'_, ROWS> {
    #[inline(always)]
    fn row(&self, own_row: usize) -> u32 {
        self.corner[0] + 8 * own_row as u32
    }

    #[inline(always)]
    fn col(&self, own_col: usize) -> u32 {
        self.corner[1] + (own_col / 2 * 8 + own_col % 2) as u32
    }

    #[inline(always)]
    fn index(own_row: usize, own_col: usize) -> usize {
        2 * (own_col / 2 * ROWS + own_row) + own_col % 2
    }

    /// For two parts: each row's scale and its reciprocal.
    #[cfg(any(target_feature = "sm_90a", not(target_arch = "nvptx64")))]
    #[inline(always)]
    pub unsafe fn row_scales(&self) -> [[f32; 2]; ROWS] {
        from_fn(|row| scales_of(&self.problem.gate, self.row(row).min(self.problem.c.m - 1)))
    }

    /// Undoes the scaling for two parts.
    #[cfg(any(target_feature = "sm_90a", not(target_arch = "nvptx64")))]
    #[inline(always)]
    pub unsafe fn finish_three_products(&self, sums: &mut [f32]) {
        let Problem { gate, c, .. } = self.problem;
        let of_rows = self.row_scales();
        for col in 0..sums.len() / ROWS {
            let [_, of_col] = scales_of(gate, c.m + self.col(col).min(c.n - 1));
            for row in 0..ROWS {
                sums[Self::index(row, col)] *= of_rows[row][1] * of_col;
            }
        }
    }

    /// Undoes the scaling for three parts, of `LEN` sums over `k`.
    ///
    /// A sum is not finite if it met an infinity, a NaN, or a value too large to scale. Those are computed again with plain
    /// f32 arithmetic, and so come out as they would without the split. The whole warp must call it.
    #[inline(always)]
    pub unsafe fn finish_six_products<const LEN: usize>(&self, sums: &mut [f32], k: Range<u32>) {
        let mut probe = 0.0;
        for sum in sums.iter_mut() {
            *sum *= 1.0 / (SCALE * SCALE);
            probe += *sum;
        }
        if warp::any(!probe.is_finite()) {
            let plain = self.plain_sums::<LEN>(k);
            (0..LEN).for_each(|i| sums[i] = if sums[i].is_finite() { sums[i] } else { plain[i] });
        }
    }

    /// All the warp's sums at once, straight from global memory. Each four lanes load four values of k of the same rows and
    /// columns, and the lanes then pass them round.
    #[inline(always)]
    unsafe fn plain_sums<const LEN: usize>(&self, k: Range<u32>) -> [f32; LEN] {
        const QUAD: u32 = 4;
        const MOST_BLOCKS: usize = 16;
        let p = self.problem;
        let lane = warp::lane_id();
        let own_col = self.col(0) - lane % QUAD * 2 + lane / QUAD;
        let mut sums = [0f32; LEN];
        let mut first = k.start;
        while first < k.end {
            let own_k = first + lane % QUAD;
            let mut of_a = [0f32; ROWS];
            unrolled!(ROWS, |row| of_a[row] = self.value_of_a(self.row(row), own_k, own_k < k.end));
            // Otherwise each column's address would take registers throughout the loop.
            let stride = computed_here(8 * p.b.row_stride);
            let cols = if own_k < k.end { p.c.n.saturating_sub(own_col) } else { 0 };
            let source: Global<f32> = p.b.at(self.batch, own_col, own_k);
            let mut of_b = [0f32; MOST_BLOCKS];
            #[expect(clippy::needless_range_loop, reason = "a range is sure to be unrolled")]
            for block in 0..LEN / ROWS / 2 {
                of_b[block] = source.offset(block as i64 * stride).read_or_zero(8 * (block as u32) < cols);
            }
            for turn in 0..computed_here(QUAD.into()) as u32 {
                let a: [f32; ROWS] = from_fn(|row| warp::shuffle(of_a[row], lane / QUAD * QUAD + turn));
                for col in 0..LEN / ROWS {
                    let b = warp::shuffle(of_b[col / 2], (lane % QUAD * 2 + col as u32 % 2) * QUAD + turn);
                    for row in 0..ROWS {
                        sums[Self::index(row, col)] = a[row].fma(b, sums[Self::index(row, col)]);
                    }
                }
            }
            first += QUAD;
        }
        sums
    }

    /// It is zero past the last row, and unless it is `wanted`.
    #[inline(always)]
    unsafe fn value_of_a(&self, row: u32, k: u32, wanted: bool) -> f32 {
        let p = self.problem;
        let row = computed_here(row.into()) as u32;
        if p.gathers {
            let [pixel, tap] = if p.a.is_k_major() { [row, k] } else { [k, row] };
            return p.patches.read(p.patches.pixel(self.batch, pixel), p.patches.tap(tap), wanted & (row < p.c.m));
        }
        p.a.at(self.batch, row, k).read_or_zero(wanted & (row < p.c.m))
    }
}
