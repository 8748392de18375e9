//! The products that convolutions are made of.

use ironwarp_gpu::kernels::PACKET;
use ironwarp_gpu::kernels::matmul::{Matrix, Patches};
use ironwarp_gpu::kernels::nn::Unfold;
use ironwarp_gpu::math::Divisor;
use smallvec::smallvec;

use super::{CHANNELS_LAST, channels_last};
use crate::backend::operations::EachItem;
use crate::plan::conv::{self, Order, Route, Walk};
use crate::plan::layout::View;
use crate::plan::matmul::patches::DIRECTIONS;
use crate::plan::matmul::{Product, transposed};
use crate::tensor::Operands;
use crate::{Precision, Result, Tensor};

/// The patches of `images` as a matrix for each group. Its rows are padded to whole packets.
fn unfold(images: &Tensor, groups: usize, walks: [Walk; 2], order: Order) -> Result<Tensor> {
    let (from, [pixels, taps]) = conv::patches(images.layout(), groups, walks, order)?;
    let (dtype, lanes) = (images.dtype(), PACKET as usize / images.dtype().size());
    let rows = Tensor::row_major(&[groups, pixels, taps.next_multiple_of(lanes)], dtype, images.device())?;
    let [packets_per_row, pixels] = [taps.div_ceil(lanes), pixels].map(|count| Divisor::new(count as u64));
    {
        let mut operands = Operands::default();
        operands.read(images);
        let to = operands.fresh(&rows).address;
        let items = Unfold { from, to, packets: (rows.len() / lanes) as u64, packets_per_row, pixels };
        // SAFETY: both tensors are on this device, and the patches read nothing outside the images.
        unsafe { operands.run(images.device(), &EachItem(items, dtype)) }?;
    }
    Ok(rows)
}

/// A copy with the channels last, and zeros that make them so many. Its columns are the taps of `across`.
fn padded(images: &Tensor, channels: usize, across: Walk) -> Result<Tensor> {
    let (count, lines) = (images.shape()[0], images.shape()[2]);
    let rows = unfold(images, 1, [Walk::each(lines), across], Order::dense(channels, across.taps))?;
    rows.reshape([count, lines, across.taps, channels])?.permute([0, 3, 1, 2])
}

/// The matrices along the first axis of a tensor of three.
fn matrices(view: &View) -> Matrix {
    let several = view.shape[0] > 1;
    let [batch_stride, row_stride, col_stride] = [0, 1, 2].map(|axis| view.strides[axis] as i64);
    Matrix { address: view.address, row_stride, col_stride, batch_stride: if several { batch_stride } else { 0 } }
}

/// Images as a matrix for each group, with a row for each pixel. It is a view of them if they are dense with the channels last.
fn by_pixel(images: &Tensor, groups: usize) -> Result<Tensor> {
    let channels = images.shape()[1];
    images.permute(CHANNELS_LAST)?.reshape([images.len() / channels, groups, channels / groups])?.transpose(0, 1)
}

/// The windows of some images, as the left factor of a product.
pub(super) struct Windows {
    /// What `patches` read or, without those, the factor itself.
    source: Tensor,
    patches: Option<Patches>,
    order: Order,
    groups: usize,
    /// The pixels and the taps.
    sides: [usize; 2],
    walks: [Walk; 2],
    /// The images, and the channels of a group.
    count: usize,
    channels: usize,
}

impl Windows {
    /// The images are not empty. Each group will meet so many `filters`.
    pub fn of(images: &Tensor, walks: [Walk; 2], groups: usize, filters: usize) -> Result<Self> {
        let &[count, all_channels, lines, columns] = images.shape() else { unreachable!("images have four axes") };
        let ([down, across], channels) = (walks, all_channels / groups);
        let is_pointwise = walks.map(|walk| Walk { dilation: 1, ..walk }) == [lines, columns].map(Walk::each);
        let (route, order) = match is_pointwise {
            true => (Route::Plain, Order::dense(channels, 1)),
            false => {
                conv::route(&images.device().queue().target(), images.dtype(), images.shape(), walks, [groups, filters])
            }
        };
        let (source, across_source, source_order) = match route {
            Route::Columns(wanted) if wanted > channels => {
                (padded(images, wanted, Walk::whole(columns))?, across, order)
            }
            Route::Plain | Route::Columns(_) => (channels_last(images)?, across, order),
            Route::Lines(span) => {
                let reach = (across.windows - 1) * across.step as usize + across.taps;
                let is_ready = span == channels && across.origin == 0 && reach <= columns;
                let dense = match is_ready && (columns * span * images.dtype().size()).is_multiple_of(PACKET as usize) {
                    true => channels_last(images)?,
                    false => {
                        padded(images, span, Walk { origin: across.origin, ..Walk::whole(reach.next_multiple_of(8)) })?
                    }
                };
                // Neighbouring pixels of this view overlap.
                let source = dense.viewed(|view| {
                    (view.shape[1], view.shape[3]) = (span * across.taps, across.windows);
                    view.strides[3] *= across.step;
                });
                (source, Walk::each(across.windows), Order::dense(order.line, 1))
            }
        };
        let (patches, sides) = conv::patches(source.layout(), groups, [down, across_source], source_order)?;
        let (source, patches) = if is_pointwise { (by_pixel(&source, groups)?, None) } else { (source, Some(patches)) };
        Ok(Self { source, patches, order, groups, sides, walks, count, channels })
    }

    /// `c = A · bᵀ` for each group, where `A` has a row for each pixel or else for each tap.
    fn multiply(&self, by_pixel: bool, b: &Tensor, c: &Tensor) -> Result<()> {
        let mut operands = Operands::default();
        let source = operands.read(&self.source);
        let a = match (self.patches, by_pixel) {
            (Some(_), _) => DIRECTIONS[usize::from(!by_pixel)],
            (None, true) => matrices(source),
            (None, false) => transposed(matrices(source)),
        };
        let ([batch, m, n], k) =
            ([0, 1, 2].map(|axis| c.shape()[axis] as u64), self.sides[usize::from(by_pixel)] as u64);
        let (dtype, patches, precision) = (c.dtype(), self.patches, Precision::Auto);
        let product = Product {
            dtype,
            batch,
            m,
            n,
            k,
            a,
            b: matrices(operands.read(b)),
            c: matrices(operands.fresh(c)),
            alpha: 1.0,
            beta: 0.0,
            precision,
            patches,
        };
        // SAFETY: the matrices and the patches lie in tensors on this device, and `c` is new.
        unsafe { operands.run(c.device(), &product) }
    }

    /// The windows times those of `filters`, whose channels are a group's, or else all. The result has a channel for each
    /// group, filter and window of that, and the channels are last in memory.
    pub fn times(&self, filters: &Tensor, walks: [Walk; 2]) -> Result<Tensor> {
        let &[count, channels, lines, columns] = filters.shape() else { unreachable!("filters have four axes") };
        // Reversed filters are a view, whose copy is far faster than `unfold`.
        if walks == [lines, columns].map(Walk::backwards) {
            return self
                .times(&filters.slice_step(2, .., -1)?.slice_step(3, .., -1)?, [lines, columns].map(Walk::whole));
        }
        let as_stored = walks == [lines, columns].map(Walk::whole) && channels == self.channels;
        let is_dense = as_stored && self.order == Order::dense(channels, columns);
        let rows = match is_dense {
            true => filters.permute(CHANNELS_LAST)?,
            false => unfold(filters, channels / self.channels, walks, self.order)?,
        };
        let each = count * (channels / self.channels) * walks[0].windows * walks[1].windows / self.groups;
        let rows = rows.reshape([self.groups, each, rows.len() / (self.groups * each)])?;
        let shape = [self.count, self.groups * each, self.walks[0].windows, self.walks[1].windows];
        let result = Tensor::empty(&shape, &CHANNELS_LAST, rows.dtype(), rows.device())?;
        self.multiply(true, &rows, &by_pixel(&result, self.groups)?).map(|()| result)
    }

    /// The filters' gradient, from that of the result. Its channels are last in memory.
    pub fn filter_gradient(&self, gradient: &Tensor) -> Result<Tensor> {
        let (filters, taps, [lines, columns]) = (gradient.shape()[1], self.sides[1], self.walks.map(|walk| walk.taps));
        let (b, each) = (by_pixel(gradient, self.groups)?.transpose(1, 2)?, filters / self.groups);
        let result = Tensor::empty(&[filters, self.channels, lines, columns], &CHANNELS_LAST, b.dtype(), b.device())?;
        if self.order == Order::dense(self.channels, columns) {
            let c = result.permute(CHANNELS_LAST)?.reshape([self.groups, each, taps])?.transpose(1, 2)?;
            return self.multiply(false, &b, &c).map(|()| result);
        }
        // Only a single group has padding among its taps.
        let sums = Tensor::row_major(&[1, taps, filters], b.dtype(), b.device())?;
        self.multiply(false, &b, &sums)?;
        let [line, span] = [self.order.line, self.order.span].map(|taps| (taps * filters) as isize);
        let real = sums.viewed(|view| {
            (view.shape, view.strides) = (result.shape().into(), smallvec![1, filters as isize, line, span])
        });
        result.assign(real).map(|()| result)
    }
}
