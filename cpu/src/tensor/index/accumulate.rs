//! Joining values to a selection, with the same result in every run.
//!
//! The CPU adds in order. A GPU adds integers with atomics, since their sums do not depend on the order. It sorts floats by their
//! cell, sums each cell's run, and adds that sum once. Products, minima and maxima go the same way on every device.

use std::sync::Arc;

use super::selection::{Lookup, Selection};
use crate::backend::{KernelsOnly, recording};
use crate::plan::elementwise::Combine;
use crate::plan::index;
use crate::plan::layout::{Shape, Strides};
use crate::tensor::{Operands, tape};
use crate::{DType, DeviceKind, Expr, Index, Result, Tensor};

/// An associative operation.
type Join = fn(Expr, Expr) -> Expr;

impl Tensor {
    /// Multiplies `x[key]` by `value`, once for each time that an index occurs: NumPy's `multiply.at`. The rules are those of
    /// [`Tensor::add_at`]. The factors of one element are multiplied with each other first, as a tree.
    pub fn multiply_at(&self, key: &[Index], value: impl Into<Expr>) -> Result<()> {
        self.join_at("multiply_at", key, value.into(), |a, b| a * b)
    }

    /// Lowers `x[key]` to `value` where that is smaller, as [`Tensor::multiply_at`] multiplies: NumPy's `minimum.at`.
    pub fn minimum_at(&self, key: &[Index], value: impl Into<Expr>) -> Result<()> {
        self.join_at("minimum_at", key, value.into(), |a, b| a.minimum(b))
    }

    /// Raises `x[key]` to `value` where that is larger, as [`Tensor::multiply_at`] multiplies: NumPy's `maximum.at`.
    ///
    /// ```
    /// # use ironwarp::{DType, Device, Tensor, key};
    /// let device = Device::best();
    /// let peaks = Tensor::zeros([2], DType::I32, &device)?;
    /// let groups = Tensor::from_slice(&[1, 0, 1], [3], &device)?;
    /// peaks.maximum_at(&key![groups], Tensor::from_slice(&[7, 3, 5], [3], &device)?)?;
    /// assert_eq!(peaks.to_vec::<i32>()?, [3, 7]);
    /// # Ok::<(), ironwarp::Error>(())
    /// ```
    pub fn maximum_at(&self, key: &[Index], value: impl Into<Expr>) -> Result<()> {
        self.join_at("maximum_at", key, value.into(), |a, b| a.maximum(b))
    }

    fn join_at(&self, operation: &'static str, key: &[Index], value: Expr, join: Join) -> Result<()> {
        let resolved = self.resolve(operation, key)?;
        let value = value.of_same_kind(operation, self.dtype())?.fitting(self.dtype()).cast(self.dtype());
        if resolved.is_view() {
            let view = resolved.view;
            return view.assign(join((&view).into(), value.without_spare_axes(operation, view.ndim(), &self.device)?));
        }
        let mut selection = resolved.select()?;
        let (value, _) = selection.prepare_write(value)?;
        if selection.origins.is_empty() || selection.cells() == 0 {
            return selection.check_by_reductions();
        }
        let lookup = selection.lookup();
        let claimed = selection.claim(&lookup, false, Combine::Add)?;
        selection
            .join_sorted(&lookup, &value, &claimed.passed(), join, |keys, values| join_runs(keys, values, join))?;
        claimed.verdict(&selection)
    }
}

impl Selection {
    /// Adds `value`, which has the tensor's dtype, to the selected elements.
    pub fn accumulate(mut self, value: Expr) -> Result<()> {
        if self.tensor.is_recorded_with(&value) {
            return self.write_on_tape(value, Combine::Add);
        }
        let _paused = tape::Pause::new();
        let (value, _) = self.prepare_write(value)?;
        if self.origins.is_empty() || self.cells() == 0 {
            return self.check_by_reductions();
        }
        let dtype = self.origins.dtype();
        let lookup = self.lookup();
        let claimed = self.claim(&lookup, false, Combine::Add)?;
        let condition = claimed.condition.clone();
        let has_atomics = dtype.is_integer() && dtype.size() >= 4;
        let is_cpu = self.device().kind() == DeviceKind::Cpu;

        if dtype == DType::Bool {
            // A sum of bools is true if any of them is.
            self.store(&lookup, true.into(), condition & value, Combine::Replace)?;
        } else if has_atomics || (is_cpu && !dtype.is_complex()) {
            self.store(&lookup, value, condition, Combine::Add)?;
        } else if is_cpu {
            for (part, value) in [value.clone().real(), value.imag()].into_iter().enumerate() {
                self.of_part(part)?.store(&lookup, value, condition.clone(), Combine::Add)?;
            }
        } else {
            self.join_sorted(&lookup, &value, &claimed.passed(), |a, b| a + b, sum_runs)?;
        }
        claimed.verdict(&self)
    }

    /// The same selection from the real or the imaginary parts.
    fn of_part(&self, part: usize) -> Result<Self> {
        let mut selection = self.clone();
        selection.origins = self.origins.parts()?[part].clone();
        selection.picks.iter_mut().for_each(|pick| pick.stride = pick.stride.wrapping_mul(2));
        Ok(selection)
    }

    /// The entries in the order of their cells. A sort takes a pass for each byte, so the keys are as narrow as they can be.
    fn order_of_cells(&self, lookup: &Lookup) -> Result<Tensor> {
        let holds_keys =
            |dtype: &DType| dtype.integer_range().is_some_and(|(_, highest)| self.cells() as i128 <= highest + 1);
        let dtype = [DType::U8, DType::U16, DType::U32].into_iter().find(holds_keys).unwrap_or(DType::I64);
        self.for_each_entry(self.keys(lookup).cast(dtype))?.argsort(0)
    }

    /// A vector with a value for each entry.
    fn for_each_entry(&self, values: Expr) -> Result<Tensor> {
        Tensor::row_major_of(values, &self.entry_shape(), self.device())?.reshape([self.entries()])
    }

    /// `gather_runs` does for `join` what [`sum_runs`] does for a sum.
    fn join_sorted(
        &self,
        lookup: &Lookup,
        value: &Expr,
        passed: &Expr,
        join: Join,
        gather_runs: impl FnOnce(&Tensor, &Tensor) -> Result<()>,
    ) -> Result<()> {
        let device = self.device();
        let entries = self.entries();
        let order = self.order_of_cells(lookup)?;
        let offsets = self.for_each_entry(self.offsets(lookup))?.elements_at((&order).into())?.eval()?;

        // From here on the entries are one axis, in front of the axes within a cell.
        let cell_axes = (0..self.shape().len()).filter(|axis| !self.entry_axes.contains(axis));
        let shape: Shape = [entries].into_iter().chain(cell_axes.clone().map(|axis| self.shape()[axis])).collect();
        let strides: Strides =
            [0].into_iter().chain(cell_axes.clone().map(|axis| self.origins.strides()[axis])).collect();
        let entries_first: Shape = self.entry_axes.clone().chain(cell_axes).collect();
        let rows = value.to_tensor(device)?.broadcast_to(self.shape())?.permute(entries_first)?.reshape(&shape)?;
        let sorted_rows = rows.taken(&order, 0, |order| order)?.cast(rows.dtype().accumulator());
        let totals = Tensor::row_major_of(sorted_rows, &shape, device)?;
        gather_runs(&offsets, &totals)?;

        let origins = self.origins.with_layout(&shape, &strides);
        let own_offsets = offsets.with_trailing_axes(shape.len() - 1);
        let position = Expr::positions(own_offsets.shape(), device);
        let starts_a_run = position.clone().equal(0) | own_offsets.not_equal(offsets.elements_at(position - 1)?);
        // SAFETY: the offsets are those of this selection, in a tensor that nothing else has. Only the first of equal ones is
        // written, with what it has read from its own element.
        unsafe {
            let old = Expr::gather(Arc::new(self.indexable(origins.clone())), (&own_offsets).into());
            self.store_at(
                &origins,
                own_offsets.into(),
                join(old, totals.into()),
                starts_a_run & passed,
                Combine::Replace,
            )
        }
    }
}

/// Leaves the sum of each run of equal `keys` in the run's first row of `values`, a new row-major tensor.
fn sum_runs(keys: &Tensor, values: &Tensor) -> Result<()> {
    let dtype = values.dtype().part();
    let rows = keys.len();
    let columns = values.len() / rows * (values.dtype().size() / dtype.size());
    let mut operands = Operands::default();
    let keys = operands.read(keys).address;
    let address = operands.fresh(values).address;
    let sum = KernelsOnly(|queue| index::sum_runs(&queue, keys, address, [rows as u64, columns as u64], dtype));
    // SAFETY: both are row-major and on one device, with an i64 key for each row.
    unsafe { operands.run(values.device(), &sum) }
}

/// As [`sum_runs`], for any operation. Each step doubles the stretch of its run that a row holds. It waits for the device, to stop
/// once that covers the longest run.
fn join_runs(keys: &Tensor, values: &Tensor, join: Join) -> Result<()> {
    let rows = keys.len();
    let keys = keys.with_trailing_axes(values.ndim() - 1);
    let mut distance = 1;
    while distance < rows {
        let is_same_run = keys.slice(0, ..rows - distance)?.equal(keys.slice(0, distance..)?);
        if !recording::is_open() && !is_same_run.any(..)?.item_as::<bool>()? {
            break;
        }
        let earlier = values.slice(0, ..rows - distance)?;
        earlier.assign_where(is_same_run, join((&earlier).into(), values.slice(0, distance..)?.into()))?;
        distance *= 2;
    }
    Ok(())
}
