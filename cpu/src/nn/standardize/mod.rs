//! What the normalising layers compute, and its gradients. The rule takes fewer trips through memory than those of its parts would.

mod kernels;

use crate::deferral::defer;
use crate::tensor::tape::{self, Flow, Saved};
use crate::{Axes, Expr, Result, Tensor};

/// Which values are standardised together.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Over {
    /// The last axis, along which the weights vary.
    Rows,
    /// All axes but the second, which has a weight for each place.
    Channels,
}

#[derive(Clone, Copy)]
pub(super) struct Standardize {
    pub over: Over,
    /// If not, the mean is taken to be zero.
    pub is_centered: bool,
    pub epsilon: f64,
}

/// The tensors of one use. The statistics keep their axes. All but `x` have its accumulator's dtype.
struct Use {
    x: Tensor,
    weight: Tensor,
    mean: Tensor,
    /// One over the deviation.
    scale: Tensor,
}

impl Standardize {
    fn axes(&self, x: &Tensor) -> Axes {
        match self.over {
            Over::Rows => Axes::from(-1).keep(),
            Over::Channels => Axes::list((0..x.ndim()).filter(|&axis| axis != 1)).keep(),
        }
    }

    /// The mean and the variance.
    pub fn moments(&self, x: &Tensor) -> Result<[Tensor; 2]> {
        let mean = if self.is_centered {
            x.widened().mean(self.axes(x))?
        } else {
            Tensor::zeros([], x.dtype().accumulator(), x.device())?
        };
        let variance = (x.widened() - &mean).pow(2).mean(self.axes(x))?;
        Ok([mean, variance])
    }

    pub fn scale(&self, variance: impl Into<Expr>) -> Expr {
        (variance.into() + self.epsilon).pow(-0.5)
    }

    /// `x`, standardised, times `weight` plus `bias`. Those two broadcast to it.
    ///
    /// The `moments` must be those of `x`, if they are given. The result is then put off, so that it joins the work after it.
    pub fn apply(
        self,
        x: &Tensor,
        weight: &Tensor,
        bias: Option<&Tensor>,
        moments: Option<[Tensor; 2]>,
    ) -> Result<Tensor> {
        let (y, mean, scale) = tape::paused(|| -> Result<_> {
            if self.suits_kernels(x) {
                return self.forward_by_kernel(x, weight, bias);
            }
            let [mean, variance] = moments.map_or_else(|| self.moments(x), Ok)?;
            let scale = self.scale(variance).eval()?;
            let centered = x.widened() - &mean;
            let scaled = if self.over == Over::Rows {
                centered * &scale * weight
            } else {
                centered * (&scale * weight).eval()?
            };
            let y = if let Some(bias) = bias { scaled + bias } else { scaled }.cast(x.dtype());
            Ok((if self.over == Over::Rows { y.eval() } else { defer(&y) }?, mean, scale))
        })?;
        let inputs: Vec<_> = [x, weight].into_iter().chain(bias).collect();
        if !tape::follows(&inputs) {
            return Ok(y);
        }
        let saved = Saved::all([x, weight, &mean, &scale])?;
        let has_bias = bias.is_some();
        tape::record_result(&inputs, y, move |flow, gradient| {
            let [x, weight, mut mean, mut scale] = saved.each_ref().map(Saved::get);
            // A second derivative needs to know how the statistics follow from x.
            if x.is_followed() {
                let variance;
                [mean, variance] = self.moments(&x)?;
                scale = self.scale(variance).eval()?;
            }
            let gradient = stored_like(&x, gradient)?;
            let own = Use { x, weight, mean, scale };
            match self.over {
                Over::Rows => self.back_through_rows(flow, &own, &gradient, has_bias),
                Over::Channels => self.back_through_channels(flow, &own, &gradient, has_bias),
            }
        })
    }

    fn back_through_rows(&self, flow: &mut Flow, own: &Use, gradient: &Tensor, has_bias: bool) -> Result<()> {
        let Use { x, weight, mean, scale } = own;
        let standard = (x.widened() - mean) * scale;
        if has_bias {
            flow.give(2, gradient.widened())?;
        }
        flow.give(1, gradient.widened() * &standard)?;
        if !flow.wants(0) {
            return Ok(());
        }
        if self.suits_kernels(x) && self.suits_kernels(gradient) && !tape::follows(&[x, weight, gradient]) {
            return flow.give(0, self.backward_by_kernel(own, gradient)?);
        }
        let weighted = gradient.widened() * weight;
        let slope = (&weighted * &standard).mean(self.axes(x))?;
        let centered = if self.is_centered { &weighted - weighted.mean(self.axes(x))? } else { weighted };
        flow.give(0, (centered - standard * slope) * scale)
    }

    /// A channel has one weight, so the sums for the parameters are also those that the input's gradient needs.
    fn back_through_channels(&self, flow: &mut Flow, own: &Use, gradient: &Tensor, has_bias: bool) -> Result<()> {
        let Use { x, weight, mean, scale } = own;
        let count = (x.len() / weight.len()) as f64;
        let centered = x.widened() - mean;
        let of_bias = gradient.widened().sum(self.axes(x))?;
        let of_weight = (gradient.widened() * &centered).sum(self.axes(x))? * scale;
        let gain = scale * weight;
        let factors = Expr::eval_all(&[&gain * &of_bias / count, &gain * scale * &of_weight / count, gain, of_weight])?;
        let [shift, slope, gain, of_weight] = &factors[..] else { unreachable!("there are four") };
        if has_bias {
            flow.give(2, of_bias)?;
        }
        flow.give(1, of_weight)?;
        flow.give(0, gradient.widened() * gain - centered * slope - shift)
    }
}

/// The `gradient` in memory, in the order that `x` has. It is read several times, and beside `x`.
fn stored_like(x: &Tensor, gradient: Tensor) -> Result<Tensor> {
    if gradient.is_followed() || gradient.strides() == x.strides() {
        gradient.compute_if_pending()?;
        return Ok(gradient);
    }
    let stored = Tensor::empty(x.shape(), &x.layout().memory_order(), gradient.dtype(), x.device())?;
    stored.assign(gradient)?;
    stored.compute_if_pending()?;
    Ok(stored)
}
