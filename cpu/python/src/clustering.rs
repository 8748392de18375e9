//! What comes before and after a clustering: z-scores, and the tree as text.

use ironwarp::stats;
use pyo3::prelude::*;

use crate::errors::run;
use crate::tensor::{Tensor, make};

#[pyfunction]
pub fn scale(py: Python, x: &Tensor, axis: isize) -> PyResult<Tensor> {
    make(py, || stats::scale(&x.0, x.0.axis(axis)?))
}

#[pyfunction]
pub fn newick(py: Python, tree: &Tensor, names: Option<Vec<String>>) -> PyResult<String> {
    run(py, || stats::newick(&tree.0, names.as_deref()))
}
