//! Shuffles and votes among some lanes of a warp.

use bytemuck::Pod;

#[cfg(not(target_arch = "nvptx64"))]
use super::emulation::{self, WarpOperation};
#[cfg(not(target_arch = "nvptx64"))]
use super::warp::lane_id;

// LLVM knows that its own intrinsics must not be copied into branches; it does not know that of inline assembly.
#[cfg(target_arch = "nvptx64")]
unsafe extern "unadjusted" {
    #[link_name = "llvm.nvvm.shfl.sync.idx.i32"]
    safe fn from_lane(mask: u32, value: u32, lane: u32, last_lane: u32) -> u32;
    #[link_name = "llvm.nvvm.shfl.sync.up.i32"]
    safe fn from_below(mask: u32, value: u32, distance: u32, first_lane: u32) -> u32;
    #[link_name = "llvm.nvvm.shfl.sync.down.i32"]
    safe fn from_above(mask: u32, value: u32, distance: u32, last_lane: u32) -> u32;
    #[link_name = "llvm.nvvm.shfl.sync.bfly.i32"]
    safe fn from_partner(mask: u32, value: u32, bits: u32, last_lane: u32) -> u32;
    #[link_name = "llvm.nvvm.vote.ballot.sync"]
    safe fn count_votes(mask: u32, vote: bool) -> u32;
    #[link_name = "llvm.nvvm.bar.warp.sync"]
    safe fn warp_barrier(mask: u32);
}

/// Some lanes of a warp, a bit for each. Exactly these must call a method, all with the same bits. Lanes past the end of
/// the block do not count. A shuffle from a lane that takes no part gives an unspecified value.
///
/// The methods are [the warp's functions](super::warp).
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Lanes(pub u32);

macro_rules! shuffles {
    ($($name:ident($by:ident) = $intrinsic:ident, $bound:literal, $Operation:ident, |$lane:pat_param| $source:expr;)*) => {$(
        #[doc = concat!("[`warp::", stringify!($name), "`](super::warp::", stringify!($name), ") among these lanes.")]
        #[inline(always)]
        #[track_caller]
        pub fn $name<T: Pod>(self, mut value: T, $by: u32) -> T {
            for piece in 0..size_of::<T>().div_ceil(4) {
                let bytes = &mut bytemuck::bytes_of_mut(&mut value)[4 * piece..size_of::<T>().min(4 * piece + 4)];
                let mut word = [0; 4];
                word[..bytes.len()].copy_from_slice(bytes);
                let word = u32::from_le_bytes(word);
                let word = on! {
                    gpu: $intrinsic(self.0, word, $by, $bound),
                    host: {
                        let ($lane, $by) = (lane_id(), $by % 32);
                        self.offer(WarpOperation::$Operation, word).0.get($source as usize).copied().unwrap_or(word)
                    },
                };
                bytes.copy_from_slice(&word.to_le_bytes()[..bytes.len()]);
            }
            value
        }
    )*};
}

impl Lanes {
    /// The whole warp.
    pub const ALL: Self = Self(u32::MAX);

    #[cfg(not(target_arch = "nvptx64"))]
    #[track_caller]
    pub(super) fn offer(self, operation: WarpOperation, value: u32) -> ([u32; 32], u32) {
        emulation::here(|machine, at| machine.exchange(self.0, operation, value, at))
    }

    shuffles! {
        shuffle(lane) = from_lane, 31, Shuffle, |_| lane;
        shuffle_up(distance) = from_below, 0, ShuffleUp, |own| own.wrapping_sub(distance);
        shuffle_down(distance) = from_above, 31, ShuffleDown, |own| own + distance;
        shuffle_xor(bits) = from_partner, 31, ShuffleXor, |own| own ^ bits;
    }

    /// A bit for each of these lanes whose `vote` is true.
    #[inline(always)]
    #[track_caller]
    pub fn ballot(self, vote: bool) -> u32 {
        on! {
            gpu: count_votes(self.0, vote) & self.0,
            host: {
                let (votes, present) = self.offer(WarpOperation::Vote, vote.into());
                votes.iter().rev().fold(0, |bits, vote| bits << 1 | vote & 1) & present
            },
        }
    }

    /// Whether the `vote` of one of these lanes is true.
    #[inline(always)]
    #[track_caller]
    pub fn any(self, vote: bool) -> bool {
        self.ballot(vote) != 0
    }

    /// Whether the `vote` of each of these lanes is true.
    #[inline(always)]
    #[track_caller]
    pub fn all(self, vote: bool) -> bool {
        !self.any(!vote)
    }

    /// Waits for these lanes, and makes their writes visible to each other.
    #[inline(always)]
    #[track_caller]
    pub fn sync_warp(self) {
        on! {
            gpu: warp_barrier(self.0),
            host: emulation::here(|machine, at| machine.sync_warp(self.0, at)),
        }
    }
}
