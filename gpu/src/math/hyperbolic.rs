//! sinh, cosh and tanh, from the exponential's reduction.

use super::exp::{Q, growth, minus_one, overflow, reduce, scale};
use super::float::Float;
use super::logistic::reciprocal;
use super::pair::Pair;

/// (eᵃ + sign · e⁻ᵃ) / 2 for a ≥ 0. The even and odd parts of one polynomial give both eʳ and e⁻ʳ, with no division.
#[inline(always)]
fn half_sum<T: Float>(a: T, sign: T) -> T {
    let (n, r) = reduce(a.at_most(overflow()));
    let whole = r.rounded();
    let square = whole * whole;
    let (even, odd) = Q.even_and_odd(square);
    let (cosh_rest, sinh_rest) = (square * even, (square * whole).fma(odd, r.low));
    // The result is 2ⁿ⁻¹ · ((1 + mirror) · cosh r + (1 − mirror) · sinh r).
    let mirror = sign * T::two_to(n.min(32).wrapping_mul(-2));
    let (of_cosh, of_sinh) = (Pair::ordered_sum(T::ONE, mirror), T::ONE - mirror);
    let rest = of_cosh.high.fma(cosh_rest, of_sinh.fma(sinh_rest, of_cosh.low));
    scale(Pair::fma(of_sinh, r.high, of_cosh.high).plus(rest).rounded(), n.wrapping_sub(1))
}

#[inline(always)]
pub(super) fn sinh<T: Float>(x: T) -> T {
    half_sum(x.magnitude(), -T::ONE).with_sign_of(x)
}

#[inline(always)]
pub(super) fn cosh<T: Float>(x: T) -> T {
    half_sum(x.magnitude(), T::ONE)
}

/// −m / (2 + m), with m = e^(−2|x|) − 1.
#[inline(always)]
pub(super) fn tanh<T: Float>(x: T) -> T {
    let two = T::of(2.0);
    let (n, r) = reduce(x.magnitude().at_most(T::of(20.0)) * -two);
    let m = minus_one(growth(r), T::two_to(n), T::ONE);
    let inverse = reciprocal(two + m.high);
    let quotient = -m.high * inverse;
    // What the quotient leaves over, taken from m itself so that the rounding of 2 + m does not count.
    let excess = quotient.fma(m.high, quotient.fma(two, m.high)) + quotient.fma(m.low, m.low);
    excess.fma(-inverse, quotient).with_sign_of(x)
}
