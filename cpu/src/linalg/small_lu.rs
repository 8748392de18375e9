//! LU of small square matrices on a GPU, where one kernel factorises them and solves their systems.

use ironwarp_gpu::kernels::linalg::small_lu::{Factors, MAX_SIDE, SmallLu, Systems};

use super::stack::Stack;
use crate::backend::{KernelsOnly, Queue};
use crate::factor::{for_each_matrix, matrix, sides};
use crate::plan::linalg::small_lu;
use crate::tensor::Operands;
use crate::{DType, DeviceKind, Result, Tensor};

/// With more right-hand sides than this, substitution in a kernel of its own is faster, since it needs no shuffles.
const MAX_COLUMNS: usize = 16;

/// Whether the kernel takes these matrices, with so many right-hand sides each.
pub(super) fn takes(stack: &Stack, right_sides: usize) -> bool {
    let [count, rows, columns] = stack.sides();
    let is_small = (1..=MAX_SIDE as usize).contains(&rows) && right_sides <= MAX_COLUMNS;
    is_small && rows == columns && count > 0 && stack.matrices.device().kind() != DeviceKind::Cpu
}

/// Writes the factors to new tensors, which are those of [`Factors`](super::lu::Factors).
pub(super) fn factorise(stack: &Stack, [packed, pivots, order]: [&Tensor; 3]) -> Result<()> {
    let matrices = stack.matrices.to_dtype(stack.dtype)?;
    let mut operands = Operands::default();
    let factors = Factors {
        packed: matrix(operands.write(packed)),
        pivots: matrix(operands.fresh(pivots)),
        order: matrix(operands.fresh(order)),
    };
    // SAFETY: the factors are new, and have the shapes and dtypes for these matrices.
    unsafe { run(operands, &matrices, SmallLu { factors, ..SmallLu::default() }) }
}

/// Returns the solutions, and whether each matrix is singular. `right` has the matrices' number, rows and working dtype. Without
/// it, the solutions are the inverses.
pub(super) fn solve(stack: &Stack, right: Option<&Tensor>) -> Result<(Tensor, Tensor)> {
    let matrices = stack.matrices.to_dtype(stack.dtype)?;
    let [count, rows, columns] = sides(right.unwrap_or(&matrices));
    let solutions = Tensor::row_major(&[count, rows, columns], stack.dtype, matrices.device())?;
    let is_singular = Tensor::row_major(&[count, 1, 1], DType::Bool, matrices.device())?;
    let mut operands = Operands::default();
    let systems = Systems {
        right: right.map(|right| matrix(operands.read(right))).unwrap_or_default(),
        solutions: matrix(operands.fresh(&solutions)),
        is_singular: matrix(operands.fresh(&is_singular)),
        columns: columns as u32,
    };
    // SAFETY: the results are new, and they and the right-hand sides have the shapes and dtypes for these matrices.
    unsafe { run(operands, &matrices, SmallLu { systems, ..SmallLu::default() }) }?;
    Ok((solutions, is_singular))
}

/// # Safety
/// `operands` must hold all that `work` points to, and that must suit the matrices.
unsafe fn run<'a>(mut operands: Operands<'a>, matrices: &'a Tensor, work: SmallLu) -> Result<()> {
    let work = SmallLu { matrix: matrix(operands.read(matrices)), side: sides(matrices)[1] as u32, ..work };
    let launch = KernelsOnly(|queue: Queue| small_lu(&queue, &queue.target(), for_each_matrix(matrices, work)));
    // SAFETY: passed on.
    unsafe { operands.run(matrices.device(), &launch) }
}
