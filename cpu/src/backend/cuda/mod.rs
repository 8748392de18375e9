//! A GPU, through `cust` and a driver that is opened at run time.

mod cache;
mod context;
mod function;
mod graph;
pub(crate) mod info;
mod loader;
mod module;
mod panics;
mod pinned;
mod ptx;
mod staging;
mod status;
mod streams;
mod symbols;

use std::ffi::c_void;

pub use cust;
use ironwarp_gpu::kernels::Kernel;

use self::cache::Cache;
use self::context::Context;
use self::function::{EncodedMaps, Function, Module};
pub(crate) use self::graph::Executable;
use self::info::GpuInfo;
pub(crate) use self::module::Loaded;
pub(crate) use self::pinned::PinnedBlock;
use self::staging::Staging;
use self::status::{check, check_code, forked};
pub(crate) use self::streams::{Mark, Streams};
use super::fork;
use crate::plan::elementwise::{Program, Splice, Structure};
use crate::plan::{Grid, TensorMap, Tier};
use crate::{ErrorKind, Result};

/// A GPU's primary context, and its streams.
pub(crate) struct Gpu {
    context: Context,
    /// The [`fork::generation`] of the process that opened it.
    generation: u32,
    pub streams: Streams,
    staging: Staging,
    /// By tier.
    kernels: [Cache<&'static str>; 3],
    expressions: [Cache<Structure>; 3],
}

impl Gpu {
    pub fn open(info: &GpuInfo) -> Result<Self> {
        let context = Context::retain(info)?;
        Ok(Self {
            context,
            generation: fork::generation(),
            streams: Streams::new(context)?,
            staging: Staging::default(),
            kernels: Default::default(),
            expressions: Default::default(),
        })
    }

    /// Refuses a child of the process that opened it.
    #[inline]
    pub fn check_not_forked(&self) -> Result<()> {
        if self.generation == fork::generation() { Ok(()) } else { Err(forked()) }
    }

    /// The stream for this thread's work.
    #[inline]
    pub fn stream(&self) -> *mut c_void {
        graph::capturing_stream().unwrap_or_else(|| self.streams.handle(self.streams.current()))
    }

    /// Makes its context current on this thread, and leaves it so.
    pub fn make_current(&self) -> Result<()> {
        self.context.make_current()
    }

    /// Drops `value` with the context current, if it can be made so. `cust`'s buffers need that.
    pub fn drop_in_context<T>(&self, value: T) {
        let _entered = self.context.enter_relaxed();
        drop(value);
    }

    /// Waits for all streams.
    pub fn synchronize(&self) -> Result<()> {
        self.check_not_forked()?;
        self.streams.wait_for(!0)
    }

    /// Waits for other libraries' streams too.
    pub fn synchronize_context(&self) -> Result<()> {
        self.check_not_forked()?;
        let _entered = self.context.enter()?;
        check("waiting for the GPU", cust::context::CurrentContext::synchronize())
    }

    /// `None` if there is no room.
    pub fn allocate(&self, bytes: usize) -> Result<Option<u64>> {
        let mut address = 0u64;
        let _entered = self.context.enter_relaxed()?;
        // SAFETY: the driver writes one address.
        match check_code("allocating", unsafe { symbols::cuMemAlloc_v2((&raw mut address).cast(), bytes) }) {
            Err(error) if error.kind() == ErrorKind::OutOfMemory => Ok(None),
            Err(error) => Err(error),
            Ok(()) => Ok(Some(address)),
        }
    }

    /// Frees a block once the kernels that may use it are done. If the context is lost, so is the block already.
    pub fn free(&self, address: u64) {
        if let (Ok(()), Ok(_entered)) = (self.synchronize(), self.context.enter_relaxed()) {
            // SAFETY: the driver checks the address.
            unsafe { symbols::cuMemFree_v2(address) };
        }
    }

    pub fn free_and_total_memory(&self) -> Result<(usize, usize)> {
        let _entered = self.context.enter_relaxed()?;
        check("asking the GPU's memory", cust::memory::mem_get_info())
    }

    pub fn upload(&self, to: u64, bytes: &[u8]) -> Result<()> {
        if self.staging.suits(bytes.len()) {
            return self.staging.upload(self, to, bytes);
        }
        let _entered = self.context.enter_relaxed()?;
        // SAFETY: the slice outlives the copy, which is waited for.
        check_code("copying to the GPU", unsafe {
            symbols::cuMemcpyAsync(to, bytes.as_ptr() as u64, bytes.len(), self.stream())
        })?;
        self.streams.wait_for(self.streams.current())
    }

    pub fn download(&self, from: u64, bytes: &mut [u8]) -> Result<()> {
        if self.staging.suits(bytes.len()) {
            return self.staging.download(self, from, bytes);
        }
        let _entered = self.context.enter_relaxed()?;
        // SAFETY: the slice outlives the copy, which is waited for.
        check_code("copying from the GPU", unsafe {
            symbols::cuMemcpyAsync(bytes.as_mut_ptr() as u64, from, bytes.len(), self.stream())
        })?;
        self.streams.wait_for(self.streams.current())
    }

    /// Either side may be pinned memory.
    pub fn copy(&self, to: u64, from: u64, bytes: usize) -> Result<()> {
        let _entered = self.context.enter()?;
        // SAFETY: only the driver's own memory is involved, and it checks that.
        check_code("copying on the GPU", unsafe { symbols::cuMemcpyAsync(to, from, bytes, self.stream()) })
    }

    pub fn fill(&self, to: u64, word: u32, count: usize) -> Result<()> {
        let _entered = self.context.enter()?;
        // SAFETY: only the driver's own memory is involved, and it checks that.
        check_code("filling on the GPU", unsafe { symbols::cuMemsetD32Async(to, word, count, self.stream()) })
    }

    /// Puts `mark` at the present end of this thread's stream.
    pub fn record(&self, mark: &Mark) -> Result<()> {
        let _entered = self.context.enter()?;
        mark.record(self.stream())
    }

    pub fn has_compiled(&self, tier: Tier, name: &'static str) -> bool {
        self.kernels[tier as usize].has(&name)
    }

    /// Compiles the kernel of this name, unless that has been done. Other threads can compile meanwhile.
    pub fn compile_ahead(&self, tier: Tier, name: &'static str) -> Result<()> {
        let compile = || Function::of(Module::compile_as_library(self.context, &ptx::kernel(tier, name))?, tier, name);
        self.kernels[tier as usize].get(self, &name, compile).map(drop)
    }

    pub fn launch<P>(
        &self,
        tier: Tier,
        kernel: Kernel<P>,
        grid: Grid,
        parameters: P,
        maps: &[TensorMap],
    ) -> Result<()> {
        let _entered = self.context.enter()?;
        let maps = EncodedMaps::new(maps)?;
        let parameters = [(&raw const parameters).cast(), (&raw const maps).cast()];
        let compile = || Function::compile(self.context, tier, kernel.name, ptx::kernel(tier, kernel.name));
        let function = self.kernels[tier as usize].get(self, &kernel.name, compile)?;
        // SAFETY: `Kernel<P>` takes a `P`, which comes from a plan over live buffers.
        unsafe { function.launch(self.stream(), grid, kernel.threads, parameters) }
    }

    pub fn spliced<P>(&self, tier: Tier, kernel: Kernel<P>, grid: Grid, parameters: P, splice: &Splice) -> Result<()> {
        let _entered = self.context.enter()?;
        let parameters = [(&raw const parameters).cast(), splice.arguments.as_ptr().cast()];
        let compile = || {
            let programs = Program::for_holes(&splice.structure);
            Function::compile(self.context, tier, kernel.name, ptx::spliced(tier, kernel.name, &programs))
        };
        let function = self.expressions[tier as usize].get(self, &splice.structure, compile)?;
        // SAFETY: the arguments are the ones that the structure's programs read, and come from a plan over live buffers.
        unsafe { function.launch(self.stream(), grid, kernel.threads, parameters) }
    }
}
