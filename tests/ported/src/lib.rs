//! Kernels that use only what rust-cuda's `cuda_std` has. Like its crates, this one does not say that it lacks `std`.

#![allow(clippy::missing_safety_doc)]

use core::mem::MaybeUninit;
use core::sync::atomic::Ordering;

use cuda_std::atomic::{AtomicF32, mid};
use cuda_std::prelude::*;
use cuda_std::{GpuFloat, address_space, warp};
use sha2::{Digest, Sha256};

#[kernel]
pub unsafe fn lengths(x: &[f32], y: &[f32], out: *mut f32) {
    let index = (thread::block_idx().x * thread::block_dim().x + thread::thread_idx().x) as usize;
    if index < x.len() {
        unsafe { *out.add(index) = GpuFloat::sqrt(x[index].powi(2) + y[index].powi(2)) };
    }
}

/// Each block of 64 threads reverses its part.
#[kernel]
pub unsafe fn mirror(values: *mut u32) {
    #[address_space(shared)]
    static mut SLOTS: [MaybeUninit<u32>; 64] = [MaybeUninit::uninit(); 64];

    let own = thread::thread_idx_x() as usize;
    let value = unsafe { values.add(thread::index_1d() as usize) };
    unsafe { SLOTS[own].write(*value) };
    thread::sync_threads();
    unsafe { *value = SLOTS[63 - own].assume_init() };
}

#[kernel]
pub unsafe fn count_and_add(x: &[f32], positive: *mut u32, total: &[AtomicF32]) {
    let mut sum = x[thread::index_1d() as usize];
    if sum > 0.0 {
        unsafe { mid::atomic_fetch_add_u32_device(positive, Ordering::Relaxed, 1) };
    }
    for distance in [16, 8, 4, 2, 1] {
        sum += unsafe { warp::warp_shuffle_down(u32::MAX, sum, distance, 32) }.0;
    }
    if warp::lane_id() == 0 {
        total[0].fetch_add(sum, Ordering::SeqCst);
    }
}

#[kernel]
pub unsafe fn hash(message: &[u8], digest: *mut [u8; 32]) {
    if thread::first() {
        unsafe { (*digest).copy_from_slice(&Sha256::digest(message)) };
    }
}
