//! Layers that are one matrix.

use super::{drawn, with_bias};
use crate::error::invalid;
use crate::nn::during;
use crate::random::Generator;
use crate::{DType, Result, Tensor, model};

/// `x · weightᵀ + bias`, along the last axis.
#[derive(Clone, Debug)]
pub struct Linear {
    /// Of the shape `[outputs, inputs]`.
    pub weight: Tensor,
    /// A value for each output.
    pub bias: Option<Tensor>,
}
model!(Linear: weight, bias);

impl Linear {
    /// A layer with a bias, on the generator's device.
    pub fn new(inputs: usize, outputs: usize, random: &Generator) -> Result<Self> {
        Ok(Self { weight: drawn(&[outputs, inputs], inputs, random)?, bias: Some(drawn(&[outputs], inputs, random)?) })
    }

    /// The outputs, with the other axes of `x`.
    pub fn forward(&self, x: &Tensor) -> Result<Tensor> {
        during("linear", || {
            x.check_float("the input")?;
            let weight = self.weight.shape();
            if weight.len() != 2 || x.shape().last() != weight.last() {
                return Err(invalid!(
                    "the last axis of shape {:?} must be the second of the weight, {weight:?}",
                    x.shape()
                ));
            }
            with_bias(x.matmul(&self.weight.to_dtype(x.dtype())?.t())?, self.bias.as_ref(), x.ndim() - 1)
        })
    }
}

/// A table with a vector for each index.
#[derive(Clone, Debug)]
pub struct Embedding {
    /// A row for each index.
    pub weight: Tensor,
}
model!(Embedding: weight);

impl Embedding {
    /// So many vectors of this `size`, from the standard normal distribution.
    pub fn new(count: usize, size: usize, random: &Generator) -> Result<Self> {
        Ok(Self { weight: random.normal([count, size], DType::F32)? })
    }

    /// The vectors, along a new last axis. They have the weight's dtype.
    pub fn forward(&self, indices: &Tensor) -> Result<Tensor> {
        during("embedding", || self.weight.take(indices, 0))
    }
}
