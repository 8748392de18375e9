//! From an expression and its operands to what fills the holes of a kernel.

mod dense;
mod launch;
mod program;

use std::fmt;
use std::hash::{Hash, Hasher};

use ironwarp_gpu::kernels::PACKET;
use ironwarp_gpu::kernels::elementwise::Op;
use ironwarp_gpu::math::{DType, Divisor};
pub(crate) use program::{Program, Step, piece};
use smallvec::SmallVec;

use super::layout::{Nest, View};
use crate::Result;

/// One value of an expression. It refers to earlier terms, inputs and scalars by their positions.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Term {
    Input(u8, DType),
    /// Where an input's element lies, as an i64. It is not read.
    Address(u8, DType),
    Scalar(u8, DType),
    /// The arguments, but for a condition, have the given dtype. Those past the operation's arity repeat the first.
    Apply(Op, DType, [u16; 3]),
}

impl Term {
    pub fn dtype(self) -> DType {
        match self {
            Self::Apply(op, dtype, _) => op.result(dtype),
            Self::Address(..) => DType::I64,
            Self::Input(_, dtype) | Self::Scalar(_, dtype) => dtype,
        }
    }
}

pub(crate) type Terms = SmallVec<[Term; 8]>;

/// An expression whose result is its last term.
#[derive(Default)]
pub(crate) struct Graph<'a> {
    pub terms: Terms,
    pub inputs: SmallVec<[&'a View; 4]>,
    /// The bits of each, in its term's dtype.
    pub scalars: SmallVec<[u64; 4]>,
}

/// How a thread reaches its elements of one operand.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Access {
    /// One aligned packet, straight at the loop's index.
    Dense,
    /// One aligned packet, found through the strides.
    Packet,
    /// One element that serves all lanes.
    Splat,
    /// An element per lane.
    Lanes,
}

/// All that a kernel's code depends on. Sizes, addresses and scalars are its arguments.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct Structure {
    /// The kernel that has the holes.
    pub kernel: &'static str,
    /// Whether there is an output. If not, the values go to the kernel.
    pub stores: bool,
    pub terms: Terms,
    /// For each input, then for the output.
    pub accesses: SmallVec<[Access; 8]>,
    pub lanes: u8,
    pub levels: u8,
    /// Whether every packet lies within one run of the innermost loop.
    pub whole_packets: bool,
}

/// Every launch looks its structure up, so only what tells most of them apart is hashed.
impl Hash for Structure {
    #[inline]
    fn hash<H: Hasher>(&self, state: &mut H) {
        state.write_u32(self.accesses.iter().fold(self.levels.into(), |bits, &access| bits << 2 ^ access as u32));
        for term in &self.terms {
            state.write_u8(term.dtype() as u8);
            if let Term::Apply(op, ..) = term {
                op.hash(state);
            }
        }
    }
}

/// An expression, and the loops over its operands: the inputs, then the output.
pub(crate) struct Loops<'a> {
    pub terms: &'a Terms,
    pub inputs: &'a [&'a View],
    pub scalars: &'a [u64],
    pub output: Option<&'a View>,
    pub nest: Nest,
}

/// An expression as a kernel takes it.
#[derive(Clone)]
pub(crate) struct Filling {
    pub structure: Structure,
    /// The scalars; each level's [`Divisor`] but the outermost's; each operand's address and, unless it is dense, its
    /// step in bytes at each level.
    pub arguments: SmallVec<[u64; 16]>,
}

impl<'a> Loops<'a> {
    /// The loops over the axes `order` of `shape`. That is not empty, and the inputs broadcast to it.
    pub fn new(graph: &'a Graph, shape: &[usize], order: &[usize], output: Option<&'a View>) -> Self {
        let mut operands = SmallVec::<[&View; 8]>::from_slice(&graph.inputs);
        if let Some(output) = output {
            operands.push(output);
        }
        let nest = Nest::new(shape, order, operands.len(), |i, axis| operands[i].broadcast_stride(axis, shape.len()));
        Self { terms: &graph.terms, inputs: &graph.inputs, scalars: &graph.scalars, output, nest }
    }

    pub fn len(&self) -> usize {
        self.nest.lens.iter().product()
    }

    /// A function that lends these loops to `work` for as long as it lives.
    pub fn owned<W: Fn(&Loops) -> Result<()>>(&self, work: W) -> impl Fn() -> Result<()> + use<W> {
        let (terms, scalars, nest) = (self.terms.clone(), self.scalars.to_vec(), self.nest.clone());
        let (inputs, output) = (self.inputs.iter().copied().cloned().collect::<Vec<_>>(), self.output.cloned());
        move || {
            let inputs: SmallVec<[&View; 4]> = inputs.iter().collect();
            work(&Loops {
                terms: &terms,
                inputs: &inputs,
                scalars: &scalars,
                output: output.as_ref(),
                nest: nest.clone(),
            })
        }
    }

    /// The dtype of the values.
    pub fn dtype(&self) -> DType {
        self.terms[self.terms.len() - 1].dtype()
    }

    pub fn operands(&self) -> impl Iterator<Item = &'a View> {
        self.inputs.iter().copied().chain(self.output)
    }

    /// For `kernel`, whose hole 0 takes `lanes` elements.
    pub fn filling(&self, kernel: &'static str, lanes: usize) -> Filling {
        let nest = &self.nest;
        let whole_packets = nest.innermost() == 0 || nest.lens[nest.innermost()].is_multiple_of(lanes);
        let mut arguments = SmallVec::from_slice(self.scalars);
        for &len in &nest.lens[1..] {
            let Divisor { value, reciprocal, shift } = Divisor::new(len as u64);
            arguments.extend([value, reciprocal, shift]);
        }
        let mut accesses = SmallVec::new();
        for (i, view) in self.operands().enumerate() {
            let aligned = view.address.is_multiple_of((lanes * view.dtype.size()).min(PACKET as usize) as u64);
            let outer = || (0..nest.innermost()).map(|level| nest.stride(i, level));
            let access = match nest.stride(i, nest.innermost()) {
                _ if aligned && nest.is_dense(i) => Access::Dense,
                0 if whole_packets || outer().all(|stride| stride == 0) => Access::Splat,
                1 if whole_packets && aligned && outer().all(|stride| stride % lanes as isize == 0) => Access::Packet,
                _ => Access::Lanes,
            };
            accesses.push(access);
            arguments.push(view.address);
            if access != Access::Dense {
                arguments.extend(
                    (0..nest.lens.len()).map(|level| (nest.stride(i, level) * view.dtype.size() as isize) as u64),
                );
            }
        }
        let (terms, stores, levels) = (Terms::from_slice(self.terms), self.output.is_some(), nest.lens.len() as u8);
        let structure = Structure { kernel, stores, terms, accesses, lanes: lanes as u8, levels, whole_packets };
        Filling { structure, arguments }
    }
}

impl fmt::Display for Filling {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Structure { kernel, terms, accesses, lanes, levels, .. } = &self.structure;
        let operations = terms.iter().filter(|term| matches!(term, Term::Apply(..))).count();
        write!(f, "{kernel}: {operations} operations, {lanes} lanes, {levels} loops, operands {accesses:?}")
    }
}
