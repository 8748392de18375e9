//! Layers that bring their inputs to a standard scale. Their statistics are in f32 at least.

use super::{Mode, along};
use crate::deferral::defer;
use crate::error::invalid;
use crate::grad::stop_gradient;
use crate::nn::during;
use crate::{Axes, DType, Device, Expr, Result, Tensor, model};

const EPSILON: f64 = 1e-5;

/// The mean and the variance over some axes, which they keep.
fn moments(x: &Tensor, axes: Axes) -> Result<[Tensor; 2]> {
    let axes = axes.keep();
    let mean = x.widened().mean(axes.clone())?;
    let variance = (x.widened() - &mean).pow(2).mean(axes)?;
    Ok([mean, variance])
}

fn inverse_root(mean_square: Expr, epsilon: f64) -> Result<Tensor> {
    if !(0.0..f64::INFINITY).contains(&epsilon) {
        return Err(invalid!("epsilon is {epsilon}, and must be finite and not negative"));
    }
    defer(&(mean_square + epsilon).pow(-0.5))
}

fn last_axis(x: &Tensor) -> Result<usize> {
    x.check_float("the input")?;
    x.axis(-1)
}

/// Gives the last axis a mean of 0 and a variance of 1, and then scales and shifts it.
#[derive(Clone, Debug)]
pub struct LayerNorm {
    /// The scale of each element.
    pub weight: Tensor,
    /// Its shift.
    pub bias: Option<Tensor>,
    /// What is added to the variance. It starts as 10⁻⁵.
    pub epsilon: f64,
}
model!(LayerNorm: weight, bias);

impl LayerNorm {
    /// For a last axis of this `size`.
    pub fn new(size: usize, device: &Device) -> Result<Self> {
        let bias = Some(Tensor::zeros([size], DType::F32, device)?);
        Ok(Self { weight: Tensor::ones([size], DType::F32, device)?, bias, epsilon: EPSILON })
    }

    /// The result has the shape of `x`.
    pub fn forward(&self, x: &Tensor) -> Result<Tensor> {
        during("layer_norm", || {
            let last = last_axis(x)?;
            let [mean, variance] = moments(x, Axes::from(-1))?;
            let standard = (x.widened() - mean) * inverse_root(variance.into(), self.epsilon)?;
            let mut y = standard * along("the weight", &self.weight, x, last)?;
            if let Some(bias) = &self.bias {
                y += along("the bias", bias, x, last)?;
            }
            y.cast(x.dtype()).eval()
        })
    }
}

/// Gives the last axis a mean square of 1, and then scales it.
#[derive(Clone, Debug)]
pub struct RmsNorm {
    /// The scale of each element.
    pub weight: Tensor,
    /// What is added to the mean square. It starts as 10⁻⁵.
    pub epsilon: f64,
}
model!(RmsNorm: weight);

impl RmsNorm {
    /// For a last axis of this `size`.
    pub fn new(size: usize, device: &Device) -> Result<Self> {
        Ok(Self { weight: Tensor::ones([size], DType::F32, device)?, epsilon: EPSILON })
    }

    /// The result has the shape of `x`.
    pub fn forward(&self, x: &Tensor) -> Result<Tensor> {
        during("rms_norm", || {
            let last = last_axis(x)?;
            let scale = inverse_root(x.widened().pow(2).mean(Axes::from(-1).keep())?.into(), self.epsilon)?;
            (x.widened() * scale * along("the weight", &self.weight, x, last)?).cast(x.dtype()).eval()
        })
    }
}

/// Gives each channel, along the second axis, a mean of 0 and a variance of 1, and then scales and shifts it.
#[derive(Clone, Debug)]
pub struct BatchNorm {
    /// The scale of each channel.
    pub weight: Tensor,
    /// Its shift.
    pub bias: Tensor,
    /// A moving mean of the batches' means. Training writes to it, and inference uses it.
    pub running_mean: Tensor,
    /// The same of their unbiased variances.
    pub running_var: Tensor,
    /// The share of each new batch in those. It starts as 0.1.
    pub momentum: f64,
    /// What is added to the variance. It starts as 10⁻⁵.
    pub epsilon: f64,
}
model!(BatchNorm: weight, bias; state: running_mean, running_var);

impl BatchNorm {
    /// For so many `channels`.
    pub fn new(channels: usize, device: &Device) -> Result<Self> {
        let full = |value| Tensor::full([channels], value, DType::F32, device);
        Ok(Self {
            weight: full(1)?,
            bias: full(0)?,
            running_mean: full(0)?,
            running_var: full(1)?,
            momentum: 0.1,
            epsilon: EPSILON,
        })
    }

    /// The result has the shape of `x`. It is put off, so that it joins the elementwise work after it.
    pub fn forward(&self, x: &Tensor, mode: Mode) -> Result<Tensor> {
        during("batch_norm", || {
            x.check_float("the input")?;
            let channels = x.axis(1)?;
            let per_channel = |what, values| along(what, values, x, channels);
            let weight = per_channel("the weight", &self.weight)?;
            let bias = per_channel("the bias", &self.bias)?;
            let running = [
                per_channel("the running mean", &self.running_mean)?,
                per_channel("the running variance", &self.running_var)?,
            ];
            let [mean, variance] =
                if mode == Mode::Training { self.moments_of_batch(x)?.map(Expr::from) } else { running };
            let scale = (inverse_root(variance, self.epsilon)? * weight).eval()?;
            defer(&((x.widened() - mean) * scale + bias).cast(x.dtype()))
        })
    }

    /// It also moves the running statistics towards them.
    fn moments_of_batch(&self, x: &Tensor) -> Result<[Tensor; 2]> {
        let count = x.len() / x.shape()[1].max(1);
        if count < 2 || !(0.0..=1.0).contains(&self.momentum) {
            let given = format!("shape {:?} and {}", x.shape(), self.momentum);
            return Err(invalid!(
                "training takes two values or more for each channel, and a momentum from 0 to 1, not {given}"
            ));
        }
        let moments = moments(x, Axes::list((0..x.ndim()).filter(|&axis| axis != 1)))?;
        let moved = |running: &Tensor, new: &Tensor, correction: f64| {
            Result::Ok(
                running * (1.0 - self.momentum)
                    + stop_gradient(new).reshape(running.shape())? * (self.momentum * correction),
            )
        };
        Tensor::assign_all(&[
            (&self.running_mean, moved(&self.running_mean, &moments[0], 1.0)?),
            (&self.running_var, moved(&self.running_var, &moments[1], count as f64 / (count - 1) as f64)?),
        ])?;
        Ok(moments)
    }
}
