//! What makes whole tensors: creation, files, random numbers and graphs.

use std::collections::BTreeMap;
use std::path::PathBuf;

use ironwarp::{self as iw, io};
use pyo3::prelude::*;

use crate::device::Device;
use crate::errors::{quick, run};
use crate::fusion;
use crate::operations::Operand;
use crate::tensor::{Tensor, Type};

pub fn make(py: Python, work: impl FnOnce() -> iw::Result<iw::Tensor> + Send) -> PyResult<Tensor> {
    run(py, work).map(Tensor::from)
}

#[pyfunction]
pub fn full(py: Python, shape: Vec<usize>, value: Operand, dtype: Type, device: &Device) -> PyResult<Tensor> {
    make(py, || iw::Tensor::full(shape, value.expr(), dtype.0, &device.0))
}

#[pyfunction]
pub fn arange(py: Python, start: f64, stop: f64, step: f64, dtype: Type, device: &Device) -> PyResult<Tensor> {
    make(py, || iw::Tensor::arange(start, stop, step, dtype.0, &device.0))
}

#[pyfunction]
pub fn linspace(py: Python, start: f64, stop: f64, count: usize, dtype: Type, device: &Device) -> PyResult<Tensor> {
    make(py, || iw::Tensor::linspace(start, stop, count, dtype.0, &device.0))
}

pub fn computed<'a>(tensors: impl Iterator<Item = &'a Py<Tensor>>) -> iw::Result<Vec<iw::Tensor>> {
    tensors.map(|tensor| Ok(tensor.get().get()?.into_owned())).collect()
}

#[pyfunction]
pub fn concatenate(py: Python, tensors: Vec<Py<Tensor>>, axis: usize) -> PyResult<Tensor> {
    make(py, || iw::Tensor::concatenate(&computed(tensors.iter())?, axis))
}

/// The tensor of an `.npy` file, or else an archive's by their names.
#[pyfunction]
pub fn load(py: Python, path: PathBuf, archive: bool, device: &Device) -> PyResult<Vec<(String, Tensor)>> {
    run(py, || {
        if !archive {
            return Ok(vec![(String::new(), iw::Tensor::load_npy(path, &device.0)?.into())]);
        }
        let mut archive = io::Archive::open(path)?;
        let names: Vec<_> = archive.names().map(str::to_owned).collect();
        names.into_iter().map(|name| archive.load(&name, &device.0).map(|tensor| (name, tensor.into()))).collect()
    })
}

#[pyfunction]
pub fn save(py: Python, path: PathBuf, format: &str, named: Vec<(String, Py<Tensor>)>) -> PyResult<()> {
    run(py, || {
        let tensors = computed(named.iter().map(|(_, tensor)| tensor))?;
        let all = named.iter().map(|(name, _)| name).zip(&tensors);
        match format {
            "npy" => tensors[0].save_npy(path),
            "npz" => io::save_npz(path, all),
            "compressed npz" => io::save_npz_compressed(path, all),
            _ => io::save_safetensors(path, all, &BTreeMap::new()),
        }
    })
}

#[pyclass(frozen)]
pub struct Generator(pub iw::random::Generator);

#[pymethods]
impl Generator {
    #[new]
    fn new(py: Python, seed: u64, draws: u64, device: &Device) -> PyResult<Self> {
        run(py, || iw::random::Generator::resume(seed, draws, &device.0)).map(Self)
    }

    fn draws(&self, py: Python) -> PyResult<u64> {
        run(py, || self.0.draws())
    }

    fn uniform(&self, py: Python, shape: Vec<usize>, dtype: Type) -> PyResult<Tensor> {
        make(py, || self.0.uniform(shape, dtype.0))
    }

    fn normal(&self, py: Python, shape: Vec<usize>, dtype: Type) -> PyResult<Tensor> {
        make(py, || self.0.normal(shape, dtype.0))
    }

    fn bernoulli(&self, py: Python, shape: Vec<usize>, probability: f64) -> PyResult<Tensor> {
        make(py, || self.0.bernoulli(shape, probability))
    }

    fn integers(&self, py: Python, shape: Vec<usize>, first: i64, last: i64, dtype: Type) -> PyResult<Tensor> {
        make(py, || self.0.integers(shape, first..=last, dtype.0))
    }
}

#[pyclass(frozen)]
pub struct Graph(iw::Graph);

#[pymethods]
impl Graph {
    /// Returns the graph and what `function` did.
    #[staticmethod]
    fn record(py: Python, device: &Device, function: Py<PyAny>) -> PyResult<(Self, Py<PyAny>)> {
        enum Failure {
            Library(iw::Error),
            Python(PyErr),
        }
        impl From<iw::Error> for Failure {
            fn from(error: iw::Error) -> Self {
                Self::Library(error)
            }
        }
        // What a fused function has pending belongs before the graph, or in it.
        let work = || {
            let result = Python::attach(|py| function.call0(py)).map_err(Failure::Python)?;
            Ok(fusion::before_write().map(|()| result)?)
        };
        match run(py, || fusion::before_write().map(|()| iw::Graph::record(&device.0, work)))? {
            Ok((graph, result)) => Ok((Self(graph), result)),
            Err(Failure::Library(error)) => quick(|| Err(error)),
            Err(Failure::Python(error)) => Err(error),
        }
    }

    fn replay(&self, py: Python) -> PyResult<()> {
        run(py, || fusion::before_write().and_then(|()| self.0.replay()))
    }
}
