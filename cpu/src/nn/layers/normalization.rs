//! Layers that bring their inputs to a standard scale. Their statistics are in f32 at least.

use super::{Mode, along};
use crate::deferral::defer;
use crate::error::invalid;
use crate::nn::during;
use crate::nn::standardize::{Over, Standardize};
use crate::tensor::tape;
use crate::{DType, Device, Result, Tensor, model};

const EPSILON: f64 = 1e-5;

fn standardize(over: Over, is_centered: bool, epsilon: f64) -> Result<Standardize> {
    if !(0.0..f64::INFINITY).contains(&epsilon) {
        return Err(invalid!("epsilon is {epsilon}, and must be finite and not negative"));
    }
    Ok(Standardize { over, is_centered, epsilon })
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
            let weight = along("the weight", &self.weight, x, last)?;
            let bias = self.bias.as_ref().map(|bias| along("the bias", bias, x, last)).transpose()?;
            standardize(Over::Rows, true, self.epsilon)?.apply(x, &weight, bias.as_ref(), None)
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
            let weight = along("the weight", &self.weight, x, last_axis(x)?)?;
            standardize(Over::Rows, false, self.epsilon)?.apply(x, &weight, None, None)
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
            let mean = per_channel("the running mean", &self.running_mean)?;
            let variance = per_channel("the running variance", &self.running_var)?;
            let standardize = standardize(Over::Channels, true, self.epsilon)?;
            if mode == Mode::Training {
                let moments = self.moments_of_batch(x, standardize)?;
                return standardize.apply(x, &weight, Some(&bias), Some(moments));
            }
            let scale = (standardize.scale(variance) * weight).eval()?;
            defer(&((x.widened() - mean) * scale + bias).cast(x.dtype()))
        })
    }

    /// It also moves the running statistics towards them.
    fn moments_of_batch(&self, x: &Tensor, standardize: Standardize) -> Result<[Tensor; 2]> {
        let count = x.len() / x.shape()[1].max(1);
        if count < 2 || !(0.0..=1.0).contains(&self.momentum) {
            let given = format!("shape {:?} and {}", x.shape(), self.momentum);
            return Err(invalid!(
                "training takes two values or more for each channel, and a momentum from 0 to 1, not {given}"
            ));
        }
        let moments = tape::paused(|| standardize.moments(x))?;
        let moved = |running: &Tensor, new: &Tensor, correction: f64| {
            Result::Ok(running * (1.0 - self.momentum) + new.reshape(running.shape())? * (self.momentum * correction))
        };
        Tensor::assign_all(&[
            (&self.running_mean, moved(&self.running_mean, &moments[0], 1.0)?),
            (&self.running_var, moved(&self.running_var, &moments[1], count as f64 / (count - 1) as f64)?),
        ])?;
        Ok(moments)
    }
}
