//! The launches of kernels in which a team of threads takes each row of a tensor's last axis.

use ironwarp_gpu::kernels::nn::rows::{Teams, UNROLL};
use ironwarp_gpu::kernels::{Kernel, PACKET, THREADS};

use crate::backend::KernelsOnly;
use crate::plan::{self, Grid, Launcher, Parameters};
use crate::tensor::Operands;
use crate::{DeviceKind, Result, Tensor};

fn row_len(x: &Tensor) -> usize {
    x.shape()[x.ndim() - 1]
}

pub(super) fn is_aligned(x: &Tensor) -> bool {
    x.layout().address.is_multiple_of(PACKET.into())
}

/// Whether such kernels can take `x`, if they allow rows up to `longest`. A thread adds its share without compensation.
pub(super) fn suit(x: &Tensor, longest: usize) -> bool {
    let is_in_packets = (row_len(x) * x.dtype().size()).is_multiple_of(PACKET as usize) && is_aligned(x);
    x.device().kind() != DeviceKind::Cpu && x.is_contiguous() && is_in_packets && !x.is_empty() && row_len(x) <= longest
}

pub(super) fn teams(x: &Tensor) -> Teams {
    let packets = row_len(x) * x.dtype().size() / PACKET as usize;
    Teams {
        rows: (x.len() / row_len(x)) as u64,
        packets: packets as u32,
        team_bits: packets.div_ceil(UNROLL).next_power_of_two().min(THREADS as usize).ilog2(),
    }
}

/// A new tensor with a value for each row, in the dtype that `x` is summed in. Its last axis has the length 1.
pub(super) fn new_vector(x: &Tensor) -> Result<Tensor> {
    Tensor::row_major(&[&x.shape()[..x.ndim() - 1], &[1]].concat(), x.dtype().accumulator(), x.device())
}

/// # Safety
/// The `parameters` must be as their type describes them, for the rows of `x`, and lie in the `operands`.
pub(super) unsafe fn launch<P: Parameters>(
    operands: Operands,
    x: &Tensor,
    kernel: Kernel<P>,
    parameters: P,
) -> Result<()> {
    let Teams { rows, team_bits, .. } = teams(x);
    let grid = Grid::of((rows << team_bits).div_ceil(THREADS.into()));
    plan::log(format_args!("{}: {} blocks", kernel.name, grid.blocks));
    // SAFETY: passed on.
    unsafe { operands.run(x.device(), &KernelsOnly(|queue| queue.launch(kernel, grid, parameters, &[]))) }
}
