//! Other ways to see a tensor's elements.

use std::ops::{Bound, RangeBounds};

use super::Tensor;
use crate::Result;
use crate::error::{Argument, invalid};
use crate::plan::layout::{self, Shape, Strides, View};

impl Tensor {
    /// Another view of the same storage. It must reach no element that this one does not.
    pub(crate) fn viewed(&self, change: impl FnOnce(&mut View)) -> Self {
        let mut tensor = self.clone();
        change(&mut tensor.view);
        tensor
    }

    /// A view from the same first element. It must reach no element that this one does not.
    pub(crate) fn with_layout(&self, shape: &[usize], strides: &[isize]) -> Self {
        self.viewed(|view| {
            view.shape = Shape::from_slice(shape);
            view.strides = Strides::from_slice(strides);
        })
    }

    /// The view with the axes in reverse order, as NumPy's `.T`.
    pub fn t(&self) -> Self {
        self.viewed(|view| {
            view.shape.reverse();
            view.strides.reverse();
        })
    }

    /// The view with two axes swapped.
    pub fn transpose(&self, first: usize, second: usize) -> Result<Self> {
        self.axis_len("transpose", first.max(second))?;
        Ok(self.viewed(|view| {
            view.shape.swap(first, second);
            view.strides.swap(first, second);
        }))
    }

    /// The view whose axis `i` is this tensor's axis `axes[i]`.
    pub fn permute(&self, axes: impl AsRef<[usize]>) -> Result<Self> {
        let axes = axes.as_ref();
        if axes.len() != self.ndim() || !(0..axes.len()).all(|axis| axes.contains(&axis)) {
            return Err(invalid!("permute: {axes:?} does not name each axis of shape {:?} once", self.shape()));
        }
        Ok(self.viewed(|view| {
            view.shape = axes.iter().map(|&axis| self.shape()[axis]).collect();
            view.strides = axes.iter().map(|&axis| self.strides()[axis]).collect();
        }))
    }

    /// The view of the indices `range` along `axis`. As in Rust, a range past the end is an error.
    pub fn slice(&self, axis: usize, range: impl RangeBounds<usize>) -> Result<Self> {
        self.slice_step(axis, range, 1)
    }

    /// The view of every `step`-th index of `range` along `axis`. A negative step starts at the range's last index.
    pub fn slice_step(&self, axis: usize, range: impl RangeBounds<usize>, step: isize) -> Result<Self> {
        let len = self.axis_len("slice", axis)?;
        let start = match range.start_bound() {
            Bound::Included(&start) => start,
            Bound::Excluded(&before) => before.saturating_add(1),
            Bound::Unbounded => 0,
        };
        let end = match range.end_bound() {
            Bound::Included(&last) => last.saturating_add(1),
            Bound::Excluded(&end) => end,
            Bound::Unbounded => len,
        };
        if start > end || end > len {
            return Err(invalid!("slice: {start}..{end} is not within axis {axis} of shape {:?}", self.shape()));
        }
        if step == 0 {
            return Err(invalid!("slice: the step is zero"));
        }
        Ok(self.viewed(|view| {
            view.shape[axis] = (end - start).div_ceil(step.unsigned_abs());
            if view.len() > 0 {
                view.advance(if step > 0 { start } else { end - 1 } as isize * view.strides[axis]);
            }
            if view.shape[axis] > 1 {
                view.strides[axis] *= step;
            }
        }))
    }

    /// The view with the indices of `axis` in reverse order.
    pub fn flip(&self, axis: usize) -> Result<Self> {
        self.axis_len("flip", axis)?;
        self.slice_step(axis, .., -1)
    }

    /// The view of a matrix's main diagonal.
    pub fn diagonal(&self) -> Result<Self> {
        if self.ndim() != 2 {
            return Err(invalid!("diagonal: it takes a matrix, not shape {:?}", self.shape()));
        }
        self.diagonals(0)
    }

    /// The view of each diagonal of a stack of matrices, which are the last two axes. It starts `offset` columns to the right
    /// of the main one, or as many rows below it if that is negative.
    pub fn diagonals(&self, offset: isize) -> Result<Self> {
        let Some(rows) = self.ndim().checked_sub(2) else {
            return Err(invalid!("diagonal: it takes a matrix or a stack of them, not shape {:?}", self.shape()));
        };
        let columns = rows + 1;
        let shortened = if offset > 0 { columns } else { rows };
        let rest = self.slice(shortened, self.shape()[shortened].min(offset.unsigned_abs())..)?;
        Ok(rest.viewed(|view| {
            view.shape[rows] = view.shape[rows].min(view.shape[columns]);
            view.strides[rows] = view.strides[rows].wrapping_add(view.strides[columns]);
            view.shape.pop();
            view.strides.pop();
        }))
    }

    /// The view at `indices` of the leading axes, without them. With an index for every axis it is a single element,
    /// which [`Tensor::item`] reads and [`Tensor::assign`] writes.
    pub fn at(&self, indices: impl AsRef<[usize]>) -> Result<Self> {
        let indices = indices.as_ref();
        if indices.len() > self.ndim() || indices.iter().zip(self.shape()).any(|(index, len)| index >= len) {
            return Err(invalid!("at: {indices:?} is not within shape {:?}", self.shape()).about(Argument::Index));
        }
        indices.iter().try_fold(self.clone(), |view, &index| view.select(0, index))
    }

    /// The view at one index of `axis`, without that axis.
    pub fn select(&self, axis: usize, index: usize) -> Result<Self> {
        if index >= self.axis_len("select", axis)? {
            return Err(super::index::out_of_range("select", index, axis, self.shape()));
        }
        Ok(self.slice(axis, index..=index)?.without_axis(axis))
    }

    /// The view with a new axis of length 1 at `axis`.
    pub fn insert_axis(&self, axis: usize) -> Result<Self> {
        if axis > self.ndim() {
            return Err(invalid!("insert_axis: shape {:?} has no place {axis}", self.shape()));
        }
        let tensor = self.viewed(|view| {
            view.shape.insert(axis, 1);
            view.strides.insert(axis, 0);
        });
        layout::checked_bytes(tensor.shape(), tensor.dtype()).map(|_| tensor)
    }

    /// The view with two axes of these `lens` in place of one.
    pub(crate) fn split_axis(&self, axis: usize, lens: [usize; 2]) -> Result<Self> {
        if lens[0].checked_mul(lens[1]) != Some(self.shape()[axis]) {
            return Err(invalid!(
                "axis {axis} of shape {:?} cannot be cut into {} × {}",
                self.shape(),
                lens[0],
                lens[1]
            ));
        }
        Ok(self.insert_axis(axis)?.viewed(|view| {
            view.shape[axis..axis + 2].copy_from_slice(&lens);
            view.strides[axis] = view.strides[axis + 1].wrapping_mul(lens[1] as isize);
        }))
    }

    pub(super) fn without_axis(mut self, axis: usize) -> Self {
        self.view.shape.remove(axis);
        self.view.strides.remove(axis);
        self
    }

    /// The view that repeats the elements to fill `shape`, by NumPy's rule. It cannot be written to.
    pub fn broadcast_to(&self, shape: impl AsRef<[usize]>) -> Result<Self> {
        let shape = shape.as_ref();
        layout::checked_bytes(shape, self.dtype())?;
        if layout::broadcast(self.shape(), shape).as_deref() != Some(shape) {
            return Err(invalid!("broadcast_to: shape {:?} does not broadcast to {shape:?}", self.shape()));
        }
        let strides: Strides = (0..shape.len()).map(|axis| self.view.broadcast_stride(axis, shape.len())).collect();
        Ok(self.with_layout(shape, &strides))
    }

    /// The same elements, in row-major order, with another shape. It is a view if this tensor is contiguous, and
    /// otherwise may be a copy.
    pub fn reshape(&self, shape: impl AsRef<[usize]>) -> Result<Self> {
        let shape = shape.as_ref();
        if layout::checked_bytes(shape, self.dtype())? != self.len() * self.dtype().size() {
            return Err(invalid!("reshape: {:?} and {shape:?} have different numbers of elements", self.shape()));
        }
        let strides = layout::dense_strides(shape, 0..shape.len());
        Ok(self.contiguous()?.with_layout(shape, &strides))
    }
}
