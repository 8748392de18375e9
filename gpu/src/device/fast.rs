//! The hardware's approximate functions of f32, which take one or two instructions each.
//!
//! Subnormal arguments and results count as zero. The emulator and the CPU compute accurate values in their place, so these are
//! the only functions whose bits differ between devices.

use core::f32::consts::{LN_2, LOG2_E};

#[cfg(not(target_arch = "nvptx64"))]
use crate::math;

/// Zero in place of a subnormal.
#[cfg(not(target_arch = "nvptx64"))]
#[inline(always)]
fn flushed(x: f32) -> f32 {
    if x.is_subnormal() { 0f32.copysign(x) } else { x }
}

macro_rules! approximations {
    ($($(#[$doc:meta])* $name:ident = $instruction:literal, $accurate:expr;)*) => {$(
        $(#[$doc])*
        #[inline(always)]
        pub fn $name(x: f32) -> f32 {
            on! {
                gpu: {
                    let y;
                    // SAFETY: arithmetic on registers.
                    unsafe {
                        core::arch::asm!(
                            concat!($instruction, ".approx.ftz.f32 {}, {};"),
                            out(reg32) y, in(reg32) x,
                            options(pure, nomem),
                        );
                    }
                    y
                },
                host: flushed($accurate(flushed(x))),
            }
        }
    )*};
}

approximations! {
    /// 2ˣ.
    exp2 = "ex2", super::GpuFloat::exp2;
    /// The logarithm to base 2. Near 1 its error is absolute, and not relative.
    log2 = "lg2", math::log2f;
    /// The sine. Its error is absolute, and grows outside −π to π.
    sin = "sin", math::sinf;
    /// The cosine. Its error is absolute, and grows outside −π to π.
    cos = "cos", math::cosf;
    /// The square root.
    sqrt = "sqrt", math::sqrtf;
    /// 1 / √x.
    rsqrt = "rsqrt", |x| 1.0 / math::sqrtf(x);
    /// 1 / x.
    recip = "rcp", f32::recip;
}

/// eˣ. Its error grows with the size of x.
#[inline(always)]
pub fn exp(x: f32) -> f32 {
    exp2(x * LOG2_E)
}

/// The natural logarithm. Near 1 its error is absolute, and not relative.
#[inline(always)]
pub fn ln(x: f32) -> f32 {
    log2(x) * LN_2
}

/// x / y, as the product with [`recip`].
#[inline(always)]
pub fn div(x: f32, y: f32) -> f32 {
    x * recip(y)
}
