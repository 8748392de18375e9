//! The rules for one trip, from which the other reductions have theirs, and for softmax.

use ironwarp_gpu::kernels::reduce::Fold;

use super::pass::{Recipe, Reduction};
use crate::tensor::tape::{self, Derivatives, Saved};
use crate::{Axes, DType, Expr, Result, Tensor};

impl Reduction {
    /// [`Self::run`] for real values, while a tape is running.
    #[cold]
    pub(super) fn run_on_tape(&self, values: Expr, recipe: Recipe) -> Result<Tensor> {
        if !recipe.dtype.is_inexact() || self.shape.contains(&0) || !values.is_followed() {
            return tape::paused(|| self.run(values, recipe));
        }
        if recipe.fold == Fold::Product {
            return self.last_running_product(&values)?.to_dtype(recipe.dtype);
        }
        let values = values.for_a_tape()?;
        let kept = self.keeping();
        let result = tape::paused(|| kept.run(values.clone(), recipe))?;

        // Equal extremes share the gradient.
        let is_extreme = |extreme: Expr| values.clone().equal(extreme) | values.clone().is_nan();
        let count_ties = || kept.run(is_extreme((&result).into()), Recipe::of(Fold::Sum, DType::I64));
        let ties = (recipe.fold == Fold::Max).then(count_ties).transpose()?;
        let derivatives = Derivatives::of(&values, &result, false, |gradient, result| {
            let wide = values.dtype().accumulator();
            let gradient = gradient.into_gradient_of(wide);
            let gradient = if recipe.divisor == 1.0 { gradient } else { gradient / recipe.divisor };
            // The root of a sum of squares has a corner at 0.
            let over_root = || result.clone().equal(0).where_(0, &gradient / result.clone().equal(0).where_(1, result));
            match ties {
                Some(ties) => is_extreme(result.clone()).where_(&gradient / ties.cast(wide), 0),
                None if recipe.fold == Fold::Squares => over_root() * &values,
                None if recipe.root => over_root() / 2,
                None => gradient.clone(),
            }
        })?;
        derivatives.record(&result, &self.shape)?;
        Ok(self.shaped(result))
    }

    /// A product's gradient cannot come from a division, since a factor may be 0. That of the running products needs none.
    fn last_running_product(&self, factors: &Expr) -> Result<Tensor> {
        let (lines, _) = factors.to_tensor(&self.device)?.as_lines(&self.axes)?;
        Ok(self.shaped(lines.cumprod(1)?.select(1, self.count() - 1)?.copy()?.reshape(self.kept_shape())?))
    }
}

impl Tensor {
    #[cold]
    pub(super) fn softmax_on_tape(&self, axis: usize) -> Result<Self> {
        let result = tape::paused(|| self.softmax(axis))?;
        let saved = Saved::new(&result)?;
        tape::record_result(&[self], result, move |flow, gradient| {
            let chances = saved.get().widened();
            let mean = (gradient.widened() * &chances).sum(Axes::from(axis).keep())?;
            flow.give(0, (gradient.widened() - mean) * chances)
        })
    }
}
