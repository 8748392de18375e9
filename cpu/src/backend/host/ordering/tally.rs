//! Counts of values by bin, or sums of their weights. Weights are added in order, in f64.

use std::ops::Range;
use std::slice;

use ironwarp_gpu::kernels::ordering::bins::Locator;
use ironwarp_gpu::kernels::ordering::tally::Tally;
use ironwarp_gpu::math::{DType, Real, Scalar, cast};
use parking_lot::Mutex;

use crate::Result;
use crate::backend::host::each_task;

/// The values whose bins are found at once.
const CHUNK: usize = 1 << 10;
/// The values of one thread's task.
const TASK: usize = 1 << 18;
/// With more bins than this, a task's own counts would cost more than its values do.
const MAX_PRIVATE_BINS: usize = TASK / 8;

/// Writes the bin of each value from the index `first` on. A value that is in none gets the number of bins.
type FindBins = unsafe fn(&Tally, usize, &mut [u32]);

/// # Safety
/// The tally must have these values, of type `From`, and edges of type `T`.
unsafe fn by_edges<From: Scalar, T: Real>(p: &Tally, first: usize, bins: &mut [u32]) {
    // SAFETY: the caller vouches for them.
    let values = unsafe { slice::from_raw_parts((p.values as *const From).add(first), bins.len()) };
    // SAFETY: as above.
    let edges = unsafe { slice::from_raw_parts(p.edges.address as *const T, p.bins as usize + 1) };
    let edge = |index: u32| edges[index as usize];
    let locator = Locator::new(&p.edges, p.bins, edge);
    bins.iter_mut().zip(values).for_each(|(bin, &value)| *bin = locator.bin(cast(value), edge));
}

/// # Safety
/// The tally must have these values, of type `From`.
unsafe fn by_index<From: Scalar>(p: &Tally, first: usize, bins: &mut [u32]) {
    // SAFETY: the caller vouches for them.
    let values = unsafe { slice::from_raw_parts((p.values as *const From).add(first), bins.len()) };
    for (bin, &value) in bins.iter_mut().zip(values) {
        *bin = (cast::<From, i64>(value).wrapping_sub(p.first_value) as u64).min(p.bins.into()) as u32;
    }
}

/// Calls `visit` with the index and the bin of each value of a `range`.
///
/// # Safety
/// The range must be within the values, and `find` must suit their dtype.
unsafe fn each_bin(p: &Tally, find: FindBins, range: Range<usize>, mut visit: impl FnMut(usize, usize)) {
    let mut chunk = [0; CHUNK];
    for first in range.clone().step_by(CHUNK) {
        let bins = &mut chunk[..CHUNK.min(range.end - first)];
        // SAFETY: passed on.
        unsafe { find(p, first, bins) };
        bins.iter().enumerate().for_each(|(offset, &bin)| visit(first + offset, bin as usize));
    }
}

/// # Safety
/// As for [`tally`], with weights of type `W`.
unsafe fn sum_weights<W: Real>(p: &Tally, find: FindBins) {
    // SAFETY: the caller vouches for all of it.
    unsafe {
        let weights = slice::from_raw_parts(p.weights.address as *const W, p.len as usize);
        let sums = slice::from_raw_parts_mut(p.totals as *mut f64, p.bins as usize);
        each_bin(p, find, 0..weights.len(), |index, bin| {
            if let Some(sum) = sums.get_mut(bin) {
                *sum += weights[index].to_f64();
            }
        });
    }
}

/// # Safety
/// As for [`tally`].
unsafe fn count(p: &Tally, find: FindBins) -> Result<()> {
    let len = p.len as usize;
    let count_into = |counts: &mut [i64], range: Range<usize>| {
        let count = |_, bin: usize| counts.get_mut(bin).into_iter().for_each(|count| *count += 1);
        // SAFETY: the callers below give ranges of the values.
        unsafe { each_bin(p, find, range, count) }
    };
    // SAFETY: the caller vouches for it.
    let totals = unsafe { slice::from_raw_parts_mut(p.totals as *mut i64, p.bins as usize) };
    if len <= TASK || totals.len() > MAX_PRIVATE_BINS {
        count_into(totals, 0..len);
        return Ok(());
    }
    let totals = Mutex::new(totals);
    each_task(len.div_ceil(TASK), |task| {
        let mut own = vec![0; p.bins as usize];
        count_into(&mut own, task * TASK..len.min((task + 1) * TASK));
        totals.lock().iter_mut().zip(own).for_each(|(total, count)| *total += count);
    })
}

/// # Safety
/// The values, the edges and the weights must be live host memory that no other thread writes to, and the totals such that no
/// other uses.
pub(in crate::backend) unsafe fn tally(p: &Tally, edges: Option<DType>) -> Result<()> {
    let find: FindBins = match (edges, p.dtype) {
        (None, DType::U8) => by_index::<u8>,
        (None, DType::I32) => by_index::<i32>,
        (None, DType::I64) => by_index::<i64>,
        (Some(DType::F32), DType::F32) => by_edges::<f32, f32>,
        (Some(DType::F64), DType::F32) => by_edges::<f32, f64>,
        (Some(DType::F64), DType::F64) => by_edges::<f64, f64>,
        (Some(DType::F64), DType::I32) => by_edges::<i32, f64>,
        (Some(DType::F64), DType::I64) => by_edges::<i64, f64>,
        (_, other) => unreachable!("{other} is converted before it is tallied"),
    };
    // SAFETY: passed on, and `find` suits the dtypes.
    unsafe {
        if p.weights.address == 0 {
            return count(p, find);
        }
        if p.weights.is_f64 { sum_weights::<f64>(p, find) } else { sum_weights::<f32>(p, find) }
    }
    Ok(())
}
