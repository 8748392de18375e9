//! The order in which blocks take the tiles of a product.

use core::ops::Range;

use crate::math::Divisor;

/// Numbers the work: by batch, then by part of k, then by tile.
///
/// Tiles are taken in bands of a few rows, a column at a time, and every other band runs backwards. The tiles in flight
/// then form a compact patch, whose rows of `A` and `B` stay in the L2 cache.
#[derive(Clone, Copy, Debug)]
#[repr(C)]
pub struct Schedule {
    tiles: Divisor,
    splits: Divisor,
    band_tiles: Divisor,
    band_rows: Divisor,
    last_band_rows: Divisor,
    whole_bands: u32,
    tile_cols: u32,
    steps: u32,
    steps_per_split: u32,
    pub items: u32,
}

/// One item of work.
#[derive(Clone)]
pub(super) struct Tile {
    pub batch: u32,
    pub split: u32,
    /// The first row and column of `C`.
    pub row: u32,
    pub col: u32,
    /// The stages along k.
    pub steps: Range<u32>,
}

impl Tile {
    /// Its values of k, for stages of `depth` out of `k` in all.
    #[inline(always)]
    pub fn k(&self, depth: u32, k: u32) -> Range<u32> {
        self.steps.start * depth..k.min(self.steps.end * depth)
    }
}

impl Schedule {
    /// The schedule of `batches` products of `rows` × `cols` tiles. The `steps` along k are dealt out in parts of
    /// `steps_per_split`. All are positive, and there are fewer than 2³¹ items.
    pub fn new(batches: u32, [rows, cols]: [u32; 2], band_rows: u32, steps: u32, steps_per_split: u32) -> Self {
        let (splits, divisor) = (steps.div_ceil(steps_per_split), |value: u32| Divisor::new(value.max(1).into()));
        let band_rows = band_rows.min(rows);
        Self {
            tiles: divisor(rows * cols),
            splits: divisor(splits),
            band_tiles: divisor(band_rows * cols),
            band_rows: divisor(band_rows),
            last_band_rows: divisor(rows % band_rows),
            whole_bands: rows / band_rows,
            tile_cols: cols,
            steps,
            steps_per_split,
            items: batches * splits * rows * cols,
        }
    }

    /// The tiles of one batch.
    #[cfg(any(target_feature = "sm_80", not(target_arch = "nvptx64")))]
    #[inline(always)]
    pub(super) fn tiles(&self) -> u32 {
        self.tiles.value as u32
    }

    /// Item number `item`, for tiles of `rows` × `cols` elements.
    #[inline(always)]
    pub(super) fn tile(&self, item: u32, rows: u32, cols: u32) -> Tile {
        let (rest, tile) = self.tiles.divide_small(item);
        let (batch, split) = self.splits.divide_small(rest);
        let (band, tile) = self.band_tiles.divide_small(tile);
        let (whole, last) = (self.band_rows.divide_small(tile), self.last_band_rows.divide_small(tile));
        let (col, row) = if band < self.whole_bands { whole } else { last };
        let first = split * self.steps_per_split;
        Tile {
            batch,
            split,
            row: (band * self.band_rows.value as u32 + row) * rows,
            col: if band % 2 == 0 { col } else { self.tile_cols - 1 - col } * cols,
            steps: first..self.steps.min(first + self.steps_per_split),
        }
    }
}

#[cfg(test)]
mod tests {
    use std::collections::HashSet;

    use super::Schedule;

    #[test]
    fn every_step_of_every_tile_is_taken_once() {
        for (rows, cols, band_rows) in [(1, 1, 8), (7, 3, 2), (8, 5, 4), (3, 9, 16), (11, 1, 3)] {
            let schedule = Schedule::new(2, [rows, cols], band_rows, 7, 3);
            let mut seen = HashSet::new();
            for tile in (0..schedule.items).map(|item| schedule.tile(item, 1, 1)) {
                assert!(tile.batch < 2 && tile.row < rows && tile.col < cols && tile.steps.end <= 7);
                assert!(tile.steps.into_iter().all(|step| seen.insert((tile.batch, tile.row, tile.col, step))));
            }
            assert_eq!(seen.len() as u32, 2 * rows * cols * 7);
        }
    }
}
