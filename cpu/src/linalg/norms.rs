//! Norms and condition numbers of matrices.

use super::solvers::unchecked_inverse;
use super::stack::Stack;
use super::svd;
use crate::error::{Argument, invalid};
use crate::stats::named;
use crate::{Norm, Result, Tensor};

/// A measure of a matrix's size. Each says which `ord` it is in NumPy.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum MatrixNorm {
    /// The root of the sum of the squares: `"fro"`.
    Frobenius,
    /// The sum of the singular values: `"nuc"`.
    Nuclear,
    /// The largest singular value: 2.
    Spectral,
    /// The smallest one: −2.
    SmallestSingularValue,
    /// The largest sum of the sizes in a column: 1.
    LargestColumn,
    /// The smallest such sum: −1.
    SmallestColumn,
    /// The largest sum of the sizes in a row: ∞.
    LargestRow,
    /// The smallest such sum: −∞.
    SmallestRow,
}

/// Reads NumPy's `ord`: `fro`, `nuc`, or a number.
impl std::str::FromStr for MatrixNorm {
    type Err = crate::Error;

    fn from_str(order: &str) -> Result<Self> {
        Ok(match (order, order.parse()) {
            ("fro" | "f", _) => Self::Frobenius,
            ("nuc", _) => Self::Nuclear,
            (_, Ok(2.0)) => Self::Spectral,
            (_, Ok(-2.0)) => Self::SmallestSingularValue,
            (_, Ok(1.0)) => Self::LargestColumn,
            (_, Ok(-1.0)) => Self::SmallestColumn,
            (_, Ok(f64::INFINITY)) => Self::LargestRow,
            (_, Ok(f64::NEG_INFINITY)) => Self::SmallestRow,
            _ => {
                return Err(invalid!(
                    "`{order}` is not the order of a matrix norm: they are fro, nuc, ±1, ±2 and ±inf"
                ));
            }
        })
    }
}

fn norms(stack: &Stack, norm: MatrixNorm) -> Result<Tensor> {
    use MatrixNorm::{
        Frobenius, LargestColumn, LargestRow, Nuclear, SmallestColumn, SmallestRow, SmallestSingularValue, Spectral,
    };
    let candidates = match norm {
        Frobenius => return stack.values().norm_over(Norm::L2, [1, 2]),
        Nuclear => return svd::values(stack)?.sum(1),
        Spectral | SmallestSingularValue => svd::values(stack)?,
        LargestColumn | SmallestColumn => stack.values().norm_over(Norm::L1, 1)?,
        LargestRow | SmallestRow => stack.values().norm_over(Norm::L1, 2)?,
    };
    if matches!(norm, Spectral | LargestColumn | LargestRow) {
        candidates.norm_over(Norm::Max, 1)
    } else {
        candidates.min(1)
    }
}

/// Each matrix's norm.
pub fn matrix_norm(a: &Tensor, norm: MatrixNorm) -> Result<Tensor> {
    named("matrix_norm", || {
        let stack = Stack::new(a)?;
        stack.restored(&norms(&stack, norm)?)
    })
}

/// Each matrix's norm times that of its inverse. It is infinite for a singular matrix. With the two norms that are a singular
/// value, the matrices may have any shape.
pub fn cond(a: &Tensor, norm: MatrixNorm) -> Result<Tensor> {
    named("cond", || {
        let by_singular_values = matches!(norm, MatrixNorm::Spectral | MatrixNorm::SmallestSingularValue);
        let stack = if by_singular_values { Stack::new(a)? } else { Stack::square(a)? };
        if stack.sides()[1..].contains(&0) {
            return Err(invalid!("an empty matrix has none, and the shape is {:?}", a.shape()).about(Argument::Matrix));
        }
        let condition = if by_singular_values {
            let values = svd::values(&stack)?;
            let largest = values.select(1, 0)?;
            let smallest = values.flip(1)?.select(1, 0)?;
            if norm == MatrixNorm::Spectral { largest / smallest } else { smallest / largest }
        } else {
            norms(&stack, norm)? * norms(&stack.with(unchecked_inverse(&stack)?.0), norm)?
        };
        let is_singular = condition.clone().is_nan() & !stack.values().is_nan().any([1, 2])?;
        stack.restored(&is_singular.where_(f64::INFINITY, condition).eval()?)
    })
}
