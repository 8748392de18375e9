//! Graphs, which record work once and replay it.

use std::cell::Cell;

use ironwarp as iw;
use pyo3::exceptions::PyRuntimeWarning;
use pyo3::prelude::*;

use crate::device::Device;
use crate::errors::{quick, run};
use crate::gil;

#[pyclass(frozen)]
pub struct Graph(iw::Graph);

thread_local! {
    /// Whether this thread is recording, and has not been warned yet.
    static WOULD_WARN: Cell<bool> = const { Cell::new(false) };
}

/// Warns, once in a recording, that values have gone to the host. Whatever Python decides from them stays as it is in a replay.
#[inline]
pub fn note_reading(py: Python) -> PyResult<()> {
    if !WOULD_WARN.replace(false) {
        return Ok(());
    }
    let message =
        c"an array is read while a graph is recorded; a replay does not read it again, and keeps whatever was \
        decided from its present values";
    PyErr::warn(py, &py.get_type::<PyRuntimeWarning>(), message, 1)
}

/// Why a recording ended early.
enum Failure {
    Library(iw::Error),
    Python(PyErr),
}

impl From<iw::Error> for Failure {
    fn from(error: iw::Error) -> Self {
        Self::Library(error)
    }
}

#[pymethods]
impl Graph {
    /// Returns the graph, and what `function` returned.
    #[staticmethod]
    fn record(py: Python, device: &Device, function: Py<PyAny>) -> PyResult<(Self, Py<PyAny>)> {
        let work = || {
            WOULD_WARN.set(true);
            let result = gil::retaken(|py| function.call0(py));
            WOULD_WARN.set(false);
            result.map_err(Failure::Python)
        };
        match run(py, || Ok(iw::Graph::record(&device.0, work)))? {
            Ok((graph, result)) => Ok((Self(graph), result)),
            Err(Failure::Library(error)) => quick(|| Err(error)),
            Err(Failure::Python(error)) => Err(error),
        }
    }

    fn replay(&self, py: Python) -> PyResult<()> {
        run(py, || self.0.replay())
    }
}
