//! `ironwarp check`: the first tests of PyCUDA and Theano, and a matrix product.

use std::time::Instant;

use ironwarp::{DType, Device, DeviceKind, Tensor};

use crate::cli::Result;
use crate::cli::data::{self, Normal};

pub fn run(device: &Device) -> Result {
    let passed = [multiply(device)?, exp(device)?, matmul(device)?];
    if passed.contains(&false) {
        return Err(format!("{device} gave a wrong result").into());
    }
    say!("All checks passed.");
    Ok(())
}

fn verdict(passed: bool) -> &'static str {
    if passed { "ok" } else { "MISMATCH" }
}

/// The largest, or NaN if there is one.
fn largest(values: impl Iterator<Item = f64>) -> f64 {
    values.map(f64::abs).max_by(f64::total_cmp).unwrap_or(0.0)
}

pub fn multiply(device: &Device) -> Result<bool> {
    let values: Vec<f32> = data::numpy_uniform(1, 800).iter().map(|&value| 2.0 * value as f32 - 1.0).collect();
    let (a, b) = values.split_at(400);
    let products = (Tensor::from_slice(a, [400], device)? * Tensor::from_slice(b, [400], device)?).eval()?;
    let difference = largest(products.to_vec::<f32>()?.iter().zip(a).zip(b).map(|((got, a), b)| (got - a * b).into()));
    say!("multiply: 400 products, largest difference {difference}: {}", verdict(difference == 0.0));
    Ok(difference == 0.0)
}

fn exp(device: &Device) -> Result<bool> {
    const ITERATIONS: usize = 1000;
    /// The first and last three results in Theano's documentation.
    const PUBLISHED: [f64; 6] = [1.23178032, 1.61879341, 1.52278065, 2.20771815, 2.29967753, 1.62323285];
    let values: Vec<f32> = data::numpy_uniform(22, 10 * 30 * 768).iter().map(|&value| value as f32).collect();
    let expression = Tensor::from_slice(&values, [values.len()], device)?.exp();
    say!("\nexp: {expression}");

    let mut result = expression.eval()?;
    device.synchronize()?;
    let start = Instant::now();
    for _ in 0..ITERATIONS {
        result = expression.eval()?;
    }
    device.synchronize()?;
    say!("Looping {ITERATIONS} times took {:.6} seconds", start.elapsed().as_secs_f64());

    let got = data::to_f64(&result)?;
    let ends = [&got[..3], &got[got.len() - 3..]];
    let [first, last] =
        ends.map(|values| values.iter().map(|value| format!("{value:.8}")).collect::<Vec<_>>().join(" "));
    say!("Result is [{first} ... {last}]");
    say!("Used the {}", if device.kind() == DeviceKind::Cuda { "gpu" } else { "cpu" });

    let ulps = |(got, exact): (&f64, f64)| (got - exact) / (f64::from(f32::EPSILON) * exact.log2().floor().exp2());
    let worst = largest(got.iter().zip(values.iter().map(|&value| f64::from(value).exp())).map(ulps));
    // The published values are of the inputs before they were rounded to f32.
    let passed = worst <= 1.0 && largest(ends.concat().iter().zip(PUBLISHED).map(ulps)) <= 1.5;
    say!("largest error {worst:.2} ulp: {}\n", verdict(passed));
    Ok(passed)
}

fn matmul(device: &Device) -> Result<bool> {
    let [m, n, k] = if device.kind() == DeviceKind::Emulator { [70, 50, 90] } else { [300, 200, 1000] };
    let (mut normal, mut all_passed) = (Normal::new(device)?, true);
    for (dtype, limit) in [(DType::F32, 2e-6), (DType::BF16, 3e-3)] {
        let (a, b) = (normal.tensor(&[m, k], dtype)?, normal.tensor(&[n, k], dtype)?.t());
        let error = data::relative_error(&data::to_f64(&a.matmul(&b)?)?, &data::exact_product(&a, &b)?);
        say!(
            "matmul: {dtype} [{m}, {k}] × [{k}, {n}], relative error {error:.1e} against f64: {}",
            verdict(error < limit)
        );
        all_passed &= error < limit;
    }
    Ok(all_passed)
}
