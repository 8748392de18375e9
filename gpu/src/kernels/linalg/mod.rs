//! The parts of factorisations that are not matrix products: narrow panels, small matrices, and the merges of divide and conquer.
//!
//! Every kernel works on a stack of matrices, in f32, f64 or one of the two complex types.

/// Defines `$lookup`, a function from a dtype to the instance of the generic kernel `$body` for it. `$blocks` are the blocks that
/// a multiprocessor's registers must hold, for elements of 4, 8 and 16 bytes. Without them it is one.
macro_rules! entry_per_field {
    ($lookup:ident($P:ty) = $body:ident, $threads:expr; $($name:ident),*) => {
        entry_per_field!($lookup($P) = $body, $threads, [1, 1, 1]; $($name),*);
    };
    ($lookup:ident($P:ty) = $body:ident, $threads:expr, $blocks:expr; $f32:ident, $f64:ident $(, $c64:ident, $c128:ident)?) => {
        pub fn $lookup(dtype: $crate::math::DType) -> $crate::kernels::Kernel<$P> {
            use $crate::math::DType;
            match dtype {
                DType::F32 => entry!($f32($P) = $body::<f32>, $threads, $blocks[0]),
                DType::F64 => entry!($f64($P) = $body::<f64>, $threads, $blocks[1]),
                $(
                    DType::Complex64 => entry!($c64($P) = $body::<$crate::math::complex::Complex<f32>>, $threads, $blocks[1]),
                    DType::Complex128 => entry!($c128($P) = $body::<$crate::math::complex::Complex<f64>>, $threads, $blocks[2]),
                )?
                _ => unreachable!("there is no such kernel for {dtype}"),
            }
        }
    };
}

pub mod cholesky;
pub mod field;
pub mod jacobi;
pub mod lu;
pub mod merge;
pub mod panel;
pub mod qr;
pub mod small_eigen;
pub mod small_lu;
pub mod triangular;
pub mod tridiagonal;

use core::ops::Range;

use self::field::Field;
use super::WARP;
use super::block::partners;

/// The sum of the values of each `lanes` neighbouring lanes, a power of two. All of them get the same bits.
///
/// # Safety
/// The whole warp must call it.
#[inline(always)]
unsafe fn sum_of_lanes<T: Field>(mut value: T, lanes: u32) -> T {
    let mut distance = 1;
    while distance < lanes {
        value = value.plus(partners(value, distance));
        distance *= 2;
    }
    value
}

/// The sum of all the lanes' values.
///
/// # Safety
/// The whole warp must call it.
#[inline(always)]
unsafe fn warp_sum<T: Field>(value: T) -> T {
    sum_of_lanes(value, WARP)
}

/// The `value` of one lane.
#[inline(always)]
fn of_lane<T: Field>(value: T, lane: u32) -> T {
    let re = crate::warp::shuffle(value.re(), lane);
    let im = if T::IS_COMPLEX { crate::warp::shuffle(value.im(), lane) } else { value.im() };
    T::new(re, im)
}

/// The rising order of values with their indices. The indices decide between equal values, and between NaNs.
#[inline(always)]
fn comes_before<R: PartialOrd>(first: (R, u32), second: (R, u32)) -> bool {
    let is_larger = first.0 > second.0;
    (first.0 < second.0) | (!is_larger & (first.1 < second.1))
}

/// Every `step`-th number of a range. Unlike `step_by`, it needs no division when the step is not a constant.
#[inline(always)]
fn strided(range: Range<u32>, step: u32) -> impl Iterator<Item = u32> {
    let mut next = range.start;
    core::iter::from_fn(move || {
        let current = next;
        next = next.wrapping_add(step);
        (current < range.end).then_some(current)
    })
}
