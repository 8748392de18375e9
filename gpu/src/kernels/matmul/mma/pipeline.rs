//! The loop that the `mma.sync` kernels share.

use core::array::from_fn;

use bytemuck::Zeroable;

use super::copiers::Copier;
use super::methods::{Method, Operand, Sums};
use super::{Mma, ROWS, pitch};
use crate::device::memory::Shared;
use crate::device::{grid, mma};
use crate::kernels::matmul::Problem;
use crate::kernels::matmul::epilogue::Layout;
use crate::kernels::matmul::schedule::Tile;
use crate::thread;

impl<T, const COLS: u32, const DEPTH: u32, const STAGES: u32, const GATHERS: bool> Layout
    for Mma<T, COLS, DEPTH, STAGES, GATHERS>
{
    const PAIRS: usize = Self::WARP_COLS as usize;

    #[inline(always)]
    fn place(pair: usize) -> [u32; 2] {
        [pair as u32 % 8 * 8, pair as u32 / 8 * 8]
    }
}

impl<T: Method, const COLS: u32, const DEPTH: u32, const STAGES: u32, const GATHERS: bool>
    Mma<T, COLS, DEPTH, STAGES, GATHERS>
{
    const SLICES: u32 = DEPTH / T::SLICE;

    #[inline(always)]
    pub(super) unsafe fn run(p: &Problem) {
        let tile = p.schedule.tile(thread::block_idx_x(), ROWS, COLS);
        let (warp, lane) = (thread::thread_idx_x() / 32, thread::thread_idx_x() % 32);
        let warp = [warp % 2 * 64, warp / 2 * Self::WARP_COLS];
        grid::wait_for_earlier_kernels();
        if thread::block_idx_x() >= p.items::<T>() {
            return;
        }
        let mut sums = match (p.a.is_k_major(), p.b.is_k_major()) {
            _ if size_of::<T>() == 1 => Self::multiply::<true, true>(p, &tile, warp),
            (true, false) if !GATHERS => Self::multiply::<true, false>(p, &tile, warp),
            (false, true) if !GATHERS => Self::multiply::<false, true>(p, &tile, warp),
            (true, _) => Self::multiply::<true, true>(p, &tile, warp),
            (false, _) => Self::multiply::<false, false>(p, &tile, warp),
        };
        let sums = &mut sums.as_flattened_mut().as_flattened_mut()[..2 * Self::PAIRS];
        T::store::<Self>(
            sums,
            &Problem { gathers: GATHERS, ..*p },
            &tile,
            [warp[0] + lane / 4, warp[1] + lane % 4 * 2],
        );
    }

    /// The sums of the warp whose first row and column are `warp`. `A` and `B` say whether each operand is k-major.
    #[inline(always)]
    unsafe fn multiply<const A: bool, const B: bool>(p: &Problem, tile: &Tile, warp: [u32; 2]) -> Sums<T::Sum> {
        let tiles = |stage: u32| {
            let a = Shared::<u8>::start().offset(stage * Self::GEOMETRY.stage_bytes);
            [a, a.offset(ROWS * pitch::<T>(true, ROWS, DEPTH))]
        };
        let mut a =
            Copier::<T, A, ROWS, DEPTH>::new(&p.a, tile.batch, tile.row..p.c.m, tile.k(DEPTH, p.k), Self::THREADS);
        let mut b =
            Copier::<T, B, COLS, DEPTH>::new(&p.b, tile.batch, tile.col..p.c.n, tile.k(DEPTH, p.k), Self::THREADS);
        let rows = a.places_of_rows(p, tile.batch);
        let mut fill = inlined_closure!(|stage: u32, part: u32, parts: u32| {
            if GATHERS {
                a.gather(p, [tile.batch, tile.k(DEPTH, p.k).end], &rows, tiles(stage)[0], [part, parts]);
            } else {
                a.copy(tiles(stage)[0], part, parts);
            }
            b.copy(tiles(stage)[1], part, parts);
            if part + 1 == parts {
                mma::commit_copies();
            }
        });
        let fragments = inlined_closure!(|stage: u32, slice: u32| {
            let ([a, b], k) = (tiles(stage), slice * T::SLICE);
            let a = Operand::<T, A>::new(a, pitch::<T>(A, ROWS, DEPTH)).moved(warp[0], k);
            T::load(a, Operand::<T, B>::new(b, pitch::<T>(B, COLS, DEPTH)).moved(warp[1], k), Self::WARP_COLS)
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
        let mut sums = from_fn(|_| [[T::Sum::zeroed(); 4]; 4]);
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
                T::multiply(&mut sums, &current, Self::WARP_COLS);
            }
        }
        mma::wait_for_copies::<0>();
        sums
    }
}
