//! Running an expression.

use std::sync::Arc;

use foldhash::{HashMap, HashMapExt};
use ironwarp_gpu::kernels::elementwise::Op;
use smallvec::SmallVec;

use super::Tensor;
use super::expr::{Expr, Kind, Node, rounded};
use crate::error::invalid;
use crate::plan::elementwise::{Graph, Loops, Term};
use crate::plan::layout::{self, Shape};
use crate::{DType, Result};

/// The heaviest expression that runs as one kernel. Each operand takes a word of the kernel's 4 KiB of arguments per
/// axis, and the driver's compiler slows down as kernels grow.
fn max_weight(rank: u32) -> u32 {
    (600 / (rank + 2)).min(64)
}

/// An expression as a list of terms, each of which is computed once.
#[derive(Default)]
struct Flat<'a> {
    graph: Graph<'a>,
    tensors: SmallVec<[&'a Tensor; 4]>,
    /// Numbers are told apart by identity, so that the kernel does not depend on their values.
    numbers: SmallVec<[(&'a Node, DType); 4]>,
}

impl<'a> Flat<'a> {
    fn new(expr: &'a Expr, dtype: DType) -> Self {
        let mut flat = Self::default();
        flat.add(expr, dtype);
        flat
    }

    /// Adds the terms that give `expr` as a `dtype`, and returns the last one's position.
    fn add(&mut self, expr: &'a Expr, dtype: DType) -> u8 {
        let node = &*expr.0;
        let term = match &node.kind {
            Kind::Number(value) => {
                let known = self.numbers.iter().position(|&(other, of)| std::ptr::eq(other, node) && of == dtype);
                let index = known.unwrap_or_else(|| {
                    self.numbers.push((node, dtype));
                    self.graph.scalars.push(rounded(*value, dtype));
                    self.numbers.len() - 1
                });
                Term::Scalar(index as u8, dtype)
            }
            Kind::Tensor(tensor) => {
                let known =
                    self.tensors.iter().position(|other| other.view == tensor.view && other.device == tensor.device);
                let index = known.unwrap_or_else(|| {
                    self.tensors.push(tensor);
                    self.graph.inputs.push(&tensor.view);
                    self.tensors.len() - 1
                });
                Term::Input(index as u8, tensor.dtype())
            }
            Kind::Apply(op, a, b) => {
                let dtype = Node::argument_dtype(a, b.as_ref()).unwrap_or(DType::F64);
                let first = self.add(a, dtype);
                Term::Apply(*op, dtype, [first, b.as_ref().map_or(first, |b| self.add(b, dtype))])
            }
        };
        let index = self.position(term);
        if term.dtype() == dtype {
            index
        } else {
            self.position(Term::Apply(Op::Cast(dtype), term.dtype(), [index; 2]))
        }
    }

    fn position(&mut self, term: Term) -> u8 {
        let terms = &mut self.graph.terms;
        terms.iter().position(|&other| other == term).unwrap_or_else(|| {
            terms.push(term);
            terms.len() - 1
        }) as u8
    }

    /// The shape that the tensors broadcast to, if they are on the device of `first`.
    fn shape(&self, operation: &str, first: &Tensor) -> Result<Shape> {
        self.tensors.iter().try_fold(Shape::new(), |shape, tensor| {
            first.check_device(operation, tensor)?;
            layout::broadcast(&shape, tensor.shape())
                .ok_or_else(|| invalid!("{operation}: shapes {shape:?} and {:?} do not broadcast", tensor.shape()))
        })
    }

    /// The order of the result's axes in memory: that of the full-size inputs if they agree, as in NumPy.
    fn result_order(&self, shape: &[usize]) -> Shape {
        let full =
            self.graph.inputs.iter().filter(|view| shape.len() > 1 && view.shape[..] == *shape && !view.repeats());
        let mut orders = full.map(|view| view.memory_order());
        orders.next().filter(|first| orders.all(|order| order == *first)).unwrap_or_else(|| (0..shape.len()).collect())
    }

    /// Computes into `output`, to whose shape the tensors broadcast, and which none of them overlaps in another way than
    /// element for element.
    fn run(&self, output: &Tensor, shared: bool) -> Result<()> {
        if output.is_empty() {
            return Ok(());
        }
        // SAFETY: the tensors are borrowed, so alive, and were checked to be on this device.
        unsafe { output.device.elementwise(&Loops::new(&self.graph, &output.view), shared) }
    }
}

impl Expr {
    /// Computes the expression into a new tensor. That is column-major if the operands are.
    pub fn eval(&self) -> Result<Tensor> {
        let expr = self.light()?;
        let dtype = expr.dtype();
        let flat = Flat::new(&expr, dtype);
        let first = flat.tensors.first().ok_or_else(|| invalid!("eval: `{self}` has no tensor, and so no device"))?;
        let shape = flat.shape("eval", first)?;
        let output = Tensor::empty(&shape, &flat.result_order(&shape), dtype, &first.device)?;
        flat.run(&output, false).map(|()| output)
    }

    /// The same expression, with as many of its parts computed already as it takes for the rest to fit one kernel.
    fn light(&self) -> Result<Self> {
        let limit = max_weight(self.0.rank);
        if self.0.weight <= limit {
            return Ok(self.clone());
        }
        // Depth first, on stacks of our own. Each result weighs less than half the limit, so that any two can be joined.
        let (mut pending, mut results) = (vec![(self, false)], Vec::<Self>::new());
        let mut shared: HashMap<*const Node, Self> = HashMap::new();
        while let Some((expr, arguments_done)) = pending.pop() {
            match &expr.0.kind {
                Kind::Apply(op, _, b) if arguments_done => {
                    let (b, a) = (b.as_ref().and_then(|_| results.pop()), results.pop().expect("it was pushed below"));
                    let joined = Self::apply(*op, a, b);
                    let result =
                        if 2 * joined.0.weight < limit || pending.is_empty() { joined } else { joined.eval()?.into() };
                    if Arc::strong_count(&expr.0) > 1 {
                        shared.insert(Arc::as_ptr(&expr.0), result.clone());
                    }
                    results.push(result);
                }
                _ if let Some(known) = shared.get(&Arc::as_ptr(&expr.0)) => results.push(known.clone()),
                Kind::Apply(_, a, b) if 2 * expr.0.weight >= limit => {
                    pending.push((expr, true));
                    pending.extend(b.iter().chain([a]).map(|argument| (argument, false)));
                }
                _ => results.push(expr.clone()),
            }
        }
        Ok(results.remove(0))
    }
}

impl Tensor {
    /// Overwrites the elements with `value`: an expression, a tensor or a number, broadcast to this shape and rounded to
    /// this dtype. If `value` reads these elements too, the result is as if they had been copied first.
    pub fn assign(&self, value: impl Into<Expr>) -> Result<()> {
        let expr = value.into().light()?;
        let flat = Flat::new(&expr, self.dtype());
        let shape = flat.shape("assign", self)?;
        self.check_writable("assign")?;
        if layout::broadcast(&shape, self.shape()).as_deref() != Some(self.shape()) {
            return Err(invalid!("assign: shape {shape:?} does not broadcast to {:?}", self.shape()));
        }
        if flat.graph.inputs.iter().any(|&input| *input != self.view && input.overlaps(&self.view)) {
            return self.assign(expr.eval()?);
        }
        let onto_itself = matches!(&expr.0.kind, Kind::Tensor(tensor) if tensor.view == self.view);
        if onto_itself { Ok(()) } else { flat.run(self, true) }
    }

    /// This tensor if it is contiguous, and otherwise a row-major copy.
    pub fn contiguous(&self) -> Result<Self> {
        if self.is_contiguous() { Ok(self.clone()) } else { self.copy() }
    }

    /// A row-major copy, with storage of its own.
    pub fn copy(&self) -> Result<Self> {
        let (copy, expr) = (Self::row_major(self.shape(), self.dtype(), &self.device)?, self.into());
        Flat::new(&expr, self.dtype()).run(&copy, false).map(|()| copy)
    }

    /// This tensor if it has `dtype`, and otherwise the nearest values of that type.
    pub fn to_dtype(&self, dtype: DType) -> Result<Self> {
        if self.dtype() == dtype { Ok(self.clone()) } else { self.cast(dtype).eval() }
    }
}
