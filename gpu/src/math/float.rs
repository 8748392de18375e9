//! What the elementary functions need of f32 and f64 beyond arithmetic, so that each is written once for both.

use super::Real;

/// f32 or f64, as the formulas see it.
#[doc(hidden)]
pub trait Float: Real {
    const INFINITY: Self;
    const NAN: Self;
    /// The smallest normal value.
    const TINY: Self;
    /// The bits of the significand, the hidden one included.
    const PRECISION: i32;
    /// The exponent of the largest finite value.
    const MAX_EXPONENT: i32;
    /// 1.5 · 2^(PRECISION − 1). Adding it rounds to an integer, and leaves that in the low bits.
    const ROUND: Self;
    const IS_SINGLE: bool = Self::PRECISION == 24;

    /// 2ⁿ, which must be a normal value.
    fn two_to(n: i32) -> Self;
    fn from_int(n: i32) -> Self;
    fn low_bits(self) -> i32;
    /// The 32 bits that start with the sign bit.
    fn high_bits(self) -> i32;
    /// −self if `word` is negative. It takes one instruction, where a selection in f64 takes four.
    fn negated_by(self, word: i32) -> Self;
    fn without_low_bits(self, count: i32) -> Self;
    /// ⌊log₂(self / base)⌋ for positive, normal values.
    fn octaves_above(self, base: Self) -> i32;
    /// self / 2ⁿ, where both are normal values or n is 0.
    fn lowered(self, n: i32) -> Self;
    fn has_sign_bit(self) -> bool;
    fn is_unordered(self) -> bool;
    fn magnitude(self) -> Self;
    fn with_sign_of(self, other: Self) -> Self;
    fn rounded_down(self) -> Self;
    fn rounded_up(self) -> Self;
    fn rounded_to_zero(self) -> Self;
    fn rounded_to_even(self) -> Self;

    /// The nearest value to a constant.
    #[inline(always)]
    fn of(constant: f64) -> Self {
        Self::from_f64(constant)
    }

    /// A constant that depends on the width.
    #[inline(always)]
    fn either(single: f32, double: f64) -> Self {
        Self::of(if Self::IS_SINGLE { single.into() } else { double })
    }

    /// NaN stays NaN.
    #[inline(always)]
    fn at_most(self, limit: Self) -> Self {
        select(self > limit, limit, self)
    }

    /// NaN stays NaN.
    #[inline(always)]
    fn at_least(self, limit: Self) -> Self {
        select(self < limit, limit, self)
    }

    #[inline(always)]
    fn negated_if(self, condition: bool) -> Self {
        select(condition, -self, self)
    }
}

/// Both sides are computed, so a warp does not diverge and a CPU's loop can be vectorised.
#[inline(always)]
pub(crate) fn select<T: Copy>(condition: bool, yes: T, no: T) -> T {
    core::hint::select_unpredictable(condition, yes, no)
}

macro_rules! roundings {
    ($type:ident: $($name:ident = $function:ident),*) => {$(
        #[inline(always)]
        fn $name(self) -> Self {
            #[cfg(target_arch = "nvptx64")]
            return core::$type::math::$function(self);
            #[cfg(not(target_arch = "nvptx64"))]
            return self.$function();
        }
    )*};
}

macro_rules! floats {
    ($($type:ident: $bits:ident, $signed:ident, $class:ident;)*) => {$(
        impl Float for $type {
            const INFINITY: Self = $type::INFINITY;
            const NAN: Self = $type::NAN;
            const TINY: Self = $type::MIN_POSITIVE;
            const PRECISION: i32 = $type::MANTISSA_DIGITS as i32;
            const MAX_EXPONENT: i32 = $type::MAX_EXP - 1;
            const ROUND: Self = 1.5 / $type::EPSILON;

            #[inline(always)]
            fn two_to(n: i32) -> Self {
                Self::from_bits((n.wrapping_add($type::MAX_EXP - 1) as $bits) << (Self::PRECISION - 1))
            }

            #[inline(always)]
            fn from_int(n: i32) -> Self {
                n as Self
            }

            #[inline(always)]
            fn low_bits(self) -> i32 {
                self.to_bits() as i32
            }

            #[inline(always)]
            fn high_bits(self) -> i32 {
                (self.to_bits() >> ($bits::BITS - 32)) as i32
            }

            #[inline(always)]
            fn negated_by(self, word: i32) -> Self {
                let sign = $bits::from(word as u32 & 1 << 31) << ($bits::BITS - 32);
                Self::from_bits(self.to_bits() ^ sign)
            }

            #[inline(always)]
            fn without_low_bits(self, count: i32) -> Self {
                Self::from_bits(self.to_bits() >> count << count)
            }

            #[inline(always)]
            fn octaves_above(self, base: Self) -> i32 {
                (self.to_bits().wrapping_sub(base.to_bits()) as $signed >> (Self::PRECISION - 1)) as i32
            }

            #[inline(always)]
            fn lowered(self, n: i32) -> Self {
                Self::from_bits(self.to_bits().wrapping_sub((n as $bits) << (Self::PRECISION - 1)))
            }

            #[inline(always)]
            fn has_sign_bit(self) -> bool {
                self.is_sign_negative()
            }

            #[inline(always)]
            fn is_unordered(self) -> bool {
                $type::is_nan(self)
            }

            #[inline(always)]
            fn magnitude(self) -> Self {
                self.abs()
            }

            #[inline(always)]
            fn with_sign_of(self, other: Self) -> Self {
                self.copysign(other)
            }

            roundings!($type: rounded_down = floor, rounded_up = ceil);
            roundings!($type: rounded_to_even = round_ties_even);
            #[cfg(any(feature = "kernels", not(target_arch = "nvptx64")))]
            roundings!($type: rounded_to_zero = trunc);

            /// In a user's PTX, the builder finds `%` by the bare form of this instruction. The braces keep this one apart.
            #[cfg(all(target_arch = "nvptx64", not(feature = "kernels")))]
            #[inline(always)]
            fn rounded_to_zero(self) -> Self {
                let whole;
                // SAFETY: arithmetic on registers.
                unsafe {
                    core::arch::asm!(
                        concat!("{{ cvt.rzi.", stringify!($type), ".", stringify!($type), " {}, {}; }}"),
                        out($class) whole, in($class) self,
                        options(pure, nomem),
                    );
                }
                whole
            }
        }
    )*};
}

floats! {
    f32: u32, i32, reg32;
    f64: u64, i64, reg64;
}
