//! Tensors over another library's memory.

use std::sync::Arc;

use super::Tensor;
use crate::backend::cuda::cust::memory::{DeviceBuffer, DeviceCopy, DevicePointer};
use crate::error::invalid;
use crate::plan::layout::{self, Shape, Strides, View};
use crate::{DType, Device, DeviceKind, Element, Result};

impl Tensor {
    /// A tensor over memory that ironwarp did not allocate, on a GPU or the CPU. Strides count elements. `owner` is dropped
    /// once the last view is, and the device's work on it is done.
    ///
    /// # Safety
    /// Each element must be memory of `device` that can be read, and written if the tensor is, for as long as `owner`
    /// lives. A bool must be 0 or 1. Other work on it must be ordered with ironwarp's, on a GPU through [`Device::raw_stream`].
    pub unsafe fn from_raw_parts(
        address: u64,
        shape: &[usize],
        strides: &[isize],
        dtype: DType,
        device: &Device,
        owner: impl Send + Sync + 'static,
    ) -> Result<Self> {
        layout::checked_bytes(shape, dtype)?;
        if device.kind() == DeviceKind::Emulator {
            return Err(invalid!("from_raw_parts: the emulator checks its own memory only; copy with `from_slice`"));
        }
        if shape.len() != strides.len() {
            return Err(invalid!("from_raw_parts: shape {shape:?} and strides {strides:?} differ in length"));
        }
        if !address.is_multiple_of(dtype.size() as u64) {
            return Err(invalid!("from_raw_parts: {address:#x} is not aligned for {dtype}"));
        }
        let view = View { address, dtype, shape: Shape::from_slice(shape), strides: Strides::from_slice(strides) };
        Ok(Self::from_parts(Arc::new(device.backend.borrow(address, owner)), device, view))
    }

    /// Takes over a buffer of `cust`'s, without a copy. It must be of the primary context of `device`, which is the one
    /// that `cust` uses.
    pub fn from_cust<T>(buffer: DeviceBuffer<T>, shape: impl AsRef<[usize]>, device: &Device) -> Result<Self>
    where
        T: Element + DeviceCopy + Send + Sync,
    {
        let shape = shape.as_ref();
        let address = buffer.as_device_ptr().as_raw();
        device.backend.gpu().ok_or_else(|| invalid!("from_cust: {device} is not a GPU"))?;
        let len = layout::checked_bytes(shape, T::DTYPE)? / size_of::<T>();
        if len != buffer.len() {
            return Err(invalid!("from_cust: shape {shape:?} has {len} elements, and the buffer has {}", buffer.len()));
        }
        if len > 0 && Device::holding(address)? != *device {
            return Err(invalid!("from_cust: the buffer is not on {device}"));
        }
        let strides = layout::dense_strides(shape, 0..shape.len());
        // SAFETY: the buffer is this GPU's, has these elements, and is now the tensor's alone.
        unsafe { Self::from_raw_parts(address, shape, &strides, T::DTYPE, device, buffer) }
    }

    /// The elements of a contiguous tensor on a GPU, for `cust`'s launches and copies. The pointer is valid while any view
    /// of this storage lives. This waits for ironwarp's work on the tensor; wait for `cust`'s before you use it again.
    /// The GPU's context stays current on the calling thread.
    pub fn as_cust<T: Element + DeviceCopy>(&self) -> Result<DevicePointer<T>> {
        let gpu = self.device.backend.gpu().ok_or_else(|| invalid!("as_cust: {} is not a GPU", self.device))?;
        self.check_type::<T>("as_cust")?;
        if !self.is_contiguous() {
            return Err(invalid!("as_cust: shape {:?} is not contiguous; call `contiguous`", self.shape()));
        }
        let pointer = DevicePointer::from_raw(self.raw_address());
        gpu.streams.wait_for(gpu.streams.current())?;
        gpu.make_current()?;
        Ok(pointer)
    }

    /// Notes that another library may still have work on this storage, queued on streams that are not ordered with ironwarp's.
    /// The storage's next use first [waits for the whole context](Device::synchronize_context), and so does the reuse of its
    /// memory. Neither this call nor a drop waits, so both are safe while that library captures a graph.
    pub fn note_foreign_work(&self) {
        if let Some(gpu) = self.device.backend.gpu() {
            gpu.streams.note_foreign_work();
            self.storage.usage().note_foreign_work();
        }
    }
}
