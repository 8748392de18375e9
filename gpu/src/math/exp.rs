//! The exponential: eˣ = 2ⁿ · eʳ with n = round(x / ln 2), and eʳ = 1 + r + r² · q(r) for a Chebyshev fit q.

use super::Real;

/// The steps that both widths share. `ln2` is split so that `n * ln2[0]` is exact.
#[inline(always)]
fn reduced<T: Real, const TERMS: usize>(x: T, n: T, ln2: [T; 2], q: [T; TERMS]) -> T {
    let (high, low) = (n.fma(-ln2[0], x), n * -ln2[1]);
    let r = high + low;
    let q = q[1..].iter().fold(q[0], |sum, &coefficient| sum.fma(r, coefficient));
    T::ONE + (high + (r * r).fma(q, low))
}

/// eˣ, within 1 ulp.
#[inline(always)]
pub fn expf(x: f32) -> f32 {
    const Q: [f32; 6] = [1.989_099_1e-4, 1.393_365e-3, 8.333_310_5e-3, 4.166_646_7e-2, 1.666_666_7e-1, 0.5];
    /// Adding 1.5 · 2²³ rounds to an integer, and leaves it in the low bits.
    const ROUND: f32 = 12_582_912.0;
    let x = x.clamp(-104.0, 89.0);
    let shifted = x.fma(core::f32::consts::LOG2_E, ROUND);
    let n = shifted.to_bits().wrapping_sub(ROUND.to_bits()) as i32;
    // 2ⁿ in two factors, since it may be subnormal or just past the largest finite value.
    let power = |n: i32| f32::from_bits((n.wrapping_add(127) as u32) << 23);
    reduced(x, shifted - ROUND, [0.693_145_75, 1.428_606_8e-6], Q) * power(n >> 1) * power(n - (n >> 1))
}

/// eˣ, within 1 ulp.
#[inline(always)]
pub fn exp(x: f64) -> f64 {
    const Q: [f64; 11] = [
        2.091_468_696_808_687_6e-9,
        2.510_521_700_472_074_5e-8,
        2.755_727_364_311_03e-7,
        2.755_725_540_020_642_2e-6,
        2.480_158_732_554_774_3e-5,
        1.984_126_987_482_062_7e-4,
        1.388_888_888_888_374_8e-3,
        8.333_333_333_326_136e-3,
        4.166_666_666_666_667e-2,
        1.666_666_666_666_667e-1,
        0.5,
    ];
    const ROUND: f64 = 6_755_399_441_055_744.0;
    const LN2_HIGH: f64 = f64::from_bits(core::f64::consts::LN_2.to_bits() & !0xfff);
    let x = x.clamp(-746.0, 710.0);
    let shifted = x.fma(core::f64::consts::LOG2_E, ROUND);
    let n = shifted.to_bits() as i32;
    let power = |n: i32| f64::from_bits((n.wrapping_add(1023) as u64) << 52);
    reduced(x, shifted - ROUND, [LN2_HIGH, 2.823_529_056_303_157_7e-13], Q) * power(n >> 1) * power(n - (n >> 1))
}
