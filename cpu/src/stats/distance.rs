//! Distances between the rows of tables.

use std::convert::identity;
use std::str::FromStr;

use ironwarp_gpu::kernels::stats::careful::Measure;
use ironwarp_gpu::kernels::stats::tiled::Distances;
use ironwarp_gpu::math::Divisor;

use super::correlation::{Coefficient, correlation, pearson_with_gaps, standardised};
use super::pairs::{Both, Pairing, for_measuring, pairs_of};
use super::ranks::ranks;
use super::{largest_float, look_up, named, sides, working_dtype};
use crate::backend::operations::TiledDistances;
use crate::error::invalid;
use crate::tensor::Operands;
use crate::{DType, Error, Expr, Norm, Result, Tensor};

/// How the distance between two points is measured.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
#[non_exhaustive]
pub enum Metric {
    /// √Σ (a − b)².
    #[default]
    Euclidean,
    /// Σ |a − b|, SciPy's `cityblock`.
    Manhattan,
    /// The largest |a − b|, SciPy's `chebyshev`.
    Maximum,
    /// Σ |a − b| / (|a| + |b|), where 0 / 0 counts as 0.
    Canberra,
    /// Of the coordinates where either is not zero, the share where just one is: SciPy's `jaccard` of booleans.
    Binary,
    /// (Σ |a − b|ᵖ)^(1/p), for a p above 0.
    Minkowski(f64),
    /// 1 − Pearson's correlation.
    Correlation,
    /// 1 − Spearman's correlation.
    Spearman,
}

/// The names in lower case, or SciPy's. Minkowski's power follows a colon, as in `minkowski:3`.
impl FromStr for Metric {
    type Err = Error;

    fn from_str(name: &str) -> Result<Self> {
        if let Some(power) = name.strip_prefix("minkowski") {
            let power = power.strip_prefix(':').and_then(|power| power.parse().ok());
            return power.map(Self::Minkowski).ok_or_else(|| invalid!("`{name}` needs a power, as in minkowski:3"));
        }
        let known = [
            ("euclidean", Self::Euclidean),
            ("manhattan", Self::Manhattan),
            ("cityblock", Self::Manhattan),
            ("maximum", Self::Maximum),
            ("chebyshev", Self::Maximum),
            ("canberra", Self::Canberra),
            ("binary", Self::Binary),
            ("jaccard", Self::Binary),
            ("minkowski:P", Self::Minkowski(2.0)),
            ("correlation", Self::Correlation),
            ("spearman", Self::Spearman),
        ];
        look_up(name, "a metric", &known)
    }
}

impl Metric {
    /// Whether it is 1 less a correlation, which a constant point does not have.
    pub(super) fn is_of_correlation(self) -> bool {
        matches!(self, Self::Correlation | Self::Spearman)
    }

    /// The metric, under its plainest name.
    pub(super) fn checked(self) -> Result<Self> {
        match self {
            Self::Minkowski(1.0) => Ok(Self::Manhattan),
            Self::Minkowski(2.0) => Ok(Self::Euclidean),
            Self::Minkowski(f64::INFINITY) => Ok(Self::Maximum),
            Self::Minkowski(power) if power.is_nan() || power <= 0.0 => {
                Err(invalid!("Minkowski's power must be above 0, not {power}"))
            }
            _ => Ok(self),
        }
    }
}

/// The distance from each row of `x` to each row of `y`, or of `x` itself.
///
/// As in R, a coordinate that one of two points lacks is left out, and a sum is scaled up to all coordinates. Points that have
/// none in common give NaN.
pub fn distances(x: &Tensor, y: Option<&Tensor>, metric: Metric) -> Result<Tensor> {
    named("distances", || between(x, y, metric, Some("distances")))
}

pub(super) fn between(x: &Tensor, y: Option<&Tensor>, metric: Metric, stage: Option<&'static str>) -> Result<Tensor> {
    let (metric, tables) = (metric.checked()?, [x.clone(), y.unwrap_or(x).clone()]);
    let ([rows, depth], [cols, other_depth]) = (sides(x)?, sides(&tables[1])?);
    x.check_device("the two tables", &tables[1])?;
    if depth != other_depth {
        return Err(invalid!(
            "the points have {depth} and {other_depth} coordinates: {:?} and {:?}",
            x.shape(),
            tables[1].shape()
        ));
    }
    let (pairing, dtype) =
        (Pairing { shape: [rows, cols], depth, symmetric: y.is_none(), stage }, working_dtype(&tables));
    let result = pairing.new_result(dtype, x)?;
    let largest = largest_float(x, y)?;
    let has_gaps = largest.is_nan();
    // Squares that would leave the range of f32 are taken in f64.
    let squares_fit = dtype == DType::F64 || !largest.is_normal() || (1e-12..1e15).contains(&largest);
    let tiled = |norm| {
        by_tiles(&pairing, &result, &pairing.each(&tables, |x| x.to_dtype(dtype)?.contiguous())?, norm, identity)
    };
    let one_by_one = |measure, power| {
        let tables = pairing.each(&tables, for_measuring)?;
        pairing.fill(&result, identity, &|panel| {
            let values = panel.scratch(DType::F64)?;
            panel.measure(&tables, &values, measure, power).map(|()| values)
        })
    };
    // For rows of length one, 1 − r is half their squared distance, which keeps its digits as r nears 1.
    let of_correlation = |tables: &Both| {
        let tables = pairing.each(tables, |x| standardised(x, dtype)?.contiguous())?;
        by_tiles(&pairing, &result, &tables, Norm::L2, |distance| (distance.pow(2) / 2).minimum(2))
    };
    match metric {
        Metric::Euclidean if !has_gaps && squares_fit => tiled(Norm::L2),
        Metric::Manhattan if !has_gaps => tiled(Norm::L1),
        Metric::Maximum if !has_gaps => tiled(Norm::Max),
        Metric::Binary if !has_gaps && depth <= 1 << 24 => binary(&pairing, &result, &tables),
        Metric::Correlation if !has_gaps => of_correlation(&tables),
        Metric::Spearman if !has_gaps => of_correlation(&pairing.each(&tables, ranks)?),
        Metric::Spearman => {
            let found = correlation(&x.t(), y.map(Tensor::t).as_ref(), Coefficient::Spearman)?;
            result.assign(1 - found.coefficients)
        }
        Metric::Correlation => pearson_with_gaps(&pairing, &result, &tables, |r| 1 - r.clip(-1, 1)),
        Metric::Euclidean => one_by_one(Measure::Euclidean, 0.0),
        Metric::Manhattan => one_by_one(Measure::Manhattan, 0.0),
        Metric::Maximum => one_by_one(Measure::Maximum, 0.0),
        Metric::Canberra => one_by_one(Measure::Canberra, 0.0),
        Metric::Binary => one_by_one(Measure::Binary, 0.0),
        Metric::Minkowski(power) => one_by_one(Measure::Minkowski, power),
    }?;
    if pairing.symmetric {
        result.diagonal()?.assign(0)?;
    }
    Ok(result)
}

/// A point near the mean of the rows. It lies on a grid, a little finer than their spread, so that whole numbers stay exact
/// and their ties stay ties.
fn centre(table: &Tensor) -> Result<Tensor> {
    let (mean, spread) = (table.mean(0)?, table.std(0, 0)?);
    let step = Expr::from(2.0).pow(spread.log2().floor() - 1);
    let rounded = (&mean / &step).round() * step;
    rounded.clone().is_finite().where_(rounded, mean).eval()
}

/// The tables are dense, and of the result's dtype.
fn by_tiles(pairing: &Pairing, result: &Tensor, tables: &Both, norm: Norm, finish: fn(Expr) -> Expr) -> Result<()> {
    let dtype = result.dtype();
    // A product of f32 is several times faster than the differences, and the kernel takes those only where it cancels.
    let by_products = norm == Norm::L2
        && dtype == DType::F32
        && pairing.shape.iter().chain(&tables[0].shape()[1..]).all(|&len| len >= 64);
    let mut about_centre = None;
    if by_products {
        let centre = centre(&tables[1])?;
        let centred = pairing.each(tables, |x| (x - &centre).eval())?;
        about_centre = Some((pairing.each(&centred, |x| x.pow(2).sum(1))?, centred));
    }
    pairing.fill(result, finish, &|panel| {
        let (values, squares) = match &about_centre {
            Some((squares, [a, b])) => (panel.products(a, b)?, Some(panel.of(squares)?)),
            None => (panel.scratch(dtype)?, None),
        };
        let rows = panel.of(tables)?;
        let mut operands = Operands::default();
        let pairs = pairs_of(&mut operands, &rows, &values);
        let squares =
            squares.as_ref().map_or([0; 2], |both| both.each_ref().map(|squares| operands.read(squares).address));
        let work = Distances { pairs, squares, aligned: pairing.symmetric, across: Divisor::new(1) };
        // SAFETY: the tensors are dense and on one device, and their shapes fit.
        unsafe { operands.run(values.device(), &TiledDistances(work, dtype, norm)) }?;
        Ok(values.clone())
    })
}

/// The counts are exact in f32.
fn binary(pairing: &Pairing, result: &Tensor, tables: &Both) -> Result<()> {
    let marks = pairing.each(tables, |x| x.not_equal(0).cast(DType::F32).eval())?;
    let counts = pairing.each(&marks, |x| x.cast(DType::F64).sum(1))?;
    pairing.fill(result, identity, &|panel| {
        let ([a, b], both) = (panel.of(&counts)?, panel.products(&marks[0], &marks[1])?);
        let either = a.insert_axis(1)? + b - &both;
        ((&either - both) / either.maximum(1)).cast(result.dtype()).eval()
    })
}
