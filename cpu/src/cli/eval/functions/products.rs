//! Products of matrices and vectors, in the dtype that NumPy would promote them to.

use ironwarp::Tensor;

use super::{Call, Function, Value, lazy, ready};
use crate::cli::Result;

pub const FUNCTIONS: &[Function] = &[
    ready("matmul", "x1, x2", |call| matmul(&call.tensor("x1")?, &call.tensor("x2")?)),
    ready("dot", "a, b", dot),
    lazy("outer", "a, b", outer),
];

pub fn matmul(a: &Tensor, b: &Tensor) -> Result<Tensor> {
    let dtype = (a * b).dtype();
    if dtype.is_float() || a.ndim() == 0 || b.ndim() == 0 {
        let dtype = (a * b).sqrt().dtype();
        return Ok(a.to_dtype(dtype)?.matmul(&b.to_dtype(dtype)?)?);
    }
    // The library multiplies floats. Integers take a sum of products, which is exact and stores none of them.
    if a.shape()[a.ndim() - 1] != b.shape()[b.ndim().saturating_sub(2)] {
        return Err(format!("inner sizes differ: {:?} × {:?}", a.shape(), b.shape()).into());
    }
    let (terms, from_end) = match (a.ndim(), b.ndim()) {
        (_, 1) => (a * b, 1),
        (1, _) => (a.insert_axis(1)? * b, 2),
        (m, n) => (a.insert_axis(m)? * b.insert_axis(n - 2)?, 2),
    };
    Ok(terms.sum(terms.shape()?.len() - from_end)?.to_dtype(dtype)?)
}

fn dot(call: &Call) -> Result<Tensor> {
    let (a, b) = (call.tensor("a")?, call.tensor("b")?);
    match (a.ndim(), b.ndim()) {
        (0, _) | (_, 0) => Ok((a * b).eval()?),
        (2.., 3..) => Err(format!("`b` has shape {:?}; for batches of matrices write `a @ b`", b.shape()).into()),
        _ => matmul(&a, &b),
    }
}

fn outer(call: &Call) -> Result<Value> {
    let (a, b) = (call.tensor("a")?, call.tensor("b")?);
    Ok((a.reshape([a.len(), 1])? * b.reshape([b.len()])?).into())
}
