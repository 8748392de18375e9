//! Runs the work of statistics and images on a device.
//!
//! Every address given here must lie in a live [`Buffer`](super::Buffer) of that device, with all the elements that the work
//! reaches. No other thread may have what is written, and it must not be empty. A dtype is f32 or f64.

use ironwarp_gpu::kernels::image::denoise::Denoising;
use ironwarp_gpu::kernels::image::resample::Resampling;
use ironwarp_gpu::kernels::stats::careful::Careful;
use ironwarp_gpu::kernels::stats::linkage::Merging;
use ironwarp_gpu::kernels::stats::rank::Ranking;
use ironwarp_gpu::kernels::stats::tiled::Distances;
use ironwarp_gpu::math::{DType, Norm};

use super::operations::Kernels;
use super::{Engine, host};
use crate::{Device, Result, plan};

/// The merges between two reports. On a GPU they are one launch, far shorter than a display's watchdog allows.
const MERGES_AT_ONCE: u32 = 512;

impl Device {
    pub(crate) unsafe fn distances(&self, work: Distances, dtype: DType, norm: Norm) -> Result<()> {
        match self.backend.engine {
            // SAFETY: the caller vouches for the operands, and the lock keeps writers off them.
            Engine::Host => self.on_host(false, move || unsafe { host::stats::distances(&work, dtype, norm) }),
            _ => plan::stats::distances(&Kernels(self), work, dtype, norm),
        }
    }

    pub(crate) unsafe fn measure_pairs(&self, work: Careful) -> Result<()> {
        match self.backend.engine {
            // SAFETY: as above.
            Engine::Host => self.on_host(false, move || unsafe { host::stats::careful(&work) }),
            _ => plan::stats::careful(&Kernels(self), work),
        }
    }

    pub(crate) unsafe fn rank(&self, work: Ranking) -> Result<()> {
        match self.backend.engine {
            // SAFETY: as above.
            Engine::Host => self.on_host(false, move || unsafe { host::stats::rank(&work) }),
            _ => plan::stats::rank(&Kernels(self), work),
        }
    }

    /// Makes all of `work.until` merges, and now and then tells `report` how many it has begun. Only the CPU takes a rule that
    /// inverts.
    pub(crate) unsafe fn merge(&self, work: Merging, dtype: DType, report: &dyn Fn(u32) -> Result<()>) -> Result<()> {
        if let Engine::Host = self.backend.engine {
            let report = |made: u32| if made.is_multiple_of(MERGES_AT_ONCE) { report(made) } else { Ok(()) };
            // SAFETY: no other thread has any of this memory.
            return unsafe { host::stats::merge(&work, dtype, &report) };
        }
        (1..=work.until.div_ceil(MERGES_AT_ONCE)).try_for_each(|launch| {
            let until = work.until.min(launch * MERGES_AT_ONCE);
            plan::stats::merge(&Kernels(self), Merging { until, ..work }, dtype).and_then(|()| report(until))
        })
    }

    pub(crate) unsafe fn resample(&self, work: Resampling, dtype: DType) -> Result<()> {
        match self.backend.engine {
            // SAFETY: the caller vouches for the operands, and the lock keeps writers off them.
            Engine::Host => self.on_host(false, move || unsafe { host::image::resample(&work, dtype) }),
            _ => plan::image::resample(&Kernels(self), work, dtype),
        }
    }

    /// There are one or three `channels`.
    pub(crate) unsafe fn denoise(&self, work: Denoising, channels: usize) -> Result<()> {
        match self.backend.engine {
            // SAFETY: as above.
            Engine::Host => self.on_host(false, move || unsafe { host::image::denoise(&work, channels) }),
            _ => plan::image::denoise(&Kernels(self), work, channels),
        }
    }
}
