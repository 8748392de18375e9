//! Reductions of tensors and expressions.

mod axes;
mod complex;
mod gradient;
mod norm;
mod pass;
mod softmax;

pub use axes::Axes;
use ironwarp_gpu::kernels::reduce::Fold;

use self::pass::{Recipe, Reduction};
use super::{Expr, Tensor, tape};
use crate::error::{Argument, invalid};
use crate::plan::scan::result_dtype;
use crate::{DType, DeviceKind, Result};

/// Defines each on both [`Expr`] and [`Tensor`], from a function of the checked [`Reduction`].
macro_rules! reductions {
    ($($(#[$doc:meta])* $name:ident($($argument:ident: $Type:ty),*) = |$of:ident| $body:expr;)*) => {
        /// Reductions run at once. They compute the expression on the way, and do not store it.
        impl Expr {$(
            $(#[$doc])*
            pub fn $name(&self, axes: impl Into<Axes>, $($argument: $Type),*) -> Result<Tensor> {
                let $of = Reduction::new(stringify!($name), self, axes.into())?;
                $body
            }
        )*}

        impl Tensor {$(
            $(#[$doc])*
            pub fn $name(&self, axes: impl Into<Axes>, $($argument: $Type),*) -> Result<Tensor> {
                Expr::from(self).$name(axes, $($argument),*)
            }
        )*}
    };
}

reductions! {
    /// The sum. Floats are summed with compensation, so the error does not grow with their number. u16 and u64 give
    /// u64, and the other integers and bools give i64. Those wrap.
    sum() = |of| of.run(of.input.clone(), Recipe::of(Fold::Sum, result_dtype(of.input.dtype())));
    /// The product. Floats are multiplied with twice the precision of f32 at least, and the range of f64. The dtype is that
    /// of the sum.
    prod() = |of| of.product();
    /// The mean: NaN of no elements, and an f64 of integers.
    mean() = |of| of.mean(of.inexact_dtype());
    /// The sum of the squared distances from the mean, divided by the number of elements less `ddof`.
    var(ddof: usize) = |of| of.spread(ddof, false);
    /// The square root of the variance.
    std(ddof: usize) = |of| of.spread(ddof, true);
    /// The smallest value, or NaN if there is one. No elements are an error. Complex numbers are ordered by their real
    /// parts, and then by their imaginary parts.
    min() = |of| of.run(of.input.clone(), Recipe { reversed: true, ..Recipe::of(Fold::Max, of.input.dtype()) });
    /// The largest value, or NaN if there is one. No elements are an error.
    max() = |of| of.run(of.input.clone(), Recipe::of(Fold::Max, of.input.dtype()));
    /// The position, as an i64, of the first NaN, or else of the first of the smallest values. Over several axes it
    /// counts in row-major order.
    argmin() = |of| of.run(of.input.clone(), Recipe { reversed: true, ..Recipe::of(Fold::ArgMax, DType::I64) });
    /// The position, as an i64, of the first NaN, or else of the first of the largest values. Over several axes it
    /// counts in row-major order.
    argmax() = |of| of.run(of.input.clone(), Recipe::of(Fold::ArgMax, DType::I64));
    /// Whether some value is not zero.
    any() = |of| of.run(of.truths(), Recipe { empty: Some(0.0), ..Recipe::of(Fold::Max, DType::Bool) });
    /// Whether no value is zero.
    all() = |of| of.run(of.truths(), Recipe { empty: Some(1.0), reversed: true, ..Recipe::of(Fold::Max, DType::Bool) });
    /// How many values are not zero, as an i64.
    count() = |of| of.run(of.truths(), Recipe::of(Fold::Sum, DType::I64));
    /// ln Σ eˣ, with no overflow on the way.
    logsumexp() = |of| of.logsumexp();
}

impl Reduction {
    /// The dtype of a mean.
    fn inexact_dtype(&self) -> DType {
        if self.input.dtype().is_inexact() { self.input.dtype() } else { DType::F64 }
    }

    /// The dtype of a real result that is no integer.
    fn float_dtype(&self) -> DType {
        self.inexact_dtype().part()
    }

    /// The input as f32, f64 or complex numbers.
    fn floats(&self) -> Expr {
        self.input.clone().cast(self.inexact_dtype().accumulator())
    }

    fn check_real(&self) -> Result<()> {
        let dtype = self.input.dtype();
        if dtype.is_complex() {
            return Err(invalid!("{}: it takes real numbers, not {dtype}", self.name).about(Argument::DType));
        }
        Ok(())
    }

    fn truths(&self) -> Expr {
        self.input.clone().cast(DType::Bool)
    }

    /// Whether f64 is the faster way to more range and precision than f32 has. Most GPUs have few units for it.
    fn prefers_f64(&self) -> bool {
        self.device.kind() == DeviceKind::Cpu
    }

    fn product(&self) -> Result<Tensor> {
        let dtype = self.input.dtype();
        let factors = self.input.clone().cast(if dtype.is_float() && self.prefers_f64() { DType::F64 } else { dtype });
        self.run(factors, Recipe::of(Fold::Product, result_dtype(dtype)))
    }

    fn mean(&self, dtype: DType) -> Result<Tensor> {
        self.run(self.floats(), Recipe { divisor: self.count() as f64, ..Recipe::of(Fold::Sum, dtype) })
    }

    fn spread(&self, ddof: usize, root: bool) -> Result<Tensor> {
        let distances = self.floats() - self.keeping().mean(self.inexact_dtype().accumulator())?;
        let divisor = self.count().saturating_sub(ddof) as f64;
        self.run(squared_size(distances), Recipe { divisor, root, ..Recipe::of(Fold::Sum, self.float_dtype()) })
    }

    /// The largest of `values` or, if there are none, 0. It broadcasts against the input.
    /// It is for a shift or a scale that cancels, and so needs no gradient.
    fn peak(&self, values: Expr) -> Result<Tensor> {
        let recipe = Recipe { empty: Some(0.0), ..Recipe::of(Fold::Max, values.dtype()) };
        tape::paused(|| self.keeping().run(values, recipe))
    }

    /// Σ eˣ⁻ˢʰⁱᶠᵗ, perhaps less one, which broadcasts against the input.
    fn exponentials(&self, shift: &Expr, less_one: bool) -> Result<Tensor> {
        let terms = (self.floats() - shift).exp();
        let recipe = Recipe { less_one, ..Recipe::of(Fold::Sum, terms.dtype()) };
        self.keeping().run(terms, recipe)
    }

    fn logsumexp(&self) -> Result<Tensor> {
        self.check_real()?;
        let peak = self.peak(self.floats())?;
        let shift = peak.is_finite().where_(&peak, 0);
        // The largest term is 1. Without it, the sum is rounded at the size of what the others add.
        let others = self.exponentials(&shift, true)?;
        Ok(self.shaped((others.log1p() + shift).cast(self.float_dtype()).eval()?))
    }
}

/// `term` of a real number, or the sum of `term` over the parts of a complex one.
fn sum_over_parts(x: Expr, term: impl Fn(Expr) -> Expr) -> Expr {
    if x.dtype().is_complex() { term(x.clone().real()) + term(x.imag()) } else { term(x) }
}

/// |x|².
fn squared_size(x: Expr) -> Expr {
    sum_over_parts(x, |part| part.pow(2))
}
