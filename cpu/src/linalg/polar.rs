//! The singular values of a large square matrix, from its polar decomposition A = U H.
//!
//! H is Hermitian. Its eigenvalues are A's singular values, and its eigenvectors A's right singular vectors. U comes from
//! the dynamically weighted Halley iteration of Nakatsukasa, Bai and Gygi, X ← X (a + b XᴴX) (1 + c XᴴX)⁻¹, which drives every
//! singular value to 1.
//!
//! Their first steps have a huge c, and need a QR with pivoting to be stable. Here c stays small, so every step is a Cholesky
//! factorisation and two triangular solves. That takes more steps, but each is several times cheaper.

use super::eigen::{Wanted, hermitian_part, solve_scaled};
use super::{Triangle, cholesky};
use crate::factor::triangular::Triangular;
use crate::factor::{adjoint, epsilon, filled_like, places, product, transposed};
use crate::{Axes, Norm, Result, Tensor};

/// No step is tuned for singular values below this. Then c is under 50, and the small values still grow 13-fold in a step.
const LOWEST_TUNING: f64 = 0.1;

/// The weights a, b and c of each step. They take any singular value from a rounding error up to 1, to within a rounding error of 1.
/// Smaller ones need not arrive, since they hardly change H.
fn steps(epsilon: f64) -> impl Iterator<Item = [f64; 3]> {
    let mut lowest = epsilon / 4.0;
    std::iter::from_fn(move || {
        if 1.0 - lowest <= 2.0 * epsilon {
            return None;
        }
        let square = lowest.max(LOWEST_TUNING).powi(2);
        let d = (4.0 * (1.0 - square) / square.powi(2)).cbrt();
        let root = (1.0 + d).sqrt();
        let a = root + (2.0 - d + 2.0 * (2.0 - square) / (square * root)).sqrt();
        let b = (a - 1.0).powi(2) / 4.0;
        let c = a + b - 1.0;
        lowest *= (a + b * lowest.powi(2)) / (1.0 + c * lowest.powi(2));
        Some([a, b, c])
    })
}

/// Uᴴ. The iteration runs on Xᴴ, so that its solves are from the left.
fn adjoint_of_unitary_factor(matrices: &Tensor) -> Result<Tensor> {
    // Only a matrix of zeros has a norm below 1.
    let norms = matrices.norm_over(Norm::L2, Axes::from([1, 2]).keep())?;
    let iterate = filled_like(matrices, transposed(matrices).conj() / norms.maximum(1))?;
    let [row, column] = places(matrices);
    let identity = row.equal(column);
    let epsilon = epsilon(matrices.dtype());
    for [a, b, c] in steps(epsilon) {
        let factor = filled_like(matrices, identity.clone())?;
        cholesky::add_to_lower(&factor, c, &iterate)?;
        cholesky::factorise(&factor)?;
        let solved = filled_like(matrices, &iterate)?;
        Triangular::new(&factor, Triangle::Lower)?.solve(&solved)?;
        Triangular::new(&adjoint(&factor)?, Triangle::Upper)?.solve(&solved)?;
        iterate.assign(&iterate * (b / c) + solved * (a - b / c))?;
    }
    Ok(iterate)
}

/// The singular values of scaled square matrices, in falling order, and their right singular vectors if they are wanted.
pub(super) fn solve(matrices: &Tensor, wanted: Wanted) -> Result<(Tensor, Option<Tensor>)> {
    let hermitian = hermitian_part(&product(&adjoint_of_unitary_factor(matrices)?, matrices)?)?;
    // Rounding may have made the smallest eigenvalues negative.
    let sizes = solve_scaled(&hermitian, wanted)?.abs().eval()?;
    let order = sizes.argsort(1)?.flip(1)?;
    let vectors = match wanted {
        Wanted::Values => None,
        Wanted::Vectors => Some(filled_like(&hermitian, hermitian.taken_along(&order.insert_axis(1)?, 2)?)?),
    };
    Ok((sizes.taken_along(&order, 1)?.eval()?, vectors))
}
