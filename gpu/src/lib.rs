//! What runs on the GPU: the device API, the scalar formulas and ironwarp's kernels.
//!
//! This crate is built twice: to PTX by `ironwarp-builder`, and for the host, where the emulator runs the same source.
//! A kernel crate depends on it for the device API, which has `cuda_std`'s names:
//!
//! ```
//! use ironwarp_gpu::prelude::*;
//!
//! #[kernel]
//! pub unsafe fn multiply_them(dest: *mut f32, a: *const f32, b: *const f32, len: usize) {
//!     let i = thread::index_1d() as usize;
//!     if i < len {
//!         unsafe { *dest.add(i) = *a.add(i) * *b.add(i) };
//!     }
//! }
//! ```

#![no_std]
#![cfg_attr(target_arch = "nvptx64", feature(asm_experimental_arch, core_float_math, stdarch_nvptx))]
#![cfg_attr(
    all(target_arch = "nvptx64", feature = "kernels"),
    feature(abi_unadjusted, link_llvm_intrinsics, stmt_expr_attributes)
)]
#![cfg_attr(all(target_arch = "nvptx64", feature = "kernels"), allow(internal_features))]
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
#[cfg(feature = "kernels")]
#[doc(hidden)]
pub mod kernels;
pub mod math;

pub use device::{shared, thread, warp};
pub use ironwarp_macros::kernel;

/// What most kernels need.
pub mod prelude {
    pub use crate::{kernel, shared, thread, warp};
}

#[cfg(target_arch = "nvptx64")]
#[panic_handler]
fn panic(_: &core::panic::PanicInfo) -> ! {
    // SAFETY: a trap ends the launch with an error, and has no precondition.
    unsafe { core::arch::nvptx::trap() }
}
