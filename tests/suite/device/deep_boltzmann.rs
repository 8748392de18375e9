//! Deep Boltzmann machines.

use ironwarp::nn::{Batches, Conv2d, Dbm, Layer, Method, Optimizer, Rbm, Units, restore_checkpoint, save_checkpoint};
use ironwarp::random::Generator;
use ironwarp::{DType, Device, Tensor};

use super::boltzmann::{VISIBLE, states, stripes};
use super::networks::values;
use super::statistics::assert_close;
use crate::support::{Random, assert_error, assert_same, download, scaled, upload};
use crate::{DeviceTests, Result};

pub const TESTS: DeviceTests = named![
    exact_sums_are_those_of_the_energy,
    mean_field_reaches_its_fixed_point_and_bounds_the_free_energy,
    annealing_and_sampling_agree_with_the_exact_sums,
    training_raises_the_exact_likelihood,
    a_step_follows_the_gradient_of_the_bound,
    a_stack_starts_a_machine,
    a_resumed_machine_continues_exactly,
    bad_machines_are_refused,
];

const KINDS: [(Units, &[Layer]); 3] = [
    (Units::Binary, &[Layer::Dense(5), Layer::Dense(3)]),
    (Units::Gaussian, &[Layer::Conv(2, [2, 2], Conv2d::new()), Layer::Dense(3), Layer::Dense(2)]),
    (Units::Binary, &[Layer::Local(1, 3), Layer::Conv(1, [2, 2], Conv2d::new())]),
];

/// A machine with parameters far from zero.
fn machine(visible: &[usize], units: Units, layers: &[Layer], device: &Device) -> Result<Dbm> {
    let (dbm, mut random) = (Dbm::new(visible, units, layers, 2, DType::F64, 1, device)?, Random::new(1));
    for (name, parameter) in dbm.parameters() {
        if name.ends_with("weight") {
            parameter.assign(&parameter * 50)?;
        } else {
            let bias = random.values(parameter.len(), DType::F64);
            parameter.assign(upload(&bias, parameter.shape(), DType::F64, device)?)?;
        }
    }
    Ok(dbm)
}

/// Minus the energy of a dense machine with binary `units`, which are those of all layers in a row.
fn minus_energy(parameters: &[Vec<f64>], units: &[f64]) -> f64 {
    let dot = |a: &[f64], b: &[f64]| a.iter().zip(b).map(|(a, b)| a * b).sum::<f64>();
    let (mut below, mut rest) = units.split_at(parameters[0].len());
    let mut sum = dot(below, &parameters[0]);
    for [weights, bias] in parameters[1..].as_chunks().0 {
        let (layer, above) = rest.split_at(bias.len());
        let inputs = Vec::from_iter(weights.chunks(below.len()).map(|row| dot(row, below)));
        sum += dot(layer, bias) + dot(layer, &inputs);
        (below, rest) = (layer, above);
    }
    sum
}

fn each_parameter(dbm: &Dbm) -> Result<Vec<Vec<f64>>> {
    dbm.parameters().iter().map(|(_, parameter)| download(parameter)).collect()
}

fn bits(number: usize, count: usize) -> Vec<f64> {
    (0..count).map(|bit| (number >> bit & 1) as f64).collect()
}

fn exact_sums_are_those_of_the_energy(device: &Device) -> Result {
    let all = upload(&[0, 1, 2, 3].map(|number| bits(number, 2)).concat(), &[4, 2], DType::F64, device)?;
    // The odd layers have fewer units than the even ones in some of these, and more in the others.
    for sizes in [&[3][..], &[2, 3], &[4, 1, 2], &[1, 2, 2, 3]] {
        let dbm = machine(&[2], Units::Binary, &Vec::from_iter(sizes.iter().map(|&size| Layer::Dense(size))), device)?;
        let (parameters, count) = (each_parameter(&dbm)?, 2 + sizes.iter().sum::<usize>());
        let mut sums = [0.0; 4];
        (0..1 << count).for_each(|state| sums[state % 4] += minus_energy(&parameters, &bits(state, count)).exp());
        assert_close(&download(&dbm.free_energy(&all)?)?, &sums.map(|sum| -sum.ln()), [1e-13, 1.0], "free energies");
        assert_close(&[dbm.log_partition()?], &[sums.iter().sum::<f64>().ln()], [1e-13, 1.0], "the partition function");
    }
    // The density of a Gaussian unit, summed on a grid.
    let dbm = machine(&[1], Units::Gaussian, &[Layer::Dense(3), Layer::Dense(2)], device)?;
    let grid = Tensor::arange(-12.0, 12.0, 0.25, DType::F64, device)?.insert_axis(1)?;
    let area = (-dbm.free_energy(&grid)? - dbm.log_partition()?).exp().sum(..)?.item()? * 0.25;
    assert!((area - 1.0).abs() < 1e-12, "{area}");
    Ok(())
}

fn mean_field_reaches_its_fixed_point_and_bounds_the_free_energy(device: &Device) -> Result {
    let dbm = machine(&[2], Units::Binary, &[3, 2, 2].map(Layer::Dense), device)?.mean_field_rounds(30)?;
    let (visible, parameters) = (upload(&[1.0, 0.0], &[1, 2], DType::F64, device)?, each_parameter(&dbm)?);
    let means = download(&Tensor::concatenate(&[vec![visible.clone()], dbm.hidden(&visible)?].concat(), 1)?)?;
    let mut bound = -minus_energy(&parameters, &means);
    for (unit, &mean) in means.iter().enumerate().skip(2) {
        let with = |value: f64| minus_energy(&parameters, &[&means[..unit], &[value], &means[unit + 1..]].concat());
        assert_close(&[mean], &[1.0 / (1.0 + (with(0.0) - with(1.0)).exp())], [1e-12, 1.0], "a mean");
        bound += mean * mean.ln() + (1.0 - mean) * (1.0 - mean).ln();
    }
    assert_close(&download(&dbm.free_energy_bound(&visible)?)?, &[bound], [1e-13, 1.0], "the bound");

    let data = states([7, 56, 73], DType::F64, device)?;
    for (units, layers) in KINDS {
        let dbm = machine(&VISIBLE, units, layers, device)?;
        let gaps = download(&(dbm.free_energy_bound(&data)? - dbm.free_energy(&data)?).eval()?)?;
        assert!(gaps.iter().all(|gap| (0.0..0.3).contains(gap)), "{dbm:?}: {gaps:?}");
    }
    Ok(())
}

fn annealing_and_sampling_agree_with_the_exact_sums(device: &Device) -> Result {
    let [runs, temperatures, kinds] = scaled(device, [[64, 10, 1], [300, 100, 3], [1000, 300, 3]]);
    let (data, all) = (states([7, 56, 73], DType::F64, device)?, states(0..512, DType::F64, device)?);
    for &(units, layers) in &KINDS[..kinds] {
        let dbm = machine(&VISIBLE, units, layers, device)?;
        let (estimate, exact) = (dbm.estimate_log_partition(&data, runs, temperatures, 1)?, dbm.log_partition()?);
        let is_close = (estimate.value - exact).abs() < 4.0 * estimate.error;
        assert!(is_close && estimate.error < scaled(device, [0.2, 0.06, 0.02]), "{dbm:?}: {estimate:?}, not {exact}");
        if units == Units::Binary {
            let (chances, chains) = ((-dbm.free_energy(&all)? - exact).exp().eval()?, 4 * runs);
            let samples = dbm.gibbs(&states(vec![0; chains], DType::F64, device)?, 6, &Generator::new(1, device)?)?;
            let means = (chances.reshape([512, 1, 1, 1])? * &all).sum(0)?;
            let worst = (samples.mean(0)? - means).abs().max(..)?.item()?;
            assert!(worst < 2.0 / (chains as f64).sqrt(), "{dbm:?}: a mean is off by {worst}");
        }
    }
    Ok(())
}

fn likelihood(dbm: &Dbm, data: &Tensor) -> Result<f64> {
    Ok(-dbm.free_energy(data)?.mean(..)?.item()? - dbm.log_partition()?)
}

fn training_raises_the_exact_likelihood(device: &Device) -> Result {
    let Some(steps) = scaled(device, [None, Some(400), Some(400)]) else {
        skip!("it is too long for the emulator");
    };
    for (units, layers) in KINDS {
        let dbm = Dbm::new(&VISIBLE, units, layers, 64, DType::F32, 1, device)?.mean_field_rounds(4)?;
        let data = if units == Units::Binary { stripes(device)? } else { (stripes(device)? * 3 - 1.5).eval()? };
        let method = Method::adam(if units == Units::Binary { 0.05 } else { 0.02 }).drop_every(steps / 2, 0.2);
        let optimizer = Optimizer::new(method, &dbm.parameters())?;
        let mut likelihoods = vec![likelihood(&dbm, &data)?];
        for steps in [10, steps - 10] {
            dbm.train(&data, 2, &optimizer, Batches::new(36, 1), steps)?;
            likelihoods.push(likelihood(&dbm, &data)?);
        }
        // No model without hidden units does better than this.
        let of_pixel = match (units, data.mean(0)?) {
            (Units::Binary, p) => &p * p.log() + (1 - &p) * (1 - &p).log(),
            _ => -(data.var(0, 0)? + std::f64::consts::TAU.ln()) / 2,
        };
        let independent = of_pixel.sum(..)?.item()?;
        let has_risen = likelihoods.is_sorted() && likelihoods[2] > independent + 0.25;
        assert!(has_risen, "{dbm:?}: {likelihoods:?}, against {independent}");
    }
    Ok(())
}

/// With many chains, a step of rate one is the gradient of the mean-field bound on the log-likelihood, in every layer.
fn a_step_follows_the_gradient_of_the_bound(device: &Device) -> Result {
    if device.kind() == ironwarp::DeviceKind::Emulator {
        skip!("it is too long for the emulator");
    }
    let (units, layers) = KINDS[0];
    let start = machine(&VISIBLE, units, layers, device)?.mean_field_rounds(30)?;
    let data = stripes(device)?.to_dtype(DType::F64)?;
    let moved = Dbm::new(&VISIBLE, units, layers, 20_000, DType::F64, 1, device)?.mean_field_rounds(30)?;
    for ((_, own), (_, first)) in moved.parameters().iter().zip(start.parameters()) {
        own.assign(first)?;
    }
    let optimizer = Optimizer::new(Method::sgd(1.0, 0.0), &moved.parameters())?;
    moved.train(&data, 20, &optimizer, Batches::new(data.shape()[0], 1), 1)?;

    let bound =
        || Ok::<_, ironwarp::Error>(-start.free_energy_bound(&data)?.mean(..)?.item()? - start.log_partition()?);
    for ((name, before), (_, after)) in start.parameters().iter().zip(moved.parameters()) {
        let step = (after - before).eval()?;
        let here = bound()?;
        before.assign(before + &step * 1e-6)?;
        let slope = (bound()? - here) / 1e-6;
        let expected = step.pow(2).sum(..)?.item()?;
        assert!((slope / expected - 1.0).abs() < 0.2, "{name}: the bound rises by {slope}, not {expected}");
    }
    Ok(())
}

fn a_stack_starts_a_machine(device: &Device) -> Result {
    let first = Rbm::new(&VISIBLE, Units::Binary, KINDS[1].1[0], DType::F64, 1, device)?;
    let (second, mut random) = (first.stacked(Layer::Dense(3), 2)?, Random::new(2));
    for (_, parameter) in [first.parameters(), second.parameters()].concat() {
        let drawn = random.values(parameter.len(), DType::F64);
        parameter.assign(upload(&drawn, parameter.shape(), DType::F64, device)?)?;
    }
    let (alone, data) = (Dbm::from_rbms(&[&first], 2, 1)?, states([7, 73], DType::F64, device)?);
    assert_close(&download(&alone.free_energy(&data)?)?, &download(&first.free_energy(&data)?)?, [1e-13, 1.0], "one");

    let both = Dbm::from_rbms(&[&first, &second], 2, 1)?.parameters();
    let [below, above] = [first.parameters(), second.parameters()];
    let middle = (below[1].1.reshape([2, 1, 1])? + &above[2].1).eval()?;
    for ((name, got), expected) in both.iter().zip([&below[2].1, &below[0].1, &middle, &above[0].1, &above[1].1]) {
        assert_same(&download(got)?, &download(expected)?, name);
    }
    assert_error(Dbm::from_rbms(&[&second, &first], 2, 1), "machine 1 takes shape [1, 3, 3], and gets [3]");
    Ok(())
}

fn a_resumed_machine_continues_exactly(device: &Device) -> Result {
    let (folder, data) = (tempfile::tempdir()?, stripes(device)?);
    let run = |steps: u64, resumes: bool| -> Result<Vec<f64>> {
        let dbm = Dbm::new(&VISIBLE, Units::Binary, KINDS[0].1, 3, DType::F32, 1, device)?.mean_field_rounds(2)?;
        let optimizer = Optimizer::new(Method::sgd(0.5, 0.5), &dbm.parameters())?;
        let (state, file) = ([dbm.state(), optimizer.state()].concat(), folder.path().join("dbm.safetensors"));
        resumes.then(|| restore_checkpoint(&file, &state)).transpose()?;
        dbm.train(&data, 1, &optimizer, Batches::new(5, 1), steps)?;
        save_checkpoint(&file, &state)?;
        values(&state)
    };
    let (whole, part) = (run(6, false)?, run(2, false)?);
    assert_same(&run(4, true)?, &whole, "the resumed run");
    assert_ne!(part, whole);
    Ok(())
}

fn bad_machines_are_refused(device: &Device) -> Result {
    let new = |layers: &[Layer], chains| Dbm::new(&[40], Units::Binary, layers, chains, DType::F32, 1, device);
    assert_error(new(&[Layer::Dense(2), Layer::Relu], 1), "Relu has none");
    assert_error(new(&[], 1), "at least one hidden layer");
    assert_error(new(&[Layer::Dense(2)], 0), "one persistent chain");
    assert_error(Dbm::from_rbms(&[], 1, 1), "the stack has no machine");
    let (dbm, data) = (new(&[31, 32].map(Layer::Dense), 1)?, Tensor::zeros([4, 40], DType::F32, device)?);
    assert_error(dbm.log_partition(), "2^31 states, and the limit is 2^30; use `estimate_log_partition`");
    assert_error(dbm.free_energy(&data), "2^32 states, and the limit is 2^30; use `free_energy_bound`");
    assert_error(dbm.hidden(&data.t()), "must have shape [40, 40], not [40, 4]");
    assert_error(dbm.mean_field_rounds(0), "rounds is 0");
    Ok(())
}
