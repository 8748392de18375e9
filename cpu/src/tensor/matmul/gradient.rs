//! The rule for products.

use super::Factors;
use crate::factor::{adjoint, transposed};
use crate::tensor::tape::{self, Saved};
use crate::{Precision, Result, Tensor};

/// The gradient of `left` in `left · right`, summed over the batches that it was broadcast to, where one product can do that.
///
/// The result lies as `left` does: `is_column_major` or not.
fn of_left(
    gradient: &Tensor,
    right: &Tensor,
    is_one_matrix: bool,
    is_column_major: bool,
    precision: Precision,
) -> Result<Tensor> {
    let mut gradient = gradient.clone();
    let mut adjoint = adjoint(right)?;
    let rank = gradient.ndim();
    if is_one_matrix && rank > 2 && !gradient.is_empty() && !right.is_empty() {
        // The batches join the axis that is summed over.
        let rows = |stack: &Tensor| {
            let columns = stack.shape()[rank - 1];
            stack.reshape([stack.len() / columns, columns])
        };
        gradient = rows(&transposed(&gradient))?.t();
        adjoint = rows(&adjoint)?;
    }
    if is_column_major {
        Ok(transposed(&transposed(&adjoint).matmul_with(&transposed(&gradient), precision)?))
    } else {
        gradient.matmul_with(&adjoint, precision)
    }
}

fn is_column_major(matrices: &Tensor) -> bool {
    matches!(matrices.strides(), [.., rows, columns] if rows.abs() < columns.abs())
}

impl Factors {
    #[cold]
    pub(super) fn product_on_tape(&self) -> Result<Tensor> {
        let Self { a, b, precision, .. } = self;
        let result = tape::paused(|| self.product())?;
        let for_a = a.is_followed().then(|| Saved::new(b)).transpose()?;
        let for_b = b.is_followed().then(|| Saved::new(a)).transpose()?;
        let [a_form, b_form] = [a, &transposed(b)].map(|left| (left.ndim() == 2, is_column_major(left)));
        let precision = *precision;

        let matrices = result.viewed(|view| *view = self.as_matrices(&result));
        tape::record_result(&[a, b], matrices, move |flow, gradient| {
            if let Some(b) = &for_a {
                flow.give_with(0, || of_left(&gradient, &b.get(), a_form.0, a_form.1, precision))?;
            }
            // The product's transpose is bᵀ · aᵀ.
            let Some(a) = &for_b else { return Ok(()) };
            let of_transpose = || of_left(&transposed(&gradient), &transposed(&a.get()), b_form.0, b_form.1, precision);
            flow.give_with(1, || Ok(transposed(&of_transpose()?)))
        })?;
        Ok(result)
    }

    /// `c = alpha · a · b + beta · c`, as steps that have rules.
    #[cold]
    pub(super) fn update_on_tape(&self, c: &Tensor, [alpha, beta]: [f64; 2]) -> Result<()> {
        let product = self.product()?.widened() * alpha;
        c.assign(if beta == 0.0 { product } else { product + c.widened() * beta })
    }
}
