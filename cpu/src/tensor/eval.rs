//! Running expressions.

use super::expr::{Expr, Hazard, Kind, broadcast_shape};
use super::flat::Flat;
use super::{Tensor, deferral, tape};
use crate::error::{Argument, invalid};
use crate::plan::layout::{self, View};
use crate::{DType, Device, Result};

/// A tensor for the values of an expression that has these `operands`, with unspecified contents.
fn new_result(operands: &[(&View, &Device)], dtype: DType) -> Result<Tensor> {
    let (first, device) = operands[0];
    let is_like_first = |&(view, own_device): &(&View, &Device)| {
        own_device == device && (view.shape.is_empty() || view.is_laid_out_as(first))
    };
    if let Some(len) = first.row_major_len()
        && operands[1..].iter().all(is_like_first)
    {
        return Tensor::empty_like(first, len, dtype, device);
    }
    let shape = broadcast_shape("eval", None, operands.iter().copied())?;
    Tensor::empty(&shape, &layout::result_order(operands.iter().map(|&(view, _)| view), &shape), dtype, device)
}

impl Expr {
    /// Computes the expression into a new tensor. That is column-major if the operands are.
    pub fn eval(&self) -> Result<Tensor> {
        let result = self.new_result()?;
        result.fill_fresh_from(self)?;
        Ok(result)
    }

    /// Checks the expression, and makes a tensor for its values, with unspecified contents.
    #[inline]
    pub(super) fn new_result(&self) -> Result<Tensor> {
        self.check_valid("eval")?;
        let operands = self.operands();
        if operands.is_empty() {
            return Err(invalid!("eval: `{self}` has no tensor, and so no device"));
        }
        new_result(&operands, self.dtype())
    }

    /// Computes several expressions. If they have one shape, one kernel computes them all, and reads what they share once.
    ///
    /// ```
    /// # use ironwarp::{Device, Expr, Tensor};
    /// let x = Tensor::from_slice(&[7, 23], [2], &Device::best())?;
    /// let [tens, ones] = &Expr::eval_all(&[x.floor_div(10), &x % 10])?[..] else { unreachable!() };
    /// assert_eq!((tens.to_vec::<i32>()?, ones.to_vec::<i32>()?), (vec![0, 2], vec![7, 3]));
    /// # Ok::<(), ironwarp::Error>(())
    /// ```
    pub fn eval_all(exprs: &[Self]) -> Result<Vec<Tensor>> {
        let shapes = exprs.iter().map(|expr| expr.shape_for("eval", None)).collect::<Result<Vec<_>>>()?;
        let is_one_shape = shapes.iter().all(|shape| *shape == shapes[0]) && !exprs.iter().any(Self::is_number);
        if exprs.len() < 2 || !is_one_shape || !Self::share_one_kernel(exprs, shapes[0].len()) {
            return exprs.iter().map(Self::eval).collect();
        }
        let operands: Vec<_> = exprs.iter().flat_map(Self::operands).collect();
        let outputs = exprs.iter().map(|expr| new_result(&operands, expr.dtype())).collect::<Result<Vec<_>>>()?;
        Tensor::fill_all_fresh(&outputs, exprs)?;
        Ok(outputs)
    }

    /// The tensor that it is, or else its values in a new tensor on `device`.
    pub(crate) fn to_tensor(&self, device: &Device) -> Result<Tensor> {
        match &self.0.kind {
            Kind::Tensor(tensor) => Ok(tensor.clone()),
            Kind::Number(_) => Tensor::full([], self, self.dtype(), device),
            _ => self.eval(),
        }
    }

    /// Itself, unless it is of a higher kind than `dtype`: NumPy's rule `same_kind`, for operations in place.
    pub(super) fn of_same_kind(self, operation: &str, dtype: DType) -> Result<Self> {
        self.check_valid(operation)?;
        let own = self.dtype();
        if own.kind() <= dtype.kind() || self.as_integer().is_some() && dtype.is_integer() {
            return Ok(self);
        }
        Err(invalid!("{operation}: cannot store {own} in place, in {dtype}; cast it first").about(Argument::DType))
    }
}

impl Tensor {
    /// Overwrites the elements with `value`: an expression, a tensor or a number, broadcast to this shape and cast to
    /// this dtype. If `value` reads these elements too, the result is as if they had been copied first.
    pub fn assign(&self, value: impl Into<Expr>) -> Result<()> {
        self.assign_expr(value.into())
    }

    fn assign_expr(&self, value: Expr) -> Result<()> {
        let value = value.fitting(self.dtype());
        self.check_assignable(&value.shape_for("assign", Some(&self.device))?)?;
        if tape::is_running() {
            return self.assign_on_tape(&value);
        }
        if matches!(&value.0.kind, Kind::Tensor(tensor) if tensor.view == self.view) {
            return Ok(());
        }
        self.preserve_saved()?;
        if self.meets_recipes(&value) {
            return self.assign_among_recipes(&value);
        }
        let expr = value.for_one_kernel("assign")?;
        if expr.hazard(self) == Hazard::OtherElements {
            return self.assign(expr.eval()?);
        }
        let mut flat = Flat::default();
        let term = flat.add(&expr, self.dtype());
        let view = flat.operands.write(self);
        flat.store(view, term);
        // SAFETY: the devices, the shapes and the overlap were checked above.
        unsafe { flat.run(&self.device, view) }
    }

    /// Checks that it can be overwritten with values of `shape`.
    fn check_assignable(&self, shape: &[usize]) -> Result<()> {
        self.check_writable("assign")?;
        if shape != self.shape() && layout::broadcast(shape, self.shape()).as_deref() != Some(self.shape()) {
            return Err(invalid!("assign: shape {shape:?} does not broadcast to {:?}", self.shape()));
        }
        Ok(())
    }

    /// As [`Tensor::assign`], but a value of a higher [kind](crate::DTypeKind) than this dtype is an error, as it is for `+=` in
    /// NumPy. So floats are not stored in integers, nor signed integers in unsigned ones.
    pub fn assign_same_kind(&self, value: impl Into<Expr>) -> Result<()> {
        self.assign_expr(value.into().of_same_kind("assign", self.dtype())?)
    }

    /// Overwrites the elements where `mask` is not zero, as [`Tensor::assign`] would, and keeps the others.
    pub fn assign_where(&self, mask: impl Into<Expr>, value: impl Into<Expr>) -> Result<()> {
        self.assign(mask.into().where_(value.into().fitting(self.dtype()).cast(self.dtype()), self))
    }

    /// Assigns each value to its tensor, as if all values had been computed first. If the tensors have one shape and lie apart,
    /// one kernel does it all.
    ///
    /// ```
    /// # use ironwarp::{DType, Device, Tensor};
    /// let device = Device::best();
    /// let (a, b) = (Tensor::full([2], 3, DType::I32, &device)?, Tensor::full([2], 5, DType::I32, &device)?);
    /// Tensor::assign_all(&[(&a, (&b).into()), (&b, &a + &b)])?;
    /// assert_eq!((a.to_vec::<i32>()?, b.to_vec::<i32>()?), (vec![5, 5], vec![8, 8]));
    /// # Ok::<(), ironwarp::Error>(())
    /// ```
    pub fn assign_all(assignments: &[(&Self, Expr)]) -> Result<()> {
        let tensors: Vec<_> = assignments.iter().map(|&(tensor, _)| tensor).collect();
        let values: Vec<_> = assignments.iter().map(|(tensor, value)| value.clone().fitting(tensor.dtype())).collect();
        for (tensor, value) in tensors.iter().zip(&values) {
            tensor.check_assignable(&value.shape_for("assign", Some(&tensor.device))?)?;
        }
        let Some(first) = tensors.first() else { return Ok(()) };
        let fits_first = |tensor: &&Self| tensor.shape() == first.shape() && tensor.device == first.device;
        let lies_apart = |index: usize| !tensors[..index].iter().any(|other| other.overlaps(tensors[index]));
        let reads_in_place = |value: &Expr| tensors.iter().all(|tensor| value.hazard(tensor) != Hazard::OtherElements);
        let is_recorded = |(tensor, value): (&&Self, &Expr)| tensor.is_recorded_with(value);
        if tensors.iter().all(fits_first)
            && !tensors.iter().zip(&values).any(is_recorded)
            && Expr::share_one_kernel(&values, first.ndim())
            && (0..tensors.len()).all(lies_apart)
            && values.iter().all(reads_in_place)
        {
            let _paused = tape::Pause::new();
            let mut flat = Flat::default();
            let terms: Vec<_> =
                tensors.iter().zip(&values).map(|(tensor, value)| flat.add(value, tensor.dtype())).collect();
            for (tensor, term) in tensors.iter().zip(terms) {
                let view = flat.operands.write(tensor);
                flat.store(view, term);
            }
            // SAFETY: the devices, the shapes and the overlaps were checked above.
            return unsafe { flat.run(&first.device, &first.view) };
        }
        let apart = |value: &Expr| {
            let is_overwritten = tensors.iter().any(|tensor| value.hazard(tensor) != Hazard::None);
            Ok(if is_overwritten { value.eval()?.into() } else { value.clone() })
        };
        let values = values.iter().map(apart).collect::<Result<Vec<_>>>()?;
        tensors.iter().zip(values).try_for_each(|(tensor, value)| tensor.assign(value))
    }

    /// This tensor if it is contiguous, and otherwise a row-major copy.
    pub fn contiguous(&self) -> Result<Self> {
        if self.is_contiguous() { Ok(self.clone()) } else { self.copy() }
    }

    /// A row-major copy, with storage of its own.
    pub fn copy(&self) -> Result<Self> {
        Self::row_major_of(self.into(), self.shape(), &self.device)
    }

    /// A row-major tensor of `value`, which is on `device` and broadcasts to `shape`.
    pub(super) fn row_major_of(value: Expr, shape: &[usize], device: &Device) -> Result<Self> {
        let tensor = Self::row_major(shape, value.dtype(), device)?;
        tensor.fill_fresh(value)?;
        Ok(tensor)
    }

    /// Assigns to a tensor that nobody else has yet. `value` is on its device, broadcasts to its shape, and is complex only if
    /// the tensor is.
    pub(super) fn fill_fresh(&self, value: Expr) -> Result<()> {
        self.fill_fresh_from(&value)
    }

    #[inline]
    pub(super) fn fill_fresh_from(&self, value: &Expr) -> Result<()> {
        if tape::is_running() {
            return self.fill_on_tape(value, &|value| self.fill_fresh_from(value));
        }
        deferral::fused(value, self.shape(), |value| {
            let expr = value.for_one_kernel("eval")?;
            let mut flat = Flat::default();
            let term = flat.add(&expr, self.dtype());
            let view = flat.operands.fresh(self);
            flat.store(view, term);
            // SAFETY: the tensor is new, so nothing overlaps it, and the callers in this module have checked the value.
            unsafe { flat.run(&self.device, view) }
        })
    }

    /// As [`Self::fill_fresh`], for some tensors of one shape that share no element.
    pub(super) fn fill_all_fresh(tensors: &[Self], values: &[Expr]) -> Result<()> {
        let first = &tensors[0];
        if !Expr::share_one_kernel(values, first.ndim()) || values.iter().any(Expr::is_followed) {
            return tensors.iter().zip(values).try_for_each(|(tensor, value)| tensor.fill_fresh(value.clone()));
        }
        let mut flat = Flat::default();
        let terms: Vec<_> = tensors.iter().zip(values).map(|(tensor, value)| flat.add(value, tensor.dtype())).collect();
        for (tensor, term) in tensors.iter().zip(terms) {
            let view = flat.operands.fresh(tensor);
            flat.store(view, term);
        }
        // SAFETY: the tensors are new, so nothing overlaps them, and the callers in this module have checked the values.
        unsafe { flat.run(&first.device, &first.view) }
    }

    /// This tensor if it has `dtype`, and otherwise a copy, converted as [`Expr::cast`] does.
    pub fn to_dtype(&self, dtype: DType) -> Result<Self> {
        if self.dtype() == dtype { Ok(self.clone()) } else { self.cast(dtype).eval() }
    }
}
