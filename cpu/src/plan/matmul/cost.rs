//! How long a tiled plan takes, roughly. The constants are an H100's; only the order of the results matters.

use ironwarp_gpu::kernels::matmul::{Geometry, Store};
use ironwarp_gpu::math::DType;

use super::tiled::{Family, Plan};
use crate::plan::Target;

const CYCLES_PER_MICROSECOND: f64 = 1700.0;
/// Bytes per cycle and multiprocessor, when all of them are reading: from device memory, and from the L2 cache.
const MEMORY_RATE: f64 = 13.0;
const CACHE_RATE: f64 = 28.0;
/// Bytes per cycle that one multiprocessor can take.
const LINK_RATE: f64 = 55.0;
/// From a launch to the first data.
const LAUNCH_CYCLES: f64 = 3000.0;

/// The multiply-adds per cycle of a multiprocessor that has enough blocks of this kernel.
fn arithmetic_rate(plan: &Plan, target: &Target) -> f64 {
    let Geometry { rows, cols, .. } = plan.tiled.geometry;
    let area = f64::from(rows * cols);
    let datacentre = matches!(target.capability, 70 | 80 | 90 | 100);
    match (plan.family, plan.product.dtype) {
        (Family::Wgmma, DType::F32) => 320.0 * f64::from(cols) / f64::from(cols.max(48) + 6),
        (Family::Wgmma, _) => 2048.0 * area / (area + 1200.0),
        (Family::Mma, DType::F64) => 120.0,
        (Family::Mma, DType::F32) => 150.0,
        (Family::Mma, _) => 1000.0,
        (Family::Fma, DType::F64) if !datacentre => 2.0,
        (Family::Fma, dtype) => 115.0 / (dtype.size().max(4) / 4) as f64 * area / (area + 1200.0),
    }
}

pub(super) fn microseconds(plan: &Plan, target: &Target) -> f64 {
    let (p, multiprocessors) = (&plan.product, f64::from(target.multiprocessors));
    let Geometry { rows, cols, depth, threads, blocks: resident, stage_bytes, .. } = plan.tiled.geometry;
    let (area, size, steps) = (f64::from(rows * cols), p.dtype.size() as f64, plan.steps_per_split as f64);
    let blocks = (plan.items() * plan.cluster) as f64;
    let rounds = (blocks / multiprocessors).ceil();

    let arithmetic = area * f64::from(depth) / arithmetic_rate(plan, target);
    let shared_part = f64::from(cols) / f64::from(rows + cols) * (1.0 - 1.0 / plan.cluster as f64);
    let from_cache = f64::from(stage_bytes) * (1.0 - shared_part) * blocks / (rounds * multiprocessors);
    let step = arithmetic.max(f64::from(stage_bytes) / LINK_RATE).max(from_cache / CACHE_RATE);
    let store = area * match plan.store() {
        Store::Boxes => 0.03,
        Store::Pairs => size.max(4.0) / 40.0,
        Store::Partials => size.max(4.0) / 30.0,
        Store::Each => 0.2,
    };
    let mut kernel = rounds * (steps * step + store + 200.0);
    if plan.family != Family::Wgmma {
        // These blocks start with empty stages; the portable ones also wait for each step's loads, unless others run.
        let latency = 1500.0 + if plan.family == Family::Fma { steps * (700.0 + arithmetic * (1.0 - f64::from(threads) / 256.0).max(0.0)) } else { 0.0 };
        kernel = kernel.max((rounds / f64::from(resident)).ceil() * latency) + 1500.0 * (rounds / f64::from(resident)).floor();
    }

    let stream = |bytes: f64| bytes / (MEMORY_RATE * multiprocessors);
    let [a, b] = [(p.a, p.m), (p.b, p.n)].map(|(operand, rows)| (p.batches_of(&operand) * rows * p.k) as f64 * size);
    let [for_a, for_b, sums] = plan.workspaces().map(|bytes| bytes as f64);
    let memory = stream(a.max(for_a) + b.max(for_b) + sums.max((p.batch * p.m * p.n) as f64 * size));
    let pass = |read: f64, written: f64| if written > 0.0 { LAUNCH_CYCLES + stream(read + written) } else { 0.0 };
    let passes = pass(a, for_a) + pass(b, for_b) + pass(0.0, sums);
    let cluster = 300.0 * (plan.cluster - 1) as f64;
    (LAUNCH_CYCLES + cluster + kernel.max(memory) + 0.1 * kernel.min(memory) + passes) / CYCLES_PER_MICROSECOND
}
