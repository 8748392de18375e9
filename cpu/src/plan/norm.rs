//! The launches of a norm.

use ironwarp_gpu::kernels::norm::{self, Measure};
use ironwarp_gpu::kernels::{PACKET, THREADS};
use ironwarp_gpu::math::{Norm, Tally};

use super::layout::View;
use super::{Grid, Launcher, Target};
use crate::Result;

/// The norm of a view with one axis.
pub(crate) struct Plan<'a> {
    vector: &'a View,
    norm: Norm,
    blocks: u32,
}

impl<'a> Plan<'a> {
    pub fn new(vector: &'a View, norm: Norm, target: &Target) -> Self {
        let blocks = (vector.len() * vector.dtype.size()).div_ceil((4 * THREADS * PACKET) as usize);
        Self { vector, norm, blocks: blocks.clamp(1, 16 * target.multiprocessors as usize) as u32 }
    }

    pub fn workspace(&self) -> usize {
        self.blocks as usize * size_of::<Tally>()
    }

    pub fn launch(&self, launcher: &impl Launcher, workspace: u64, result: u64) -> Result<()> {
        let Self { vector, norm, blocks } = *self;
        let (len, stride) = (vector.len() as u64, vector.strides[0] as i64);
        let measure = Measure { vector: vector.address, len, stride, tallies: workspace, result, blocks, norm };
        launcher.launch(norm::tally_kernel(vector.dtype), Grid::of(blocks.into()), measure, &[])?;
        launcher.launch(norm::merge_kernel(vector.dtype), Grid::of(1), measure, &[])
    }
}
