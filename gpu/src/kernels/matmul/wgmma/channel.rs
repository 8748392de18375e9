//! The [ring of stages](Ring) between a block's producer and its consumers.
//!
//! A stage is empty only when the consumer warps of the whole cluster are done with it, since a producer writes to its neighbour's
//! stage as well as its own.

use super::{BARRIER_BYTES, BOX_BYTES};
use crate::device::memory::{PACKET, Shared};
use crate::device::tma::{self, Cluster};
use crate::device::wgmma;
use crate::kernels::matmul::schedule::Tile;
use crate::kernels::matmul::{Geometry, Problem};
use crate::tile::ring::{Ring, Stage};
use crate::{thread, warp};

pub(super) struct Channel {
    pub cluster: Cluster,
    ring: Ring,
    arriving_bytes: u32,
}

impl Channel {
    /// Sets up the barriers. The stages open shared memory, and the barriers are the last of the other bytes after them.
    #[inline(always)]
    pub unsafe fn new(cluster: Cluster, p: &Problem, geometry: Geometry) -> Self {
        let Problem { stages, arriving_bytes, .. } = *p;
        let Geometry { rows, stage_bytes, other_bytes, .. } = geometry;
        let start = Shared::<u8>::start().0;
        let ring = Ring::new(stages, stage_bytes, start, start + stages * stage_bytes + other_bytes - BARRIER_BYTES);
        ring.init(rows / 16 * cluster.size);
        Self { cluster, ring, arriving_bytes }
    }

    /// Writes zeros to each stage's first box, for a launch whose copies fill only its first rows. A barrier must follow.
    #[inline(always)]
    pub unsafe fn clear_boxes_of_a(&self) {
        let per_box = BOX_BYTES / PACKET;
        let mut packet = thread::thread_idx_x();
        while packet < self.ring.stages * per_box {
            Shared::at(self.ring.address_of(packet / per_box)).offset(packet % per_box).write([0u32; 4]);
            packet += thread::block_dim_x();
        }
        tma::publish_writes();
    }

    /// The shared memory after the stages.
    #[inline(always)]
    pub fn end(&self) -> Shared<u8> {
        Shared::at(self.ring.address_of(self.ring.stages))
    }

    /// The next stage, once the lap before is done with it.
    #[inline(always)]
    unsafe fn next_empty(&mut self) -> Stage {
        let stage = self.ring.take();
        stage.empty().wait(stage.parity ^ 1);
        stage
    }

    /// For the producer: waits for the next stage to be free. All its bytes must then be sent.
    #[inline(always)]
    pub unsafe fn acquire_empty(&mut self) -> Stage {
        let stage = self.next_empty();
        stage.full.expect(self.arriving_bytes);
        stage
    }

    /// For the producer: waits until no consumer will signal this block again, after which it may exit.
    #[inline(always)]
    pub unsafe fn drain(&mut self) {
        for _ in 0..self.ring.stages {
            self.next_empty();
        }
    }

    /// For a consumer warp: waits for the next stage's data.
    #[inline(always)]
    pub unsafe fn acquire_full(&mut self) -> Stage {
        let stage = self.ring.take();
        stage.wait();
        stage
    }

    /// For a consumer warp: hands a stage back.
    #[inline(always)]
    pub unsafe fn release(&self, stage: Stage) {
        self.release_if(true, stage);
    }

    /// Each of the first lanes tells one block.
    #[inline(always)]
    unsafe fn release_if(&self, wanted: bool, stage: Stage) {
        stage.empty().arrive_at(warp::lane_id(), wanted && warp::lane_id() < self.cluster.size);
    }

    /// For a consumer warp: has `start` begin a group of products for each stage of `tile`. `start` is told whether to add to its
    /// sums, and `meanwhile` runs after it. Returns the last stage, which the caller must release when its products have finished.
    ///
    /// A stage's products are queued before those of the one before have finished, so the tensor cores never wait.
    #[inline(always)]
    pub unsafe fn overlap(
        &mut self,
        tile: &Tile,
        mut start: impl FnMut(Stage, bool),
        mut meanwhile: impl FnMut(),
    ) -> Stage {
        // The schedule has no empty tile. If the loop could be skipped, the compilers of CUDA 12.0 and 12.1 would run the products
        // one at a time.
        core::hint::assert_unchecked(tile.steps.start < tile.steps.end);
        let mut previous = self.ring.stage(0);
        for step in tile.steps.clone() {
            let stage = self.acquire_full();
            start(stage, step > tile.steps.start);
            wgmma::wait_for_groups::<1>();
            self.release_if(step > tile.steps.start, previous);
            previous = stage;
            meanwhile();
        }
        previous
    }
}
