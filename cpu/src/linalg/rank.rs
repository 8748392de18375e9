//! What depends on a matrix's rank: the rank itself, the pseudo-inverse, and least squares.

use super::stack::{RightSides, Stack};
use super::{Extent, Svd, svd};
use crate::error::invalid;
use crate::factor::householder::Householder;
use crate::factor::{adjoint, epsilon, filled_like, multiply, product};
use crate::stats::named;
use crate::{Expr, Norm, Result, Tensor};

/// The size up to which a singular value counts as zero. One that is given is a number, or has a value for each matrix.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub enum Tolerance {
    /// The largest singular value, times the longer side, times the dtype's ε.
    #[default]
    Rounding,
    /// The largest singular value times this.
    Relative(Expr),
    /// This itself.
    Absolute(Expr),
}

impl Tolerance {
    /// Which of the singular values count. They have a row for each matrix of `stack`.
    fn keeps(&self, stack: &Stack, values: &Tensor) -> Result<Expr> {
        let [count, rows, columns] = stack.sides();
        let for_each_matrix = |given: &Expr| {
            if given.dtype().is_complex() {
                return Err(invalid!("the tolerance must be real, not {}", given.dtype()));
            }
            let tolerances = Tensor::full(&stack.batch, given.clone(), values.dtype(), values.device());
            tolerances.map_err(|error| error.during("the tolerance"))?.reshape([count, 1])
        };
        let largest = values.slice(1, ..values.shape()[1].min(1))?;
        let epsilon = epsilon(values.dtype());
        Ok(values.greater(match self {
            Self::Rounding => largest * (rows.max(columns) as f64 * epsilon),
            Self::Relative(share) => largest * for_each_matrix(share)?,
            Self::Absolute(size) => for_each_matrix(size)?.into(),
        }))
    }
}

/// The number of each matrix's singular values that are above the tolerance, as an i64.
pub fn matrix_rank(a: &Tensor, tolerance: &Tolerance) -> Result<Tensor> {
    let _paused = crate::tensor::tape::Pause::new();
    named("matrix_rank", || {
        let stack = Stack::new(a)?;
        stack.restored(&tolerance.keeps(&stack, &svd::values(&stack)?)?.count(1)?)
    })
}

/// V S⁺ times `rotated`, where S⁺ has the reciprocals of the singular values that are `kept`.
fn divided(factors: &Svd, kept: &Tensor, rotated: &Tensor) -> Result<Tensor> {
    let quotients = kept.insert_axis(2)?.where_(rotated / factors.s.insert_axis(2)?, 0);
    product(&adjoint(&factors.vh)?, &filled_like(rotated, quotients)?)
}

/// Moore and Penrose's pseudo-inverses.
pub fn pinv(a: &Tensor, tolerance: &Tolerance) -> Result<Tensor> {
    named("pinv", || {
        let stack = Stack::new(a)?;
        let factors = svd::decompose(&stack, Extent::Reduced)?;
        let kept = tolerance.keeps(&stack, &factors.s)?.eval()?;
        stack.restored(&divided(&factors, &kept, &adjoint(&factors.u)?)?)
    })
}

/// What [`lstsq`] gives.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct LeastSquares {
    /// The solutions.
    pub x: Tensor,
    /// For each right-hand side, the sum of the squares of `b − a · x`.
    pub residuals: Tensor,
    /// Each matrix's rank, as an i64.
    pub rank: Tensor,
    /// Its singular values.
    pub singular_values: Tensor,
}

/// The shortest x among those that bring `a · x` nearest to `b`. `b` is a vector or matrices, and the two stacks broadcast.
///
/// A matrix `a` with an infinity or NaN is an error.
pub fn lstsq(a: &Tensor, b: &Tensor, tolerance: &Tolerance) -> Result<LeastSquares> {
    named("lstsq", || {
        let stack = Stack::new(a)?;
        let right = RightSides::new(&stack, b)?;
        let RightSides { stack: b, .. } = &right;
        let stack = stack.with(stack.matrices.to_dtype(b.dtype)?).broadcast(&b.batch)?;
        let [_, rows, columns] = stack.sides();

        // A tall system shrinks to a square one, and its Q is never formed.
        let mut reduced = (stack.matrices.clone(), b.matrices.to_dtype(b.dtype)?);
        if rows > columns {
            let factors = Householder::new(&stack.matrices, b.dtype, Extent::Reduced)?;
            reduced = (factors.r.clone(), factors.adjoint_times(&reduced.1)?);
        }
        let factors = svd::decompose(&stack.with(reduced.0), Extent::Reduced)?;
        let kept = tolerance.keeps(&stack, &factors.s)?.eval()?;
        let x = divided(&factors, &kept, &product(&adjoint(&factors.u)?, &reduced.1)?)?;

        let residuals = b.filled(b.values())?;
        multiply(&residuals, -1.0, [&stack.matrices, &x], 1.0)?;
        let residuals = residuals.norm_over(Norm::L2, 1)?;
        Ok(LeastSquares {
            x: right.restored(&x)?,
            residuals: stack.restored(&(&residuals * &residuals).eval()?)?,
            rank: stack.restored(&kept.count(1)?)?,
            singular_values: stack.restored(&factors.s)?,
        })
    })
}
