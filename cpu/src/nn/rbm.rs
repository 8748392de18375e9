//! Restricted Boltzmann machines, and contrastive divergence.

use std::fmt;

use super::weights::{Weights, rows};
use super::{Batches, Layer, Named, Optimizer, batch_of, check_examples, during};
use crate::error::invalid;
use crate::random::Generator;
use crate::{DType, Device, Expr, Result, Tensor};

/// The kind of a machine's visible units.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Units {
    /// 0 or 1. Data between them count as probabilities.
    Binary,
    /// Normal, with a variance of 1. Scale the data to that.
    Gaussian,
}

impl Units {
    /// The mean of units that get this `input`.
    pub(super) fn mean(self, input: Expr) -> Expr {
        if self == Self::Binary { input.sigmoid() } else { input }
    }

    /// Draws units of `shape` with these `means`.
    pub(super) fn sample(self, means: Expr, shape: &[usize], random: &Generator) -> Result<Expr> {
        let dtype = means.dtype();
        Ok(if self == Self::Binary {
            random.uniform(shape, dtype)?.less(means).cast(dtype)
        } else {
            means + random.normal(shape, dtype)?
        })
    }
}

/// A layer of visible units and one of binary hidden units, in f32 or f64.
///
/// The energy is `−b·v − c·h − h·Wv`. With Gaussian units `‖v − b‖² / 2` takes the place of `−b·v`.
pub struct Rbm {
    pub(super) layer: Layer,
    /// W and c.
    pub(super) linear: Weights,
    pub(super) visible_bias: Tensor,
    pub(super) units: Units,
    /// The hidden units of each persistent chain.
    chains: Option<Tensor>,
    random: Generator,
}

impl Rbm {
    /// A machine with `visible` units of this shape. `layer` is [`Layer::Dense`], [`Layer::Conv`] or [`Layer::Local`]. The
    /// weights start with a standard deviation of 0.01, and the biases at zero.
    pub fn new(
        visible: &[usize],
        units: Units,
        layer: Layer,
        dtype: DType,
        seed: u64,
        device: &Device,
    ) -> Result<Self> {
        during("rbm", || {
            if !matches!(dtype, DType::F32 | DType::F64) {
                return Err(invalid!("it takes f32 or f64, not {dtype}"));
            }
            let random = Generator::new(seed, device)?;
            let linear = Weights::new(layer, visible, dtype, &random, |_| 0.01)?;
            let linear = linear.ok_or_else(|| invalid!("its layer must have weights, and {layer:?} has none"))?;
            Ok(Self {
                layer,
                linear,
                visible_bias: Tensor::zeros(visible, dtype, device)?,
                units,
                chains: None,
                random,
            })
        })
    }

    /// Makes training use persistent contrastive divergence, with so many `chains`.
    pub fn persistent(self, chains: usize) -> Result<Self> {
        if chains == 0 {
            return Err(invalid!("rbm: it needs at least one persistent chain"));
        }
        Ok(Self { chains: Some(self.zeros(chains, &self.linear.output)?), ..self })
    }

    /// The next machine of a stack. Its visible units are this one's hidden units, and its data [`Self::hidden`].
    pub fn stacked(&self, layer: Layer, seed: u64) -> Result<Self> {
        Self::new(&self.linear.output, Units::Binary, layer, self.visible_bias.dtype(), seed, self.random.device())
    }

    /// The shape of the hidden units.
    pub fn hidden_shape(&self) -> &[usize] {
        &self.linear.output
    }

    /// `weight`, `hidden_bias` and `visible_bias`.
    pub fn parameters(&self) -> Named {
        let tensors = [
            ("weight", &self.linear.weights),
            ("hidden_bias", &self.linear.bias),
            ("visible_bias", &self.visible_bias),
        ];
        tensors.map(|(name, tensor)| (name.to_owned(), tensor.clone())).into()
    }

    /// What a checkpoint needs of it: the parameters, the count of its random draws, and the persistent chains.
    pub fn state(&self) -> Named {
        let chains = self.chains.iter().map(|chains| ("chains".to_owned(), chains.clone()));
        self.parameters().into_iter().chain([("draws".to_owned(), self.random.counter())]).chain(chains).collect()
    }

    fn zeros(&self, count: usize, example: &[usize]) -> Result<Tensor> {
        Tensor::zeros(batch_of(count, example), self.visible_bias.dtype(), self.random.device())
    }

    pub(super) fn check_visible(&self, visible: &Tensor) -> Result<usize> {
        during("rbm", || check_examples(visible, &self.linear.input, &self.visible_bias))
    }

    /// What the hidden units get.
    pub(super) fn up(&self, visible: &Tensor) -> Result<Expr> {
        Ok(self.linear.forward(visible)? + self.linear.offsets()?)
    }

    /// What the visible units get.
    pub(super) fn down(&self, hidden: &Tensor) -> Result<Expr> {
        Ok(self.linear.backward(hidden)? + &self.visible_bias)
    }

    /// The probability of each hidden unit, for each example of `visible`.
    pub fn hidden(&self, visible: &Tensor) -> Result<Tensor> {
        self.check_visible(visible)?;
        self.up(visible)?.sigmoid().eval()
    }

    /// The mean of each visible unit, for each example of `hidden`.
    pub fn visible(&self, hidden: &Tensor) -> Result<Tensor> {
        during("rbm", || check_examples(hidden, &self.linear.output, &self.visible_bias))?;
        self.units.mean(self.down(hidden)?).eval()
    }

    /// Draws each example's visible units again, by way of the hidden ones, `steps` times.
    pub fn gibbs(&self, visible: &Tensor, steps: usize, random: &Generator) -> Result<Tensor> {
        let hidden_shape = batch_of(self.check_visible(visible)?, &self.linear.output);
        (0..steps).try_fold(visible.clone(), |visible, _| {
            let hidden = Units::Binary.sample(self.up(&visible)?.sigmoid(), &hidden_shape, random)?.eval()?;
            self.units.sample(self.units.mean(self.down(&hidden)?), visible.shape(), random)?.eval()
        })
    }

    /// The free energy of each example, in f64. Its log-likelihood is minus that, less the log of the partition function.
    pub fn free_energy(&self, visible: &Tensor) -> Result<Tensor> {
        self.check_visible(visible)?;
        let (v, b) = (visible.cast(DType::F64), &self.visible_bias);
        let own = if self.units == Units::Binary { -(v * b) } else { (v - b).pow(2) / 2 };
        (total(own)? - total(self.up(visible)?.cast(DType::F64).softplus())?).eval()
    }

    /// The gradient of the mean free energy of `visible`, for each of [`Self::parameters`].
    pub fn free_energy_gradients(&self, visible: &Tensor) -> Result<Vec<Tensor>> {
        let share = -1.0 / self.check_visible(visible)? as f64;
        self.gradients(visible, &(self.up(visible)?.sigmoid() * share).eval()?, share.into())
    }

    /// The gradients of minus a sum of free energies, in which the examples have these `shares`. `hidden` has their
    /// probabilities, times the shares.
    fn gradients(&self, visible: &Tensor, hidden: &Tensor, shares: Expr) -> Result<Vec<Tensor>> {
        let (flat, bias) = (rows(visible)?, self.visible_bias.reshape([self.visible_bias.len()])?);
        let centred = if self.units == Units::Binary { flat.into() } else { flat - bias };
        let [weights, hidden_bias] = self.linear.gradients(visible, hidden)?;
        Ok(vec![weights, hidden_bias, (centred * shares).sum(0)?.reshape(&self.linear.input)?])
    }

    /// Takes `steps` steps of contrastive divergence on `data`, each with `k` rounds of Gibbs sampling. `optimizer` must have
    /// been made for [`Self::parameters`]. The first step is recorded, and the others replay it.
    pub fn train(&self, data: &Tensor, k: usize, optimizer: &Optimizer, batches: Batches, steps: u64) -> Result<()> {
        let count = self.check_visible(data)?;
        during("rbm", || {
            optimizer.check_owns(&self.parameters())?;
            batches.check(count)?;
            check_rounds("k", k)
        })?;
        // The batch and the model's samples lie in one tensor, so that one product gives the difference of their statistics.
        let (size, chains) = (batches.size, self.chains.as_ref().map_or(batches.size, |chains| chains.shape()[0]));
        let [visible, hidden, shares] =
            [&self.linear.input[..], &self.linear.output, &[1]].map(|shape| self.zeros(size + chains, shape));
        let (visible, hidden, shares, [of_data, of_model]) =
            (visible?, hidden?, shares?, [-1.0 / size as f64, 1.0 / chains as f64]);
        shares.assign(of_model)?;
        shares.slice(0, ..size)?.assign(of_data)?;
        let (batch, samples) = (visible.slice(0, ..size)?, visible.slice(0, size..)?);
        let draw = |chances: Expr| Units::Binary.sample(chances, &batch_of(chains, &self.linear.output), &self.random);

        batches.run(count, optimizer, steps, |indices| {
            batch.assign(data.taken(indices, 0, |index| index)?)?;
            let mut chances = self.up(&batch)?.sigmoid();
            hidden.slice(0, ..size)?.assign(&chances * of_data)?;
            for round in 0..k {
                let states = match &self.chains {
                    Some(chains) if round == 0 => chains.clone(),
                    _ => draw(chances)?.eval()?,
                };
                samples.assign(self.units.sample(
                    self.units.mean(self.down(&states)?),
                    samples.shape(),
                    &self.random,
                )?)?;
                chances = self.up(&samples)?.sigmoid();
            }
            hidden.slice(0, size..)?.assign(&chances * of_model)?;
            self.chains.as_ref().map(|chains| chains.assign(draw(chances)?)).transpose()?;
            self.gradients(&visible, &hidden, (&shares).into())
        })
    }
}

/// A step of training is recorded with all its rounds, so their number has a limit.
pub(super) fn check_rounds(name: &str, rounds: usize) -> Result<()> {
    if (1..=10_000).contains(&rounds) {
        Ok(())
    } else {
        Err(invalid!("{name} is {rounds}, and must be from 1 to 10,000"))
    }
}

/// The sum of each example's values.
pub(super) fn total(values: Expr) -> Result<Tensor> {
    values.sum((1..values.shape()?.len()).collect::<Vec<_>>())
}

impl fmt::Debug for Rbm {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Rbm({:?} {:?} to {:?}, {:?})", self.units, self.linear.input, self.linear.output, self.layer)
    }
}
