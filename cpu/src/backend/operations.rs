//! Plans each operation for a device, and runs it there.
//!
//! Every address given here must lie in a live [`Buffer`](super::Buffer) of that device, with all the elements that its
//! strides reach. `shared` says that other threads may have the output too.

use std::sync::Arc;

use ironwarp_gpu::kernels::nn::Items;
use ironwarp_gpu::kernels::reduce::{Fold, Output};
use ironwarp_gpu::kernels::{Kernel, THREADS, dia};
use ironwarp_gpu::launch;
use ironwarp_gpu::math::{DType, Divisor};
use smallvec::smallvec;

use super::{Buffer, Engine, emulator, host, recording};
use crate::plan::dia::Written;
use crate::plan::elementwise::{Filling, Graph, Loops, Term};
use crate::plan::launch::{Arguments, Geometry};
use crate::plan::layout::View;
use crate::plan::matmul::{MAX_WORKSPACE, Plan, Product};
use crate::plan::reduce::Span;
use crate::plan::{self, Grid, Launcher, Parameters, Target, TensorMap};
use crate::{Device, ErrorKind, Result};

/// Launches kernels on a GPU or the emulator.
pub(super) struct Kernels<'a>(pub &'a Device);

impl Launcher for Kernels<'_> {
    fn launch<P: Parameters>(&self, kernel: Kernel<P>, grid: Grid, parameters: P, maps: &[TensorMap]) -> Result<()> {
        let (backend, tier) = (self.0.backend, self.0.tier);
        let run = move |maps: &[TensorMap]| match &backend.engine {
            Engine::Cuda(gpu) => gpu.launch(tier, kernel, grid, parameters, maps),
            Engine::Emulator(emulator) => emulator.launch(kernel, grid, parameters),
            Engine::Host => unreachable!("the CPU has loops of its own"),
        };
        let again = || {
            let maps = maps.to_vec();
            move || run(&maps)
        };
        recording::step(backend, || run(maps), again)
    }

    #[inline]
    fn spliced<P: Parameters>(&self, kernel: Kernel<P>, grid: Grid, parameters: P, filling: &Filling) -> Result<()> {
        plan::log(format_args!("{filling}, {} blocks", grid.blocks));
        let (backend, tier) = (self.0.backend, self.0.tier);
        let run = move |filling: &Filling| match &backend.engine {
            Engine::Cuda(gpu) => gpu.spliced(tier, kernel, grid, parameters, filling),
            Engine::Emulator(emulator) => emulator.spliced(kernel, grid, parameters, filling),
            Engine::Host => unreachable!("the CPU has loops of its own"),
        };
        let again = || {
            let filling = filling.clone();
            move || run(&filling)
        };
        recording::step(backend, || run(filling), again)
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

    /// Runs an operation on host memory. When it is replayed, other threads may have its output in any case.
    pub(crate) fn on_host(&self, shared: bool, work: impl Fn() -> Result<()> + Send + Sync + 'static) -> Result<()> {
        let work = Arc::new(work);
        let again = || {
            let work = work.clone();
            move || host::locked(true, &*work)
        };
        recording::step(self.backend, || host::locked(shared, &*work), again)
    }

    /// Runs a user's kernel on the emulator or the CPU.
    pub(crate) unsafe fn emulate(
        &self,
        kernel: &launch::Kernel,
        geometry: Geometry,
        arguments: &Arguments,
    ) -> Result<()> {
        // SAFETY: the caller vouches for the arguments.
        unsafe {
            match &self.backend.engine {
                Engine::Emulator(emulator) => emulator.call(kernel, geometry, arguments),
                _ => emulator::call_in_parallel(kernel, geometry, arguments),
            }
        }
    }

    /// As [`Self::on_host`], for work on an expression.
    fn loops_on_host(
        &self,
        shared: bool,
        loops: &Loops,
        work: impl Fn(&Loops) -> Result<()> + Copy + Send + Sync + 'static,
    ) -> Result<()> {
        let again = || loops.owned(move |loops| host::locked(true, || work(loops)));
        recording::step(self.backend, || host::locked(shared, || work(loops)), again)
    }

    #[inline]
    pub(crate) unsafe fn elementwise(&self, graph: &Graph, output: &View, shared: bool) -> Result<()> {
        match graph.dense_len(output) {
            Some(len) if !graph.only_moves() && !matches!(self.backend.engine, Engine::Host) => {
                graph.launch_dense(output, len, &Kernels(self))
            }
            // SAFETY: the caller vouches for the operands.
            _ => unsafe { self.in_loops(graph, output, shared) },
        }
    }

    #[inline(never)]
    unsafe fn in_loops(&self, graph: &Graph, output: &View, shared: bool) -> Result<()> {
        let loops = Loops::filling_memory(graph, output);
        match &self.backend.engine {
            Engine::Cuda(gpu) if let Some(from) = loops.as_copy() => {
                let (to, bytes) = (output.address, output.len() * output.dtype.size());
                let copy = move || gpu.copy(to, from, bytes);
                recording::step(self.backend, copy, || copy)
            }
            // It has nothing to compile. In a graph that is paid once, and a kernel overlaps its neighbours better.
            Engine::Cuda(gpu) if let Some((word, count)) = loops.as_fill().filter(|_| !recording::is_open()) => {
                gpu.fill(output.address, word, count)
            }
            // SAFETY: the caller vouches for the operands, and the lock keeps writers off them.
            Engine::Host => self.loops_on_host(shared, &loops, |loops| unsafe { host::elementwise(loops) }),
            _ => loops.launch(&Kernels(self)),
        }
    }

    /// On the CPU, the dtype must be f32 or f64.
    pub(crate) unsafe fn multiply(&self, product: &Product, shared: bool) -> Result<()> {
        if let Engine::Host = self.backend.engine {
            let product = *product;
            // SAFETY: as above.
            return self.on_host(shared, move || unsafe { host::multiply(&product) });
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

    /// `dtype` is f32 or f64, and what is `written` is not empty.
    pub(crate) unsafe fn multiply_diagonals(
        &self,
        product: dia::Product,
        dtype: DType,
        written: Written,
        shared: bool,
    ) -> Result<()> {
        match self.backend.engine {
            // SAFETY: the caller vouches for the operands, and the lock keeps writers off them.
            Engine::Host => self.on_host(shared, move || unsafe { host::dia::multiply(&product, dtype, written) }),
            _ => plan::dia::launch(&Kernels(self), product, dtype, written),
        }
    }

    /// `dtype` is that of the floats that the items are about.
    pub(crate) unsafe fn each_item<P: Items>(&self, items: P, dtype: DType, shared: bool) -> Result<()> {
        let grid = Grid::unshared(items.count().div_ceil(THREADS.into()));
        match self.backend.engine {
            _ if grid.blocks == 0 => Ok(()),
            // SAFETY: the caller vouches for the operands, and the lock keeps writers off them.
            Engine::Host => self.on_host(shared, move || unsafe { host::nn::each_item(&items, dtype) }),
            _ => {
                plan::log(format_args!("{}: {} blocks", P::kernel(dtype).name, grid.blocks));
                Kernels(self).launch(P::kernel(dtype), grid, items, &[])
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

    /// Reduces the values of `loops`, which have a dtype that `fold` takes.
    pub(crate) unsafe fn reduce(&self, fold: Fold, loops: &Loops, span: Span, output: Output) -> Result<()> {
        let on_host = matches!(self.backend.engine, Engine::Host);
        let cut = if on_host { host::cut(span) } else { span.cut_for(&self.target(), loops.dtype()) };
        let output = Output { results: Divisor::new(cut.chunks() as u64), ..output };
        let pass = |output| match on_host {
            // SAFETY: as above.
            true => self.loops_on_host(false, loops, move |loops| unsafe { host::reduce(fold, loops, cut, output) }),
            false => cut.launch(&Kernels(self), fold, loops, output),
        };
        if cut.chunks() == 1 {
            return pass(output);
        }
        let (next, dtype) = (Span { len: cut.chunks(), ..span }, loops.dtype());
        let (count, dtype) = (next.outer * next.len * next.inner, if dtype.is_float() { DType::F64 } else { dtype });
        let workspace = self.allocate(count * if fold == Fold::ArgMax { 16 } else { 8 })?;
        let (values, positions) = (workspace.address(), workspace.address() + 8 * count as u64);
        pass(Output { values, dtype, reversed: false, root: false, divisor: 1.0, positions, ..output })?;

        let totals = View { address: values, dtype, shape: smallvec![count], strides: smallvec![1] };
        let graph = Graph { terms: smallvec![Term::Input(0, dtype)], inputs: smallvec![&totals], ..Graph::default() };
        let (earlier, chunks) = (positions, next.len as u64);
        // SAFETY: the workspace outlives the call.
        unsafe {
            self.reduce(fold, &Loops::new(&graph, &[count], &[0], None), next, Output { earlier, chunks, ..output })
        }
    }

    /// Of each `len` consecutive elements of dense views, at most [`plan::reduce::longest_softmax`]. Not on the CPU.
    pub(crate) unsafe fn softmax(&self, input: &View, output: &View, len: usize) -> Result<()> {
        plan::log(format_args!("softmax {:?} {}", input.shape, input.dtype));
        plan::reduce::launch_softmax(&Kernels(self), input, output, len)
    }
}
