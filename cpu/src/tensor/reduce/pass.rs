//! One trip over an expression's elements, which every reduction is made of.

use ironwarp_gpu::kernels::reduce::{Finish, Fold, Output};
use ironwarp_gpu::math::Divisor;

use super::Axes;
use crate::backend::operations::Reduce;
use crate::error::invalid;
use crate::plan::elementwise::Loops;
use crate::plan::layout::{self, Shape};
use crate::plan::reduce::Span;
use crate::tensor::expr::broadcast_shape;
use crate::tensor::flat::Flat;
use crate::tensor::{deferral, tape};
use crate::{DType, DTypeKind, Device, Expr, Result, Tensor};

/// The sign bit of an f64 or an i64.
const SIGN: u64 = 1 << 63;

/// A reduction's input and axes, checked.
#[derive(Clone)]
pub(super) struct Reduction {
    pub name: &'static str,
    pub input: Expr,
    pub device: Device,
    pub shape: Shape,
    /// The input's axes in memory, outermost first.
    pub order: Shape,
    /// Those that are reduced, in rising order.
    pub axes: Shape,
    keep: bool,
}

/// What a trip computes.
#[derive(Clone, Copy)]
pub(super) struct Recipe {
    pub fold: Fold,
    /// Of the result.
    pub dtype: DType,
    /// The result of no elements. Without one, they are an error.
    pub empty: Option<f64>,
    /// Whether the order of the values is turned round, so that a maximum is a minimum.
    pub reversed: bool,
    /// What is done to a sum, in this order.
    pub less_one: bool,
    pub divisor: f64,
    pub root: bool,
}

impl Recipe {
    pub fn of(fold: Fold, dtype: DType) -> Self {
        let empty = match fold {
            Fold::Sum | Fold::Squares | Fold::PartialSums | Fold::PartialSquares => Some(0.0),
            Fold::Product | Fold::PartialProducts => Some(1.0),
            Fold::Max | Fold::ArgMax => None,
        };
        Self { fold, dtype, empty, reversed: false, less_one: false, divisor: 1.0, root: false }
    }

    /// Real `values` as the kernels take them: f32, f64 or i64, with the wanted extreme as the largest. Also returns the bits to
    /// flip in a result to undo that.
    fn operand(&self, values: Expr) -> (Expr, u64) {
        let dtype = values.dtype();
        match dtype.kind() {
            DTypeKind::Float => {
                let values = values.cast(dtype.accumulator());
                if self.reversed { (-values, SIGN) } else { (values, 0) }
            }
            DTypeKind::Bool | DTypeKind::Unsigned | DTypeKind::Signed => {
                // With its top bit flipped, a u64 is ordered as an i64. With all bits flipped, the order is reversed.
                let is_compared = matches!(self.fold, Fold::Max | Fold::ArgMax);
                let to_signed = if is_compared && dtype == DType::U64 { SIGN } else { 0 };
                let flipped = if self.reversed { !to_signed } else { to_signed };
                let values = values.cast(DType::I64);
                (if flipped == 0 { values } else { values ^ flipped.cast_signed() }, flipped)
            }
            DTypeKind::Complex => unreachable!("complex numbers are reduced part by part"),
        }
    }
}

impl Reduction {
    pub fn new(name: &'static str, input: &Expr, axes: Axes) -> Result<Self> {
        let input = input.for_one_kernel(name)?;
        let operands = input.operands();
        let &(_, device) =
            operands.first().ok_or_else(|| invalid!("{name}: `{input}` has no tensor, and so no device"))?;
        let shape = broadcast_shape(name, None, operands.iter().copied())?;
        layout::checked_bytes(&shape, DType::U8)?;
        Ok(Self {
            name,
            input: Expr::clone(&input),
            device: device.clone(),
            order: layout::result_order(operands.iter().map(|&(view, _)| view), &shape),
            axes: axes.of(name, &shape)?,
            keep: axes.keep,
            shape,
        })
    }

    /// The elements that go into each result.
    pub fn count(&self) -> usize {
        self.len_of(&self.axes)
    }

    fn len_of(&self, axes: &[usize]) -> usize {
        axes.iter().map(|&axis| self.shape[axis]).product()
    }

    /// The input's shape, with 1 for the reduced axes.
    pub fn kept_shape(&self) -> Shape {
        self.shape.iter().enumerate().map(|(axis, &len)| if self.axes.contains(&axis) { 1 } else { len }).collect()
    }

    /// The same, with results that broadcast against the input.
    pub fn keeping(&self) -> Self {
        Self { keep: true, ..self.clone() }
    }

    /// Takes a result of [`Self::keeping`] to the shape that was asked for.
    pub fn shaped(&self, result: Tensor) -> Tensor {
        if self.keep { result } else { self.axes.iter().rev().fold(result, |result, &axis| result.without_axis(axis)) }
    }

    /// The order of the loops, and how they divide into outer, reduced and inner ones. The reduced axes come together where the
    /// innermost of them lies in memory.
    fn loop_order(&self, fold: Fold) -> (Shape, Span) {
        let is_reduced = |axis: &usize| self.axes.contains(axis);
        let kept = |axes: &[usize]| axes.iter().copied().filter(|axis| !is_reduced(axis)).collect::<Shape>();
        let innermost = self.order.iter().rposition(|axis| is_reduced(axis) && self.shape[*axis] > 1);
        let (before, after) = self.order.split_at(innermost.map_or(0, |innermost| innermost + 1));
        let outer = kept(before);
        let inner = kept(after);
        // Positions count in row-major order.
        let reduced = if fold == Fold::ArgMax {
            self.axes.clone()
        } else {
            self.order.iter().copied().filter(is_reduced).collect()
        };
        let span = Span { outer: self.len_of(&outer), len: self.count(), inner: self.len_of(&inner) };
        ([outer, reduced, inner].into_iter().flatten().collect(), span)
    }

    /// Reduces `values`, which have the input's shape.
    pub fn run(&self, values: Expr, recipe: Recipe) -> Result<Tensor> {
        if values.dtype().is_complex() {
            return self.run_complex(values, recipe);
        }
        if tape::is_running() {
            return self.run_on_tape(values, recipe);
        }
        let result = Tensor::empty(&self.kept_shape(), &self.order, recipe.dtype, &self.device)?;
        if self.count() == 0 {
            let why = || invalid!("{}: shape {:?} has no elements along axes {:?}", self.name, self.shape, self.axes);
            let total = recipe.empty.ok_or_else(why)? - f64::from(recipe.less_one);
            result.fill_fresh((total / recipe.divisor).into())?;
        } else if !result.is_empty() {
            self.fill(&result, values, recipe)?;
        }
        Ok(self.shaped(result))
    }

    fn fill(&self, result: &Tensor, values: Expr, recipe: Recipe) -> Result<()> {
        let (values, flipped) = recipe.operand(values);
        deferral::fused(&values, &self.shape, |values| self.launch(result, values, recipe, flipped))
    }

    /// `values` and `flipped` are as [`Recipe::operand`] gives them.
    fn launch(&self, result: &Tensor, values: &Expr, recipe: Recipe, flipped: u64) -> Result<()> {
        let Recipe { fold, dtype, less_one, divisor, root, .. } = recipe;
        let (order, span) = self.loop_order(fold);
        let values = values.for_one_kernel(self.name)?;
        let mut flat = Flat::default();
        flat.add(&values, values.dtype());
        let address = flat.operands.fresh(result).address;
        let output = Output {
            values: if fold == Fold::ArgMax { 0 } else { address },
            dtype,
            is_partial: false,
            flipped,
            finish: Finish::new(less_one, divisor, root),
            positions: address,
            earlier: 0,
            chunks: 0,
            inner: Divisor::new(span.inner as u64),
            results: Divisor::new(1),
        };
        let loops = &Loops::new(flat.dataflow(), &self.shape, &order);
        // SAFETY: the tensors were checked to be on this device and to broadcast to the shape, and the result is new.
        unsafe { flat.operands.run(&self.device, &Reduce { fold, loops, span, output }) }
    }
}
