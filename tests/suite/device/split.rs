//! What makes the split method safe as the default for f32. The other kernels are held to the same.

use ironwarp::{DType, Device, Precision, Tensor};
use rand::RngExt;

use crate::support::*;
use crate::{DeviceTests, Result};

pub const TESTS: DeviceTests = named![
    the_identity_changes_nothing,
    small_integers_are_exact,
    infinities_and_nan_spread_as_in_plain_arithmetic,
    huge_values_overflow_only_where_plain_arithmetic_does,
    rows_of_any_scale_keep_their_digits,
    long_positive_sums_have_no_bias,
];

/// Calls `check` with the default plan's result, and with that of each plan that uses the split.
fn for_each_result(
    a: &[f64],
    b: &[f64],
    [m, n, k]: [usize; 3],
    device: &Device,
    check: impl Fn(&[f64], &str),
) -> Result {
    let (a, b) = (upload(a, &[m, k], DType::F32, device)?, upload(b, &[k, n], DType::F32, device)?);
    let c: Tensor = a.matmul(&b)?;
    check(&download(&c)?, &c.gemm_plan(&a, &b, Precision::Auto)?);
    for candidate in c.gemm_candidates([1.0, 0.0], [&a, &b], Precision::Auto)? {
        if candidate.description().contains("_split_") {
            c.assign(-7.0)?;
            candidate.run()?;
            check(&download(&c)?, &candidate.description());
        }
    }
    Ok(())
}

fn the_identity_changes_nothing(device: &Device) -> Result {
    let (side, mut random) = (scaled(device, [40, 136, 136]), Random::new(12));
    let identity: Vec<f64> = (0..side * side).map(|i| f64::from(i % (side + 1) == 0)).collect();
    // Every exponent, and then only those that the tensor cores take without help.
    for most in [f32::MAX, 1e20] {
        let mut bits = || f32::from_bits(random.0.random_range(1..=most.to_bits()) | random.pick(&[0, 1 << 31]));
        let mut a: Vec<f64> = (0..side * side).map(|_| bits().into()).collect();
        a[..4].copy_from_slice(
            &[most, f32::from_bits(1), 1f32.next_down(), f32::MIN_POSITIVE.next_down()].map(f64::from),
        );
        for_each_result(&a, &identity, [side; 3], device, |got, plan| assert_same(got, &a, plan))?;
        for_each_result(&identity, &a, [side; 3], device, |got, plan| assert_same(got, &a, plan))?;
    }
    Ok(())
}

fn small_integers_are_exact(device: &Device) -> Result {
    let mut random = Random::new(13);
    for (most, k) in [(2047, 4), (300, 180), (15, scaled(device, [200, 5000, 5000]))] {
        let size @ [m, n, _] = scaled(device, [[20, 24, k], [140, 72, k], [140, 72, k]]);
        let [a, b] = [m * k, k * n]
            .map(|len| (0..len).map(|_| random.0.random_range(-most..=most).into()).collect::<Vec<f64>>());
        let exact: Vec<f64> = exact_product(&a, &b, size).iter().map(|[sum, _]| *sum).collect();
        for_each_result(&a, &b, size, device, |got, plan| assert!(got == exact, "{plan}: integers up to {most}"))?;
    }
    Ok(())
}

/// Finite results must be accurate, and the others must be what one f32 sum after another gives.
fn check_like_plain(a: &[f64], b: &[f64], size @ [_, n, k]: [usize; 3], device: &Device) -> Result {
    let exact = exact_product(a, b, size);
    let plain = |i: usize| (0..k).fold(0f32, |sum, j| (a[i / n * k + j] as f32).mul_add(b[j * n + i % n] as f32, sum));
    let plain: Vec<f64> = (0..exact.len()).map(|i| plain(i).into()).collect();
    assert!(plain.iter().any(|value| value.is_finite()) && plain.iter().any(|value| value.is_infinite()));
    for_each_result(a, b, size, device, |got, plan| {
        for (i, plain) in plain.iter().enumerate() {
            match plain.is_finite() {
                true => assert_sums(&got[i..=i], &exact[i..=i], DType::F32, k, plan),
                false => assert_same(&got[i..=i], &[*plain], plan),
            }
        }
    })
}

fn infinities_and_nan_spread_as_in_plain_arithmetic(device: &Device) -> Result {
    let (size @ [m, n, k], mut random) =
        (scaled(device, [[20, 24, 70], [140, 72, 200], [140, 72, 200]]), Random::new(14));
    let (mut a, mut b) = (random.values(m * k, DType::F32), random.values(k * n, DType::F32));
    (a[3], a[k + 5], a[k + 69], a[7 * k + 40]) = (f64::INFINITY, f64::INFINITY, f64::NEG_INFINITY, f64::NAN);
    (b[3 * n + 1], b[3 * n + 2], b[50 * n + 9]) = (0.0, 1.0, f64::NEG_INFINITY);
    check_like_plain(&a, &b, size, device)
}

fn huge_values_overflow_only_where_plain_arithmetic_does(device: &Device) -> Result {
    let (size @ [m, n, k], mut random) =
        (scaled(device, [[20, 24, 70], [140, 72, 200], [140, 72, 200]]), Random::new(15));
    let (mut a, mut b) = (random.values(m * k, DType::F32), random.values(k * n, DType::F32));
    (a[0], a[k + 9], a[2 * k + 33]) = (f32::MAX.into(), (-f32::MAX.next_down()).into(), round(1e30, DType::F32));
    (b[0], b[1], b[9 * n], b[33 * n + 4]) = (1.0, 2.0, 4.0, round(1e8, DType::F32));
    check_like_plain(&a, &b, size, device)
}

fn rows_of_any_scale_keep_their_digits(device: &Device) -> Result {
    let (size @ [m, n, k], mut random) =
        (scaled(device, [[20, 24, 70], [140, 72, 200], [140, 72, 200]]), Random::new(16));
    let scale = |value: f64, exponent: usize| round(value * 2f64.powi(exponent as i32 - 135), DType::F32);
    // The rows of `a` run from subnormal to 2⁵⁵, and the columns of `b` from 2²⁵ to 2⁶⁰.
    let a: Vec<f64> =
        random.values(m * k, DType::F32).iter().enumerate().map(|(i, &value)| scale(value, i / k * 190 / m)).collect();
    let b: Vec<f64> = random
        .values(k * n, DType::F32)
        .iter()
        .enumerate()
        .map(|(i, &value)| scale(value, 160 + i % n * 35 / n))
        .collect();
    let exact = exact_product(&a, &b, size);
    for_each_result(&a, &b, size, device, |got, plan| assert_sums(got, &exact, DType::F32, k, plan))?;

    let tiny = vec![2f64.powi(-72); m.max(n) * k];
    let subnormal = vec![k as f64 * 2f64.powi(-144); m * n];
    for_each_result(&tiny[..m * k], &tiny[..k * n], size, device, |got, plan| assert_same(got, &subnormal, plan))
}

fn long_positive_sums_have_no_bias(device: &Device) -> Result {
    let (size @ [m, n, k], mut random) =
        (scaled(device, [[2, 2, 8192], [16, 24, 65_536], [16, 24, 65_536]]), Random::new(17));
    let [a, b] =
        [m * k, k * n].map(|len| random.values(len, DType::F32).iter().map(|value| value.abs()).collect::<Vec<_>>());
    let exact = exact_product(&a, &b, size);
    for_each_result(&a, &b, size, device, |got, plan| {
        let errors: Vec<f64> = got.iter().zip(&exact).map(|(got, [sum, _])| got / sum - 1.0).collect();
        let (bias, worst) = (
            errors.iter().sum::<f64>() / errors.len() as f64,
            errors.iter().fold(0.0, |most, error| error.abs().max(most)),
        );
        // A plain f32 loop is off by up to about 1e-5 here.
        assert!(
            worst < 5e-6 && (bias.abs() < 3e-7 || !plan.contains("_split_")),
            "{plan}: bias {bias:e}, worst {worst:e}"
        );
    })
}
