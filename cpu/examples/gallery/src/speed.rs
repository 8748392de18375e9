//! What a user's kernel costs: a safe one beside the GPU's own copy, and a typed launch beside the driver's bare one.

use std::ptr;
use std::time::Instant;

use gallery_kernels::{multiply_packets, multiply_them};
use ironwarp::random::Generator;
use ironwarp::{DType, Module, Tensor, cust};
use serde_json::{Value, json};

use crate::Result;

/// A row in the JSON of `ironwarp bench`. Each side has its seconds and, if it moves any, its gigabytes.
fn row(name: &str, peer: &str, sides: [(f64, Option<f64>); 2]) -> Value {
    let [speed, peers_speed] = sides.map(|(seconds, gigabytes)| gigabytes.unwrap_or(1.0) / seconds);
    let [ours, theirs] =
        sides.map(|(seconds, gigabytes)| json!({ "seconds": seconds, "rate": gigabytes.map(|size| size / seconds) }));
    let ratio = speed / peers_speed;
    json!({ "group": "kernels", "name": name, "unit": "GB/s", "ironwarp": ours, "peer_name": peer, "peer": theirs, "ratio": ratio })
}

/// The median of each side's measure. They take turns, in both orders.
fn race<const N: usize>(rounds: usize, measure: impl Fn(usize) -> Result<f64>) -> Result<[f64; N]> {
    let mut times = [const { Vec::new() }; N];
    for round in 0..rounds {
        for side in (0..N).map(|turn| if round % 2 == 0 { turn } else { N - 1 - turn }) {
            times[side].push(measure(side)?);
        }
    }
    times.iter_mut().for_each(|times| times.sort_by(f64::total_cmp));
    Ok(times.map(|times| times[rounds / 2]))
}

fn operands(module: &Module, len: usize) -> Result<[Tensor; 3]> {
    let random = Generator::new(1, module.device())?;
    Ok([random.normal([len], DType::F32)?, random.normal([len], DType::F32)?, random.normal([len], DType::F32)?])
}

/// Runs `multiply`, and compares every product with the library's.
fn check([dest, a, b]: &[Tensor; 3], multiply: impl Fn() -> Result) -> Result {
    dest.assign(f64::NAN).map_err(Into::into).and_then(|()| multiply())?;
    if dest.not_equal(a * b).sum(..)?.item()? == 0.0 { Ok(()) } else { Err("a product is wrong".into()) }
}

fn bandwidth(module: &Module) -> Result<Vec<Value>> {
    const LEN: usize = 1 << 28;
    let all @ [dest, a, b] = &operands(module, LEN)?;
    let sides: [&dyn Fn() -> Result; 4] = [
        &|| Ok(multiply_them::launch(module.covering(LEN), dest, a, b)?),
        &|| Ok(multiply_them::launch(module.covering(LEN / 8), dest, a, b)?),
        &|| Ok(multiply_packets::launch(module.covering(LEN / 4), dest, a, b)?),
        &|| Ok(dest.assign(a)?),
    ];
    sides[..3].iter().try_for_each(|side| check(all, side))?;
    let burst = |side: usize| module.device().time(|| (0..10).try_for_each(|_| sides[side]()));
    let [one, eight, packet, copy] = race(15, |side| Ok(burst(side)?.as_secs_f64() / 10.0))?;
    let copy_side = (copy, Some(8e-9 * LEN as f64));
    let copy = 8e-9 * LEN as f64 / copy;
    let mut rows = Vec::new();
    for (name, seconds) in [("an element", one), ("eight elements", eight), ("a packet", packet)] {
        let rate = 12e-9 * LEN as f64 / seconds;
        println!(
            "multiply 2^28 f32, {name} a thread: {rate:.0} GB/s, the copy {copy:.0} GB/s, ratio {:.3}",
            rate / copy
        );
        rows.push(row(
            &format!("{name} a thread"),
            "the copy's rate",
            [(seconds, Some(12e-9 * LEN as f64)), copy_side],
        ));
    }
    Ok(rows)
}

fn launches(module: &Module) -> Result<Value> {
    // So few that the driver's queue never fills, which would time the GPU.
    const COUNT: usize = 200;
    let (device, all @ [dest, a, b]) = (module.device(), &operands(module, 256)?);
    let stream = device.raw_stream()?.cast();
    // `cust` takes the PTX of one generation.
    let oldest = crate::PTX.split("// ironwarp: the next generation").next().unwrap_or(crate::PTX);
    let theirs = cust::module::Module::from_ptx(oldest, &[])?;
    let function = theirs.get_function("multiply_them")?.to_raw();
    let slices = [dest, a, b].map(|tensor| [tensor.raw_address(), 256]);
    let bare = || -> Result {
        let mut arguments = slices.each_ref().map(|slice| slice.as_ptr().cast_mut().cast());
        // SAFETY: each of the kernel's slices is an address and a length.
        let status = unsafe {
            cust::sys::cuLaunchKernel(function, 1, 1, 1, 256, 1, 1, 0, stream, arguments.as_mut_ptr(), ptr::null_mut())
        };
        if status as u32 == 0 { Ok(()) } else { Err(format!("{status:?}").into()) }
    };
    let sides: [&dyn Fn() -> Result; 2] = [&|| Ok(multiply_them::launch(module.grid(1, 256), dest, a, b)?), &bare];
    sides.iter().try_for_each(|side| check(all, side))?;
    let [typed, bare] = race(501, |side| {
        device.synchronize()?;
        let start = Instant::now();
        (0..COUNT).try_for_each(|_| sides[side]()).map(|()| 1e6 * start.elapsed().as_secs_f64() / COUNT as f64)
    })?;
    println!("a typed launch: {typed:.3} µs, a bare cuLaunchKernel {bare:.3} µs, ratio {:.3}", typed / bare);
    device.synchronize()?;
    Ok(row("a typed launch with three tensors", "a bare cuLaunchKernel", [(1e-6 * typed, None), (1e-6 * bare, None)]))
}

/// The rows also go to the `file`, if there is one.
pub fn run(module: &Module, file: Option<&&str>) -> Result {
    if module.device().tier().is_none() {
        return Err("`speed` needs a GPU".into());
    }
    let mut rows = bandwidth(module)?;
    rows.push(launches(module)?);
    if let Some(file) = file {
        ironwarp::io::save_text(file, &format!("{:#}\n", json!({ "device": module.device().name(), "rows": rows })))?;
    }
    Ok(())
}
