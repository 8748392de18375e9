//! Tiles of f32 in a block's registers.
//!
//! Each warp has 16 rows. Of every eight columns, a thread has two neighbours in one row and the same two in the row eight below.
//! So the four lanes of a *quad* share two rows.

#![expect(clippy::needless_range_loop, reason = "a range is sure to be unrolled")]

use core::marker::PhantomData;

use super::{Half, HalfTile, Left, Right, lane, pack, warp_index};
use crate::device::afresh;
use crate::{thread, warp};

/// The row and the column of a thread's value with this index.
#[inline(always)]
pub(super) fn place_of(index: usize) -> [u32; 2] {
    moved([16 * warp_index() + lane() / 4, lane() % 4 * 2], index)
}

/// The same, from those of its first value.
#[inline(always)]
fn moved([row, column]: [u32; 2], index: usize) -> [u32; 2] {
    let index = index as u32;
    [row + index / 2 % 2 * 8, column + index / 4 * 8 + index % 2]
}

/// The place of a thread's first value. The compiler cannot move what follows from it out of a loop, where each of a tile's indices
/// would take a register.
#[inline(always)]
fn first_place_afresh() -> [u32; 2] {
    let own = afresh(thread::thread_idx_x()) % 1024;
    [own / 32 * 16 + own % 32 / 4, own % 4 * 2]
}

/// `[0.0; 256]` would be a loop that is too long to unroll, and so keep the array out of the registers.
#[inline(always)]
fn zeroed<const LEN: usize>() -> [f32; LEN] {
    // SAFETY: zero bits are an f32.
    unsafe { core::mem::zeroed() }
}

/// A tile of f32 with 64, 128 or 256 `COLUMNS`, and with 16 rows for each warp of the block.
///
/// A thread has `COLUMNS / 2` of the values, and a closure sees only those.
#[derive(Clone, Copy)]
pub struct RegisterTile<const COLUMNS: usize> {
    /// Only the first half is used, since stable Rust cannot divide a length.
    pub(super) values: [f32; COLUMNS],
}

/// A value for each row of a [`RegisterTile`].
#[derive(Clone, Copy)]
pub struct PerRow([f32; 2]);

/// A value for each column of a [`RegisterTile`]. A lane keeps every 32nd, so it takes few registers.
#[derive(Clone, Copy)]
pub struct PerColumn<const COLUMNS: usize>([f32; 8]);

impl<const COLUMNS: usize> RegisterTile<COLUMNS> {
    pub(super) const LEN: usize = {
        assert!(matches!(COLUMNS, 64 | 128 | 256), "a register tile has 64, 128 or 256 columns");
        COLUMNS / 2
    };

    /// Changes each of this thread's values, given its index among them.
    #[inline(always)]
    fn each(mut self, mut change: impl FnMut(usize, f32) -> f32) -> Self {
        for index in 0..Self::LEN {
            self.values[index] = change(index, self.values[index]);
        }
        self
    }

    inlined! {
        /// A tile of zeros.
        pub fn zeros() -> Self {
            Self { values: zeroed() }
        }

        /// A tile with these values at each `[row, column]`.
        pub fn from_fn(mut value: impl FnMut([usize; 2]) -> f32) -> Self {
            Self::zeros().map_indexed(|index, _| value(index))
        }

        /// Applies a function to each value.
        pub fn map(self, mut change: impl FnMut(f32) -> f32) -> Self {
            self.each(|_, value| change(value))
        }

        /// The same with each value's `[row, column]`.
        pub fn map_indexed(self, mut change: impl FnMut([usize; 2], f32) -> f32) -> Self {
            let first = first_place_afresh();
            self.each(|index, value| change(moved(first, index).map(|place| place as usize), value))
        }

        /// Joins each value with another tile's.
        pub fn zip(self, other: &Self, mut join: impl FnMut(f32, f32) -> f32) -> Self {
            self.each(|index, value| join(value, other.values[index]))
        }

        /// Joins each value with that of its row.
        pub fn zip_rows(self, rows: PerRow, mut join: impl FnMut(f32, f32) -> f32) -> Self {
            self.each(|index, value| join(value, rows.0[index / 2 % 2]))
        }

        /// Joins each value with that of its column.
        #[track_caller]
        pub fn zip_columns(mut self, columns: &PerColumn<COLUMNS>, mut join: impl FnMut(f32, f32) -> f32) -> Self {
            let first = first_place_afresh()[1];
            for own in 0..COLUMNS / 4 {
                let index = own / 2 * 4 + own % 2;
                let of_column = warp::shuffle(columns.0[own / 8], first + (own / 2 % 4 * 8 + own % 2) as u32);
                self.values[index] = join(self.values[index], of_column);
                self.values[index + 2] = join(self.values[index + 2], of_column);
            }
            self
        }

        /// Joins the values of each row, in a fixed order. The order of `join`'s arguments must not matter.
        #[track_caller]
        pub fn reduce_rows(&self, join: impl Fn(f32, f32) -> f32) -> PerRow {
            let mut totals = [0.0; 2];
            for row in 0..2 {
                // Two chains keep more instructions in flight than one.
                let mut pair = [self.values[2 * row], self.values[2 * row + 1]];
                for block in 1..COLUMNS / 8 {
                    let first = 4 * block + 2 * row;
                    pair = [join(pair[0], self.values[first]), join(pair[1], self.values[first + 1])];
                }
                let own = join(pair[0], pair[1]);
                let of_two_lanes = join(own, warp::shuffle_xor(own, 1));
                totals[row] = join(of_two_lanes, warp::shuffle_xor(of_two_lanes, 2));
            }
            PerRow(totals)
        }

        /// The largest value of each row. It is NaN only if all are.
        #[track_caller]
        pub fn row_maxima(&self) -> PerRow {
            self.reduce_rows(f32::max)
        }

        /// The sum of each row.
        #[track_caller]
        pub fn row_sums(&self) -> PerRow {
            self.reduce_rows(|a, b| a + b)
        }

        /// The values in `f16` or `bf16`.
        pub fn rounded<T: Half>(&self) -> HalfTile<T, COLUMNS> {
            let mut words = [0; COLUMNS];
            for pair in 0..Self::LEN / 2 {
                words[pair] = pack::<T>([self.values[2 * pair], self.values[2 * pair + 1]]);
            }
            by_units! {
                // SAFETY: it only fixes where the words are computed.
                hopper: unsafe { crate::device::wgmma::settle_words(&mut words[..Self::LEN / 2]) },
                ampere: (),
                plain: (),
            }
            HalfTile { words, element: PhantomData }
        }

        /// `left · right`.
        #[track_caller]
        pub fn product<T: Half, const K: usize>(left: impl Left<T, K>, right: impl Right<T, K, COLUMNS>) -> Self {
            let mut sums = Self::zeros();
            sums.multiply(left, right, Start::FromZero, || ());
            sums
        }

        /// `left · right`, and the result of other `work`. On Hopper the tensor cores run meanwhile.
        #[track_caller]
        pub fn product_while<T: Half, const K: usize, R>(
            left: impl Left<T, K>,
            right: impl Right<T, K, COLUMNS>,
            work: impl FnOnce() -> R,
        ) -> (Self, R) {
            let mut sums = Self::zeros();
            let result = sums.multiply(left, right, Start::FromZero, work);
            (sums, result)
        }

        /// Adds `left · right`.
        #[track_caller]
        pub fn add_product<T: Half, const K: usize>(&mut self, left: impl Left<T, K>, right: impl Right<T, K, COLUMNS>) {
            self.multiply(left, right, Start::FromSums, || ());
        }

        /// Adds `left · right`, and does other `work`. On Hopper the tensor cores run meanwhile.
        #[track_caller]
        pub fn add_product_while<T: Half, const K: usize, R>(
            &mut self,
            left: impl Left<T, K>,
            right: impl Right<T, K, COLUMNS>,
            work: impl FnOnce() -> R,
        ) -> R {
            self.multiply(left, right, Start::FromSums, work)
        }

        #[track_caller]
        #[cfg_attr(all(target_arch = "nvptx64", not(target_feature = "sm_90a")), expect(unused_variables))]
        fn multiply<T: Half, const K: usize, R>(
            &mut self,
            left: impl Left<T, K>,
            right: impl Right<T, K, COLUMNS>,
            start: Start,
            work: impl FnOnce() -> R,
        ) -> R {
            let sums = &mut self.values[..Self::LEN];
            let left = left.factor();
            let right = right.factor();
            // SAFETY: the factors' types give their shapes, and they stay borrowed until the product has ended.
            unsafe {
                by_units! {
                    hopper: super::hopper::multiply::<T, COLUMNS, R>(sums, left, right, start, work),
                    ampere: {
                        super::ampere::multiply::<T, K, COLUMNS>(sums, left, right);
                        work()
                    },
                    plain: {
                        super::plain::multiply::<T, K, COLUMNS>(sums, left, right);
                        work()
                    },
                }
            }
        }
    }
}

/// What a product is added to. Hopper need not clear registers that start from zero.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Start {
    FromZero,
    FromSums,
}

impl PerRow {
    inlined! {
        /// The same value for every row.
        pub fn splat(value: f32) -> Self {
            Self([value; 2])
        }

        /// These values for each row.
        pub fn from_fn(mut value: impl FnMut(usize) -> f32) -> Self {
            Self([value(place_of(0)[0] as usize), value(place_of(2)[0] as usize)])
        }

        /// Applies a function to each value.
        pub fn map(self, mut change: impl FnMut(f32) -> f32) -> Self {
            Self([change(self.0[0]), change(self.0[1])])
        }

        /// Joins each value with another's of the same row.
        pub fn zip(self, other: Self, mut join: impl FnMut(f32, f32) -> f32) -> Self {
            Self([join(self.0[0], other.0[0]), join(self.0[1], other.0[1])])
        }

        /// Has one thread call `visit` with each row and its value.
        pub fn for_each(self, mut visit: impl FnMut(usize, f32)) {
            if lane().is_multiple_of(4) {
                visit(place_of(0)[0] as usize, self.0[0]);
                visit(place_of(2)[0] as usize, self.0[1]);
            }
        }
    }
}

impl<const COLUMNS: usize> PerColumn<COLUMNS> {
    /// These values for each column.
    #[inline(always)]
    pub fn from_fn(mut value: impl FnMut(usize) -> f32) -> Self {
        let mut values = zeroed();
        for index in 0..COLUMNS / 32 {
            values[index] = value(32 * index + lane() as usize);
        }
        Self(values)
    }
}
