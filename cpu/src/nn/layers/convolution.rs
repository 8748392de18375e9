//! Layers of filters.

use super::{drawn, with_bias};
use crate::error::invalid;
use crate::nn::{Conv2d, channels_last};
use crate::random::Generator;
use crate::{Result, Tensor, model};

/// A [convolution](Conv2d::forward) with its filters.
#[derive(Clone, Debug)]
pub struct Convolution {
    /// Of the shape `[outputs, inputs / groups, lines, columns]`.
    pub weight: Tensor,
    /// A value for each output channel.
    pub bias: Option<Tensor>,
    /// The stride, the padding and the rest.
    pub conv: Conv2d,
}
model!(Convolution: weight, bias);

/// New filters for `[whole, grouped]` channels, and a bias for so many `outputs`.
fn filters(
    [whole, grouped]: [usize; 2],
    outputs: usize,
    window: [usize; 2],
    conv: Conv2d,
    random: &Generator,
) -> Result<[Tensor; 2]> {
    let groups = conv.groups;
    if groups == 0 || !whole.is_multiple_of(groups) || !grouped.is_multiple_of(groups) {
        return Err(invalid!("convolution: {whole} and {grouped} channels cannot be dealt out to {groups} groups"));
    }
    let shape = [whole, grouped / groups, window[0], window[1]];
    let inputs = shape[1].saturating_mul(window[0]).saturating_mul(window[1]);
    Ok([channels_last(&drawn(&shape, inputs, random)?)?, drawn(&[outputs], inputs, random)?])
}

impl Convolution {
    /// A layer with a bias, from so many channels to so many.
    pub fn new(inputs: usize, outputs: usize, window: [usize; 2], conv: Conv2d, random: &Generator) -> Result<Self> {
        let [weight, bias] = filters([outputs, inputs], outputs, window, conv, random)?;
        Ok(Self { weight, bias: Some(bias), conv })
    }

    /// The outputs for images of the shape `[images, channels, lines, columns]`.
    pub fn forward(&self, images: &Tensor) -> Result<Tensor> {
        with_bias(self.conv.forward(images, &self.weight.to_dtype(images.dtype())?, None)?, self.bias.as_ref(), 1)
    }
}

/// A [transposed convolution](Conv2d::transposed) with its filters. A stride makes the images larger.
#[derive(Clone, Debug)]
pub struct TransposedConvolution {
    /// Of the shape `[inputs, outputs / groups, lines, columns]`.
    pub weight: Tensor,
    /// A value for each output channel.
    pub bias: Option<Tensor>,
    /// The convolution that it is the transpose of.
    pub conv: Conv2d,
    /// Further lines and columns of the result: PyTorch's `output_padding`.
    pub extra: [usize; 2],
}
model!(TransposedConvolution: weight, bias);

impl TransposedConvolution {
    /// A layer with a bias, from so many channels to so many.
    pub fn new(inputs: usize, outputs: usize, window: [usize; 2], conv: Conv2d, random: &Generator) -> Result<Self> {
        let [weight, bias] = filters([inputs, outputs], outputs, window, conv, random)?;
        Ok(Self { weight, bias: Some(bias), conv, extra: [0; 2] })
    }

    /// The outputs for images of the shape `[images, channels, lines, columns]`.
    pub fn forward(&self, images: &Tensor) -> Result<Tensor> {
        let y = self.conv.transposed(images, &self.weight.to_dtype(images.dtype())?, self.extra)?;
        with_bias(y, self.bias.as_ref(), 1)
    }
}
