//! Images: weighted sums along an axis, and denoising.

pub mod denoise;
pub mod resample;
