//! The sums of a product that is split along k, and the launch that adds them up.

use ironwarp_gpu::kernels::THREADS;
use ironwarp_gpu::kernels::matmul::reduce::{self, Reduce};
use ironwarp_gpu::kernels::matmul::{Matrix, Output, Store};
use ironwarp_gpu::math::Divisor;

use super::Product;
use crate::Result;
use crate::plan::{Grid, Launcher};

/// Rows are padded for the kernels that store pairs.
fn row_stride(product: &Product) -> u64 {
    if product.n == 1 { 1 } else { product.n.next_multiple_of(2) }
}

pub(super) fn bytes(product: &Product, splits: u64) -> u64 {
    splits * product.batch * product.m * row_stride(product) * product.size().max(4)
}

pub(super) fn output(product: &Product, address: u64) -> Output {
    let row_stride = row_stride(product) as i64;
    let matrix = Matrix { address, row_stride, col_stride: 1, batch_stride: product.m as i64 * row_stride };
    let split_stride = product.batch as i64 * matrix.batch_stride;
    Output { matrix, split_stride, alpha: 1.0, beta: 0.0, ..product.output(Store::Partials) }
}

pub(super) fn reduce(launcher: &impl Launcher, product: &Product, splits: u64, address: u64) -> Result<()> {
    let elements = product.batch * product.m * product.n;
    // Threads team up on an element until each has one round of loads, but a warp's loads stay whole sectors.
    let team = splits.div_ceil(reduce::UNROLL.into()).next_power_of_two();
    let width = (u64::from(THREADS) / team).max(elements.next_power_of_two().min(8));
    let parameters = Reduce {
        partials: output(product, address),
        c: product.output(Store::Each),
        m: Divisor::new(product.m),
        n: Divisor::new(product.n),
        elements,
        splits: splits as u32,
        width: width as u32,
    };
    launcher.launch(reduce::kernel(product.dtype), Grid::of(elements.div_ceil(width)), parameters, &[])
}
