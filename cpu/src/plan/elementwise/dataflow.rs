//! An expression as a list of terms, which is what every back end runs.

use ironwarp_gpu::kernels::elementwise::Op;
use ironwarp_gpu::math::DType;
use smallvec::SmallVec;

use crate::plan::layout::View;

/// An operand, by its position in the [`Dataflow`].
pub(crate) type OperandId = u8;
/// An earlier term, by its position in the [`Dataflow`].
pub(crate) type TermId = u16;

/// An element that is found through an index: the operand's own element, moved by an offset that a term computes.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Indexed {
    pub operand: OperandId,
    pub dtype: DType,
    /// An i64 that counts bytes.
    pub offset: TermId,
    /// A power of two, at most a packet, that divides every offset.
    pub alignment: u8,
}

/// What a scatter does with the element that it finds.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Combine {
    /// Overwrites it. On a GPU, the values that meet in one element must be equal.
    Replace,
    /// Adds to it. A GPU does that for integers of 4 and 8 bytes.
    Add,
}

/// One step of an expression, which is taken for each element.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Term {
    /// The operand's element.
    Input(OperandId, DType),
    /// The address of the operand's element, as an i64. The operand is not memory, but bytes from address 0 on.
    Position(OperandId),
    /// A number, by the position of its first word among the scalars.
    Scalar(u8, DType),
    /// The arguments, but for a condition, have the given dtype. Those past the operation's arity repeat the first.
    Apply(Op, DType, [TermId; 3]),
    Gather(Indexed),
    /// Writes a term to the operand's element.
    Store(OperandId, DType, TermId),
    /// Writes a term to an indexed element, if the condition, a bool, is true.
    Scatter {
        to: Indexed,
        value: TermId,
        condition: TermId,
        combine: Combine,
    },
}

impl Term {
    /// The dtype of what it gives or writes.
    #[inline]
    pub fn dtype(self) -> DType {
        match self {
            Self::Apply(op, dtype, _) => op.result(dtype),
            Self::Position(_) => DType::I64,
            Self::Input(_, dtype) | Self::Scalar(_, dtype) | Self::Store(_, dtype, _) => dtype,
            Self::Gather(indexed) | Self::Scatter { to: indexed, .. } => indexed.dtype,
        }
    }

    /// Calls `visit` at least once with each term that it reads.
    #[inline]
    pub fn for_each_argument(self, visit: impl FnMut(TermId)) {
        match self {
            Self::Input(..) | Self::Position(_) | Self::Scalar(..) => {}
            Self::Apply(.., arguments) => arguments.into_iter().for_each(visit),
            Self::Gather(Indexed { offset: only, .. }) | Self::Store(.., only) => [only].into_iter().for_each(visit),
            Self::Scatter { to, value, condition, .. } => [to.offset, value, condition].into_iter().for_each(visit),
        }
    }

    pub fn writes(self) -> bool {
        matches!(self, Self::Store(..) | Self::Scatter { .. })
    }
}

pub(crate) type Terms = SmallVec<[Term; 8]>;

/// An expression. The terms that write come last. If there are none, the last term's value goes to the kernel.
#[derive(Clone, Copy)]
pub(crate) struct Dataflow<'a> {
    pub terms: &'a [Term],
    pub operands: &'a [&'a View],
    /// The bits of each, in its term's dtype. A complex128 takes two words.
    pub scalars: &'a [u64],
}

/// A [`Dataflow`] that owns its lists.
pub(crate) struct OwnedDataflow {
    terms: Terms,
    operands: SmallVec<[View; 4]>,
    scalars: SmallVec<[u64; 4]>,
}

impl Dataflow<'_> {
    /// The dtype of the last term.
    pub fn dtype(&self) -> DType {
        self.terms[self.terms.len() - 1].dtype()
    }

    pub fn scatters(&self) -> bool {
        self.terms.iter().any(|term| matches!(term, Term::Scatter { .. }))
    }

    pub fn to_owned(self) -> OwnedDataflow {
        OwnedDataflow {
            terms: Terms::from_slice(self.terms),
            operands: self.operands.iter().copied().cloned().collect(),
            scalars: SmallVec::from_slice(self.scalars),
        }
    }
}

impl OwnedDataflow {
    /// Lends it to `work`.
    pub fn with<T>(&self, work: impl FnOnce(Dataflow) -> T) -> T {
        let operands: SmallVec<[&View; 4]> = self.operands.iter().collect();
        work(Dataflow { terms: &self.terms, operands: &operands, scalars: &self.scalars })
    }
}
