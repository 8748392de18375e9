//! Dense rows on a GPU, where one kernel does all of a pass.

use ironwarp_gpu::kernels::nn::normalize::{self, Rows};

use super::{Over, Standardize, Use};
use crate::nn::rows::{self, is_aligned, launch};
use crate::tensor::Operands;
use crate::{Result, Tensor};

impl Standardize {
    pub(super) fn suits_kernels(&self, x: &Tensor) -> bool {
        self.over == Over::Rows && rows::suit(x, 1 << 16)
    }

    /// The result, the mean and the scale.
    pub(super) fn forward_by_kernel(
        &self,
        x: &Tensor,
        weight: &Tensor,
        bias: Option<&Tensor>,
    ) -> Result<(Tensor, Tensor, Tensor)> {
        let y = Tensor::row_major(x.shape(), x.dtype(), x.device())?;
        let mean = rows::new_vector(x)?;
        let scale = rows::new_vector(x)?;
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
        Rows { epsilon: self.epsilon.into(), teams: rows::teams(x), is_centered: self.is_centered, ..Rows::default() }
    }
}

fn in_packets(vector: &Tensor) -> Result<Tensor> {
    if vector.is_contiguous() && is_aligned(vector) { Ok(vector.clone()) } else { vector.copy() }
}
