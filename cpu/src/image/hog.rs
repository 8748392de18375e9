//! Histograms of oriented gradients.

use std::f64::consts::PI;

use super::filters::{bell_within, filter};
use super::sides;
use crate::error::invalid;
use crate::stats::named;
use crate::{Axes, Expr, Result, Tensor, room};

const MAX_BINS: usize = 360;
const MAX_RADIUS: usize = 1000;
const CENTRAL_DIFFERENCE: [f64; 3] = [-0.5, 0.0, 0.5];
/// No bin keeps more of a histogram's length, so that one strong edge does not hide the others.
const CLIP: f64 = 0.2;
/// It is added to a squared length, so that a flat region gives zeros.
const EPSILON: f64 = 1e-4;

/// Each pixel's histogram, divided by its length.
fn normalised(histograms: Expr) -> Result<Expr> {
    let squares = histograms.clone().pow(2).sum(Axes::from(2).keep())?;
    Ok(histograms / (squares + EPSILON).sqrt())
}

/// CUV's dense HOG descriptor: a histogram of the gradients around each pixel, in the shape `[height, width, bins]`.
///
/// 1. A pixel's gradient is the central difference of the channel where that is longest.
/// 2. Its length is shared between the two nearest bins. Bin k is at k · 180° / `bins`, from the right towards the bottom, and
///    opposite directions count as one.
/// 3. The bins are pooled over `radius` pixels to each side, by a normal curve whose standard deviation is half of that.
/// 4. Each histogram h becomes h / √(‖h‖² + 10⁻⁴), is clipped at 0.2, and is normalised again.
///
/// The image is reflected at its edges.
pub fn hog(image: &Tensor, bins: usize, radius: usize) -> Result<Tensor> {
    named("hog", || {
        let shape @ [height, width, _] = sides(image)?;
        if !(2..=MAX_BINS).contains(&bins) {
            return Err(invalid!("there must be from 2 to {MAX_BINS} bins, not {bins}"));
        }
        if radius > MAX_RADIUS {
            return Err(invalid!("the radius is {radius} pixels, and the limit is {MAX_RADIUS}"));
        }
        let device = image.device();
        // The votes and their two poolings are held at once.
        let bytes = 3.0 * (height * width) as f64 * (bins * image.dtype().size().max(4)) as f64;
        room::check_room(&format!("{bins} bins for each of {height} × {width} pixels"), bytes, device)?;

        let image = image.reshape(shape)?;
        let down = filter(&image, &CENTRAL_DIFFERENCE, &[1.0])?;
        let right = filter(&image, &[1.0], &CENTRAL_DIFFERENCE)?;
        let strongest = (down.pow(2) + right.pow(2)).argmax(2)?.insert_axis(2)?;
        let down = down.taken_along(&strongest, 2)?;
        let right = right.taken_along(&strongest, 2)?;
        let length = down.clone().hypot(&right).eval()?;
        let bin = (down.atan2(right) * (bins as f64 / PI)).eval()?;

        // The bins lie on a circle, and the way from the gradient to each is the shorter one.
        let apart = bin - Expr::positions([bins], device).cast(length.dtype());
        let apart = &apart - (&apart / bins as f64).round() * bins as f64;
        let votes = (length * (1 - apart.abs()).relu()).eval()?;
        let weights = bell_within(radius as f64 / 2.0, radius as i32);
        let pooled = filter(&votes, &weights, &weights)?;
        normalised(normalised(pooled.into())?.minimum(CLIP))?.eval()
    })
}
