//! Medians and quantiles.

use std::str::FromStr;

use crate::error::invalid;
use crate::plan::layout::Shape;
use crate::{DType, Error, Expr, Result, Tensor};

/// How a quantile is estimated from a sample. The first nine are Hyndman and Fan's (1996), in their order. The names are NumPy's,
/// and [`str::parse`] takes them in its spelling, such as `"inverted_cdf"`.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum QuantileMethod {
    /// The smallest element that at least this share of the sample does not exceed.
    InvertedCdf,
    /// The same, but the mean of two neighbours where the share is met exactly.
    AveragedInvertedCdf,
    /// The element whose number is nearest to `n q`, or the even one of two.
    ClosestObservation,
    /// Interpolates with element `k` of `n`, counted from 1, at `k / n`.
    InterpolatedInvertedCdf,
    /// Interpolates with it at `(k - 1/2) / n`.
    Hazen,
    /// Interpolates with it at `k / (n + 1)`.
    Weibull,
    /// Interpolates with it at `(k - 1) / (n - 1)`.
    #[default]
    Linear,
    /// Interpolates with it at `(k - 1/3) / (n + 1/3)`.
    MedianUnbiased,
    /// Interpolates with it at `(k - 3/8) / (n + 1/4)`.
    NormalUnbiased,
    /// The lower of the two elements that [`Self::Linear`] lies between.
    Lower,
    /// The higher of them.
    Higher,
    /// Their mean.
    Midpoint,
    /// The nearer of them.
    Nearest,
}

const METHODS: [(&str, QuantileMethod); 13] = [
    ("inverted_cdf", QuantileMethod::InvertedCdf),
    ("averaged_inverted_cdf", QuantileMethod::AveragedInvertedCdf),
    ("closest_observation", QuantileMethod::ClosestObservation),
    ("interpolated_inverted_cdf", QuantileMethod::InterpolatedInvertedCdf),
    ("hazen", QuantileMethod::Hazen),
    ("weibull", QuantileMethod::Weibull),
    ("linear", QuantileMethod::Linear),
    ("median_unbiased", QuantileMethod::MedianUnbiased),
    ("normal_unbiased", QuantileMethod::NormalUnbiased),
    ("lower", QuantileMethod::Lower),
    ("higher", QuantileMethod::Higher),
    ("midpoint", QuantileMethod::Midpoint),
    ("nearest", QuantileMethod::Nearest),
];

impl FromStr for QuantileMethod {
    type Err = Error;

    fn from_str(name: &str) -> Result<Self> {
        let found = METHODS.iter().find(|(own, _)| *own == name).map(|&(_, method)| method);
        found.ok_or_else(|| invalid!("`{name}` is not a method: they are {}", METHODS.map(|(own, _)| own).join(", ")))
    }
}

/// A place in the sorted order: a fraction of the way from one rank to another.
#[derive(Clone, Copy)]
struct Place {
    ranks: [usize; 2],
    fraction: f64,
}

impl QuantileMethod {
    /// Whether it always gives one of the elements.
    fn is_discrete(self) -> bool {
        matches!(self, Self::InvertedCdf | Self::ClosestObservation | Self::Lower | Self::Higher | Self::Nearest)
    }

    /// Of the quantile `q` among `len` elements.
    fn place(self, q: f64, len: usize) -> Place {
        let n = len as f64;
        let linear = (n - 1.0) * q;
        let shifted = |low: f64, high: f64| n * q + (low + q * (1.0 - low - high)) - 1.0;
        let index = match self {
            Self::InvertedCdf => (n * q - 1.0).ceil(),
            Self::AveragedInvertedCdf => n * q - 1.0,
            Self::ClosestObservation => (n * q).round_ties_even() - 1.0,
            Self::InterpolatedInvertedCdf => shifted(0.0, 1.0),
            Self::Hazen => shifted(0.5, 0.5),
            Self::Weibull => shifted(0.0, 0.0),
            Self::Linear => linear,
            Self::MedianUnbiased => shifted(1.0 / 3.0, 1.0 / 3.0),
            Self::NormalUnbiased => shifted(3.0 / 8.0, 3.0 / 8.0),
            Self::Lower => linear.floor(),
            Self::Higher => linear.ceil(),
            Self::Midpoint => (linear.floor() + linear.ceil()) / 2.0,
            Self::Nearest => linear.round_ties_even(),
        };
        let below = index.floor();
        let above = if self.is_discrete() { below } else { below + 1.0 };
        let fraction = match self {
            Self::AveragedInvertedCdf if index == below => 0.5,
            Self::AveragedInvertedCdf => 1.0,
            _ => index - below,
        };
        Place { ranks: [below, above].map(|rank| (rank as usize).min(len - 1)), fraction }
    }
}

/// The elements at some ranks of each line.
struct Statistics {
    /// A row for each line, and a column for each rank.
    columns: Tensor,
    ranks: Vec<usize>,
}

impl Statistics {
    /// Finds these ranks and, if the lines may have NaNs, the last.
    fn of(lines: &Tensor, ranks: impl Iterator<Item = usize>) -> Result<Self> {
        let last = lines.dtype().is_inexact().then(|| lines.shape()[1] - 1);
        let mut ranks: Vec<usize> = ranks.chain(last).collect();
        ranks.sort_unstable();
        ranks.dedup();
        Ok(Self { columns: lines.order_statistics(&ranks)?, ranks })
    }

    fn column_of(&self, rank: usize) -> usize {
        self.ranks.partition_point(|&other| other < rank)
    }

    fn at(&self, rank: usize) -> Result<Expr> {
        Ok(self.columns.select(1, self.column_of(rank))?.into())
    }

    /// The `values`, whose last axis is that of the lines, with NaN for each line that has one.
    fn spreading_nans(&self, values: Expr) -> Result<Expr> {
        if !self.columns.dtype().is_inexact() {
            return Ok(values);
        }
        let largest = self.columns.select(1, self.ranks.len() - 1)?;
        Ok(largest.is_nan().where_(&largest, values))
    }
}

/// The value a `fraction` of the way from `low` to `high`. It starts from the nearer of the two, and so is exact at both.
fn between(low: Expr, high: Expr, fraction: Expr) -> Expr {
    let [low, high] = [low, high].map(|end| if end.dtype().is_float() { end } else { end.cast(DType::F64) });
    let distance = &high - &low;
    let from_high = high - &distance * (1.0 - &fraction);
    fraction.clone().greater_equal(0.5).where_(from_high, low + distance * fraction)
}

impl Tensor {
    /// The median over the `axes`, which the result lacks. It is NaN if there is one, and of no elements. Integers give f64.
    ///
    /// ```
    /// # use ironwarp::{Device, Tensor};
    /// let x = Tensor::from_slice(&[7, 1, 4, 2], [4], &Device::best())?;
    /// assert_eq!(x.median([0])?.item()?, 3.0);
    /// # Ok::<(), ironwarp::Error>(())
    /// ```
    pub fn median(&self, axes: impl AsRef<[usize]>) -> Result<Self> {
        let (lines, shape) = self.checked_lines("median", axes.as_ref())?;
        let len = lines.shape()[1];
        let dtype = if self.dtype().is_inexact() { self.dtype() } else { DType::F64 };
        if len == 0 {
            return Self::full(shape, f64::NAN, dtype, &self.device);
        }
        let statistics = Statistics::of(&lines, [(len - 1) / 2, len / 2].into_iter())?;
        let upper = statistics.at(len / 2)?.cast(dtype.accumulator());
        let middle = if len % 2 == 1 { upper } else { (statistics.at(len / 2 - 1)? + upper) / 2.0 };
        statistics.spreading_nans(middle.cast(dtype))?.eval()?.reshape(shape)
    }

    /// The quantile `q`, from 0 to 1, over the `axes`, which the result lacks. It is NaN if there is one. Integers give f64 unless
    /// the method always gives one of the elements.
    pub fn quantile(&self, q: f64, axes: impl AsRef<[usize]>, method: QuantileMethod) -> Result<Self> {
        let (statistics, places, shape) = self.quantile_statistics(&[q], axes.as_ref(), method)?;
        let Place { ranks: [below, above], fraction } = places[0];
        let mut value = statistics.at(below)?;
        if !method.is_discrete() {
            value = between(value, statistics.at(above)?, fraction.into());
        }
        statistics.spreading_nans(value)?.eval()?.reshape(shape)
    }

    /// As [`Tensor::quantile`], with a new first axis for the quantiles. All dtypes give f64 unless the method always gives one of
    /// the elements.
    ///
    /// ```
    /// # use ironwarp::{Device, QuantileMethod, Tensor};
    /// let x = Tensor::from_slice(&[30, 10, 20], [3], &Device::best())?;
    /// assert_eq!(x.quantiles(&[0.25, 1.0], [0], QuantileMethod::Linear)?.to_vec::<f64>()?, [15.0, 30.0]);
    /// # Ok::<(), ironwarp::Error>(())
    /// ```
    pub fn quantiles(&self, q: &[f64], axes: impl AsRef<[usize]>, method: QuantileMethod) -> Result<Self> {
        let (statistics, places, mut shape) = self.quantile_statistics(q, axes.as_ref(), method)?;
        let side = |end: usize| {
            let columns: Vec<i64> = places.iter().map(|place| statistics.column_of(place.ranks[end]) as i64).collect();
            statistics.columns.t().taken(&Self::from_slice(&columns, [q.len()], &self.device)?, 0, |column| column)
        };
        let mut values = side(0)?;
        if !method.is_discrete() {
            let fractions: Vec<f64> = places.iter().map(|place| place.fraction).collect();
            values = between(values, side(1)?, Self::from_slice(&fractions, [q.len(), 1], &self.device)?.into());
        }
        shape.insert(0, q.len());
        statistics.spreading_nans(values)?.eval()?.reshape(shape)
    }

    /// The elements that the quantiles lie between, their places, and the shape of the other axes.
    fn quantile_statistics(
        &self,
        q: &[f64],
        axes: &[usize],
        method: QuantileMethod,
    ) -> Result<(Statistics, Vec<Place>, Shape)> {
        self.check_real("quantile")?;
        if let Some(outside) = q.iter().find(|q| !(0.0..=1.0).contains(*q)) {
            return Err(invalid!("quantile: {outside} is not from 0 to 1"));
        }
        let (lines, shape) = self.checked_lines("quantile", axes)?;
        let len = lines.shape()[1];
        if len == 0 {
            return Err(invalid!("quantile: axes {axes:?} of shape {:?} have no elements", self.shape()));
        }
        let places: Vec<Place> = q.iter().map(|&q| method.place(q, len)).collect();
        let ranks = places.iter().flat_map(|place| place.ranks).chain(q.is_empty().then_some(0));
        Ok((Statistics::of(&lines, ranks)?, places, shape))
    }

    fn checked_lines(&self, operation: &str, axes: &[usize]) -> Result<(Self, Shape)> {
        for (index, &axis) in axes.iter().enumerate() {
            self.axis_len(operation, axis)?;
            if axes[..index].contains(&axis) {
                return Err(invalid!("{operation}: axis {axis} is named twice"));
            }
        }
        // The order within a line does not matter, and the one in memory may need no copy.
        let axes: Shape = self.view.memory_order().into_iter().filter(|axis| axes.contains(axis)).collect();
        self.as_lines(&axes)
    }
}
