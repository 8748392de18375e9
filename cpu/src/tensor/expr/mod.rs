//! Expressions: elementwise work that has not run yet.

mod compositions;
mod derivatives;
mod display;
mod inputs;
mod numbers;
mod operators;
pub(super) mod promotion;
mod registry;
mod rewrite;
mod split;
mod template;

use std::ops::Range;
use std::sync::Arc;

use foldhash::HashSet;
pub(super) use inputs::Hazard;
use inputs::Summary;
use ironwarp_gpu::kernels::PACKET;
use ironwarp_gpu::kernels::elementwise::Op;
pub(super) use numbers::{Bits, converted, folded};
pub use promotion::result_type;
use promotion::{Type, holds};
pub use registry::Function;
use smallvec::{SmallVec, smallvec};
pub(super) use split::max_nodes;
pub(super) use template::Template;

use super::Tensor;
use crate::error::{Argument, invalid};
use crate::plan::layout::{self, Shape, View};
use crate::{DType, Device, Error, Result};

/// Elementwise work that has not run yet. Operators and functions on tensors build one, and cannot fail;
/// [`Expr::eval`], [`Tensor::assign`] and the reductions check it and run it as one kernel.
///
/// Operands broadcast, and dtypes combine as in NumPy 2. A plain number takes the dtype of what it meets, unless it is of a
/// higher kind, as a float that meets integers is. Every operation rounds or wraps to its dtype, so the result is that of
/// running them one by one.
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
    summary: Summary,
}

pub(super) enum Kind {
    Tensor(Tensor),
    /// Each element's position: its address in a view of bytes that starts at address 0.
    Position(View, Device),
    /// A value of the node's dtype.
    Number(Bits),
    /// The arguments, but for a condition, are brought to the dtype.
    Apply(Op, DType, Arguments),
    /// The elements that its one argument, an offset, picks.
    Gather(Arc<Indexable>, Arguments),
    /// Why it cannot run.
    Invalid(Error),
}

pub(super) type Arguments = SmallVec<[Expr; 3]>;

/// A tensor as a gather or a scatter sees it. Each element of the loops has an origin in the tensor, and an offset in bytes
/// leads from there to the element that the indices pick.
pub(super) struct Indexable {
    /// A view of the tensor with every index at 0.
    pub origins: Tensor,
    /// The addresses that the offsets can lead to.
    pub span: Range<u64>,
    /// A power of two, at most a packet, that divides every offset.
    pub alignment: u8,
}

impl Indexable {
    /// `origins` is a view of `tensor`, and each offset is a sum of multiples of `strides`.
    pub fn new(tensor: &Tensor, origins: Tensor, strides: impl Iterator<Item = isize>) -> Self {
        let size = tensor.dtype().size() as isize;
        let low_bits = strides.fold(PACKET as isize, |bits, stride| bits | stride.wrapping_mul(size));
        Self { origins, span: tensor.span(), alignment: 1 << low_bits.trailing_zeros() }
    }
}

impl Node {
    pub fn arguments(&self) -> &[Expr] {
        match &self.kind {
            Kind::Apply(.., arguments) | Kind::Gather(_, arguments) => arguments,
            Kind::Tensor(_) | Kind::Position(..) | Kind::Number(_) | Kind::Invalid(_) => &[],
        }
    }

    /// What it adds to the shape of an expression, and where it must run.
    #[inline]
    fn operand(&self) -> Option<(&View, &Device)> {
        match &self.kind {
            Kind::Tensor(tensor) => Some((&tensor.view, &tensor.device)),
            Kind::Gather(source, _) => Some((&source.origins.view, &source.origins.device)),
            Kind::Position(view, device) => Some((view, device)),
            Kind::Number(_) | Kind::Apply(..) | Kind::Invalid(_) => None,
        }
    }
}

impl Expr {
    #[inline]
    fn new(kind: Kind, of: Type) -> Self {
        let mut node = Node { kind, of, weight: 1, rank: 0, summary: Summary::default() };
        let mut weight = 1u32;
        let mut rank = node.operand().map_or(0, |(view, _)| view.shape.len() as u32);
        for argument in node.arguments() {
            weight = weight.saturating_add(argument.0.weight);
            rank = rank.max(argument.0.rank);
        }
        node.weight = weight;
        node.rank = rank;
        node.summary = Summary::of(&node);
        Self(Arc::new(node))
    }

    pub(super) fn invalid(error: Error) -> Self {
        Self::new(Kind::Invalid(error), Type { dtype: DType::F64, weak: false })
    }

    fn is_invalid(&self) -> bool {
        matches!(self.0.kind, Kind::Invalid(_))
    }

    /// Each element's number in row-major order, as an i64, for an array of `shape` on `device`. It takes no memory.
    ///
    /// ```
    /// # use ironwarp::{Device, Expr};
    /// let device = Device::best();
    /// let rows = Expr::positions([2, 1], &device);
    /// let columns = Expr::positions([3], &device);
    /// assert_eq!((rows * 10 + columns).eval()?.to_vec::<i64>()?, [0, 1, 2, 10, 11, 12]);
    /// # Ok::<(), ironwarp::Error>(())
    /// ```
    pub fn positions(shape: impl AsRef<[usize]>, device: &Device) -> Self {
        let shape = shape.as_ref();
        match layout::checked_bytes(shape, DType::U8) {
            Ok(_) => Self::new(
                Kind::Position(View::counting(shape), device.clone()),
                Type { dtype: DType::I64, weak: false },
            ),
            Err(error) => Self::invalid(error),
        }
    }

    /// The elements of `source` at `offset`, an i64.
    ///
    /// # Safety
    /// Whatever the tensors in `offset` hold, it must lead from each origin to an element of the source's tensor.
    pub(super) unsafe fn gather(source: Arc<Indexable>, offset: Self) -> Self {
        let dtype = source.origins.dtype();
        if offset.is_invalid() {
            return offset;
        }
        Self::new(Kind::Gather(source, smallvec![offset]), Type { dtype, weak: false })
    }

    /// Itself, unless storing it as `dtype` would lose something unasked: it is a plain integer that the dtype cannot hold, or
    /// a complex number and the dtype is real.
    pub(super) fn fitting(self, dtype: DType) -> Self {
        match self.as_plain_integer() {
            Some(value) if !holds(dtype, value) => {
                Self::invalid(invalid!("{value} is out of range for {dtype}").about(Argument::Range))
            }
            _ => self.keeping_imaginary_part(dtype),
        }
    }

    fn keeping_imaginary_part(self, dtype: DType) -> Self {
        let own = self.dtype();
        if !own.is_complex() || dtype.is_complex() || dtype == DType::Bool {
            return self;
        }
        Self::invalid(
            invalid!("{own} would lose its imaginary part as {dtype}; use `real` or `abs`").about(Argument::DType),
        )
    }

    #[inline]
    pub(super) fn apply(op: Op, arguments: impl IntoIterator<Item = Self>) -> Self {
        let mut list = Arguments::new();
        arguments.into_iter().for_each(|argument| list.push(argument));
        Self::applied(op, list)
    }

    fn applied(op: Op, arguments: Arguments) -> Self {
        if let Some(invalid) = arguments.iter().find(|argument| argument.is_invalid()) {
            return invalid.clone();
        }
        let joined = match (op, &arguments[..]) {
            (Op::Cast(_) | Op::Bitcast(_), [x]) => Type { weak: false, ..x.0.of },
            (_, [x]) => x.0.of.with(x.0.of),
            // A third argument is a condition.
            (_, [a, b, ..]) => a.0.of.with(b.0.of),
            (_, []) => unreachable!("every operation has an argument"),
        };
        let dtype = match joined.argument_of(op) {
            Ok(dtype) => dtype,
            Err(why) => {
                let refusal = invalid!("`{}` is not for {}: {why}", display::name(op), joined.dtype);
                return Self::invalid(refusal.about(Argument::DType));
            }
        };
        if let Some(exact) = Self::exact_comparison(op, dtype, &arguments) {
            return exact;
        }
        for argument in &arguments {
            if argument.as_plain_integer().is_some_and(|value| !holds(dtype, value)) {
                return argument.clone().fitting(dtype);
            }
        }

        let is_constant = arguments.iter().all(Self::is_number);
        let of = Type { dtype: op.result(dtype), weak: joined.weak && is_constant };
        if is_constant {
            return Self::new(Kind::Number(numbers::folded(op, dtype, &arguments)), of);
        }
        Self::new(Kind::Apply(op, dtype, arguments), of)
    }

    /// The dtype of the result. For a plain number it is the widest of its kind, but that an integer is an i64 if it can be.
    pub fn dtype(&self) -> DType {
        self.0.of.dtype
    }

    /// Each distinct node of some expressions once, from left to right.
    fn nodes(roots: &[Self]) -> impl Iterator<Item = &Node> {
        let mut pending: Vec<&Node> = roots.iter().rev().map(|root| &*root.0).collect();
        let mut seen = HashSet::default();
        std::iter::from_fn(move || {
            let node = std::iter::from_fn(|| pending.pop()).find(|&node| seen.insert(std::ptr::from_ref(node)))?;
            pending.extend(node.arguments().iter().rev().map(|argument| &*argument.0));
            Some(node)
        })
    }

    pub(super) fn check_valid(&self, operation: &str) -> Result<()> {
        match &self.0.kind {
            Kind::Invalid(error) => Err(error.clone().during(operation)),
            _ => Ok(()),
        }
    }

    /// The shape of the result, or what [`Expr::eval`] would refuse. A plain number has no axes.
    pub fn shape(&self) -> Result<Vec<usize>> {
        Ok(self.shape_for("eval", None)?.to_vec())
    }

    /// The shape of the result, after checking that its tensors are on one device, and on `device` if that is given.
    pub(super) fn shape_for(&self, operation: &str, device: Option<&Device>) -> Result<Shape> {
        self.check_valid(operation)?;
        broadcast_shape(operation, device, self.operands().into_iter())
    }

    /// What its tensors, positions and gathers add to its shape, and where each must run. Some may come twice.
    #[inline]
    pub(super) fn operands(&self) -> SmallVec<[(&View, &Device); 4]> {
        let mut operands = SmallVec::new();
        self.for_each_node(&mut |node| {
            if let Some(operand) = node.operand() {
                operands.push(operand);
            }
        });
        operands
    }
}

/// The shape that some operands broadcast to, if they are on one device, and on `device` if that is given.
pub(super) fn broadcast_shape<'a>(
    operation: &str,
    mut device: Option<&'a Device>,
    operands: impl Iterator<Item = (&'a View, &'a Device)>,
) -> Result<Shape> {
    let mut shape = Shape::new();
    for (view, own_device) in operands {
        device.get_or_insert(own_device).check_same(operation, own_device)?;
        if view.shape.is_empty() || view.shape == shape {
            continue;
        }
        shape = layout::broadcast(&shape, &view.shape)
            .ok_or_else(|| invalid!("{operation}: shapes {shape:?} and {:?} do not broadcast", view.shape))?;
    }
    Ok(shape)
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
                && let Kind::Apply(.., arguments) | Kind::Gather(_, arguments) = &mut node.kind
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
        Self::new(Kind::Tensor(tensor), Type { dtype, weak: false })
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
