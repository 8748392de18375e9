//! Reductions of tensors and expressions.

mod axes;
mod pass;
mod softmax;

pub use axes::Axes;
use ironwarp_gpu::kernels::reduce::Fold;

use self::pass::{Recipe, Reduction};
use super::expr::promotion::wide;
use super::{Expr, Tensor};
use crate::plan::scan::result_dtype;
use crate::{DType, Norm, Result};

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
    /// The sum. Floats are summed with compensation, so the error does not grow with their number. Integers and bools
    /// give i64, and wrap.
    sum() = |of| of.run(of.input.clone(), Recipe::of(Fold::Sum, result_dtype(of.input.dtype())));
    /// The product. Floats are multiplied in f64. Integers and bools give i64, and wrap.
    prod() = |of| of.run(of.input.clone(), Recipe::of(Fold::Product, result_dtype(of.input.dtype())));
    /// The mean: NaN of no elements, and an f64 of integers.
    mean() = |of| of.mean(of.float_dtype());
    /// The sum of the squared distances from the mean, divided by the number of elements less `ddof`.
    var(ddof: usize) = |of| of.spread(ddof, false);
    /// The square root of the variance.
    std(ddof: usize) = |of| of.spread(ddof, true);
    /// The smallest value, or NaN if there is one. No elements are an error.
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

impl Expr {
    /// The norm of the elements along `axes`, taken as one vector. It is NaN if any element is, and 0 if there are none.
    /// Integers give f64.
    pub fn norm_over(&self, norm: Norm, axes: impl Into<Axes>) -> Result<Tensor> {
        Reduction::new("norm", self, axes.into())?.norm(norm)
    }

    /// The norm of all the elements, as a tensor with no axes.
    pub fn norm(&self, norm: Norm) -> Result<Tensor> {
        self.norm_over(norm, ..)
    }
}

impl Tensor {
    /// The norm of the elements along `axes`, as [`Expr::norm_over`] gives it.
    pub fn norm_over(&self, norm: Norm, axes: impl Into<Axes>) -> Result<Self> {
        Expr::from(self).norm_over(norm, axes)
    }

    /// The norm of all the elements, as a tensor with no axes.
    pub fn norm(&self, norm: Norm) -> Result<Self> {
        self.norm_over(norm, ..)
    }
}

impl Reduction {
    fn float_dtype(&self) -> DType {
        if self.input.dtype().is_float() { self.input.dtype() } else { DType::F64 }
    }

    /// The input in f32 or f64.
    fn floats(&self) -> Expr {
        self.input.clone().cast(wide(self.float_dtype()))
    }

    fn truths(&self) -> Expr {
        self.input.clone().cast(DType::Bool)
    }

    fn mean(&self, dtype: DType) -> Result<Tensor> {
        self.run(self.floats(), Recipe { divisor: self.count() as f64, ..Recipe::of(Fold::Sum, dtype) })
    }

    fn spread(&self, ddof: usize, root: bool) -> Result<Tensor> {
        let distances = self.floats() - self.keeping().mean(wide(self.float_dtype()))?;
        let divisor = self.count().saturating_sub(ddof) as f64;
        self.run(distances.pow(2), Recipe { divisor, root, ..Recipe::of(Fold::Sum, self.float_dtype()) })
    }

    /// The largest of `values` or, if there are none, 0. It broadcasts against the input.
    fn peak(&self, values: Expr) -> Result<Tensor> {
        let recipe = Recipe { empty: Some(0.0), ..Recipe::of(Fold::Max, values.dtype()) };
        self.keeping().run(values, recipe)
    }

    /// Σ eˣ⁻ˢʰⁱᶠᵗ, which broadcasts against the input.
    fn exponentials(&self, shift: &Expr, dtype: DType) -> Result<Tensor> {
        self.keeping().run((self.floats() - shift).exp(), Recipe::of(Fold::Sum, dtype))
    }

    fn logsumexp(&self) -> Result<Tensor> {
        let peak = self.peak(self.floats())?;
        let shift = peak.is_finite().where_(&peak, 0);
        // In f64, the sum keeps what small terms add to the largest one's 1.
        Ok(self.shaped((self.exponentials(&shift, DType::F64)?.log() + shift).cast(self.float_dtype()).eval()?))
    }

    fn norm(&self, norm: Norm) -> Result<Tensor> {
        let (dtype, sizes) = (self.float_dtype(), self.floats().abs());
        let root_of_sum = Recipe { root: true, ..Recipe::of(Fold::Sum, dtype) };
        match (norm, self.input.dtype()) {
            (Norm::L1, _) => self.run(sizes, Recipe::of(Fold::Sum, dtype)),
            (Norm::L2, DType::F16) => self.run(self.floats().pow(2), root_of_sum),
            (Norm::L2, DType::F64) => {
                // A power of two brings the largest value to where its square is safe.
                let (peak, power) = (self.peak(sizes)?, |exponent| 2f64.powi(exponent));
                let small = peak.less(power(-480)).where_(power(600), 1.0);
                let scale = peak.greater(power(480)).where_(power(-600), small).eval()?;
                let scaled = self.keeping().run((self.floats() * &scale).pow(2), root_of_sum)?;
                Ok(self.shaped((scaled / scale).eval()?))
            }
            (Norm::L2, _) => self.run(self.input.clone().cast(DType::F64).pow(2), root_of_sum),
            _ => self.run(sizes, Recipe { empty: Some(0.0), ..Recipe::of(Fold::Max, dtype) }),
        }
    }
}
