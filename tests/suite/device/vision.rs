//! The HOG descriptor, shifts of a batch, and the denoising of volumes. `tests/python/test_image.py` has HOG's whole definition.

use ironwarp::image::{self, NlMeansOptions};
use ironwarp::random::Generator;
use ironwarp::{DType, Device, Graph, Tensor};

use super::statistics::assert_close;
use crate::support::*;
use crate::{DeviceTests, Result};

pub const TESTS: DeviceTests = named![
    a_ramp_votes_for_the_bins_beside_its_direction,
    images_are_shifted_each_by_its_offset,
    random_shifts_cover_their_reach,
    volumes_are_denoised_by_the_definition,
    large_volumes_are_denoised_in_slabs,
];

fn a_ramp_votes_for_the_bins_beside_its_direction(device: &Device) -> Result {
    // With four bins, 45° apart. The third direction lies between the last bin and the first.
    let cases = [(90.0, [0.0, 0.0, 1.0, 0.0]), (-135.0, [0.0, 1.0, 0.0, 0.0]), (175.5, [0.9, 0.0, 0.0, 0.1])];
    for (degrees, shares) in cases {
        let (down, right) = f64::to_radians(degrees).sin_cos();
        let ramp = |pixel: usize| 10.0 * (down * (pixel / 7) as f64 + right * (pixel % 7) as f64);
        // The first channel has a weaker gradient, which must not count.
        let pixels = Vec::from_iter((0..49).flat_map(|pixel| [pixel as f64, ramp(pixel)]));
        let found = image::hog(&upload(&pixels, &[7, 7, 2], DType::F64, device)?, 4, 2)?;
        assert_eq!(found.shape(), [7, 7, 4]);
        let unit = |votes: [f64; 4]| votes.map(|vote| vote / (votes.iter().map(|x| x * x).sum::<f64>() + 1e-4).sqrt());
        let expected = unit(unit(shares.map(|share| 10.0 * share)).map(|share| share.min(0.2)));
        assert_close(&download(&found.at([3, 3])?)?, &expected, [1e-12, 1.0], &format!("{degrees}°"));
    }
    let flat = Tensor::ones([1, 3], DType::U8, device)?;
    assert_eq!(image::hog(&flat, 2, 0)?.to_vec::<f32>()?, [0.0; 6]);
    assert_error(image::hog(&flat, 1, 2), "from 2 to 360 bins, not 1");
    assert_error(image::hog(&flat, 9, 1001), "the limit is 1000");
    Ok(())
}

fn images_are_shifted_each_by_its_offset(device: &Device) -> Result {
    let offsets = [[0, 0], [1, -2], [-2, 3], [3, 0], [0, i64::MIN]];
    let moves = Tensor::from_slice(offsets.as_flattened(), [5, 2], device)?;
    for (shape, channels) in [(&[5, 3, 4][..], 1), (&[5, 3, 4, 2], 2)] {
        let images = (counting(shape, device)? + 1).cast(DType::U8).eval()?;
        let pixel = |index: i64| {
            let (image, row, col) = (index / channels / 12, index / channels / 4 % 3, index / channels % 4);
            let [down, right] = offsets[image as usize];
            let is_inside = (0..3).contains(&(row - down)) && (0..4).contains(&col.saturating_sub(right));
            if is_inside { (index + 1 - (4 * down + right) * channels) as u8 } else { 0 }
        };
        let shifted = image::shift(&images, &moves)?;
        assert_eq!((shifted.shape(), shifted.to_vec::<u8>()?), (shape, (0..60 * channels).map(pixel).collect()));
    }
    let images = Tensor::ones([5, 3, 4], DType::Bool, device)?;
    assert_eq!(image::shift(&images, &moves)?.dtype(), DType::Bool);
    assert_error(image::shift(&images, &moves.t()), "5 images need offsets of shape [5, 2], not [2, 5]");
    assert_error(image::shift(&images, &moves.to_dtype(DType::F32)?), "must be integers");
    assert_error(image::shift(&images.select(0, 0)?, &moves), "a batch has the shape");
    Ok(())
}

fn random_shifts_cover_their_reach(device: &Device) -> Result {
    let (dots, random) = (Tensor::zeros([180, 5, 5], DType::F32, device)?, Generator::new(1, device)?);
    dots.select(1, 2)?.select(1, 2)?.assign(1)?;
    let (graph, shifted) = Graph::record(device, || image::random_shift(&dots, 1, &random))?;
    let counts = download(&shifted.sum(0)?)?;
    let is_within = |place: usize| (1..4).contains(&(place / 5)) && (1..4).contains(&(place % 5));
    let fits =
        |(place, count): (usize, &f64)| if is_within(place) { (8.0..35.0).contains(count) } else { *count == 0.0 };
    assert!(counts.iter().enumerate().all(fits) && counts.iter().sum::<f64>() == 180.0, "{counts:?}");
    graph.replay()?;
    assert_ne!(download(&shifted.sum(0)?)?, counts);
    Ok(())
}

fn settings(sigma: f64, patch_size: usize, search: usize) -> NlMeansOptions {
    let mut options = NlMeansOptions::for_volumes();
    (options.sigma, options.patch_size, options.search) = (Some(sigma), patch_size, search);
    options
}

/// The offsets of up to `reach` along each axis.
fn cube(reach: isize) -> Vec<[isize; 3]> {
    let line = || -reach..=reach;
    line().flat_map(|z| line().flat_map(move |y| line().map(move |x| [z, y, x]))).collect()
}

/// One voxel of the result, by the definition. The volume is mirrored at its faces.
fn averaged(values: &[f64], shape: [usize; 3], voxel: usize, options: &NlMeansOptions) -> f64 {
    let place = [voxel / shape[2] / shape[1], voxel / shape[2] % shape[1], voxel % shape[2]];
    let at = |a: [isize; 3], b: [isize; 3]| {
        let [z, y, x] = [0, 1, 2].map(|axis| {
            let (mut index, last) = (place[axis] as isize + a[axis] + b[axis], shape[axis] as isize - 1);
            while last > 0 && !(0..=last).contains(&index) {
                index = if index < 0 { -index } else { 2 * last - index };
            }
            index.clamp(0, last) as usize
        });
        values[(z * shape[1] + y) * shape[2] + x]
    };
    let (sigma, patch) = (options.sigma.unwrap(), cube(options.patch_size as isize / 2));
    let (mut sum, mut total) = (0.0, 0.0);
    for other in cube(options.search as isize) {
        let squares: f64 = patch.iter().map(|&step| (at([0; 3], step) - at(other, step)).powi(2)).sum();
        let excess = (squares / patch.len() as f64 - 2.0 * sigma * sigma).max(0.0);
        let weight = (-excess / (options.strength * sigma).powi(2)).exp();
        sum += weight * at(other, [0; 3]);
        total += weight;
    }
    sum / total
}

fn volumes_are_denoised_by_the_definition(device: &Device) -> Result {
    let cases = [([3, 4, 5], 3, 1), ([1, 2, 3], 1, 0), ([6, 5, 7], 5, 2), ([2, 1, 3], 15, 1)];
    for &(shape, patch_size, search) in &cases[..scaled(device, [2, 4, 4])] {
        let values = Random::new(1).values(shape.iter().product(), DType::F32);
        let options = settings(0.5, patch_size, search);
        let found = image::nl_means_3d(&upload(&values, &shape, DType::F32, device)?, &options)?;
        let expected = Vec::from_iter((0..values.len()).map(|voxel| averaged(&values, shape, voxel, &options)));
        assert_close(&download(&found)?, &expected, [3e-6, 1.0], &format!("{shape:?}"));
    }
    let volume = counting(&[2, 2, 2], device)?;
    assert_error(image::nl_means_3d(&volume, &settings(1.0, 3, 16)), "the limit is 15");
    assert_error(image::nl_means_3d(&volume, &settings(1.0, 2, 1)), "must be odd");
    assert_error(image::nl_means_3d(&volume.select(0, 0)?, &settings(1.0, 3, 1)), "[depth, height, width], not [2, 2]");
    assert_error(image::nl_means_3d(&(1 / volume).eval()?, &settings(1.0, 3, 1)), "NaN or infinite");
    Ok(())
}

fn large_volumes_are_denoised_in_slabs(device: &Device) -> Result {
    let Some(shape) = scaled(device, [None, Some([5, 300, 300]), Some([30, 1000, 1000])]) else {
        skip!("it is too large for the emulator");
    };
    let (volume, options) = (Generator::new(2, device)?.normal(shape, DType::F32)?, settings(1.0, 3, 1));
    let (values, found) = (download(&volume)?, download(&image::nl_means_3d(&volume, &options)?)?);
    for voxel in (0..values.len()).step_by(values.len() / 997) {
        assert_close(&[found[voxel]], &[averaged(&values, shape, voxel, &options)], [3e-6, 1.0], "a voxel");
    }
    Ok(())
}
