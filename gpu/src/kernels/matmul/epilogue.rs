//! From a thread's sums to memory: alpha, beta, rounding, and the edges of the matrix.

use super::Matrix;
use super::schedule::Tile;
use crate::device::computed_here;
use crate::device::memory::Global;
use crate::math::{Constant, Element, Real};

/// How sums reach memory. The tiled kernels need contiguous rows.
#[derive(Clone, Copy, Debug, PartialEq)]
#[repr(u32)]
pub enum Store {
    /// One element at a time.
    Each,
    /// Two neighbours at a time: rows have an even length and aligned starts.
    Pairs,
    /// Hopper's 16-bit kernels only: through shared memory and TMA.
    Boxes,
    /// As `Pairs`, but unrounded and to a place per part of k, for [`reduce`](super::reduce) to finish.
    Partials,
}

/// The m × n matrices that a product is written to.
#[derive(Clone, Copy, Debug)]
#[repr(C)]
pub struct Output {
    pub matrix: Matrix,
    /// For [`Store::Partials`], the elements from one part of k to the next.
    pub split_stride: i64,
    pub alpha: Constant,
    /// If zero, the matrix is not read.
    pub beta: Constant,
    pub m: u32,
    pub n: u32,
    pub store: Store,
}

impl Output {
    /// Finishes one element.
    #[inline(always)]
    pub(super) unsafe fn put<T: Element>(&self, batch: u32, split: u32, [row, col]: [u32; 2], sum: T::Wide) {
        if self.store == Store::Partials {
            return self.matrix.at(batch, row, col).offset(i64::from(split) * self.split_stride).write(sum);
        }
        let place = self.matrix.at::<T>(batch, row, col);
        let beta: T::Wide = self.beta.get();
        let product = sum * self.alpha.get();
        place.write(T::narrow(if beta == Real::ZERO { product } else { beta.fma(place.read().widen(), product) }));
    }
}

/// Where a thread's sums lie in the tile. They come in pairs of neighbouring columns.
pub(super) trait Layout {
    const PAIRS: usize;
    /// Whether to multiply by an alpha of 1 too. Stores need pairs of neighbouring registers; if they are given products,
    /// ptxas is free to put each sum in the register bank that suits the main loop.
    const ALWAYS_SCALES: bool = false;

    /// The row and column of a pair, from those of the first. Of each 16, none is above or left of their first.
    fn place(pair: usize) -> [u32; 2];
}

/// One thread's part of a tile of `C`.
pub(super) struct Epilogue<'a> {
    output: &'a Output,
    batch: u32,
    split: u32,
    corner: [u32; 2],
}

impl<'a> Epilogue<'a> {
    /// For the thread whose first sum is at `[row, col]` in `tile`.
    #[inline(always)]
    pub fn new(output: &'a Output, tile: &Tile, [row, col]: [u32; 2]) -> Self {
        Self { output, batch: tile.batch, split: tile.split, corner: [tile.row + row, tile.col + col] }
    }

    /// For the thread whose first sum is at `corner` of the only matrix.
    #[cfg(any(target_feature = "sm_80", not(target_arch = "nvptx64")))]
    #[inline(always)]
    pub fn at(output: &'a Output, corner: [u32; 2]) -> Self {
        Self { output, batch: 0, split: 0, corner }
    }

    /// Calls `visit` with the index and address of every `step`-th sum, and whether it lies inside the matrix.
    #[inline(always)]
    fn each<T: Copy, L: Layout>(&self, step: usize, mut visit: impl FnMut(usize, Global<T>, bool)) {
        let (Output { matrix, split_stride, m, n, .. }, [row, col]) = (self.output, self.corner);
        let corner = matrix.at::<T>(self.batch, row, col).offset(i64::from(self.split) * split_stride);
        let row_stride = computed_here(matrix.row_stride);
        let [rows, cols] = [m.saturating_sub(row), n.saturating_sub(col)].map(|left| computed_here(left.into()) as u32);
        let inside = |[row, col]: [u32; 2]| row < rows && col < cols;
        // The test on each group also keeps ptxas from starting more loads than it has registers for.
        let group = L::PAIRS.min(16);
        for first in (0..L::PAIRS / group).map(|i| i * group) {
            if inside(L::place(first)) {
                for i in (0..2 * group / step).map(|i| 2 * first + i * step) {
                    let [row, col] = L::place(i / 2);
                    let col = col + i as u32 % 2;
                    let line = computed_here(corner.offset(i64::from(row) * row_stride).0 as i64);
                    visit(i, Global::at(line as u64).offset(col.into()), inside([row, col]));
                }
            }
        }
    }

    /// Applies alpha and beta.
    #[inline(always)]
    pub unsafe fn scale<T: Element, L: Layout>(&self, sums: &mut [T::Wide]) {
        let alpha: T::Wide = self.output.alpha.get();
        if L::ALWAYS_SCALES || alpha != Real::ONE {
            (0..2 * L::PAIRS).for_each(|i| sums[i] = sums[i] * alpha);
        }
        let beta: T::Wide = self.output.beta.get();
        if beta != Real::ZERO {
            self.each::<T, L>(
                1,
                #[inline(always)]
                |i, place, inside| {
                    sums[i] = beta.fma(place.read_or_zero(inside).widen(), sums[i]);
                },
            );
        }
    }

    /// Stores the sums in any way but [`Store::Boxes`].
    #[inline(always)]
    pub unsafe fn store<T: Element, L: Layout>(&self, sums: &[T::Wide]) {
        match self.output.store {
            Store::Each => self.each::<T, L>(
                1,
                #[inline(always)]
                |i, place, inside| {
                    place.write_if(inside, T::narrow(sums[i]));
                },
            ),
            Store::Partials if size_of::<T>() == 2 => self.store_pairs::<T::Wide, L>(sums),
            _ => self.store_pairs::<T, L>(sums),
        }
    }

    #[inline(always)]
    unsafe fn store_pairs<T: Element, L: Layout>(&self, sums: &[T::Wide]) {
        self.each::<T, L>(
            2,
            #[inline(always)]
            |i, place, inside| {
                place.cast().write_if(inside, T::narrow_pair([sums[i], sums[i + 1]]));
            },
        );
    }
}

/// Stores a thread's sums of bytes, as they are or as residues. They lie in `ROWS` rows, and the first is at `corner` of the tile.
#[cfg(any(target_feature = "sm_80", not(target_arch = "nvptx64")))]
#[inline(always)]
pub(super) unsafe fn store_integers<L: Layout, const ROWS: usize>(
    sums: &[u32],
    p: &super::Problem,
    tile: &Tile,
    corner: [u32; 2],
) {
    if p.gate.survey == 0 {
        // A store of f32 moves its bits and no more.
        Epilogue::new(&p.c, tile, corner).store::<f32, L>(bytemuck::cast_slice(sums));
    } else {
        super::residues::store::<ROWS>(p, tile, corner, sums);
    }
}
