//! Rules that turn gradients into changes of the parameters.

use std::fmt;
use std::ops::Range;

use ironwarp_gpu::kernels::nn::{Advance, Rule, SEGMENTS, Segment, Update, WEIGHTS_PER_ITEM};

use super::{Named, check_fits, during};
use crate::backend::operations::EachItem;
use crate::error::invalid;
use crate::tensor::Operands;
use crate::{DType, Norm, Result, Tensor};

/// An optimiser's rule and its constants. Below, w is a weight and g its gradient, with the decay.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Method {
    rule: Rule,
    rate: f64,
    decay: f64,
    betas: [f64; 2],
    epsilon: f64,
    /// The factor and the period of a schedule in steps, and the gamma and the power of an inverse one.
    drops: (f64, u64),
    inverse: [f64; 2],
    /// A cosine schedule's steps of warmup, its last step, and the share of the rate that is left then.
    cosine: (u64, u64, f64),
    shrinkage: f64,
}

impl Method {
    const fn of(rule: Rule, rate: f64, betas: [f64; 2], epsilon: f64) -> Self {
        Self {
            rule,
            rate,
            decay: 0.0,
            betas,
            epsilon,
            drops: (1.0, 1),
            inverse: [0.0; 2],
            cosine: (0, 0, 1.0),
            shrinkage: 0.0,
        }
    }

    /// `v = momentum · v + rate · g`, then `w -= v`, as in Caffe and CUV.
    pub const fn sgd(rate: f64, momentum: f64) -> Self {
        Self::of(Rule::Sgd, rate, [momentum, 0.0], 0.0)
    }

    /// Nesterov's momentum: `v` as for [`Self::sgd`], then `w -= momentum · v + rate · g`.
    pub const fn nesterov(rate: f64, momentum: f64) -> Self {
        Self::of(Rule::Nesterov, rate, [momentum, 0.0], 0.0)
    }

    /// Each weight moves against the sign of g by a step of its own, at first `step`. That grows by 1.2 while the sign holds.
    /// When it flips the step halves, and the weight rests once. Steps stay from 10⁻⁸ to 5.
    pub const fn rprop(step: f64) -> Self {
        Self::of(Rule::Rprop, step, [0.0; 2], 0.0)
    }

    /// `s += g²`, then `w -= rate · g / (√s + 10⁻¹⁰)`.
    pub const fn adagrad(rate: f64) -> Self {
        Self::of(Rule::AdaGrad, rate, [0.0; 2], 1e-10)
    }

    /// `s = memory · s + (1 − memory) · g²`, then `w -= rate · g / (√s + 10⁻⁸)`.
    pub const fn rmsprop(rate: f64, memory: f64) -> Self {
        Self::of(Rule::RmsProp, rate, [0.0, memory], 1e-8)
    }

    /// Adam (Kingma and Ba, 2015), with betas of 0.9 and 0.999, and an epsilon of 10⁻⁸.
    pub const fn adam(rate: f64) -> Self {
        Self::of(Rule::Adam, rate, [0.9, 0.999], 1e-8)
    }

    /// Adam, before each step of which `w -= rate · weight_decay · w` (Loshchilov and Hutter, 2019).
    pub const fn adamw(rate: f64, weight_decay: f64) -> Self {
        Self { shrinkage: weight_decay, ..Self::adam(rate) }
    }

    /// Sets how much is kept of the gradient's mean, or the velocity, and of its mean square.
    pub const fn betas(self, betas: [f64; 2]) -> Self {
        Self { betas, ..self }
    }

    /// Sets what is added to a root before it divides.
    pub const fn epsilon(self, epsilon: f64) -> Self {
        Self { epsilon, ..self }
    }

    /// Adds `decay · w` to each gradient.
    pub const fn decay(self, decay: f64) -> Self {
        Self { decay, ..self }
    }

    /// Multiplies the rate by `factor` after every `period` steps.
    pub const fn drop_every(self, period: u64, factor: f64) -> Self {
        Self { drops: (factor, period), ..self }
    }

    /// Divides the rate by `(1 + gamma · t)^power` after t steps: Caffe's policy `inv`.
    pub const fn inverse_schedule(self, gamma: f64, power: f64) -> Self {
        Self { inverse: [gamma, power], ..self }
    }

    /// Raises the rate in a line over `warmup` steps. Then it falls along half a cosine, to `floor` times itself after `steps` in all.
    pub const fn cosine_schedule(self, warmup: u64, steps: u64, floor: f64) -> Self {
        Self { cosine: (warmup, steps, floor), ..self }
    }

    fn check(&self) -> Result<()> {
        let (warmup, steps, floor) = self.cosine;
        if warmup > steps {
            return Err(invalid!("the warmup has {warmup} steps, and the whole schedule only {steps}"));
        }
        let Self { rate, decay, betas, epsilon, drops: (factor, period), inverse: [gamma, power], .. } = *self;
        let sizes = [
            ("rate", rate),
            ("decay", decay),
            ("epsilon", epsilon),
            ("factor", factor),
            ("gamma", gamma),
            ("power", power),
            ("floor", floor),
            ("weight decay", self.shrinkage),
        ];
        if let Some((name, value)) = sizes.iter().find(|(_, value)| !(0.0..f64::INFINITY).contains(value)) {
            return Err(invalid!("the {name} is {value}, and must be finite and not negative"));
        }
        if let Some(beta) = betas.iter().find(|beta| !(0.0..1.0).contains(*beta)) {
            return Err(invalid!("a momentum, memory or beta is {beta}, and must be from 0 to below 1"));
        }
        if period == 0 { Err(invalid!("the rate cannot drop every 0 steps")) } else { Ok(()) }
    }
}

/// Updates parameters in place, by a [`Method`]. One kernel does all the arithmetic, for several parameters at once.
///
/// The count of steps lies on the device, so a recorded step follows the schedule when it is replayed.
pub struct Optimizer {
    method: Method,
    parameters: Named,
    spans: Vec<Range<u64>>,
    /// What the rule keeps of each parameter, in that one's order in memory.
    memories: Vec<Vec<Tensor>>,
    pub(super) steps: Tensor,
    factors: Tensor,
}

impl Optimizer {
    /// The parameters have one float dtype and one device. Each fills a block of memory, with its axes in any order.
    pub fn new(method: Method, parameters: &[(String, Tensor)]) -> Result<Self> {
        during("optimizer", || {
            method.check()?;
            let (_, first) = parameters.first().ok_or_else(|| invalid!("there are no parameters"))?;
            first.check_float("the parameters")?;
            let (wide, device, mut memories) = (first.widened().dtype(), first.device(), Vec::new());
            for (index, (name, parameter)) in parameters.iter().enumerate() {
                check_fits(name, parameter, parameter.shape(), first)?;
                let order = parameter.layout().memory_order();
                if !parameter.layout().is_dense_in(order.iter().copied()) {
                    return Err(invalid!("{name} is a view with gaps, repeats or a reversed axis; use a `copy`"));
                }
                if let Some((other, _)) =
                    parameters[..index].iter().find(|(other, own)| other == name || own.overlaps(parameter))
                {
                    return Err(invalid!("{other} and {name} share their name or their memory"));
                }
                let zeros = |_| {
                    Tensor::empty(parameter.shape(), &order, wide, device).and_then(|new| new.assign(0).map(|()| new))
                };
                memories.push((0..method.rule.memories()).map(zeros).collect::<Result<_>>()?);
            }
            let (steps, factors) = (Tensor::zeros([], DType::I64, device)?, Tensor::zeros([3], wide, device)?);
            let spans = parameters.iter().map(|(_, parameter)| parameter.span()).collect();
            Ok(Self { method, parameters: parameters.to_vec(), spans, memories, steps, factors })
        })
    }

    /// The steps so far, replays included. It waits for the device.
    pub fn steps(&self) -> Result<u64> {
        Ok(self.steps.to_vec::<i64>()?[0].cast_unsigned())
    }

    /// The rate, before any schedule. For RPROP it is the size of the first step.
    pub fn rate(&self) -> f64 {
        self.method.rate
    }

    /// Sets the rate of later steps, to which the schedule still applies. A step that has been recorded keeps its rate, and a
    /// checkpoint does not hold it.
    pub fn set_rate(&mut self, rate: f64) -> Result<()> {
        during("optimizer", || {
            if self.method.rule == Rule::Rprop {
                return Err(invalid!("RPROP has no rate to set, since each weight has a step of its own"));
            }
            let method = Method { rate, ..self.method };
            method.check()?;
            self.method = method;
            Ok(())
        })
    }

    /// What a checkpoint needs of it, besides the parameters.
    pub fn state(&self) -> Named {
        let kinds = match self.method.rule {
            Rule::Sgd | Rule::Nesterov => ["velocity", ""],
            Rule::Rprop => ["last_gradient", "step"],
            Rule::AdaGrad => ["sum_of_squares", ""],
            Rule::RmsProp => ["mean_square", ""],
            Rule::Adam => ["mean", "mean_square"],
        };
        let of_each = self.parameters.iter().zip(&self.memories).flat_map(|((name, _), memories)| {
            kinds
                .into_iter()
                .zip(memories)
                .map(move |(kind, memory)| (format!("optimizer.{name}.{kind}"), memory.clone()))
        });
        of_each.chain([("optimizer.steps".to_owned(), self.steps.clone())]).collect()
    }

    /// Checks that it updates exactly these `parameters`.
    pub(super) fn check_owns(&self, parameters: &Named) -> Result<()> {
        let places =
            |list: &Named| list.iter().map(|(_, tensor)| (tensor.device().clone(), tensor.span())).collect::<Vec<_>>();
        if places(&self.parameters) == places(parameters) {
            return Ok(());
        }
        Err(invalid!("the optimizer was made for other parameters than this model's"))
    }

    /// The gradient as it must be for the kernel: in the order of `parameter`, and apart from all that are written to.
    fn arranged(&self, gradient: &Tensor, parameter: &Tensor) -> Result<Tensor> {
        let (order, span) = (parameter.layout().memory_order(), gradient.span());
        let overlaps = self.spans.iter().any(|own| own.start < span.end && span.start < own.end);
        if gradient.layout().is_dense_in(order.iter().copied()) && !overlaps {
            return Ok(gradient.clone());
        }
        let copy = Tensor::empty(parameter.shape(), &order, parameter.dtype(), parameter.device())?;
        copy.assign(gradient).map(|()| copy)
    }

    /// Takes one step. There is a gradient for each parameter, in their order.
    pub fn step(&self, gradients: &[Tensor]) -> Result<()> {
        during("optimizer's step", || {
            if gradients.len() != self.parameters.len() {
                return Err(invalid!(
                    "there are {} parameters and {} gradients",
                    self.parameters.len(),
                    gradients.len()
                ));
            }
            let arranged = |((name, parameter), gradient): (&(String, Tensor), &Tensor)| {
                check_fits(&format!("the gradient of {name}"), gradient, parameter.shape(), parameter)?;
                self.arranged(gradient, parameter)
            };
            self.launch(&self.parameters.iter().zip(gradients).map(arranged).collect::<Result<Vec<_>>>()?)
        })
    }

    fn launch(&self, gradients: &[Tensor]) -> Result<()> {
        let Method { rule, rate, decay, betas, epsilon, drops: (drop, period), inverse: [gamma, power], .. } =
            self.method;
        let (warmup, end, floor) = self.method.cosine;
        let device = self.steps.device();
        let mut operands = Operands::default();
        let steps = operands.write(&self.steps).address;
        let factors = operands.write(&self.factors).address;
        let advance = Advance {
            steps,
            factors,
            rate: rate.into(),
            period,
            gamma: gamma.into(),
            power: power.into(),
            log2_of_drop: drop.log2().into(),
            logs_of_betas: betas.map(|beta| beta.ln().into()),
            warmup,
            end,
            floor: floor.into(),
        };
        // SAFETY: both tensors are on this device.
        unsafe { operands.run(device, &EachItem(advance, self.factors.dtype())) }?;

        for first in (0..gradients.len()).step_by(SEGMENTS) {
            let mut operands = Operands::default();
            let factors = operands.read(&self.factors).address;
            let mut len = 0;
            let segments = std::array::from_fn(|offset| {
                let index = first + offset;
                let start = len;
                let Some(gradient) = gradients.get(index) else { return Segment { start, ..Segment::default() } };
                len += gradient.len().div_ceil(WEIGHTS_PER_ITEM) as u64;
                let memories = &self.memories[index];
                Segment {
                    start,
                    len: gradient.len() as u64,
                    weights: operands.write(&self.parameters[index].1).address,
                    gradient: operands.read(gradient).address,
                    memories: [0, 1].map(|kind| memories.get(kind).map_or(0, |memory| operands.write(memory).address)),
                }
            });
            let update = Update {
                segments,
                len,
                rule,
                factors,
                decay: decay.into(),
                shrinkage: self.method.shrinkage.into(),
                betas: betas.map(Into::into),
                complements: betas.map(|beta| (1.0 - beta).into()),
                epsilon: epsilon.into(),
            };
            // SAFETY: the tensors are on this device, and those of a segment are dense in one order.
            unsafe { operands.run(device, &EachItem(update, gradients[0].dtype())) }?;
        }
        Ok(())
    }
}

/// Scales the `gradients` in place, so that their 2-norm together is at most `limit`. Returns what it was, and does not wait.
pub fn clip_gradients(gradients: &[Tensor], limit: f64) -> Result<Tensor> {
    during("clip_gradients", || {
        if gradients.is_empty() || limit.is_nan() || limit <= 0.0 {
            return Err(invalid!("it takes some gradients and a positive limit, not {} and {limit}", gradients.len()));
        }
        let norms = gradients.iter().map(|gradient| gradient.widened().norm(Norm::L2)).collect::<Result<Vec<_>>>()?;
        let norm = Tensor::stack(&norms, 0)?.norm(Norm::L2)?;
        let scale = (limit / &norm).minimum(1).eval()?;
        gradients.iter().try_for_each(|gradient| gradient.assign_same_kind(gradient * &scale))?;
        Ok(norm)
    })
}

impl fmt::Debug for Optimizer {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Optimizer({:?}, {} parameters)", self.method.rule, self.parameters.len())
    }
}
