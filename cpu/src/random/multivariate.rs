//! Correlated normal vectors.
//!
//! The library's factorisations and matrix products round differently from one device to the next, and random numbers must not.
//! So the factor comes from elementwise steps, and the product is made of ones that are exact.

use super::Generator;
use crate::error::{Argument, invalid};
use crate::{DType, Expr, Result, Tensor};

/// How far the factor's product with itself may be from the correlations.
const TOLERANCE: f64 = 1e-8;

impl Generator {
    /// Normally distributed f64 vectors with this `mean` and `covariance`. Their axis follows those of `shape`. The covariance must
    /// be symmetric and positive semidefinite, and it waits for the device to check that.
    pub fn multivariate_normal(
        &self,
        shape: impl AsRef<[usize]>,
        mean: &Tensor,
        covariance: &Tensor,
    ) -> Result<Tensor> {
        let len = mean.len();
        self.device().check_same("multivariate_normal", mean.device())?;
        mean.check_device("multivariate_normal", covariance)?;
        if mean.ndim() != 1 || covariance.shape() != [len, len] {
            let shapes = format!("{:?} and {:?}", mean.shape(), covariance.shape());
            return Err(invalid!("multivariate_normal: shapes {shapes} are not those of a mean and its covariance"));
        }
        let mean = mean.to_dtype(DType::F64)?;
        let tolerance = if covariance.dtype().is_float() && covariance.dtype() != DType::F64 {
            TOLERANCE.sqrt()
        } else {
            TOLERANCE
        };
        let covariance = covariance.to_dtype(DType::F64)?;
        let variances = covariance.diagonal()?;
        let deviations = variances.greater(0).where_(variances.sqrt(), 1).eval()?;
        let correlations = (&covariance / &deviations / deviations.insert_axis(1)?).eval()?;
        let factor = factorised(correlations, tolerance)?;

        let units = self.normal([shape.as_ref(), &[len]].concat(), DType::F64)?;
        let rows = units.reshape([units.len() / len.max(1), len])?;
        (exact_product(&rows, &factor)? * deviations + mean).eval()?.reshape(units.shape())
    }
}

/// A matrix R such that Rᵀ R is the `rest`, which is overwritten. It is Cholesky's method, with the largest remaining diagonal
/// element as each pivot, so a singular matrix leaves rows of zeros.
fn factorised(rest: Tensor, tolerance: f64) -> Result<Tensor> {
    let len = rest.shape()[0];
    let factor = Tensor::zeros([len, len], DType::F64, rest.device())?;
    let diagonal = rest.diagonal()?;
    let negligible = 4.0 * len as f64 * f64::EPSILON;
    for step in 0..len {
        let place = diagonal.argmax(..)?;
        let pivot = diagonal.taken(&place, 0, |place| place)?;
        let row = factor.select(0, step)?;
        let scaled = rest.taken(&place, 0, |place| place)? / pivot.clone().sqrt();
        row.assign(pivot.greater(negligible).where_(scaled, 0))?;
        rest.assign(&rest - row.insert_axis(1)? * &row)?;
    }
    if !rest.abs().less_equal(tolerance).all(..)?.item_as::<bool>()? {
        let problem = invalid!("multivariate_normal: the covariance is not symmetric and positive semidefinite");
        return Err(problem.about(Argument::Matrix));
    }
    Ok(factor)
}

/// The product of two f64 matrices whose elements are below 16 in size. Each is cut into slices of so few bits that every sum in
/// a product of two slices is exact, in whatever order it is taken.
fn exact_product(a: &Tensor, b: &Tensor) -> Result<Expr> {
    const SLICES: usize = 3;
    const LARGEST: f64 = 16.0;
    let bits = (f64::MANTISSA_DIGITS - b.shape()[0].next_power_of_two().ilog2()) / 2;
    let slices = |x: &Tensor| {
        let mut rest = Expr::from(x);
        let mut unit = LARGEST;
        let next = |_| {
            unit /= (1u64 << bits) as f64;
            let slice = (&rest / unit).round() * unit;
            rest -= &slice;
            slice
        };
        Expr::eval_all(&(0..SLICES).map(next).collect::<Vec<_>>())
    };
    let a_slices = slices(a)?;
    let b_slices = slices(b)?;
    // The smallest products come first. Those that are smaller still are below the precision of the result.
    let mut sum = Expr::from(0.0);
    for depth in (0..SLICES).rev() {
        for (first, a_slice) in a_slices[..=depth].iter().enumerate() {
            sum += a_slice.matmul(&b_slices[depth - first])?;
        }
    }
    Ok(sum)
}
