//! Concatenating and stacking.

use super::tape;
use super::{Operands, Tensor, result_type};
use crate::backend::KernelsOnly;
use crate::error::invalid;
use crate::plan::index::{self, Part};
use crate::plan::layout::Shape;
use crate::{DeviceKind, Result};

/// A tensor of more bytes than this gains nothing from sharing a launch, and its own copy is faster.
const LARGE_PART: usize = 1 << 20;
/// Rows of fewer bytes than this are better written together, however many there are: alone they fill no cache line.
const NARROW_ROW: usize = 128;
/// Fewer tensors than this are copied one by one.
const MIN_BATCH: usize = 2;

impl Tensor {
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
        let shape = joined_shape(operation, tensors, axis)?;
        if tensors.iter().any(Self::is_followed) {
            return Self::joined_on_tape(operation, tensors, axis);
        }
        let dtype = result_type(tensors.iter().map(Self::dtype));
        let result = Self::row_major(&shape, dtype, &tensors[0].device)?;
        if result.is_empty() {
            return Ok(result);
        }

        let mut start = 0;
        let can_share = |tensor: &Self| result.can_share_a_launch(tensor, axis);
        for batch in tensors.chunk_by(|a, b| can_share(a) && can_share(b)) {
            let end = start + batch.iter().map(|tensor| tensor.shape()[axis]).sum::<usize>();
            let place = result.slice(axis, start..end)?;
            if batch.len() >= MIN_BATCH {
                place.copy_parts(batch, axis, &shape)?;
            } else {
                place.fill_fresh((&batch[0]).into())?;
            }
            start = end;
        }
        Ok(result)
    }

    #[cold]
    fn joined_on_tape(operation: &str, tensors: &[Self], axis: usize) -> Result<Self> {
        let result = tape::paused(|| Self::joined(operation, tensors, axis))?;
        let lens: Vec<_> = tensors.iter().map(|tensor| tensor.shape()[axis]).collect();
        tape::record_result(&tensors.iter().collect::<Vec<_>>(), result, move |flow, gradient| {
            let mut start = 0;
            for (input, len) in lens.iter().enumerate() {
                flow.give(input, gradient.slice(axis, start..start + len)?)?;
                start += len;
            }
            Ok(())
        })
    }

    /// Whether the kernel for many parts should copy `part` to this tensor.
    fn can_share_a_launch(&self, part: &Self, axis: usize) -> bool {
        let size = self.dtype().size();
        let row_bytes = part.shape()[axis..].iter().product::<usize>() * size;
        let suits = |len: usize| len * size <= LARGE_PART || row_bytes < NARROW_ROW;
        self.device.kind() != DeviceKind::Cpu
            && part.dtype() == self.dtype()
            && part.contiguous_len().is_some_and(suits)
    }

    /// Fills this slice of a new row-major tensor of `full_shape` with contiguous `parts` of its dtype.
    fn copy_parts(&self, parts: &[Self], axis: usize, full_shape: &[usize]) -> Result<()> {
        let row_bytes = |shape: &[usize]| (shape[axis..].iter().product::<usize>() * self.dtype().size()) as u64;
        let rows = full_shape[..axis].iter().product::<usize>() as u64;
        let mut operands = Operands::default();
        let parts = parts.iter().filter(|part| !part.is_empty());
        let parts: Vec<_> =
            parts.map(|part| Part { address: operands.read(part).address, width: row_bytes(part.shape()) }).collect();
        let output = operands.fresh(self).address;
        let copy = KernelsOnly(|queue| index::concatenate(&queue, &parts, rows, output, row_bytes(full_shape)));
        // SAFETY: the parts are row-major and on this device, and together they have this slice's shape.
        unsafe { operands.run(&self.device, &copy) }
    }
}

/// The shape of the tensors together, after checking that they fit.
fn joined_shape(operation: &str, tensors: &[Tensor], axis: usize) -> Result<Shape> {
    let first = tensors.first().ok_or_else(|| invalid!("{operation}: it takes at least one tensor"))?;
    first.axis_len(operation, axis)?;
    let mut shape = Shape::from_slice(first.shape());
    for other in &tensors[1..] {
        first.check_device(operation, other)?;
        if other.ndim() != shape.len() || (0..shape.len()).any(|i| i != axis && other.shape()[i] != shape[i]) {
            let shapes = format!("{:?} and {:?}", first.shape(), other.shape());
            return Err(invalid!("{operation}: shapes {shapes} differ in more than axis {axis}"));
        }
        shape[axis] = shape[axis].saturating_add(other.shape()[axis]);
    }
    Ok(shape)
}
