//! The floating-point types, and the types that their arithmetic is done in.

use core::ops::{Add, Div, Mul, Neg, Sub};

use super::Scalar;
use crate::device::convert;

/// A floating-point type that tensors hold.
pub trait Element: Scalar {
    /// The type that its arithmetic and its sums are done in.
    type Wide: Real;
    /// As many as the widest load moves.
    type Packet: Copy + AsRef<[Self]> + AsMut<[Self]> + Default;

    fn widen(self) -> Self::Wide;
    fn narrow(value: Self::Wide) -> Self;

    /// Two at once, which the 16-bit types do in one instruction.
    #[inline(always)]
    fn narrow_pair(pair: [Self::Wide; 2]) -> [Self; 2] {
        [Self::narrow(pair[0]), Self::narrow(pair[1])]
    }
}

/// f32 or f64.
pub trait Real:
    Element<Wide = Self>
    + PartialOrd
    + Add<Output = Self>
    + Sub<Output = Self>
    + Mul<Output = Self>
    + Div<Output = Self>
    + Neg<Output = Self>
{
    const ZERO: Self;
    const ONE: Self;

    /// `self * factor + addend`, rounded once.
    fn fma(self, factor: Self, addend: Self) -> Self;
    fn root(self) -> Self;
    fn from_f64(value: f64) -> Self;
    fn to_f64(self) -> f64;
}

macro_rules! reals {
    ($($type:ident),*) => {$(
        impl Element for $type {
            type Wide = Self;
            type Packet = [Self; 16 / size_of::<Self>()];

            #[inline(always)]
            fn widen(self) -> Self {
                self
            }

            #[inline(always)]
            fn narrow(value: Self) -> Self {
                value
            }
        }

        impl Real for $type {
            const ZERO: Self = 0.0;
            const ONE: Self = 1.0;

            #[inline(always)]
            fn fma(self, factor: Self, addend: Self) -> Self {
                #[cfg(target_arch = "nvptx64")]
                return core::$type::math::mul_add(self, factor, addend);
                #[cfg(not(target_arch = "nvptx64"))]
                return self.mul_add(factor, addend);
            }

            #[inline(always)]
            fn root(self) -> Self {
                #[cfg(target_arch = "nvptx64")]
                return core::$type::math::sqrt(self);
                #[cfg(not(target_arch = "nvptx64"))]
                return self.sqrt();
            }

            #[inline(always)]
            fn from_f64(value: f64) -> Self {
                value as _
            }

            #[inline(always)]
            fn to_f64(self) -> f64 {
                self.into()
            }
        }
    )*};
}

reals!(f32, f64);

macro_rules! halves {
    ($($type:ident: $widen:expr, $narrow:ident, $pair:ident;)*) => {$(
        #[derive(Clone, Copy, Default)]
        #[repr(transparent)]
        pub struct $type(pub u16);

        impl Element for $type {
            type Wide = f32;
            type Packet = [Self; 8];

            #[inline(always)]
            fn widen(self) -> f32 {
                $widen(self.0)
            }

            #[inline(always)]
            fn narrow(value: f32) -> Self {
                Self(convert::$narrow(value))
            }

            #[inline(always)]
            fn narrow_pair(pair: [f32; 2]) -> [Self; 2] {
                let bits = convert::$pair(pair);
                [Self(bits as u16), Self((bits >> 16) as u16)]
            }
        }
    )*};
}

halves! {
    F16: convert::f16_to_f32, f32_to_f16, pair_to_f16;
    Bf16: |bits| f32::from_bits(u32::from(bits) << 16), f32_to_bf16, pair_to_bf16;
}
