//! Deferred work, and `@fuse`. The library does both, and sees to it that they change no result.

use ironwarp::{self as iw, Expr, deferral};
use pyo3::prelude::*;

use crate::array::Array;
use crate::errors::run;
use crate::gil;
use crate::tensor::{Tensor, make};

/// The values of an expression whose arrays are on `device`. Arithmetic on numbers that the host holds is done already.
#[inline]
pub fn array_of(py: Python, expr: Expr, device: &iw::Device) -> PyResult<Array> {
    if expr.is_number() {
        return Ok(Array::new(expr, device));
    }
    run(py, move || deferral::defer(&expr)).map(Array::from)
}

/// The values of an expression that has a tensor in it.
pub fn evaluate(py: Python, expr: Expr) -> PyResult<Tensor> {
    make(py, move || deferral::defer(&expr))
}

/// Calls `function` as a fused one.
#[pyfunction]
pub fn fused(py: Python, function: Py<PyAny>) -> PyResult<Py<PyAny>> {
    let (result, finished) = run(py, || Ok(deferral::fuse(|| gil::retaken(|py| function.call0(py)))))?;
    // The function's own exception comes first.
    let result = result?;
    crate::errors::quick(|| finished)?;
    Ok(result)
}

/// Turns deferral on or off, and returns what it was.
#[pyfunction]
pub fn switch_deferral(on: bool) -> bool {
    deferral::switch(on)
}
