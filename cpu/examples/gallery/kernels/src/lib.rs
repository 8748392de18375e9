//! The gallery's kernels.

#![no_std]

pub mod gemm;
pub mod smoke;

use ironwarp_gpu::prelude::*;

/// PyCUDA's first kernel.
#[kernel]
pub fn multiply_them(dest: Output<f32>, a: &[f32], b: &[f32]) {
    for (i, product) in dest {
        *product = a[i] * b[i];
    }
}

/// The same with loads and stores of 16 bytes.
#[kernel]
pub fn multiply_packets(dest: Output<Packet<f32>>, a: &[Packet<f32>], b: &[Packet<f32>]) {
    for (i, product) in dest {
        *product = a[i] * b[i];
    }
}

/// `sum = a + b`.
#[kernel]
pub fn add(sum: Output<f32>, a: &[f32], b: &[f32]) {
    for (i, sum) in sum {
        *sum = a[i] + b[i];
    }
}

/// The side of [`matmul`]'s blocks.
pub const TILE: usize = 16;

/// `c = a · b`, with a thread for each element of `c`, in blocks of [`TILE`] × [`TILE`].
#[kernel(max_threads = 256, min_blocks = 8)]
pub fn matmul(mut c: OutputView<f32, 2>, a: View<f32, 2>, b: View<f32, 2>) {
    let (a_tile, b_tile) = (shared_array![f32; TILE, TILE], shared_array![f32; TILE, TILE]);
    let (x, y) = (thread::thread_idx_x() as usize, thread::thread_idx_y() as usize);
    let [column, row, _] = thread::position();
    assert!(thread::block_dim_x() as usize == TILE && thread::block_dim_y() as usize == TILE);

    let mut sum = 0.0;
    for start in (0..a.shape()[1]).step_by(TILE) {
        // Each thread fetches one value of each tile. Past a matrix's edge that is zero.
        let from_a = a.get([row, start + x]).copied().unwrap_or(0.0);
        let from_b = b.get([start + y, column]).copied().unwrap_or(0.0);
        a_tile.set([y, x], from_a);
        b_tile.set([y, x], from_b);
        thread::sync_threads();
        for k in 0..TILE {
            sum = a_tile.get([y, k]).mul_add(b_tile.get([k, x]), sum);
        }
        // No thread may fetch the next tiles while another still reads these.
        thread::sync_threads();
    }
    if let Some(result) = c.own() {
        *result = sum;
    }
}
