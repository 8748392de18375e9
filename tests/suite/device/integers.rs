//! Reductions, sorts and products of every integer dtype, against i128.

use ironwarp::DType::{self, Bool, I8, I16, I32, I64, U8, U16, U32, U64};
use ironwarp::random::Generator;
use ironwarp::{Device, Tensor};
use rand::RngExt;

use super::model::Value::{self, Integer};
use super::model::{self, assert_values, limits};
use crate::support::{Random, assert_error, has_tensor_cores, scaled};
use crate::{DeviceTests, Result};

pub const TESTS: DeviceTests = named![
    totals_wrap_in_their_dtype,
    extremes_and_sorts_see_the_whole_range,
    products_are_exact_and_wrap,
    long_products_stay_exact,
    bytes_multiply_to_i32,
    random_integers_fill_the_new_dtypes,
];

const INTEGERS: [DType; 8] = [U8, I8, U16, I16, U32, I32, U64, I64];

/// From the dtype's whole range.
fn random_tensor(random: &mut Random, shape: &[usize], dtype: DType, device: &Device) -> Result<(Tensor, Vec<i128>)> {
    let [low, high] = limits(dtype);
    let values: Vec<i128> = (0..shape.iter().product()).map(|_| random.0.random_range(low..=high)).collect();
    Ok((model::upload(&wrapped(values.iter().copied(), dtype), shape, dtype, device)?, values))
}

fn wrapped(values: impl IntoIterator<Item = i128>, dtype: DType) -> Vec<Value> {
    values.into_iter().map(|value| Integer(value).cast(dtype)).collect()
}

#[track_caller]
fn assert_tensor(got: &Tensor, expected: impl IntoIterator<Item = i128>, dtype: DType, context: &str) -> Result {
    assert_eq!(got.dtype(), dtype, "{context}");
    assert_values(&model::download(got)?, &wrapped(expected, dtype), context);
    Ok(())
}

fn totals_wrap_in_their_dtype(device: &Device) -> Result {
    let len = scaled(device, [9001, 200_003, 200_003]);
    for dtype in INTEGERS {
        let total = if matches!(dtype, U16 | U64) { U64 } else { I64 };
        let (x, values) = random_tensor(&mut Random::new(51), &[len], dtype, device)?;
        let running = values.iter().scan(0, |sum, value| {
            *sum += value;
            Some(*sum)
        });
        assert_tensor(&x.cumsum(0)?, running, total, &format!("cumsum of {dtype}"))?;
        assert_tensor(&x.sum(..)?, [values.iter().sum()], total, &format!("sum of {dtype}"))?;
        let product = values.iter().fold(1i128, |product, value| product.wrapping_mul(value | 1));
        assert_tensor(&(&x | 1).prod(..)?, [product], total, &format!("product of {dtype}"))?;
        let mean = values.iter().sum::<i128>() as f64 / len as f64;
        assert!((x.mean(..)?.item()? - mean).abs() <= 1e-15 * limits(dtype)[1] as f64, "mean of {dtype}");
    }
    Ok(())
}

fn extremes_and_sorts_see_the_whole_range(device: &Device) -> Result {
    for dtype in [U16, I16, U64] {
        for len in [5, scaled(device, [9001, 200_003, 200_003])] {
            let (x, values) = random_tensor(&mut Random::new(52), &[len], dtype, device)?;
            let mut order: Vec<usize> = (0..len).collect();
            order.sort_by_key(|&i| values[i]);
            let [lowest, highest] = [order[0], order[len - 1]].map(|i| values[i]);
            let first = |value| values.iter().position(|&other| other == value).map(|i| i as i128);
            let context = format!("{len} of {dtype}");
            assert_tensor(&x.min(..)?, [lowest], dtype, &context)?;
            assert_tensor(&x.max(..)?, [highest], dtype, &context)?;
            assert_tensor(&x.argmin(..)?, first(lowest), I64, &context)?;
            assert_tensor(&x.argmax(..)?, first(highest), I64, &context)?;
            assert_tensor(&x.sort(0)?, order.iter().map(|&i| values[i]), dtype, &context)?;
            assert_tensor(&x.argsort(0)?, order.iter().map(|&i| i as i128), I64, &context)?;
        }
    }
    Ok(())
}

fn product(a: &[i128], b: &[i128], [n, k]: [usize; 2]) -> Vec<i128> {
    let element =
        |row: &[i128], j: usize| (0..k).fold(0i128, |sum, i| sum.wrapping_add(row[i].wrapping_mul(b[i * n + j])));
    a.chunks(k).flat_map(|row| (0..n).map(move |j| element(row, j))).collect()
}

/// The larger shape is cut into limbs. The emulator would take minutes over it, and the CPU runs the same code.
fn products_are_exact_and_wrap(device: &Device) -> Result {
    let random = &mut Random::new(53);
    for dtype in INTEGERS.into_iter().chain([Bool]) {
        for [batch, m, n, k] in [[2, 3, 5, 7], scaled(device, [[1, 1, 1, 300], [2, 130, 257, 259], [2, 130, 257, 259]])]
        {
            let (a, a_values) = random_tensor(random, &[batch, m, k], dtype, device)?;
            let (b, b_values) = random_tensor(random, &[k, n], dtype, device)?;
            let got = a.matmul(&b.to_column_major()?)?;
            assert_eq!((got.shape(), got.is_contiguous()), (&[batch, m, n][..], true));
            assert_tensor(&got, product(&a_values, &b_values, [n, k]), dtype, &format!("{m} × {n} × {k} of {dtype}"))?;
        }
    }
    let vector = Tensor::from_slice(&[1, 2, 3], [3], device)?;
    assert_eq!(vector.dot(&vector)?.item_as::<i32>()?, 14);
    assert_eq!(Tensor::ones([2, 0], I16, device)?.matmul(&Tensor::ones([0], I16, device)?)?.to_vec::<i16>()?, [0, 0]);
    Ok(())
}

/// The larger shapes take the tensor cores, where there are any.
fn bytes_multiply_to_i32(device: &Device) -> Result {
    let random = &mut Random::new(54);
    let is_slow = device.kind() == ironwarp::DeviceKind::Emulator && !has_tensor_cores(device)?;
    let large = scaled(
        device,
        [[[1, 140, 270, 448], [2, 131, 257, 259]], [[2, 130, 257, 259]; 2], [[1, 700, 520, 1040], [3, 301, 259, 333]]],
    );
    for &[batch, m, n, k] in &[[2, 3, 5, 7], large[0], large[1]][..if is_slow { 1 } else { 3 }] {
        for dtype in [I8, U8, Bool] {
            let (a, a_values) = random_tensor(random, &[batch, m, k], dtype, device)?;
            let (b, b_values) = random_tensor(random, &[k, n], dtype, device)?;
            let b = if batch == 1 { b.to_column_major()? } else { b };
            let (got, result_dtype) = if dtype == I8 { (a.matmul_i32(&b)?, I32) } else { (a.matmul(&b)?, dtype) };
            assert_tensor(
                &got,
                product(&a_values, &b_values, [n, k]),
                result_dtype,
                &format!("{m} × {n} × {k} of {dtype}"),
            )?;
        }
    }
    let lowest = Tensor::full([3], -128, I8, device)?;
    assert_eq!(lowest.matmul_i32(&lowest)?.item_as::<i32>()?, 3 << 14);
    assert_error(lowest.to_dtype(U8)?.matmul_i32(&lowest.to_dtype(U8)?), "matmul_i32: the factors must be i8, not u8");
    Ok(())
}

/// The sum of so many of the largest products of limbs is past 2⁵³.
fn long_products_stay_exact(device: &Device) -> Result {
    if device.tier().is_none() {
        skip!("it is too large for the host");
    }
    let k = (1 << 22) + 3;
    let a = Tensor::full([17, k], u32::MAX, U32, device)?;
    assert_eq!(a.matmul(&a.t())?.to_vec::<u32>()?, [k as u32; 17 * 17]);
    Ok(())
}

fn random_integers_fill_the_new_dtypes(device: &Device) -> Result {
    let draw = |dtype| Generator::new(5, device)?.integers([1001], 3..300, dtype)?.to_dtype(I64)?.to_vec::<i64>();
    let expected = draw(I64)?;
    for dtype in [I16, U16, U64] {
        assert_eq!(draw(dtype)?, expected, "{dtype}");
    }
    let whole_range = Generator::new(5, device)?.integers([1000], .., U64)?;
    let high = whole_range.greater(i64::MAX).count(..)?.item()?;
    assert!((400.0..600.0).contains(&high), "{high} of 1000 are past 2⁶³");
    Ok(())
}
