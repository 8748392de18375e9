//! Elementwise calls that take and give the package's own `Array`. Two frames of Python would add a fifth to a launch.

use pyo3::prelude::*;
use pyo3::sync::PyOnceLock;
use pyo3::types::{PyFloat, PyTuple, PyType};
use pyo3::{ffi, intern};

use crate::operations::{self, Operand};

fn array_class(py: Python<'_>) -> PyResult<&Bound<'_, PyType>> {
    static CLASS: PyOnceLock<Py<PyType>> = PyOnceLock::new();
    CLASS.import(py, "ironwarp._array", "Array")
}

/// An array's tensor, or a float. What else a value is takes the package's rules.
fn plain(value: &Bound<PyAny>) -> PyResult<Option<Operand>> {
    match value.is_exact_instance(array_class(value.py())?) {
        true => value.getattr(intern!(value.py(), "_t"))?.extract().map(Some),
        false => value.is_exact_instance_of::<PyFloat>().then(|| value.extract()).transpose(),
    }
}

fn converted<const N: usize>(py: Python, values: [&Bound<PyAny>; N]) -> PyResult<[Operand; N]> {
    py.import("ironwarp._array")?.call_method1("operands", PyTuple::new(py, values)?)?.extract()
}

fn applied<'py>(py: Python<'py>, op: &str, x: Operand, y: Option<Operand>) -> PyResult<Bound<'py, PyAny>> {
    let tensor = operations::apply(py, op, x, y, None)?;
    // SAFETY: the class is plain Python, so this is its `__new__`. The result is a new reference or an error.
    let array =
        unsafe { Bound::from_owned_ptr_or_err(py, ffi::PyType_GenericAlloc(array_class(py)?.as_type_ptr(), 0)) }?;
    array.setattr(intern!(py, "_t"), tensor).map(|()| array)
}

#[pyfunction]
#[pyo3(signature = (op, x, /))]
pub fn unary<'py>(op: &str, x: &Bound<'py, PyAny>) -> PyResult<Bound<'py, PyAny>> {
    let [operand] = match plain(x)? {
        Some(tensor @ Operand::Tensor(_)) => [tensor],
        _ => converted(x.py(), [x])?,
    };
    applied(x.py(), op, operand, None)
}

#[pyfunction]
#[pyo3(signature = (op, x1, x2, /))]
pub fn binary<'py>(op: &str, x1: &Bound<'py, PyAny>, x2: &Bound<'py, PyAny>) -> PyResult<Bound<'py, PyAny>> {
    let [x, y] = match (plain(x1)?, plain(x2)?) {
        (Some(x @ Operand::Tensor(_)), Some(y)) | (Some(x), Some(y @ Operand::Tensor(_))) => [x, y],
        _ => converted(x1.py(), [x1, x2])?,
    };
    applied(x1.py(), op, x, Some(y))
}
