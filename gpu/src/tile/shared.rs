//! Tiles in shared memory, and the room for them.
//!
//! A tile is stored as strips of 64 columns, one after the other. A row of a strip is a line of 128 bytes, in the 128-byte swizzle.

use core::marker::PhantomData;

use super::registers::place_of;
use super::stack::BOX;
use super::{Arriving, Half, HalfTile, Loads, Pipeline, Transposed, unpack};
use crate::device::checked;
use crate::device::memory::Shared;
use crate::{shared, thread};

pub(super) const LINE_BYTES: u32 = 2 * BOX;
/// More would not hide more latency.
pub(super) const MAX_STAGES: u32 = 5;

/// Where an element would be in a tile of so many `rows`, but for the swizzle.
#[inline(always)]
pub(super) fn plain_offset(rows: u32, [row, column]: [u32; 2]) -> u32 {
    (column / BOX * rows + row) * LINE_BYTES + column % BOX * 2
}

/// The swizzle permutes the packets of each line, so that a column of packets spreads over all banks.
#[inline(always)]
pub(super) fn swizzled_offset(rows: u32, [row, column]: [u32; 2]) -> u32 {
    plain_offset(rows, [row, column / BOX * BOX]) + ((column % BOX * 2) ^ (row % 8 * 16))
}

/// A tile of `f16` or `bf16` that has arrived in shared memory, and stays there for `'a`. Both sides are multiples of 64.
#[derive(Clone, Copy)]
pub struct SharedTile<'a, T, const ROWS: usize, const COLUMNS: usize> {
    pub(super) address: u32,
    /// It means something only in its own block.
    borrowed: PhantomData<(&'a T, *const ())>,
}

impl<'a, T: Half, const ROWS: usize, const COLUMNS: usize> SharedTile<'a, T, ROWS, COLUMNS> {
    pub(crate) const BYTES: u32 = {
        assert!(ROWS > 0 && ROWS.is_multiple_of(64), "a shared tile's rows must be a multiple of 64");
        assert!(COLUMNS > 0 && COLUMNS.is_multiple_of(64), "a shared tile's columns must be a multiple of 64");
        assert!(ROWS * COLUMNS <= 1 << 17, "no GPU has the shared memory for this tile");
        (2 * ROWS * COLUMNS) as u32
    };

    #[inline(always)]
    pub(crate) fn at(address: u32) -> Self {
        Self { address, borrowed: PhantomData }
    }

    #[inline(always)]
    fn place<U: Copy>(&self, index: [u32; 2]) -> Shared<U> {
        Shared::at(self.address + swizzled_offset(ROWS as u32, index))
    }

    /// Its transpose, as a factor of a product. That costs nothing.
    #[inline(always)]
    pub fn t(self) -> Transposed<'a, T, COLUMNS, ROWS> {
        Transposed(self)
    }

    /// One element. It panics if the index is outside the tile.
    #[inline(always)]
    #[track_caller]
    pub fn get(self, [row, column]: [usize; 2]) -> f32 {
        let index = [checked(row, ROWS) as u32, checked(column, COLUMNS) as u32];
        // SAFETY: the index is inside the tile.
        unpack::<T>(unsafe { self.place(index).read() })
    }
}

/// Room in shared memory for a tile that the kernel computes. [`Memory::slot`] makes one.
pub struct TileSlot<T: 'static, const ROWS: usize, const COLUMNS: usize>(SharedTile<'static, T, ROWS, COLUMNS>);

impl<T: Half, const ROWS: usize, const COLUMNS: usize> TileSlot<T, ROWS, COLUMNS> {
    /// Fills it from the block's registers. It has a barrier before and after, and the block must have `2 * ROWS` threads.
    #[inline(always)]
    #[track_caller]
    pub fn store(&mut self, values: &HalfTile<T, COLUMNS>) -> SharedTile<'_, T, ROWS, COLUMNS> {
        assert!(thread::block_dim_x() as usize == 2 * ROWS, "a block must have two threads for each row of the tile");
        thread::sync_threads();
        for pair in 0..COLUMNS / 4 {
            // SAFETY: the block's register tile has this one's shape.
            unsafe { self.0.place(place_of(2 * pair)).write(values.words[pair]) };
        }
        by_units! {
            // SAFETY: a fence only waits.
            hopper: unsafe { crate::device::tma::publish_writes() },
            ampere: (),
            plain: (),
        }
        thread::sync_threads();
        self.0
    }
}

/// The block's dynamic shared memory, which it hands out. A launch with `all_shared` has as much as the device allows.
pub struct Memory {
    /// Tiles come from the start, and barriers from the end.
    start: u32,
    end: u32,
    unsent: PhantomData<*const ()>,
}

impl Memory {
    /// All of it. A kernel makes one, and then does not use [`shared::dynamic`]. It panics unless the block is a line of a
    /// multiple of 128 threads.
    #[inline(always)]
    #[track_caller]
    #[expect(clippy::new_without_default, reason = "a kernel should make just one")]
    pub fn new() -> Self {
        let threads = thread::block_dim_x();
        let is_whole = threads.is_multiple_of(128) && thread::block_size() == threads as usize;
        assert!(is_whole, "a block that uses tiles must have a multiple of 128 threads, all along x");
        let start = Shared::<u8>::start().0;
        Self { start, end: start + 16 * shared::dynamic::<[u32; 4]>().len() as u32, unsent: PhantomData }
    }

    /// The addresses of these bytes of tiles, and of those of barriers.
    #[inline(always)]
    #[track_caller]
    fn take(&mut self, tiles: u32, barriers: u32) -> [u32; 2] {
        assert!(
            tiles + barriers <= self.end - self.start,
            "the tiles need more shared memory: launch with `all_shared`"
        );
        self.end -= barriers;
        self.start += tiles;
        [self.start - tiles, self.end]
    }

    /// Room for a tile that the kernel computes.
    #[inline(always)]
    #[track_caller]
    pub fn slot<T: Half, const ROWS: usize, const COLUMNS: usize>(&mut self) -> TileSlot<T, ROWS, COLUMNS> {
        TileSlot(SharedTile::at(self.take(SharedTile::<T, ROWS, COLUMNS>::BYTES, 0)[0]))
    }

    /// Starts loading tiles that then stay.
    #[inline(always)]
    #[track_caller]
    pub fn load<L: Loads>(&mut self, loads: L) -> Arriving<L> {
        Arriving(self.pipeline_of(1, core::iter::once(loads)))
    }

    /// A pipeline that loads these tiles in order, with as many stages as the rest of the memory holds, up to five.
    #[inline(always)]
    #[track_caller]
    pub fn pipeline<I: Iterator<Item: Loads>>(mut self, loads: I) -> Pipeline<I> {
        let stages = (self.end - self.start) / (I::Item::BYTES + barrier_bytes());
        self.pipeline_of(stages.clamp(1, MAX_STAGES) as usize, loads)
    }

    /// The same with from one to five `stages`.
    #[inline(always)]
    #[track_caller]
    pub fn pipeline_of<I: Iterator<Item: Loads>>(&mut self, stages: usize, loads: I) -> Pipeline<I> {
        assert!((1..=MAX_STAGES as usize).contains(&stages), "a pipeline has from one to five stages");
        let stages = stages as u32;
        let [tiles, barriers] = self.take(stages * I::Item::BYTES, stages * barrier_bytes());
        // SAFETY: that memory was just set aside.
        unsafe { Pipeline::new(loads, stages, tiles, barriers) }
    }
}

/// What a stage needs beside its tiles.
#[inline(always)]
fn barrier_bytes() -> u32 {
    by_units! { hopper: super::ring::BARRIER_BYTES, ampere: 0, plain: 0 }
}
