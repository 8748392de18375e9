//! The length of a vector of two values.

use super::float::{Float, select};

#[inline(always)]
pub(super) fn hypot<T: Float>(x: T, y: T) -> T {
    let (x, y) = (x.magnitude(), y.magnitude());
    let (small, large) = (select(x > y, y, x), select(x > y, x, y));
    // A power of two brings the larger value to where its square neither overflows nor underflows.
    let limit = if T::IS_SINGLE { 50 } else { 350 };
    let n = select(large > T::two_to(limit), -2 * limit, select(large < T::two_to(-limit), 2 * limit, 0));
    let (small, large) = (small * T::two_to(n), large * T::two_to(n));
    let length = large.fma(large, small * small).root() * T::two_to(-n);
    select((x == T::INFINITY) | (y == T::INFINITY), T::INFINITY, length)
}
