//! Sorts, against the standard library's stable sort.

use std::cmp::Ordering;
use std::fmt::Debug;

use ironwarp::{DType, Device, Element, Tensor, bf16, f16};
use rand::RngExt;

use crate::support::*;
use crate::{DeviceTests, Result};

pub const TESTS: DeviceTests = named![
    every_dtype_in_short_rows,
    every_dtype_in_rows_past_a_tile,
    lengths_around_each_method,
    long_rows_in_every_order,
    many_wide_keys_skip_passes,
    many_wide_keys_in_close_runs,
    any_axis_of_any_view,
    zeros_and_nans_keep_their_order,
    empty_tensors_and_missing_axes,
];

trait Sorted: Element + PartialOrd + Debug {
    fn with_bits(bits: u64) -> Self;
    fn bits(self) -> u64;
}

macro_rules! sorted {
    ($($type:ty: $with_bits:expr, $bits:expr;)*) => {$(
        impl Sorted for $type {
            fn with_bits(bits: u64) -> Self {
                $with_bits(bits as _)
            }

            fn bits(self) -> u64 {
                $bits(self).into()
            }
        }
    )*};
}

sorted! {
    bool: |bits: u8| bits % 2 == 1, u8::from;
    u8: |bits: u8| bits, u64::from;
    i8: u8::cast_signed, i8::cast_unsigned;
    i32: u32::cast_signed, i32::cast_unsigned;
    u32: |bits: u32| bits, u64::from;
    i64: u64::cast_signed, i64::cast_unsigned;
    f16: f16::from_bits, f16::to_bits;
    bf16: bf16::from_bits, bf16::to_bits;
    f32: f32::from_bits, f32::to_bits;
    f64: f64::from_bits, f64::to_bits;
}

fn nan_last<T: PartialOrd>(a: &T, b: &T) -> Ordering {
    let is_nan = |value: &T| value.partial_cmp(value).is_none();
    a.partial_cmp(b).unwrap_or_else(|| is_nan(a).cmp(&is_nan(b)))
}

/// Any bits. Half are from a few that repeat: those of zeros, infinities, NaNs and the ends of the integers.
fn mixed<T: Sorted>(random: &mut Random, len: usize) -> Vec<T> {
    let sign = 1u64 << (8 * size_of::<T>() - 1);
    let infinity = match T::DTYPE {
        DType::F16 => 0x7c00,
        DType::BF16 => 0x7f80,
        DType::F32 => 0x7f80_0000,
        _ => 0x7ff << 52,
    };
    let special = [0, 1, sign - 1, infinity - 1, infinity, infinity + 1];
    let mut bits =
        || if random.0.random() { random.0.random() } else { random.pick(&special) ^ random.pick(&[0, sign]) };
    (0..len).map(|_| T::with_bits(bits())).collect()
}

fn check<T: Sorted>(x: &Tensor, axis: usize) -> Result {
    let (sorted, indices, len) = (x.sort(axis)?, x.argsort(axis)?, x.shape()[axis]);
    assert_eq!((sorted.shape(), indices.shape()), (x.shape(), x.shape()));
    let lines = |tensor: &Tensor| tensor.transpose(axis, x.ndim() - 1);
    let (sorted, indices) = (lines(&sorted)?.to_vec::<T>()?, lines(&indices)?.to_vec::<i64>()?);
    for (line, values) in lines(x)?.to_vec::<T>()?.chunks(len).enumerate() {
        let mut expected: Vec<(T, i64)> = values.iter().copied().zip(0..).collect();
        expected.sort_by(|a, b| nan_last(&a.0, &b.0));
        for (at, (value, index)) in (line * len..).zip(expected) {
            let got = (sorted[at].bits(), indices[at]);
            assert_eq!(got, (value.bits(), index), "{} {:?}, axis {axis}, element {at}", x.dtype(), x.shape());
        }
    }
    Ok(())
}

fn check_rows<T: Sorted>(shape: [usize; 2], device: &Device) -> Result {
    let values = mixed::<T>(&mut Random::new(shape[1] as u64), shape[0] * shape[1]);
    check::<T>(&Tensor::from_slice(&values, shape, device)?, 1)
}

fn check_every_dtype(shape: [usize; 2], device: &Device) -> Result {
    let checks = [
        check_rows::<bool>,
        check_rows::<u8>,
        check_rows::<i8>,
        check_rows::<i32>,
        check_rows::<u32>,
        check_rows::<i64>,
        check_rows::<f16>,
        check_rows::<bf16>,
        check_rows::<f32>,
        check_rows::<f64>,
    ];
    checks.iter().try_for_each(|check| check(shape, device))
}

fn every_dtype_in_short_rows(device: &Device) -> Result {
    check_every_dtype([scaled(device, [100, 5000, 5000]), 7], device)?;
    check_every_dtype([scaled(device, [35, 500, 3000]), 101], device)
}

fn every_dtype_in_rows_past_a_tile(device: &Device) -> Result {
    check_every_dtype([2, scaled(device, [4099, 20_011, 20_011])], device)
}

fn lengths_around_each_method(device: &Device) -> Result {
    for len in [1, 2, 24, 25, 40, 41, 64, 65, 256, 257, 2048, 2049, 4095, 4096, 4097, 6144, 8192] {
        let rows = scaled(device, [5000, 50_000, 50_000]) / len + 1;
        check_rows::<f32>([rows, len], device)?;
        check_rows::<i8>([rows, len], device)?;
        check_rows::<bf16>([rows, len], device)?;
        check_rows::<i64>([rows, len], device)?;
    }
    // So many rows that each block takes all that fit.
    for len in [1, 3, 25, 65, 1000] {
        check_rows::<u8>([scaled(device, [70_000, 70_000, 3_000_000]) / len, len], device)?;
    }
    Ok(())
}

fn long_rows_in_every_order(device: &Device) -> Result {
    let len = scaled(device, [530_001, 1_000_003, 5_000_001]);
    check_rows::<u8>([1, len], device)?;
    let len = scaled(device, [9001, len, len]);
    check_rows::<f32>([1, len], device)?;
    let rising = Tensor::arange(0.0, len as f64, 1.0, DType::I64, device)?;
    check::<i64>(&rising, 0)?;
    check::<i32>(&(-rising).cast(DType::I32).eval()?, 0)?;
    check::<f64>(&Tensor::ones([len], DType::F64, device)?, 0)
}

/// Enough keys of 8 bytes for the device to choose its passes.
fn many(device: &Device) -> usize {
    scaled(device, [100_002, 100_002, 5_000_002])
}

fn many_wide_keys_skip_passes(device: &Device) -> Result {
    let len = many(device);
    let mut random = Random::new(2);
    // Only the bytes 0 and 2 vary, but for one element that no sample is likely to see.
    let mut sparse: Vec<i64> = (0..len).map(|_| random.0.random::<i64>() & 0xff_00ff).collect();
    sparse[len - 1] = 1 << 40;
    check::<i64>(&Tensor::from_slice(&sparse, [2, len / 2], device)?, 1)?;
    check::<f64>(&Tensor::full([len], -0.0, DType::F64, device)?, 0)
}

fn many_wide_keys_in_close_runs(device: &Device) -> Result {
    let len = many(device);
    let mut random = Random::new(3);
    // Each run shares all but its lowest bytes, and is too small a part of the whole for a sample to notice.
    let mut with_runs = |lens: &[usize]| {
        let mut keys: Vec<i64> = (0..len).map(|_| random.0.random()).collect();
        let mut places = (0..len).step_by(37);
        for &run in lens {
            let shared = random.0.random::<i64>() << 16;
            places.by_ref().take(run).for_each(|place| keys[place] = shared | random.0.random_range(0..600));
        }
        Tensor::from_slice(&keys, [len], device)
    };
    check::<i64>(&with_runs(&[2, 31, 33, 200])?, 0)?;
    check::<i64>(&with_runs(&[257])?, 0)?;
    if device.tier().is_some() {
        check::<i64>(&with_runs(&[255, 256, 256, 256])?, 0)?;
        check::<i64>(&with_runs(&[3000])?, 0)?;
        check_rows::<f64>([1, len], device)?;
        let uniform = Tensor::from_slice(&random.values(len, DType::F64), [len], device)?;
        check::<f64>(&uniform.reshape([2, len / 2])?, 1)?;
        check::<f64>(&((&uniform * 300).round() / 7).eval()?, 0)?;
        check::<f64>(&(uniform * 1e-9 + 1).eval()?, 0)?;
    }
    Ok(())
}

fn any_axis_of_any_view(device: &Device) -> Result {
    let mut random = Random::new(1);
    for _ in 0..scaled(device, [12, 100, 100]) {
        let shape: Vec<usize> = (0..random.up_to(4)).map(|_| random.up_to(9)).collect();
        let (axis, placement) = (random.up_to(shape.len()) - 1, random.placement());
        let x = random.sample(&shape, DType::BF16, placement, device)?;
        check::<bf16>(&x.view, axis)?;
        assert_same(&x.read()?, &x.values, "the input");
    }
    let line = Tensor::from_slice(&mixed::<i32>(&mut random, 5001), [5001], device)?;
    check::<i32>(&line.slice(0, 1..)?, 0)?;
    check::<i32>(&line.slice(0, 1..1025)?, 0)?;
    (0..2).try_for_each(|axis| check::<i32>(&line.broadcast_to([2, 5001])?, axis))
}

fn zeros_and_nans_keep_their_order(device: &Device) -> Result {
    let values = [-f64::NAN, 0.0, f64::INFINITY, -0.0, f64::NAN, 0.0, f64::NEG_INFINITY, -1.0];
    for dtype in DTYPES {
        let x = upload(&values, &[8], dtype, device)?;
        assert_eq!(x.argsort(0)?.to_vec::<i64>()?, [6, 7, 1, 3, 5, 2, 0, 4]);
        assert_same(&download(&x.sort(0)?)?, &[6, 7, 1, 3, 5, 2, 0, 4].map(|index| values[index]), "sorted");
    }
    Ok(())
}

fn empty_tensors_and_missing_axes(device: &Device) -> Result {
    let x = Tensor::zeros([3, 0], DType::F16, device)?;
    for axis in 0..2 {
        let (sorted, indices) = (x.sort(axis)?, x.argsort(axis)?);
        assert_eq!((sorted.shape(), sorted.dtype()), (x.shape(), DType::F16));
        assert_eq!((indices.shape(), indices.dtype()), (x.shape(), DType::I64));
    }
    assert_error(x.sort(2), "sort: shape [3, 0] has no axis 2");
    let one = Tensor::zeros([], DType::U8, device)?;
    assert_error(one.argsort(0), "argsort: shape [] has no axis 0");
    assert_error(one.broadcast_to([(1 << 32) + 1])?.argsort(0), "has more than 2³² elements");
    Ok(())
}
