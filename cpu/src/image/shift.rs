//! Moves each image of a batch by whole pixels.

use crate::error::{Argument, invalid};
use crate::random::Generator;
use crate::stats::named;
use crate::{DType, DTypeKind, Expr, Result, Tensor};

use super::MAX_SIDE;

/// The count, the height, the width and the channels.
fn batch_sides(images: &Tensor) -> Result<[usize; 4]> {
    match *images.shape() {
        [count, height, width] => Ok([count, height, width, 1]),
        [count, height, width, channels] => Ok([count, height, width, channels]),
        ref shape => Err(invalid!(
            "a batch has the shape [images, height, width] or [images, height, width, channels], not {shape:?}"
        )),
    }
}

/// Moves the images along `axis`, each by its own offset.
fn moved(images: &Tensor, offsets: &Tensor, axis: usize) -> Result<Tensor> {
    let len = images.shape()[axis];
    let mut shape = [1; 4];
    shape[axis] = len;
    // An offset past the side leaves nothing of the image, and is clipped so that it cannot overflow.
    let offsets = offsets.reshape([offsets.len(), 1, 1, 1])?.cast(DType::F64).clip(-(len as f64), len as f64);
    let sources = (Expr::positions(shape, images.device()) - offsets.cast(DType::I64)).eval()?;
    let is_inside = sources.greater_equal(0) & sources.less(len as i64);
    is_inside.where_(images.taken_along(&sources, axis)?, 0).cast(images.dtype()).eval()
}

/// Moves each image of a batch down and to the right by its row of `offsets`, which are integers of the shape `[images, 2]`.
///
/// The batch has the shape `[images, height, width]` or `[images, height, width, channels]`, and keeps its dtype. The pixels
/// that come in are zero. It does not wait for the device.
pub fn shift(images: &Tensor, offsets: &Tensor) -> Result<Tensor> {
    named("shift", || {
        let shape @ [count, ..] = batch_sides(images)?;
        images.check_device("the images and the offsets", offsets)?;
        if !matches!(offsets.dtype().kind(), DTypeKind::Signed | DTypeKind::Unsigned) {
            return Err(invalid!("the offsets must be integers, not {}", offsets.dtype()).about(Argument::DType));
        }
        if offsets.shape() != [count, 2] {
            return Err(invalid!("{count} images need offsets of shape [{count}, 2], not {:?}", offsets.shape()));
        }
        if images.is_empty() {
            return images.copy();
        }
        let lowered = moved(&images.reshape(shape)?, &offsets.select(1, 0)?, 1)?;
        moved(&lowered, &offsets.select(1, 1)?, 2)?.reshape(images.shape())
    })
}

/// [`shift`] by random offsets of up to `reach` pixels to each side, all equally likely. Each replay of a graph draws new ones.
pub fn random_shift(images: &Tensor, reach: usize, random: &Generator) -> Result<Tensor> {
    let offsets = named("random_shift", || {
        let [count, ..] = batch_sides(images)?;
        if reach > MAX_SIDE {
            return Err(invalid!("the reach is {reach} pixels, and the limit is 2²⁴"));
        }
        random.integers([count, 2], -(reach as i64)..=reach as i64, DType::I64)
    })?;
    shift(images, &offsets)
}
