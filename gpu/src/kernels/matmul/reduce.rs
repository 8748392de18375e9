//! Finishes a product that was split along k: adds the partial sums, always in the same order.

use super::Output;
use crate::device::grid;
use crate::kernels::{THREADS, block};
use crate::math::{Divisor, Element, Real};
use crate::thread;

/// Loads that a thread keeps in flight.
pub const UNROLL: u32 = 8;

#[derive(Clone, Copy, Debug)]
#[repr(C)]
pub struct Reduce {
    pub partials: Output,
    pub c: Output,
    pub m: Divisor,
    pub n: Divisor,
    /// The elements of all batches.
    pub elements: u64,
    pub splits: u32,
    /// The elements per block, a power of two. The rest of the block's threads share out their parts.
    pub width: u32,
}

#[inline(always)]
unsafe fn reduce<T: Element>(p: &Reduce) {
    let (thread, shift) = (thread::thread_idx_x(), p.width.trailing_zeros());
    let element = u64::from(thread::block_idx_x()) << shift | u64::from(thread & (p.width - 1));
    let (rest, col) = p.n.divide(element);
    let (batch, row) = p.m.divide(rest);
    let first = p.partials.matrix.at::<T::Wide>(batch as u32, row as u32, col);
    let (mut split, team, mut sum) = (thread >> shift, THREADS >> shift, T::Wide::ZERO);
    grid::wait_for_earlier_kernels();
    while split < p.splits && element < p.elements {
        let parts: [T::Wide; UNROLL as usize] = core::array::from_fn(|i| {
            let split = split + i as u32 * team;
            first.offset(i64::from(split) * p.partials.split_stride).stream_or_zero(split < p.splits)
        });
        sum = sum + parts.into_iter().fold(T::Wide::ZERO, |a, b| a + b);
        split += UNROLL * team;
    }
    let sum = block::combine(sum, p.width..THREADS, |a, b| a + b);
    if thread < p.width && element < p.elements {
        p.c.put::<T>(batch as u32, 0, [row as u32, col as u32], sum);
    }
}

entry_per_dtype! {
    kernel(Reduce) = reduce: reduce_f16, reduce_bf16, reduce_f32, reduce_f64
}
