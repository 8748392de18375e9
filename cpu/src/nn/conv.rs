//! Convolution in two dimensions, and its gradients.

use super::depthwise;
use super::patches::Windows;
use super::{CHANNELS_LAST, check_fits, during, four_axes, walks};
use crate::error::invalid;
use crate::plan::conv::Walk;
use crate::tensor::tape::{self, Saved};
use crate::{DType, DeviceKind, Result, Tensor};

/// The most values of a result's gradient that go into one product, whose workspace then stays within its cap.
const MAX_GRADIENT: usize = 1 << 27;

/// How filters slide over images. As in PyTorch and Caffe, the filters are not flipped.
///
/// Filters have the shape `[filters, channels / groups, lines, columns]`. All operands have one float dtype, and any strides.
/// Results have their channels last in memory, which is also the fastest order for the operands.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Conv2d {
    stride: [usize; 2],
    padding: [usize; 2],
    dilation: [usize; 2],
    pub(super) groups: usize,
}

impl Default for Conv2d {
    fn default() -> Self {
        Self::new()
    }
}

#[derive(Clone, Copy, PartialEq)]
enum Role {
    Images,
    Filters,
    Result,
}

/// The CPU has no products of 16-bit floats.
fn in_working_dtype([a, b]: [&Tensor; 2], work: impl FnOnce(&Tensor, &Tensor) -> Result<Tensor>) -> Result<Tensor> {
    if a.device().kind() == DeviceKind::Cpu && matches!(a.dtype(), DType::F16 | DType::BF16) {
        return work(&a.to_dtype(DType::F32)?, &b.to_dtype(DType::F32)?)?.to_dtype(a.dtype());
    }
    work(a, b)
}

impl Conv2d {
    /// A stride and a dilation of 1, no padding, and one group.
    pub const fn new() -> Self {
        Self { stride: [1; 2], padding: [0; 2], dilation: [1; 2], groups: 1 }
    }

    /// The distance between windows.
    pub const fn stride(self, stride: [usize; 2]) -> Self {
        Self { stride, ..self }
    }

    /// The zeros at each side of an image.
    pub const fn padding(self, padding: [usize; 2]) -> Self {
        Self { padding, ..self }
    }

    /// The distance between a filter's taps.
    pub const fn dilation(self, dilation: [usize; 2]) -> Self {
        Self { dilation, ..self }
    }

    /// Deals the channels and the filters out to groups, which do not meet.
    pub const fn groups(self, groups: usize) -> Self {
        Self { groups, ..self }
    }

    /// The result's shape, and where the windows are.
    pub(super) fn geometry(&self, images: [usize; 4], filters: [usize; 4]) -> Result<([usize; 4], [Walk; 2])> {
        let ([count, channels, lines, columns], [outputs, own, height, width], groups) = (images, filters, self.groups);
        if [channels, outputs].iter().any(|&len| !(1..=super::MAX_LENGTH).contains(&len)) {
            return Err(invalid!(
                "there are {channels} channels and {outputs} filters, and each must be from 1 to 2²⁴"
            ));
        }
        if !channels.is_multiple_of(groups) || !outputs.is_multiple_of(groups) {
            return Err(invalid!("{channels} channels and {outputs} filters cannot be dealt out to {groups} groups"));
        }
        if own != channels / groups {
            return Err(invalid!(
                "filters of shape {filters:?} have {own} channels, and a group of images of shape {images:?} has {}; \
                 the channels are the second axis",
                channels / groups
            ));
        }
        let walks = walks([lines, columns], [height, width], [self.stride, self.padding, self.dilation])?;
        Ok(([count, outputs, walks[0].windows, walks[1].windows], walks))
    }

    /// Each filter's response at each window, plus its `bias`.
    pub fn forward(&self, images: &Tensor, filters: &Tensor, bias: Option<&Tensor>) -> Result<Tensor> {
        during("conv2d", || {
            let filter_shape @ [outputs, _, height, width] = four_axes("the filters", filters)?;
            let (shape, walks) = self.geometry(four_axes("the images", images)?, filter_shape)?;
            check_fits("the filters", filters, &filter_shape, images)?;
            bias.map(|bias| check_fits("the bias", bias, &[outputs], images)).transpose()?;
            if images.is_empty() {
                return Tensor::zeros(shape, images.dtype(), images.device());
            }
            let result = self.on_tape(Role::Result, [images, filters], || {
                if depthwise::suits([four_axes("the images", images)?, filter_shape, shape]) {
                    return depthwise::forward(images, filters, walks);
                }
                in_working_dtype([images, filters], |images, filters| {
                    in_short_launches(images, filters, &shape, |images| {
                        let windows = Windows::of(images, walks, self.groups, outputs / self.groups)?;
                        windows.times(filters, [height, width].map(Walk::whole))
                    })
                })
            })?;
            bias.map(|bias| result.assign(&result + bias.reshape([outputs, 1, 1])?)).transpose()?;
            Ok(result)
        })
    }

    /// Has `compute` give the tensor that has one role from the `others`, in the order of [`Role`], and records that.
    ///
    /// The images, the filters and the result's gradient are the factors of one trilinear form. So the gradient of each is the same
    /// operation again, with the roles changed.
    fn on_tape(self, role: Role, others: [&Tensor; 2], compute: impl FnOnce() -> Result<Tensor>) -> Result<Tensor> {
        if !tape::follows(&others) {
            return compute();
        }
        let result = tape::paused(compute)?;
        let saved = Saved::all(others)?;
        tape::record_result(&others, result, move |flow, gradient| {
            let mut all = Vec::from(saved.each_ref().map(Saved::get));
            all.insert(role as usize, gradient);
            let [images, filters, result] = &all[..] else { unreachable!("there are three roles") };
            let sides = |tensor: &Tensor| [tensor.shape()[2], tensor.shape()[3]];
            let other_roles = [Role::Images, Role::Filters, Role::Result].into_iter().filter(|&other| other != role);
            other_roles.enumerate().try_for_each(|(input, role)| {
                flow.give_with(input, || match role {
                    Role::Images => self.input_gradient(sides(images), filters, result),
                    Role::Filters => self.filter_gradient(images, sides(filters), result),
                    Role::Result => self.forward(images, filters, None),
                })
            })
        })
    }

    /// The transposed convolution, whose `filters` have the shape `[channels, filters / groups, lines, columns]`.
    ///
    /// With a stride, several sizes of image give one size of result. This takes the smallest, plus `extra` lines and columns.
    pub fn transposed(&self, images: &Tensor, filters: &Tensor, extra: [usize; 2]) -> Result<Tensor> {
        during("transposed convolution", || {
            let [_, _, lines, columns] = four_axes("the images", images)?;
            let [_, _, height, width] = four_axes("the filters", filters)?;
            if extra[0] >= self.stride[0] || extra[1] >= self.stride[1] {
                return Err(invalid!("the extra size is {extra:?}, and must be below the stride, {:?}", self.stride));
            }
            let side = |axis: usize| {
                let reach = |len: usize, step: usize| len.saturating_sub(1).saturating_mul(step);
                let windows = reach([lines, columns][axis], self.stride[axis]);
                let padded = windows.saturating_add(reach([height, width][axis], self.dilation[axis]));
                padded.saturating_add(extra[axis] + 1).saturating_sub(self.padding[axis].saturating_mul(2))
            };
            self.input_gradient([side(0), side(1)], filters, images)
        })
    }

    /// The gradient of images of `size`, from the `gradient` of the result. It is also the transposed convolution.
    pub fn input_gradient(&self, size: [usize; 2], filters: &Tensor, gradient: &Tensor) -> Result<Tensor> {
        self.on_tape(Role::Images, [filters, gradient], || self.spread(size, filters, gradient))
    }

    fn spread(&self, size: [usize; 2], filters: &Tensor, gradient: &Tensor) -> Result<Tensor> {
        during("conv2d's input gradient", || {
            let (filter_shape, [count, ..]) =
                (four_axes("the filters", filters)?, four_axes("the gradients", gradient)?);
            let channels = filter_shape[1].saturating_mul(self.groups);
            let (shape, mut walks) = self.geometry([count, channels, size[0], size[1]], filter_shape)?;
            check_fits("the gradient", gradient, &shape, filters)?;
            if count == 0 {
                return Tensor::zeros([count, channels, size[0], size[1]], filters.dtype(), filters.device());
            }
            if depthwise::suits([[count, channels, size[0], size[1]], filter_shape, shape]) {
                return depthwise::input_gradient(size, filters, gradient, walks);
            }
            let filters = spread_where_strided(filters, &mut walks)?;
            let [[down, run_down], [across, run_across]] = [0, 1].map(|axis| walks[axis].reversed(size[axis]));
            let runs = [run_down.windows, run_across.windows];
            let by_run = in_working_dtype([gradient, &filters], |gradient, filters| {
                in_short_launches(gradient, filters, &shape, |gradient| {
                    let each = filter_shape[1] * runs[0] * runs[1];
                    let windows = Windows::of(gradient, [down, across], self.groups, each)?;
                    windows.times(&filters.transpose(0, 1)?, [run_down, run_across])
                })
            })?;
            let by_run = by_run.permute(CHANNELS_LAST)?.reshape([
                count,
                down.windows,
                across.windows,
                channels,
                runs[0],
                runs[1],
            ])?;
            let whole = [count, down.windows * runs[0], across.windows * runs[1], channels];
            let images = by_run.permute([0, 1, 4, 2, 5, 3])?.reshape(whole)?.permute([0, 3, 1, 2])?;
            images.slice(2, ..size[0])?.slice(3, ..size[1])
        })
    }

    /// The gradient of filters with this `window`, from the `gradient` of the result. The bias's is `gradient.sum([0, 2, 3])`.
    pub fn filter_gradient(&self, images: &Tensor, window: [usize; 2], gradient: &Tensor) -> Result<Tensor> {
        self.on_tape(Role::Filters, [images, gradient], || self.correlate(images, window, gradient))
    }

    fn correlate(&self, images: &Tensor, window: [usize; 2], gradient: &Tensor) -> Result<Tensor> {
        during("conv2d's filter gradient", || {
            let (image_shape, [_, outputs, ..]) =
                (four_axes("the images", images)?, four_axes("the gradients", gradient)?);
            let filter_shape = [outputs, image_shape[1] / self.groups.max(1), window[0], window[1]];
            let (shape @ [count, ..], walks) = self.geometry(image_shape, filter_shape)?;
            check_fits("the gradient", gradient, &shape, images)?;
            if count == 0 {
                return Tensor::zeros(filter_shape, images.dtype(), images.device());
            }
            if depthwise::suits([image_shape, filter_shape, shape]) {
                return depthwise::filter_gradient(images, gradient, walks);
            }
            let each = outputs / self.groups;
            let values = self.groups * each.next_multiple_of(32) * shape[2] * shape[3];
            let most = if images.dtype() == DType::F32 { (MAX_GRADIENT / values).max(1) } else { count };
            let most = most.min(images_per_launch(images, &filter_shape, &shape));
            let part = |first: usize| {
                let [images, gradient] = [images, gradient].map(|all| all.slice(0, first..count.min(first + most)));
                in_working_dtype([&images?, &gradient?], |images, gradient| {
                    Windows::of(images, walks, self.groups, each)?.filter_gradient(gradient)
                })
            };
            let sum = part(0)?;
            (most..count).step_by(most).try_for_each(|first| sum.assign(&sum + part(first)?)).map(|()| sum)
        })
    }
}

/// How many images one launch may take, and stay short of a display's watchdog. It is for a convolution whose filters and
/// result have these shapes, on the device and in the dtype of `like`.
fn images_per_launch(like: &Tensor, filters: &[usize], result: &[usize]) -> usize {
    if like.device().kind() != DeviceKind::Cuda {
        return usize::MAX;
    }
    // A tile has room for 32 filters at least, and gathering takes about as long as multiplying.
    let taps = filters[1..].iter().product::<usize>();
    let instructions = 2.0 * (result[1].max(32) * result[2] * result[3]) as f64 * taps as f64;
    let most = like.device().queue().target().instructions_per_launch(like.dtype());
    ((most / instructions) as usize).max(1)
}

/// Applies `convolve` to [as many](images_per_launch) of the `images` at a time as one launch may take.
fn in_short_launches(
    images: &Tensor,
    filters: &Tensor,
    result_shape: &[usize],
    convolve: impl Fn(&Tensor) -> Result<Tensor>,
) -> Result<Tensor> {
    let count = images.shape()[0];
    let most = images_per_launch(images, filters.shape(), result_shape);
    if count <= most {
        return convolve(images);
    }
    let part = |first: usize| convolve(&images.slice(0, first..count.min(first + most))?)?.permute(CHANNELS_LAST);
    let parts = (0..count).step_by(most).map(part).collect::<Result<Vec<_>>>()?;
    Tensor::concatenate(&parts, 0)?.permute([0, 3, 1, 2])
}

/// Along an axis with both a stride and a dilation, puts zeros between the taps in place of the dilation.
fn spread_where_strided(filters: &Tensor, walks: &mut [Walk; 2]) -> Result<Tensor> {
    let gaps = walks.map(|walk| if walk.step > 1 { walk.dilation } else { 1 });
    if gaps == [1; 2] {
        return Ok(filters.clone());
    }
    for (walk, gap) in walks.iter_mut().zip(gaps) {
        (walk.taps, walk.dilation) = ((walk.taps - 1) * gap as usize + 1, walk.dilation / gap);
    }
    let shape = [filters.shape()[0], filters.shape()[1], walks[0].taps, walks[1].taps];
    let spread = Tensor::zeros(shape, filters.dtype(), filters.device())?;
    spread.slice_step(2, .., gaps[0])?.slice_step(3, .., gaps[1])?.assign(filters).map(|()| spread)
}
