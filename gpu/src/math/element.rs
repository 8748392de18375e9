//! The types that tensors hold, and the types that their arithmetic is done in.

use core::fmt;
use core::ops::{Add, Div, Mul, Neg, Sub};

use crate::device::convert;

/// The type of a tensor's elements.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum DType {
    /// IEEE half precision: 11 significant bits, values up to 65,504.
    F16,
    /// bfloat16: 8 significant bits, with the range of f32.
    BF16,
    /// IEEE single precision.
    F32,
    /// IEEE double precision.
    F64,
}

impl DType {
    /// Bytes per element.
    pub const fn size(self) -> usize {
        match self {
            Self::F16 | Self::BF16 => 2,
            Self::F32 => 4,
            Self::F64 => 8,
        }
    }
}

impl fmt::Display for DType {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(match self {
            Self::F16 => "f16",
            Self::BF16 => "bf16",
            Self::F32 => "f32",
            Self::F64 => "f64",
        })
    }
}

/// A type that tensors hold.
pub trait Element: Copy + Default + Send + Sync + 'static {
    const DTYPE: DType;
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
    fn exponential(self) -> Self;
    fn from_f64(value: f64) -> Self;
    fn to_f64(self) -> f64;
}

macro_rules! reals {
    ($($type:ident: $dtype:ident, $exp:ident;)*) => {$(
        impl Element for $type {
            const DTYPE: DType = DType::$dtype;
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
            fn exponential(self) -> Self {
                super::$exp(self)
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

reals! {
    f32: F32, expf;
    f64: F64, exp;
}

macro_rules! halves {
    ($($type:ident: $dtype:ident, $widen:expr, $narrow:ident, $pair:ident;)*) => {$(
        #[derive(Clone, Copy, Default)]
        #[repr(transparent)]
        pub struct $type(pub u16);

        impl Element for $type {
            const DTYPE: DType = DType::$dtype;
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
    F16: F16, convert::f16_to_f32, f32_to_f16, pair_to_f16;
    Bf16: BF16, |bits| f32::from_bits(u32::from(bits) << 16), f32_to_bf16, pair_to_bf16;
}

/// The nearest `To`, ties to even.
#[inline(always)]
pub fn cast<From: Element, To: Element>(value: From) -> To {
    let exact = value.widen().to_f64();
    if size_of::<From>() == 8 && size_of::<To>() == 2 {
        return To::narrow(Real::from_f64(rounded_to_odd(exact).into()));
    }
    To::narrow(Real::from_f64(exact))
}

/// Rounds towards zero, and sets the last bit if anything was lost. A second rounding to fewer bits then gives what a
/// single one would.
#[inline(always)]
fn rounded_to_odd(value: f64) -> f32 {
    let nearest = value as f32;
    let back = f64::from(nearest);
    if back == value || value.is_nan() {
        return nearest;
    }
    f32::from_bits((nearest.to_bits() - u32::from(back.abs() > value.abs())) | 1)
}
