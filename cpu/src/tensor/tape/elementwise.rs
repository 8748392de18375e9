//! The rule for all that computes an expression: an assignment, a new tensor, or a reduction.

use std::sync::Arc;

use super::{Saved, is_running, paused, record};
use crate::plan::layout::Shape;
use crate::tensor::expr::{Kind, Template};
use crate::{Expr, Result, Tensor};

/// What stands for a leaf of a derivative.
enum Leaf {
    Gradient,
    Value(Saved),
}

/// The derivatives of an expression, which hold only the tensors that they need.
pub(in crate::tensor) struct Derivatives {
    inputs: Vec<Tensor>,
    template: Template,
    /// The output is saved only once it has been written, so it is `None` here.
    leaves: Vec<Option<Leaf>>,
}

impl Derivatives {
    /// `value` is [fit for a tape](Expr::for_a_tape). `seed` gives its gradient from that of the `output`, and from the output's
    /// values. If it `is_stored` there, a derivative may read that, and not compute it again.
    pub fn of(value: &Expr, output: &Tensor, is_stored: bool, seed: impl FnOnce(Expr, &Expr) -> Expr) -> Result<Self> {
        // These two are known by their nodes.
        let gradient = Expr::from(output);
        let result = Expr::from(output);
        let stored = (is_stored && value.dtype() == output.dtype()).then_some(&result);
        let (inputs, derivatives): (_, Vec<_>) =
            value.pulled_back(seed(gradient.clone(), &result), stored).into_iter().unzip();

        let (template, leaves) = Template::of(&derivatives);
        let leaf = |leaf: &Expr| match leaf.as_tensor() {
            _ if Arc::ptr_eq(&leaf.0, &gradient.0) => Ok(Some(Leaf::Gradient)),
            Some(tensor) if !Arc::ptr_eq(&leaf.0, &result.0) => Ok(Some(Leaf::Value(Saved::new(tensor)?))),
            _ => Ok(None),
        };
        Ok(Self { inputs, template, leaves: leaves.iter().map(leaf).collect::<Result<_>>()? })
    }

    /// Records the step, whose loops had this `shape`.
    pub fn record(self, output: &Tensor, shape: &[usize]) -> Result<()> {
        let Self { inputs, template, leaves } = self;
        let complete = |leaf: Option<Leaf>| leaf.map_or_else(|| Saved::new(output).map(Leaf::Value), Ok);
        let leaves = leaves.into_iter().map(complete).collect::<Result<Vec<_>>>()?;
        let shape = Shape::from_slice(shape);
        // The gradient of an input that was broadcast is a sum, which would compute a pending gradient for itself alone.
        let is_summed = |input: &Tensor| input.len() < output.len();
        let stores_gradient = inputs.iter().any(is_summed) && !inputs.iter().all(is_summed);
        record(&inputs.iter().collect::<Vec<_>>(), &[output], move |flow| {
            let Some(gradient) = flow.take(0)? else { return Ok(()) };
            if stores_gradient {
                gradient.compute_if_pending()?;
            }
            let gradient = gradient.broadcast_to(&shape)?;
            let value = |leaf: &Leaf| match leaf {
                Leaf::Gradient => Expr::from(&gradient),
                Leaf::Value(saved) => saved.get().into(),
            };
            let derivatives = template.filled(&leaves.iter().map(value).collect::<Vec<_>>());
            derivatives.into_iter().enumerate().try_for_each(|(input, derivative)| flow.give(input, derivative))
        })
    }
}

impl Expr {
    /// Whether a tape follows one of its tensors.
    #[inline]
    pub(crate) fn is_followed(&self) -> bool {
        let mut is_followed = false;
        if is_running() {
            self.for_each_tensor(&mut |tensor| is_followed = is_followed || tensor.is_followed());
        }
        is_followed
    }

    /// The same values from one kernel's worth of nodes, and with each gather as a step of its own.
    pub(in crate::tensor) fn for_a_tape(&self) -> Result<Self> {
        self.for_one_kernel("eval")?.with_operands_replaced(&mut |operand| {
            let Kind::Gather(source, offsets) = &operand.0.kind else { return Ok(None) };
            let result = paused(|| crate::deferral::defer(operand))?;
            source.record_gather(&offsets[0], &result)?;
            Ok(Some(result.into()))
        })
    }
}

impl Tensor {
    /// Has `write` store `value` in this new tensor while a tape is running. It runs paused even if there is nothing to record, since
    /// the recipes that it takes in may read variables.
    #[cold]
    pub(in crate::tensor) fn fill_on_tape(&self, value: &Expr, write: &dyn Fn(&Expr) -> Result<()>) -> Result<()> {
        if !self.is_recorded_with(value) {
            return paused(|| write(value));
        }
        let value = value.for_a_tape()?;
        let derivatives = Derivatives::of(&value, self, true, |gradient, _| gradient)?;
        self.preserve_saved()?;
        paused(|| write(&value))?;
        derivatives.record(self, self.shape())
    }

    /// The same for a tensor that is not new.
    #[cold]
    pub(in crate::tensor) fn assign_on_tape(&self, value: &Expr) -> Result<()> {
        self.begin_taped_write()?;
        self.fill_on_tape(value, &|value| self.assign(value))?;
        self.end_taped_write();
        Ok(())
    }

    /// Whether a write of `value` to it is a step.
    #[inline]
    pub(in crate::tensor) fn is_recorded_with(&self, value: &Expr) -> bool {
        self.is_on_a_tape() || self.dtype().is_inexact() && !self.is_empty() && value.is_followed()
    }
}
