//! The eigenproblem of a real tridiagonal matrix by Cuppen's divide and conquer, on a GPU.
//!
//! The matrix is padded, and torn into a power of two of equal leaves. Tearing at an element e changes it by a matrix of rank one,
//! whose size is |e|. Each level merges all its pairs at once, as a stack.

use ironwarp_gpu::kernels::linalg::merge::Merges;
use ironwarp_gpu::kernels::linalg::small_eigen::MAX_SIDE;

use super::eigen::{Wanted, solve_whole};
use crate::backend::{KernelsOnly, Queue};
use crate::factor::power_of_two_near;
use crate::plan::linalg::spectra;
use crate::tensor::Operands;
use crate::{Axes, DType, Expr, Norm, Result, Tensor};

/// The diagonal of the padding. No element of the scaled matrix reaches 2, so this is above all its eigenvalues.
const PADDING: f64 = 8.0;

/// The eigenvalues in rising order, and the eigenvectors, of the matrices whose diagonals and subdiagonals are these rows.
pub(super) fn solve(diagonal: &Tensor, subdiagonal: &Tensor) -> Result<(Tensor, Expr)> {
    let count = diagonal.shape()[0];
    let side = diagonal.shape()[1];
    let dtype = diagonal.dtype();
    let device = diagonal.device();
    let leaves = side.div_ceil(MAX_SIDE as usize).next_power_of_two();
    let leaf = side.div_ceil(leaves);
    let padded = leaves * leaf;

    let largest = |row: &Tensor| row.norm_over(Norm::Max, Axes::from(1).keep());
    let scales = power_of_two_near(&largest(diagonal)?.maximum(largest(subdiagonal)?).eval()?)?;
    let poles = Tensor::full([count, padded], PADDING, dtype, device)?;
    poles.slice(1, ..side)?.assign(diagonal / &scales)?;
    let couplings = Tensor::zeros([count, padded], dtype, device)?;
    couplings.slice(1, ..side - 1)?.assign(subdiagonal / &scales)?;

    let (mut values, mut vectors) = solve_leaves(&poles, &couplings, leaf)?;
    for level in 0..leaves.ilog2() {
        let half = leaf << level;
        let torn = couplings.reshape([count * padded / (2 * half), 2 * half])?.slice(1, half - 1..half)?;
        (values, vectors) = merge(&values, &vectors, &torn)?;
    }

    let order = values.argsort(1)?.slice(1, ..side)?;
    let vectors = vectors.slice(1, ..side)?.taken_along(&order.insert_axis(1)?, 2)?;
    Ok(((values.taken_along(&order, 1)? * scales).eval()?, vectors))
}

/// Tears the matrices into leaves, and solves those.
fn solve_leaves(diagonal: &Tensor, couplings: &Tensor, leaf: usize) -> Result<(Tensor, Tensor)> {
    let count = diagonal.len() / leaf;
    let diagonal = diagonal.reshape([count, leaf])?;
    let couplings = couplings.reshape([count, leaf])?;
    // Between two matrices of the stack, the coupling is zero.
    let torn = couplings.slice(0, ..count - 1)?.select(1, leaf - 1)?.abs();
    for corners in [diagonal.slice(0, ..count - 1)?.select(1, leaf - 1)?, diagonal.slice(0, 1..)?.select(1, 0)?] {
        corners.assign(&corners - torn.clone())?;
    }
    let leaves = Tensor::zeros([count, leaf, leaf], diagonal.dtype(), diagonal.device())?;
    leaves.diagonals(0)?.assign(diagonal)?;
    for offset in [-1, 1] {
        leaves.diagonals(offset)?.assign(couplings.slice(1, ..leaf - 1)?)?;
    }
    Ok((solve_whole(&leaves, Wanted::Vectors)?, leaves))
}

/// Joins each two solved matrices, between which the element `torn` was. The values are in no order, before and after.
fn merge(values: &Tensor, vectors: &Tensor, torn: &Tensor) -> Result<(Tensor, Tensor)> {
    let count = torn.len();
    let half = values.shape()[1];
    let size = 2 * half;
    let dtype = values.dtype();
    let device = values.device();
    let new = |shape: &[usize], dtype: DType| Tensor::row_major(shape, dtype, device);
    let poles = values.reshape([count, size])?;
    let halves = vectors.reshape([count, 2, half, half])?;

    // In the halves' eigenvectors, the change of rank one is made of the two rows that touch the tear.
    let weights = new(&[count, size], dtype)?;
    let root = torn.abs().sqrt();
    weights.slice(1, ..half)?.assign(halves.select(1, 0)?.select(1, half - 1)? * root.clone())?;
    weights.slice(1, half..)?.assign(halves.select(1, 1)?.select(1, 0)? * root.copysign(torn))?;

    let order = poles.argsort(1)?.contiguous()?;
    let results = new(&[4, count, size], dtype)?;
    let [deflated_poles, deflated_weights, origins, offsets] = [0, 1, 2, 3].map(|index| results.select(0, index));
    let [deflated_poles, deflated_weights, origins, offsets] = [deflated_poles?, deflated_weights?, origins?, offsets?];
    let rotated_slots = new(&[count, size, 2], DType::I32)?;
    let rotations = new(&[count, size, 2], dtype)?;
    let merged = new(&[count, size, size], dtype)?;
    let mut operands = Operands::default();
    let merges = Merges {
        count: count as u64,
        size: size as u32,
        poles: operands.read(&poles).address,
        weights: operands.read(&weights).address,
        order: operands.read(&order).address,
        deflated_poles: operands.write(&deflated_poles).address,
        deflated_weights: operands.write(&deflated_weights).address,
        rotated_slots: operands.write(&rotated_slots).address,
        rotations: operands.write(&rotations).address,
        origins: operands.write(&origins).address,
        offsets: operands.write(&offsets).address,
        vectors: operands.write(&merged).address,
        first_slot: 0,
    };
    let find_roots = KernelsOnly(|queue: Queue| spectra::find_roots(&queue, &queue.target(), merges, dtype));
    // SAFETY: the arrays are dense, and have the slots and the dtypes that the kernels describe.
    unsafe { operands.run(device, &find_roots) }?;
    write_eigenvectors(&merged, [&deflated_poles, &deflated_weights], [&origins, &offsets])?;
    // SAFETY: as above, and the merges have been deflated.
    unsafe { operands.run(device, &KernelsOnly(|queue| spectra::rotate_back(&queue, merges, dtype))) }?;

    let vectors = halves.matmul(&merged.reshape([count, 2, half, size])?)?;
    Ok(((&origins + &offsets).eval()?, vectors.reshape([count, size, size])?))
}

/// The eigenvectors of diag(poles) + weights · weightsᵀ, from its eigenvalues.
///
/// The given weights would not make the vectors of close eigenvalues orthogonal. Gu and Eisenstat's do: they are the weights
/// for which the computed eigenvalues are exact.
fn write_eigenvectors(
    vectors: &Tensor,
    [poles, weights]: [&Tensor; 2],
    [origins, offsets]: [&Tensor; 2],
) -> Result<()> {
    let size = poles.shape()[1];
    let by_row = |slots: &Tensor| slots.insert_axis(2);
    let by_column = |slots: &Tensor| slots.insert_axis(1);
    let on_diagonal = Expr::positions([size, 1], poles.device()).equal(Expr::positions([size], poles.device()));
    let is_root = by_column(weights)?.not_equal(0);
    let distances = (by_column(origins)? - by_row(poles)?) + by_column(offsets)?;

    let ratios = distances.clone() / on_diagonal.clone().where_(1, by_column(poles)? - by_row(poles)?);
    let is_coupled = is_root & by_row(weights)?.not_equal(0);
    let squares = is_coupled.clone().where_(ratios, 1).prod(Axes::from(2).keep())?;
    let exact_weights = squares.sqrt().copysign(by_row(weights)?).eval()?;

    vectors.assign(is_coupled.where_(exact_weights / distances, on_diagonal))?;
    vectors.assign(vectors / vectors.norm_over(Norm::L2, Axes::from(1).keep())?)
}
