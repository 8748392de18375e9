//! Searches, sets, order statistics and histograms.

use ironwarp::{self as iw, Extreme, Side, Unique};
use pyo3::prelude::*;

use crate::errors::run;
use crate::operand::Operand;
use crate::tensor::{Tensor, make, optional, owned};

/// The bins of a histogram along one axis: their edges, or their number and perhaps their range.
#[derive(FromPyObject)]
enum Bins {
    Edges(Py<Tensor>),
    Even(usize, Option<[Operand; 2]>),
}

impl Bins {
    fn get(&self) -> iw::Bins {
        match self {
            Self::Edges(edges) => iw::Bins::Edges(edges.get().0.clone()),
            Self::Even(count, None) => iw::Bins::Spanning(*count),
            Self::Even(count, Some([low, high])) => iw::Bins::between(*count, low.expr(), high.expr()),
        }
    }
}

/// The counts or the density, and then the edges along each axis.
fn flattened(histogram: iw::Histogram, density: bool) -> iw::Result<Vec<Tensor>> {
    let heights = if density { histogram.density()? } else { histogram.counts };
    Ok([heights].into_iter().chain(histogram.edges).map(Tensor::from).collect())
}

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
        make(py, || sorted.0.searchsorted(&values.0, side(right)))
    }

    #[staticmethod]
    fn digitize(py: Python, x: &Tensor, edges: &Tensor, right: bool) -> PyResult<Tensor> {
        make(py, || x.0.digitize(&edges.0, side(right)))
    }

    #[staticmethod]
    fn is_in(py: Python, x: &Tensor, members: &Tensor) -> PyResult<Tensor> {
        make(py, || x.0.is_in(&members.0))
    }

    #[staticmethod]
    fn interpolate(
        py: Python,
        x: &Tensor,
        xs: &Tensor,
        ys: &Tensor,
        outside: [Option<Py<Tensor>>; 2],
    ) -> PyResult<Tensor> {
        let outside = outside.map(|value| Some(value?.get().expr()));
        make(py, || x.0.interpolate(&xs.0, &ys.0, outside))
    }

    #[staticmethod]
    fn bincount(py: Python, x: &Tensor, weights: Option<&Tensor>, min_len: usize) -> PyResult<Tensor> {
        make(py, || x.0.bincount(optional(weights), min_len))
    }

    #[staticmethod]
    fn histogram_edges(py: Python, x: &Tensor, bins: Bins) -> PyResult<Tensor> {
        make(py, || x.0.histogram_edges(&bins.get()))
    }

    #[staticmethod]
    fn histogram(py: Python, x: &Tensor, bins: Bins, weights: Option<&Tensor>, density: bool) -> PyResult<Vec<Tensor>> {
        run(py, || flattened(x.0.histogram(&bins.get(), optional(weights))?, density))
    }

    #[staticmethod]
    fn joint_histogram(
        py: Python,
        coordinates: Vec<Py<Tensor>>,
        bins: Vec<Bins>,
        weights: Option<&Tensor>,
        density: bool,
    ) -> PyResult<Vec<Tensor>> {
        run(py, || {
            let bins: Vec<_> = bins.iter().map(Bins::get).collect();
            flattened(iw::Tensor::joint_histogram(&owned(coordinates.iter()), &bins, optional(weights))?, density)
        })
    }

    #[staticmethod]
    fn median(py: Python, x: &Tensor, axes: Vec<usize>) -> PyResult<Tensor> {
        make(py, || x.0.median(axes))
    }

    #[staticmethod]
    fn quantile(py: Python, x: &Tensor, q: f64, axes: Vec<usize>, method: &str) -> PyResult<Tensor> {
        make(py, || x.0.quantile(q, axes, method.parse()?))
    }

    #[staticmethod]
    fn quantiles(py: Python, x: &Tensor, q: Vec<f64>, axes: Vec<usize>, method: &str) -> PyResult<Tensor> {
        make(py, || x.0.quantiles(&q, axes, method.parse()?))
    }

    /// The elements or, with `indices`, their places.
    #[staticmethod]
    fn partition(py: Python, x: &Tensor, places: Vec<isize>, axis: isize, indices: bool) -> PyResult<Tensor> {
        let partition = if indices { iw::Tensor::argpartition } else { iw::Tensor::partition };
        make(py, || {
            let x = &x.0;
            partition(x, &places, x.axis(axis)?)
        })
    }

    #[staticmethod]
    fn top_k(py: Python, x: &Tensor, k: usize, axis: isize, largest: bool) -> PyResult<(Tensor, Tensor)> {
        let (values, indices) = run(py, || {
            let x = &x.0;
            x.top_k(k, x.axis(axis)?, if largest { Extreme::Largest } else { Extreme::Smallest })
        })?;
        Ok((values.into(), indices.into()))
    }

    #[staticmethod]
    fn lexsort(py: Python, keys: Vec<Py<Tensor>>, axis: isize) -> PyResult<Tensor> {
        make(py, || {
            let keys = owned(keys.iter());
            iw::Tensor::lexsort(&keys, keys.first().map_or(Ok(0), |key| key.axis(axis))?)
        })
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
            let x = &x.0;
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
