//! Square systems and inverses.

use super::lu::Factors;
use super::stack::{RightSides, Stack};
use super::{Lu, Triangle, gradients, small_lu};
use crate::factor::triangular::Triangular;
use crate::factor::{filled, places, transposed};
use crate::stats::named;
use crate::{Expr, Result, Tensor};

/// What is on a triangular matrix's diagonal.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Diagonal {
    /// The elements that are stored there.
    Stored,
    /// Ones. The stored elements are not read.
    Ones,
}

/// Replaces right-hand sides, whose rows are in the pivots' order, by the solutions.
fn substitute(packed: &Tensor, right: &Tensor) -> Result<()> {
    Triangular::with_ones(packed, Triangle::Lower).solve(right)?;
    Triangular::new(packed, Triangle::Upper)?.solve(right)
}

const SINGULAR: &str = "is singular";

/// Marks the zeros on each matrix's diagonal.
fn zero_pivots(triangles: &Tensor) -> Result<Expr> {
    Ok(triangles.diagonals(0)?.equal(0))
}

/// Fails for the first of the `triangles` that has a zero on its diagonal. They may be fewer than the solutions, which broadcast.
fn check_regular(triangles: &Stack, solved: &Stack) -> Result<()> {
    triangles.check_broadcast(zero_pivots(&triangles.matrices)?, SINGULAR, &solved.batch, &[&solved.matrices])
}

/// `order` has a row of indices for each of the factors.
fn solve_factorised(factors: &Stack, order: &Tensor, right: &RightSides) -> Result<Tensor> {
    let RightSides { stack: b, .. } = right;
    let order = factors.with(transposed(order)).broadcast(&b.batch)?.matrices;
    let x = b.filled(b.matrices.taken_along(&order, 1)?.cast(b.dtype))?;
    substitute(&factors.with(factors.matrices.to_dtype(b.dtype)?).broadcast(&b.batch)?.matrices, &x)?;
    check_regular(factors, &b.with(x.clone()))?;
    right.restored(&x)
}

/// Solves systems that [`small_lu`] takes. A matrix that several of them share is factorised for each.
fn solve_small(stack: &Stack, right: &RightSides) -> Result<Tensor> {
    let RightSides { stack: b, .. } = right;
    let repeated = stack.with(stack.matrices.to_dtype(b.dtype)?).broadcast(&b.batch)?;
    let (x, mut is_singular) = small_lu::solve(&repeated, Some(&b.matrices.to_dtype(b.dtype)?))?;
    if repeated.sides() != stack.sides() {
        // An error names one of the caller's matrices, so those are factorised once more.
        is_singular = zero_pivots(&Factors::new(stack)?.packed)?.eval()?;
    }
    stack.check_broadcast(is_singular.into(), SINGULAR, &b.batch, &[&x])?;
    right.restored(&x)
}

/// The x with `a` x = `b`, for square matrices. `b` is a vector or matrices, and the two stacks broadcast.
///
/// A matrix whose elimination meets a pivot of exactly zero is singular, and an error.
pub fn solve(a: &Tensor, b: &Tensor) -> Result<Tensor> {
    if gradients::are_wanted(&[a, b]) {
        return gradients::solve(a, b);
    }
    named("solve", || {
        let stack = Stack::square(a)?;
        let right = RightSides::new(&stack, b)?;
        let stack = Stack { dtype: right.stack.dtype, ..stack };
        if !right.stack.matrices.is_empty() && small_lu::takes(&stack, right.stack.sides()[2]) {
            return solve_small(&stack, &right);
        }
        let factors = Factors::new(&stack)?;
        solve_factorised(&stack.with(factors.packed), &factors.order, &right)
    })
}

impl Lu {
    /// As [`solve`], with the matrices that these are the factors of.
    pub fn solve(&self, b: &Tensor) -> Result<Tensor> {
        named("lu_solve", || {
            let factors = Stack::square(&self.packed)?;
            let [count, rows, _] = factors.sides();
            solve_factorised(&factors, &self.order.reshape([count, 1, rows])?, &RightSides::new(&factors, b)?)
        })
    }
}

/// The inverses, and marks for the matrices that are singular. The inverse of such a matrix has infinities or NaN.
pub(super) fn unchecked_inverse(stack: &Stack) -> Result<(Tensor, Expr)> {
    if small_lu::takes(stack, stack.sides()[2]) {
        let (inverse, is_singular) = small_lu::solve(stack, None)?;
        return Ok((inverse, is_singular.into()));
    }
    let Factors { packed, order, .. } = Factors::new(stack)?;
    let [_, column] = places(&packed);
    let inverse = stack.filled(transposed(&order).equal(column))?;
    substitute(&packed, &inverse)?;
    Ok((inverse, zero_pivots(&packed)?))
}

/// The inverses. A singular matrix is an error, as for [`solve`], which is faster and more accurate than multiplying by an inverse.
pub fn inv(a: &Tensor) -> Result<Tensor> {
    if gradients::are_wanted(&[a]) {
        return gradients::inv(a);
    }
    named("inv", || {
        let stack = Stack::square(a)?;
        let (inverse, is_singular) = unchecked_inverse(&stack)?;
        stack.check(is_singular, SINGULAR, &[&inverse])?;
        stack.restored(&inverse)
    })
}

/// As [`solve`], for the matrices that are one `triangle` of `a`. A zero on the diagonal is an error.
pub fn solve_triangular(a: &Tensor, b: &Tensor, triangle: Triangle, diagonal: Diagonal) -> Result<Tensor> {
    if gradients::are_wanted(&[a, b]) {
        return gradients::solve_triangular(a, b, triangle, diagonal);
    }
    named("solve_triangular", || {
        let stack = Stack::square(a)?;
        let right = RightSides::new(&stack, b)?;
        let RightSides { stack: b, .. } = &right;
        let x = filled(b.sides(), b.values(), b.dtype, a.device())?;
        let matrices = stack.with(stack.matrices.to_dtype(b.dtype)?).broadcast(&b.batch)?.matrices;
        match diagonal {
            Diagonal::Ones => Triangular::with_ones(&matrices, triangle).solve(&x)?,
            Diagonal::Stored => {
                Triangular::new(&matrices, triangle)?.solve(&x)?;
                check_regular(&stack, &b.with(x.clone()))?;
            }
        }
        right.restored(&x)
    })
}
