//! Running results, repeats, padding, `einsum` and views of another dtype.

use ironwarp::{self as iw, Padding};
use pyo3::exceptions::PyValueError;
use pyo3::prelude::*;

use crate::dtype::Type;
use crate::operand::Operand;
use crate::tensor::{Tensor, make, owned};

/// Applies a function along an axis that may count from the end.
fn along(
    py: Python,
    x: &Tensor,
    axis: isize,
    work: impl FnOnce(&iw::Tensor, usize) -> iw::Result<iw::Tensor> + Send,
) -> PyResult<Tensor> {
    make(py, || {
        let x = &x.0;
        work(x, x.axis(axis)?)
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
        along(py, x, axis, |x, axis| x.repeat_each(&counts.0, axis))
    }

    #[staticmethod]
    fn roll(py: Python, x: &Tensor, shifts: Vec<usize>) -> PyResult<Tensor> {
        make(py, || iw::deferral::roll(&x.0, &shifts))
    }

    /// `mode` is NumPy's, or that of a reflection after `odd_`. It takes the `values`, the `counts`, or neither.
    #[staticmethod]
    fn pad(
        py: Python,
        x: &Tensor,
        widths: Vec<[usize; 2]>,
        mode: &str,
        values: Vec<[Operand; 2]>,
        counts: Vec<[usize; 2]>,
    ) -> PyResult<Tensor> {
        let values = values.iter().map(|pair| pair.each_ref().map(Operand::expr)).collect();
        let padding = match mode {
            "constant" => Padding::Constant(values),
            "edge" => Padding::Edge,
            "wrap" => Padding::Wrap,
            "reflect" => Padding::Reflect,
            "symmetric" => Padding::Symmetric,
            "odd_reflect" => Padding::OddReflect,
            "odd_symmetric" => Padding::OddSymmetric,
            "linear_ramp" => Padding::LinearRamp(values),
            "maximum" => Padding::Maximum(counts),
            "minimum" => Padding::Minimum(counts),
            "mean" => Padding::Mean(counts),
            "median" => Padding::Median(counts),
            _ => return Err(PyValueError::new_err(format!("pad: there is no mode {mode:?}"))),
        };
        make(py, || x.0.pad(&widths, &padding))
    }

    #[staticmethod]
    fn einsum(py: Python, subscripts: &str, operands: Vec<Py<Tensor>>) -> PyResult<Tensor> {
        make(py, || iw::Tensor::einsum(subscripts, &owned(operands.iter())))
    }

    #[staticmethod]
    fn view(py: Python, x: &Tensor, dtype: Type) -> PyResult<Tensor> {
        make(py, || x.0.view(dtype.0))
    }
}
