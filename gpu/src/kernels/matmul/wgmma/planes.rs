//! Splits an f32 `B` into its bf16 parts, ahead of the product.
//!
//! The result is a run of tiles, by batch, then by tile of rows, then by step along k. A tile is the image of a stage:
//! three planes, one per part, of 64-byte lines in the 64-byte swizzle. One bulk copy then loads it.

use crate::kernels::matmul::Matrix;
use crate::kernels::{Kernel, THREADS};
use crate::math::Divisor;

/// The values of k in a tile.
pub const DEPTH: u32 = 32;
pub(super) const LINE_BYTES: u32 = 2 * DEPTH;
/// A thread writes one packet of each plane.
pub const THREADS_PER_LINE: u32 = DEPTH / 8;

/// The size of a tile of `rows` rows.
pub const fn tile_bytes(rows: u32) -> u32 {
    3 * rows * LINE_BYTES
}

#[derive(Clone, Copy, Debug)]
#[repr(C)]
pub struct Planes {
    pub from: Matrix,
    pub to: u64,
    pub steps: Divisor,
    pub row_tiles: Divisor,
    pub tiles: u32,
    /// A power of two.
    pub tile_rows: u32,
    pub rows: u32,
    pub k: u32,
    /// Whether rows are contiguous and aligned to a packet.
    pub packets: bool,
}

#[cfg(any(target_feature = "sm_90a", not(target_arch = "nvptx64")))]
#[inline(always)]
unsafe fn run(p: &Planes) {
    use core::array::from_fn;

    use crate::device::grid;
    use crate::device::memory::Global;
    use crate::kernels::block;
    use crate::kernels::matmul::split;

    let index = block::global_index() as u32;
    let (line, packet) = (index / THREADS_PER_LINE, index % THREADS_PER_LINE);
    let (tile, line) = (line >> p.tile_rows.trailing_zeros(), line & (p.tile_rows - 1));
    let (rest, step) = p.steps.divide_small(tile);
    let (batch, row_tile) = p.row_tiles.divide_small(rest);
    let (row, k) = (row_tile * p.tile_rows + line, step * DEPTH + 8 * packet);
    let from = p.from.at::<f32>(batch, row, k);
    grid::wait_for_earlier_kernels();
    if tile >= p.tiles {
        return;
    }
    let values: [[f32; 4]; 2] = if p.packets && row < p.rows && k + 8 <= p.k {
        from_fn(|i| from.cast().offset(i as i64).read())
    } else {
        let value = |i: u32| from.offset(i64::from(i) * p.from.col_stride).read_or_zero(row < p.rows && k + i < p.k);
        from_fn(|i| from_fn(|j| value((4 * i + j) as u32)))
    };
    let parts: [[u32; 3]; 4] = from_fn(|i| split::parts([0, 1].map(|j| values.as_flattened()[2 * i + j])));
    let first = tile * tile_bytes(p.tile_rows) + line * LINE_BYTES + (packet ^ (line / 2 % 4)) * 16;
    for part in 0..3 {
        let to = Global::<u8>::at(p.to).offset((first + part * p.tile_rows * LINE_BYTES).into());
        to.cast().write(parts.map(|parts| parts[part as usize]));
    }
}

/// Writes fewer than 2³² bytes.
pub const KERNEL: Kernel<Planes> = entry!(target_feature = "sm_90a": wgmma_planes(Planes) = run, THREADS, 4);
