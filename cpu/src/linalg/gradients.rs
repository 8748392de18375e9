//! The rules for factorisations and solvers of real matrices. Each function runs its namesake, and records the step.
//!
//! One that reads a single triangle has its whole gradient in that triangle.

use super::stack::Stack;
use super::{Diagonal, Eigh, Extent, Qr, Svd, Triangle};
use crate::factor::transposed;
use crate::tensor::tape::{self, Saved, paused};
use crate::{Expr, Result, Tensor};

/// Complex matrices go on to the kernels, which refuse them.
pub(super) fn are_wanted(inputs: &[&Tensor]) -> bool {
    tape::follows(inputs) && !inputs.iter().any(|input| input.dtype().is_complex())
}

/// How far each element is from the diagonal, into the `triangle`.
fn depth(matrices: &Tensor, triangle: Triangle) -> Expr {
    let &[.., rows, columns] = matrices.shape() else { unreachable!("they are matrices") };
    let below = Expr::positions([rows, 1], matrices.device()) - Expr::positions([columns], matrices.device());
    if triangle == Triangle::Lower { below } else { -below }
}

/// The gradient of the `triangle` that symmetric matrices were read from.
fn folded(gradient: &Tensor, triangle: Triangle) -> Expr {
    let depth = depth(gradient, triangle);
    depth.clone().greater(0).where_(gradient + transposed(gradient), depth.equal(0).where_(gradient, 0))
}

fn as_row(vectors: &Tensor) -> Result<Tensor> {
    vectors.insert_axis(vectors.ndim() - 1)
}

fn as_column(vectors: &Tensor) -> Result<Tensor> {
    vectors.insert_axis(vectors.ndim())
}

/// `numerators / gaps` off the diagonal, and `diagonal` on it.
fn over_gaps(numerators: Expr, gaps: Expr, diagonal: Option<Tensor>, like: &Tensor) -> Result<Tensor> {
    let is_diagonal = depth(like, Triangle::Lower).equal(0);
    let diagonal = diagonal.as_ref().map(as_row).transpose()?.map_or(0.into(), Expr::from);
    is_diagonal.clone().where_(diagonal, numerators / is_diagonal.where_(1, gaps)).eval()
}

/// Records the solution `x` of a system. `solve_transposed` solves one with the transposed matrices, and `read` keeps the part of
/// their gradient that was read.
fn record_solution(
    [a, b]: [&Tensor; 2],
    x: Tensor,
    solve_transposed: impl Fn(&Tensor, &Tensor) -> Result<Tensor> + Send + Sync + 'static,
    read: impl Fn(&Tensor) -> Expr + Send + Sync + 'static,
) -> Result<Tensor> {
    let as_matrices = |side: &Tensor| if b.ndim() == 1 { as_column(side) } else { Ok(side.clone()) };
    let solutions = as_matrices(&x)?;
    let saved = Saved::all([a, &solutions])?;
    tape::record_result(&[a, &as_matrices(b)?], solutions, move |flow, gradient| {
        let [a, x] = saved.each_ref().map(Saved::get);
        let of_b = solve_transposed(&transposed(&a), &gradient)?;
        if flow.wants(0) {
            flow.give(0, -read(&of_b.matmul(&transposed(&x))?))?;
        }
        flow.give(1, of_b)
    })?;
    Ok(x)
}

pub(super) fn solve(a: &Tensor, b: &Tensor) -> Result<Tensor> {
    record_solution([a, b], paused(|| super::solve(a, b))?, super::solve, |all| all.into())
}

pub(super) fn solve_triangular(a: &Tensor, b: &Tensor, triangle: Triangle, diagonal: Diagonal) -> Result<Tensor> {
    let x = paused(|| super::solve_triangular(a, b, triangle, diagonal))?;
    let other = if triangle == Triangle::Lower { Triangle::Upper } else { Triangle::Lower };
    let least_depth = i64::from(diagonal == Diagonal::Ones);
    let read = move |all: &Tensor| depth(all, triangle).greater_equal(least_depth).where_(all, 0);
    record_solution([a, b], x, move |a, b| super::solve_triangular(a, b, other, diagonal), read)
}

pub(super) fn inv(a: &Tensor) -> Result<Tensor> {
    let inverse = paused(|| super::inv(a))?;
    let saved = Saved::new(&inverse)?;
    tape::record_result(&[a], inverse, move |flow, gradient| {
        let adjoint = transposed(&saved.get());
        flow.give(0, -adjoint.matmul(&gradient)?.matmul(&adjoint)?)
    })
}

/// The gradient of the matrices, from that of the logarithms of their determinants.
fn from_logarithms(a: &Tensor, gradient: &Tensor) -> Result<Expr> {
    Ok(as_column(&as_column(gradient)?)? * transposed(&super::inv(a).map_err(|error| error.during("det's gradient"))?))
}

pub(super) fn det(a: &Tensor) -> Result<Tensor> {
    let determinants = paused(|| super::det(a))?;
    let saved = Saved::all([a, &determinants])?;
    tape::record_result(&[a], determinants, move |flow, gradient| {
        let [a, determinants] = saved.each_ref().map(Saved::get);
        flow.give(0, from_logarithms(&a, &(gradient * determinants).eval()?)?)
    })
}

pub(super) fn slogdet(a: &Tensor) -> Result<(Tensor, Tensor)> {
    let (signs, logarithms) = paused(|| super::slogdet(a))?;
    let saved = Saved::new(a)?;
    let rule = move |flow: &mut tape::Flow, gradient| flow.give(0, from_logarithms(&saved.get(), &gradient)?);
    Ok((signs, tape::record_result(&[a], logarithms, rule)?))
}

/// With Φ as the lower triangle and half the diagonal, the gradient of the symmetric matrix is L⁻ᵀ Φ(Lᵀ G) L⁻¹.
pub(super) fn cholesky(a: &Tensor, triangle: Triangle) -> Result<Tensor> {
    let factor = paused(|| super::cholesky(a, triangle))?;
    let saved = Saved::new(&factor)?;
    tape::record_result(&[a], factor, move |flow, gradient| {
        let as_lower = |x: Tensor| if triangle == Triangle::Upper { transposed(&x) } else { x };
        let upper = transposed(&as_lower(saved.get()));
        let product = upper.matmul(&as_lower(gradient))?;
        let depth = depth(&product, Triangle::Lower);
        let halved = depth.clone().greater(0).where_(&product, depth.equal(0).where_(&product / 2, 0)).eval()?;
        let divided = |x: &Tensor| super::solve_triangular(&upper, x, Triangle::Upper, Diagonal::Stored);
        flow.give(0, folded(&divided(&transposed(&divided(&halved)?))?, triangle))
    })
}

pub(super) fn eigh(a: &Tensor, triangle: Triangle) -> Result<Eigh> {
    let result = paused(|| super::eigh(a, triangle))?;
    let saved = Saved::all([&result.values, &result.vectors])?;
    tape::record(&[a], &[&result.values, &result.vectors], move |flow| {
        let [values, vectors] = saved.each_ref().map(Saved::get);
        let left = match (flow.take(0)?, flow.take(1)?) {
            (None, None) => return Ok(()),
            // This holds for equal eigenvalues too.
            (Some(of_values), None) => (&vectors * as_row(&of_values)?).eval()?,
            (of_values, Some(of_vectors)) => {
                let turns = transposed(&vectors).matmul(&of_vectors)?;
                vectors.matmul(&over_gaps(
                    (&turns).into(),
                    as_row(&values)? - as_column(&values)?,
                    of_values,
                    &turns,
                )?)?
            }
        };
        flow.give(0, folded(&left.matmul(&transposed(&vectors))?, triangle))
    })?;
    Ok(result)
}

/// The gradient of U S Vᵀ, from that of its left vectors alone.
fn through_left_vectors([u, s, vh]: [&Tensor; 3], gradient: &Tensor) -> Result<Tensor> {
    let row = as_row(s)?;
    let column = as_column(s)?;
    if gradient.shape() != u.shape() {
        return Err(tape::no_rule("a complete `svd` of a matrix that is not square"));
    }
    let turns = transposed(u).matmul(gradient)?;
    let gaps = (&row - &column) * (&row + &column);
    let mut left = u.matmul(&over_gaps((&turns - transposed(&turns)) * &row, gaps, None, &turns)?)?;
    if u.shape() != turns.shape() {
        // The part that leaves the span of U.
        left = (left + (gradient - u.matmul(&turns)?) / row).eval()?;
    }
    left.matmul(vh)
}

pub(super) fn svd(stack: &Stack, extent: Extent) -> Result<Svd> {
    let result = paused(|| super::svd::decompose(stack, extent))?;
    let count = result.s.shape()[1];
    let saved = Saved::all([&result.u.slice(2, ..count)?, &result.s, &result.vh.slice(1, ..count)?])?;
    tape::record(&[&stack.matrices], &[&result.u, &result.s, &result.vh], move |flow| {
        let [u, s, vh] = saved.each_ref().map(Saved::get);
        if let Some(of_u) = flow.take(0)? {
            flow.give(0, through_left_vectors([&u, &s, &vh], &of_u)?)?;
        }
        if let Some(of_s) = flow.take(1)? {
            flow.give(0, (&u * as_row(&of_s)?).eval()?.matmul(&vh)?)?;
        }
        let Some(of_vh) = flow.take(2)? else { return Ok(()) };
        flow.give(0, transposed(&through_left_vectors([&transposed(&vh), &s, &transposed(&u)], &transposed(&of_vh))?))
    })?;
    Ok(result)
}

/// With G and H as the gradients of Q and R, and M = R Hᵀ − Gᵀ Q made symmetric from its lower triangle, it is (G + Q M) R⁻ᵀ.
pub(super) fn qr(a: &Tensor, extent: Extent) -> Result<Qr> {
    let result = paused(|| super::qr(a, extent))?;
    if !matches!(result.r.shape(), [.., rows, columns] if rows == columns) {
        return Err(tape::no_rule("a `qr` whose R is not square"));
    }
    let saved = Saved::all([&result.q, &result.r])?;
    tape::record(&[a], &[&result.q, &result.r], move |flow| {
        let [q, r] = saved.each_ref().map(Saved::get);
        let mut taken = |index, like: &Tensor| {
            flow.take(index)?.map_or_else(|| Tensor::zeros(like.shape(), like.dtype(), like.device()), Ok)
        };
        let of_q = taken(0, &q)?;
        let of_r = taken(1, &r)?;
        let middle = (r.matmul(&transposed(&of_r))? - transposed(&of_q).matmul(&q)?).eval()?;
        let symmetric = depth(&middle, Triangle::Lower).greater_equal(0).where_(&middle, transposed(&middle)).eval()?;
        let sum = (of_q + q.matmul(&symmetric)?).eval()?;
        flow.give(0, transposed(&super::solve_triangular(&r, &transposed(&sum), Triangle::Upper, Diagonal::Stored)?))
    })?;
    Ok(result)
}
