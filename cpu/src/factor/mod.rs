//! What the blocked factorisations are built from. [`linalg`](crate::linalg) and [`stats`](crate::stats) share it.
//!
//! Every tensor here is a stack of matrices with exactly three axes. The methods halve a matrix until a piece suits a kernel, so
//! that nearly all of the work is in matrix products. No step depends on the data, and none waits for the device.
#![cfg_attr(not(feature = "linalg"), allow(dead_code, reason = "statistics need only a part of it"))]

pub(crate) mod householder;
pub(crate) mod triangular;

use std::ops::Range;

use ironwarp_gpu::kernels::matmul::Matrix;

use crate::plan::layout::View;
use crate::plan::linalg::{Stacked, panels};
use crate::{Axes, DType, Device, DeviceKind, Expr, Result, Tensor, progress};

/// A product with so many multiply-adds is a place where long work may be interrupted.
const LONG_PRODUCT: usize = 1 << 34;

/// The number of matrices, and their rows and columns.
pub(crate) fn sides(stack: &Tensor) -> [usize; 3] {
    stack.shape().try_into().expect("a stack has three axes")
}

/// The view of some rows and columns of each matrix.
pub(crate) fn block(stack: &Tensor, rows: Range<usize>, columns: Range<usize>) -> Tensor {
    let [_, all_rows, all_columns] = sides(stack);
    assert!(rows.end <= all_rows && columns.end <= all_columns, "a block lies within its matrix");
    stack.viewed(|view| {
        view.shape[1] = rows.len();
        view.shape[2] = columns.len();
        if view.len() > 0 {
            view.advance(rows.start as isize * view.strides[1] + columns.start as isize * view.strides[2]);
        }
    })
}

/// The view of some whole rows of each matrix.
pub(crate) fn rows_of(stack: &Tensor, rows: Range<usize>) -> Tensor {
    block(stack, rows, 0..sides(stack)[2])
}

pub(crate) fn transposed(stack: &Tensor) -> Tensor {
    let last = stack.ndim() - 1;
    stack.viewed(|view| {
        view.shape.swap(last - 1, last);
        view.strides.swap(last - 1, last);
    })
}

/// It copies complex matrices, and gives real ones as they are.
pub(crate) fn conjugate(stack: &Tensor) -> Result<Tensor> {
    if stack.dtype().is_complex() { stack.conj().eval() } else { Ok(stack.clone()) }
}

/// The transposed [`conjugate`].
pub(crate) fn adjoint(stack: &Tensor) -> Result<Tensor> {
    Ok(transposed(&conjugate(stack)?))
}

/// The view of each matrix's diagonal, as a matrix of one row.
pub(crate) fn diagonal_of(stack: &Tensor) -> Result<Tensor> {
    stack.diagonals(0)?.insert_axis(1)
}

/// Each element's row and column.
pub(crate) fn places(stack: &Tensor) -> [Expr; 2] {
    let [_, rows, columns] = sides(stack);
    [[rows, 1], [1, columns]].map(|shape| Expr::positions(shape, stack.device()))
}

/// New row-major matrices with unspecified contents. Long rows are padded, so that products can read any block in place.
pub(crate) fn workspace([count, rows, columns]: [usize; 3], dtype: DType, device: &Device) -> Result<Tensor> {
    let padded = if columns > 32 { columns.next_multiple_of(8) } else { columns };
    Ok(block(&Tensor::row_major(&[count, rows, padded], dtype, device)?, 0..rows, 0..columns))
}

/// A [`workspace`] that holds `values`.
pub(crate) fn filled(shape: [usize; 3], values: impl Into<Expr>, dtype: DType, device: &Device) -> Result<Tensor> {
    let stack = workspace(shape, dtype, device)?;
    stack.assign(values)?;
    Ok(stack)
}

/// A [`workspace`] with the shape and the dtype of `model`.
pub(crate) fn filled_like(model: &Tensor, values: impl Into<Expr>) -> Result<Tensor> {
    filled(sides(model), values, model.dtype(), model.device())
}

/// The rows of a [`workspace`], cut into `count` matrices in place of its own number.
fn regrouped(stack: &Tensor, count: usize) -> Tensor {
    let [own_count, rows, columns] = sides(stack);
    let rows = own_count * rows / count;
    let row_stride = stack.strides()[1];
    stack.with_layout(&[count, rows, columns], &[rows as isize * row_stride, row_stride, 1])
}

/// `c = alpha · a · b + beta · c`. The three may be blocks of one matrix, but `c` has no element in common with a factor.
pub(crate) fn multiply(c: &Tensor, alpha: f64, [a, b]: [&Tensor; 2], beta: f64) -> Result<()> {
    c.gemm_apart([alpha, beta], [a, b])?;
    if c.len().saturating_mul(sides(a)[2]) >= LONG_PRODUCT { progress::checkpoint(c.device()) } else { Ok(()) }
}

/// `a · b` in a new [`workspace`].
pub(crate) fn product(a: &Tensor, b: &Tensor) -> Result<Tensor> {
    let [count, rows, _] = sides(a);
    let c = workspace([count, rows, sides(b)[2]], a.dtype(), a.device())?;
    multiply(&c, 1.0, [a, b], 0.0)?;
    Ok(c)
}

/// Where to cut a range that is longer than `leaf`: near its middle, after a whole number of leaves.
pub(crate) fn middle(range: &Range<usize>, leaf: usize) -> usize {
    range.start + (range.len() / 2).next_multiple_of(leaf)
}

/// The largest size of a real or an imaginary part along `axes`, which stay in the shape. It is NaN if one is.
pub(crate) fn largest_part(values: Expr, axes: impl Into<Axes>) -> Result<Tensor> {
    let sizes = if values.dtype().is_complex() {
        values.clone().real().abs().maximum(values.imag().abs())
    } else {
        values.abs()
    };
    sizes.max(axes.into().keep())
}

/// The distance from 1 to the next value, in the precision of a dtype that is factorised.
pub(crate) fn epsilon(dtype: DType) -> f64 {
    if dtype.part() == DType::F32 { f32::EPSILON.into() } else { f64::EPSILON }
}

/// A power of two near each of `sizes`, and never zero. Dividing by it is exact.
pub(crate) fn power_of_two_near(sizes: &Tensor) -> Result<Tensor> {
    let (lowest, highest) = if sizes.dtype() == DType::F32 { (-149, 127) } else { (-1074, 1023) };
    Expr::from(2.0).pow(sizes.log2().floor().clip(lowest, highest)).eval()
}

/// A stack as kernels take it.
pub(crate) fn matrix(view: &View) -> Matrix {
    let [batch_stride, row_stride, col_stride] = [0, 1, 2].map(|axis| view.strides[axis] as i64);
    Matrix { address: view.address, row_stride, col_stride, batch_stride }
}

/// `work` for each matrix of `stack`.
pub(crate) fn for_each_matrix<P>(stack: &Tensor, work: P) -> Stacked<P> {
    Stacked { work, dtype: stack.dtype(), count: sides(stack)[0] as u32 }
}

/// The mailboxes through which the blocks of these matrices' panels talk. Up to `rows_alone` rows, one block has a whole panel.
pub(crate) fn mailboxes(stack: &Tensor, rows_alone: usize) -> Result<Tensor> {
    let [count, rows, _] = sides(stack);
    let is_alone = rows <= rows_alone || stack.device().kind() == DeviceKind::Cpu;
    let bytes = if is_alone { 0 } else { panels::mailbox_bytes(rows) };
    Tensor::zeros([count, bytes / 4], DType::U32, stack.device())
}
