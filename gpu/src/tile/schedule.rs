//! The tiles of a result that a block takes.

use core::iter::FusedIterator;

use crate::thread;

/// The first elements of the tiles that this block takes, when the blocks along x share out a `matrix` in tiles of this `shape`.
///
/// Any number of blocks covers the matrix. With one for each multiprocessor, a pipeline can load the next tile's first stages while
/// the last one is stored.
#[inline(always)]
#[track_caller]
pub fn corners(matrix: [usize; 2], shape: [usize; 2]) -> Corners {
    let counts = [matrix[0].div_ceil(shape[0]), matrix[1].div_ceil(shape[1])];
    assert!(counts[0].saturating_mul(counts[1]) < 1 << 31, "there may be at most 2³¹ − 1 tiles");
    Corners { shape, counts: counts.map(|count| count as u32), next: thread::block_idx_x() }
}

/// What [`corners`] gives.
#[derive(Clone)]
pub struct Corners {
    shape: [usize; 2],
    counts: [u32; 2],
    next: u32,
}

impl Corners {
    /// Each corner with each `k` from 0 to below `depth`, in steps of `step`. A `flat_map` would keep its state in local memory.
    #[inline(always)]
    #[track_caller]
    pub fn along(self, depth: usize, step: usize) -> Steps {
        assert!(step > 0, "a step cannot be zero");
        Steps { corners: self, corner: [0; 2], k: depth, depth, step }
    }
}

impl Iterator for Corners {
    type Item = [usize; 2];

    /// Tiles go column by column through bands of rows. Those that run at one time then share their factors in the L2 cache.
    #[inline(always)]
    fn next(&mut self) -> Option<[usize; 2]> {
        const BAND: u32 = 16;
        let [rows, columns] = self.counts;
        let tile = self.next;
        if tile >= rows * columns {
            return None;
        }
        self.next += thread::grid_dim_x();
        let top = tile / columns.max(1) / BAND * BAND;
        let height = (rows - top).clamp(1, BAND);
        let within = tile - top * columns;
        Some([(top + within % height) as usize * self.shape[0], (within / height) as usize * self.shape[1]])
    }
}

impl FusedIterator for Corners {}

/// What [`Corners::along`] gives.
#[derive(Clone)]
pub struct Steps {
    corners: Corners,
    corner: [usize; 2],
    k: usize,
    depth: usize,
    step: usize,
}

impl Iterator for Steps {
    type Item = ([usize; 2], usize);

    #[inline(always)]
    fn next(&mut self) -> Option<Self::Item> {
        if self.k >= self.depth {
            self.corner = self.corners.next().filter(|_| self.depth > 0)?;
            self.k = 0;
        }
        let k = self.k;
        self.k += self.step;
        Some((self.corner, k))
    }
}

impl FusedIterator for Steps {}
