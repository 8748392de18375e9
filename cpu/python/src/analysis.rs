//! Statistics and images.

use ironwarp::{self as iw, image, stats};
use pyo3::prelude::*;

use crate::errors::run;
use crate::tensor::{Tensor, optional};

fn indices(indices: Vec<usize>, like: &iw::Tensor) -> iw::Result<Tensor> {
    let indices: Vec<_> = indices.into_iter().map(|index| index as i64).collect();
    iw::Tensor::from_slice(&indices, [indices.len()], like.device()).map(Tensor::from)
}

/// Applies a function from one tensor to another.
fn applied(
    py: Python,
    x: &Tensor,
    work: impl FnOnce(&iw::Tensor) -> iw::Result<iw::Tensor> + Send,
) -> PyResult<Tensor> {
    run(py, || work(&x.0)).map(Tensor::from)
}

#[pyclass(frozen)]
pub struct Correlation(stats::Correlation);

#[pymethods]
impl Correlation {
    #[new]
    fn new(py: Python, x: &Tensor, y: Option<&Tensor>, method: &str) -> PyResult<Self> {
        run(py, || stats::correlation(&x.0, optional(y), method.parse()?)).map(Self)
    }

    /// The coefficients and the counts.
    fn parts(&self) -> (Tensor, Tensor) {
        (self.0.coefficients.clone().into(), self.0.counts.clone().into())
    }

    fn t_scores(&self, py: Python) -> PyResult<Tensor> {
        run(py, || self.0.t_scores()).map(Tensor::from)
    }

    fn p_values(&self, py: Python) -> PyResult<Tensor> {
        run(py, || self.0.p_values()).map(Tensor::from)
    }
}

/// It only gathers functions.
#[pyclass(frozen)]
pub struct Stats;

#[pymethods]
impl Stats {
    #[staticmethod]
    fn distances(py: Python, x: &Tensor, y: Option<&Tensor>, metric: &str) -> PyResult<Tensor> {
        applied(py, x, |x| stats::distances(x, optional(y), metric.parse()?))
    }

    #[staticmethod]
    fn linkage(py: Python, x: &Tensor, method: &str, metric: &str) -> PyResult<Tensor> {
        applied(py, x, |x| match metric {
            "precomputed" => stats::linkage_of_distances(x, method.parse()?),
            _ => stats::linkage(x, metric.parse()?, method.parse()?),
        })
    }

    #[staticmethod]
    fn looks_like_distances(py: Python, x: &Tensor) -> PyResult<bool> {
        run(py, || stats::looks_like_distances(&x.0))
    }

    #[staticmethod]
    fn leaves(py: Python, tree: &Tensor) -> PyResult<Tensor> {
        run(py, || indices(stats::leaves(&tree.0)?, &tree.0))
    }

    #[staticmethod]
    fn cut(py: Python, tree: &Tensor, groups: usize) -> PyResult<Tensor> {
        run(py, || indices(stats::cut(&tree.0, groups)?, &tree.0))
    }

    #[staticmethod]
    fn kmeans(
        py: Python,
        points: &Tensor,
        k: usize,
        start: Option<&Tensor>,
        seed: u64,
        max_rounds: usize,
    ) -> PyResult<(Tensor, Tensor, f64, usize)> {
        run(py, || {
            let mut options = stats::KMeansOptions::default();
            (options.start, options.seed, options.max_rounds) = (optional(start).cloned(), seed, max_rounds);
            let found = stats::kmeans(&points.0, k, &options)?;
            Ok((found.centres.into(), found.labels.into(), found.inertia, found.rounds))
        })
    }

    #[staticmethod]
    fn nearest(py: Python, points: &Tensor, queries: &Tensor, k: usize, metric: &str) -> PyResult<(Tensor, Tensor)> {
        run(py, || stats::nearest(&points.0, &queries.0, k, metric.parse()?))
            .map(|(distances, indices)| (distances.into(), indices.into()))
    }

    #[staticmethod]
    fn qr(py: Python, a: &Tensor) -> PyResult<(Tensor, Tensor, Tensor, usize)> {
        run(py, || {
            let stats::Qr { q, r, pivots, rank, .. } = stats::qr(&a.0)?;
            let pivots = indices(pivots, &q)?;
            Ok((q.into(), r.into(), pivots, rank))
        })
    }

    #[staticmethod]
    fn least_squares(py: Python, a: &Tensor, b: &Tensor) -> PyResult<(Tensor, usize)> {
        run(py, || stats::least_squares(&a.0, &b.0)).map(|(x, rank)| (x.into(), rank))
    }

    /// The model's fields, in their order.
    #[staticmethod]
    fn linear_model(
        py: Python,
        x: &Tensor,
        y: &Tensor,
        intercept: bool,
        tolerance: Option<f64>,
    ) -> PyResult<([Tensor; 3], [usize; 2], [f64; 2])> {
        run(py, || {
            let mut options = stats::ModelOptions::default();
            (options.intercept, options.tolerance) = (intercept, tolerance);
            let model = stats::linear_model(&x.0, &y.0, &options)?;
            let upload = |values: &[f64]| iw::Tensor::from_slice(values, [values.len()], model.residuals.device());
            let arrays = [upload(&model.coefficients)?, upload(&model.standard_errors)?, model.residuals];
            Ok((arrays.map(Tensor::from), [model.rank, model.observations], [model.sigma, model.r_squared]))
        })
    }
}

/// It only gathers functions.
#[pyclass(frozen)]
pub struct Images;

#[pymethods]
impl Images {
    #[staticmethod]
    fn filter(py: Python, x: &Tensor, vertical: Vec<f64>, horizontal: Vec<f64>) -> PyResult<Tensor> {
        applied(py, x, |x| image::filter(x, &vertical, &horizontal))
    }

    #[staticmethod]
    fn gaussian(py: Python, x: &Tensor, sigma: f64) -> PyResult<Tensor> {
        applied(py, x, |x| image::gaussian(x, sigma))
    }

    #[staticmethod]
    fn resize(py: Python, x: &Tensor, size: [usize; 2]) -> PyResult<Tensor> {
        applied(py, x, |x| image::resize(x, size))
    }

    #[staticmethod]
    fn pyramid_down(py: Python, x: &Tensor) -> PyResult<Tensor> {
        applied(py, x, image::pyramid_down)
    }

    #[staticmethod]
    fn pyramid_up(py: Python, x: &Tensor) -> PyResult<Tensor> {
        applied(py, x, image::pyramid_up)
    }

    #[staticmethod]
    fn pyramid(py: Python, x: &Tensor, levels: usize) -> PyResult<Vec<Tensor>> {
        run(py, || image::pyramid(&x.0, levels)).map(|levels| levels.into_iter().map(Tensor::from).collect())
    }

    #[staticmethod]
    fn integral(py: Python, x: &Tensor) -> PyResult<Tensor> {
        applied(py, x, image::integral)
    }

    #[staticmethod]
    fn noise_level(py: Python, x: &Tensor) -> PyResult<f64> {
        run(py, || image::noise_level(&x.0))
    }

    #[staticmethod]
    fn nl_means(
        py: Python,
        x: &Tensor,
        sigma: Option<f64>,
        strength: f64,
        patch_size: usize,
        search: usize,
    ) -> PyResult<Tensor> {
        let options = crate::vision::nl_means_options(sigma, strength, patch_size, search);
        applied(py, x, |x| image::nl_means(x, &options))
    }

    #[staticmethod]
    fn bilateral(py: Python, x: &Tensor, sigma_colour: f64, sigma_space: f64) -> PyResult<Tensor> {
        applied(py, x, |x| image::bilateral(x, sigma_colour, sigma_space))
    }
}
