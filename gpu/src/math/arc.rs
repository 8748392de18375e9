//! asin, acos, atan and atan2. Each is a multiple of π/4 plus an odd series in a value of at most ½.

use core::f64::consts::FRAC_PI_4;

use super::fit::Fit;
use super::float::{Float, select};
use super::log::add_multiple;
use super::pair::Pair;
use super::quadrant::FRAC_PI_2_REST;

/// asin s = s + s³ · p(s²), for s² in [0, ¼].
const ASIN: Fit<5, 12> = Fit {
    single: [4.221_043e-2, 2.415_285_8e-2, 4.547_590_8e-2, 7.495_253e-2, 1.666_675_4e-1],
    double: [
        3.196_057_469_119_291e-2,
        -1.629_659_455_652_051_5e-2,
        1.957_563_838_186_631_6e-2,
        6.510_167_370_531_547e-3,
        1.217_345_231_796_721_1e-2,
        1.388_456_948_760_604_7e-2,
        1.735_977_436_815_777_7e-2,
        2.237_175_328_004_587_3e-2,
        3.038_195_934_281_134_2e-2,
        4.464_285_682_315_946e-2,
        7.500_000_000_343_497e-2,
        1.666_666_666_666_538e-1,
    ],
};

/// atan t = t + t³ · p(t²), for t² in [0, ¼].
const ATAN: Fit<5, 12> = Fit {
    single: [-5.139_886e-2, 1.016_438_3e-1, -1.417_590_5e-1, 1.999_429_8e-1, -3.333_323_6e-1],
    double: [
        1.013_700_030_452_210_6e-2,
        -2.746_507_187_633_818_3e-2,
        4.188_472_501_260_571e-2,
        -5.122_743_742_698_089_6e-2,
        5.858_474_117_953_247e-2,
        -6.663_838_033_342_233e-2,
        7.692_076_765_724_859e-2,
        -9.090_896_439_262_715e-2,
        1.111_111_066_797_611_4e-1,
        -1.428_571_427_659_359e-1,
        1.999_999_999_990_568_8e-1,
        -3.333_333_333_333_299_3e-1,
    ],
};

/// octants · π/4 + lead · (1 + rest), rounded once.
#[inline(always)]
fn angle<T: Float>(octants: T, lead: T, rest: T) -> T {
    let octant = Pair::constant(FRAC_PI_4, FRAC_PI_2_REST / 2.0, 2);
    add_multiple(Pair { high: lead, low: lead * rest }, octants, octant).rounded()
}

/// Whether a > ½, and then acos a = 2 asin √((1 − a) / 2), or else asin a. The angle is lead · (1 + rest).
#[inline(always)]
fn smaller_arc<T: Float>(a: T) -> (bool, T, T) {
    let half = T::of(0.5);
    let (is_acos, haversine) = (a > half, a.fma(-half, half));
    let square = select(is_acos, haversine, a * a);
    (is_acos, select(is_acos, haversine.root() * T::of(2.0), a), square * ASIN.at(square))
}

#[inline(always)]
pub(super) fn asin<T: Float>(x: T) -> T {
    let (is_acos, lead, rest) = smaller_arc(x.magnitude());
    angle(select(is_acos, T::of(2.0), T::ZERO), lead.negated_if(is_acos), rest).with_sign_of(x)
}

#[inline(always)]
pub(super) fn acos<T: Float>(x: T) -> T {
    let ((is_acos, lead, rest), negative) = (smaller_arc(x.magnitude()), x < T::ZERO);
    let octants = select(is_acos, select(negative, T::of(4.0), T::ZERO), T::of(2.0));
    angle(octants, lead.negated_if(is_acos == negative), rest)
}

#[inline(always)]
pub(super) fn atan<T: Float>(x: T) -> T {
    // The angle is measured from the nearest of 0, π/4 and π/2.
    let a = x.magnitude();
    let (is_low, is_high) = (a <= T::of(0.5), a >= T::of(2.0));
    let t = select(is_high, -T::ONE, select(is_low, a, a - T::ONE))
        / select(is_high, a, select(is_low, T::ONE, a + T::ONE));
    let octants = select(is_high, T::of(2.0), select(is_low, T::ZERO, T::ONE));
    angle(octants, t, t * t * ATAN.at(t * t)).with_sign_of(x)
}

#[inline(always)]
pub(super) fn atan2<T: Float>(y: T, x: T) -> T {
    let (rise, run) = (y.magnitude(), x.magnitude());
    let is_steep = rise > run;
    let (small, large) = (select(is_steep, run, rise), select(is_steep, rise, run));
    // Past a slope of ½ the angle is measured from the diagonal. The scale keeps the sum finite.
    let is_diagonal = (small + small > large) | (small == T::INFINITY);
    let scale = select(large > T::two_to(64), T::of(0.5), T::ONE);
    let above = select(is_diagonal, (small - large) * scale, small);
    let below = select(is_diagonal, small.fma(scale, large * scale), large);
    // Two zeros or two infinities have no quotient.
    let t = select(small == large, T::ZERO, above / below);
    let octants = select(is_diagonal, T::ONE, select(is_steep, T::of(2.0), T::ZERO));
    let octants = select(x.has_sign_bit(), T::of(4.0) - octants, octants);
    angle(octants, t.negated_if(is_steep != x.has_sign_bit()), t * t * ATAN.at(t * t)).with_sign_of(y)
}
