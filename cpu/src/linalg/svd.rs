//! The singular value decomposition.
//!
//! A matrix that is not square is first reduced to the R of its QR. On a GPU, a square one gets its singular values and V from Jacobi's
//! method if it is small, and from its [polar decomposition](super::polar) if not. The columns of A V are then orthogonal, but
//! those of the smallest singular values are mostly rounding errors. Their QR gives a U that is orthonormal in any case.

use ironwarp_gpu::kernels::linalg::jacobi::SingularProblem;

use super::eigen::Wanted;
use super::stack::{Scaled, Stack};
use super::{Extent, polar};
use crate::factor::householder::Householder;
use crate::factor::{
    block, diagonal_of, filled, filled_like, for_each_matrix, matrix, product, sides, transposed, workspace,
};
use crate::plan::linalg::spectra::largest_for_jacobi;
use crate::stats::named;
use crate::tensor::Operands;
use crate::{DeviceKind, Result, Tensor};

/// The singular values of scaled square matrices, and their U and V if those are wanted.
fn solve_square(matrices: &Tensor, wanted: Wanted) -> Result<(Tensor, Option<[Tensor; 2]>)> {
    let [count, side, _] = sides(matrices);
    let dtype = matrices.dtype();
    let device = matrices.device();
    let on_cpu = device.kind() == DeviceKind::Cpu;
    let with_u = |v: Tensor| Ok([orthonormalised(&product(matrices, &v)?)?, v]);
    if !on_cpu && count > 0 && side > largest_for_jacobi(dtype, &device.queue().target()) as usize {
        let (values, v) = polar::solve(matrices, wanted)?;
        return Ok((values, v.map(with_u).transpose()?));
    }

    let values = Tensor::row_major(&[count, 1, side], dtype.part(), device)?;
    let new = |is_needed: bool| is_needed.then(|| workspace(sides(matrices), dtype, device)).transpose();
    let v = new(wanted == Wanted::Vectors)?;
    let u = new(wanted == Wanted::Vectors && on_cpu)?;
    let mut operands = Operands::default();
    let [left, right] =
        [&u, &v].map(|stack| stack.as_ref().map(|stack| matrix(operands.fresh(stack))).unwrap_or_default());
    let problem = SingularProblem {
        matrix: matrix(operands.read(matrices)),
        values: matrix(operands.fresh(&values)),
        vectors: right,
        side: side as u32,
    };
    if !matrices.is_empty() {
        // SAFETY: the results have a row or a matrix for each matrix, whose side the device takes.
        unsafe { operands.run(device, &for_each_matrix(matrices, (problem, left))) }?;
    }
    let vectors = match (u.clone(), v.clone()) {
        (Some(u), Some(v)) => Some([u, v]),
        (_, v) => v.map(with_u).transpose()?,
    };
    Ok((values.select(1, 0)?, vectors))
}

/// Orthonormal columns that point the ways of the nearly orthogonal `columns`, the earlier ones most exactly.
fn orthonormalised(columns: &Tensor) -> Result<Tensor> {
    let factors = Householder::new(columns, columns.dtype(), Extent::Reduced)?;
    let q = factors.q(sides(columns)[2])?;
    q.assign(diagonal_of(&factors.r)?.real().less(0).where_(-&q, &q))?;
    Ok(q)
}

/// Matrices made scaled, tall and then square.
struct Squared {
    scaled: Scaled,
    /// Whether the scaled matrices are the caller's transposed.
    is_transposed: bool,
    /// Their QR, unless they are square.
    tall: Option<Householder>,
}

impl Squared {
    fn new(stack: &Stack, extent: Extent) -> Result<Self> {
        let [_, rows, columns] = stack.sides();
        let is_transposed = rows < columns;
        let matrices = if is_transposed { transposed(&stack.matrices) } else { stack.matrices.clone() };
        let upright = Stack { dtype: stack.dtype, ..stack.with(matrices) };
        let scaled = Scaled::new(&upright, upright.values())?;
        let tall = (rows != columns).then(|| Householder::new(&scaled.matrices, stack.dtype, extent)).transpose()?;
        Ok(Self { scaled, is_transposed, tall })
    }

    fn square(&self) -> &Tensor {
        self.tall.as_ref().map_or(&self.scaled.matrices, |factors| &factors.r)
    }

    /// The left singular vectors of the tall matrices, from those of the square ones.
    fn left_vectors(&self, of_square: Tensor, extent: Extent) -> Result<Tensor> {
        let Some(factors) = &self.tall else { return Ok(of_square) };
        if extent == Extent::Reduced {
            return factors.times(&of_square);
        }
        let [count, rows, columns] = sides(&self.scaled.matrices);
        let complete = filled([count, rows, rows], 0, of_square.dtype(), of_square.device())?;
        diagonal_of(&complete)?.assign(1)?;
        block(&complete, 0..columns, 0..columns).assign(of_square)?;
        factors.times(&complete)
    }
}

/// What [`svd`] gives: the matrix is `u · diag(s) · vh`.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Svd {
    /// Its columns are orthonormal.
    pub u: Tensor,
    /// The singular values: real, and in falling order.
    pub s: Tensor,
    /// Its rows are orthonormal.
    pub vh: Tensor,
}

/// The decomposition, whose parts count the matrices along their first axis.
pub(super) fn decompose(stack: &Stack, extent: Extent) -> Result<Svd> {
    if super::gradients::are_wanted(&[&stack.matrices]) {
        return super::gradients::svd(stack, extent);
    }
    let squared = Squared::new(stack, extent)?;
    let (values, vectors) = solve_square(squared.square(), Wanted::Vectors)?;
    let [u, v] = vectors.expect("they were wanted");
    let u = squared.left_vectors(u, extent)?;
    // If Aᵀ = U S Vᴴ, then A = V̄ S Uᵀ.
    let (u, vh) = if squared.is_transposed {
        (filled_like(&v, v.conj())?, transposed(&u))
    } else {
        (u, filled_like(&v, transposed(&v).conj())?)
    };
    Ok(Svd { s: squared.scaled.unscaled(stack, &values, &[&u, &vh])?, u, vh })
}

/// The singular values, with a row for each matrix.
pub(super) fn values(stack: &Stack) -> Result<Tensor> {
    if super::gradients::are_wanted(&[&stack.matrices]) {
        return Ok(decompose(stack, Extent::Reduced)?.s);
    }
    let squared = Squared::new(stack, Extent::Reduced)?;
    squared.scaled.unscaled(stack, &solve_square(squared.square(), Wanted::Values)?.0, &[])
}

/// The singular value decomposition of matrices of any shape. One with an infinity or NaN is an error.
pub fn svd(a: &Tensor, extent: Extent) -> Result<Svd> {
    named("svd", || {
        let stack = Stack::new(a)?;
        let Svd { u, s, vh } = decompose(&stack, extent)?;
        Ok(Svd { u: stack.restored(&u)?, s: stack.restored(&s)?, vh: stack.restored(&vh)? })
    })
}

/// The singular values of [`svd`] alone.
pub fn svdvals(a: &Tensor) -> Result<Tensor> {
    named("svdvals", || {
        let stack = Stack::new(a)?;
        stack.restored(&values(&stack)?)
    })
}
