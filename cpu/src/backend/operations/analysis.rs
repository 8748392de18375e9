//! The work of statistics, images, sparse matrices and networks. What it writes is not empty, and a dtype is f32 or f64.

use std::sync::Arc;

use ironwarp_gpu::kernels::image::denoise::Denoising;
use ironwarp_gpu::kernels::image::resample::Resampling;
use ironwarp_gpu::kernels::nn::Items;
use ironwarp_gpu::kernels::stats::careful::Careful;
use ironwarp_gpu::kernels::stats::linkage::Merging;
use ironwarp_gpu::kernels::stats::rank::Ranking;
use ironwarp_gpu::kernels::stats::tiled::Distances;
use ironwarp_gpu::kernels::{THREADS, dia};
use ironwarp_gpu::math::{DType, Norm};

use crate::backend::{Operation, Queue, host};
use crate::plan::dia::Written;
use crate::plan::{Grid, Launcher};
use crate::{Result, plan};

operation!(for Careful, |work, queue| plan::stats::careful(&queue, work), host: host::stats::careful(&work));

operation!(for Ranking, |work, queue| plan::stats::rank(&queue, work), host: host::stats::rank(&work));

#[derive(Clone, Copy)]
pub(crate) struct TiledDistances(pub Distances, pub DType, pub Norm);

operation!(for TiledDistances, |TiledDistances(work, dtype, norm), queue| {
    plan::stats::distances(&queue, work, dtype, norm)
}, host: host::stats::distances(&work, dtype, norm));

#[derive(Clone, Copy)]
pub(crate) struct Resample(pub Resampling, pub DType);

operation!(for Resample, |Resample(work, dtype), queue| {
    plan::image::resample(&queue, work, dtype)
}, host: host::image::resample(&work, dtype));

#[derive(Clone, Copy)]
pub(crate) struct Denoise {
    pub work: Denoising,
    /// One or three.
    pub channels: usize,
}

operation!(for Denoise, |Denoise { work, channels }, queue| {
    plan::image::denoise(&queue, work, channels)
}, host: host::image::denoise(&work, channels));

/// A product with a matrix of diagonals. What it writes overlaps nothing that it reads.
#[derive(Clone, Copy)]
pub(crate) struct DiagonalProduct(pub dia::Product, pub DType, pub Written);

operation!(for DiagonalProduct, |DiagonalProduct(product, dtype, written), queue| {
    plan::dia::launch(&queue, product, dtype, written)
}, host: host::dia::multiply(&product, dtype, written));

/// Independent items about floats of any dtype. There may be none.
#[derive(Clone, Copy)]
pub(crate) struct EachItem<P>(pub P, pub DType);

operation!(<P: Items> for EachItem<P>, |EachItem(items, dtype), queue| {
    let kernel = P::kernel(dtype);
    let grid = Grid::unshared(items.count().div_ceil(THREADS.into()));
    if grid.blocks == 0 {
        return Ok(());
    }
    plan::log(format_args!("{}: {} blocks", kernel.name, grid.blocks));
    queue.launch(kernel, grid, items, &[])
}, host: host::nn::each_item(&items, dtype));

/// The merges between two reports. On a GPU they are one launch, far shorter than a display's watchdog allows.
const MERGES_AT_ONCE: u32 = 512;

/// Makes all of `work.until` merges of clusters.
pub(crate) struct Merge {
    pub work: Merging,
    pub dtype: DType,
    /// It is told now and then how many merges have begun.
    pub report: Arc<dyn Fn(u32) -> Result<()> + Send + Sync>,
}

impl Operation for Merge {
    fn launch(&self, queue: Queue) -> Result<()> {
        for launch in 1..=self.work.until.div_ceil(MERGES_AT_ONCE) {
            let until = self.work.until.min(launch * MERGES_AT_ONCE);
            plan::stats::merge(&queue, Merging { until, ..self.work }, self.dtype)?;
            (self.report)(until)?;
        }
        Ok(())
    }

    unsafe fn on_host(&self) -> impl Fn() -> Result<()> + Send + Sync + 'static {
        let Self { work, dtype, .. } = *self;
        let report = self.report.clone();
        let now_and_then = move |made: u32| if made.is_multiple_of(MERGES_AT_ONCE) { report(made) } else { Ok(()) };
        // SAFETY: the caller vouches for the memory.
        move || unsafe { host::stats::merge(&work, dtype, &now_and_then) }
    }
}
