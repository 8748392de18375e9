//! Random numbers.

use ironwarp as iw;
use ironwarp::random::Replacement;
use pyo3::prelude::*;

use crate::device::Device;
use crate::dtype::Type;
use crate::errors::run;
use crate::fusion;
use crate::operand::Operand;
use crate::tensor::{Tensor, make, optional};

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

    fn uniform_between(
        &self,
        py: Python,
        shape: Vec<usize>,
        low: Operand,
        high: Operand,
        dtype: Type,
    ) -> PyResult<Tensor> {
        let values = run(py, || self.0.uniform_between(shape, low.expr(), high.expr(), dtype.0))?;
        fusion::evaluate(py, values)
    }

    fn normal_around(
        &self,
        py: Python,
        shape: Vec<usize>,
        mean: Operand,
        deviation: Operand,
        dtype: Type,
    ) -> PyResult<Tensor> {
        let values = run(py, || self.0.normal_around(shape, mean.expr(), deviation.expr(), dtype.0))?;
        fusion::evaluate(py, values)
    }

    fn exponential(&self, py: Python, shape: Vec<usize>, dtype: Type) -> PyResult<Tensor> {
        make(py, || self.0.exponential(shape, dtype.0))
    }

    fn gamma(&self, py: Python, shape: Vec<usize>, concentration: Operand) -> PyResult<Tensor> {
        make(py, || self.0.gamma(shape, concentration.expr()))
    }

    fn beta(&self, py: Python, shape: Vec<usize>, a: Operand, b: Operand) -> PyResult<Tensor> {
        make(py, || self.0.beta(shape, a.expr(), b.expr()))
    }

    fn poisson(&self, py: Python, shape: Vec<usize>, mean: Operand) -> PyResult<Tensor> {
        make(py, || self.0.poisson(shape, mean.expr()))
    }

    fn binomial(&self, py: Python, shape: Vec<usize>, trials: Operand, probability: Operand) -> PyResult<Tensor> {
        make(py, || self.0.binomial(shape, trials.expr(), probability.expr()))
    }

    fn multivariate_normal(
        &self,
        py: Python,
        shape: Vec<usize>,
        mean: &Tensor,
        covariance: &Tensor,
    ) -> PyResult<Tensor> {
        make(py, || self.0.multivariate_normal(shape, &mean.0, &covariance.0))
    }

    fn permutation(&self, py: Python, len: usize) -> PyResult<Tensor> {
        make(py, || self.0.permutation(len))
    }

    fn choice(
        &self,
        py: Python,
        shape: Vec<usize>,
        population: usize,
        probabilities: Option<&Tensor>,
        replace: bool,
    ) -> PyResult<Tensor> {
        let replacement = if replace { Replacement::With } else { Replacement::Without };
        make(py, || {
            let probabilities = optional(probabilities);
            self.0.choice(shape, population, probabilities, replacement)
        })
    }

    fn bernoulli(&self, py: Python, shape: Vec<usize>, probability: f64) -> PyResult<Tensor> {
        make(py, || self.0.bernoulli(shape, probability))
    }

    fn integers(&self, py: Python, shape: Vec<usize>, first: i64, last: i64, dtype: Type) -> PyResult<Tensor> {
        make(py, || self.0.integers(shape, first..=last, dtype.0))
    }
}
