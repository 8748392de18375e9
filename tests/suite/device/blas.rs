//! BLAS levels 1 and 2.

use ironwarp::{DType, Device, Norm, Precision, Tensor};

use crate::support::*;
use crate::{DeviceTests, Result};

pub const TESTS: DeviceTests = named![
    gemv_matches_f64,
    dot_matches_f64,
    a_long_dot_keeps_its_digits,
    axpy_scal_and_outer_match_f64,
    norms_match_f64,
    norms_neither_overflow_nor_hide_nan,
    wrong_shapes_are_errors,
];

fn gemv_matches_f64(device: &Device) -> Result {
    let (mut random, long) = (Random::new(18), scaled(device, [3000, 40_000, 40_000]));
    let placements = [Placement::Aligned(false), Placement::Aligned(true), Placement::Any];
    for (dtype, placement) in DTYPES.into_iter().flat_map(|dtype| placements.map(|placement| (dtype, placement))) {
        for [m, k] in [[long, 3], [8, long + 3], [136, 301], [67, 64]] {
            let a = random.sample(&[m, k], dtype, placement, device)?;
            let (x, y) =
                (random.sample(&[k], dtype, placement, device)?, random.sample(&[m], dtype, Placement::Any, device)?);
            y.view.gemv(0.5, &a.view, &x.view, -2.0)?;
            let sums = exact_product(&a.values, &x.values, [m, 1, k]);
            let exact: Vec<_> = sums
                .iter()
                .zip(&y.values)
                .map(|([sum, size], y)| [0.5 * sum - 2.0 * y, size + 2.0 * y.abs()])
                .collect();
            assert_sums(&y.read()?, &exact, dtype, k, &y.view.gemm_plan(&a.view, &x.view, Precision::Auto)?);
        }
    }
    Ok(())
}

fn dot_matches_f64(device: &Device) -> Result {
    let mut random = Random::new(19);
    for (dtype, len) in DTYPES.into_iter().flat_map(|dtype| [1, 7, 1024, 70_001, 300_000].map(|len| (dtype, len))) {
        let placement = random.placement();
        let (x, y) =
            (random.sample(&[len], dtype, placement, device)?, random.sample(&[len], dtype, placement, device)?);
        let exact = exact_product(&x.values, &y.values, [1, 1, len]);
        assert_sums(&[x.view.dot(&y.view)?.item()?], &exact, dtype, 1, &format!("{:?} · {:?}", x.view, y.view));
    }
    Ok(())
}

fn a_long_dot_keeps_its_digits(device: &Device) -> Result {
    let len = scaled(device, [1 << 20, 1 << 25, 1 << 27]);
    let x = Tensor::full([len], 0.3, DType::F32, device)?;
    let (got, exact) = (x.dot(&x)?.item()?, len as f64 * f64::from(0.3f32).powi(2));
    assert!((got / exact - 1.0).abs() < 5e-6, "{got} is not {exact}");
    Ok(())
}

fn axpy_scal_and_outer_match_f64(device: &Device) -> Result {
    let mut random = Random::new(20);
    for dtype in DTYPES {
        let (x, y) = (
            random.sample(&[37], dtype, Placement::Any, device)?,
            random.sample(&[37], dtype, Placement::Any, device)?,
        );
        let products: Vec<_> =
            x.values.iter().flat_map(|x| y.values.iter().map(move |y| round(x * y, dtype))).collect();
        assert_same(&download(&x.view.outer(&y.view)?)?, &products, "outer");
        y.view.axpy(0.3, &x.view)?;
        assert_sums(
            &y.read()?,
            &x.values.iter().zip(&y.values).map(|(x, y)| [0.3 * x + y, 2.0]).collect::<Vec<_>>(),
            dtype,
            1,
            "axpy",
        );
        x.view.scal(0.3)?;
        assert_sums(&x.read()?, &x.values.iter().map(|x| [0.3 * x, x.abs()]).collect::<Vec<_>>(), dtype, 1, "scal");
    }
    Ok(())
}

fn norms_match_f64(device: &Device) -> Result {
    let mut random = Random::new(21);
    for (dtype, shape) in DTYPES
        .into_iter()
        .flat_map(|dtype| [&[][..], &[0], &[9], &[50_003], &[70_001], &[30, 41]].map(|shape| (dtype, shape)))
    {
        let placement = random.placement();
        let x = random.sample(shape, dtype, placement, device)?;
        let sizes = || x.values.iter().map(|value| value.abs());
        let exact = [sizes().sum(), sizes().map(|size| size * size).sum::<f64>().sqrt(), sizes().fold(0.0, f64::max)];
        for (norm, exact) in [Norm::L1, Norm::L2, Norm::Max].into_iter().zip(exact) {
            assert_sums(
                &[x.view.norm(norm)?.item()?],
                &[[exact; 2]],
                dtype,
                x.values.len(),
                &format!("{norm:?} of {:?}", x.view),
            );
        }
    }
    Ok(())
}

fn norms_neither_overflow_nor_hide_nan(device: &Device) -> Result {
    for (dtype, exponent) in [
        (DType::F16, 12),
        (DType::F32, 120),
        (DType::F32, -140),
        (DType::F64, 1000),
        (DType::F64, -1000),
        (DType::F64, 478),
        (DType::F64, -482),
    ] {
        let unit = 2f64.powi(exponent);
        assert_eq!(
            upload(&[3.0 * unit, -4.0 * unit, 12.0 * unit], &[3], dtype, device)?.norm(Norm::L2)?.item()?,
            13.0 * unit
        );
    }
    for (dtype, place) in [(DType::F32, 0), (DType::F32, 99_999), (DType::F64, 70_000)] {
        let x = Tensor::full([100_000], 1.0, dtype, device)?;
        for special in [f64::NEG_INFINITY, f64::NAN] {
            x.select(0, place)?.assign(special)?;
            for norm in [Norm::L1, Norm::L2, Norm::Max] {
                assert_same(&[x.norm(norm)?.item()?], &[special.abs()], &format!("{norm:?}"));
            }
        }
    }
    Ok(())
}

fn wrong_shapes_are_errors(device: &Device) -> Result {
    let (two, three, matrix) = (counting(&[2], device)?, counting(&[3], device)?, counting(&[2, 2], device)?);
    assert_error(two.dot(&three), "dot: inner sizes differ: [2] × [3]");
    assert_error(two.dot(&matrix), "dot: it takes two vectors, not shapes [2] and [2, 2]");
    assert_error(two.outer(&two.to_dtype(DType::F64)?), "outer: dtypes differ: f32 and f64");
    assert_error(two.axpy(1.0, &three), "axpy: shapes differ: [2] and [3]");
    assert_error(three.gemv(1.0, &matrix, &two, 0.0), "gemv: [2, 2] × [2] has shape [2], and the destination [3]");
    Ok(())
}
