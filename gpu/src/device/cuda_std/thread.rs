//! What `cuda_std::thread` has besides ironwarp's own functions.

use crate::block;
use crate::thread::*;

/// An x and a y.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[allow(missing_docs)]
pub struct UVec2 {
    pub x: u32,
    pub y: u32,
}

/// An x, a y and a z.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[allow(missing_docs)]
pub struct UVec3 {
    pub x: u32,
    pub y: u32,
    pub z: u32,
}

impl UVec3 {
    /// `[x, y, z]`.
    #[inline(always)]
    pub fn to_array(self) -> [u32; 3] {
        [self.x, self.y, self.z]
    }
}

inlined! {
    /// The thread's place in its block.
    pub fn thread_idx() -> UVec3 {
        UVec3 { x: thread_idx_x(), y: thread_idx_y(), z: thread_idx_z() }
    }

    /// The block's place in the grid.
    pub fn block_idx() -> UVec3 {
        UVec3 { x: block_idx_x(), y: block_idx_y(), z: block_idx_z() }
    }

    /// The threads of a block along each axis.
    pub fn block_dim() -> UVec3 {
        UVec3 { x: block_dim_x(), y: block_dim_y(), z: block_dim_z() }
    }

    /// The blocks of the grid along each axis.
    pub fn grid_dim() -> UVec3 {
        UVec3 { x: grid_dim_x(), y: grid_dim_y(), z: grid_dim_z() }
    }

    /// The thread's x and y in the whole grid, which must be below 2³².
    pub fn index_2d() -> UVec2 {
        UVec2 { x: index_1d(), y: block_idx_y() * block_dim_y() + thread_idx_y() }
    }

    /// The thread's x, y and z in the whole grid, which must be below 2³².
    pub fn index_3d() -> UVec3 {
        let UVec2 { x, y } = index_2d();
        UVec3 { x, y, z: block_idx_z() * block_dim_z() + thread_idx_z() }
    }

    /// Whether this is thread 0 of block 0.
    pub fn first() -> bool {
        index() == 0
    }

    /// The same as [`device_fence`].
    pub fn grid_fence() {
        device_fence();
    }

    /// [`sync_threads`], which also counts the block's threads whose `predicate` is not 0.
    #[track_caller]
    pub fn sync_threads_count(predicate: u32) -> u32 {
        block::sum(u32::from(predicate != 0))
    }

    /// [`sync_threads`], which also gives 1 if no thread's `predicate` is 0.
    #[track_caller]
    pub fn sync_threads_and(predicate: u32) -> u32 {
        block::min(u32::from(predicate != 0))
    }

    /// [`sync_threads`], which also gives 1 if some thread's `predicate` is not 0.
    #[track_caller]
    pub fn sync_threads_or(predicate: u32) -> u32 {
        block::max(u32::from(predicate != 0))
    }
}
