//! Deep Boltzmann machines.

use ironwarp::nn;
use pyo3::prelude::*;

use crate::device::Device;
use crate::dtype::Type;
use crate::errors::run;
use crate::nn::{Layer, Optimizer, Rbm, all, returned};
use crate::random::Generator;
use crate::tensor::{Tensor, make};

#[pyclass(frozen)]
pub struct Dbm(nn::Dbm);

#[pymethods]
impl Dbm {
    /// `kind` says whether the visible units are Gaussian, and how many persistent chains and mean-field rounds there are.
    #[new]
    fn new(
        py: Python,
        visible: Vec<usize>,
        kind: (bool, usize, usize),
        layers: Vec<Layer>,
        dtype: Type,
        seed: u64,
        device: &Device,
    ) -> PyResult<Self> {
        let (is_gaussian, chains, rounds) = kind;
        let units = if is_gaussian { nn::Units::Gaussian } else { nn::Units::Binary };
        let layers = Vec::from_iter(layers.iter().map(|layer| layer.0));
        run(py, || nn::Dbm::new(&visible, units, &layers, chains, dtype.0, seed, &device.0)?.mean_field_rounds(rounds))
            .map(Self)
    }

    #[staticmethod]
    fn from_rbms(py: Python, rbms: Vec<Py<Rbm>>, chains: usize, rounds: usize, seed: u64) -> PyResult<Self> {
        let rbms = Vec::from_iter(rbms.iter().map(|rbm| &rbm.get().0));
        run(py, || nn::Dbm::from_rbms(&rbms, chains, seed)?.mean_field_rounds(rounds)).map(Self)
    }

    fn parameters(&self) -> Vec<(String, Tensor)> {
        returned(self.0.parameters())
    }

    fn state(&self) -> Vec<(String, Tensor)> {
        returned(self.0.state())
    }

    fn hidden(&self, py: Python, visible: &Tensor) -> PyResult<Vec<Tensor>> {
        all(py, || self.0.hidden(&visible.0))
    }

    fn gibbs(&self, py: Python, visible: &Tensor, steps: usize, random: &Generator) -> PyResult<Tensor> {
        make(py, || self.0.gibbs(&visible.0, steps, &random.0))
    }

    fn free_energy(&self, py: Python, visible: &Tensor) -> PyResult<Tensor> {
        make(py, || self.0.free_energy(&visible.0))
    }

    fn free_energy_bound(&self, py: Python, visible: &Tensor) -> PyResult<Tensor> {
        make(py, || self.0.free_energy_bound(&visible.0))
    }

    fn train(
        &self,
        py: Python,
        data: &Tensor,
        k: usize,
        optimizer: &Optimizer,
        batches: (usize, u64),
        steps: u64,
    ) -> PyResult<()> {
        run(py, || self.0.train(&data.0, k, &optimizer.0.read(), nn::Batches::new(batches.0, batches.1), steps))
    }

    fn log_partition(&self, py: Python) -> PyResult<f64> {
        run(py, || self.0.log_partition())
    }

    fn estimate_log_partition(
        &self,
        py: Python,
        data: &Tensor,
        runs: usize,
        temperatures: usize,
        seed: u64,
    ) -> PyResult<(f64, f64)> {
        run(py, || self.0.estimate_log_partition(&data.0, runs, temperatures, seed))
            .map(|estimate| (estimate.value, estimate.error))
    }
}
