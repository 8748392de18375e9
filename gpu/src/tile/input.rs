//! Matrices in global memory that tiles are loaded from.

use core::marker::PhantomData;

use super::stack::{Matrix, Stack, narrowed, sides};
use super::{Half, SharedTile};

/// A kernel's parameter for a matrix, or a stack of them with up to two further axes, whose tiles it loads.
///
/// The host passes a tensor. One whose rows are not contiguous, or do not start at multiples of 16 bytes, is copied first.
#[derive(Clone, Copy)]
#[repr(C)]
pub struct MatrixInput<'a, T> {
    /// Where TMA finds its description. In the emulator it is the number of one of the launch's tensor maps.
    tensor_map: u64,
    matrix: Matrix,
    borrowed: PhantomData<&'a [T]>,
}

impl<'a, T: Half> MatrixInput<'a, T> {
    /// # Safety
    /// The map must describe the stack in boxes of 64 × 64, and the stack's rows must be contiguous and aligned to 16 bytes.
    #[doc(hidden)]
    #[inline(always)]
    pub unsafe fn new(tensor_map: u64, stack: Stack) -> Self {
        Self { tensor_map, matrix: Matrix::first(stack), borrowed: PhantomData }
    }

    /// The calling kernel's parameter at this position. `#[kernel]` calls this.
    ///
    /// # Safety
    /// That parameter must be `passed`.
    #[cfg(target_arch = "nvptx64")]
    #[doc(hidden)]
    #[inline(always)]
    pub unsafe fn of_parameter<const POSITION: usize>(passed: super::stack::Passed<T>) -> Self {
        let tensor_map = by_units! { hopper: crate::device::tma::map_in_parameter::<POSITION>(), ampere: 0, plain: 0 };
        Self::new(tensor_map, passed.stack)
    }

    sides!();

    /// Another matrix of the stack. It panics if there is none at this index.
    #[inline(always)]
    #[track_caller]
    pub fn at(self, batch: [usize; 2]) -> Self {
        Self { matrix: self.matrix.at(batch), ..self }
    }

    /// The tile whose first element is at `[row, column]`, for a pipeline to load. What lies outside the matrix loads as zeros.
    ///
    /// Both sides are multiples of 64. It panics unless the column is a multiple of 8.
    #[inline(always)]
    #[track_caller]
    pub fn tile<const ROWS: usize, const COLUMNS: usize>(&self, corner: [usize; 2]) -> TileLoad<'a, T, ROWS, COLUMNS> {
        assert!(corner[1].is_multiple_of(8), "a tile must start at a column that is a multiple of 8");
        TileLoad { source: *self, corner: narrowed(corner) }
    }
}

/// A tile of a [`MatrixInput`] that is yet to be loaded.
#[derive(Clone, Copy)]
pub struct TileLoad<'a, T, const ROWS: usize, const COLUMNS: usize> {
    source: MatrixInput<'a, T>,
    corner: [u32; 2],
}

/// The copy of one tile to shared memory.
pub struct Transfer {
    #[cfg_attr(all(target_arch = "nvptx64", not(target_feature = "sm_90a")), expect(dead_code))]
    pub(super) tensor_map: u64,
    pub(super) matrix: Matrix,
    pub(super) corner: [u32; 2],
    pub(super) shape: [u32; 2],
    pub(super) to: u32,
}

pub trait Sealed {}

/// What fills one stage: a [`TileLoad`], or a tuple of up to four.
pub trait Loads: Sealed + Copy {
    /// The [`SharedTile`]s that it becomes.
    type Stage<'a>;
    #[doc(hidden)]
    const BYTES: u32;

    #[doc(hidden)]
    fn stage<'a>(address: u32) -> Self::Stage<'a>;
    #[doc(hidden)]
    fn for_each(self, address: u32, start: impl Fn(Transfer) + Copy);
}

impl<T, const ROWS: usize, const COLUMNS: usize> Sealed for TileLoad<'_, T, ROWS, COLUMNS> {}

impl<T: Half, const ROWS: usize, const COLUMNS: usize> Loads for TileLoad<'_, T, ROWS, COLUMNS> {
    type Stage<'a> = SharedTile<'a, T, ROWS, COLUMNS>;
    const BYTES: u32 = SharedTile::<T, ROWS, COLUMNS>::BYTES;

    #[inline(always)]
    fn stage<'a>(address: u32) -> Self::Stage<'a> {
        SharedTile::at(address)
    }

    #[inline(always)]
    fn for_each(self, to: u32, start: impl Fn(Transfer) + Copy) {
        let MatrixInput { tensor_map, matrix, .. } = self.source;
        start(Transfer { tensor_map, matrix, corner: self.corner, shape: [ROWS as u32, COLUMNS as u32], to });
    }
}

/// Returns `address`, and moves it past the tiles of an `L`.
#[inline(always)]
fn take<L: Loads>(address: &mut u32) -> u32 {
    core::mem::replace(address, *address + L::BYTES)
}

macro_rules! tuples {
    ($(($($L:ident $index:tt),*))*) => {$(
        impl<$($L),*> Sealed for ($($L,)*) {}

        impl<$($L: Loads),*> Loads for ($($L,)*) {
            type Stage<'a> = ($($L::Stage<'a>,)*);
            const BYTES: u32 = 0 $(+ $L::BYTES)*;

            #[inline(always)]
            fn stage<'a>(mut address: u32) -> Self::Stage<'a> {
                ($($L::stage(take::<$L>(&mut address)),)*)
            }

            #[inline(always)]
            fn for_each(self, mut address: u32, start: impl Fn(Transfer) + Copy) {
                $(self.$index.for_each(take::<$L>(&mut address), start);)*
            }
        }
    )*};
}

tuples!((A 0, B 1) (A 0, B 1, C 2) (A 0, B 1, C 2, D 3));

#[cfg(not(target_feature = "sm_90a"))]
impl Transfer {
    /// Shares the tile's packets of 16 bytes out among the block's threads. `copy` gets each one's address in shared memory, that
    /// in global memory, and its bytes that are inside the matrix.
    #[inline(always)]
    pub(super) fn for_own_packets(&self, copy: impl Fn(u32, u64, u32)) {
        use crate::thread;

        let [rows, columns] = self.shape;
        let per_row = columns / 8;
        let mut packet = thread::thread_idx_x();
        while packet < rows * per_row {
            let within = [packet / per_row, packet % per_row * 8];
            let index = [self.corner[0] + within[0], self.corner[1] + within[1]];
            let bytes = 2 * self.matrix.rest_of_row(index).min(8);
            // Even a copy of no bytes gets an address that is valid.
            let from = if bytes > 0 { self.matrix.address_of(index) } else { self.matrix.stack.address };
            copy(self.to + super::shared::swizzled_offset(rows, within), from, bytes);
            packet += thread::block_dim_x();
        }
    }
}
