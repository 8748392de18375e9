//! Users' kernels in ordinary Rust, and those that were written for rust-cuda.

use ironwarp::{DType, Device, In, InOut, Module, Out, Tensor, bf16, f16};
use test_kernels::language::*;

use crate::support::*;
use crate::{DeviceTests, Result};

pub const TESTS: DeviceTests = named![
    float_methods_are_accurate_and_have_the_same_bits_everywhere,
    approximations_are_close,
    remainders_are_exact,
    generic_kernels_and_closures,
    constants_and_loops,
    outputs_of_blocks_warps_and_tiles,
    a_fence_hands_an_output_to_another_block,
    a_thread_has_room_for_a_large_array,
    the_occupancy_fills_the_device,
    kernels_for_rust_cuda_run_unchanged,
];

pub const PORTED_PTX: &str = include_str!(concat!(env!("OUT_DIR"), "/ported.ptx"));

fn float_methods_are_accurate_and_have_the_same_bits_everywhere(device: &Device) -> Result {
    let module = test_kernels(device)?;
    let x = Vec::from_iter((0..200).map(|i| (i as f32 - 100.5) * 0.173).chain([0.5, -2.5, 0.499_999_97]));
    let mut results = vec![[0.0; 16]; x.len()];
    methods::launch(module.covering(x.len()), Out(&mut results), In(&x), 1.7)?;
    for (&x, results) in x.iter().zip(results) {
        assert_eq!(results.map(f32::to_bits), methods_of(x, 1.7).map(f32::to_bits), "{x}");
        // These are the library's formulas, and not the platform's.
        assert_eq!(
            results[2].to_bits(),
            Tensor::from_slice(&[x], [], &Device::cpu())?.exp().eval()?.to_vec::<f32>()?[0].to_bits()
        );
        let (x, y) = (f64::from(x), f64::from(1.7f32));
        #[rustfmt::skip]
        let exact = [
            x.abs().sqrt(), x * y + f64::from(0.1f32), x.exp(), x.abs().ln(), x.round(), x.fract(), x.abs().powf(y), x.powi(-3),
            x.tanh(), x.atan2(y), x.cbrt(), x.rem_euclid(y), x.exp_m1(), x, x.sin(), x.cos(),
        ];
        for (index, (got, exact)) in results.into_iter().zip(exact).enumerate() {
            assert!(
                (f64::from(got) - exact).abs() <= 4e-7 * exact.abs().max(0.5),
                "method {index} of {x}: {got}, not {exact}"
            );
        }
    }
    Ok(())
}

fn approximations_are_close(device: &Device) -> Result {
    let x = [0.01f32, 0.3, 2.0, 17.5];
    let mut results = [[0.0; 4]; 4];
    approximations::launch(test_kernels(device)?.covering(4), Out(&mut results), In(&x))?;
    for (x, results) in x.into_iter().zip(results) {
        let exact = [x.exp(), x.ln(), 1.0 / x.sqrt(), 3.0 / x];
        assert!(results.iter().zip(exact).all(|(got, exact)| (got / exact - 1.0).abs() < 3e-6), "{results:?} of {x}");
    }
    Ok(())
}

fn remainders_are_exact(device: &Device) -> Result {
    let x = [1e10f32, -1e30, 7.25, -4.0, 3e38];
    let mut results = [[0.0; 6]; 5];
    remainders::launch(test_kernels(device)?.covering(5), Out(&mut results), In(&x), 0.7)?;
    for (x, results) in x.map(f64::from).into_iter().zip(results) {
        let y = f64::from(0.7f32);
        let exact = [x % y, x % 3.0, x % 2.0, x % 1.0, x * x % y, x.trunc()];
        assert_eq!(results.map(f64::to_bits), exact.map(f64::to_bits), "{results:?} of {x}");
    }
    Ok(())
}

fn generic_kernels_and_closures(device: &Device) -> Result {
    let module = test_kernels(device)?;
    let grid = module.covering(2);
    let mut halves = [1.0, 2.0].map(f16::from_f32);
    axpy_f16::launch(grid, InOut(&mut halves), f16::from_f32(3.0), In(&[2.0, -1.0].map(f16::from_f32)))?;
    assert_eq!(halves.map(f16::to_f32), [14.5, 1.5]);
    // 17 · 17 − 288 is 1 only if the product is not rounded first.
    let mut brains = [-32.0, -288.0].map(bf16::from_f32);
    axpy_bf16::launch(grid, InOut(&mut brains), bf16::from_f32(17.0), In(&[bf16::from_f32(17.0); 2]))?;
    assert_eq!(brains.map(bf16::to_f32), [4352.0, 17.5]);
    let mut doubles = [1.0, 2.0];
    axpy_f64::launch(grid, InOut(&mut doubles), 3.0, In(&[2.0, -1.0]))?;
    assert_eq!(doubles, [14.5, 1.5]);

    let x = [1.0, 2.0, 3.0, 4.0, 5.0];
    let mut out = [0.0; 2];
    sums_of_4::launch(grid, Out(&mut out), In(&x))?;
    assert_eq!(out, [10.0, 14.0]);
    decays_of_3::launch(grid, Out(&mut out), In(&x), 10.0)?;
    assert_eq!(out, [123.0, 234.0]);
    Ok(())
}

fn constants_and_loops(device: &Device) -> Result {
    let module = test_kernels(device)?;
    let mut out = [0.0; 2];
    smooth::launch(
        module.covering(2),
        Out(&mut out),
        (),
        In(&[9.0, 1.0, 2.0, 3.0, 4.0, 5.0]),
        &[7.0, 1e3, 1e2, 1e1, 1.0],
        1,
    )?;
    assert_eq!(out, [1234.0, 2345.0]);
    let mut out = [[0.0; 4]];
    loops::launch(module.covering(1), Out(&mut out), In(&[[2.0; 8]]))?;
    assert_eq!(out, [[3.984_375, 56.0, 255.0, 16.0]]);
    let a = counting(&[2, 3], device)?;
    let c = Tensor::zeros([2, 2], DType::F32, device)?;
    naive_product::launch(module.covering([2, 2]), &c, &a, &a.t())?;
    assert_eq!(download(&c)?, [5.0, 14.0, 14.0, 50.0]);
    Ok(())
}

fn outputs_of_blocks_warps_and_tiles(device: &Device) -> Result {
    let module = test_kernels(device)?;
    let x = counting(&[5, 100], device)?;
    let (mut of_rows, mut of_warps) = ([0.0; 5], [0; 3]);
    totals::launch(module.grid(2, 64), Out(&mut of_rows), Out(&mut of_warps), &x)?;
    assert_eq!(of_rows, [4950.0, 14_950.0, 24_950.0, 34_950.0, 44_950.0]);
    assert_eq!(of_warps, [496, 1520, 2544]);

    let x = counting(&[11, 21], device)?;
    let out = Tensor::full([21, 11], f64::NAN, DType::F32, device)?;
    transpose::launch(module.grid([2, 3], [4, 4]), &out, &x)?;
    assert_eq!(download(&out)?, download(&x.t())?);
    Ok(())
}

fn a_fence_hands_an_output_to_another_block(device: &Device) -> Result {
    let mut parts = [0; 20];
    // SAFETY: the last block reads the parts after each has been fenced and counted.
    unsafe { last_block_sums::launch(test_kernels(device)?.grid(20, 32), Out(&mut parts), InOut(&mut [0])) }?;
    assert_eq!(parts[0], 210);
    Ok(())
}

fn a_thread_has_room_for_a_large_array(device: &Device) -> Result {
    if device.tier().is_some() {
        skip!("a GPU would set 400 KB aside for every thread that it can hold");
    }
    let mut out = [0; 3];
    large_local_array::launch(test_kernels(device)?.covering(3), Out(&mut out), 97)?;
    assert_eq!(out, [7; 3]);
    Ok(())
}

fn the_occupancy_fills_the_device(device: &Device) -> Result {
    let module = test_kernels(device)?;
    let light = module.covering(1 << 20).occupancy("multiply")?;
    let heavy = module.grid(1, 256).shared(48 << 10).occupancy("multiply")?;
    assert!(heavy.blocks() > 0 && heavy.multiprocessors == light.multiprocessors, "{heavy:?}");
    assert_eq!(light.blocks() > heavy.blocks(), device.tier().is_some(), "{light:?} {heavy:?}");
    assert_error(module.grid(1, 2000).occupancy("multiply"), "the occupancy of kernel multiply: a block has 2000");
    Ok(())
}

fn kernels_for_rust_cuda_run_unchanged(device: &Device) -> Result {
    test_kernels(device)?;
    let module = Module::new(PORTED_PTX, device)?;
    let mut lengths = [0.0; 2];
    let mut values = Vec::from_iter(0..128);
    let (mut positive, total) = ([0], Tensor::zeros([1], DType::F32, device)?);
    let x = Vec::from_iter((-10..54).map(|i| i as f32));
    let mut digest = [[0; 32]];
    // SAFETY: each pointer has the elements that its kernel uses.
    unsafe {
        ported_kernels::lengths::launch(module.grid(2, 32), In(&[3.0, 5.0]), In(&[4.0, 12.0]), Out(&mut lengths))?;
        ported_kernels::mirror::launch(module.grid(2, 64), InOut(&mut values))?;
        ported_kernels::count_and_add::launch(module.grid(2, 32), In(&x), InOut(&mut positive), &total)?;
        ported_kernels::hash::launch(module.grid(1, 2), In(b"abc"), Out(&mut digest))?;
    }
    assert_eq!(lengths, [5.0, 13.0]);
    assert_eq!(values, Vec::from_iter((0..64).rev().chain((64..128).rev())));
    assert_eq!((positive, total.item()?), ([53], 1376.0));
    // FIPS 180's first example.
    assert_eq!(digest[0][..4], [0xba, 0x78, 0x16, 0xbf]);
    Ok(())
}
