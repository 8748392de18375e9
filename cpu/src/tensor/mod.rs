//! The public API. Arguments are checked here, once.

mod blas;
mod create;
mod display;
mod eval;
mod expr;
mod flat;
mod matmul;
mod reduce;
mod sequences;
mod transfer;
mod view;

use std::sync::Arc;

pub use expr::Expr;
pub use reduce::Axes;
pub use transfer::Element;

use crate::backend::{Buffer, recording};
use crate::error::invalid;
use crate::plan::layout::{self, Shape, View};
use crate::{DType, Device, Result};

/// An array on a device, with NumPy's semantics.
///
/// A tensor is a view of shared storage: cloning, transposing, slicing and broadcasting copy nothing, and writing to
/// one view shows in the others. It can be sent to, and shared between, threads.
#[derive(Clone)]
pub struct Tensor {
    /// Holds every element that `view` reaches.
    storage: Arc<Buffer>,
    device: Device,
    view: View,
}

impl Tensor {
    /// A dense tensor with unspecified contents, whose axes lie in memory in `order`.
    pub(crate) fn empty(shape: &[usize], order: &[usize], dtype: DType, device: &Device) -> Result<Self> {
        let storage = device.allocate(layout::checked_bytes(shape, dtype)?);
        let storage =
            Arc::new(storage.map_err(|error| error.during(format_args!("{dtype} tensor of shape {shape:?}")))?);
        let strides = layout::dense_strides(shape, order.iter().copied());
        let view = View { address: storage.address(), dtype, shape: Shape::from_slice(shape), strides };
        Ok(Self { storage, device: device.clone(), view })
    }

    pub(crate) fn row_major(shape: &[usize], dtype: DType, device: &Device) -> Result<Self> {
        Self::empty(shape, &layout::axes(shape.len()), dtype, device)
    }

    /// The length of each axis.
    pub fn shape(&self) -> &[usize] {
        &self.view.shape
    }

    /// The elements from one index to the next, along each axis.
    pub fn strides(&self) -> &[isize] {
        &self.view.strides
    }

    /// The number of axes.
    pub fn ndim(&self) -> usize {
        self.view.shape.len()
    }

    /// The number of elements.
    pub fn len(&self) -> usize {
        self.view.len()
    }

    /// Whether there are no elements.
    pub fn is_empty(&self) -> bool {
        self.len() == 0
    }

    /// The type of the elements.
    pub fn dtype(&self) -> DType {
        self.view.dtype
    }

    /// Where the elements are.
    pub fn device(&self) -> &Device {
        &self.device
    }

    /// Whether the elements are consecutive in memory, in row-major order.
    pub fn is_contiguous(&self) -> bool {
        self.view.is_dense_in(0..self.ndim())
    }

    /// The address of the first element on its device, for handing the tensor to another library. It is valid while
    /// any view of this storage lives. Order that library's work through [`Device::raw_stream`].
    pub fn raw_address(&self) -> u64 {
        self.view.address
    }

    /// The view, for work on the device to read or write. A graph that is being recorded keeps the storage.
    pub(crate) fn operand(&self) -> &View {
        recording::keep(&self.storage);
        &self.view
    }

    /// Checks that `other` can be combined with this one by `operation`.
    fn check_device(&self, operation: &str, other: &Self) -> Result<()> {
        if self.device == other.device {
            return Ok(());
        }
        Err(invalid!("{operation}: devices differ: {} and {}; move one with `to_device`", self.device, other.device))
    }

    fn check_writable(&self, operation: &str) -> Result<()> {
        if self.view.repeats() {
            return Err(invalid!("{operation}: the destination, of shape {:?}, is a broadcast view", self.shape()));
        }
        Ok(())
    }
}
