//! A ring of stages in shared memory, between whoever fills them and the warps that use them.

#[cfg(any(target_feature = "sm_90a", not(target_arch = "nvptx64")))]
use crate::device::memory::Shared;
#[cfg(any(target_feature = "sm_90a", not(target_arch = "nvptx64")))]
use crate::device::tma::Barrier;

/// One thread's position in a ring.
#[derive(Clone, Copy)]
#[cfg_attr(all(target_arch = "nvptx64", not(target_feature = "sm_90a")), expect(dead_code))]
pub(crate) struct Ring {
    pub stages: u32,
    stage_bytes: u32,
    /// The addresses of the first stage, and of its barriers.
    tiles: u32,
    barriers: u32,
    pub index: u32,
    /// Flips with each lap.
    parity: u32,
}

impl Ring {
    #[inline(always)]
    pub fn new(stages: u32, stage_bytes: u32, tiles: u32, barriers: u32) -> Self {
        Self { stages, stage_bytes, tiles, barriers, index: 0, parity: 0 }
    }

    #[inline(always)]
    pub fn address_of(&self, index: u32) -> u32 {
        self.tiles + index * self.stage_bytes
    }

    #[inline(always)]
    pub fn step(&mut self) {
        let wraps = self.index + 1 == self.stages;
        self.index = if wraps { 0 } else { self.index + 1 };
        self.parity ^= u32::from(wraps);
    }
}

/// On Hopper each stage has two barriers. `full` opens when its bytes have arrived, and `empty` when every warp that uses it has
/// handed it back.
#[cfg(any(target_feature = "sm_90a", not(target_arch = "nvptx64")))]
#[derive(Clone, Copy)]
pub(crate) struct Stage {
    pub data: Shared<u8>,
    pub full: Barrier,
    /// That of the lap which it is in.
    pub parity: u32,
}

/// The bytes of a stage's barriers.
#[cfg(any(feature = "kernels", target_feature = "sm_90a", not(target_arch = "nvptx64")))]
pub(crate) const BARRIER_BYTES: u32 = 16;

#[cfg(any(target_feature = "sm_90a", not(target_arch = "nvptx64")))]
impl Stage {
    #[inline(always)]
    pub fn empty(self) -> Barrier {
        Barrier(self.full.0.offset(1))
    }

    /// Waits for its data.
    #[inline(always)]
    #[track_caller]
    pub unsafe fn wait(self) {
        self.full.wait(self.parity);
    }
}

#[cfg(any(target_feature = "sm_90a", not(target_arch = "nvptx64")))]
impl Ring {
    #[inline(always)]
    pub fn stage(&self, index: u32) -> Stage {
        let full = Barrier(Shared::at(self.barriers + index * BARRIER_BYTES));
        Stage { data: Shared::at(self.address_of(index)), full, parity: self.parity }
    }

    #[inline(always)]
    pub fn current(&self) -> Stage {
        self.stage(self.index)
    }

    /// Returns the current stage, and steps past it.
    #[inline(always)]
    pub fn take(&mut self) -> Stage {
        let stage = self.current();
        self.step();
        stage
    }

    /// Has the block's first threads set up the barriers, for stages that so many `warps` use. A barrier of the block must follow.
    #[inline(always)]
    #[track_caller]
    pub unsafe fn init(&self, warps: u32) {
        let own = crate::thread::thread_idx_x();
        if own < self.stages {
            self.stage(own).full.init(1);
            self.stage(own).empty().init(warps);
            Barrier::publish();
        }
    }
}
