//! Typed launches of users' kernels: each kind of argument, and what is refused.

use bytemuck::Zeroable;
use ironwarp::{DType, Device, DeviceKind, Graph, In, InOut, Out, Tensor};
use test_kernels as kernels;
use test_kernels::Line;

use crate::support::{Placement, Random, assert_error, assert_same, counting, download, scaled, test_kernels};
use crate::{DeviceTests, Result};

pub const TESTS: DeviceTests = named![
    host_slices_and_tensors_mix,
    any_grid_visits_each_element_once,
    plain_data_arrives_whole,
    structs_and_packets_fill_slices,
    views_follow_any_strides,
    plain_pointers_take_tensors_and_host_slices,
    a_bad_launch_names_the_limit,
    a_tensor_that_does_not_fit_is_refused,
    an_output_shares_no_memory,
    a_graph_replays_a_kernel,
    an_index_past_four_billion_is_right,
];

fn host_slices_and_tensors_mix(device: &Device) -> Result {
    let (module, mut random) = (test_kernels(device)?, Random::new(1));
    for len in [0, 1, 400, 70_001] {
        let [a, b] = [(); 2].map(|()| random.values(len, DType::F32).iter().map(|&x| x as f32).collect::<Vec<_>>());
        let (products, mut dest): (Vec<_>, _) = (a.iter().zip(&b).map(|(a, b)| a * b).collect(), vec![f32::NAN; len]);
        kernels::multiply::launch(module.covering(len), Out(&mut dest), In(&a), In(&b))?;
        assert_eq!(dest, products);
        // A view that starts at element 1, and the library's own work before and after.
        let padded = Tensor::full([len + 2], 7, DType::F32, device)?;
        let (out, a) = (padded.slice(0, 1..=len)?, (-Tensor::from_slice(&a, [len], device)?).eval()?);
        kernels::multiply::launch(module.grid(3, 100), &out, &a, In(&b))?;
        assert_eq!((-&padded).eval()?.to_vec::<f32>()?, [&[-7.0], &products[..], &[-7.0]].concat());
    }
    Ok(())
}

fn any_grid_visits_each_element_once(device: &Device) -> Result {
    let (module, mut visits) = (test_kernels(device)?, vec![5u32; 1000]);
    let grids = [
        module.grid(1, 1),
        module.grid(50, 96),
        module.grid([2, 3], [5, 7]),
        module.grid([3, 1, 2], [2, 4, 3]),
        module.covering(1000),
        module.covering([100, 100]),
    ];
    grids.into_iter().try_for_each(|grid| kernels::count_visits::launch(grid, InOut(&mut visits)))?;
    assert_eq!(visits, [11; 1000]);
    Ok(())
}

fn plain_data_arrives_whole(device: &Device) -> Result {
    let (module, mut out) = (test_kernels(device)?, [0.0; 8]);
    let line = Line { slope: 0.1, offset: -2.5, count: 0, flags: [1, 200] };
    kernels::scalars::launch(module.grid(1, 8), Out(&mut out), -3, line, (), 60_000, true, [1.0, 2.0, 3.0], -1 << 40)?;
    assert_eq!(out, [-3.0, 0.1, -2.5, 200.0, 60_000.0, 1.0, 7.0, -2f64.powi(40)]);
    Ok(())
}

fn structs_and_packets_fill_slices(device: &Device) -> Result {
    let module = test_kernels(device)?;
    let lines = [1, 2, 3].map(|n| Line { slope: n.into(), flags: [7, n], ..Line::zeroed() });
    let (expected, out) = ([(2, 1), (1, 1), (0, 1)], Tensor::from_records(&[Line::zeroed(); 3], device)?);
    kernels::records::launch(module.covering(3), &out, In(&lines))?;
    assert_eq!(out.to_records::<Line>()?, expected.map(|(i, count)| Line { count, ..lines[i] }));
    assert_error(out.to_records::<u32>(), "the last axis of u8[3, 16] does not span 4 bytes");

    let (x, y) = (counting(&[2, 4], device)?, Tensor::zeros([8], DType::F32, device)?);
    kernels::packets::launch(module.covering(2), &y, &x)?;
    assert_eq!(y.to_vec::<f32>()?, [0.0, -3.0, -6.0, -9.0, -8.0, -11.0, -14.0, -17.0]);

    let rows = counting(&[4, 3], device)?;
    kernels::row_of_records::launch(module.grid([1, 2], 1), &rows.slice_step(0, .., -2)?)?;
    assert_eq!(rows.to_vec::<f32>()?, [0.0, 1.0, 2.0, 5.0, 4.0, 1.0, 6.0, 7.0, 8.0, 11.0, 10.0, 0.0]);
    Ok(())
}

fn views_follow_any_strides(device: &Device) -> Result {
    let (module, mut random) = (test_kernels(device)?, Random::new(2));
    for _ in 0..30 {
        let shape = [3, 4, 9, 11].map(|most| random.up_to(most));
        let out = random.sample(&shape, DType::F32, Placement::Any, device)?;
        let x = random.sample(&shape[1..], DType::F32, Placement::Any, device)?;
        let grid = module.grid([3, 2, 2].map(|most| random.up_to(most)), [8, 4, 2].map(|most| random.up_to(most)));
        kernels::views::launch(grid, &out.view, &x.view.broadcast_to(shape)?)?;
        let sums = out.values.iter().zip(x.values.iter().cycle()).map(|(&a, &b)| f64::from(a as f32 + b as f32));
        assert_same(&out.read()?, &sums.collect::<Vec<_>>(), &format!("{grid:?}"));
    }
    Ok(())
}

fn plain_pointers_take_tensors_and_host_slices(device: &Device) -> Result {
    let (module, x, mut out) = (test_kernels(device)?, counting(&[3], device)?, [0.0; 3]);
    // SAFETY: each has three elements.
    unsafe {
        kernels::pointers::launch(module.covering(3), &x, &x, 3)?;
        kernels::pointers::launch(module.covering(3), Out(&mut out), &x, 3)?;
    }
    assert_eq!(out, [2.0, 3.0, 4.0]);
    Ok(())
}

fn a_bad_launch_names_the_limit(device: &Device) -> Result {
    let (module, x) = (test_kernels(device)?, counting(&[4], device)?);
    for (grid, message) in [
        (module.grid(1, 1025), "kernel multiply: a block has 1025 threads along x, and the limits are 1 and 1024"),
        (module.grid(1, [1, 1, 65]), "65 threads along z, and the limits are 1 and 64"),
        (module.grid(1, [64, 32]), "a block has 2048 threads, and the limit is 1024"),
        (module.grid(1, 0), "0 threads along x"),
        (module.covering(9).threads(0), "0 threads along x"),
        (module.grid(0, 1), "the grid has 0 blocks along x"),
        (module.grid(1 << 31, 1), "2147483648 blocks along x, and the limits are 1 and 2147483647"),
        (module.grid([1, 65_536], 1), "65536 blocks along y, and the limits are 1 and 65535"),
        (module.covering(usize::MAX), "blocks along x"),
        (module.grid([1 << 30, 65_535, 65_535], 1024), "the limit is 2⁶³ threads"),
        (module.grid(1, 1).shared(1 << 20), "1048576 bytes of dynamic shared memory, and the limit is "),
        (module.grid(1, 1).shared((1 << 32) + 4), "4294967300 bytes of dynamic shared memory"),
    ] {
        assert_error(kernels::multiply::launch(grid, Out(&mut [0.0; 4]), &x, &x), message);
    }
    let bounded = kernels::count_visits::launch(module.grid(1, [10, 10]), InOut(&mut [0]));
    assert_error(bounded, "a block has 100 threads, and the limit is 96, by the kernel's `max_threads`");
    Ok(())
}

fn a_tensor_that_does_not_fit_is_refused(device: &Device) -> Result {
    let (module, x, out) = (test_kernels(device)?, counting(&[4, 4], device)?, counting(&[16], device)?);
    let (one, other) =
        (module.grid(1, 1), if device.kind() == DeviceKind::Cpu { Device::emulator() } else { Device::cpu() });
    let with = |b: &Tensor| kernels::multiply::launch(one, &out, &x, b);
    assert_error(with(&x.to_dtype(DType::I32)?), "kernel multiply: `b`: it takes f32, and the tensor holds i32");
    assert_error(with(&x.t()), "shape [4, 4] with strides [1, 4] is not contiguous");
    assert_error(with(&x.to_device(&other)?), &format!("the tensor is on {other}, and the module on {device}"));
    let packets = |range| kernels::packets::launch(one, &x, &out.slice(0, range)?);
    assert_error(packets(0..6), "it takes packets of 4 elements, and the tensor has 6");
    assert_error(packets(1..5), "must start at a multiple of 16 bytes");
    assert_error(kernels::records::launch(one, &out, &x), "the last axis of f32[16] does not span one");
    assert_error(kernels::views::launch(one, &x, &out), "`out`: it takes a view of 4 axes");
    assert_error(kernels::row_of_records::launch(one, &x.slice(1, ..3)?), "does not divide into `[f32; 3]`");
    let truths = Tensor::from_bytes(&[0, 7, 1], [3], DType::Bool, device)?;
    assert_eq!(truths.equal(true).sum(..)?.item()?, 2.0);
    assert_error(Tensor::from_bytes(&[0; 3], [1], DType::F32, device), "f32[1] has 4 bytes, and the slice has 3");
    assert_error(kernels::records::launch(one, &out.greater(0).eval()?, &x), "a kernel may only read bools");
    let wide = out.broadcast_to([2, 1, 1, 16])?;
    assert_error(kernels::views::launch(one, &wide, &wide.copy()?), "is a broadcast view");
    assert_eq!(download(&out)?, download(&x)?);
    Ok(())
}

fn an_output_shares_no_memory(device: &Device) -> Result {
    let (module, x) = (test_kernels(device)?, counting(&[8], device)?);
    let (low, middle, high) = (x.slice(0, ..4)?, x.slice(0, 3..7)?, x.slice(0, 4..)?);
    let overlapping = kernels::multiply::launch(module.covering(4), &low, &high, &middle);
    assert_error(overlapping, "`b`: it may share memory with `dest`");
    kernels::multiply::launch(module.covering(4), &low, &high, &high)?;
    assert_eq!(low.to_vec::<f32>()?, [16.0, 25.0, 36.0, 49.0]);
    Ok(())
}

fn a_graph_replays_a_kernel(device: &Device) -> Result {
    let (module, x) = (test_kernels(device)?, counting(&[3], device)?);
    let (graph, ()) = Graph::record(device, || {
        let doubled = Tensor::zeros([3], DType::F32, device)?;
        kernels::multiply::launch(module.covering(3), &doubled, &x, &Tensor::full([3], 2, DType::F32, device)?)?;
        assert_error(
            kernels::multiply::launch(module.covering(3), Out(&mut [0.0]), &x, &x),
            "cannot hold a host slice",
        );
        x.assign(doubled + 1)
    })?;
    drop(module);
    graph.replay()?;
    assert_eq!(x.to_vec::<f32>()?, [3.0, 7.0, 11.0]);
    Ok(())
}

fn an_index_past_four_billion_is_right(device: &Device) -> Result {
    if scaled(device, [true, true, device.tier() != Device::best().tier()]) {
        skip!("it runs once, on a GPU");
    }
    let (module, len) = (test_kernels(device)?, (1 << 32) + 5);
    let Ok(visits) = Tensor::zeros([len], DType::U32, device) else { skip!("it needs 17 GB") };
    kernels::count_visits::launch(module.covering(len), &visits)?;
    assert_eq!([visits.min(..)?.item()?, visits.max(..)?.item()?], [1.0; 2]);
    Ok(())
}
