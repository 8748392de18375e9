//! The launches of the factorisations' kernels.
#![cfg_attr(not(feature = "linalg"), allow(dead_code, reason = "statistics need only QR and substitution"))]

pub(crate) mod panels;
pub(crate) mod spectra;

use ironwarp_gpu::kernels::WARP;
use ironwarp_gpu::kernels::linalg::cholesky::{self, Cholesky};
use ironwarp_gpu::kernels::linalg::small_lu::{self, SmallLu};
use ironwarp_gpu::kernels::linalg::triangular::{self, Substitution};
use ironwarp_gpu::kernels::matmul::Matrix;
use ironwarp_gpu::math::DType;

use super::{Grid, Launcher, Target};
use crate::Result;

/// Work on each matrix of a stack that is not empty.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Stacked<P> {
    pub work: P,
    pub dtype: DType,
    pub count: u32,
}

impl<P> Stacked<P> {
    /// Calls `launch` with the first matrix and the length of each run that one launch may take, if a matrix takes so many
    /// `multiply_adds`.
    fn in_runs(&self, target: &Target, multiply_adds: f64, launch: impl Fn(u32, u32) -> Result<()>) -> Result<()> {
        let instructions = multiply_adds * if self.dtype.is_complex() { 4.0 } else { 1.0 };
        let run = (target.instructions_per_launch(self.dtype.part()) / instructions).clamp(1.0, 1e6) as u32;
        (0..self.count).step_by(run as usize).try_for_each(|first| launch(first, run.min(self.count - first)))
    }
}

/// The stack from its matrix `first` on. An address of zero, which stands for no stack, stays zero.
pub(crate) fn from_matrix(stack: Matrix, first: u32, dtype: DType) -> Matrix {
    let bytes = i64::from(first) * stack.batch_stride * dtype.size() as i64;
    Matrix { address: if stack.address == 0 { 0 } else { stack.address.wrapping_add_signed(bytes) }, ..stack }
}

/// The largest triangle that [`substitute`] takes.
pub(crate) fn largest_triangle(dtype: DType, target: &Target) -> u32 {
    let mut side = triangular::MAX_SIDE;
    while triangular::shared_bytes(dtype, side) > target.shared_bytes {
        side /= 2;
    }
    side
}

/// It sets `strips`.
pub(crate) fn substitute(launcher: &impl Launcher, target: &Target, stack: Stacked<Substitution>) -> Result<()> {
    let Stacked { work, dtype, .. } = stack;
    let mut kernel = triangular::kernel(dtype);
    kernel.threads = work.side.div_ceil(triangular::TILE) * WARP;
    let strips = work.columns.div_ceil(WARP);
    let multiply_adds = f64::from(kernel.threads.pow(2)) * 8.0 * f64::from(strips);
    stack.in_runs(target, multiply_adds, |first, count| {
        let [triangle, diagonal, right] =
            [work.triangle, work.diagonal, work.right].map(|matrix| from_matrix(matrix, first, dtype));
        let shared_bytes = triangular::shared_bytes(dtype, work.side);
        let grid = Grid { shared_bytes, ..Grid::of(u64::from(count) * u64::from(strips)) };
        launcher.launch(kernel, grid, Substitution { triangle, diagonal, right, strips, ..work }, &[])
    })
}

/// It sets `first_batch` and `end_batch`.
pub(crate) fn small_lu(launcher: &impl Launcher, target: &Target, stack: Stacked<SmallLu>) -> Result<()> {
    let Stacked { work, dtype, .. } = stack;
    let lanes = small_lu::lanes(work.side);
    // In each step a lane finds a quotient, and updates its row and its right-hand sides.
    let multiply_adds = f64::from(lanes * work.side * (32 + work.side + 8 * work.systems.columns));
    stack.in_runs(target, multiply_adds, |first_batch, count| {
        let blocks = count.div_ceil(small_lu::THREADS / lanes);
        let grid = Grid { shared_bytes: small_lu::shared_bytes(dtype, work.side), ..Grid::of(blocks.into()) };
        let work = SmallLu { first_batch, end_batch: first_batch + count, ..work };
        launcher.launch(small_lu::kernel(dtype), grid, work, &[])
    })
}

pub(crate) fn cholesky(launcher: &impl Launcher, target: &Target, stack: Stacked<Cholesky>) -> Result<()> {
    let Stacked { work, dtype, .. } = stack;
    let kernel =
        if work.side <= cholesky::SMALL_SIDE { cholesky::small_kernel(dtype) } else { cholesky::kernel(dtype) };
    let multiply_adds = f64::from(work.side * cholesky::MAX_SIDE.pow(2));
    stack.in_runs(target, multiply_adds, |first, count| {
        let grid = Grid { shared_bytes: cholesky::shared_bytes(dtype), ..Grid::of(count.into()) };
        let matrix = from_matrix(work.matrix, first, dtype);
        launcher.launch(kernel, grid, Cholesky { matrix, ..work }, &[])
    })
}
