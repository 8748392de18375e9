//! The accuracy of `exp` and of conversions, and that every device gives the same bits.

use ironwarp::{DType, Device, Tensor, bf16, f16};
use rand::RngExt;

use crate::support::*;
use crate::{DeviceTests, Result};

pub const TESTS: DeviceTests = named![
    exp_f32_is_within_one_ulp,
    exp_f64_is_within_one_ulp,
    exp_of_every_half_is_within_one_ulp,
    conversions_round_once_to_nearest_even,
    subnormals_are_kept,
];

const EDGES: [f64; 14] = [
    0.0,
    -0.0,
    f64::INFINITY,
    f64::NEG_INFINITY,
    f64::NAN,
    88.722_83,
    88.722_84,
    -103.972,
    -103.973,
    709.782_712_893_384,
    709.782_712_893_385,
    -745.133,
    -745.134,
    1e-300,
];

/// Compares `exp` with f64's own, and with the CPU's bits.
fn check_exp(x: &Tensor, least_normal: f64, ulps: f64) -> Result {
    let (dtype, got) = (x.dtype(), download(&x.exp().eval()?)?);
    for (x, &got) in download(x)?.iter().zip(&got) {
        let ulp = x.exp().max(least_normal).log2().floor().exp2() * epsilon(dtype);
        let right = got == round(x.exp(), dtype) || (got - x.exp()).abs() <= ulps * ulp || (x.is_nan() && got.is_nan());
        assert!(right, "exp({x:e}) in {dtype} is {got:e}, not {:e}", x.exp());
    }
    assert_same(&got, &download(&x.to_device(&Device::cpu())?.exp().eval()?)?, "against the CPU");
    Ok(())
}

fn exp_f32_is_within_one_ulp(device: &Device) -> Result {
    let spaced = (0..=u32::MAX).step_by(scaled(device, [20_011, 1009, 1009])).map(f32::from_bits);
    let values: Vec<f32> = spaced.chain(EDGES.map(|edge| edge as f32)).collect();
    check_exp(&Tensor::from_slice(&values, [values.len()], device)?, f32::MIN_POSITIVE.into(), 1.0)
}

/// The reference is itself rounded, so a result within 1 ulp of the truth is it or its neighbour.
fn exp_f64_is_within_one_ulp(device: &Device) -> Result {
    let mut random = Random::new(4);
    let values: Vec<f64> =
        (0..200_000).map(|i| random.0.random_range(-750.0..750.0) / f64::from(1 << (i % 16))).chain(EDGES).collect();
    check_exp(&Tensor::from_slice(&values, [values.len()], device)?, f64::MIN_POSITIVE, 1.0)
}

fn exp_of_every_half_is_within_one_ulp(device: &Device) -> Result {
    let halves = Tensor::from_slice(&(0..=u16::MAX).map(f16::from_bits).collect::<Vec<_>>(), [1 << 16], device)?;
    check_exp(&halves, f16::MIN_POSITIVE.into(), 0.501)?;
    let brains = Tensor::from_slice(&(0..=u16::MAX).map(bf16::from_bits).collect::<Vec<_>>(), [1 << 16], device)?;
    check_exp(&brains, bf16::MIN_POSITIVE.into(), 0.501)
}

fn conversions_round_once_to_nearest_even(device: &Device) -> Result {
    // Ties of each format, and their neighbours in f64, which a detour through f32 would round the wrong way.
    let ties = [
        1.0 + 2f64.powi(-8),
        1.0 + 3.0 * 2f64.powi(-8),
        1.0 + 2f64.powi(-11),
        65520.0,
        2f64.powi(-25),
        2f64.powi(-134),
    ];
    let mut values: Vec<f64> =
        ties.iter().flat_map(|tie| [tie.next_down(), *tie, tie.next_up(), -tie.next_up()]).collect();
    values.extend(EDGES.iter().chain(&[f32::MAX.into(), 1e39, 1e-45]).chain(&Random::new(5).values(500, DType::F64)));
    for (from, to) in DTYPES.into_iter().flat_map(|from| DTYPES.map(|to| (from, to))) {
        let got = download(&upload(&values, &[values.len()], from, device)?.to_dtype(to)?)?;
        assert_same(
            &got,
            &values.iter().map(|&value| round(round(value, from), to)).collect::<Vec<_>>(),
            &format!("{from} to {to}"),
        );
    }
    Ok(())
}

fn subnormals_are_kept(device: &Device) -> Result {
    let x = Tensor::from_slice(&[f32::from_bits(6), f32::MIN_POSITIVE], [2], device)?;
    assert_eq!(((&x + &x) * 0.5 / 2.0).eval()?.to_vec::<f32>()?, [f32::from_bits(3), f32::MIN_POSITIVE / 2.0]);
    Ok(())
}
