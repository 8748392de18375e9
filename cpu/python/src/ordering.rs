//! Searches, sets, order statistics and histograms.

use ironwarp::{self as iw, Extreme, Side, Unique};
use pyo3::prelude::*;

use crate::errors::run;
use crate::operand::Operand;
use crate::tensor::{Tensor, computed, make};

/// The bins of a histogram along one axis: their edges, or their number and perhaps their range.
#[derive(FromPyObject)]
enum Bins {
    Edges(Py<Tensor>),
    Even(usize, Option<[Operand; 2]>),
}

impl Bins {
    fn get(&self) -> iw::Result<iw::Bins> {
        Ok(match self {
            Self::Edges(edges) => iw::Bins::Edges(edges.get().get()?.into_owned()),
            Self::Even(count, None) => iw::Bins::Spanning(*count),
            Self::Even(count, Some([low, high])) => iw::Bins::between(*count, low.expr(), high.expr()),
        })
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

    #[staticmethod]
    fn interpolate(
        py: Python,
        x: &Tensor,
        xs: &Tensor,
        ys: &Tensor,
        outside: [Option<Py<Tensor>>; 2],
    ) -> PyResult<Tensor> {
        make(py, || {
            let given =
                |side: usize| outside[side].as_ref().map(|value| value.get().get().map(|value| (&*value).into()));
            x.get()?.interpolate(&*xs.get()?, &*ys.get()?, [given(0).transpose()?, given(1).transpose()?])
        })
    }

    #[staticmethod]
    fn bincount(py: Python, x: &Tensor, weights: Option<&Tensor>, min_len: usize) -> PyResult<Tensor> {
        make(py, || x.get()?.bincount(weights.map(Tensor::get).transpose()?.as_deref(), min_len))
    }

    #[staticmethod]
    fn histogram_edges(py: Python, x: &Tensor, bins: Bins) -> PyResult<Tensor> {
        make(py, || x.get()?.histogram_edges(&bins.get()?))
    }

    #[staticmethod]
    fn histogram(py: Python, x: &Tensor, bins: Bins, weights: Option<&Tensor>, density: bool) -> PyResult<Vec<Tensor>> {
        run(py, || {
            let weights = weights.map(Tensor::get).transpose()?;
            flattened(x.get()?.histogram(&bins.get()?, weights.as_deref())?, density)
        })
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
            let weights = weights.map(Tensor::get).transpose()?;
            let bins = bins.iter().map(Bins::get).collect::<iw::Result<Vec<_>>>()?;
            flattened(iw::Tensor::joint_histogram(&computed(coordinates.iter())?, &bins, weights.as_deref())?, density)
        })
    }

    #[staticmethod]
    fn median(py: Python, x: &Tensor, axes: Vec<usize>) -> PyResult<Tensor> {
        make(py, || x.get()?.median(axes))
    }

    #[staticmethod]
    fn quantile(py: Python, x: &Tensor, q: f64, axes: Vec<usize>, method: &str) -> PyResult<Tensor> {
        make(py, || x.get()?.quantile(q, axes, method.parse()?))
    }

    #[staticmethod]
    fn quantiles(py: Python, x: &Tensor, q: Vec<f64>, axes: Vec<usize>, method: &str) -> PyResult<Tensor> {
        make(py, || x.get()?.quantiles(&q, axes, method.parse()?))
    }

    /// The elements or, with `indices`, their places.
    #[staticmethod]
    fn partition(py: Python, x: &Tensor, places: Vec<isize>, axis: isize, indices: bool) -> PyResult<Tensor> {
        let partition = if indices { iw::Tensor::argpartition } else { iw::Tensor::partition };
        make(py, || {
            let x = x.get()?;
            partition(&x, &places, x.axis(axis)?)
        })
    }

    #[staticmethod]
    fn top_k(py: Python, x: &Tensor, k: usize, axis: isize, largest: bool) -> PyResult<(Tensor, Tensor)> {
        let (values, indices) = run(py, || {
            let x = x.get()?;
            x.top_k(k, x.axis(axis)?, if largest { Extreme::Largest } else { Extreme::Smallest })
        })?;
        Ok((values.into(), indices.into()))
    }

    #[staticmethod]
    fn lexsort(py: Python, keys: Vec<Py<Tensor>>, axis: isize) -> PyResult<Tensor> {
        make(py, || {
            let keys = computed(keys.iter())?;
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
