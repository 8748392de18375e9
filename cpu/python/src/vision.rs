//! The HOG descriptor, shifts of a batch of images, and the denoising of volumes.

use ironwarp::image;
use pyo3::prelude::*;

use crate::random::Generator;
use crate::tensor::{Tensor, make};

#[pyfunction]
pub fn hog(py: Python, x: &Tensor, bins: usize, radius: usize) -> PyResult<Tensor> {
    make(py, || image::hog(&x.0, bins, radius))
}

#[pyfunction]
pub fn shift(py: Python, x: &Tensor, offsets: &Tensor) -> PyResult<Tensor> {
    make(py, || image::shift(&x.0, &offsets.0))
}

#[pyfunction]
pub fn random_shift(py: Python, x: &Tensor, reach: usize, random: &Generator) -> PyResult<Tensor> {
    make(py, || image::random_shift(&x.0, reach, &random.0))
}

pub fn nl_means_options(sigma: Option<f64>, strength: f64, patch_size: usize, search: usize) -> image::NlMeansOptions {
    let mut options = image::NlMeansOptions::default();
    options.sigma = sigma;
    options.strength = strength;
    options.patch_size = patch_size;
    options.search = search;
    options
}

#[pyfunction]
pub fn nl_means_3d(
    py: Python,
    x: &Tensor,
    sigma: Option<f64>,
    strength: f64,
    patch_size: usize,
    search: usize,
) -> PyResult<Tensor> {
    let options = nl_means_options(sigma, strength, patch_size, search);
    make(py, || image::nl_means_3d(&x.0, &options))
}
