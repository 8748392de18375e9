//! The distinct elements of a tensor, or its distinct slices along an axis.

use super::refuse_in_a_graph;
use super::tally::Binned;
use crate::{DType, Expr, Result, Tensor};

/// What [`Tensor::unique_with`] compares, and what it gives besides the values.
#[derive(Clone, Copy, Debug, Default)]
pub struct Unique {
    axis: Option<usize>,
    separates_nans: bool,
    indices: bool,
    inverse: bool,
    counts: bool,
}

impl Unique {
    /// Compares whole slices along `axis`, and not elements. A slice that has a NaN equals no other.
    #[must_use]
    pub fn along(self, axis: usize) -> Self {
        Self { axis: Some(axis), ..self }
    }

    /// Takes each NaN for a value of its own.
    #[must_use]
    pub fn with_separate_nans(self) -> Self {
        Self { separates_nans: true, ..self }
    }

    /// Asks for [`Distinct::indices`].
    #[must_use]
    pub fn with_indices(self) -> Self {
        Self { indices: true, ..self }
    }

    /// Asks for [`Distinct::inverse`].
    #[must_use]
    pub fn with_inverse(self) -> Self {
        Self { inverse: true, ..self }
    }

    /// Asks for [`Distinct::counts`].
    #[must_use]
    pub fn with_counts(self) -> Self {
        Self { counts: true, ..self }
    }
}

/// The result of [`Tensor::unique_with`]. All but the values are i64, and are there only if they were asked for.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Distinct {
    /// In ascending order.
    pub values: Tensor,
    /// Where each value first occurs, in row-major order or along the axis.
    pub indices: Option<Tensor>,
    /// Which of the values each element is, in the tensor's shape, or which each slice is.
    pub inverse: Option<Tensor>,
    /// How often each value occurs.
    pub counts: Option<Tensor>,
}

impl Tensor {
    /// The distinct elements, as a vector in ascending order. All NaNs count as one. It waits for the device, to learn how many
    /// there are.
    pub fn unique(&self) -> Result<Self> {
        Ok(self.unique_with(Unique::default())?.values)
    }

    /// As [`Tensor::unique`], with options.
    ///
    /// ```
    /// # use ironwarp::{Device, Tensor, Unique};
    /// let x = Tensor::from_slice(&[7, 2, 7, 7], [4], &Device::best())?;
    /// let distinct = x.unique_with(Unique::default().with_counts())?;
    /// assert_eq!(distinct.values.to_vec::<i32>()?, [2, 7]);
    /// assert_eq!(distinct.counts.expect("they were asked for").to_vec::<i64>()?, [1, 3]);
    /// # Ok::<(), ironwarp::Error>(())
    /// ```
    pub fn unique_with(&self, options: Unique) -> Result<Distinct> {
        refuse_in_a_graph("unique")?;
        if let Some(axis) = options.axis {
            return self.unique_slices(axis, options);
        }
        let mut distinct = self.flattened()?.unique_elements(options)?;
        distinct.inverse = distinct.inverse.map(|inverse| inverse.reshape(self.shape())).transpose()?;
        Ok(distinct)
    }

    /// Of a contiguous vector.
    fn unique_elements(&self, options: Unique) -> Result<Distinct> {
        if self.is_empty() {
            let none = || Self::zeros([0], DType::I64, &self.device);
            return Ok(Distinct {
                values: self.copy()?,
                indices: options.indices.then(none).transpose()?,
                inverse: options.inverse.then(none).transpose()?,
                counts: options.counts.then(none).transpose()?,
            });
        }
        if !options.indices
            && let Some((lowest, span)) = self.narrow_span()?
        {
            return self.unique_by_counting(lowest, span, options);
        }
        let order = (options.indices || options.inverse).then(|| self.argsort(0)).transpose()?;
        let sorted = match &order {
            Some(order) => self.picked(order, 0)?,
            None => self.sort(0)?,
        };

        let earlier = sorted.slice(0, ..self.len() - 1)?;
        let later = sorted.slice(0, 1..)?;
        let mut differs = later.not_equal(&earlier);
        if self.dtype().is_inexact() && !options.separates_nans {
            // NaNs come last, so whatever follows one is another.
            differs &= !earlier.is_nan();
        }
        let starts_a_run = Self::row_major(self.shape(), DType::Bool, &self.device)?;
        starts_a_run.slice(0, ..1)?.assign(true)?;
        starts_a_run.slice(0, 1..)?.assign(differs)?;
        // Values of 8 bytes are often all distinct, and finding that out takes less time than listing their places does.
        let wants_only_values = order.is_none() && !options.counts;
        if wants_only_values && self.dtype().size() >= 8 && starts_a_run.all(..)?.item_as::<bool>()? {
            return Ok(Distinct { values: sorted, indices: None, inverse: None, counts: None });
        }
        runs_of(sorted, &starts_a_run, order.as_ref(), options)
    }

    /// The lowest of many integers, and how many values there are from it to the highest, if a count for each fits the cache.
    fn narrow_span(&self) -> Result<Option<(i128, usize)>> {
        const MANY: usize = 1 << 14;
        const MAX_SPAN: usize = 1 << 21;
        if self.dtype().is_inexact() || self.len() < MANY {
            return Ok(None);
        }
        let span_of = |x: &Self| -> Result<_> {
            let [lowest, highest] = x.integer_extremes()?;
            let span = highest - lowest + 1;
            Ok((span <= MAX_SPAN.min(self.len()) as i128).then_some((lowest, span as usize)))
        };
        // If a few of the elements are far apart, there is no need to read them all.
        let few = self.slice_step(0, .., (self.len() / 64) as isize)?;
        if span_of(&few)?.is_none() { Ok(None) } else { span_of(self) }
    }

    fn unique_by_counting(&self, lowest: i128, span: usize, options: Unique) -> Result<Distinct> {
        // A u64 wraps to an i64, and back.
        let lowest = lowest as i64;
        let counts = Binned::by_index(self, lowest, span)?.counts()?;
        let present = counts.flat_nonzero()?;
        let values = (&present + lowest).cast(self.dtype()).eval()?;
        let mut distinct = Distinct { values, indices: None, inverse: None, counts: None };
        if options.inverse {
            let through = counts.greater(0).cumsum(0)?;
            let inverse = through.taken(self, 0, |value| value.cast(DType::I64) - lowest)? - 1;
            distinct.inverse = Some(inverse.eval()?);
        }
        if options.counts {
            distinct.counts = Some(counts.picked(&present, 0)?);
        }
        Ok(distinct)
    }

    fn unique_slices(&self, axis: usize, options: Unique) -> Result<Distinct> {
        let len = self.axis_len("unique", axis)?;
        let others = (0..self.ndim()).filter(|&other| other != axis);
        let axis_first: Vec<usize> = [axis].into_iter().chain(others).collect();
        let rows = self.permute(axis_first)?.reshape([len, self.len() / len.max(1)])?;
        // Of a vector the slices are the elements, whose NaNs follow the option.
        let mut keys = if self.ndim() == 1 { self.contiguous()? } else { rows.row_ranks()? };
        if self.ndim() > 1 && self.dtype().is_inexact() {
            // A row with a NaN gets a key of its own, next to those of its rank.
            let own = rows.is_nan().any(1)?.where_(Expr::positions([len], &self.device), 0);
            keys = (keys * len as i64 + own).eval()?;
        }
        let distinct = keys.unique_elements(options.with_indices())?;
        let indices = distinct.indices.as_ref().expect("they were asked for");
        let values = self.picked(indices, axis)?;
        Ok(Distinct { values, indices: distinct.indices.filter(|_| options.indices), ..distinct })
    }

    /// An i64 for each row of a matrix, below the number of rows, that orders them as a dictionary would. Each round ranks pairs
    /// of neighbouring columns as one, so the sorts are few, and each is half the size of the last.
    fn row_ranks(&self) -> Result<Self> {
        let rows = self.shape()[0];
        if self.is_empty() {
            return Self::zeros([rows], DType::I64, &self.device);
        }
        let mut ranks = self.ranks_in_columns()?;
        while let columns @ 2.. = ranks.shape()[1] {
            let pairs = (ranks.slice_step(1, .., 2)? * rows as i64).eval()?;
            let complete = pairs.slice(1, ..columns / 2)?;
            complete.assign(&complete + ranks.slice_step(1, 1.., 2)?)?;
            ranks = pairs.ranks_in_columns()?;
        }
        ranks.flattened()
    }

    /// For each element of a matrix, how many distinct values of its column come before it. NaNs are equal.
    fn ranks_in_columns(&self) -> Result<Self> {
        let order = self.argsort(0)?;
        let sorted = self.taken_along(&order, 0)?.eval()?;
        let earlier = sorted.slice(0, ..self.shape()[0] - 1)?;
        let later = sorted.slice(0, 1..)?;
        let differ = |a: Expr, b: Expr| a.clone().not_equal(&b) & !(a.is_nan() & b.is_nan());
        let steps = Self::zeros(self.shape(), DType::Bool, &self.device)?;
        steps.slice(0, 1..)?.assign(differ(earlier.real(), later.real()) | differ(earlier.imag(), later.imag()))?;
        let ranks = Self::row_major(self.shape(), DType::I64, &self.device)?;
        ranks.put_along_axis(&order, steps.cumsum(0)?, 0)?;
        Ok(ranks)
    }
}

/// Describes the runs of equal elements in a `sorted` vector. `order` says where each came from, if the options need that.
fn runs_of(sorted: Tensor, starts_a_run: &Tensor, order: Option<&Tensor>, options: Unique) -> Result<Distinct> {
    let len = sorted.len();
    let device = &starts_a_run.device;
    let starts = starts_a_run.flat_nonzero()?;
    let runs = starts.len();
    let values = if runs == len { sorted } else { sorted.picked(&starts, 0)? };
    let mut distinct = Distinct { values, indices: None, inverse: None, counts: None };
    if let Some(order) = order.filter(|_| options.indices) {
        distinct.indices = Some(order.picked(&starts, 0)?.noted_below(len));
    }
    if let Some(order) = order.filter(|_| options.inverse) {
        let inverse = Tensor::row_major(&[len], DType::I64, device)?;
        inverse.put_along_axis(order, starts_a_run.cumsum(0)? - 1, 0)?;
        distinct.inverse = Some(inverse.noted_below(runs));
    }
    if options.counts {
        let counts = Tensor::row_major(&[runs], DType::I64, device)?;
        counts.slice(0, ..runs - 1)?.assign(starts.slice(0, 1..)? - starts.slice(0, ..runs - 1)?)?;
        counts.slice(0, runs - 1..)?.assign(len as i64 - starts.slice(0, runs - 1..)?)?;
        distinct.counts = Some(counts);
    }
    Ok(distinct)
}
