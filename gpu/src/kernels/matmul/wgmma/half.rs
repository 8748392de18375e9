//! The method for f16 and bf16: the tensor cores read both operands from shared memory, in either order.

use core::array::from_fn;
use core::mem::transmute_copy;

use super::pipeline::{Fragment, Method, Tiles, coordinates};
use super::ring::{Ring, Stage};
use super::{HALF_BOX, Half, STAGING_BYTES};
use crate::device::memory::Shared;
use crate::device::tma::{self, Cluster, TensorMap};
use crate::device::wgmma::{self, Descriptor, Sums};
use crate::kernels::matmul::epilogue::Epilogue;
use crate::kernels::matmul::schedule::Tile;
use crate::kernels::matmul::{Geometry, Problem, Store};
use crate::math::Element;
use crate::warp;

/// A stage is a box of `A` per warpgroup, then the boxes of `B`.
const BOX_BYTES: u32 = HALF_BOX[0] * HALF_BOX[1] * 2;

impl<T: Element<Wide = f32>, const GROUPS: u32, const SUMS: usize> Method for Half<T, GROUPS, SUMS>
where
    [f32; SUMS]: Sums,
{
    const TILE: Geometry = Self::GEOMETRY;
    const MAPS: u64 = 3;

    #[inline(always)]
    unsafe fn load(p: &Problem, cluster: Cluster, tile: &Tile, step: u32, stage: Stage) {
        for i in 0..GROUPS {
            let at = coordinates(&p.a, tile.batch, tile.row + 64 * i, 64 * step);
            TensorMap::parameter(0).load(stage.data.offset(i * BOX_BYTES), at, stage.full);
        }
        for i in 0..Self::COLS / 64 {
            if i & (cluster.size - 1) == cluster.rank {
                let at = coordinates(&p.b, tile.batch, tile.col + 64 * i, 64 * step);
                TensorMap::parameter(1).load_for(cluster, stage.data.offset((GROUPS + i) * BOX_BYTES), at, stage.full);
            }
        }
    }

    #[inline(always)]
    unsafe fn consume(p: &Problem, ring: &mut Ring, tiles: Tiles, warp: u32) {
        let (lane, staging) = (warp::lane_id(), ring.end().offset(warp * STAGING_BYTES));
        for tile in tiles {
            let mut sums = match (p.a.is_k_major(), p.b.is_k_major()) {
                (true, true) => Self::multiply::<0, 0>(ring, &tile, warp / 4),
                (true, false) => Self::multiply::<0, 1>(ring, &tile, warp / 4),
                (false, true) => Self::multiply::<1, 0>(ring, &tile, warp / 4),
                (false, false) => Self::multiply::<1, 1>(ring, &tile, warp / 4),
            };
            let epilogue = Epilogue::new(&p.c, &tile, [16 * warp + lane / 4, lane % 4 * 2]);
            epilogue.scale::<T, Fragment<SUMS>>(&mut sums);
            if p.c.store == Store::Boxes {
                Self::store_boxes(&sums, staging, [tile.col, tile.row + 16 * warp, tile.batch]);
            } else {
                epilogue.store::<T, Fragment<SUMS>>(&sums);
            }
        }
    }
}

impl<T: Element<Wide = f32>, const GROUPS: u32, const SUMS: usize> Half<T, GROUPS, SUMS>
where
    [f32; SUMS]: Sums,
{
    /// One warpgroup's sums for `tile`. `A` and `B` are 1 for an operand whose lines run across k.
    #[inline(always)]
    unsafe fn multiply<const A: u32, const B: u32>(ring: &mut Ring, tile: &Tile, group: u32) -> [f32; SUMS] {
        // Sixteen values of k are 32 bytes of a line, or sixteen whole lines.
        let slice_bytes = |across: u32| if across == 1 { 16 * 128 } else { 32 };
        let start = #[inline(always)] |sums: &mut [f32; SUMS], stage: Stage| {
            let a = Descriptor::new(stage.data.offset(group * BOX_BYTES), 128, BOX_BYTES);
            let b = Descriptor::new(stage.data.offset(GROUPS * BOX_BYTES), 128, BOX_BYTES);
            wgmma::begin();
            for slice in 0..4 {
                sums.multiply::<T, A, B>(a.offset(slice * slice_bytes(A)), b.offset(slice * slice_bytes(B)));
            }
            wgmma::commit();
        };

        // A stage's products are queued before those of the one before have finished, so the tensor cores never wait.
        let mut sums = [0.0; SUMS];
        let mut previous = Stage { data: Shared::start(), full: tma::Barrier(Shared::start()) };
        wgmma::settle(&mut sums);
        for step in tile.steps.clone() {
            let stage = ring.acquire_full();
            start(&mut sums, stage);
            wgmma::wait_for_previous();
            ring.release(previous, step > tile.steps.start);
            previous = stage;
        }
        wgmma::finish(&mut sums);
        ring.release(previous, true);
        sums
    }

    /// Stores a warp's sums 64 columns at a time. TMA writes whole lines in the background and minds the edges.
    #[inline(always)]
    unsafe fn store_boxes(sums: &[f32; SUMS], staging: Shared<u8>, [col, row, batch]: [u32; 3]) {
        let lane = warp::lane_id();
        for (i, sums) in sums.as_chunks::<32>().0.iter().enumerate() {
            let buffer = staging.offset(i as u32 % 2 * STAGING_BYTES / 2);
            if SUMS == 32 { tma::wait_for_stores::<0>() } else { tma::wait_for_stores::<1>() }
            warp::converge();
            for (j, sums) in sums.as_chunks::<8>().0.iter().enumerate() {
                let matrices = from_fn(|r| transmute_copy(&T::narrow_pair([sums[2 * r], sums[2 * r + 1]])));
                wgmma::store_matrices(buffer.offset(tma::swizzled(lane % 16, 32 * j as u32 + lane / 16 * 16)), matrices);
            }
            tma::publish_writes();
            warp::converge();
            TensorMap::parameter(2).store(buffer, [col + 64 * i as u32, row, batch], lane == 0);
        }
    }
}
