//! Statistics and images.

use pyo3::prelude::*;

#[pyclass(frozen)]
pub struct Analysis;
