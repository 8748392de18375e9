//! The method for i8, whose sums are i32. The tensor cores read both operands from shared memory, and their lines must run along k.

use super::channel::Channel;
use super::pipeline::{Fragment, Method, Tiles, load_boxes};
use super::{BOX_BYTES, Bytes};
use crate::device::tma::Cluster;
use crate::device::wgmma::{self, Descriptor};
use crate::kernels::matmul::schedule::Tile;
use crate::kernels::matmul::{Geometry, Problem, epilogue};
use crate::tile::ring::Stage;
use crate::warp;

impl Method for Bytes {
    type Value = i8;
    const TILE: Geometry = Self::GEOMETRY;
    const MAPS: u64 = 2;
    const ALTERNATES: bool = true;

    #[inline(always)]
    unsafe fn load(p: &Problem, cluster: Cluster, tile: &Tile, step: u32, stage: Stage) {
        load_boxes::<Self>(p, cluster, tile, step, stage);
    }

    #[inline(always)]
    unsafe fn consume(p: &Problem, channel: &mut Channel, tiles: Tiles, warp: u32) {
        let lane = warp::lane_id();
        let mut sums = [0; 128];
        for tile in tiles {
            let last = channel.overlap(
                &tile,
                #[inline(always)]
                |stage, add| {
                    let a = Descriptor::new(stage.data.offset(warp / 4 * BOX_BYTES), 128, BOX_BYTES);
                    let b = Descriptor::new(stage.data.offset(Self::TILE.rows / 64 * BOX_BYTES), 128, BOX_BYTES);
                    wgmma::begin();
                    for slice in 0..4 {
                        wgmma::multiply_bytes(&mut sums, a.offset(32 * slice), b.offset(32 * slice), add || slice > 0);
                    }
                    wgmma::commit();
                },
                || (),
            );
            wgmma::wait_for_groups::<0>();
            wgmma::settle_words(&mut sums);
            channel.release(last);
            epilogue::store_integers::<Fragment<128>, 2>(&sums, p, &tile, [16 * warp + lane / 4, lane % 4 * 2]);
        }
    }
}
