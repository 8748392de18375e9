//! The positions of a mask's true elements on the CPU, in the same two passes and tiles as on a GPU.

use std::ops::Range;
use std::slice;

use ironwarp_gpu::kernels::index::nonzero::{Mask, TILE};

use super::sharing::each_short_task;
use crate::Result;

/// The tiles that are worth another thread.
const TASK: usize = 64;
/// The elements that one comparison shows to be all false.
const GROUP: usize = 16;

/// Calls `visit` with each tile's number, the positions that it covers, and its elements.
///
/// # Safety
/// The mask must be live host memory that no other thread writes to.
unsafe fn each_tile(mask: &Mask, visit: impl Fn(usize, Range<usize>, &[u8]) + Send + Sync) -> Result<()> {
    // SAFETY: the caller vouches for it.
    let elements = unsafe { slice::from_raw_parts(mask.elements as *const u8, mask.len as usize) };
    let tile_len = TILE as usize;
    let tiles = elements.len().div_ceil(tile_len);
    each_short_task(tiles.div_ceil(TASK), |task| {
        for tile in task * TASK..tiles.min((task + 1) * TASK) {
            let positions = tile * tile_len..elements.len().min((tile + 1) * tile_len);
            visit(tile, positions.clone(), &elements[positions]);
        }
    })
}

/// # Safety
/// The mask must be live host memory that no other thread writes to, and the counts such that no other uses.
pub(in crate::backend) unsafe fn count(mask: &Mask) -> Result<()> {
    // SAFETY: the caller vouches for the memory, and each tile has a count of its own.
    unsafe {
        each_tile(mask, |tile, _, elements| {
            let count: u32 = with_simd!(elements.iter().map(|&element| u32::from(element != 0)).sum());
            (mask.counts as *mut i64).add(tile).write(count.into());
        })
    }
}

/// # Safety
/// As for [`count`]. The counts must be running sums, and the positions must have room for the last of them.
pub(in crate::backend) unsafe fn write(mask: &Mask) -> Result<()> {
    // SAFETY: the caller vouches for the memory, and the running sums give each tile positions of its own.
    unsafe {
        each_tile(mask, |tile, positions, elements| {
            let ends = mask.counts as *const i64;
            let start = if tile == 0 { 0 } else { ends.add(tile - 1).read() as usize };
            let end = ends.add(tile).read() as usize;
            let output = slice::from_raw_parts_mut((mask.positions as *mut i64).add(start), end - start);
            let mut found = 0;
            for (first, group) in positions.step_by(GROUP).zip(elements.chunks(GROUP)) {
                if group == [0; GROUP] {
                    continue;
                }
                // A false element's position is written too, and then overwritten. That spares a branch that cannot be predicted.
                for (position, &element) in (first..).zip(group) {
                    let Some(place) = output.get_mut(found) else { return };
                    *place = position as i64;
                    found += usize::from(element != 0);
                }
            }
        })
    }
}
