//! New tensors, from nothing.

use ironwarp as iw;
use pyo3::prelude::*;

use crate::device::Device;
use crate::dtype::Type;
use crate::operand::Operand;
use crate::tensor::{Tensor, make};

#[pyfunction]
pub fn full(py: Python, shape: Vec<usize>, value: Operand, dtype: Type, device: &Device) -> PyResult<Tensor> {
    make(py, || iw::deferral::full(&shape, value.expr(), dtype.0, &device.0))
}

#[pyfunction]
pub fn arange(py: Python, start: f64, stop: f64, step: f64, dtype: Type, device: &Device) -> PyResult<Tensor> {
    make(py, || iw::Tensor::arange(start, stop, step, dtype.0, &device.0))
}

#[pyfunction]
pub fn linspace(py: Python, start: f64, stop: f64, count: usize, dtype: Type, device: &Device) -> PyResult<Tensor> {
    make(py, || iw::Tensor::linspace(start, stop, count, dtype.0, &device.0))
}
