//! f32 products on bf16 tensor cores.
//!
//! Each value is split into three bf16 parts that sum to it exactly. Of the nine products of parts, the three smallest
//! are below the result's last bit and are left out. Tensor cores truncate as they add, so they only ever sum a few
//! values of k, from zero; the running total is kept with ordinary f32 additions.

use core::ops::Range;

use super::Problem;
use super::epilogue::Layout;
use crate::device::computed_here;
use crate::device::convert::pair_to_bf16;
use crate::math::Real;

/// Both operands are multiplied by 2²⁴, which makes every part of every subnormal a normal bf16 number.
const SCALE: f32 = (1 << 24) as f32;

/// Calls `multiply` with each part of `A` and the part of `B` that it meets, smallest product first.
#[inline(always)]
pub(super) fn for_each_product(mut multiply: impl FnMut(usize, usize)) {
    multiply(2, 0);
    multiply(0, 2);
    multiply(1, 1);
    multiply(1, 0);
    multiply(0, 1);
    multiply(0, 0);
}

/// The parts of two values, largest first. Each register holds one part of both.
#[inline(always)]
pub(super) fn parts(pair: [f32; 2]) -> [u32; 3] {
    let mut rest = [pair[0] * SCALE, pair[1] * SCALE];
    core::array::from_fn(|_| {
        let bits = pair_to_bf16(rest);
        rest = [rest[0] - f32::from_bits(bits << 16), rest[1] - f32::from_bits(bits & 0xffff_0000)];
        bits
    })
}

/// Undoes the scaling of a thread's sums over `k`, the first of which is at `corner` of `C`.
///
/// A sum is not finite if it met an infinity, a NaN, or a value too large to scale. Those are computed again with plain
/// f32 arithmetic, and so come out as they would without the split.
#[inline(always)]
pub(super) unsafe fn finish<L: Layout>(sums: &mut [f32], p: &Problem, batch: u32, corner: [u32; 2], k: Range<u32>) {
    let mut probe = 0.0;
    for sum in sums.iter_mut() {
        *sum *= 1.0 / (SCALE * SCALE);
        probe += *sum;
    }
    if probe.is_finite() {
        return;
    }
    // Registers cannot be indexed at run time, so the sums file past the first one.
    for index in 0..computed_here(2 * L::PAIRS as i64) as usize {
        let mut sum = sums[0];
        if !sum.is_finite() {
            let [row, col] = L::place(index / 2);
            sum = plain(p, batch, [corner[0] + row, corner[1] + col + index as u32 % 2], k.clone());
        }
        (1..2 * L::PAIRS).for_each(|i| sums[i - 1] = sums[i]);
        sums[2 * L::PAIRS - 1] = sum;
    }
}

#[inline(always)]
unsafe fn plain(p: &Problem, batch: u32, [row, col]: [u32; 2], mut k: Range<u32>) -> f32 {
    const UNROLL: u32 = 4;
    let mut sum = 0f32;
    while row < p.c.m && col < p.c.n && k.start < k.end && !sum.is_nan() {
        // Only Hopper's kernels gather. Unrolling that would add a sixth to the time that the driver takes to compile them.
        if cfg!(any(target_feature = "sm_90a", not(target_arch = "nvptx64"))) && p.gathers {
            let [pixel, tap] = if p.a.is_k_major() { [row, k.start] } else { [k.start, row] };
            let a: f32 = p.patches.read(p.patches.pixel(batch, pixel), p.patches.tap(tap), true);
            sum = a.fma(p.b.at(batch, col, k.start).read(), sum);
            k.start += 1;
            continue;
        }
        for i in 0..UNROLL {
            let (at, wanted) = (k.start + i, k.start + i < k.end);
            let a: f32 = p.a.at(batch, row, at).read_or_zero(wanted);
            sum = a.fma(p.b.at(batch, col, at).read_or_zero(wanted), sum);
        }
        k.start += UNROLL;
    }
    sum
}
