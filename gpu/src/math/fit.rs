//! Polynomials that stand in for functions.
//!
//! Unless its file says otherwise, a fit is the minimax polynomial on the stated interval, found by the Remez exchange
//! in 260-bit arithmetic, and weighted so that the error of the whole function is level. Its three lowest coefficients
//! were rounded one at a time, with the others fitted again after each.

use super::float::Float;

/// The coefficients for each width, from the highest power down.
pub(super) struct Fit<const SINGLE: usize, const DOUBLE: usize> {
    pub single: [f32; SINGLE],
    pub double: [f64; DOUBLE],
}

impl<const SINGLE: usize, const DOUBLE: usize> Fit<SINGLE, DOUBLE> {
    #[inline(always)]
    pub fn at<T: Float>(self, x: T) -> T {
        if T::IS_SINGLE { horner(x, self.single) } else { horner(x, self.double) }
    }

    /// The two polynomials in x² for which the fit is even + x · odd.
    #[inline(always)]
    pub fn even_and_odd<T: Float>(self, square: T) -> (T, T) {
        if T::IS_SINGLE { even_and_odd(square, self.single) } else { even_and_odd(square, self.double) }
    }
}

#[inline(always)]
pub(super) fn horner<T: Float, C: Copy + Into<f64>, const TERMS: usize>(x: T, coefficients: [C; TERMS]) -> T {
    let mut sum = T::of(coefficients[0].into());
    for &coefficient in &coefficients[1..] {
        sum = sum.fma(x, T::of(coefficient.into()));
    }
    sum
}

#[inline(always)]
fn even_and_odd<T: Float, C: Copy + Into<f64>, const TERMS: usize>(square: T, coefficients: [C; TERMS]) -> (T, T) {
    // The two sums take the coefficients in turn, and the last one is the even part's.
    let mut sums = (T::of(coefficients[1].into()), T::of(coefficients[0].into()));
    for &coefficient in &coefficients[2..] {
        sums = (sums.1.fma(square, T::of(coefficient.into())), sums.0);
    }
    sums
}

/// 1/d, for callers that correct their quotient afterwards. In f32 it is one Newton step from the fit `seed`, which
/// gives 18 bits in half the instructions of a GPU's division, and without its branch.
#[inline(always)]
pub(super) fn rough_reciprocal<T: Float, const TERMS: usize>(d: T, seed: [f32; TERMS]) -> T {
    if !T::IS_SINGLE {
        return T::ONE / d;
    }
    let guess = horner(d, seed);
    guess.fma(guess.fma(-d, T::ONE), guess)
}
