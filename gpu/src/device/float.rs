//! `std`'s float methods for kernels, from the library's formulas.

use core::ops::{Add, AddAssign, Div, DivAssign, Mul, MulAssign, Neg, Rem, Sub, SubAssign};

use bytemuck::Pod;

use super::halves::{self, bf16, f16};
use crate::math::{Float, Functions, Real};

mod sealed {
    pub trait Sealed {}
}

/// Defines [`GpuFloat`] from a list of methods, each with its formula for a type `F` that is f32 or f64.
macro_rules! methods {
    (@sixteen_bits $Half:ident: $($name:ident($($argument:ident),*))*) => {
        impl sealed::Sealed for $Half {}

        impl GpuFloat for $Half {
            inlined! {
                $(fn $name(self $(, $argument: Self)*) -> Self {
                    Self::from_f32(GpuFloat::$name(self.to_f32() $(, $argument.to_f32())*))
                })*

                fn of(value: f64) -> Self {
                    Self::from_f32(value as f32)
                }

                fn abs(self) -> Self {
                    Self::from_bits(self.to_bits() & 0x7fff)
                }

                fn signum(self) -> Self {
                    Self::from_f32(self.to_f32().signum())
                }

                fn copysign(self, sign: Self) -> Self {
                    Self::from_bits(self.to_bits() & 0x7fff | sign.to_bits() & 0x8000)
                }

                fn mul_add(self, factor: Self, addend: Self) -> Self {
                    halves::Fused::fused(self, factor, addend)
                }

                fn powi(self, exponent: i32) -> Self {
                    Self::from_f32(GpuFloat::powi(self.to_f32(), exponent))
                }

                fn sin_cos(self) -> (Self, Self) {
                    (GpuFloat::sin(self), GpuFloat::cos(self))
                }
            }
        }
    };
    (@wide $Wide:ident: $($name:ident($x:ident $(, $argument:ident)*) = $formula:expr;)*) => {
        impl sealed::Sealed for $Wide {}

        impl GpuFloat for $Wide {
            inlined! {
                $(fn $name(self $(, $argument: Self)*) -> Self {
                    type F = $Wide;
                    let $x: F = self;
                    $formula
                })*

                fn of(value: f64) -> Self {
                    value as Self
                }

                fn abs(self) -> Self {
                    self.magnitude()
                }

                fn signum(self) -> Self {
                    $Wide::signum(self)
                }

                fn copysign(self, sign: Self) -> Self {
                    self.with_sign_of(sign)
                }

                fn mul_add(self, factor: Self, addend: Self) -> Self {
                    self.fma(factor, addend)
                }

                fn powi(self, exponent: i32) -> Self {
                    integer_power(self, exponent)
                }

                fn sin_cos(self) -> (Self, Self) {
                    (GpuFloat::sin(self), GpuFloat::cos(self))
                }
            }
        }

        // On a GPU there is no `std`, so these are added as `std` adds its own. They need no import, and a trait that has
        // the same names does not make a call ambiguous.
        #[cfg(all(target_arch = "nvptx64", not(feature = "kernels")))]
        #[allow(missing_docs)]
        impl $Wide {
            $(methods!(@inherent $name($($argument: Self),*) -> Self);)*
            methods!(@inherent mul_add(factor: Self, addend: Self) -> Self);
            methods!(@inherent powi(exponent: i32) -> Self);
            methods!(@inherent sin_cos() -> (Self, Self));
        }
    };
    (@inherent $name:ident($($argument:ident: $Type:ty),*) -> $Result:ty) => {
        #[rustc_allow_incoherent_impl]
        #[inline(always)]
        pub fn $name(self $(, $argument: $Type)*) -> $Result {
            GpuFloat::$name(self $(, $argument)*)
        }
    };
    ($($(#[$doc:meta])* $name:ident($x:ident $(, $argument:ident)*) = $formula:expr;)*) => {
        /// `f32`, `f64`, [`f16`](struct@f16) or [`bf16`], with `std`'s float methods. Each has the same bits on every device.
        ///
        /// A kernel can call these on `f32` and `f64` without the trait. It is for generic code and for the 16-bit types,
        /// which compute in f32 and round once more.
        pub trait GpuFloat:
            sealed::Sealed + Pod + Default + PartialOrd + Into<f64> + Neg<Output = Self>
            + Add<Output = Self> + Sub<Output = Self> + Mul<Output = Self> + Div<Output = Self> + Rem<Output = Self>
            + AddAssign + SubAssign + MulAssign + DivAssign
        {
            /// `value` in this type, as in `T::of(0.5)`. A 16-bit type rounds it to f32 first.
            fn of(value: f64) -> Self;
            /// The absolute value.
            fn abs(self) -> Self;
            /// 1 with this value's sign, or NaN.
            fn signum(self) -> Self;
            /// This magnitude with that sign.
            fn copysign(self, sign: Self) -> Self;
            /// `self * factor + addend`, rounded once.
            fn mul_add(self, factor: Self, addend: Self) -> Self;
            /// A power by repeated squaring. Its error grows with the exponent.
            fn powi(self, exponent: i32) -> Self;
            /// The sine and the cosine.
            fn sin_cos(self) -> (Self, Self);
            $($(#[$doc])* fn $name(self $(, $argument: Self)*) -> Self;)*
        }

        methods!(@wide f32: $($name($x $(, $argument)*) = $formula;)*);
        methods!(@wide f64: $($name($x $(, $argument)*) = $formula;)*);
        methods!(@sixteen_bits f16: $($name($($argument),*))*);
        methods!(@sixteen_bits bf16: $($name($($argument),*))*);
    };
}

methods! {
    /// The largest integer that is not above it.
    floor(x) = x.rounded_down();
    /// The smallest integer that is not below it.
    ceil(x) = x.rounded_up();
    /// The nearest integer, or of two the one that is further from zero.
    round(x) = (x + F::next_down(0.5).with_sign_of(x)).rounded_to_zero();
    /// The nearest integer, or the even one of two.
    round_ties_even(x) = x.rounded_to_even();
    /// Its integer part.
    trunc(x) = x.rounded_to_zero();
    /// What is left without its integer part.
    fract(x) = x - x.rounded_to_zero();
    /// The quotient that belongs to [`rem_euclid`](Self::rem_euclid).
    div_euclid(x, divisor) = {
        let quotient = (x / divisor).rounded_to_zero();
        if <F as Functions>::fmod(x, divisor) < 0.0 { quotient - divisor.signum() } else { quotient }
    };
    /// The remainder that is not negative.
    rem_euclid(x, divisor) = {
        let rest = <F as Functions>::fmod(x, divisor);
        if rest < 0.0 { rest + divisor.magnitude() } else { rest }
    };
    /// The square root, correctly rounded.
    sqrt(x) = x.root();
    /// The cube root.
    cbrt(x) = cube_root(x);
    /// √(self² + other²).
    hypot(x, other) = Functions::hypot(x, other);
    /// A power.
    powf(x, exponent) = Functions::pow(x, exponent);
    /// eˣ.
    exp(x) = Functions::exp(x);
    /// 2ˣ.
    exp2(x) = Functions::pow(2.0, x);
    /// eˣ − 1.
    exp_m1(x) = Functions::expm1(x);
    /// The natural logarithm.
    ln(x) = Functions::log(x);
    /// ln(1 + x).
    ln_1p(x) = Functions::log1p(x);
    /// The logarithm to any base.
    log(x, base) = Functions::log(x) / Functions::log(base);
    /// The logarithm to base 2.
    log2(x) = Functions::log2(x);
    /// The logarithm to base 10.
    log10(x) = Functions::log10(x);
    /// The sine.
    sin(x) = Functions::sin(x);
    /// The cosine.
    cos(x) = Functions::cos(x);
    /// The tangent.
    tan(x) = Functions::tan(x);
    /// The inverse sine.
    asin(x) = Functions::asin(x);
    /// The inverse cosine.
    acos(x) = Functions::acos(x);
    /// The inverse tangent.
    atan(x) = Functions::atan(x);
    /// The angle of the point (x, self).
    atan2(y, x) = Functions::atan2(y, x);
    /// The hyperbolic sine.
    sinh(x) = Functions::sinh(x);
    /// The hyperbolic cosine.
    cosh(x) = Functions::cosh(x);
    /// The hyperbolic tangent.
    tanh(x) = Functions::tanh(x);
    /// The inverse hyperbolic sine.
    asinh(x) = Functions::asinh(x);
    /// The inverse hyperbolic cosine.
    acosh(x) = Functions::acosh(x);
    /// The inverse hyperbolic tangent.
    atanh(x) = Functions::atanh(x);
}

#[inline(always)]
fn integer_power<F: Real>(mut base: F, exponent: i32) -> F {
    let mut power = F::ONE;
    let mut bits = exponent.unsigned_abs();
    while bits != 0 {
        if bits & 1 == 1 {
            power = power * base;
        }
        base = base * base;
        bits >>= 1;
    }
    if exponent < 0 { F::ONE / power } else { power }
}

#[inline(always)]
fn cube_root<F: Float + Functions>(x: F) -> F {
    let magnitude = x.magnitude();
    // A third is not a float, so the power is a little off. One step of Newton's method mends that.
    let rough = F::pow(magnitude, F::of(1.0 / 3.0));
    let root = rough + (magnitude / (rough * rough) - rough) / F::of(3.0);
    if magnitude > F::ZERO && magnitude < F::INFINITY { root.with_sign_of(x) } else { x }
}
