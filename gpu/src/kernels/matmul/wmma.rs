//! f16 on the tensor cores of Volta and Turing, which have no asynchronous copies.
//!
//! The next stage waits in registers while this one is multiplied. The operands are as [`mma`](super::mma)'s kernels need them.

use core::array::from_fn;
use core::ops::Range;

use super::epilogue::{Epilogue, Layout};
use super::mma::pitch;
use super::schedule::Tile;
use super::{Geometry, Matrix, Problem, Tiled};
use crate::device::grid;
use crate::device::memory::{Global, PACKET, Shared};
use crate::device::wmma::{self, Operand, Side};
use crate::math::F16;
use crate::{thread, warp};

const SIDE: u32 = 128;
const DEPTH: u32 = 32;
/// Four warps, each with 64 × 64 results.
const THREADS: u32 = 128;
/// A warp's blocks of 16 × 16 along each side.
const BLOCKS: usize = 4;
const LANES: u32 = PACKET / 2;
/// A thread's packets of each operand in a stage.
const LOADS: usize = (SIDE * DEPTH / LANES / THREADS) as usize;
const TILE_BYTES: u32 = SIDE * pitch::<F16>(true, SIDE, DEPTH);

type Sums = [[[f32; 8]; BLOCKS]; BLOCKS];

struct Wmma;

impl Wmma {
    const GEOMETRY: Geometry = Geometry {
        rows: SIDE,
        cols: SIDE,
        depth: DEPTH,
        threads: THREADS,
        blocks: 2,
        stages: 2,
        stage_bytes: 2 * TILE_BYTES,
        other_bytes: 0,
    };
}

/// A lane takes four pairs of each block, in rows that are four apart.
impl Layout for Wmma {
    const PAIRS: usize = 4 * BLOCKS * BLOCKS;

    #[inline(always)]
    fn place(pair: usize) -> [u32; 2] {
        [pair as u32 % 16 * 4, pair as u32 / 16 * 16]
    }
}

/// Brings a thread's packets of one operand to shared memory. `K` says whether its lines run along k.
struct Loader<const K: bool> {
    source: Global<F16>,
    line_stride: i64,
    slot: u32,
    /// What is left of the matrix, from the thread's first packet on.
    rows: i32,
    depth: i32,
}

impl<const K: bool> Loader<K> {
    const PER_LINE: u32 = if K { DEPTH } else { SIDE } / LANES;
    /// The lines that the block loads at once.
    const SPACING: u32 = THREADS / Self::PER_LINE;
    const PITCH: u32 = pitch::<F16>(K, SIDE, DEPTH);

    #[inline(always)]
    fn new(matrix: &Matrix, batch: u32, rows: Range<u32>, k: Range<u32>) -> Self {
        let line = thread::thread_idx_x() / Self::PER_LINE;
        let packet = thread::thread_idx_x() % Self::PER_LINE;
        let (row, depth) = if K { (line, packet * LANES) } else { (packet * LANES, line) };
        Self {
            source: matrix.at(batch, rows.start + row, k.start + depth),
            line_stride: if K { matrix.row_stride } else { matrix.col_stride },
            slot: line * Self::PITCH + packet * PACKET,
            rows: (rows.end - rows.start) as i32 - row as i32,
            depth: (k.end - k.start) as i32 - depth as i32,
        }
    }

    /// Loads the next stage. Outside the matrix it is zeros.
    #[inline(always)]
    unsafe fn load(&mut self) -> [[u32; 4]; LOADS] {
        let (lines, along) = if K { (self.rows, self.depth) } else { (self.depth, self.rows) };
        let packets = from_fn(|i| {
            let line = i as i32 * Self::SPACING as i32;
            self.source.offset(i64::from(line) * self.line_stride).cast().read_or_zero(along > 0 && line < lines)
        });
        self.source = self.source.offset(i64::from(DEPTH) * if K { 1 } else { self.line_stride });
        self.depth -= DEPTH as i32;
        packets
    }

    #[inline(always)]
    unsafe fn store(&self, tile: Shared<u8>, packets: [[u32; 4]; LOADS]) {
        unrolled!(LOADS, |i| tile.offset(self.slot + i as u32 * Self::SPACING * Self::PITCH).cast().write(packets[i]));
    }

    /// The block at `row` and `k` of a tile.
    #[inline(always)]
    unsafe fn block(side: Side, tile: Shared<u8>, row: u32, k: u32) -> Operand<K> {
        let (line, along) = if K { (row, k) } else { (k, row) };
        Operand::load(side, tile.offset(line * Self::PITCH).cast().offset(along), Self::PITCH / 2)
    }
}

/// The sums of the warp whose first row and column are `corner`. `A` and `B` say whether each operand is k-major.
#[inline(always)]
unsafe fn multiply<const A: bool, const B: bool>(p: &Problem, tile: &Tile, corner: [u32; 2]) -> Sums {
    let mut a = Loader::<A>::new(&p.a, tile.batch, tile.row..p.c.m, tile.k(DEPTH, p.k));
    let mut b = Loader::<B>::new(&p.b, tile.batch, tile.col..p.c.n, tile.k(DEPTH, p.k));
    let mut sums = [[[0.0; 8]; BLOCKS]; BLOCKS];
    let mut next = (a.load(), b.load());
    for step in tile.steps.clone() {
        let of_a = Shared::start().offset(step % 2 * Wmma::GEOMETRY.stage_bytes);
        let of_b = of_a.offset(TILE_BYTES);
        a.store(of_a, next.0);
        b.store(of_b, next.1);
        thread::sync_threads();
        next = (a.load(), b.load());
        for slice in 0..DEPTH / 16 {
            let k = 16 * slice;
            let rows: [_; BLOCKS] = from_fn(|i| Loader::<A>::block(Side::Left, of_a, corner[0] + 16 * i as u32, k));
            for (j, sums) in sums.iter_mut().enumerate() {
                let cols = Loader::<B>::block(Side::Right, of_b, corner[1] + 16 * j as u32, k);
                (0..BLOCKS).for_each(|i| wmma::multiply(&mut sums[i], &rows[i], &cols));
            }
        }
    }
    sums
}

#[inline(always)]
unsafe fn run(p: &Problem) {
    let tile = p.schedule.tile(thread::block_idx_x(), SIDE, SIDE);
    let warp = thread::thread_idx_x() / 32;
    let lane = thread::thread_idx_x() % 32;
    let corner = [warp % 2 * 64, warp / 2 * 64];
    grid::wait_for_earlier_kernels();
    let mut sums = match (p.a.is_k_major(), p.b.is_k_major()) {
        (true, true) => multiply::<true, true>(p, &tile, corner),
        (true, false) => multiply::<true, false>(p, &tile, corner),
        (false, true) => multiply::<false, true>(p, &tile, corner),
        (false, false) => multiply::<false, false>(p, &tile, corner),
    };

    // PTX does not say which lane has which sum, so each block goes through shared memory.
    thread::sync_threads();
    let scratch = Shared::<f32>::start().offset(warp * 16 * 16);
    for block in sums.as_flattened_mut() {
        wmma::store(scratch, block);
        warp::sync_warp();
        let pairs: [[f32; 2]; 4] = from_fn(|i| scratch.cast().offset(32 * i as u32 + lane).read());
        *block = from_fn(|i| pairs[i / 2][i % 2]);
        warp::sync_warp();
    }
    let sums = sums.as_flattened_mut().as_flattened_mut();
    let epilogue = Epilogue::new(&p.c, &tile, [corner[0] + lane / 8, corner[1] + lane % 8 * 2]);
    epilogue.scale::<F16, Wmma>(sums);
    epilogue.store::<F16, Wmma>(sums);
}

/// Only the lowest tier has it.
pub const KERNEL: Tiled =
    tiled!(all(target_arch = "nvptx64", not(target_feature = "sm_80")) => wmma_f16_128x128 = run, Wmma);
