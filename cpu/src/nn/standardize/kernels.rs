//! Dense rows on a GPU, where one kernel does all of a pass.

use ironwarp_gpu::kernels::nn::normalize::{self, Rows, UNROLL};
use ironwarp_gpu::kernels::{Kernel, PACKET, THREADS};

use super::{Over, Standardize, Use};
use crate::backend::KernelsOnly;
use crate::plan::{self, Grid, Launcher};
use crate::tensor::Operands;
use crate::{DeviceKind, Result, Tensor};

/// The longest row that the kernels take. A thread adds its share without compensation.
const LONGEST_ROW: usize = 1 << 16;

impl Standardize {
    pub(super) fn suits_kernels(&self, x: &Tensor) -> bool {
        let len = x.shape()[x.ndim() - 1];
        let is_in_packets = (len * x.dtype().size()).is_multiple_of(PACKET as usize) && is_aligned(x);
        let is_plain = x.is_contiguous() && is_in_packets && !x.is_empty() && len <= LONGEST_ROW;
        self.over == Over::Rows && x.device().kind() != DeviceKind::Cpu && is_plain
    }

    /// The result, the mean and the scale.
    pub(super) fn forward_by_kernel(
        &self,
        x: &Tensor,
        weight: &Tensor,
        bias: Option<&Tensor>,
    ) -> Result<(Tensor, Tensor, Tensor)> {
        let y = Tensor::row_major(x.shape(), x.dtype(), x.device())?;
        let for_each_row =
            || Tensor::row_major(&[&x.shape()[..x.ndim() - 1], &[1]].concat(), weight.dtype(), x.device());
        let mean = for_each_row()?;
        let scale = for_each_row()?;
        let weight = in_packets(weight)?;
        let bias = bias.map(in_packets).transpose()?;
        {
            let mut operands = Operands::default();
            let rows = Rows {
                input: operands.read(x).address,
                output: operands.fresh(&y).address,
                weights: operands.read(&weight).address,
                biases: bias.as_ref().map_or(0, |bias| operands.read(bias).address),
                means: operands.fresh(&mean).address,
                scales: operands.fresh(&scale).address,
                ..self.rows_of(x)
            };
            // SAFETY: all are dense and aligned on this device, and the parameters have a value for each column.
            unsafe { launch(operands, x, normalize::forward_kernel(x.dtype()), rows) }?;
        }
        Ok((y, mean, scale))
    }

    pub(super) fn backward_by_kernel(&self, Use { x, weight, mean, scale }: &Use, gradient: &Tensor) -> Result<Tensor> {
        let result = Tensor::row_major(x.shape(), x.dtype(), x.device())?;
        let weight = in_packets(weight)?;
        // A mean that was taken to be zero may be a single value.
        let mean = mean.broadcast_to(scale.shape())?.contiguous()?;
        let scale = scale.contiguous()?;
        {
            let mut operands = Operands::default();
            let rows = Rows {
                input: operands.read(x).address,
                gradient: operands.read(gradient).address,
                output: operands.fresh(&result).address,
                weights: operands.read(&weight).address,
                means: operands.read(&mean).address,
                scales: operands.read(&scale).address,
                ..self.rows_of(x)
            };
            // SAFETY: all are dense and aligned on this device, with a value for each row, column or element.
            unsafe { launch(operands, x, normalize::backward_kernel(x.dtype()), rows) }?;
        }
        Ok(result)
    }

    /// All but the addresses.
    fn rows_of(&self, x: &Tensor) -> Rows {
        let len = x.shape()[x.ndim() - 1];
        let packets = len * x.dtype().size() / PACKET as usize;
        Rows {
            epsilon: self.epsilon.into(),
            rows: (x.len() / len) as u64,
            packets: packets as u32,
            team_bits: packets.div_ceil(UNROLL).next_power_of_two().min(THREADS as usize).ilog2(),
            is_centered: self.is_centered,
            ..Rows::default()
        }
    }
}

/// # Safety
/// The `rows` must be as their type describes them, and lie in the `operands`.
unsafe fn launch(operands: Operands, x: &Tensor, kernel: Kernel<Rows>, rows: Rows) -> Result<()> {
    let grid = Grid::of((rows.rows << rows.team_bits).div_ceil(THREADS.into()));
    plan::log(format_args!("{}: {} blocks", kernel.name, grid.blocks));
    // SAFETY: passed on.
    unsafe { operands.run(x.device(), &KernelsOnly(|queue| queue.launch(kernel, grid, rows, &[]))) }
}

fn is_aligned(x: &Tensor) -> bool {
    x.layout().address.is_multiple_of(PACKET.into())
}

fn in_packets(vector: &Tensor) -> Result<Tensor> {
    if vector.is_contiguous() && is_aligned(vector) { Ok(vector.clone()) } else { vector.copy() }
}
