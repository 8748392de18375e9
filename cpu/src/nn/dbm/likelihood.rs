//! The two parts of a deep machine's log-likelihood, the free energy and the partition function. A small machine has both
//! exactly. A large one has a bound on the first, and an estimate of the second.

use std::f64::consts::LN_2;

use super::{Dbm, Parity, States};
use crate::error::invalid;
use crate::nn::partition::{MAX_BITS, VALUES, check_annealing};
use crate::nn::rbm::total;
use crate::nn::{Estimate, Units, batch_of, during};
use crate::random::Generator;
use crate::{DType, Expr, Graph, Result, Tensor, progress};

impl Dbm {
    fn count_units(&self, layers: &[usize]) -> usize {
        layers.iter().map(|&layer| self.biases[layer].len()).sum()
    }

    /// Minus the energy that a layer's `state` has by itself, for each example.
    fn own_term(&self, layer: usize, state: &Tensor) -> Result<Tensor> {
        let state = state.cast(DType::F64);
        let bias = &self.biases[layer];
        total(if self.units_of(layer) == Units::Binary { state * bias } else { -(state - bias).pow(2) / 2 })
    }

    /// For each example, the log of the sum of exp(−energy) over the layers that are not known, which must be every second one.
    /// If the visible layer is among those, its constant energy is left out.
    fn log_weight(&self, states: &States) -> Result<Expr> {
        let term = |layer: usize| match &states[layer] {
            Some(state) => self.own_term(layer, state),
            None => self.units_of(layer).log_sum(self.input(layer, states)?),
        };
        (1..states.len()).try_fold(term(0)?.into(), |sum: Expr, layer| Ok(sum + term(layer)?))
    }

    /// The log of the sum of [`Self::log_weight`] over all states of the `listed` layers. There is one for each example of
    /// `visible`, or a single one without that.
    fn log_sum_over(&self, listed: &[usize], visible: Option<&Tensor>, cure: &str) -> Result<Tensor> {
        let bits = self.count_units(listed);
        if bits > MAX_BITS {
            return Err(invalid!("it would sum over 2^{bits} states, and the limit is 2^{MAX_BITS}; use `{cure}`"));
        }
        let dtype = self.biases[0].dtype();
        let device = self.random.device();
        let examples = visible.map_or(1, |visible| visible.shape()[0]);
        let units: usize = self.biases.iter().map(Tensor::len).sum();
        let at_once: usize = 1 << bits.min((VALUES / units / examples.max(1)).max(1).ilog2() as usize);

        // A row pairs an example with a state, whose units are the bits of its number.
        let rows = examples * at_once;
        let mut states: States = vec![None; self.biases.len()];
        if let Some(visible) = visible {
            let shape = self.biases[0].shape();
            let repeated = visible.insert_axis(1)?.broadcast_to(batch_of(examples, &batch_of(at_once, shape)))?;
            states[0] = Some(repeated.reshape(batch_of(rows, shape))?);
        }
        let sums = Tensor::full([examples], f64::NEG_INFINITY, DType::F64, device)?;
        for first in (0..1i64 << bits).step_by(at_once) {
            let numbers = Expr::positions([rows, 1], device) % at_once as i64 + first;
            for (index, &layer) in listed.iter().enumerate() {
                let bias = &self.biases[layer];
                let places = Expr::positions([bias.len()], device) + self.count_units(&listed[..index]) as i64;
                let state = (&numbers >> places & 1).cast(dtype).eval()?;
                states[layer] = Some(state.reshape(batch_of(rows, bias.shape()))?);
            }
            let weights = self.log_weight(&states)?.eval()?.reshape([examples, at_once])?;
            sums.assign(sums.logaddexp(weights.logsumexp(1)?))?;
            progress::checkpoint(device)?;
        }
        Ok(sums)
    }

    /// The free energy of each example, in f64. Its log-likelihood is minus that, less the log of the partition function.
    ///
    /// It is a sum over all states of the second, fourth and further even hidden layers, of at most 30 units together.
    pub fn free_energy(&self, visible: &Tensor) -> Result<Tensor> {
        self.check_visible(visible)?;
        let listed = Vec::from_iter(self.layers_of(Parity::Even).skip(1));
        let sums = during("free_energy", || self.log_sum_over(&listed, Some(visible), "free_energy_bound"))?;
        (-sums).eval()
    }

    /// The mean-field free energy of each example, in f64, for a machine of any size. It is never below [`Self::free_energy`], so
    /// it gives a lower bound on the log-likelihood.
    pub fn free_energy_bound(&self, visible: &Tensor) -> Result<Tensor> {
        self.check_visible(visible)?;
        let means = Vec::from_iter(self.mean_field(visible)?.into_iter().flatten());
        let x_log_x = |x: Expr| x.clone().equal(0).where_(0, &x * x.clone().log());
        let mut bound = -self.own_term(0, visible)?;
        for (below, link) in self.links.iter().enumerate() {
            let chances = means[below + 1].cast(DType::F64);
            let input = link.forward(&means[below])?.cast(DType::F64) + &self.biases[below + 1];
            let entropy = -x_log_x(chances.clone()) - x_log_x(1 - &chances);
            bound -= total(chances * input + entropy)?;
        }
        bound.eval()
    }

    /// The log of the partition function, by a sum over all states of the odd layers or of the even ones. Those must be binary,
    /// and have at most 30 units together.
    pub fn log_partition(&self) -> Result<f64> {
        let [even, odd] = [Parity::Even, Parity::Odd].map(|parity| Vec::from_iter(self.layers_of(parity)));
        let over_even = self.units == Units::Binary && self.count_units(&even) < self.count_units(&odd);
        let listed = if over_even { even } else { odd };
        let sum = during("log_partition", || self.log_sum_over(&listed, None, "estimate_log_partition"))?;
        Ok(sum.item()? - self.units.constant_energy(&self.biases[0])?)
    }

    /// The log of the partition function, by annealed importance sampling, as [`Rbm::estimate_log_partition`] gives it.
    ///
    /// [`Rbm::estimate_log_partition`]: crate::nn::Rbm::estimate_log_partition
    pub fn estimate_log_partition(
        &self,
        data: &Tensor,
        runs: usize,
        temperatures: usize,
        seed: u64,
    ) -> Result<Estimate> {
        check_annealing(self.check_visible(data)?, runs, temperatures)?;
        let dtype = data.dtype();
        let device = data.device();
        let random = Generator::new(seed, device)?;
        let base = self.units.bias_for(data)?;
        // At the inverse temperature 0 the visible units get the base, and the hidden ones nothing.
        let tempered = |layer: usize, input: &Expr, beta: &Expr| {
            if layer == 0 { beta * input + (1 - beta) * &base } else { beta * input }
        };

        // The chains hold the odd layers, and the weights sum over the even ones.
        let mut odd: States = vec![None; self.biases.len()];
        for layer in self.layers_of(Parity::Odd) {
            let no_input = Tensor::zeros(batch_of(runs, self.biases[layer].shape()), dtype, device)?;
            odd[layer] = Some(self.draw(layer, no_input.into(), &random)?);
        }
        let weights = Tensor::zeros([runs], DType::F64, device)?;
        let done = Tensor::zeros([], DType::F64, device)?;
        let (graph, ()) = Graph::record(device, || {
            let before = &done / temperatures as f64;
            let now = (&done + 1) / temperatures as f64;
            let mut even: States = vec![None; odd.len()];
            for layer in self.layers_of(Parity::Even) {
                let input = self.input(layer, &odd)?;
                let units = self.units_of(layer);
                let log_sum = |beta: &Expr| units.log_sum(tempered(layer, &input, beta));
                weights.assign(&weights + log_sum(&now)? - log_sum(&before)?)?;
                even[layer] = Some(self.draw(layer, tempered(layer, &input, &now).cast(dtype), &random)?);
            }
            for (layer, state) in self.layers_of(Parity::Odd).zip(odd.iter().flatten()) {
                weights.assign(&weights + self.own_term(layer, state)? / temperatures as f64)?;
                let input = tempered(layer, &self.input(layer, &even)?, &now);
                state.assign(self.draw(layer, input.cast(dtype), &random)?)?;
            }
            done.assign(&done + 1)
        })?;
        for _ in 1..temperatures {
            graph.replay()?;
            progress::checkpoint(device)?;
        }

        let hidden: usize = self.biases[1..].iter().map(Tensor::len).sum();
        let of_base = self.units.log_sum(base.insert_axis(0)?.into())?.item()? + hidden as f64 * LN_2;
        Estimate::of_annealing(of_base - self.units.constant_energy(&self.biases[0])?, &weights)
    }
}
