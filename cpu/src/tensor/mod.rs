//! The public API. Arguments are checked here, once.

mod blas;
mod create;
mod display;
mod eval;
mod expr;
mod flat;
mod foreign;
mod matmul;
mod pinned;
mod reduce;
mod sequences;
mod transfer;
mod view;

use std::ops::Range;
use std::sync::Arc;

pub use expr::Expr;
pub use pinned::Pinned;
pub use reduce::Axes;
pub use transfer::Element;
pub(crate) use transfer::zeroed;

use crate::backend::{Buffer, Intent, recording};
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
        let storage = Self::storage(layout::checked_bytes(shape, dtype)?, shape, dtype, device)?;
        Ok(Self::over(storage, shape, order, dtype, device))
    }

    /// As [`Self::empty`], with the layout of this dense tensor of `len` elements.
    #[inline]
    fn empty_like(&self, len: usize, dtype: DType) -> Result<Self> {
        let storage = Self::storage(len * dtype.size(), self.shape(), dtype, &self.device)?;
        let view = View { address: storage.address(), dtype, ..self.view.clone() };
        Ok(Self { storage: Arc::new(storage), device: self.device.clone(), view })
    }

    #[inline]
    fn storage(bytes: usize, shape: &[usize], dtype: DType, device: &Device) -> Result<Buffer> {
        device.allocate(bytes).map_err(|error| error.during(format_args!("{dtype} tensor of shape {shape:?}")))
    }

    /// A dense tensor that fills `storage`.
    #[inline]
    fn over(storage: Buffer, shape: &[usize], order: &[usize], dtype: DType, device: &Device) -> Self {
        let strides = layout::dense_strides(shape, order.iter().copied());
        let view = View { address: storage.address(), dtype, shape: Shape::from_slice(shape), strides };
        Self { storage: Arc::new(storage), device: device.clone(), view }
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
        self.contiguous_len().is_some()
    }

    #[inline]
    pub(crate) fn contiguous_len(&self) -> Option<usize> {
        self.view.contiguous_len()
    }

    /// The address of the first element on its device, for handing the tensor to another library. It is valid while
    /// any view of this storage lives. Order that library's work through [`Device::raw_stream`].
    pub fn raw_address(&self) -> u64 {
        self.storage.claim(Intent::Write);
        self.view.address
    }

    pub(crate) fn address(&self) -> u64 {
        self.view.address
    }

    /// The addresses from the lowest element to past the highest.
    pub(crate) fn span(&self) -> Range<u64> {
        self.view.span()
    }

    /// Whether the two may have a byte in common.
    pub(crate) fn overlaps(&self, other: &Self) -> bool {
        self.view.overlaps(&other.view)
    }

    pub(crate) fn has_distinct_elements(&self) -> bool {
        !self.view.repeats()
    }

    /// The view, for work on the device to use. This thread's stream waits for others' work on it, and a graph that is
    /// being recorded keeps the storage.
    #[inline]
    pub(crate) fn claimed(&self, intent: Intent) -> &View {
        self.storage.claim(intent);
        recording::keep(&self.storage);
        &self.view
    }

    /// The view, for work that reads it, or that writes to it if it is new or [writable](Self::claim_writable).
    pub(crate) fn operand(&self) -> &View {
        self.claimed(Intent::Read)
    }

    /// Checks that `other` can be combined with this one by `operation`.
    pub(crate) fn check_device(&self, operation: &str, other: &Self) -> Result<()> {
        if self.device == other.device {
            return Ok(());
        }
        Err(invalid!("{operation}: devices differ: {} and {}; move one with `to_device`", self.device, other.device))
    }

    /// Comes before each write to a tensor that is not new.
    pub(crate) fn claim_writable(&self, operation: &str) -> Result<()> {
        if self.view.repeats() {
            return Err(invalid!("{operation}: the destination, of shape {:?}, is a broadcast view", self.shape()));
        }
        self.storage.claim(Intent::Write);
        Ok(())
    }
}
