//! A tensor, or an expression that will become one.

use std::borrow::Cow;
use std::slice;
use std::sync::Arc;

use ironwarp::{self as iw, DType, Expr};
use pyo3::exceptions::PyValueError;
use pyo3::prelude::*;
use pyo3::types::PyTuple;

use crate::device::Device;
use crate::errors::{quick, run};
use crate::fusion::{self, Deferred};
use crate::operations::Operand;

#[pyclass(frozen)]
#[derive(Clone)]
pub struct Tensor(pub Value);

#[derive(Clone)]
pub enum Value {
    Ready(iw::Tensor),
    Deferred(Arc<Deferred>),
}

impl From<iw::Tensor> for Tensor {
    fn from(tensor: iw::Tensor) -> Self {
        Self(Value::Ready(tensor))
    }
}

/// A dtype by the library's name for it.
#[derive(Clone, Copy)]
pub struct Type(pub DType);

impl FromPyObject<'_, '_> for Type {
    type Error = PyErr;

    fn extract(name: Borrowed<PyAny>) -> PyResult<Self> {
        let name: &str = name.extract()?;
        let dtype = DType::ALL.iter().find(|dtype| dtype.to_string() == name);
        dtype.map(|&dtype| Self(dtype)).ok_or_else(|| PyValueError::new_err(format!("no dtype is named {name}")))
    }
}

impl Tensor {
    /// Computes it, if it has not been.
    pub fn get(&self) -> iw::Result<Cow<'_, iw::Tensor>> {
        match &self.0 {
            Value::Ready(tensor) => Ok(Cow::Borrowed(tensor)),
            Value::Deferred(deferred) => deferred.force().map(Cow::Owned),
        }
    }

    #[inline]
    pub fn expr(&self) -> Expr {
        match &self.0 {
            Value::Ready(tensor) => tensor.into(),
            Value::Deferred(deferred) => deferred.expr(),
        }
    }

    pub fn place(&self) -> &iw::Device {
        match &self.0 {
            Value::Ready(tensor) => tensor.device(),
            Value::Deferred(deferred) => &deferred.device,
        }
    }

    fn then(&self, py: Python, work: impl FnOnce(&iw::Tensor) -> iw::Result<iw::Tensor> + Send) -> PyResult<Self> {
        run(py, || work(&*self.get()?).map(Self::from))
    }
}

#[pymethods]
impl Tensor {
    /// `address` is that of a row-major NumPy array of this shape and dtype, which the caller keeps.
    #[staticmethod]
    fn upload(py: Python, address: usize, shape: Vec<usize>, dtype: Type, device: &Device) -> PyResult<Self> {
        // SAFETY: the package passes its array's own description.
        let bytes =
            unsafe { slice::from_raw_parts(address as *const u8, shape.iter().product::<usize>() * dtype.0.size()) };
        run(py, || iw::Tensor::from_bytes(bytes, shape, dtype.0, &device.0).map(Self::from))
    }

    /// `address` is that of a new row-major NumPy array of `len` bytes.
    fn download(&self, py: Python, address: usize, len: usize) -> PyResult<()> {
        // SAFETY: as above, and nothing else has the array yet.
        run(py, || self.get()?.copy_to_bytes(unsafe { slice::from_raw_parts_mut(address as *mut u8, len) }))
    }

    #[getter]
    pub fn shape<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, PyTuple>> {
        match &self.0 {
            Value::Ready(tensor) => PyTuple::new(py, tensor.shape()),
            Value::Deferred(deferred) => PyTuple::new(py, quick(|| deferred.expr().shape())?),
        }
    }

    #[getter]
    fn dtype(&self) -> String {
        match &self.0 {
            Value::Ready(tensor) => tensor.dtype().to_string(),
            Value::Deferred(deferred) => deferred.expr().dtype().to_string(),
        }
    }

    #[getter]
    fn device(&self) -> String {
        self.place().to_string()
    }

    /// The address of the first element, and the strides.
    fn layout(&self, py: Python) -> PyResult<(u64, Vec<isize>)> {
        run(py, || self.get().map(|tensor| (tensor.raw_address(), tensor.strides().to_vec())))
    }

    fn text(&self, py: Python) -> PyResult<String> {
        run(py, || self.get()?.to_text())
    }

    fn assign(&self, py: Python, value: Operand) -> PyResult<()> {
        run(py, || fusion::before_write().and_then(|()| self.get()?.assign(value.expr())))
    }

    fn assign_where(&self, py: Python, mask: Operand, value: Operand) -> PyResult<()> {
        run(py, || fusion::before_write().and_then(|()| self.get()?.assign_where(mask.expr(), value.expr())))
    }

    fn to_device(&self, py: Python, device: &Device) -> PyResult<Self> {
        self.then(py, |x| x.to_device(&device.0))
    }

    fn copy(&self, py: Python) -> PyResult<Self> {
        self.then(py, iw::Tensor::copy)
    }

    fn permute(&self, py: Python, axes: Vec<usize>) -> PyResult<Self> {
        self.then(py, |x| x.permute(axes))
    }

    fn reshape(&self, py: Python, shape: Vec<usize>) -> PyResult<Self> {
        self.then(py, |x| x.reshape(shape))
    }

    fn broadcast_to(&self, py: Python, shape: Vec<usize>) -> PyResult<Self> {
        self.then(py, |x| x.broadcast_to(shape))
    }

    fn slice(&self, py: Python, axis: usize, start: usize, end: usize, step: isize) -> PyResult<Self> {
        self.then(py, |x| x.slice_step(axis, start..end, step))
    }

    fn select(&self, py: Python, axis: usize, index: usize) -> PyResult<Self> {
        self.then(py, |x| x.select(axis, index))
    }

    fn diagonal(&self, py: Python) -> PyResult<Self> {
        self.then(py, iw::Tensor::diagonal)
    }

    fn take(&self, py: Python, indices: &Self, axis: usize) -> PyResult<Self> {
        self.then(py, |x| x.take(&*indices.get()?, axis))
    }

    fn matmul(&self, py: Python, other: &Self) -> PyResult<Self> {
        self.then(py, |x| x.matmul(&*other.get()?))
    }

    /// One of the operations that take an axis and keep the others.
    fn along(&self, py: Python, op: &str, axis: usize) -> PyResult<Self> {
        match op {
            "softmax" => run(py, || self.expr().softmax(axis).map(Self::from)),
            "insert_axis" => self.then(py, |x| x.insert_axis(axis)),
            "cumsum" => self.then(py, |x| x.cumsum(axis)),
            "sort" => self.then(py, |x| x.sort(axis)),
            "argsort" => self.then(py, |x| x.argsort(axis)),
            _ => Err(PyValueError::new_err(format!("no operation is named {op}"))),
        }
    }
}
