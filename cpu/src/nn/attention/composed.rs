//! Attention from products and expressions, for any dtype and size. It takes a band of queries at a time, and works in f32 or f64.

use std::ops::Range;

use super::Problem;
use crate::factor::transposed;
use crate::{Axes, DeviceKind, Expr, Result, Tensor};

/// Some queries, and the keys that any of them sees.
struct Band<'a> {
    problem: &'a Problem,
    queries: Range<usize>,
    keys: usize,
}

fn wide(tensor: &Tensor) -> Result<Tensor> {
    tensor.to_dtype(tensor.widened().dtype())
}

impl Problem {
    /// A band's scores have a bounded size, unless one query of each head needs more. Queries that see no key are in none.
    fn bands(&self) -> impl Iterator<Item = Band<'_>> {
        let &[batch, heads, queries, _] = self.q.shape() else { unreachable!("the shape is checked") };
        let keys = self.k.shape()[2];
        let elements: usize = if self.q.device().kind() == DeviceKind::Cuda { 1 << 27 } else { 1 << 22 };
        let height = (elements / (batch * heads).saturating_mul(keys).max(1)).max(1);
        let bands = (0..queries).step_by(height).map(move |first| {
            let end = queries.min(first + height);
            Band { problem: self, queries: first..end, keys: (end as i64 + self.lead()).clamp(0, keys as i64) as usize }
        });
        bands.filter(move |band| band.keys > 0 && batch * heads > 0)
    }
}

impl Band<'_> {
    /// Its rows of a tensor with the queries' axes. The heads that share their keys become one matrix.
    fn rows_of(&self, tensor: &Tensor) -> Result<Tensor> {
        let &[batch, heads, _, size] = tensor.shape() else { unreachable!("the shape is checked") };
        let shared_heads = self.problem.k.shape()[1];
        let rows = wide(&tensor.slice(2, self.queries.clone())?)?;
        rows.reshape([batch, shared_heads, heads / shared_heads * self.queries.len(), size])
    }

    /// The way back.
    fn store(&self, tensor: &Tensor, rows: &Tensor) -> Result<()> {
        let own = tensor.slice(2, self.queries.clone())?;
        own.assign(rows.reshape(own.shape())?.cast(own.dtype()))
    }

    fn keys_of(&self, tensor: &Tensor) -> Result<Tensor> {
        tensor.slice(2, ..self.keys)
    }

    /// The scaled scores, with −∞ for the keys that do not count.
    fn scores(&self, queries: &Tensor, keys: &Tensor) -> Result<Expr> {
        let device = queries.device();
        let mut scores = queries.matmul(&transposed(keys))? * self.problem.scale;
        if self.problem.causal {
            let query = Expr::positions([queries.shape()[2], 1], device) % self.queries.len() as i64;
            let last_key = query + (self.queries.start as i64 + self.problem.lead());
            scores = Expr::positions([self.keys], device).less_equal(last_key).where_(scores, f64::NEG_INFINITY);
        }
        if let Some(mask) = &self.problem.key_mask {
            scores = mask.slice(1, ..self.keys)?.insert_axis(1)?.insert_axis(1)?.where_(scores, f64::NEG_INFINITY);
        }
        Ok(scores)
    }
}

/// The output and the logarithms.
pub(super) fn forward(problem: &Problem) -> Result<[Tensor; 2]> {
    let Problem { q, k, v, .. } = problem;
    let [k, v] = [wide(k)?, wide(v)?];
    let output = Tensor::zeros([&q.shape()[..3], &v.shape()[3..]].concat(), q.dtype(), q.device())?;
    let logarithms = Tensor::full(&q.shape()[..3], f64::INFINITY, k.dtype(), q.device())?;
    for band in problem.bands() {
        let scores = band.scores(&band.rows_of(q)?, &band.keys_of(&k)?)?;
        let largest = scores.max(Axes::from(3).keep())?;
        let shift = largest.equal(f64::NEG_INFINITY).where_(0, &largest).eval()?;
        let weights = (scores - &shift).exp().eval()?;
        let total = weights.sum(Axes::from(3).keep())?;
        let sums = weights.matmul(&band.keys_of(&v)?)?;
        band.store(&output, &total.equal(0).where_(0, sums / &total).eval()?)?;
        band.store(&logarithms.insert_axis(3)?, &total.equal(0).where_(f64::INFINITY, total.log() + shift).eval()?)?;
    }
    Ok([output, logarithms])
}

pub(super) fn backward(
    problem: &Problem,
    gradient: &Tensor,
    logarithms: &Tensor,
    deltas: &Tensor,
) -> Result<[Tensor; 3]> {
    let Problem { q, k, v, scale, .. } = problem;
    let [k, v] = [wide(k)?, wide(v)?];
    let zeros = |like: &Tensor| Tensor::zeros(like.shape(), like.dtype(), like.device());
    let [of_queries, of_keys, of_values] = [zeros(q)?, zeros(&k)?, zeros(&v)?];
    for band in problem.bands() {
        let queries = band.rows_of(q)?;
        let gradient = band.rows_of(gradient)?;
        let keys = band.keys_of(&k)?;
        let chances = (band.scores(&queries, &keys)? - band.rows_of(&logarithms.insert_axis(3)?)?).exp().eval()?;
        band.keys_of(&of_values)?.gemm(1.0, &transposed(&chances), &gradient, 1.0)?;

        let of_scores = gradient.matmul(&transposed(&band.keys_of(&v)?))?;
        of_scores.assign((&of_scores - band.rows_of(&deltas.insert_axis(3)?)?) * chances * *scale)?;
        band.store(&of_queries, &of_scores.matmul(&keys)?)?;
        band.keys_of(&of_keys)?.gemm(1.0, &transposed(&of_scores), &queries, 1.0)?;
    }
    Ok([of_queries, of_keys.to_dtype(q.dtype())?, of_values.to_dtype(q.dtype())?])
}
