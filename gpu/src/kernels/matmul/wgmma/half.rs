//! The method for f16 and bf16: the tensor cores read both operands from shared memory, in either order.

use super::channel::Channel;
use super::outbox::Outbox;
use super::pipeline::{Fragment, Method, Tiles, load_boxes};
use super::{Half, STAGING_BYTES};
use crate::device::tma::Cluster;
use crate::kernels::matmul::epilogue::{Epilogue, Layout};
use crate::kernels::matmul::schedule::Tile;
use crate::kernels::matmul::{Geometry, Problem, Store};
use crate::tile::ring::Stage;
use crate::tile::{self, RegisterTile, SharedTile};
use crate::warp;

/// The values of k in a stage.
const DEPTH: usize = 64;

impl<const COLS: usize> Layout for RegisterTile<COLS> {
    const PAIRS: usize = COLS / 4;

    #[inline(always)]
    fn place(pair: usize) -> [u32; 2] {
        Fragment::<COLS>::place(pair)
    }
}

impl<T: tile::Half, const ROWS: usize, const COLS: usize> Method for Half<T, ROWS, COLS> {
    type Value = T;
    const TILE: Geometry = Self::GEOMETRY;
    const MAPS: u64 = 3;
    const ALTERNATES: bool = true;

    #[inline(always)]
    unsafe fn load(p: &Problem, cluster: Cluster, tile: &Tile, step: u32, stage: Stage) {
        load_boxes::<Self>(p, cluster, tile, step, stage);
    }

    #[inline(always)]
    unsafe fn consume(p: &Problem, channel: &mut Channel, tiles: Tiles, warp: u32) {
        let lane = warp::lane_id();
        let mut outbox = Outbox::<COLS>::new(channel.end().offset(warp * STAGING_BYTES));
        let mut sums = RegisterTile::<COLS>::zeros();
        for tile in tiles {
            // In the shadow of the products, the warp stores the tile before.
            let last = channel.overlap(
                &tile,
                inlined_closure!(|stage, add| Self::start_product(&mut sums, p, stage, warp, add)),
                inlined_closure!(|| outbox.send_one()),
            );
            outbox.send_all();
            let values = sums.finish_products();
            channel.release(last);

            let epilogue = Epilogue::new(&p.c, &tile, [16 * warp + lane / 4, lane % 4 * 2]);
            epilogue.scale::<T::Bits, RegisterTile<COLS>>(values);
            if p.c.store != Store::Boxes {
                epilogue.store::<T::Bits, RegisterTile<COLS>>(values);
            }
            outbox.fill::<T::Bits>(values, [tile.col, tile.row + 16 * warp, tile.batch], p.c.store == Store::Boxes);
        }
        outbox.send_all();
    }
}

impl<T: tile::Half, const ROWS: usize, const COLS: usize> Half<T, ROWS, COLS> {
    /// Starts a warp's share of the product of a stage's tiles, each of which lies as its operand does in memory.
    #[inline(always)]
    unsafe fn start_product(sums: &mut RegisterTile<COLS>, p: &Problem, stage: Stage, warp: u32, add: bool) {
        let a = stage.data.0;
        let b = a + SharedTile::<T, ROWS, DEPTH>::BYTES;
        let a_along_k = SharedTile::<T, ROWS, DEPTH>::at(a);
        let a_across_k = SharedTile::<T, DEPTH, ROWS>::at(a).t();
        let b_along_k = SharedTile::<T, COLS, DEPTH>::at(b).t();
        let b_across_k = SharedTile::<T, DEPTH, COLS>::at(b);
        match (p.a.is_k_major(), p.b.is_k_major()) {
            (true, true) => sums.start_product(a_along_k, b_along_k, warp, add),
            (true, false) => sums.start_product(a_along_k, b_across_k, warp, add),
            (false, true) => sums.start_product(a_across_k, b_along_k, warp, add),
            (false, false) => sums.start_product(a_across_k, b_across_k, warp, add),
        }
    }
}
