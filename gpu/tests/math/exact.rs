//! Results that have no rounding error.

use ironwarp_gpu::math::{self, Functions};

use crate::inputs::Inputs;
use crate::reference::standard;
use crate::{function, same};

fn agrees<T: Functions>(name: &str) {
    let (ours, theirs, mut inputs) = (function::<T>(name), standard(name), Inputs::new::<T>());
    for _ in 0..100_000 {
        let (x, y) = inputs.next::<T>(name);
        let (got, x, y) = (ours(x, y).to_f64(), x.to_f64(), y.to_f64());
        assert!(same(got, T::from_f64(theirs(x, y)).to_f64()), "{name}({x:e}, {y:e}) is {got:e} in {}", T::DTYPE);
    }
}

#[test]
fn exact_operations_agree_with_the_standard_library() {
    for name in ["fmod", "floor", "ceil", "trunc", "rint", "sqrt", "abs", "copysign"] {
        agrees::<f32>(name);
        agrees::<f64>(name);
    }
}

#[test]
fn logarithms_of_powers_are_integers() {
    let mut power = 5e-324;
    for n in -1074..1024 {
        assert_eq!((math::log2(power), math::pow(2.0, n.into())), (n.into(), power));
        if (-149..128).contains(&n) {
            assert_eq!((math::log2f(power as f32), math::powf(2.0, n as f32)), (n as f32, power as f32));
        }
        power *= 2.0;
    }
    for n in -307..=308 {
        assert_eq!(math::log10(format!("1e{n}").parse().unwrap()), n.into());
    }
    for n in -37..=38 {
        assert_eq!(math::log10f(format!("1e{n}").parse().unwrap()), n as f32);
    }
}

#[test]
fn powers_that_fit_are_exact() {
    for base in 2..3000u64 {
        assert_eq!(math::pow((base * base) as f64, 0.5), base as f64);
        for (n, power) in (1..).map_while(|n| Some((n, base.checked_pow(n).filter(|&power| power < 1 << 53)?))) {
            assert_eq!(math::pow(base as f64, n.into()), power as f64, "{base} to the {n}");
            if power < 1 << 24 {
                assert_eq!(math::powf(base as f32, n as f32), power as f32, "{base} to the {n}");
            }
        }
    }
}

#[test]
fn a_first_power_is_the_base() {
    let mut inputs = Inputs::new::<f64>();
    for (x, _) in (0..200_000).map(|_| inputs.next::<f64>("pow")) {
        assert!(same(math::pow(x, 1.0), x), "{x:e}");
        assert!(same(math::powf(x as f32, 1.0).into(), (x as f32).into()), "{x:e}");
    }
}

#[test]
fn right_triangles_have_whole_sides() {
    for (a, b, c) in [(3.0, 4.0, 5.0), (5.0, -12.0, 13.0), (-119.0, 120.0, 169.0)] {
        for scale in [5e-324, 1.0, 2f64.powi(1015)] {
            assert_eq!(math::hypot(a * scale, b * scale), c * scale);
        }
        for scale in [1e-45, 1.0, 2f32.powi(119)] {
            assert_eq!(math::hypotf(a as f32 * scale, b as f32 * scale), c as f32 * scale);
        }
    }
}
