//! The method for f16 and bf16: the tensor cores read both operands from shared memory, in either order.

use super::outbox::Outbox;
use super::pipeline::{Fragment, Method, Tiles, load_boxes};
use super::ring::{Ring, Stage};
use super::{BOX_BYTES, Half, STAGING_BYTES};
use crate::device::tma::Cluster;
use crate::device::wgmma::{self, Descriptor, Sums};
use crate::kernels::matmul::epilogue::Epilogue;
use crate::kernels::matmul::schedule::Tile;
use crate::kernels::matmul::{Geometry, Problem, Store};
use crate::math::Element;
use crate::warp;

impl<T: Element<Wide = f32>, const GROUPS: u32, const SUMS: usize> Method for Half<T, GROUPS, SUMS>
where
    [f32; SUMS]: Sums,
{
    type Value = T;
    const TILE: Geometry = Self::GEOMETRY;
    const MAPS: u64 = 3;
    const ALTERNATES: bool = true;

    #[inline(always)]
    unsafe fn load(p: &Problem, cluster: Cluster, tile: &Tile, step: u32, stage: Stage) {
        load_boxes::<Self>(p, cluster, tile, step, stage);
    }

    #[inline(always)]
    unsafe fn consume(p: &Problem, ring: &mut Ring, tiles: Tiles, warp: u32) {
        let (lane, mut outbox) = (warp::lane_id(), Outbox::new(ring.end().offset(warp * STAGING_BYTES)));
        let mut sums = [0.0; SUMS];
        for tile in tiles {
            // In the shadow of the products, the warp stores the tile before.
            let last = ring.overlap(
                &tile,
                #[inline(always)]
                |stage, add| Self::start_products(&mut sums, p, stage, warp / 4, add),
                #[inline(always)]
                || outbox.send_one(),
            );
            outbox.send_all();
            wgmma::finish(&mut sums);
            ring.release(last);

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
