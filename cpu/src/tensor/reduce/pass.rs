//! One trip over an expression's elements, which every reduction is made of.

use ironwarp_gpu::kernels::reduce::{Fold, Output};
use ironwarp_gpu::math::Divisor;

use super::Axes;
use crate::error::invalid;
use crate::plan::elementwise::Loops;
use crate::plan::layout::{self, Shape};
use crate::plan::reduce::Span;
use crate::tensor::flat::Flat;
use crate::{DType, Expr, Result, Tensor};

/// A reduction's input and axes, checked.
#[derive(Clone)]
pub(super) struct Reduction {
    pub name: &'static str,
    pub input: Expr,
    pub first: Tensor,
    pub shape: Shape,
    /// The input's axes in memory, outermost first.
    pub order: Shape,
    axes: Shape,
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
    pub divisor: f64,
    pub root: bool,
}

impl Recipe {
    pub fn of(fold: Fold, dtype: DType) -> Self {
        let empty = match fold {
            Fold::Sum => Some(0.0),
            Fold::Product => Some(1.0),
            Fold::Max | Fold::ArgMax => None,
        };
        Self { fold, dtype, empty, reversed: false, divisor: 1.0, root: false }
    }
}

impl Reduction {
    pub fn new(name: &'static str, input: &Expr, axes: Axes) -> Result<Self> {
        let input = input.light(name)?.into_owned();
        let flat = Flat::new(&input, input.dtype());
        let first = flat.first(name, &input)?.clone();
        let shape = flat.shape(name, &first)?;
        layout::checked_bytes(&shape, DType::U8)?;
        let (order, keep, axes) = (flat.result_order(&shape), axes.keep, axes.of(name, &shape)?);
        drop(flat);
        Ok(Self { name, input, first, shape, order, axes, keep })
    }

    /// The elements that go into each result.
    pub fn count(&self) -> usize {
        self.axes.iter().map(|&axis| self.shape[axis]).product()
    }

    /// The same, with results that broadcast against the input.
    pub fn keeping(&self) -> Self {
        Self { keep: true, ..self.clone() }
    }

    /// Takes a result of [`Self::keeping`] to the shape that was asked for.
    pub fn shaped(&self, result: Tensor) -> Tensor {
        if self.keep { result } else { self.axes.iter().rev().fold(result, |result, &axis| result.without_axis(axis)) }
    }

    /// Reduces `values`, which have the input's shape.
    pub fn run(&self, values: Expr, recipe: Recipe) -> Result<Tensor> {
        let Recipe { fold, dtype, reversed, divisor, root, .. } = recipe;
        let (shape, reduced) = (&self.shape, |axis: &usize| self.axes.contains(axis));
        let kept: Shape = (0..shape.len()).map(|axis| if reduced(&axis) { 1 } else { shape[axis] }).collect();
        let result = Tensor::empty(&kept, &self.order, dtype, &self.first.device)?;
        if self.count() == 0 {
            let why = || invalid!("{}: shape {shape:?} has no elements along axes {:?}", self.name, self.axes);
            result.fill_fresh((recipe.empty.ok_or_else(why)? / divisor).into())?;
        }
        if self.count() == 0 || result.is_empty() {
            return Ok(self.shaped(result));
        }

        // The reduced axes come together where the innermost of them lies. Positions count in row-major order.
        let last = self.order.iter().rposition(|axis| reduced(axis) && shape[*axis] > 1);
        let (before, after) = self.order.split_at(last.map_or(0, |last| last + 1));
        let [outer, inner] =
            [before, after].map(|axes| axes.iter().copied().filter(|axis| !reduced(axis)).collect::<Shape>());
        let middle =
            if fold == Fold::ArgMax { self.axes.clone() } else { self.order.iter().copied().filter(reduced).collect() };
        let count = |axes: &Shape| axes.iter().map(|&axis| shape[axis]).product();
        let span = Span { outer: count(&outer), len: self.count(), inner: count(&inner) };
        let order: Shape = [outer, middle, inner].into_iter().flatten().collect();

        let operand = match values.dtype() {
            DType::F16 | DType::BF16 | DType::F32 if fold != Fold::Product => DType::F32,
            other if other.is_float() => DType::F64,
            _ => DType::I64,
        };
        let values = values.cast(operand);
        let values = match reversed {
            true if values.dtype().is_float() => -values,
            true => !values,
            false => values,
        };
        let values = values.light(self.name)?;
        let (flat, address) = (Flat::new(&values, values.dtype()), result.operand().address);
        let output = Output {
            values: if fold == Fold::ArgMax { 0 } else { address },
            dtype,
            reversed,
            root,
            divisor,
            positions: address,
            earlier: 0,
            chunks: 0,
            inner: Divisor::new(span.inner as u64),
            results: Divisor::new(1),
        };
        // SAFETY: the tensors are borrowed, so alive, and were checked to be on this device.
        unsafe { result.device.reduce(fold, &Loops::new(&flat.graph, shape, &order, None), span, output) }?;
        Ok(self.shaped(result))
    }
}
