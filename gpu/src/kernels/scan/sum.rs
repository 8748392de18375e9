//! The types of a scan's results and of its sums.

use crate::kernels::PACKET;
use crate::math::{Bf16, F16, Scalar};

/// A type that sums are kept in.
pub(super) trait Sum: Scalar {
    /// Adding it changes no value, not even a negative zero.
    const NOTHING: Self;

    fn plus(self, other: Self) -> Self;
    fn bits(self) -> u64;
    fn with_bits(bits: u64) -> Self;

    /// Puts each of its words through a shuffle.
    #[inline(always)]
    fn shuffled(self, shuffle: impl Fn(u32) -> u32) -> Self {
        let high = if size_of::<Self>() == 8 { shuffle((self.bits() >> 32) as u32) } else { 0 };
        Self::with_bits(u64::from(high) << 32 | u64::from(shuffle(self.bits() as u32)))
    }
}

macro_rules! sums {
    ($($type:ident: $nothing:literal, $plus:path, $bits:path, $with_bits:path;)*) => {$(
        impl Sum for $type {
            const NOTHING: Self = $nothing;

            #[inline(always)]
            fn plus(self, other: Self) -> Self {
                $plus(self, other)
            }

            #[inline(always)]
            fn bits(self) -> u64 {
                $bits(self).into()
            }

            #[inline(always)]
            fn with_bits(bits: u64) -> Self {
                $with_bits(bits as _)
            }
        }
    )*};
}

sums! {
    f32: -0.0, core::ops::Add::add, f32::to_bits, f32::from_bits;
    f64: -0.0, core::ops::Add::add, f64::to_bits, f64::from_bits;
    i64: 0, i64::wrapping_add, i64::cast_unsigned, u64::cast_signed;
}

/// A type of results.
pub(super) trait Summed: Scalar {
    type Sum: Sum;
    type Packet: Copy + AsMut<[Self]>;
    const LANES: u32 = PACKET / size_of::<Self>() as u32;
}

macro_rules! summed {
    ($($type:ident: $sum:ident;)*) => {$(
        impl Summed for $type {
            type Sum = $sum;
            type Packet = [Self; PACKET as usize / size_of::<Self>()];
        }
    )*};
}

summed! {
    F16: f32;
    Bf16: f32;
    f32: f32;
    f64: f64;
    i64: i64;
}
