//! The Hopper kernel.
//!
//! A block stays on its multiprocessor and takes tile after tile. Its producer runs ahead of the consumers, across
//! tiles too, so the next tile's first stages arrive while this one's sums are stored. The blocks of a cluster take
//! tiles one below the other: each loads a share of their common `B`, and TMA delivers it to all of them.

use super::channel::Channel;
use super::{BOX_BYTES, BOX_LINES};
use crate::device::tma::{self, Cluster, TensorMap};
use crate::device::{grid, wgmma};
use crate::kernels::matmul::epilogue::Layout;
use crate::kernels::matmul::schedule::Tile;
use crate::kernels::matmul::{Geometry, Matrix, Problem};
use crate::tile::ring::Stage;
use crate::{thread, warp};

/// What differs between the dtypes.
pub(super) trait Method {
    /// What the operands hold.
    type Value;
    const TILE: Geometry;
    /// How many of the tensor maps it uses.
    const MAPS: u64;
    /// Whether every other tile runs backwards along k. It then starts with what the L2 cache still holds, but equal
    /// rows in different tiles are summed in different orders.
    const ALTERNATES: bool = false;
    /// Whether the producer would spill with 40 registers, and so keeps 56.
    const BUSY_PRODUCER: bool = false;

    /// Starts the copies that fill `stage` with one step of `tile`.
    unsafe fn load(p: &Problem, cluster: Cluster, tile: &Tile, step: u32, stage: Stage);

    /// Multiplies and stores one warp's 16 rows of each of the `tiles`.
    unsafe fn consume(p: &Problem, channel: &mut Channel, tiles: Tiles, warp: u32);
}

/// Unless it `CAN_GATHER`, the code for that is left out.
#[inline(always)]
pub(super) unsafe fn run<M: Method, const CAN_GATHER: bool>(p: &Problem) {
    let p = &Problem { gathers: CAN_GATHER && p.gathers, ..*p };
    let Geometry { rows, cols, threads, .. } = M::TILE;
    let (warp, consumer_warps) = (warp::uniform(thread::thread_idx_x() / 32), rows / 16);
    let cluster = Cluster { size: p.cluster, rank: thread::block_idx_x() & (p.cluster - 1) };
    let mut channel = Channel::new(cluster, p, M::TILE);
    if size_of::<M::Value>() == 2 && rows == BOX_LINES && p.arriving_bytes < M::TILE.stage_bytes {
        channel.clear_boxes_of_a();
    }

    if warp == consumer_warps && warp::elect() {
        (0..M::MAPS).for_each(|map| TensorMap::parameter(map).prefetch());
    }
    cluster.sync();
    grid::wait_for_earlier_kernels();

    let tiles = Tiles::new(p, cluster, [rows, cols], p.items::<M::Value>());
    let trades_registers = threads == 384;
    if warp >= consumer_warps {
        if trades_registers {
            if M::BUSY_PRODUCER { wgmma::shrink_registers::<56>() } else { wgmma::shrink_registers::<40>() }
        }
        if warp == consumer_warps && warp::elect() {
            produce::<M>(p, &mut channel, tiles);
        }
    } else {
        if trades_registers {
            if M::BUSY_PRODUCER { wgmma::grow_registers::<224>() } else { wgmma::grow_registers::<232>() }
        }
        M::consume(p, &mut channel, tiles, warp);
        tma::wait_for_stores::<0>();
    }
}

/// Feeds the consumers: one thread refills each stage as it comes free.
#[inline(always)]
unsafe fn produce<M: Method>(p: &Problem, channel: &mut Channel, tiles: Tiles) {
    let mut backwards = false;
    for tile in tiles {
        for step in tile.steps.clone() {
            let step = if backwards { tile.steps.start + tile.steps.end - 1 - step } else { step };
            let stage = channel.acquire_empty();
            M::load(p, channel.cluster, &tile, step, stage);
        }
        backwards = M::ALTERNATES && !backwards;
    }
    if channel.cluster.size > 1 {
        channel.drain();
    }
}

/// The tiles that this block takes. The schedule's tiles are as high as the whole cluster's.
pub(super) struct Tiles<'a> {
    problem: &'a Problem,
    cluster: Cluster,
    shape: [u32; 2],
    item: u32,
    end: u32,
    clusters: u32,
}

impl<'a> Tiles<'a> {
    #[inline(always)]
    fn new(problem: &'a Problem, cluster: Cluster, shape: [u32; 2], end: u32) -> Self {
        let shift = cluster.size / 2;
        let (item, clusters) = (thread::block_idx_x() >> shift, thread::grid_dim_x() >> shift);
        Self { problem, cluster, shape, item, end, clusters }
    }
}

impl Iterator for Tiles<'_> {
    type Item = Tile;

    #[inline(always)]
    fn next(&mut self) -> Option<Tile> {
        let (schedule, [rows, cols]) = (&self.problem.schedule, self.shape);
        if self.item >= self.end {
            return None;
        }
        let tile = schedule.tile(self.item, rows * self.cluster.size, cols);
        self.item += self.clusters;
        Some(Tile { row: tile.row + self.cluster.rank * rows, ..tile })
    }
}

/// The tensor map's coordinates of an operand's element. An operand that all batches share has only one.
#[inline(always)]
pub(super) fn coordinates(matrix: &Matrix, batch: u32, row: u32, k: u32) -> [u32; 3] {
    let batch = if matrix.batch_stride == 0 { 0 } else { batch };
    if matrix.is_k_major() { [k, row, batch] } else { [row, k, batch] }
}

/// Starts filling a stage with a box of `A` for each warpgroup, and then with the boxes of `B`.
#[inline(always)]
pub(super) unsafe fn load_boxes<M: Method>(p: &Problem, cluster: Cluster, tile: &Tile, step: u32, stage: Stage) {
    let Geometry { rows, cols, depth, .. } = M::TILE;
    let place = |index: u32| stage.data.offset(index * BOX_BYTES);
    if p.gathers {
        gather(p, tile, depth * step, [rows, depth], stage);
    } else {
        for i in 0..rows / BOX_LINES {
            let at = coordinates(&p.a, tile.batch, tile.row + BOX_LINES * i, depth * step);
            TensorMap::parameter(0).load(place(i), at, stage.full);
        }
    }
    for i in 0..cols / BOX_LINES {
        if i & (cluster.size - 1) == cluster.rank {
            let at = coordinates(&p.b, tile.batch, tile.col + BOX_LINES * i, depth * step);
            TensorMap::parameter(1).load_for(cluster, place(rows / BOX_LINES + i), at, stage.full);
        }
    }
}

/// Starts copying the step at `k` of an `A` that is patches. A box has `lanes` taps, all at one position of the window. If
/// the tile's `rows` are pixels, it has all of them; if they are taps, there is a box of `lanes` pixels for each `lanes`.
#[inline(always)]
pub(super) unsafe fn gather(p: &Problem, tile: &Tile, k: u32, [rows, lanes]: [u32; 2], stage: Stage) {
    // Rows past the last are never stored, so any will do for them.
    let by_pixel = p.a.is_k_major();
    let (image, pixel) = p.patches.locate_pixel(if by_pixel { tile.row.min(p.c.m - 1) } else { k });
    for i in 0..rows / lanes {
        if i == 0 || !by_pixel {
            let (channel, tap, _) =
                p.patches.locate_tap(if by_pixel { k } else { (tile.row + lanes * i).min(p.c.m - lanes) });
            let (to, channel) = (stage.data.offset(i * lanes * 128), tile.batch * p.patches.channels + channel);
            TensorMap::parameter(0).gather(to, [image, channel], [pixel, tap], stage.full);
        }
    }
}

/// A thread's `SUMS` sums: of every eight columns, a pair in one row and a pair eight rows below.
pub(super) struct Fragment<const SUMS: usize>;

impl<const SUMS: usize> Layout for Fragment<SUMS> {
    const PAIRS: usize = SUMS / 2;

    #[inline(always)]
    fn place(pair: usize) -> [u32; 2] {
        [pair as u32 % 2 * 8, pair as u32 / 2 * 8]
    }
}
