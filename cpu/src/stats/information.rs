//! Mutual information with B-spline bins, after Daub, Steuer, Selbig and Kloska (2004).
//!
//! Each value is shared out among a few neighbouring bins. The joint histogram of two variables is then a product of their shares,
//! so one matrix product has the histograms of many pairs.

use std::convert::identity;

use super::pairs::Pairing;
use super::{check_finite, deciding, elements_at_once, sides_of_both, working_dtype};
use crate::error::invalid;
use crate::{Axes, DType, Expr, Result, Tensor, progress, room};

/// The work for a pair grows with the square of the bins.
const MAX_BINS: usize = 100;

/// How [`mutual_information`] bins the values.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub struct InformationOptions {
    /// The bins between each column's least and largest value. The default is 10.
    pub bins: usize,
    /// The order of the splines, which is the number of bins that share a value. The default is 3, and 1 gives a plain histogram.
    pub order: usize,
}

impl Default for InformationOptions {
    fn default() -> Self {
        Self { bins: 10, order: 3 }
    }
}

/// Each bin's share of each value, by the recursion of Cox and de Boor. The axes are the bin, the variable and the observation.
fn shares(variables: &Tensor, InformationOptions { bins, order }: InformationOptions, dtype: DType) -> Result<Tensor> {
    let device = variables.device();
    let along = || Axes::from(1).keep();
    // The knots are the whole numbers from 0 to `spans`, and the first and the last come `order` times.
    let spans = (bins - order + 1) as f64;
    let values = variables.to_dtype(DType::F64)?.contiguous()?;
    let low = values.min(along())?;
    let range = values.max(along())? - &low;
    let z = range.clone().greater(0).where_((values - low) / range * spans, 0).eval()?;

    let first_knots = |count: usize| Expr::positions([count, 1, 1], device).cast(DType::F64) - (order - 1) as f64;
    let mut splines = first_knots(bins + order - 1).equal(z.floor().minimum(spans - 1.0)).cast(DType::F64).eval()?;
    for degree in 1..order {
        let count = bins + order - 1 - degree;
        let knot = |later: usize| (first_knots(count) + later as f64).clip(0.0, spans);
        // Where two knots coincide the spline is zero, and any divisor will do.
        let rising = (&z - knot(0)) / (knot(degree) - knot(0)).maximum(1.0);
        let falling = (knot(degree + 1) - &z) / (knot(degree + 1) - knot(1)).maximum(1.0);
        splines = (rising * splines.slice(0, ..count)? + falling * splines.slice(0, 1..)?).eval()?;
    }
    splines.to_dtype(dtype)?.contiguous()
}

/// The entropy in bits of the histograms along the first axis, which count so many observations.
fn entropy(counts: &Tensor, observations: usize) -> Result<Tensor> {
    let chance = counts * (1.0 / observations as f64);
    counts.greater(0).where_(-&chance * chance.log2(), 0).sum(0)
}

/// The mutual information, in bits, of each column of `x` with each column of `y`, or of `x` itself. All values must be finite.
pub fn mutual_information(x: &Tensor, y: Option<&Tensor>, options: &InformationOptions) -> Result<Tensor> {
    deciding("mutual_information", || {
        let (len, [rows, cols]) = sides_of_both(x, y)?;
        let InformationOptions { bins, order } = *options;
        if !(2..=MAX_BINS).contains(&bins) {
            return Err(invalid!("there must be from 2 to {MAX_BINS} bins, not {bins}"));
        }
        if !(1..=bins).contains(&order) {
            return Err(invalid!("the order must be from 1 to the {bins} bins, not {order}"));
        }
        let tables = [x.t(), y.unwrap_or(x).t()];
        let dtype = working_dtype(&tables);
        let device = x.device();
        let pairing = Pairing { shape: [rows, cols], depth: len, symmetric: y.is_none(), stage: None };
        let result = pairing.new_result(dtype, x)?;
        room::check_room("binning the values", 16.0 * (rows.max(cols) * len) as f64 * (bins + order) as f64, device)?;
        check_finite("x", x)?;
        y.iter().try_for_each(|y| check_finite("y", y))?;

        let shares = pairing.each(&tables, |variables| shares(variables, *options, dtype))?;
        let [row_entropies, column_entropies] = pairing.each(&shares, |shares| entropy(&shares.sum(2)?, len))?;
        let height = (elements_at_once(device) / (cols * bins * bins)).max(1);
        for top in (0..rows).step_by(height) {
            let end = rows.min(top + height);
            let left = if pairing.symmetric { top } else { 0 };
            let band = shares[0].slice(1, top..end)?.reshape([bins * (end - top), len])?;
            let histograms = band.matmul(&shares[1].slice(1, left..)?.transpose(1, 2)?)?;
            let joint = entropy(&histograms.reshape([bins * bins, end - top, cols - left])?, len)?;
            let apart = row_entropies.slice(0, top..end)?.insert_axis(1)? + column_entropies.slice(0, left..)?;
            pairing.store(&result, top, &(apart - joint).maximum(0).eval()?, identity)?;
            progress::report("mutual information", pairing.share(end), device)?;
        }
        Ok(result)
    })
}
