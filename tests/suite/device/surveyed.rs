//! The methods that a survey picks: f32 in three products, and f64 in products of bytes.

use std::f64::consts::TAU;

use ironwarp::random::Generator;
use ironwarp::{DType, Device, Graph, Precision, Tensor, Tier};
use rand::RngExt;

use crate::support::*;
use crate::{DeviceTests, Result};

pub const TESTS: DeviceTests = named![
    f32_takes_three_products_only_where_they_are_enough,
    f64_takes_as_many_moduli_as_it_needs,
    integers_stay_exact,
    any_strides_scales_and_batches_will_do,
    long_sums_are_accurate,
    a_graph_surveys_each_replays_data,
];

const NATIVE: u32 = 0;

/// Gives the value at a row and a value of k, from a normally distributed number.
type Recipe<'a> = &'a dyn Fn(f64, usize, usize) -> f64;

const NORMAL: Recipe = &|x, _, _| x;

/// The factors, each with a row for every row or column of the result.
struct Case {
    rows: [Vec<f64>; 2],
    size: [usize; 3],
    dtype: DType,
}

impl Case {
    fn new(dtype: DType, size @ [m, n, k]: [usize; 3], recipes: [Recipe; 2]) -> Self {
        let mut random = Random::new(21);
        // Box and Muller's transform.
        let mut normal =
            || (-2.0 * (1.0 - random.0.random::<f64>()).ln()).sqrt() * (TAU * random.0.random::<f64>()).cos();
        let rows = [(m, recipes[0]), (n, recipes[1])]
            .map(|(rows, recipe)| Vec::from_iter((0..rows * k).map(|i| round(recipe(normal(), i / k, i % k), dtype))));
        Self { rows, size, dtype }
    }

    fn factors(&self, device: &Device) -> Result<[Tensor; 2]> {
        let [m, n, k] = self.size;
        let b = upload(&self.rows[1], &[n, k], self.dtype, device)?;
        Ok([upload(&self.rows[0], &[m, k], self.dtype, device)?, b.t().contiguous()?])
    }

    /// Each result's error in units of the dtype's epsilon times Σ|a·b|, beside that of a plain loop. Where the loop's result is not
    /// finite, the other must equal it.
    fn errors(&self, got: &[f64]) -> Vec<[f64; 2]> {
        let [_, n, k] = self.size;
        let error = |(i, &got): (usize, &f64)| {
            let terms = || self.rows[0][i / n * k..][..k].iter().zip(&self.rows[1][i % n * k..][..k]);
            let plain = terms().fold(0.0, |sum, (a, b)| round(a.mul_add(*b, sum), self.dtype));
            if !plain.is_finite() {
                assert_same(&[got], &[plain], "a result that is not finite");
                return [0.0; 2];
            }
            // The sum is kept in two parts, and so has twice the digits.
            let [mut high, mut low, mut size] = [0.0, 0.0, f64::MIN_POSITIVE];
            for (a, b) in terms() {
                let product = a * b;
                let sum = high + product;
                let taken = sum - high;
                low += (high - (sum - taken)) + (product - taken) + a.mul_add(*b, -product);
                high = sum;
                size += product.abs();
            }
            [got, plain].map(|value| ((value - high) - low) / size / epsilon(self.dtype))
        };
        got.iter().enumerate().map(error).collect()
    }

    /// The verdict and the result of the first plan with a survey.
    fn run(&self, device: &Device) -> Result<(u32, Vec<f64>)> {
        let [a, b] = self.factors(device)?;
        let c = Tensor::full([self.size[0], self.size[1]], -7.0, self.dtype, device)?;
        let candidates = c.gemm_candidates([1.0, 0.0], [&a, &b], Precision::Auto)?;
        let Some(candidate) = candidates.iter().find(|candidate| candidate.description().contains("survey")) else {
            skip!("this device has no such method");
        };
        Ok((candidate.run_for_verdict()?.expect("it has a survey"), download(&c)?))
    }

    /// The largest error may be two ulps, or twice a plain loop's.
    fn check(&self, name: &str, expected: u32, device: &Device) -> Result {
        let (verdict, got) = self.run(device)?;
        assert_eq!(verdict, expected, "{name}");
        let errors = self.errors(&got);
        let limit = errors.iter().fold(2.0, |most: f64, [_, plain]| most.max(2.0 * plain.abs()));
        for (i, [error, _]) in errors.into_iter().enumerate() {
            assert!(error.abs() <= limit, "{name}: element {i} is off by {error} ulps, and the limit is {limit}");
        }
        Ok(())
    }
}

fn one_value(value: f64) -> impl Fn(f64, usize, usize) -> f64 {
    move |x, row, k| if (row, k) == (3, 5) { value } else { x }
}

fn f32_takes_three_products_only_where_they_are_enough(device: &Device) -> Result {
    let size = scaled(device, [[35, 40, 704], [1; 3], [300, 270, 1000]]);
    let against = |sign: f64| move |x: f64, _, k| x * (sign * (k % 41) as f64).exp2();
    let cases: [(&str, [Recipe; 2], u32); 12] = [
        ("normal", [NORMAL; 2], 3),
        ("positive", [&|x, _, _| x.abs(); 2], 3),
        ("rows of any scale", [&|x, row, _| x * ((row % 35) as f64 * 3.0 - 50.0).exp2(), NORMAL], 3),
        ("rows of zeros", [&|x, row, _| if row % 3 == 0 { 0.0 } else { x }, NORMAL], 3),
        ("near 1e30", [&|x, _, _| x * 1e30, NORMAL], 3),
        ("subnormal", [&|x, _, _| x * 1e-40, &|x, _, _| x * 1e10], 6),
        ("diagonal", [NORMAL, &|x, row, k| if row == k { x } else { 0.0 }], 6),
        ("one large value", [&one_value(1e6), NORMAL], 6),
        ("scaled against each other", [&against(1.0), &against(-1.0)], 6),
        ("the largest value", [&one_value(f32::MAX.into()), &|x, _, _| x / 64.0], NATIVE),
        ("infinity", [&one_value(f64::INFINITY), NORMAL], NATIVE),
        ("NaN", [NORMAL, &one_value(f64::NAN)], NATIVE),
    ];
    cases
        .into_iter()
        .try_for_each(|(name, recipes, verdict)| Case::new(DType::F32, size, recipes).check(name, verdict, device))
}

fn f64_takes_as_many_moduli_as_it_needs(device: &Device) -> Result {
    let size = scaled(device, [[33, 70, 120], [1; 3], [300, 270, 1000]]);
    let against = |sign: f64| move |x: f64, _, k| x * (sign * (k % 41) as f64).exp2();
    let cases: [(&str, [Recipe; 2], u32); 10] = [
        ("of one size", [&|x, _, _| x.signum() * (1.0 + x / 1e3); 2], 14),
        ("normal", [NORMAL; 2], 15),
        ("rows of any scale", [&|x, row, _| x * ((row % 33) as f64 * 20.0 - 330.0).exp2(), NORMAL], 15),
        ("rows of zeros", [&|x, row, _| if row % 3 == 0 { 0.0 } else { x }, NORMAL], 15),
        ("spread", [&|x, _, _| (1.2 * x).exp(); 2], 16),
        ("widely spread", [&|x, _, _| (4.0 * x).exp(); 2], NATIVE),
        ("subnormal", [&|x, _, _| x * 1e-320, &|x, _, _| x * 1e100], NATIVE),
        ("diagonal", [NORMAL, &|x, row, k| if row == k { x } else { 0.0 }], NATIVE),
        ("scaled against each other", [&against(1.0), &against(-1.0)], NATIVE),
        ("infinity", [&one_value(f64::INFINITY), NORMAL], NATIVE),
    ];
    cases
        .into_iter()
        .try_for_each(|(name, recipes, verdict)| Case::new(DType::F64, size, recipes).check(name, verdict, device))
}

fn integers_stay_exact(device: &Device) -> Result {
    // The sums come near the largest that the dtype holds exactly. The f32 factors need both their parts.
    for (dtype, [most_of_a, most_of_b]) in [(DType::F64, [2f64.powi(30), 2f64.powi(16)]), (DType::F32, [40_000.0, 3.0])]
    {
        let up_to = |most: f64| move |x: f64, _, _| (most * (1.0 - (x * 1e3).fract().abs() / 2.0)).floor();
        let case = Case::new(dtype, [40, 33, 128], [&up_to(most_of_a), &up_to(most_of_b)]);
        let (verdict, got) = case.run(device)?;
        assert!(![NATIVE, 6].contains(&verdict), "{dtype} takes {verdict} products");
        assert!(case.errors(&got).iter().all(|&[error, _]| error == 0.0), "{dtype}");
    }
    Ok(())
}

fn any_strides_scales_and_batches_will_do(device: &Device) -> Result {
    let mut random = Random::new(22);
    let [row, column] = [false, true].map(Placement::Aligned);
    let size @ [m, n, k] = scaled(device, [[34, 67, 75], [1; 3], [270, 300, 333]]);
    let mut runs = 0;
    for dtype in [DType::F32, DType::F64] {
        for placements in [[row, column, row], [column, row, column], [Placement::Any, Placement::Any, row]] {
            let [a, b, c] = [([2, m, k], 0), ([1, k, n], 1), ([2, m, n], 2)]
                .map(|(shape, i)| random.sample(&shape, dtype, placements[i], device));
            let [a, b, c] = [a?, b?, c?];
            // Such values are even enough for three products at any k.
            for factor in [&a.view, &b.view] {
                factor.assign(factor.sign() + factor / 8.0)?;
            }
            let products =
                [0, 1].map(|batch| Result::Ok(exact_product(&a.read()?[batch * m * k..], &download(&b.view)?, size)));
            let products = products.into_iter().collect::<Result<Vec<_>>>()?.concat();
            let exact = Vec::from_iter(
                products.iter().zip(&c.values).map(|([sum, size], c)| [2.0 * sum - c, 2.0 * size + c.abs()]),
            );
            for candidate in c.view.gemm_candidates([2.0, -1.0], [&a.view, &b.view], Precision::Auto)? {
                if candidate.description().contains("survey") {
                    c.view.assign(upload(&c.values, &[2, m, n], dtype, device)?)?;
                    assert!(candidate.run_for_verdict()?.is_some_and(|verdict| ![NATIVE, 6].contains(&verdict)));
                    assert_sums(&c.read()?, &exact, dtype, k, &candidate.description());
                    runs += 1;
                }
            }
        }
    }
    if runs == 0 {
        skip!("this device has no such method");
    }
    Ok(())
}

/// The residues take k in several parts here, and a truncating sum would show its bias.
fn long_sums_are_accurate(device: &Device) -> Result {
    if device.tier().is_none() {
        skip!("it is too large for the emulator");
    }
    let positive: [Recipe; 2] = [&|x, _, _| x.abs(); 2];
    Case::new(DType::F64, [32, 40, 70_001], positive).check("f64", 15, device)?;
    let case = Case::new(DType::F32, [32, 40, 65_536], positive);
    let (verdict, got) = case.run(device)?;
    let errors = Vec::from_iter(case.errors(&got).iter().map(|[error, _]| error * epsilon(DType::F32)));
    let bias = errors.iter().sum::<f64>() / errors.len() as f64;
    assert!(verdict == 3 && bias.abs() < 3e-7 && errors.iter().all(|error| error.abs() < 5e-6), "{verdict}: {bias:e}");
    Ok(())
}

fn a_graph_surveys_each_replays_data(device: &Device) -> Result {
    if device.tier() < Some(Tier::Sm80) {
        skip!("only a GPU's products are large enough to get a survey by default");
    }
    let side = 6144;
    for dtype in [DType::F32, DType::F64] {
        let random = Generator::new(1, device)?;
        let a = random.normal([side, side], dtype)?;
        let b = random.normal([side, side], dtype)?;
        let c = Tensor::zeros([side, side], dtype, device)?;
        let has_method = device.tier() >= Some(if dtype == DType::F32 { Tier::Sm90a } else { Tier::Sm80 });
        assert_eq!(c.gemm_plan(&a, &b, Precision::Auto)?.contains("survey"), has_method, "{dtype}");
        let (graph, ()) = Graph::record(device, || c.gemm(1.0, &a, &b, 0.0))?;
        let difference = (&c - a.matmul_with(&b, Precision::Fma)?).abs().max(..)?.item()?;
        assert!(difference < 2e4 * epsilon(dtype), "{dtype}: {difference:e}");

        b.assign(0)?;
        b.diagonal()?.assign(1)?;
        graph.replay()?;
        assert!(c.equal(&a).all(..)?.item()? == 1.0, "{dtype}");
    }
    Ok(())
}
