//! Granger's test between all pairs of time series.
//!
//! Each series gets an orthonormal basis for its own lags, and each target the residual that its own lags leave. One product then
//! has every inner product that any pair needs. What remains for a pair is a system of as many equations as there are lags, and
//! expressions eliminate those for all pairs at once.

use super::design::{Design, Rows, down};
use super::distributions::Fisher;
use super::{check_finite, deciding, elements_at_once, sides_of_both};
use crate::error::invalid;
use crate::{DType, Expr, Norm, Result, Tensor, progress, room};

/// The work for a pair grows with the cube of the lag.
const MAX_LAG: usize = 64;
/// As in `lm`, a column with no more than this share left is explained by the others.
const TOLERANCE: f64 = 1e-7;
/// The same for the square of a share, which comes from inner products and so has fewer digits.
const LEAST_PIVOT: f64 = 1e-10;

/// What [`granger`] gives. Element (i, j) tests whether the past of series j helps to predict series i. Both matrices are f64.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Granger {
    /// F, with `lag` and `rows − 3 lag − 1` degrees of freedom. It is NaN if the two series' lags are not independent, as for a
    /// series with itself, or if a series' own past leaves nothing to predict.
    pub f_statistics: Tensor,
    /// Those of the F statistics.
    pub p_values: Tensor,
}

/// For each series, the basis of its lags and then its residual, all of length one. The axes are the vector, the series and time.
///
/// A vector that rounding errors alone would decide is NaN.
fn bases(table: &Tensor, lag: usize) -> Result<Tensor> {
    let series = table.t();
    let count = series.shape()[0];
    let len = series.shape()[1] - lag;
    let device = table.device();
    let shifted = Vec::from_iter((0..=lag).map(|start| series.slice(1, start..start + len)));
    let shifted = Tensor::stack(&shifted.into_iter().collect::<Result<Vec<_>>>()?, 2)?;
    let rows = Rows::all(len, true);
    let design = Design::new(&shifted.slice(2, ..lag)?, &rows, DType::F64, TOLERANCE)?;
    let residuals = rows.centred(&shifted.slice(2, lag..)?)?.0.eval()?;
    let spread = residuals.norm_over(Norm::L2, down())?;
    design.project_out(&residuals)?;
    let left = residuals.norm_over(Norm::L2, down())?;

    let result = Tensor::full([lag + 1, count, len], f64::NAN, DType::F64, device)?;
    let by_series = result.permute([1, 2, 0])?;
    let is_whole = Vec::from_iter(design.ranks().iter().map(|&rank| rank == lag));
    let is_whole = Tensor::from_slice(&is_whole, [count, 1, 1], device)?;
    by_series.slice(2, ..design.basis().shape()[2])?.assign_where(is_whole, design.basis())?;
    by_series.slice(2, lag..)?.assign_where(left.greater(spread * TOLERANCE), residuals / &left)?;
    Ok(result)
}

/// The share of each target's residual that each source's lags explain. Both arguments are [`bases`], the sources' without their
/// residuals.
fn explained_shares(targets: &Tensor, sources: &Tensor) -> Result<Tensor> {
    let [lag, count, len] = crate::factor::sides(sources);
    let height = targets.shape()[1];
    let device = targets.device();
    let products = targets.reshape([(lag + 1) * height, len])?.matmul(&sources.reshape([lag * count, len])?.t())?;
    // The axes are now the target's vector, the source's vector, the target and the source.
    let products = products.reshape([lag + 1, height, lag, count])?.permute([0, 2, 1, 3])?;

    // The source's lags, less what the target's explain of them, have these inner products with each other.
    let overlaps = products.slice(0, ..lag)?;
    let identity = Expr::positions([lag, 1, 1, 1], device).equal(Expr::positions([lag, 1, 1], device));
    let gram = (overlaps.insert_axis(2)? * overlaps.insert_axis(1)?).sum(0)?;
    gram.assign(identity.cast(DType::F64) - &gram)?;
    // They have these with the target's residual.
    let right = products.select(0, lag)?;

    let shares = Tensor::zeros([height, count], DType::F64, device)?;
    for k in 0..lag {
        let diagonal = gram.select(0, k)?.select(0, k)?;
        let pivot = diagonal.greater(LEAST_PIVOT).where_(&diagonal, f64::NAN).eval()?;
        let own = right.select(0, k)?.copy()?;
        shares.assign(&shares + &own * &own / &pivot)?;
        if k + 1 < lag {
            let row = gram.select(0, k)?.slice(0, k + 1..)?.copy()?;
            let later = right.slice(0, k + 1..)?;
            later.assign(&later - &row * own / &pivot)?;
            let corner = gram.slice(0, k + 1..)?.slice(1, k + 1..)?;
            corner.assign(&corner - row.insert_axis(1)? * &row / &pivot)?;
        }
    }
    Ok(shares)
}

/// Tests whether the last `lag` values of each column of `y`, or of `x` itself, help to predict each column of `x` beyond its own
/// last `lag` values and a constant. The rows are times, from the earliest on. All values must be finite. It works in f64.
pub fn granger(x: &Tensor, y: Option<&Tensor>, lag: usize) -> Result<Granger> {
    deciding("granger", || {
        let (len, [rows, cols]) = sides_of_both(x, y)?;
        let device = x.device();
        if !(1..=MAX_LAG).contains(&lag) {
            return Err(invalid!("the lag must be from 1 to {MAX_LAG}, not {lag}"));
        }
        if len <= 3 * lag + 1 {
            return Err(invalid!("a lag of {lag} needs at least {} rows, and there are {len}", 3 * lag + 2));
        }
        let f_statistics = room::new_result([rows, cols], DType::F64, 1.25, device)?;
        let p_values = Tensor::row_major(&[rows, cols], DType::F64, device)?;
        room::check_room("lagging the series", 40.0 * (rows.max(cols) * len) as f64 * (lag + 1) as f64, device)?;
        check_finite("x", x)?;
        y.iter().try_for_each(|y| check_finite("y", y))?;

        let targets = bases(x, lag)?;
        let sources = y.map_or_else(|| Ok(targets.clone()), |y| bases(y, lag))?.slice(0, ..lag)?;
        let freedom = (len - 3 * lag - 1) as f64;
        let fisher = Fisher::new((lag as f64).into(), lag, freedom.into())?;
        let height = (elements_at_once(device) / cols / (lag + 1).pow(2)).max(1);
        for top in (0..rows).step_by(height) {
            let band = top..rows.min(top + height);
            let shares = explained_shares(&targets.slice(1, band.clone())?, &sources)?.minimum(1);
            let odds = &shares / (1.0 - &shares);
            f_statistics.slice(0, band.clone())?.assign(&odds * (freedom / lag as f64))?;
            p_values.slice(0, band.clone())?.assign(fisher.tail(odds)?)?;
            progress::report("tests", band.end as f64 / rows as f64, device)?;
        }
        Ok(Granger { f_statistics, p_values })
    })
}
