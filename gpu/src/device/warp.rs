//! The 32 threads that run together.
//!
//! Every thread of the warp must call each of these functions. Where only some do, name them with [`Lanes`].

use core::ops::Add;

use bytemuck::Pod;

pub use super::cuda_std::warp::*;
pub use super::lanes::Lanes;
use super::thread;

/// The thread's place in its warp, from 0 to 31.
#[inline(always)]
pub fn lane_id() -> u32 {
    on! {
        gpu: {
            let lane;
            // SAFETY: reading a special register has no precondition.
            unsafe { core::arch::asm!("mov.u32 {}, %laneid;", out(reg32) lane, options(pure, nomem)) };
            lane
        },
        host: thread::index_in_block() as u32 % 32,
    }
}

macro_rules! of_the_whole_warp {
    ($($(#[$doc:meta])* $name:ident $(<$T:ident>)? ($($argument:ident: $Type:ty),*) -> $Result:ty;)*) => {$(
        $(#[$doc])*
        #[inline(always)]
        #[track_caller]
        pub fn $name $(<$T: Pod>)? ($($argument: $Type),*) -> $Result {
            Lanes::ALL.$name($($argument),*)
        }
    )*};
}

of_the_whole_warp! {
    /// The `value` of lane `lane % 32`.
    shuffle<T>(value: T, lane: u32) -> T;
    /// The `value` of the lane `distance % 32` below. A lane that has none gets its own.
    shuffle_up<T>(value: T, distance: u32) -> T;
    /// The `value` of the lane `distance % 32` above. A lane that has none gets its own.
    shuffle_down<T>(value: T, distance: u32) -> T;
    /// The `value` of the lane whose index differs by `bits % 32`.
    shuffle_xor<T>(value: T, bits: u32) -> T;
    /// A bit for each lane whose `vote` is true.
    ballot(vote: bool) -> u32;
    /// Whether some lane's `vote` is true.
    any(vote: bool) -> bool;
    /// Whether every lane's `vote` is true.
    all(vote: bool) -> bool;
    /// Waits for the other lanes, and makes their writes visible to each other.
    sync_warp() -> ();
}

/// Joins the lanes' values in the order of the lanes, as a tree. All of them get the result.
#[inline(always)]
#[track_caller]
pub fn reduce<T: Pod>(mut value: T, join: impl Fn(T, T) -> T) -> T {
    // A block's last warp may be short.
    let above = thread::block_size() - thread::index_in_block();
    for step in 0..5 {
        let other = shuffle_down(value, 1 << step);
        if 1 << step < above && lane_id().is_multiple_of(2 << step) {
            value = join(value, other);
        }
    }
    shuffle(value, 0)
}

/// The sum of the lanes' values.
#[inline(always)]
#[track_caller]
pub fn sum<T: Pod + Add<Output = T>>(value: T) -> T {
    reduce(value, T::add)
}

/// A bit for each lane that has the same `byte`. It takes a vote per bit, as `match.any` takes a turn per value.
///
/// # Safety
/// The whole warp must call it.
#[cfg(feature = "kernels")]
#[inline(always)]
#[track_caller]
pub(crate) unsafe fn peers(byte: u32) -> u32 {
    on! {
        gpu: {
            let mut peers = u32::MAX;
            for bit in 0..8 {
                let agreeing: u32;
                core::arch::asm!(
                    "{{ .reg .pred p; setp.ne.u32 p, {1}, 0; vote.sync.ballot.b32 {0}, p, -1; @!p not.b32 {0}, {0}; }}",
                    out(reg32) agreeing, in(reg32) byte & 1 << bit,
                );
                peers &= agreeing;
            }
            peers
        },
        host: {
            let offers = Lanes::ALL.offer(super::emulation::WarpOperation::Vote, byte).0;
            offers.iter().rev().fold(0, |peers, &other| peers << 1 | u32::from(other as u8 == byte as u8))
        },
    }
}

/// Lane 0's `value`. This tells ptxas that the lanes agree, so that it can keep the value in a uniform register.
///
/// # Safety
/// The whole warp must call it.
#[inline(always)]
pub(crate) unsafe fn uniform(value: u32) -> u32 {
    shuffle(value, 0)
}

/// True in one lane of the warp. ptxas knows that code behind this test runs once, and puts it on the uniform datapath.
///
/// # Safety
/// The whole warp must call it.
#[cfg(any(target_feature = "sm_90a", not(target_arch = "nvptx64")))]
#[inline(always)]
pub(crate) unsafe fn elect() -> bool {
    on! {
        gpu: {
            let elected: u32;
            core::arch::asm!("{{ .reg .pred p; elect.sync _|p, 0xffffffff; selp.u32 {}, 1, 0, p; }}", out(reg32) elected);
            elected != 0
        },
        host: shuffle(0, 0) == lane_id(),
    }
}
