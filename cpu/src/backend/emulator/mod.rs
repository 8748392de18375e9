//! Runs the kernels' own source on the host, from the same plans as a GPU.

mod block;

use std::cell::RefCell;
use std::collections::BTreeMap;

use ironwarp_gpu::kernels::Kernel;
use parking_lot::RwLock;

use super::host;
use crate::plan::Grid;
use crate::plan::elementwise::{Filling, Program, Step};
use crate::{Error, ErrorKind, Result};

/// What fresh memory is filled with: NaN in every dtype, so that a value that nothing wrote shows.
const POISON: u8 = 0xff;

#[derive(Default)]
pub(crate) struct Emulator {
    /// The exact size of each live buffer, by its address.
    buffers: RwLock<BTreeMap<u64, usize>>,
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

    pub fn launch<P: Copy>(&self, kernel: Kernel<P>, grid: Grid, parameters: P) -> Result<()> {
        self.run(kernel, grid, parameters, &|hole, _, _| block::fault(format!("nothing fills hole {hole}")))
    }

    pub fn spliced<P: Copy>(&self, kernel: Kernel<P>, grid: Grid, parameters: P, filling: &Filling) -> Result<()> {
        let programs = Program::for_holes(&filling.structure);
        let values = RefCell::new(vec![0; programs[0].values.max(programs[1].values)]);
        self.run(kernel, grid, parameters, &|hole, index, results| {
            let (program, mut values) = (&programs[hole as usize], values.borrow_mut());
            interpret(program, index, &filling.arguments, &mut values);
            results.iter_mut().zip(&program.results).for_each(|(result, &value)| *result = values[value]);
        })
    }

    fn run<P: Copy>(
        &self,
        kernel: Kernel<P>,
        grid: Grid,
        parameters: P,
        fill: &dyn Fn(u32, u64, &mut [u64]),
    ) -> Result<()> {
        let outcome = match kernel.body {
            Some(body) => host::locked(true, || {
                // SAFETY: the emulator checks each access, and the lock keeps other threads off the memory.
                block::run(grid, kernel.threads, &self.buffers.read(), fill, &|| unsafe { body(parameters) })
            }),
            None => Err("it needs tensor cores".to_owned()),
        };
        outcome
            .map_err(|fault| Error::new(ErrorKind::KernelFault, format!("emulator: kernel {}: {fault}", kernel.name)))
    }
}

/// Runs the pieces that a GPU has spliced into the loop.
fn interpret(program: &Program, index: u64, arguments: &[u64], values: &mut [u64]) {
    values[0] = index;
    let mut wires = [0; 17];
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
