//! Separable filters, resizing, pyramids and integral images.

use super::taps::{Edge, resampled};
use super::{MAX_SIDE, sides};
use crate::error::invalid;
use crate::stats::named;
use crate::{DType, Result, Tensor};

/// The standard deviation of a pyramid's smoothing, as in scikit-image.
const PYRAMID_SIGMA: f64 = 2.0 / 3.0;

fn correlated(image: &Tensor, axis: usize, weights: &[f64], edge: Edge) -> Result<Tensor> {
    let tap = |place: usize, tap: usize| ((place + tap) as i64 - (weights.len() / 2) as i64, weights[tap]);
    resampled(image, axis, [image.shape()[axis], weights.len()], edge, &tap)
}

/// The normal curve, cut off at four standard deviations.
fn bell(sigma: f64) -> Result<Vec<f64>> {
    if !(0.0..=1e6).contains(&sigma) {
        return Err(invalid!("sigma must be from 0 to 10⁶, not {sigma}"));
    }
    Ok(bell_within(sigma, (4.0 * sigma + 0.5) as i32))
}

/// The normal curve over so many pixels to each side. Its weights add up to 1.
pub(super) fn bell_within(sigma: f64, reach: i32) -> Vec<f64> {
    let height = |x: i32| if x == 0 { 1.0 } else { (-0.5 * (f64::from(x) / sigma).powi(2)).exp() };
    let total: f64 = (-reach..=reach).map(height).sum();
    (-reach..=reach).map(|x| height(x) / total).collect()
}

/// Correlates the columns with `vertical` and the rows with `horizontal`, as `scipy.ndimage.correlate1d` does: the weight at half
/// the length is the pixel's own, and the image is reflected at its edges.
pub fn filter(image: &Tensor, vertical: &[f64], horizontal: &[f64]) -> Result<Tensor> {
    named("filter", || {
        sides(image)?;
        if vertical.is_empty() || horizontal.is_empty() {
            return Err(invalid!("a filter has at least one weight; [1] leaves an axis as it is"));
        }
        correlated(&correlated(image, 0, vertical, Edge::Reflect)?, 1, horizontal, Edge::Reflect)
    })
}

/// Blurs with a standard deviation of `sigma` pixels, as `scipy.ndimage.gaussian_filter` does.
pub fn gaussian(image: &Tensor, sigma: f64) -> Result<Tensor> {
    let weights = named("gaussian", || sides(image).and_then(|_| bell(sigma)))?;
    filter(image, &weights, &weights)
}

fn interpolated(image: &Tensor, size: [usize; 2], smooth: bool) -> Result<Tensor> {
    if size.iter().any(|side| !(1..=MAX_SIDE).contains(side)) {
        return Err(invalid!("the sides must be from 1 to 2²⁴, not {size:?}"));
    }
    (0..2).try_fold(image.clone(), |mut image, axis| {
        let step = image.shape()[axis] as f64 / size[axis] as f64;
        if smooth && step > 1.0 {
            image = correlated(&image, axis, &bell((step - 1.0) / 2.0)?, Edge::Mirror)?;
        }
        resampled(&image, axis, [size[axis], 2], Edge::Mirror, &|place, tap| {
            let position = (place as f64 + 0.5) * step - 0.5;
            let index = position.floor() + tap as f64;
            (index as i64, 1.0 - (position - index).abs())
        })
    })
}

/// Resizes to a height and a width by bilinear interpolation, as scikit-image's `resize` does. An axis that shrinks is blurred
/// first, against aliasing.
pub fn resize(image: &Tensor, size: [usize; 2]) -> Result<Tensor> {
    named("resize", || sides(image).and_then(|_| interpolated(image, size, true)))
}

/// Smooths, and halves the sides, rounding up: scikit-image's `pyramid_reduce`.
pub fn pyramid_down(image: &Tensor) -> Result<Tensor> {
    named("pyramid_down", || {
        let [height, width, _] = sides(image)?;
        interpolated(&gaussian(image, PYRAMID_SIGMA)?, [height.div_ceil(2), width.div_ceil(2)], false)
    })
}

/// Doubles the sides, and smooths: scikit-image's `pyramid_expand`.
pub fn pyramid_up(image: &Tensor) -> Result<Tensor> {
    named("pyramid_up", || {
        let [height, width, _] = sides(image)?;
        gaussian(&interpolated(image, [2 * height, 2 * width], false)?, PYRAMID_SIGMA)
    })
}

/// A copy of the image, and each [`pyramid_down`] of it, up to so many `levels` in all or down to one pixel.
pub fn pyramid(image: &Tensor, levels: usize) -> Result<Vec<Tensor>> {
    named("pyramid", || sides(image))?;
    let mut pyramid = vec![image.to_dtype(if image.dtype() == DType::F64 { DType::F64 } else { DType::F32 })?.copy()?];
    while let Some(last) = pyramid.last().filter(|last| pyramid.len() < levels && last.shape()[..2] != [1, 1]) {
        pyramid.push(pyramid_down(last)?);
    }
    pyramid.truncate(levels);
    Ok(pyramid)
}

/// For each pixel and channel, the sum over the rectangle from the top left corner to there. Floats give f64, u64 gives u64,
/// and other integers give i64.
pub fn integral(image: &Tensor) -> Result<Tensor> {
    named("integral", || {
        sides(image)?;
        image.to_dtype(if image.dtype().is_float() { DType::F64 } else { image.dtype() })?.cumsum(0)?.cumsum(1)
    })
}
