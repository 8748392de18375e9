//! Ranks, by two searches in the sorted row.

use crate::device::grid;
use crate::device::memory::Global;
use crate::kernels::{Kernel, THREADS, block};
use crate::math::Divisor;

/// The addresses of dense rows of f64.
#[derive(Clone, Copy, Debug)]
#[repr(C)]
pub struct Ranking {
    pub values: u64,
    /// With NaN last.
    pub sorted: u64,
    pub ranks: u64,
    pub rows: u64,
    pub len: Divisor,
}

/// The first index below `len` that does not pass.
#[inline(always)]
fn partition_point(len: u64, passes: impl Fn(u64) -> bool) -> u64 {
    let (mut low, mut high) = (0, len);
    while low < high {
        let middle = (low + high) / 2;
        (low, high) = if passes(middle) { (middle + 1, high) } else { (low, middle) };
    }
    low
}

/// It counts from 1. Equal values share the mean of their ranks, and NaN has none.
#[inline(always)]
pub fn rank_of(value: f64, len: u64, sorted: impl Fn(u64) -> f64) -> f64 {
    let ends = partition_point(len, |i| sorted(i) < value) + partition_point(len, |i| sorted(i) <= value);
    if value.is_nan() { value } else { (ends + 1) as f64 / 2.0 }
}

#[inline(always)]
unsafe fn rank(p: &Ranking) {
    let index = block::global_index();
    let (row, col) = p.len.divide(index);
    let at = |address: u64, index: u64| Global::<f64>::at(address).offset(index as i64);
    grid::wait_for_earlier_kernels();
    if row < p.rows {
        let sorted = |i| at(p.sorted, index - col + i).read();
        at(p.ranks, index).write(rank_of(at(p.values, index).read(), p.len.value, sorted));
    }
}

pub fn kernel() -> Kernel<Ranking> {
    entry!(rank_f64(Ranking) = rank, THREADS, 4)
}
