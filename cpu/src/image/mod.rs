//! Filters, resizing, denoising, shifts and the HOG descriptor.
//!
//! An image has the shape `[height, width]` or `[height, width, channels]`, and any real dtype. Values keep their scale, so u8 gives
//! results from 0 to 255. Results are f64 for f64 and f32 for all else, unless a function says otherwise.
//!
//! ```
//! use ironwarp::{Device, Tensor, image};
//!
//! let x = Tensor::from_slice(&[0u8, 4, 8, 4], [1, 4], &Device::best())?;
//! assert_eq!(image::filter(&x, &[1.0], &[0.25, 0.5, 0.25])?.to_vec::<f32>()?, [1.0, 4.0, 6.0, 5.0]);
//! # Ok::<(), ironwarp::Error>(())
//! ```

mod denoise;
mod filters;
mod hog;
mod shift;
mod taps;
mod volume;

pub use self::denoise::{NlMeansOptions, bilateral, nl_means, noise_level};
pub use self::filters::{filter, gaussian, integral, pyramid, pyramid_down, pyramid_up, resize};
pub use self::hog::hog;
pub use self::shift::{random_shift, shift};
pub use self::volume::nl_means_3d;
use crate::error::invalid;
use crate::stats::check_real;
#[cfg(feature = "formats")]
use crate::{Device, io::Picture};
use crate::{Result, Tensor};

/// The longest side of an image.
const MAX_SIDE: usize = 1 << 24;

/// The height, the width and the channels of an image of real numbers.
fn sides(image: &Tensor) -> Result<[usize; 3]> {
    check_real(image)?;
    match *image.shape() {
        [height @ 1..=MAX_SIDE, width @ 1..=MAX_SIDE] => Ok([height, width, 1]),
        [height @ 1..=MAX_SIDE, width @ 1..=MAX_SIDE, channels @ (1..)] => Ok([height, width, channels]),
        _ => Err(invalid!(
            "an image has the shape [height, width] or [height, width, channels], with sides from 1 to 2²⁴, not {:?}",
            image.shape()
        )),
    }
}

/// Reads a PNG or JPEG file, as [`Picture::load`] does, and gives its pixels.
#[cfg(feature = "formats")]
pub fn load(path: impl AsRef<std::path::Path>, device: &Device) -> Result<Tensor> {
    Picture::load(path, device).map(|picture| picture.pixels)
}

/// Writes a PNG or JPEG file, as the name ends. Values are rounded, and clipped to run from 0 to 255, or for u16 and u32
/// to 65,535.
#[cfg(feature = "formats")]
pub fn save(path: impl AsRef<std::path::Path>, image: &Tensor) -> Result<()> {
    Picture::new(image.clone()).save(path)
}
