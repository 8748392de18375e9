//! Correlations between the columns of tables. In this file and in [`ranks`], a variable is a row.

use std::convert::identity;
use std::str::FromStr;

use ironwarp_gpu::kernels::stats::careful::Measure;

use super::pairs::{Both, Pairing, for_measuring};
use super::{largest_float, look_up, named, ranks, sides, sides_of_both, walks, working_dtype};
use crate::backend::recording;
use crate::error::invalid;
use crate::{Axes, DType, DeviceKind, Error, Expr, Norm, Result, Tensor, room};

/// A kind of correlation.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum Coefficient {
    /// Of the values.
    #[default]
    Pearson,
    /// Of their ranks. Equal values share the mean of theirs.
    Spearman,
    /// Tau-b.
    Kendall,
}

/// `pearson`, `spearman` or `kendall`.
impl FromStr for Coefficient {
    type Err = Error;

    fn from_str(name: &str) -> Result<Self> {
        let known = [("pearson", Self::Pearson), ("spearman", Self::Spearman), ("kendall", Self::Kendall)];
        look_up(name, "a kind of correlation", &known)
    }
}

/// What [`correlation`] gives.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Correlation {
    /// It is NaN where a variable is constant over the observations that count, as in SciPy.
    pub coefficients: Tensor,
    /// The observations that each pair has in common, as i32. If none is missing, it is a broadcast view.
    pub counts: Tensor,
    pub(super) kind: Coefficient,
    /// The count of every pair, if no value is missing.
    pub(super) common_count: Option<i32>,
    /// Whether a table was paired with itself.
    pub(super) is_symmetric: bool,
}

impl Correlation {
    /// r · √((n − 2) / (1 − r²)), which for Pearson's and Spearman's has Student's distribution with n − 2 degrees of freedom.
    pub fn t_scores(&self) -> Result<Tensor> {
        named("t_scores", || {
            let scores = room::new_result(sides(&self.counts)?, self.coefficients.dtype(), 0.0, self.counts.device())?;
            let r = self.coefficients.cast(DType::F64);
            scores.assign(&r * ((&self.counts - 2) / ((1 - &r) * (1 + &r))).sqrt()).map(|()| scores)
        })
    }
}

/// The correlation of each column of `x` with each column of `y`, or of `x` itself. Missing values are skipped pair by pair.
pub fn correlation(x: &Tensor, y: Option<&Tensor>, kind: Coefficient) -> Result<Correlation> {
    named("correlation", || correlate(x, y, kind, Some("correlations")))
}

/// [`correlation`], which reports its progress as `stage` if there is one.
pub(super) fn correlate(
    x: &Tensor,
    y: Option<&Tensor>,
    kind: Coefficient,
    stage: Option<&'static str>,
) -> Result<Correlation> {
    let tables = [x.t(), y.unwrap_or(x).t()];
    let (len, [rows, cols]) = sides_of_both(x, y)?;
    let count = i32::try_from(len).map_err(|_| invalid!("there are {len} observations, and the limit is 2³¹ − 1"))?;
    let walks_on_host = kind == Coefficient::Kendall && ranks::is_long([rows, cols], len, x.device());
    if walks_on_host || kind == Coefficient::Spearman {
        recording::refuse_decisions()?;
    }
    let pairing = Pairing { shape: [rows, cols], depth: len, symmetric: y.is_none(), stage };
    let dtype = working_dtype(&tables);
    let device = x.device();
    let result = pairing.new_result(dtype, x)?;
    let has_gaps = largest_float(x, y)?.is_nan();
    let counts = match has_gaps {
        true => counts(&Pairing { stage: None, ..pairing }, &tables, dtype)?,
        false => Tensor::full([], count, DType::I32, device)?.broadcast_to([rows, cols])?,
    };
    let of_values = |tables: &Both| {
        let [a, b] = pairing.each(tables, |x| standardised(x, dtype))?;
        pairing.fill(&result, clipped, &|panel| panel.products(&a, &b))
    };
    let walked = |coefficient| walks::fill(&pairing, &result, &pairing.each(&tables, ranks::ranks)?, coefficient);
    match kind {
        Coefficient::Pearson if has_gaps => pearson_with_gaps(&pairing, &result, &tables, clipped)?,
        Coefficient::Pearson => of_values(&tables)?,
        Coefficient::Spearman if has_gaps && device.kind() == DeviceKind::Cpu => walked(walks::spearman)?,
        Coefficient::Kendall if walks_on_host => walked(walks::kendall)?,
        Coefficient::Spearman => {
            let ranks = pairing.each(&tables, ranks::ranks)?;
            of_values(&ranks)?;
            if has_gaps {
                ranks::spearman_of_gaps(&result, &ranks, pairing.symmetric)?;
            }
        }
        Coefficient::Kendall => pairing.fill(&result, clipped, &|panel| ranks::kendall(panel, &tables, has_gaps))?,
    }
    if pairing.symmetric {
        let diagonal = result.diagonal()?;
        diagonal.assign_where(!diagonal.is_nan(), 1)?;
    }
    let common_count = (!has_gaps).then_some(count);
    Ok(Correlation { coefficients: result, counts, kind, common_count, is_symmetric: pairing.symmetric })
}

pub(super) fn clipped(r: Expr) -> Expr {
    r.clip(-1, 1)
}

fn counts(pairing: &Pairing, tables: &Both, dtype: DType) -> Result<Tensor> {
    let spare = (dtype.size() / 4) as f64;
    let counts = room::new_result(pairing.shape, DType::I32, spare, tables[0].device())?;
    let exact = if tables[0].shape()[1] <= 1 << 24 { DType::F32 } else { DType::F64 };
    let [a, b] = pairing.each(tables, |x| (!x.is_nan()).cast(exact).eval())?;
    pairing.fill(&counts, identity, &|panel| panel.products(&a, &b)).map(|()| counts)
}

/// Each row less its mean, and of length one. A constant row gives NaN.
pub(super) fn standardised(table: &Tensor, dtype: DType) -> Result<Tensor> {
    let along = || Axes::from(1).keep();
    // The mean of the values as they are would be rounded at the scale of their offset.
    let shifted = table.cast(DType::F64) - table.slice(1, ..1)?;
    let centred = &shifted - shifted.mean(along())?;
    (&centred / centred.norm_over(Norm::L2, along())?).cast(dtype).eval()
}

/// Sums over the observations that a pair shares are products with masks. They are about each variable's own mean, and the pairs
/// for which that is too far off are done again one by one.
pub(super) fn pearson_with_gaps(
    pairing: &Pairing,
    result: &Tensor,
    tables: &Both,
    finish: fn(Expr) -> Expr,
) -> Result<()> {
    let along = || Axes::from(1).keep();
    let tables = pairing.each(tables, for_measuring)?;
    let [mask_a, mask_b] = pairing.each(&tables, |x| (!x.is_nan()).cast(DType::F64).eval())?;
    let centred = pairing.each(&tables, |x| {
        let mean = x.is_nan().where_(0, x).sum(along())? / (!x.is_nan()).count(along())?;
        let centred = x.is_nan().where_(0, x - mean.eval()?);
        (&centred / centred.norm_over(Norm::Max, along())?).eval()
    })?;
    let ([square_a, square_b], [a, b]) = (pairing.each(&centred, |x| x.pow(2).eval())?, &centred);
    pairing.fill(result, finish, &|panel| {
        let count = panel.products(&mask_a, &mask_b)?;
        let (sum_a, sum_b) = (panel.products(a, &mask_b)?, panel.products(&mask_a, b)?);
        let spread = |sum: &Tensor, squares: Tensor| {
            let spread = &squares - sum * sum / &count;
            spread.clone().greater(squares / 64 + 1e-140).where_(spread, f64::NAN)
        };
        let spreads =
            spread(&sum_a, panel.products(&square_a, &mask_b)?) * spread(&sum_b, panel.products(&mask_a, &square_b)?);
        let values = panel.scratch(DType::F64)?;
        values.assign((panel.products(a, b)? - sum_a * sum_b / count) / spreads.sqrt())?;
        panel.measure(&tables, &values, Measure::Pearson, 0.0).map(|()| values)
    })
}
