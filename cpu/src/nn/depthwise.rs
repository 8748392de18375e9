//! Convolutions in which each channel has one filter of its own. No tensor here is empty.

use ironwarp_gpu::kernels::nn::depthwise::{Correlate, Depthwise, RESIDENT_BLOCKS, RUN, TAPS, Windows};
use ironwarp_gpu::kernels::{PACKET, THREADS};
use ironwarp_gpu::math::{Divisor, SmallDivisor};

use super::CHANNELS_LAST;
use super::rows::is_aligned;
use crate::backend::operations::EachItem;
use crate::plan::conv::Walk;
use crate::plan::layout::View;
use crate::tensor::Operands;
use crate::{Result, Tensor};

const CHANNELS_FIRST: [usize; 4] = [0, 3, 1, 2];

/// Whether a convolution of these shapes takes these kernels. They count packets in 31 bits, and a larger window could outlast a
/// display's watchdog.
pub(super) fn suits([images, filters, result]: [[usize; 4]; 3]) -> bool {
    let [count, channels, ..] = images;
    let pixels = (images[2] * images[3]).max(result[2] * result[3]).saturating_mul(count);
    let is_depthwise = channels > 1 && filters[..2] == [channels, 1];
    is_depthwise && filters[2] * filters[3] <= 1024 && pixels.saturating_mul(channels) < 1 << 31
}

fn lanes(like: &Tensor) -> usize {
    PACKET as usize / like.dtype().size()
}

/// Images with the axes image, line, column and channel. They are dense and aligned, and zeros fill each pixel's last packet.
fn in_packets(images: &Tensor) -> Result<Tensor> {
    let pixels = images.permute(CHANNELS_LAST)?;
    let &[count, lines, columns, channels] = pixels.shape() else { unreachable!("images have four axes") };
    let padded_channels = channels.next_multiple_of(lanes(images));
    if pixels.is_contiguous() && padded_channels == channels && is_aligned(&pixels) {
        return Ok(pixels);
    }
    let padded = Tensor::row_major(&[count, lines, columns, padded_channels], images.dtype(), images.device())?;
    padded.slice(3, channels..)?.assign(0)?;
    padded.slice(3, ..channels)?.assign(pixels)?;
    Ok(padded)
}

fn divisor(value: usize) -> SmallDivisor {
    SmallDivisor::new(value as u32)
}

/// `pixels` are [in packets](in_packets).
fn windows(pixels: &View, walks: [Walk; 2], spacing: [isize; 2]) -> Windows {
    Windows {
        images: pixels.address,
        size: [pixels.shape[1] as u32, pixels.shape[2] as u32],
        packets: Divisor::new((pixels.shape[3] * pixels.dtype.size()) as u64 / u64::from(PACKET)),
        windows: walks.map(|walk| divisor(walk.windows)),
        taps: walks.map(|walk| walk.taps as u32),
        origin: walks.map(|walk| walk.origin as i32),
        step: walks.map(|walk| walk.step as i32),
        dilation: walks.map(|walk| walk.dilation as i32),
        spacing: spacing.map(|spacing| divisor(spacing as usize)),
    }
}

fn convolve(images: &Tensor, filters: &Tensor, walks: [Walk; 2], spacing: [isize; 2]) -> Result<Tensor> {
    let pixels = in_packets(images)?;
    let filters = in_packets(&filters.transpose(0, 1)?)?;
    let &[count, _, _, channels] = pixels.shape() else { unreachable!("images have four axes") };
    let result =
        Tensor::row_major(&[count, walks[0].windows, walks[1].windows, channels], images.dtype(), images.device())?;
    let runs = walks[1].windows.div_ceil(RUN);
    {
        let mut operands = Operands::default();
        let items = Depthwise {
            from: windows(operands.read(&pixels), walks, spacing),
            filters: operands.read(&filters).address,
            result: operands.fresh(&result).address,
            runs: divisor(runs),
            count: (count * walks[0].windows * runs * channels / lanes(images)) as u64,
        };
        // SAFETY: all three are in packets on this device, and the kernel keeps within the images.
        unsafe { operands.run(images.device(), &EachItem(items, images.dtype())) }?;
    }
    result.slice(3, ..images.shape()[1])?.contiguous()?.permute(CHANNELS_FIRST)
}

pub(super) fn forward(images: &Tensor, filters: &Tensor, walks: [Walk; 2]) -> Result<Tensor> {
    convolve(images, filters, walks, [1; 2])
}

/// It is the convolution of the `gradient`, spaced out by the stride, with the filters reversed.
pub(super) fn input_gradient(
    size: [usize; 2],
    filters: &Tensor,
    gradient: &Tensor,
    walks: [Walk; 2],
) -> Result<Tensor> {
    let reversed = [0, 1].map(|axis| {
        let Walk { taps, origin, dilation, .. } = walks[axis];
        Walk { windows: size[axis], taps, origin: -origin - (taps as isize - 1) * dilation, step: 1, dilation }
    });
    convolve(gradient, &filters.slice_step(2, .., -1)?.slice_step(3, .., -1)?, reversed, walks.map(|walk| walk.step))
}

pub(super) fn filter_gradient(images: &Tensor, gradient: &Tensor, walks: [Walk; 2]) -> Result<Tensor> {
    /// The most terms of one plain sum. The parts are then added with compensation.
    const MOST_TERMS: usize = 1024;
    /// A band is the strips of the same lines. With so many, rounding their number down leaves little of the GPU idle.
    const FEWEST_BANDS: usize = 8;
    /// Images with fewer lines gain nothing by a prefetch.
    const FEWEST_PREFETCHED_LINES: usize = 8;
    let device = images.device();
    let pixels = in_packets(images)?;
    let gradient = in_packets(gradient)?;
    let channels = pixels.shape()[3];
    let [down, across] = walks;
    let tap_runs = [down.taps, across.taps.div_ceil(TAPS)];
    let items_per_part = tap_runs[0] * tap_runs[1] * channels / lanes(images);
    let runs = across.windows.div_ceil(RUN);
    let lines = images.shape()[0] * down.windows;
    let target = device.queue().target();
    let resident = (target.multiprocessors * target.resident_blocks(RESIDENT_BLOCKS, THREADS, 0) * THREADS) as usize;
    let parts_at_once = (resident / items_per_part).max(1);

    // The strips fill the GPU a whole number of times, or nearly.
    let bands = (FEWEST_BANDS * runs).next_multiple_of(parts_at_once) / runs;
    let lines_per_strip = lines.div_ceil(bands).min(MOST_TERMS / RUN);
    let strips = lines.div_ceil(lines_per_strip) * runs;
    let most_strips_per_part = MOST_TERMS / RUN / lines_per_strip;
    let parts = strips.div_ceil(most_strips_per_part).next_multiple_of(parts_at_once).min(strips);

    let sums = Tensor::row_major(&[parts, down.taps, across.taps, channels], images.dtype().accumulator(), device)?;
    {
        let mut operands = Operands::default();
        let items = Correlate {
            from: windows(operands.read(&pixels), walks, [1; 2]),
            gradient: operands.read(&gradient).address,
            sums: operands.fresh(&sums).address,
            tap_runs: tap_runs.map(divisor),
            runs: divisor(runs),
            lines: lines as u32,
            lines_per_strip: lines_per_strip as u32,
            strips: strips as u32,
            parts: parts as u32,
            ahead: (down.windows >= FEWEST_PREFETCHED_LINES).into(),
            count: (parts * items_per_part) as u64,
        };
        // SAFETY: all three are in packets on this device, and the kernel keeps within the images.
        unsafe { operands.run(device, &EachItem(items, images.dtype())) }?;
    }
    let by_filter = sums.slice(3, ..images.shape()[1])?.sum(0)?.insert_axis(0)?.permute([3, 0, 1, 2])?;
    let filters = Tensor::empty(by_filter.shape(), &CHANNELS_LAST, images.dtype(), device)?;
    filters.assign(by_filter.cast(images.dtype()))?;
    Ok(filters)
}
