//! Kernels as a user writes them: one for each kind of parameter and each part of the device API.

#![no_std]
#![allow(clippy::missing_safety_doc, clippy::too_many_arguments)]

pub mod bugs;
pub mod language;

use bytemuck::{Pod, Zeroable};
use ironwarp_gpu::prelude::*;
use ironwarp_gpu::warp::Lanes;
use ironwarp_gpu::{print, println};

#[derive(Clone, Copy, Debug, PartialEq, Pod, Zeroable)]
#[repr(C)]
pub struct Line {
    pub slope: f64,
    pub offset: f32,
    pub count: u16,
    pub flags: [u8; 2],
}

#[kernel]
pub fn multiply(dest: Output<f32>, a: &[f32], b: &[f32]) {
    for (i, product) in dest {
        *product = a[i] * b[i];
    }
}

#[kernel(max_threads = 96)]
pub fn count_visits(visits: Output<u32>) {
    visits.into_iter().for_each(|(_, visits)| *visits += 1);
}

#[kernel]
pub fn scalars(
    mut out: Output<f64>,
    byte: i8,
    line: Line,
    _: (),
    short: u16,
    truth: bool,
    [x, y, z]: [f32; 3],
    long: i64,
) {
    let values = [byte.into(), line.slope, line.offset.into(), line.flags[1].into(), short.into(), f64::from(truth)];
    for (i, out) in out.iter_mut() {
        *out = values.into_iter().chain([(x + y * z).into(), long as f64]).nth(i).unwrap();
    }
}

#[kernel]
pub fn records(out: Output<Line>, lines: &[Line]) {
    for (i, line) in out {
        let reversed = lines[lines.len() - 1 - i];
        *line =
            Line { count: reversed.count + u16::from(reversed.flags[..i % 3] == lines[0].flags[..i % 3]), ..reversed };
    }
}

#[kernel]
pub fn packets(out: Output<Packet<f32>>, x: &[Packet<f32>]) {
    for (i, out) in out {
        *out = (x[i] * Packet::splat(2.0) + Packet::from_fn(|lane| lane as f32)).map(|x| -x);
    }
}

#[kernel]
pub fn views(out: OutputView<f32, 4>, x: View<f32, 4>) {
    for (index, out) in out {
        *out += x[index] + x.get([0, 0, 0, usize::MAX]).copied().unwrap_or(0.0);
    }
}

#[kernel]
pub fn row_of_records(out: OutputView<[f32; 3], 1>) {
    out.into_iter().for_each(|([i], out)| *out = [out[2], out[1], i as f32]);
}

#[kernel]
pub unsafe fn pointers(dest: *mut f32, a: *const f32, len: usize) {
    if thread::index() < len {
        unsafe { *dest.add(thread::index()) = *a.add(thread::index()) + 1.0 };
    }
}

#[kernel]
pub fn places(mut out: Output<[u32; 6]>) {
    let [x, y, z] = thread::position();
    *out.own().unwrap() =
        [x, y, z, thread::index_in_block(), warp::lane_id() as usize, thread::count()].map(|n| n as u32);
}

/// Reverses each block's values through two static arrays and both parts of the dynamic one.
#[kernel]
pub fn reverse(mut values: Output<f32>) {
    let (own, len) = (thread::index_in_block(), thread::block_size());
    let (first, second) = (shared_array![Line; 128], shared_array![Line; 128]);
    let (bytes, packets) = shared::dynamic::<u8>().split_at::<Packet<f32>>(len);
    let value = values.own().unwrap();
    first.set(own, Line { offset: *value, ..Line::zeroed() });
    second.set(own, Line { slope: 1.0, ..Line::zeroed() });
    bytes.set(own, own as u8);
    packets.set(packets.len() - 1 - own, Packet::splat(*value));
    thread::sync_threads();
    let other = usize::from(bytes.get(len - 1 - own));
    assert_eq!(first.get(other).offset, packets.get(packets.len() - 1 - other)[3]);
    *value = first.get(other).offset * second.get(other).slope as f32;
}

#[kernel]
pub fn warps(mut out: Output<[u64; 10]>) {
    let (lane, slots) = (warp::lane_id(), shared_array![u32; 64]);
    let (value, odd) = (u64::from(lane) << 40 | thread::index() as u64, Lanes(0xaaaa_aaaa));
    slots.set(thread::index_in_block(), lane);
    warp::sync_warp();
    *out.own().unwrap() = [
        warp::shuffle(value, 35),
        warp::shuffle_up(value, 2),
        warp::shuffle_down(value, 3),
        warp::shuffle_xor([lane as u8; 5], 9)[4].into(),
        warp::ballot(lane.is_multiple_of(3)).into(),
        u64::from(warp::any(lane == 7)) + 2 * u64::from(warp::all(lane != 7)) + 4 * u64::from(warp::all(true)),
        if lane % 2 == 1 { odd.shuffle_xor(lane, 2).into() } else { Lanes(!odd.0).ballot(lane < 5).into() },
        warp::sum(value),
        slots.get(thread::index_in_block() ^ 1).into(),
        warp::reduce(u64::from(lane) + 5, |first, _| first),
    ];
}

#[kernel]
pub fn reductions(mut out: Output<[f32; 4]>, x: &[f32]) {
    let own = x[thread::index()];
    *out.own().unwrap() = [block::sum(own), block::max(own), block::min(own), block::reduce(own, |_, last| last)];
}

#[kernel]
pub fn histogram(counts: &[Atomic<u32>], bytes: &[u8]) {
    let (bins, own) = (shared_array![u32; 256], thread::index_in_block());
    bins.set(own, 0);
    thread::sync_threads();
    for &byte in bytes.iter().skip(thread::index()).step_by(thread::count()) {
        bins.atomic(byte.into()).fetch_add(1);
    }
    thread::sync_threads();
    counts[own].fetch_add(bins.get(own));
}

#[kernel]
pub fn atomics(u: &[Atomic<u32>], i: &[Atomic<i32>], long: &[Atomic<i64>], f: &[Atomic<f32>], d: &[Atomic<f64>]) {
    let n = thread::index() as i32;
    u[0].fetch_or(1 << (n % 20));
    u[1].fetch_and(!(1 << (n % 20)));
    u[2].fetch_xor(n as u32);
    u[3].fetch_add(u[4].swap(n as u32));
    u[5].fetch_add(u[6].compare_exchange(0, 9).is_ok().into());
    i[0].fetch_min(-n);
    i[1].fetch_max(n - 5);
    i[2].fetch_sub(n);
    long[0].fetch_add(i64::from(n) << 33);
    long[1].fetch_min(-i64::from(n) << 33);
    long[2].update(|old| old + 2);
    f[0].fetch_add(n as f32);
    f[1].fetch_max(n as f32 - 0.5);
    f[2].fetch_min(if n == 70 { f32::NAN } else { 0.0 });
    d[0].fetch_add(0.25);
    d[1].store(1.5);
}

/// The block's first thread waits for its last.
#[kernel]
pub fn handshake(flags: &[Atomic<u32>]) {
    if thread::index() == 0 {
        while flags[0].load() == 0 {}
        thread::device_fence();
        flags[2].store(flags[1].load());
    } else if thread::index() == thread::count() - 1 {
        flags[1].store(42);
        thread::device_fence();
        flags[0].store(1);
    }
}

#[kernel]
pub fn draws(out: Output<[f64; 6]>, seed: u64) {
    for (i, out) in out {
        let mut random = Random::new(seed, i as u64);
        let (uniform, normal, below) = (random.uniform(), random.normal(), random.below(6));
        *out = [
            uniform.into(),
            normal.into(),
            below.into(),
            random.uniform_f64(),
            random.normal_f64(),
            math::expf(normal).into(),
        ];
    }
}

#[kernel]
pub fn speak(x: &[f32], big: u64) {
    let (own, name) = (thread::index(), "wärp");
    println!("thread {own}: {} {:.3} {:>8.1e} {big:#x} {} 100%d {name:?} {x:?}", x[own], f64::from(x[1]), x[2], -7i8);
    if own == 0 {
        print!("{:-^300}\n", Some(true).is_some());
    }
}

/// [`histogram`], with the loop of a CUDA C kernel.
#[kernel]
pub fn histogram_by_index(counts: &[Atomic<u32>], bytes: &[u8]) {
    let bins = shared_array![u32; 256];
    let own = thread::index_in_block();
    bins.set(own, 0);
    thread::sync_threads();
    for i in thread::indices(bytes.len()) {
        bins.atomic(bytes[i].into()).fetch_add(1);
    }
    thread::sync_threads();
    counts[own].fetch_add(bins.get(own));
}
