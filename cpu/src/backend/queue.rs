//! The one way to run work on a device.
//!
//! An [`Operation`] says how it launches kernels and how it runs on the host. [`Claims`] say what it reads and writes.
//! [`Queue::run`] locks that memory, orders the streams, starts the work and records it for a graph, as one step.

use std::thread;

use ironwarp_gpu::kernels::Kernel;

use super::{Backend, Buffer, Claims, Engine, recording};
use crate::Result;
use crate::plan::elementwise::Splice;
use crate::plan::{self, Grid, Launcher, Parameters, Target, TensorMap, Tier};

/// Work on the memory of one device, with its addresses and sizes filled in.
pub(crate) trait Operation {
    /// Starts its kernels, on a GPU or the emulator.
    fn launch(&self, queue: Queue) -> Result<()>;

    /// The same work as a function for the CPU. A graph keeps the function, and calls it again in each replay.
    ///
    /// # Safety
    /// Whenever the function is called, the addresses must be live host memory that no other thread writes to, and no
    /// other thread may read what it writes.
    unsafe fn on_host(&self) -> impl Fn() -> Result<()> + Send + Sync + 'static;

    /// Does that work once. An operation may spare itself the copies that a graph would need.
    ///
    /// # Safety
    /// As for [`Self::on_host`].
    #[inline]
    unsafe fn once_on_host(&self) -> Result<()> {
        // SAFETY: passed on.
        unsafe { self.on_host()() }
    }
}

/// An operation that only launches kernels, because the CPU gets the result in another way.
pub(crate) struct KernelsOnly<F: Fn(Queue) -> Result<()>>(pub F);

impl<F: Fn(Queue) -> Result<()>> Operation for KernelsOnly<F> {
    fn launch(&self, queue: Queue) -> Result<()> {
        self.0(queue)
    }

    unsafe fn on_host(&self) -> impl Fn() -> Result<()> + Send + Sync + 'static {
        || unreachable!("the caller has another way for the CPU")
    }
}

/// A device, and the highest tier of kernels that it may run. Work goes to the stream that this thread is using.
#[derive(Clone, Copy)]
pub(crate) struct Queue {
    pub backend: &'static Backend,
    pub tier: Tier,
}

impl Queue {
    /// What the planners know of it.
    pub fn target(self) -> Target {
        match self.backend.engine {
            Engine::Emulator(_) => Target::emulated(self.tier),
            Engine::Cuda(_) | Engine::Host => Target { tier: self.tier, ..self.backend.target },
        }
    }

    /// What a GPU has free, with what lies idle in its pool. It is zero for other devices.
    pub fn free_bytes(self) -> Result<usize> {
        self.backend.gpu().map_or(Ok(0), |gpu| Ok(gpu.free_and_total_memory()?.0 + self.backend.pool.idle_bytes()))
    }

    /// Memory with unspecified contents. It may be dropped as soon as the kernels that use it are launched.
    pub fn workspace(self, bytes: usize) -> Result<Buffer> {
        self.backend.allocate(bytes)
    }

    /// Whether the driver has yet to compile the `kernel` of this name.
    pub fn must_compile(self, kernel: &'static str) -> bool {
        self.backend.gpu().is_some_and(|gpu| !gpu.has_compiled(self.tier, kernel))
    }

    /// Has the driver compile `kernels`, each in a thread of its own. What fails here is tried again, and reported, by its launch.
    pub fn compile_side_by_side(self, kernels: impl IntoIterator<Item = &'static str>) {
        let Some(gpu) = self.backend.gpu() else { return };
        thread::scope(|scope| {
            for kernel in kernels.into_iter().filter(|kernel| self.must_compile(kernel)) {
                _ = thread::Builder::new().spawn_scoped(scope, move || gpu.compile_ahead(self.tier, kernel));
            }
        });
    }

    /// Runs `operation`.
    ///
    /// # Safety
    /// All that it reads or writes must lie in live buffers of this device. Each must be among the `claims`, with the
    /// right intent, unless no other thread or stream has it yet. It must meet the conditions that its type states.
    #[inline]
    pub unsafe fn run(self, claims: &Claims, operation: &impl Operation) -> Result<()> {
        claims.hold(self.backend, || match self.backend.engine {
            // SAFETY: the caller vouches for the memory, and the claims keep other threads off it.
            Engine::Host if !recording::is_open() => unsafe { operation.once_on_host() },
            // SAFETY: as above. In a replay, the graph's claims do that.
            Engine::Host => recording::repeatable(self.backend, unsafe { operation.on_host() }),
            Engine::Cuda(_) | Engine::Emulator(_) => operation.launch(self),
        })
    }
}

impl Launcher for Queue {
    fn launch<P: Parameters>(&self, kernel: Kernel<P>, grid: Grid, parameters: P, maps: &[TensorMap]) -> Result<()> {
        let Self { backend, tier } = *self;
        let run = move |maps: &[TensorMap]| match &backend.engine {
            Engine::Cuda(gpu) => gpu.launch(tier, kernel, grid, parameters, maps),
            Engine::Emulator(emulator) => emulator.launch(tier, kernel, grid, parameters, maps),
            Engine::Host => unreachable!("the CPU has loops of its own"),
        };
        let again = || {
            let maps = maps.to_vec();
            move || run(&maps)
        };
        recording::step(backend, || run(maps), again)
    }

    #[inline]
    fn spliced<P: Parameters>(&self, kernel: Kernel<P>, grid: Grid, parameters: P, splice: &Splice) -> Result<()> {
        plan::log(format_args!("{splice}, {} blocks", grid.blocks));
        let Self { backend, tier } = *self;
        let run = move |splice: &Splice| match &backend.engine {
            Engine::Cuda(gpu) => gpu.spliced(tier, kernel, grid, parameters, splice),
            Engine::Emulator(emulator) => emulator.spliced(kernel, grid, parameters, splice),
            Engine::Host => unreachable!("the CPU has loops of its own"),
        };
        let again = || {
            let splice = splice.clone();
            move || run(&splice)
        };
        recording::step(backend, || run(splice), again)
    }
}
