//! The ring of stages between a block's producer and its consumers.
//!
//! Each stage has two barriers. `full` opens when the stage's bytes have arrived. `empty` opens when every consumer
//! warp of the cluster is done with it, since a producer writes to its neighbour's stage as well as its own.

use super::BARRIER_BYTES;
use crate::device::memory::Shared;
use crate::device::tma::{Barrier, Cluster};
use crate::device::wgmma;
use crate::kernels::matmul::schedule::Tile;
use crate::warp;

#[derive(Clone, Copy)]
pub(super) struct Stage {
    pub data: Shared<u8>,
    pub full: Barrier,
}

impl Stage {
    #[inline(always)]
    fn empty(self) -> Barrier {
        Barrier(self.full.0.offset(1))
    }
}

/// One thread's position in the ring.
pub(super) struct Ring {
    pub cluster: Cluster,
    stages: u32,
    stage_bytes: u32,
    barriers: Shared<u64>,
    index: u32,
    /// Flips with each lap.
    parity: u32,
}

impl Ring {
    /// The stages open shared memory, and the barriers are the last of the `other_bytes` after them.
    #[inline(always)]
    pub fn new(cluster: Cluster, stages: u32, stage_bytes: u32, other_bytes: u32) -> Self {
        let barriers = Shared::<u8>::start().offset(stages * stage_bytes + other_bytes - BARRIER_BYTES).cast();
        Self { cluster, stages, stage_bytes, barriers, index: 0, parity: 0 }
    }

    /// The shared memory after the stages.
    #[inline(always)]
    pub fn end(&self) -> Shared<u8> {
        self.stage(self.stages).data
    }

    #[inline(always)]
    pub fn stage(&self, index: u32) -> Stage {
        Stage { data: Shared::start().offset(index * self.stage_bytes), full: Barrier(self.barriers.offset(2 * index)) }
    }

    /// Sets up the barriers of stage `index`, if there is one.
    #[inline(always)]
    pub unsafe fn init(&self, index: u32, consumer_warps: u32) {
        if index < self.stages {
            self.stage(index).full.init(1);
            self.stage(index).empty().init(consumer_warps * self.cluster.size);
            Barrier::publish();
        }
    }

    /// The next stage, and the parity of the lap that it is in.
    #[inline(always)]
    fn advance(&mut self) -> (Stage, u32) {
        let next = (self.stage(self.index), self.parity);
        let wraps = self.index + 1 == self.stages;
        (self.index, self.parity) = (if wraps { 0 } else { self.index + 1 }, self.parity ^ u32::from(wraps));
        next
    }

    /// For the producer: waits for the next stage to be free. All its bytes must then be sent.
    #[inline(always)]
    pub unsafe fn acquire_empty(&mut self) -> Stage {
        let (stage, parity) = self.advance();
        stage.empty().wait(parity ^ 1);
        stage.full.expect(self.stage_bytes);
        stage
    }

    /// For the producer: waits until no consumer will signal this block again, after which it may exit.
    #[inline(always)]
    pub unsafe fn drain(&mut self) {
        for _ in 0..self.stages {
            let (stage, parity) = self.advance();
            stage.empty().wait(parity ^ 1);
        }
    }

    /// For a consumer warp: waits for the next stage's data.
    #[inline(always)]
    pub unsafe fn acquire_full(&mut self) -> Stage {
        let (stage, parity) = self.advance();
        stage.full.wait(parity);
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
        let mut previous = self.stage(0);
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
