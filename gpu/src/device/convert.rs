//! Conversions between formats, rounding to nearest even.

#[cfg(target_arch = "nvptx64")]
use core::arch::asm;

#[inline(always)]
pub(crate) fn f16_to_f32(bits: u16) -> f32 {
    on! {
        gpu: {
            let value;
            // SAFETY: arithmetic on registers.
            unsafe { asm!("cvt.f32.f16 {}, {};", out(reg32) value, in(reg16) bits, options(pure, nomem)) };
            value
        },
        host: half::f16::from_bits(bits).to_f32(),
    }
}

#[inline(always)]
pub(crate) fn f32_to_f16(value: f32) -> u16 {
    on! {
        gpu: {
            let bits;
            // SAFETY: arithmetic on registers.
            unsafe { asm!("cvt.rn.f16.f32 {}, {};", out(reg16) bits, in(reg32) value, options(pure, nomem)) };
            bits
        },
        host: half::f16::from_f32(value).to_bits(),
    }
}

#[cfg(not(target_feature = "sm_80"))]
pub(crate) use self::round_to_bf16 as f32_to_bf16;

/// The conversion with integer instructions, for constants and for cards before Ampere.
#[inline(always)]
pub(crate) const fn round_to_bf16(value: f32) -> u16 {
    let bits = value.to_bits();
    if value.is_nan() { 0x7fff } else { ((bits + 0x7fff + (bits >> 16 & 1)) >> 16) as u16 }
}

#[cfg(target_feature = "sm_80")]
#[inline(always)]
pub(crate) fn f32_to_bf16(value: f32) -> u16 {
    pair_to_bf16([value, 0.0]) as u16
}

macro_rules! pair_conversions {
    ($($name:ident = $instruction:literal or $single:ident;)*) => {$(
        /// Converts two values into one register, the first in its low half.
        #[inline(always)]
        pub(crate) fn $name([low, high]: [f32; 2]) -> u32 {
            #[cfg(target_feature = "sm_80")]
            let bits;
            #[cfg(target_feature = "sm_80")]
            // SAFETY: arithmetic on registers.
            unsafe { asm!($instruction, out(reg32) bits, in(reg32) high, in(reg32) low, options(pure, nomem)) };
            #[cfg(not(target_feature = "sm_80"))]
            let bits = u32::from($single(low)) | u32::from($single(high)) << 16;
            bits
        }
    )*};
}

pair_conversions! {
    pair_to_bf16 = "cvt.rn.bf16x2.f32 {}, {}, {};" or f32_to_bf16;
    pair_to_f16 = "cvt.rn.f16x2.f32 {}, {}, {};" or f32_to_f16;
}

#[cfg(all(feature = "kernels", any(target_feature = "sm_80", not(target_arch = "nvptx64"))))]
#[inline(always)]
pub(crate) fn nearest_i64(value: f64) -> i64 {
    on! {
        gpu: {
            let integer;
            // SAFETY: arithmetic on registers.
            unsafe { asm!("cvt.rni.s64.f64 {}, {};", out(reg64) integer, in(reg64) value, options(pure, nomem)) };
            integer
        },
        host: value.round_ties_even() as i64,
    }
}
