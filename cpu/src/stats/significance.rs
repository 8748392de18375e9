//! The p-values of correlations, the correction for many tests, and the strongest of all pairs.

use super::correlation::{Coefficient, Correlation, correlate};
use super::distributions::Fisher;
use super::{check_real, deciding, elements_at_once, holds_anywhere, named, sides};
use crate::error::invalid;
use crate::{DType, Expr, Extreme, Result, Tensor, progress, room};

/// A pair with fewer observations has a correlation of ±1 whatever its values, and no p-value.
const LEAST_OBSERVATIONS: i64 = 3;

fn check_testable(kind: Coefficient) -> Result<()> {
    if kind == Coefficient::Kendall {
        return Err(invalid!("there are p-values for Pearson's and Spearman's correlations, not for Kendall's"));
    }
    Ok(())
}

fn p_values(coefficients: &Tensor, counts: Expr) -> Result<Tensor> {
    let r = coefficients.cast(DType::F64);
    Fisher::of_student(counts - 2)?.tail(&r * &r / ((1 - &r) * (1 + &r)))
}

impl Correlation {
    /// The two-sided p-values of the [t-scores](Self::t_scores), in f64. That of a column with itself is NaN, since it is no test.
    /// Kendall's tau is refused.
    pub fn p_values(&self) -> Result<Tensor> {
        named("p_values", || {
            check_testable(self.kind)?;
            let [rows, cols] = sides(&self.coefficients)?;
            let device = self.coefficients.device();
            let result = room::new_result([rows, cols], DType::F64, 0.25, device)?;
            let height = (elements_at_once(device) / 4 / cols).max(1);
            for top in (0..rows).step_by(height) {
                let end = rows.min(top + height);
                let band = |matrix: &Tensor| matrix.slice(0, top..end);
                let counts = self.common_count.map_or(band(&self.counts)?.into(), Expr::from);
                band(&result)?.assign(p_values(&band(&self.coefficients)?, counts)?)?;
                progress::report("p-values", end as f64 / rows as f64, device)?;
            }
            if self.is_symmetric {
                result.diagonal()?.assign(f64::NAN)?;
            }
            Ok(result)
        })
    }
}

/// Corrects a vector of p-values as the smallest among so many `tests`.
fn corrected(p_values: &Tensor, tests: Expr) -> Result<Tensor> {
    let order = p_values.argsort(0)?.flip(0)?;
    let descending = p_values.taken(&order, 0, |place| place)?;
    let ranks = p_values.len() as i64 - Expr::positions(p_values.shape(), p_values.device());
    // NaN sorts last, and becomes one here so that it does not spread.
    let least = (descending.cast(DType::F64) * tests / ranks).fmin(1.0).eval()?.cummin(0)?;
    let result = Tensor::row_major(p_values.shape(), DType::F64, p_values.device())?;
    result.put_along_axis(&order, least, 0)?;
    result.assign_where(p_values.is_nan(), f64::NAN)?;
    Ok(result)
}

/// Benjamini and Hochberg's correction for the false discovery rate: R's `p.adjust(p, "BH")`, in f64 and in the same shape.
///
/// Each value is a test, but for NaN. To give every test twice changes nothing, so the symmetric matrix of
/// [`Correlation::p_values`] can be passed as it is.
pub fn benjamini_hochberg(p_values: &Tensor) -> Result<Tensor> {
    deciding("benjamini_hochberg", || {
        check_real(p_values)?;
        if p_values.is_empty() {
            return Tensor::zeros(p_values.shape(), DType::F64, p_values.device());
        }
        if holds_anywhere(p_values.less(0) | p_values.greater(1))? {
            return Err(invalid!("a p-value must be from 0 to 1, or NaN"));
        }
        room::check_room("sorting them", 5.0 * (p_values.len() * size_of::<f64>()) as f64, p_values.device())?;
        corrected(&p_values.reshape([p_values.len()])?, (!p_values.is_nan()).count(..)?.into())?
            .reshape(p_values.shape())
    })
}

/// What [`strongest_pairs`] gives. Each tensor has a value for each pair, from the strongest on.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct StrongestPairs {
    /// The index of the pair's earlier column, as i64.
    pub first: Tensor,
    /// That of its later column.
    pub second: Tensor,
    /// Their correlation.
    pub coefficients: Tensor,
    /// The observations that they have in common, as i32.
    pub counts: Tensor,
    /// As [`Correlation::p_values`] gives them.
    pub p_values: Tensor,
    /// Benjamini and Hochberg's correction for all `tests`, as R's `p.adjust(p, "BH", n = tests)`. It knows only the listed
    /// p-values, so it may be above that of the whole matrix, and is never below.
    pub q_values: Tensor,
    /// The number of all pairs that have a p-value.
    pub tests: usize,
}

/// Pairs that may be among the strongest. Each tensor is a vector.
struct Candidates {
    /// Each one's place in the whole matrix, in row-major order.
    places: Tensor,
    /// The coefficient's size, or −1 for a place that is no test.
    strengths: Tensor,
    coefficients: Tensor,
    counts: Tensor,
}

impl Candidates {
    /// The strongest `count` of the tile whose first element is at `top` and `left` in the whole matrix, which has so many
    /// `columns`. It also gives the number of tests in the tile.
    fn of_tile(tile: &Correlation, [top, left]: [usize; 2], columns: usize, count: usize) -> Result<(Self, Tensor)> {
        let [height, width] = sides(&tile.coefficients)?;
        let device = tile.coefficients.device();
        let row = Expr::positions([height, 1], device) + top as i64;
        let column = Expr::positions([width], device) + left as i64;
        let is_test = row.less(column) & !tile.coefficients.is_nan() & tile.counts.greater_equal(LEAST_OBSERVATIONS);
        let strengths = is_test.where_(tile.coefficients.abs(), -1).eval()?.reshape([height * width])?;
        let tests = strengths.greater_equal(0).count(..)?;

        let (strengths, own) = strengths.top_k(count.min(strengths.len()), 0, Extreme::Largest)?;
        let rows = own.floor_div(width as i64).eval()?;
        let cols = (&own % width as i64).eval()?;
        let picked = |matrix: &Tensor| matrix.index(&crate::key![rows.clone(), cols.clone()]);
        let places = ((&rows + top as i64) * columns as i64 + &cols + left as i64).eval()?;
        Ok((
            Self { places, strengths, coefficients: picked(&tile.coefficients)?, counts: picked(&tile.counts)? },
            tests,
        ))
    }

    /// The strongest `count` of all `lists`. Of equally strong pairs, the earlier comes first.
    fn merged(lists: &[Self], count: usize) -> Result<Self> {
        let joined =
            |part: fn(&Self) -> &Tensor| Tensor::concatenate(&Vec::from_iter(lists.iter().map(part).cloned()), 0);
        let places = joined(|list| &list.places)?;
        let strengths = joined(|list| &list.strengths)?;
        let order =
            Tensor::lexsort(&[places.clone(), (-&strengths).eval()?], 0)?.slice(0, ..count.min(places.len()))?;
        Ok(Self {
            places: places.take(&order, 0)?,
            strengths: strengths.take(&order, 0)?,
            coefficients: joined(|list| &list.coefficients)?.take(&order, 0)?,
            counts: joined(|list| &list.counts)?.take(&order, 0)?,
        })
    }
}

/// The `count` pairs of columns whose correlations are the largest in size. It holds one tile of the matrix at a time.
///
/// A pair that has no p-value is not listed, so the list may be shorter. Kendall's tau is refused.
pub fn strongest_pairs(x: &Tensor, count: usize, kind: Coefficient) -> Result<StrongestPairs> {
    deciding("strongest_pairs", || {
        check_testable(kind)?;
        let [_, columns] = sides(x)?;
        let device = x.device();
        if count == 0 {
            return Err(invalid!("the number of pairs must be at least 1"));
        }
        let pairs = columns as f64 * (columns as f64 - 1.0) / 2.0;
        room::check_room("the list", 160.0 * pairs.min(count as f64), device)?;

        let side = elements_at_once(device).isqrt();
        let tiles = (1..=columns.div_ceil(side)).sum::<usize>();
        let corners =
            (0..columns).step_by(side).flat_map(|top| (top..columns).step_by(side).map(move |left| [top, left]));
        let strip = |start: usize| x.slice(1, start..columns.min(start + side));
        let tests = Tensor::zeros([], DType::I64, device)?;
        let mut best = Vec::new();
        for (index, [top, left]) in corners.enumerate() {
            let other = (left > top).then(|| strip(left)).transpose()?;
            let tile = correlate(&strip(top)?, other.as_ref(), kind, None)?;
            let (candidates, own_tests) = Candidates::of_tile(&tile, [top, left], columns, count)?;
            tests.assign(&tests + own_tests)?;
            best.push(candidates);
            best = vec![Candidates::merged(&best, count)?];
            progress::report("correlations", (index + 1) as f64 / tiles as f64, device)?;
        }

        let tests = tests.item()? as usize;
        let Candidates { places, coefficients, counts, .. } = Candidates::merged(&best, count.min(tests))?;
        let p_values = p_values(&coefficients, (&counts).into())?;
        Ok(StrongestPairs {
            first: places.floor_div(columns as i64).eval()?,
            second: (places % columns as i64).eval()?,
            q_values: corrected(&p_values, (tests as f64).into())?,
            coefficients,
            counts,
            p_values,
            tests,
        })
    })
}
