//! The launches of products with a matrix that is stored by its rows.

use ironwarp_gpu::kernels::csr::{self, Carries, FAN_IN_BITS, GRAIN, PADDING, Product, Shares, Spread, Tiling};
use ironwarp_gpu::kernels::{PACKET, THREADS, WARP};
use ironwarp_gpu::math::{DType, Divisor};

use super::{Grid, Launcher, Target};
use crate::Result;

/// Shares are made smaller until their threads would fill the device this many times.
const WAVES: u64 = 4;
/// The largest share of a product with a vector. Larger ones leave fewer carries, and a longer wait for the last warps.
const MAX_VECTOR_SHARE: u64 = 1024;
/// The largest share of a product with a matrix, unless the rows are longer. Larger ones leave fewer carries, but the rows of `x`
/// that the resident threads are reading no longer fit L2.
const MAX_MATRIX_SHARE: u64 = 256;
/// A thread sums its share in order, so the rounding error grows with the size.
const MAX_SHARE: u64 = 4096;
/// Runs of more carries than this are summed as a tree.
const MAX_RUN: u32 = 64;

/// A power of two of neighbouring threads, at most a warp, for `columns` of work; and the blocks across that cover those.
fn spread_over(columns: u64) -> Spread {
    let width = columns.next_power_of_two().min(WARP.into());
    Spread { width_bits: width.ilog2(), across: Divisor::new(columns.div_ceil(width)) }
}

fn grid_of(spread: Spread, shares: u32) -> Grid {
    Grid::unshared(u64::from(shares.div_ceil(THREADS >> spread.width_bits)) * spread.across.value)
}

/// How a product is cut into shares.
#[derive(Clone, Copy)]
pub(crate) struct Plan {
    product: Product,
    dtype: DType,
    in_packets: bool,
    spread: Spread,
    share_size: u32,
}

impl Plan {
    /// The product must have a depth.
    pub fn new(product: Product, dtype: DType, target: &Target) -> Self {
        let row_bytes = product.depth * dtype.size() as u64;
        let in_packets = [row_bytes, product.x, product.y].iter().all(|bytes| bytes.is_multiple_of(PACKET.into()));
        let entries = u64::from(product.entries);
        let (threads_per_share, smallest, largest) = if product.depth == 1 {
            (WARP.into(), PADDING, MAX_VECTOR_SHARE)
        } else {
            // Shares as long as the mean row keep the carries from taking more memory than the result.
            let mean_row = entries / u64::from(product.filled);
            let threads = if in_packets { row_bytes / u64::from(PACKET) } else { product.depth };
            (threads, GRAIN, MAX_MATRIX_SHARE.max(mean_row.next_power_of_two()))
        };
        let resident_threads = u64::from(target.multiprocessors * target.generation().threads);
        let filling_size = entries.saturating_mul(threads_per_share) / (WAVES * resident_threads);
        let share_size = 1 << filling_size.clamp(smallest.into(), largest.min(MAX_SHARE)).ilog2();
        Self { product, dtype, in_packets, spread: spread_over(threads_per_share), share_size }
    }

    fn share_count(&self) -> u32 {
        self.product.entries.div_ceil(self.share_size)
    }

    pub fn carry_bytes(&self) -> usize {
        (self.share_count() as usize).saturating_mul(self.product.depth as usize * self.dtype.size())
    }

    /// `carries` is the address of [`Self::carry_bytes`], and `longest_row` the most entries that a row has.
    pub fn launch(&self, launcher: &impl Launcher, carries: u64, longest_row: u32) -> Result<()> {
        let Self { product, dtype, spread, .. } = *self;
        let shares = Shares { product, size: self.share_size, count: self.share_count(), carries };
        let grid = grid_of(spread, shares.count);
        let log = |name| super::log(format_args!("{name}: {} blocks, shares of {} entries", grid.blocks, shares.size));
        if product.depth == 1 {
            let kernel = csr::vector_kernel(dtype);
            log(kernel.name);
            launcher.launch(kernel, grid, shares, &[])?;
        } else {
            let kernel = csr::matrix_kernel(dtype, self.in_packets);
            log(kernel.name);
            launcher.launch(kernel, grid, Tiling { shares, spread }, &[])?;
        }
        add_carries(launcher, shares, dtype, longest_row)
    }
}

fn add_carries(launcher: &impl Launcher, shares: Shares, dtype: DType, longest_row: u32) -> Result<()> {
    let count = shares.count - 1;
    if count == 0 {
        return Ok(());
    }
    let kernel = csr::carries_kernel(dtype.part());
    let width = shares.product.depth * (dtype.size() / dtype.part().size()) as u64;
    let spread = spread_over(width);
    let longest_run = longest_row.div_ceil(shares.size);
    let mut levels = 0;
    loop {
        let is_last = longest_run >> (levels * FAN_IN_BITS) <= MAX_RUN;
        let nodes = if is_last { count } else { count.div_ceil(1 << ((levels + 1) * FAN_IN_BITS)) };
        let grid = grid_of(spread, nodes);
        super::log(format_args!("{}: {} blocks", kernel.name, grid.blocks));
        launcher.launch(kernel, grid, Carries { shares, spread, width, levels, is_last }, &[])?;
        if is_last {
            return Ok(());
        }
        levels += 1;
    }
}
