//! The launches for eigenvalues and singular values.

use ironwarp_gpu::kernels::linalg::jacobi::{self, SingularProblem};
use ironwarp_gpu::kernels::linalg::merge::{self, Merges};
use ironwarp_gpu::kernels::linalg::small_eigen::{self, Eigenproblem};
use ironwarp_gpu::kernels::linalg::tridiagonal::{self, ROWS_PER_BLOCK, Reduction, WARPS};
use ironwarp_gpu::kernels::{THREADS, WARP};
use ironwarp_gpu::math::DType;

use super::{Stacked, from_matrix};
use crate::Result;
use crate::plan::{Grid, Launcher, Target};

pub(crate) fn small_eigen(launcher: &impl Launcher, target: &Target, stack: Stacked<Eigenproblem>) -> Result<()> {
    let Stacked { work, dtype, .. } = stack;
    // About side² rotations, for which every lane takes a root and two quotients.
    stack.in_runs(target, f64::from(work.side.pow(2) * WARP * 60), |first, count| {
        let matrix = from_matrix(work.matrix, first, dtype);
        let values = from_matrix(work.values, first, dtype.part());
        let grid = Grid { shared_bytes: small_eigen::shared_bytes(dtype, work.side), ..Grid::of(count.into()) };
        launcher.launch(small_eigen::kernel(dtype), grid, Eigenproblem { matrix, values, ..work }, &[])
    })
}

/// The largest matrix that [`jacobi()`] takes.
pub(crate) fn largest_for_jacobi(dtype: DType, target: &Target) -> u32 {
    let fits = |&side: &u32| jacobi::shared_bytes(dtype, side) <= target.shared_bytes;
    (1..=jacobi::MAX_SIDE).rev().find(fits).unwrap_or(1)
}

pub(crate) fn jacobi(launcher: &impl Launcher, target: &Target, stack: Stacked<SingularProblem>) -> Result<()> {
    let Stacked { work, dtype, .. } = stack;
    let mut kernel = jacobi::kernel(dtype);
    kernel.threads = jacobi::threads(work.side);
    // Ten sweeps, in whose rounds a thread finds a rotation and applies it to its rows.
    let multiply_adds = f64::from(10 * work.side * kernel.threads * (100 + 3 * work.side));
    stack.in_runs(target, multiply_adds, |first, count| {
        let [matrix, vectors] = [work.matrix, work.vectors].map(|matrix| from_matrix(matrix, first, dtype));
        let values = from_matrix(work.values, first, dtype.part());
        let grid = Grid { shared_bytes: jacobi::shared_bytes(dtype, work.side), ..Grid::of(count.into()) };
        launcher.launch(kernel, grid, SingularProblem { matrix, values, vectors, ..work }, &[])
    })
}

/// Reflects `columns` columns from the first of a panel on, and brings the next column up to date. It sets `pending` and `blocks`.
pub(crate) fn reduce_panel(launcher: &impl Launcher, stack: Stacked<Reduction>, columns: u32) -> Result<()> {
    let Stacked { work, dtype, count } = stack;
    let launch = |kernel, shared_bytes, pending: u32, blocks: u32| {
        let grid = Grid { shared_bytes, ..Grid::of(u64::from(count) * u64::from(blocks)) };
        launcher.launch(kernel, grid, Reduction { column: work.column + pending, pending, blocks, ..work }, &[])
    };
    let rows_below = |pending: u32| work.side - 1 - work.column - pending;
    let next_column = |pending: u32| {
        let blocks = rows_below(pending).div_ceil(ROWS_PER_BLOCK).max(1);
        launch(tridiagonal::column_kernel(dtype), tridiagonal::shared_bytes(dtype), pending, blocks)
    };
    if work.column == 0 {
        next_column(0)?;
    }
    for pending in 0..columns {
        let blocks = (rows_below(pending) + 2 * pending).div_ceil(WARPS);
        launch(tridiagonal::product_kernel(dtype), 0, pending, blocks)?;
        next_column(pending + 1)?;
    }
    Ok(())
}

/// Deflates the merges, and finds their eigenvalues.
pub(crate) fn find_roots(launcher: &impl Launcher, target: &Target, work: Merges, dtype: DType) -> Result<()> {
    launcher.launch(merge::deflation_kernel(dtype), Grid::unshared(work.count.div_ceil(THREADS.into())), work, &[])?;
    // Each term of the secular function takes a quotient, which is about a dozen instructions.
    let roots_per_block = u64::from(THREADS / WARP);
    let per_block = 16.0 * f64::from(merge::MAX_BISECTIONS) * f64::from(work.size) * roots_per_block as f64;
    let run = (target.instructions_per_launch(dtype) / per_block).max(1.0) as u64;
    let blocks = (work.count * u64::from(work.size)).div_ceil(roots_per_block);
    (0..blocks).step_by(run as usize).try_for_each(|first| {
        let work = Merges { first_slot: first * roots_per_block, ..work };
        launcher.launch(merge::roots_kernel(dtype), Grid::unshared(run.min(blocks - first)), work, &[])
    })
}

pub(crate) fn rotate_back(launcher: &impl Launcher, work: Merges, dtype: DType) -> Result<()> {
    let blocks = (work.count * u64::from(work.size)).div_ceil(THREADS.into());
    launcher.launch(merge::rotation_kernel(dtype), Grid::unshared(blocks), work, &[])
}
