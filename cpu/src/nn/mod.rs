//! Neural networks: layers, losses, optimisers and checkpoints; and restricted Boltzmann machines.
//!
//! A model is a struct of layers that implements [`Model`](crate::Model), and [`grad`](crate::grad) gives its gradients. A plain chain
//! of layers can be a [`Network`], which has its own loop of training:
//!
//! ```
//! use ironwarp::nn::{Batches, Layer, Method, Network, Optimizer};
//! use ironwarp::{DType, Device, Tensor};
//!
//! let device = Device::best();
//! let points = Tensor::from_slice(&[0f32, 0., 0., 1., 1., 0., 1., 1.], [4, 2], &device)?;
//! let labels = Tensor::from_slice(&[0u8, 1, 1, 0], [4], &device)?;
//! let network = Network::new(&[2], &[Layer::Dense(8), Layer::Tanh, Layer::Dense(2)], DType::F32, 1, &device)?;
//! let optimizer = Optimizer::new(Method::adam(0.05), &network.parameters())?;
//! network.train(&points, &labels, &optimizer, Batches::new(4, 1), 100)?;
//! assert_eq!(network.accuracy(&points, &labels)?, 1.0);
//! # Ok::<(), ironwarp::Error>(())
//! ```
//!
//! Images have the shape `[images, channels, lines, columns]`, and any strides. Pairs give the vertical value first.

mod attention;
mod batches;
mod checkpoint;
mod conv;
mod dbm;
mod depthwise;
mod functions;
mod idx;
mod layers;
mod logits;
mod loss;
mod network;
mod norm;
mod optimizer;
mod partition;
mod patches;
mod pool;
mod rbm;
mod rows;
mod standardize;
mod weights;

pub use attention::{Attended, Attention, attention};
pub use batches::Batches;
pub use checkpoint::{restore_checkpoint, save_checkpoint};
pub use conv::Conv2d;
pub use dbm::Dbm;
pub use functions::{gelu, gelu_tanh, maxout, normalize_contrast, silu, upscale};
pub use idx::{load_idx, load_idx_with};
pub use layers::{
    BatchNorm, Convolution, Dropout, Embedding, LayerNorm, Linear, Lstm, Mode, MultiHeadAttention, RmsNorm,
    TransposedConvolution,
};
pub use loss::{CrossEntropy, binary_cross_entropy, cross_entropy, cross_entropy_gradient, mean_squared_error};
pub use network::{Layer, Network, Pass};
pub use norm::ResponseNorm;
pub use optimizer::{Method, Optimizer, clip_gradients};
pub use partition::Estimate;
pub use pool::Pool;
pub use rbm::{Rbm, Units};

use crate::error::invalid;
use crate::plan::conv::Walk;
use crate::{Result, Tensor};

/// Tensors with their names: parameters, or what a checkpoint holds.
pub type Named = Vec<(String, Tensor)>;

/// The most that a side of an image, a window, a stride, a padding or a dilation may be.
const MAX_LENGTH: usize = 1 << 24;
/// The order of an image's axes in memory.
const CHANNELS_LAST: [usize; 4] = [0, 2, 3, 1];

/// Puts the operation's name before an error.
fn during<T>(operation: &str, work: impl FnOnce() -> Result<T>) -> Result<T> {
    work().map_err(|error| error.during(operation))
}

/// The shape of a tensor of images, or of filters.
fn four_axes(what: &str, tensor: &Tensor) -> Result<[usize; 4]> {
    tensor.check_float(what)?;
    tensor.shape().try_into().map_err(|_| invalid!("{what} need four axes, and have shape {:?}", tensor.shape()))
}

/// Checks a tensor that goes with `other`, and so must have its dtype and device.
fn check_fits(what: &str, tensor: &Tensor, shape: &[usize], other: &Tensor) -> Result<()> {
    other.check_device(what, tensor)?;
    other.check_dtype(what, tensor)?;
    if tensor.shape() == shape {
        Ok(())
    } else {
        Err(invalid!("{what} must have shape {shape:?}, not {:?}", tensor.shape()))
    }
}

/// Where windows fit in images of `size`.
fn walks(size: [usize; 2], window: [usize; 2], [stride, padding, dilation]: [[usize; 2]; 3]) -> Result<[Walk; 2]> {
    let lengths =
        [("an image's size", size), ("the window", window), ("the stride", stride), ("the dilation", dilation)];
    for (what, pair, least) in
        lengths.map(|(what, pair)| (what, pair, 1)).into_iter().chain([("the padding", padding, 0)])
    {
        if pair.iter().any(|len| !(least..=MAX_LENGTH).contains(len)) {
            return Err(invalid!("{what} is {pair:?}, and must be from {least} to 2²⁴"));
        }
    }
    let reach = [0, 1].map(|axis| (window[axis] - 1) * dilation[axis] + 1);
    let padded = [0, 1].map(|axis| size[axis] + 2 * padding[axis]);
    if reach[0] > padded[0] || reach[1] > padded[1] {
        return Err(invalid!("a window that spans {reach:?} does not fit in an image of {padded:?}, padding included"));
    }
    Ok([0, 1].map(|axis| Walk {
        windows: (padded[axis] - reach[axis]) / stride[axis] + 1,
        taps: window[axis],
        origin: -(padding[axis] as isize),
        step: stride[axis] as isize,
        dilation: dilation[axis] as isize,
    }))
}

/// The images if they are dense with the channels last, and otherwise such a copy.
fn channels_last(images: &Tensor) -> Result<Tensor> {
    let by_pixel = images.permute(CHANNELS_LAST)?;
    by_pixel.reshape(by_pixel.shape())?.permute([0, 3, 1, 2])
}

/// The shape of `count` examples.
fn batch_of(count: usize, example: &[usize]) -> Vec<usize> {
    [&[count], example].concat()
}

/// Checks that `examples` have the shape of `example` after their first axis, and go with `other`. Returns their number.
fn check_examples(examples: &Tensor, example: &[usize], other: &Tensor) -> Result<usize> {
    let count = examples.shape().first().copied().unwrap_or(1);
    check_fits("the examples", examples, &batch_of(count, example), other).map(|()| count)
}
