//! Products in which one side is a vector.

use std::fmt;

use ironwarp_gpu::kernels::matmul::gemv::{self, Gemv, UNROLL};
use ironwarp_gpu::kernels::matmul::{Gate, Matrix, Store};
use ironwarp_gpu::kernels::{Kernel, THREADS};
use ironwarp_gpu::math::Divisor;

use super::tiled::Family;
use super::{Product, partials, transposed};
use crate::Result;
use crate::plan::{Grid, Launcher, Target, Tier};

/// The most values of k in one part: a thread counts them in 32 bits.
const MAX_PART: u64 = 1 << 30;

#[derive(Clone, Copy)]
pub(crate) struct Plan {
    /// Its n is 1.
    pub(super) product: Product,
    by_rows: bool,
    packets: bool,
    width: u64,
    k_per_split: u64,
}

/// The product as one of matrices with a single row, if Hopper's tiles are the faster way. They are for a 16-bit matrix whose lines
/// run across k, and that has a tile for nearly every multiprocessor: the kernels here would have to split k.
pub(super) fn as_one_row(product: &Product, target: &Target) -> Option<Product> {
    let p = if product.m == 1 { *product } else { product.swapped() };
    let a = Matrix { row_stride: p.k.next_multiple_of(p.lanes()) as i64, ..p.a };
    let row = Product { a, c: Matrix { row_stride: p.n as i64, ..p.c }, ..p };
    let is_large = p.batch == 1 && p.n >= 56 * u64::from(target.multiprocessors) && (1024..1 << 31).contains(&p.k);
    let is_in_place = row.suits(Family::Wgmma, &a, 1) && row.suits(Family::Wgmma, &p.b, p.n) && p.c.col_stride == 1;
    let runs_across_k = a.is_k_major() && !p.b.is_k_major();
    (target.tier == Tier::Sm90a && p.size() == 2 && is_large && runs_across_k && is_in_place).then_some(row)
}

/// Visits the plans in order of preference. The last needs as little workspace as any.
pub(super) fn candidates(product: &Product, target: &Target, mut visit: impl FnMut(f64, Plan)) {
    let mut p = if product.n == 1 { *product } else { product.swapped() };
    p.b.row_stride = 0;
    if p.m == 1 {
        p.a.row_stride = 0;
    }
    let by_rows = p.a.row_stride != 1 || (p.a.col_stride == 1 && p.k > 1);
    let packets = match by_rows {
        true => p.rows_align(&p.a, p.lanes()) && p.rows_align(&p.b, p.lanes()),
        false => p.rows_align(&transposed(p.a), p.lanes()) && p.m.is_multiple_of(p.lanes()),
    };
    let (lanes, threads, unroll) = (if packets { p.lanes() } else { 1 }, u64::from(THREADS), UNROLL as u64);
    // Sharing out columns makes partial sums of every row, so it takes no more blocks than run at once.
    let shapes = if by_rows { [(256, 16), (256, 0)] } else { [(64, 4), (8, 0)] };
    for (rank, (widest, blocks_per_multiprocessor)) in shapes.into_iter().enumerate() {
        let units = if by_rows { p.k.div_ceil(lanes * unroll) } else { p.m.div_ceil(lanes) };
        let width = units.next_power_of_two().min(widest);
        let whole = Plan { product: p, by_rows, packets, width, k_per_split: p.k };
        // What a block takes of k with one round of loads.
        let round = unroll * if by_rows { width * lanes } else { threads / width };
        let wanted = blocks_per_multiprocessor * u64::from(target.multiprocessors) / (whole.row_blocks() * p.batch);
        let k_per_split = p.k.div_ceil(wanted.max(1)).max(4 * round).next_multiple_of(round).min(MAX_PART);
        visit(rank as f64, Plan { k_per_split, ..whole });
    }
}

impl Plan {
    fn kernel(&self) -> Kernel<Gemv> {
        if self.by_rows { gemv::rows_kernel(self.product.dtype) } else { gemv::columns_kernel(self.product.dtype) }
    }

    fn row_blocks(&self) -> u64 {
        let lanes = if self.packets { self.product.lanes() } else { 1 };
        self.product.m.div_ceil(if self.by_rows { u64::from(THREADS) / self.width } else { self.width * lanes })
    }

    fn splits(&self) -> u64 {
        self.product.k.div_ceil(self.k_per_split)
    }

    pub fn workspace(&self) -> u64 {
        if self.splits() > 1 { partials::bytes(&self.product, self.splits()) } else { 0 }
    }

    pub fn launch(&self, launcher: &impl Launcher, workspace: u64) -> Result<()> {
        let (p, splits) = (&self.product, self.splits());
        let parameters = Gemv {
            a: p.a,
            x: Matrix { row_stride: 0, ..p.b },
            c: if splits > 1 { partials::output(p, workspace) } else { p.output(Store::Each) },
            k: p.k,
            k_per_split: self.k_per_split,
            row_blocks: Divisor::new(self.row_blocks()),
            splits: Divisor::new(splits),
            width: self.width as u32,
            packets: self.packets,
        };
        launcher.launch(self.kernel(), Grid::of(self.row_blocks() * splits * p.batch), parameters, &[])?;
        if splits > 1 { partials::reduce(launcher, p, splits, workspace, Gate::OPEN) } else { Ok(()) }
    }
}

impl fmt::Display for Plan {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}, {} {} wide", self.kernel().name, self.width, if self.packets { "packets" } else { "elements" })?;
        if self.splits() > 1 { write!(f, ", k in {} parts", self.splits()) } else { Ok(()) }
    }
}
