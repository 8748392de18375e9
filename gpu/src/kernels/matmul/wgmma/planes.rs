//! Splits an f32 `B` into its 16-bit parts, ahead of the product.
//!
//! The result is a run of tiles, by batch, then by tile of rows, then by step along k. A tile is the image of a stage:
//! a plane for each part, of 64-byte lines in the 64-byte swizzle. One bulk copy then loads it.

use crate::kernels::matmul::{Gate, Matrix};
use crate::kernels::{Kernel, THREADS};
use crate::math::Divisor;

/// The values of k in a tile.
pub const DEPTH: u32 = 32;
pub(super) const LINE_BYTES: u32 = 2 * DEPTH;
/// A thread writes one packet of each plane.
pub const THREADS_PER_LINE: u32 = DEPTH / 8;

/// The size of a tile of `rows` rows.
pub const fn tile_bytes(parts: usize, rows: u32) -> u32 {
    parts as u32 * rows * LINE_BYTES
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
    /// There are two parts if its verdict is three products.
    pub gate: Gate,
    /// The survey's number of the first row.
    pub first_row: u32,
}

#[cfg(any(target_feature = "sm_90a", not(target_arch = "nvptx64")))]
#[inline(always)]
unsafe fn run(p: &Planes) {
    use core::array::from_fn;

    use crate::device::grid;
    use crate::kernels::block;
    use crate::kernels::matmul::{gate, split};

    let index = block::global_index() as u32;
    let (line, packet) = (index / THREADS_PER_LINE, index % THREADS_PER_LINE);
    let (tile, line) = (line >> p.tile_rows.trailing_zeros(), line & (p.tile_rows - 1));
    let (rest, step) = p.steps.divide_small(tile);
    let (batch, row_tile) = p.row_tiles.divide_small(rest);
    let (row, k) = (row_tile * p.tile_rows + line, step * DEPTH + 8 * packet);
    let from = p.from.at::<f32>(batch, row, k);
    grid::wait_for_earlier_kernels();
    if tile >= p.tiles || !p.gate.is_open() {
        return;
    }
    let values: [[f32; 4]; 2] = if p.packets && row < p.rows && k + 8 <= p.k {
        from_fn(|i| from.cast().offset(i as i64).read())
    } else {
        let value = |i: u32| from.offset(i64::from(i) * p.from.col_stride).read_or_zero(row < p.rows && k + i < p.k);
        from_fn(|i| from_fn(|j| value((4 * i + j) as u32)))
    };
    let place = line * LINE_BYTES + (packet ^ (line / 2 % 4)) * 16;
    if p.gate.verdict() == gate::THREE_PRODUCTS {
        let [scale, _] = split::scales_of(&p.gate, p.first_row + row.min(p.rows - 1));
        write_parts::<2>(p, tile, place, values.as_flattened(), scale);
    } else {
        write_parts::<3>(p, tile, place, values.as_flattened(), split::SCALE);
    }
}

/// Writes the parts of eight `values` at `place` in each plane of a `tile`.
#[cfg(any(target_feature = "sm_90a", not(target_arch = "nvptx64")))]
#[inline(always)]
unsafe fn write_parts<const PARTS: usize>(p: &Planes, tile: u32, place: u32, values: &[f32], scale: f32) {
    use crate::device::memory::Global;
    use crate::kernels::matmul::split;

    let parts: [[u32; PARTS]; 4] = core::array::from_fn(|i| split::parts([values[2 * i], values[2 * i + 1]], scale));
    let first = tile * tile_bytes(PARTS, p.tile_rows) + place;
    for part in 0..PARTS {
        let to = Global::<u8>::at(p.to).offset((first + part as u32 * p.tile_rows * LINE_BYTES).into());
        to.cast().write(parts.map(|parts| parts[part]));
    }
}

/// Writes fewer than 2³² bytes.
pub const KERNEL: Kernel<Planes> = entry!(target_feature = "sm_90a": wgmma_planes(Planes) = run, THREADS, 4);
