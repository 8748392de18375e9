//! The public API. Arguments are checked here, once.

mod axis;
mod blas;
mod complex;
mod constant;
mod create;
pub mod deferral;
mod display;
mod einsum;
mod eval;
mod expr;
mod flat;
mod foreign;
mod index;
mod join;
mod matmul;
#[cfg(feature = "ndarray")]
mod ndarray;
mod number;
mod operands;
pub(crate) mod ordering;
pub(crate) mod pad;
mod pages;
mod pinned;
mod reduce;
mod reinterpret;
mod repeat;
mod running;
mod sequences;
mod stack;
pub(crate) mod tape;
mod transfer;
mod view;

use std::ops::Range;
use std::sync::Arc;

pub use axis::Position;
pub use expr::{Expr, Function, result_type};
pub use index::Index;
pub(crate) use index::forget_last_mask;
pub use number::Number;
pub(crate) use operands::Operands;
pub use pinned::Pinned;
pub use reduce::Axes;
pub use transfer::Element;

use crate::backend::{Buffer, Claims, Intent, Version};
use crate::error::{Argument, invalid};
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
    alias: tape::Alias,
}

impl Tensor {
    /// A dense tensor with unspecified contents, whose axes lie in memory in `order`.
    pub(crate) fn empty(shape: &[usize], order: &[usize], dtype: DType, device: &Device) -> Result<Self> {
        let storage = Self::storage(layout::checked_bytes(shape, dtype)?, shape, dtype, device)?;
        Ok(Self::over(storage, shape, order, dtype, device))
    }

    /// As [`Self::empty`], with the layout of `model`, a dense view of `len` elements.
    #[inline]
    fn empty_like(model: &View, len: usize, dtype: DType, device: &Device) -> Result<Self> {
        let storage = Self::storage(len.saturating_mul(dtype.size()), &model.shape, dtype, device)?;
        let view = View { address: storage.address(), dtype, ..model.clone() };
        Ok(Self::from_parts(Arc::new(storage), device, view))
    }

    #[inline]
    fn storage(bytes: usize, shape: &[usize], dtype: DType, device: &Device) -> Result<Buffer> {
        if bytes > isize::MAX as usize {
            layout::checked_bytes(shape, dtype)?;
        }
        let buffer = device.backend.allocate(bytes).or_else(|_| {
            deferral::release_inputs(device, 0)?;
            device.backend.allocate(bytes)
        });
        buffer.map_err(|error| error.during(format_args!("{dtype} tensor of shape {shape:?}")))
    }

    /// A dense tensor that fills `storage`.
    #[inline]
    fn over(storage: Buffer, shape: &[usize], order: &[usize], dtype: DType, device: &Device) -> Self {
        let strides = layout::dense_strides(shape, order.iter().copied());
        let view = View { address: storage.address(), dtype, shape: Shape::from_slice(shape), strides };
        Self::from_parts(Arc::new(storage), device, view)
    }

    #[inline]
    fn from_parts(storage: Arc<Buffer>, device: &Device, view: View) -> Self {
        Self { storage, device: device.clone(), view, alias: tape::Alias::default() }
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
        self.try_raw_address().unwrap_or_else(|error| {
            self.storage.usage().fail_next_use(error);
            self.view.address
        })
    }

    /// As [`Self::raw_address`], with the error of any [deferred](deferral) work that had to come first.
    #[doc(hidden)]
    pub fn try_raw_address(&self) -> Result<u64> {
        self.refuse_if_followed("handing an array to another library")?;
        let _writing = deferral::Writing::begin(self)?;
        self.storage.share();
        Claims::of(self.storage.usage(), Intent::Write).order_streams(self.device.backend);
        Ok(self.view.address)
    }

    /// What stays the same until its storage is written to. There is none if a write could go unseen, as one does that
    /// only replaces a recipe.
    pub(crate) fn version(&self) -> Option<Version> {
        if self.is_pending() { None } else { self.storage.usage().known_range.trusted_version() }
    }

    /// Where its elements lie, for planning. Work must also declare the tensor among its [`Operands`].
    pub(crate) fn layout(&self) -> &View {
        &self.view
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

    /// Checks that `other` can be combined with this one by `operation`.
    pub(crate) fn check_device(&self, operation: &str, other: &Self) -> Result<()> {
        self.device.check_same(operation, &other.device)
    }

    pub(crate) fn check_dtype(&self, operation: &str, other: &Self) -> Result<()> {
        if self.dtype() == other.dtype() {
            return Ok(());
        }
        Err(invalid!("{operation}: dtypes differ: {} and {}; convert one with `to_dtype`", self.dtype(), other.dtype()))
    }

    pub(crate) fn check_float(&self, operation: &str) -> Result<()> {
        let dtype = self.dtype();
        if dtype.is_float() {
            return Ok(());
        }
        if dtype.is_complex() {
            return Err(
                invalid!("{operation}: it takes floats, not {dtype}; use `real` or `abs`").about(Argument::DType)
            );
        }
        Err(invalid!("{operation}: it takes floats, not {dtype}; convert with `to_dtype`"))
    }

    /// Checks that no element would be written twice.
    pub(crate) fn check_writable(&self, operation: &str) -> Result<()> {
        if self.view.repeats() {
            return Err(invalid!("{operation}: the destination, of shape {:?}, is a broadcast view", self.shape()));
        }
        Ok(())
    }
}
