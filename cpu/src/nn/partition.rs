//! A Boltzmann machine's partition function: the sum over all states, or an estimate of it.

use std::f64::consts::{LN_2, TAU};

use super::rbm::total;
use super::{Rbm, Units, batch_of};
use crate::error::invalid;
use crate::random::Generator;
use crate::{DType, Expr, Graph, Result, Tensor, progress};

/// The most units whose states are all visited.
pub(super) const MAX_BITS: usize = 30;
/// About how many units the states that are visited at a time have.
pub(super) const VALUES: usize = 1 << 24;

/// An estimate from random samples.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub struct Estimate {
    /// The estimate.
    pub value: f64,
    /// Its standard error, as the samples show it. That is too small if they all miss a mode.
    pub error: f64,
}

impl Estimate {
    /// The log of a partition function, from that of the base distribution and the logs of the importance `weights`.
    pub(super) fn of_annealing(log_base: f64, weights: &Tensor) -> Result<Self> {
        let runs = weights.len() as f64;
        let log_mean = weights.logsumexp(..)?.item()? - runs.ln();
        let error = (weights - log_mean).exp().std(.., 1)?.item()? / runs.sqrt();
        Ok(Self { value: log_base + log_mean, error })
    }
}

pub(super) fn check_annealing(examples: usize, runs: usize, temperatures: usize) -> Result<()> {
    if examples == 0 || runs < 2 || temperatures == 0 {
        return Err(invalid!(
            "estimate_log_partition: it has {examples} examples, {runs} runs and {temperatures} temperatures, and needs at least 1, 2 and 1"
        ));
    }
    Ok(())
}

impl Units {
    /// For each example of `inputs` to such units, the log of the sum of exp(input · v) over their states. For Gaussian ones it
    /// is an integral, with the factor exp(−‖v‖² / 2).
    pub(super) fn log_sum(self, inputs: Expr) -> Result<Tensor> {
        let inputs = inputs.cast(DType::F64);
        total(if self == Self::Binary { inputs.softplus() } else { (inputs.pow(2) + TAU.ln()) / 2 })
    }

    /// The part of the energy that depends on no unit, if they have this `bias`.
    pub(super) fn constant_energy(self, bias: &Tensor) -> Result<f64> {
        if self == Self::Binary { Ok(0.0) } else { (bias.cast(DType::F64).pow(2) / 2).sum(..)?.item() }
    }

    /// The bias that gives independent units the means of `data`.
    pub(super) fn bias_for(self, data: &Tensor) -> Result<Tensor> {
        if self == Self::Gaussian {
            return data.mean(0);
        }
        // Two more examples, of zeros and of ones, keep a binary unit from being certain.
        let count = data.shape()[0] as f64;
        let chances = (data.mean(0)?.clip(0, 1).cast(DType::F64) * count + 1) / (count + 2.0);
        (chances.clone() / (1 - chances)).log().cast(data.dtype()).eval()
    }
}

impl Rbm {
    /// The log of the partition function, by a sum over all states of the smaller binary layer, of at most 30 units.
    pub fn log_partition(&self) -> Result<f64> {
        let ([visible, hidden], bias) = (
            [&self.linear.input, &self.linear.output].map(|shape| shape.iter().product::<usize>()),
            &self.visible_bias,
        );
        let over_visible = self.units == Units::Binary && visible < hidden;
        let (bits, shape) = if over_visible { (visible, &self.linear.input) } else { (hidden, &self.linear.output) };
        if bits > MAX_BITS {
            return Err(invalid!(
                "log_partition: it would sum over 2^{bits} states, and the limit is 2^{MAX_BITS}; use `estimate_log_partition`"
            ));
        }
        let count = 1 << bits.min((VALUES / visible.max(hidden)).max(1).ilog2() as usize);
        let counting = |len: usize| Tensor::arange(0.0, len as f64, 1.0, DType::I64, bias.device());
        let (numbers, places) = (counting(count)?.insert_axis(1)?, counting(bits)?);
        let sum = Tensor::full([], f64::NEG_INFINITY, DType::F64, bias.device())?;
        for first in (0..1i64 << bits).step_by(count) {
            let states =
                ((&numbers + first) >> &places & 1).cast(bias.dtype()).eval()?.reshape(batch_of(count, shape))?;
            let weights = match over_visible {
                true => -self.free_energy(&states)?,
                false => {
                    total(states.cast(DType::F64) * self.linear.offsets()?)?
                        + self.units.log_sum(self.down(&states)?)?
                }
            };
            sum.assign(sum.logaddexp(weights.logsumexp(..)?))?;
        }
        Ok(sum.item()? - self.units.constant_energy(bias)?)
    }

    /// The log of the partition function, by annealed importance sampling (Neal, 2001): `runs` chains pass through so many
    /// `temperatures`, evenly spaced. They start from independent visible units with the means of `data`.
    pub fn estimate_log_partition(
        &self,
        data: &Tensor,
        runs: usize,
        temperatures: usize,
        seed: u64,
    ) -> Result<Estimate> {
        let (count, bias) = (self.check_visible(data)?, &self.visible_bias);
        check_annealing(count, runs, temperatures)?;
        let (device, dtype, random) = (bias.device(), bias.dtype(), Generator::new(seed, bias.device())?);
        let base = self.units.bias_for(data)?;

        let [visible_shape, hidden_shape] =
            [&self.linear.input, &self.linear.output].map(|shape| batch_of(runs, shape));
        let draw = |inputs: Expr| self.units.sample(self.units.mean(inputs), &visible_shape, &random);
        let visible = draw((&base).into())?.eval()?;
        let (weights, done) = (Tensor::zeros([runs], DType::F64, device)?, Tensor::zeros([], DType::F64, device)?);
        let (graph, ()) = Graph::record(device, || {
            let (before, now, up) =
                (&done / temperatures as f64, (&done + 1) / temperatures as f64, self.up(&visible)?);
            let of_hidden = total((&now * &up).softplus() - (before * &up).softplus())?;
            let of_visible = total((bias - &base).cast(DType::F64) * &visible)?;
            weights.assign(&weights + of_hidden + of_visible / temperatures as f64)?;
            let now = now.cast(dtype);
            let hidden = Units::Binary.sample((&now * up).sigmoid(), &hidden_shape, &random)?.eval()?;
            visible.assign(draw((1 - &now) * &base + now * self.down(&hidden)?)?)?;
            done.assign(&done + 1)
        })?;
        for _ in 1..temperatures {
            graph.replay()?;
            progress::checkpoint(device)?;
        }

        let hidden = self.linear.output.iter().product::<usize>() as f64;
        let of_base = self.units.log_sum(base.insert_axis(0)?.into())?.item()? + hidden * LN_2;
        Estimate::of_annealing(of_base - self.units.constant_energy(bias)?, &weights)
    }
}
