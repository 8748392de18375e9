//! Gradients. The package takes its trees apart, so a function here maps a list of tensors to another.

use std::sync::Arc;

use ironwarp::{self as iw, grad};
use parking_lot::Mutex;
use pyo3::call::PyCallArgs;
use pyo3::exceptions::PyValueError;
use pyo3::prelude::*;

use crate::errors::run;
use crate::gil;
use crate::nn::all;
use crate::tensor::{Tensor, owned};

type List = Vec<iw::Tensor>;

fn wrapped(tensors: &List) -> Vec<Tensor> {
    tensors.iter().cloned().map(Tensor::from).collect()
}

fn call(function: &Py<PyAny>, arguments: impl for<'py> PyCallArgs<'py>) -> iw::Result<List> {
    gil::call_back(|py| Ok(owned(function.call1(py, arguments)?.extract::<Vec<Py<Tensor>>>(py)?.iter())))
}

/// It is `None` once it has been used up.
#[pyclass(frozen)]
pub struct Pullback(Mutex<Option<grad::Pullback<List>>>);

#[pymethods]
impl Pullback {
    #[new]
    fn new(py: Python, function: Py<PyAny>, inputs: Vec<Py<Tensor>>) -> PyResult<Self> {
        let (_, pullback) = run(py, || grad::vjp(&owned(inputs.iter()), |inputs| call(&function, (wrapped(inputs),))))?;
        Ok(Self(Mutex::new(Some(pullback))))
    }

    /// Unless it `is_kept`, each saved value is freed as soon as it has been used.
    fn apply(&self, py: Python, gradients: Vec<Py<Tensor>>, is_kept: bool) -> PyResult<Vec<Tensor>> {
        let pullback = if is_kept { self.0.lock().clone() } else { self.0.lock().take() };
        let pullback = pullback.ok_or_else(|| PyValueError::new_err("the pullback has been used up"))?;
        all(py, || pullback.apply(&owned(gradients.iter())))
    }
}

#[pyfunction]
pub fn stop_gradient(x: &Tensor) -> Tensor {
    grad::stop_gradient(&x.0).into()
}

#[pyfunction]
pub fn with_rule(
    py: Python,
    inputs: Vec<Py<Tensor>>,
    forward: Py<PyAny>,
    backward: Py<PyAny>,
) -> PyResult<Vec<Tensor>> {
    let backward = move |inputs: &List, outputs: &List, gradients: &List| {
        call(&backward, (wrapped(inputs), wrapped(outputs), wrapped(gradients)))
    };
    all(py, || grad::with_rule(&owned(inputs.iter()), |inputs| call(&forward, (wrapped(inputs),)), backward))
}

#[pyfunction]
pub fn recompute(py: Python, inputs: Vec<Py<Tensor>>, function: Py<PyAny>) -> PyResult<Vec<Tensor>> {
    let function = Arc::new(function);
    all(py, || grad::recompute(&owned(inputs.iter()), move |inputs| call(&function, (wrapped(inputs),))))
}
