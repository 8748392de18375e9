//! Expressions, and the operators that build them.

use std::sync::Arc;
use std::{fmt, ops};

use ironwarp_gpu::kernels::elementwise::Op;

use super::Tensor;
use crate::DType;
use crate::plan::elementwise::piece;

/// Elementwise work that has not run yet. Operators on tensors build one, and cannot fail; [`Expr::eval`] and
/// [`Tensor::assign`] check it and run it as one kernel.
///
/// Operands broadcast. Mixed dtypes give the wider one, and f16 with bf16 gives f32. A plain number takes the dtype of
/// what it meets. Every operation rounds to its dtype, so the result is that of running them one by one.
#[derive(Clone)]
#[must_use = "an expression does nothing until it is evaluated"]
pub struct Expr(pub(super) Arc<Node>);

pub(super) struct Node {
    pub kind: Kind,
    /// `None` for a plain number.
    pub dtype: Option<DType>,
    /// The nodes in it, counting those that are used twice twice.
    pub weight: u32,
    /// The most axes that any of its tensors has.
    pub rank: u32,
}

pub(super) enum Kind {
    Tensor(Tensor),
    Number(f64),
    /// An operation on one value has no second argument.
    Apply(Op, Expr, Option<Expr>),
}

fn promoted(a: Option<DType>, b: Option<DType>) -> Option<DType> {
    let (Some(a), Some(b)) = (a, b) else { return a.or(b) };
    Some(if a != b && a.size() == b.size() { DType::F32 } else { std::cmp::max_by_key(a, b, |dtype| dtype.size()) })
}

/// Runs one formula on the host.
fn compute(op: Op, dtype: DType, arguments: &[u64]) -> u64 {
    let mut result = [0];
    // SAFETY: a formula touches no memory.
    unsafe { (piece(op, dtype).run)(arguments, &mut result) };
    result[0]
}

/// The bits of the nearest value of `dtype`.
pub(super) fn rounded(number: f64, dtype: DType) -> u64 {
    compute(Op::Cast(dtype), DType::F64, &[number.to_bits()])
}

impl Node {
    /// The dtype that an operation's arguments are brought to.
    pub fn argument_dtype(a: &Expr, b: Option<&Expr>) -> Option<DType> {
        promoted(a.0.dtype, b.and_then(|b| b.0.dtype))
    }
}

impl Expr {
    fn number(value: f64, dtype: Option<DType>) -> Self {
        Self(Arc::new(Node { kind: Kind::Number(value), dtype, weight: 1, rank: 0 }))
    }

    pub(super) fn apply(op: Op, a: Self, b: Option<Self>) -> Self {
        let arguments = Node::argument_dtype(&a, b.as_ref());
        let dtype = if let Op::Cast(dtype) = op { Some(dtype) } else { arguments };
        let (first, second) = (&*a.0, &*b.as_ref().unwrap_or(&a).0);
        if let (&Kind::Number(x), &Kind::Number(y)) = (&first.kind, &second.kind) {
            let [from, to] = [arguments, dtype].map(|dtype| dtype.unwrap_or(DType::F64));
            let result = compute(op, from, &[rounded(x, from), rounded(y, from)]);
            return Self::number(f64::from_bits(compute(Op::Cast(DType::F64), to, &[result])), dtype);
        }
        let weight = first.weight.saturating_add(if b.is_some() { second.weight } else { 0 }).saturating_add(1);
        let rank = first.rank.max(second.rank);
        Self(Arc::new(Node { kind: Kind::Apply(op, a, b), dtype, weight, rank }))
    }

    /// eˣ, within 1 ulp.
    pub fn exp(self) -> Self {
        Self::apply(Op::Exp, self, None)
    }

    /// The nearest values of `dtype`, ties to even.
    pub fn cast(self, dtype: DType) -> Self {
        if self.0.dtype == Some(dtype) { self } else { Self::apply(Op::Cast(dtype), self, None) }
    }

    /// The dtype of the result: f64 for a plain number.
    pub fn dtype(&self) -> DType {
        self.0.dtype.unwrap_or(DType::F64)
    }

    /// Its value, if the expression has no tensor in it.
    pub fn as_number(&self) -> Option<f64> {
        if let Kind::Number(value) = self.0.kind { Some(value) } else { None }
    }
}

impl Tensor {
    /// The expression eˣ.
    pub fn exp(&self) -> Expr {
        Expr::from(self).exp()
    }

    /// The expression that converts to `dtype`. [`Tensor::to_dtype`] converts at once.
    pub fn cast(&self, dtype: DType) -> Expr {
        Expr::from(self).cast(dtype)
    }
}

/// A loop can build a chain of any length, so it is taken apart without recursion.
impl Drop for Node {
    fn drop(&mut self) {
        let detach = |node: &mut Self, pending: &mut Vec<Expr>| {
            if node.weight > 64
                && let Kind::Apply(_, a, b) = std::mem::replace(&mut node.kind, Kind::Number(0.0))
            {
                pending.extend([Some(a), b].into_iter().flatten());
            }
        };
        let mut pending = Vec::new();
        detach(self, &mut pending);
        while let Some(expr) = pending.pop() {
            if let Some(mut node) = Arc::into_inner(expr.0) {
                detach(&mut node, &mut pending);
            }
        }
    }
}

/// As it would be written in Python, with each tensor as its dtype and shape: `exp(f32[2, 3]) * 0.5`.
impl fmt::Display for Expr {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let operand = |f: &mut fmt::Formatter<'_>, expr: &Self| match expr.0.kind {
            Kind::Apply(_, _, Some(_)) => write!(f, "({expr})"),
            _ => write!(f, "{expr}"),
        };
        match &self.0.kind {
            _ if self.0.weight > 256 => write!(f, "<an expression of {} terms>", self.0.weight),
            Kind::Tensor(tensor) => write!(f, "{}{:?}", tensor.dtype(), tensor.shape()),
            Kind::Number(value) => write!(f, "{value:?}"),
            Kind::Apply(Op::Cast(dtype), a, _) => write!(f, "{dtype}({a})"),
            Kind::Apply(Op::Neg, a, _) => f.write_str("-").and_then(|()| operand(f, a)),
            Kind::Apply(op, a, None) => write!(f, "{}({a})", format!("{op:?}").to_lowercase()),
            Kind::Apply(op, a, Some(b)) => {
                operand(f, a)?;
                f.write_str(match op {
                    Op::Add => " + ",
                    Op::Sub => " - ",
                    Op::Mul => " * ",
                    _ => " / ",
                })?;
                operand(f, b)
            }
        }
    }
}

impl fmt::Debug for Expr {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}

impl From<Tensor> for Expr {
    fn from(tensor: Tensor) -> Self {
        let (dtype, rank) = (Some(tensor.dtype()), tensor.ndim() as u32);
        Self(Arc::new(Node { kind: Kind::Tensor(tensor), dtype, weight: 1, rank }))
    }
}

impl From<&Tensor> for Expr {
    fn from(tensor: &Tensor) -> Self {
        tensor.clone().into()
    }
}

impl From<&Expr> for Expr {
    fn from(expr: &Expr) -> Self {
        expr.clone()
    }
}

impl From<f64> for Expr {
    fn from(value: f64) -> Self {
        Self::number(value, None)
    }
}

impl From<f32> for Expr {
    fn from(value: f32) -> Self {
        Self::number(value.into(), None)
    }
}

macro_rules! operators {
    ($($Operand:ty),*) => {$(
        operators!(@binary $Operand: Add add, Sub sub, Mul mul, Div div);

        impl ops::Neg for $Operand {
            type Output = Expr;

            fn neg(self) -> Expr {
                Expr::apply(Op::Neg, self.into(), None)
            }
        }
    )*};
    (@binary $Operand:ty: $($Op:ident $method:ident),*) => {$(
        impl<Other: Into<Expr>> ops::$Op<Other> for $Operand {
            type Output = Expr;

            fn $method(self, other: Other) -> Expr {
                Expr::apply(Op::$Op, self.into(), Some(other.into()))
            }
        }

        impl ops::$Op<$Operand> for f64 {
            type Output = Expr;

            fn $method(self, other: $Operand) -> Expr {
                Expr::apply(Op::$Op, self.into(), Some(other.into()))
            }
        }
    )*};
}

operators!(Tensor, &Tensor, Expr, &Expr);
