//! A matrix of which each thread writes a small tile.

use core::marker::PhantomData;

use super::view::{Layout, Walk};
use super::{checked, used_as_output};

/// A kernel's parameter for a matrix that it writes, in which each thread owns tiles of `ROWS` × `COLUMNS` elements.
///
/// The grid is laid over the tiles as it is over the elements of an [`OutputView`](super::OutputView). So the thread at
/// [position](super::thread::position) x, y owns the tile that starts at `[y * ROWS, x * COLUMNS]`. A loop visits its tiles,
/// each with the index of its first element. Those at the matrix's edges are cut short.
#[repr(transparent)]
pub struct TileOutput<'a, T, const ROWS: usize, const COLUMNS: usize>(Layout<2>, PhantomData<&'a mut [T]>);

impl<T, const ROWS: usize, const COLUMNS: usize> TileOutput<'_, T, ROWS, COLUMNS> {
    /// The matrix's rows and columns.
    #[inline(always)]
    pub fn shape(&self) -> [usize; 2] {
        self.0.shape
    }

    /// The tile at this thread's position, if there is one.
    #[inline(always)]
    pub fn own(&mut self) -> Option<OwnedTile<'_, T, ROWS, COLUMNS>> {
        TileOutput(self.0, PhantomData).into_iter().next().map(|(_, tile)| tile)
    }
}

impl<'a, T, const ROWS: usize, const COLUMNS: usize> IntoIterator for TileOutput<'a, T, ROWS, COLUMNS> {
    type Item = ([usize; 2], OwnedTile<'a, T, ROWS, COLUMNS>);
    type IntoIter = OwnedTiles<'a, T, ROWS, COLUMNS>;

    #[inline(always)]
    fn into_iter(self) -> Self::IntoIter {
        const { assert!(ROWS > 0 && COLUMNS > 0, "a tile has at least one element") };
        let [rows, columns] = self.shape();
        OwnedTiles { matrix: self, walk: Walk::over([rows.div_ceil(ROWS), columns.div_ceil(COLUMNS)]) }
    }
}

/// A thread's tiles of a [`TileOutput`], each with the index of its first element.
pub struct OwnedTiles<'a, T, const ROWS: usize, const COLUMNS: usize> {
    matrix: TileOutput<'a, T, ROWS, COLUMNS>,
    walk: Walk<2>,
}

impl<'a, T, const ROWS: usize, const COLUMNS: usize> Iterator for OwnedTiles<'a, T, ROWS, COLUMNS> {
    type Item = ([usize; 2], OwnedTile<'a, T, ROWS, COLUMNS>);

    #[inline(always)]
    fn next(&mut self) -> Option<Self::Item> {
        let [y, x] = self.walk.next()?;
        let corner = [y * ROWS, x * COLUMNS];
        Some((corner, OwnedTile { matrix: self.matrix.0, corner, borrowed: PhantomData }))
    }
}

/// One thread's tile of a [`TileOutput`].
pub struct OwnedTile<'a, T, const ROWS: usize, const COLUMNS: usize> {
    matrix: Layout<2>,
    corner: [usize; 2],
    borrowed: PhantomData<&'a mut [T]>,
}

impl<T, const ROWS: usize, const COLUMNS: usize> OwnedTile<'_, T, ROWS, COLUMNS> {
    /// An element of the tile, unless it lies past the matrix's edge. It panics if the index is outside the tile.
    #[inline(always)]
    #[track_caller]
    pub fn get_mut(&mut self, [row, column]: [usize; 2]) -> Option<&mut T> {
        let index = [self.corner[0] + checked(row, ROWS), self.corner[1] + checked(column, COLUMNS)];
        if !self.matrix.holds(index) {
            return None;
        }
        // SAFETY: the index is in bounds, and in a tile that no other thread has.
        Some(unsafe { used_as_output(self.matrix.locate(index)) })
    }

    /// Stores the values that lie inside the matrix.
    #[inline(always)]
    #[track_caller]
    #[expect(clippy::needless_range_loop, reason = "a range is sure to be unrolled")]
    pub fn set(&mut self, values: [[T; COLUMNS]; ROWS])
    where
        T: Copy,
    {
        for row in 0..ROWS {
            for column in 0..COLUMNS {
                if let Some(element) = self.get_mut([row, column]) {
                    *element = values[row][column];
                }
            }
        }
    }
}
