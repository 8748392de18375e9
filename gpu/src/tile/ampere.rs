//! Tiles on Ampere: all threads fill the stages with `cp.async`, and each warp multiplies its rows with `mma.sync`.

use super::input::Transfer;
use super::operands::{Factor, InShared, slice_of};
use super::pipeline::Copier;
use super::{Half, lane, warp_index};
use crate::device::memory::{Global, Shared};
use crate::device::mma;

pub(super) struct Copies;

impl Copier for Copies {
    #[inline(always)]
    unsafe fn start(transfer: Transfer) {
        transfer.for_own_packets(|to, from, bytes| mma::copy_bytes(Shared::at(to), Global::at(from), bytes));
    }

    #[inline(always)]
    unsafe fn commit() {
        mma::commit_copies();
    }

    #[inline(always)]
    unsafe fn wait(pending: u32) {
        match pending {
            0 => mma::wait_for_copies::<0>(),
            1 => mma::wait_for_copies::<1>(),
            2 => mma::wait_for_copies::<2>(),
            _ => mma::wait_for_copies::<3>(),
        }
    }
}

/// Loads four matrices of 8 × 8. Each eight lanes say at which `side` and `k` one of them starts.
#[inline(always)]
#[track_caller]
unsafe fn load(factor: InShared, side: u32, k: u32) -> [u32; 4] {
    let [row, column] = factor.index(side, k);
    mma::load_matrices(factor.place::<u16>([row + lane() % 8, column]), !factor.is_k_major)
}

#[inline(always)]
#[track_caller]
pub(super) unsafe fn multiply<T: Half, const K: usize, const COLUMNS: usize>(
    sums: &mut [f32],
    left: Factor,
    right: InShared,
) {
    let blocks = sums.as_chunks_mut::<4>().0;
    let [odd, upper] = [lane() / 8 % 2 * 8, lane() / 16 * 8];
    for slice in 0..K / 16 {
        let k = 16 * slice as u32;
        let a = match left {
            Factor::Registers(words) => slice_of(words, slice),
            Factor::Shared(left) => load(left, 16 * warp_index() % left.sides + odd, k + upper),
        };
        for pair in 0..COLUMNS / 16 {
            let b = load(right, 16 * pair as u32 + upper, k + odd);
            mma::multiply_halves::<T::Bits>(&mut blocks[2 * pair], a, [b[0], b[1]]);
            mma::multiply_halves::<T::Bits>(&mut blocks[2 * pair + 1], a, [b[2], b[3]]);
        }
    }
}
