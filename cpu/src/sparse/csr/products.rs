//! Products of a CSR matrix and dense ones.

use ironwarp_gpu::kernels::PACKET;
use ironwarp_gpu::kernels::csr::Product;

use super::Csr;
use super::pattern::Pattern;
use crate::backend::operations::csr::RowProduct;
use crate::backend::recording;
use crate::error::invalid;
use crate::tensor::Operands;
use crate::tensor::tape::{self, Saved};
use crate::{DeviceKind, Result, Tensor};

impl Csr {
    /// `self @ x`, for a vector or a matrix of the same dtype. The result is row-major.
    ///
    /// The first product with a transpose sorts the entries by column, and the matrix keeps that order.
    pub fn matmul(&self, x: &Tensor) -> Result<Tensor> {
        let [rows, cols] = self.shape();
        let shape = x.shape();
        self.values.check_device("matmul", x)?;
        self.values.check_dtype("matmul", x)?;
        if !matches!(shape, [len] | [len, _] if *len == cols) {
            return Err(invalid!(
                "matmul: a sparse [{rows}, {cols}] needs a vector or a matrix of {cols} rows, not {shape:?}"
            ));
        }
        if x.is_followed() && !self.values.is_followed() && x.dtype().is_float() {
            return self.matmul_on_tape(x);
        }
        // SAFETY: each pattern goes with these values, and `x` has been checked.
        unsafe {
            if self.transposed {
                multiply(&self.pattern.transpose()?.pattern, &self.current_values_by_column()?, x)
            } else {
                multiply(&self.pattern, &self.values, x)
            }
        }
    }

    #[cold]
    fn matmul_on_tape(&self, x: &Tensor) -> Result<Tensor> {
        let y = tape::paused(|| self.matmul(x))?;
        let saved = Saved::new(&self.values)?;
        let transpose = self.t();
        tape::record_result(&[x], y, move |flow, gradient| {
            let values = saved.get();
            let matrix =
                if values.is_same_as(&transpose.values) { transpose.clone() } else { transpose.with_values(values)? };
            flow.give(0, matrix.matmul(&gradient)?)
        })
    }

    /// `x @ self`, for a vector or a matrix of the same dtype. The result is column-major.
    pub fn rmatmul(&self, x: &Tensor) -> Result<Tensor> {
        let [rows, cols] = self.shape();
        let shape = x.shape();
        if !matches!(shape, [len] | [_, len] if *len == rows) {
            return Err(invalid!(
                "matmul: a sparse [{rows}, {cols}] needs a vector or a matrix of {rows} columns before it, not {shape:?}"
            ));
        }
        Ok(self.t().matmul(&x.t())?.t())
    }

    /// A new vector of the values in the order of the pattern's transpose, with the kernels' padding.
    pub(super) fn gathered_by_column(&self) -> Result<Tensor> {
        if self.nnz() == 0 {
            return self.values.copy();
        }
        self.values.taken(&self.pattern.transpose()?.sources, 0, |source| source)?.eval()
    }

    /// As [`Self::gathered_by_column`], but the vector is kept for as long as the values are known not to have changed.
    fn current_values_by_column(&self) -> Result<Tensor> {
        // A graph must gather them in each replay, since they may have changed by then.
        let Some(version) = self.values.version().filter(|_| !recording::is_open()) else {
            return self.gathered_by_column();
        };
        // Nothing waits for the lock, since in a forked child its holder may be gone.
        let kept = self.values_by_column.try_lock().and_then(|kept| kept.clone());
        if let Some((_, values)) = kept.filter(|(own, _)| *own == version) {
            return Ok(values);
        }
        let values = self.gathered_by_column()?;
        if let Some(mut kept) = self.values_by_column.try_lock() {
            *kept = Some((version, values.clone()));
        }
        Ok(values)
    }
}

/// # Safety
/// `values` must be a whole tensor with a value for each of the pattern's entries and its padding. `x` must be a vector or a
/// matrix of that dtype, with a row for each of the pattern's columns. All must be on one device.
unsafe fn multiply(pattern: &Pattern, values: &Tensor, x: &Tensor) -> Result<Tensor> {
    let dtype = values.dtype();
    let device = values.device();
    // Rows of `x` this short would leave the threads of the kernel for matrices too far apart in the entries.
    if let &[_, depth @ (2..)] = x.shape()
        && depth * dtype.size() <= PACKET as usize
        && device.kind() != DeviceKind::Cpu
    {
        let columns = x.t().contiguous()?;
        // SAFETY: each column is such a vector.
        let products = (0..depth).map(|column| unsafe { multiply(pattern, values, &columns.select(0, column)?) });
        return Tensor::stack(&products.collect::<Result<Vec<_>>>()?, 1);
    }
    let shape = [&pattern.shape[..1], &x.shape()[1..]].concat();
    // The kernels do not write the empty rows.
    let has_empty_rows = pattern.filled_rows.is_some();
    let y =
        if has_empty_rows { Tensor::zeros(&shape, dtype, device) } else { Tensor::row_major(&shape, dtype, device) }?;
    if y.is_empty() || pattern.entries == 0 {
        return Ok(y);
    }
    // The rows of `x` are read many times and in any order, so it pays to copy them to where each is in one piece.
    let x = x.contiguous()?;
    let mut operands = Operands::default();
    let product = Product {
        columns: operands.read(&pattern.columns).address,
        values: operands.read(values).address,
        entries: pattern.entries as u32,
        ended_rows: operands.read(&pattern.ended_rows).address,
        filled_rows: pattern.filled_rows.as_ref().map_or(0, |rows| operands.read(rows).address),
        filled: pattern.filled_rows.as_ref().map_or(pattern.shape[0], Tensor::len) as u32,
        x: operands.read(&x).address,
        y: operands.fresh(&y).address,
        depth: shape.get(1).map_or(1, |&len| len as u64),
    };
    // SAFETY: a pattern's places are within its shape, which `x` and `y` fit, and `y` is new.
    unsafe { operands.run(device, &RowProduct { product, dtype, longest_row: pattern.longest_row }) }?;
    Ok(y.clone())
}
