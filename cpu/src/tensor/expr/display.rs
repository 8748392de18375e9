//! An expression as text.

use std::fmt;

use ironwarp_gpu::kernels::elementwise::Op;

use super::{Expr, Kind};
use crate::DType;

fn symbol(op: Op) -> Option<&'static str> {
    Some(match op {
        Op::Add => "+",
        Op::Sub | Op::Neg => "-",
        Op::Mul => "*",
        Op::Div => "/",
        Op::FloorDiv => "//",
        Op::Rem => "%",
        Op::Pow => "**",
        Op::Equal => "==",
        Op::NotEqual => "!=",
        Op::Less => "<",
        Op::LessEqual => "<=",
        Op::Greater => ">",
        Op::GreaterEqual => ">=",
        Op::BitAnd => "&",
        Op::BitOr => "|",
        Op::BitXor => "^",
        Op::Not => "~",
        Op::Shl => "<<",
        Op::Shr => ">>",
        _ => return None,
    })
}

pub(super) fn name(op: Op) -> String {
    match op {
        Op::Cast(dtype) => dtype.to_string(),
        Op::Fetch(_) => "fetch".to_owned(),
        _ => symbol(op).map_or_else(|| format!("{op:?}").to_lowercase(), str::to_owned),
    }
}

/// What will run, as it would be written in Python, with each tensor as its dtype and shape: `exp(f32[2, 3]) * 0.5`.
impl fmt::Display for Expr {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        // Only `**` binds more tightly than a sign.
        let operand = |expr: &Self, outer: Op| match (expr.to_string(), &expr.0.kind) {
            (text, &Kind::Apply(op, ..)) if symbol(op).is_some() && op.arity() == 2 => format!("({text})"),
            (text, _) if outer == Op::Pow && text.starts_with(['-', '~']) => format!("({text})"),
            (text, _) => text,
        };
        match &self.0.kind {
            _ if self.0.weight > 256 => write!(f, "<an expression of {} terms>", self.0.weight),
            Kind::Tensor(tensor) => write!(f, "{}{:?}", tensor.dtype(), tensor.shape()),
            Kind::Address(tensor) => write!(f, "&{}{:?}", tensor.dtype(), tensor.shape()),
            Kind::Invalid(reason) => write!(f, "<{reason}>"),
            Kind::Number(bits) if self.dtype() == DType::Bool => {
                f.write_str(["False", "True"][usize::from(*bits != 0)])
            }
            Kind::Number(_) => match self.as_integer() {
                Some(integer) => write!(f, "{integer}"),
                None => write!(f, "{:?}", self.as_number().unwrap_or_default()),
            },
            &Kind::Apply(op, _, ref arguments) => match (symbol(op), &arguments[..]) {
                (Some(symbol), [a]) => write!(f, "{symbol}{}", operand(a, op)),
                (Some(symbol), [a, b]) => write!(f, "{} {symbol} {}", operand(a, op), operand(b, op)),
                (_, [a, b, condition]) => write!(f, "where({condition}, {a}, {b})"),
                (_, [a, b]) => write!(f, "{}({a}, {b})", name(op)),
                _ => write!(f, "{}({})", name(op), arguments[0]),
            },
        }
    }
}

impl fmt::Debug for Expr {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}
