//! Matrices in global memory that tiles are stored to.

use core::marker::PhantomData;

use super::registers::place_of;
use super::stack::{Matrix, Stack, narrowed, sides};
use super::{Half, RegisterTile, lane, pack};
use crate::device::memory::store_output;
use crate::{bf16, f16, warp};

/// A kernel's parameter for a matrix, or a stack of them with up to two further axes, to which it stores tiles.
///
/// The host passes a tensor with any strides. Rows that are contiguous and start at multiples of 16 bytes are the fastest.
#[repr(C)]
pub struct MatrixOutput<'a, T> {
    matrix: Matrix,
    borrowed: PhantomData<&'a mut [T]>,
}

impl<T: Stored> MatrixOutput<'_, T> {
    /// # Safety
    /// The stack must be writable, and nothing but such outputs may use it.
    #[doc(hidden)]
    #[inline(always)]
    pub unsafe fn new(stack: Stack) -> Self {
        Self { matrix: Matrix::first(stack), borrowed: PhantomData }
    }

    sides!();

    /// Another matrix of the stack. It panics if there is none at this index.
    #[inline(always)]
    #[track_caller]
    pub fn at(&mut self, batch: [usize; 2]) -> MatrixOutput<'_, T> {
        MatrixOutput { matrix: self.matrix.at(batch), borrowed: PhantomData }
    }

    /// Stores a tile with its first element at `[row, column]`, but for what lies outside the matrix.
    ///
    /// If two blocks store to one element, a GPU keeps either value, and the emulator reports the race.
    #[inline(always)]
    #[track_caller]
    pub fn store<const COLUMNS: usize>(&mut self, corner: [usize; 2], tile: &RegisterTile<COLUMNS>) {
        let corner = narrowed(corner);
        let Stack { shape, strides, .. } = self.matrix.stack;
        let is_aligned = (self.matrix.address_of(corner) | strides[2] as u64).is_multiple_of(16);
        let is_whole = corner[1] + COLUMNS as u32 <= shape[3];
        let target = Target { matrix: self.matrix, corner };
        // SAFETY: the matrix is writable, and each store checks its index.
        unsafe {
            if is_aligned & is_whole & (strides[3] == size_of::<T>() as i64) {
                T::store_rows(target, tile);
            } else {
                target.store_elements::<T, COLUMNS>(tile);
            }
        }
    }
}

/// A tile of a matrix.
#[derive(Clone, Copy)]
pub struct Target {
    matrix: Matrix,
    corner: [u32; 2],
}

impl Target {
    /// Stores a tile with any strides and edges.
    #[inline(always)]
    #[track_caller]
    unsafe fn store_elements<T: Stored, const COLUMNS: usize>(&self, tile: &RegisterTile<COLUMNS>) {
        let stride = self.matrix.stack.strides[3];
        for half in 0..2 {
            let [row, column] = place_of(2 * half);
            let first = [self.corner[0] + row, self.corner[1] + column];
            let inside = self.matrix.rest_of_row(first);
            let mut address = self.matrix.address_of(first);
            for block in 0..COLUMNS / 8 {
                let index = 4 * block + 2 * half;
                let column = 8 * block as u32;
                store_output::<T, T>(address, T::rounded(tile.values[index]), column < inside);
                store_output::<T, T>(
                    address.wrapping_add_signed(stride),
                    T::rounded(tile.values[index + 1]),
                    column + 1 < inside,
                );
                address = address.wrapping_add_signed(8 * stride);
            }
        }
    }

    /// Stores some neighbours, in a tile whose rows are contiguous and lie wholly inside the matrix or outside it.
    #[inline(always)]
    #[track_caller]
    unsafe fn store_in_row<T, Values: Copy>(&self, [row, column]: [u32; 2], values: Values) {
        let start = [self.corner[0] + row, self.corner[1]];
        let address = self.matrix.address_of(start).wrapping_add(u64::from(column) * size_of::<T>() as u64);
        store_output::<T, _>(address, values, self.matrix.rest_of_row(start) > 0);
    }

    /// A lane's pair would fill an eighth of a line. So the lanes of a quad swap their pairs until each has eight neighbours.
    #[inline(always)]
    #[track_caller]
    unsafe fn store_halves<T: Half, const COLUMNS: usize>(&self, tile: &RegisterTile<COLUMNS>) {
        for group in 0..COLUMNS / 32 {
            for half in 0..2 {
                let pair = |block: usize| 16 * group + 4 * block + 2 * half;
                let mut words =
                    [0, 1, 2, 3].map(|block| pack::<T>([tile.values[pair(block)], tile.values[pair(block) + 1]]));
                for swap in 0..4 {
                    let (bit, low) = [(1, 0), (1, 2), (2, 0), (2, 1)][swap];
                    let high = low + bit as usize;
                    let is_upper = lane() & bit != 0;
                    let received = warp::shuffle_xor(if is_upper { words[low] } else { words[high] }, bit);
                    words[low] = if is_upper { received } else { words[low] };
                    words[high] = if is_upper { words[high] } else { received };
                }
                self.store_in_row::<T, _>([place_of(2 * half)[0], 32 * group as u32 + lane() % 4 * 8], words);
            }
        }
    }
}

/// `f32`, `f16` or `bf16`: what a tile can be stored as.
pub trait Stored: crate::GpuFloat {
    #[doc(hidden)]
    fn rounded(value: f32) -> Self;
    #[doc(hidden)]
    unsafe fn store_rows<const COLUMNS: usize>(target: Target, tile: &RegisterTile<COLUMNS>);
}

impl Stored for f32 {
    #[inline(always)]
    fn rounded(value: f32) -> Self {
        value
    }

    #[inline(always)]
    #[track_caller]
    unsafe fn store_rows<const COLUMNS: usize>(target: Target, tile: &RegisterTile<COLUMNS>) {
        for pair in 0..COLUMNS / 4 {
            target.store_in_row::<Self, _>(place_of(2 * pair), [tile.values[2 * pair], tile.values[2 * pair + 1]]);
        }
    }
}

macro_rules! halves {
    ($($T:ident)*) => {$(
        impl Stored for $T {
            #[inline(always)]
            fn rounded(value: f32) -> Self {
                Self::from_f32(value)
            }

            #[inline(always)]
            #[track_caller]
            unsafe fn store_rows<const COLUMNS: usize>(target: Target, tile: &RegisterTile<COLUMNS>) {
                target.store_halves::<Self, COLUMNS>(tile);
            }
        }
    )*};
}

halves!(f16 bf16);
