//! The factors of a product.

use core::marker::PhantomData;

use super::{Half, SharedTile, shared};

/// A [`RegisterTile`](super::RegisterTile) that has been rounded to `f16` or `bf16`. It can be the left factor of a product.
#[derive(Clone, Copy)]
pub struct HalfTile<T, const COLUMNS: usize> {
    /// A pair of values in each. Only the first quarter is used, since stable Rust cannot divide a length.
    pub(super) words: [u32; COLUMNS],
    pub(super) element: PhantomData<T>,
}

/// The transpose of a [`SharedTile`], with its own `ROWS` and `COLUMNS`.
#[derive(Clone, Copy)]
pub struct Transposed<'a, T, const ROWS: usize, const COLUMNS: usize>(pub(super) SharedTile<'a, T, COLUMNS, ROWS>);

/// A factor in shared memory. Its elements go by k and by their *side*: the row of a left factor, or the column of a right one.
#[derive(Clone, Copy)]
pub struct InShared {
    pub(super) address: u32,
    pub(super) sides: u32,
    pub(super) depth: u32,
    /// Whether the stored tile's rows run along k.
    pub(super) is_k_major: bool,
}

impl InShared {
    /// The rows of the stored tile.
    #[inline(always)]
    pub(super) fn lines(&self) -> u32 {
        if self.is_k_major { self.sides } else { self.depth }
    }

    /// An element's row and column in the stored tile.
    #[inline(always)]
    pub(super) fn index(&self, side: u32, k: u32) -> [u32; 2] {
        if self.is_k_major { [side, k] } else { [k, side] }
    }

    #[cfg(not(target_feature = "sm_90a"))]
    #[inline(always)]
    pub(super) fn place<U: Copy>(&self, index: [u32; 2]) -> crate::device::memory::Shared<U> {
        crate::device::memory::Shared::at(self.address + shared::swizzled_offset(self.lines(), index))
    }

    /// Where the part that starts at this element begins, for the tensor cores, which undo the swizzle.
    #[cfg(any(target_feature = "sm_90a", not(target_arch = "nvptx64")))]
    #[inline(always)]
    pub(super) fn offset_of(&self, side: u32, k: u32) -> u32 {
        shared::plain_offset(self.lines(), self.index(side, k))
    }
}

/// Where a left factor is.
#[derive(Clone, Copy)]
pub enum Factor<'a> {
    Shared(InShared),
    Registers(&'a [u32]),
}

pub trait Sealed {}

/// A left factor with `K` columns: a [`SharedTile`], its transpose, or a `&HalfTile`.
///
/// Each warp takes its own 16 rows of a shared tile. In a block that has more warps than that needs, they start again at the top.
pub trait Left<T, const K: usize>: Sealed {
    #[doc(hidden)]
    fn factor(&self) -> Factor<'_>;
}

/// A right factor of `K` × `COLUMNS`: a [`SharedTile`], or its transpose.
pub trait Right<T, const K: usize, const COLUMNS: usize>: Sealed {
    #[doc(hidden)]
    fn factor(&self) -> InShared;
}

impl<T, const ROWS: usize, const COLUMNS: usize> Sealed for SharedTile<'_, T, ROWS, COLUMNS> {}
impl<T, const ROWS: usize, const COLUMNS: usize> Sealed for Transposed<'_, T, ROWS, COLUMNS> {}
impl<T, const COLUMNS: usize> Sealed for &HalfTile<T, COLUMNS> {}

impl<T: Half, const ROWS: usize, const K: usize> Left<T, K> for SharedTile<'_, T, ROWS, K> {
    #[inline(always)]
    fn factor(&self) -> Factor<'_> {
        Factor::Shared(InShared { address: self.address, sides: ROWS as u32, depth: K as u32, is_k_major: true })
    }
}

impl<T: Half, const ROWS: usize, const K: usize> Left<T, K> for Transposed<'_, T, ROWS, K> {
    #[inline(always)]
    fn factor(&self) -> Factor<'_> {
        Factor::Shared(InShared { address: self.0.address, sides: ROWS as u32, depth: K as u32, is_k_major: false })
    }
}

impl<T: Half, const K: usize> Left<T, K> for &HalfTile<T, K> {
    #[inline(always)]
    fn factor(&self) -> Factor<'_> {
        Factor::Registers(&self.words[..K / 4])
    }
}

impl<T: Half, const K: usize, const COLUMNS: usize> Right<T, K, COLUMNS> for SharedTile<'_, T, K, COLUMNS> {
    #[inline(always)]
    fn factor(&self) -> InShared {
        InShared { address: self.address, sides: COLUMNS as u32, depth: K as u32, is_k_major: false }
    }
}

impl<T: Half, const K: usize, const COLUMNS: usize> Right<T, K, COLUMNS> for Transposed<'_, T, K, COLUMNS> {
    #[inline(always)]
    fn factor(&self) -> InShared {
        InShared { address: self.0.address, sides: COLUMNS as u32, depth: K as u32, is_k_major: true }
    }
}

/// The four registers that hold 16 values of k, from the `slice`th on, of a left factor.
#[cfg(any(target_feature = "sm_80", not(target_arch = "nvptx64")))]
#[inline(always)]
pub(super) fn slice_of(words: &[u32], slice: usize) -> [u32; 4] {
    [words[4 * slice], words[4 * slice + 1], words[4 * slice + 2], words[4 * slice + 3]]
}
