//! Running an expression.

use super::Tensor;
use super::expr::{Expr, Kind};
use super::flat::Flat;
use crate::error::invalid;
use crate::plan::layout;
use crate::{DType, Result};

impl Flat<'_> {
    /// The number of elements, if all tensors are on the device of `model`, and row-major and aligned as it is.
    #[inline]
    fn dense_len(&self, model: &Tensor) -> Option<usize> {
        self.graph.dense_len(&model.view).filter(|_| self.tensors.iter().all(|tensor| tensor.device == model.device))
    }

    #[inline(never)]
    fn empty_result(&self, first: &Tensor, dtype: DType) -> Result<Tensor> {
        let shape = self.shape("eval", first)?;
        Tensor::empty(&shape, &self.result_order(&shape), dtype, &first.device)
    }

    /// Computes into `output`, to whose shape the tensors broadcast, and which none of them overlaps in another way than
    /// element for element.
    fn run(&self, output: &Tensor, shared: bool) -> Result<()> {
        if output.is_empty() {
            return Ok(());
        }
        // SAFETY: the tensors are borrowed, so alive, and were checked to be on this device.
        unsafe { output.device.elementwise(&self.graph, output.operand(), shared) }
    }
}

impl Expr {
    /// Computes the expression into a new tensor. That is column-major if the operands are.
    pub fn eval(&self) -> Result<Tensor> {
        let expr = self.light("eval")?;
        let dtype = expr.dtype();
        let flat = Flat::new(&expr, dtype);
        let first = flat.first("eval", self)?;
        let output = match flat.dense_len(first) {
            Some(len) => first.empty_like(len, dtype)?,
            None => flat.empty_result(first, dtype)?,
        };
        flat.run(&output, false).map(|()| output)
    }
}

impl Tensor {
    /// Overwrites the elements with `value`: an expression, a tensor or a number, broadcast to this shape and cast to
    /// this dtype. If `value` reads these elements too, the result is as if they had been copied first.
    pub fn assign(&self, value: impl Into<Expr>) -> Result<()> {
        let value = value.into().fitting(self.dtype());
        let expr = value.light("assign")?;
        let flat = Flat::new(&expr, self.dtype());
        let shape = flat.shape("assign", self)?;
        self.claim_writable("assign")?;
        if layout::broadcast(&shape, self.shape()).as_deref() != Some(self.shape()) {
            return Err(invalid!("assign: shape {shape:?} does not broadcast to {:?}", self.shape()));
        }
        if flat.graph.inputs.iter().any(|&input| *input != self.view && input.overlaps(&self.view)) {
            return self.assign(expr.eval()?);
        }
        let onto_itself = matches!(&expr.0.kind, Kind::Tensor(tensor) if tensor.view == self.view);
        if onto_itself { Ok(()) } else { flat.run(self, true) }
    }

    /// Overwrites the elements where `mask` is not zero, as [`Tensor::assign`] would, and keeps the others.
    pub fn assign_where(&self, mask: impl Into<Expr>, value: impl Into<Expr>) -> Result<()> {
        self.assign(mask.into().where_(value.into().fitting(self.dtype()).cast(self.dtype()), self))
    }

    /// This tensor if it is contiguous, and otherwise a row-major copy.
    pub fn contiguous(&self) -> Result<Self> {
        if self.is_contiguous() { Ok(self.clone()) } else { self.copy() }
    }

    /// A row-major copy, with storage of its own.
    pub fn copy(&self) -> Result<Self> {
        let copy = Self::row_major(self.shape(), self.dtype(), &self.device)?;
        copy.fill_fresh(self.into()).map(|()| copy)
    }

    /// Assigns to a tensor that nobody else has yet. `value` is on its device, and broadcasts to its shape.
    pub(super) fn fill_fresh(&self, value: Expr) -> Result<()> {
        Flat::new(&*value.light("eval")?, self.dtype()).run(self, false)
    }

    /// This tensor if it has `dtype`, and otherwise a copy, converted as [`Expr::cast`] does.
    pub fn to_dtype(&self, dtype: DType) -> Result<Self> {
        if self.dtype() == dtype { Ok(self.clone()) } else { self.cast(dtype).eval() }
    }
}
