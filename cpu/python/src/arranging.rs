//! Running results, repeats, padding, `einsum` and views of another dtype.

use ironwarp as iw;
use pyo3::prelude::*;

use crate::dtype::Type;
use crate::tensor::{Tensor, make};

/// Applies a function along an axis that may count from the end.
fn along(
    py: Python,
    x: &Tensor,
    axis: isize,
    work: impl FnOnce(&iw::Tensor, usize) -> iw::Result<iw::Tensor> + Send,
) -> PyResult<Tensor> {
    make(py, || {
        let x = x.get()?;
        work(&x, x.axis(axis)?)
    })
}

/// It only gathers functions.
#[pyclass(frozen)]
pub struct Arranging;

#[pymethods]
impl Arranging {
    #[staticmethod]
    fn cumprod(py: Python, x: &Tensor, axis: isize) -> PyResult<Tensor> {
        along(py, x, axis, iw::Tensor::cumprod)
    }

    #[staticmethod]
    fn cummin(py: Python, x: &Tensor, axis: isize) -> PyResult<Tensor> {
        along(py, x, axis, iw::Tensor::cummin)
    }

    #[staticmethod]
    fn cummax(py: Python, x: &Tensor, axis: isize) -> PyResult<Tensor> {
        along(py, x, axis, iw::Tensor::cummax)
    }

    #[staticmethod]
    fn repeat(py: Python, x: &Tensor, count: usize, axis: isize) -> PyResult<Tensor> {
        along(py, x, axis, |x, axis| x.repeat(count, axis))
    }

    #[staticmethod]
    fn repeat_each(py: Python, x: &Tensor, counts: &Tensor, axis: isize) -> PyResult<Tensor> {
        along(py, x, axis, |x, axis| x.repeat_each(&*counts.get()?, axis))
    }

    #[staticmethod]
    fn view(py: Python, x: &Tensor, dtype: Type) -> PyResult<Tensor> {
        make(py, || x.get()?.view(dtype.0))
    }
}
