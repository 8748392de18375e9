//! Forward substitution with a small lower triangle. Negative strides make it backward substitution with an upper one.
//!
//! A lane has one right-hand side, and a warp has 16 of its rows, in registers. In each stage one warp solves for its rows, and the
//! warps below it subtract those from theirs. So a stage takes one square tile of the triangle for each warp. The warp fetches it a
//! stage ahead, and puts it in shared memory, where all lanes read the same elements.

use super::field::{Field, Pivot};
use crate::device::memory::Shared;
use crate::device::{afresh, grid};
use crate::kernels::matmul::Matrix;
use crate::kernels::{PACKET, THREADS, WARP};
use crate::math::{DType, select};
use crate::{thread, warp};

/// The rows of a warp, and the side of a tile.
pub const TILE: u32 = 16;
pub const MAX_SIDE: u32 = THREADS / WARP * TILE;

const ROWS: usize = TILE as usize;
/// The elements of a tile that a lane fetches.
const SHARE: usize = (TILE * TILE / WARP) as usize;

#[derive(Clone, Copy, Debug)]
#[repr(C)]
pub struct Substitution {
    /// Only what is below its diagonal is read.
    pub triangle: Matrix,
    /// Its diagonal, as a row. An address of zero stands for ones.
    pub diagonal: Matrix,
    /// The right-hand sides, which the solutions replace.
    pub right: Matrix,
    pub side: u32,
    pub columns: u32,
    /// The blocks for each matrix. Each has 32 right-hand sides.
    pub strips: u32,
}

/// From one column of a tile to the next, for elements of `size` bytes. The padding spreads a row over the banks.
const fn stride(size: usize) -> u32 {
    TILE + PACKET / size as u32
}

/// A warp's own elements of shared memory: a tile, and three values for each pivot.
const fn own_len(size: usize) -> u32 {
    TILE * (stride(size) + 3)
}

/// The solved rows of two stages, so that one barrier for each is enough.
const SOLVED_LEN: u32 = 2 * TILE * WARP;

pub fn shared_bytes(dtype: DType, side: u32) -> u32 {
    (SOLVED_LEN + side.div_ceil(TILE) * own_len(dtype.size())) * dtype.size() as u32
}

entry_per_field! {
    kernel(Substitution) = substitute, THREADS, [2, 2, 1];
    substitute_f32, substitute_f64, substitute_c64, substitute_c128
}

/// A warp's tile and pivots in shared memory.
#[derive(Clone, Copy)]
struct Tile<T>(Shared<T>);

impl<T: Field> Tile<T> {
    inlined! {
        fn at(self, row: u32, column: u32) -> Shared<T> {
            self.0.offset(column * stride(size_of::<T>()) + row)
        }

        fn pivot_slots(self, row: u32) -> Shared<T> {
            self.at(3 * row, TILE)
        }
    }

    /// Subtracts `solved` times a column of the tile from the rows from `first_row` on.
    ///
    /// # Safety
    /// The tile must have been written.
    #[inline(always)]
    unsafe fn subtract(self, x: &mut [T; ROWS], first_row: usize, column: usize, solved: T) {
        let lanes = size_of::<T::Several>() / size_of::<T>();
        for packet in 0..ROWS / lanes {
            if (packet + 1) * lanes <= first_row {
                continue;
            }
            let factors = self.at((packet * lanes) as u32, column as u32).cast::<T::Several>().read();
            for lane in 0..lanes {
                let row = packet * lanes + lane;
                if row >= first_row {
                    x[row] = x[row].minus_product(factors.as_ref()[lane], solved);
                }
            }
        }
    }

    /// Solves with a tile on the diagonal.
    ///
    /// # Safety
    /// The tile and the pivots must have been written.
    #[inline(always)]
    unsafe fn solve(self, x: &mut [T; ROWS], divides: bool) {
        unrolled!(ROWS, |row| {
            if divides {
                let slots = self.pivot_slots(row as u32);
                let pivot =
                    Pivot { scale: slots.read().re(), value: slots.offset(1).read(), inverse: slots.offset(2).read() };
                x[row] = pivot.divide(x[row]);
            }
            self.subtract(x, row + 1, row, x[row]);
        });
    }
}

/// # Safety
/// The launch must have a warp for each tile's height of the triangle, and [`shared_bytes`] of shared memory.
#[inline(always)]
unsafe fn substitute<T: Field>(p: &Substitution) {
    let lane = thread::thread_idx_x() % WARP;
    let own_stage = thread::thread_idx_x() / WARP;
    let first_row = own_stage * TILE;
    let batch = thread::block_idx_x() / p.strips;
    let column = thread::block_idx_x() % p.strips * WARP + lane;
    let tile = Tile(Shared::<T>::start().offset(SOLVED_LEN + own_stage * own_len(size_of::<T>())));
    let exists = |row: u32| (row < p.side) & (column < p.columns);

    // Neighbouring lanes fetch along the triangle's smaller stride.
    let is_row_major = p.triangle.col_stride.abs() <= p.triangle.row_stride.abs();
    let place_in_tile = |lane: u32, i: usize| {
        let line = i as u32 * (WARP / TILE) + lane / TILE;
        let along = lane % TILE;
        (select(is_row_major, line, along), select(is_row_major, along, line))
    };
    let fetch = |stage: u32| {
        let lane = afresh(lane);
        let mut values = [T::zero(); SHARE];
        unrolled!(SHARE, |i| {
            let (row, column) = place_in_tile(lane, i);
            let row = first_row + row;
            let column = stage * TILE + column;
            values[i] = p.triangle.at(batch, row, column).read_or_zero((column < row) & (row < p.side));
        });
        values
    };

    grid::wait_for_earlier_kernels();
    let mut fetched = fetch(0);
    let mut x = [T::zero(); ROWS];
    unrolled!(ROWS, |i| x[i] =
        p.right.at(batch, first_row + i as u32, column).read_or_zero(exists(first_row + i as u32)));
    let divides = p.diagonal.address != 0;
    if divides && lane < TILE {
        let row = first_row + lane;
        let pivot = Pivot::new(p.diagonal.at(batch, 0, row).read_or(row < p.side, T::one()));
        let slots = tile.pivot_slots(lane);
        slots.write(T::real(pivot.scale));
        slots.offset(1).write(pivot.value);
        slots.offset(2).write(pivot.inverse);
    }

    for stage in 0..thread::block_dim_x() / WARP {
        let solved = |row: usize| Shared::<T>::start().offset((stage % 2 * TILE + row as u32) * WARP + lane);
        if stage <= own_stage {
            warp::sync_warp();
            let lane = afresh(lane);
            unrolled!(SHARE, |i| {
                let (row, column) = place_in_tile(lane, i);
                tile.at(row, column).write(fetched[i]);
            });
            warp::sync_warp();
        }
        if stage < own_stage {
            fetched = fetch(stage + 1);
        } else if stage == own_stage {
            tile.solve(&mut x, divides);
            unrolled!(ROWS, |row| solved(row).write(x[row]));
        }
        thread::sync_threads();
        if stage < own_stage {
            unrolled!(ROWS, |row| tile.subtract(&mut x, 0, row, solved(row).read()));
        } else if stage == own_stage {
            let first_row = afresh(first_row);
            unrolled!(ROWS, |i| p
                .right
                .at(batch, first_row + i as u32, column)
                .write_if(exists(first_row + i as u32), x[i]));
        }
    }
}
