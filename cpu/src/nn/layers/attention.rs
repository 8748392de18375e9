//! Attention with its projections.

use std::ops::Range;

use super::Linear;
use crate::error::invalid;
use crate::nn::{Attention, during};
use crate::random::Generator;
use crate::{Result, Tensor, model};

/// Projects a sequence to queries, keys and values, cuts those into heads for [`Attention`], and projects the result.
#[derive(Clone, Debug)]
pub struct MultiHeadAttention {
    /// Its outputs are the queries, then the keys, then the values.
    pub qkv: Linear,
    /// What the heads' results go through.
    pub output: Linear,
    /// They divide the size.
    pub heads: usize,
    /// Whether it is causal, and its scale.
    pub attention: Attention,
}
model!(MultiHeadAttention: qkv, output);

fn check_heads(size: usize, heads: usize) -> Result<()> {
    if heads > 0 && size.is_multiple_of(heads) {
        Ok(())
    } else {
        Err(invalid!("a size of {size} cannot be cut into {heads} heads"))
    }
}

impl MultiHeadAttention {
    /// For sequences of vectors of this `size`.
    pub fn new(size: usize, heads: usize, attention: Attention, random: &Generator) -> Result<Self> {
        check_heads(size, heads)?;
        let qkv = Linear::new(size, size.saturating_mul(3), random)?;
        Ok(Self { qkv, output: Linear::new(size, size, random)?, heads, attention })
    }

    /// Self-attention, for `x` of the shape `[batch, length, size]`. `key_mask` is `[batch, length]`, and false for padding.
    pub fn forward(&self, x: &Tensor, key_mask: Option<&Tensor>) -> Result<Tensor> {
        self.attend(x, None, key_mask)
    }

    /// The same, with the keys and values from another sequence.
    pub fn forward_across(&self, x: &Tensor, context: &Tensor, key_mask: Option<&Tensor>) -> Result<Tensor> {
        self.attend(x, Some(context), key_mask)
    }

    fn attend(&self, x: &Tensor, context: Option<&Tensor>, key_mask: Option<&Tensor>) -> Result<Tensor> {
        during("multi-head attention", || {
            let (&[batch, length, size], 3) = (x.shape(), context.unwrap_or(x).ndim()) else {
                let shape = context.filter(|context| context.ndim() != 3).unwrap_or(x).shape();
                return Err(invalid!("a sequence has the shape [batch, length, size], not {shape:?}"));
            };
            check_heads(size, self.heads)?;
            let part = |range: Range<usize>| {
                let rows = |all: &Tensor| all.slice(0, range.start * size..range.end * size);
                Result::Ok(Linear {
                    weight: rows(&self.qkv.weight)?,
                    bias: self.qkv.bias.as_ref().map(rows).transpose()?,
                })
            };
            let (queries, others) = match context {
                Some(context) => (part(0..1)?.forward(x)?, part(1..3)?.forward(context)?),
                None => {
                    let all = self.qkv.forward(x)?;
                    (all.slice(2, ..size)?, all.slice(2, size..)?)
                }
            };
            let heads = |x: Tensor| x.split_axis(2, [self.heads, size / self.heads])?.transpose(1, 2);
            let keys = heads(others.slice(2, ..size)?)?;
            let values = heads(others.slice(2, size..)?)?;
            let attended = self.attention.forward(&heads(queries)?, &keys, &values, key_mask)?;
            self.output.forward(&attended.output().transpose(1, 2)?.reshape([batch, length, size])?)
        })
    }
}
