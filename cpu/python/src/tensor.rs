//! The library's tensor, for the package's functions. An axis that a method takes may count from the end.

use std::slice;

use ironwarp::{self as iw, Expr};
use pyo3::prelude::*;
use pyo3::types::PyTuple;

use crate::device::Device;
use crate::dtype::{self, Type};
use crate::errors::{quick, run};
use crate::{fusion, graph, operators};

#[pyclass(frozen)]
#[derive(Clone)]
pub struct Tensor(pub iw::Tensor);

impl From<iw::Tensor> for Tensor {
    #[inline]
    fn from(tensor: iw::Tensor) -> Self {
        Self(tensor)
    }
}

/// Runs work that makes a tensor, without the GIL.
pub fn make(py: Python, work: impl FnOnce() -> iw::Result<iw::Tensor> + Send) -> PyResult<Tensor> {
    run(py, work).map(Tensor::from)
}

/// The library's tensor for each.
pub fn owned<'a>(tensors: impl Iterator<Item = &'a Py<Tensor>>) -> Vec<iw::Tensor> {
    tensors.map(|tensor| tensor.get().0.clone()).collect()
}

/// The library's tensor, if there is one.
pub fn optional(tensor: Option<&Tensor>) -> Option<&iw::Tensor> {
    tensor.map(|tensor| &tensor.0)
}

impl Tensor {
    #[inline]
    pub fn expr(&self) -> Expr {
        (&self.0).into()
    }

    /// The result of work on its elements, which runs without the GIL.
    fn compute(&self, py: Python, work: impl FnOnce(&iw::Tensor) -> iw::Result<iw::Tensor> + Send) -> PyResult<Self> {
        make(py, || work(&self.0))
    }

    /// Another view of its elements, which takes too little time to release the GIL for.
    fn view(&self, view: impl FnOnce(&iw::Tensor) -> iw::Result<iw::Tensor>) -> PyResult<Self> {
        quick(|| view(&self.0)).map(Self::from)
    }
}

#[pymethods]
impl Tensor {
    /// `address` is that of a row-major NumPy array of this shape and dtype, which the caller keeps.
    #[staticmethod]
    fn upload(py: Python, address: usize, shape: Vec<usize>, dtype: Type, device: &Device) -> PyResult<Self> {
        let len = shape.iter().product::<usize>() * dtype.0.size();
        // SAFETY: the package passes its array's own address, shape and dtype, and holds the array during the call.
        let bytes = unsafe { slice::from_raw_parts(address as *const u8, len) };
        make(py, || iw::Tensor::from_bytes(bytes, shape, dtype.0, &device.0))
    }

    /// `address` is that of a new row-major NumPy array of `len` bytes.
    fn download(&self, py: Python, address: usize, len: usize) -> PyResult<()> {
        graph::note_reading(py)?;
        // SAFETY: the package passes its array's own address and size, and nothing else has that array yet.
        let bytes = unsafe { slice::from_raw_parts_mut(address as *mut u8, len) };
        run(py, || self.0.copy_to_bytes(bytes))
    }

    #[getter]
    pub fn shape<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, PyTuple>> {
        PyTuple::new(py, self.0.shape())
    }

    #[getter]
    fn dtype(&self, py: Python) -> PyResult<Py<Type>> {
        dtype::object(py, self.0.dtype())
    }

    #[getter]
    fn device(&self) -> String {
        self.0.device().to_string()
    }

    /// The address of the first element, which is only to compare, and the strides.
    fn layout(&self) -> (u64, Vec<isize>) {
        (self.0.first_address(), self.0.strides().to_vec())
    }

    /// The address of the first element, for another library to use.
    fn share(&self, py: Python) -> PyResult<u64> {
        run(py, || self.0.try_raw_address())
    }

    fn text(&self, py: Python) -> PyResult<String> {
        run(py, || self.0.to_text())
    }

    fn cast(&self, py: Python, dtype: Type) -> PyResult<Self> {
        fusion::evaluate(py, self.expr().cast(dtype.0))
    }

    fn to_device(&self, py: Python, device: &Device) -> PyResult<Self> {
        self.compute(py, |x| x.to_device(&device.0))
    }

    fn copy(&self, py: Python) -> PyResult<Self> {
        self.compute(py, iw::Tensor::copy)
    }

    fn reshape(&self, py: Python, shape: Vec<usize>) -> PyResult<Self> {
        self.compute(py, |x| x.reshape(shape))
    }

    fn permute(&self, axes: Vec<isize>) -> PyResult<Self> {
        self.view(|x| x.permute(axes.iter().map(|&axis| x.axis(axis)).collect::<iw::Result<Vec<_>>>()?))
    }

    fn broadcast_to(&self, shape: Vec<usize>) -> PyResult<Self> {
        self.view(|x| x.broadcast_to(shape))
    }

    fn insert_axis(&self, place: usize) -> PyResult<Self> {
        self.view(|x| x.insert_axis(place))
    }

    fn diagonals(&self, offset: isize) -> PyResult<Self> {
        self.view(|x| x.diagonals(offset))
    }

    /// Views of the real and the imaginary parts of complex numbers.
    fn parts(&self) -> PyResult<[Self; 2]> {
        Ok(quick(|| self.0.parts())?.map(Self::from))
    }

    fn take(&self, py: Python, indices: &Self, axis: isize) -> PyResult<Self> {
        self.compute(py, |x| x.take(&indices.0, x.axis(axis)?))
    }

    fn take_along_axis(&self, py: Python, indices: &Self, axis: isize) -> PyResult<Self> {
        self.compute(py, |x| x.take_along_axis(&indices.0, axis))
    }

    fn nonzero(&self, py: Python) -> PyResult<Vec<Self>> {
        let indices = run(py, || self.0.nonzero())?;
        Ok(indices.into_iter().map(Self::from).collect())
    }

    fn flat_nonzero(&self, py: Python) -> PyResult<Self> {
        self.compute(py, iw::Tensor::flat_nonzero)
    }

    fn matmul(&self, py: Python, other: &Self) -> PyResult<Self> {
        make(py, || operators::product(&self.0, &other.0, iw::Precision::Auto))
    }

    fn matmul_fma(&self, py: Python, other: &Self) -> PyResult<Self> {
        make(py, || operators::product(&self.0, &other.0, iw::Precision::Fma))
    }

    fn matmul_i32(&self, py: Python, other: &Self) -> PyResult<Self> {
        make(py, || self.0.matmul_i32(&other.0))
    }

    fn softmax(&self, py: Python, axis: isize) -> PyResult<Self> {
        let x = self.expr();
        make(py, || x.softmax(x.axis(axis)?))
    }

    fn cumsum(&self, py: Python, axis: isize) -> PyResult<Self> {
        self.compute(py, |x| x.cumsum(x.axis(axis)?))
    }

    fn sort(&self, py: Python, axis: isize) -> PyResult<Self> {
        self.compute(py, |x| x.sort(x.axis(axis)?))
    }

    fn argsort(&self, py: Python, axis: isize) -> PyResult<Self> {
        self.compute(py, |x| x.argsort(x.axis(axis)?))
    }
}
