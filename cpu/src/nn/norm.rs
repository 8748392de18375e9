//! Local response normalisation: each value over a power of its neighbours' mean square.

use super::{CHANNELS_LAST, MAX_LENGTH, Pool, check_fits, during, four_axes};
use crate::error::invalid;
use crate::{Expr, Result, Tensor};

/// `x / (k + alpha · mean(x²))^beta`, where the mean is over a neighbourhood. Beyond the edges that holds zeros.
///
/// It starts with PyTorch's constants: `alpha` 10⁻⁴, `beta` 0.75 and `k` 1.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct ResponseNorm {
    size: usize,
    across_channels: bool,
    alpha: f64,
    beta: f64,
    k: f64,
}

impl ResponseNorm {
    /// Over `size` neighbouring channels, at one pixel. An even size reaches one further back than forward.
    pub const fn across_channels(size: usize) -> Self {
        Self { size, across_channels: true, alpha: 1e-4, beta: 0.75, k: 1.0 }
    }

    /// Over a square of `size` × `size` pixels, in one channel.
    pub const fn within_channels(size: usize) -> Self {
        Self { across_channels: false, ..Self::across_channels(size) }
    }

    /// Sets the constants of the formula.
    pub const fn constants(self, alpha: f64, beta: f64, k: f64) -> Self {
        Self { alpha, beta, k, ..self }
    }

    pub(super) fn check(&self, [_, channels, lines, columns]: [usize; 4]) -> Result<()> {
        let Self { size, alpha, beta, k, .. } = *self;
        if !(1..=4096).contains(&size) {
            return Err(invalid!("the neighbourhood's size is {size}, and must be from 1 to 4096"));
        }
        if channels.max(lines).max(columns) > MAX_LENGTH {
            return Err(invalid!(
                "an image has shape {:?}, and the limit of each axis is 2²⁴",
                [channels, lines, columns]
            ));
        }
        let is_sound = alpha >= 0.0 && k > 0.0 && (alpha + beta + k).is_finite();
        if is_sound {
            Ok(())
        } else {
            Err(invalid!(
                "alpha is {alpha}, beta {beta} and k {k}: they must be finite, k positive, and alpha not negative"
            ))
        }
    }

    /// The mean of `values` over each neighbourhood or, if `reversed`, over those that hold each place.
    fn mean(&self, values: Expr, reversed: bool) -> Result<Tensor> {
        let (values, size) = (values.eval()?, self.size);
        let window = [if self.across_channels { 1 } else { size }, size];
        let pool = Pool::average(window).stride([1; 2]).padding(window.map(|len| (len - usize::from(reversed)) / 2));
        let means = |images: &Tensor| Ok(pool.onto(images, four_axes("the images", images)?)?.0);
        if !self.across_channels || values.is_empty() {
            return means(&values);
        }
        // Each pixel becomes an image of one line.
        let (by_pixel, channels) = (values.permute(CHANNELS_LAST)?, values.shape()[1]);
        means(&by_pixel.reshape([values.len() / channels, 1, 1, channels])?)?
            .reshape(by_pixel.shape())?
            .permute([0, 3, 1, 2])
    }

    /// What is raised to the power.
    fn base(&self, images: &Tensor) -> Result<Expr> {
        self.check(four_axes("the images", images)?)?;
        Ok(self.mean(images.widened().pow(2), false)? * self.alpha + self.k)
    }

    /// The normalised images.
    pub fn forward(&self, images: &Tensor) -> Result<Tensor> {
        during("response_norm", || (images.widened() * self.base(images)?.pow(-self.beta)).cast(images.dtype()).eval())
    }

    /// The gradient of `images`, from the `gradient` of the result.
    pub fn gradient(&self, images: &Tensor, gradient: &Tensor) -> Result<Tensor> {
        during("response_norm's gradient", || {
            check_fits("the gradient", gradient, images.shape(), images)?;
            let (base, x) = (self.base(images)?, images.widened());
            let direct = gradient.widened() * base.clone().pow(-self.beta);
            let through_means = self.mean(&direct * &x / base, true)?;
            (direct - x * through_means * (2.0 * self.alpha * self.beta)).cast(images.dtype()).eval()
        })
    }
}
