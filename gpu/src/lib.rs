//! What runs on the GPU: the device API, the scalar formulas and ironwarp's kernels.
//!
//! This crate is built twice: to PTX by `ironwarp-builder`, and for the host, where the emulator runs the same source.
//! A kernel crate depends on it for the device API:
//!
//! ```
//! use ironwarp_gpu::prelude::*;
//!
//! #[kernel]
//! pub fn multiply_them(dest: Output<f32>, a: &[f32], b: &[f32]) {
//!     for (i, product) in dest {
//!         *product = a[i] * b[i];
//!     }
//! }
//! ```

#![no_std]
#![cfg_attr(
    target_arch = "nvptx64",
    feature(abi_unadjusted, asm_experimental_arch, core_float_math, link_llvm_intrinsics, stdarch_nvptx),
    allow(internal_features)
)]
#![cfg_attr(target_arch = "nvptx64", feature(f16))]
#![cfg_attr(all(target_arch = "nvptx64", not(feature = "kernels")), feature(core_intrinsics, rustc_attrs))]
#![cfg_attr(all(target_arch = "nvptx64", feature = "kernels"), feature(stmt_expr_attributes))]
// Device code is unsafe line by line, for one reason per function: that reason is the function's `# Safety` section.
#![allow(unsafe_op_in_unsafe_fn)]

extern crate self as ironwarp_gpu;
#[cfg(not(target_arch = "nvptx64"))]
extern crate std;

/// Marks each function `#[inline(always)]`: ptxas does not inline calls.
macro_rules! inlined {
    ($($function:item)*) => { $(#[inline(always)] $function)* };
}

pub mod device;
#[cfg(all(feature = "export", not(target_arch = "nvptx64")))]
#[doc(hidden)]
pub mod export;
#[cfg(feature = "kernels")]
#[doc(hidden)]
pub mod kernels;
#[cfg(not(target_arch = "nvptx64"))]
#[doc(hidden)]
pub mod launch;
#[doc(hidden)]
pub mod layout;
pub mod math;
mod random;
#[doc(hidden)]
pub mod text;
pub mod tile;

pub use bytemuck::Pod;
pub use device::cuda_std::atomic;
pub use device::{Atomic, BlockOutput, ConstantArray, Output, OutputView, Packet, TileOutput, View, WarpOutput};
pub use device::{GpuFloat, bf16, block, f16, fast, shared, thread, warp};
pub use ironwarp_macros::{address_space, device, kernel};
pub use random::Random;

/// What most kernels need. [`println!`] is not here, since it would clash with `std`'s.
pub mod prelude {
    pub use ironwarp_macros::device;

    pub use crate::{Atomic, BlockOutput, ConstantArray, Output, OutputView, TileOutput, View, WarpOutput};
    pub use crate::{GpuFloat, Packet, Pod, Random};
    pub use crate::{block, fast, kernel, math, shared, shared_array, thread, warp};
}
