//! When TMA or `cp.async` can gather a product's patches, and their tensor map.

use ironwarp_gpu::kernels::PACKET;
use ironwarp_gpu::kernels::matmul::Matrix;
use ironwarp_gpu::math::DType;

use super::Product;
use super::tiled::Family;
use crate::plan::{PixelWalk, TensorMap};

/// What stands for patches as `A`: with a row for each pixel, and with a row for each tap.
pub(crate) const DIRECTIONS: [Matrix; 2] = [
    Matrix { address: 0, row_stride: 64, col_stride: 1, batch_stride: 64 },
    Matrix { address: 0, row_stride: 1, col_stride: 64, batch_stride: 64 },
];

/// The channels in a line of a box.
pub(crate) fn box_channels(dtype: DType) -> usize {
    128 / dtype.size()
}

/// Whether the product has patches in which each packet is an aligned packet of one pixel, or is all padding. The lines of `B` must
/// also run as theirs do.
pub(super) fn are_in_packets(product: &Product) -> bool {
    let Some(p) = &product.patches else { return false };
    let [image, line, column, channel] = p.strides;
    let counts = [image, line, column, p.channels.into(), p.span.value.into(), p.line.value.into()];
    let is_aligned =
        p.address.is_multiple_of(PACKET.into()) && counts.iter().all(|count| count % product.lanes() as i64 == 0);
    channel == 1
        && is_aligned
        && product.a.is_k_major() == product.b.is_k_major()
        && product.suits(Family::Mma, &product.b, product.n)
}

/// The map for a kernel whose tiles have `rows` rows, if the product has patches within the limits of TMA's im2col mode.
pub(super) fn map(product: &Product, rows: u32) -> Option<TensorMap> {
    let (p, lanes, by_pixel) = (product.patches.as_ref()?, box_channels(product.dtype) as u32, product.a.is_k_major());
    let [pixels, taps] = if by_pixel { [product.m, product.k] } else { [product.k, product.m] };
    let (counts, window) = ([p.area.value / p.width.value, p.width.value], [taps as u32 / p.line.value, p.columns]);
    let reach = |count: u32, step: i32| (count as i32 - 1) * step;
    // The driver takes the columns first.
    let lower = [1, 0].map(|axis| p.origin[axis]);
    let upper = [1, 0].map(|axis| p.origin[axis] + reach(counts[axis], p.step[axis]) + 1 - p.size[axis] as i32);
    let strides = [2, 1, 0].map(|axis| p.strides[axis] * product.size() as i64);

    let aligned = p.strides[3] == 1
        && p.address.is_multiple_of(PACKET.into())
        && strides.iter().all(|&stride| (1..1 << 40).contains(&stride) && stride % i64::from(PACKET) == 0);
    // TMA gives zeros past the last channel, but would run on into the next group.
    let whole = p.span.value.is_multiple_of(lanes)
        && p.line.value == p.span.value * p.columns
        && (product.batch == 1 || p.channels == p.span.value);
    let near = lower.iter().chain(&upper).all(|&corner| i8::try_from(corner).is_ok())
        && (0..2).all(|axis| p.step[axis] <= 8 && reach(window[axis], p.dilation[axis]) < 256);
    (aligned && whole && near).then(|| TensorMap {
        axes: 4,
        address: p.address,
        dtype: product.dtype,
        shape: [
            product.batch * u64::from(p.channels),
            p.size[1].into(),
            p.size[0].into(),
            pixels / u64::from(p.area.value),
        ],
        strides: strides.map(|stride| stride as u64),
        box_shape: [lanes, if by_pixel { rows } else { lanes }],
        walk: Some(PixelWalk { lower, upper, steps: [1, p.step[1] as u32, p.step[0] as u32, 1] }),
    })
}
