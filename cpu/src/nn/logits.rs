//! The cross-entropy's two trips over the logits. Those of 16 bits have kernels of their own on a GPU.

use ironwarp_gpu::kernels::nn::logits::{self, Logits};

use super::rows;
use crate::tensor::{Operands, tape};
use crate::{Axes, DType, Expr, Result, Tensor};

fn suit_kernels(logits: &Tensor) -> bool {
    logits.dtype().size() == 2 && rows::suit(logits, 1 << 20)
}

/// Each row's largest logit, and ln Σ exp(logit − largest). Kept apart, the logarithm is not rounded at the logits' size.
pub(super) fn peaks_and_totals(logits: &Tensor) -> Result<[Tensor; 2]> {
    if !suit_kernels(logits) {
        let peaks = logits.widened().max(Axes::from(-1).keep())?;
        let totals = (logits.widened() - &peaks).exp().sum(Axes::from(-1).keep())?;
        return Ok([peaks, totals.log().eval()?]);
    }
    let peaks = rows::new_vector(logits)?;
    let totals = rows::new_vector(logits)?;
    {
        let mut operands = Operands::default();
        let parameters = Logits {
            logits: operands.read(logits).address,
            teams: rows::teams(logits),
            peaks: operands.fresh(&peaks).address,
            totals: operands.fresh(&totals).address,
            ..Logits::default()
        };
        // SAFETY: the logits suit the kernel, and the vectors are made for them.
        unsafe { rows::launch(operands, logits, logits::kernels(logits.dtype())[0], parameters) }?;
    }
    Ok([peaks, totals.log().eval()?])
}

/// `of_totals` times each row's softmax, less `of_losses` at its label. All but the logits have a last axis of length 1.
pub(super) fn gradient(
    [logits, labels, peaks, totals]: [&Tensor; 4],
    of_totals: Expr,
    of_losses: Expr,
) -> Result<Expr> {
    if !suit_kernels(logits) || tape::follows(&[logits, totals]) || of_totals.is_followed() || of_losses.is_followed() {
        let is_label = labels.equal(Expr::positions(&logits.shape()[logits.ndim() - 1..], labels.device()));
        return Ok(of_totals * (logits.widened() - peaks - totals).exp() - is_label.where_(of_losses, 0));
    }
    let dense = |values: Expr| Tensor::full(peaks.shape(), values, DType::F32, logits.device());
    let [peaks, totals, of_totals, of_losses] =
        [peaks.contiguous()?, totals.contiguous()?, dense(of_totals)?, dense(of_losses)?];
    let labels = labels.to_dtype(DType::I64)?.contiguous()?;
    let gradient = Tensor::row_major(logits.shape(), logits.dtype(), logits.device())?;
    {
        let mut operands = Operands::default();
        let parameters = Logits {
            logits: operands.read(logits).address,
            teams: rows::teams(logits),
            peaks: operands.read(&peaks).address,
            totals: operands.read(&totals).address,
            of_totals: operands.read(&of_totals).address,
            of_losses: operands.read(&of_losses).address,
            labels: operands.read(&labels).address,
            gradient: operands.fresh(&gradient).address,
        };
        // SAFETY: the logits suit the kernel, and each vector is dense with a value for each of their rows.
        unsafe { rows::launch(operands, logits, logits::kernels(logits.dtype())[1], parameters) }?;
    }
    Ok(gradient.into())
}
