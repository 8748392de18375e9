//! Fourier transforms.

use ironwarp::fft::{self, Scaling};
use pyo3::exceptions::PyValueError;
use pyo3::prelude::*;

use crate::device::Device;
use crate::dtype::Type;
use crate::errors::run;
use crate::tensor::Tensor;

fn scaling(norm: Option<&str>) -> ironwarp::Result<Scaling> {
    norm.map_or(Ok(Scaling::default()), str::parse)
}

fn unknown(name: &str) -> PyErr {
    PyValueError::new_err(format!("there is no transform `{name}`"))
}

/// It only gathers functions.
#[pyclass(frozen)]
pub struct Fourier;

#[pymethods]
impl Fourier {
    /// The transform `name` along one axis.
    #[staticmethod]
    fn along(
        py: Python,
        name: &str,
        x: &Tensor,
        n: Option<usize>,
        axis: isize,
        norm: Option<&str>,
    ) -> PyResult<Tensor> {
        let transform = match name {
            "fft" => fft::fft,
            "ifft" => fft::ifft,
            "rfft" => fft::rfft,
            "irfft" => fft::irfft,
            "hfft" => fft::hfft,
            "ihfft" => fft::ihfft,
            _ => return Err(unknown(name)),
        };
        run(py, || transform(&x.0, n, axis, scaling(norm)?)).map(Tensor::from)
    }

    /// The transform `name` over several axes.
    #[staticmethod]
    fn over(
        py: Python,
        name: &str,
        x: &Tensor,
        s: Option<Vec<isize>>,
        axes: Option<Vec<isize>>,
        norm: Option<&str>,
    ) -> PyResult<Tensor> {
        let transform = match name {
            "fftn" => fft::fftn,
            "ifftn" => fft::ifftn,
            "rfftn" => fft::rfftn,
            "irfftn" => fft::irfftn,
            _ => return Err(unknown(name)),
        };
        run(py, || transform(&x.0, s.as_deref(), axes.as_deref(), scaling(norm)?)).map(Tensor::from)
    }

    #[staticmethod]
    fn fftfreq(py: Python, n: usize, d: f64, dtype: Type, device: &Device) -> PyResult<Tensor> {
        run(py, || fft::fftfreq(n, d, dtype.0, &device.0)).map(Tensor::from)
    }

    #[staticmethod]
    fn rfftfreq(py: Python, n: usize, d: f64, dtype: Type, device: &Device) -> PyResult<Tensor> {
        run(py, || fft::rfftfreq(n, d, dtype.0, &device.0)).map(Tensor::from)
    }

    #[staticmethod]
    fn fftshift(py: Python, x: &Tensor, axes: Option<Vec<isize>>) -> PyResult<Tensor> {
        run(py, || fft::fftshift(&x.0, axes.as_deref())).map(Tensor::from)
    }

    #[staticmethod]
    fn ifftshift(py: Python, x: &Tensor, axes: Option<Vec<isize>>) -> PyResult<Tensor> {
        run(py, || fft::ifftshift(&x.0, axes.as_deref())).map(Tensor::from)
    }
}
