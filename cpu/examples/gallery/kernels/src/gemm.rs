//! A matrix product on the tensor cores.

use ironwarp_gpu::bf16;
use ironwarp_gpu::prelude::*;
use ironwarp_gpu::tile::{self, MatrixInput, MatrixOutput, Memory, RegisterTile};

const ROWS: usize = 128;
const COLUMNS: usize = 256;
const DEPTH: usize = 64;
/// Each warp has 16 rows.
pub const THREADS: usize = 2 * ROWS;

/// `c = a · b`, for any shapes and any number of blocks.
#[kernel(max_threads = THREADS as u32)]
pub fn gemm(mut c: MatrixOutput<bf16>, a: MatrixInput<bf16>, b: MatrixInput<bf16>) {
    let corners = tile::corners([c.rows(), c.columns()], [ROWS, COLUMNS]);

    // The pipeline runs ahead through these loads, from one tile of `c` into the next.
    let steps = corners.clone().along(a.columns(), DEPTH);
    let loads =
        steps.map(|([row, column], k)| (a.tile::<ROWS, DEPTH>([row, k]), b.tile::<DEPTH, COLUMNS>([k, column])));
    let mut pipeline = Memory::new().pipeline(loads);

    for corner in corners {
        let mut sums = RegisterTile::zeros();
        for _ in 0..a.columns().div_ceil(DEPTH) {
            if let Some((left, right)) = pipeline.next_stage() {
                sums.add_product(left, right);
            }
        }
        c.store(corner, &sums);
    }
}
