//! Where tensors live and kernels run.

use std::ffi::c_void;
use std::time::Duration;
use std::{fmt, ptr};

use crate::backend::cuda::info;
use crate::backend::{Backend, Engine, Queue};
use crate::error::invalid;
use crate::{Event, Result, Tier, deferral};

/// The three kinds of device.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum DeviceKind {
    /// An NVIDIA GPU.
    Cuda,
    /// The host's cores, with SIMD.
    Cpu,
    /// The GPU kernels' own source, run on the host with every memory access checked. It is slow.
    Emulator,
}

/// A handle to a device. Handles are cheap, and all handles to one device are equal and share its memory.
///
/// A GPU runs operations in the order they were called, from any thread, while the caller goes on. Reading a result
/// waits for it.
#[derive(Clone)]
pub struct Device {
    pub(crate) backend: &'static Backend,
    pub(crate) tier: Tier,
}

impl Device {
    /// The first GPU if there is one that works, and otherwise the CPU. [`Device::cuda`] says why there is none.
    pub fn best() -> Self {
        Self::cuda(0).unwrap_or_else(|_| Self::cpu())
    }

    /// GPU number `index`, as the driver counts them.
    pub fn cuda(index: usize) -> Result<Self> {
        let backend = Backend::cuda(index)?;
        Ok(Self { backend, tier: backend.target.tier })
    }

    /// The host's cores. `RAYON_NUM_THREADS` limits how many.
    pub fn cpu() -> Self {
        Self { backend: Backend::host(), tier: Tier::Sm70 }
    }

    /// The emulator.
    pub fn emulator() -> Self {
        Self { backend: Backend::emulator(), tier: Tier::Sm70 }
    }

    /// The emulator, with the plans of a GPU of this tier. From `sm_80` on, products then run on emulated tensor cores.
    pub fn emulator_of(tier: Tier) -> Self {
        Self { tier, ..Self::emulator() }
    }

    /// What kind of device this is.
    pub fn kind(&self) -> DeviceKind {
        match self.backend.engine {
            Engine::Cuda(_) => DeviceKind::Cuda,
            Engine::Host => DeviceKind::Cpu,
            Engine::Emulator(_) => DeviceKind::Emulator,
        }
    }

    /// The product's name for a GPU, and a short description otherwise.
    pub fn name(&self) -> &str {
        &self.backend.description
    }

    /// The tier of PTX that a GPU runs.
    pub fn tier(&self) -> Option<Tier> {
        (self.kind() == DeviceKind::Cuda).then_some(self.tier)
    }

    /// A handle whose tensors use no tier above `tier`, as `IRONWARP_MAX_ARCH` does for the whole process.
    pub fn limited_to(&self, tier: Tier) -> Self {
        Self { backend: self.backend, tier: self.tier.min(tier) }
    }

    /// Waits for everything that has been started, on any stream, and reports a kernel that faulted.
    pub fn synchronize(&self) -> Result<()> {
        deferral::compute_all(self)?;
        self.backend.gpu().map_or(Ok(()), |gpu| gpu.synchronize())
    }

    /// How long the device takes over the operations that `work` starts: between two events on a GPU, and by the wall
    /// clock elsewhere.
    pub fn time<E: From<crate::Error>>(&self, work: impl FnOnce() -> Result<(), E>) -> Result<Duration, E> {
        let start = Event::record(self)?;
        work()?;
        Ok(Event::record(self)?.elapsed_since(&start)?)
    }

    /// Gives the memory of dropped tensors, which is kept for new ones, back to the system.
    pub fn release_cached_memory(&self) {
        #[cfg(feature = "fft")]
        crate::fft::release_tables(self);
        // What cannot be computed stays pending, and its reader gets the error.
        _ = deferral::release_inputs(self, 0);
        crate::tensor::forget_last_mask();
        self.backend.release_cached();
    }

    /// The `CUstream` that this thread is using, on which another library's work is ordered with ironwarp's. This also
    /// makes the GPU's primary context current on the calling thread.
    pub fn raw_stream(&self) -> Result<*mut c_void> {
        let stream = self.raw_stream_handle()?;
        self.backend.gpu().map_or(Ok(()), |gpu| gpu.make_current())?;
        Ok(stream)
    }

    /// As [`Self::raw_stream`], but the thread keeps its context.
    pub fn raw_stream_handle(&self) -> Result<*mut c_void> {
        let gpu = self.backend.gpu().ok_or_else(|| invalid!("raw_stream: {self} is not a GPU"))?;
        gpu.check_not_forked()?;
        Ok(gpu.stream())
    }

    /// Puts the later work of the `CUstream` `waiter` behind what `other` has now. The caller does not wait.
    ///
    /// # Safety
    /// Each must be a stream of this GPU's primary context, or one of the driver's default streams.
    pub unsafe fn order_raw_streams(&self, waiter: *mut c_void, other: *mut c_void) -> Result<()> {
        self.backend.gpu().map_or(Ok(()), |gpu| gpu.streams.order_raw(waiter, other))
    }

    /// As [`Self::synchronize`], and also waits for other libraries' streams.
    pub fn synchronize_context(&self) -> Result<()> {
        self.backend.gpu().map_or(Ok(()), |gpu| gpu.synchronize_context())
    }

    /// The GPU whose memory is at `address`. No other GPU is opened. An empty array may have the address 0: for that it is the
    /// GPU whose context is current on this thread, or else the first.
    pub fn holding(address: u64) -> Result<Self> {
        if address == 0 {
            return Self::cuda(info::current_gpu().unwrap_or(0));
        }
        Self::cuda(info::owner_of(address)?.ok_or_else(|| invalid!("no GPU has memory at {address:#x}"))?)
    }

    /// Where its work goes.
    #[inline]
    pub(crate) fn queue(&self) -> Queue {
        Queue { backend: self.backend, tier: self.tier }
    }

    /// Checks that `operation` can combine tensors of this device and of `other`.
    #[inline]
    #[doc(hidden)]
    pub fn check_same(&self, operation: &str, other: &Self) -> Result<()> {
        if self == other {
            return Ok(());
        }
        Err(invalid!("{operation}: devices differ: {self} and {other}; move one with `to_device`"))
    }
}

impl PartialEq for Device {
    #[inline]
    fn eq(&self, other: &Self) -> bool {
        ptr::eq(self.backend, other.backend)
    }
}

impl Eq for Device {}

/// `cuda:0`, `cpu` or `emulator`.
impl fmt::Display for Device {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(&self.backend.label)
    }
}

impl fmt::Debug for Device {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}
