//! From an expression's tree to the terms of one kernel.

use std::borrow::Cow;
use std::sync::Arc;

use foldhash::{HashMap, HashMapExt, HashSet};
use ironwarp_gpu::kernels::elementwise::Op;
use smallvec::SmallVec;

use super::Tensor;
use super::expr::{Expr, Kind, Node, converted, working_dtype};
use crate::error::invalid;
use crate::plan::elementwise::{Graph, Term};
use crate::plan::layout::{self, Shape};
use crate::{DType, Result};

/// The most nodes that run as one kernel. Each operand takes a word of the kernel's 4 KiB of arguments per axis, and the
/// driver's compiler slows down as kernels grow.
fn max_nodes(rank: u32) -> u32 {
    (600 / (rank + 2)).min(64)
}

/// An expression as a list of terms, each of which is computed once.
#[derive(Default)]
pub(super) struct Flat<'a> {
    pub graph: Graph<'a>,
    pub tensors: SmallVec<[&'a Tensor; 4]>,
    /// Numbers are told apart by identity, so that the kernel does not depend on their values.
    numbers: SmallVec<[(&'a Node, [DType; 2]); 4]>,
    /// The operations that may be met again, and their positions.
    shared: SmallVec<[(&'a Node, u16); 4]>,
}

impl<'a> Flat<'a> {
    /// The terms of a [light](Expr::light) expression, converted to `dtype`.
    #[inline(always)]
    pub fn new(expr: &'a Expr, dtype: DType) -> Self {
        let mut flat = Self::default();
        flat.add(expr, [dtype; 2]);
        flat
    }

    /// Adds the terms that give `expr`, converted to each dtype in turn, and returns the last one's position.
    fn add(&mut self, expr: &'a Expr, dtypes: [DType; 2]) -> u16 {
        let node = &*expr.0;
        let position = match &node.kind {
            &Kind::Number(bits) => {
                let known = self.numbers.iter().position(|&(other, of)| std::ptr::eq(other, node) && of == dtypes);
                let index = known.unwrap_or_else(|| {
                    self.numbers.push((node, dtypes));
                    self.graph.scalars.push(converted(converted(bits, expr.dtype(), dtypes[0]), dtypes[0], dtypes[1]));
                    self.numbers.len() - 1
                });
                return self.position(Term::Scalar(index as u8, dtypes[1]));
            }
            Kind::Tensor(tensor) => self.input(tensor, Term::Input),
            Kind::Address(tensor) => self.input(tensor, Term::Address),
            _ if let Some(&(_, known)) = self.shared.iter().find(|(other, _)| std::ptr::eq(*other, node)) => known,
            &Kind::Apply(op, dtype, ref arguments) => {
                let working = working_dtype(op, dtype);
                let mut positions = [self.add(&arguments[0], [dtype, working]); 3];
                for (index, argument) in arguments.iter().enumerate().skip(1) {
                    positions[index] = self.add(argument, if index < 2 { [dtype, working] } else { [DType::Bool; 2] });
                }
                let result = self.position(Term::Apply(op, working, positions));
                let result = self.cast(result, expr.dtype());
                if Arc::strong_count(&expr.0) > 1 {
                    self.shared.push((node, result));
                }
                result
            }
            Kind::Invalid(_) => unreachable!("`light` refuses it"),
        };
        dtypes.into_iter().fold(position, |position, dtype| self.cast(position, dtype))
    }

    fn input(&mut self, tensor: &'a Tensor, term: fn(u8, DType) -> Term) -> u16 {
        let known = self.tensors.iter().position(|other| other.view == tensor.view && other.device == tensor.device);
        let index = known.unwrap_or_else(|| {
            self.tensors.push(tensor);
            self.graph.inputs.push(tensor.operand());
            self.tensors.len() - 1
        });
        self.position(term(index as u8, tensor.dtype()))
    }

    #[inline]
    fn cast(&mut self, position: u16, to: DType) -> u16 {
        let from = self.graph.terms[usize::from(position)].dtype();
        if from == to { position } else { self.position(Term::Apply(Op::Cast(to), from, [position; 3])) }
    }

    #[inline]
    fn position(&mut self, term: Term) -> u16 {
        let terms = &mut self.graph.terms;
        terms.iter().position(|&other| other == term).unwrap_or_else(|| {
            terms.push(term);
            terms.len() - 1
        }) as u16
    }

    /// The first tensor, which says where the expression runs.
    pub fn first(&self, operation: &str, expr: &Expr) -> Result<&'a Tensor> {
        self.tensors.first().copied().ok_or_else(|| invalid!("{operation}: `{expr}` has no tensor, and so no device"))
    }

    /// The shape that the tensors broadcast to, if they are on the device of `first`.
    pub fn shape(&self, operation: &str, first: &Tensor) -> Result<Shape> {
        broadcast_shape(operation, first, self.tensors.iter().copied())
    }

    /// The order of the result's axes in memory: that of the full-size inputs if they agree, as in NumPy.
    pub fn result_order(&self, shape: &[usize]) -> Shape {
        let full =
            self.graph.inputs.iter().filter(|view| shape.len() > 1 && view.shape[..] == *shape && !view.repeats());
        let mut orders = full.map(|view| view.memory_order());
        orders.next().filter(|first| orders.all(|order| order == *first)).unwrap_or_else(|| layout::axes(shape.len()))
    }
}

fn broadcast_shape<'a>(operation: &str, first: &Tensor, all: impl Iterator<Item = &'a Tensor>) -> Result<Shape> {
    let mut shape = Shape::new();
    for tensor in all {
        first.check_device(operation, tensor)?;
        shape = layout::broadcast(&shape, tensor.shape())
            .ok_or_else(|| invalid!("{operation}: shapes {shape:?} and {:?} do not broadcast", tensor.shape()))?;
    }
    Ok(shape)
}

impl Expr {
    /// Each distinct node once, from left to right.
    fn nodes(&self) -> impl Iterator<Item = &Node> {
        let (mut pending, mut seen) = (vec![&*self.0], HashSet::default());
        std::iter::from_fn(move || {
            let node = std::iter::from_fn(|| pending.pop()).find(|&node| seen.insert(std::ptr::from_ref(node)))?;
            pending.extend(node.arguments().iter().rev().map(|argument| &*argument.0));
            Some(node)
        })
    }

    fn check_valid(&self, operation: &str) -> Result<()> {
        if let Kind::Invalid(reason) = &self.0.kind { Err(invalid!("{operation}: {reason}")) } else { Ok(()) }
    }

    /// The shape of the result, or what [`Expr::eval`] would refuse. A plain number has no axes.
    pub fn shape(&self) -> Result<Vec<usize>> {
        self.check_valid("eval")?;
        let tensors = self.nodes().filter_map(|node| match &node.kind {
            Kind::Tensor(tensor) | Kind::Address(tensor) => Some(tensor),
            _ => None,
        });
        let mut tensors = tensors.peekable();
        let Some(&first) = tensors.peek() else { return Ok(Vec::new()) };
        Ok(broadcast_shape("eval", first, tensors)?.to_vec())
    }

    /// The same expression, with as many of its parts computed already as it takes for the rest to fit one kernel.
    #[inline]
    pub(super) fn light(&self, operation: &str) -> Result<Cow<'_, Self>> {
        self.check_valid(operation)?;
        let limit = max_nodes(self.0.rank);
        if self.fits(limit) { Ok(Cow::Borrowed(self)) } else { self.lightened(limit).map(Cow::Owned) }
    }

    #[inline]
    fn fits(&self, limit: u32) -> bool {
        self.0.weight <= limit || self.nodes().nth(limit as usize).is_none()
    }

    #[cold]
    fn lightened(&self, limit: u32) -> Result<Self> {
        // Depth first, on stacks of our own. Each result has less than a third of the limit, so any three can be joined.
        let part = (limit - 1) / 3;
        let (mut pending, mut results) = (vec![(self, false)], Vec::<Self>::new());
        let mut shared: HashMap<*const Node, Self> = HashMap::new();
        while let Some((expr, arguments_done)) = pending.pop() {
            match &expr.0.kind {
                Kind::Apply(op, _, arguments) if arguments_done => {
                    let joined = Self::apply(*op, results.drain(results.len() - arguments.len()..));
                    let result = if pending.is_empty() || joined.fits(part) { joined } else { joined.eval()?.into() };
                    if Arc::strong_count(&expr.0) > 1 {
                        shared.insert(Arc::as_ptr(&expr.0), result.clone());
                    }
                    results.push(result);
                }
                _ if let Some(known) = shared.get(&Arc::as_ptr(&expr.0)) => results.push(known.clone()),
                Kind::Apply(.., arguments) if expr.0.weight > part => {
                    pending.push((expr, true));
                    pending.extend(arguments.iter().rev().map(|argument| (argument, false)));
                }
                _ => results.push(expr.clone()),
            }
        }
        Ok(results.remove(0))
    }
}
