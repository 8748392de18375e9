//! Kernels that use each part of the tile API. They are compiled for every generation.

#![no_std]

#[path = "../../../cpu/examples/gallery/kernels/src/gemm.rs"]
pub mod gemm;

use ironwarp_gpu::prelude::*;
use ironwarp_gpu::tile::{MatrixInput, MatrixOutput, Memory, PerColumn, PerRow, RegisterTile};
use ironwarp_gpu::{bf16, f16};

/// The matrices of `c` are `a·b`, `a·bᵀ`, `aᵀ·b` and `aᵀ·bᵀ`, for factors of up to 128 × 128.
#[kernel(max_threads = 256)]
pub fn transposes(mut c: MatrixOutput<f32>, a: MatrixInput<f16>, b: MatrixInput<f16>) {
    let (a, b) = Memory::new().load((a.tile::<128, 128>([0, 0]), b.tile::<128, 128>([0, 0]))).wait();
    c.at([0, 0]).store([0, 0], &RegisterTile::product(a, b));
    c.at([0, 1]).store([0, 0], &RegisterTile::product(a, b.t()));
    c.at([1, 0]).store([0, 0], &RegisterTile::product(a.t(), b));
    c.at([1, 1]).store([0, 0], &RegisterTile::product(a.t(), b.t()));
}

/// With x = row − column + a[1, 2], the matrices of `c` are `x·a`, and `x·aᵀ + xᵀ·x`. `rows` gets the largest value and the sum of
/// each row of x times its column's number.
#[kernel(max_threads = 128)]
pub fn registers(mut c: MatrixOutput<f32>, rows: &[Atomic<f32>], a: MatrixInput<bf16>) {
    let mut memory = Memory::new();
    let a = memory.load(a.tile::<64, 64>([0, 0])).wait();
    let x = RegisterTile::<64>::from_fn(|[_, column]| a.get([1, 2]) - column as f32);
    let x = x.zip_rows(PerRow::from_fn(|row| row as f32), |x, row| x + row);
    let halves = x.rounded::<bf16>();
    c.at([0, 0]).store([0, 0], &RegisterTile::product(&halves, a));

    let mut slot = memory.slot::<bf16, 64, 64>();
    let stored = slot.store(&halves);
    let mut sums = RegisterTile::product(&halves, a.t());
    let weighted = sums.add_product_while(stored.t(), stored, || {
        x.zip_columns(&PerColumn::from_fn(|column| column as f32), |x, column| x * column)
    });
    c.at([0, 1]).store([0, 0], &sums);
    weighted.row_maxima().for_each(|row, largest| rows[2 * row].store(largest));
    weighted.row_sums().for_each(|row, sum| rows[2 * row + 1].store(sum));
}

/// Stops after two of its five stages, and has all blocks store to one place.
#[kernel(max_threads = 128)]
pub fn stops_early(mut c: MatrixOutput<f32>, a: MatrixInput<bf16>) {
    let mut pipeline = Memory::new().pipeline((0..5).map(|step| a.tile::<64, 64>([64 * step, 0])));
    pipeline.next_stage();
    if let Some(second) = pipeline.next_stage() {
        c.store([0, 0], &RegisterTile::<64>::from_fn(|index| second.get(index)));
    }
}

/// Reads a tile behind the pipeline's back, before it has been waited for or after it has been handed back.
#[kernel(max_threads = 128)]
pub fn peeks(out: Output<u32>, a: MatrixInput<bf16>, waits: usize) {
    let mut pipeline = Memory::new().pipeline_of(2, (0..4).map(|step| a.tile::<64, 64>([64 * step, 0])));
    (0..waits).for_each(|_| _ = pipeline.next_stage());
    out.into_iter().for_each(|(_, out)| *out = shared::dynamic::<u32>().get(0));
}
