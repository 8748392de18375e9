//! The backward pass.

use std::sync::Arc;

use super::adjoint::Adjoint;
use super::{Place, Step, Variable};
use crate::deferral::{self, defer};
use crate::error::invalid;
use crate::plan::layout::Shape;
use crate::{Axes, Expr, Result, Tensor};

/// A tape that has been closed.
#[derive(Clone)]
pub(crate) struct Reverse {
    pub(super) variables: Vec<Variable>,
    pub(super) steps: Vec<Step>,
    pub(super) inputs: Vec<Place>,
    pub(super) outputs: Vec<Option<Place>>,
}

/// The gradients of one step's tensors, each by its position among the step's inputs or outputs.
pub(crate) struct Flow<'a> {
    variables: &'a [Variable],
    adjoints: &'a mut [Adjoint],
    inputs: &'a [Option<Place>],
    outputs: &'a [Option<Place>],
    step: Option<usize>,
}

impl Flow<'_> {
    /// An output's gradient, or `None` if that is zero. The values that the step overwrote do not get it.
    pub fn take(&mut self, output: usize) -> Result<Option<Tensor>> {
        let Some(Place { variable, view }) = &self.outputs[output] else { return Ok(None) };
        let own = &self.variables[*variable];
        self.adjoints[*variable].take(own, view, own.first_step != self.step)
    }

    pub fn wants(&self, input: usize) -> bool {
        self.inputs[input].is_some()
    }

    /// Adds to an input's gradient. `gradient` has the shape that the input was broadcast to.
    pub fn give(&mut self, input: usize, gradient: impl Into<Expr>) -> Result<()> {
        let Some(place) = &self.inputs[input] else { return Ok(()) };
        self.add(place, gradient.into())
    }

    /// The same, with a gradient that is computed only if it is wanted.
    pub fn give_with(&mut self, input: usize, gradient: impl FnOnce() -> Result<Tensor>) -> Result<()> {
        if self.wants(input) { self.give(input, gradient()?) } else { Ok(()) }
    }

    fn add(&mut self, place: &Place, gradient: Expr) -> Result<()> {
        let view = place.view.without_broadcasts();
        if view.repeats() {
            return Err(invalid!("a view whose elements overlap has no gradient; use a `copy`"));
        }
        let shape = gradient.shape()?;
        let extra = shape.len() - view.shape.len();
        let own_len = |axis: usize| axis.checked_sub(extra).map_or(1, |own| view.shape[own]);
        let summed: Shape = (0..shape.len()).filter(|&axis| shape[axis] != own_len(axis)).collect();

        let mut gradient = gradient.into_gradient_of(view.dtype);
        if !summed.is_empty() {
            gradient = gradient.sum(Axes::from(&summed[..]).keep())?.into();
        }
        let gradient = gradient.cast(view.dtype).without_round_trip();
        let gradient = gradient.as_tensor().cloned().map_or_else(|| defer(&gradient), Ok)?;
        let gradient = gradient.at(Shape::from_elem(0, extra))?;
        self.adjoints[place.variable].add(&self.variables[place.variable], view, gradient)
    }

    /// An input's gradient, as memory that the rule adds to.
    pub fn memory_of_input(&mut self, input: usize) -> Result<Option<Tensor>> {
        self.inputs[input].as_ref().map(|place| self.memory(place)).transpose()
    }

    /// An output's gradient, as memory in which the rule clears what the step overwrote.
    pub fn memory_of_output(&mut self, output: usize) -> Result<Option<Tensor>> {
        self.outputs[output].as_ref().map(|place| self.memory(place)).transpose()
    }

    fn memory(&mut self, place: &Place) -> Result<Tensor> {
        self.adjoints[place.variable].memory(&self.variables[place.variable], &place.view)
    }
}

impl Reverse {
    /// The gradient of each input, from those of the outputs, which have their shapes. Each step's saved values are freed after it.
    pub fn run(self, gradients: &[Tensor]) -> Result<Vec<Tensor>> {
        let Self { variables, steps, inputs, outputs } = self;
        let (found, computed) = deferral::fuse(|| Self::sweep(&variables, steps, &inputs, &outputs, gradients));
        let found = found?;
        computed?;

        // Each result must have memory of its own, in its input's order.
        let finished = |(gradient, input): (Option<Tensor>, &Place)| {
            let order = input.view.memory_order();
            let is_own = |gradient: &Tensor| Arc::strong_count(&gradient.storage) == 1;
            match gradient {
                Some(gradient) if is_own(&gradient) && gradient.view.is_dense_in(order.iter().copied()) => Ok(gradient),
                _ => {
                    let device = &variables[input.variable].device;
                    let result = Tensor::empty(&input.view.shape, &order, input.view.dtype, device)?;
                    result.fill_fresh(gradient.map_or(0.into(), Expr::from))?;
                    Ok(result)
                }
            }
        };
        found.into_iter().zip(&inputs).map(finished).collect()
    }

    fn sweep(
        variables: &[Variable],
        mut steps: Vec<Step>,
        inputs: &[Place],
        outputs: &[Option<Place>],
        gradients: &[Tensor],
    ) -> Result<Vec<Option<Tensor>>> {
        let mut adjoints: Vec<_> = variables.iter().map(|_| Adjoint::default()).collect();
        let mut start = Flow { variables, adjoints: &mut adjoints, inputs: outputs, outputs: &[], step: None };
        for (index, gradient) in gradients.iter().enumerate() {
            start.give(index, gradient)?;
        }

        while let Some(Step { inputs, outputs, rule }) = steps.pop() {
            let step = Some(steps.len());
            let written = || outputs.iter().flatten().map(|place| place.variable);
            if written().any(|variable| !adjoints[variable].is_zero()) {
                rule(&mut Flow { variables, adjoints: &mut adjoints, inputs: &inputs, outputs: &outputs, step })?;
            }
            for variable in written().filter(|&variable| variables[variable].first_step == step) {
                adjoints[variable] = Adjoint::default();
            }
        }

        let of_input = |Place { variable, view }: &Place| {
            std::mem::take(&mut adjoints[*variable]).take(&variables[*variable], view, false)
        };
        inputs.iter().map(of_input).collect()
    }
}
