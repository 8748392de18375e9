//! Test data, and the f64 reference for a product.

use ironwarp::{DType, Device, Tensor};
use rand::{RngExt, SeedableRng};
use rand_distr::StandardNormal;
use rand_mt::Mt;

use crate::cli::Result;

/// The values of NumPy's `RandomState(seed).rand(len)`.
pub fn numpy_uniform(seed: u32, len: usize) -> Vec<f64> {
    let mut twister = Mt::new(seed);
    let mut bits = |count: u32| f64::from(twister.next_u32() >> (32 - count));
    (0..len).map(|_| (bits(27) * 2f64.powi(26) + bits(26)) / 2f64.powi(53)).collect()
}

/// Makes tensors of standard normal values.
pub struct Normal {
    /// Large tensors are made of runs of these, each from a random start.
    pool: Tensor,
    random: rand::rngs::SmallRng,
}

impl Normal {
    pub fn new(device: &Device) -> Result<Self> {
        let mut random = rand::rngs::SmallRng::seed_from_u64(1);
        let values: Vec<f64> = (0..1 << 20).map(|_| random.sample(StandardNormal)).collect();
        Ok(Self { pool: Tensor::from_slice(&values, [values.len()], device)?, random })
    }

    pub fn tensor(&mut self, shape: &[usize], dtype: DType) -> Result<Tensor> {
        let flat = Tensor::zeros([shape.iter().product()], dtype, self.pool.device())?;
        let mut filled = 0;
        while filled < flat.len() {
            let start = self.random.random_range(0..self.pool.len() / 2);
            let count = (flat.len() - filled).min(self.pool.len() - start);
            flat.slice(0, filled..filled + count)?.assign(self.pool.slice(0, start..start + count)?)?;
            filled += count;
        }
        Ok(flat.reshape(shape)?)
    }
}

pub fn to_f64(tensor: &Tensor) -> Result<Vec<f64>> {
    Ok(tensor.to_dtype(DType::F64)?.to_vec()?)
}

/// ‖got − exact‖ / ‖exact‖.
pub fn relative_error(got: &[f64], exact: &[f64]) -> f64 {
    let squares = |values: &mut dyn Iterator<Item = f64>| values.map(|value| value * value).sum::<f64>();
    (squares(&mut got.iter().zip(exact).map(|(got, exact)| got - exact)) / squares(&mut exact.iter().copied())).sqrt()
}

/// The product of two matrices in f64, by plain loops on the host, with compensated sums.
pub fn exact_product(a: &Tensor, b: &Tensor) -> Result<Vec<f64>> {
    let (k, rows, columns) = (a.shape()[1], to_f64(a)?, to_f64(&b.t())?);
    let dot = |row: &[f64], column: &[f64]| {
        let add = |(sum, lost): (f64, f64), (a, b): (&f64, &f64)| {
            let term = a * b - lost;
            (sum + term, (sum + term - sum) - term)
        };
        row.iter().zip(column).fold((0.0, 0.0), add).0
    };
    Ok(rows.chunks(k).flat_map(|row| columns.chunks(k).map(move |column| dot(row, column))).collect())
}
