//! The functions that build expressions, each as a method of both [`Expr`] and [`Tensor`].

use ironwarp_gpu::kernels::elementwise::Op;

use super::{Expr, Tensor};
use crate::DType;

/// A function is one [`Op`], or a closure from its receiver. Every further argument becomes an [`Expr`].
macro_rules! functions {
    (@body $receiver:expr, [$($argument:ident)*] $Op:ident) => { Expr::apply(Op::$Op, [$receiver, $($argument),*]) };
    (@body $receiver:expr, [$($argument:ident)*] (|$x:ident| $value:expr)) => {{
        let $x = $receiver;
        $value
    }};
    ($($(#[$doc:meta])* $name:ident($($argument:ident),*) = $body:tt;)*) => {
        impl Expr {$(
            $(#[$doc])*
            pub fn $name(self, $($argument: impl Into<Expr>),*) -> Self {
                $(let $argument: Expr = $argument.into();)*
                functions!(@body self, [$($argument)*] $body)
            }
        )*}

        /// Each of these gives an [`Expr`], and runs nothing.
        impl Tensor {$(
            $(#[$doc])*
            pub fn $name(&self, $($argument: impl Into<Expr>),*) -> Expr {
                Expr::from(self).$name($($argument),*)
            }
        )*}
    };
}

functions! {
    /// The absolute value. The lowest value of a signed integer stays as it is.
    abs() = Abs;
    /// −1, 0, 1 or NaN.
    sign() = Sign;
    /// The square root, correctly rounded.
    sqrt() = Sqrt;
    /// eˣ, within 1 ulp.
    exp() = Exp;
    /// eˣ − 1, accurate also near zero.
    expm1() = Expm1;
    /// The natural logarithm.
    log() = Log;
    /// ln(1 + x), accurate also near zero.
    log1p() = Log1p;
    /// The logarithm to base 2.
    log2() = Log2;
    /// The logarithm to base 10.
    log10() = Log10;
    /// The sine of x radians.
    sin() = Sin;
    /// The cosine of x radians.
    cos() = Cos;
    /// The tangent of x radians.
    tan() = Tan;
    /// The inverse sine.
    asin() = Asin;
    /// The inverse cosine.
    acos() = Acos;
    /// The inverse tangent.
    atan() = Atan;
    /// The hyperbolic sine.
    sinh() = Sinh;
    /// The hyperbolic cosine.
    cosh() = Cosh;
    /// The hyperbolic tangent.
    tanh() = Tanh;
    /// The error function.
    erf() = Erf;
    /// 1 / (1 + e⁻ˣ).
    sigmoid() = Sigmoid;
    /// ln(1 + eˣ).
    softplus() = Softplus;
    /// The larger of x and 0. NaN stays NaN.
    relu() = (|x| x.maximum(0));
    /// Rounds down.
    floor() = (|x| x.whole(Op::Floor));
    /// Rounds up.
    ceil() = (|x| x.whole(Op::Ceil));
    /// Rounds towards zero.
    trunc() = (|x| x.whole(Op::Trunc));
    /// Rounds to the nearest integer, or to the even one of two.
    round() = (|x| x.whole(Op::Rint));
    /// Whether x is NaN.
    is_nan() = (|x| x.clone().not_equal(x));
    /// Whether x is an infinity.
    is_inf() = (|x| x.abs().equal(f64::INFINITY));
    /// Whether x is neither NaN nor an infinity.
    is_finite() = (|x| x.abs().less(f64::INFINITY));

    /// x to the power of `exponent`. Between integers, a negative exponent is an error if it is a plain number, and
    /// otherwise gives the result without its fraction.
    pow(exponent) = (|x| x.power(exponent));
    /// The angle of the point (`other`, x), from −π to π.
    atan2(other) = Atan2;
    /// √(x² + `other`²), with no overflow on the way.
    hypot(other) = Hypot;
    /// The remainder with the sign of x, where `%` gives that of the divisor. An integer divisor of 0 gives 0.
    fmod(divisor) = Fmod;
    /// The quotient rounded down, as Python's `//`. An integer divisor of 0 gives 0.
    floor_div(divisor) = FloorDiv;
    /// ln(eˣ + e^`other`), with no overflow on the way.
    logaddexp(other) = Logaddexp;
    /// The magnitude of x with the sign of `other`.
    copysign(other) = Copysign;
    /// The smaller of the two, or NaN if either is.
    minimum(other) = Minimum;
    /// The larger of the two, or NaN if either is.
    maximum(other) = Maximum;
    /// x, or the bound that it is past. A plain integer outside the dtype's range is no bound.
    clip(low, high) = (|x| x.bounded(Op::Maximum, low).bounded(Op::Minimum, high));

    /// `x == other`.
    equal(other) = Equal;
    /// `x != other`.
    not_equal(other) = NotEqual;
    /// `x < other`.
    less(other) = Less;
    /// `x <= other`.
    less_equal(other) = LessEqual;
    /// `x > other`.
    greater(other) = Greater;
    /// `x >= other`.
    greater_equal(other) = GreaterEqual;
    /// Whether x is zero.
    logical_not() = (|x| x.equal(false));
    /// Whether neither is zero.
    logical_and(other) = (|x| x.cast(DType::Bool) & other.cast(DType::Bool));
    /// Whether either is not zero.
    logical_or(other) = (|x| x.cast(DType::Bool) | other.cast(DType::Bool));
    /// Whether exactly one is zero.
    logical_xor(other) = (|x| x.cast(DType::Bool) ^ other.cast(DType::Bool));
    /// `then` where x is not zero, and `otherwise` elsewhere: NumPy's `where(x, then, otherwise)`.
    where_(then, otherwise) = (|x| Expr::apply(Op::Where, [then, otherwise, x.cast(DType::Bool)]));
}

impl Expr {
    /// Converts to `dtype`. Floats are rounded to the nearest, ties to even. Integers wrap. A float becomes an integer by
    /// losing its fraction; past the range it gives the nearest end, and NaN gives 0. Whatever is not zero is true.
    pub fn cast(self, dtype: DType) -> Self {
        if self.dtype() == dtype && !self.0.of.weak { self } else { Self::apply(Op::Cast(dtype), [self]) }
    }

    fn whole(self, op: Op) -> Self {
        if self.dtype().is_float() { Self::apply(op, [self]) } else { self }
    }

    fn power(self, exponent: Self) -> Self {
        let negative = exponent.as_plain_integer().filter(|&exponent| exponent < 0);
        let plain = exponent.as_number().filter(|_| exponent.0.of.weak && self.as_number().is_none());
        match negative {
            Some(_) if self.as_plain_integer().is_some() => Self::apply(Op::Pow, [self * 1.0, exponent]),
            Some(exponent) if !self.dtype().is_float() => {
                Self::invalid(format!("an integer to the power {exponent} is no integer; cast it to a float"))
            }
            // NumPy takes these two shortcuts too. The root differs from C's `pow` at −0 and −∞.
            _ if matches!(plain, Some(2.0 | 0.5)) => {
                let dtype = self.0.of.with(exponent.0.of).dtype;
                let base = self.cast(dtype);
                if plain == Some(2.0) { &base * &base } else { base.sqrt() }
            }
            _ => Self::apply(Op::Pow, [self, exponent]),
        }
    }

    fn bounded(self, op: Op, bound: Self) -> Self {
        let idle = |value: i64| !super::holds(self.dtype(), value) && (value < 0) == (op == Op::Maximum);
        if bound.as_plain_integer().is_some_and(idle) { self } else { Self::apply(op, [self, bound]) }
    }
}

impl Tensor {
    /// The expression that converts to `dtype`, as [`Expr::cast`] does. [`Tensor::to_dtype`] converts at once.
    pub fn cast(&self, dtype: DType) -> Expr {
        Expr::from(self).cast(dtype)
    }
}
