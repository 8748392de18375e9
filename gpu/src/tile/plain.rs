//! Tiles without tensor cores: ordinary loads, and a multiply-add for each term.

use super::input::Transfer;
use super::operands::{Factor, InShared};
use super::pipeline::Copier;
use super::registers::place_of;
use super::{Half, lane, unpack};
use crate::device::afresh;
use crate::device::memory::Shared;
use crate::math::Real;
use crate::warp;

pub(super) struct Copies;

impl Copier for Copies {
    #[inline(always)]
    unsafe fn start(transfer: Transfer) {
        transfer.for_own_packets(|to, from, bytes| {
            let element =
                |index: u32| if 2 * index < bytes { (from as *const u16).add(index as usize).read() } else { 0 };
            let word = |index: u32| u32::from(element(2 * index)) | u32::from(element(2 * index + 1)) << 16;
            Shared::at(to).write([0, 1, 2, 3].map(word));
        });
    }

    #[inline(always)]
    unsafe fn commit() {}

    #[inline(always)]
    unsafe fn wait(_: u32) {}
}

/// Adds the terms of one `k`. `left` has the left factor's values in this thread's two rows.
#[inline(always)]
#[track_caller]
unsafe fn add_terms<T: Half, const COLUMNS: usize>(sums: &mut [f32], left: [u16; 2], right: InShared, k: u32) {
    let [upper, lower] = left.map(unpack::<T>);
    for column in 0..COLUMNS / 4 {
        let index = column / 2 * 4 + column % 2;
        let factor = unpack::<T>(right.place(right.index(place_of(index)[1], k)).read());
        sums[index] = upper.fma(factor, sums[index]);
        sums[index + 2] = lower.fma(factor, sums[index + 2]);
    }
}

/// The counts of the loops over k are hidden from the compiler, which would otherwise unroll them.
#[inline(always)]
#[track_caller]
pub(super) unsafe fn multiply<T: Half, const K: usize, const COLUMNS: usize>(
    sums: &mut [f32],
    left: Factor,
    right: InShared,
) {
    match left {
        Factor::Shared(left) => {
            let rows = [0, 2].map(|index| place_of(index)[0] % left.sides);
            for k in 0..afresh(K as u32) {
                add_terms::<T, COLUMNS>(sums, rows.map(|row| left.place(left.index(row, k)).read()), right, k);
            }
        }
        Factor::Registers(words) => {
            for block in 0..K / 8 {
                for k in 0..afresh(8) {
                    let pairs = warp::shuffle([words[2 * block], words[2 * block + 1]], lane() / 4 * 4 + k / 2);
                    add_terms::<T, COLUMNS>(
                        sums,
                        pairs.map(|pair| (pair >> (k % 2 * 16)) as u16),
                        right,
                        8 * block as u32 + k,
                    );
                }
            }
        }
    }
}
