//! Copies to, from and between devices.

use bytemuck::Pod;
use half::{bf16, f16};
use num_complex::Complex;

use super::deferral::Writing;
use super::{Tensor, tape};
use crate::backend::{Repeats, zeroed};
use crate::error::{Argument, invalid};
use crate::plan::layout;
use crate::{DType, Device, Result};

/// How much passes through the host at a time, on the way to or from a file or another device.
const CHUNK_BYTES: usize = 1 << 20;

/// A list of i64 up to this size may be indices. Finding its range on the way takes less time than checking it on a GPU would.
const SHORT_LIST_BYTES: usize = 8 << 10;

/// What a tape refuses, since the gradient would end there unnoticed.
pub(super) const READING: &str = "reading an array on the host";

mod sealed {
    pub trait Sealed: Sized {
        /// A type of the same size of which every bit pattern is a value.
        type Bits: bytemuck::Pod;

        fn from_bits(bits: Vec<Self::Bits>) -> Vec<Self>;
    }
}

/// A Rust type that tensors hold: `bool`, an integer of 8 to 64 bits, [`f16`](struct@f16), [`bf16`], `f32`, `f64`, or a
/// [`Complex`] of `f32` or `f64`.
pub trait Element: bytemuck::NoUninit + sealed::Sealed {
    /// Its dtype.
    const DTYPE: DType;
}

macro_rules! elements {
    ($($type:ty: $dtype:ident),*) => {$(
        impl sealed::Sealed for $type {
            type Bits = Self;

            fn from_bits(bits: Vec<Self>) -> Vec<Self> {
                bits
            }
        }

        impl Element for $type {
            const DTYPE: DType = DType::$dtype;
        }
    )*};
}

elements!(u8: U8, u16: U16, u32: U32, u64: U64, i8: I8, i16: I16, i32: I32, i64: I64);
elements!(f16: F16, bf16: BF16, f32: F32, f64: F64, Complex<f32>: Complex64, Complex<f64>: Complex128);

impl sealed::Sealed for bool {
    type Bits = u8;

    fn from_bits(bits: Vec<u8>) -> Vec<Self> {
        bits.into_iter().map(|byte| byte != 0).collect()
    }
}

impl Element for bool {
    const DTYPE: DType = DType::Bool;
}

impl Tensor {
    /// Copies `values`, in row-major order, to `device`.
    pub fn from_slice<T: Element>(values: &[T], shape: impl AsRef<[usize]>, device: &Device) -> Result<Self> {
        let shape = shape.as_ref();
        let len = layout::checked_bytes(shape, T::DTYPE)? / size_of::<T>();
        if len != values.len() {
            return Err(invalid!("from_slice: shape {shape:?} has {len} elements, and the slice has {}", values.len()));
        }
        Self::from_bytes(bytemuck::cast_slice(values), shape, T::DTYPE, device)
    }

    /// Copies the bytes of elements of `dtype`, in row-major order, to `device`. Any bool but 0 is true.
    pub fn from_bytes(bytes: &[u8], shape: impl AsRef<[usize]>, dtype: DType, device: &Device) -> Result<Self> {
        let shape = shape.as_ref();
        let given = bytes.len();
        let wanted = layout::checked_bytes(shape, dtype)?;
        if wanted != given {
            return Err(invalid!("from_bytes: {dtype}{shape:?} has {wanted} bytes, and the slice has {given}"));
        }
        if dtype == DType::Bool && bytes.iter().fold(0, |all, byte| all | byte) > 1 {
            return Self::from_bytes(bytes, shape, DType::U8, device)?.to_dtype(dtype);
        }
        let tensor = Self::row_major(shape, dtype, device)?;
        // SAFETY: the new tensor has exactly these bytes.
        unsafe { tensor.upload(0, bytes) }?;
        if dtype == DType::I64 && bytes.len() <= SHORT_LIST_BYTES {
            let values = bytes.as_chunks().0.iter().map(|&bytes| i128::from(i64::from_ne_bytes(bytes)));
            values
                .clone()
                .min()
                .zip(values.max())
                .inspect(|&(lowest, highest)| tensor.note_range(lowest..=highest, Repeats::Unknown));
        }
        Ok(tensor)
    }

    /// Copies plain structs to `device`, as a tensor of u8 with a row for each. A kernel takes that for a slice of them.
    pub fn from_records<T: Pod>(records: &[T], device: &Device) -> Result<Self> {
        Self::from_slice::<u8>(bytemuck::cast_slice(records), [records.len(), size_of::<T>()], device)
    }

    /// Copies the tensor to the host as plain structs. Its last axis must span one.
    pub fn to_records<T: Pod>(&self) -> Result<Vec<T>> {
        let size = size_of::<T>();
        let dtype = self.dtype();
        let shape = self.shape();
        let Some((_, outer)) = shape.split_last().filter(|&(&len, _)| size > 0 && len * dtype.size() == size) else {
            return Err(invalid!("to_records: the last axis of {dtype}{shape:?} does not span {size} bytes"));
        };
        let mut records = zeroed("to_records", outer.iter().product())?;
        self.copy_to_bytes(bytemuck::cast_slice_mut(&mut records))?;
        Ok(records)
    }

    pub(super) fn check_type<T: Element>(&self, operation: &str) -> Result<()> {
        let held = self.dtype();
        if held == T::DTYPE {
            return Ok(());
        }
        Err(invalid!("{operation}: the tensor holds {held}, not {}; convert it with `to_dtype`", T::DTYPE)
            .about(Argument::DType))
    }

    fn check_slice<T: Element>(&self, operation: &str, values: &[T]) -> Result<()> {
        self.check_type::<T>(operation)?;
        let len = self.len();
        if len == values.len() {
            return Ok(());
        }
        Err(invalid!("{operation}: shape {:?} has {len} elements, and the slice has {}", self.shape(), values.len()))
    }

    /// Overwrites the elements with `values`, in row-major order.
    pub fn copy_from_slice<T: Element>(&self, values: &[T]) -> Result<()> {
        self.check_slice("copy_from_slice", values)?;
        self.check_writable("copy_from_slice")?;
        if !self.is_contiguous() {
            return self.assign(Self::from_slice(values, self.shape(), &self.device)?);
        }
        // SAFETY: the tensor has exactly these bytes.
        unsafe { self.upload(0, bytemuck::cast_slice(values)) }
    }

    /// Copies the elements into `values`, in row-major order. A bool tensor needs [`Self::to_vec`].
    pub fn copy_to_slice<T: Element + Pod>(&self, values: &mut [T]) -> Result<()> {
        self.check_slice("copy_to_slice", values)?;
        self.copy_to_bytes(bytemuck::cast_slice_mut(values))
    }

    /// Copies the elements into as many bytes as they have, in row-major order.
    pub fn copy_to_bytes(&self, bytes: &mut [u8]) -> Result<()> {
        let held = self.len() * self.dtype().size();
        let given = bytes.len();
        if held != given {
            return Err(invalid!("copy_to_bytes: the tensor has {held} bytes, and the slice has {given}"));
        }
        // SAFETY: a dense tensor has exactly these bytes.
        unsafe { self.contiguous()?.download(0, bytes) }
    }

    /// # Safety
    /// So many bytes from `offset` past the first element on must be the tensor's.
    pub(super) unsafe fn upload(&self, offset: u64, bytes: &[u8]) -> Result<()> {
        if self.is_on_a_tape() {
            return Err(tape::no_rule("a copy from the host"));
        }
        let _writing = Writing::begin(self)?;
        // SAFETY: the caller vouches for the destination.
        unsafe { self.device.backend.upload(&self.storage, self.view.address + offset, bytes) }
    }

    /// # Safety
    /// As for [`Self::upload`].
    pub(super) unsafe fn download(&self, offset: u64, bytes: &mut [u8]) -> Result<()> {
        self.refuse_if_followed(READING)?;
        self.compute_if_pending()?;
        // SAFETY: the caller vouches for the source.
        unsafe { self.device.backend.download(&self.storage, self.view.address + offset, bytes) }
    }

    /// Copies the elements to the host, in row-major order. `T` must be the tensor's type.
    pub fn to_vec<T: Element>(&self) -> Result<Vec<T>> {
        self.check_type::<T>("to_vec")?;
        let mut values = zeroed::<T::Bits>("to_vec", self.len())?;
        self.copy_to_bytes(bytemuck::cast_slice_mut(&mut values))?;
        Ok(T::from_bits(values))
    }

    /// This tensor if it is on `device`, and otherwise a copy there.
    pub fn to_device(&self, device: &Device) -> Result<Self> {
        if self.device == *device {
            return Ok(Self { device: device.clone(), ..self.clone() });
        }
        if self.is_followed() {
            let home = self.device.clone();
            let copy = tape::paused(|| self.to_device(device))?;
            return tape::record_result(&[self], copy, move |flow, gradient| flow.give(0, gradient.to_device(&home)?));
        }
        let order = self.view.memory_order();
        let source = if self.view.is_dense_in(order.iter().copied()) { self.clone() } else { self.contiguous()? };
        let copy = Self::empty(self.shape(), &source.view.memory_order(), self.dtype(), device)?;
        // SAFETY: both are dense and of one size.
        copy.write_dense(|offset, chunk| unsafe { source.download(offset, chunk) })?;
        Ok(copy)
    }

    /// Calls `visit` with a buffer for each chunk of a dense tensor's bytes, and with the chunk's offset.
    fn for_each_chunk(&self, mut visit: impl FnMut(u64, &mut [u8]) -> Result<()>) -> Result<()> {
        assert!(self.view.is_dense_in(self.view.memory_order().into_iter()));
        let bytes = self.len() * self.dtype().size();
        let mut buffer = zeroed("a transfer", bytes.min(CHUNK_BYTES))?;
        (0..bytes).step_by(CHUNK_BYTES).try_for_each(|at| visit(at as u64, &mut buffer[..CHUNK_BYTES.min(bytes - at)]))
    }

    /// Fills a dense tensor, in memory order, with the chunks that `fill` gives for each offset.
    pub(crate) fn write_dense(&self, mut fill: impl FnMut(u64, &mut [u8]) -> Result<()>) -> Result<()> {
        self.for_each_chunk(|offset, chunk| {
            fill(offset, chunk)?;
            // SAFETY: the chunk lies within the tensor.
            unsafe { self.upload(offset, chunk) }
        })
    }

    /// Hands a dense tensor's bytes to `take`, in memory order, a chunk at a time.
    pub(crate) fn read_dense(&self, mut take: impl FnMut(&[u8]) -> Result<()>) -> Result<()> {
        self.for_each_chunk(|offset, chunk| {
            // SAFETY: the chunk lies within the tensor.
            unsafe { self.download(offset, chunk) }?;
            take(chunk)
        })
    }
}
