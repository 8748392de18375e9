//! Searches, sets, order statistics and histograms.

use ironwarp::{self as iw, Side, Unique};
use pyo3::prelude::*;

use crate::errors::run;
use crate::tensor::{Tensor, make};

fn side(is_right: bool) -> Side {
    if is_right { Side::Right } else { Side::Left }
}

/// It only gathers functions.
#[pyclass(frozen)]
pub struct Ordering;

#[pymethods]
impl Ordering {
    #[staticmethod]
    fn searchsorted(py: Python, sorted: &Tensor, values: &Tensor, right: bool) -> PyResult<Tensor> {
        make(py, || sorted.get()?.searchsorted(&*values.get()?, side(right)))
    }

    #[staticmethod]
    fn digitize(py: Python, x: &Tensor, edges: &Tensor, right: bool) -> PyResult<Tensor> {
        make(py, || x.get()?.digitize(&*edges.get()?, side(right)))
    }

    #[staticmethod]
    fn is_in(py: Python, x: &Tensor, members: &Tensor) -> PyResult<Tensor> {
        make(py, || x.get()?.is_in(&*members.get()?))
    }

    /// The values, and then those of the indices, the inverse and the counts that are `wanted`.
    #[staticmethod]
    fn unique(
        py: Python,
        x: &Tensor,
        wanted: [bool; 3],
        axis: Option<isize>,
        equal_nan: bool,
    ) -> PyResult<Vec<Tensor>> {
        let distinct = run(py, || {
            let x = x.get()?;
            let extras = [Unique::with_indices, Unique::with_inverse, Unique::with_counts];
            let mut options = if equal_nan { Unique::default() } else { Unique::default().with_separate_nans() };
            for (with_extra, is_wanted) in extras.into_iter().zip(wanted) {
                if is_wanted {
                    options = with_extra(options);
                }
            }
            if let Some(axis) = axis {
                options = options.along(x.axis(axis)?);
            }
            x.unique_with(options)
        })?;
        let iw::Distinct { values, indices, inverse, counts, .. } = distinct;
        Ok([Some(values), indices, inverse, counts].into_iter().flatten().map(Tensor::from).collect())
    }
}
