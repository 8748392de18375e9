//! Plans each operation for a device, and runs it there.
//!
//! Every address given here must lie in a live [`Buffer`](super::Buffer) of that device, with all the elements that its
//! strides reach. `shared` says that other threads may have the output too.

use ironwarp_gpu::kernels::Kernel;
use ironwarp_gpu::math::Norm;

use super::{Buffer, Engine, host};
use crate::plan::elementwise::Loops;
use crate::plan::layout::View;
use crate::plan::matmul::{MAX_WORKSPACE, Plan, Product};
use crate::plan::{self, Grid, Launcher, Target, TensorMap};
use crate::{Device, ErrorKind, Result};

/// Launches kernels on a GPU or the emulator.
pub(super) struct Kernels<'a>(pub &'a Device);

impl Launcher for Kernels<'_> {
    fn launch<P: Copy>(&self, kernel: Kernel<P>, grid: Grid, parameters: P, maps: &[TensorMap]) -> Result<()> {
        match &self.0.backend.engine {
            Engine::Cuda(gpu) => gpu.launch(self.0.tier, kernel, grid, parameters, maps),
            Engine::Emulator(emulator) => emulator.launch(kernel, grid, parameters),
            Engine::Host => unreachable!("the CPU has loops of its own"),
        }
    }
}

impl Device {
    pub(crate) fn target(&self) -> Target {
        Target { tier: self.tier, ..self.backend.target }
    }

    /// Memory with unspecified contents.
    pub(crate) fn allocate(&self, bytes: usize) -> Result<Buffer> {
        self.backend.allocate(bytes)
    }

    /// Runs an operation on host memory.
    pub(crate) fn on_host(&self, shared: bool, work: impl Fn() -> Result<()> + Send + Sync + 'static) -> Result<()> {
        host::locked(shared, work)
    }

    pub(crate) unsafe fn elementwise(&self, loops: &Loops, shared: bool) -> Result<()> {
        let planned = || {
            let launch = loops.launch();
            plan::log(format_args!("{:?} {launch}", loops.output.shape));
            launch
        };
        match &self.backend.engine {
            Engine::Cuda(gpu) => match loops.as_copy() {
                Some(from) => gpu.copy(loops.output.address, from, loops.output.len() * loops.output.dtype.size()),
                None => gpu.elementwise(self.tier, &planned()),
            },
            Engine::Emulator(emulator) => emulator.elementwise(&planned()),
            // SAFETY: the caller vouches for the operands, and the lock keeps writers off them.
            Engine::Host => host::locked(shared, || unsafe { host::elementwise(loops) }),
        }
    }

    /// On the CPU, the dtype must be f32 or f64.
    pub(crate) unsafe fn multiply(&self, product: &Product, shared: bool) -> Result<()> {
        if let Engine::Host = self.backend.engine {
            // SAFETY: as above.
            return host::locked(shared, || unsafe { host::multiply(product) });
        }
        // All workspace is taken before the first launch, so that a product is either done or not begun.
        let mut limit = MAX_WORKSPACE;
        loop {
            let plans = self.plans(product, limit);
            let bytes = plans.iter().map(Plan::workspace).max().unwrap_or(0);
            match self.allocate(bytes as usize) {
                Err(error) if error.kind() == ErrorKind::OutOfMemory && limit > 0 => limit = bytes.min(limit) / 4,
                Err(error) => return Err(error),
                Ok(workspace) => {
                    // SAFETY: the plans touch the product's operands and the workspace.
                    return plans.iter().try_for_each(|plan| unsafe { self.run(product, plan, workspace.address()) });
                }
            }
        }
    }

    pub(crate) fn plans(&self, product: &Product, limit: u64) -> smallvec::SmallVec<[Plan; 1]> {
        let mut plans = smallvec::SmallVec::new();
        Plan::panels(product, &self.target(), limit, &mut |plan| plans.push(plan));
        plans
    }

    pub(crate) unsafe fn run(&self, product: &Product, plan: &Plan, workspace: u64) -> Result<()> {
        let Product { batch, m, n, k, dtype, .. } = product;
        plan::log(format_args!("matmul {batch} × ({m} × {n} × {k}) {dtype}: {plan}"));
        plan.launch(&Kernels(self), &self.target(), workspace)
    }

    /// Writes the norm of a view with one axis to `result`.
    pub(crate) unsafe fn norm(&self, vector: &View, norm: Norm, result: u64) -> Result<()> {
        if let Engine::Host = self.backend.engine {
            // SAFETY: as above.
            let vector = vector.clone();
            return self.on_host(false, move || unsafe { host::norm(&vector, norm, result) });
        }
        let plan = plan::norm::Plan::new(vector, norm, &self.target());
        let workspace = self.allocate(plan.workspace())?;
        plan.launch(&Kernels(self), workspace.address(), result)
    }
}
