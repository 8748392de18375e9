//! Matrices that are stored by their diagonals.

use std::path::PathBuf;

use ironwarp::{self as iw, sparse};
use pyo3::prelude::*;

use crate::device::Device;
use crate::dtype::Type;
use crate::errors::run;
use crate::tensor::Tensor;

#[pyclass(frozen)]
pub struct Dia(pub sparse::Dia);

#[pymethods]
impl Dia {
    #[staticmethod]
    fn zeros(py: Python, shape: [usize; 2], offsets: Vec<i64>, dtype: Type, device: &Device) -> PyResult<Self> {
        run(py, || sparse::Dia::zeros(shape, &offsets, dtype.0, &device.0)).map(Self)
    }

    #[staticmethod]
    fn from_dense(py: Python, dense: &Tensor) -> PyResult<Self> {
        run(py, || sparse::Dia::from_dense(&dense.0)).map(Self)
    }

    /// The rows and the columns as i64, and the values as f64.
    #[staticmethod]
    fn from_entries(
        py: Python,
        shape: [usize; 2],
        lists: [Py<Tensor>; 3],
        dtype: Type,
        device: &Device,
    ) -> PyResult<Self> {
        run(py, || {
            let indices = |list: usize| iw::Result::Ok(lists[list].get().0.to_vec::<i64>()?.into_iter());
            let entries = indices(0)?.zip(indices(1)?).zip(lists[2].get().0.to_vec::<f64>()?);
            let entries: Vec<_> = entries.map(|((row, col), value)| (row as usize, col as usize, value)).collect();
            sparse::Dia::from_entries(shape, &entries, dtype.0, &device.0).map(Self)
        })
    }

    #[staticmethod]
    fn load(py: Python, path: PathBuf, device: &Device) -> PyResult<Self> {
        run(py, || sparse::Dia::load(path, &device.0)).map(Self)
    }

    fn save(&self, py: Python, path: PathBuf) -> PyResult<()> {
        run(py, || self.0.save(path))
    }

    /// The shape, the offsets and the values.
    fn parts(&self) -> ([usize; 2], Vec<i64>, Tensor) {
        (self.0.shape(), self.0.offsets(), self.0.values().clone().into())
    }

    fn t(&self) -> Self {
        Self(self.0.t())
    }

    fn diagonal(&self, py: Python, offset: i64) -> PyResult<Tensor> {
        run(py, || self.0.diagonal(offset)).map(Tensor::from)
    }

    fn to_dense(&self, py: Python) -> PyResult<Tensor> {
        run(py, || self.0.to_dense()).map(Tensor::from)
    }

    fn copy_to(&self, py: Python, dtype: Type, device: &Device) -> PyResult<Self> {
        run(py, || self.0.copy_to(dtype.0, &device.0)).map(Self)
    }

    fn matmul(&self, py: Python, x: &Tensor) -> PyResult<Tensor> {
        run(py, || self.0.matmul(&x.0)).map(Tensor::from)
    }

    fn gemm_into(&self, py: Python, y: &Tensor, alpha: f64, x: &Tensor, beta: f64) -> PyResult<()> {
        run(py, || self.0.gemm_into(&y.0, alpha, &x.0, beta))
    }

    fn sampled_gemm(&self, py: Python, alpha: f64, a: &Tensor, b: &Tensor, beta: f64) -> PyResult<()> {
        run(py, || self.0.sampled_gemm(alpha, &a.0, &b.0, beta))
    }
}
