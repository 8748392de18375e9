//! The method for f16 and bf16: the tensor cores read both operands from shared memory, in either order.

use super::outbox::Outbox;
use super::pipeline::{Fragment, Method, Tiles, coordinates, gather};
use super::ring::{Ring, Stage};
use super::{HALF_BOX, Half, STAGING_BYTES};
use crate::device::tma::{Cluster, TensorMap};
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
    const ALTERNATES: bool = true;

    #[inline(always)]
    unsafe fn load(p: &Problem, cluster: Cluster, tile: &Tile, step: u32, stage: Stage) {
        if p.gathers {
            gather(p, tile, 64 * step, [64 * GROUPS, 64], stage);
        } else {
            for i in 0..GROUPS {
                let at = coordinates(&p.a, tile.batch, tile.row + 64 * i, 64 * step);
                TensorMap::parameter(0).load(stage.data.offset(i * BOX_BYTES), at, stage.full);
            }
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
        let (lane, mut outbox) = (warp::lane_id(), Outbox::new(ring.end().offset(warp * STAGING_BYTES)));
        let mut sums = [0.0; SUMS];
        for tile in tiles {
            // The schedule has no empty tile. If the loop below could be skipped, the compilers of CUDA 12.0 and 12.1 would run
            // the products one at a time.
            core::hint::assert_unchecked(tile.steps.start < tile.steps.end);
            // A stage's products are queued before those of the one before have finished, so the tensor cores never
            // wait. In their shadow, the warp stores the tile before.
            let mut previous = ring.stage(0);
            for step in tile.steps.clone() {
                let stage = ring.acquire_full();
                Self::start_products(&mut sums, p, stage, warp / 4, step > tile.steps.start);
                wgmma::wait_for_groups::<1>();
                ring.release(previous, step > tile.steps.start);
                previous = stage;
                outbox.send_one();
            }
            outbox.send_all();
            wgmma::finish(&mut sums);
            ring.release(previous, true);

            let epilogue = Epilogue::new(&p.c, &tile, [16 * warp + lane / 4, lane % 4 * 2]);
            epilogue.scale::<T, Fragment<SUMS>>(&mut sums);
            if p.c.store != Store::Boxes {
                epilogue.store::<T, Fragment<SUMS>>(&sums);
            }
            outbox.fill::<T>(&sums, [tile.col, tile.row + 16 * warp, tile.batch], p.c.store == Store::Boxes);
        }
        outbox.send_all();
    }
}

impl<T: Element<Wide = f32>, const GROUPS: u32, const SUMS: usize> Half<T, GROUPS, SUMS>
where
    [f32; SUMS]: Sums,
{
    /// Starts one warpgroup's products for `stage`. Unless `add`, the sums start from zero.
    #[inline(always)]
    unsafe fn start_products(sums: &mut [f32; SUMS], p: &Problem, stage: Stage, group: u32, add: bool) {
        let a = Descriptor::new(stage.data.offset(group * BOX_BYTES), 128, BOX_BYTES);
        let b = Descriptor::new(stage.data.offset(GROUPS * BOX_BYTES), 128, BOX_BYTES);
        match (p.a.is_k_major(), p.b.is_k_major()) {
            (true, true) => Self::slices::<0, 0>(sums, a, b, add),
            (true, false) => Self::slices::<0, 1>(sums, a, b, add),
            (false, true) => Self::slices::<1, 0>(sums, a, b, add),
            (false, false) => Self::slices::<1, 1>(sums, a, b, add),
        }
    }

    /// `A` and `B` are 1 for an operand whose lines run across k.
    #[inline(always)]
    unsafe fn slices<const A: u32, const B: u32>(sums: &mut [f32; SUMS], a: Descriptor, b: Descriptor, add: bool) {
        // Sixteen values of k are 32 bytes of a line, or sixteen whole lines.
        let bytes = |across: u32| if across == 1 { 16 * 128 } else { 32 };
        wgmma::begin();
        for slice in 0..4 {
            sums.multiply::<T, A, B>(a.offset(slice * bytes(A)), b.offset(slice * bytes(B)), add || slice > 0);
        }
        wgmma::commit();
    }
}
