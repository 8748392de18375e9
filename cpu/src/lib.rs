//! GPU arrays whose every kernel is Rust. They need the NVIDIA driver and nothing else, and run without one too.
//!
//! ```
//! use ironwarp::{Device, Tensor};
//!
//! let device = Device::best();
//! let x = Tensor::from_slice(&[0.0f32, 1.0, 2.0, 3.0], [2, 2], &device)?;
//! // Operators build an expression, and `eval` runs it as one kernel.
//! let y = ((&x * &x + 1.0) * (-&x).exp()).eval()?;
//! let z = y.matmul(&x.t())?;
//! assert_eq!(z.shape(), [2, 2]);
//! assert_eq!(x.matmul(&x)?.to_vec::<f32>()?, [2.0, 3.0, 6.0, 11.0]);
//! # Ok::<(), ironwarp::Error>(())
//! ```

#[cfg(feature = "cli")]
extern crate self as ironwarp;

mod backend;
#[cfg(feature = "cli")]
#[doc(hidden)]
pub mod cli;
mod device;
pub mod driver;
mod error;
mod factor;
#[cfg(feature = "fft")]
pub mod fft;
pub mod grad;
mod graph;
pub mod hooks;
pub mod image;
pub mod io;
mod kernel;
#[cfg(feature = "linalg")]
pub mod linalg;
mod model;
pub mod nn;
mod plan;
mod progress;
pub mod random;
mod room;
pub mod sparse;
pub mod stats;
mod stream;
mod tensor;

/// The version of `cust` that [`Tensor::from_cust`] and [`Tensor::as_cust`] work with.
#[doc(no_inline)]
pub use backend::cuda::cust;
pub use device::{Device, DeviceKind};
pub use error::{Argument, Error, ErrorKind, Result};
pub use graph::Graph;
pub use half::{bf16, f16};
pub use ironwarp_gpu::math::{DType, DTypeKind, Norm};
pub use kernel::{Call, Dims, In, InOut, Launch, Module, Occupancy, Out};
pub use model::{Model, Visitor};
pub use num_complex::Complex;
pub use plan::Tier;
pub use plan::layout::MAX_DIMS;
pub use plan::matmul::Precision;
pub use stream::{Event, Stream};
#[doc(hidden)]
pub use tensor::deferral;
pub use tensor::ordering::{Bins, Distinct, Extreme, Histogram, QuantileMethod, Side, Unique};
pub use tensor::pad::Padding;
pub use tensor::{Axes, Element, Expr, Function, Index, Number, Pinned, Position, Tensor, result_type};
