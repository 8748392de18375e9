//! The registry of elementwise functions. The methods of [`Expr`] and [`Tensor`], the functions of `ironwarp eval` and those
//! of the Python package are all made from it.
//!
//! The dtypes that a function takes follow from the formulas that its [`Op`] has.

use std::f64::consts::PI;
use std::fmt;

use ironwarp_gpu::kernels::elementwise::Op;

use super::{Expr, Tensor};
use crate::DType;
use crate::error::invalid;

/// An elementwise function, for a program that finds it by name.
///
/// ```
/// # use ironwarp::{Expr, Function};
/// let hypot = Function::named("hypot").expect("it is in the registry");
/// assert_eq!(hypot.call([Expr::from(3.0), Expr::from(4.0)]).as_number(), Some(5.0));
/// ```
pub struct Function {
    names: &'static [&'static str],
    parameters: &'static [&'static str],
    doc: &'static str,
    /// It is `None` unless there is an argument for each parameter.
    build: fn(&mut dyn Iterator<Item = Expr>) -> Option<Expr>,
}

impl Function {
    /// Every function.
    pub fn all() -> &'static [Self] {
        FUNCTIONS
    }

    /// The function that has this name or alias.
    pub fn named(name: &str) -> Option<&'static Self> {
        FUNCTIONS.iter().find(|function| function.names.contains(&name))
    }

    /// Its name in the Python array API standard, if that has it.
    pub fn name(&self) -> &'static str {
        self.names[0]
    }

    /// Its other names in NumPy and SciPy.
    pub fn aliases(&self) -> &'static [&'static str] {
        &self.names[1..]
    }

    /// The names by which [`Function::doc`] refers to its arguments. The first is `x`.
    pub fn parameters(&self) -> &'static [&'static str] {
        self.parameters
    }

    /// What it computes, in a sentence or two.
    pub fn doc(&self) -> &'static str {
        self.doc.trim_start()
    }

    /// The function of `arguments`. If there are too few or too many, evaluating it is an error.
    #[inline]
    pub fn call(&self, arguments: impl IntoIterator<Item = Expr>) -> Expr {
        (self.build)(&mut arguments.into_iter())
            .unwrap_or_else(|| Expr::invalid(invalid!("`{}` takes {}", self.name(), self.parameters.join(" and "))))
    }
}

impl fmt::Debug for Function {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}({})", self.name(), self.parameters.join(", "))
    }
}

/// A line has the method's name, its arguments after the first, the function's names, and its body. The body is one [`Op`], or
/// a closure of the first argument. The functions after `@without_methods` are operators in Rust, or needless there.
macro_rules! functions {
    (@body $first:expr, [$($argument:ident)*] $Op:ident) => { Expr::apply(Op::$Op, [$first, $($argument),*]) };
    (@body $first:expr, [$($argument:ident)*] (|$x:ident| $value:expr)) => {{
        let $x: Expr = $first;
        $value
    }};
    (@entry [$($doc:literal)*] [$($argument:ident)*] $names:tt $body:tt) => {
        Function {
            names: &$names,
            parameters: &["x", $(stringify!($argument)),*],
            doc: concat!($($doc),*),
            build: |arguments| {
                let first = arguments.next()?;
                $(let $argument = arguments.next()?;)*
                arguments.next().is_none().then(|| functions!(@body first, [$($argument)*] $body))
            },
        }
    };
    (
        $($(#[doc = $doc:literal])* $method:ident($($argument:ident),*) $names:tt = $body:tt;)*
        @without_methods
        $($(#[doc = $other_doc:literal])* ($($other_argument:ident),*) $other_names:tt = $other_body:tt;)*
    ) => {
        static FUNCTIONS: &[Function] = &[
            $(functions!(@entry [$($doc)*] [$($argument)*] $names $body),)*
            $(functions!(@entry [$($other_doc)*] [$($other_argument)*] $other_names $other_body),)*
        ];

        impl Expr {$(
            $(#[doc = $doc])*
            pub fn $method(self, $($argument: impl Into<Expr>),*) -> Self {
                $(let $argument: Expr = $argument.into();)*
                functions!(@body self, [$($argument)*] $body)
            }
        )*}

        /// Each of these gives an [`Expr`], and runs nothing.
        impl Tensor {$(
            $(#[doc = $doc])*
            pub fn $method(&self, $($argument: impl Into<Expr>),*) -> Expr {
                Expr::from(self).$method($($argument),*)
            }
        )*}
    };
}

functions! {
    /// The absolute value. The lowest value of a signed integer stays as it is.
    abs() ["abs", "absolute"] = Abs;
    /// The absolute value of a real number, as a float.
    fabs() ["fabs"] = (|x| x.real_float("fabs").abs());
    /// −1, 0, 1 or NaN. For a complex number it is x / |x|.
    sign() ["sign"] = Sign;
    /// The square root, correctly rounded for a real x.
    sqrt() ["sqrt"] = Sqrt;
    /// The cube root of a real number, within 1 ulp.
    cbrt() ["cbrt"] = (|x| x.real_float("cbrt").in_working_precision(Expr::cube_root));
    /// 1 / x. An integer gives an integer, without the fraction, and 0 for 0.
    reciprocal() ["reciprocal"] = (|x| x.inverse());
    /// eˣ, within 1 ulp for a real x.
    exp() ["exp"] = Exp;
    /// 2ˣ, within 2 ulp for a real x, and exact for a whole one.
    exp2() ["exp2"] = (|x| Expr::apply(Op::Pow, [2.0.into(), x.inexact()]));
    /// eˣ − 1, accurate also near zero.
    expm1() ["expm1"] = Expm1;
    /// The natural logarithm.
    log() ["log"] = Log;
    /// ln(1 + x), accurate also near zero.
    log1p() ["log1p"] = Log1p;
    /// The logarithm to base 2.
    log2() ["log2"] = Log2;
    /// The logarithm to base 10.
    log10() ["log10"] = Log10;
    /// The sine of x radians.
    sin() ["sin"] = Sin;
    /// The cosine of x radians.
    cos() ["cos"] = Cos;
    /// The tangent of x radians.
    tan() ["tan"] = Tan;
    /// sin(πx) / (πx), which is 1 at 0. The product πx is rounded, as in NumPy.
    sinc() ["sinc"] = (|x| x.cardinal_sine());
    /// x degrees in radians.
    deg2rad() ["deg2rad", "radians"] = (|x| x.real_float("deg2rad").in_working_precision(|x| x * (PI / 180.0)));
    /// x radians in degrees.
    rad2deg() ["rad2deg", "degrees"] = (|x| x.real_float("rad2deg").in_working_precision(|x| x * (180.0 / PI)));
    /// The inverse sine.
    asin() ["asin", "arcsin"] = Asin;
    /// The inverse cosine.
    acos() ["acos", "arccos"] = Acos;
    /// The inverse tangent.
    atan() ["atan", "arctan"] = Atan;
    /// The hyperbolic sine.
    sinh() ["sinh"] = Sinh;
    /// The hyperbolic cosine.
    cosh() ["cosh"] = Cosh;
    /// The hyperbolic tangent.
    tanh() ["tanh"] = Tanh;
    /// The inverse hyperbolic sine.
    asinh() ["asinh", "arcsinh"] = Asinh;
    /// The inverse hyperbolic cosine.
    acosh() ["acosh", "arccosh"] = Acosh;
    /// The inverse hyperbolic tangent.
    atanh() ["atanh", "arctanh"] = Atanh;
    /// The error function.
    erf() ["erf"] = Erf;
    /// 1 / (1 + e⁻ˣ).
    sigmoid() ["sigmoid", "expit"] = Sigmoid;
    /// ln(1 + eˣ).
    softplus() ["softplus"] = Softplus;
    /// The larger of x and 0. NaN stays NaN.
    relu() ["relu"] = (|x| x.maximum(0));
    /// Rounds down.
    floor() ["floor"] = (|x| x.rounded(Op::Floor));
    /// Rounds up.
    ceil() ["ceil"] = (|x| x.rounded(Op::Ceil));
    /// Rounds towards zero.
    trunc() ["trunc"] = (|x| x.rounded(Op::Trunc));
    /// Rounds to the nearest integer, or to the even one of two.
    round() ["round"] = (|x| x.rounded(Op::Rint));
    /// Whether x is NaN.
    is_nan() ["isnan"] = (|x| x.clone().not_equal(x));
    /// Whether x is an infinity.
    is_inf() ["isinf"] = (|x| x.test_parts(|x| x.abs().equal(f64::INFINITY), Op::BitOr));
    /// Whether x is neither NaN nor an infinity.
    is_finite() ["isfinite"] = (|x| x.test_parts(|x| x.abs().less(f64::INFINITY), Op::BitAnd));
    /// Whether x has its sign bit set, as −0 has.
    signbit() ["signbit"] = (|x| x.has_sign_bit());
    /// The real part.
    real() ["real"] = (|x| if x.dtype().is_complex() { Expr::apply(Op::Real, [x]) } else { x });
    /// The imaginary part, which is 0 for a real number.
    imag() ["imag"] = (|x| if x.dtype().is_complex() { Expr::apply(Op::Imag, [x]) } else { x.zeroed() });
    /// The complex conjugate.
    conj() ["conj", "conjugate"] = (|x| if x.dtype().is_complex() { x.clone().real().complex(-x.imag()) } else { x });
    /// The angle of a complex number, from −π to π.
    angle() ["angle"] = (|x| x.clone().imag().atan2(x.real()));

    /// x to the power of `exponent`. Between integers, a negative exponent is an error if it is a plain number, and
    /// otherwise gives the result without its fraction.
    pow(exponent) ["pow", "power"] = (|x| x.power(exponent));
    /// x to the power of `exponent`, in double precision whatever their dtypes are.
    float_power(exponent) ["float_power"] = (|x| x.double_precision().power(exponent));
    /// x · 2^`exponent`, correctly rounded. The exponent is an integer.
    ldexp(exponent) ["ldexp"] = (|x| x.real_float("ldexp").scaled(exponent));
    /// The angle of the point (`other`, x), from −π to π.
    atan2(other) ["atan2", "arctan2"] = Atan2;
    /// √(x² + `other`²), with no overflow on the way.
    hypot(other) ["hypot"] = Hypot;
    /// The remainder with the sign of x, where `%` gives that of the divisor. An integer divisor of 0 gives 0.
    fmod(divisor) ["fmod"] = Fmod;
    /// The quotient rounded down, as Python's `//`. An integer divisor of 0 gives 0.
    floor_div(divisor) ["floor_divide"] = FloorDiv;
    /// ln(eˣ + e^`other`), with no overflow on the way.
    logaddexp(other) ["logaddexp"] = Logaddexp;
    /// log₂(2ˣ + 2^`other`), with no overflow on the way.
    logaddexp2(other) ["logaddexp2"] = (|x| x.binary_log_of_sum(other));
    /// 0 where x is negative, 1 where it is positive, and `at_zero` where it is 0. NaN stays NaN.
    heaviside(at_zero) ["heaviside"] = (|x| x.step(at_zero));
    /// The magnitude of x with the sign of `other`.
    copysign(other) ["copysign"] = Copysign;
    /// The float next to x in the direction of `other`.
    nextafter(other) ["nextafter"] = Nextafter;
    /// The complex number whose real part is x, and whose imaginary part is `imaginary`.
    complex(imaginary) ["complex"] = Complex;
    /// The smaller of the two, or NaN if either is.
    minimum(other) ["minimum"] = Minimum;
    /// The larger of the two, or NaN if either is.
    maximum(other) ["maximum"] = Maximum;
    /// The smaller of the two. If one is NaN, it is the other.
    fmin(other) ["fmin"] = (|x| x.ignoring_nan(Op::Minimum, other));
    /// The larger of the two. If one is NaN, it is the other.
    fmax(other) ["fmax"] = (|x| x.ignoring_nan(Op::Maximum, other));
    /// x, or the bound that it is past. A plain integer outside the dtype's range is no bound.
    clip(low, high) ["clip"] = (|x| x.bounded(Op::Maximum, low).bounded(Op::Minimum, high));

    /// `x == other`.
    equal(other) ["equal"] = Equal;
    /// `x != other`.
    not_equal(other) ["not_equal"] = NotEqual;
    /// `x < other`.
    less(other) ["less"] = Less;
    /// `x <= other`.
    less_equal(other) ["less_equal"] = LessEqual;
    /// `x > other`.
    greater(other) ["greater"] = Greater;
    /// `x >= other`.
    greater_equal(other) ["greater_equal"] = GreaterEqual;
    /// Whether x is zero.
    logical_not() ["logical_not"] = (|x| x.equal(false));
    /// Whether neither is zero.
    logical_and(other) ["logical_and"] = (|x| x.cast(DType::Bool) & other.cast(DType::Bool));
    /// Whether either is not zero.
    logical_or(other) ["logical_or"] = (|x| x.cast(DType::Bool) | other.cast(DType::Bool));
    /// Whether exactly one is zero.
    logical_xor(other) ["logical_xor"] = (|x| x.cast(DType::Bool) ^ other.cast(DType::Bool));
    /// `then` where x is not zero, and `otherwise` elsewhere: NumPy's `where(x, then, otherwise)`.
    where_(then, otherwise) ["where"] = (|x| Expr::apply(Op::Where, [then, otherwise, x.cast(DType::Bool)]));

    @without_methods
    /// −x.
    () ["negative"] = Neg;
    /// x itself.
    () ["positive"] = (|x| x);
    /// x · x. Bools give 8-bit integers.
    () ["square"] = (|x| x.squared());
    /// As `round`, but that integers and bools give floats.
    () ["rint"] = Rint;
    /// `~x`: the bits inverted, or a bool negated.
    () ["bitwise_invert", "invert", "bitwise_not"] = (|x| x.inverted());
    /// `x + other`.
    (other) ["add"] = Add;
    /// `x - other`.
    (other) ["subtract"] = Sub;
    /// `x * other`.
    (other) ["multiply"] = Mul;
    /// `x / other`. Integers give floats.
    (other) ["divide", "true_divide"] = Div;
    /// `x % divisor`, with the sign of the divisor. An integer divisor of 0 gives 0.
    (divisor) ["remainder", "mod"] = Rem;
    /// `x & other`.
    (other) ["bitwise_and"] = BitAnd;
    /// `x | other`.
    (other) ["bitwise_or"] = BitOr;
    /// `x ^ other`.
    (other) ["bitwise_xor"] = BitXor;
    /// `x << count`.
    (count) ["bitwise_left_shift", "left_shift"] = Shl;
    /// `x >> count`.
    (count) ["bitwise_right_shift", "right_shift"] = Shr;
}
