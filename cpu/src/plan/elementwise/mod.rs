//! From an expression and its operands to the code that is spliced into the holes of a kernel.

mod dataflow;
mod dense;
mod launch;
mod program;

use std::fmt;
use std::hash::{Hash, Hasher};

pub(crate) use dataflow::{Combine, Dataflow, Indexed, OperandId, Term, TermId, Terms};
use ironwarp_gpu::kernels::PACKET;
use ironwarp_gpu::math::{Divisor, SmallDivisor};
pub(crate) use launch::is_elementary;
pub(crate) use program::{Program, Step, piece};
use smallvec::SmallVec;

use super::layout::Nest;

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
    pub terms: Terms,
    /// For each operand.
    pub accesses: SmallVec<[Access; 8]>,
    pub lanes: u8,
    pub levels: u8,
    /// Whether every packet lies within one run of the innermost loop.
    pub whole_packets: bool,
    /// Whether the counters and offsets of strided operands need 64 bits.
    pub wide_offsets: bool,
}

/// Every launch looks its structure up, so only what tells most of them apart is hashed.
impl Hash for Structure {
    #[inline]
    fn hash<H: Hasher>(&self, state: &mut H) {
        state.write_u32(self.accesses.iter().fold(self.levels.into(), |bits, &access| bits << 2 ^ access as u32));
        for term in &self.terms {
            match term {
                Term::Apply(op, dtype, _) => (op, dtype).hash(state),
                other => other.dtype().hash(state),
            }
        }
    }
}

/// An expression as a kernel takes it: the code for its holes, and that code's arguments.
#[derive(Clone)]
pub(crate) struct Splice {
    pub structure: Structure,
    /// First the scalars. Then three words of a divisor for each level but the outermost. Then each operand's address and,
    /// unless it is dense, its step in bytes at each level.
    pub arguments: SmallVec<[u64; 16]>,
}

/// An expression, and the loops over its operands.
pub(crate) struct Loops<'a> {
    pub dataflow: Dataflow<'a>,
    pub nest: Nest,
}

impl<'a> Loops<'a> {
    /// The loops over the axes `order` of `shape`. That is not empty, and the operands broadcast to it.
    pub fn new(dataflow: Dataflow<'a>, shape: &[usize], order: &[usize]) -> Self {
        let stride = |operand: usize, axis| dataflow.operands[operand].broadcast_stride(axis, shape.len());
        Self { dataflow, nest: Nest::new(shape, order, dataflow.operands.len(), stride) }
    }

    pub fn len(&self) -> usize {
        self.nest.lens.iter().product()
    }

    /// The code for `kernel`, whose hole 0 takes `lanes` elements.
    pub fn splice(&self, kernel: &'static str, lanes: usize) -> Splice {
        let nest = &self.nest;
        let whole_packets = nest.innermost() == 0 || nest.lens[nest.innermost()].is_multiple_of(lanes);
        let operands = 0..self.dataflow.operands.len();
        let accesses: SmallVec<_> = operands.map(|operand| self.access(operand, lanes, whole_packets)).collect();
        let is_strided = |&operand: &usize| accesses[operand] != Access::Dense;
        let wide_offsets = (0..accesses.len()).filter(is_strided).any(|operand| self.needs_wide_offsets(operand));

        let mut arguments = SmallVec::from_slice(self.dataflow.scalars);
        for &len in &nest.lens[1..] {
            if wide_offsets {
                let Divisor { value, reciprocal, shift } = Divisor::new(len as u64);
                arguments.extend([value, reciprocal, shift]);
            } else {
                let SmallDivisor { value, reciprocal, shift } = SmallDivisor::new(len as u32);
                arguments.extend([value, reciprocal, shift].map(u64::from));
            }
        }
        for (operand, view) in self.dataflow.operands.iter().enumerate() {
            arguments.push(view.address);
            if is_strided(&operand) {
                arguments.extend((0..nest.lens.len()).map(|level| self.step(operand, level) as u64));
            }
        }

        let structure = Structure {
            kernel,
            terms: Terms::from_slice(self.dataflow.terms),
            accesses,
            lanes: lanes as u8,
            levels: nest.lens.len() as u8,
            whole_packets,
            wide_offsets,
        };
        Splice { structure, arguments }
    }

    /// The operand's stride at a level, in bytes.
    fn step(&self, operand: usize, level: usize) -> isize {
        self.nest.stride(operand, level) * self.dataflow.operands[operand].dtype.size() as isize
    }

    fn needs_wide_offsets(&self, operand: usize) -> bool {
        let levels = self.nest.lens.iter().enumerate();
        let reach: usize = levels.map(|(level, len)| (len - 1) * self.step(operand, level).unsigned_abs()).sum();
        reach.max(self.len()) > i32::MAX as usize
    }

    fn access(&self, operand: usize, lanes: usize, whole_packets: bool) -> Access {
        let nest = &self.nest;
        let view = self.dataflow.operands[operand];
        let packet_bytes = (lanes * view.dtype.size()).min(PACKET as usize);
        let is_aligned = view.address.is_multiple_of(packet_bytes as u64);
        let mut outer_strides = (0..nest.innermost()).map(|level| nest.stride(operand, level));
        match nest.stride(operand, nest.innermost()) {
            _ if is_aligned && nest.is_dense(operand) => Access::Dense,
            _ if lanes == 1 => Access::Lanes,
            0 if whole_packets || outer_strides.all(|stride| stride == 0) => Access::Splat,
            1 if whole_packets && is_aligned && outer_strides.all(|stride| stride % lanes as isize == 0) => {
                Access::Packet
            }
            _ => Access::Lanes,
        }
    }
}

impl fmt::Display for Splice {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Structure { kernel, terms, accesses, lanes, levels, .. } = &self.structure;
        let operations = terms.iter().filter(|term| matches!(term, Term::Apply(..))).count();
        write!(f, "{kernel}: {operations} operations, {lanes} lanes, {levels} loops, operands {accesses:?}")
    }
}
