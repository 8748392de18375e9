//! The device API, from users' kernels.

use ironwarp::{DType, Device, In, InOut, Out};
use test_kernels as kernels;

use crate::support::{Random, test_kernels};
use crate::{DeviceTests, Result};

pub const TESTS: DeviceTests = named![
    each_thread_knows_its_place,
    shared_arrays_keep_apart,
    shuffles_and_votes,
    blocks_of_any_shape_reduce,
    atomics_count_every_thread,
    a_thread_can_wait_for_another,
    random_numbers_are_the_same_everywhere,
];

fn each_thread_knows_its_place(device: &Device) -> Result {
    let (module, mut places) = (test_kernels(device)?, vec![[0u32; 6]; 10 * 9 * 8]);
    kernels::places::launch(module.grid([2, 3, 2], [5, 3, 4]), Out(&mut places))?;
    for (i, place) in (0..).zip(places) {
        let [x, y, z] = [i % 10, i / 10 % 9, i / 90];
        let in_block = x % 5 + 5 * (y % 3) + 15 * (z % 4);
        assert_eq!(place, [x, y, z, in_block, in_block % 32, 720]);
    }
    Ok(())
}

fn shared_arrays_keep_apart(device: &Device) -> Result {
    let module = test_kernels(device)?;
    // The last is past what a kernel gets without asking.
    for (threads, bytes) in [(1, 32), (100, 112 + 1600), (128, 56 << 10)] {
        let mut values: Vec<_> = (0..3 * threads).map(|i| i as f32).collect();
        let expected: Vec<_> = values.chunks(threads).flat_map(|block| block.iter().rev().copied()).collect();
        kernels::reverse::launch(module.grid(3, threads).shared(bytes), InOut(&mut values))?;
        assert_eq!(values, expected);
    }
    Ok(())
}

fn shuffles_and_votes(device: &Device) -> Result {
    let (module, mut out) = (test_kernels(device)?, vec![[0u64; 10]; 128]);
    kernels::warps::launch(module.grid(2, 64), Out(&mut out))?;
    for (i, got) in (0..).zip(out) {
        let (lane, value) = (i % 32, |lane: u64| (lane << 40) | (i / 32 * 32 + lane));
        let expected = [
            value(3),
            value(if lane >= 2 { lane - 2 } else { lane }),
            value(if lane < 29 { lane + 3 } else { lane }),
            lane ^ 9,
            0x4924_9249,
            5,
            if lane % 2 == 1 { lane ^ 2 } else { 0b10101 },
            (0..32).map(value).sum(),
            lane ^ 1,
            5,
        ];
        assert_eq!(got, expected, "thread {i}");
    }
    Ok(())
}

fn blocks_of_any_shape_reduce(device: &Device) -> Result {
    let (module, mut random) = (test_kernels(device)?, Random::new(3));
    for [x, y] in [[1, 1], [31, 1], [32, 1], [33, 1], [20, 20], [1000, 1], [32, 32]] {
        // Whole numbers, so that sums are exact. Along y the blocks' threads follow each other.
        let mut values: Vec<_> = (0..3 * x * y).map(|_| random.up_to(2000) as f32 - 1000.0).collect();
        values[x * y + random.up_to(x * y) - 1] = f32::NAN;
        let mut out = vec![[0.0; 4]; values.len()];
        kernels::reductions::launch(module.grid([1, 3], [x, y]), Out(&mut out), In(&values))?;
        for (values, out) in values.chunks(x * y).zip(out.chunks(x * y)) {
            let (sum, fold) = (values.iter().sum::<f32>(), |join| values.iter().copied().reduce(join).unwrap());
            let [max, min] = [f32::max as fn(_, _) -> _, f32::min].map(|join| fold(join) + sum * 0.0);
            let expected = format!("{:?}", [sum, max, min, values[x * y - 1]]);
            assert!(out.iter().all(|out| format!("{out:?}") == expected), "{x} × {y}: {:?}, not {expected}", out[0]);
        }
    }
    Ok(())
}

fn atomics_count_every_thread(device: &Device) -> Result {
    let (module, mut random) = (test_kernels(device)?, Random::new(4));
    let bytes: Vec<_> = (0..50_000).map(|_| (random.up_to(16) * random.up_to(15)) as u8).collect();
    let (mut counts, mut expected) = ([1u32; 256], [1; 256]);
    bytes.iter().for_each(|&byte| expected[usize::from(byte)] += 1);
    kernels::histogram::launch(module.grid(2, 256), InOut(&mut counts), In(&bytes))?;
    assert_eq!(counts, expected);
    counts.fill(1);
    kernels::histogram_by_index::launch(module.grid(2, 256), InOut(&mut counts), In(&bytes))?;
    assert_eq!(counts, expected);

    let (mut u, mut i, mut long, mut f, mut d) = ([0, !0, 0, 0, 0, 0, 0], [0; 3], [0; 3], [0.0; 3], [0.0; 2]);
    let grid = module.grid(9, 111);
    kernels::atomics::launch(grid, InOut(&mut u), InOut(&mut i), InOut(&mut long), InOut(&mut f), InOut(&mut d))?;
    let sum = 999 * 998 / 2;
    assert_eq!([u[0], u[1], u[2], u[3] + u[4], u[5], u[6]], [0xfffff, !0xfffff, 999, sum as u32, 1, 9]);
    assert_eq!((i, long), ([-998, 993, -sum], [i64::from(sum) << 33, -998 << 33, 1998]));
    assert_eq!((f[0], f[1], f[2].is_nan(), d), (sum as f32, 997.5, true, [249.75, 1.5]));
    Ok(())
}

fn a_thread_can_wait_for_another(device: &Device) -> Result {
    let (module, flags) = (test_kernels(device)?, ironwarp::Tensor::zeros([3], DType::U32, device)?);
    kernels::handshake::launch(module.grid(1, 70), &flags)?;
    assert_eq!(flags.to_vec::<u32>()?, [1, 42, 42]);
    Ok(())
}

fn random_numbers_are_the_same_everywhere(device: &Device) -> Result {
    const LEN: usize = 40_961;
    let draw = |device: &Device, blocks, seed| -> Result<Vec<[f64; 6]>> {
        let mut out = vec![[f64::NAN; 6]; LEN];
        kernels::draws::launch(test_kernels(device)?.grid(blocks, 64), Out(&mut out), seed)?;
        Ok(out)
    };
    let draws = draw(device, 7, 22)?;
    assert!(draws == draw(&Device::cpu(), 100, 22)? && draws != draw(device, 7, 23)?);
    let uniform = (0.5, 1.0 / 12.0);
    for (column, (mean, variance)) in
        [uniform, (0.0, 1.0), (2.5, 35.0 / 12.0), uniform, (0.0, 1.0)].into_iter().enumerate()
    {
        let moment = |power| draws.iter().map(|row| (row[column] - mean).powi(power)).sum::<f64>() / LEN as f64;
        assert!(moment(1).abs() < 4.0 * (variance / LEN as f64).sqrt(), "column {column}: {}", moment(1));
        assert!((moment(2) / variance - 1.0).abs() < 0.03, "column {column}: {}", moment(2));
    }
    assert!(draws.iter().all(|row| (row[5] / row[1].exp() - 1.0).abs() < 1.2e-7));
    Ok(())
}
