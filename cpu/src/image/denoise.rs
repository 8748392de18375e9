//! Denoising of grey and colour images, in f32.

use ironwarp_gpu::kernels::image::denoise::{BLOCK_ROWS, Denoising, MAX_PATCH, SLACK};
use ironwarp_gpu::math::Divisor;

use super::sides;
use super::taps::{Edge, resampled};
use crate::backend::operations::Denoise;
use crate::backend::recording;
use crate::error::invalid;
use crate::stats::named;
use crate::tensor::Operands;
use crate::{DType, Result, Tensor, progress, room};

/// How far a search may reach.
const MAX_SEARCH: usize = 100;
/// Roughly what comparing two patches takes, for each channel and each pixel of half a side.
const INSTRUCTIONS_PER_COMPARISON: f64 = 60.0;
/// The values that the noise is estimated from.
const SAMPLES: usize = 1 << 20;

/// How [`nl_means`] weighs pixels.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct NlMeansOptions {
    /// The noise's standard deviation, in the image's own units. By default it is the [`noise_level`].
    pub sigma: Option<f64>,
    /// scikit-image's `h`, as a multiple of sigma. More gives a smoother image. The default is 0.75.
    pub strength: f64,
    /// The side of the patches that are compared: odd, and at most 15. The default is 5.
    pub patch_size: usize,
    /// How many pixels the search reaches to each side: at most 100. The default is 6.
    pub search: usize,
}

impl Default for NlMeansOptions {
    fn default() -> Self {
        Self { sigma: None, strength: 0.75, patch_size: 5, search: 6 }
    }
}

impl NlMeansOptions {
    /// The defaults for [`nl_means_3d`](super::nl_means_3d): patches with a side of 3, and a search of 3.
    pub fn for_volumes() -> Self {
        Self { patch_size: 3, search: 3, ..Self::default() }
    }

    pub(super) fn check(&self) -> Result<()> {
        let patch_size = self.patch_size;
        if patch_size.is_multiple_of(2) || patch_size / 2 > MAX_PATCH as usize {
            return Err(invalid!("the patch size must be odd and at most {}, not {patch_size}", 2 * MAX_PATCH + 1));
        }
        check_positive("the strength", self.strength)
    }

    /// For patches of so many `values`: the sum of squared differences that noise alone gives, and the factor that turns the
    /// excess over that into a weight's exponent. It is `None` if the image has no noise.
    pub(super) fn weighting(&self, image: &Tensor, values: usize) -> Result<Option<[f64; 2]>> {
        if self.sigma.is_none() {
            recording::refuse_decisions().map_err(|error| error.during("without a sigma"))?;
        }
        let sigma = self.sigma.map_or_else(|| noise_level(image), Ok)?;
        if sigma == 0.0 {
            return Ok(None);
        }
        check_positive("sigma", sigma)?;
        let squares = values as f64 * sigma * sigma;
        Ok(Some([2.0 * squares, 1.0 / (squares * self.strength * self.strength)]))
    }
}

pub(super) fn finite_f32(image: &Tensor) -> Result<Tensor> {
    let image = image.to_dtype(DType::F32)?;
    if image.is_finite().all(..)?.item()? == 0.0 {
        return Err(invalid!("the image has a value that is NaN or infinite"));
    }
    Ok(image)
}

/// The image as f32 planes, one for each channel.
fn planes(image: &Tensor) -> Result<Tensor> {
    let shape @ [.., channels] = sides(image)?;
    if channels != 1 && channels != 3 {
        return Err(invalid!("it takes one channel or three, on the last axis, and the image has shape {shape:?}"));
    }
    room::check_room(&format!("denoising an image of shape {shape:?}"), 16.0 * image.len() as f64, image.device())?;
    finite_f32(image)?.reshape(shape)?.permute([2, 0, 1])
}

fn check_positive(name: &str, value: f64) -> Result<()> {
    if value > 0.0 && value.is_finite() { Ok(()) } else { Err(invalid!("{name} must be above 0, not {value}")) }
}

/// The standard deviation of white noise in the image, from the median size of its second differences along both axes. Regions
/// that are flat, as where the sensor was saturated, are left out. Noise that JPEG has smeared seems weaker than it is.
pub fn noise_level(image: &Tensor) -> Result<f64> {
    named("noise_level", || {
        let [height, width, _] = sides(image)?;
        if height.min(width) < 3 {
            return Err(invalid!("it takes at least 3 × 3 pixels, not {height} × {width}"));
        }
        // An odd step does not fall in with the blocks of a JPEG.
        let step = (image.len() / SAMPLES).isqrt() as isize | 1;
        let shifted = |down, right| {
            image.slice_step(0, down..height - 2 + down, step)?.slice_step(1, right..width - 2 + right, step)
        };
        let along = |down| {
            Ok::<_, crate::Error>(shifted(down, 0)?.cast(DType::F64) + shifted(down, 2)? - shifted(down, 1)? * 2.0)
        };
        let mut sizes = (along(0)? + along(2)? - along(1)? * 2.0).abs().eval()?.to_vec::<f64>()?;
        sizes.retain(|&size| size > 0.0);
        let middle = sizes.len() / 2;
        // The weights have a length of 6, and half of all normal values lie within 0.6745.
        Ok(if sizes.is_empty() {
            0.0
        } else {
            *sizes.select_nth_unstable_by(middle, f64::total_cmp).1 / 6.0 / 0.674_489_75
        })
    })
}

/// Replaces each pixel by a mean of those nearby, weighted by how alike the patches around them are. The result is f32.
///
/// A weight is exp(−max(d² − 2σ², 0) / h²), where d² is the mean squared difference of two patches.
pub fn nl_means(image: &Tensor, options: &NlMeansOptions) -> Result<Tensor> {
    named("nl_means", || {
        let planes = planes(image)?;
        options.check()?;
        let Some([noise, scale]) = options.weighting(image, planes.shape()[0] * options.patch_size.pow(2))? else {
            return image.to_dtype(DType::F32)?.copy();
        };
        averaged(&planes, [options.patch_size / 2, options.search], [noise, scale, 0.0])?.reshape(image.shape())
    })
}

/// Replaces each pixel by a mean of those within three `sigma_space`, weighted by normal curves of their distance and of the
/// Euclidean distance of their colours. The result is f32.
pub fn bilateral(image: &Tensor, sigma_colour: f64, sigma_space: f64) -> Result<Tensor> {
    named("bilateral", || {
        check_positive("the sigma of colours", sigma_colour)
            .and_then(|()| check_positive("the sigma of space", sigma_space))?;
        let weights = [0.0, 0.5 / sigma_colour.powi(2), 0.5 / sigma_space.powi(2)];
        averaged(&planes(image)?, [0, (3.0 * sigma_space).ceil() as usize], weights)?.reshape(image.shape())
    })
}

/// The last argument is as the fields of [`Denoising`].
fn averaged(planes: &Tensor, [patch, search]: [usize; 2], [noise, scale, falloff]: [f64; 3]) -> Result<Tensor> {
    if search > MAX_SEARCH {
        return Err(invalid!("the search would reach {search} pixels to each side, and the limit is {MAX_SEARCH}"));
    }
    let ([channels, height, width], margin) = ([0, 1, 2].map(|axis| planes.shape()[axis]), patch + search);
    let padded = (1..3).try_fold(planes.clone(), |planes, axis| {
        let count = planes.shape()[axis] + 2 * margin + SLACK[axis - 1];
        resampled(&planes, axis, [count, 1], Edge::Mirror, &|place, _| (place as i64 - margin as i64, 1.0))
    })?;
    let (device, result) =
        (planes.device(), Tensor::row_major(&[height, width, channels], DType::F32, planes.device())?);
    let instructions = INSTRUCTIONS_PER_COMPARISON * (channels * (patch + 1)) as f64;
    let comparisons = (progress::instructions_per_piece(device, DType::F32) / instructions) as usize;
    let band = comparisons.div_ceil(width * (2 * search + 1).pow(2)).next_multiple_of(BLOCK_ROWS as usize);
    let [noise, scale, falloff] = [noise, scale, falloff].map(|value| (value as f32).min(f32::MAX));
    for top in (0..height).step_by(band) {
        let input = padded.slice(1, top..)?;
        let output = result.slice(0, top..)?;
        let mut operands = Operands::default();
        let work = Denoising {
            input: operands.read(&input).address,
            pitch: padded.strides()[1] as u64,
            plane: padded.strides()[0] as u64,
            output: operands.write(&output).address,
            height: band.min(height - top) as u32,
            width: width as u32,
            patch: patch as u32,
            search: search as u32,
            noise,
            scale,
            falloff,
            across: Divisor::new(1),
        };
        // SAFETY: the input has its margins and its slack, and the result is new.
        unsafe { operands.run(device, &Denoise { work, channels }) }?;
        progress::report("denoising", (top + work.height as usize) as f64 / height as f64, device)?;
    }
    Ok(result)
}
