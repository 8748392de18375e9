//! The functions that join an expression.

use ironwarp::{DType, Device, Expr};

use super::{Body, Call, Function, Value, lazy};
use crate::cli::Result;

const fn unary(names: &'static str, apply: fn(Expr) -> Expr) -> Function {
    Function { names, signature: "x", body: Body::Unary(apply) }
}

const fn binary(names: &'static str, apply: fn(Expr, Expr) -> Expr) -> Function {
    Function { names, signature: "x1, x2", body: Body::Binary(apply) }
}

pub const FUNCTIONS: &[Function] = &[
    unary("abs absolute", Expr::abs),
    unary("fabs", |x| floats(x).abs()),
    unary("negative", |x| -x),
    unary("sign", Expr::sign),
    unary("square", |x| if x.dtype() == DType::Bool { x.cast(DType::I8) } else { &x * &x }),
    unary("sqrt", Expr::sqrt),
    unary("exp", Expr::exp),
    unary("expm1", Expr::expm1),
    unary("log", Expr::log),
    unary("log1p", Expr::log1p),
    unary("log2", Expr::log2),
    unary("log10", Expr::log10),
    unary("sin", Expr::sin),
    unary("cos", Expr::cos),
    unary("tan", Expr::tan),
    unary("arcsin asin", Expr::asin),
    unary("arccos acos", Expr::acos),
    unary("arctan atan", Expr::atan),
    unary("sinh", Expr::sinh),
    unary("cosh", Expr::cosh),
    unary("tanh", Expr::tanh),
    unary("erf", Expr::erf),
    unary("sigmoid expit", Expr::sigmoid),
    unary("softplus", Expr::softplus),
    unary("relu", Expr::relu),
    unary("floor", Expr::floor),
    unary("ceil", Expr::ceil),
    unary("trunc", Expr::trunc),
    unary("rint", |x| floats(x).round()),
    lazy("round around", "a, decimals=0", round),
    unary("isnan", Expr::is_nan),
    unary("isinf", Expr::is_inf),
    unary("isfinite", Expr::is_finite),
    unary("logical_not", Expr::logical_not),
    unary("invert bitwise_not", |x| !x),
    binary("add", |a, b| a + b),
    binary("subtract", |a, b| a - b),
    binary("multiply", |a, b| a * b),
    binary("divide true_divide", |a, b| a / b),
    binary("floor_divide", Expr::floor_div),
    binary("remainder mod", |a, b| a % b),
    binary("fmod", Expr::fmod),
    binary("power pow", Expr::pow),
    binary("arctan2 atan2", Expr::atan2),
    binary("hypot", Expr::hypot),
    binary("logaddexp", Expr::logaddexp),
    binary("copysign", Expr::copysign),
    binary("minimum", Expr::minimum),
    binary("maximum", Expr::maximum),
    binary("equal", Expr::equal),
    binary("not_equal", Expr::not_equal),
    binary("less", Expr::less),
    binary("less_equal", Expr::less_equal),
    binary("greater", Expr::greater),
    binary("greater_equal", Expr::greater_equal),
    binary("logical_and", Expr::logical_and),
    binary("logical_or", Expr::logical_or),
    binary("logical_xor", Expr::logical_xor),
    binary("bitwise_and", |a, b| a & b),
    binary("bitwise_or", |a, b| a | b),
    binary("bitwise_xor", |a, b| a ^ b),
    binary("left_shift", |a, b| a << b),
    binary("right_shift", |a, b| a >> b),
    lazy("where", "condition, x, y", |call| {
        Ok(call.expr("condition")?.where_(call.expr("x")?, call.expr("y")?).into())
    }),
    lazy("clip", "a, a_min=None, a_max=None, *, min=None, max=None", clip),
    lazy("astype", "x, dtype", |call| Ok(call.expr("x")?.cast(call.get("dtype", Value::dtype)?).into())),
];

/// In the dtype that the functions of floats take it to.
fn floats(x: Expr) -> Expr {
    let dtype = x.clone().sqrt().dtype();
    if x.dtype() == dtype { x } else { x.cast(dtype) }
}

/// A cast that refuses, as NumPy does, integers that were written out and do not fit.
pub fn converted(value: &Value, dtype: DType, device: &Device) -> Result<Value> {
    let expr = value.expr(device)?;
    let is_written = value.plain().is_some() || value.items().is_some();
    if is_written && expr.dtype() == DType::I64 && dtype != DType::Bool && !dtype.is_float() {
        let all = value.tensor(device)?;
        let lost = all.cast(dtype).not_equal(&all).eval()?.to_vec::<bool>()?;
        if let Some(place) = lost.iter().position(|&lost| lost) {
            return Err(format!("{} is out of range for {dtype}", all.to_vec::<i64>()?[place]).into());
        }
    }
    Ok(expr.cast(dtype).into())
}

fn round(call: &Call) -> Result<Value> {
    let (x, decimals) = (call.expr("a")?, call.get("decimals", Value::integer)?);
    let (dtype, scale) = (x.dtype(), Expr::from(10.0).pow(decimals.saturating_abs()));
    Ok(Value::from(match decimals {
        ..=-1 if dtype.is_float() => (x / &scale).round() * scale,
        ..=-1 => ((x / &scale).round() * scale).cast(dtype),
        1.. if dtype.is_float() => (x * &scale).round() / scale,
        _ => x.round(),
    }))
}

fn clip(call: &Call) -> Result<Value> {
    let bound = |old: &str, new: &str| -> Result<Option<Expr>> {
        let [first, second] = [old, new].map(|name| call.optional(name, |value| value.expr(call.device)));
        match (first?, second?) {
            (Some(_), Some(_)) => Err(format!("`{old}` and `{new}` are the same bound").into()),
            (first, second) => Ok(first.or(second)),
        }
    };
    // A missing bound is one that nothing is past, and that leaves the dtype as it is.
    let (x, low, high) = (call.expr("a")?, bound("a_min", "min")?, bound("a_max", "max")?);
    Ok(Value::from(match (low, high) {
        (Some(low), Some(high)) => x.clip(low, high),
        (None, None) => x,
        (low, high) if x.dtype() != DType::Bool && !x.dtype().is_float() && is_integer(low.iter().chain(&high)) => {
            x.clip(low.unwrap_or(i64::MIN.into()), high.unwrap_or(i64::MAX.into()))
        }
        (Some(low), None) => x.maximum(low),
        (None, Some(high)) => x.minimum(high),
    }))
}

fn is_integer<'a>(mut bounds: impl Iterator<Item = &'a Expr>) -> bool {
    bounds.all(|bound| !bound.dtype().is_float())
}
