//! Products against f64, element by element.

use std::collections::BTreeSet;

use ironwarp::{DType, Device, DeviceKind, Expr, Precision, Tensor, Tier};

use crate::support::*;
use crate::{DeviceTests, Result};

pub const TESTS: DeviceTests = named![
    random_products_match_f64,
    every_kernel_is_right_in_every_order,
    every_kernel_reuses_its_stages,
    blocks_that_take_many_tiles_are_right,
    a_few_rows_times_a_wide_matrix_are_right,
    shapes_follow_numpy,
    batch_axes_that_do_not_merge,
    empty_products_are_empty_or_zero,
    a_product_may_overwrite_its_factors,
    zero_scales_skip_their_operands,
    results_are_repeatable,
    large_plain_sums_go_in_parts,
    the_fast_kernels_are_picked,
    mismatches_show_both_sides,
];

struct Case {
    a: Sample,
    b: Sample,
    c: Sample,
    scales: [f64; 2],
    exact: Vec<[f64; 2]>,
}

impl Case {
    /// `batches` are the batch axes of `a`, `b` and `c`.
    fn new(
        random: &mut Random,
        device: &Device,
        dtype: DType,
        batches: [&[usize]; 3],
        [m, n, k]: [usize; 3],
        placements: [Placement; 3],
        scales: [f64; 2],
    ) -> Result<Self> {
        let sides = [[m, k], [k, n], [m, n]];
        let [a, b, c] =
            [0, 1, 2].map(|i| random.sample(&[batches[i], &sides[i]].concat(), dtype, placements[i], device));
        let (a, b, c, [alpha, beta]) = (a?, b?, c?, scales);
        let pairs =
            broadcast_indices(batches[0], batches[2]).into_iter().zip(broadcast_indices(batches[1], batches[2]));
        let products =
            pairs.flat_map(|(i, j)| exact_product(&a.values[i * m * k..], &b.values[j * k * n..], [m, n, k]));
        let exact = products
            .zip(&c.values)
            .map(|([sum, size], c)| [alpha * sum + beta * c, alpha.abs() * size + (beta * c).abs()])
            .collect();
        Ok(Self { a, b, c, scales, exact })
    }

    /// Sets `c` to its first values, or to NaN if they must not be read, then runs `multiply` and checks all of `c`.
    fn check(&self, context: &str, multiply: impl FnOnce() -> ironwarp::Result<()>) -> Result {
        let (a, c) = (&self.a.view, &self.c.view);
        match self.scales[1] {
            0.0 => c.assign(f64::NAN)?,
            _ => c.assign(upload(&self.c.values, c.shape(), c.dtype(), c.device())?)?,
        }
        let context = format!("{context}: {a:?} × {:?} into {c:?}, scales {:?}", self.b.view, self.scales);
        multiply().and_then(|()| c.device().synchronize()).map_err(|error| format!("{context}: {error}"))?;
        assert_sums(&self.c.read()?, &self.exact, c.dtype(), a.shape()[a.ndim() - 1], &context);
        Ok(())
    }

    fn check_default(&self, precision: Precision) -> Result {
        let (a, b, c, [alpha, beta]) = (&self.a.view, &self.b.view, &self.c.view, self.scales);
        self.check(&c.gemm_plan(a, b, precision)?, || c.gemm_with(alpha, a, b, beta, precision))
    }

    /// Runs the plans that the planner weighs, but for those that `wanted` rejects by their descriptions.
    fn check_plans(&self, mut wanted: impl FnMut(&str) -> bool) -> Result {
        let candidates = self.c.view.gemm_candidates(self.scales, [&self.a.view, &self.b.view], Precision::Auto)?;
        assert!(!candidates.is_empty());
        let chosen = candidates.iter().filter(|candidate| wanted(&candidate.description()));
        chosen.into_iter().try_for_each(|candidate| self.check(&candidate.description(), || candidate.run()))
    }
}

fn random_products_match_f64(device: &Device) -> Result {
    let (mut random, most) = (Random::new(6), scaled(device, [70, 200, 400]));
    for _ in 0..scaled(device, [100, 200, 200]) {
        let size = [0; 3].map(|_| match random.up_to(8) {
            1 => 1,
            2 => random.up_to(9),
            3 | 4 => 8 * random.up_to(most / 8),
            _ => random.up_to(most),
        });
        let batches = random.pick::<[&[usize]; 3]>(&[
            [&[], &[], &[]],
            [&[], &[], &[]],
            [&[3], &[3], &[3]],
            [&[2], &[], &[2]],
            [&[1], &[2], &[2]],
            [&[2, 1], &[2], &[2, 2]],
        ]);
        let (dtype, placements) = (random.pick(&DTYPES), [0; 3].map(|_| random.placement()));
        let scales = random.pick(&[[1.0, 0.0], [1.0, 0.0], [-0.5, 0.0], [1.0, 1.0], [1.5, -0.25]]);
        let precision = random.pick(&[Precision::Auto, Precision::Auto, Precision::Fma]);
        Case::new(&mut random, device, dtype, batches, size, placements, scales)?.check_default(precision)?;
    }
    Ok(())
}

fn every_kernel_is_right_in_every_order(device: &Device) -> Result {
    if device.kind() == DeviceKind::Cpu {
        skip!("the CPU has one plan");
    }
    let (mut random, [row, column]) = (Random::new(7), [false, true].map(Placement::Aligned));
    let layouts =
        [[row, row, row], [row, column, row], [column, row, column], [column, column, row], [Placement::Any; 3]];
    for (dtype, (i, placements)) in
        DTYPES.into_iter().flat_map(|dtype| layouts.into_iter().enumerate().map(move |layout| (dtype, layout)))
    {
        let sizes = scaled(device, [[[35, 40, 45], [33, 21, 39]], [[0; 3]; 2], [[328, 264, 299], [271, 301, 136]]]);
        let (batch, scales) = (scaled(device, [&[][..], &[], &[2]]), [[1.0, 0.0], [1.0, 0.0], [0.5, 2.0]][i % 3]);
        let mut seen = BTreeSet::new();
        // One plan of each kind: the number of parts and the workspace do not matter.
        let is_new = |plan: &str| {
            seen.insert(
                plan.split(", ")
                    .map(|note| note.split(" in ").next().unwrap())
                    .filter(|note| !note.starts_with("workspace"))
                    .collect::<String>(),
            )
        };
        Case::new(&mut random, device, dtype, [batch; 3], sizes[usize::from(i == 1 || i == 4)], placements, scales)?
            .check_plans(is_new)?;
    }
    Ok(())
}

/// Enough steps and, on Hopper, tiles to go round every ring, in products that are small enough for racecheck.
fn every_kernel_reuses_its_stages(device: &Device) -> Result {
    if device.kind() != DeviceKind::Cuda && !has_tensor_cores(device)? {
        skip!("the portable kernels have two stages, which every product reuses");
    }
    let (mut random, placements) = (Random::new(18), [Placement::Aligned(false); 3]);
    let [depth, batch] = scaled(device, [[584, 3], [0; 2], [1096, 140]]);
    for dtype in DTYPES {
        let mut case =
            |batch: &[usize], size| Case::new(&mut random, device, dtype, [batch; 3], size, placements, [1.0, 0.0]);
        let plain = |plan: &str| !plan.contains("swapped") && !plan.contains("parts");
        case(&[], [136, 24, depth])?.check_plans(plain)?;
        if dtype.size() < 8 {
            case(&[batch], [136, 8, 72])?.check_plans(|plan| plain(plan) && plan.starts_with("wgmma"))?;
        }
    }
    Ok(())
}

/// More tiles than multiprocessors, and more steps than stages, so that the rings wrap within and across tiles.
fn blocks_that_take_many_tiles_are_right(device: &Device) -> Result {
    if device.tier() != Some(Tier::Sm90a) {
        skip!("only Hopper's blocks are persistent");
    }
    let mut random = Random::new(8);
    for (dtype, size) in [
        (DType::BF16, [2696, 3336, 136]),
        (DType::F16, [264, 136, 5000]),
        (DType::F32, [2440, 2056, 200]),
        (DType::F32, [136, 72, 5000]),
    ] {
        let case = Case::new(&mut random, device, dtype, [&[]; 3], size, [Placement::Aligned(false); 3], [1.0, 0.0])?;
        case.check_plans(|plan| plan.starts_with("wgmma") && !plan.contains("swapped"))?;
    }
    Ok(())
}

/// Hopper loads a short box of these, and takes its tensor cores even for a vector.
fn a_few_rows_times_a_wide_matrix_are_right(device: &Device) -> Result {
    let mut random = Random::new(19);
    let n = scaled(device, [232, 232, 7400]);
    for m in [1, 11] {
        let placements = [Placement::Aligned(false); 3];
        Case::new(&mut random, device, DType::BF16, [&[]; 3], [m, n, 1032], placements, [1.0, 0.0])?
            .check_default(Precision::Auto)?;
    }
    Ok(())
}

fn shapes_follow_numpy(device: &Device) -> Result {
    let (vector, matrix, batch) = (counting(&[2], device)?, counting(&[2, 2], device)?, counting(&[2, 2, 2], device)?);
    let products: [(_, _, &[usize], &[f64]); 6] = [
        (&vector, &vector, &[], &[1.0]),
        (&matrix, &vector, &[2], &[1.0, 3.0]),
        (&vector, &matrix, &[2], &[2.0, 3.0]),
        (&batch, &vector, &[2, 2], &[1.0, 3.0, 5.0, 7.0]),
        (&vector, &batch, &[2, 2], &[2.0, 3.0, 6.0, 7.0]),
        (&matrix, &batch, &[2, 2, 2], &[2.0, 3.0, 6.0, 11.0, 6.0, 7.0, 26.0, 31.0]),
    ];
    for (a, b, shape, values) in products {
        let c = a.matmul(b)?;
        assert_eq!((c.shape(), &download(&c)?[..]), (shape, values), "{a:?} × {b:?}");
    }
    let repeated = counting(&[1, 40], device)?.broadcast_to([50, 40])?;
    assert_eq!(download(&repeated.matmul(&repeated.t())?)?, [20540.0; 2500]);
    Ok(())
}

fn batch_axes_that_do_not_merge(device: &Device) -> Result {
    let (mut random, row) = (Random::new(9), Placement::Aligned(false));
    for (batches, placement) in
        [([&[3, 1, 2][..], &[4, 1], &[3, 4, 2]], Placement::Any), ([&[34, 1], &[35], &[34, 35]], row)]
    {
        Case::new(&mut random, device, DType::F32, batches, [2, 8, 3], [Placement::Any, row, placement], [1.0, 0.5])?
            .check_default(Precision::Auto)?;
    }
    Ok(())
}

fn empty_products_are_empty_or_zero(device: &Device) -> Result {
    for dtype in DTYPES {
        let ones = |shape: &[usize]| Tensor::full(shape, 1.0, dtype, device);
        assert_eq!(ones(&[0, 3])?.matmul(&ones(&[3, 2])?)?.shape(), [0, 2]);
        assert_eq!(ones(&[0, 2, 3])?.matmul(&ones(&[3, 2])?)?.shape(), [0, 2, 2]);
        assert_eq!(download(&ones(&[2, 0])?.matmul(&ones(&[0, 2])?)?)?, [0.0; 4]);
        let c = ones(&[2, 2])?;
        c.gemm(1.0, &ones(&[2, 0])?, &ones(&[0, 2])?, 3.0)?;
        assert_eq!(download(&c)?, [3.0; 4]);
    }
    Ok(())
}

fn a_product_may_overwrite_its_factors(device: &Device) -> Result {
    let (side, mut random) = (scaled(device, [40, 300, 600]), Random::new(10));
    let a = random.sample(&[side, side], DType::F32, Placement::Aligned(false), device)?;
    a.view.gemm(1.0, &a.view, &a.view, 0.0)?;
    assert_sums(&a.read()?, &exact_product(&a.values, &a.values, [side; 3]), DType::F32, side, "a = a @ a");
    Ok(())
}

fn zero_scales_skip_their_operands(device: &Device) -> Result {
    let (nan, c) = (Tensor::full([2, 2], f64::NAN, DType::F32, device)?, counting(&[2, 2], device)?);
    c.gemm(0.0, &nan, &nan, 2.0)?;
    assert_eq!(download(&c)?, [0.0, 2.0, 4.0, 6.0]);
    nan.gemm(0.0, &c, &c, 0.0)?;
    assert_eq!(download(&nan)?, [0.0; 4]);
    Ok(())
}

fn results_are_repeatable(device: &Device) -> Result {
    let (mut random, k) = (Random::new(11), scaled(device, [500, 20_000, 20_000]));
    for dtype in [DType::BF16, DType::F32] {
        let a = random.sample(&[40, k], dtype, Placement::Aligned(false), device)?.view;
        let first = a.matmul(&a.t())?;
        assert!(device.kind() == DeviceKind::Cpu || first.gemm_plan(&a, &a.t(), Precision::Auto)?.contains("parts"));
        for _ in 0..3 {
            assert_same(&download(&a.matmul(&a.t())?)?, &download(&first)?, "the same product");
        }
    }
    Ok(())
}

fn large_plain_sums_go_in_parts(device: &Device) -> Result {
    const SIDE: usize = 2048;
    const K: usize = 140_001;
    if device.tier().is_none() {
        skip!("it needs a GPU");
    }
    for dtype in [DType::F32, DType::F64] {
        // Each sum is that of the same small integers, which is exact.
        let line = (Expr::positions([K], device) % 7).cast(dtype).eval()?;
        let a = line.broadcast_to([SIDE, K])?.copy()?;
        let c = Tensor::full([SIDE, SIDE], 5, dtype, device)?;
        c.gemm_with(2.0, &a, &a.t(), 3.0, Precision::Fma)?;
        let expected = 2 * (0..K as i64).map(|k| (k % 7).pow(2)).sum::<i64>() + 3 * 5;
        assert_eq!(c.not_equal(expected).count(..)?.item()?, 0.0, "{dtype}");
    }
    Ok(())
}

fn the_fast_kernels_are_picked(device: &Device) -> Result {
    let expected = match device.tier() {
        Some(Tier::Sm90a) => "wgmma_bf16",
        Some(Tier::Sm80) => "mma_bf16",
        Some(_) => "fma_bf16_128x128",
        None => skip!("only a GPU has tiers"),
    };
    for (side, repacked) in [(2048, false), (2049, device.tier() > Some(Tier::Sm70))] {
        let x = Tensor::zeros([side, side], DType::BF16, device)?;
        for (a, b) in [(&x, &x), (&x, &x.t()), (&x.t(), &x), (&x.t(), &x.t())] {
            let plan = x.gemm_plan(a, b, Precision::Auto)?;
            assert!(plan.starts_with(expected) && plan.contains("repacked") == repacked, "{a:?} × {b:?}: {plan}");
        }
    }
    Ok(())
}

fn mismatches_show_both_sides(device: &Device) -> Result {
    let zeros = |shape: &[usize]| Tensor::zeros(shape, DType::F32, device);
    let (x, other) = (zeros(&[2, 2])?, if *device == Device::cpu() { Device::emulator() } else { Device::cpu() });
    assert_error(zeros(&[64, 300])?.matmul(&zeros(&[200, 10])?), "matmul: inner sizes differ: [64, 300] × [200, 10]");
    assert_error(zeros(&[3, 2, 2])?.matmul(&zeros(&[2, 2, 2])?), "do not broadcast: [3, 2, 2] × [2, 2, 2]");
    assert_error(zeros(&[])?.matmul(&x), "a factor has no axes");
    assert_error(x.matmul(&x.to_dtype(DType::BF16)?), "matmul: dtypes differ: f32 and bf16");
    assert_error(x.matmul(&x.to_device(&other)?), &format!("matmul: devices differ: {device} and {other}"));
    assert_error(zeros(&[2, 3])?.gemm(1.0, &x, &x, 0.0), "has shape [2, 2], and the destination [2, 3]");
    assert_error(zeros(&[2])?.broadcast_to([2, 2])?.gemm(1.0, &x, &x, 0.0), "is a broadcast view");
    assert_error(zeros(&[2])?.broadcast_to([1 << 31, 2])?.matmul(&x), "sides must be below 2^31");
    Ok(())
}
