//! Borders around a tensor.

use super::Tensor;
use crate::error::invalid;
use crate::plan::layout::Shape;
use crate::{Axes, DType, Expr, Result};

/// What [`Tensor::pad`] fills the borders with. A list has a pair for each axis, or one for all: for the border before the
/// elements, and for that after them.
#[derive(Clone)]
#[non_exhaustive]
pub enum Padding {
    /// These numbers.
    Constant(Vec<[Expr; 2]>),
    /// The nearest element: `1 2 3 | 3 3`.
    Edge,
    /// The elements from the other end on: `1 2 3 | 1 2`.
    Wrap,
    /// The mirror image about the last element: `1 2 3 | 2 1`.
    Reflect,
    /// The mirror image about the boundary: `1 2 3 | 3 2`.
    Symmetric,
    /// As [`Self::Reflect`], but also turned over about the last element's value: `1 2 3 | 4 5`.
    OddReflect,
    /// As [`Self::Symmetric`], likewise: `1 2 3 | 3 4`.
    OddSymmetric,
    /// Even steps from the nearest element to these numbers. Integers are rounded down.
    LinearRamp(Vec<[Expr; 2]>),
    /// The largest of up to so many of the nearest elements.
    Maximum(Vec<[usize; 2]>),
    /// The smallest of them.
    Minimum(Vec<[usize; 2]>),
    /// Their mean. Integers are rounded to the nearest.
    Mean(Vec<[usize; 2]>),
    /// Their median, likewise.
    Median(Vec<[usize; 2]>),
}

/// The lines along one axis, from the far end of the elements out through one of the two borders.
struct Outward {
    lines: Tensor,
    axis: usize,
    /// 0 for the border before the elements, and 1 for that after them.
    side: usize,
    /// Where the border starts.
    len: usize,
}

/// The pair for `axis`, from a list that has one for each of `rank` axes or one for all.
fn pair_for<T>(pairs: &[[T; 2]], axis: usize, rank: usize) -> Result<&[T; 2]> {
    match pairs {
        [only] => Ok(only),
        _ if pairs.len() == rank => Ok(&pairs[axis]),
        _ => Err(invalid!("pad: there are {} pairs for {rank} axes; give one for each, or one for all", pairs.len())),
    }
}

impl Tensor {
    /// A row-major copy with borders. `widths` has a pair for each axis, or one for all: the elements to add before, and after.
    /// The axes are padded in order, so a corner follows from the borders of the earlier axes.
    ///
    /// ```
    /// # use ironwarp::{Device, Padding, Tensor};
    /// let x = Tensor::from_slice(&[1, 2, 3], [3], &Device::best())?;
    /// assert_eq!(x.pad(&[[1, 2]], &Padding::Reflect)?.to_vec::<i32>()?, [2, 1, 2, 3, 2, 1]);
    /// # Ok::<(), ironwarp::Error>(())
    /// ```
    pub fn pad(&self, widths: &[[usize; 2]], padding: &Padding) -> Result<Self> {
        let rank = self.ndim();
        let widths = (0..rank).map(|axis| pair_for(widths, axis, rank).copied()).collect::<Result<Vec<_>>>()?;
        let padded_len =
            |(&len, [before, after]): (&usize, &[usize; 2])| len.saturating_add(*before).saturating_add(*after);
        let shape: Shape = self.shape().iter().zip(&widths).map(padded_len).collect();
        let result = Self::row_major(&shape, self.dtype(), &self.device).map_err(|error| error.during("pad"))?;
        let without_borders_from = |first_axis: usize| {
            (first_axis..rank)
                .try_fold(result.clone(), |view, axis| view.slice(axis, widths[axis][0]..shape[axis] - widths[axis][1]))
        };
        without_borders_from(0)?.assign(self)?;

        for (axis, &[before, after]) in widths.iter().enumerate() {
            let len = self.shape()[axis];
            if len == 0 && before + after > 0 && !matches!(padding, Padding::Constant(_)) {
                return Err(invalid!(
                    "pad: axis {axis} of shape {:?} is empty, so only a constant can extend it",
                    self.shape()
                ));
            }
            let region = without_borders_from(axis + 1)?;
            let sides = [region.slice(axis, ..before + len)?.flip(axis)?, region.slice(axis, before..)?];
            for (side, lines) in sides.into_iter().enumerate() {
                if !lines.is_empty() && widths[axis][side] > 0 {
                    Outward { lines, axis, side, len }.fill(padding).map_err(|error| error.during("pad"))?;
                }
            }
        }
        Ok(result)
    }
}

impl Outward {
    fn part(&self, range: std::ops::Range<usize>) -> Result<Tensor> {
        self.lines.slice(self.axis, range)
    }

    fn full_len(&self) -> usize {
        self.lines.shape()[self.axis]
    }

    fn own<'a, T>(&self, pairs: &'a [[T; 2]]) -> Result<&'a T> {
        Ok(&pair_for(pairs, self.axis, self.lines.ndim())?[self.side])
    }

    fn fill(&self, padding: &Padding) -> Result<()> {
        let border = self.part(self.len..self.full_len())?;
        let keep = || Axes::from(self.axis).keep();
        let nearest = |counts: &[[usize; 2]]| self.part(self.len.saturating_sub(*self.own(counts)?)..self.len);
        let rounded = |mean: Tensor| if border.dtype().is_integer() { mean.round() } else { mean.into() };
        let values: Expr = match padding {
            Padding::Constant(values) => self.own(values)?.clone(),
            Padding::Edge => self.part(self.len - 1..self.len)?.into(),
            Padding::Reflect | Padding::OddReflect if self.len == 1 => self.part(0..1)?.into(),
            Padding::LinearRamp(ends) => self.ramp(self.own(ends)?)?,
            Padding::Maximum(counts) => nearest(counts)?.max(keep())?.into(),
            Padding::Minimum(counts) => nearest(counts)?.min(keep())?.into(),
            Padding::Mean(counts) => rounded(nearest(counts)?.mean(keep())?),
            Padding::Median(counts) => rounded(nearest(counts)?.median([self.axis])?.insert_axis(self.axis)?),
            Padding::Wrap | Padding::Reflect | Padding::Symmetric | Padding::OddReflect | Padding::OddSymmetric => {
                return self.continue_pattern(padding);
            }
        };
        border.assign(values)
    }

    /// Repeats or mirrors all that is filled so far, which doubles it, until the border is full.
    fn continue_pattern(&self, padding: &Padding) -> Result<()> {
        let skipped = usize::from(matches!(padding, Padding::Reflect | Padding::OddReflect));
        let mut filled = self.len;
        while filled < self.full_len() {
            let count = (filled - skipped).min(self.full_len() - filled);
            let mirrored = self.part(filled - skipped - count..filled - skipped)?.flip(self.axis)?;
            let values = match padding {
                Padding::Wrap => self.part(0..count)?.into(),
                Padding::OddReflect | Padding::OddSymmetric => self.part(filled - 1..filled)? * 2 - mirrored,
                _ => mirrored.into(),
            };
            self.part(filled..filled + count)?.assign(values)?;
            filled += count;
        }
        Ok(())
    }

    /// The steps are taken from the outer end, and rounded as NumPy's `linspace` does, which shows where integers are rounded down.
    fn ramp(&self, end: &Expr) -> Result<Expr> {
        let dtype = self.lines.dtype();
        let width = self.full_len() - self.len;
        let mut shape = vec![1; self.lines.ndim() - self.axis];
        shape[0] = width;
        let steps = width as i64 - 1 - Expr::positions(shape, self.lines.device());
        let end = end.clone().cast(if dtype.is_complex() { DType::Complex128 } else { DType::F64 });
        let rise = self.part(self.len - 1..self.len)? - &end;
        let has_a_level_line = rise.clone().equal(0).any(..)?;
        let values = has_a_level_line.where_(&steps / width as f64 * &rise, steps * (rise / width as f64)) + end;
        Ok(if dtype.is_integer() { values.floor() } else { values })
    }
}
