//! How long a tiled plan takes, roughly. The rates are the target's, and the shares of them that kernels reach were measured on
//! an H100.

use ironwarp_gpu::kernels::matmul::{Geometry, Matrix, Store, wgmma};
use ironwarp_gpu::math::DType;

use super::tiled::{Family, Plan};
use crate::plan::{Target, Tier};

/// Bytes per cycle and multiprocessor from the L2 cache, when all of them are reading.
const CACHE_RATE: f64 = 42.0;
/// Bytes per cycle that one multiprocessor can take.
const LINK_RATE: f64 = 42.0;
/// From a launch to the first data.
const LAUNCH_CYCLES: f64 = 3000.0;

/// The multiply-adds per cycle of a multiprocessor that has enough blocks of this kernel.
fn arithmetic_rate(plan: &Plan, target: &Target) -> f64 {
    let Geometry { rows, cols, .. } = plan.tiled.geometry;
    let reuse = f64::from(rows * cols) / f64::from(rows * cols + 1200);
    let generation = target.generation();
    // Hopper reaches its rate only with the instruction of its own tier.
    let f64_mma_rate =
        if target.tier == Tier::Sm90a { generation.f64_mma_rate } else { generation.f64_mma_rate.min(64.0) };
    match (plan.family, plan.product.dtype) {
        (Family::Wgmma, DType::F32) if plan.tiled.kernel.name == wgmma::SCALED.kernel.name => 520.0,
        (Family::Wgmma, DType::I8) => 4096.0 * reuse,
        (Family::Wgmma, DType::F32) => 345.0 * f64::from(cols) / f64::from(cols.max(32) + 16),
        (Family::Wgmma, _) => 2048.0 * reuse,
        // It draws less power than the others, and so runs at a higher clock.
        (Family::Mma, DType::F64) => 1.07 * f64_mma_rate,
        (Family::DirectMma, _) => 0.6 * f64_mma_rate,
        (Family::Mma, DType::I8) => 0.977 * generation.byte_mma_rate * reuse,
        (Family::Wmma, _) => 0.7 * generation.half_mma_rate * reuse,
        // The split takes six products, and the splitting itself.
        (Family::Mma, DType::F32) => generation.half_mma_rate / 8.0,
        (Family::Mma, _) => 0.977 * generation.half_mma_rate * reuse,
        (Family::PacketFma, _) => 0.992 * generation.f32_rate * reuse,
        (Family::Fma, dtype) => 0.883 * generation.plain_rate(dtype) * reuse,
    }
}

/// The cycles of one step along k, when `load` of the multiprocessors are at work.
fn step_cycles(plan: &Plan, target: &Target, load: f64) -> f64 {
    let (p, Geometry { rows, cols, depth, stage_bytes, .. }) = (&plan.product, plan.tiled.geometry);
    let arithmetic = f64::from(rows * cols * depth) / arithmetic_rate(plan, target);
    // TMA reads a line that straddles two of the cache's twice.
    let straddles = |x: Matrix| x.row_stride.max(x.col_stride) * p.size() as i64 % 32 != 0;
    let twice = plan.family == Family::Wgmma
        && [p.a, p.b].into_iter().zip(plan.repack).any(|(x, copied)| !copied && straddles(x));
    let shared_part = f64::from(cols) / f64::from(rows + cols) * (1.0 - 1.0 / plan.cluster as f64);
    let cache = f64::from(stage_bytes) * (1.0 - shared_part) * load * if twice { 2.0 } else { 1.0 } / CACHE_RATE;
    // TMA takes longer over a box that lies mostly outside its matrix.
    let has_few_rows = 2 * p.m <= rows.into() && plan.box_lines_of_a() == wgmma::BOX_LINES;
    let is_outside = plan.family == Family::Wgmma && p.size() == 2 && (has_few_rows || 2 * p.n <= cols.into());
    let link = f64::from(stage_bytes) / LINK_RATE * if is_outside { 1.35 } else { 1.0 };
    // Reading the cache also takes power from the arithmetic.
    arithmetic.max(cache).max(link * if plan.cluster > 1 { 0.9 } else { 1.0 }) + 0.03 * cache
}

fn kernel_cycles(plan: &Plan, target: &Target) -> f64 {
    let Geometry { rows, cols, depth, threads, .. } = plan.tiled.geometry;
    let (area, size, steps) = (f64::from(rows * cols), plan.product.size().max(4) as f64, plan.steps_per_split as f64);
    let load = (plan.items() * plan.cluster) as f64 / f64::from(target.multiprocessors);
    let (rounds, resident) = (load.ceil(), f64::from(plan.resident_blocks));
    let store = match plan.store() {
        Store::Boxes => 0.03,
        Store::Pairs => size / 40.0,
        Store::Partials => size / 30.0,
        Store::Each => 0.2,
    };
    let busy = rounds * (steps * step_cycles(plan, target, load / rounds) + area * store + 200.0);
    // The other blocks start with empty stages; the portable ones also wait for each step's loads, unless others run.
    let latency = match plan.family {
        Family::Wgmma => return busy + 1200.0 * (plan.cluster - 1) as f64,
        Family::Mma => 1500.0,
        Family::Wmma => 1500.0 + 700.0 * steps,
        Family::DirectMma => 1500.0 + 1400.0 * steps,
        Family::Fma | Family::PacketFma => {
            let idle = (1.0 - f64::from(threads) / 256.0).max(0.0);
            1500.0 + steps * (700.0 + idle * area * f64::from(depth) / arithmetic_rate(plan, target))
        }
    };
    busy.max((rounds / resident).ceil() * latency) + 1500.0 * (rounds / resident).floor()
}

pub(super) fn microseconds(plan: &Plan, target: &Target) -> f64 {
    let (p, multiprocessors) = (&plan.product, f64::from(target.multiprocessors));
    let (size, results) = (p.size() as f64, (p.batch * p.m * p.n) as f64);
    let stream = |bytes: f64| bytes / target.bytes_per_second() * target.cycles_per_second();
    let [a, b] = [(p.a, p.m), (p.b, p.n)].map(|(operand, rows)| (p.batches_of(&operand) * rows * p.k) as f64 * size);
    let [for_a, for_b, sums] = plan.workspaces().map(|bytes| bytes as f64);
    let (kernel, memory) =
        (kernel_cycles(plan, target), stream(a.max(for_a) + b.max(for_b) + sums.max(results * size)));
    let pass = |read: f64, written: f64| if written > 0.0 { LAUNCH_CYCLES + stream(read + written) } else { 0.0 };
    // Partial sums that go to columns of `C` are stored one to a sector.
    let scatter =
        if sums > 0.0 { results / multiprocessors * if p.c.col_stride == 1 { 0.7 } else { 4.0 } } else { 0.0 };
    let passes = pass(a, for_a) + pass(b, for_b) + pass(0.0, sums) + scatter;
    (LAUNCH_CYCLES + kernel.max(memory) + 0.1 * kernel.min(memory) + passes) / target.cycles_per_second() * 1e6
}

/// The microseconds of so many `launches` that together move `bytes` through memory.
pub(super) fn of_passes(launches: f64, bytes: f64, target: &Target) -> f64 {
    1e6 * (launches * LAUNCH_CYCLES / target.cycles_per_second() + bytes / target.bytes_per_second())
}
