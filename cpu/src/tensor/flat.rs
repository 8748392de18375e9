//! From the trees of expressions to the terms of one kernel.

use std::ptr;
use std::sync::Arc;

use ironwarp_gpu::kernels::elementwise::{Op, casts, wires_for};
use smallvec::SmallVec;

use super::expr::promotion::working_dtype;
use super::expr::{Bits, Expr, Indexable, Kind, Node, converted};
use super::{Operands, Tensor};
use crate::backend::operations::Elementwise;
use crate::plan::elementwise::{Combine, Dataflow, Indexed, OperandId, Term, TermId, Terms};
use crate::plan::layout::View;
use crate::{DType, Device, Result};

/// Expressions as a list of terms, each of which is computed once. All values are added first, and then what writes them.
#[derive(Default)]
pub(super) struct Flat<'a> {
    terms: Terms,
    /// The dataflow's operands: first those that are read, then those that are written.
    views: SmallVec<[&'a View; 4]>,
    scalars: SmallVec<[u64; 4]>,
    pub operands: Operands<'a>,
    /// The device of each view that is read.
    devices: SmallVec<[&'a Device; 4]>,
    /// Each number, the dtypes that it passes through, and its term. Numbers are told apart by identity, so that the kernel
    /// does not depend on their values.
    numbers: SmallVec<[(&'a Node, [DType; 2], TermId); 4]>,
    /// The operations that may be met again, and their terms.
    shared: SmallVec<[(&'a Node, TermId); 4]>,
}

impl<'a> Flat<'a> {
    /// Adds the terms that give `expr` as `dtype`. The expression must be valid, and small enough
    /// [for one kernel](Expr::for_one_kernel).
    #[inline]
    pub fn add(&mut self, expr: &'a Expr, dtype: DType) -> TermId {
        self.add_through(expr, [dtype; 2])
    }

    /// As [`Self::add`], with a conversion to each dtype in turn.
    fn add_through(&mut self, expr: &'a Expr, dtypes: [DType; 2]) -> TermId {
        let node = &*expr.0;
        let mut term = match &node.kind {
            &Kind::Number(bits) => return self.number(node, bits, dtypes),
            Kind::Tensor(tensor) => {
                let operand = self.read(tensor);
                self.term(Term::Input(operand, tensor.dtype()))
            }
            Kind::Position(view, device) => {
                let operand = self.operand(view, device);
                self.term(Term::Position(operand))
            }
            _ if let Some(&(_, known)) = self.shared.iter().find(|(other, _)| ptr::eq(*other, node)) => known,
            &Kind::Apply(op, dtype, ref arguments) => {
                let term = self.apply(op, dtype, arguments);
                let term = self.cast(term, expr.dtype());
                self.remember(expr, term)
            }
            Kind::Gather(source, offset) => {
                let term = self.gather(source, &offset[0]);
                self.remember(expr, term)
            }
            Kind::Invalid(_) => unreachable!("`for_one_kernel` refuses it"),
        };
        for dtype in dtypes {
            term = self.cast(term, dtype);
        }
        term
    }

    fn remember(&mut self, expr: &'a Expr, term: TermId) -> TermId {
        if Arc::strong_count(&expr.0) > 1 {
            self.shared.push((&expr.0, term));
        }
        term
    }

    fn number(&mut self, node: &'a Node, bits: Bits, dtypes: [DType; 2]) -> TermId {
        if let Some(&(.., known)) = self.numbers.iter().find(|&&(other, of, _)| ptr::eq(other, node) && of == dtypes) {
            return known;
        }
        let [first, last] = dtypes;
        let bits = converted(converted(bits, node.of.dtype, first), first, last);
        let term = self.term(Term::Scalar(self.scalars.len() as u8, last));
        bits[..wires_for(last.size())].iter().for_each(|&word| self.scalars.push(word));
        self.numbers.push((node, dtypes, term));
        term
    }

    fn apply(&mut self, op: Op, dtype: DType, arguments: &'a [Expr]) -> TermId {
        if let Op::Cast(to) = op {
            return self.add(&arguments[0], to);
        }
        // Bools have no arithmetic of their own. A choice spares the casts to integers and back.
        if let (Op::BitAnd | Op::BitOr, DType::Bool) = (op, dtype) {
            let first = self.add(&arguments[0], dtype);
            let second = self.add(&arguments[1], dtype);
            let choices = if op == Op::BitAnd { [second, first, first] } else { [first, second, first] };
            return self.term(Term::Apply(Op::Where, dtype, choices));
        }
        let working = working_dtype(op, dtype);
        let mut terms = [self.add_through(&arguments[0], [dtype, working]); 3];
        if let Some(second) = arguments.get(1) {
            terms[1] = self.add_through(second, [dtype, working]);
        }
        if let Some(condition) = arguments.get(2) {
            terms[2] = self.add(condition, DType::Bool);
        }
        self.term(Term::Apply(op, working, terms))
    }

    fn gather(&mut self, source: &'a Indexable, offset: &'a Expr) -> TermId {
        let offset = self.add(offset, DType::I64);
        let operand = self.read(&source.origins);
        self.term(Term::Gather(Indexed { operand, dtype: source.origins.dtype(), offset, alignment: source.alignment }))
    }

    #[inline]
    fn read(&mut self, tensor: &'a Tensor) -> OperandId {
        let view = self.operands.read(tensor);
        self.operand(view, &tensor.device)
    }

    #[inline]
    fn operand(&mut self, view: &'a View, device: &'a Device) -> OperandId {
        let known = self.inputs().position(|other| other == (view, device));
        known.unwrap_or_else(|| {
            self.devices.push(device);
            self.views.push(view);
            self.devices.len() - 1
        }) as OperandId
    }

    #[inline]
    fn cast(&mut self, mut term: TermId, to: DType) -> TermId {
        let mut from = self.dtype_of(term);
        if from == to {
            return term;
        }
        if let Some(stop) = casts::stop_between(from, to) {
            term = self.term(Term::Apply(Op::Cast(stop), from, [term; 3]));
            from = stop;
        }
        self.term(Term::Apply(Op::Cast(to), from, [term; 3]))
    }

    fn dtype_of(&self, term: TermId) -> DType {
        self.terms[usize::from(term)].dtype()
    }

    /// Adds a term, unless it is there already.
    #[inline]
    fn term(&mut self, term: Term) -> TermId {
        let terms = &mut self.terms;
        terms.iter().position(|&other| other == term).unwrap_or_else(|| {
            terms.push(term);
            terms.len() - 1
        }) as TermId
    }

    /// Writes `value`, which has the dtype of `output`, to that view's elements.
    #[inline]
    pub fn store(&mut self, output: &'a View, value: TermId) {
        self.terms.push(Term::Store(self.views.len() as OperandId, output.dtype, value));
        self.views.push(output);
    }

    /// Writes `value` at `offset` from each of the `origins`, where the `condition` is true.
    pub fn scatter(
        &mut self,
        origins: &'a View,
        alignment: u8,
        [offset, value, condition]: [TermId; 3],
        combine: Combine,
    ) {
        let to = Indexed { operand: self.views.len() as OperandId, dtype: origins.dtype, offset, alignment };
        self.terms.push(Term::Scatter { to, value, condition, combine });
        self.views.push(origins);
    }

    #[inline]
    pub fn dataflow(&self) -> Dataflow<'_> {
        Dataflow { terms: &self.terms, operands: &self.views, scalars: &self.scalars }
    }

    /// Runs the terms for each element of `output`, in the order in which those lie in memory.
    ///
    /// # Safety
    /// The operands must be on `device`, and broadcast to the shape of `output`. What is written must be among
    /// [`Self::operands`], and may overlap what is read only element for element. The offset of a scatter must lead to an
    /// element of its tensor wherever its condition is true.
    #[inline]
    pub unsafe fn run(&self, device: &Device, output: &View) -> Result<()> {
        if output.shape.contains(&0) {
            return Ok(());
        }
        // SAFETY: the caller vouches for what is written, and `Expr::gather`'s caller has for the gathers.
        unsafe { self.operands.run(device, &Elementwise { dataflow: self.dataflow(), output }) }
    }

    /// The operands that are read, each with its device.
    #[inline]
    fn inputs(&self) -> impl Iterator<Item = (&'a View, &'a Device)> {
        self.views.iter().copied().zip(self.devices.iter().copied())
    }
}
