//! The largest value or the mean of each window, and the gradients.

use ironwarp_gpu::kernels::PACKET;
use ironwarp_gpu::kernels::nn::{self as kernels, Pooling};
use ironwarp_gpu::math::{Divisor, SmallDivisor};

use super::{CHANNELS_LAST, check_fits, during, four_axes, walks};
use crate::backend::operations::EachItem;
use crate::error::invalid;
use crate::plan::layout::View;
use crate::tensor::Operands;
use crate::tensor::tape::{self, Saved};
use crate::{DType, Expr, Result, Tensor};

/// Windows that each give their largest value or their mean, channel by channel. Windows that would not fit are left out.
///
/// A result is row-major if its source is, and otherwise has the channels last in memory.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Pool {
    is_max: bool,
    window: [usize; 2],
    stride: [usize; 2],
    padding: [usize; 2],
}

impl Pool {
    /// The largest value of windows that lie side by side. The first of equal values wins, and a NaN over any number.
    pub const fn max(window: [usize; 2]) -> Self {
        Self { is_max: true, window, stride: window, padding: [0; 2] }
    }

    /// The mean of windows that lie side by side. Padding counts as zeros.
    pub const fn average(window: [usize; 2]) -> Self {
        Self { is_max: false, ..Self::max(window) }
    }

    /// The distance between windows.
    pub const fn stride(self, stride: [usize; 2]) -> Self {
        Self { stride, ..self }
    }

    /// How far windows may reach past each side: at most half their size.
    pub const fn padding(self, padding: [usize; 2]) -> Self {
        Self { padding, ..self }
    }

    pub(super) fn result_shape(&self, [count, channels, lines, columns]: [usize; 4]) -> Result<[usize; 4]> {
        let Self { window, stride, padding, .. } = *self;
        let [down, across] = walks([lines, columns], window, [stride, padding, [1; 2]])?;
        if padding[0] > window[0] / 2 || padding[1] > window[1] / 2 {
            return Err(invalid!("the padding is {padding:?}, and may be at most half of the window, {window:?}"));
        }
        if window[0] * window[1] > super::MAX_LENGTH {
            return Err(invalid!("the window is {window:?}, and the limit is 2²⁴ values"));
        }
        Ok([count, channels, down.windows, across.windows])
    }

    /// The value of each window.
    pub fn forward(&self, images: &Tensor) -> Result<Tensor> {
        during("pool", || Ok(self.with_winners(images)?.0))
    }

    /// The gradient of `images`, from the `gradient` of the result.
    pub fn gradient(&self, images: &Tensor, gradient: &Tensor) -> Result<Tensor> {
        during("pool's gradient", || {
            let shape = four_axes("the images", images)?;
            check_fits("the gradient", gradient, &self.result_shape(shape)?, images)?;
            let winners = if self.is_max { self.with_winners(images)?.1 } else { None };
            self.spread(gradient, winners.as_ref(), [shape[2], shape[3]])
        })
    }

    /// The result and, of maxima, the place of each in its window.
    fn with_winners(&self, images: &Tensor) -> Result<(Tensor, Option<Tensor>)> {
        self.onto(images, self.result_shape(four_axes("the images", images)?)?)
    }

    /// As [`Self::with_winners`], for a result of this `shape`. Each window must meet its image.
    pub(super) fn onto(&self, images: &Tensor, shape: [usize; 4]) -> Result<(Tensor, Option<Tensor>)> {
        if images.is_followed() {
            let (result, winners) = tape::paused(|| self.onto(images, shape))?;
            let saved = winners.as_ref().map(Saved::new).transpose()?;
            let size = [images.shape()[2], images.shape()[3]];
            let pool = *self;
            let rule = move |flow: &mut tape::Flow, gradient| {
                flow.give(0, pool.spread(&gradient, saved.as_ref().map(Saved::get).as_ref(), size)?)
            };
            return Ok((tape::record_result(&[images], result, rule)?, winners));
        }
        let new = |dtype| Tensor::empty(&shape, &order_of(images), dtype, images.device());
        let result = new(images.dtype())?;
        let winners = self.is_max.then(|| new(DType::U32)).transpose()?;
        if !result.is_empty() {
            let mut operands = Operands::default();
            let winners = winners.as_ref().map_or(0, |winners| operands.fresh(winners).address);
            let pooling = self.pooling(operands.read(images), operands.fresh(&result), winners);
            // SAFETY: the tensors are on this device, and the kernel keeps within the images.
            unsafe { operands.run(images.device(), &EachItem(kernels::Pool(pooling), images.dtype())) }?;
        }
        Ok((result, winners))
    }

    /// The gradient of images of `size`.
    fn spread(&self, gradient: &Tensor, winners: Option<&Tensor>, size: [usize; 2]) -> Result<Tensor> {
        if gradient.is_followed() {
            let result = tape::paused(|| self.spread(gradient, winners, size))?;
            let saved = winners.map(Saved::new).transpose()?;
            let shape = four_axes("the gradients", gradient)?;
            let pool = *self;
            return tape::record_result(&[gradient], result, move |flow, images| match &saved {
                Some(winners) => flow.give(0, pool.at_winners(&images, &winners.get())?),
                None => flow.give(0, pool.onto(&images, shape)?.0),
            });
        }
        let (shape, order) =
            ([gradient.shape()[0], gradient.shape()[1], size[0], size[1]], order_of(winners.unwrap_or(gradient)));
        let result = Tensor::empty(&shape, &order, gradient.dtype(), gradient.device())?;
        let gradient = if order == CHANNELS_LAST { gradient.clone() } else { gradient.contiguous()? };
        if !result.is_empty() {
            let mut operands = Operands::default();
            let winners = winners.map_or(0, |winners| operands.read(winners).address);
            let pooling = self.pooling(operands.read(&gradient), operands.fresh(&result), winners);
            // SAFETY: the tensors are on this device, and the winners have the gradient's shape and the result's order.
            unsafe { operands.run(result.device(), &EachItem(kernels::Unpool(pooling), result.dtype())) }?;
        }
        Ok(result)
    }

    /// The value of `images` at each window's winner.
    fn at_winners(&self, images: &Tensor, winners: &Tensor) -> Result<Tensor> {
        let [count, channels, lines, columns] = four_axes("the images", images)?;
        let corner = |axis: usize, shape: &[usize]| {
            Expr::positions(shape, images.device()) * self.stride[axis] as i64 - self.padding[axis] as i64
        };
        let width = self.window[1] as i64;
        let line = corner(0, &[winners.shape()[2], 1]) + winners.floor_div(width);
        let column = corner(1, &winners.shape()[3..]) + winners % width;
        let pixels =
            (line * columns as i64 + column).eval()?.reshape([count, channels, winners.len() / (count * channels)])?;
        images.reshape([count, channels, lines * columns])?.take_along_axis(&pixels, 2)?.reshape(winners.shape())
    }

    /// `winners` is their address, or 0. If the result is row-major, so is the source, and each channel counts as an image.
    fn pooling(&self, from: &View, result: &View, winners: u64) -> Pooling {
        let shape = &result.shape;
        let planar = result.strides[1] != 1;
        let [_, _, lines, columns] = [0, 1, 2, 3].map(|axis| from.shape[axis] as i64);
        let lanes = PACKET as usize / from.dtype.size();
        let is_aligned = from.address.is_multiple_of(PACKET.into())
            && [0, 2, 3].iter().all(|&axis| from.strides[axis] % lanes as isize == 0);
        let in_packets = !planar && from.strides[1] == 1 && shape[1].is_multiple_of(lanes) && is_aligned;
        let width = if in_packets { lanes } else { 1 };
        Pooling {
            in_packets,
            source: from.address,
            strides: if planar {
                [lines * columns, columns, 1, 0]
            } else {
                CHANNELS_LAST.map(|axis| from.strides[axis] as i64)
            },
            size: [lines as u32, columns as u32],
            result: result.address,
            len: (result.len() / width) as u64,
            shape: [shape[2], shape[3], if planar { 1 } else { shape[1] / width }].map(|len| Divisor::new(len as u64)),
            window: self.window.map(|len| len as u32),
            step: self.stride.map(|len| SmallDivisor::new(len as u32)),
            padding: self.padding.map(|len| len as u32),
            winners,
        }
    }
}

/// The order in memory of what is made from `images`.
fn order_of(images: &Tensor) -> [usize; 4] {
    if images.is_contiguous() { [0, 1, 2, 3] } else { CHANNELS_LAST }
}
