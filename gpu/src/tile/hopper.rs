//! Tiles on Hopper: TMA fills the stages, and `wgmma` multiplies.
//!
//! The block's last warp refills each stage when every warp has handed it back. No other warp waits for that, so the warpgroups
//! drift apart, and one's products run while another does its elementwise work.

use super::input::Transfer;
use super::operands::{Factor, InShared, slice_of};
use super::pipeline::Feed;
use super::registers::Start;
use super::ring::Stage;
use super::shared::{LINE_BYTES, plain_offset};
use super::stack::BOX;
use super::{Half, Loads, lane, warp_index};
use crate::device::memory::Shared;
use crate::device::tma::{Barrier, TensorMap};
use crate::device::wgmma::{self, Descriptor, Sums};
use crate::{thread, warp};

/// Has one lane of the calling warp start the copies.
#[inline(always)]
unsafe fn send<L: Loads>(loads: L, stage: Stage) {
    if warp::elect() {
        stage.full.expect(L::BYTES);
        loads.for_each(stage.data.0, |transfer| load_boxes(transfer, stage.full));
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
pub(super) unsafe fn start<I: Iterator<Item: Loads>>(feed: &mut Feed<I>) {
    let warps = thread::block_dim_x() / 32;
    feed.ring.init(warps);
    thread::sync_threads();
    feed.sends = warp::uniform(warp_index()) + 1 == warps;
    for index in 0..feed.ring.stages {
        if let Some(loads) = feed.next_loads()
            && feed.sends
        {
            send(loads, feed.ring.stage(index));
        }
    }
}

/// Hands the lent stage back, and waits for the next, if one is pending.
#[inline(always)]
#[track_caller]
pub(super) unsafe fn advance<I: Iterator<Item: Loads>>(feed: &mut Feed<I>) {
    if feed.is_lent {
        let lent = feed.ring.take();
        warp::sync_warp();
        lent.empty().arrive(lane() == 0);
        if let Some(loads) = feed.next_loads()
            && feed.sends
        {
            lent.empty().wait(lent.parity);
            send(loads, lent);
        }
    }
    if feed.pending > 0 {
        feed.ring.current().wait();
        // The products that follow need the lanes of a warp together again.
        warp::sync_warp();
    }
}

/// Waits for the stages that were asked for and will not be used.
#[inline(always)]
pub(super) unsafe fn drain<I: Iterator<Item: Loads>>(feed: &mut Feed<I>) {
    if feed.is_lent {
        feed.ring.step();
    }
    for _ in 0..feed.pending {
        feed.ring.take().wait();
    }
}

/// The part of a factor from `side` on.
#[inline(always)]
fn describe(factor: InShared, side: u32) -> Descriptor {
    Descriptor::new(Shared::at(factor.address + factor.offset_of(side, 0)), LINE_BYTES, factor.lines() * LINE_BYTES)
}

/// Evaluates `$body` with `$sums` as an array, which the instructions need.
macro_rules! as_array {
    ($sums:ident of $COLUMNS:ident, $body:expr) => {
        as_array!($sums, $COLUMNS, $body, 64 128 256)
    };
    ($sums:ident, $COLUMNS:ident, $body:expr, $($columns:literal)*) => {
        $(if const { $COLUMNS == $columns } {
            let $sums = &mut *$sums.as_mut_ptr().cast::<[f32; $columns / 2]>();
            $body
        } else)* {
            unreachable!()
        }
    };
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
    let first_row = warp::uniform(warp_index() / 4 * 64);
    as_array!(sums of COLUMNS, {
        if start == Start::FromZero { wgmma::forget(sums) } else { wgmma::settle(sums) }
        start_product::<T>(sums, left, right, first_row, start == Start::FromSums);
        let result = work();
        wgmma::finish(sums);
        result
    })
}

/// The library's own products keep several stages' work in flight, which the borrow checker could not follow.
#[cfg(feature = "kernels")]
impl<const COLUMNS: usize> super::RegisterTile<COLUMNS> {
    /// Starts `self = left · right`, or `+=` if `add`, for the calling `warp`.
    ///
    /// # Safety
    /// The tile must be used for nothing else until [`Self::finish_products`], and the factors must stay until the product has ended.
    #[inline(always)]
    #[track_caller]
    pub(crate) unsafe fn start_product<T: Half, const K: usize>(
        &mut self,
        left: impl super::Left<T, K>,
        right: impl super::Right<T, K, COLUMNS>,
        warp: u32,
        add: bool,
    ) {
        let sums = &mut self.values;
        as_array!(sums of COLUMNS, start_product::<T>(sums, left.factor(), right.factor(), warp / 4 * 64, add));
    }

    /// Waits for all products, and returns this thread's values.
    #[inline(always)]
    #[track_caller]
    pub(crate) unsafe fn finish_products(&mut self) -> &mut [f32] {
        let sums = &mut self.values;
        as_array!(sums of COLUMNS, wgmma::finish(sums));
        &mut self.values[..Self::LEN]
    }
}

/// The warpgroup's rows of `left` start at `first_row`.
#[inline(always)]
#[track_caller]
unsafe fn start_product<T: Half>(sums: &mut impl Sums, left: Factor, right: InShared, first_row: u32, add: bool) {
    wgmma::begin();
    for slice in 0..right.depth / 16 {
        let k = 16 * slice;
        let add = add || slice > 0;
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
}
