//! The 32 threads that run together.

#[cfg(not(target_arch = "nvptx64"))]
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
        host: {
            let row = thread::thread_idx_z() * thread::block_dim_y() + thread::thread_idx_y();
            (row * thread::block_dim_x() + thread::thread_idx_x()) % 32
        },
    }
}

// LLVM knows that its own intrinsics must not be copied into branches; it does not know that of inline assembly.
#[cfg(all(feature = "kernels", target_arch = "nvptx64"))]
unsafe extern "unadjusted" {
    #[link_name = "llvm.nvvm.shfl.sync.bfly.i32"]
    fn shuffle_butterfly(mask: u32, value: u32, distance: u32, last_lane: u32) -> u32;
    #[link_name = "llvm.nvvm.shfl.sync.up.i32"]
    fn shuffle_up(mask: u32, value: u32, distance: u32, first_lane: u32) -> u32;
    #[cfg(target_feature = "sm_90a")]
    #[link_name = "llvm.nvvm.shfl.sync.idx.i32"]
    fn shuffle_from(mask: u32, value: u32, lane: u32, last_lane: u32) -> u32;
    #[link_name = "llvm.nvvm.bar.warp.sync"]
    fn warp_barrier(mask: u32);
}

/// Swaps `value` with the lane whose index differs by the bits of `distance`.
///
/// # Safety
/// The whole warp must call it.
#[cfg(feature = "kernels")]
#[inline(always)]
pub(crate) unsafe fn swap(value: u32, distance: u32) -> u32 {
    on! {
        gpu: shuffle_butterfly(u32::MAX, value, distance, 31),
        host: super::emulation::with(|machine| machine.exchange(value)[(lane_id() ^ distance) as usize]),
    }
}

/// The `value` of the lane `distance` below. A lane that has none gets its own.
///
/// # Safety
/// The whole warp must call it.
#[cfg(feature = "kernels")]
#[inline(always)]
pub(crate) unsafe fn below(value: u32, distance: u32) -> u32 {
    on! {
        gpu: shuffle_up(u32::MAX, value, distance, 0),
        host: {
            let offers = super::emulation::with(|machine| machine.exchange(value));
            lane_id().checked_sub(distance).map_or(value, |lane| offers[lane as usize])
        },
    }
}

/// A bit for each lane that has the same `byte`. It takes a vote per bit, as `match.any` takes a turn per value.
///
/// # Safety
/// The whole warp must call it.
#[cfg(feature = "kernels")]
#[inline(always)]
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
            let offers = super::emulation::with(|machine| machine.exchange(byte));
            offers.iter().rev().fold(0, |peers, &other| peers << 1 | u32::from(other as u8 == byte as u8))
        },
    }
}

/// Lane 0's `value`. This tells ptxas that the lanes agree, so that it can keep the value in a uniform register.
///
/// # Safety
/// The whole warp must call it.
#[cfg(all(feature = "kernels", target_feature = "sm_90a"))]
#[inline(always)]
pub(crate) unsafe fn uniform(value: u32) -> u32 {
    shuffle_from(u32::MAX, value, 0, 31)
}

/// Waits for the warp's other lanes.
///
/// # Safety
/// The whole warp must call it.
#[cfg(feature = "kernels")]
#[inline(always)]
pub(crate) unsafe fn converge() {
    on! {
        gpu: warp_barrier(u32::MAX),
        host: super::emulation::with(|machine| machine.sync_warp()),
    }
}

/// True in one lane of the warp. ptxas knows that code behind this test runs once, and puts it on the uniform datapath.
///
/// # Safety
/// The whole warp must call it.
#[cfg(all(feature = "kernels", target_feature = "sm_90a"))]
#[inline(always)]
pub(crate) unsafe fn elect() -> bool {
    let elected: u32;
    core::arch::asm!("{{ .reg .pred p; elect.sync _|p, 0xffffffff; selp.u32 {}, 1, 0, p; }}", out(reg32) elected);
    elected != 0
}
