//! The launches of a random fill.

use ironwarp_gpu::kernels::THREADS;
use ironwarp_gpu::kernels::random::{ADVANCE, Draw, Drawn, Fill};
use ironwarp_gpu::kernels::variates::{self, Variates};

use super::{Grid, Launcher, Target};
use crate::Result;

/// The most groups that a thread computes. They share its set-up and its read of the stream's number.
const MAX_TURNS: u64 = 16;

pub(crate) fn launch<D: Drawn>(launcher: &impl Launcher, target: &Target, draw: Draw) -> Result<()> {
    let groups = draw.len.div_ceil(D::GROUP as u64);
    let threads = u64::from(THREADS);
    let turns = (groups / (16 * u64::from(target.multiprocessors) * threads)).clamp(1, MAX_TURNS);
    let fill = Fill { draw, groups_per_block: (turns * threads) as u32 };
    if groups > 0 {
        launcher.launch(D::KERNEL, Grid::of(groups.div_ceil(turns * threads)), fill, &[])?;
    }
    launcher.launch(ADVANCE, Grid::of(1), draw, &[])
}

pub(crate) fn launch_variates(launcher: &impl Launcher, variates: Variates) -> Result<()> {
    if variates.draw.len > 0 {
        launcher.launch(variates::KERNEL, Grid::unshared(variates.draw.len.div_ceil(THREADS.into())), variates, &[])?;
    }
    launcher.launch(ADVANCE, Grid::of(1), variates.draw, &[])
}
