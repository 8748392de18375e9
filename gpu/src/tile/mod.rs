//! Tensor cores in safe Rust.
//!
//! A block streams tiles of 16-bit matrices through a [`Pipeline`] in shared memory, and multiplies them into a [`RegisterTile`].
//! One source becomes `wgmma` with TMA on Hopper, `mma.sync` with `cp.async` on Ampere, and plain arithmetic below that.
//!
//! ```
//! # use ironwarp_gpu::prelude::*;
//! use ironwarp_gpu::bf16;
//! use ironwarp_gpu::tile::{Memory, MatrixInput, MatrixOutput, RegisterTile};
//!
//! /// One block of 128 threads computes the first 64 × 64 elements of `a · b`.
//! #[kernel(max_threads = 128)]
//! pub fn corner(mut c: MatrixOutput<f32>, a: MatrixInput<bf16>, b: MatrixInput<bf16>) {
//!     let loads = (0..a.columns()).step_by(64).map(|k| (a.tile::<64, 64>([0, k]), b.tile::<64, 64>([k, 0])));
//!     let mut pipeline = Memory::new().pipeline(loads);
//!     let mut sums = RegisterTile::zeros();
//!     while let Some((left, right)) = pipeline.next_stage() {
//!         sums.add_product(left, right);
//!     }
//!     c.store([0, 0], &sums);
//! }
//! ```
//!
//! A block has a multiple of 128 threads along x, and all of them make each call together. Each warp holds 16 rows of a register
//! tile, so a tile has half as many rows as the block has threads.

/// Picks the code for the GPU that is compiled for, or that the emulator stands for.
macro_rules! by_units {
    (hopper: $hopper:expr, ampere: $ampere:expr, plain: $plain:expr $(,)?) => {{
        #[cfg(target_feature = "sm_90a")]
        {
            $hopper
        }
        #[cfg(all(target_feature = "sm_80", not(target_feature = "sm_90a")))]
        {
            $ampere
        }
        #[cfg(all(target_arch = "nvptx64", not(target_feature = "sm_80")))]
        {
            $plain
        }
        #[cfg(not(target_arch = "nvptx64"))]
        {
            use $crate::device::tensor_units::{self, Generation};
            match tensor_units::with(|units, _| units.generation()) {
                Generation::Hopper => $hopper,
                Generation::Ampere => $ampere,
                Generation::Plain => $plain,
            }
        }
    }};
}

#[cfg(any(all(target_feature = "sm_80", not(target_feature = "sm_90a")), not(target_arch = "nvptx64")))]
mod ampere;
#[cfg(any(target_feature = "sm_90a", not(target_arch = "nvptx64")))]
mod hopper;
mod input;
mod operands;
mod output;
mod pipeline;
#[cfg(not(target_feature = "sm_80"))]
mod plain;
mod registers;
pub(crate) mod ring;
mod schedule;
mod shared;
#[doc(hidden)]
pub mod stack;

pub use input::{Loads, MatrixInput, TileLoad};
pub use operands::{HalfTile, Left, Right, Transposed};
pub use output::{MatrixOutput, Stored};
pub use pipeline::{Arriving, Pipeline};
pub use registers::{PerColumn, PerRow, RegisterTile};
pub use schedule::{Corners, Steps, corners};
pub use shared::{Memory, SharedTile, TileSlot};

use crate::math::{Bf16, Element, F16};
use crate::{GpuFloat, bf16, f16, thread};

/// `f16` or `bf16`: what the tensor cores multiply.
pub trait Half: GpuFloat {
    #[doc(hidden)]
    type Bits: Element<Wide = f32>;
}

impl Half for f16 {
    type Bits = F16;
}

impl Half for bf16 {
    type Bits = Bf16;
}

/// The rows of a register tile that the calling thread's *warpgroup* holds: its four warps, of 128 threads.
///
/// Products and elementwise work need only the warpgroup to make the call together. So it may skip those that its rows do not need.
#[inline(always)]
pub fn rows_of_warpgroup() -> core::ops::Range<usize> {
    // SAFETY: all lanes of a warp are in one warpgroup.
    let first = unsafe { crate::warp::uniform(warp_index() / 4 * 64) } as usize;
    first..first + 64
}

/// Rounds two values into one register, the first in its low half.
#[inline(always)]
fn pack<T: Half>(pair: [f32; 2]) -> u32 {
    // SAFETY: two 16-bit values are one word.
    unsafe { core::mem::transmute_copy(&T::Bits::narrow_pair(pair)) }
}

#[inline(always)]
fn unpack<T: Half>(bits: u16) -> f32 {
    // SAFETY: any 16 bits are a value.
    unsafe { core::mem::transmute_copy::<_, T::Bits>(&bits) }.widen()
}

#[inline(always)]
fn lane() -> u32 {
    thread::thread_idx_x() % 32
}

#[inline(always)]
fn warp_index() -> u32 {
    thread::thread_idx_x() / 32
}
