//! Python's operators and attributes on values.

use ironwarp::{DType, Device, Expr};

use super::functions::matmul;
use super::value::Value;
use crate::cli::Result;

pub fn unary(sign: &str, operand: &Value, device: &Device) -> Result<Value> {
    match sign {
        "-" if plain_integer(operand).is_some() => binary("-", &0i64.into(), operand, device),
        "-" => Ok((-operand.expr(device)?).into()),
        "~" => Ok((!operand.expr(device)?).into()),
        _ => Ok(operand.expr(device)?.into()),
    }
}

fn plain_integer(value: &Value) -> Option<i64> {
    value.plain().filter(|number| matches!(number.dtype(), DType::I64 | DType::Bool))?.as_integer()
}

/// Refuses what Python, whose integers have no bounds, would not compute as the library does.
fn check_integers(operator: &str, a: i64, b: i64) -> Result {
    let exact = match operator {
        "//" | "%" if b == 0 => return Err("integer division by zero".into()),
        "<<" | ">>" if b < 0 => return Err("the shift is negative".into()),
        "+" => a.checked_add(b),
        "-" => a.checked_sub(b),
        "*" => a.checked_mul(b),
        "//" => a.checked_div(b),
        "**" => a.checked_pow(b.clamp(0, 64) as u32),
        "<<" => (i128::from(a) << b.min(64)).try_into().ok(),
        _ => return Ok(()),
    };
    let cure = || format!("{a} {operator} {b} is not a 64-bit integer; make an operand a float, such as {a}.0");
    Ok(exact.map(drop).ok_or_else(cure)?)
}

pub fn binary(operator: &str, a: &Value, b: &Value, device: &Device) -> Result<Value> {
    let is_pythons = |value: &Value| value.items().is_some() || value.plain().is_some();
    if is_pythons(a) && is_pythons(b) && a.items().or(b.items()).is_some() {
        return Err(format!("`{operator}` is not for tuples and lists; make one an `array(…)`").into());
    }
    if let Some((a, b)) = plain_integer(a).zip(plain_integer(b)) {
        check_integers(operator, a, b)?;
    }
    let apply: fn(Expr, Expr) -> Expr = match operator {
        "+" => |a, b| a + b,
        "-" => |a, b| a - b,
        "*" => |a, b| a * b,
        "/" => |a, b| a / b,
        "%" => |a, b| a % b,
        "&" => |a, b| a & b,
        "|" => |a, b| a | b,
        "^" => |a, b| a ^ b,
        "<<" => |a, b| a << b,
        ">>" => |a, b| a >> b,
        "//" => Expr::floor_div,
        "**" => Expr::pow,
        "==" => Expr::equal,
        "!=" => Expr::not_equal,
        "<" => Expr::less,
        "<=" => Expr::less_equal,
        ">" => Expr::greater,
        ">=" => Expr::greater_equal,
        _ => return matmul(&a.tensor(device)?, &b.tensor(device)?).map(Value::from),
    };
    Ok(apply(a.expr(device)?, b.expr(device)?).into())
}

pub fn attribute(value: &Value, name: &str, device: &Device) -> Result<Value> {
    let shape = || -> Result<_> { Ok(value.expr(device)?.shape()?) };
    Ok(match name {
        "T" => value.tensor(device)?.t().into(),
        "mT" => match value.tensor(device)? {
            x if x.ndim() < 2 => return Err(format!("`.mT` needs two axes, not shape {:?}", x.shape()).into()),
            x => x.transpose(x.ndim() - 2, x.ndim() - 1)?.into(),
        },
        "shape" => Value::Tuple(shape()?.into_iter().map(Value::from).collect()),
        "ndim" => shape()?.len().into(),
        "size" => {
            let size = shape()?.into_iter().rev().try_fold(1i64, |size, len| size.checked_mul(len as i64));
            size.ok_or("the size is not a 64-bit integer")?.into()
        }
        "dtype" => Value::DType(value.expr(device)?.dtype()),
        _ => return Err(format!("there is no attribute `{name}`: they are T, mT, shape, ndim, size and dtype").into()),
    })
}
