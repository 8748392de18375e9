//! NumPy's indexing, for reading and writing.
//!
//! A key is resolved in two steps. Its integers, slices and new axes give a view. Its arrays and masks then give a
//! [`Selection`] from that view, which a gather reads or a scatter writes.

mod accumulate;
mod check;
mod gather;
mod gradient;
mod key;
mod last_mask;
mod nonzero;
mod resolve;
mod scatter;
mod selection;

use std::fmt;

pub use key::Index;
pub(crate) use last_mask::forget_last_mask;

use self::selection::Selection;
use super::axis::{self, Position};
use super::{Expr, Tensor};
use crate::error::{Argument, invalid};
use crate::{Error, Result};

pub(super) fn out_of_range(operation: &str, index: impl fmt::Display, axis: usize, shape: &[usize]) -> Error {
    invalid!("{operation}: index {index} is not within axis {axis} of shape {shape:?}").about(Argument::Index)
}

impl Tensor {
    /// `x[key]`, by NumPy's rules. [`key!`](crate::key) writes a key.
    ///
    /// A key of integers, slices, new axes and an ellipsis gives a view. A key with an array of integers or a mask gives a
    /// copy. That waits for the device, to check the indices or to count the mask.
    ///
    /// ```
    /// # use ironwarp::{DType, Device, Tensor, key};
    /// let device = Device::best();
    /// let x = Tensor::arange(0.0, 12.0, 1.0, DType::I32, &device)?.reshape([3, 4])?;
    /// assert_eq!(x.index(&key![-1, 1..])?.to_vec::<i32>()?, [9, 10, 11]);
    /// let rows = Tensor::from_slice(&[2, 0], [2], &device)?;
    /// assert_eq!(x.index(&key![&rows, ..2])?.to_vec::<i32>()?, [8, 9, 0, 1]);
    /// assert_eq!(x.index(&key![x.greater(9).eval()?])?.to_vec::<i32>()?, [10, 11]);
    /// # Ok::<(), ironwarp::Error>(())
    /// ```
    pub fn index(&self, key: &[Index]) -> Result<Self> {
        let resolved = self.resolve("index", key)?;
        if resolved.is_view() { Ok(resolved.view) } else { resolved.select()?.gather() }
    }

    /// As [`Self::index`], but a gather may be left [pending](super::deferral).
    pub(super) fn index_later(&self, key: &[Index]) -> Result<Self> {
        let resolved = self.resolve("index", key)?;
        if resolved.is_view() { Ok(resolved.view) } else { resolved.select()?.gather_later() }
    }

    /// A copy with the elements moved on by one of `shifts` along each axis. It may be left [pending](super::deferral).
    pub(super) fn roll_later(&self, shifts: &[usize]) -> Result<Self> {
        let are_within = shifts.iter().zip(self.shape()).all(|(shift, len)| shift < len);
        if shifts.len() != self.ndim() || !are_within || shifts.iter().all(|&shift| shift == 0) {
            return Err(invalid!("roll: shifts {shifts:?} are all zero, or not within shape {:?}", self.shape()));
        }
        Selection::of_shifts(self, shifts).gather_later()
    }

    /// `x[key] = value`, by NumPy's rules. The value is broadcast and cast as for [`Tensor::assign`].
    ///
    /// Where indices repeat, the last value wins. If one is out of range, that is an error and nothing is written. The time
    /// follows the number of indices, not the size of this tensor.
    ///
    /// ```
    /// # use ironwarp::{DType, Device, Tensor, key};
    /// let device = Device::best();
    /// let x = Tensor::zeros([4], DType::I32, &device)?;
    /// let indices = Tensor::from_slice(&[1, -1, 1], [3], &device)?;
    /// x.assign_at(&key![indices], Tensor::from_slice(&[10, 20, 30], [3], &device)?)?;
    /// assert_eq!(x.to_vec::<i32>()?, [0, 30, 0, 20]);
    /// # Ok::<(), ironwarp::Error>(())
    /// ```
    pub fn assign_at(&self, key: &[Index], value: impl Into<Expr>) -> Result<()> {
        let resolved = self.resolve("assign_at", key)?;
        let value = value.into();
        if resolved.is_view() {
            let value = value.without_spare_axes("assign_at", resolved.view.ndim(), &self.device)?;
            let view = &resolved.view;
            return if view.ndim() == 0 { view.assign_element(value) } else { view.assign(value) };
        }
        match resolved.as_where(&value)? {
            Some(mask) => resolved.view.assign_where(mask, value),
            None => resolved.select()?.scatter(value),
        }
    }

    /// Adds `value` to `x[key]`, once for each time that an index occurs: NumPy's `add.at`. The value must not be of a higher
    /// kind than this dtype, and an index out of range writes nothing.
    ///
    /// A device gives the same bits each time. The CPU adds floats in order. A GPU sums those of one element as a tree.
    ///
    /// ```
    /// # use ironwarp::{DType, Device, Tensor, key};
    /// let device = Device::best();
    /// let counts = Tensor::zeros([3], DType::I32, &device)?;
    /// counts.add_at(&key![Tensor::from_slice(&[2, 0, 2], [3], &device)?], 1)?;
    /// assert_eq!(counts.to_vec::<i32>()?, [1, 0, 2]);
    /// # Ok::<(), ironwarp::Error>(())
    /// ```
    pub fn add_at(&self, key: &[Index], value: impl Into<Expr>) -> Result<()> {
        let resolved = self.resolve("add_at", key)?;
        let value = value.into().of_same_kind("add_at", self.dtype())?.fitting(self.dtype()).cast(self.dtype());
        if resolved.is_view() {
            let view = resolved.view;
            return view.assign(&view + value.without_spare_axes("add_at", view.ndim(), &self.device)?);
        }
        resolved.select()?.accumulate(value)
    }

    /// The elements at `indices` along `axis`, whose place the axes of `indices` take. A negative index counts from the
    /// end. It waits for the device, to check that all are in range.
    pub fn take(&self, indices: &Self, axis: usize) -> Result<Self> {
        Selection::of_axis("take", self, indices, axis)?.gather()
    }

    /// The elements that `indices` pick from each line along `axis`, as the result of [`Tensor::argsort`] does. `indices` has
    /// as many axes as this tensor, and the other axes broadcast.
    pub fn take_along_axis(&self, indices: &Self, axis: impl Position) -> Result<Self> {
        let axis = axis::resolve("take_along_axis", self.shape(), axis)?;
        Selection::of_lines("take_along_axis", self, indices, axis)?.gather()
    }

    /// Writes `value` to the elements that [`Tensor::take_along_axis`] would read, as [`Tensor::assign_at`] does.
    pub fn put_along_axis(&self, indices: &Self, value: impl Into<Expr>, axis: impl Position) -> Result<()> {
        let axis = axis::resolve("put_along_axis", self.shape(), axis)?;
        Selection::of_lines("put_along_axis", self, indices, axis)?.scatter(value.into())
    }

    /// As [`Self::take`], at a function of `indices`, but unevaluated and unchecked: an index out of range reads index 0.
    pub(crate) fn taken(&self, indices: &Self, axis: usize, function: impl FnOnce(Expr) -> Expr) -> Result<Expr> {
        let mut selection = Selection::of_axis("take", self, indices, axis)?;
        selection.picks[0].indices = function(selection.picks[0].indices.clone());
        selection.elements(&selection.lookup())
    }

    /// The elements of this vector at `indices`, which have any shape. It is unevaluated and unchecked, as [`Self::taken`] is.
    fn elements_at(&self, indices: Expr) -> Result<Expr> {
        let selection = Selection::of_vector(self, indices);
        selection.elements(&selection.lookup())
    }

    /// As [`Self::take_along_axis`], but unevaluated and unchecked.
    pub(crate) fn taken_along(&self, indices: &Self, axis: usize) -> Result<Expr> {
        let selection = Selection::of_lines("take_along_axis", self, indices, axis)?;
        selection.elements(&selection.lookup())
    }
}
