//! Eigenvalues and eigenvectors of symmetric and Hermitian matrices.

use ironwarp_gpu::kernels::linalg::small_eigen::{Eigenproblem, MAX_SIDE};

use super::stack::{Scaled, Stack};
use super::{Triangle, divide, gradients, tridiagonal};
use crate::factor::{filled_like, for_each_matrix, matrix, places, sides, transposed};
use crate::stats::named;
use crate::tensor::Operands;
use crate::{DeviceKind, Result, Tensor};

/// Whether vectors are computed along with values.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Wanted {
    Values,
    Vectors,
}

/// Solves each problem in one step: a small one on a GPU, or any on the CPU. The eigenvectors replace the matrices, if they are wanted.
pub(super) fn solve_whole(work: &Tensor, wanted: Wanted) -> Result<Tensor> {
    let [count, side, _] = sides(work);
    let values = Tensor::row_major(&[count, 1, side], work.dtype().part(), work.device())?;
    let mut operands = Operands::default();
    let problem = Eigenproblem {
        matrix: matrix(operands.write(work)),
        values: matrix(operands.fresh(&values)),
        side: side as u32,
        wants_vectors: wanted == Wanted::Vectors,
    };
    if !work.is_empty() {
        // SAFETY: the values have a row for each matrix, and the caller has chosen a side that the device takes.
        unsafe { operands.run(work.device(), &for_each_matrix(work, problem)) }?;
    }
    values.select(1, 0)
}

/// The eigenvalues of [scaled](Scaled) matrices that have both triangles. The eigenvectors replace them, if they are wanted.
pub(super) fn solve_scaled(work: &Tensor, wanted: Wanted) -> Result<Tensor> {
    if work.device().kind() == DeviceKind::Cpu || sides(work)[1] <= MAX_SIDE as usize || work.is_empty() {
        return solve_whole(work, wanted);
    }
    let reduced = tridiagonal::reduce(work)?;
    let (values, vectors) = divide::solve(&reduced.diagonal, &reduced.subdiagonal)?;
    if wanted == Wanted::Vectors {
        work.assign(vectors)?;
        reduced.reflectors.multiply(work)?;
    }
    Ok(values)
}

fn scaled_hermitian(stack: &Stack, triangle: Triangle) -> Result<Scaled> {
    let [row, column] = places(&stack.matrices);
    let on_diagonal = row.clone().equal(column.clone());
    let is_read = if triangle == Triangle::Lower { row.greater(column) } else { row.less(column) };
    let mirrored = transposed(&stack.matrices).cast(stack.dtype).conj();
    let values = is_read.where_(stack.values(), on_diagonal.where_(stack.values().real(), mirrored));
    Scaled::new(stack, values)
}

/// What [`eigh`] gives: the matrix is `vectors · diag(values) · vectorsᴴ`.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Eigh {
    /// Real, and in rising order.
    pub values: Tensor,
    /// An orthonormal column for each value.
    pub vectors: Tensor,
}

/// The eigenvalues and eigenvectors of the symmetric or Hermitian matrices that have this `triangle` of `a`.
///
/// A matrix with an infinity or NaN is an error.
pub fn eigh(a: &Tensor, triangle: Triangle) -> Result<Eigh> {
    if gradients::are_wanted(&[a]) {
        return gradients::eigh(a, triangle);
    }
    named("eigh", || {
        let stack = Stack::square(a)?;
        let scaled = scaled_hermitian(&stack, triangle)?;
        let values = solve_scaled(&scaled.matrices, Wanted::Vectors)?;
        let values = scaled.unscaled(&stack, &values, &[&scaled.matrices])?;
        Ok(Eigh { values: stack.restored(&values)?, vectors: stack.restored(&scaled.matrices)? })
    })
}

/// The values of [`eigh`] alone.
pub fn eigvalsh(a: &Tensor, triangle: Triangle) -> Result<Tensor> {
    if gradients::are_wanted(&[a]) {
        return Ok(gradients::eigh(a, triangle)?.values);
    }
    named("eigvalsh", || {
        let stack = Stack::square(a)?;
        let scaled = scaled_hermitian(&stack, triangle)?;
        stack.restored(&scaled.unscaled(&stack, &solve_scaled(&scaled.matrices, Wanted::Values)?, &[])?)
    })
}

/// The Hermitian part of matrices that are Hermitian but for rounding errors.
pub(super) fn hermitian_part(stack: &Tensor) -> Result<Tensor> {
    filled_like(stack, (stack + transposed(stack).conj()) * 0.5)
}
