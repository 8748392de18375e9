//! The elements that arrays of indices pick from a tensor.
//!
//! The arrays are broadcast together, and each of their elements is an *entry*. An entry picks a *cell*: one index on each of
//! the indexed axes. A cell is a single element, or a whole row if the tensor has other axes too.

use std::ops::Range;
use std::sync::Arc;

use ironwarp_gpu::kernels::elementwise::Op;
use smallvec::SmallVec;

use super::check::Given;
use crate::error::{Argument, invalid};
use crate::plan::layout::{self, Shape, Strides};
use crate::tensor::expr::Indexable;
use crate::{DType, Device, Expr, Result, Tensor};

/// An array of indices for one axis of a view.
pub(super) struct ArrayIndex {
    pub array: Tensor,
    pub view_axis: usize,
    /// The axis that an error names. It is `None` if the indices are the library's own, and need no check.
    pub named_axis: Option<usize>,
}

/// The indices along one axis.
#[derive(Clone)]
pub(super) struct Pick {
    /// Integers that broadcast to the selection's shape.
    pub indices: Expr,
    pub len: usize,
    pub stride: isize,
    /// It is `None` if the indices are the library's own, and need no check.
    pub given: Option<Given>,
}

#[derive(Clone)]
pub(super) struct Selection {
    pub operation: &'static str,
    /// The tensor that was indexed.
    pub tensor: Tensor,
    /// A view with the selection's shape, and with every index at 0.
    pub origins: Tensor,
    pub picks: SmallVec<[Pick; 2]>,
    /// The axes of the selection along which the entries lie.
    pub entry_axes: Range<usize>,
    /// Whether the entries come from one mask, so that no two pick one cell.
    pub is_distinct: bool,
}

/// Each pick's indices, counted from the start of their axis, or −1 where they are out of range.
pub(super) struct Lookup(SmallVec<[Expr; 2]>);

fn check_integers(operation: &str, tensor: &Tensor, indices: &Tensor) -> Result<()> {
    tensor.check_device(operation, indices)?;
    if indices.dtype().is_integer() {
        return Ok(());
    }
    Err(invalid!("{operation}: indices are integers, not {}", indices.dtype()).about(Argument::Index))
}

impl Selection {
    /// The selection of `arrays` from `view`, a view of `tensor`. Their axes go to `result_axis` among its other axes.
    pub fn of_arrays(
        operation: &'static str,
        tensor: &Tensor,
        view: &Tensor,
        arrays: Vec<ArrayIndex>,
        result_axis: usize,
    ) -> Result<Self> {
        let mut entry_shape = Shape::new();
        for ArrayIndex { array, .. } in &arrays {
            // What a check learns of the indices would not outlast their being computed.
            array.compute_if_pending()?;
            entry_shape = layout::broadcast(&entry_shape, array.shape()).ok_or_else(|| {
                let shapes = format!("{entry_shape:?} and {:?}", array.shape());
                invalid!("{operation}: index arrays of shapes {shapes} do not broadcast").about(Argument::Index)
            })?;
        }
        let other_axes = (0..view.ndim()).filter(|&axis| arrays.iter().all(|index| index.view_axis != axis));
        let mut shape: Shape = other_axes.clone().map(|axis| view.shape()[axis]).collect();
        let mut strides: Strides = other_axes.map(|axis| view.strides()[axis]).collect();
        let later_axes = shape.len() - result_axis;
        shape.insert_from_slice(result_axis, &entry_shape);
        strides.insert_many(result_axis, entry_shape.iter().map(|_| 0));
        layout::checked_bytes(&shape, tensor.dtype())?;

        let pick = |index: ArrayIndex| {
            let len = view.shape()[index.view_axis];
            Pick {
                given: index.named_axis.map(|axis| Given::new(index.array.clone(), axis, len)),
                indices: if later_axes == 0 { index.array } else { index.array.with_trailing_axes(later_axes) }.into(),
                len,
                stride: view.strides()[index.view_axis],
            }
        };
        Ok(Self {
            operation,
            tensor: tensor.clone(),
            origins: view.with_layout(&shape, &strides),
            picks: arrays.into_iter().map(pick).collect(),
            entry_axes: result_axis..result_axis + entry_shape.len(),
            is_distinct: false,
        })
    }

    /// What [`Tensor::take`] reads.
    pub fn of_axis(operation: &'static str, tensor: &Tensor, indices: &Tensor, axis: usize) -> Result<Self> {
        tensor.axis_len(operation, axis)?;
        check_integers(operation, tensor, indices)?;
        let index = ArrayIndex { array: indices.clone(), view_axis: axis, named_axis: Some(axis) };
        Self::of_arrays(operation, tensor, tensor, vec![index], axis)
    }

    /// A single element of `vector`. It broadcasts to the shape of the library's own `indices`.
    pub fn of_vector(vector: &Tensor, indices: Expr) -> Self {
        let pick = Pick { indices, len: vector.len(), stride: vector.strides()[0], given: None };
        Self {
            operation: "take",
            tensor: vector.clone(),
            origins: vector.with_layout(&[], &[]),
            picks: [pick].into_iter().collect(),
            entry_axes: 0..0,
            is_distinct: false,
        }
    }

    /// What [`Tensor::take_along_axis`] reads. Every other axis is indexed too, by the element's own position along it.
    pub fn of_lines(operation: &'static str, tensor: &Tensor, indices: &Tensor, axis: usize) -> Result<Self> {
        check_integers(operation, tensor, indices)?;
        let mut lines = Shape::from_slice(tensor.shape());
        lines[axis] = 1;
        let shape = layout::broadcast(&lines, indices.shape()).filter(|_| indices.ndim() == tensor.ndim());
        let shape = shape.ok_or_else(|| {
            let shapes = format!("{:?} and indices of shape {:?}", tensor.shape(), indices.shape());
            let problem =
                invalid!("{operation}: shape {shapes} must have as many axes, and broadcast but for axis {axis}");
            if indices.ndim() == tensor.ndim() { problem.about(Argument::Index) } else { problem }
        })?;
        layout::checked_bytes(&shape, tensor.dtype())?;

        let pick = |own: usize| {
            let len = tensor.shape()[own];
            let stride = tensor.strides()[own];
            if own == axis {
                return Pick {
                    indices: indices.into(),
                    len,
                    stride,
                    given: Some(Given::new(indices.clone(), axis, len)),
                };
            }
            let along: Shape = (own..shape.len()).map(|other| if other == own { len } else { 1 }).collect();
            Pick { indices: Expr::positions(along, &tensor.device), len, stride, given: None }
        };
        Ok(Self {
            operation,
            tensor: tensor.clone(),
            origins: tensor.with_layout(&shape, &Strides::from_elem(0, shape.len())),
            picks: (0..shape.len()).filter(|&own| own == axis || lines[own] != 1).map(pick).collect(),
            entry_axes: 0..shape.len(),
            is_distinct: false,
        })
    }

    /// All elements, each moved on by `shifts[axis]` places along every axis, and round at its end. Some shift is not zero.
    pub fn of_shifts(tensor: &Tensor, shifts: &[usize]) -> Self {
        let shape = tensor.shape();
        let mut strides = Strides::from_slice(tensor.strides());
        let mut picks = SmallVec::new();
        for (axis, &shift) in shifts.iter().enumerate().filter(|&(_, &shift)| shift > 0) {
            let along: Shape = (axis..shape.len()).map(|other| if other == axis { shape[axis] } else { 1 }).collect();
            // The first indices are negative, and so count from the end.
            let indices = Expr::positions(along, &tensor.device) - shift as i64;
            picks.push(Pick { indices, len: shape[axis], stride: strides[axis], given: None });
            strides[axis] = 0;
        }
        Self {
            operation: "roll",
            tensor: tensor.clone(),
            origins: tensor.with_layout(shape, &strides),
            picks,
            entry_axes: 0..shape.len(),
            is_distinct: false,
        }
    }

    pub fn device(&self) -> &Device {
        &self.origins.device
    }

    pub fn shape(&self) -> &[usize] {
        self.origins.shape()
    }

    /// The selection's shape, with 1 for the axes within a cell.
    pub fn entry_shape(&self) -> Shape {
        let lens = self.shape().iter().enumerate();
        lens.map(|(axis, &len)| if self.entry_axes.contains(&axis) { len } else { 1 }).collect()
    }

    pub fn entries(&self) -> usize {
        self.shape()[self.entry_axes.clone()].iter().product()
    }

    /// The cells that could be picked.
    pub fn cells(&self) -> usize {
        self.picks.iter().map(|pick| pick.len).product()
    }

    /// Wraps the negative indices, and marks those that are out of range. Everything that reaches memory goes through this,
    /// since another thread, or a graph's replay, may have changed the indices after a check.
    pub fn lookup(&self) -> Lookup {
        let wrapped = |pick: &Pick| {
            let indices = pick.indices.clone();
            // A mask's positions are in range, and nobody else has them.
            if self.is_distinct && pick.given.is_none() && indices.dtype() == DType::I64 {
                return indices;
            }
            // A u64 past the range of i64 must not turn into a negative index.
            let indices = if indices.dtype() == DType::U64 { indices.minimum(i64::MAX) } else { indices };
            Expr::apply(Op::WrapIndex, [indices.cast(DType::I64), (pick.len as i64).into()])
        };
        Lookup(self.picks.iter().map(wrapped).collect())
    }

    /// The sum of each pick's index times its weight. An index that is out of range counts as 0.
    fn weighted_sum(lookup: &Lookup, weights: impl Iterator<Item = i64>) -> Expr {
        let scaled = |(index, weight): (&Expr, i64)| Expr::apply(Op::ScaleIndex, [index.clone(), weight.into()]);
        let terms = lookup.0.iter().zip(weights).map(scaled);
        terms.reduce(|sum, term| sum + term).expect("a selection has a pick")
    }

    /// The bytes from each element's origin to the element.
    pub fn offsets(&self, lookup: &Lookup) -> Expr {
        let size = self.origins.dtype().size() as i64;
        Self::weighted_sum(lookup, self.picks.iter().map(|pick| (pick.stride as i64).wrapping_mul(size)))
    }

    /// Whether all of an entry's indices are in range.
    pub fn is_in_range(&self, lookup: &Lookup) -> Expr {
        lookup.0.iter().cloned().reduce(|bits, index| bits | index).expect("a selection has a pick").greater_equal(0)
    }

    /// The number of each entry's cell in row-major order, or −1 if an index is out of range.
    pub fn keys(&self, lookup: &Lookup) -> Expr {
        if let [only] = &lookup.0[..] {
            return only.clone();
        }
        let lens: Shape = self.picks.iter().map(|pick| pick.len).collect();
        let weights = layout::dense_strides(&lens, 0..lens.len());
        self.is_in_range(lookup).where_(Self::weighted_sum(lookup, weights.iter().map(|&weight| weight as i64)), -1)
    }

    /// The tensor as a gather or a scatter sees it, from these `origins`.
    pub fn indexable(&self, origins: Tensor) -> Indexable {
        Indexable::new(&self.tensor, origins, self.picks.iter().map(|pick| pick.stride))
    }

    /// The selected elements. An index that is out of range reads index 0.
    pub fn elements(&self, lookup: &Lookup) -> Result<Expr> {
        if self.cells() == 0 && !self.origins.is_empty() {
            return Err(self.range_error());
        }
        // SAFETY: each index of an offset is from 0 to below the length of its axis, which is not empty.
        Ok(unsafe { Expr::gather(Arc::new(self.indexable(self.origins.clone())), self.offsets(lookup)) })
    }
}
