//! The launches of searches, tallies and selections.

use ironwarp_gpu::kernels::ordering::search::{self, Levels, Search};
use ironwarp_gpu::kernels::ordering::select::{self, Pass, Progress, RANKS};
use ironwarp_gpu::kernels::ordering::tally::{self, Counters, Tally};
use ironwarp_gpu::math::DType;
use ironwarp_gpu::math::order::Order;

use super::rows::Rows;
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

/// `edges` is their dtype, if the tally has any.
pub(crate) fn tally(launcher: &impl Launcher, target: &Target, tally: Tally, edges: Option<DType>) -> Result<()> {
    /// The shared memory that copies of the totals may fill, and the most that a single one may take.
    const FOR_COPIES: u64 = 16 << 10;
    const FOR_ONE_COPY: u64 = 96 << 10;
    const MAX_COPIES: u64 = 32;

    let blocks = looping_blocks(tally.len.div_ceil(tally::TILE.into()), target);
    let words = u64::from(tally.bins) * u64::from(tally.digits);
    let bytes = words * size_of::<u32>() as u64;
    // A block adds all its words to the totals, so it must have more values than that.
    let fits = bytes <= FOR_ONE_COPY.min(target.shared_bytes.into()) && words <= tally.len / blocks;
    let copies = if fits { 1 << (FOR_COPIES / bytes).clamp(1, MAX_COPIES).ilog2() } else { 0 };
    let grid = Grid { shared_bytes: (copies * bytes) as u32, ..Grid::of(blocks) };
    let kernel = tally::kernel(edges);
    super::log(format_args!("{}: {blocks} blocks, {copies} copies of {words} words in shared memory", kernel.name));
    launcher.launch(kernel, grid, Counters { tally, copies: copies as u32 }, &[])
}

/// The elements of a pass's workspace for each row, as u64: its counts, and then what it has found.
const COUNTS_PER_ROW: usize = RANKS * select::DIGITS as usize;
const PROGRESS_PER_ROW: usize = RANKS * size_of::<Progress>() / size_of::<u64>();

/// The u64 that [`select`] needs, as zeros.
pub(crate) fn selection_workspace(rows: usize, dtype: DType) -> usize {
    select::passes(dtype.size()) as usize * rows * (COUNTS_PER_ROW + PROGRESS_PER_ROW)
}

/// Writes the elements at these `ranks` of each row, whose dtype has 4 or 8 bytes.
pub(crate) fn select(
    launcher: &impl Launcher,
    target: &Target,
    rows: Rows,
    ranks: [u64; RANKS],
    workspace: u64,
) -> Result<()> {
    let size = rows.dtype.size();
    let tiles = (rows.len as u64).div_ceil(select::tile_len(size).into());
    let blocks_per_row = (looping_blocks(u64::MAX, target) / rows.count as u64).clamp(1, tiles);
    let grid = Grid { shared_bytes: select::SHARED_BYTES, ..Grid::of(blocks_per_row * rows.count as u64) };
    let bytes_of = |per_row: usize| (rows.count * per_row * size_of::<u64>()) as u64;
    super::log(format_args!("select {rows}: {} passes, {blocks_per_row} blocks to a row", select::passes(size)));

    let mut pass = Pass {
        input: rows.input,
        row_len: rows.len as u64,
        order: Order::of(rows.dtype),
        ranks,
        counts: workspace,
        before: 0,
        after: 0,
        output: rows.output,
        blocks_per_row: blocks_per_row as u32,
        number: 0,
        size: size as u32,
    };
    while pass.number < select::passes(size) {
        pass.after = pass.counts + bytes_of(COUNTS_PER_ROW);
        launcher.launch(select::count_kernel(size), grid, pass, &[])?;
        launcher.launch(select::PICK, Grid::unshared(rows.count as u64), pass, &[])?;
        pass.before = pass.after;
        pass.counts = pass.after + bytes_of(PROGRESS_PER_ROW);
        pass.number += 1;
    }
    Ok(())
}
