//! `f16` and `bf16` on a GPU, with the part of the `half` crate's interface that kernels use.
//!
//! f32 has more than twice their precision, so an operation in f32 that is rounded again gives the correctly rounded result.

#![allow(missing_docs, non_camel_case_types, reason = "the `half` crate names and documents them")]

use core::cmp::Ordering;
use core::iter::Sum;
use core::ops::{Add, AddAssign, Div, DivAssign, Mul, MulAssign, Neg, Rem, RemAssign, Sub, SubAssign};

use bytemuck::{Pod, Zeroable};

use crate::device::convert;
use crate::math;

/// In this module `f16` still names the language's own type.
mod builtin {
    pub type Half = f16;
}

/// LLVM knows this type, and joins neighbouring operations on it into one instruction for both.
#[derive(Clone, Copy, Debug, Default, PartialEq, PartialOrd)]
#[repr(transparent)]
pub struct f16(pub(super) builtin::Half);

#[derive(Clone, Copy, Debug, Default)]
#[repr(transparent)]
pub struct bf16(pub(super) u16);

impl f16 {
    inlined! {
        pub const fn from_bits(bits: u16) -> Self {
            Self(builtin::Half::from_bits(bits))
        }

        pub const fn to_bits(self) -> u16 {
            self.0.to_bits()
        }

        pub fn from_f32(value: f32) -> Self {
            Self::from_f32_const(value)
        }

        pub const fn from_f32_const(value: f32) -> Self {
            Self(value as _)
        }

        pub fn to_f32(self) -> f32 {
            self.0 as f32
        }
    }
}

impl bf16 {
    inlined! {
        pub const fn from_bits(bits: u16) -> Self {
            Self(bits)
        }

        pub const fn to_bits(self) -> u16 {
            self.0
        }

        pub fn from_f32(value: f32) -> Self {
            Self(convert::f32_to_bf16(value))
        }

        pub const fn from_f32_const(value: f32) -> Self {
            Self(convert::round_to_bf16(value))
        }

        pub fn to_f32(self) -> f32 {
            f32::from_bits(u32::from(self.0) << 16)
        }
    }
}

impl PartialEq for bf16 {
    #[inline(always)]
    fn eq(&self, other: &Self) -> bool {
        self.to_f32() == other.to_f32()
    }
}

impl PartialOrd for bf16 {
    #[inline(always)]
    fn partial_cmp(&self, other: &Self) -> Option<Ordering> {
        self.to_f32().partial_cmp(&other.to_f32())
    }
}

/// What both types have. `$infinity` is the bits of the exponent, and `$unit` is the lowest of them.
macro_rules! common {
    ($($Half:ident: $infinity:literal, $unit:literal;)*) => {$(
        // SAFETY: any 16 bits are a value.
        unsafe impl Zeroable for $Half {}
        // SAFETY: as above.
        unsafe impl Pod for $Half {}

        impl $Half {
            pub const ZERO: Self = Self::from_bits(0);
            pub const NEG_ZERO: Self = Self::from_bits(0x8000);
            pub const ONE: Self = Self::from_f32_const(1.0);
            pub const NEG_ONE: Self = Self::from_f32_const(-1.0);
            pub const EPSILON: Self = Self::from_f32_const(1.0 / $unit as f32);
            pub const MIN_POSITIVE: Self = Self::from_bits($unit);
            pub const MAX: Self = Self::from_bits($infinity - 1);
            pub const MIN: Self = Self::from_bits(0x8000 | ($infinity - 1));
            pub const INFINITY: Self = Self::from_bits($infinity);
            pub const NEG_INFINITY: Self = Self::from_bits(0x8000 | $infinity);
            pub const NAN: Self = Self::from_bits($infinity | $unit >> 1);

            inlined! {
                pub fn to_f64(self) -> f64 {
                    self.to_f32().into()
                }

                pub const fn is_nan(self) -> bool {
                    self.to_bits() & 0x7fff > $infinity
                }

                pub const fn is_infinite(self) -> bool {
                    self.to_bits() & 0x7fff == $infinity
                }

                pub const fn is_finite(self) -> bool {
                    self.to_bits() & 0x7fff < $infinity
                }

                pub const fn is_sign_negative(self) -> bool {
                    self.to_bits() & 0x8000 != 0
                }

                pub const fn is_sign_positive(self) -> bool {
                    !self.is_sign_negative()
                }

                pub fn max(self, other: Self) -> Self {
                    if self.is_nan() || other > self { other } else { self }
                }

                pub fn min(self, other: Self) -> Self {
                    if self.is_nan() || other < self { other } else { self }
                }

                pub fn clamp(self, least: Self, most: Self) -> Self {
                    assert!(least <= most);
                    if self < least { least } else if self > most { most } else { self }
                }
            }
        }

        impl From<$Half> for f32 {
            #[inline(always)]
            fn from(value: $Half) -> Self {
                value.to_f32()
            }
        }

        impl From<$Half> for f64 {
            #[inline(always)]
            fn from(value: $Half) -> Self {
                value.to_f64()
            }
        }

        impl Neg for $Half {
            type Output = Self;

            #[inline(always)]
            fn neg(self) -> Self {
                Self::from_bits(self.to_bits() ^ 0x8000)
            }
        }

        /// As in the `half` crate, the sum is kept in f32.
        impl Sum for $Half {
            #[inline(always)]
            fn sum<I: Iterator<Item = Self>>(values: I) -> Self {
                Self::from_f32(values.map(Self::to_f32).sum())
            }
        }
    )*};
}

common! {
    f16: 0x7c00, 0x0400;
    bf16: 0x7f80, 0x0080;
}

macro_rules! operators {
    ($Half:ident, |$a:ident, $b:ident| $($Trait:ident $method:ident $Assign:ident $assign:ident = $result:expr;)*) => {$(
        impl $Trait for $Half {
            type Output = Self;

            #[inline(always)]
            fn $method(self, $b: Self) -> Self {
                let $a = self;
                $result
            }
        }

        impl $Assign for $Half {
            #[inline(always)]
            fn $assign(&mut self, other: Self) {
                *self = self.$method(other);
            }
        }
    )*};
}

operators! { f16, |a, b|
    Add add AddAssign add_assign = Self(a.0 + b.0);
    Sub sub SubAssign sub_assign = Self(a.0 - b.0);
    Mul mul MulAssign mul_assign = Self(a.0 * b.0);
    Div div DivAssign div_assign = Self::from_f32(a.to_f32() / b.to_f32());
    Rem rem RemAssign rem_assign = Self::from_f32(math::fmodf(a.to_f32(), b.to_f32()));
}

// Ampere's only arithmetic instruction for bf16 is the multiply-add.
#[cfg(target_feature = "sm_80")]
operators! { bf16, |a, b|
    Add add AddAssign add_assign = super::Fused::fused(a, Self::ONE, b);
    Sub sub SubAssign sub_assign = super::Fused::fused(b, Self::NEG_ONE, a);
    Mul mul MulAssign mul_assign = super::Fused::fused(a, b, Self::NEG_ZERO);
}

#[cfg(not(target_feature = "sm_80"))]
operators! { bf16, |a, b|
    Add add AddAssign add_assign = Self::from_f32(a.to_f32() + b.to_f32());
    Sub sub SubAssign sub_assign = Self::from_f32(a.to_f32() - b.to_f32());
    Mul mul MulAssign mul_assign = Self::from_f32(a.to_f32() * b.to_f32());
}

operators! { bf16, |a, b|
    Div div DivAssign div_assign = Self::from_f32(a.to_f32() / b.to_f32());
    Rem rem RemAssign rem_assign = Self::from_f32(math::fmodf(a.to_f32(), b.to_f32()));
}
