//! The loop that the `mma.sync` kernels share.

use core::array::from_fn;
use core::marker::PhantomData;

use super::methods::{Method, Operand};
use super::{Mma, SIDE, STAGES};
use crate::device::memory::{Global, PACKET, Shared};
use crate::device::{grid, mma};
use crate::kernels::matmul::epilogue::{Epilogue, Layout};
use crate::kernels::matmul::schedule::Tile;
use crate::kernels::matmul::{Matrix, Problem, split};
use crate::math::Real;
use crate::thread;

/// A warp's sums: four rows of up to eight 16 × 8 blocks, column by column.
pub(super) type Sums<W> = [[[W; 4]; 4]; 8];

impl<T: Method> Layout for Mma<T> {
    const PAIRS: usize = Self::WARP_COLS as usize;

    #[inline(always)]
    fn place(pair: usize) -> [u32; 2] {
        [pair as u32 % 8 * 8, pair as u32 / 8 * 8]
    }
}

/// Copies a thread's packets of one operand's tiles. `K` says whether the operand's lines run along k.
struct Copier<T, const K: bool> {
    source: Global<T>,
    line_stride: i64,
    slot: u32,
    /// What is left of the matrix, from the thread's first packet on.
    rows: i32,
    depth: i32,
    element: PhantomData<T>,
}

impl<T: Method, const K: bool> Copier<T, K> {
    const LANES: u32 = PACKET / Mma::<T>::SIZE;
    const PER_LINE: u32 = if K { Mma::<T>::DEPTH } else { SIDE } / Self::LANES;
    /// The lines that the block copies at once.
    const SPACING: u32 = Mma::<T>::GEOMETRY.threads / Self::PER_LINE;

    #[inline(always)]
    fn new(matrix: &Matrix, p: &Problem, tile: &Tile, first_row: u32, rows: u32) -> Self {
        let (line, packet) = (thread::thread_idx_x() / Self::PER_LINE, thread::thread_idx_x() % Self::PER_LINE);
        let (row, k) = if K { (line, packet * Self::LANES) } else { (packet * Self::LANES, line) };
        let (row, k) = (first_row + row, tile.steps.start * Mma::<T>::DEPTH + k);
        Self {
            source: matrix.at(tile.batch, row, k),
            line_stride: if K { matrix.row_stride } else { matrix.col_stride },
            slot: line * Mma::<T>::pitch(K) + packet * PACKET,
            rows: rows.wrapping_sub(row) as i32,
            depth: p.k.min(tile.steps.end * Mma::<T>::DEPTH).wrapping_sub(k) as i32,
            element: PhantomData,
        }
    }

    /// Starts copying the next tile. What lies outside the matrix, or past the last step, is not read and becomes zero.
    #[inline(always)]
    unsafe fn copy(&mut self, to: Shared<u8>) {
        let (lines, along) = if K { (self.rows, self.depth) } else { (self.depth, self.rows) };
        let bytes = along.clamp(0, Self::LANES as i32) as u32 * Mma::<T>::SIZE;
        for i in 0..if K { SIDE } else { Mma::<T>::DEPTH } / Self::SPACING {
            let line = i * Self::SPACING;
            let to = to.offset(self.slot).offset(line * Mma::<T>::pitch(K));
            let from = self.source.offset(i64::from(line) * self.line_stride);
            mma::copy_packet(to.cast(), from, if (line as i32) < lines { bytes } else { 0 });
        }
        self.source = self.source.offset(i64::from(Mma::<T>::DEPTH) * if K { 1 } else { self.line_stride });
        self.depth -= Mma::<T>::DEPTH as i32;
    }
}

#[inline(always)]
unsafe fn multiply<T: Method, const A: bool, const B: bool>(p: &Problem, tile: &Tile, warp: [u32; 2]) -> Sums<T::Wide> {
    let stage_bytes = Mma::<T>::GEOMETRY.stage_bytes;
    let tiles = |stage: u32| [0, stage_bytes / 2].map(|part| Shared::<u8>::start().offset(stage * stage_bytes + part));
    let mut a = Copier::<T, A>::new(&p.a, p, tile, tile.row, p.c.m);
    let mut b = Copier::<T, B>::new(&p.b, p, tile, tile.col, p.c.n);
    let mut fill = #[inline(always)] |stage: u32| {
        a.copy(tiles(stage)[0]);
        b.copy(tiles(stage)[1]);
        mma::commit_copies();
    };
    let fragments = #[inline(always)] |stage: u32, slice: u32| {
        let [a, b] = tiles(stage);
        T::load(Operand::<T, A>::new(a, warp[0], slice), Operand::<T, B>::new(b, warp[1], slice))
    };

    for stage in 0..STAGES - 1 {
        fill(stage);
    }
    mma::wait_for_copies::<{ STAGES - 2 }>();
    thread::sync_threads();

    // A stage is two slices. Each slice's fragments are read while the one before is multiplied.
    let mut sums = from_fn(|_| [[Real::ZERO; 4]; 4]);
    let mut first = fragments(0, 0);
    for step in 0..tile.steps.end - tile.steps.start {
        let second = fragments(step % STAGES, 1);
        fill((step + STAGES - 1) % STAGES);
        T::multiply(&mut sums, &first);
        mma::wait_for_copies::<{ STAGES - 2 }>();
        thread::sync_threads();
        first = fragments((step + 1) % STAGES, 0);
        T::multiply(&mut sums, &second);
    }
    mma::wait_for_copies::<0>();
    sums
}

#[inline(always)]
pub(super) unsafe fn run<T: Method>(p: &Problem) {
    let tile = p.schedule.tile(thread::block_idx_x(), SIDE, SIDE);
    let (warp, lane) = (thread::thread_idx_x() / 32, thread::thread_idx_x() % 32);
    let warp = [warp % 2 * 64, warp / 2 * Mma::<T>::WARP_COLS];
    grid::wait_for_earlier_kernels();
    let mut sums = match (p.a.is_k_major(), p.b.is_k_major()) {
        (true, true) => multiply::<T, true, true>(p, &tile, warp),
        (true, false) => multiply::<T, true, false>(p, &tile, warp),
        (false, true) => multiply::<T, false, true>(p, &tile, warp),
        (false, false) => multiply::<T, false, false>(p, &tile, warp),
    };
    let sums = &mut sums.as_flattened_mut().as_flattened_mut()[..2 * Mma::<T>::PAIRS];
    let [row, col] = [warp[0] + lane / 4, warp[1] + lane % 4 * 2];
    if let Some(sums) = T::split_sums(sums) {
        let k = tile.steps.start * Mma::<T>::DEPTH..p.k.min(tile.steps.end * Mma::<T>::DEPTH);
        split::finish::<Mma<f32>>(sums, p, tile.batch, [tile.row + row, tile.col + col], k);
    }
    let epilogue = Epilogue::new(&p.c, &tile, [row, col]);
    epilogue.scale::<T, Mma<T>>(sums);
    epilogue.store::<T, Mma<T>>(sums);
}
