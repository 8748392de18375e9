//! New tensors, from nothing or from the elements of others.

use ironwarp_gpu::kernels::elementwise::Op;

use super::{Expr, Tensor};
use crate::error::invalid;
use crate::plan::layout::Shape;
use crate::{DType, Device, Result};

impl Tensor {
    /// A row-major tensor filled with `value`, as [`Tensor::assign`] does it.
    pub fn full(shape: impl AsRef<[usize]>, value: impl Into<Expr>, dtype: DType, device: &Device) -> Result<Self> {
        let tensor = Self::row_major(shape.as_ref(), dtype, device)?;
        tensor.assign(value).map(|()| tensor)
    }

    /// A row-major tensor of zeros.
    pub fn zeros(shape: impl AsRef<[usize]>, dtype: DType, device: &Device) -> Result<Self> {
        Self::full(shape, 0, dtype, device)
    }

    /// A row-major tensor of ones.
    pub fn ones(shape: impl AsRef<[usize]>, dtype: DType, device: &Device) -> Result<Self> {
        Self::full(shape, 1, dtype, device)
    }

    /// A column-major tensor filled with `value`.
    pub fn full_column_major(
        shape: impl AsRef<[usize]>,
        value: impl Into<Expr>,
        dtype: DType,
        device: &Device,
    ) -> Result<Self> {
        let shape = shape.as_ref();
        let tensor = Self::empty(shape, &(0..shape.len()).rev().collect::<Shape>(), dtype, device)?;
        tensor.assign(value).map(|()| tensor)
    }

    /// This tensor if its elements are consecutive in column-major order, and otherwise such a copy.
    pub fn to_column_major(&self) -> Result<Self> {
        Ok(self.t().contiguous()?.t())
    }

    /// The matrix with ones on its diagonal and zeros elsewhere.
    pub fn eye(rows: usize, columns: usize, dtype: DType, device: &Device) -> Result<Self> {
        let matrix = Self::zeros([rows, columns], dtype, device)?;
        matrix.diagonal()?.assign(1).map(|()| matrix)
    }

    /// `start`, `start + step`… up to `stop`, without it. If `start` and `step` are whole numbers and `dtype` is an
    /// integer, the values are exact. Otherwise each is computed in f64 and cast.
    pub fn arange(start: f64, stop: f64, step: f64, dtype: DType, device: &Device) -> Result<Self> {
        let count = ((stop - start) / step).ceil();
        if !count.is_finite() || !step.is_finite() {
            return Err(invalid!("arange: from {start} to {stop} in steps of {step} is no finite number of steps"));
        }
        let tensor = Self::row_major(&[count as usize], dtype, device)?;
        let exact = !dtype.is_float() && [start, step].iter().all(|value| value.fract() == 0.0 && value.abs() < 9e18);
        let positions = tensor.positions();
        let values = if exact { positions * step as i64 + start as i64 } else { positions * step + start };
        tensor.fill_fresh(values).map(|()| tensor)
    }

    /// `count` evenly spaced values from `start` to `stop`, with both. They are computed in f64, and rounded down for an
    /// integer dtype.
    pub fn linspace(start: f64, stop: f64, count: usize, dtype: DType, device: &Device) -> Result<Self> {
        let tensor = Self::row_major(&[count], dtype, device)?;
        let (positions, gaps) = (tensor.positions(), count.max(2) as i64 - 1);
        let values = match (stop - start) / gaps as f64 {
            0.0 => &positions / gaps * (stop - start),
            step => &positions * step,
        };
        let values = positions.equal(gaps).where_(stop, values + start);
        let is_integer = !dtype.is_float() && dtype != DType::Bool;
        tensor.fill_fresh(if is_integer { values.floor() } else { values }).map(|()| tensor)
    }

    /// Each element's number, for a row-major tensor: the addresses of as many bytes from address 0.
    fn positions(&self) -> Expr {
        Expr::addresses(self.viewed(|view| (view.address, view.dtype) = (0, DType::U8)))
    }

    /// The tensors one after another along `axis`. Their other axes must agree, and their dtypes are promoted.
    pub fn concatenate(tensors: &[Self], axis: usize) -> Result<Self> {
        Self::joined("concatenate", tensors, axis)
    }

    /// The tensors, which have one shape, along a new axis.
    pub fn stack(tensors: &[Self], axis: usize) -> Result<Self> {
        if let Some(other) = tensors.iter().find(|other| other.shape() != tensors[0].shape()) {
            return Err(invalid!("stack: shapes differ: {:?} and {:?}", tensors[0].shape(), other.shape()));
        }
        if let Some(first) = tensors.first().filter(|first| axis > first.ndim()) {
            return Err(invalid!("stack: shape {:?} has no place {axis}", first.shape()));
        }
        let slabs: Result<Vec<_>> = tensors.iter().map(|tensor| tensor.insert_axis(axis)).collect();
        Self::joined("stack", &slabs?, axis)
    }

    fn joined(operation: &str, tensors: &[Self], axis: usize) -> Result<Self> {
        let first = tensors.first().ok_or_else(|| invalid!("{operation}: it takes at least one tensor"))?;
        first.axis_len(operation, axis)?;
        let mut shape = Shape::from_slice(first.shape());
        for other in &tensors[1..] {
            first.check_device(operation, other)?;
            if other.ndim() != shape.len() || (0..shape.len()).any(|i| i != axis && other.shape()[i] != shape[i]) {
                let (a, b) = (first.shape(), other.shape());
                return Err(invalid!("{operation}: shapes {a:?} and {b:?} differ in more than axis {axis}"));
            }
            shape[axis] = shape[axis].saturating_add(other.shape()[axis]);
        }
        // Floats first: that i8 and u8 together need i32 must not widen a float.
        let [floats, others] = [true, false].map(|float| tensors.iter().filter(move |t| t.dtype().is_float() == float));
        let dtype = floats.chain(others).map(Self::dtype).fold(DType::Bool, super::expr::promotion::common);
        let (result, mut start) = (Self::row_major(&shape, dtype, &first.device)?, 0);
        for tensor in tensors {
            let end = start + tensor.shape()[axis];
            result.slice(axis, start..end)?.fill_fresh(tensor.into())?;
            start = end;
        }
        Ok(result)
    }

    /// The elements at `indices` along `axis`, whose place the axes of `indices` take. A negative index counts from the
    /// end. It waits for the device, to check that all are in range.
    pub fn take(&self, indices: &Self, axis: usize) -> Result<Self> {
        let len = self.axis_len("take", axis)? as i64;
        self.check_device("take", indices)?;
        if indices.dtype().is_float() || indices.dtype() == DType::Bool {
            return Err(invalid!("take: indices are integers, not {}", indices.dtype()));
        }
        let (before, after) = (&self.shape()[..axis], &self.shape()[axis + 1..]);
        let result = Self::row_major(&[before, indices.shape(), after].concat(), self.dtype(), &self.device)?;
        if let Some(index) = indices.outside(-len..len)? {
            return Err(invalid!("take: index {index} is not within axis {axis} of shape {:?}", self.shape()));
        }
        if result.is_empty() {
            return Ok(result);
        }
        let wrapped = |index: Expr| index.clone().less(0).where_(&index + len, &index);
        result.fill_fresh(self.taken(indices, axis, wrapped)?).map(|()| result)
    }

    /// As [`Self::take`], at a function of `indices`, but unevaluated and unchecked. `axis` is not empty.
    pub(crate) fn taken(&self, indices: &Self, axis: usize, function: impl FnOnce(Expr) -> Expr) -> Result<Expr> {
        let origins = (0..indices.ndim()).try_fold(self.select(axis, 0)?, |view, _| view.insert_axis(axis))?;
        let index = (axis + 1..self.ndim()).try_fold(indices.clone(), |view, _| view.insert_axis(view.ndim()))?;
        // Another thread, or a replay, may have changed the indices since a check.
        let index = function(index.cast(DType::I64)).clip(0, self.shape()[axis] as i64 - 1);
        let step = self.strides()[axis] as i64 * self.dtype().size() as i64;
        Ok(Expr::apply(Op::Fetch(self.dtype()), [Expr::addresses(origins) + index * step]))
    }

    /// An integer of this tensor that is not in `range`, if there is one.
    pub(crate) fn outside(&self, range: std::ops::Range<i64>) -> Result<Option<i64>> {
        if self.is_empty() {
            return Ok(None);
        }
        let ends = Self::stack(&[self.min(..)?, self.max(..)?], 0)?.to_dtype(DType::I64)?;
        Ok(ends.to_vec::<i64>()?.into_iter().find(|value| !range.contains(value)))
    }
}
