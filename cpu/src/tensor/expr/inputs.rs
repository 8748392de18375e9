//! What an expression reads, and what it costs. Each node has a summary of all below it, so most answers need no walk.

use std::hash::{DefaultHasher, Hash, Hasher};
use std::slice;
use std::sync::Arc;

use super::{Expr, Kind, Node};
use crate::Tensor;
use crate::plan::elementwise::is_elementary;
use crate::plan::layout;

/// An expression of up to this many nodes is walked as a tree. A larger one may share its nodes so often that they are
/// better told apart.
const SMALL_TREE: u32 = 128;
/// The cost of an elementary function, such as `exp`. Any other node costs 1.
const ELEMENTARY_COST: u32 = 8;

#[derive(Clone, Copy, Default)]
pub(in crate::tensor) struct Summary {
    /// The cost of its nodes, counting those that are used twice twice.
    cost: u32,
    /// A bit for each buffer that it reads. Several buffers have the same one.
    buffers: u32,
    /// The largest of those buffers has fewer bytes than two to the power of this.
    largest_bits: u8,
    /// Whether one of them was pending when its node was made.
    may_be_pending: bool,
}

fn bit_of(tensor: &Tensor) -> u32 {
    let address = Arc::as_ptr(&tensor.storage).addr() as u64;
    1 << (address.wrapping_mul(0x9e37_79b9_7f4a_7c15) >> 59)
}

impl Summary {
    #[inline]
    pub fn of(node: &Node) -> Self {
        let mut summary = Self { cost: node.own_cost(), ..Self::default() };
        if let Some(tensor) = node.tensor() {
            summary.buffers = bit_of(tensor);
            summary.largest_bits = (usize::BITS - tensor.storage.bytes().leading_zeros()) as u8;
            summary.may_be_pending = tensor.is_pending();
        }
        for argument in node.arguments() {
            let below = argument.0.summary;
            summary.cost = summary.cost.saturating_add(below.cost);
            summary.buffers |= below.buffers;
            summary.largest_bits = summary.largest_bits.max(below.largest_bits);
            summary.may_be_pending |= below.may_be_pending;
        }
        summary
    }
}

/// What a write to a tensor would change of an expression's inputs.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(in crate::tensor) enum Hazard {
    None,
    /// It reads that very view, so a loop can read each element and then write it.
    SameElements,
    OtherElements,
}

impl Node {
    /// The tensor that it reads, or gathers from.
    #[inline]
    pub fn tensor(&self) -> Option<&Tensor> {
        match &self.kind {
            Kind::Tensor(tensor) => Some(tensor),
            Kind::Gather(source, _) => Some(&source.origins),
            Kind::Position(..) | Kind::Number(_) | Kind::Apply(..) | Kind::Invalid(_) => None,
        }
    }

    #[inline]
    fn own_cost(&self) -> u32 {
        if matches!(self.kind, Kind::Apply(op, ..) if is_elementary(op)) { ELEMENTARY_COST } else { 1 }
    }
}

impl Expr {
    /// Calls `visit` with each node at least once, from left to right.
    #[inline]
    pub(in crate::tensor) fn for_each_node<'a>(&'a self, visit: &mut impl FnMut(&'a Node)) {
        fn walk<'a>(node: &'a Node, visit: &mut impl FnMut(&'a Node)) {
            visit(node);
            node.arguments().iter().for_each(|argument| walk(&argument.0, visit));
        }
        if self.0.weight <= SMALL_TREE {
            walk(&self.0, visit);
        } else {
            Self::nodes(slice::from_ref(self)).for_each(visit);
        }
    }

    /// Calls `visit` at least once with each tensor that it reads or gathers from.
    #[inline]
    pub(in crate::tensor) fn for_each_tensor<'a>(&'a self, visit: &mut impl FnMut(&'a Tensor)) {
        self.for_each_node(&mut |node| node.tensor().into_iter().for_each(&mut *visit));
    }

    #[inline]
    pub(in crate::tensor) fn may_be_pending(&self) -> bool {
        self.0.summary.may_be_pending
    }

    /// What it takes to compute an element, and to compile it, in cheap operations.
    pub(in crate::tensor) fn cost(&self) -> u32 {
        Self::nodes(slice::from_ref(self)).map(Node::own_cost).sum()
    }

    #[inline]
    pub(in crate::tensor) fn costs_more_than(&self, limit: u32) -> bool {
        self.0.summary.cost > limit && self.cost() > limit
    }

    /// An upper bound on the bytes of the buffers that it reads, if it fits one kernel.
    #[inline]
    pub(in crate::tensor) fn most_input_bytes(&self) -> usize {
        let largest = 1usize.checked_shl(self.0.summary.largest_bits.into()).unwrap_or(usize::MAX);
        largest.saturating_mul(self.0.weight.min(SMALL_TREE) as usize)
    }

    #[inline]
    pub(in crate::tensor) fn hazard(&self, written: &Tensor) -> Hazard {
        let mut worst = Hazard::None;
        if self.0.summary.buffers & bit_of(written) == 0 && !written.storage.deferral().is_shared() {
            return worst;
        }
        self.for_each_node(&mut |node| {
            let hazard = match &node.kind {
                Kind::Tensor(tensor) if tensor.view == written.view => Hazard::SameElements,
                Kind::Tensor(tensor) if tensor.view.meets(&written.view) => Hazard::OtherElements,
                Kind::Gather(source, _) if layout::spans_overlap(&source.span, &written.span()) => {
                    Hazard::OtherElements
                }
                _ => Hazard::None,
            };
            worst = worst.max(hazard);
        });
        worst
    }

    /// Whether it reads the tensor's buffer. Two buffers that other libraries share may be the same memory.
    pub(in crate::tensor) fn reads_storage_of(&self, tensor: &Tensor) -> bool {
        let is_shared = tensor.storage.deferral().is_shared();
        let mut reads = false;
        if is_shared || self.0.summary.buffers & bit_of(tensor) != 0 {
            self.for_each_tensor(&mut |own| {
                reads |= Arc::ptr_eq(&own.storage, &tensor.storage) || is_shared && own.storage.deferral().is_shared();
            });
        }
        reads
    }

    pub(in crate::tensor) fn shares_an_input_with(&self, other: &Self) -> bool {
        let mut shares = false;
        if self.0.summary.buffers & other.0.summary.buffers != 0 {
            self.for_each_tensor(&mut |tensor| shares = shares || other.reads_storage_of(tensor));
        }
        shares
    }

    /// A hash of its last few operations, which is the same for each turn of a loop.
    pub(in crate::tensor) fn signature(&self) -> u64 {
        fn add(expr: &Expr, depth: u32, hasher: &mut DefaultHasher) {
            let Kind::Apply(op, dtype, arguments) = &expr.0.kind else { return expr.is_number().hash(hasher) };
            (op, dtype).hash(hasher);
            if depth > 0 {
                arguments.iter().for_each(|argument| add(argument, depth - 1, hasher));
            }
        }
        let mut hasher = DefaultHasher::new();
        add(self, 3, &mut hasher);
        hasher.finish()
    }
}
