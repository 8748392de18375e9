//! The loop that the `mma.sync` kernels share.

use core::array::from_fn;
use core::ops::Range;

use super::methods::{Method, Operand};
use super::{Mma, ROWS, pitch, warp_cols};
use crate::device::memory::{Global, PACKET, Shared};
use crate::device::{grid, mma};
use crate::kernels::matmul::epilogue::{Epilogue, Layout};
use crate::kernels::matmul::schedule::Tile;
use crate::kernels::matmul::{Matrix, Problem, split};
use crate::math::Real;
use crate::thread;

/// A warp's sums: four rows of up to eight 16 × 8 blocks, column by column.
pub(super) type Sums<W> = [[[W; 4]; 4]; 8];

impl<T, const COLS: u32, const DEPTH: u32, const STAGES: u32> Layout for Mma<T, COLS, DEPTH, STAGES> {
    const PAIRS: usize = warp_cols::<T>() as usize;

    #[inline(always)]
    fn place(pair: usize) -> [u32; 2] {
        [pair as u32 % 8 * 8, pair as u32 / 8 * 8]
    }
}

/// Copies a thread's packets of one operand's tiles, which have `SIDE` rows. `K` says whether its lines run along k.
struct Copier<T, const K: bool, const SIDE: u32, const DEPTH: u32> {
    source: Global<T>,
    line_stride: i64,
    slot: u32,
    /// The lines that the block copies at once.
    spacing: u32,
    /// What is left of the matrix, from the thread's first packet on.
    rows: i32,
    depth: i32,
}

impl<T: Method, const K: bool, const SIDE: u32, const DEPTH: u32> Copier<T, K, SIDE, DEPTH> {
    const LANES: u32 = PACKET / size_of::<T>() as u32;
    const PER_LINE: u32 = if K { DEPTH } else { SIDE } / Self::LANES;
    const PITCH: u32 = pitch::<T>(K, SIDE, DEPTH);

    #[inline(always)]
    fn new(matrix: &Matrix, batch: u32, rows: Range<u32>, k: Range<u32>, threads: u32) -> Self {
        let (line, packet) = (thread::thread_idx_x() / Self::PER_LINE, thread::thread_idx_x() % Self::PER_LINE);
        let (row, depth) = if K { (line, packet * Self::LANES) } else { (packet * Self::LANES, line) };
        Self {
            source: matrix.at(batch, rows.start + row, k.start + depth),
            line_stride: if K { matrix.row_stride } else { matrix.col_stride },
            slot: line * Self::PITCH + packet * PACKET,
            spacing: threads / Self::PER_LINE,
            rows: (rows.end - rows.start) as i32 - row as i32,
            depth: (k.end - k.start) as i32 - depth as i32,
        }
    }

    /// Starts copying one of `parts` parts of the next tile. Packets outside the matrix, or past the last step, are not
    /// read and become zeros.
    #[inline(always)]
    unsafe fn copy(&mut self, to: Shared<u8>, part: u32, parts: u32) {
        let (lines, along) = if K { (self.rows, self.depth) } else { (self.depth, self.rows) };
        let (lines, count) = (if along > 0 { lines } else { 0 }, if K { SIDE } else { DEPTH } / self.spacing);
        for i in 0..count {
            let line = i * self.spacing;
            if i * parts / count == part {
                mma::copy_packet(
                    to.offset(self.slot).offset(line * Self::PITCH).cast(),
                    self.source,
                    line as i32,
                    lines,
                );
                self.source = self.source.offset(i64::from(self.spacing) * self.line_stride);
            }
        }
        if part + 1 == parts {
            if K {
                self.source = self.source.offset(i64::from(DEPTH) - i64::from(SIDE) * self.line_stride);
            }
            self.depth -= DEPTH as i32;
        }
    }
}

impl<T: Method, const COLS: u32, const DEPTH: u32, const STAGES: u32> Mma<T, COLS, DEPTH, STAGES> {
    const SLICES: u32 = DEPTH / T::SLICE;

    #[inline(always)]
    pub(super) unsafe fn run(p: &Problem) {
        let tile = p.schedule.tile(thread::block_idx_x(), ROWS, COLS);
        let (warp, lane) = (thread::thread_idx_x() / 32, thread::thread_idx_x() % 32);
        let warp = [warp % 2 * 64, warp / 2 * warp_cols::<T>()];
        grid::wait_for_earlier_kernels();
        let mut sums = match (p.a.is_k_major(), p.b.is_k_major()) {
            (true, true) => Self::multiply::<true, true>(p, &tile, warp),
            (true, false) => Self::multiply::<true, false>(p, &tile, warp),
            (false, true) => Self::multiply::<false, true>(p, &tile, warp),
            (false, false) => Self::multiply::<false, false>(p, &tile, warp),
        };
        let sums = &mut sums.as_flattened_mut().as_flattened_mut()[..2 * Self::PAIRS];
        let [row, col] = [warp[0] + lane / 4, warp[1] + lane % 4 * 2];
        if let Some(sums) = T::split_sums(sums) {
            split::finish::<Mma<f32, COLS, DEPTH, STAGES>>(
                sums,
                p,
                tile.batch,
                [tile.row + row, tile.col + col],
                tile.k(DEPTH, p.k),
            );
        }
        let epilogue = Epilogue::new(&p.c, &tile, [row, col]);
        epilogue.scale::<T, Self>(sums);
        epilogue.store::<T, Self>(sums);
    }

    /// The sums of the warp whose first row and column are `warp`. `A` and `B` say whether each operand is k-major.
    #[inline(always)]
    unsafe fn multiply<const A: bool, const B: bool>(p: &Problem, tile: &Tile, warp: [u32; 2]) -> Sums<T::Wide> {
        let tiles = |stage: u32| {
            let a = Shared::<u8>::start().offset(stage * Self::GEOMETRY.stage_bytes);
            [a, a.offset(ROWS * pitch::<T>(true, ROWS, DEPTH))]
        };
        let mut a =
            Copier::<T, A, ROWS, DEPTH>::new(&p.a, tile.batch, tile.row..p.c.m, tile.k(DEPTH, p.k), Self::THREADS);
        let mut b =
            Copier::<T, B, COLS, DEPTH>::new(&p.b, tile.batch, tile.col..p.c.n, tile.k(DEPTH, p.k), Self::THREADS);
        let mut fill = inlined_closure!(|stage: u32, part: u32, parts: u32| {
            a.copy(tiles(stage)[0], part, parts);
            b.copy(tiles(stage)[1], part, parts);
            if part + 1 == parts {
                mma::commit_copies();
            }
        });
        let fragments = inlined_closure!(|stage: u32, slice: u32| {
            let ([a, b], k) = (tiles(stage), slice * T::SLICE);
            let a = Operand::<T, A>::new(a, pitch::<T>(A, ROWS, DEPTH)).moved(warp[0], k);
            T::load(a, Operand::<T, B>::new(b, pitch::<T>(B, COLS, DEPTH)).moved(warp[1], k))
        });
        let wait_for_stage = inlined_closure!(|| {
            if STAGES == 3 {
                mma::wait_for_copies::<1>()
            } else {
                mma::wait_for_copies::<2>()
            }
            thread::sync_threads();
        });

        for stage in 0..STAGES - 1 {
            fill(stage, 0, 1);
        }
        wait_for_stage();

        // Each slice's fragments are read while the one before is multiplied, and the copies are spread between them.
        let mut sums = from_fn(|_| [[Real::ZERO; 4]; 4]);
        let (mut stage, mut spare, mut next) = (0, STAGES - 1, fragments(0, 0));
        for _ in tile.steps.clone() {
            for slice in 1..Self::SLICES + 1 {
                if slice == Self::SLICES {
                    wait_for_stage();
                    (spare, stage) = (stage, if stage + 1 == STAGES { 0 } else { stage + 1 });
                }
                let current = core::mem::replace(&mut next, fragments(stage, slice % Self::SLICES));
                if slice < Self::SLICES {
                    fill(spare, slice - 1, Self::SLICES - 1);
                }
                T::multiply(&mut sums, &current);
            }
        }
        mma::wait_for_copies::<0>();
        sums
    }
}
