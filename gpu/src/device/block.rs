//! Reductions over the threads of a block, of any size and shape.
//!
//! Every thread of the block must make the same call, as for a barrier, and each gets the result. Values are joined in
//! one order on every device and in every run.

use core::ops::Add;

use bytemuck::Pod;

use super::{thread, warp};

/// Joins the threads' values in the order of the threads. `join` must be associative. It takes 32 values of static
/// shared memory for each type.
#[inline(always)]
#[track_caller]
pub fn reduce<T: Pod>(value: T, join: impl Fn(T, T) -> T) -> T {
    let (totals, own) = (crate::shared_array![T; 32], warp::reduce(value, &join));
    if warp::lane_id() == 0 {
        totals.set(thread::index_in_block() / 32 % 32, own);
    }
    thread::sync_threads();
    let mut total = totals.get(0);
    for warp in 1..thread::block_size().div_ceil(32) {
        total = join(total, totals.get(warp % 32));
    }
    thread::sync_threads();
    total
}

/// The sum of the threads' values.
#[inline(always)]
#[track_caller]
pub fn sum<T: Pod + Add<Output = T>>(value: T) -> T {
    reduce(value, T::add)
}

/// The largest of the threads' values, or NaN if one is.
#[inline(always)]
#[track_caller]
pub fn max<T: Pod + PartialOrd>(value: T) -> T {
    reduce(value, |a, b| if b > a || b.partial_cmp(&b).is_none() { b } else { a })
}

/// The smallest of the threads' values, or NaN if one is.
#[inline(always)]
#[track_caller]
pub fn min<T: Pod + PartialOrd>(value: T) -> T {
    reduce(value, |a, b| if b < a || b.partial_cmp(&b).is_none() { b } else { a })
}
