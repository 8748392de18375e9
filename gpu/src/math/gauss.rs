//! Box and Muller's transform: two uniform words give a point √(-2 ln u) from the origin, at a uniform angle.
//!
//! The arguments have narrow ranges and no special values, so each function is one Chebyshev fit: -2 ln(1 + f) / f in f
//! from √½ - 1 to √2 - 1, and both sin(πx / 2) / x and cos(πx / 2) / (1 - x²) in x² from 0 to 1.

use super::Real;

#[inline(always)]
fn polynomial<T: Real, const TERMS: usize>(x: T, coefficients: [T; TERMS]) -> T {
    coefficients[1..].iter().fold(coefficients[0], |sum, &coefficient| sum.fma(x, coefficient))
}

macro_rules! transforms {
    ($($name:ident: $real:ident, $word:ident, $signed:ident, $log:expr, $sin:expr, $cos:expr;)*) => {$(
        /// Two independent standard normal values.
        #[inline(always)]
        pub(super) fn $name(radius: $word, angle: $word) -> [$real; 2] {
            const FRACTION_BITS: u32 = $real::MANTISSA_DIGITS - 1;
            const SIGN: $word = 1 << ($word::BITS - 1);
            const STEP: $real = 0.5 / SIGN as $real;

            // u = 2ⁿ · (1 + f), and it is never zero.
            let u = (radius as $real).fma(STEP, STEP / 2.0).to_bits();
            let n = u.wrapping_sub(core::$real::consts::FRAC_1_SQRT_2.to_bits()) as $signed >> FRACTION_BITS;
            let f = $real::from_bits(u.wrapping_sub((n << FRACTION_BITS) as $word)) - 1.0;
            let radius = f.fma(polynomial(f, $log), n as i32 as $real * (-2.0 * core::$real::consts::LN_2)).root();

            // The angle's top bit picks a half of the circle, and the others a place x from -1 to 1 on that half.
            let radius = $real::from_bits(radius.to_bits() ^ angle & SIGN);
            let x = (angle << 1) as $signed as $real * (2.0 * STEP);
            [radius * x.fma(-x, 1.0) * polynomial(x * x, $cos), radius * x * polynomial(x * x, $sin)]
        }
    )*};
}

const LOG_F32: [f32; 9] = [
    -1.706_662_6e-1,
    2.853_851_6e-1,
    -2.995_480_3e-1,
    3.315_598_7e-1,
    -3.991_186_6e-1,
    5.000_270_6e-1,
    -6.666_838_5e-1,
    9.999_999_4e-1,
    -2.0,
];
const SIN_F32: [f32; 5] = [1.516_717e-4, -4.674_143_6e-3, 7.968_992e-2, -6.459_638e-1, core::f32::consts::FRAC_PI_2];
const COS_F32: [f32; 5] = [2.360_068_9e-5, -8.935_355e-4, 1.996_860_7e-2, -2.337_005e-1, 1.0];
const LOG_F64: [f64; 21] = [
    -5.097_982_360_081_115e-2,
    1.184_829_995_490_664_9e-1,
    -1.305_179_874_506_874e-1,
    1.141_522_442_521_104_2e-1,
    -1.133_338_127_139_299_1e-1,
    1.238_011_966_001_809_1e-1,
    -1.336_859_235_439_274_2e-1,
    1.430_052_425_647_147e-1,
    -1.538_319_708_645_514e-1,
    1.666_570_156_647_426_7e-1,
    -1.818_183_594_617_536_5e-1,
    2.000_003_644_857_092_4e-1,
    -2.222_222_283_781_287e-1,
    2.499_999_920_293_727e-1,
    -2.857_142_854_679_557e-1,
    3.333_333_334_276_902e-1,
    -4.000_000_000_029_807_5e-1,
    4.999_999_999_994_883_5e-1,
    -6.666_666_666_666_549e-1,
    1.000_000_000_000_000_9,
    -2.0,
];
const SIN_F64: [f64; 9] = [
    5.872_975_744_799_95e-12,
    -6.684_416_831_856_085e-10,
    5.692_136_428_098_625_4e-8,
    -3.598_843_020_467_257_6e-6,
    1.604_411_847_130_916e-4,
    -4.681_754_135_304_255e-3,
    7.969_262_624_616_565e-2,
    -6.459_640_975_062_462e-1,
    core::f64::consts::FRAC_PI_2,
];
const COS_F64: [f64; 8] = [
    -6.306_169_561_656_83e-11,
    6.318_119_670_622_831e-9,
    -4.647_631_809_353_900_6e-7,
    2.473_727_504_112_64e-5,
    -8.945_229_981_381_62e-4,
    1.996_895_776_483_613e-2,
    -2.337_005_501_361_678_3e-1,
    1.0,
];

transforms! {
    pair_f32: f32, u32, i32, LOG_F32, SIN_F32, COS_F32;
    pair_f64: f64, u64, i64, LOG_F64, SIN_F64, COS_F64;
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_extreme_words_give_finite_values() {
        assert!((pair_f32(0, 0)[0] - (66.0 * core::f32::consts::LN_2).sqrt()).abs() < 1e-6);
        assert!((pair_f64(0, 1 << 63)[0] + (130.0 * core::f64::consts::LN_2).sqrt()).abs() < 1e-14);
        assert_eq!((pair_f32(!0, !0), pair_f64(!0, !0)), ([0.0; 2], [0.0; 2]));
    }
}
