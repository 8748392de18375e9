//! Filters, resizing and denoising, against their definitions in f64; and PNG and JPEG files.

use std::fs;

use ironwarp::image::{self, NlMeansOptions};
use ironwarp::random::Generator;
use ironwarp::{DType, Device, Tensor};

use super::statistics::assert_close;
use crate::support::*;
use crate::{DeviceTests, Result};

pub const TESTS: DeviceTests = named![
    filters_reflect_at_the_edges,
    resizing_interpolates_between_centres,
    pyramids_halve_down_to_a_pixel,
    integral_images_are_exact,
    denoising_follows_its_definition,
    large_images_are_denoised_in_bands,
    the_noise_is_measured_and_taken_out,
    pictures_are_saved_and_loaded,
    bad_images_and_settings_are_errors,
];

struct Plain {
    shape: [usize; 3],
    values: Vec<f64>,
}

impl Plain {
    fn random(shape: [usize; 3], seed: u64) -> Self {
        Self { shape, values: Random::new(seed).values(shape.iter().product(), DType::F32) }
    }

    /// Past an edge it turns back, with or without the edge's own pixel.
    fn at(&self, place: [isize; 2], channel: usize, repeats: bool) -> f64 {
        let [row, col] = [0, 1].map(|axis| {
            let (mut index, last, extra) = (place[axis], self.shape[axis] as isize - 1, isize::from(repeats));
            while last > 0 && !(0..=last).contains(&index) {
                index = if index < 0 { -index - extra } else { 2 * last + extra - index };
            }
            index.clamp(0, last) as usize
        });
        self.values[(row * self.shape[1] + col) * self.shape[2] + channel]
    }

    fn map(&self, value: impl Fn([isize; 2], usize) -> f64) -> Vec<f64> {
        let [_, width, channels] = self.shape;
        (0..self.values.len())
            .map(|i| value([i / channels / width, i / channels % width].map(|x| x as isize), i % channels))
            .collect()
    }

    /// `exponent` is of two patches' mean squared difference, and of the shift's squared length.
    fn averaged(&self, [patch, search]: [isize; 2], exponent: impl Fn(f64, f64) -> f64) -> Vec<f64> {
        let around = |reach: isize, [y, x]: [isize; 2]| {
            (y - reach..=y + reach).flat_map(move |y| (x - reach..=x + reach).map(move |x| [y, x]))
        };
        self.map(|own @ [y, x], channel| {
            let terms = around(search, [0, 0]).map(|[dy, dx]| {
                let square =
                    |[y, x]: [isize; 2], c| (self.at([y, x], c, false) - self.at([y + dy, x + dx], c, false)).powi(2);
                let squares: f64 =
                    around(patch, own).flat_map(|place| (0..self.shape[2]).map(move |c| square(place, c))).sum();
                let mean = squares / ((2 * patch + 1).pow(2) as usize * self.shape[2]) as f64;
                ((-exponent(mean, (dy * dy + dx * dx) as f64)).exp(), self.at([y + dy, x + dx], channel, false))
            });
            let [sum, weights] =
                terms.fold([0.0; 2], |[sum, weights], (weight, value)| [sum + weight * value, weights + weight]);
            sum / weights
        })
    }
}

fn filters_reflect_at_the_edges(device: &Device) -> Result {
    let (vertical, horizontal) = ([0.5, -1.0, 2.0, 0.25], [1.0, 2.0, 3.0, 4.0, 5.0, 6.0, 7.0]);
    for (shape, dtype) in [([9, 31, 3], DType::F32), ([1, 2, 1], DType::F64), ([40, 11, 1], DType::F64)] {
        let plain = Plain::random(shape, 1);
        let expected = plain.map(|[y, x], channel| {
            let taps = (-2..).zip(vertical).flat_map(|down| (-3..).zip(horizontal).map(move |right| (down, right)));
            taps.map(|((dy, a), (dx, b))| a * b * plain.at([y + dy, x + dx], channel, true)).sum()
        });
        let got =
            image::filter(&upload(&plain.values, &shape, dtype, device)?.to_column_major()?, &vertical, &horizontal)?;
        assert_eq!((got.shape(), got.dtype()), (&shape[..], dtype));
        assert_close(&download(&got)?, &expected, [epsilon(dtype), 100.0], "filter");
    }
    let dot = Tensor::zeros([9, 9], DType::U8, device)?;
    dot.at([4, 4])?.assign(1)?;
    let total: f64 = (-4..=4).map(|x| (-0.5 * f64::from(x * x)).exp()).sum();
    let bell = (0..81i32).map(|i| (-0.5 * f64::from((i / 9 - 4).pow(2) + (i % 9 - 4).pow(2))).exp() / total.powi(2));
    assert_close(&download(&image::gaussian(&dot, 1.0)?)?, &Vec::from_iter(bell), [1e-6, 0.0], "gaussian");
    Ok(())
}

fn resizing_interpolates_between_centres(device: &Device) -> Result {
    let x = upload(&[0.0, 4.0, 8.0, 12.0], &[2, 2], DType::F64, device)?;
    let expected = [[3.0, 3.0, 5.0, 5.0], [3.0, 3.0, 5.0, 5.0], [7.0, 7.0, 9.0, 9.0], [7.0, 7.0, 9.0, 9.0]];
    assert_same(&download(&image::resize(&x, [4, 4])?)?, expected.as_flattened(), "doubled");
    // Away from the edges, a ramp stays a ramp, blurred or not.
    let third = image::resize(&counting(&[1, 60], device)?, [1, 20])?.slice(1, 2..18)?;
    assert_close(&download(&third)?, &Vec::from_iter((2..18).map(|x| f64::from(3 * x + 1))), [1e-6, 0.0], "shrunk");
    Ok(())
}

fn pyramids_halve_down_to_a_pixel(device: &Device) -> Result {
    let levels = image::pyramid(&Tensor::full([5, 12, 2], 7, DType::U8, device)?, 9)?;
    assert_eq!(
        Vec::from_iter(levels.iter().map(|level| &level.shape()[..2])),
        [[5, 12], [3, 6], [2, 3], [1, 2], [1, 1]]
    );
    assert_close(&download(&image::pyramid_up(&levels[2])?)?, &[7.0; 48], [1e-6, 0.0], "flat");
    let halved = image::pyramid_down(&counting(&[1, 20], device)?)?.slice(1, 2..8)?;
    assert_close(&download(&halved)?, &[4.5, 6.5, 8.5, 10.5, 12.5, 14.5], [1e-6, 0.0], "ramp");
    Ok(())
}

fn integral_images_are_exact(device: &Device) -> Result {
    let sums = image::integral(&Tensor::from_slice(&[200u8, 100, 1, 255, 0, 3], [2, 3], device)?)?;
    assert_eq!(sums.to_vec::<i64>()?, [200, 300, 301, 455, 555, 559]);
    let sums = image::integral(&Tensor::from_slice(&[1e8f32, 1.0], [1, 2], device)?)?;
    assert_eq!(sums.to_vec::<f64>()?, [1e8, 1e8 + 1.0]);
    Ok(())
}

fn settings(sigma: f64, patch_size: usize, search: usize) -> NlMeansOptions {
    let mut options = NlMeansOptions::default();
    (options.sigma, options.patch_size, options.search) = (Some(sigma), patch_size, search);
    options
}

fn denoising_follows_its_definition(device: &Device) -> Result {
    for (shape, patch, search) in [([67, 33, 1], 1, 1), ([10, 30, 3], 2, 2), ([3, 19, 1], 7, 1), ([1, 1, 3], 0, 3)] {
        let (plain, sigma) = (Plain::random(shape, 2), 0.5);
        let x = upload(&plain.values, &shape, DType::F32, device)?;
        let got = image::nl_means(&x, &settings(sigma, 2 * patch + 1, search))?;
        let exponent = |mean: f64, _| (mean - 2.0 * sigma * sigma).max(0.0) / (0.75 * sigma).powi(2);
        assert_close(
            &download(&got)?,
            &plain.averaged([patch as isize, search as isize], exponent),
            [3e-6, 1.0],
            "nl_means",
        );
        let exponent = |mean: f64, length: f64| mean * shape[2] as f64 / (2.0 * 0.8 * 0.8) + length / (2.0 * 0.6 * 0.6);
        assert_close(
            &download(&image::bilateral(&x, 0.8, 0.6)?)?,
            &plain.averaged([0, 2], exponent),
            [3e-6, 1.0],
            "bilateral",
        );
    }
    Ok(())
}

/// Each band's pixels must be those that its own rows, and the margin, give alone.
fn large_images_are_denoised_in_bands(device: &Device) -> Result {
    let Some([height, width, search]) = scaled(device, [None, Some([80, 2600, 20]), Some([1400, 4000, 20])]) else {
        skip!("it is too large for the emulator");
    };
    let (x, options) = (Generator::new(3, device)?.normal([height, width], DType::F32)?, settings(1.0, 3, search));
    let (whole, cols) = (image::nl_means(&x, &options)?, 50);
    let strip = image::nl_means(&x.slice(1, ..cols + search + 1)?.to_device(&Device::cpu())?, &options)?;
    assert_same(&download(&whole.slice(1, ..cols)?)?, &download(&strip.slice(1, ..cols)?)?, "the left edge");
    Ok(())
}

fn the_noise_is_measured_and_taken_out(device: &Device) -> Result {
    let side = scaled(device, [24, 96, 96]);
    let clean = counting(&[side, side], device)?.less((side * side / 2) as f64).where_(40.0, 200.0).eval()?;
    let noisy = (Generator::new(4, device)?.normal([side, side], DType::F32)? * 10.0 + &clean).eval()?;
    let level = image::noise_level(&noisy)?;
    assert!((8.5..11.5).contains(&level), "{level}");
    let left = (image::nl_means(&noisy, &NlMeansOptions::default())? - &clean).pow(2).mean(..)?.item()?.sqrt();
    assert!(left < 4.0, "{left}");
    assert_eq!(image::nl_means(&clean, &NlMeansOptions::default())?.equal(&clean).all(..)?.item()?, 1.0);
    Ok(())
}

fn pictures_are_saved_and_loaded(device: &Device) -> Result {
    let folder = tempfile::tempdir()?;
    let reloaded = |name: &str, x: &Tensor| {
        image::save(folder.path().join(name), x).and_then(|()| image::load(folder.path().join(name), device))
    };
    for shape in [&[3, 5][..], &[3, 5, 2], &[3, 5, 3], &[3, 5, 4]] {
        for (dtype, factor) in [(DType::U8, 4), (DType::U32, 1001)] {
            let x = (counting(shape, device)? * factor).cast(dtype).eval()?;
            let back = reloaded("x.PNG", &x)?;
            assert_eq!((back.shape(), back.dtype(), back.equal(&x).all(..)?.item()?), (shape, dtype, 1.0));
        }
    }
    let x = upload(&[-3.0, 0.4, 0.6, 300.0], &[1, 4], DType::F64, device)?;
    assert_eq!(reloaded("x.png", &x)?.to_vec::<u8>()?, [0, 0, 1, 255]);
    for shape in [&[9, 20][..], &[4, 20, 3]] {
        let x = counting(shape, device)?;
        assert!((reloaded("x.jpg", &x)? - x).abs().max(..)?.item()? <= 3.0);
    }
    let noise = (Generator::new(5, device)?.uniform([40, 40], DType::F32)? * 255).eval()?;
    for path in ["cut.png", "cut.jpg"].map(|name| folder.path().join(name)) {
        image::save(&path, &noise)?;
        fs::write(&path, &fs::read(&path)?[..1000])?;
        assert_error(image::load(&path, device), "damaged or cut short");
    }
    assert_error(reloaded("x.jpg", &counting(&[2, 2, 4], device)?), "JPEG cannot hold the picture's alpha channel");
    assert_error(reloaded("x.gif", &x), "must end in .png, .jpg or .jpeg");
    assert_error(reloaded("x.png", &x.sqrt().eval()?), "a pixel is NaN");
    Ok(())
}

fn bad_images_and_settings_are_errors(device: &Device) -> Result {
    let x = counting(&[4, 4], device)?;
    assert_error(image::gaussian(&x.select(0, 0)?, 1.0), "not [4]");
    assert_error(image::gaussian(&x, -1.0), "sigma must be from 0");
    assert_error(image::filter(&x, &[], &[1.0]), "at least one weight");
    assert_error(image::resize(&x, [0, 3]), "the sides must be from 1");
    assert_error(image::nl_means(&x, &settings(1.0, 4, 2)), "must be odd");
    assert_error(image::nl_means(&x, &settings(1.0, 3, 101)), "the limit is 100");
    assert_error(image::nl_means(&x, &settings(-1.0, 3, 2)), "sigma must be above 0");
    assert_error(image::bilateral(&(1 / &x).eval()?, 1.0, 1.0), "NaN or infinite");
    assert_error(image::bilateral(&x.reshape([2, 4, 2])?, 1.0, 1.0), "one channel or three");
    Ok(())
}
