//! Powers of matrices, and cross products.

use super::inv;
use super::stack::Stack;
use crate::error::invalid;
use crate::factor::places;
use crate::stats::named;
use crate::{Position, Result, Tensor, result_type};

/// Each square matrix to a whole `power`, by repeated squaring. A negative one takes the [inverse](inv). Otherwise the dtype stays.
pub fn matrix_power(a: &Tensor, power: i64) -> Result<Tensor> {
    named("matrix_power", || {
        let [row, column] = places(&Stack::square(a)?.matrices);
        let mut square = if power < 0 { inv(a)? } else { a.clone() };
        let mut result: Option<Tensor> = None;
        let mut rest = power.unsigned_abs();
        while rest > 0 {
            if rest % 2 == 1 {
                result = Some(result.map_or_else(|| square.copy(), |result| result.matmul(&square))?);
            }
            rest /= 2;
            if rest > 0 {
                square = square.matmul(&square)?;
            }
        }
        result.map_or_else(|| Tensor::full(a.shape(), row.equal(column), a.dtype(), a.device()), Ok)
    })
}

/// The cross products of the vectors of three elements along `axis`. The other axes broadcast.
pub fn cross(a: &Tensor, b: &Tensor, axis: impl Position) -> Result<Tensor> {
    named("cross", || {
        let dtype = result_type([a.dtype(), b.dtype()]);
        let components = |x: &Tensor| {
            let axis = x.axis(axis)?;
            if x.shape()[axis] != 3 {
                return Err(invalid!(
                    "it takes vectors of 3 elements, and axis {axis} of shape {:?} is not",
                    x.shape()
                ));
            }
            Ok([x.select(axis, 0)?, x.select(axis, 1)?, x.select(axis, 2)?].map(|part| part.cast(dtype)))
        };
        let a = components(a)?;
        let b = components(b)?;
        let component = |i: usize, j: usize| (a[i].clone() * b[j].clone() - a[j].clone() * b[i].clone()).eval();
        let parts = [component(1, 2)?, component(2, 0)?, component(0, 1)?];
        Tensor::stack(&parts, parts[0].insert_axis(0)?.axis(axis)?)
    })
}
