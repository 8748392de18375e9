//! A vector's norm in two launches: every block tallies a part, then one block merges the tallies.

use super::{PACKET, THREADS, block};
use crate::device::grid;
use crate::device::memory::Global;
use crate::math::{Element, Norm, Tally, cast};
use crate::thread;

/// Loads that a thread keeps in flight.
const UNROLL: u64 = 4;

#[derive(Clone, Copy, Debug)]
#[repr(C)]
pub struct Measure {
    pub vector: u64,
    pub len: u64,
    /// In elements.
    pub stride: i64,
    /// Room for `blocks` tallies.
    pub tallies: u64,
    pub result: u64,
    pub blocks: u32,
    pub norm: Norm,
}

/// Adds this thread's share of `count` units `V`, which lie `stride` units apart.
#[inline(always)]
unsafe fn add<T: Element, V: Copy + AsRef<[T]>>(sums: &mut Tally, p: &Measure, at: Global<V>, count: u64, stride: i64) {
    let threads = u64::from(p.blocks) * u64::from(THREADS);
    let mut first = block::global_index();
    while first < count {
        let units: [V; UNROLL as usize] = core::array::from_fn(|i| {
            let index = first + i as u64 * threads;
            at.offset(index as i64 * stride).stream_or_zero(index < count)
        });
        let mut add_all = |norm| units.iter().flat_map(V::as_ref).for_each(|&value| sums.add(norm, value));
        match p.norm {
            Norm::L1 => add_all(Norm::L1),
            Norm::L2 => add_all(Norm::L2),
            Norm::Max => add_all(Norm::Max),
        }
        first += UNROLL * threads;
    }
}

#[inline(always)]
unsafe fn of_block(mut tally: Tally, norm: Norm) -> Tally {
    for sum in &mut tally.0 {
        *sum = block::combine(*sum, 1..THREADS, |a, b| Tally::join(norm, a, b));
    }
    tally
}

#[inline(always)]
unsafe fn tally<T: Element>(p: &Measure) {
    let (vector, lanes) = (Global::<T>::at(p.vector), u64::from(PACKET) / size_of::<T>() as u64);
    let packets = if p.stride == 1 && p.vector.is_multiple_of(PACKET.into()) { p.len / lanes } else { 0 };
    let mut sums = Tally::default();
    grid::wait_for_earlier_kernels();
    add::<T, T::Packet>(&mut sums, p, vector.cast(), packets, 1);
    add::<T, [T; 1]>(&mut sums, p, vector.offset((packets * lanes) as i64).cast(), p.len - packets * lanes, p.stride);
    let slot = Global::<f64>::at(p.tallies).offset(3 * i64::from(thread::block_idx_x()));
    for (i, sum) in of_block(sums, p.norm).0.into_iter().enumerate() {
        slot.offset(i as i64).write_if(thread::thread_idx_x() == 0, sum);
    }
}

#[inline(always)]
unsafe fn merge<T: Element>(p: &Measure) {
    let mut sums = Tally::default();
    grid::wait_for_earlier_kernels();
    for block in (thread::thread_idx_x()..p.blocks).step_by(THREADS as usize) {
        let slot = Global::<f64>::at(p.tallies).offset(3 * i64::from(block));
        sums = sums.merged(p.norm, Tally([0, 1, 2].map(|i| slot.offset(i).read())));
    }
    let norm = of_block(sums, p.norm).finish(p.norm);
    Global::<T>::at(p.result).write_if(thread::thread_idx_x() == 0, cast(norm));
}

entry_per_dtype! {
    /// The first launch, of `blocks` blocks.
    tally_kernel(Measure) = tally: norm_tally_f16, norm_tally_bf16, norm_tally_f32, norm_tally_f64
}

entry_per_dtype! {
    /// The second launch, of one block.
    merge_kernel(Measure) = merge: norm_merge_f16, norm_merge_bf16, norm_merge_f32, norm_merge_f64
}
