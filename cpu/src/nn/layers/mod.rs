//! Layers that hold their own parameters. Each is a [`Model`](crate::Model), and has a method `forward`.
//!
//! New parameters are f32, and start as PyTorch's do. A layer computes in the dtype of its input, and converts its parameters to that.
//! So an input in bf16 trains in bf16 with weights and gradients in f32.

mod attention;
mod convolution;
mod dropout;
mod linear;
mod lstm;
mod normalization;

pub use self::attention::MultiHeadAttention;
pub use self::convolution::{Convolution, TransposedConvolution};
pub use self::dropout::Dropout;
pub use self::linear::{Embedding, Linear};
pub use self::lstm::Lstm;
pub use self::normalization::{BatchNorm, LayerNorm, RmsNorm};
use crate::deferral::defer;
use crate::error::invalid;
use crate::random::Generator;
use crate::{DType, Result, Tensor};

/// Whether a model is being trained. [`Dropout`] and [`BatchNorm`] work differently then.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Mode {
    /// Units are dropped, and a batch is normalised by its own statistics.
    Training,
    /// No unit is dropped, and a batch is normalised by the running statistics.
    Inference,
}

/// New parameters for units that have so many `inputs`: uniform within ±1 / √inputs.
fn drawn(shape: &[usize], inputs: usize, random: &Generator) -> Result<Tensor> {
    ((random.uniform(shape, DType::F32)? * 2 - 1) / (inputs.max(1) as f64).sqrt()).eval()
}

/// A vector of parameters, in a shape that broadcasts along one `axis` of `x`, and in the dtype that `x` is computed in.
fn along(what: &str, parameters: &Tensor, x: &Tensor, axis: usize) -> Result<Tensor> {
    let len = x.shape()[axis];
    if parameters.shape() != [len] {
        return Err(invalid!("{what} has shape {:?}, and the input needs [{len}]", parameters.shape()));
    }
    parameters.with_trailing_axes(x.ndim() - 1 - axis).to_dtype(x.dtype().accumulator())
}

/// `y` plus a bias along one axis. The sum is put off, so that it joins the elementwise work after it.
fn with_bias(y: Tensor, bias: Option<&Tensor>, axis: usize) -> Result<Tensor> {
    let Some(bias) = bias else { return Ok(y) };
    defer(&(y.widened() + along("the bias", bias, &y, axis)?).cast(y.dtype()))
}
