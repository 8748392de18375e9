//! A GPU, through `cust` and a driver that is opened at run time.

mod function;
mod graph;
pub(crate) mod info;
mod loader;
mod ptx;
mod status;
mod symbols;

use std::collections::hash_map::Entry;
use std::ffi::c_void;
use std::time::Duration;

use cust::context::{Context, CurrentContext};
use cust::event::{Event, EventFlags};
use cust::stream::{Stream, StreamFlags};
use foldhash::HashMap;
use ironwarp_gpu::kernels::Kernel;
use parking_lot::Mutex;

use self::function::{EncodedMaps, Function};
pub(crate) use self::graph::Executable;
use self::info::GpuInfo;
use self::status::{check, check_code};
use crate::plan::elementwise::{Filling, Program, Structure};
use crate::plan::{Grid, TensorMap, Tier};
use crate::{ErrorKind, Result};

/// The most expressions that are kept compiled, per tier.
const MAX_EXPRESSIONS: usize = 1024;

/// A GPU's primary context, and the one stream that orders all work on it.
pub(crate) struct Gpu {
    context: Context,
    stream: Stream,
    /// By tier.
    kernels: [Mutex<HashMap<&'static str, Function>>; 3],
    expressions: [Mutex<HashMap<Structure, Function>>; 3],
}

impl Gpu {
    pub fn open(info: &GpuInfo) -> Result<Self> {
        let context =
            check("opening the GPU", Context::new(info.0)).map_err(|error| error.with_kind(ErrorKind::NoGpu))?;
        let stream = check("creating a stream", Stream::new(StreamFlags::DEFAULT, None))?;
        Ok(Self { context, stream, kernels: Default::default(), expressions: Default::default() })
    }

    /// Makes the context current, as every call must: any thread may be the caller, and other libraries change it.
    /// Returns the stream for this thread's work.
    pub fn enter(&self) -> Result<*mut c_void> {
        check("selecting the GPU", CurrentContext::set_current(&self.context))?;
        Ok(graph::capturing_stream().unwrap_or(self.stream.as_inner().cast()))
    }

    pub fn synchronize(&self) -> Result<()> {
        self.enter()?;
        check("waiting for the GPU", self.stream.synchronize())
    }

    /// An event at the present end of the stream.
    pub fn mark(&self) -> Result<Event> {
        self.enter()?;
        check("timing", Event::new(EventFlags::DEFAULT).and_then(|event| event.record(&self.stream).map(|()| event)))
    }

    pub fn time_since(&self, start: &Event) -> Result<Duration> {
        let end = self.mark()?;
        check("timing", end.synchronize().and_then(|()| end.elapsed(start)))
    }

    /// `None` if there is no room.
    pub fn allocate(&self, bytes: usize) -> Result<Option<u64>> {
        let mut address = 0u64;
        self.enter()?;
        // SAFETY: the driver writes one address.
        match check_code("allocating", unsafe { symbols::cuMemAlloc_v2((&raw mut address).cast(), bytes) }) {
            Err(error) if error.kind() == ErrorKind::OutOfMemory => Ok(None),
            outcome => outcome.map(|()| Some(address)),
        }
    }

    /// Frees a block once the kernels that may use it are done. If the context is lost, so is the block already.
    pub fn free(&self, address: u64) {
        if self.synchronize().is_ok() {
            // SAFETY: the driver checks the address.
            unsafe { symbols::cuMemFree_v2(address) };
        }
    }

    pub fn free_and_total_memory(&self) -> Result<(usize, usize)> {
        self.enter()?;
        check("asking the GPU's memory", cust::memory::mem_get_info())
    }

    pub fn upload(&self, to: u64, bytes: &[u8]) -> Result<()> {
        // SAFETY: the slice outlives the copy, which is waited for.
        let code =
            unsafe { symbols::cuMemcpyHtoDAsync_v2(to, bytes.as_ptr().cast_mut().cast(), bytes.len(), self.enter()?) };
        check_code("copying to the GPU", code)?;
        self.synchronize()
    }

    pub fn download(&self, from: u64, bytes: &mut [u8]) -> Result<()> {
        // SAFETY: as above.
        let code =
            unsafe { symbols::cuMemcpyDtoHAsync_v2(bytes.as_mut_ptr().cast(), from, bytes.len(), self.enter()?) };
        check_code("copying from the GPU", code)?;
        self.synchronize()
    }

    pub fn copy(&self, to: u64, from: u64, bytes: usize) -> Result<()> {
        // SAFETY: only device memory is involved, and the driver checks it.
        check_code("copying on the GPU", unsafe { symbols::cuMemcpyDtoDAsync_v2(to, from, bytes, self.enter()?) })
    }

    pub fn launch<P>(
        &self,
        tier: Tier,
        kernel: Kernel<P>,
        grid: Grid,
        parameters: P,
        maps: &[TensorMap],
    ) -> Result<()> {
        let (stream, maps) = (self.enter()?, EncodedMaps::new(maps)?);
        let mut kernels = self.kernels[tier as usize].lock();
        let function = match kernels.entry(kernel.name) {
            Entry::Occupied(known) => known.into_mut(),
            Entry::Vacant(new) => new.insert(Function::compile(tier, kernel.name, ptx::kernel(tier, kernel.name))?),
        };
        // SAFETY: `Kernel<P>` takes a `P`, which comes from a plan over live buffers.
        unsafe {
            function.launch(stream, grid, kernel.threads, [(&raw const parameters).cast(), (&raw const maps).cast()])
        }
    }

    pub fn spliced<P>(
        &self,
        tier: Tier,
        kernel: Kernel<P>,
        grid: Grid,
        parameters: P,
        filling: &Filling,
    ) -> Result<()> {
        let (stream, mut expressions) = (self.enter()?, self.expressions[tier as usize].lock());
        let parameters = [(&raw const parameters).cast(), filling.arguments.as_ptr().cast()];
        // SAFETY: the arguments are the ones that the structure's programs read, and come from a plan over live buffers.
        let run = |function: &mut Function| unsafe { function.launch(stream, grid, kernel.threads, parameters) };
        if let Some(function) = expressions.get_mut(&filling.structure) {
            return run(function);
        }
        if expressions.len() >= MAX_EXPRESSIONS {
            self.synchronize()?;
            expressions.clear();
        }
        let function = Function::compile(
            tier,
            kernel.name,
            ptx::spliced(tier, kernel.name, &Program::for_holes(&filling.structure)),
        )?;
        run(expressions.entry(filling.structure.clone()).or_insert(function))
    }
}
