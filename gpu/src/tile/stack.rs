//! What the host passes for a stack of matrices.

use core::marker::PhantomData;

use bytemuck::{Pod, Zeroable};

/// The side of the boxes that TMA moves, and that a shared tile is made of.
pub const BOX: u32 = 64;
/// No axis may be longer, so that the corner of a box past the edge still fits TMA's coordinates.
pub const MAX_SIDE: u32 = (1 << 31) - 1024;

/// Two axes of batches, the rows and the columns.
#[derive(Clone, Copy, Debug)]
#[repr(C)]
pub struct Stack {
    pub address: u64,
    pub shape: [u32; 4],
    /// In bytes.
    pub strides: [i64; 4],
}

// SAFETY: it has only integers, and no padding.
unsafe impl Zeroable for Stack {}
// SAFETY: as above.
unsafe impl Pod for Stack {}

/// What a GPU gets for a [`MatrixInput`](super::MatrixInput). The builder aligns it to 64 bytes where TMA reads it.
#[repr(C)]
pub struct Passed<T> {
    /// A `CUtensorMap`, or zeros before Hopper.
    pub tensor_map: [u64; 16],
    pub stack: Stack,
    element: PhantomData<T>,
}

/// One matrix of a stack.
#[derive(Clone, Copy)]
#[repr(C)]
pub struct Matrix {
    pub stack: Stack,
    pub batch: [u32; 2],
}

impl Matrix {
    #[inline(always)]
    pub(super) fn first(stack: Stack) -> Self {
        Self { stack, batch: [0; 2] }
    }

    #[inline(always)]
    #[track_caller]
    pub(super) fn at(self, batch: [usize; 2]) -> Self {
        let [outer, inner, ..] = self.stack.shape;
        assert!(batch[0] < outer as usize && batch[1] < inner as usize, "the stack has no matrix at this index");
        Self { batch: batch.map(|index| index as u32), ..self }
    }

    #[inline(always)]
    pub(super) fn address_of(&self, [row, column]: [u32; 2]) -> u64 {
        let index = [self.batch[0], self.batch[1], row, column];
        let offset = |axis: usize| i64::from(index[axis]).wrapping_mul(self.stack.strides[axis]);
        (0..4).fold(self.stack.address, |address, axis| address.wrapping_add_signed(offset(axis)))
    }

    /// The elements of a row from this one on, or none if it is outside.
    #[inline(always)]
    pub(super) fn rest_of_row(&self, [row, column]: [u32; 2]) -> u32 {
        let [outer, inner, rows, columns] = self.stack.shape;
        let has_row = (row < rows) & (outer > 0) & (inner > 0);
        if has_row { columns.saturating_sub(column) } else { 0 }
    }
}

/// A tile's corner in 32 bits. One that is far outside stays outside.
#[inline(always)]
pub(super) fn narrowed(corner: [usize; 2]) -> [u32; 2] {
    corner.map(|index| index.min(MAX_SIDE as usize) as u32)
}

/// The methods that inputs and outputs have in common. `self.matrix` is a [`Matrix`].
macro_rules! sides {
    () => {
        inlined! {
            /// The rows of each matrix.
            pub fn rows(&self) -> usize {
                self.matrix.stack.shape[2] as usize
            }

            /// The columns of each matrix.
            pub fn columns(&self) -> usize {
                self.matrix.stack.shape[3] as usize
            }

            /// The lengths of the two axes before the rows. One that the tensor lacks is 1.
            pub fn batches(&self) -> [usize; 2] {
                [0, 1].map(|axis| self.matrix.stack.shape[axis] as usize)
            }
        }
    };
}

pub(super) use sides;
