//! The reduction of Hermitian matrices to real tridiagonal ones, on a GPU. [The kernels](ironwarp_gpu::kernels::linalg::tridiagonal)
//! describe the layout.

use ironwarp_gpu::kernels::linalg::panel::WIDTH;
use ironwarp_gpu::kernels::linalg::tridiagonal::{Reduction, vector};

use crate::backend::KernelsOnly;
use crate::factor::householder::Reflectors;
use crate::factor::{adjoint, block, filled, for_each_matrix, matrix, multiply, sides, transposed};
use crate::plan::linalg::spectra;
use crate::tensor::Operands;
use crate::{Result, Tensor, progress};

const PANEL: usize = WIDTH as usize;

/// Long work may be interrupted after so many columns.
const CHECKED_COLUMNS: usize = 16 * PANEL;

/// A = Q T Qᴴ.
pub(super) struct Reduced {
    /// T's, as a row for each matrix.
    pub diagonal: Tensor,
    /// It is one element shorter.
    pub subdiagonal: Tensor,
    pub reflectors: Reflectors,
}

/// The matrices are scaled, have both triangles, and have two rows at least.
pub(super) fn reduce(matrices: &Tensor) -> Result<Reduced> {
    let [count, side, _] = sides(matrices);
    let dtype = matrices.dtype();
    let device = matrices.device();
    let padded = side.next_multiple_of(8);
    let work = Tensor::zeros([count, side + 3 * PANEL, padded], dtype, device)?;
    block(&work, 0..side, 0..side).assign(matrices)?;
    let vectors = Tensor::zeros([count, vector::COUNT as usize, padded + 2 * PANEL], dtype, device)?;
    let reflectors = filled([count, side - 1, side], 0, dtype, device)?;

    for first in (0..side - 1).step_by(PANEL) {
        let mut operands = Operands::default();
        let reduction = Reduction {
            work: matrix(operands.write(&work)),
            vectors: matrix(operands.write(&vectors)),
            reflectors: matrix(operands.write(&reflectors)),
            side: side as u32,
            column: first as u32,
            pending: 0,
            blocks: 0,
        };
        let columns = PANEL.min(side - 1 - first) as u32;
        let panel = KernelsOnly(|queue| spectra::reduce_panel(&queue, for_each_matrix(&work, reduction), columns));
        // SAFETY: the three have the layout that the kernels describe, and the panels come in order.
        unsafe { operands.run(device, &panel) }?;

        let rest = first + PANEL..side;
        if rest.len() > 1 {
            let v_and_w = adjoint(&block(&work, side..side + 2 * PANEL, rest.clone()))?;
            let w_and_v = block(&work, side + PANEL..side + 3 * PANEL, rest.clone());
            multiply(&block(&work, rest.clone(), rest.clone()), -1.0, [&v_and_w, &w_and_v], 1.0)?;
        }
        if rest.start.is_multiple_of(CHECKED_COLUMNS) {
            progress::checkpoint(device)?;
        }
    }

    let vector = |name: u32, len: usize| block(&vectors, name as usize..name as usize + 1, 0..len);
    Ok(Reduced {
        diagonal: vector(vector::DIAGONAL, side).select(1, 0)?.real().eval()?,
        subdiagonal: vector(vector::SUBDIAGONAL, side - 1).select(1, 0)?.real().eval()?,
        reflectors: Reflectors { vectors: transposed(&reflectors), divisors: vector(vector::DIVISORS, side - 1) },
    })
}
