//! The QR factorisation.

use super::stack::Stack;
use super::{Extent, gradients};
use crate::factor::householder::Householder;
use crate::factor::{filled, rows_of};
use crate::stats::named;
use crate::{Result, Tensor};

/// What [`qr`] gives: the matrix is `q · r`.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Qr {
    /// Its columns are orthonormal.
    pub q: Tensor,
    /// Upper triangular, with a real diagonal.
    pub r: Tensor,
}

/// Householder's QR, without pivoting, of matrices of any shape.
pub fn qr(a: &Tensor, extent: Extent) -> Result<Qr> {
    if gradients::are_wanted(&[a]) {
        return gradients::qr(a, extent);
    }
    named("qr", || {
        let stack = Stack::new(a)?;
        let [count, rows, columns] = stack.sides();
        let factors = Householder::new(&stack.matrices, stack.dtype, extent)?;
        let inner = if extent == Extent::Complete { rows } else { rows.min(columns) };
        let mut r = factors.r.clone();
        if inner > columns {
            r = filled([count, inner, columns], 0, stack.dtype, a.device())?;
            rows_of(&r, 0..columns).assign(&factors.r)?;
        }
        Ok(Qr { q: stack.restored(&factors.q(inner)?)?, r: stack.restored(&r)? })
    })
}

/// The `r` of a reduced [`qr`], in half the time.
pub fn qr_r(a: &Tensor) -> Result<Tensor> {
    if gradients::are_wanted(&[a]) {
        return Ok(gradients::qr(a, Extent::Reduced)?.r);
    }
    named("qr", || {
        let stack = Stack::new(a)?;
        stack.restored(&Householder::new(&stack.matrices, stack.dtype, Extent::Reduced)?.r)
    })
}
