//! Models and their tests, tests between pairs of columns, and principal components.

use ironwarp::stats::{self, Convergence};
use pyo3::prelude::*;

use crate::device::Device;
use crate::errors::run;
use crate::tensor::{Tensor, optional};

/// The intercept, the tolerance, the weights and the offset.
#[derive(FromPyObject)]
pub struct Fitting<'py>(bool, Option<f64>, Option<Bound<'py, Tensor>>, Option<Bound<'py, Tensor>>);

impl Fitting<'_> {
    fn options(&self) -> stats::ModelOptions {
        let vector = |given: &Option<Bound<Tensor>>| given.as_ref().map(|tensor| tensor.get().0.clone());
        let mut options = stats::ModelOptions::default();
        options.intercept = self.0;
        options.tolerance = self.1;
        options.weights = vector(&self.2);
        options.offset = vector(&self.3);
        options
    }
}

#[pyclass(frozen)]
pub struct Coefficients(stats::Coefficients);

#[pymethods]
impl Coefficients {
    /// The estimates and their standard errors.
    fn parts(&self) -> [Tensor; 2] {
        [&self.0.estimates, &self.0.standard_errors].map(|part| part.clone().into())
    }

    fn statistics(&self, py: Python) -> PyResult<Tensor> {
        run(py, || self.0.statistics()).map(Tensor::from)
    }

    fn p_values(&self, py: Python) -> PyResult<Tensor> {
        run(py, || self.0.p_values()).map(Tensor::from)
    }

    fn intervals(&self, py: Python, level: f64) -> PyResult<[Tensor; 2]> {
        run(py, || self.0.intervals(level)).map(|ends| ends.map(Tensor::from))
    }
}

#[pyclass(frozen)]
pub struct Regression(stats::Regression);

#[pymethods]
impl Regression {
    #[new]
    fn new(py: Python, x: &Tensor, y: &Tensor, fitting: Fitting) -> PyResult<Self> {
        let options = fitting.options();
        run(py, || stats::lm(&x.0, &y.0, &options)).map(Self)
    }

    /// Its fields, in their order.
    fn parts(&self) -> (Coefficients, [Tensor; 7]) {
        let fit = self.0.clone();
        let tensors = [
            fit.residuals,
            fit.rank,
            fit.observations,
            fit.sigma,
            fit.r_squared,
            fit.adjusted_r_squared,
            fit.f_statistic,
        ];
        (Coefficients(fit.coefficients), tensors.map(Tensor::from))
    }

    fn f_p_values(&self, py: Python) -> PyResult<Tensor> {
        run(py, || self.0.f_p_values()).map(Tensor::from)
    }
}

/// The coefficients; the fitted means and the residuals; the rank, the observations and the rounds; the deviance, the null deviance,
/// the AIC and the dispersion; and how the search ended.
type GeneralisedModel = (Coefficients, [Tensor; 2], [usize; 3], [f64; 4], &'static str);

/// It only gathers functions. Each gives the fields of the library's result, in their order.
#[pyclass(frozen)]
pub struct Models;

#[pymethods]
impl Models {
    #[staticmethod]
    fn factor(
        py: Python,
        labels: Vec<Option<String>>,
        reference: Option<&str>,
        device: &Device,
    ) -> PyResult<(Vec<String>, Tensor)> {
        let labels = Vec::from_iter(labels.iter().map(Option::as_deref));
        run(py, || stats::factor(&labels, reference, &device.0)).map(|found| (found.levels, found.indicators.into()))
    }

    #[staticmethod]
    fn glm(py: Python, x: &Tensor, y: &Tensor, family: &str, fitting: Fitting) -> PyResult<GeneralisedModel> {
        let options = fitting.options();
        let fit = run(py, || stats::glm(&x.0, &y.0, family.parse()?, &options))?;
        let convergence = match fit.convergence {
            Convergence::Converged => "converged",
            Convergence::Separated => "separated",
            _ => "failed",
        };
        Ok((
            Coefficients(fit.coefficients),
            [fit.fitted.into(), fit.residuals.into()],
            [fit.rank, fit.observations, fit.rounds],
            [fit.deviance, fit.null_deviance, fit.aic, fit.dispersion],
            convergence,
        ))
    }

    #[staticmethod]
    fn benjamini_hochberg(py: Python, p_values: &Tensor) -> PyResult<Tensor> {
        run(py, || stats::benjamini_hochberg(&p_values.0)).map(Tensor::from)
    }

    #[staticmethod]
    fn strongest_pairs(py: Python, x: &Tensor, count: usize, method: &str) -> PyResult<([Tensor; 6], usize)> {
        let found = run(py, || stats::strongest_pairs(&x.0, count, method.parse()?))?;
        let tensors = [found.first, found.second, found.coefficients, found.counts, found.p_values, found.q_values];
        Ok((tensors.map(Tensor::from), found.tests))
    }

    #[staticmethod]
    fn granger(py: Python, x: &Tensor, y: Option<&Tensor>, lag: usize) -> PyResult<[Tensor; 2]> {
        run(py, || stats::granger(&x.0, optional(y), lag))
            .map(|found| [found.f_statistics.into(), found.p_values.into()])
    }

    #[staticmethod]
    fn mutual_information(py: Python, x: &Tensor, y: Option<&Tensor>, bins: usize, order: usize) -> PyResult<Tensor> {
        let mut options = stats::InformationOptions::default();
        options.bins = bins;
        options.order = order;
        run(py, || stats::mutual_information(&x.0, optional(y), &options)).map(Tensor::from)
    }

    #[staticmethod]
    fn pca(py: Python, x: &Tensor, components: Option<usize>, scale: bool) -> PyResult<[Tensor; 6]> {
        let mut options = stats::PcaOptions::default();
        options.components = components;
        options.scale = scale;
        let found = run(py, || stats::pca(&x.0, &options))?;
        let tensors =
            [found.scores, found.loadings, found.standard_deviations, found.explained, found.centre, found.scale];
        Ok(tensors.map(Tensor::from))
    }
}
