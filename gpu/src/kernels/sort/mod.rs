//! Stable sorts of dense rows, a byte of the key at a time from the least significant one.
//!
//! Rows that fit a tile are sorted in shared memory by [`short`]. Longer ones take [`long`]'s launches for each byte,
//! or for each that [`shortcut`] chooses.
//! Elements move as their own bits, and keys are computed from them, so that the zeros and NaNs keep theirs.

pub mod long;
mod rank;
pub mod short;
pub mod shortcut;

use super::THREADS;
use crate::device::memory::{Global, Shared};
use crate::thread;

/// The values of a byte. A block has a thread for each.
pub const DIGITS: u32 = THREADS;
/// The most elements that a block holds at once.
pub const TILE: u32 = 16 * THREADS;

/// Calls `visit` with this thread's share of `len` elements and their indices. It keeps `BATCH` loads in flight.
#[inline(always)]
unsafe fn for_each<T: Copy, const BATCH: usize>(from: Global<T>, len: u32, visit: impl Fn(u32, T)) {
    let mut first = thread::thread_idx_x();
    while first < len {
        let (from, left) = (from.offset(first.into()), len - first);
        let step = |i: usize| i as u32 * THREADS;
        let values: [T; BATCH] = core::array::from_fn(|i| from.offset(step(i).into()).read_or_zero(step(i) < left));
        for (i, &value) in values.iter().enumerate() {
            if step(i) < left {
                visit(first + step(i), value);
            }
        }
        first += step(BATCH);
    }
}

/// Copies `len` elements to shared memory.
#[inline(always)]
unsafe fn stage<T: Copy>(to: Shared<T>, from: Global<T>, len: u32) {
    #[cfg(target_feature = "sm_80")]
    if from.0.is_multiple_of(super::PACKET.into()) && (len * size_of::<T>() as u32).is_multiple_of(super::PACKET) {
        for packet in own_indices(len * size_of::<T>() as u32 / super::PACKET) {
            crate::device::mma::copy_packet(to.cast::<u128>().offset(packet), from.cast().offset(packet.into()), 0, 1);
        }
        return;
    }
    for_each::<T, 8>(from, len, |index, value| to.offset(index).write(value));
}

/// Waits for the whole block's calls of [`stage`].
#[inline(always)]
unsafe fn wait_until_staged() {
    #[cfg(target_feature = "sm_80")]
    {
        crate::device::mma::commit_copies();
        crate::device::mma::wait_for_copies::<0>();
    }
    thread::sync_threads();
}

/// This thread's share of the indices below `len`.
#[inline(always)]
fn own_indices(len: u32) -> impl Iterator<Item = u32> {
    let mut next = thread::thread_idx_x();
    core::iter::from_fn(move || {
        let index = next;
        next += THREADS;
        (index < len).then_some(index)
    })
}
