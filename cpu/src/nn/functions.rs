//! Activations, and other layers that have no weights.

use std::f64::consts::{FRAC_1_SQRT_2, FRAC_2_SQRT_PI};

use super::{CHANNELS_LAST, Pool, during, four_axes};
use crate::error::invalid;
use crate::{Expr, Result, Tensor};

/// x times a `gate` of x. A 16-bit float is rounded only at the end.
fn gated(x: Expr, gate: fn(Expr) -> Expr) -> Expr {
    x.real_float("an activation").in_working_precision(|x| &x * gate(x.clone()))
}

/// x times the normal distribution's Φ(x).
pub fn gelu(x: impl Into<Expr>) -> Expr {
    gated(x.into(), |x| 0.5 * (1 + (x * FRAC_1_SQRT_2).erf()))
}

/// GPT-2's approximation of [`gelu`], with (1 + tanh(√(2/π) (x + 0.044715 x³))) / 2 for Φ(x).
pub fn gelu_tanh(x: impl Into<Expr>) -> Expr {
    // That is the sigmoid of twice the argument.
    gated(x.into(), |x| (2.0 * FRAC_2_SQRT_PI * FRAC_1_SQRT_2 * (&x + 0.044715 * &x * &x * &x)).sigmoid())
}

/// x times its sigmoid.
pub fn silu(x: impl Into<Expr>) -> Expr {
    gated(x.into(), Expr::sigmoid)
}

/// The largest of each run of so many `pieces` along the second axis, which has the channels or the units.
pub fn maxout(x: &Tensor, pieces: usize) -> Result<Tensor> {
    match x.shape() {
        &[_, channels, ..] if pieces > 0 && channels.is_multiple_of(pieces) => {
            x.split_axis(1, [channels / pieces, pieces])?.max(2)
        }
        shape => Err(invalid!("maxout: the second axis of shape {shape:?} cannot be cut into runs of {pieces}")),
    }
}

/// Repeats each pixel `factor` times, down and across.
pub fn upscale(images: &Tensor, factor: usize) -> Result<Tensor> {
    during("upscale", || {
        let [count, channels, lines, columns] = four_axes("the images", images)?;
        let pixels = images.permute(CHANNELS_LAST)?.insert_axis(3)?.insert_axis(2)?;
        let blocks = pixels.broadcast_to([count, lines, factor, columns, factor, channels])?;
        blocks.reshape([count, lines * factor, columns * factor, channels])?.permute([0, 3, 1, 2])
    })
}

/// `x / (1 + alpha · mean((x − mean(x))²))^beta`, with both means over the square of this odd `side` around each pixel, in its channel.
/// Beyond the edges that holds zeros.
pub fn normalize_contrast(images: &Tensor, side: usize, alpha: f64, beta: f64) -> Result<Tensor> {
    during("normalize_contrast", || {
        if side.is_multiple_of(2) || !(alpha >= 0.0 && (alpha + beta).is_finite()) {
            return Err(invalid!(
                "the side must be odd, and alpha not negative; they are {side} and {alpha}, and beta is {beta}"
            ));
        }
        let mean =
            |values: Expr| Pool::average([side; 2]).stride([1; 2]).padding([side / 2; 2]).forward(&values.eval()?);
        let x = images.widened();
        let contrast = mean((&x - mean(x.clone())?).pow(2))?;
        (x * (1 + alpha * contrast).pow(-beta)).cast(images.dtype()).eval()
    })
}
