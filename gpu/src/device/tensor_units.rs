//! The part of the [emulator's seam](super::emulation) for tensor cores, asynchronous copies and their barriers.
//!
//! Each method is one PTX instruction. Addresses in shared memory are offsets from the start of the block's.

use super::emulation::{self, Place};
use crate::math::DType;

/// Which of these instructions a GPU has.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Generation {
    Plain,
    Ampere,
    Hopper,
}

/// The instructions of a thread that run in the background, and that it waits for in groups.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Queue {
    /// `cp.async`.
    Copies,
    /// TMA's stores.
    Stores,
    /// `wgmma`.
    Products,
}

/// An operand of `wgmma` in shared memory.
#[derive(Clone, Copy)]
pub struct SharedOperand {
    pub descriptor: u64,
    /// Whether its lines run along k.
    pub is_k_major: bool,
}

/// The left operand of `wgmma`.
#[derive(Clone, Copy)]
pub enum LeftOperand {
    Shared(SharedOperand),
    Registers([u32; 4]),
}

/// What TMA reads. A `map` is the number of one of the launch's tensor maps, and coordinates go from the innermost axis out.
#[derive(Clone, Copy)]
pub enum Source {
    Bytes { address: u64, len: u32 },
    Box { map: usize, corner: [i32; 4] },
    Im2col { map: usize, corner: [i32; 4], tap: [u16; 2] },
}

/// What those units do for the running thread. A call that finds a fault does not return.
pub trait TensorUnits {
    /// Whose units they are.
    fn generation(&self) -> Generation;

    /// `cp.async` of 16 bytes, of which those past the first `bytes` are zeros.
    fn copy_packet(&self, to: u32, from: u64, bytes: u32, at: Place);
    /// Closes a group of the queue's instructions.
    fn commit(&self, queue: Queue);
    /// Returns when at most `pending` of the queue's groups are unfinished.
    fn wait_for_groups(&self, queue: Queue, pending: u32, at: Place);

    /// `ldmatrix.x4`.
    fn load_matrices(&self, row: u32, transposed: bool, at: Place) -> [u32; 4];
    /// `stmatrix.x4`.
    fn store_matrices(&self, row: u32, registers: [u32; 4], at: Place);
    /// `mma.sync.m16n8k16`.
    fn multiply_halves(&self, dtype: DType, sums: &mut [f32; 4], a: [u32; 4], b: [u32; 2], at: Place);
    /// `mma.sync.m16n8k8`.
    fn multiply_doubles(&self, sums: &mut [f64; 4], a: [f64; 4], b: [f64; 2], at: Place);
    /// `mma.sync.m16n8k32` of signed bytes.
    fn multiply_bytes(&self, sums: &mut [u32; 4], a: [u32; 4], b: [u32; 2], at: Place);
    /// `wgmma.m64nNk32` of signed bytes, which adds to `sums`.
    fn multiply_byte_tiles(&self, sums: &mut [u32], a: SharedOperand, b: SharedOperand, at: Place);
    /// `wgmma.m64nNk16`, which adds to `sums`.
    fn multiply_tiles(&self, dtype: DType, sums: &mut [f32], a: LeftOperand, b: SharedOperand, at: Place);

    /// `mbarrier.init`.
    fn init_barrier(&self, barrier: u32, arrivals: u32, at: Place);
    /// `mbarrier.arrive.expect_tx`, in the block with this rank in the cluster, or else in the thread's own.
    fn arrive(&self, barrier: u32, rank: Option<u32>, expected_bytes: u32, at: Place);
    /// `mbarrier.try_wait.parity`, until it succeeds.
    fn wait_for_phase(&self, barrier: u32, parity: u32, at: Place);
    /// `bar.arrive`.
    fn arrive_at_named(&self, name: u32, threads: u32, at: Place);
    /// `bar.sync`.
    fn sync_named(&self, name: u32, threads: u32, at: Place);
    /// `barrier.cluster.arrive`, and then `wait`.
    fn sync_cluster(&self, at: Place);

    /// `cp.async.bulk` to each block that has a bit in `ranks`, or else to the thread's own.
    fn load(&self, to: u32, from: Source, barrier: u32, ranks: Option<u16>, at: Place);
    /// `cp.async.bulk.tensor` to global memory.
    fn store(&self, from: u32, map: usize, corner: [i32; 3], at: Place);
    /// `fence.proxy.async`.
    fn publish_writes(&self);
}

/// Calls the running kernel's units, with the kernel's line.
#[inline]
#[track_caller]
pub fn with<R>(call: impl FnOnce(&dyn TensorUnits, Place) -> R) -> R {
    emulation::here(|machine, at| call(machine.tensor_units(), at))
}
