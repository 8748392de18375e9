//! f64 products with few results, such as the Gram matrix of a tall table.
//!
//! A warp uses each value only for its own tile, so shared memory would gain nothing. The lanes read their fragments from global
//! memory, a step ahead. The block's warps take the slices of k in turn, and add their sums at the end.

use core::array::from_fn;

use super::Direct;
use crate::device::memory::{Global, Shared};
use crate::device::{computed_here, grid, mma};
use crate::kernels::matmul::epilogue::{Epilogue, Layout};
use crate::kernels::matmul::{Matrix, Problem};
use crate::thread;

const DEPTH: u32 = Direct::GEOMETRY.depth;
/// A lane's rows of each operand, which are eight apart.
const LINES: usize = Direct::SIDE as usize / 8;
const SUMS: usize = 2 * LINES * LINES;

impl Layout for Direct {
    const PAIRS: usize = SUMS / 2;

    #[inline(always)]
    fn place(pair: usize) -> [u32; 2] {
        [(pair % LINES * 8) as u32, (pair / LINES * 8) as u32]
    }
}

/// A lane's next values of one operand.
struct Reader<'a> {
    matrix: &'a Matrix,
    source: Global<f64>,
    /// The matrix's rows, from the lane's first on.
    rows: i32,
}

impl<'a> Reader<'a> {
    #[inline(always)]
    fn new(matrix: &'a Matrix, [batch, row, k]: [u32; 3], rows: u32) -> Self {
        Self { matrix, source: matrix.at(batch, row, k), rows: rows as i32 - row as i32 }
    }

    /// Two values of each row, four apart along k. Those past the last row, or the values of k that are `left`, are zeros.
    #[inline(always)]
    unsafe fn next(&mut self, left: i32) -> [[f64; 2]; LINES] {
        let Matrix { row_stride, col_stride, .. } = *self.matrix;
        let source = Global::<f64>::at(computed_here(self.source.0 as i64) as u64);
        let value = |row: i32, k: i32| {
            source
                .offset(i64::from(row) * row_stride + i64::from(k) * col_stride)
                .read_or_zero((row < self.rows) & (k < left))
        };
        let values = from_fn(|i| from_fn(|j| value(8 * i as i32, 4 * j as i32)));
        self.source = source.offset(i64::from(DEPTH) * col_stride);
        values
    }
}

impl Direct {
    #[inline(always)]
    pub(super) unsafe fn run(p: &Problem) {
        let tile = p.schedule.tile(thread::block_idx_x(), Self::SIDE, Self::SIDE);
        let warp = thread::thread_idx_x() / 32;
        let lane = thread::thread_idx_x() % 32;
        let k = tile.k(DEPTH, p.k);
        let first = k.start + 8 * warp + lane % 4;
        let mut a = Reader::new(&p.a, [tile.batch, tile.row + lane / 4, first], p.c.m);
        let mut b = Reader::new(&p.b, [tile.batch, tile.col + lane / 4, first], p.c.n);
        grid::wait_for_earlier_kernels();
        if !p.gate.is_open() {
            return;
        }

        let mut blocks = [[[0.0; 4]; LINES / 2]; LINES];
        let mut left = k.end as i32 - first as i32;
        let mut next = (a.next(left), b.next(left));
        for _ in tile.steps.clone() {
            left -= DEPTH as i32;
            let (a, b) = core::mem::replace(&mut next, (a.next(left), b.next(left)));
            for j in 0..LINES {
                for i in 0..LINES / 2 {
                    mma::multiply_doubles(&mut blocks[j][i], from_fn(|r| a[2 * i + r % 2][r / 2]), b[j]);
                }
            }
        }

        let sums = blocks.as_flattened_mut().as_flattened_mut();
        let slot =
            |warp: u32, i: usize| Shared::<f64>::start().offset(((warp - 1) * SUMS as u32 + i as u32) * 32 + lane);
        if warp > 0 {
            (0..SUMS).for_each(|i| slot(warp, i).write(sums[i]));
        }
        thread::sync_threads();
        if warp == 0 {
            for other in 1..Self::WARPS {
                (0..SUMS).for_each(|i| sums[i] += slot(other, i).read());
            }
            let epilogue = Epilogue::new(&p.c, &tile, [lane / 4, lane % 4 * 2]);
            epilogue.scale::<f64, Self>(sums);
            epilogue.store::<f64, Self>(sums);
        }
    }
}
