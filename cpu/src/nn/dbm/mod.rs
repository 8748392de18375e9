//! Deep Boltzmann machines (Salakhutdinov and Hinton, 2009).
//!
//! Layer 0 is the visible one. Only neighbouring layers are joined, so the units of the odd layers are independent once the even
//! layers are given, and the other way round. Sampling, mean-field inference and the exact sums all rest on that.

mod likelihood;

use std::fmt;

use super::rbm::check_rounds;
use super::weights::{Weights, rows};
use super::{Batches, Layer, Named, Optimizer, Rbm, Units, batch_of, check_examples, during};
use crate::error::invalid;
use crate::random::Generator;
use crate::{DType, Device, Expr, Result, Tensor, progress};

const DEFAULT_ROUNDS: usize = 10;

/// A batch of states, or of means, for each layer that is known.
type States = Vec<Option<Tensor>>;

/// Every second layer.
#[derive(Clone, Copy, PartialEq)]
enum Parity {
    /// The visible layer is one of these.
    Even,
    Odd,
}

impl Parity {
    fn of(layer: usize) -> Self {
        if layer.is_multiple_of(2) { Self::Even } else { Self::Odd }
    }
}

/// A layer of visible units under several layers of binary hidden units, in f32 or f64. Unlike in a stack of [`Rbm`]s, a hidden
/// unit gets input from above as well as from below.
///
/// With the visible units as `s₀`, the energy is `−Σ bₗ·sₗ − Σ sₗ·Wₗsₗ₋₁`. With Gaussian units `‖s₀ − b₀‖² / 2` takes the place
/// of `−b₀·s₀`.
pub struct Dbm {
    layers: Vec<Layer>,
    /// The weights from each layer to the next. Their own biases are not used, since a filter's is shared by its units.
    links: Vec<Weights>,
    /// One for each layer, in its shape.
    biases: Vec<Tensor>,
    units: Units,
    rounds: usize,
    /// Each layer's units in the persistent chains.
    chains: Vec<Tensor>,
    random: Generator,
}

impl Dbm {
    /// A machine with `visible` units of this shape, and so many persistent `chains` for training. Each of the `layers` is
    /// [`Layer::Dense`], [`Layer::Conv`] or [`Layer::Local`]. The weights start with a standard deviation of 0.01, and the
    /// biases at zero.
    pub fn new(
        visible: &[usize],
        units: Units,
        layers: &[Layer],
        chains: usize,
        dtype: DType,
        seed: u64,
        device: &Device,
    ) -> Result<Self> {
        during("dbm", || {
            if !matches!(dtype, DType::F32 | DType::F64) {
                return Err(invalid!("it takes f32 or f64, not {dtype}"));
            }
            if layers.is_empty() || chains == 0 {
                return Err(invalid!("it needs at least one hidden layer and one persistent chain"));
            }
            let random = Generator::new(seed, device)?;
            let mut shapes = vec![visible.to_vec()];
            let mut links = Vec::new();
            for &layer in layers {
                let link = Weights::new(layer, &shapes[links.len()], dtype, &random, |_| 0.01)?;
                let link = link.ok_or_else(|| invalid!("its layers must have weights, and {layer:?} has none"))?;
                shapes.push(link.output.clone());
                links.push(link);
            }
            let biases = shapes.iter().map(|shape| Tensor::zeros(shape, dtype, device)).collect::<Result<_>>()?;
            let chains = shapes.iter().map(|shape| Tensor::zeros(batch_of(chains, shape), dtype, device));
            let chains = chains.collect::<Result<_>>()?;
            Ok(Self { layers: layers.to_vec(), links, biases, units, rounds: DEFAULT_ROUNDS, chains, random })
        })
    }

    /// A machine that starts from a trained stack: its energy is the sum of theirs. It has its own copy of the parameters.
    pub fn from_rbms(rbms: &[&Rbm], chains: usize, seed: u64) -> Result<Self> {
        let first = rbms.first().ok_or_else(|| invalid!("dbm: the stack has no machine"))?;
        let bias = &first.visible_bias;
        for (below, pair) in rbms.windows(2).enumerate() {
            let number = below + 1;
            let given = &pair[0].linear.output;
            let taken = &pair[1].linear.input;
            if taken != given {
                return Err(invalid!("dbm: machine {number} takes shape {taken:?}, and gets {given:?}"));
            }
            if pair[1].units != Units::Binary {
                return Err(invalid!("dbm: machine {number} has Gaussian units, and only the first may"));
            }
            bias.check_device("dbm: the machines", &pair[1].visible_bias)?;
            bias.check_dtype("dbm: the machines", &pair[1].visible_bias)?;
        }
        let layers = Vec::from_iter(rbms.iter().map(|rbm| rbm.layer));
        let dbm = Self::new(bias.shape(), first.units, &layers, chains, bias.dtype(), seed, bias.device())?;
        for (index, rbm) in rbms.iter().enumerate() {
            let below = &dbm.biases[index];
            let above = &dbm.biases[index + 1];
            dbm.links[index].weights.assign(&rbm.linear.weights)?;
            below.assign(below + &rbm.visible_bias)?;
            above.assign(rbm.linear.offsets()?)?;
        }
        Ok(dbm)
    }

    /// Sets how often mean-field inference updates each hidden layer. The default is 10.
    pub fn mean_field_rounds(self, rounds: usize) -> Result<Self> {
        check_rounds("dbm: the number of mean-field rounds", rounds)?;
        Ok(Self { rounds, ..self })
    }

    /// `visible_bias`, and then `0.weight`, `0.bias` and so on for each hidden layer. Every unit has a bias of its own.
    pub fn parameters(&self) -> Named {
        let mut named = vec![("visible_bias".to_owned(), self.biases[0].clone())];
        for (index, link) in self.links.iter().enumerate() {
            named.push((format!("{index}.weight"), link.weights.clone()));
            named.push((format!("{index}.bias"), self.biases[index + 1].clone()));
        }
        named
    }

    /// What a checkpoint needs of it: the parameters, the count of its random draws, and the persistent chains.
    pub fn state(&self) -> Named {
        let chains = self.chains.iter().enumerate().map(|(layer, units)| (format!("chains.{layer}"), units.clone()));
        self.parameters().into_iter().chain([("draws".to_owned(), self.random.counter())]).chain(chains).collect()
    }

    fn check_visible(&self, visible: &Tensor) -> Result<usize> {
        during("dbm", || check_examples(visible, self.biases[0].shape(), &self.biases[0]))
    }

    fn units_of(&self, layer: usize) -> Units {
        if layer == 0 { self.units } else { Units::Binary }
    }

    fn layers_of(&self, parity: Parity) -> impl Iterator<Item = usize> + use<> {
        (0..self.biases.len()).filter(move |&layer| Parity::of(layer) == parity)
    }

    /// What a layer's units get from their bias, and from the neighbouring layers that are known.
    fn input(&self, layer: usize, states: &States) -> Result<Expr> {
        let mut input = Expr::from(&self.biases[layer]);
        if let Some(below) = states[..layer].last().and_then(Option::as_ref) {
            input += self.links[layer - 1].forward(below)?;
        }
        if let Some(above) = states.get(layer + 1).and_then(Option::as_ref) {
            input += self.links[layer].backward(above)?;
        }
        Ok(input)
    }

    /// Draws a layer's units, which get this `input`.
    fn draw(&self, layer: usize, input: Expr, random: &Generator) -> Result<Tensor> {
        let units = self.units_of(layer);
        let shape = input.shape()?;
        units.sample(units.mean(input), &shape, random)?.eval()
    }

    /// One round of Gibbs sampling: the odd layers, and then the even ones.
    fn sweep(&self, states: &mut States, random: &Generator) -> Result<()> {
        for layer in self.layers_of(Parity::Odd).chain(self.layers_of(Parity::Even)) {
            states[layer] = Some(self.draw(layer, self.input(layer, states)?, random)?);
        }
        Ok(())
    }

    /// `visible`, and the means of the hidden layers.
    fn mean_field(&self, visible: &Tensor) -> Result<States> {
        let top = self.links.len();
        // What the visible units send up is the same in every round, so they are left out of the states until the end.
        let from_visible = self.links[0].forward(visible)?;
        let mut means: States = vec![None; top + 1];
        for round in 0..=if top == 1 { 0 } else { self.rounds } {
            for layer in 1..=top {
                let mut input = self.input(layer, &means)?;
                if layer == 1 {
                    input += &from_visible;
                }
                // The first pass knows nothing of the layer above, and counts the one below twice in its place.
                if round == 0 && layer < top {
                    input = input * 2 - &self.biases[layer];
                }
                means[layer] = Some(input.sigmoid().eval()?);
            }
        }
        means[0] = Some(visible.clone());
        Ok(means)
    }

    /// For each hidden layer, the probability of each unit for each example of `visible`, by mean-field inference.
    pub fn hidden(&self, visible: &Tensor) -> Result<Vec<Tensor>> {
        self.check_visible(visible)?;
        Ok(self.mean_field(visible)?.into_iter().skip(1).flatten().collect())
    }

    /// The visible units after so many `steps` of Gibbs sampling. A chain starts at each example of `visible`, with its hidden
    /// units at their means.
    pub fn gibbs(&self, visible: &Tensor, steps: usize, random: &Generator) -> Result<Tensor> {
        self.check_visible(visible)?;
        let mut states = self.mean_field(visible)?;
        for _ in 0..steps {
            self.sweep(&mut states, random)?;
            progress::checkpoint(visible.device())?;
        }
        states[0].as_ref().unwrap_or(visible).copy()
    }

    /// The gradients of the mean energy of `data` less that of `model`, for each of [`Self::parameters`].
    fn gradients(&self, data: &States, model: &States) -> Result<Vec<Tensor>> {
        // Both lie in one tensor, so that one product gives the difference of their statistics.
        let mut gradients = Vec::new();
        let mut below = None;
        for (layer, (data, model)) in data.iter().flatten().zip(model.iter().flatten()).enumerate() {
            let both = Tensor::concatenate(&[data.clone(), model.clone()], 0)?;
            let size = data.shape()[0];
            let chains = model.shape()[0];
            let is_data = Expr::positions([size + chains, 1], both.device()).less(size as i64);
            let shares = is_data.where_(-1.0 / size as f64, 1.0 / chains as f64).cast(both.dtype());
            let shared = (rows(&both)? * shares).eval()?.reshape(both.shape())?;
            if let Some(below) = &below {
                let [weights, _] = self.links[layer - 1].gradients(below, &shared)?;
                gradients.push(weights);
            }
            gradients.push(shared.sum(0)?);
            below = Some(both);
        }
        Ok(gradients)
    }

    /// Takes `steps` steps on `data`, which train all layers together. The data's statistics come from mean-field inference, and
    /// the model's from `k` rounds of Gibbs sampling in the persistent chains. `optimizer` must have been made for
    /// [`Self::parameters`]. The first step is recorded, and the others replay it.
    pub fn train(&self, data: &Tensor, k: usize, optimizer: &Optimizer, batches: Batches, steps: u64) -> Result<()> {
        let count = self.check_visible(data)?;
        during("dbm", || {
            optimizer.check_owns(&self.parameters())?;
            batches.check(count)?;
            check_rounds("k", k)
        })?;
        batches.run(count, optimizer, steps, |indices| {
            let means = self.mean_field(&data.taken(indices, 0, |index| index)?.eval()?)?;
            let mut states = Vec::from_iter(self.chains.iter().cloned().map(Some));
            for _ in 0..k {
                self.sweep(&mut states, &self.random)?;
            }
            for (chains, state) in self.chains.iter().zip(states.iter().flatten()) {
                chains.assign(state)?;
            }
            // The odd layers' means, given the even layers, have less noise than their samples.
            for layer in self.layers_of(Parity::Odd) {
                states[layer] = Some(self.input(layer, &states)?.sigmoid().eval()?);
            }
            self.gradients(&means, &states)
        })
    }
}

impl fmt::Debug for Dbm {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Dbm({:?} {:?}, {:?})", self.units, self.biases[0].shape(), self.layers)
    }
}
