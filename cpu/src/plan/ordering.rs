//! The launches of searches, tallies and selections.

use ironwarp_gpu::kernels::ordering::search::{self, Levels, Search};

use super::{Grid, Launcher, Target};
use crate::Result;

/// The blocks of a kernel that loops over `tiles`: as many as run at once, but no more than there are tiles.
fn looping_blocks(tiles: u64, target: &Target) -> u64 {
    tiles.min(4 * u64::from(target.multiprocessors))
}

/// Whether `count` searches gain more from a coarse copy of a table of `len` elements than it costs to make.
pub(crate) fn wants_coarse_table(len: usize, count: usize) -> bool {
    let coarse_len = len >> search::COARSE_BITS;
    coarse_len > 1 << search::MAX_SHARED_LEVELS && count > coarse_len
}

/// The elements have `size` bytes.
pub(crate) fn search(launcher: &impl Launcher, target: &Target, search: Search, size: usize) -> Result<()> {
    let blocks = looping_blocks(search.count.div_ceil(search::TILE.into()), target);
    let all = search.table_len.next_power_of_two().ilog2();
    // A level in shared memory pays only if the block has a search for each of its elements.
    let shared = all.min(search::MAX_SHARED_LEVELS).min((search.count / blocks).ilog2());
    let grid = Grid { shared_bytes: (size as u32) << shared, ..Grid::of(blocks) };
    let kernel = search::kernel(size);
    super::log(format_args!("{}: {blocks} blocks, {shared} of {all} levels in shared memory", kernel.name));
    launcher.launch(kernel, grid, Levels { search, all, shared }, &[])
}
