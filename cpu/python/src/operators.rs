//! What an array's operators do.

use ironwarp::{self as iw, Argument, Expr};
use pyo3::IntoPyObjectExt;
use pyo3::exceptions::PyTypeError;
use pyo3::prelude::*;
use pyo3::pyclass::CompareOp;
use pyo3::types::PyTuple;

use crate::array::{Array, array_in};
use crate::errors::{quick, run};
use crate::fusion::array_of;
use crate::operand::{converted, plain};

pub type Binary = fn(Expr, Expr) -> Expr;

/// Which side of an operator the array is on.
#[derive(Clone, Copy)]
pub enum Side {
    Left,
    Right,
}

/// The other operand of an operator on `array`, on that array's device if it is data from the host.
#[inline]
fn other_operand(array: &Bound<Array>, other: &Bound<PyAny>) -> PyResult<Expr> {
    if let Some(expr) = plain(other, &array.get().device)? {
        return Ok(expr);
    }
    let (mut exprs, _) = converted(&PyTuple::new(array.py(), [array.as_any(), other])?)?;
    Ok(exprs.swap_remove(1))
}

/// Whether it is data on the host. An operator leaves any other type, such as a Dask array, to that type's own method.
fn is_host_data(value: &Bound<PyAny>) -> PyResult<bool> {
    value.is_instance(&value.py().import("ironwarp._array")?.getattr("FOREIGN")?)
}

pub fn unary(op: fn(Expr) -> Expr, array: &Bound<Array>) -> PyResult<Array> {
    let py = array.py();
    array_of(py, op(array.get().expr(py)?), &array.get().device)
}

pub fn binary(op: Binary, array: &Bound<Array>, side: Side, other: &Bound<PyAny>) -> PyResult<Py<PyAny>> {
    let py = array.py();
    let own = array.get();
    let other = match plain(other, &own.device)? {
        Some(expr) => expr,
        None if is_host_data(other)? => other_operand(array, other)?,
        None => return Ok(py.NotImplemented()),
    };
    let expr = match side {
        Side::Left => op(own.expr(py)?, other),
        Side::Right => op(other, own.expr(py)?),
    };
    array_of(py, expr, &own.device)?.into_py_any(py)
}

/// The package compares an array with whatever is neither an array nor a plain number, such as `None`.
pub fn compare(comparison: CompareOp, array: &Bound<Array>, other: &Bound<PyAny>) -> PyResult<Py<PyAny>> {
    let (op, name): (Binary, _) = match comparison {
        CompareOp::Lt => (Expr::less, "less"),
        CompareOp::Le => (Expr::less_equal, "less_equal"),
        CompareOp::Eq => (Expr::equal, "equal"),
        CompareOp::Ne => (Expr::not_equal, "not_equal"),
        CompareOp::Gt => (Expr::greater, "greater"),
        CompareOp::Ge => (Expr::greater_equal, "greater_equal"),
    };
    let py = array.py();
    let own = array.get();
    let Some(other) = plain(other, &own.device)? else {
        return Ok(py.import("ironwarp._elementwise")?.call_method1("compared", (name, array, other))?.unbind());
    };
    array_of(py, op(own.expr(py)?, other), &own.device)?.into_py_any(py)
}

/// `pow` with a modulus is not for arrays.
pub fn power(array: &Bound<Array>, side: Side, other: &Bound<PyAny>, modulus: &Bound<PyAny>) -> PyResult<Py<PyAny>> {
    if modulus.is_none() { binary(Expr::pow, array, side, other) } else { Ok(array.py().NotImplemented()) }
}

/// `array = op(array, other)`, in place, unless the result is of a higher kind. An element gives a new one.
pub fn update(op: Binary, name: &str, array: &Bound<Array>, other: &Bound<PyAny>) -> PyResult<Py<PyAny>> {
    let py = array.py();
    let own = array.get();
    let other = other_operand(array, other)?;
    let value = op(own.expr(py)?, other);
    if own.is_element {
        let result = array_of(py, value, &own.device)?;
        let has_axes = !result.with_shape(py, <[usize]>::is_empty);
        return if has_axes { result } else { result.into_element() }.into_py_any(py);
    }
    if value.is_number() && own.with(py, Expr::dtype) == value.dtype() {
        own.replace(py, value);
        return array.into_py_any(py);
    }

    let target = own.tensor(py)?;
    let outcome = run(py, || Ok(target.assign_same_kind(&value)))?;
    let Err(error) = outcome else { return array.into_py_any(py) };
    // A fault in the expression itself comes before its dtype.
    quick(|| value.shape())?;
    if error.argument() != Some(Argument::DType) {
        return quick(|| Err(error));
    }
    let dtypes = format!("{} in place, in {}", value.dtype(), target.dtype());
    Err(PyTypeError::new_err(format!("cannot store {name}'s {dtypes}; convert one side with `astype`")))
}

/// The factors are first brought to their common dtype.
pub fn product(a: &iw::Tensor, b: &iw::Tensor, precision: iw::Precision) -> iw::Result<iw::Tensor> {
    if a.dtype() == b.dtype() {
        return a.matmul_with(b, precision);
    }
    let dtype = iw::result_type([a.dtype(), b.dtype()]);
    a.to_dtype(dtype)?.matmul_with(&b.to_dtype(dtype)?, precision)
}

/// `array @ other`, or the reverse.
pub fn matmul(array: &Bound<Array>, side: Side, other: &Bound<PyAny>) -> PyResult<Py<PyAny>> {
    let py = array.py();
    let (left, right) = match side {
        Side::Left => (array.as_any(), other),
        Side::Right => (other, array.as_any()),
    };
    if let (Some(a), Some(b)) = (array_in(left), array_in(right)) {
        let a = a.tensor(py)?;
        let b = b.tensor(py)?;
        let multiply = || match a.dot_on_host(&b)? {
            Some(number) => Ok(Array::new(number, a.device())),
            None => Array::of_result(product(&a, &b, iw::Precision::Auto)?),
        };
        return run(py, multiply)?.into_py_any(py);
    }
    if !is_host_data(other)? {
        return Ok(py.NotImplemented());
    }
    Ok(py.import("ironwarp")?.call_method1("matmul", (left, right))?.unbind())
}
