//! Runs kernels' own source on the host: ironwarp's, from the same plans as a GPU, and users'.

mod block;
mod guard;
mod machine;
mod shadow;
#[cfg(test)]
mod tests;

use std::cell::RefCell;
use std::collections::BTreeMap;
use std::ops::Range;

use ironwarp_gpu::device::emulation::ENTRY_POINTS;
use ironwarp_gpu::kernels::Kernel;
use ironwarp_gpu::kernels::elementwise::MAX_WIRES;
use ironwarp_gpu::launch;
use parking_lot::{Mutex, RwLock};
use rayon::prelude::*;

use self::guard::Guard;
pub(super) use self::guard::MARGIN;
use self::machine::Job;
use super::host;
use crate::plan::elementwise::{Program, Splice, Step};
use crate::plan::launch::{Arguments, Geometry};
use crate::plan::{Grid, TensorMap, Tier};
use crate::{Error, ErrorKind, Result};

/// What fresh memory is filled with: NaN in every dtype, so that a value that nothing wrote shows.
const POISON: u8 = 0xff;

#[derive(Default)]
pub(crate) struct Emulator {
    /// The exact size of each live buffer, by its address.
    buffers: RwLock<BTreeMap<u64, usize>>,
    /// A user's kernel has guards written into the margins of its buffers, even of those that it only reads. So these
    /// kernels take turns.
    margins: Mutex<()>,
}

impl Emulator {
    /// Poisons a buffer and lets kernels use it.
    ///
    /// # Safety
    /// It must be host memory that nothing else has.
    pub unsafe fn adopt(&self, address: u64, bytes: usize) {
        // SAFETY: the caller vouches for it.
        unsafe { (address as *mut u8).write_bytes(POISON, bytes) };
        self.buffers.write().insert(address, bytes);
    }

    pub fn forget(&self, address: u64) {
        self.buffers.write().remove(&address);
    }

    pub fn launch<P: Copy>(
        &self,
        tier: Tier,
        kernel: Kernel<P>,
        grid: Grid,
        parameters: P,
        maps: &[TensorMap],
    ) -> Result<()> {
        self.run(tier, kernel, grid, parameters, maps, &no_holes)
    }

    pub fn spliced<P: Copy>(&self, kernel: Kernel<P>, grid: Grid, parameters: P, splice: &Splice) -> Result<()> {
        let programs = Program::for_holes(&splice.structure);
        let values = RefCell::new(vec![0; programs[0].values.max(programs[1].values)]);
        self.run(Tier::Sm70, kernel, grid, parameters, &[], &|hole, index, results| {
            let program = &programs[hole as usize];
            let mut values = values.borrow_mut();
            interpret(program, index, &splice.arguments, &mut values);
            results.iter_mut().zip(&program.results).for_each(|(result, &value)| *result = values[value]);
        })
    }

    fn run<P: Copy>(
        &self,
        tier: Tier,
        kernel: Kernel<P>,
        grid: Grid,
        parameters: P,
        maps: &[TensorMap],
        fill: &dyn Fn(u32, u64, &mut [u64]),
    ) -> Result<()> {
        let title = || format!("emulator: kernel {}", kernel.name);
        let body = kernel.body.expect("every kernel is built for the host");
        let blocks = [grid.blocks, 1, 1];
        let threads = [kernel.threads, 1, 1];
        let geometry = Geometry { blocks, threads, shared_bytes: grid.shared_bytes };
        // SAFETY: the emulator checks each access, and the operation's claims keep other threads off the memory.
        let thread = &|| unsafe { body(parameters) };
        let buffers = &self.buffers.read();
        let job = Job {
            title: &title,
            geometry,
            cluster_size: grid.cluster as usize,
            tier,
            maps,
            entry_points: ENTRY_POINTS,
            thread,
            buffers,
            fill,
            guards: &[],
            shadowed: true,
        };
        block::run(&job, 0..geometry.block_count()).map_err(fault)
    }

    /// Runs a user's kernel, a block at a time and with every check.
    ///
    /// # Safety
    /// The arguments must be right for the kernel, and refer to memory of this device that the caller has claimed.
    pub unsafe fn call(
        &self,
        tier: Tier,
        kernel: &launch::Kernel,
        geometry: Geometry,
        arguments: &Arguments,
    ) -> Result<()> {
        let _turn = self.margins.lock();
        let buffers = self.buffers.read();
        let mut margins = BTreeMap::new();
        for (index, address) in arguments.pointers() {
            let Some((&start, &len)) = buffers.range(..=address).next_back() else { continue };
            let strayed = |side| {
                let name = kernel.parameters[index];
                format!("in the kernel at {}: it writes out of bounds, {side} of `{name}`", kernel.place)
            };
            margins.entry(start - MARGIN as u64).or_insert_with(|| strayed("before the start"));
            margins.entry(start + len as u64).or_insert_with(|| strayed("past the end"));
        }
        // SAFETY: each buffer has its margins, and the turn keeps other threads off them.
        let guard = |(number, (start, problem))| unsafe { Guard::new(start, number, problem) };
        let guards: Vec<_> = margins.into_iter().enumerate().map(guard).collect();
        let checks = Checks { tier, guards: &guards, buffers: &buffers };
        // SAFETY: the caller vouches for the arguments.
        unsafe { run_blocks(Some(checks), kernel, geometry, arguments, 0..geometry.block_count()) }
    }
}

/// Runs a user's kernel for the CPU device: on all cores, and with no more checks than a GPU has.
///
/// # Safety
/// As for [`Emulator::call`].
pub(crate) unsafe fn call_in_parallel(
    kernel: &launch::Kernel,
    geometry: Geometry,
    arguments: &Arguments,
) -> Result<()> {
    const TASKS: u64 = 256;
    let blocks = geometry.block_count();
    let share = blocks.div_ceil(TASKS);
    // SAFETY: the caller vouches for the arguments.
    let part =
        |i: u64| unsafe { run_blocks(None, kernel, geometry, arguments, i * share..blocks.min((i + 1) * share)) };
    if blocks == 1 {
        return part(0);
    }
    let first_fault =
        host::in_parallel(|| (0..blocks.div_ceil(share)).into_par_iter().find_map_first(|i| part(i).err()))?;
    first_fault.map_or(Ok(()), Err)
}

/// What the emulator has for a user's kernel, and the CPU lacks.
#[derive(Clone, Copy)]
struct Checks<'a> {
    tier: Tier,
    guards: &'a [Guard],
    buffers: &'a BTreeMap<u64, usize>,
}

/// With `checks` it is the emulator, and without them the CPU.
///
/// # Safety
/// As for [`Emulator::call`].
unsafe fn run_blocks(
    checks: Option<Checks>,
    kernel: &launch::Kernel,
    geometry: Geometry,
    arguments: &Arguments,
    blocks: Range<u64>,
) -> Result<()> {
    let addresses = arguments.addresses();
    let no_buffers = BTreeMap::new();
    let Checks { tier, guards, buffers } =
        checks.unwrap_or(Checks { tier: Tier::Sm70, guards: &[], buffers: &no_buffers });
    let job = Job {
        title: &|| format!("{}: kernel {}", if checks.is_some() { "emulator" } else { "cpu" }, kernel.name),
        geometry,
        cluster_size: 1,
        tier,
        maps: &arguments.maps,
        entry_points: kernel.entry_points,
        // SAFETY: the caller vouches for the arguments.
        thread: &|| unsafe { (kernel.thread)(&addresses) },
        buffers,
        fill: &no_holes,
        guards,
        shadowed: checks.is_some(),
    };
    block::run(&job, blocks).map_err(fault)
}

fn no_holes(hole: u32, _: u64, _: &mut [u64]) {
    panic!("nothing fills hole {hole}");
}

fn fault(message: String) -> Error {
    Error::new(ErrorKind::KernelFault, message)
}

/// Runs the pieces that a GPU has spliced into the loop.
fn interpret(program: &Program, index: u64, arguments: &[u64], values: &mut [u64]) {
    values[0] = index;
    let mut wires = [0; MAX_WIRES];
    for step in &program.steps {
        match step {
            Step::Constant { bits, output } => values[*output] = *bits,
            Step::Argument { index, output } => values[*output] = arguments[*index],
            Step::Run { piece, inputs, outputs } => {
                wires.iter_mut().zip(inputs).for_each(|(wire, &input)| *wire = values[input]);
                // SAFETY: the emulator checks each of the piece's accesses.
                unsafe { (piece.run)(&wires[..inputs.len()], &mut values[outputs.clone()]) };
            }
        }
    }
}
