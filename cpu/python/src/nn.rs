//! Layers, optimisers, networks and Boltzmann machines.

use std::path::PathBuf;

use ironwarp::{self as iw, Model, nn};
use parking_lot::RwLock;
use pyo3::exceptions::PyValueError;
use pyo3::prelude::*;

use crate::device::Device;
use crate::dtype::Type;
use crate::errors::run;
use crate::files::load_options;
use crate::random::Generator;
use crate::tensor::{Tensor, make, optional, owned};

type Pair = [usize; 2];
type Given = Vec<(String, Py<Tensor>)>;

fn taken(named: &Given) -> iw::Result<nn::Named> {
    named.iter().map(|(name, tensor)| Ok((name.clone(), tensor.get().0.clone()))).collect()
}

pub fn returned(named: nn::Named) -> Vec<(String, Tensor)> {
    named.into_iter().map(|(name, tensor)| (name, tensor.into())).collect()
}

pub fn all(py: Python, work: impl FnOnce() -> iw::Result<Vec<iw::Tensor>> + Send) -> PyResult<Vec<Tensor>> {
    Ok(run(py, work)?.into_iter().map(Tensor::from).collect())
}

#[pyclass(frozen)]
pub struct Conv2d(pub nn::Conv2d);

#[pymethods]
impl Conv2d {
    #[new]
    fn new(stride: Pair, padding: Pair, dilation: Pair, groups: usize) -> Self {
        Self(nn::Conv2d::new().stride(stride).padding(padding).dilation(dilation).groups(groups))
    }

    fn forward(&self, py: Python, x: &Tensor, filters: &Tensor, bias: Option<&Tensor>) -> PyResult<Tensor> {
        make(py, || self.0.forward(&x.0, &filters.0, optional(bias)))
    }

    fn input_gradient(&self, py: Python, size: Pair, filters: &Tensor, gradient: &Tensor) -> PyResult<Tensor> {
        make(py, || self.0.input_gradient(size, &filters.0, &gradient.0))
    }

    fn filter_gradient(&self, py: Python, x: &Tensor, window: Pair, gradient: &Tensor) -> PyResult<Tensor> {
        make(py, || self.0.filter_gradient(&x.0, window, &gradient.0))
    }
}

#[pyclass(frozen, from_py_object)]
#[derive(Clone)]
pub struct Layer(pub nn::Layer);

#[pymethods]
impl Layer {
    #[classattr]
    const RELU: Self = Self(nn::Layer::Relu);
    #[classattr]
    const SIGMOID: Self = Self(nn::Layer::Sigmoid);
    #[classattr]
    const TANH: Self = Self(nn::Layer::Tanh);

    #[staticmethod]
    fn dense(units: usize) -> Self {
        Self(nn::Layer::Dense(units))
    }

    #[staticmethod]
    fn conv(filters: usize, window: Pair, conv: &Conv2d) -> Self {
        Self(nn::Layer::Conv(filters, window, conv.0))
    }

    #[staticmethod]
    fn local(maps: usize, side: usize) -> Self {
        Self(nn::Layer::Local(maps, side))
    }

    #[staticmethod]
    fn pool(is_max: bool, window: Pair, stride: Pair, padding: Pair) -> Self {
        let pool = if is_max { nn::Pool::max(window) } else { nn::Pool::average(window) };
        Self(nn::Layer::Pool(pool.stride(stride).padding(padding)))
    }

    #[staticmethod]
    fn norm(within_channels: bool, size: usize, alpha: f64, beta: f64, k: f64) -> Self {
        let new = if within_channels { nn::ResponseNorm::within_channels } else { nn::ResponseNorm::across_channels };
        Self(nn::Layer::Norm(new(size).constants(alpha, beta, k)))
    }

    /// The outputs of a pool or a normalisation or, given their gradient, that of `x`.
    fn apply(&self, py: Python, x: &Tensor, gradient: Option<&Tensor>) -> PyResult<Tensor> {
        make(py, || match (self.0, &x.0, optional(gradient)) {
            (nn::Layer::Pool(pool), x, None) => pool.forward(x),
            (nn::Layer::Pool(pool), x, Some(gradient)) => pool.gradient(x, gradient),
            (nn::Layer::Norm(norm), x, None) => norm.forward(x),
            (nn::Layer::Norm(norm), x, Some(gradient)) => norm.gradient(x, gradient),
            _ => unreachable!("only those two can be called"),
        })
    }
}

#[pyfunction]
pub fn load_idx(py: Python, path: PathBuf, own_dtype: bool, device: &Device) -> PyResult<Tensor> {
    make(py, || nn::load_idx_with(path, load_options(own_dtype), &device.0))
}

#[pyfunction]
pub fn save_checkpoint(py: Python, path: PathBuf, named: Given) -> PyResult<()> {
    run(py, || nn::save_checkpoint(path, &taken(&named)?))
}

#[pyfunction]
pub fn restore_checkpoint(py: Python, path: PathBuf, named: Given) -> PyResult<()> {
    run(py, || nn::restore_checkpoint(path, &taken(&named)?))
}

/// The lock is taken only without the GIL, since training holds it for long.
#[pyclass(frozen)]
pub struct Optimizer(pub RwLock<nn::Optimizer>);

#[pymethods]
impl Optimizer {
    /// `constants` are the rate, the two betas, the epsilon, the decay and AdamW's own.
    #[new]
    fn new(
        py: Python,
        rule: &str,
        constants: [f64; 6],
        drops: (u64, f64),
        inverse: [f64; 2],
        cosine: (u64, u64, f64),
        named: Given,
    ) -> PyResult<Self> {
        let [rate, first, second, epsilon, decay, weight_decay] = constants;
        let method = match rule {
            "sgd" => nn::Method::sgd(rate, first),
            "nesterov" => nn::Method::nesterov(rate, first),
            "rprop" => nn::Method::rprop(rate),
            "adagrad" => nn::Method::adagrad(rate),
            "rmsprop" => nn::Method::rmsprop(rate, second),
            "adam" => nn::Method::adamw(rate, weight_decay).betas([first, second]),
            _ => return Err(PyValueError::new_err(format!("there is no rule {rule:?}"))),
        };
        let method =
            method.epsilon(epsilon).decay(decay).drop_every(drops.0, drops.1).inverse_schedule(inverse[0], inverse[1]);
        let method = method.cosine_schedule(cosine.0, cosine.1, cosine.2);
        run(py, || nn::Optimizer::new(method, &taken(&named)?)).map(RwLock::new).map(Self)
    }

    fn step(&self, py: Python, gradients: Vec<Py<Tensor>>) -> PyResult<()> {
        run(py, || self.0.read().step(&owned(gradients.iter())))
    }

    fn steps(&self, py: Python) -> PyResult<u64> {
        run(py, || self.0.read().steps())
    }

    fn rate(&self, py: Python) -> f64 {
        py.detach(|| self.0.read().rate())
    }

    fn set_rate(&self, py: Python, rate: f64) -> PyResult<()> {
        run(py, || self.0.write().set_rate(rate))
    }

    fn state(&self, py: Python) -> Vec<(String, Tensor)> {
        returned(py.detach(|| self.0.read().state()))
    }
}

fn layers(layers: Vec<Layer>) -> Vec<nn::Layer> {
    layers.into_iter().map(|layer| layer.0).collect()
}

#[pyclass(frozen)]
pub struct Network(nn::Network);

#[pymethods]
impl Network {
    #[new]
    fn new(py: Python, input: Vec<usize>, list: Vec<Layer>, dtype: Type, seed: u64, device: &Device) -> PyResult<Self> {
        run(py, || nn::Network::new(&input, &layers(list), dtype.0, seed, &device.0)).map(Self)
    }

    #[staticmethod]
    fn from_rbms(py: Python, rbms: Vec<Py<Rbm>>, list: Vec<Layer>, seed: u64) -> PyResult<Self> {
        let rbms: Vec<_> = rbms.iter().map(|rbm| &rbm.get().0).collect();
        run(py, || nn::Network::from_rbms(&rbms, &layers(list), seed)).map(Self)
    }

    fn output_shape(&self) -> Vec<usize> {
        self.0.output_shape().to_vec()
    }

    fn parameters(&self) -> Vec<(String, Tensor)> {
        returned(self.0.parameters())
    }

    /// The same network on other parameters, of the same shapes.
    fn holding(&self, py: Python, parameters: Vec<Py<Tensor>>) -> PyResult<Self> {
        let mut rest = owned(parameters.iter()).into_iter();
        run(py, || self.0.map_tensors(|own| Ok(rest.next().unwrap_or_else(|| own.clone())))).map(Self)
    }

    fn outputs(&self, py: Python, x: &Tensor) -> PyResult<Tensor> {
        make(py, || self.0.outputs(&x.0))
    }

    fn forward(&self, py: Python, x: &Tensor) -> PyResult<Pass> {
        run(py, || self.0.forward(&x.0)).map(Pass)
    }

    fn train(
        &self,
        py: Python,
        x: &Tensor,
        labels: &Tensor,
        optimizer: &Optimizer,
        batches: (usize, u64),
        steps: u64,
    ) -> PyResult<f64> {
        let batches = nn::Batches::new(batches.0, batches.1);
        run(py, || self.0.train(&x.0, &labels.0, &optimizer.0.read(), batches, steps))
    }

    fn accuracy(&self, py: Python, x: &Tensor, labels: &Tensor) -> PyResult<f64> {
        run(py, || self.0.accuracy(&x.0, &labels.0))
    }
}

#[pyclass(frozen)]
pub struct Pass(nn::Pass);

#[pymethods]
impl Pass {
    fn output(&self) -> Tensor {
        self.0.output().clone().into()
    }

    fn gradients(&self, py: Python, gradient: &Tensor) -> PyResult<Vec<Tensor>> {
        all(py, || self.0.gradients(&gradient.0))
    }
}

#[pyclass(frozen)]
pub struct Rbm(pub nn::Rbm);

#[pymethods]
impl Rbm {
    /// `kind` says whether the visible units are Gaussian, and how many persistent chains there are.
    #[new]
    fn new(
        py: Python,
        visible: Vec<usize>,
        kind: (bool, Option<usize>),
        layer: Layer,
        dtype: Type,
        seed: u64,
        device: &Device,
    ) -> PyResult<Self> {
        run(py, || {
            let units = if kind.0 { nn::Units::Gaussian } else { nn::Units::Binary };
            let rbm = nn::Rbm::new(&visible, units, layer.0, dtype.0, seed, &device.0)?;
            kind.1.into_iter().try_fold(rbm, nn::Rbm::persistent).map(Self)
        })
    }

    fn hidden_shape(&self) -> Vec<usize> {
        self.0.hidden_shape().to_vec()
    }

    fn parameters(&self) -> Vec<(String, Tensor)> {
        returned(self.0.parameters())
    }

    fn state(&self) -> Vec<(String, Tensor)> {
        returned(self.0.state())
    }

    fn hidden(&self, py: Python, visible: &Tensor) -> PyResult<Tensor> {
        make(py, || self.0.hidden(&visible.0))
    }

    fn visible(&self, py: Python, hidden: &Tensor) -> PyResult<Tensor> {
        make(py, || self.0.visible(&hidden.0))
    }

    fn gibbs(&self, py: Python, visible: &Tensor, steps: usize, random: &Generator) -> PyResult<Tensor> {
        make(py, || self.0.gibbs(&visible.0, steps, &random.0))
    }

    fn free_energy(&self, py: Python, visible: &Tensor) -> PyResult<Tensor> {
        make(py, || self.0.free_energy(&visible.0))
    }

    fn free_energy_gradients(&self, py: Python, visible: &Tensor) -> PyResult<Vec<Tensor>> {
        all(py, || self.0.free_energy_gradients(&visible.0))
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
        let estimate = run(py, || self.0.estimate_log_partition(&data.0, runs, temperatures, seed))?;
        Ok((estimate.value, estimate.error))
    }
}
