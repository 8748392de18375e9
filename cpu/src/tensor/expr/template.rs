//! Expressions without their tensors, which can be built again on others.

use std::sync::Arc;

use foldhash::HashMap;
use ironwarp_gpu::kernels::elementwise::Op;
use smallvec::SmallVec;

use super::promotion::Type;
use super::{Expr, Kind, Node};
use crate::DType;

enum Item {
    /// A number, or positions.
    Constant(Expr),
    /// The tensor with this index.
    Leaf(usize),
    /// Its arguments are earlier items.
    Apply(Op, DType, Type, SmallVec<[usize; 3]>),
}

pub(in crate::tensor) struct Template {
    items: Vec<Item>,
    roots: Vec<usize>,
}

impl Expr {
    /// Each distinct node of some expressions, after its arguments.
    pub(super) fn from_the_leaves(roots: &[Self]) -> (Vec<&Self>, HashMap<*const Node, usize>) {
        let mut order = Vec::new();
        let mut positions = HashMap::default();
        let mut pending: Vec<_> = roots.iter().rev().map(|root| (root, false)).collect();
        while let Some((expr, has_its_arguments)) = pending.pop() {
            if has_its_arguments {
                positions.insert(Arc::as_ptr(&expr.0), order.len());
                order.push(expr);
            } else if !positions.contains_key(&Arc::as_ptr(&expr.0)) {
                pending.push((expr, true));
                pending.extend(expr.0.arguments().iter().rev().map(|argument| (argument, false)));
            }
        }
        (order, positions)
    }
}

impl Template {
    /// The template of expressions that have no gather, and the tensors that it leaves out.
    pub fn of(roots: &[Expr]) -> (Self, Vec<Expr>) {
        let (order, positions) = Expr::from_the_leaves(roots);
        let position = |expr: &Expr| positions[&Arc::as_ptr(&expr.0)];
        let mut leaves = Vec::new();
        let item = |expr: &Expr| match &expr.0.kind {
            Kind::Tensor(_) => {
                leaves.push(expr.clone());
                Item::Leaf(leaves.len() - 1)
            }
            Kind::Apply(op, dtype, arguments) => {
                Item::Apply(*op, *dtype, expr.0.of, arguments.iter().map(position).collect())
            }
            Kind::Position(..) | Kind::Number(_) | Kind::Invalid(_) => Item::Constant(expr.clone()),
            Kind::Gather(..) => unreachable!("each gather is a step of its own"),
        };
        let items = order.into_iter().map(item).collect();
        (Self { items, roots: roots.iter().map(position).collect() }, leaves)
    }

    /// The expressions, with `leaves` of the same dtypes as the first ones.
    pub fn filled(&self, leaves: &[Expr]) -> Vec<Expr> {
        let mut nodes = Vec::<Expr>::with_capacity(self.items.len());
        for item in &self.items {
            nodes.push(match item {
                Item::Constant(constant) => constant.clone(),
                Item::Leaf(index) => leaves[*index].clone(),
                Item::Apply(op, dtype, of, arguments) => {
                    let arguments = arguments.iter().map(|&argument| nodes[argument].clone()).collect();
                    Expr::new(Kind::Apply(*op, *dtype, arguments), *of)
                }
            });
        }
        self.roots.iter().map(|&root| nodes[root].clone()).collect()
    }
}
