//! Cumulative sums, against exact ones.

use ironwarp::{DType, Device, Element, Tensor};
use rand::RngExt;
use rand::distr::{Distribution, StandardUniform};

use crate::support::*;
use crate::{DeviceTests, Result};

pub const TESTS: DeviceTests = named![
    integers_give_i64_and_wrap,
    rows_of_any_length_are_exact,
    long_rows_pass_through_every_level,
    the_error_does_not_grow_in_long_rows,
    any_axis_of_any_view,
    special_values_stay_in_their_rows,
    empty_tensors_and_missing_axes,
];

fn running_sums(values: &[i64], len: usize) -> Vec<i64> {
    let mut sums = values.to_vec();
    for row in sums.chunks_mut(len) {
        (1..len).for_each(|i| row[i] = row[i].wrapping_add(row[i - 1]));
    }
    sums
}

fn integers_give_i64_and_wrap(device: &Device) -> Result {
    fn check<T: Element + Into<i64>>(device: &Device) -> Result
    where
        StandardUniform: Distribution<T>,
    {
        let mut random = Random::new(1);
        let values: Vec<T> = (0..3 * 5003).map(|_| random.0.random()).collect();
        let sums = Tensor::from_slice(&values, [3, 5003], device)?.cumsum(1)?.to_vec::<i64>()?;
        let values: Vec<i64> = values.into_iter().map(Into::into).collect();
        assert!(sums == running_sums(&values, 5003), "{}", T::DTYPE);
        Ok(())
    }
    [check::<bool>, check::<u8>, check::<i8>, check::<i32>, check::<u32>, check::<i64>]
        .iter()
        .try_for_each(|check| check(device))
}

/// The terms are -1, 0 and 1, whose sums are exact in any order.
fn check_exact([rows, len]: [usize; 2], dtype: DType, device: &Device) -> Result {
    let mut random = Random::new(len as u64);
    let values: Vec<i64> = (0..rows * len).map(|_| random.0.random_range(-1..=1)).collect();
    let sums = Tensor::from_slice(&values, [rows, len], device)?.cast(dtype).cumsum(1)?;
    assert_eq!((sums.shape(), sums.dtype()), (&[rows, len][..], dtype));
    let expected: Vec<f64> = running_sums(&values, len).into_iter().map(|sum| round(sum as f64, dtype)).collect();
    assert_same(&download(&sums)?, &expected, &format!("{rows} × {len} {dtype}"));
    Ok(())
}

fn rows_of_any_length_are_exact(device: &Device) -> Result {
    for len in [1, 2, 3, 16, 31, 33, 64, 65, 511, 1024, 1025, 4095, 4096, 4097, 8192, 8193, 16_384, 16_385, 70_001] {
        for dtype in DTYPES {
            check_exact([scaled(device, [18_000, 200_000, 1_000_000]) / len + 1, len], dtype, device)?;
        }
    }
    Ok(())
}

/// A tile has 4096 f64 values, and each level of the carries' tree joins 32 of the one below.
fn long_rows_pass_through_every_level(device: &Device) -> Result {
    let total = scaled(device, [70, 70, 2100]) * 4096;
    for rows in [1, 2, 3, 7] {
        check_exact([rows, total / rows + 5], DType::F64, device)?;
    }
    check_exact([2, 32 * 4096], DType::F64, device)?;
    check_exact([3, total / 3], DType::F32, device)
}

fn the_error_does_not_grow_in_long_rows(device: &Device) -> Result {
    let len = scaled(device, [300_000, 20_000_000, 40_000_000]);
    for dtype in [DType::BF16, DType::F32, DType::F64] {
        // A plain loop rounds each of these terms the same way, and is wrong by thousands of units in the last place.
        let (term, x) = (round(0.1, dtype), Tensor::full([len], 0.1, dtype, device)?);
        let sums = download(&x.cumsum(0)?)?;
        let limit = if dtype == DType::BF16 { 0.51 } else { 8.0 } * epsilon(dtype);
        for (count, sum) in (1..).map(f64::from).zip(&sums) {
            assert!((sum - count * term).abs() <= limit * count * term, "{dtype}: {count} terms give {sum}");
        }
        assert_same(&download(&x.cumsum(0)?)?, &sums, "a second run");
    }
    Ok(())
}

fn any_axis_of_any_view(device: &Device) -> Result {
    let mut random = Random::new(2);
    for _ in 0..scaled(device, [30, 200, 200]) {
        let shape: Vec<usize> = (0..random.up_to(4)).map(|_| random.up_to(11)).collect();
        let (axis, dtype, placement) = (random.up_to(shape.len()) - 1, random.pick(&DTYPES), random.placement());
        let x = random.sample(&shape, dtype, placement, device)?;
        let step: usize = shape[axis + 1..].iter().product();
        let mut exact: Vec<[f64; 2]> = x.values.iter().map(|&value| [value, value.abs()]).collect();
        for i in (0..exact.len()).filter(|i| !(i / step).is_multiple_of(shape[axis])) {
            exact[i] = [0, 1].map(|part| exact[i][part] + exact[i - step][part]);
        }
        assert_sums(&download(&x.view.cumsum(axis)?)?, &exact, dtype, shape[axis], &format!("{shape:?}, axis {axis}"));
        assert_same(&x.read()?, &x.values, "the input");
    }
    let ones = Tensor::ones([9001], DType::F32, device)?;
    let counts: Vec<f64> = (1..=9000).map(f64::from).collect();
    assert_same(&download(&ones.slice(0, 1..)?.cumsum(0)?)?, &counts, "from element 1");
    assert_same(&download(&ones.select(0, 0)?.broadcast_to([9000])?.cumsum(0)?)?, &counts, "broadcast");
    Ok(())
}

fn special_values_stay_in_their_rows(device: &Device) -> Result {
    for (len, dtype) in [5, 1000, scaled(device, [20_000, 140_000, 140_000])]
        .into_iter()
        .flat_map(|len| DTYPES.map(|dtype| (len, dtype)))
    {
        let mut values = vec![-0.0; 4 * len];
        values[len / 2] = f64::NAN;
        (values[len + 1], values[2 * len - 2]) = (f64::INFINITY, f64::NEG_INFINITY);
        values[2 * len + len / 2] = 0.0;
        let sums = download(&upload(&values, &[4, len], dtype, device)?.cumsum(1)?)?;
        values.chunks_mut(len).for_each(|row| (1..len).for_each(|i| row[i] += row[i - 1]));
        assert_same(&sums, &values, &format!("{len} {dtype}"));
    }
    Ok(())
}

fn empty_tensors_and_missing_axes(device: &Device) -> Result {
    let x = Tensor::zeros([3, 0], DType::Bool, device)?;
    for sums in [x.cumsum(0)?, x.cumsum(1)?] {
        assert_eq!((sums.shape(), sums.dtype()), (x.shape(), DType::I64));
    }
    assert_error(x.cumsum(2), "cumsum: shape [3, 0] has no axis 2");
    let huge = Tensor::zeros([], DType::U8, device)?.broadcast_to([1 << 61])?;
    assert_error(huge.cumsum(0), "cumsum: ");
    Ok(())
}
