//! Cholesky's factorisation.

use std::ops::Range;

use ironwarp_gpu::kernels::linalg::cholesky::{Cholesky, MAX_SIDE};

use super::stack::Stack;
use super::{Triangle, gradients};
use crate::factor::triangular::Triangular;
use crate::factor::{
    adjoint, block, conjugate, for_each_matrix, matrix, middle, multiply, places, rows_of, sides, transposed,
};
use crate::stats::named;
use crate::tensor::Operands;
use crate::{DeviceKind, Result, Tensor};

/// A product for a triangle is cut into strips of this width. It also computes the rest of each strip's square on the diagonal.
const STRIP: usize = 1024;

/// Adds `alpha · a · topᴴ` to the lower triangle of `c`, which may be tall. `top` is as many rows of `a` as `c` has columns.
pub(super) fn add_to_lower(c: &Tensor, alpha: f64, a: &Tensor) -> Result<()> {
    let [_, rows, columns] = sides(c);
    (0..columns).step_by(STRIP).try_for_each(|first| {
        let strip = first..columns.min(first + STRIP);
        let factors = [&rows_of(a, first..rows), &adjoint(&rows_of(a, strip.clone()))?];
        multiply(&block(c, first..rows, strip), alpha, factors, 1.0)
    })
}

/// Replaces each lower triangle by its factor. What is above the diagonal ends up unspecified.
pub(super) fn factorise(work: &Tensor) -> Result<()> {
    let side = sides(work)[1];
    let leaf = if work.device().kind() == DeviceKind::Cpu { side } else { MAX_SIDE as usize };
    if work.is_empty() { Ok(()) } else { factorise_columns(work, 0..side, leaf) }
}

fn factorise_columns(work: &Tensor, columns: Range<usize>, leaf: usize) -> Result<()> {
    let side = sides(work)[1];
    if columns.len() > leaf {
        let middle = middle(&columns, leaf);
        factorise_columns(work, columns.start..middle, leaf)?;
        let finished = block(work, middle..side, columns.start..middle);
        add_to_lower(&block(work, middle..side, middle..columns.end), -1.0, &finished)?;
        return factorise_columns(work, middle..columns.end, leaf);
    }
    let corner = block(work, columns.clone(), columns.clone());
    let mut operands = Operands::default();
    let step = Cholesky { matrix: matrix(operands.write(&corner)), side: columns.len() as u32 };
    // SAFETY: the corner has this side, which the device takes.
    unsafe { operands.run(work.device(), &for_each_matrix(work, step)) }?;
    if columns.end == side {
        return Ok(());
    }
    // The rows X below solve X Lᴴ = A, which is L̄ Xᵀ = Aᵀ.
    Triangular::new(&conjugate(&corner)?, Triangle::Lower)?.solve(&transposed(&block(work, columns.end..side, columns)))
}

/// The lower triangular L with `a` = L Lᴴ, or the upper triangular U with `a` = Uᴴ U. Only that triangle of `a` is read.
///
/// A matrix that is not positive definite is an error.
pub fn cholesky(a: &Tensor, triangle: Triangle) -> Result<Tensor> {
    if gradients::are_wanted(&[a]) {
        return gradients::cholesky(a, triangle);
    }
    named("cholesky", || {
        let stack = Stack::square(a)?;
        // Aᵀ = Uᵀ Ū, so Uᵀ is the lower factor of Aᵀ.
        let as_lower = |stack: &Tensor| if triangle == Triangle::Upper { transposed(stack) } else { stack.clone() };
        let [row, column] = places(&stack.matrices);
        let is_lower = row.greater_equal(column);
        let work = stack.filled(is_lower.clone().where_(as_lower(&stack.matrices).cast(stack.dtype), 0))?;
        factorise(&work)?;
        let factor = Tensor::row_major(work.shape(), stack.dtype, work.device())?;
        as_lower(&factor).assign(is_lower.where_(&work, 0))?;
        stack.check(work.diagonals(0)?.is_nan(), "is not positive definite", &[&factor])?;
        stack.restored(&factor)
    })
}
