//! The geometry of a convolution, and the order of its taps.
//!
//! A convolution is a product of patches and filters. So is its input's gradient, with the filters reversed; and its
//! filters' gradient is a product of the same patches, transposed. Images are `[images, channels, lines, columns]`.

use ironwarp_gpu::kernels::PACKET;
use ironwarp_gpu::kernels::matmul::Patches;
use ironwarp_gpu::math::{DType, SmallDivisor};

use super::layout::View;
use super::matmul::patches::box_channels;
use super::{Target, Tier};
use crate::Result;
use crate::error::invalid;

/// The most pixels, and the most taps, of a product.
const MAX_SIDE: usize = 1 << 30;

/// Where the windows are along one axis: tap `t` of window `w` is at `origin + w · step + t · dilation`.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) struct Walk {
    pub windows: usize,
    pub taps: usize,
    pub origin: isize,
    pub step: isize,
    pub dilation: isize,
}

impl Walk {
    /// A window at each of `len` places.
    pub fn each(len: usize) -> Self {
        Self { windows: len, taps: 1, origin: 0, step: 1, dilation: 1 }
    }

    /// One window over `len` places.
    pub fn whole(len: usize) -> Self {
        Self { windows: 1, taps: len, ..Self::each(1) }
    }

    /// The same from the last place to the first.
    pub fn backwards(len: usize) -> Self {
        Self { origin: len as isize - 1, dilation: -1, ..Self::whole(len) }
    }

    /// The walks over the result's gradient and over the filter that give the gradient of an input of `len` places. The
    /// step or the dilation is 1.
    ///
    /// Places that are a step apart meet the same taps of the filter. So each window over the gradient gives a run of a
    /// step's places, and the filter has a window for each place in the run.
    pub fn reversed(self, len: usize) -> [Self; 2] {
        let Self { origin, step, dilation, .. } = self;
        let last = self.taps as isize - 1;
        if step == 1 {
            return [Self { windows: len, origin: -origin - last * dilation, ..self }, Self::backwards(self.taps)];
        }
        let run = step.min(len as isize);
        let first = -(last + origin).div_euclid(step);
        let taps = ((run - 1 - origin).div_euclid(step) - first + 1).max(1) as usize;
        [
            Self { windows: len.div_ceil(step as usize), taps, origin: first, step: 1, dilation: 1 },
            Self { windows: run as usize, taps, origin: -origin - step * first, step: 1, dilation: -step },
        ]
    }
}

/// The values of k that a column of the window takes, and a line of it. What the channels and columns leave is zero.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) struct Order {
    pub span: usize,
    pub line: usize,
}

impl Order {
    pub fn dense(span: usize, columns: usize) -> Self {
        Self { span, line: span.saturating_mul(columns) }
    }
}

/// How the images reach the product. TMA moves boxes of 128 bytes from each pixel, which must be aligned.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Route {
    /// Channels last, with no padding among the taps.
    Plain,
    /// With so many channels. For TMA, each column of the window takes whole boxes.
    Columns(usize),
    /// With so many channels and the padding at both sides, for TMA. A whole line of the window counts as one pixel's
    /// channels, so that few channels still fill a box.
    Lines(usize),
}

/// The route for images of `shape`, with so many `filters` in each group, and the order of the taps on it.
pub(crate) fn route(
    target: &Target,
    dtype: DType,
    shape: &[usize],
    walks: [Walk; 2],
    [groups, filters]: [usize; 2],
) -> (Route, Order) {
    let [down, across] = walks;
    let channels = shape[1] / groups;
    let lanes = PACKET as usize / dtype.size();
    let in_box = box_channels(dtype);
    let plain = (Route::Plain, Order::dense(channels, across.taps));
    // The portable kernel does this many multiply-adds in the time that the copies for another route would take.
    let work = [shape[0], down.windows, across.windows, down.taps, plain.1.line, filters.next_multiple_of(32)];
    let is_small = work.into_iter().fold(1usize, usize::saturating_mul) < 1 << 26;
    if target.tier == Tier::Sm70 || dtype == DType::F64 || groups > 1 || channels.is_multiple_of(in_box) || is_small {
        return plain;
    }
    // `cp.async` needs only whole packets. Its split method for f32 is too slow to multiply padding.
    if target.tier == Tier::Sm80 {
        let padded = channels.next_multiple_of(lanes);
        return if dtype == DType::F32 { plain } else { (Route::Columns(padded), Order::dense(padded, across.taps)) };
    }
    let columns = (
        Route::Columns(channels.next_multiple_of(lanes)),
        Order::dense(channels.next_multiple_of(in_box), across.taps),
    );
    let span = channels.next_multiple_of((lanes >> across.step.trailing_zeros().min(4)).max(1));
    let lines = (Route::Lines(span), Order { span, line: (span * across.taps).next_multiple_of(in_box) });
    let padded = if across.dilation == 1 && 5 * lines.1.line <= 4 * columns.1.line { lines } else { columns };
    // That is how much faster the tensor cores are.
    if padded.1.line <= plain.1.line * if dtype == DType::F32 { 5 } else { 24 } { padded } else { plain }
}

/// The patches of `images`, with their rows and columns.
pub(crate) fn patches(images: &View, groups: usize, walks: [Walk; 2], order: Order) -> Result<(Patches, [usize; 2])> {
    let ([down, across], &[count, channels, lines, columns], strides) = (walks, &images.shape[..], &images.strides)
    else {
        unreachable!("images have four axes");
    };
    let area = down.windows * across.windows;
    let [pixels, taps] = [area.saturating_mul(count), order.line.saturating_mul(down.taps)];
    if pixels.max(taps) > MAX_SIDE {
        return Err(invalid!("it has {pixels} windows of {taps} values, and the limit of each is 2³⁰"));
    }
    let divisor = |value: usize| SmallDivisor::new(value as u32);
    let patches = Patches {
        address: images.address,
        strides: [0, 2, 3, 1].map(|axis| strides[axis] as i64),
        size: [lines as u32, columns as u32],
        channels: (channels / groups) as u32,
        origin: walks.map(|walk| walk.origin as i32),
        step: walks.map(|walk| walk.step as i32),
        dilation: walks.map(|walk| walk.dilation as i32),
        area: divisor(area),
        width: divisor(across.windows),
        line: divisor(order.line),
        span: divisor(order.span),
        columns: across.taps as u32,
    };
    Ok((patches, [pixels, taps]))
}
