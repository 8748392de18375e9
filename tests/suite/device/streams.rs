//! Streams, events, pinned memory, and large transfers.

use std::time::Duration;

use ironwarp::random::Generator;
use ironwarp::{DType, Device, Event, Graph, Pinned, Stream, Tensor};
use test_kernels as kernels;

use crate::support::{Random, assert_error, counting, scaled, test_kernels};
use crate::{DeviceTests, Result};

pub const TESTS: DeviceTests = named![
    an_upload_is_never_stale_on_another_stream,
    any_choice_of_streams_gives_the_same_results,
    dropped_memory_waits_for_its_readers,
    a_graph_replays_in_order_on_any_stream,
    pinned_memory_is_the_hosts_only_when_the_device_is_done,
    events_follow_their_stream,
    a_copy_overlaps_a_kernel,
    large_transfers_keep_every_byte,
];

/// Keeps this thread's stream busy for some milliseconds, so that what follows it is late.
fn dawdle(device: &Device) -> Result {
    let x = Tensor::zeros([scaled(device, [1, 1, 1 << 26])], DType::F32, device)?;
    Ok((0..10).try_for_each(|_| x.assign(&x + 1))?)
}

fn an_upload_is_never_stale_on_another_stream(device: &Device) -> Result {
    let (len, copies, sums) = (scaled(device, [1000, 100_000, 100_000]), Stream::new(device)?, Stream::new(device)?);
    let mut host = Pinned::<f32>::zeros(len, device)?;
    for round in 0..scaled(device, [3, 20, 300]) {
        host.as_mut_slice()?.fill(round as f32);
        let x = copies.run(|| host.tensor().copy())?;
        assert_eq!(sums.run(|| (&x + 1).eval())?.to_vec::<f32>()?, vec![round as f32 + 1.0; len]);
    }
    Ok(())
}

fn any_choice_of_streams_gives_the_same_results(device: &Device) -> Result {
    let (module, len) = (test_kernels(device)?, scaled(device, [64, 4096, 1 << 22]));
    let run = |streams: &[Stream]| -> Result<Vec<Vec<f32>>> {
        let (mut random, generator) = (Random::new(5), Generator::new(1, device)?);
        let mut all = (0..4).map(|_| generator.uniform([len], DType::F32)).collect::<ironwarp::Result<Vec<_>>>()?;
        for _ in 0..200 {
            let ([a, b, c], step) = ([(); 3].map(|()| random.up_to(4) - 1), random.up_to(5));
            streams[random.up_to(3) % streams.len()].run(|| match step {
                1 => all[a].assign((&all[b] + &all[c]).sin()),
                2 => (&all[b] - all[c].mean(..)?).eval().map(|new| all[a] = new),
                3 => generator.normal([len], DType::F32).map(|new| all[a] = new),
                4 if a != b && a != c => kernels::multiply::launch(module.covering(len), &all[a], &all[b], &all[c]),
                _ => all[a].assign(&all[b]),
            })?;
        }
        Ok(all.iter().map(Tensor::to_vec).collect::<ironwarp::Result<_>>()?)
    };
    let streams = [Stream::new(device)?, Stream::new(device)?, Stream::new(device)?];
    assert!(run(&streams)? == run(&streams[..1])?);
    Ok(())
}

fn dropped_memory_waits_for_its_readers(device: &Device) -> Result {
    let (late, mut sums) = (Stream::new(device)?, Vec::new());
    for round in 0..30 {
        let x = Tensor::full([1001], round, DType::F32, device)?;
        let host = Pinned::from_slice(&[1f32], device)?;
        let one = if round == 29 { host.tensor() } else { Tensor::ones([1], DType::F32, device)? };
        sums.push(late.run(|| dawdle(device).and_then(|()| Ok((&x * one).sum(..)?)))?);
    }
    drop(late);
    for (round, sum) in sums.iter().enumerate() {
        assert_eq!(sum.item()?, 1001.0 * round as f64);
    }
    Ok(())
}

fn a_graph_replays_in_order_on_any_stream(device: &Device) -> Result {
    let x = Tensor::ones([500], DType::F32, device)?;
    let (inner, total) = Graph::record(device, || x.assign((&x + 1).eval()?).and_then(|()| x.sum(..)))?;
    let (outer, ()) = Graph::record(device, || inner.replay())?;
    let (streams, mut totals) = ([Stream::new(device)?, Stream::new(device)?, Stream::new(device)?], Vec::new());
    for round in 0..9 {
        streams[round % 3].run(|| dawdle(device).and_then(|()| Ok(x.assign(&x * 2)?)))?;
        streams[(round + 1) % 3].run(|| if round % 2 == 0 { inner.replay() } else { outer.replay() })?;
        totals.push(total.copy()?);
    }
    for (round, total) in totals.iter().enumerate() {
        assert_eq!(total.item()?, 500.0 * f64::from((8 << round) - 1));
    }
    Ok(())
}

fn pinned_memory_is_the_hosts_only_when_the_device_is_done(device: &Device) -> Result {
    let (module, mut host) = (test_kernels(device)?, Pinned::from_slice(&[1f32, 2.0, 3.0, 4.0], device)?);
    let x = counting(&[2], device)?;
    Stream::new(device)?.run(|| -> Result {
        dawdle(device)?;
        let all = host.tensor();
        Ok(kernels::multiply::launch(module.covering(2), &all.slice(0, ..2)?, &all.slice(0, 2..)?, &x)?)
    })?;
    assert_eq!(host.as_mut_slice()?, [0.0, 4.0, 3.0, 4.0]);

    let view = host.tensor().reshape([2, 2])?;
    assert_error(host.as_mut_slice(), "a tensor or a graph still has this pinned memory");
    drop(host);
    view.select(0, 0)?.copy_from_slice(&[1f32, 2.0])?;
    assert_eq!(view.matmul(&view)?.to_vec::<f32>()?, [7.0, 10.0, 15.0, 22.0]);
    assert!(Pinned::<u8>::zeros(0, device)?.as_mut_slice()?.is_empty());
    assert_error(Pinned::<f64>::zeros(usize::MAX, device), "too large to address");
    Ok(())
}

fn events_follow_their_stream(device: &Device) -> Result {
    let (first, second) = (Stream::new(device)?, Stream::new(device)?);
    let start = first.record()?;
    first.run(|| dawdle(device))?;
    let middle = first.record()?;
    second.wait(&middle)?;
    let end = second.record()?;
    end.synchronize()?;
    assert!(middle.is_done()? && end.elapsed_since(&start)? >= middle.elapsed_since(&start)?);
    assert!(middle.elapsed_since(&start)? > Duration::ZERO && start.elapsed_since(&middle)?.is_zero());
    if device.tier().is_some() {
        assert_error(end.elapsed_since(&Event::record(&Device::cpu())?), "devices differ");
    }
    Ok(())
}

fn a_copy_overlaps_a_kernel(device: &Device) -> Result {
    if device.tier().is_none() {
        skip!("only a GPU has queues");
    }
    crate::host::in_own_process("overlap")
}

fn large_transfers_keep_every_byte(device: &Device) -> Result {
    for len in scaled(device, [&[77][..], &[77], &[(4 << 20) - 1, 4 << 20, (9 << 20) + 3, (37 << 20) + 1]]) {
        let values: Vec<_> = (0..*len as u32).map(|i| i.wrapping_mul(2_654_435_761)).collect();
        let x = Tensor::from_slice(&values, [*len], device)?;
        assert_eq!(
            x.not_equal(Tensor::arange(0.0, *len as f64, 1.0, DType::U32, device)? * 2_654_435_761u32)
                .sum(..)?
                .item()?,
            0.0
        );
        assert!(x.to_vec::<u32>()? == values);
        let (backwards, mut back) = (x.flip(0)?, vec![0; *len]);
        backwards.copy_from_slice(&values)?;
        x.copy_to_slice(&mut back)?;
        assert!(back.iter().rev().eq(&values));
        assert_error(x.copy_from_slice(&values[1..]), &format!("has {len} elements, and the slice has {}", len - 1));
        assert_error(x.copy_to_slice(&mut [0f32]), "the tensor holds u32, not f32");
    }
    Ok(())
}
