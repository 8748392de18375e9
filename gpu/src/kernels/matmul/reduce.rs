//! Finishes a product that was split along k: adds the partial sums, always in the same order.

use super::{Gate, Output};
use crate::device::grid;
use crate::device::memory::PACKET;
use crate::kernels::{THREADS, block};
use crate::math::{Divisor, Element, Real};
use crate::thread;

/// Loads that a thread keeps in flight.
pub const UNROLL: u32 = 8;

#[derive(Clone, Copy, Debug)]
#[repr(C)]
pub struct Reduce {
    /// Dense, with rows of whole packets.
    pub partials: Output,
    pub c: Output,
    pub rows: Divisor,
    pub packets_per_row: Divisor,
    /// The packets of all batches, in one part.
    pub packets: u64,
    pub splits: u32,
    /// The packets per block, a power of two. The rest of the block's threads share out their parts.
    pub width: u32,
    pub gate: Gate,
}

#[inline(always)]
unsafe fn reduce<T: Element>(p: &Reduce) {
    let (thread, shift) = (thread::thread_idx_x(), p.width.trailing_zeros());
    let packet = u64::from(thread::block_idx_x()) << shift | u64::from(thread & (p.width - 1));
    let lanes = PACKET as usize / size_of::<T::Wide>();
    let first = p.partials.matrix.at::<T::Wide>(0, 0, 0u32).offset(packet as i64 * lanes as i64);
    let (mut split, team, mut sums) = (thread >> shift, THREADS >> shift, [T::Wide::ZERO; 4]);
    grid::wait_for_earlier_kernels();
    if !p.gate.is_open() {
        return;
    }
    while split < p.splits && packet < p.packets {
        let parts: [<T::Wide as Element>::Packet; UNROLL as usize] = core::array::from_fn(|i| {
            let split = split + i as u32 * team;
            first.offset(i64::from(split) * p.partials.split_stride).cast().stream_or_zero(split < p.splits)
        });
        for (i, sum) in sums[..lanes].iter_mut().enumerate() {
            *sum = *sum + parts[1..].iter().fold(parts[0].as_ref()[i], |sum, part| sum + part.as_ref()[i]);
        }
        split += UNROLL * team;
    }
    let (rest, col) = p.packets_per_row.divide(packet);
    let (batch, row) = p.rows.divide(rest);
    for (i, &sum) in sums[..lanes].iter().enumerate() {
        let (sum, col) = (block::combine(sum, p.width..THREADS, |a, b| a + b), (col as usize * lanes + i) as u32);
        if thread < p.width && packet < p.packets && col < p.c.n {
            p.c.put::<T>(batch as u32, 0, [row as u32, col], sum);
        }
    }
}

entry_per_dtype! {
    kernel(Reduce) = reduce: reduce_f16, reduce_bf16, reduce_f32, reduce_f64
}
