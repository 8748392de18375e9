//! The exact remainder of a division, by long division with digits almost as wide as the significand.

use super::float::{Float, select};

#[inline(always)]
pub(super) fn fmod<T: Float>(x: T, y: T) -> T {
    let divisor = y.magnitude();
    let mut rest = select((x.magnitude() < T::INFINITY) & (divisor > T::ZERO), x.magnitude(), T::NAN);
    let normal = select(divisor < T::TINY, divisor * T::two_to(T::PRECISION), divisor);
    let significand = normal.lowered(normal.octaves_above(T::ONE));
    // One round is enough unless the quotient has more bits than a digit.
    while rest >= divisor {
        let place = rest.without_low_bits(T::PRECISION - 1) * T::two_to(2 - T::PRECISION);
        let step = (significand * place).at_least(divisor);
        // Rounding can make the digit one too large. Either way the difference is exact.
        let left = (rest / step).rounded_to_zero().fma(-step, rest);
        rest = select(left < T::ZERO, left + step, left);
    }
    rest.with_sign_of(x)
}
