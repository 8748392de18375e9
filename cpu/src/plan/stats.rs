//! The launches of the statistics kernels.

use ironwarp_gpu::kernels::THREADS;
use ironwarp_gpu::kernels::stats::careful::{self, Careful};
use ironwarp_gpu::kernels::stats::linkage::{self, Merging};
use ironwarp_gpu::kernels::stats::rank::{self, Ranking};
use ironwarp_gpu::kernels::stats::tiled::{self, Distances, SIDE};
use ironwarp_gpu::math::{DType, Divisor, Norm};

use super::{Grid, Launcher};
use crate::Result;

/// For a kernel that has a thread for each of `count` results, and no shared memory.
pub(super) fn thread_each(count: u64) -> Grid {
    Grid::unshared(count.div_ceil(THREADS.into()))
}

/// It sets `across`.
pub(crate) fn distances(launcher: &impl Launcher, work: Distances, dtype: DType, norm: Norm) -> Result<()> {
    let [down, across] = [work.pairs.rows, work.pairs.cols.value].map(|len| len.div_ceil(SIDE.into()));
    let kernel = tiled::kernel(dtype, norm);
    super::log(format_args!("{}: {down} × {across} tiles", kernel.name));
    let grid = Grid { shared_bytes: tiled::shared_bytes(dtype), ..Grid::of(down * across) };
    launcher.launch(kernel, grid, Distances { across: Divisor::new(across), ..work }, &[])
}

pub(crate) fn careful(launcher: &impl Launcher, work: Careful) -> Result<()> {
    super::log(format_args!("{:?} of {} × {} pairs", work.measure, work.pairs.rows, work.pairs.cols.value));
    launcher.launch(careful::kernel(), thread_each(work.pairs.rows * work.pairs.cols.value), work, &[])
}

pub(crate) fn rank(launcher: &impl Launcher, work: Ranking) -> Result<()> {
    launcher.launch(rank::kernel(), thread_each(work.rows * work.len.value), work, &[])
}

pub(crate) fn merge(launcher: &impl Launcher, work: Merging, dtype: DType) -> Result<()> {
    let mut kernel = linkage::kernel(dtype, work.rule);
    kernel.threads = (work.points / 4).next_multiple_of(32).clamp(32, kernel.threads);
    super::log(format_args!("{}: up to merge {}, {} threads", kernel.name, work.until, kernel.threads));
    launcher.launch(kernel, Grid::of(1), work, &[])
}
