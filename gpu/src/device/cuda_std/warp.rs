//! `cuda_std`'s shuffles and votes.

use bytemuck::Pod;

use crate::warp::{Lanes, lane_id};

/// Splits the warp into segments of `width` lanes, and gives the calling lane's place in its own.
#[inline(always)]
#[track_caller]
fn place_in_segment(width: u32) -> u32 {
    assert!(width.is_power_of_two() && width <= 32, "a shuffle's width must be a power of two up to 32");
    lane_id() % width
}

/// What a shuffle gives: the value that came and `true` if its source is `in_range`, and otherwise the lane's own and `false`.
#[inline(always)]
fn outcome<T>(in_range: bool, came: T, own: T) -> (T, bool) {
    (if in_range { came } else { own }, in_range)
}

macro_rules! for_masks {
    ($($(#[$doc:meta])* pub fn $name:ident $(<$T:ident>)? ($($argument:ident: $Type:ty),*) -> $Result:ty $body:block)*) => {$(
        $(#[$doc])*
        ///
        /// # Safety
        /// Exactly the lanes in `mask` must call it, all with that mask.
        #[inline(always)]
        #[track_caller]
        pub unsafe fn $name $(<$T: Pod>)? ($($argument: $Type),*) -> $Result $body
    )*};
}

for_masks! {
    /// The `value` of lane `lane % width` of this lane's segment of `width` lanes, and `true`.
    pub fn warp_shuffle_idx<T>(mask: u32, value: T, lane: u32, width: u32) -> (T, bool) {
        let first = lane_id() - place_in_segment(width);
        (Lanes(mask).shuffle(value, first + lane % width), true)
    }

    /// The `value` of the lane `delta` below, and whether that is in this lane's segment. If not, it is the lane's own.
    pub fn warp_shuffle_up<T>(mask: u32, value: T, delta: u32, width: u32) -> (T, bool) {
        outcome(place_in_segment(width) >= delta % 32, Lanes(mask).shuffle_up(value, delta), value)
    }

    /// The `value` of the lane `delta` above, and whether that is in this lane's segment. If not, it is the lane's own.
    pub fn warp_shuffle_down<T>(mask: u32, value: T, delta: u32, width: u32) -> (T, bool) {
        outcome(place_in_segment(width) + delta % 32 < width, Lanes(mask).shuffle_down(value, delta), value)
    }

    /// The `value` of the lane whose index differs by `bits`, and whether that is in this lane's segment or an earlier one.
    /// If not, it is the lane's own.
    pub fn warp_shuffle_xor<T>(mask: u32, value: T, bits: u32, width: u32) -> (T, bool) {
        let end = lane_id() - place_in_segment(width) + width;
        outcome(lane_id() ^ (bits % 32) < end, Lanes(mask).shuffle_xor(value, bits), value)
    }

    /// Whether every lane's `predicate` is true.
    pub fn warp_vote_all(mask: u32, predicate: bool) -> bool {
        Lanes(mask).all(predicate)
    }

    /// Whether some lane's `predicate` is true.
    pub fn warp_vote_any(mask: u32, predicate: bool) -> bool {
        Lanes(mask).any(predicate)
    }

    /// A bit for each lane whose `predicate` is true.
    pub fn warp_vote_ballot(mask: u32, predicate: bool) -> u32 {
        Lanes(mask).ballot(predicate)
    }
}
