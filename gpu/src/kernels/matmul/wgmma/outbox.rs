//! A warp's finished 16-bit results, on their way to memory.
//!
//! Rounded results take half the registers that sums do, so they can wait there while the next tile is multiplied. They
//! leave one box at a time, through shared memory. TMA then writes whole lines in the background, and minds the edges.

use core::mem::transmute_copy;

use super::{STAGING_BYTES, STORE_BOX};
use crate::device::memory::Shared;
use crate::device::tma::{self, TensorMap};
use crate::device::{computed_here, wgmma};
use crate::math::Element;
use crate::warp;

/// For a tile of so many `COLS`.
pub(super) struct Outbox<const COLS: usize> {
    /// For each box, a lane's registers of four 16 × 16 blocks. Only the first `LEN` boxes exist.
    boxes: [[[u32; 4]; 4]; 4],
    /// The next box to go, and the corner of the first.
    next: u32,
    corner: [u32; 3],
    staging: Shared<u8>,
}

impl<const COLS: usize> Outbox<COLS> {
    const LEN: usize = COLS / 64;

    #[inline(always)]
    pub fn new(staging: Shared<u8>) -> Self {
        Self { boxes: [[[0; 4]; 4]; 4], next: Self::LEN as u32, corner: [0; 3], staging }
    }

    /// Takes a tile's sums, and sends them later if `wanted`. All earlier boxes must have gone.
    #[inline(always)]
    pub unsafe fn fill<T: Element<Wide = f32>>(&mut self, sums: &[f32], corner: [u32; 3], wanted: bool) {
        let words = self.boxes.as_flattened_mut().as_flattened_mut();
        for i in 0..16 * Self::LEN {
            words[i] = transmute_copy(&T::narrow_pair([sums[2 * i], sums[2 * i + 1]]));
        }
        wgmma::settle_words(&mut words[..16 * Self::LEN]);
        (self.next, self.corner) = (if wanted { 0 } else { Self::LEN as u32 }, corner);
    }

    /// Sends the next box, if there is one.
    #[inline(always)]
    pub unsafe fn send_one(&mut self) {
        if self.next == Self::LEN as u32 {
            return;
        }
        let (lane, index, [col, row, batch]) = (warp::lane_id(), self.next, self.corner);
        let buffer = self.staging.offset(index % 2 * STAGING_BYTES / 2);
        if Self::LEN == 1 {
            tma::wait_for_stores::<0>()
        } else {
            tma::wait_for_stores::<1>()
        }
        warp::sync_warp();
        // Registers cannot be indexed at run time.
        for i in 0..Self::LEN {
            if computed_here(index.into()) == i as i64 {
                for (j, &block) in self.boxes[i].iter().enumerate() {
                    wgmma::store_matrices(
                        buffer.offset(tma::swizzled(lane % 16, 32 * j as u32 + lane / 16 * 16)),
                        block,
                    );
                }
            }
        }
        tma::publish_writes();
        warp::sync_warp();
        TensorMap::parameter(2).store(buffer, [col + STORE_BOX[0] * index, row, batch], lane == 0);
        self.next += 1;
    }

    #[inline(always)]
    pub unsafe fn send_all(&mut self) {
        while self.next < Self::LEN as u32 {
            self.send_one();
        }
    }
}
