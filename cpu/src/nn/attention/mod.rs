//! Scaled dot-product attention, and its gradients.

mod composed;
mod fused;

use super::{check_fits, during, four_axes};
use crate::error::{Argument, invalid};
use crate::tensor::tape::{self, Saved};
use crate::{DType, Result, Tensor};

/// `softmax(scale · q · kᵀ) · v`, for tensors of the shape `[batch, heads, length, size]` with any strides.
///
/// The keys and values may have fewer heads, each of which then serves as many neighbouring heads of queries. The values may have
/// another size. The scale is 1 / √size unless it is given. [`Attention`] also has a mask, and gradients.
///
/// ```
/// use ironwarp::{Device, Tensor, nn};
///
/// let x = Tensor::from_slice(&[1f32, 3.0], [1, 1, 2, 1], &Device::best())?;
/// assert_eq!(nn::attention(&x, &x, &x, true, Some(0.0))?.to_vec::<f32>()?, [1.0, 2.0]);
/// # Ok::<(), ironwarp::Error>(())
/// ```
pub fn attention(q: &Tensor, k: &Tensor, v: &Tensor, causal: bool, scale: Option<f64>) -> Result<Tensor> {
    Ok(Attention { causal, scale }.forward(q, k, v, None)?.output)
}

/// The options of [`attention`]. Its memory is linear in the lengths, and its results are the same at every run.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Attention {
    causal: bool,
    scale: Option<f64>,
}

/// Arguments that have been checked.
#[derive(Clone, Debug)]
struct Problem {
    q: Tensor,
    k: Tensor,
    v: Tensor,
    key_mask: Option<Tensor>,
    causal: bool,
    scale: f64,
}

/// The result of attention, with what its gradients need. It shares the arguments' memory, so those must not change meanwhile.
#[derive(Clone, Debug)]
pub struct Attended {
    problem: Problem,
    output: Tensor,
    /// Of each query's sum of weights. The base is 2 if the problem is fused, and otherwise e.
    logarithms: Tensor,
}

impl Attention {
    /// Every query sees every key, and the scale is 1 / √size.
    pub const fn new() -> Self {
        Self { causal: false, scale: None }
    }

    /// Whether a query sees only the keys up to its own position. The queries are the last positions, so the last sees every key.
    pub const fn causal(self, causal: bool) -> Self {
        Self { causal, ..self }
    }

    /// Sets the factor of the scores.
    pub const fn scale(self, scale: f64) -> Self {
        Self { scale: Some(scale), ..self }
    }

    /// `key_mask` is bool, of the shape `[batch, keys]`, and is false for padding. A query that sees no key gives zeros.
    pub fn forward(&self, q: &Tensor, k: &Tensor, v: &Tensor, key_mask: Option<&Tensor>) -> Result<Attended> {
        during("attention", || {
            let problem = self.checked(q, k, v, key_mask)?;
            let forward = if problem.is_fused() { fused::forward } else { composed::forward };
            let [output, logarithms] = tape::paused(|| forward(&problem))?;
            let attended = Attended { problem, output, logarithms };
            if tape::follows(&[q, k, v]) {
                attended.record()?;
            }
            Ok(attended)
        })
    }

    fn checked(&self, q: &Tensor, k: &Tensor, v: &Tensor, key_mask: Option<&Tensor>) -> Result<Problem> {
        let [batch, heads, _, size] = four_axes("the queries", q)?;
        let [_, shared_heads, keys, _] = four_axes("the keys", k)?;
        let [.., value_size] = four_axes("the values", v)?;
        check_fits("the keys", k, &[batch, shared_heads, keys, size], q)?;
        check_fits("the values", v, &[batch, shared_heads, keys, value_size], q)?;
        if !heads.is_multiple_of(shared_heads) {
            return Err(invalid!("the queries' {heads} heads are no multiple of the keys' {shared_heads}"));
        }
        if let Some(mask) = key_mask {
            q.check_device("the mask", mask)?;
            if mask.dtype() != DType::Bool {
                return Err(invalid!("the mask must be bool, and true for the keys that count, not {}", mask.dtype())
                    .about(Argument::DType));
            }
            if mask.shape() != [batch, keys] {
                return Err(invalid!("the mask must have shape {:?}, not {:?}", [batch, keys], mask.shape()));
            }
        }
        let scale = self.scale.unwrap_or(1.0 / (size.max(1) as f64).sqrt());
        if !scale.is_finite() {
            return Err(invalid!("the scale must be finite, not {scale}"));
        }
        Ok(Problem {
            q: q.clone(),
            k: k.clone(),
            v: v.clone(),
            key_mask: key_mask.cloned(),
            causal: self.causal,
            scale,
        })
    }
}

impl Problem {
    /// Query i sees the keys up to i plus this.
    fn lead(&self) -> i64 {
        let keys = self.k.shape()[2] as i64;
        if self.causal { keys - self.q.shape()[2] as i64 } else { keys }
    }
}

impl Attended {
    /// It has the queries' shape and dtype, but the values' size.
    pub fn output(&self) -> &Tensor {
        &self.output
    }

    /// Those of the queries, the keys and the values, from the `gradient` of the output.
    pub fn gradients(&self, gradient: &Tensor) -> Result<[Tensor; 3]> {
        during("attention's gradients", || {
            check_fits("the gradient", gradient, self.output.shape(), &self.output)?;
            self.backward(gradient, None)
        })
    }

    /// The logarithms have a gradient only in a second derivative, which the fused kernels refuse.
    fn backward(&self, gradient: &Tensor, of_logarithms: Option<Tensor>) -> Result<[Tensor; 3]> {
        let Self { problem, output, logarithms } = self;
        let mut deltas = (gradient.widened() * output.widened()).sum(3)?;
        if let Some(of_logarithms) = of_logarithms {
            deltas = (deltas - of_logarithms).eval()?;
        }
        let backward = if problem.is_fused() { fused::backward } else { composed::backward };
        backward(problem, gradient, logarithms, &deltas)
    }

    fn record(&self) -> Result<()> {
        let Self { problem: Problem { q, k, v, key_mask, causal, scale }, output, logarithms } = self;
        let saved = Saved::all([q, k, v, output, logarithms])?;
        let key_mask = key_mask.as_ref().map(Saved::new).transpose()?;
        let causal = *causal;
        let scale = *scale;
        tape::record(&[q, k, v], &[output, logarithms], move |flow| {
            let [q, k, v, output, logarithms] = saved.each_ref().map(Saved::get);
            let gradient = flow.take(0)?.map_or_else(|| Tensor::zeros(output.shape(), q.dtype(), q.device()), Ok)?;
            let problem = Problem { q, k, v, key_mask: key_mask.as_ref().map(Saved::get), causal, scale };
            let gradients = Self { problem, output, logarithms }.backward(&gradient, flow.take(1)?);
            let gradients = gradients.map_err(|error| error.during("attention's gradients"))?;
            gradients.into_iter().enumerate().try_for_each(|(input, gradient)| flow.give(input, gradient))
        })
    }
}
