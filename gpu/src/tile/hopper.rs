//! Tiles on Hopper: TMA fills the stages, and `wgmma` multiplies.
//!
//! Each stage has two barriers. `full` opens when its bytes have arrived, and `empty` when every warp has handed it back. The
//! block's last warp then refills it. No other warp waits for that, so the warpgroups drift apart, and one's products run while
//! another does its elementwise work.

use super::input::Transfer;
use super::operands::{Factor, InShared, slice_of};
use super::pipeline::Ring;
use super::registers::Start;
use super::shared::{LINE_BYTES, plain_offset};
use super::stack::BOX;
use super::{Half, Loads, lane, warp_index};
use crate::device::memory::Shared;
use crate::device::tma::{Barrier, TensorMap};
use crate::device::wgmma::{self, Descriptor, Sums};
use crate::{thread, warp};

pub(super) const BARRIER_BYTES: u32 = 16;

impl<I: Iterator<Item: Loads>> Ring<I> {
    #[inline(always)]
    fn full(&self, stage: u32) -> Barrier {
        Barrier(Shared::at(self.barriers + stage * BARRIER_BYTES))
    }

    #[inline(always)]
    fn empty(&self, stage: u32) -> Barrier {
        Barrier(self.full(stage).0.offset(1))
    }

    /// Has one lane of the calling warp start the copies.
    #[inline(always)]
    unsafe fn send(&self, loads: I::Item, stage: u32) {
        if warp::elect() {
            let full = self.full(stage);
            full.expect(I::Item::BYTES);
            loads.for_each(self.address_of(stage), |transfer| load_boxes(transfer, full));
        }
    }
}

#[inline(always)]
unsafe fn load_boxes(transfer: Transfer, done: Barrier) {
    let Transfer { tensor_map, matrix, corner, shape: [rows, columns], to } = transfer;
    for strip in 0..columns / BOX {
        for band in 0..rows / BOX {
            let [row, column] = [band * BOX, strip * BOX];
            let coordinates = [corner[1] + column, corner[0] + row, matrix.batch[1], matrix.batch[0]];
            TensorMap::at(tensor_map).load_from_stack(
                Shared::at(to + plain_offset(rows, [row, column])),
                coordinates,
                done,
            );
        }
    }
}

#[inline(always)]
#[track_caller]
pub(super) unsafe fn start<I: Iterator<Item: Loads>>(ring: &mut Ring<I>) {
    let own = thread::thread_idx_x();
    if own < ring.stages {
        ring.full(own).init(1);
        ring.empty(own).init(thread::block_dim_x() / 32);
        Barrier::publish();
    }
    thread::sync_threads();
    ring.sends = warp::uniform(warp_index()) + 1 == thread::block_dim_x() / 32;
    for stage in 0..ring.stages {
        if let Some(loads) = ring.next_loads()
            && ring.sends
        {
            ring.send(loads, stage);
        }
    }
}

/// Hands the lent stage back, and waits for the next, if one is pending.
#[inline(always)]
#[track_caller]
pub(super) unsafe fn advance<I: Iterator<Item: Loads>>(ring: &mut Ring<I>) {
    if ring.is_lent {
        warp::sync_warp();
        ring.empty(ring.index).arrive(lane() == 0);
        if let Some(loads) = ring.next_loads()
            && ring.sends
        {
            ring.empty(ring.index).wait(ring.parity);
            ring.send(loads, ring.index);
        }
        ring.step();
    }
    if ring.pending > 0 {
        ring.full(ring.index).wait(ring.parity);
        // The products that follow need the lanes of a warp together again.
        warp::sync_warp();
    }
}

/// Waits for the stages that were asked for and will not be used.
#[inline(always)]
pub(super) unsafe fn drain<I: Iterator<Item: Loads>>(ring: &mut Ring<I>) {
    if ring.is_lent {
        ring.step();
    }
    for _ in 0..ring.pending {
        ring.full(ring.index).wait(ring.parity);
        ring.step();
    }
}

/// The part of a factor from `side` on.
#[inline(always)]
fn describe(factor: InShared, side: u32) -> Descriptor {
    Descriptor::new(Shared::at(factor.address + factor.offset_of(side, 0)), LINE_BYTES, factor.lines() * LINE_BYTES)
}

#[inline(always)]
#[track_caller]
pub(super) unsafe fn multiply<T: Half, const COLUMNS: usize, R>(
    sums: &mut [f32],
    left: Factor,
    right: InShared,
    start: Start,
    work: impl FnOnce() -> R,
) -> R {
    let sums = sums.as_mut_ptr();
    if const { COLUMNS == 64 } {
        run::<T, R>(&mut *sums.cast::<[f32; 32]>(), left, right, start, work)
    } else if const { COLUMNS == 128 } {
        run::<T, R>(&mut *sums.cast::<[f32; 64]>(), left, right, start, work)
    } else {
        run::<T, R>(&mut *sums.cast::<[f32; 128]>(), left, right, start, work)
    }
}

#[inline(always)]
#[track_caller]
unsafe fn run<T: Half, R>(
    sums: &mut impl Sums,
    left: Factor,
    right: InShared,
    start: Start,
    work: impl FnOnce() -> R,
) -> R {
    let first_row = warp::uniform(warp_index() / 4 * 64);
    if start == Start::FromZero {
        wgmma::forget(sums);
    } else {
        wgmma::settle(sums);
    }
    wgmma::begin();
    for slice in 0..right.depth / 16 {
        let k = 16 * slice;
        let add = start == Start::FromSums || slice > 0;
        let b = describe(right, 0).offset(right.offset_of(0, k));
        // The constants are 1 for a factor whose lines run across k.
        match left {
            Factor::Registers(words) if right.is_k_major => {
                sums.multiply_registers::<T::Bits, 0>(slice_of(words, slice as usize), b, add);
            }
            Factor::Registers(words) => sums.multiply_registers::<T::Bits, 1>(slice_of(words, slice as usize), b, add),
            Factor::Shared(left) => {
                let a = describe(left, first_row % left.sides).offset(left.offset_of(0, k));
                match (left.is_k_major, right.is_k_major) {
                    (true, true) => sums.multiply::<T::Bits, 0, 0>(a, b, add),
                    (true, false) => sums.multiply::<T::Bits, 0, 1>(a, b, add),
                    (false, true) => sums.multiply::<T::Bits, 1, 0>(a, b, add),
                    (false, false) => sums.multiply::<T::Bits, 1, 1>(a, b, add),
                }
            }
        }
    }
    wgmma::commit();
    let result = work();
    wgmma::finish(sums);
    result
}
