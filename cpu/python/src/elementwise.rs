//! The functions of each element, by the array API's names. A call of one runs no Python code.

use std::convert::identity;
use std::ops::{Add, BitAnd, BitOr, BitXor, Div, Mul, Neg, Not, Rem, Shl, Shr, Sub};

use ironwarp::Expr;
use pyo3::prelude::*;
use pyo3::types::PyTuple;

use crate::array::{Array, binary, unary};

/// Stored pickles hold a function as `partial(unary, "exp")` or `partial(binary, "add")`, and this serves as both.
#[pyfunction]
#[pyo3(name = "unary", pass_module, signature = (name, /, *operands))]
fn by_name<'py>(
    module: &Bound<'py, PyModule>,
    name: &str,
    operands: &Bound<'py, PyTuple>,
) -> PyResult<Bound<'py, PyAny>> {
    module.call_method1(name, operands)
}

macro_rules! functions {
    ($($one:ident = $unary:expr, $of_one:literal;)* @two $($two:ident = $binary:expr, $of_two:literal;)*) => {
        $(
            #[doc = $of_one]
            #[pyfunction]
            #[pyo3(signature = (x, /))]
            fn $one(x: &Bound<PyAny>) -> PyResult<Array> {
                unary($unary, x)
            }
        )*
        $(
            #[doc = $of_two]
            #[pyfunction]
            #[pyo3(signature = (x1, x2, /))]
            fn $two(x1: &Bound<PyAny>, x2: &Bound<PyAny>) -> PyResult<Array> {
                binary($binary, x1, x2)
            }
        )*

        pub fn add_to(module: &Bound<PyModule>) -> PyResult<()> {
            $(module.add_function(wrap_pyfunction!($one, module)?)?;)*
            $(module.add_function(wrap_pyfunction!($two, module)?)?;)*
            let by_name = wrap_pyfunction!(by_name, module)?;
            module.add("unary", &by_name).and_then(|()| module.add("binary", &by_name))
        }
    };
}

functions! {
    abs = Expr::abs, "The absolute value.";
    negative = Neg::neg, "-x.";
    positive = identity, "A copy of x.";
    sign = Expr::sign, "-1, 0, 1 or NaN.";
    square = |x| x.pow(2), "x * x.";
    sqrt = Expr::sqrt, "The square root, correctly rounded.";
    exp = Expr::exp, "e to the x, within 1 ulp.";
    expm1 = Expr::expm1, "exp(x) - 1, accurate also near zero.";
    log = Expr::log, "The natural logarithm.";
    log1p = Expr::log1p, "log(1 + x), accurate also near zero.";
    log2 = Expr::log2, "The logarithm to base 2.";
    log10 = Expr::log10, "The logarithm to base 10.";
    sin = Expr::sin, "The sine of x radians.";
    cos = Expr::cos, "The cosine of x radians.";
    tan = Expr::tan, "The tangent of x radians.";
    asin = Expr::asin, "The inverse sine.";
    acos = Expr::acos, "The inverse cosine.";
    atan = Expr::atan, "The inverse tangent.";
    sinh = Expr::sinh, "The hyperbolic sine.";
    cosh = Expr::cosh, "The hyperbolic cosine.";
    tanh = Expr::tanh, "The hyperbolic tangent.";
    erf = Expr::erf, "The error function.";
    sigmoid = Expr::sigmoid, "1 / (1 + exp(-x)).";
    softplus = Expr::softplus, "log(1 + exp(x)).";
    relu = Expr::relu, "maximum(x, 0).";
    floor = Expr::floor, "The largest integer that is not above x.";
    ceil = Expr::ceil, "The smallest integer that is not below x.";
    trunc = Expr::trunc, "x without its fraction.";
    round = Expr::round, "The nearest integer, or the even one of two.";
    isnan = Expr::is_nan, "Whether x is NaN.";
    isinf = Expr::is_inf, "Whether x is infinite.";
    isfinite = Expr::is_finite, "Whether x is neither infinite nor NaN.";
    logical_not = Expr::logical_not, "Whether x is zero.";
    bitwise_invert = Not::not, "~x.";

    @two
    add = Add::add, "x1 + x2.";
    subtract = Sub::sub, "x1 - x2.";
    multiply = Mul::mul, "x1 * x2.";
    divide = Div::div, "x1 / x2, as floats.";
    floor_divide = Expr::floor_div, "x1 // x2.";
    remainder = Rem::rem, "x1 % x2, with the sign of x2.";
    fmod = Expr::fmod, "The remainder with the sign of x1.";
    pow = Expr::pow, "x1 ** x2.";
    atan2 = Expr::atan2, "The angle of the point (x2, x1).";
    hypot = Expr::hypot, "sqrt(x1 ** 2 + x2 ** 2), without overflow on the way.";
    logaddexp = Expr::logaddexp, "log(exp(x1) + exp(x2)).";
    copysign = Expr::copysign, "The magnitude of x1 with the sign of x2.";
    minimum = Expr::minimum, "The smaller one, or NaN if one is.";
    maximum = Expr::maximum, "The larger one, or NaN if one is.";
    equal = Expr::equal, "x1 == x2.";
    not_equal = Expr::not_equal, "x1 != x2.";
    less = Expr::less, "x1 < x2.";
    less_equal = Expr::less_equal, "x1 <= x2.";
    greater = Expr::greater, "x1 > x2.";
    greater_equal = Expr::greater_equal, "x1 >= x2.";
    logical_and = Expr::logical_and, "Whether neither is zero.";
    logical_or = Expr::logical_or, "Whether not both are zero.";
    logical_xor = Expr::logical_xor, "Whether exactly one is zero.";
    bitwise_and = BitAnd::bitand, "x1 & x2.";
    bitwise_or = BitOr::bitor, "x1 | x2.";
    bitwise_xor = BitXor::bitxor, "x1 ^ x2.";
    bitwise_left_shift = Shl::shl, "x1 << x2.";
    bitwise_right_shift = Shr::shr, "x1 >> x2.";
}
