//! The names that kernels written for rust-cuda's `cuda_std` use, on top of ironwarp's own device API.

pub mod atomic;
pub(super) mod thread;
pub(super) mod warp;
