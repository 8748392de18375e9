//! From a key to a view, and to the arrays that index some of that view's axes.

use std::ops::Range;

use super::selection::{ArrayIndex, Selection};
use super::{Index, out_of_range};
use crate::error::{Argument, invalid};
use crate::plan::layout::{self, Nest, Shape, Strides, View};
use crate::tensor::axis::from_start;
use crate::{DType, Expr, Result, Tensor};

/// A mask whose elements each stand for up to this many of the tensor's is applied to all of them in one pass. For longer rows
/// it is faster to find the true ones first.
const SHORT_ROW: usize = 8;

/// An array in a key.
struct KeyArray {
    array: Tensor,
    /// The first axis that it indexes, in the view and in the tensor.
    view_axis: usize,
    tensor_axis: usize,
}

impl KeyArray {
    fn is_mask(&self) -> bool {
        self.array.dtype() == DType::Bool
    }

    /// The axes of the view that a mask covers.
    fn masked_axes(&self) -> Range<usize> {
        self.view_axis..self.view_axis + self.array.ndim()
    }
}

/// A key whose integers, slices and new axes have been applied.
pub(super) struct Resolved<'a> {
    operation: &'static str,
    tensor: &'a Tensor,
    /// It still has the axes that arrays index.
    pub view: Tensor,
    arrays: Vec<KeyArray>,
    /// Where in the result the axes of the broadcast arrays go.
    result_axis: usize,
}

/// The first index of a slice of an axis of `len`, and the number of its indices.
#[inline]
fn slice_indices(start: Option<isize>, stop: Option<isize>, step: isize, len: usize) -> (isize, usize) {
    let len = len as isize;
    // Going down, a slice runs from the last index to before the first.
    let (lowest, highest) = if step > 0 { (0, len) } else { (-1, len - 1) };
    let within = |bound: isize| (if bound < 0 { bound.saturating_add(len) } else { bound }).clamp(lowest, highest);
    let (first, distance) = if step > 0 {
        let first = start.map_or(lowest, within);
        (first, stop.map_or(highest, within) - first)
    } else {
        let first = start.map_or(highest, within);
        (first, first - stop.map_or(lowest, within))
    };
    let distance = distance.max(0) as usize;
    (first, if step == 1 { distance } else { distance.div_ceil(step.unsigned_abs()) })
}

/// The axes of the tensor that a part of a key stands for, but for an ellipsis.
fn axes_of(part: &Index) -> usize {
    match part {
        Index::NewAxis | Index::Ellipsis => 0,
        Index::Array(mask) if mask.dtype() == DType::Bool => mask.ndim(),
        Index::At(_) | Index::Slice { .. } | Index::Array(_) => 1,
    }
}

/// Where NumPy puts the axes of the arrays: in place of the first if nothing but integers stands between them and the key's other
/// integers, and otherwise in front. `first` is that place.
fn result_axis(key: &[Index], first: usize) -> usize {
    let picks = |part: &Index| matches!(part, Index::At(_) | Index::Array(_));
    let mut after_the_first_group = key.iter().skip_while(|part| !picks(part)).skip_while(|part| picks(part));
    if after_the_first_group.any(picks) { 0 } else { first }
}

impl Tensor {
    /// The axes that the key leaves to its ellipsis or, if it has none, to the end.
    #[inline]
    fn spare_axes(&self, operation: &str, key: &[Index]) -> Result<usize> {
        if key.iter().filter(|part| matches!(part, Index::Ellipsis)).count() > 1 {
            return Err(invalid!("{operation}: an index can only have a single ellipsis").about(Argument::Index));
        }
        let used = key.iter().map(axes_of).sum();
        self.ndim().checked_sub(used).ok_or_else(|| {
            invalid!("{operation}: too many indices for shape {:?}: {used}", self.shape()).about(Argument::Index)
        })
    }

    #[inline]
    pub(super) fn resolve(&self, operation: &'static str, key: &[Index]) -> Result<Resolved<'_>> {
        let spare_axes = self.spare_axes(operation, key)?;
        let mut view =
            View { address: self.view.address, dtype: self.dtype(), shape: Shape::new(), strides: Strides::new() };
        let mut offset = 0isize;
        let mut arrays = Vec::new();
        // The next axis of this tensor.
        let mut axis = 0;
        for part in key {
            // The axes that go into the view as they are.
            let mut kept = 0;
            match *part {
                Index::At(index) => {
                    let Some(index) = from_start(index, self.shape()[axis]) else {
                        return Err(out_of_range(operation, index, axis, self.shape()));
                    };
                    offset += index as isize * self.strides()[axis];
                    axis += 1;
                }
                Index::Slice { step: 0, .. } => return Err(invalid!("{operation}: a slice's step is zero")),
                Index::Slice { start, stop, step } => {
                    let stride = self.strides()[axis];
                    let (first, len) = slice_indices(start, stop, step, self.shape()[axis]);
                    offset += if len > 0 { first * stride } else { 0 };
                    view.push_axis(len, if len > 1 { stride * step } else { stride });
                    axis += 1;
                }
                Index::NewAxis => view.push_axis(1, 0),
                Index::Ellipsis => kept = spare_axes,
                Index::Array(ref array) => {
                    let mut entry = KeyArray { array: array.clone(), view_axis: view.shape.len(), tensor_axis: axis };
                    self.check_key_array(operation, &entry)?;
                    kept = axes_of(part);
                    // A lone bool is a mask over a new axis.
                    if kept == 0 {
                        entry.array = array.insert_axis(0)?;
                        view.push_axis(1, 0);
                    }
                    arrays.push(entry);
                }
            }
            (axis..axis + kept).for_each(|axis| view.push_axis(self.shape()[axis], self.strides()[axis]));
            axis += kept;
        }
        (axis..self.ndim()).for_each(|axis| view.push_axis(self.shape()[axis], self.strides()[axis]));
        if !view.shape.contains(&0) {
            view.advance(offset);
        }
        if view.shape.len() > layout::MAX_DIMS {
            layout::checked_bytes(&view.shape, view.dtype)?;
        }

        let result_axis = arrays.first().map_or(0, |first| result_axis(key, first.view_axis));
        let view = Self { storage: self.storage.clone(), device: self.device.clone(), view, alias: self.alias };
        Ok(Resolved { operation, tensor: self, view, arrays, result_axis })
    }

    fn check_key_array(&self, operation: &str, entry: &KeyArray) -> Result<()> {
        let array = &entry.array;
        self.check_device(operation, array)?;
        // As in NumPy, a mask's axis of length 0 matches any.
        let matches = |(&own, &len): (&usize, &usize)| own == len || own == 0;
        let problem = if array.dtype().is_inexact() {
            invalid!("{operation}: indices are integers or bools, not {}", array.dtype())
        } else if entry.is_mask() && !array.shape().iter().zip(&self.shape()[entry.tensor_axis..]).all(matches) {
            let place = format!("shape {:?} from axis {}", self.shape(), entry.tensor_axis);
            invalid!("{operation}: a boolean index of shape {:?} does not match {place}", array.shape())
        } else {
            return Ok(());
        };
        Err(problem.about(Argument::Index))
    }
}

impl Resolved<'_> {
    /// Whether the key has no arrays, so that the view is all there is to it.
    #[inline]
    pub fn is_view(&self) -> bool {
        self.arrays.is_empty()
    }

    /// The key's only array as a mask that broadcasts to the view, if `value` is the same for each of its true elements. Writing
    /// through that needs no count, and so no wait.
    pub fn as_where(&self, value: &Expr) -> Result<Option<Tensor>> {
        let [entry] = &self.arrays[..] else { return Ok(None) };
        if !entry.is_mask() || entry.array.is_empty() || self.view.len() > SHORT_ROW * entry.array.len() {
            return Ok(None);
        }
        let later_axes = self.view.ndim() - entry.masked_axes().end;
        let shape = value.shape_for(self.operation, Some(&self.view.device))?;
        let is_one_element = shape.len() <= self.view.ndim() && shape.iter().all(|&len| len == 1);
        if !is_one_element && (shape.len() > later_axes || self.result_axis != entry.view_axis) {
            return Ok(None);
        }
        Ok(Some(entry.array.with_trailing_axes(later_axes)))
    }

    /// Turns each mask into the indices of its true elements, which waits for the device.
    pub fn select(mut self) -> Result<Selection> {
        let is_lone_mask = matches!(&self.arrays[..], [entry] if entry.is_mask());
        let mut indices = Vec::new();
        for entry in &self.arrays {
            let index = |offset: usize, array| ArrayIndex {
                array,
                view_axis: entry.view_axis + offset,
                named_axis: (!entry.is_mask()).then_some(entry.tensor_axis),
            };
            if !entry.is_mask() {
                indices.push(index(0, entry.array.clone()));
            } else if is_lone_mask && let Some(flat) = self.view.with_axes_merged(entry.masked_axes()) {
                // Positions in row-major order are all that it takes.
                indices.push(index(0, entry.array.true_positions()?));
                self.view = flat;
            } else {
                indices
                    .extend(entry.array.nonzero()?.into_iter().enumerate().map(|(offset, array)| index(offset, array)));
            }
        }
        let mut selection = Selection::of_arrays(self.operation, self.tensor, &self.view, indices, self.result_axis)?;
        selection.is_distinct = is_lone_mask;
        Ok(selection)
    }
}

impl Tensor {
    /// The view with these axes as one, if a single stride walks them in row-major order.
    fn with_axes_merged(&self, axes: Range<usize>) -> Option<Self> {
        let order: Shape = axes.clone().collect();
        let nest = Nest::new(self.shape(), &order, 1, |_, axis| self.strides()[axis]);
        let [len] = nest.lens[..] else { return None };
        Some(self.viewed(|view| {
            view.shape.drain(axes.start + 1..axes.end);
            view.strides.drain(axes.start + 1..axes.end);
            view.shape[axes.start] = len;
            view.strides[axes.start] = nest.stride(0, 0);
        }))
    }

    /// The view with `count` more axes of length 1 at the end.
    pub(crate) fn with_trailing_axes(&self, count: usize) -> Self {
        self.viewed(|view| (0..count).for_each(|_| view.push_axis(1, 0)))
    }
}
