//! Histograms. The edges are rounded as NumPy's are, and they alone decide a value's bin, so the counts are NumPy's too.

use ironwarp_gpu::kernels::ordering::bins::Edges;

use super::tally::{Binned, MAX_BINS};
use crate::error::invalid;
use crate::plan::layout::Shape;
use crate::{DType, Device, Expr, Result, Tensor, result_type};

/// The bins of a histogram along one axis. Each includes its lower edge, and the last its upper edge too.
#[derive(Clone)]
#[non_exhaustive]
pub enum Bins {
    /// So many of one width, from the smallest value to the largest. It waits for the device, to learn those.
    Spanning(usize),
    /// So many of one width, between two numbers.
    Between(usize, [Expr; 2]),
    /// Those between neighbours in a vector that does not descend. It waits for the device, to check that.
    Edges(Tensor),
}

impl Bins {
    /// `count` bins of one width from `low` to `high`, which are numbers.
    pub fn between(count: usize, low: impl Into<Expr>, high: impl Into<Expr>) -> Self {
        Self::Between(count, [low.into(), high.into()])
    }
}

/// The result of [`Tensor::histogram`] and [`Tensor::joint_histogram`].
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Histogram {
    /// The i64 number of values in each bin, or the sum of their weights.
    pub counts: Tensor,
    /// The edges along each axis of the counts.
    pub edges: Vec<Tensor>,
}

impl Histogram {
    /// The counts, scaled so that their integral over the bins is 1.
    pub fn density(&self) -> Result<Tensor> {
        let mut density = Expr::from(&self.counts);
        for (axis, edges) in self.edges.iter().enumerate() {
            let bins = self.counts.shape()[axis];
            let mut shape = vec![1; self.edges.len() - axis];
            shape[0] = bins;
            let side = |start: usize| edges.slice(0, start..start + bins)?.reshape(&shape);
            density /= (side(1)? - side(0)?).cast(DType::F64);
        }
        (density / self.counts.sum(..)?).eval()
    }
}

/// Bins of one width.
struct Even {
    count: usize,
    /// Numbers, which are plain unless they came with a dtype.
    ends: [Expr; 2],
}

/// The distance from 1 to the next value of a float dtype, and from 0 to the next.
fn spacings(dtype: DType) -> [f64; 2] {
    match dtype {
        DType::F16 => [half::f16::EPSILON, half::f16::MIN_POSITIVE_SUBNORMAL].map(f64::from),
        DType::BF16 => [half::bf16::EPSILON, half::bf16::MIN_POSITIVE_SUBNORMAL].map(f64::from),
        DType::F32 => [f32::EPSILON, f32::from_bits(1)].map(f64::from),
        _ => [f64::EPSILON, f64::from_bits(1)],
    }
}

/// With this margin a guess is tried, but never trusted.
const UNTRUSTED: f64 = 0.5;

impl Even {
    fn new(values: &Tensor, count: usize, ends: Option<&[Expr; 2]>) -> Result<Self> {
        if !(1..=MAX_BINS).contains(&count) {
            return Err(invalid!("histogram: the number of bins is {count}, and must be from 1 to 2³¹"));
        }
        let ends = match ends {
            Some(ends) => ends.clone(),
            None if values.is_empty() => [0, 1].map(Expr::from),
            None => values.extremes()?.map(|end| Expr::from(end).cast(values.dtype())),
        };
        let ends = ends.map(|end| end * 1.0);
        let [Some(low), Some(high)] = ends.each_ref().map(Expr::as_number) else {
            return Err(invalid!("histogram: the ends of the range must be real numbers"));
        };
        if !(low.is_finite() && high.is_finite() && low <= high) {
            return Err(invalid!("histogram: the range from {low} to {high} is not finite, or descends"));
        }
        let ends = if low == high { [&ends[0] - 0.5, &ends[1] + 0.5] } else { ends };
        Ok(Self { count, ends })
    }

    /// The dtype that the edges are computed in.
    fn working_dtype(&self) -> DType {
        (&self.ends[0] + &self.ends[1]).dtype()
    }

    fn edges(&self, dtype: DType, device: &Device) -> Result<Tensor> {
        let working = self.working_dtype();
        let [low, high] = self.ends.clone().map(|end| end.cast(working));
        let step = (&high - &low) / self.count as f64;
        let positions = Expr::positions([self.count + 1], device);
        let edges = positions.clone().cast(working) * step + low;
        positions.equal(self.count as i64).where_(high, edges).cast(dtype).eval()
    }

    /// How to guess a value's bin among edges of `dtype`. The margin covers the roundings of the edges and of the guess.
    fn guess(&self, dtype: DType) -> Edges {
        let [low, high] = self.ends.each_ref().map(|end| end.as_number().expect("the ends are numbers"));
        let width = high - low;
        let bins_per_unit = self.count as f64 / width;
        let error = |dtype: DType| {
            let [relative, absolute] = spacings(dtype);
            4.0 * (relative * (width + low.abs().max(high.abs())) + absolute * self.count as f64)
        };
        let margin = error(dtype).max(error(self.working_dtype())) * bins_per_unit;
        // The edges or the guess may overflow, or be subnormal, at the ends of the narrower dtype's range.
        let is_moderate = [dtype, self.working_dtype()].into_iter().all(|dtype| {
            let is_normal = |x: f64| Expr::from(x).cast(dtype.accumulator()).as_number().is_some_and(f64::is_normal);
            let reach = Expr::from(2.0 * (low.abs() + high.abs())).cast(dtype).as_number();
            reach.is_some_and(f64::is_finite) && is_normal(bins_per_unit) && bins_per_unit > 1e-36
        });
        Edges::guessing(bins_per_unit, if is_moderate { margin.min(UNTRUSTED) } else { UNTRUSTED })
    }
}

impl Bins {
    /// It is `None` if the edges are given.
    fn even(&self, values: &Tensor) -> Result<Option<Even>> {
        values.check_real("histogram")?;
        match self {
            Self::Spanning(count) => Even::new(values, *count, None).map(Some),
            Self::Between(count, ends) => Even::new(values, *count, Some(ends)).map(Some),
            Self::Edges(_) => Ok(None),
        }
    }

    /// The edges that were given, after checking them.
    fn given(&self, values: &Tensor) -> Result<Tensor> {
        let Self::Edges(edges) = self else { unreachable!("bins that are not even have edges") };
        values.check_device("histogram", edges)?;
        edges.check_real("histogram")?;
        edges.check_vector("histogram", "the edges")?;
        let Some(last) = edges.len().checked_sub(1) else {
            return Err(invalid!("histogram: there are no edges"));
        };
        if !edges.slice(0, ..last)?.less_equal(edges.slice(0, 1..)?).all(..)?.item_as::<bool>()? {
            return Err(invalid!("histogram: the edges must increase monotonically"));
        }
        Ok(edges.clone())
    }
}

impl Tensor {
    /// The edges that [`Tensor::histogram`] uses for these values.
    pub fn histogram_edges(&self, bins: &Bins) -> Result<Self> {
        match bins.even(self)? {
            Some(even) => Ok(self.even_edges(&even)?.0),
            None => bins.given(self),
        }
    }

    fn even_edges(&self, even: &Even) -> Result<(Self, Edges)> {
        let dtype = (self + &even.ends[0] + &even.ends[1]).dtype();
        let edges = even.edges(dtype, &self.device)?;
        let guess = even.guess(dtype);
        // With a smaller margin, no rounding can have made two edges meet.
        if guess.margin() >= UNTRUSTED
            && !edges.slice(0, ..even.count)?.less(edges.slice(0, 1..)?).all(..)?.item_as::<bool>()?
        {
            return Err(invalid!(
                "histogram: too many bins for the range: {dtype} has no {} distinct edges there",
                edges.len()
            ));
        }
        Ok((edges, guess))
    }

    /// How many elements fall in each bin. With `weights`, which have this shape, it is the sum of theirs, in the weights' dtype.
    /// Elements outside the bins, and NaNs, are left out.
    ///
    /// ```
    /// # use ironwarp::{Bins, Device, Tensor};
    /// let x = Tensor::from_slice(&[0.5, 1.0, 2.0, 9.0], [4], &Device::best())?;
    /// let histogram = x.histogram(&Bins::between(2, 0, 2), None)?;
    /// assert_eq!(histogram.counts.to_vec::<i64>()?, [1, 2]);
    /// assert_eq!(histogram.edges[0].to_vec::<f64>()?, [0.0, 1.0, 2.0]);
    /// # Ok::<(), ironwarp::Error>(())
    /// ```
    pub fn histogram(&self, bins: &Bins, weights: Option<&Self>) -> Result<Histogram> {
        self.check_weights("histogram", weights)?;
        let (binned, edges) = match bins.even(self)? {
            Some(even) => {
                let (edges, guess) = self.even_edges(&even)?;
                (Binned::by_edges(self, &edges, edges.dtype(), guess)?, edges)
            }
            None => {
                let edges = bins.given(self)?;
                (self.binned_by(&edges)?, edges)
            }
        };
        let counts = match weights {
            None => binned.counts()?,
            Some(weights) if weights.dtype().is_inexact() => binned.sums(weights)?.to_dtype(weights.dtype())?,
            // Sums of integers wrap, where a cast from f64 would saturate.
            Some(weights) => binned.sums(weights)?.cast(DType::I64).cast(weights.dtype()).eval()?,
        };
        Ok(Histogram { counts, edges: vec![edges] })
    }

    /// For edges that a caller gave, and that have been checked.
    fn binned_by(&self, edges: &Self) -> Result<Binned> {
        let bins = edges.len() - 1;
        if bins > MAX_BINS {
            return Err(invalid!("histogram: there are {bins} bins, and the limit is 2³¹"));
        }
        let low = edges.select(0, 0)?.item()?;
        let high = edges.select(0, bins)?.item()?;
        let common = result_type([self.dtype(), edges.dtype()]);
        let would_be_rounded = !common.is_float() && low.abs().max(high.abs()) >= 1.0 / f64::EPSILON;
        if would_be_rounded {
            return Binned::by_index(&self.bins_between(edges)?.eval()?, 0, bins);
        }
        // Given edges are often evenly spaced too, so a guess is worth trying if there is one.
        let bins_per_unit = bins as f64 / (high - low);
        let guess = Edges::guessing(bins_per_unit, if bins_per_unit.is_normal() { UNTRUSTED } else { 1.0 });
        Binned::by_edges(self, edges, if common.is_float() { common } else { DType::F64 }, guess)
    }

    /// The histogram of points that have a vector of `coordinates` for each axis, with `bins` for each: NumPy's `histogramdd`.
    /// Sums of `weights` are f64.
    pub fn joint_histogram(coordinates: &[Self], bins: &[Bins], weights: Option<&Self>) -> Result<Histogram> {
        let Some(first) = coordinates.first().filter(|_| coordinates.len() == bins.len()) else {
            let counts = format!("{} coordinates, and bins for {}", coordinates.len(), bins.len());
            return Err(invalid!("histogram: the points have {counts}; they need as many, and at least one"));
        };
        first.check_weights("histogram", weights)?;
        weights.map_or(Ok(()), |weights| weights.check_real("histogram"))?;
        let mut all_edges = Vec::new();
        for (values, bins) in coordinates.iter().zip(bins) {
            first.check_device("histogram", values)?;
            if values.shape() != first.shape() {
                return Err(invalid!(
                    "histogram: the coordinates have shapes {:?} and {:?}",
                    first.shape(),
                    values.shape()
                ));
            }
            all_edges.push(match bins.even(values)? {
                Some(even) => even.edges(even.working_dtype(), &values.device)?,
                None => bins.given(values)?,
            });
        }
        let shape: Shape = all_edges.iter().map(|edges| edges.len() - 1).collect();
        let total = shape.iter().try_fold(1usize, |total, &len| total.checked_mul(len));
        let Some(total) = total.filter(|&total| total <= MAX_BINS) else {
            return Err(invalid!("histogram: there are {shape:?} bins, and the limit is 2³¹ in all"));
        };

        let mut cell = Expr::from(0);
        let mut is_inside = Expr::from(true);
        for ((values, edges), &len) in coordinates.iter().zip(&all_edges).zip(&shape) {
            let bin = values.bins_between(edges)?;
            is_inside &= bin.clone().greater_equal(0) & bin.clone().less(len as i64);
            cell = cell * len as i64 + bin;
        }
        let binned = Binned::by_index(&is_inside.where_(cell, -1).cast(DType::I32).eval()?, 0, total)?;
        let counts = weights.map_or_else(|| binned.counts(), |weights| binned.sums(weights)?.to_dtype(DType::F64))?;
        Ok(Histogram { counts: counts.reshape(shape)?, edges: all_edges })
    }
}
