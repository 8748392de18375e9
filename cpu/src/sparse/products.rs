//! Products of a sparse matrix and dense ones.

use ironwarp_gpu::kernels::dia::Product;
use ironwarp_gpu::kernels::matmul::Matrix;

use super::Dia;
use crate::backend::Intent;
use crate::backend::operations::DiagonalProduct;
use crate::error::invalid;
use crate::plan::dia::Written;
use crate::plan::layout::View;
use crate::tensor::Operands;
use crate::tensor::tape::{self, Saved};
use crate::{Result, Tensor};

/// A vector counts as one column.
fn as_matrix(view: &View) -> Matrix {
    let col_stride = view.strides.get(1).map_or(0, |&stride| stride as i64);
    Matrix { address: view.address, row_stride: view.strides[0] as i64, col_stride, batch_stride: 0 }
}

impl Dia {
    /// The product with a vector or a matrix, of the same dtype. The result is column-major if `x` is.
    pub fn matmul(&self, x: &Tensor) -> Result<Tensor> {
        let shape = [&self.shape()[..1], x.shape().get(1..).unwrap_or_default()].concat();
        let order: &[usize] =
            if x.ndim() == 2 && !x.is_contiguous() && x.t().is_contiguous() { &[1, 0] } else { &[0, 1] };
        self.check("matmul", &shape, x)?;
        if tape::follows(&[&self.values, x]) && self.dtype().is_float() {
            return self.matmul_on_tape(x);
        }
        let y = Tensor::empty(&shape, &order[..shape.len()], self.dtype(), self.device())?;
        self.run(Written::Left, [1.0, 0.0], [&y, x])?;
        Ok(y)
    }

    #[cold]
    fn matmul_on_tape(&self, x: &Tensor) -> Result<Tensor> {
        let y = tape::paused(|| self.matmul(x))?;
        let saved = Saved::all([&self.values, x])?;
        let pattern = self.clone();
        tape::record_result(&[&self.values, x], y, move |flow, gradient| {
            let [values, x] = saved.each_ref().map(Saved::get);
            flow.give_with(0, || {
                let sums = pattern.with_values(Tensor::zeros(values.shape(), values.dtype(), values.device())?);
                sums.sampled_gemm(1.0, &gradient, &x, 0.0)?;
                Ok(sums.values)
            })?;
            flow.give_with(1, || pattern.with_values(values).t().matmul(&gradient))
        })
    }

    /// `y = alpha · self @ x + beta · y`. As in BLAS, `y` is not read if `beta` is zero, nor the factors if `alpha` is. If a
    /// factor overlaps `y`, the result is as if it had been copied first.
    pub fn gemm_into(&self, y: &Tensor, alpha: f64, x: &Tensor, beta: f64) -> Result<()> {
        self.check_pair("gemm_into", y, x)?;
        y.check_writable("gemm_into")?;
        match alpha {
            0.0 if beta == 0.0 => y.assign(0),
            0.0 => y.scal(beta),
            _ if y.overlaps(&self.values) => self.copy_to(self.dtype(), self.device())?.gemm_into(y, alpha, x, beta),
            _ if y.overlaps(x) => self.gemm_into(y, alpha, &x.copy()?, beta),
            _ => self.run(Written::Left, [alpha, beta], [y, x]),
        }
    }

    /// `self = alpha · a @ b.t() + beta · self`, computed on the stored diagonals alone: the gradient of a sparse layer's
    /// weights. `a` has a row for each of this matrix's rows, and `b` for each of its columns. Two vectors give their outer
    /// product. The rules of [`Self::gemm_into`] hold.
    pub fn sampled_gemm(&self, alpha: f64, a: &Tensor, b: &Tensor, beta: f64) -> Result<()> {
        self.check_pair("sampled_gemm", a, b)?;
        self.values.check_writable("sampled_gemm")?;
        let apart = |factor: &Tensor| if factor.overlaps(&self.values) { factor.copy() } else { Ok(factor.clone()) };
        match alpha {
            0.0 if beta == 0.0 => self.values.assign(0),
            0.0 => self.values.scal(beta),
            _ => self.run(Written::Diagonals, [alpha, beta], [&apart(a)?, &apart(b)?]),
        }
    }

    /// Checks `right`, and the shape of what goes with this matrix's rows.
    fn check(&self, operation: &str, left: &[usize], right: &Tensor) -> Result<()> {
        let ([rows, cols], shape) = (self.shape(), right.shape());
        self.values.check_device(operation, right)?;
        self.values.check_dtype(operation, right)?;
        if !matches!(shape, [len] | [len, _] if *len == cols) {
            return Err(invalid!(
                "{operation}: a sparse [{rows}, {cols}] needs a vector or a matrix of {cols} rows, not {shape:?}"
            ));
        }
        let wanted = [&[rows], &shape[1..]].concat();
        if left != wanted {
            return Err(invalid!(
                "{operation}: a sparse [{rows}, {cols}] and {shape:?} go with {wanted:?}, not {left:?}"
            ));
        }
        Ok(())
    }

    fn check_pair(&self, operation: &str, left: &Tensor, right: &Tensor) -> Result<()> {
        self.values.check_device(operation, left)?;
        self.values.check_dtype(operation, left)?;
        self.check(operation, left.shape(), right)
    }

    fn run(&self, written: Written, [alpha, beta]: [f64; 2], [left, right]: [&Tensor; 2]) -> Result<()> {
        if (if written == Written::Left { left } else { &self.values }).is_empty() {
            return Ok(());
        }
        let [rows, cols] = self.shape().map(|len| len as u64);
        let intent = |matrix| if written == matrix { Intent::Write } else { Intent::Read };
        let mut operands = Operands::default();
        let product = Product {
            values: as_matrix(operands.add(&self.values, intent(Written::Diagonals))),
            offsets: operands.read(&self.offsets_on_device).address,
            diagonals: self.offsets.len() as u32,
            transposed: self.transposed,
            rows,
            cols,
            left: as_matrix(operands.add(left, intent(Written::Left))),
            right: as_matrix(operands.read(right)),
            depth: right.shape().get(1).map_or(1, |&len| len as u64),
            alpha: alpha.into(),
            beta: beta.into(),
        };
        // SAFETY: the tensors are checked to fit each other and not to overlap what is written.
        unsafe { operands.run(self.device(), &DiagonalProduct(product, self.dtype(), written)) }
    }
}
