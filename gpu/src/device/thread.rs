//! A thread's place in its block and grid, the block's barrier, and fences.

#[cfg(target_arch = "nvptx64")]
use core::arch::nvptx;

pub use super::cuda_std::thread::*;
#[cfg(not(target_arch = "nvptx64"))]
use super::emulation::{self, Special};

macro_rules! special_registers {
    ($($name:ident = $intrinsic:ident, $register:ident[$axis:literal], $doc:literal;)*) => {$(
        #[doc = $doc]
        #[inline(always)]
        pub fn $name() -> u32 {
            on! {
                // SAFETY: reading a special register has no precondition.
                gpu: unsafe { nvptx::$intrinsic() as u32 },
                host: emulation::with(|machine| machine.special(Special::$register)[$axis]),
            }
        }
    )*};
}

special_registers! {
    thread_idx_x = _thread_idx_x, ThreadIdx[0], "The thread's x in its block.";
    thread_idx_y = _thread_idx_y, ThreadIdx[1], "The thread's y in its block.";
    thread_idx_z = _thread_idx_z, ThreadIdx[2], "The thread's z in its block.";
    block_idx_x = _block_idx_x, BlockIdx[0], "The block's x in the grid.";
    block_idx_y = _block_idx_y, BlockIdx[1], "The block's y in the grid.";
    block_idx_z = _block_idx_z, BlockIdx[2], "The block's z in the grid.";
    block_dim_x = _block_dim_x, BlockDim[0], "Threads per block along x.";
    block_dim_y = _block_dim_y, BlockDim[1], "Threads per block along y.";
    block_dim_z = _block_dim_z, BlockDim[2], "Threads per block along z.";
    grid_dim_x = _grid_dim_x, GridDim[0], "Blocks in the grid along x.";
    grid_dim_y = _grid_dim_y, GridDim[1], "Blocks in the grid along y.";
    grid_dim_z = _grid_dim_z, GridDim[2], "Blocks in the grid along z.";
}

/// The thread's index in a one-dimensional launch of fewer than 2³² threads.
#[inline(always)]
pub fn index_1d() -> u32 {
    block_idx_x() * block_dim_x() + thread_idx_x()
}

/// The thread's x, y and z in the whole grid.
#[inline(always)]
pub fn position() -> [usize; 3] {
    let along = |block: u32, threads: u32, thread: u32| block as usize * threads as usize + thread as usize;
    [
        along(block_idx_x(), block_dim_x(), thread_idx_x()),
        along(block_idx_y(), block_dim_y(), thread_idx_y()),
        along(block_idx_z(), block_dim_z(), thread_idx_z()),
    ]
}

/// The threads of the whole grid along x, y and z.
#[inline(always)]
pub fn extent() -> [usize; 3] {
    let along = |blocks: u32, threads: u32| blocks as usize * threads as usize;
    [along(grid_dim_x(), block_dim_x()), along(grid_dim_y(), block_dim_y()), along(grid_dim_z(), block_dim_z())]
}

/// The thread's index among all of a launch, of any size and shape. It runs along x first.
#[inline(always)]
pub fn index() -> usize {
    let ([x, y, z], [width, height, _]) = (position(), extent());
    (z * height + y) * width + x
}

/// The number of threads in the launch.
#[inline(always)]
pub fn count() -> usize {
    let [width, height, depth] = extent();
    width * height * depth
}

/// This thread's share of the indices below `len`, as a grid-stride loop takes them: [`index`], then every [`count`] further.
#[inline(always)]
pub fn indices(len: usize) -> impl Iterator<Item = usize> {
    let step = count();
    let mut next = index();
    core::iter::from_fn(
        #[inline(always)]
        move || {
            let index = next;
            next = next.saturating_add(step);
            (index < len).then_some(index)
        },
    )
}

/// The thread's index in its block. It runs along x first, and each 32 in a row are a warp.
#[inline(always)]
pub fn index_in_block() -> usize {
    ((thread_idx_z() * block_dim_y() + thread_idx_y()) * block_dim_x() + thread_idx_x()) as usize
}

/// The number of threads in a block.
#[inline(always)]
pub fn block_size() -> usize {
    (block_dim_x() * block_dim_y() * block_dim_z()) as usize
}

/// The number of threads in a warp.
#[inline(always)]
pub const fn warp_size() -> u32 {
    32
}

/// Waits until every thread of the block has arrived, and makes their writes visible to each other. All of them must
/// reach the same call.
#[inline(always)]
#[track_caller]
pub fn sync_threads() {
    on! {
        // SAFETY: the barrier touches no memory.
        gpu: unsafe { nvptx::_syncthreads() },
        host: emulation::here(|machine, at| machine.sync_threads(at, emulation::branches())),
    }
}

/// Every thread of the GPU sees this thread's accesses from before the call ahead of those after it.
#[inline(always)]
pub fn device_fence() {
    on! {
        // SAFETY: a fence only waits.
        gpu: unsafe { core::arch::asm!("membar.gl;") },
        host: emulation::fence(),
    }
}

/// As [`device_fence`], for the host and other GPUs too.
#[inline(always)]
pub fn system_fence() {
    on! {
        // SAFETY: a fence only waits.
        gpu: unsafe { core::arch::asm!("membar.sys;") },
        host: device_fence(),
    }
}
