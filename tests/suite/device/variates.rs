//! The distributions beyond the uniform and the normal. The Python tests compare their shapes with SciPy's.

use ironwarp::random::{Generator, Replacement};
use ironwarp::{DType, Device, Tensor};

use crate::support::*;
use crate::{DeviceTests, Result};

pub const TESTS: DeviceTests =
    named![the_moments_are_right, every_device_gives_the_same_bits, a_refused_draw_draws_nothing];

fn the_moments_are_right(device: &Device) -> Result {
    let len = scaled(device, [2000, 100_000, 2_000_000]);
    let random = Generator::new(1, device)?;
    let cases = [
        (random.exponential([len], DType::F32)?, 1.0, 1.0),
        (random.gamma([len], 0.7)?, 0.7, 0.7),
        (random.gamma([len], 1e12)?, 1e12, 1e12),
        (random.beta([len], 2, 6)?, 0.25, 0.25 * 0.75 / 9.0),
        (random.poisson([len], 3.5)?, 3.5, 3.5),
        (random.poisson([len], 1e15)?, 1e15, 1e15),
        (random.binomial([len], 20, 0.9)?, 18.0, 1.8),
        (random.binomial([len], 1e14, 0.25)?, 2.5e13, 1.875e13),
    ];
    for (case, (values, mean, variance)) in cases.into_iter().enumerate() {
        let scores: Vec<f64> =
            download(&values.to_dtype(DType::F64)?)?.iter().map(|x| (x - mean) / f64::sqrt(variance)).collect();
        let moment = |power: i32| scores.iter().map(|score| score.powi(power)).sum::<f64>() / len as f64;
        let error = 4.0 / (len as f64).sqrt();
        assert!(moment(1).abs() < error, "case {case}: the mean is off by {}", moment(1));
        assert!((moment(2) - 1.0).abs() < error * moment(4).sqrt(), "case {case}: the variance is {} times", moment(2));
    }
    Ok(())
}

fn every_device_gives_the_same_bits(device: &Device) -> Result {
    let len = scaled(device, [301, 301, 100_001]);
    let draws = |device: &Device| -> Result<Vec<Vec<f64>>> {
        let random = Generator::new(2, device)?;
        let sizes = Tensor::linspace(-4.0, 8.0, len, DType::F64, device)?.exp();
        let probabilities = Tensor::from_slice(&[0.1, 0.0, 0.6, 0.3], [4], device)?;
        let covariance = Tensor::from_slice(&[2.0, 0.3, -1.0, 0.3, 1.0, 0.1, -1.0, 0.1, 3.0], [3, 3], device)?;
        let shuffled = counting(&[3, 50], device)?;
        random.shuffle(&shuffled, 1)?;
        let tensors = [
            shuffled,
            random.exponential([len], DType::F64)?,
            random.gamma([2, len], &sizes)?,
            random.beta([len], &sizes, 0.4)?,
            random.poisson([len], &sizes)?,
            random.binomial([len], sizes.round(), 0.6)?,
            random.choice([len], 4, Some(&probabilities), Replacement::With)?,
            random.choice([3], 4, Some(&probabilities), Replacement::Without)?,
            random.choice([100], 1 << 40, None, Replacement::Without)?,
            random.multivariate_normal([len], &probabilities.slice(0, ..3)?, &covariance)?,
        ];
        tensors.iter().map(|tensor| download(&tensor.to_dtype(DType::F64)?)).collect()
    };
    let other = if *device == Device::cpu() { Device::emulator() } else { Device::cpu() };
    for (case, (own, expected)) in draws(device)?.iter().zip(draws(&other)?).enumerate() {
        assert_same(own, &expected, &format!("case {case}"));
    }
    Ok(())
}

fn a_refused_draw_draws_nothing(device: &Device) -> Result {
    let random = Generator::new(3, device)?;
    let mixed = Tensor::from_slice(&[0.5, -0.5], [2], device)?;
    assert_error(random.gamma([2], &mixed), "gamma: the shape parameter must be finite, and not negative");
    assert_error(random.gamma([3], &mixed), "do not broadcast");
    assert_error(random.beta([2], 1, 0), "must be finite and positive");
    assert_error(random.poisson([2], f64::NAN), "the mean must be from 0");
    assert_error(random.binomial([2], 2.5, 0.5), "a whole number");
    assert_error(random.binomial([2], 2, 1.5), "from 0 to 1");
    assert_error(random.choice([3], 2, None, Replacement::Without), "exceeds the population");
    assert_error(random.choice([1], 2, Some(&mixed), Replacement::With), "negative");
    let indefinite = Tensor::from_slice(&[1.0, 2.0, 2.0, 1.0], [2, 2], device)?;
    assert_error(random.multivariate_normal([1], &mixed, &indefinite), "positive semidefinite");
    assert_eq!(random.draws()?, 0);
    Ok(())
}
