//! The rules for gathers and scatters. Each is the other, on the adjoint's memory.

use super::selection::{Pick, Selection};
use crate::plan::elementwise::Combine;
use crate::plan::layout::{self, Shape, Strides};
use crate::tensor::expr::Indexable;
use crate::tensor::tape;
use crate::{DType, Expr, Result, Tensor};

/// Where a step's elements lay in some memory. It keeps neither that memory nor the user's indices.
struct Cells {
    /// For each entry, the elements from the start of the memory to the lowest one of its cell.
    starts: Tensor,
    /// The step's shape, and its axes with those of the entries first.
    shape: Shape,
    order: Shape,
    cell_shape: Shape,
    cell_strides: Strides,
}

impl Indexable {
    /// All that its offsets can lead to, as a vector.
    fn memory(&self) -> Tensor {
        let len = (self.span.end - self.span.start) as usize / self.origins.dtype().size();
        self.origins.with_layout(&[len], &[1]).viewed(|view| view.address = self.span.start)
    }

    /// Records that `result` has its elements at these `offsets`.
    pub(in crate::tensor) fn record_gather(&self, offsets: &Expr, result: &Tensor) -> Result<()> {
        if !self.origins.is_followed() || result.is_empty() {
            return Ok(());
        }
        let cells = Cells::new(self, offsets, result.shape())?;
        tape::record(&[&self.memory()], &[result], move |flow| match (flow.take(0)?, flow.memory_of_input(0)?) {
            (Some(gradient), Some(memory)) => cells.within(&memory).accumulate(cells.by_entry(&gradient)?.into()),
            _ => Ok(()),
        })
    }
}

impl Cells {
    fn new(source: &Indexable, offsets: &Expr, shape: &[usize]) -> Result<Self> {
        let origins = source.origins.broadcast_to(shape)?;
        let device = origins.device();
        let size = origins.dtype().size() as i64;
        let varying = layout::broadcast(&offsets.shape()?, &Shape::from_elem(1, shape.len())).expect("1 broadcasts");
        let (entry_axes, cell_axes): (Shape, Shape) =
            (0..shape.len()).partition(|&axis| varying[axis] > 1 || origins.strides()[axis] == 0);

        let mut starts = (offsets + (origins.view.address - source.span.start) as i64) >> size.ilog2();
        let mut entry_shape = Shape::from_elem(1, shape.len());
        for &axis in &entry_axes {
            entry_shape[axis] = shape[axis];
            let along: Shape = (axis..shape.len()).map(|other| if other == axis { shape[axis] } else { 1 }).collect();
            if origins.strides()[axis] != 0 {
                starts += Expr::positions(along, device) * origins.strides()[axis] as i64;
            }
        }
        let cell_shape: Shape = cell_axes.iter().map(|&axis| shape[axis]).collect();
        let cell_strides: Strides = cell_axes.iter().map(|&axis| origins.strides()[axis]).collect();
        let starts = starts - Self::reach(&cell_shape, &cell_strides, |stride| -stride) as i64;
        let starts = Tensor::row_major_of(starts.cast(DType::I64), &entry_shape, device)?;
        let order = entry_axes.into_iter().chain(cell_axes).collect();
        Ok(Self { starts: starts.reshape([starts.len()])?, shape: shape.into(), order, cell_shape, cell_strides })
    }

    /// The elements that a cell spans along those axes whose `step` is positive.
    fn reach(shape: &[usize], strides: &[isize], step: fn(isize) -> isize) -> usize {
        shape.iter().zip(strides).map(|(&len, &stride)| (len - 1) * step(stride).max(0) as usize).sum()
    }

    fn shape_by_entry(&self) -> Shape {
        self.starts.shape().iter().chain(&self.cell_shape).copied().collect()
    }

    /// The same cells of other memory, with one axis for the entries.
    fn within(&self, memory: &Tensor) -> Selection {
        let Self { cell_shape, cell_strides, .. } = self;
        let strides: Strides = [0].iter().chain(cell_strides).copied().collect();
        let first = Self::reach(cell_shape, cell_strides, |stride| -stride) as isize;
        let pick = Pick {
            indices: self.starts.with_trailing_axes(cell_shape.len()).into(),
            len: memory.len() - Self::reach(cell_shape, cell_strides, isize::abs),
            stride: 1,
            given: None,
        };
        Selection {
            operation: "a gradient",
            tensor: memory.clone(),
            origins: memory.with_layout(&self.shape_by_entry(), &strides).viewed(|view| view.advance(first)),
            picks: [pick].into_iter().collect(),
            entry_axes: 0..1,
            is_distinct: false,
        }
    }

    fn by_entry(&self, values: &Tensor) -> Result<Tensor> {
        values.permute(&self.order)?.reshape(self.shape_by_entry())
    }

    /// The way back.
    fn in_own_shape(&self, values: &Tensor) -> Result<Tensor> {
        let lens: Shape = self.order.iter().map(|&axis| self.shape[axis]).collect();
        let mut inverse = self.order.clone();
        self.order.iter().enumerate().for_each(|(position, &axis)| inverse[axis] = position);
        values.reshape(lens)?.permute(inverse)
    }

    /// Whether each entry is the last of its cell, in memory of `len` elements.
    fn are_last(&self, len: usize) -> Result<Expr> {
        let device = self.starts.device();
        let entries = self.starts.with_trailing_axes(self.cell_shape.len());
        let positions = Expr::positions(entries.shape(), device);
        let last_entries = Tensor::row_major(&[len], DType::I64, device)?;
        last_entries.assign_at(&crate::key![&entries], &positions)?;
        Ok(last_entries.elements_at(entries.into())?.equal(positions))
    }
}

impl Selection {
    /// Has `gather` read it, and records that.
    #[cold]
    pub fn gather_on_tape(&self, gather: fn(&Self) -> Result<Tensor>) -> Result<Tensor> {
        let result = tape::paused(|| gather(self))?;
        self.indexable(self.origins.clone()).record_gather(&self.offsets(&self.lookup()), &result)?;
        Ok(result)
    }

    /// Writes or adds `value`, and records that.
    #[cold]
    pub fn write_on_tape(mut self, value: Expr, combine: Combine) -> Result<()> {
        let (mut value, _) = self.prepare_write(value)?;
        let followed = value.is_followed().then(|| value.to_tensor(self.device())).transpose()?;
        followed.iter().for_each(|tensor| value = tensor.into());
        self.tensor.begin_taped_write()?;
        let write = if combine == Combine::Replace { Self::scatter } else { Self::accumulate };
        tape::paused(|| write(self.clone(), value))?;
        if self.origins.is_empty() {
            return Ok(());
        }

        let target = self.indexable(self.origins.clone());
        let cells = Cells::new(&target, &self.offsets(&self.lookup()), self.shape())?;
        let may_repeat = combine == Combine::Replace && !self.has_no_repeats();
        let inputs: Vec<_> = followed.iter().collect();
        let has_input = !inputs.is_empty();
        tape::record(&inputs, &[&target.memory()], move |flow| {
            let Some(memory) = flow.memory_of_output(0)? else { return Ok(()) };
            let selection = cells.within(&memory);
            let mut gradient = (has_input && flow.wants(0)).then(|| selection.gather()).transpose()?;
            if let (Some(all), true) = (&gradient, may_repeat) {
                gradient = Some(cells.are_last(memory.len())?.where_(all, 0).eval()?);
            }
            if combine == Combine::Replace {
                selection.scatter(0.into())?;
            }
            gradient.map_or(Ok(()), |gradient| flow.give(0, cells.in_own_shape(&gradient)?))
        })?;
        self.tensor.end_taped_write();
        Ok(())
    }
}
