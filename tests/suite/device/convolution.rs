//! Convolution, pooling, response normalisation and the loss, with their gradients.

use ironwarp::nn::{Conv2d, Pool, ResponseNorm, cross_entropy, cross_entropy_gradient};
use ironwarp::{DType, Device, Tensor};

use crate::support::{
    DTYPES, Placement, Random, assert_error, assert_gradient, assert_same, assert_sums, download, epsilon, scaled,
    upload,
};
use crate::{DeviceTests, Result};

pub const TESTS: DeviceTests = named![
    small_convolutions_match_f64,
    wide_convolutions_match_f64,
    depthwise_convolutions_match_f64,
    images_too_large_to_split_match_f64,
    pools_match_f64,
    ties_and_nans_have_one_winner,
    response_norms_match_f64_and_their_differences,
    the_loss_matches_f64_and_its_differences,
    empty_batches_give_empty_results,
    impossible_geometry_and_labels_are_refused,
];

#[derive(Clone, Copy, Debug)]
struct Geometry {
    images: [usize; 4],
    window: [usize; 2],
    stride: [usize; 2],
    padding: [usize; 2],
    dilation: [usize; 2],
}

impl Geometry {
    /// `None` if no window fits.
    fn windows(&self) -> Option<[usize; 2]> {
        let count = |axis: usize| {
            let spare = (self.images[2 + axis] + 2 * self.padding[axis])
                .checked_sub((self.window[axis] - 1) * self.dilation[axis] + 1)?;
            Some(spare / self.stride[axis] + 1)
        };
        Some([count(0)?, count(1)?])
    }

    /// Each meeting of a window and a tap inside one channel of an image: their numbers, and the pixel's.
    fn meetings(&self) -> Vec<[usize; 3]> {
        let windows = self.windows().unwrap();
        let along = |axis: usize| {
            let all = (0..windows[axis]).flat_map(move |w| (0..self.window[axis]).map(move |t| (w, t)));
            all.filter_map(move |(w, t)| {
                let at = (w * self.stride[axis] + t * self.dilation[axis]).checked_sub(self.padding[axis])?;
                (at < self.images[2 + axis]).then_some([w, t, at])
            })
        };
        let widths = [windows[1], self.window[1], self.images[3]];
        along(0).flat_map(|y| along(1).map(move |x| [0, 1, 2].map(|i| y[i] * widths[i] + x[i]))).collect()
    }
}

/// Random values in any layout, or dense with the channels first or last.
fn images(random: &mut Random, shape: [usize; 4], dtype: DType, device: &Device) -> Result<(Tensor, Vec<f64>)> {
    let sample = random.sample(&shape, dtype, Placement::Any, device)?;
    let tensor = match random.up_to(4) {
        1 => sample.view,
        2 => upload(&sample.values, &shape, dtype, device)?,
        _ => sample.view.permute([0, 2, 3, 1])?.contiguous()?.permute([0, 3, 1, 2])?,
    };
    Ok((tensor, sample.values))
}

fn check_convolution(
    random: &mut Random,
    g: Geometry,
    [filters, groups]: [usize; 2],
    (dtype, scale): (DType, f64),
    device: &Device,
) -> Result {
    let Some([down, across]) = g.windows() else { return Ok(()) };
    let ([count, channels, lines, columns], taps) = (g.images, g.window[0] * g.window[1]);
    let (own, context) = (channels / groups, format!("{dtype} {g:?}, {filters} filters in {groups} groups"));
    let (x, xs) = images(random, g.images, dtype, device)?;
    let (x, xs) =
        (if scale == 1.0 { x } else { (x * scale).eval()? }, xs.iter().map(|x| x * scale).collect::<Vec<_>>());
    let (w, ws) = images(random, [filters, own, g.window[0], g.window[1]], dtype, device)?;
    let (dy, dys) = images(random, [count, filters, down, across], dtype, device)?;

    let ([mut y, mut dx, mut dw], meetings) = ([&dys, &xs, &ws].map(|all| vec![[0.0; 2]; all.len()]), g.meetings());
    let add = |[sum, size]: &mut [f64; 2], term: f64| (*sum, *size) = (*sum + term, *size + term.abs());
    for (image, filter) in (0..count).flat_map(|image| (0..filters).map(move |filter| (image, filter))) {
        for channel in 0..own {
            let plane = image * channels + filter / (filters / groups) * own + channel;
            for &[window, tap, pixel] in &meetings {
                let (i, j) = (plane * lines * columns + pixel, (filter * own + channel) * taps + tap);
                let k = (image * filters + filter) * down * across + window;
                add(&mut y[k], xs[i] * ws[j]);
                add(&mut dx[i], dys[k] * ws[j]);
                add(&mut dw[j], xs[i] * dys[k]);
            }
        }
    }
    let conv = Conv2d::new().stride(g.stride).padding(g.padding).dilation(g.dilation).groups(groups);
    let results = [
        ("forward", conv.forward(&x, &w, None)?, &dy, y, own * taps),
        ("input", conv.input_gradient([lines, columns], &w, &dy)?, &x, dx, filters / groups * taps),
        ("filter", conv.filter_gradient(&x, g.window, &dy)?, &w, dw, count * down * across),
    ];
    for (name, got, like, exact, k) in &results {
        assert_eq!((got.shape(), got.dtype()), (like.shape(), dtype), "{name} of {context}");
        assert_sums(&download(got)?, exact, dtype, *k, &format!("{name} of {context}"));
    }
    let bias = upload(&random.values(filters, dtype), &[filters], dtype, device)?;
    let biased = (&results[0].1 + bias.reshape([filters, 1, 1])?).eval()?;
    assert_same(&download(&conv.forward(&x, &w, Some(&bias))?)?, &download(&biased)?, &context);
    Ok(())
}

fn small_convolutions_match_f64(device: &Device) -> Result {
    let mut random = Random::new(1);
    for _ in 0..scaled(device, [40, 300, 200]) {
        let (groups, dtype) = (random.pick(&[1, 1, 2, 3]), random.pick(&DTYPES));
        let mut pair = |choices: &[usize]| [random.pick(choices), random.pick(choices)];
        let (window, stride) = (pair(&[1, 1, 2, 3, 5]), pair(&[1, 1, 2, 3, 6]));
        let (padding, dilation) = (pair(&[0, 0, 1, 2, 6]), pair(&[1, 1, 1, 2, 3]));
        let images = [random.up_to(3), groups * random.up_to(5), random.up_to(11), random.up_to(11)];
        let filters = groups * random.up_to(5);
        check_convolution(
            &mut random,
            Geometry { images, window, stride, padding, dilation },
            [filters, groups],
            (dtype, 1.0),
            device,
        )?;
    }
    Ok(())
}

fn depthwise_convolutions_match_f64(device: &Device) -> Result {
    let mut random = Random::new(10);
    for _ in 0..scaled(device, [40, 200, 60]) {
        let channels = random.pick(&[2, 5, 8, 24]);
        let dtype = random.pick(&DTYPES);
        let mut pair = |choices: &[usize]| [random.pick(choices), random.pick(choices)];
        let window = pair(&[1, 2, 3, 3, 5, 7]);
        let stride = pair(&[1, 1, 1, 2, 3]);
        let padding = pair(&[0, 1, 1, 3, 8]);
        let dilation = pair(&[1, 1, 1, 2]);
        let images = [random.up_to(3), channels, random.up_to(12), random.up_to(15)];
        let geometry = Geometry { images, window, stride, padding, dilation };
        check_convolution(&mut random, geometry, [channels; 2], (dtype, 1.0), device)?;
    }
    Ok(())
}

/// These are large enough for each way to the tensor cores.
fn wide_convolutions_match_f64(device: &Device) -> Result {
    let mut random = Random::new(2);
    // The images; the filters and the groups; and the window, the stride, the padding and the dilation.
    let cases = [
        ([2, 64, 5, 7], [24, 1], [[3, 3], [1, 1], [1, 1], [1, 1]]),
        ([3, 128, 9, 6], [64, 1], [[1, 1], [1, 1], [0, 0], [1, 1]]),
        ([3, 128, 13, 11], [128, 2], [[3, 2], [2, 3], [2, 0], [1, 1]]),
        ([2, 64, 17, 15], [192, 1], [[2, 3], [1, 2], [0, 3], [3, 2]]),
        ([5, 64, 14, 14], [64, 1], [[1, 1], [2, 2], [0, 0], [1, 1]]),
        ([2, 64, 3, 300], [64, 1], [[1, 2], [1, 9], [0, 130], [1, 1]]),
        ([6, 3, 75, 81], [64, 1], [[7, 7], [2, 2], [3, 3], [1, 1]]),
        ([40, 20, 12, 12], [50, 1], [[5, 5], [1, 1], [0, 0], [1, 1]]),
        ([16, 8, 40, 40], [33, 1], [[3, 4], [1, 1], [0, 0], [1, 1]]),
        ([7, 50, 21, 19], [70, 1], [[3, 3], [1, 1], [2, 1], [1, 2]]),
        ([4, 128, 18, 18], [256, 1], [[3, 3], [1, 1], [1, 1], [1, 1]]),
    ];
    for &(images, filters, [window, stride, padding, dilation]) in &cases[..scaled(device, [1, 6, cases.len()])] {
        for &dtype in &[DType::F32, DType::BF16, DType::F16][..scaled(device, [1, 1, 3])] {
            check_convolution(
                &mut random,
                Geometry { images, window, stride, padding, dilation },
                filters,
                (dtype, 1.0),
                device,
            )?;
        }
    }
    Ok(())
}

/// The split method overflows on these, and gathers each sum again by itself.
fn images_too_large_to_split_match_f64(device: &Device) -> Result {
    let mut random = Random::new(9);
    let cases = [([2, 64, 5, 7], [8, 1]), ([4, 128, 18, 18], [256, 1]), ([8, 128, 13, 11], [128, 2])];
    for &(images, filters) in &cases[..scaled(device, [1, 1, cases.len()])] {
        let geometry = Geometry { images, window: [3, 2], stride: [1, 2], padding: [1, 1], dilation: [2, 1] };
        check_convolution(&mut random, geometry, filters, (DType::F32, 2f64.powi(108)), device)?;
    }
    Ok(())
}

fn pools_match_f64(device: &Device) -> Result {
    let mut random = Random::new(3);
    for _ in 0..scaled(device, [100, 300, 300]) {
        let (dtype, is_max) = (random.pick(&DTYPES), random.pick(&[false, true]));
        let [window, stride] = [4, 5].map(|most| [random.up_to(most), random.up_to(most)]);
        let padding = window.map(|len| random.up_to(len / 2 + 1) - 1);
        let shape = [random.up_to(3), random.pick(&[1, 2, 5, 8]), random.up_to(9), random.up_to(9)];
        let g = Geometry { images: shape, window, stride, padding, dilation: [1; 2] };
        let Some([down, across]) = g.windows() else { continue };
        let (x, xs) = images(&mut random, shape, dtype, device)?;
        let (dy, dys) = images(&mut random, [shape[0], shape[1], down, across], dtype, device)?;

        let ([mut y, mut dx], meetings) = ([&dys, &xs].map(|all| vec![[0.0; 2]; all.len()]), g.meetings());
        for (k, [sum, size]) in y.iter_mut().enumerate() {
            let own = meetings.iter().filter(|meeting| meeting[0] == k % (down * across));
            let places = own.map(|meeting| k / (down * across) * shape[2] * shape[3] + meeting[2]);
            let (places, share): (Vec<usize>, f64) = match is_max {
                true => (places.reduce(|best, i| if xs[i] > xs[best] { i } else { best }).into_iter().collect(), 1.0),
                false => (places.collect(), 1.0 / (window[0] * window[1]) as f64),
            };
            for i in places {
                (*sum, *size) = (*sum + share * xs[i], *size + share * xs[i].abs());
                dx[i] = [dx[i][0] + share * dys[k], dx[i][1] + share * dys[k].abs()];
            }
        }
        let pool = if is_max { Pool::max(window) } else { Pool::average(window) }.stride(stride).padding(padding);
        let context = format!("{pool:?} of {x:?}");
        assert_sums(&download(&pool.forward(&x)?)?, &y, dtype, 16, &context);
        assert_sums(&download(&pool.gradient(&x, &dy)?)?, &dx, dtype, 16, &context);
    }
    Ok(())
}

fn ties_and_nans_have_one_winner(device: &Device) -> Result {
    let (nan, low) = (f64::NAN, f64::NEG_INFINITY);
    let x = upload(&[2.0, 2.0, 9.0, nan, low, low], &[1, 1, 1, 6], DType::F32, device)?;
    let (pool, dy) = (Pool::max([1, 2]), upload(&[1.0, 2.0, 3.0], &[1, 1, 1, 3], DType::F32, device)?);
    assert_same(&download(&pool.forward(&x)?)?, &[2.0, nan, low], "the maxima");
    assert_same(&download(&pool.gradient(&x, &dy)?)?, &[1.0, 0.0, 0.0, 2.0, 3.0, 0.0], "the gradient");
    Ok(())
}

fn response_norms_match_f64_and_their_differences(device: &Device) -> Result {
    let (mut random, shape @ [_, channels, lines, columns]) = (Random::new(4), [2, 5, 3, 4]);
    for (size, across) in [(1, true), (3, true), (4, true), (13, true), (2, false), (3, false)] {
        let norm = if across { ResponseNorm::across_channels(size) } else { ResponseNorm::within_channels(size) };
        let norm = norm.constants(0.7, 0.75, 2.0);
        let near = |own: usize, other: usize| (own..own + size).contains(&(other + size / 2));
        let place = |i: usize| {
            [i / (channels * lines * columns), i / (lines * columns) % channels, i / columns % lines, i % columns]
        };
        let joins = |[n, c, y, x]: [usize; 4], [m, d, v, u]: [usize; 4]| {
            n == m && if across { near(c, d) && (y, x) == (v, u) } else { c == d && near(y, v) && near(x, u) }
        };
        for dtype in [DType::BF16, DType::F32, DType::F64] {
            let (x, xs) = images(&mut random, shape, dtype, device)?;
            for (i, got) in download(&norm.forward(&x)?)?.into_iter().enumerate() {
                let squares: f64 = (0..xs.len()).filter(|&j| joins(place(i), place(j))).map(|j| xs[j] * xs[j]).sum();
                let exact = xs[i] / (2.0 + 0.7 * squares / size.pow(if across { 1 } else { 2 }) as f64).powf(0.75);
                assert!(
                    (got - exact).abs() <= 4.0 * epsilon(dtype) * exact.abs(),
                    "{norm:?} of {x:?}: {got}, not {exact}"
                );
            }
        }
        let ((x, _), (dy, _)) =
            (images(&mut random, shape, DType::F64, device)?, images(&mut random, shape, DType::F64, device)?);
        let loss = || (norm.forward(&x)? * &dy).sum(..)?.item();
        assert_gradient(&x, &norm.gradient(&x, &dy)?, &mut random, loss, &format!("{norm:?}"))?;
    }
    Ok(())
}

fn the_loss_matches_f64_and_its_differences(device: &Device) -> Result {
    let (mut random, labels) = (Random::new(5), [6u8, 0, 3]);
    let on_device = Tensor::from_slice(&labels, [3], device)?;
    let logits = random.sample(&[3, 7], DType::F64, Placement::Any, device)?;
    let rows = logits.values.chunks(7).zip(labels);
    let exact =
        rows.map(|(row, label)| row.iter().map(|x| x.exp()).sum::<f64>().ln() - row[label as usize]).sum::<f64>() / 3.0;
    for dtype in DTYPES {
        let loss = cross_entropy(&logits.view.to_dtype(dtype)?, &on_device)?;
        assert!(loss.dtype() == dtype && (loss.item()? - exact).abs() < 8.0 * epsilon(dtype), "{loss}, not {exact}");
    }
    let gradient = cross_entropy_gradient(&logits.view, &on_device)?;
    assert_gradient(
        &logits.view,
        &gradient,
        &mut random,
        || cross_entropy(&logits.view, &on_device)?.item(),
        "the loss",
    )?;

    let extreme = upload(&[1e4, f64::NEG_INFINITY, 0.0], &[1, 3], DType::F32, device)?;
    let label = Tensor::from_slice(&[2i64], [1], device)?;
    assert_eq!(cross_entropy(&extreme, &label)?.item()?, 1e4);
    assert_eq!(download(&cross_entropy_gradient(&extreme, &label)?)?, [1.0, 0.0, -1.0]);
    Ok(())
}

fn empty_batches_give_empty_results(device: &Device) -> Result {
    let (x, w) = (Tensor::zeros([0, 2, 4, 4], DType::F32, device)?, Tensor::full([3, 2, 3, 3], 1, DType::F32, device)?);
    let y = Conv2d::new().forward(&x, &w, None)?;
    assert_eq!(y.shape(), [0, 3, 2, 2]);
    assert_eq!(Conv2d::new().input_gradient([4, 4], &w, &y)?.shape(), x.shape());
    assert_eq!(download(&Conv2d::new().filter_gradient(&x, [3, 3], &y)?)?, [0.0; 54]);
    let pooled = Pool::max([2, 2]).forward(&x)?;
    assert_eq!(Pool::max([2, 2]).gradient(&x, &pooled)?.shape(), x.shape());
    assert_eq!(ResponseNorm::across_channels(3).gradient(&x, &x)?.shape(), x.shape());
    Ok(())
}

fn impossible_geometry_and_labels_are_refused(device: &Device) -> Result {
    let zeros = |shape: &[usize]| Tensor::zeros(shape, DType::F32, device);
    let (x, w, conv) = (zeros(&[2, 4, 5, 5])?, zeros(&[6, 4, 3, 3])?, Conv2d::new());
    for (conv, message) in [
        (conv.stride([0, 1]), "conv2d: the stride is [0, 1], and must be from 1 to 2²⁴"),
        (conv.padding([usize::MAX, 0]), "the padding is"),
        (conv.padding([1 << 24; 2]), "the limit of each is 2³⁰"),
        (conv.dilation([3, 1]), "a window that spans [7, 3] does not fit in an image of [5, 5]"),
        (conv.groups(0), "cannot be dealt out to 0 groups"),
        (conv.groups(4), "4 channels and 6 filters cannot be dealt out to 4 groups"),
        (conv.groups(2), "have 4 channels, and a group of images of shape [2, 4, 5, 5] has 2"),
    ] {
        assert_error(conv.forward(&x, &w, None), message);
    }
    assert_error(conv.forward(&zeros(&[4, 5, 5])?, &w, None), "the images need four axes");
    assert_error(conv.forward(&x, &w.to_dtype(DType::F64)?, None), "f64");
    assert_error(conv.forward(&x.to_dtype(DType::U8)?, &w, None), "u8");
    assert_error(conv.forward(&x, &w, Some(&zeros(&[4])?)), "the bias must have shape [6], not [4]");
    assert_error(conv.input_gradient([6, 5], &w, &zeros(&[2, 6, 3, 3])?), "must have shape [2, 6, 4, 3]");
    assert_error(conv.filter_gradient(&x, [0, 3], &zeros(&[2, 6, 3, 3])?), "the window is [0, 3]");
    assert_error(Pool::max([6, 2]).forward(&x), "does not fit");
    assert_error(Pool::max([2, 2]).padding([2, 0]).forward(&x), "at most half of the window");
    assert_error(Pool::average([2, 2]).gradient(&x, &x), "must have shape [2, 4, 2, 2]");
    assert_error(ResponseNorm::across_channels(0).forward(&x), "must be from 1 to 4096");
    assert_error(ResponseNorm::within_channels(3).constants(1.0, 0.5, 0.0).forward(&x), "k positive");

    let (logits, labels) = (zeros(&[2, 10])?, |labels: [i32; 2]| Tensor::from_slice(&labels, [2], device));
    assert_error(cross_entropy(&logits, &labels([3, 10])?), "label 10 is out of range: there are 10 classes");
    assert_error(cross_entropy_gradient(&logits, &labels([-1, 0])?), "label -1 is out of range");
    assert_error(cross_entropy(&logits, &zeros(&[2])?), "labels are integers, not f32");
    assert_error(cross_entropy(&zeros(&[3, 10])?, &labels([0, 0])?), "there are 3 examples and labels of shape [2]");
    Ok(())
}
