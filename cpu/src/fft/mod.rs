//! Discrete Fourier transforms, with NumPy's names and conventions.
//!
//! ```
//! use ironwarp::fft::{self, Scaling};
//! use ironwarp::{Complex, Device, Tensor};
//!
//! let x = Tensor::from_slice(&[1f32, 2.0, 1.0, 0.0], [4], &Device::best())?;
//! let spectrum = fft::rfft(&x, None, -1, Scaling::Backward)?;
//! let expected = [Complex::new(4.0, 0.0), Complex::new(0.0, -2.0), Complex::new(0.0, 0.0)];
//! assert_eq!(spectrum.to_vec::<Complex<f32>>()?, expected);
//! assert_eq!(fft::irfft(&spectrum, None, -1, Scaling::Backward)?.to_vec::<f32>()?, [1.0, 2.0, 1.0, 0.0]);
//! # Ok::<(), ironwarp::Error>(())
//! ```
//!
//! Every length takes O(n log n) steps. The other axes are a stack of independent transforms, and any strides will do.
//!
//! A length `n` that is given cuts the input off, or pads it with zeros. The transforms over several axes take `s`, with a
//! length for each of their `axes`. There −1 stands for the input's own length. Without `axes` they transform the last
//! axes that `s` has lengths for, and without either they transform all.
//!
//! f32, complex64 and the 16-bit floats are transformed in single precision, and all other dtypes in double precision.

mod detours;
mod frequencies;
mod gradient;
mod line;
mod request;
mod tables;

use std::str::FromStr;

pub use self::frequencies::{fftfreq, fftshift, ifftshift, rfftfreq};
use self::request::{Direction, Request};
pub(crate) use self::tables::release_tables;
use crate::error::invalid;
use crate::plan::fft::Form;
use crate::{Error, Position, Result, Tensor};

/// Which of a transform and its inverse is divided by the length. It is NumPy's `norm`.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum Scaling {
    /// The inverse is.
    #[default]
    Backward,
    /// Both are divided by its square root, so that they keep the 2-norm.
    Ortho,
    /// The forward transform is.
    Forward,
}

/// Reads `backward`, `ortho` or `forward`.
impl FromStr for Scaling {
    type Err = Error;

    fn from_str(name: &str) -> Result<Self> {
        match name {
            "backward" => Ok(Self::Backward),
            "ortho" => Ok(Self::Ortho),
            "forward" => Ok(Self::Forward),
            _ => Err(invalid!("`norm` is {name:?}, and must be \"backward\", \"ortho\" or \"forward\"")),
        }
    }
}

const LAST_TWO: Option<&[isize]> = Some(&[-2, -1]);

/// The transform along `axis`: element k is the sum of x\[j\] · exp(−2πi · jk / n).
pub fn fft(x: &Tensor, n: Option<usize>, axis: impl Position, scaling: Scaling) -> Result<Tensor> {
    Request { name: "fft", form: Form::Whole, direction: Direction::Forward, scaling }.along(x, n, axis)
}

/// The inverse of [`fft`].
pub fn ifft(x: &Tensor, n: Option<usize>, axis: impl Position, scaling: Scaling) -> Result<Tensor> {
    Request { name: "ifft", form: Form::Whole, direction: Direction::Inverse, scaling }.along(x, n, axis)
}

/// The first n / 2 + 1 elements of the transform of real numbers. The others would be their conjugates.
pub fn rfft(x: &Tensor, n: Option<usize>, axis: impl Position, scaling: Scaling) -> Result<Tensor> {
    Request { name: "rfft", form: Form::RealToHalf, direction: Direction::Forward, scaling }.along(x, n, axis)
}

/// The inverse of [`rfft`]. `n` is the length of the real result, and is 2 · (m − 1) for m elements unless it is given.
pub fn irfft(x: &Tensor, n: Option<usize>, axis: impl Position, scaling: Scaling) -> Result<Tensor> {
    Request { name: "irfft", form: Form::HalfToReal, direction: Direction::Inverse, scaling }.along(x, n, axis)
}

/// The real transform of a Hermitian signal, of which `x` is the first half. `n` is as for [`irfft`].
pub fn hfft(x: &Tensor, n: Option<usize>, axis: impl Position, scaling: Scaling) -> Result<Tensor> {
    Request { name: "hfft", form: Form::HalfToReal, direction: Direction::Forward, scaling }.along(x, n, axis)
}

/// The inverse of [`hfft`].
pub fn ihfft(x: &Tensor, n: Option<usize>, axis: impl Position, scaling: Scaling) -> Result<Tensor> {
    Request { name: "ihfft", form: Form::RealToHalf, direction: Direction::Inverse, scaling }.along(x, n, axis)
}

/// [`fft`] along each of `axes`.
pub fn fftn(x: &Tensor, s: Option<&[isize]>, axes: Option<&[isize]>, scaling: Scaling) -> Result<Tensor> {
    Request { name: "fftn", form: Form::Whole, direction: Direction::Forward, scaling }.over(x, s, axes)
}

/// The inverse of [`fftn`].
pub fn ifftn(x: &Tensor, s: Option<&[isize]>, axes: Option<&[isize]>, scaling: Scaling) -> Result<Tensor> {
    Request { name: "ifftn", form: Form::Whole, direction: Direction::Inverse, scaling }.over(x, s, axes)
}

/// [`rfft`] along the last of `axes`, and then [`fft`] along the others.
pub fn rfftn(x: &Tensor, s: Option<&[isize]>, axes: Option<&[isize]>, scaling: Scaling) -> Result<Tensor> {
    Request { name: "rfftn", form: Form::RealToHalf, direction: Direction::Forward, scaling }.over(x, s, axes)
}

/// The inverse of [`rfftn`]. `s` has the lengths of the real result, and its last is as `n` is for [`irfft`].
pub fn irfftn(x: &Tensor, s: Option<&[isize]>, axes: Option<&[isize]>, scaling: Scaling) -> Result<Tensor> {
    Request { name: "irfftn", form: Form::HalfToReal, direction: Direction::Inverse, scaling }.over(x, s, axes)
}

/// [`fftn`] over the last two axes.
pub fn fft2(x: &Tensor, s: Option<&[isize]>, scaling: Scaling) -> Result<Tensor> {
    fftn(x, s, LAST_TWO, scaling)
}

/// [`ifftn`] over the last two axes.
pub fn ifft2(x: &Tensor, s: Option<&[isize]>, scaling: Scaling) -> Result<Tensor> {
    ifftn(x, s, LAST_TWO, scaling)
}

/// [`rfftn`] over the last two axes.
pub fn rfft2(x: &Tensor, s: Option<&[isize]>, scaling: Scaling) -> Result<Tensor> {
    rfftn(x, s, LAST_TWO, scaling)
}

/// [`irfftn`] over the last two axes.
pub fn irfft2(x: &Tensor, s: Option<&[isize]>, scaling: Scaling) -> Result<Tensor> {
    irfftn(x, s, LAST_TWO, scaling)
}
