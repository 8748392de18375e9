//! Products of complex matrices, on the kernels for real ones.
//!
//! A complex matrix whose rows are consecutive is a real matrix of twice the columns. The larger factor is used like that, with
//! no copy, and the smaller one is rearranged so that one real product does all four products of parts.

use super::Factors;
use crate::factor::transposed;
use crate::plan::layout::MAX_DIMS;
use crate::{Expr, Precision, Result, Tensor};

/// A factor with this many times the elements of the other is not copied, whatever it takes.
const LOPSIDED: usize = 4;
/// With up to this many terms in each sum, rearranging a factor would take longer than the product.
const FEW_TERMS: usize = 4;

impl Factors {
    /// The product, with the [full shape](Factors::full_shape). The factors are not empty.
    pub(super) fn complex_product(&self) -> Result<Tensor> {
        let Self { a, b, precision, .. } = self;
        if a.shape()[a.ndim() - 1] <= FEW_TERMS {
            return term_by_term(a, b, &self.full_shape);
        }
        if self.full_shape.ends_with(&[1, 1]) && self.full_shape.len() + 2 <= MAX_DIMS {
            return dot(a, b);
        }
        let is_column_major = |x: &Tensor| !has_consecutive_rows(x) && has_consecutive_rows(&transposed(x));
        let (larger, smaller) = if a.len() >= b.len() { (a, b) } else { (b, a) };
        if larger.len() >= LOPSIDED * smaller.len() && is_column_major(larger) {
            return transposed(&multiply(&transposed(b), &transposed(a), *precision)?).contiguous();
        }
        multiply(a, b, *precision)
    }
}

/// The sum of each column of `a` times its row of `b`, as one elementwise kernel.
fn term_by_term(a: &Tensor, b: &Tensor, shape: &[usize]) -> Result<Tensor> {
    let term = |k: usize| Ok(a.slice(a.ndim() - 1, k..=k)? * b.slice(b.ndim() - 2, k..=k)?);
    let mut sum: Expr = term(0)?;
    for k in 1..a.shape()[a.ndim() - 1] {
        sum += term(k)?;
    }
    Tensor::row_major_of(sum, shape, a.device())
}

/// Rows times columns. Neither factor is the smaller one, so one sum takes all four products of parts, and copies nothing.
fn dot(rows: &Tensor, columns: &Tensor) -> Result<Tensor> {
    // The axes are the batches, k, the part of `rows`, and the part of `columns`.
    let pairs = |x: Tensor, own_axis: usize| {
        let last = x.ndim() - 1;
        x.select(last, 0)?.view_as_real()?.insert_axis(last + 1 - own_axis)
    };
    let sums = (pairs(transposed(rows), 0)? * pairs(columns.clone(), 1)?).sum(-3)?;
    let rows_axis = sums.ndim() - 2;
    let sum = |i: usize, j: usize| sums.slice(rows_axis, i..=i)?.slice(rows_axis + 1, j..=j);
    (sum(0, 0)? - sum(1, 1)?).complex(sum(0, 1)? + sum(1, 0)?).eval()?.contiguous()
}

fn multiply(a: &Tensor, b: &Tensor, precision: Precision) -> Result<Tensor> {
    if b.len() >= LOPSIDED * a.len() { with_stacked_parts(a, b, precision) } else { with_rotated_rows(a, b, precision) }
}

fn has_consecutive_rows(matrices: &Tensor) -> bool {
    let last = matrices.ndim() - 1;
    matrices.shape()[last] == 1 || matrices.strides()[last] == 1
}

/// The matrices as real ones, with each element's two parts side by side.
fn interleaved(matrices: &Tensor) -> Result<Tensor> {
    let matrices = if has_consecutive_rows(matrices) { matrices.clone() } else { matrices.copy()? };
    let last = matrices.ndim() - 1;
    let [real, _] = matrices.parts()?;
    Ok(real.viewed(|view| {
        view.shape[last] *= 2;
        view.strides[last] = 1;
    }))
}

/// The reverse of [`interleaved`], for a new product.
fn as_complex(matrices: &Tensor) -> Result<Tensor> {
    let (&columns, outer) = matrices.shape().split_last().expect("a matrix has axes");
    matrices.reshape([matrices.len() / 2, 2])?.view_as_complex()?.reshape([outer, &[columns / 2]].concat())
}

/// The even rows and the odd rows of some matrices.
fn alternate_rows(matrices: &Tensor) -> Result<[Tensor; 2]> {
    let rows = matrices.ndim() - 2;
    Ok([matrices.slice_step(rows, .., 2)?, matrices.slice_step(rows, 1.., 2)?])
}

/// New matrices with twice the rows of `like`: a row of `even`, then a row of `odd`, and so on.
fn with_alternate_rows(like: &Tensor, [even, odd]: [Expr; 2]) -> Result<Tensor> {
    let mut shape = like.shape().to_vec();
    shape[like.ndim() - 2] *= 2;
    let matrices = Tensor::row_major(&shape, even.dtype(), like.device())?;
    let [even_rows, odd_rows] = alternate_rows(&matrices)?;
    Tensor::fill_all_fresh(&[even_rows, odd_rows], &[even, odd])?;
    Ok(matrices)
}

/// (x + iy) · b is x · b + y · ib. So each row of `b` is followed by i times itself, and meets the two parts of `a`'s element.
fn with_rotated_rows(a: &Tensor, b: &Tensor, precision: Precision) -> Result<Tensor> {
    let rotated = (-b.imag()).complex(b.real());
    let doubled = with_alternate_rows(b, [b.into(), rotated])?;
    as_complex(&interleaved(a)?.matmul_with(&interleaved(&doubled)?, precision)?)
}

/// The real and the imaginary parts of `a` are multiplied with `b` as rows of their own, and the two results joined.
fn with_stacked_parts(a: &Tensor, b: &Tensor, precision: Precision) -> Result<Tensor> {
    let parts = with_alternate_rows(a, [a.real(), a.imag()])?;
    let [of_real, of_imaginary] = alternate_rows(&as_complex(&parts.matmul_with(&interleaved(b)?, precision)?)?)?;
    let sum = (of_real.real() - of_imaginary.imag()).complex(of_real.imag() + of_imaginary.real());
    Tensor::row_major_of(sum, of_real.shape(), a.device())
}
