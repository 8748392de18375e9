//! Kernels in ordinary Rust: float methods, generics, closures and loops, and the outputs for blocks, warps and tiles.

use ironwarp_gpu::prelude::*;
use ironwarp_gpu::{bf16, f16};

#[device]
pub fn methods_of(x: f32, y: f32) -> [f32; 16] {
    let (sine, cosine) = x.sin_cos();
    [
        x.abs().sqrt(),
        x.mul_add(y, 0.1),
        x.exp(),
        x.abs().ln(),
        x.round(),
        x.fract(),
        x.abs().powf(y),
        x.powi(-3),
        x.tanh(),
        x.atan2(y),
        x.cbrt(),
        x.rem_euclid(y),
        [x].map(f32::exp_m1)[0],
        x.exp2().log2(),
        sine,
        cosine,
    ]
}

#[kernel]
pub fn methods(out: Output<[f32; 16]>, x: &[f32], y: f32) {
    for (i, out) in out {
        *out = methods_of(x[i], y);
    }
}

#[kernel]
pub fn approximations(out: Output<[f32; 4]>, x: &[f32]) {
    for (i, out) in out {
        *out = [fast::exp(x[i]), fast::ln(x[i]), fast::rsqrt(x[i]), fast::div(3.0, x[i])];
    }
}

#[kernel]
pub fn remainders(out: Output<[f64; 6]>, x: &[f32], y: f32) {
    for (i, out) in out {
        let (x, wide) = (x[i], f64::from(x[i]).powi(2));
        *out = [
            (x % y).into(),
            (x % 3.0).into(),
            (x % 2.0).into(),
            (x % 1.0).into(),
            wide % f64::from(y),
            x.trunc().into(),
        ];
    }
}

#[kernel(instance(axpy_f16, T = f16), instance(axpy_bf16, T = bf16), instance(axpy_f64, T = f64))]
pub fn axpy<T: GpuFloat>(y: Output<T>, a: T, x: &[T]) {
    for (i, y) in y {
        *y = a.mul_add(x[i], *y) * x[i] + T::of(0.5);
    }
}

#[kernel(
    instance(sums_of_4, N = 4, join = |a, b| a + b),
    instance(decays_of_3, N = 3, join = |a, b| a * decay + b, decay: f32),
)]
pub fn windows<const N: usize>(out: Output<f32>, x: &[f32], join: impl Fn(f32, f32) -> f32) {
    for (i, out) in out {
        *out = (1..N).fold(x[i], |total, k| join(total, x[i + k]));
    }
}

#[kernel]
pub fn smooth(out: Output<f32>, _: (), x: &[f32], weights: ConstantArray<f32, 5>, first: usize) {
    for (i, out) in out {
        *out = (first..5).map(|k| weights.get(k) * x[i + k]).sum();
    }
}

/// Every loop here must be unrolled, or the array would be in local memory.
#[kernel]
pub fn loops(out: Output<[f32; 4]>, x: &[[f32; 8]]) {
    for (i, out) in out {
        let a = x[i];
        *out = [0.0; 4];
        for value in a {
            out[0] = out[0] * 0.5 + value;
        }
        for (k, value) in a.into_iter().enumerate() {
            out[1] += k as f32 * value;
        }
        #[allow(clippy::needless_range_loop)]
        for k in 0..=7 {
            out[2] = out[2] * a[k] + 1.0;
        }
        for ((u, v), w) in a.iter().zip(a.iter().rev()).zip(a) {
            out[3] += u * v - w;
        }
    }
}

#[kernel]
pub fn naive_product(c: OutputView<f32, 2>, a: View<f32, 2>, b: View<f32, 2>) {
    for ([row, column], c) in c {
        *c = (0..a.shape()[1]).fold(0.0, |sum, k| a[[row, k]].mul_add(b[[k, column]], sum));
    }
}

#[kernel]
pub fn totals(of_rows: BlockOutput<f32>, mut of_warps: WarpOutput<u32>, x: View<f32, 2>) {
    for (row, total) in of_rows {
        let columns = (thread::index_in_block()..x.shape()[1]).step_by(thread::block_size());
        total.set(block::sum(columns.map(|column| x[[row, column]]).sum()));
    }
    of_warps.set(warp::sum(thread::index() as u32));
}

/// A block of 4 × 4 threads transposes a square of 8 × 8, of which each thread has 2 × 2.
#[kernel]
pub fn transpose(mut out: TileOutput<f32, 2, 2>, x: View<f32, 2>) {
    let square = shared_array![f32; 8, 9];
    let own = thread::thread_idx().to_array().map(|index| 2 * index as usize);
    let corner = thread::block_idx().to_array().map(|index| 8 * index as usize);
    for [row, column] in [[0, 0], [0, 1], [1, 0], [1, 1]].map(|[i, j]| [own[1] + i, own[0] + j]) {
        square.set([row, column], x.get([corner[0] + row, corner[1] + column]).copied().unwrap_or(0.0));
    }
    thread::sync_threads();
    if let Some(mut tile) = out.own() {
        tile.set([0, 1].map(|i| [0, 1].map(|j| square.get([own[0] + j, own[1] + i]))));
    }
}

/// The last block to finish adds up what the others have written.
#[kernel]
pub unsafe fn last_block_sums(mut parts: Output<u32>, finished: &[Atomic<u32>]) {
    let blocks = thread::grid_dim_x();
    if thread::index_in_block() == 0 {
        unsafe { *parts.get_mut(thread::block_idx_x() as usize) = thread::block_idx_x() + 1 };
        thread::device_fence();
        if finished[0].fetch_add(1) == blocks - 1 {
            thread::device_fence();
            let total = (0..blocks as usize).map(|block| unsafe { *parts.get_mut(block) }).sum();
            unsafe { *parts.get_mut(0) = total };
        }
    }
}

#[kernel]
pub fn large_local_array(out: Output<u32>, step: usize) {
    for (i, out) in out {
        let mut table = [0u32; 100_000];
        (0..1000).for_each(|k| table[(k * step + i) % 100_000] += k as u32);
        *out = table[(7 * step + i) % 100_000];
    }
}
