//! Attention and its gradients against f64, element by element.

use ironwarp::nn::{self, Attention};
use ironwarp::{DType, Device, DeviceKind, Tensor};

use crate::support::*;
use crate::{DeviceTests, Result};

pub const TESTS: DeviceTests = named![
    any_dtype_and_size_matches_f64,
    halves_of_64_and_128_match_f64,
    the_gradients_match_finite_differences,
    long_sequences_are_right_and_repeatable,
    empty_axes_give_zeros_and_misfits_are_refused,
];

#[derive(Clone, Copy, Debug)]
struct Case {
    dtype: DType,
    batch: usize,
    /// Of the queries, and of the keys.
    heads: [usize; 2],
    lengths: [usize; 2],
    /// Of the keys, and of the values.
    sizes: [usize; 2],
    causal: bool,
    is_masked: bool,
    scale: f64,
}

/// Sums with the sums of their terms' sizes.
type Exact = Vec<[f64; 2]>;

impl Case {
    /// The first batch has no key at its start and some gaps. A second has none at all.
    fn counts(&self, batch: usize, key: usize) -> bool {
        !self.is_masked || batch != 1 && key >= self.lengths[1] / 3 && key % 7 != 5
    }

    /// The output, and the gradients of the queries, the keys and the values.
    fn exact(&self, [q, k, v, g]: [&[f64]; 4]) -> [Exact; 4] {
        let Self { heads, lengths: [queries, keys], sizes: [size, value_size], scale, .. } = *self;
        let [mut output, mut dq, mut dk, mut dv] = [g, q, k, v].map(|like| vec![[0.0; 2]; like.len()]);
        let dot = |a: &[f64], b: &[f64], size: fn(f64) -> f64| a.iter().zip(b).map(|(a, b)| size(a * b)).sum::<f64>();
        let add = |sums: &mut [[f64; 2]], [factor, bound]: [f64; 2], row: &[f64]| {
            for (sum, value) in sums.iter_mut().zip(row) {
                *sum = [sum[0] + factor * value, sum[1] + bound * value.abs()];
            }
        };
        for row in 0..self.batch * heads[0] * queries {
            let (head, query) = (row / queries, row % queries);
            let first_key = head / (heads[0] / heads[1]) * keys;
            let is_seen =
                |&key: &usize| self.counts(head / heads[0], key) && (!self.causal || key + queries <= query + keys);
            let seen = Vec::from_iter((0..keys).filter(is_seen).map(|key| first_key + key));
            let (q, g) = (&q[row * size..][..size], &g[row * value_size..][..value_size]);
            let key = |index: usize| &k[index * size..][..size];
            let value = |index: usize| &v[index * value_size..][..value_size];
            let scores = Vec::from_iter(seen.iter().map(|&index| scale * dot(q, key(index), |x| x)));
            let largest = scores.iter().copied().fold(f64::MIN, f64::max);
            let total: f64 = scores.iter().map(|score| (score - largest).exp()).sum();
            let chances = || seen.iter().zip(&scores).map(|(&index, score)| (index, (score - largest).exp() / total));
            let delta = |size| chances().map(|(index, chance)| chance * dot(g, value(index), size)).sum::<f64>();
            let deltas = [delta(|x| x), delta(f64::abs)];
            for (index, chance) in chances() {
                let own = dot(g, value(index), |x| x);
                let of_score =
                    [scale * chance * (own - deltas[0]), scale.abs() * chance * (own.abs() + deltas[1] / 4.0)];
                add(&mut output[row * value_size..], [chance; 2], value(index));
                add(&mut dq[row * size..], of_score, key(index));
                add(&mut dk[index * size..], of_score, q);
                add(&mut dv[index * value_size..], [chance; 2], g);
            }
        }
        [output, dq, dk, dv]
    }

    /// Checks the results, and that a second run gives the same bits.
    fn check(&self, placement: Placement, device: &Device) -> Result {
        let Self { dtype, batch, heads, lengths, sizes, .. } = *self;
        let mut random = Random::new(3);
        let samples = [(0, 0), (1, 0), (1, 1), (0, 1)].map(|(side, size)| {
            random.sample(&[batch, heads[side], lengths[side], sizes[size]], dtype, placement, device)
        });
        let [q, k, v, g] = samples;
        let (q, k, v, g) = (q?, k?, v?, g?);
        let mask =
            Vec::from_iter((0..batch * lengths[1]).map(|index| self.counts(index / lengths[1], index % lengths[1])));
        let mask = Tensor::from_slice(&mask, [batch, lengths[1]], device)?;
        let options = Attention::new().causal(self.causal).scale(self.scale);
        let attended = options.forward(&q.view, &k.view, &v.view, self.is_masked.then_some(&mask))?;
        let [dq, dk, dv] = attended.gradients(&g.view)?;

        // A score's error is a weight's relative error. A weight of f16 may also be subnormal.
        let tolerance = 2.0 * epsilon(dtype) + 100.0 * epsilon(if dtype == DType::F64 { dtype } else { DType::F32 });
        let floor = if dtype == DType::F16 { 1e-5 } else { 1e-30 };
        let results = [("output", attended.output(), &g), ("dq", &dq, &q), ("dk", &dk, &k), ("dv", &dv, &v)];
        for ((name, got, like), exact) in
            results.into_iter().zip(self.exact([&q, &k, &v, &g].map(|own| &own.values[..])))
        {
            assert_eq!((got.shape(), got.dtype()), (like.view.shape(), dtype), "{name} of {self:?}");
            let got = download(got)?;
            for (index, (got, [exact, bound])) in got.iter().zip(exact).enumerate() {
                assert!(
                    (got - exact).abs() <= tolerance * bound + floor,
                    "{name}[{index}] is {got}, not {exact} ± {bound}: {self:?}"
                );
            }
        }
        if device.kind() != DeviceKind::Emulator {
            let again = options.forward(&q.view, &k.view, &v.view, self.is_masked.then_some(&mask))?;
            let gradients = again.gradients(&g.view)?;
            for (second, (name, first, _)) in [again.output()].into_iter().chain(&gradients).zip(results) {
                assert_same(&download(second)?, &download(first)?, name);
            }
        }
        Ok(())
    }
}

fn any_dtype_and_size_matches_f64(device: &Device) -> Result {
    let mut random = Random::new(1);
    for _ in 0..scaled(device, [6, 60, 30]) {
        let case = Case {
            dtype: random.pick(&DTYPES),
            batch: random.up_to(3),
            heads: random.pick(&[[1, 1], [2, 2], [4, 2], [3, 1]]),
            lengths: [random.up_to(12), random.up_to(12)],
            sizes: [random.up_to(9), random.up_to(9)],
            causal: random.pick(&[false, true]),
            is_masked: random.pick(&[false, true]),
            scale: random.pick(&[0.3, 2.0, -0.5, 0.0]),
        };
        case.check(Placement::Any, device)?;
    }
    Ok(())
}

fn halves_of_64_and_128_match_f64(device: &Device) -> Result {
    if device.kind() == DeviceKind::Emulator && !has_tensor_cores(device)? {
        skip!("the emulators of the higher tiers run the fused kernels");
    }
    let cases = [
        (DType::BF16, 64, 1, [1, 1], [200, 270], true, false, Placement::Aligned(false)),
        (DType::F16, 128, 1, [2, 1], [70, 130], false, false, Placement::Any),
        (DType::BF16, 128, 2, [1, 1], [140, 66], true, true, Placement::Aligned(false)),
        (DType::F16, 64, 1, [2, 2], [1, 200], true, true, Placement::Aligned(true)),
    ];
    for (dtype, size, batch, heads, lengths, causal, is_masked, placement) in cases {
        Case { dtype, batch, heads, lengths, sizes: [size; 2], causal, is_masked, scale: 0.4 }
            .check(placement, device)?;
    }
    Ok(())
}

/// The reference has the kernels' formulas for the gradients, so this checks those.
fn the_gradients_match_finite_differences(device: &Device) -> Result {
    let mut random = Random::new(2);
    let mut sample =
        |shape: [usize; 4]| upload(&random.values(shape.iter().product(), DType::F64), &shape, DType::F64, device);
    let arguments = [sample([1, 2, 3, 2])?, sample([1, 1, 4, 2])?, sample([1, 1, 4, 3])?];
    let weights = sample([1, 2, 3, 3])?;
    let [q, k, v] = &arguments;
    let gradients = Attention::new().causal(true).forward(q, k, v, None)?.gradients(&weights)?;
    for (index, gradient) in gradients.iter().enumerate() {
        let direction = sample(gradient.shape().try_into()?)?;
        let loss = |step: f64| {
            let mut moved = arguments.clone();
            moved[index] = (&moved[index] + &direction * step).eval()?;
            (nn::attention(&moved[0], &moved[1], &moved[2], true, None)? * &weights).sum(..)?.item()
        };
        let slope = (loss(1e-5)? - loss(-1e-5)?) / 2e-5;
        assert!(
            (slope - (gradient * &direction).sum(..)?.item()?).abs() < 1e-8 && slope.abs() > 1e-4,
            "{index}: {slope}"
        );
    }
    Ok(())
}

/// The composed way takes several bands here, and the kernels go round their rings many times.
fn long_sequences_are_right_and_repeatable(device: &Device) -> Result {
    if device.kind() == DeviceKind::Emulator {
        skip!("it is too large for the emulator");
    }
    let on_gpu = [(DType::BF16, 64), (DType::BF16, 128), (DType::F16, 64), (DType::F16, 128), (DType::F32, 8)];
    for &(dtype, size) in scaled(device, [&[][..], &[(DType::F32, 4)], &on_gpu]) {
        for causal in [false, true] {
            let lengths = [1100, 1300];
            let case = Case {
                dtype,
                batch: 1,
                heads: [4, 2],
                lengths,
                sizes: [size; 2],
                causal,
                is_masked: causal,
                scale: 0.2,
            };
            case.check(Placement::Aligned(false), device)?;
        }
    }
    Ok(())
}

fn empty_axes_give_zeros_and_misfits_are_refused(device: &Device) -> Result {
    let ones = |shape: [usize; 4]| Tensor::ones(shape, DType::BF16, device);
    let (q, none) = (ones([1, 2, 3, 64])?, ones([1, 2, 0, 64])?);
    let attended = Attention::new().forward(&q, &none, &none, None)?;
    assert_eq!(download(attended.output())?, [0.0; 384]);
    assert_eq!(download(&attended.gradients(&q)?[0])?, [0.0; 384]);
    assert_eq!(download(&Attention::new().forward(&none, &q, &q, None)?.gradients(&none)?[1])?, [0.0; 384]);

    let refused = |k: &Tensor, v: &Tensor, mask: Option<&Tensor>, message| {
        assert_error(Attention::new().forward(&q, k, v, mask), message)
    };
    refused(&q.select(0, 0)?, &q, None, "attention: the keys need four axes");
    refused(&ones([1, 2, 3, 32])?, &q, None, "the keys must have shape [1, 2, 3, 64]");
    refused(&q, &ones([1, 2, 4, 64])?, None, "the values must have shape [1, 2, 3, 64]");
    refused(&ones([1, 3, 3, 64])?, &ones([1, 3, 3, 64])?, None, "2 heads are no multiple of the keys' 3");
    refused(&q, &q, Some(&Tensor::ones([1, 3], DType::F32, device)?), "the mask must be bool");
    refused(&q, &q, Some(&Tensor::ones([3], DType::Bool, device)?), "the mask must have shape [1, 3]");
    assert_error(nn::attention(&q, &q, &q, false, Some(f64::NAN)), "the scale must be finite");
    assert_error(attended.gradients(&none), "the gradient must have shape");
    Ok(())
}
