//! Restricted Boltzmann machines.

use ironwarp::nn::{
    Batches, Conv2d, Layer, Method, Network, Optimizer, Rbm, Units, restore_checkpoint, save_checkpoint,
};
use ironwarp::random::Generator;
use ironwarp::{DType, Device, Tensor};

use super::networks::values;
use crate::support::{Random, assert_error, assert_gradient, assert_same, download, scaled, upload};
use crate::{DeviceTests, Result};

pub const TESTS: DeviceTests = named![
    free_energies_have_the_gradients_of_their_differences,
    the_partition_function_is_the_sum_over_all_states,
    annealing_agrees_with_the_exact_sum,
    gibbs_sampling_reaches_the_distribution,
    training_raises_the_likelihood,
    a_resumed_machine_continues_exactly,
    a_stack_becomes_a_network,
    bad_machines_are_refused,
];

pub const VISIBLE: [usize; 3] = [1, 3, 3];
const LAYERS: [Layer; 3] = [Layer::Dense(4), Layer::Conv(3, [2, 2], Conv2d::new()), Layer::Local(1, 3)];

/// Each kind of machine, with parameters far from zero.
fn machines(random: &mut Random, device: &Device) -> Result<Vec<(Rbm, Units)>> {
    let machine = |(units, layer)| {
        let rbm = Rbm::new(&VISIBLE, units, layer, DType::F64, 1, device)?;
        let parameters = rbm.parameters();
        parameters[0].1.assign(&parameters[0].1 * 35)?;
        for (_, bias) in &parameters[1..] {
            bias.assign(upload(&random.values(bias.len(), DType::F64), bias.shape(), DType::F64, device)?)?;
        }
        Ok((rbm, units))
    };
    [Units::Binary, Units::Gaussian]
        .into_iter()
        .flat_map(|units| LAYERS.map(|layer| (units, layer)))
        .map(machine)
        .collect()
}

/// The states with these numbers, by their bits.
pub fn states(numbers: impl IntoIterator<Item = usize>, dtype: DType, device: &Device) -> Result<Tensor> {
    let bits: Vec<f64> =
        numbers.into_iter().flat_map(|number| (0..9).map(move |bit| (number >> bit & 1) as f64)).collect();
    upload(&bits, &[bits.len() / 9, 1, 3, 3], dtype, device)
}

fn free_energies_have_the_gradients_of_their_differences(device: &Device) -> Result {
    let mut random = Random::new(1);
    let data = upload(&random.values(27, DType::F64), &[3, 1, 3, 3], DType::F64, device)?;
    for (rbm, _) in machines(&mut random, device)? {
        for ((name, parameter), gradient) in rbm.parameters().iter().zip(rbm.free_energy_gradients(&data)?) {
            let loss = || rbm.free_energy(&data)?.mean(..)?.item();
            assert_gradient(parameter, &gradient, &mut random, loss, &format!("{name} of {rbm:?}"))?;
        }
    }
    Ok(())
}

fn the_partition_function_is_the_sum_over_all_states(device: &Device) -> Result {
    let mut random = Random::new(2);
    // From the energy itself, on two visible units. Gaussian ones are integrated on a grid.
    for (units, hidden) in [(Units::Binary, 1), (Units::Binary, 3), (Units::Gaussian, 3)] {
        let rbm = Rbm::new(&[2], units, Layer::Dense(hidden), DType::F64, 1, device)?;
        for (_, parameter) in rbm.parameters() {
            parameter.assign(upload(
                &random.values(parameter.len(), DType::F64),
                parameter.shape(),
                DType::F64,
                device,
            )?)?;
        }
        let all = values(&rbm.parameters())?;
        let (w, c, b) = (&all[..2 * hidden], &all[2 * hidden..3 * hidden], &all[3 * hidden..]);
        let (grid, cell): (Vec<f64>, _) = match units {
            Units::Binary => (vec![0.0, 1.0], 1.0),
            _ => ((-48..=48).map(|i| f64::from(i) / 4.0).collect(), 1.0 / 16.0),
        };
        let own = |v: f64, b: f64| if units == Units::Binary { v * b } else { -(v - b).powi(2) / 2.0 };
        let mut sum = 0.0;
        for (x, y) in grid.iter().flat_map(|&x| grid.iter().map(move |&y| (x, y))) {
            for state in 0..1 << hidden {
                let on = (0..hidden).filter(|unit| state >> unit & 1 == 1);
                sum += (own(x, b[0]) + own(y, b[1]) + on.map(|j| c[j] + w[2 * j] * x + w[2 * j + 1] * y).sum::<f64>())
                    .exp();
            }
        }
        let (got, exact) = (rbm.log_partition()?, (sum * cell).ln());
        assert!((got - exact).abs() < 1e-12, "{rbm:?}: {got}, not {exact}");
    }
    let all = states(0..512, DType::F64, device)?;
    for (rbm, _) in &machines(&mut random, device)?[..3] {
        let total = (-rbm.free_energy(&all)? - rbm.log_partition()?).exp().sum(..)?.item()?;
        assert!((total - 1.0).abs() < 1e-12, "{rbm:?}: the probabilities sum to {total}");
    }
    Ok(())
}

fn annealing_agrees_with_the_exact_sum(device: &Device) -> Result {
    let (data, [runs, temperatures, kinds]) =
        (states([7, 56, 73], DType::F64, device)?, scaled(device, [[64, 10, 1], [300, 100, 6], [1000, 300, 6]]));
    for (rbm, _) in &machines(&mut Random::new(3), device)?[..kinds] {
        let (estimate, exact) = (rbm.estimate_log_partition(&data, runs, temperatures, 1)?, rbm.log_partition()?);
        let is_close = (estimate.value - exact).abs() < 4.0 * estimate.error;
        assert!(is_close && estimate.error < scaled(device, [0.15, 0.06, 0.02]), "{rbm:?}: {estimate:?}, not {exact}");
    }
    Ok(())
}

fn gibbs_sampling_reaches_the_distribution(device: &Device) -> Result {
    let (all, chains) = (states(0..512, DType::F64, device)?, scaled(device, [300, 4000, 40_000]));
    for (rbm, _) in &machines(&mut Random::new(4), device)?[..scaled(device, [1, 3, 3])] {
        let chances = (-rbm.free_energy(&all)? - rbm.log_partition()?).exp().eval()?.reshape([512, 1, 1, 1])?;
        let samples = rbm.gibbs(&states(vec![0; chains], DType::F64, device)?, 8, &Generator::new(1, device)?)?;
        let worst = (samples.mean(0)? - (chances * &all).sum(0)?).abs().max(..)?.item()?;
        assert!(worst < 2.0 / (chains as f64).sqrt(), "{rbm:?}: a mean is off by {worst}");
    }
    Ok(())
}

/// A square's first line or its first column, half of the time with a pixel flipped, so that chains can pass between them.
pub fn stripes(device: &Device) -> Result<Tensor> {
    states(
        [7, 73].into_iter().flat_map(|stripe| (0..9).flat_map(move |bit| [stripe, stripe ^ 1 << bit])),
        DType::F32,
        device,
    )
}

fn training_raises_the_likelihood(device: &Device) -> Result {
    let kinds =
        [(Units::Binary, 1, false), (Units::Binary, 3, true), (Units::Gaussian, 2, false), (Units::Gaussian, 1, true)];
    let cases: Vec<_> = kinds.into_iter().flat_map(|kind| LAYERS.map(|layer| (kind, layer))).collect();
    for &((units, k, is_persistent), layer) in &cases[..scaled(device, [1, 12, 12])] {
        let (data, rbm) = (stripes(device)?, Rbm::new(&VISIBLE, units, layer, DType::F32, 1, device)?);
        let data = if units == Units::Binary { data } else { (data * 3 - 1.5).eval()? };
        let (rbm, steps) = (if is_persistent { rbm.persistent(48)? } else { rbm }, scaled(device, [120, 400, 400]));
        let method = Method::adam(if units == Units::Binary { 0.1 } else { 0.03 }).drop_every(steps / 2, 0.2);
        rbm.train(&data, k, &Optimizer::new(method, &rbm.parameters())?, Batches::new(36, 1), steps)?;
        // No model without hidden units does better than this.
        let of_pixel = match (units, data.mean(0)?) {
            (Units::Binary, p) => &p * p.log() + (1 - &p) * (1 - &p).log(),
            _ => -(data.var(0, 0)? + std::f64::consts::TAU.ln()) / 2,
        };
        let independent = of_pixel.sum(..)?.item()?;
        let likelihood = -rbm.free_energy(&data)?.mean(..)?.item()? - rbm.log_partition()?;
        assert!(likelihood > independent + 0.25, "{rbm:?}, k = {k}: {likelihood}, against {independent}");
    }
    Ok(())
}

fn a_resumed_machine_continues_exactly(device: &Device) -> Result {
    let (folder, data) = (tempfile::tempdir()?, stripes(device)?);
    let run = |steps: u64, resumes: bool| -> Result<Vec<f64>> {
        let rbm = Rbm::new(&VISIBLE, Units::Binary, LAYERS[0], DType::F32, 1, device)?.persistent(3)?;
        let optimizer = Optimizer::new(Method::sgd(0.1, 0.5), &rbm.parameters())?;
        let (state, file) = ([rbm.state(), optimizer.state()].concat(), folder.path().join("rbm.safetensors"));
        resumes.then(|| restore_checkpoint(&file, &state)).transpose()?;
        rbm.train(&data, 2, &optimizer, Batches::new(5, 1), steps)?;
        save_checkpoint(&file, &state)?;
        values(&state)
    };
    let (whole, part) = (run(7, false)?, run(2, false)?);
    assert_same(&run(5, true)?, &whole, "the resumed run");
    assert_ne!(part, whole);
    Ok(())
}

fn a_stack_becomes_a_network(device: &Device) -> Result {
    let (data, (first, _)) = (states([7, 73], DType::F64, device)?, machines(&mut Random::new(5), device)?.remove(1));
    let second = first.stacked(Layer::Dense(5), 2)?;
    let features = second.hidden(&first.hidden(&data)?)?;
    assert_eq!(second.visible(&features)?.shape(), [2, 3, 2, 2]);
    let network = Network::from_rbms(&[&first, &second], &[], 1)?;
    assert_same(&download(network.forward(&data)?.output())?, &download(&features)?, "the stack's features");
    assert_eq!(Network::from_rbms(&[&first, &second], &[Layer::Dense(2)], 1)?.output_shape(), [2]);
    assert_error(Network::from_rbms(&[&second, &first], &[], 1), "machine 1 takes shape [1, 3, 3], and gets [5]");
    Ok(())
}

fn bad_machines_are_refused(device: &Device) -> Result {
    let new = |layer, dtype| Rbm::new(&[40], Units::Binary, layer, dtype, 1, device);
    assert_error(new(Layer::Relu, DType::F32), "its layer must have weights");
    assert_error(new(Layer::Dense(3), DType::BF16), "it takes f32 or f64, not bf16");
    let (rbm, data) = (new(Layer::Dense(31), DType::F32)?, Tensor::zeros([4, 40], DType::F32, device)?);
    let optimizer = Optimizer::new(Method::sgd(0.1, 0.0), &rbm.parameters())?;
    assert_error(rbm.log_partition(), "2^31 states, and the limit is 2^30");
    assert_error(rbm.estimate_log_partition(&data, 1, 10, 1), "needs at least 1, 2 and 1");
    assert_error(rbm.train(&data, 0, &optimizer, Batches::new(2, 1), 1), "k is 0");
    assert_error(rbm.hidden(&data.t()), "must have shape [40, 40], not [40, 4]");
    assert_error(rbm.persistent(0), "at least one persistent chain");
    Ok(())
}
