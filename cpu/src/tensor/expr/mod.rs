//! Expressions: elementwise work that has not run yet.

mod display;
mod functions;
mod operators;
pub(super) mod promotion;

use std::sync::Arc;

use ironwarp_gpu::kernels::elementwise::Op;
use promotion::{Type, holds, wide};
use smallvec::SmallVec;

use super::Tensor;
use crate::DType;
use crate::plan::elementwise::piece;

/// Elementwise work that has not run yet. Operators and functions on tensors build one, and cannot fail;
/// [`Expr::eval`], [`Tensor::assign`] and the reductions check it and run it as one kernel.
///
/// Operands broadcast, and dtypes combine as in NumPy 2. A plain number takes the dtype of what it meets, unless it is a
/// float that meets integers or an integer that meets bools. Every operation rounds or wraps to its dtype, so the result
/// is that of running them one by one.
#[derive(Clone)]
#[must_use = "an expression does nothing until it is evaluated"]
pub struct Expr(pub(super) Arc<Node>);

pub(super) struct Node {
    pub kind: Kind,
    pub of: Type,
    /// The nodes in it, counting those that are used twice twice.
    pub weight: u32,
    /// The most axes that any of its tensors has.
    pub rank: u32,
}

pub(super) enum Kind {
    Tensor(Tensor),
    /// Where each of a tensor's elements lies.
    Address(Tensor),
    /// The bits of a value of the node's dtype.
    Number(u64),
    /// The arguments, but for a condition, are brought to the dtype.
    Apply(Op, DType, Arguments),
    /// Why it cannot run.
    Invalid(String),
}

pub(super) type Arguments = SmallVec<[Expr; 3]>;

/// Runs one formula on the host.
fn compute(op: Op, dtype: DType, arguments: &[u64]) -> u64 {
    let mut result = [0];
    // SAFETY: only a fetch touches memory, and its argument is never a number.
    unsafe { (piece(op, dtype).run)(arguments, &mut result) };
    result[0]
}

/// Casts the bits of a value.
pub(super) fn converted(bits: u64, from: DType, to: DType) -> u64 {
    if from == to { bits } else { compute(Op::Cast(to), from, &[bits]) }
}

/// The dtype that `op` is computed in, for `arguments` of a dtype.
pub(super) fn working_dtype(op: Op, arguments: DType) -> DType {
    if matches!(op, Op::Where | Op::Cast(_) | Op::Fetch(_)) { arguments } else { wide(arguments) }
}

impl Node {
    pub fn arguments(&self) -> &[Expr] {
        if let Kind::Apply(.., arguments) = &self.kind { arguments } else { &[] }
    }
}

impl Expr {
    fn leaf(kind: Kind, dtype: DType, weak: bool) -> Self {
        let rank = if let Kind::Tensor(tensor) | Kind::Address(tensor) = &kind { tensor.ndim() as u32 } else { 0 };
        Self(Arc::new(Node { kind, of: Type { dtype, weak }, weight: 1, rank }))
    }

    fn invalid(reason: String) -> Self {
        Self::leaf(Kind::Invalid(reason), DType::F64, false)
    }

    pub(super) fn addresses(tensor: Tensor) -> Self {
        Self::leaf(Kind::Address(tensor), DType::I64, false)
    }

    /// Its value, if it is a plain integer.
    fn as_plain_integer(&self) -> Option<i64> {
        match self.0.kind {
            Kind::Number(bits) if self.0.of == (Type { dtype: DType::I64, weak: true }) => Some(bits as i64),
            _ => None,
        }
    }

    /// Itself, unless it is a plain integer that `dtype` cannot hold.
    pub(super) fn fitting(self, dtype: DType) -> Self {
        match self.as_plain_integer() {
            Some(value) if !holds(dtype, value) => Self::invalid(format!("{value} is out of range for {dtype}")),
            _ => self,
        }
    }

    #[inline]
    pub(super) fn apply(op: Op, arguments: impl IntoIterator<Item = Self>) -> Self {
        let mut list = Arguments::new();
        arguments.into_iter().for_each(|argument| list.push(argument));
        Self::applied(op, list)
    }

    fn applied(op: Op, mut arguments: Arguments) -> Self {
        let operands = &arguments[..arguments.len().min(2)];
        let joined = operands[0].0.of.with(operands[operands.len() - 1].0.of);
        let too_large = |dtype| operands.iter().filter_map(Self::as_plain_integer).any(|value| !holds(dtype, value));
        let dtype = match joined.argument_of(op) {
            Err(why) => return Self::invalid(format!("`{}` is not for {}: {why}", display::name(op), joined.dtype)),
            Ok(dtype) if op.result(DType::I64) == DType::Bool && too_large(dtype) => DType::I64,
            Ok(dtype) => dtype,
        };
        for integer in arguments.iter_mut().filter(|argument| argument.as_plain_integer().is_some()) {
            *integer = integer.clone().fitting(dtype);
        }
        if let Some(invalid) = arguments.iter().find(|argument| matches!(argument.0.kind, Kind::Invalid(_))) {
            return invalid.clone();
        }
        let constant = arguments.iter().all(|argument| matches!(argument.0.kind, Kind::Number(_)));
        let of = Type { dtype: op.result(dtype), weak: joined.weak && constant && !matches!(op, Op::Cast(_)) };
        if constant {
            return Self::leaf(Kind::Number(folded(op, dtype, &arguments)), of.dtype, of.weak);
        }
        let weight = arguments.iter().fold(1u32, |weight, argument| weight.saturating_add(argument.0.weight));
        let rank = arguments.iter().fold(0, |rank, argument| rank.max(argument.0.rank));
        Self(Arc::new(Node { kind: Kind::Apply(op, dtype, arguments), of, weight, rank }))
    }

    /// The dtype of the result: bool, i64 or f64 for a plain number.
    pub fn dtype(&self) -> DType {
        self.0.of.dtype
    }

    /// Its value, if the expression has no tensor in it.
    pub fn as_number(&self) -> Option<f64> {
        let Kind::Number(bits) = self.0.kind else { return None };
        Some(f64::from_bits(converted(bits, self.dtype(), DType::F64)))
    }

    /// Its value, if the expression has no tensor in it and is an integer or a bool.
    pub fn as_integer(&self) -> Option<i64> {
        let Kind::Number(bits) = self.0.kind else { return None };
        (!self.dtype().is_float()).then(|| converted(bits, self.dtype(), DType::I64) as i64)
    }
}

/// The result of an operation on numbers, as a kernel would compute it.
fn folded(op: Op, dtype: DType, numbers: &[Expr]) -> u64 {
    let working = working_dtype(op, dtype);
    let inputs = numbers.iter().enumerate().map(|(index, number)| match number.0.kind {
        Kind::Number(bits) if index < 2 => converted(converted(bits, number.dtype(), dtype), dtype, working),
        Kind::Number(condition) => condition,
        _ => 0,
    });
    converted(compute(op, working, &inputs.collect::<SmallVec<[u64; 3]>>()), op.result(working), op.result(dtype))
}

/// A loop can build a chain of any length, so it is taken apart without recursion.
impl Drop for Node {
    #[inline]
    fn drop(&mut self) {
        if self.may_be_deep() {
            self.take_apart();
        }
    }
}

impl Node {
    fn may_be_deep(&self) -> bool {
        self.weight > 64
    }

    #[cold]
    fn take_apart(&mut self) {
        let detach = |node: &mut Self, pending: &mut Vec<Expr>| {
            if node.may_be_deep()
                && let Kind::Apply(.., arguments) = &mut node.kind
            {
                pending.extend(arguments.drain(..));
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

impl From<Tensor> for Expr {
    fn from(tensor: Tensor) -> Self {
        let dtype = tensor.dtype();
        Self::leaf(Kind::Tensor(tensor), dtype, false)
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

macro_rules! numbers {
    ($($($type:ty),* => $dtype:ident, $bits:expr;)*) => {$($(
        impl From<$type> for Expr {
            fn from(value: $type) -> Self {
                Self::leaf(Kind::Number($bits(value.into())), DType::$dtype, true)
            }
        }
    )*)*};
}

numbers! {
    bool => Bool, |bit: u64| bit;
    u8, i8, i32, u32, i64 => I64, i64::cast_unsigned;
    f32, f64 => F64, f64::to_bits;
}
