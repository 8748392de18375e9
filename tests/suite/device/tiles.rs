//! Users' kernels on the tile API, against f64.

use ironwarp::{DType, Device, DeviceKind, InOut, Module, Out, Tensor};
use tile_kernels::gemm::{THREADS, gemm};
use tile_kernels::{peeks, registers, stops_early, transposes};

use crate::support::*;
use crate::{DeviceTests, Result};

pub const TESTS: DeviceTests = named![
    the_tutorials_product_takes_any_shape_and_strides,
    a_pipeline_works_with_any_number_of_stages,
    either_factor_may_be_transposed,
    registers_are_factors_and_have_rows_and_columns,
    a_pipeline_may_stop_early,
    the_emulator_reports_a_tile_that_is_not_there,
    arguments_that_do_not_fit_are_refused,
];

pub const TILES_PTX: &str = include_str!(concat!(env!("OUT_DIR"), "/tiles.ptx"));

fn module(device: &Device) -> Result<Module> {
    test_kernels(device)?;
    Ok(Module::new(TILES_PTX, device)?)
}

fn check_gemm(launch: ironwarp::Launch, device: &Device, size @ [m, n, k]: [usize; 3], placement: Placement) -> Result {
    let mut random = Random::new((m + n + k) as u64);
    let [a, b, c] = [[m, k], [k, n], [m, n]].map(|shape| random.sample(&shape, DType::BF16, placement, device));
    let (a, b, c) = (a?, b?, c?);
    c.view.assign(f64::NAN)?;
    gemm::launch(launch, &c.view, &a.view, &b.view)?;
    let context = format!("{:?} × {:?} into {:?}", a.view, b.view, c.view);
    assert_sums(&c.read()?, &exact_product(&a.values, &b.values, size), DType::BF16, k, &context);
    Ok(())
}

fn the_tutorials_product_takes_any_shape_and_strides(device: &Device) -> Result {
    let module = module(device)?;
    let launch = module.grid(2, THREADS).all_shared();
    let large = if device.kind() == DeviceKind::Cuda { [2200, 1032, 520] } else { [130, 264, 72] };
    check_gemm(launch, device, large, Placement::Aligned(false))?;
    check_gemm(launch, device, [37, 21, 13], Placement::Any)?;
    check_gemm(launch, device, [9, 256, 3], Placement::Aligned(true))?;

    let empty = |shape: [usize; 2]| Tensor::ones(shape, DType::BF16, device);
    let c = empty([3, 5])?;
    gemm::launch(launch, &c, &empty([3, 0])?, &empty([0, 5])?)?;
    assert_eq!(download(&c)?, [0.0; 15]);
    Ok(gemm::launch(launch, &empty([0, 5])?, &empty([0, 4])?, &empty([4, 5])?)?)
}

fn a_pipeline_works_with_any_number_of_stages(device: &Device) -> Result {
    let module = module(device)?;
    for stages in 1..=scaled(device, [3, 1, 2]) {
        let launch = module.grid(1, THREADS).shared(stages * ((48 << 10) + 16));
        check_gemm(launch, device, [20, 30, 64 * stages + 70], Placement::Aligned(false))?;
    }
    Ok(())
}

fn transposed(values: &[f64], side: usize) -> Vec<f64> {
    Vec::from_iter((0..values.len()).map(|index| values[index % side * side + index / side]))
}

fn either_factor_may_be_transposed(device: &Device) -> Result {
    let side = 100;
    let mut random = Random::new(1);
    let [a, b] = [0; 2].map(|_| random.values(side * side, DType::F16));
    let [on_a, on_b] = [&a, &b].map(|values| upload(values, &[side, side], DType::F16, device));
    let c = Tensor::full([2, 2, side, side], f64::NAN, DType::F32, device)?;
    transposes::launch(module(device)?.grid(1, 256).all_shared(), &c, &on_a?, &on_b?)?;
    let both_ways = |values: &[f64]| [values.to_vec(), transposed(values, side)];
    let exact = both_ways(&a).map(|a| both_ways(&b).map(|b| exact_product(&a, &b, [side; 3])).concat()).concat();
    assert_sums(&download(&c)?, &exact, DType::F32, side, "the four products");
    Ok(())
}

fn registers_are_factors_and_have_rows_and_columns(device: &Device) -> Result {
    let a = Vec::from_iter((0..64 * 64).map(|index| f64::from(index * 7 % 13)));
    let c = Tensor::full([2, 64, 64], f64::NAN, DType::F32, device)?;
    let mut rows = [0.0; 128];
    registers::launch(
        module(device)?.grid(1, 128).all_shared(),
        &c,
        InOut(&mut rows),
        &upload(&a, &[64, 64], DType::BF16, device)?,
    )?;

    let x = Vec::from_iter((0..64 * 64).map(|index| f64::from(index / 64 - index % 64) + a[66]));
    let product = |a: &[f64], b: &[f64]| Vec::from_iter(exact_product(a, b, [64; 3]).into_iter().map(|[sum, _]| sum));
    let second = product(&x, &transposed(&a, 64)).into_iter().zip(product(&transposed(&x, 64), &x)).map(|(a, b)| a + b);
    assert_same(&download(&c)?, &[product(&x, &a), second.collect()].concat(), "the products");
    for (x, got) in x.chunks(64).zip(rows.chunks(2)) {
        let weighted = || x.iter().enumerate().map(|(column, &x)| x as f32 * column as f32);
        assert_eq!(got, [weighted().fold(f32::MIN, f32::max), weighted().sum()]);
    }
    Ok(())
}

fn a_pipeline_may_stop_early(device: &Device) -> Result {
    let module = module(device)?;
    let a = Random::new(2).sample(&[320, 64], DType::BF16, Placement::Aligned(false), device)?;
    let c = Tensor::zeros([64, 64], DType::F32, device)?;
    stops_early::launch(module.grid(1, 128).all_shared(), &c, &a.view)?;
    assert_same(&download(&c)?, &a.values[64 * 64..2 * 64 * 64], "the second stage");
    if device.kind() == DeviceKind::Emulator {
        assert_error(stops_early::launch(module.grid(2, 128).all_shared(), &c, &a.view), "a race");
    }
    Ok(())
}

fn the_emulator_reports_a_tile_that_is_not_there(device: &Device) -> Result {
    if device.kind() != DeviceKind::Emulator || !has_tensor_cores(device)? {
        skip!("it needs the emulator's asynchronous copies");
    }
    let module = module(device)?;
    let a = Tensor::zeros([256, 64], DType::BF16, device)?;
    let peek = |waits| peeks::launch(module.grid(1, 128).all_shared(), Out(&mut [1; 128]), &a, waits);
    peek(1)?;
    for waits in [0, 2] {
        let report = peek(waits).unwrap_err().to_string();
        assert!(report.contains("before it has arrived") || report.contains("too early"), "{report}");
    }
    Ok(())
}

fn arguments_that_do_not_fit_are_refused(device: &Device) -> Result {
    let module = module(device)?;
    let zeros = |shape: &[usize]| Tensor::zeros(shape, DType::BF16, device);
    let (c, a) = (zeros(&[8, 8])?, zeros(&[8, 8])?);
    let launch = module.grid(1, THREADS).all_shared();
    assert_error(gemm::launch(launch, &c, &zeros(&[8])?, &a), "`a`: it takes a matrix");
    assert_error(gemm::launch(launch, &c, &a, &a.to_dtype(DType::F32)?), "`b`: it takes bf16");
    assert_error(gemm::launch(launch, &c, &a, &c), "it may share memory with `c`");
    assert_error(gemm::launch(launch, &zeros(&[8])?.broadcast_to([8, 8])?, &a, &a), "is a broadcast view");
    // On a GPU a panic would cost the context.
    if device.kind() != DeviceKind::Cuda {
        assert_error(gemm::launch(module.grid(1, THREADS), &c, &a, &a), "launch with `all_shared`");
        assert_error(gemm::launch(module.grid(1, 96).all_shared(), &c, &a, &a), "a multiple of 128 threads");
    }
    Ok(())
}
