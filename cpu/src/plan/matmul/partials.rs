//! The sums of a product that is split along k, and the launch that adds them up.

use ironwarp_gpu::kernels::matmul::reduce::{self, Reduce};
use ironwarp_gpu::kernels::matmul::{Gate, Matrix, Output, Store};
use ironwarp_gpu::kernels::{PACKET, THREADS};
use ironwarp_gpu::math::Divisor;

use super::{Product, transposed};
use crate::Result;
use crate::plan::{Grid, Launcher};

/// Whether a vector's kernel computes one column, whose sums are kept as a row.
fn is_column(product: &Product) -> bool {
    product.n == 1 && product.patches.is_none()
}

fn in_rows(product: &Product) -> Product {
    if is_column(product) { product.swapped() } else { *product }
}

/// The sums in a packet. Rows are padded to whole ones.
fn lanes(product: &Product) -> u64 {
    u64::from(PACKET) / product.size().max(4)
}

fn packets(product: &Product) -> u64 {
    let p = in_rows(product);
    p.batch * p.m * p.n.div_ceil(lanes(&p))
}

pub(super) fn bytes(product: &Product, splits: u64) -> u64 {
    splits * packets(product) * u64::from(PACKET)
}

pub(super) fn output(product: &Product, address: u64) -> Output {
    let p = in_rows(product);
    let row_stride = p.n.next_multiple_of(lanes(&p)) as i64;
    let rows = Matrix { address, row_stride, col_stride: 1, batch_stride: p.m as i64 * row_stride };
    let (matrix, split_stride) =
        (if is_column(product) { transposed(rows) } else { rows }, p.batch as i64 * rows.batch_stride);
    Output { matrix, split_stride, alpha: 1.0.into(), beta: 0.0.into(), ..product.output(Store::Partials) }
}

pub(super) fn reduce(launcher: &impl Launcher, product: &Product, splits: u64, address: u64, gate: Gate) -> Result<()> {
    let (p, packets) = (in_rows(product), packets(product));
    // Threads team up on a packet until each has one round of loads, but a warp's loads stay whole sectors.
    let team = splits.div_ceil(reduce::UNROLL.into()).next_power_of_two();
    let width = (u64::from(THREADS) / team).max(packets.min(2));
    let parameters = Reduce {
        partials: output(product, address),
        c: p.output(Store::Each),
        rows: Divisor::new(p.m),
        packets_per_row: Divisor::new(p.n.div_ceil(lanes(&p))),
        packets,
        splits: splits as u32,
        width: width as u32,
        gate,
    };
    launcher.launch(reduce::kernel(p.dtype), Grid::of(packets.div_ceil(width)), parameters, &[])
}
