//! Optimisers, networks and their checkpoints, and IDX files.

use std::collections::BTreeMap;
use std::fs;
use std::io::Write;

use ironwarp::io::save_safetensors;
use ironwarp::nn::{
    Batches, Conv2d, Layer, Method, Named, Network, Optimizer, Pool, ResponseNorm, load_idx, restore_checkpoint,
    save_checkpoint,
};
use ironwarp::{DType, Device, ErrorKind, Tensor};

use crate::support::{
    Placement, Random, assert_error, assert_gradient, assert_same, download, epsilon, scaled, upload,
};
use crate::{DeviceTests, Result};

pub const TESTS: DeviceTests = named![
    optimisers_follow_their_formulas,
    every_layer_has_the_gradient_of_its_differences,
    a_local_unit_sees_only_its_field,
    a_small_network_learns_to_tell_bars_apart,
    a_resumed_run_continues_exactly,
    a_checkpoint_of_format_1_opens,
    bad_networks_and_checkpoints_are_refused,
    idx_files_load_or_say_what_is_wrong,
];

fn optimisers_follow_their_formulas(device: &Device) -> Result {
    /// The change of a weight, from its gradient, two memories, and the steps so far.
    type Formula = fn(f64, &mut [f64; 2], i32) -> f64;
    let cases: [(Method, Formula); 5] = [
        (Method::sgd(0.1, 0.9).inverse_schedule(0.5, 0.75), |g, [v, _], t| {
            *v = 0.9 * *v + 0.1 * (1.0 + 0.5 * f64::from(t)).powf(-0.75) * g;
            *v
        }),
        (Method::rprop(0.1), |g, [last, step], t| {
            let agreement = g * *last;
            *step = if t == 0 {
                0.1
            } else {
                *step
                    * if agreement > 0.0 {
                        1.2
                    } else if agreement < 0.0 {
                        0.5
                    } else {
                        1.0
                    }
            };
            *last = if agreement < 0.0 { 0.0 } else { g };
            if agreement < 0.0 { 0.0 } else { *step * g.signum() }
        }),
        (Method::adagrad(0.1).drop_every(2, 0.5), |g, [s, _], t| {
            *s += g * g;
            0.1 * 0.5f64.powi(t / 2) * g / (s.sqrt() + 1e-10)
        }),
        (Method::rmsprop(0.1, 0.8).epsilon(0.01), |g, [s, _], _| {
            *s = 0.8 * *s + 0.2 * g * g;
            0.1 * g / (s.sqrt() + 0.01)
        }),
        (Method::adam(0.1), |g, [m, s], t| {
            (*m, *s) = (0.9 * *m + 0.1 * g, 0.999 * *s + 0.001 * g * g);
            0.1 * *m / (1.0 - 0.9f64.powi(t + 1)) / ((*s / (1.0 - 0.999f64.powi(t + 1))).sqrt() + 1e-8)
        }),
    ];
    let mut random = Random::new(1);
    for ((method, formula), dtype) in
        cases.into_iter().flat_map(|case| [DType::BF16, DType::F32, DType::F64].map(|dtype| (case, dtype)))
    {
        // There are more of them than one launch takes. Every other one is column-major.
        let parameter = |index: usize| -> Result<(String, Tensor)> {
            let shape = [index % 5, random.up_to(40)];
            let tensor = upload(&random.values(shape[0] * shape[1], dtype), &shape, dtype, device)?;
            Ok((format!("p{index}"), if index % 2 == 1 { tensor.t() } else { tensor }))
        };
        let parameters = (0..19).map(parameter).collect::<Result<Named>>()?;
        let optimizer = Optimizer::new(method.decay(0.01), &parameters)?;
        let mut memories = vec![[0.0; 2]; values(&parameters)?.len()];
        for t in 0..5 {
            let sample = |(_, p): &(String, Tensor)| Ok(random.sample(p.shape(), dtype, Placement::Any, device)?.view);
            let (before, gradients) =
                (values(&parameters)?, parameters.iter().map(sample).collect::<Result<Vec<_>>>()?);
            optimizer.step(&gradients)?;
            let gradients = gradients.iter().map(download).collect::<Result<Vec<_>>>()?.concat();
            for (i, got) in values(&parameters)?.into_iter().enumerate() {
                let exact = before[i] - formula(gradients[i] + 0.01 * before[i], &mut memories[i], t);
                let limit = epsilon(dtype) * exact.abs() + 1e3 * epsilon(dtype).min(epsilon(DType::F32));
                assert!((got - exact).abs() <= limit, "{method:?} in {dtype}, step {t}: {got}, not {exact}");
            }
        }
        assert_eq!(optimizer.steps()?, 5);
    }
    Ok(())
}

/// All their values, in order.
pub(super) fn values(tensors: &Named) -> Result<Vec<f64>> {
    Ok(tensors.iter().map(|(_, tensor)| download(&tensor.to_dtype(DType::F64)?)).collect::<Result<Vec<_>>>()?.concat())
}

fn every_layer_has_the_gradient_of_its_differences(device: &Device) -> Result {
    let layers = [
        Layer::Tanh,
        Layer::Conv(4, [3, 2], Conv2d::new().padding([1, 1])),
        Layer::Tanh,
        Layer::Norm(ResponseNorm::across_channels(3).constants(1.0, 0.75, 1.0)),
        Layer::Conv(2, [2, 2], Conv2d::new().stride([2, 1]).groups(2)),
        Layer::Pool(Pool::max([2, 2]).stride([1, 2])),
        Layer::Sigmoid,
        Layer::Local(3, 3),
        Layer::Relu,
        Layer::Local(2, 3),
        Layer::Pool(Pool::average([2, 2]).stride([1, 1])),
        Layer::Dense(5),
        Layer::Sigmoid,
        Layer::Tanh,
        Layer::Dense(3),
    ];
    let (mut random, network) = (Random::new(2), Network::new(&[2, 8, 8], &layers, DType::F64, 1, device)?);
    for (_, bias) in network.parameters().iter().filter(|(name, _)| name.ends_with("bias")) {
        bias.assign(upload(&random.values(bias.len(), DType::F64), bias.shape(), DType::F64, device)?)?;
    }
    let [x, dy] = [&[3, 2, 8, 8][..], &[3, 3]].map(|shape| random.sample(shape, DType::F64, Placement::Any, device));
    let (x, dy) = (x?.view, dy?.view);
    let gradients = network.forward(&x)?.gradients(&dy)?;
    assert_eq!(gradients.len(), 12);
    for ((name, parameter), gradient) in network.parameters().iter().zip(gradients) {
        assert_gradient(
            parameter,
            &gradient,
            &mut random,
            || (network.forward(&x)?.output() * &dy).sum(..)?.item(),
            name,
        )?;
    }
    Ok(())
}

fn a_local_unit_sees_only_its_field(device: &Device) -> Result {
    for [channels, maps, lines, columns, side] in [[2, 3, 4, 5, 3], [3, 1, 4, 2, 5], [1, 1, 1, 4, 3]] {
        let (area, layers) = (lines * columns, [Layer::Local(maps, side)]);
        let network = Network::new(&[channels, lines, columns], &layers, DType::F32, 1, device)?;
        let each_input = Tensor::eye(channels * area, channels * area, DType::F32, device)?.reshape([
            channels * area,
            channels,
            lines,
            columns,
        ])?;
        // A step must not give weight to what lies outside a field.
        let (pass, optimizer) =
            (network.forward(&each_input)?, Optimizer::new(Method::sgd(5.0, 0.0), &network.parameters())?);
        let gradients = pass.gradients(&Tensor::full(pass.output().shape(), 1, DType::F32, device)?)?;
        optimizer.step(&[gradients[0].clone(), (&gradients[1] * 0).eval()?])?;
        for (i, weight) in download(network.forward(&each_input)?.output())?.into_iter().enumerate() {
            let [from, to] = [i / (maps * area) % area, i % area];
            let apart = (from / columns).abs_diff(to / columns).max((from % columns).abs_diff(to % columns));
            assert_eq!(weight < -3.0, apart <= side / 2, "from pixel {from} to {to}");
            assert_eq!(weight == 0.0, apart > side / 2, "from pixel {from} to {to}");
        }
    }
    Ok(())
}

/// Noisy images of 6 × 6 pixels, with a horizontal or a vertical bar.
fn bars(count: usize, seed: u64, dtype: DType, device: &Device) -> Result<(Tensor, Tensor)> {
    let mut random = Random::new(seed);
    let (labels, mut pixels): (Vec<u8>, _) =
        ((0..count).map(|_| random.pick(&[0, 1])).collect(), random.values(count * 36, dtype));
    for (image, &label) in pixels.chunks_mut(36).zip(&labels) {
        let place = random.up_to(4);
        let on_bar = |i: usize| place == if label == 0 { i / 6 } else { i % 6 };
        image.iter_mut().enumerate().for_each(|(i, pixel)| *pixel = *pixel / 4.0 + f64::from(on_bar(i)));
    }
    Ok((upload(&pixels, &[count, 1, 6, 6], dtype, device)?, Tensor::from_slice(&labels, [count], device)?))
}

fn classifier(method: Method, dtype: DType, seed: u64, device: &Device) -> Result<(Network, Optimizer, Named)> {
    let layers = [Layer::Conv(6, [3, 3], Conv2d::new()), Layer::Relu, Layer::Pool(Pool::max([4, 4])), Layer::Dense(2)];
    let network = Network::new(&[1, 6, 6], &layers, dtype, seed, device)?;
    let optimizer = Optimizer::new(method, &network.parameters())?;
    let state = [network.parameters(), optimizer.state()].concat();
    Ok((network, optimizer, state))
}

fn a_small_network_learns_to_tell_bars_apart(device: &Device) -> Result {
    for &dtype in &[DType::F32, DType::BF16][..scaled(device, [1, 2, 2])] {
        let ((x, labels), (unseen, their_labels)) = (bars(70, 1, dtype, device)?, bars(50, 2, dtype, device)?);
        let (network, optimizer, _) = classifier(Method::adam(0.05), dtype, 1, device)?;
        let [early, late] = [10, 15].map(|steps| network.train(&x, &labels, &optimizer, Batches::new(16, 1), steps));
        let (early, late) = (early?, late?);
        assert!((0.3..0.9).contains(&early) && late < early / 2.0, "{early}, then {late}");
        assert_eq!(network.accuracy(&unseen, &their_labels)?, 1.0);
    }
    Ok(())
}

fn a_resumed_run_continues_exactly(device: &Device) -> Result {
    let (folder, (x, labels)) = (tempfile::tempdir()?, bars(14, 1, DType::F32, device)?);
    let (file, batches) = (folder.path().join("run.safetensors"), Batches::new(4, 7));
    let methods = [Method::adam(0.05), Method::sgd(0.1, 0.9).inverse_schedule(0.1, 0.75), Method::rprop(0.01)];
    for &method in &methods[..scaled(device, [1, 3, 3])] {
        let [whole, first, second] = [1, 1, 2].map(|seed| classifier(method, DType::F32, seed, device));
        let (whole, first, second) = (whole?, first?, second?);
        whole.0.train(&x, &labels, &whole.1, batches, 8)?;
        first.0.train(&x, &labels, &first.1, batches, 4)?;
        save_checkpoint(&file, &first.2)?;
        restore_checkpoint(&file, &second.2)?;
        second.0.train(&x, &labels, &second.1, batches, 4)?;
        assert_same(&values(&second.2)?, &values(&whole.2)?, &format!("{method:?}"));
        assert_ne!(values(&first.2)?, values(&whole.2)?);
    }
    Ok(())
}

/// What such a file holds must stay as it is here: the names, the shapes, the dtypes and the version.
fn a_checkpoint_of_format_1_opens(device: &Device) -> Result {
    let folder = tempfile::tempdir()?;
    let (file, network) =
        (folder.path().join("old.safetensors"), Network::new(&[2], &[Layer::Dense(1)], DType::F32, 1, device)?);
    let header = r#"{"__metadata__":{"ironwarp.checkpoint":"1"},
        "optimizer.steps":{"dtype":"I64","shape":[],"data_offsets":[0,8]},
        "0.weight":{"dtype":"F32","shape":[1,2],"data_offsets":[8,16]},
        "0.bias":{"dtype":"F32","shape":[1],"data_offsets":[16,20]},
        "optimizer.0.weight.velocity":{"dtype":"F32","shape":[1,2],"data_offsets":[20,28]},
        "optimizer.0.bias.velocity":{"dtype":"F32","shape":[1],"data_offsets":[28,32]}}"#;
    let floats = [1f32, 2.0, 3.0, 4.0, 5.0, 6.0].map(f32::to_le_bytes).concat();
    fs::write(&file, [&(header.len() as u64).to_le_bytes(), header.as_bytes(), &7i64.to_le_bytes(), &floats].concat())?;
    let state = [network.parameters(), Optimizer::new(Method::sgd(0.1, 0.9), &network.parameters())?.state()].concat();
    restore_checkpoint(&file, &state)?;
    assert_eq!(values(&state)?, [1.0, 2.0, 3.0, 4.0, 5.0, 6.0, 7.0]);
    Ok(())
}

fn bad_networks_and_checkpoints_are_refused(device: &Device) -> Result {
    let new = |input: &[usize], layers: &[Layer]| Network::new(input, layers, DType::F32, 1, device);
    let conv = Layer::Conv(2, [5, 5], Conv2d::new());
    assert_error(new(&[1, 6, 6], &[conv, conv]), "network: layer 1: a window that spans [5, 5] does not fit");
    assert_error(new(&[36], &[conv]), "it takes images of [channels, lines, columns], and gets shape [36]");
    assert_error(new(&[3], &[Layer::Dense(0)]), "no inputs or no outputs");
    assert_error(new(&[1, 4, 4], &[Layer::Local(1, 2)]), "it must be odd");
    assert!(
        new(&[1 << 40], &[Layer::Dense(usize::MAX)]).is_err()
            && new(&[1, 4, 4], &[Layer::Local(usize::MAX, 3)]).is_err()
    );

    let ((x, labels), (network, optimizer, state)) =
        (bars(4, 1, DType::F32, device)?, classifier(Method::adam(0.1), DType::F32, 1, device)?);
    let (other, before, parameters) =
        (classifier(Method::sgd(0.1, 0.0), DType::F32, 2, device)?, values(&state)?, network.parameters());
    let train =
        |x: &Tensor, labels: &Tensor, optimizer, size| network.train(x, labels, optimizer, Batches::new(size, 1), 1);
    assert_error(train(&x, &(&labels + 2).eval()?, &optimizer, 2), "is out of range: there are 2 classes");
    assert_error(train(&x, &labels, &optimizer, 5), "a batch has 5 examples, and must have from 1 to all 4");
    assert_error(train(&x, &labels, &other.1, 2), "made for other parameters");
    assert_error(train(&x.reshape([4, 36])?, &labels, &optimizer, 2), "must have shape [4, 1, 6, 6], not [4, 36]");
    assert_error(Optimizer::new(Method::adam(f64::NAN), &parameters), "the rate is NaN");
    assert_error(Optimizer::new(Method::sgd(0.1, 1.0), &parameters), "must be from 0 to below 1");
    assert_error(
        Optimizer::new(Method::adam(0.1), &[parameters.clone(), parameters].concat()),
        "share their name or their memory",
    );
    assert_error(optimizer.step(&[]), "there are 4 parameters and 0 gradients");

    let folder = tempfile::tempdir()?;
    let file = folder.path().join("run.safetensors");
    save_checkpoint(&file, &other.2)?;
    assert_error(restore_checkpoint(&file, &state), "optimizer.0.weight.mean");
    save_checkpoint(&file, &classifier(Method::adam(0.1), DType::F64, 2, device)?.2)?;
    assert_error(
        restore_checkpoint(&file, &state),
        "0.weight is f64[6, 1, 3, 3] in the file, and f32[6, 1, 3, 3] in the model",
    );
    let whole = fs::read(&file)?;
    fs::write(&file, &whole[..whole.len() - 1])?;
    assert_eq!(restore_checkpoint(&file, &state).unwrap_err().kind(), ErrorKind::Format);
    save_safetensors(&file, [("x", &x)], &BTreeMap::from([("ironwarp.checkpoint".into(), "2".into())]))?;
    assert_error(restore_checkpoint(&file, &state), "needs a later ironwarp");
    assert_same(&values(&state)?, &before, "after the errors");
    Ok(())
}

fn idx_files_load_or_say_what_is_wrong(device: &Device) -> Result {
    let folder = tempfile::tempdir()?;
    let file = folder.path().join("data");
    let load = |bytes: &[u8]| fs::write(&file, bytes).map(|()| load_idx(&file, device));
    let gzip = |bytes: &[u8]| {
        let mut encoder = flate2::write::GzEncoder::new(Vec::new(), flate2::Compression::fast());
        encoder.write_all(bytes).and_then(|()| encoder.finish())
    };
    let idx = |code: u8, data: &[u8]| [&[0, 0, code, 2, 0, 0, 0, 1, 0, 0, 0, 2], data].concat();
    for (bytes, dtype, expected) in [
        (idx(0x08, &[1, 254]), DType::U8, [1.0, 254.0]),
        (idx(0x09, &[1, 254]), DType::I8, [1.0, -2.0]),
        (idx(0x0b, &[1, 0, 255, 254]), DType::I32, [256.0, -2.0]),
        (idx(0x0c, &[1, -70_000].map(i32::to_be_bytes).concat()), DType::I32, [1.0, -70_000.0]),
        (idx(0x0d, &[0.5, -3.0].map(f32::to_be_bytes).concat()), DType::F32, [0.5, -3.0]),
        (idx(0x0e, &[0.1, -3.0].map(f64::to_be_bytes).concat()), DType::F64, [0.1, -3.0]),
    ] {
        for bytes in [gzip(&bytes)?, bytes] {
            let tensor = load(&bytes)??;
            assert_eq!((tensor.dtype(), tensor.shape()), (dtype, &[1, 2][..]));
            assert_eq!(download(&tensor.to_dtype(DType::F64)?)?, expected);
            for len in 0..bytes.len() {
                assert_eq!(load(&bytes[..len])?.unwrap_err().kind(), ErrorKind::Format, "{:?}", &bytes[..len]);
            }
        }
    }
    assert_error(load(&idx(0x08, &[1]))?, "its shape, [1, 2], takes 2 bytes, and it is cut short after 1");
    assert_error(load(&idx(0x08, &[1, 2, 3]))?, "it has more");
    assert_error(load(b"<!DOCTYPE html>")?, "it is no IDX file: it starts with \"<!DO\"");
    assert_error(load(&[&[0, 0, 8, 1][..], &[255; 4]].concat())?, "cut short after 0");
    assert_eq!(load(&[&[0, 0, 8, 4][..], &[255; 16]].concat())?.unwrap_err().kind(), ErrorKind::Format);
    let mut flipped = gzip(&idx(0x08, &[1, 2]))?;
    *flipped.iter_mut().nth_back(5).unwrap() ^= 1;
    assert_error(load(&flipped)?, "checksum");
    Ok(())
}
