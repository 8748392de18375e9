//! A matrix times a vector, and the dot product, which is its one-row case. Both are bound by memory: all that matters
//! is to read the matrix once, in packets, with many loads in flight.

use core::array::from_fn;
use core::ops::Range;

use super::{Matrix, Output};
use crate::device::grid;
use crate::device::memory::{Global, PACKET};
use crate::kernels::{THREADS, block};
use crate::math::{Divisor, Element, Real};
use crate::thread;

/// Loads of the matrix that a thread keeps in flight.
pub const UNROLL: usize = 4;

#[derive(Clone, Copy, Debug)]
#[repr(C)]
pub struct Gemv {
    pub a: Matrix,
    /// One row.
    pub x: Matrix,
    /// One column.
    pub c: Output,
    pub k: u64,
    /// A multiple of the packet's length.
    pub k_per_split: u64,
    pub row_blocks: Divisor,
    pub splits: Divisor,
    /// How many neighbouring threads read neighbouring addresses: a power of two.
    pub width: u32,
    /// Whether those reads are whole, aligned packets.
    pub packets: bool,
}

/// A thread's share of the work.
struct Share {
    batch: u32,
    split: u32,
    row_block: u32,
    k: Range<u64>,
    /// Its place among the `width` neighbours, and which of the block's `lines` of such neighbours it is in.
    lane: u32,
    line: u32,
    lines: u32,
}

impl Gemv {
    #[inline(always)]
    fn share(&self) -> Share {
        let (rest, row_block) = self.row_blocks.divide_small(thread::block_idx_x());
        let (batch, split) = self.splits.divide_small(rest);
        let (first, thread) = (u64::from(split) * self.k_per_split, thread::thread_idx_x());
        let (k, shift) = (first..self.k.min(first + self.k_per_split), self.width.trailing_zeros());
        let lane = thread & (self.width - 1);
        Share { batch, split, row_block, k, lane, line: thread >> shift, lines: THREADS >> shift }
    }
}

/// The sum of the products of every `step`-th unit `V` in `units`. `a` and `x` come with their strides in such units.
#[inline(always)]
unsafe fn dot<T: Element, V: Copy + AsRef<[T]>>(
    [a, x]: [(Global<V>, i64); 2],
    mut units: Range<u32>,
    step: u32,
) -> T::Wide {
    let mut sums = [T::Wide::ZERO; UNROLL];
    while units.start < units.end {
        let pairs: [[V; 2]; UNROLL] = from_fn(|i| {
            let unit = units.start + i as u32 * step;
            let (at, wanted) = (i64::from(unit), unit < units.end);
            [a.0.offset(at * a.1).stream_or_zero(wanted), x.0.offset(at * x.1).read_or_zero(wanted)]
        });
        for (sum, [a, x]) in sums.iter_mut().zip(&pairs) {
            *sum = a.as_ref().iter().zip(x.as_ref()).fold(*sum, |sum, (a, x)| a.widen().fma(x.widen(), sum));
        }
        units.start += UNROLL as u32 * step;
    }
    (sums[0] + sums[1]) + (sums[2] + sums[3])
}

/// For a matrix whose rows are contiguous: a line of threads takes a row.
#[inline(always)]
unsafe fn by_rows<T: Element>(p: &Gemv) {
    let Share { batch, split, row_block, k, lane, line, lines } = p.share();
    let (row, lanes) = (row_block * lines + line, PACKET / size_of::<T>() as u32);
    let len = if row < p.c.m { (k.end - k.start) as u32 } else { 0 };
    let (a, x) = (p.a.at::<T>(batch, row, k.start), p.x.at::<T>(batch, 0, k.start));
    let packets = if p.packets { len / lanes } else { 0 };
    grid::wait_for_earlier_kernels();
    let most = dot::<T, T::Packet>([(a.cast(), 1), (x.cast(), 1)], lane..packets, p.width);
    let strided = [(a.cast(), p.a.col_stride), (x.cast(), p.x.col_stride)];
    let rest = dot::<T, [T; 1]>(strided, packets * lanes + lane..len, p.width);
    let sum = block::combine(most + rest, 1..p.width, |a, b| a + b);
    if lane == 0 && row < p.c.m {
        p.c.put::<T>(batch, split, [row, 0], sum);
    }
}

/// A thread takes the rows of one unit `V`, and the block's lines share out the columns.
#[inline(always)]
unsafe fn add_columns<T: Element, V: Copy + AsRef<[T]>>(p: &Gemv) {
    let Share { batch, split, row_block, k, lane, line, lines } = p.share();
    let lanes = size_of::<V>() / size_of::<T>();
    let row = (row_block * p.width + lane) * lanes as u32;
    let mut cols = line..if row < p.c.m { (k.end - k.start) as u32 } else { 0 };
    let (a, x) = (p.a.at::<T>(batch, row, k.start), p.x.at::<T>(batch, 0, k.start));
    let mut sums = [T::Wide::ZERO; PACKET as usize / 2];
    while cols.start < cols.end {
        let pairs: [(V, T); UNROLL] = from_fn(|i| {
            let col = cols.start + i as u32 * lines;
            let (at, wanted) = (i64::from(col), col < cols.end);
            (
                a.offset(at * p.a.col_stride).cast().stream_or_zero(wanted),
                x.offset(at * p.x.col_stride).read_or_zero(wanted),
            )
        });
        for (a, x) in &pairs {
            (0..lanes).for_each(|i| sums[i] = a.as_ref()[i].widen().fma(x.widen(), sums[i]));
        }
        cols.start += UNROLL as u32 * lines;
    }
    for (i, &sum) in sums[..lanes].iter().enumerate() {
        let sum = block::combine(sum, p.width..THREADS, |a, b| a + b);
        // Each of the rows goes to another line, so that the stores run side by side.
        if line == i as u32 & (lines - 1) && row < p.c.m {
            p.c.put::<T>(batch, split, [row + i as u32, 0], sum);
        }
    }
}

/// For a matrix whose columns are contiguous.
#[inline(always)]
unsafe fn by_columns<T: Element>(p: &Gemv) {
    grid::wait_for_earlier_kernels();
    if p.packets { add_columns::<T, T::Packet>(p) } else { add_columns::<T, [T; 1]>(p) }
}

entry_per_dtype! {
    rows_kernel(Gemv) = by_rows: gemv_rows_f16, gemv_rows_bf16, gemv_rows_f32, gemv_rows_f64
}

entry_per_dtype! {
    columns_kernel(Gemv) = by_columns: gemv_columns_f16, gemv_columns_bf16, gemv_columns_f32, gemv_columns_f64
}
