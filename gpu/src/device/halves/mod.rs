//! The 16-bit floats.
//!
//! On the host they are the `half` crate's, which tensors hold. That crate computes in software on a GPU, so there they are
//! types of our own, with the same names and results.

#[cfg(target_arch = "nvptx64")]
mod on_gpu;

#[cfg(not(target_arch = "nvptx64"))]
pub use half::{bf16, f16};
#[cfg(target_arch = "nvptx64")]
pub use on_gpu::{bf16, f16};

/// A multiply-add that rounds once.
pub(super) trait Fused {
    fn fused(self, factor: Self, addend: Self) -> Self;
}

impl Fused for f16 {
    #[inline(always)]
    fn fused(self, factor: Self, addend: Self) -> Self {
        on! {
            gpu: Self(self.0.mul_add(factor.0, addend.0)),
            host: Self::from_f32(fused_to_odd(self.into(), factor.into(), addend.into())),
        }
    }
}

impl Fused for bf16 {
    #[inline(always)]
    fn fused(self, factor: Self, addend: Self) -> Self {
        #[cfg(target_feature = "sm_80")]
        {
            let bits;
            // SAFETY: arithmetic on registers.
            unsafe {
                core::arch::asm!(
                    "fma.rn.bf16 {}, {}, {}, {};",
                    out(reg16) bits, in(reg16) self.0, in(reg16) factor.0, in(reg16) addend.0,
                    options(pure, nomem),
                );
            }
            Self(bits)
        }
        #[cfg(not(target_feature = "sm_80"))]
        Self::from_f32(fused_to_odd(self.into(), factor.into(), addend.into()))
    }
}

/// `a * b + c` of 16-bit floats. If f32 cannot hold it, the result is its neighbour with an odd last bit.
///
/// That neighbour is never halfway between two 16-bit floats, so rounding it again is the same as rounding once.
#[cfg(not(target_feature = "sm_80"))]
#[inline(always)]
fn fused_to_odd(a: f64, b: f64, c: f64) -> f32 {
    // The product is exact. Knuth's two-sum gives what the addition loses.
    let product = a * b;
    let sum = product + c;
    let from_c = sum - product;
    let lost = (product - (sum - from_c)) + (c - from_c);

    let nearest = sum as f32;
    let error = (sum - f64::from(nearest)) + lost;
    if !nearest.is_finite() || error == 0.0 || nearest.to_bits() & 1 == 1 {
        nearest
    } else if error > 0.0 {
        nearest.next_up()
    } else {
        nearest.next_down()
    }
}
