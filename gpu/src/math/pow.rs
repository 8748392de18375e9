//! xʸ = e^(y · ln x). The exponential turns an absolute error into a relative one, so the product needs ten more bits
//! than the result: f32 works in f64, and f64 in pairs.

use super::Real;
use super::exp::{exp, growth, ln2, overflow, reduce, scale, underflow};
use super::fit::horner;
use super::float::{Float, select};
use super::log::{Logarithm, add_multiple, log, with_limits};
use super::pair::Pair;

/// 2 atanh(w / 2) = w + w³/12 + w⁵ · p(w²), for w² in [0, 0.118].
const P: [f64; 8] = [
    2.291_418_114_215_161_8e-7,
    8.904_910_856_124_616e-7,
    4.069_966_068_839_068_4e-6,
    1.877_997_194_316_134_8e-5,
    8.877_841_273_040_032e-5,
    4.340_277_776_771_462_3e-4,
    2.232_142_857_144_300_3e-3,
    1.249_999_999_999_999_2e-2,
];

/// ln x to about 64 bits, for a positive, finite x.
#[inline(always)]
fn long_log(x: f64) -> Pair<f64> {
    let Logarithm { k, w } = Logarithm::of(x);
    let square = w.times(w);
    let factor = Pair::fma(square.high, horner(square.high, P), 1.0 / 12.0);
    // What 1/12 lost to rounding, and the slope of the factor times the low part of the square.
    let factor = factor.plus(square.low.fma(1.0 / 80.0, 4.625_929_269_271_485e-18));
    let rest = square.times(w).times(factor);
    add_multiple(Pair::ordered_sum(w.high, rest.high).plus(w.low + rest.low), k, ln2()).normalised()
}

/// aʸ for a ≥ 0.
#[inline(always)]
fn unsigned(a: f64, y: f64) -> f64 {
    let log = long_log(a);
    let Pair { high, low } = Pair::product(y, with_limits(a, log.high));
    let low = select(high.abs() < -underflow::<f64>(), y.fma(log.low, low), 0.0);
    let (n, r) = reduce(high.at_least(underflow()).at_most(overflow()));
    scale(1.0 + growth(r.plus(low)).rounded(), n)
}

#[inline(always)]
pub(super) fn pow<T: Float>(x: T, y: T) -> T {
    let a = x.magnitude();
    let size = if T::IS_SINGLE { exp(y.to_f64() * log(a.to_f64())) } else { unsigned(a.to_f64(), y.to_f64()) };
    let size = select((a == T::ONE) | (y == T::ZERO), T::ONE, T::from_f64(size));
    // An infinite y counts as an even integer, and NaN as a fraction.
    let (is_whole, half) = (y.rounded_to_zero() == y, y * T::of(0.5));
    let is_odd = is_whole & (half.rounded_to_zero() != half);
    select((x < T::ZERO) & (a < T::INFINITY) & !is_whole, T::NAN, size.negated_if(x.has_sign_bit() & is_odd))
}
