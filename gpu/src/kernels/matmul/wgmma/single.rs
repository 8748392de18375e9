//! The method for f32: the [`split`] into 16-bit parts.
//!
//! `A` arrives as it is, and each warp splits its own rows in registers, from where the tensor cores take them. They
//! can only take `B` from shared memory, so it arrives already split, as [`planes`].

use core::array::from_fn;

use super::Single;
use super::channel::Channel;
use super::pipeline::{Fragment, Method, Tiles, coordinates, gather};
use super::planes::{self, DEPTH};
use crate::device::computed_here;
use crate::device::memory::{Global, Shared};
use crate::device::tma::{self, Cluster, TensorMap};
use crate::device::wgmma::{self, Descriptor, Sums};
use crate::kernels::matmul::epilogue::Epilogue;
use crate::kernels::matmul::schedule::Tile;
use crate::kernels::matmul::split::{self, Share};
use crate::kernels::matmul::{Geometry, Problem};
use crate::math::{Bf16, F16};
use crate::tile::ring::Stage;
use crate::warp;

/// An `A` whose lines run across k comes in four boxes of 32 rows.
const BOX_BYTES: u32 = 32 * DEPTH * 4;

/// A lane's registers of `A` for one stage: by slice of 16 values of k, then by part.
type Parts<const PARTS: usize> = [[[u32; 4]; PARTS]; 2];

impl<const PARTS: usize, const SUMS: usize> Method for Single<PARTS, SUMS>
where
    [f32; SUMS]: Sums,
{
    type Value = f32;
    const TILE: Geometry = Self::GEOMETRY;
    const MAPS: u64 = 1;
    const BUSY_PRODUCER: bool = true;

    #[inline(always)]
    unsafe fn load(p: &Problem, cluster: Cluster, tile: &Tile, step: u32, stage: Stage) {
        if p.gathers {
            gather(p, tile, DEPTH * step, [128, DEPTH], stage);
        }
        for i in 0..4 {
            if !p.gathers && (i == 0 || !p.a.is_k_major()) {
                let at = coordinates(&p.a, tile.batch, tile.row + 32 * i, DEPTH * step);
                TensorMap::parameter(0).load(stage.data.offset(i * BOX_BYTES), at, stage.full);
            }
        }
        let batch = if p.b.batch_stride == 0 { 0 } else { tile.batch };
        let index = (batch * p.c.n.div_ceil(Self::COLS) + tile.col / Self::COLS) * p.k.div_ceil(DEPTH) + step;
        let share = Self::B_BYTES >> (cluster.size / 2);
        let from = Global::at(p.planes).offset(i64::from(index * Self::B_BYTES + cluster.rank * share));
        tma::load_bytes_for(cluster, stage.data.offset(Self::A_BYTES + cluster.rank * share), from, share, stage.full);
    }

    #[inline(always)]
    unsafe fn consume(p: &Problem, channel: &mut Channel, tiles: Tiles, warp: u32) {
        // Half a warp reads shared memory at once. It takes every other row, which the swizzle puts in distinct banks.
        let (lane, group) = (warp::lane_id(), warp / 4);
        let [row, col] = [16 * warp + lane / 4 % 4 * 2 + lane / 16, lane % 4 * 2];
        if group == 1 {
            wgmma::pass_turn(0);
        }
        for tile in tiles {
            let share = Share::<2> { problem: p, batch: tile.batch, corner: [tile.row + row, tile.col + col] };
            let scales = if PARTS == 3 { [split::SCALE; 2] } else { share.row_scales().map(|[scale, _]| scale) };
            let mut sums = if p.a.is_k_major() {
                Self::multiply::<true>(channel, &tile, group, [row, col], scales)
            } else {
                Self::multiply::<false>(channel, &tile, group, [row, col], scales)
            };
            if PARTS == 3 {
                share.finish_six_products::<SUMS>(&mut sums, tile.k(DEPTH, p.k));
            } else {
                share.finish_three_products(&mut sums);
            }
            let epilogue = Epilogue::new(&p.c, &tile, [row, col]);
            epilogue.scale::<f32, Fragment<SUMS>>(&mut sums);
            epilogue.store::<f32, Fragment<SUMS>>(&sums);
        }
        if group == 0 {
            wgmma::wait_for_turn(0);
        }
    }
}

impl<const PARTS: usize, const SUMS: usize> Single<PARTS, SUMS>
where
    [f32; SUMS]: Sums,
{
    /// A warpgroup's scaled sums for `tile`. The lane's first value of `A` is at `corner` of each stage, and its two rows have
    /// these `scales`.
    #[inline(always)]
    unsafe fn multiply<const K_MAJOR: bool>(
        channel: &mut Channel,
        tile: &Tile,
        group: u32,
        corner: [u32; 2],
        scales: [f32; 2],
    ) -> [f32; SUMS] {
        let corner = corner.map(|index| computed_here(index.into()) as u32);
        let mut sums = [0.0; SUMS];
        let mut of_stage = [0.0; SUMS];
        for _ in tile.steps.clone() {
            let stage = channel.acquire_full();
            let mut a = split_a::<PARTS, K_MAJOR>(stage.data, corner, scales);
            wgmma::settle_words(a.as_flattened_mut().as_flattened_mut());
            // The warpgroups take turns: one has the tensor cores while the other adds and splits.
            wgmma::wait_for_turn(group);
            Self::start_products(&mut of_stage, &a, stage.data.offset(Self::A_BYTES));
            wgmma::pass_turn(1 - group);
            wgmma::finish(&mut of_stage);
            channel.release(stage);
            (0..SUMS).for_each(|i| sums[i] += of_stage[i]);
        }
        sums
    }

    /// Starts computing a stage's sums from zero.
    #[inline(always)]
    unsafe fn start_products(sums: &mut [f32; SUMS], a: &Parts<PARTS>, planes: Shared<u8>) {
        let b = Descriptor::new(planes, planes::LINE_BYTES, 0);
        wgmma::begin();
        let mut add = false;
        split::for_each_product::<PARTS>(
            #[inline(always)]
            |of_a, of_b| {
                for (slice, a) in a.iter().enumerate() {
                    let b = b.offset(of_b as u32 * Self::COLS * planes::LINE_BYTES + 32 * slice as u32);
                    if PARTS == 3 {
                        sums.multiply_registers::<Bf16, 0>(a[of_a], b, add);
                    } else {
                        sums.multiply_registers::<F16, 0>(a[of_a], b, add);
                    }
                    add = true;
                }
            },
        );
        wgmma::commit();
    }
}

/// Reads and splits the lane's values of `A`, the first of which is at `row` and `k` of the stage.
#[inline(always)]
unsafe fn split_a<const PARTS: usize, const K_MAJOR: bool>(
    tile: Shared<u8>,
    [row, k]: [u32; 2],
    scales: [f32; 2],
) -> Parts<PARTS> {
    let pair = inlined_closure!(|row: u32, k: u32| -> [f32; 2] {
        match K_MAJOR {
            true => tile.offset(tma::swizzled(row, 4 * k)).cast().read(),
            false => {
                [k, k + 1].map(|k| tile.offset(row / 32 * BOX_BYTES + tma::swizzled(k, row % 32 * 4)).cast().read())
            }
        }
    });
    let pairs: [[f32; 2]; 8] = from_fn(|r| pair(row + r as u32 % 2 * 8, k + r as u32 / 2 * 8));
    let parts: [[u32; PARTS]; 8] = from_fn(|r| split::parts(pairs[r], scales[r % 2]));
    from_fn(|slice| from_fn(|part| from_fn(|r| parts[4 * slice + r][part])))
}
