//! LU with partial pivoting of small square matrices, and the solutions of their systems, within a warp.
//!
//! A few neighbouring lanes share a matrix, and each has one of its rows in registers. A step shifts every row left by one
//! element as it updates it. So the column to eliminate is always the first, and no register needs an index that varies.
//!
//! The factors collect in shared memory, where each lane has a line. The pivot's lane writes its row of U to the start of its
//! line, which is also how the other lanes get that row. The multipliers fill a line from its end.

use super::field::{Field, Pivot};
use super::lu::{Candidate, exchanged, multiplier};
use super::{of_lane, strided};
use crate::device::memory::Shared;
use crate::device::{afresh, grid};
use crate::kernels::matmul::Matrix;
use crate::kernels::{PACKET, WARP};
use crate::math::{DType, Real, select};
use crate::{thread, warp};

pub const MAX_SIDE: u32 = WARP;
pub const THREADS: u32 = 2 * WARP;

/// A row is handled in chunks of so many elements, and those past its end are skipped.
const CHUNK: usize = 4;
const CHUNKS: usize = MAX_SIDE as usize / CHUNK;
/// The right-hand sides that are solved for together.
const COLUMNS_AT_ONCE: usize = 4;

type Row<T> = [T; MAX_SIDE as usize];

/// The factors, as [`Elimination`](super::lu::Elimination) gives them.
#[derive(Clone, Copy, Debug, Default)]
#[repr(C)]
pub struct Factors {
    pub packed: Matrix,
    pub pivots: Matrix,
    pub order: Matrix,
}

#[derive(Clone, Copy, Debug, Default)]
#[repr(C)]
pub struct Systems {
    /// An address of zero stands for the identity.
    pub right: Matrix,
    pub solutions: Matrix,
    /// A bool for each matrix: whether one of its pivots is zero.
    pub is_singular: Matrix,
    pub columns: u32,
}

#[derive(Clone, Copy, Debug, Default)]
#[repr(C)]
pub struct SmallLu {
    /// It may have any strides.
    pub matrix: Matrix,
    /// Their addresses are zero if they are not wanted.
    pub factors: Factors,
    /// Likewise, and then they have no columns.
    pub systems: Systems,
    pub side: u32,
    /// The matrices of this launch.
    pub first_batch: u32,
    pub end_batch: u32,
}

/// The lanes that share a matrix.
#[inline(always)]
pub const fn lanes(side: u32) -> u32 {
    if side <= CHUNK as u32 { CHUNK as u32 } else { side.next_power_of_two() }
}

/// The elements in a line, if they have `size` bytes. The spare chunk keeps the last chunk of U from the multipliers, and an odd
/// number of packets spreads the lines over the banks.
#[inline(always)]
const fn line_len(side: u32, size: usize) -> u32 {
    let per_packet = PACKET / size as u32;
    (((lanes(side) + CHUNK as u32) / per_packet) | 1) * per_packet
}

pub fn shared_bytes(dtype: DType, side: u32) -> u32 {
    THREADS * line_len(side, dtype.size()) * dtype.size() as u32
}

entry_per_field!(kernel(SmallLu) = run, THREADS, [12, 8, 4]; small_lu_f32, small_lu_f64, small_lu_c64, small_lu_c128);

/// # Safety
/// The chunk must have been written.
#[inline(always)]
unsafe fn read_chunk<T: Field>(line: Shared<T>, chunk: usize) -> [T; CHUNK] {
    let mut values = [T::zero(); CHUNK];
    let packets = line.offset((chunk * CHUNK) as u32).cast::<T::Several>();
    for packet in 0..size_of_val(&values) / PACKET as usize {
        values.as_mut_ptr().cast::<T::Several>().add(packet).write(packets.offset(packet as u32).read());
    }
    values
}

/// # Safety
/// No other lane may use the line meanwhile.
#[inline(always)]
unsafe fn write_chunk<T: Field>(line: Shared<T>, chunk: usize, row: &Row<T>) {
    let values: [T; CHUNK] = core::array::from_fn(|i| row[chunk * CHUNK + i]);
    let packets = line.offset((chunk * CHUNK) as u32).cast::<T::Several>();
    for packet in 0..size_of_val(&values) / PACKET as usize {
        packets.offset(packet as u32).write(values.as_ptr().cast::<T::Several>().add(packet).read());
    }
}

/// What the elimination has chosen for one row of the factors.
#[derive(Clone, Copy)]
struct Choice {
    /// The position that was exchanged with the row's own.
    pivot: u32,
    /// The row of the matrix that it came from, and so the line that holds it.
    origin: u32,
}

/// One lane's view of its matrix. The whole warp must call each method.
struct Team<T> {
    side: u32,
    batch: u32,
    /// The last block may have lanes without a matrix. They work on zeros.
    has_matrix: bool,
    /// The lane's place among those of its matrix.
    own: u32,
    first_lane: u32,
    lines: Shared<T>,
    line_len: u32,
}

#[allow(clippy::needless_range_loop, reason = "an index also gives an element's address")]
impl<T: Field> Team<T> {
    inlined! {
        fn has_row(&self) -> bool {
            self.has_matrix & (self.own < self.side)
        }

        fn line(&self, origin: u32) -> Shared<T> {
            self.lines.offset(origin * self.line_len)
        }

        /// An element of the factors, in the row that came from `origin`.
        fn factor(&self, origin: u32, row: u32, column: u32) -> Shared<T> {
            self.line(origin).offset(select(column < row, self.line_len - 1 - column, column.wrapping_sub(row)))
        }

        /// The first of the matrix's lanes that votes for itself. If none does, the result is past the last.
        fn first_with(&self, vote: bool) -> u32 {
            (warp::ballot(vote) >> self.first_lane).trailing_zeros()
        }
    }

    /// This lane's row. Neighbouring lanes read along the smaller stride, so a row-major matrix is turned in shared memory.
    ///
    /// # Safety
    /// The matrix must be readable.
    #[inline(always)]
    unsafe fn load(&self, matrix: &Matrix) -> Row<T> {
        let is_row_major = matrix.col_stride.abs() < matrix.row_stride.abs();
        let stride = select(is_row_major, matrix.row_stride, matrix.col_stride);
        let first =
            select(is_row_major, matrix.at::<T>(self.batch, 0, self.own), matrix.at(self.batch, self.own, 0u32));
        let chunks = lanes(self.side) as usize / CHUNK;
        let mut row = [T::zero(); MAX_SIDE as usize];
        unrolled!(CHUNKS, |chunk| if chunk < chunks {
            for index in chunk * CHUNK..(chunk + 1) * CHUNK {
                let exists = self.has_row() & ((index as u32) < self.side);
                row[index] = first.offset(index as i64 * stride).read_or_zero(exists);
            }
        });
        if is_row_major {
            unrolled!(CHUNKS, |chunk| if chunk < chunks {
                for index in chunk * CHUNK..(chunk + 1) * CHUNK {
                    self.line(index as u32).offset(self.own).write(row[index]);
                }
            });
            warp::sync_warp();
            unrolled!(CHUNKS, |chunk| if chunk < chunks {
                let values = read_chunk(self.line(self.own), chunk);
                for index in 0..CHUNK {
                    row[chunk * CHUNK + index] = values[index];
                }
            });
        }
        row
    }

    /// Leaves the factors in the lines. From then on a lane answers for the row of the factors that has its own index.
    ///
    /// # Safety
    /// No other lane may still use this one's line.
    #[inline(always)]
    unsafe fn eliminate(&self, mut row: Row<T>) -> Choice {
        let own_line = self.line(self.own);
        let mut position = self.own;
        let mut choice = Choice { pivot: self.own, origin: self.own };
        for step in 0..self.side {
            let chunks = (self.side - step).div_ceil(CHUNK as u32) as usize;
            let is_open = (step..self.side).contains(&position);
            let best = Candidate::of(row[0], position, is_open).best_of(lanes(self.side));
            position = exchanged(position, step, best.position);
            let origin = self.first_with(position == step);
            if self.own == step {
                choice = Choice { pivot: best.position, origin };
            }
            if position == step {
                unrolled!(CHUNKS, |chunk| if chunk < chunks {
                    write_chunk(own_line, chunk, &row);
                });
            }
            warp::sync_warp();

            let pivot_line = self.line(origin);
            let multiplier = multiplier(row[0], pivot_line.read());
            if position > step {
                own_line.offset(self.line_len - 1 - step).write(multiplier);
            }
            // A finished row is in its line, so what happens to its registers does not matter.
            unrolled!(CHUNKS, |chunk| if chunk < chunks {
                let above = read_chunk(pivot_line, chunk);
                for index in (chunk * CHUNK).max(1)..(chunk + 1) * CHUNK {
                    row[index - 1] = row[index].minus_product(multiplier, above[index % CHUNK]);
                }
            });
        }
        warp::sync_warp();
        choice
    }

    /// # Safety
    /// The factors must be in the lines, and their places writable.
    #[inline(always)]
    unsafe fn store(&self, choice: Choice, factors: &Factors) {
        factors.pivots.at(self.batch, 0, self.own).write_if(self.has_row(), choice.pivot);
        factors.order.at(self.batch, 0, self.own).write_if(self.has_row(), choice.origin);
        let column = self.own.min(self.side - 1);
        for row in 0..self.side {
            let origin = warp::shuffle(choice.origin, self.first_lane + row);
            let value = self.factor(origin, row, column).read();
            factors.packed.at(self.batch, row, column).write_if(self.has_row(), value);
        }
    }

    /// Substitutes forwards and then backwards. A lane has its row of a few right-hand sides.
    ///
    /// # Safety
    /// The factors must be in the lines, and the systems' places usable.
    #[inline(always)]
    unsafe fn solve(&self, choice: Choice, systems: &Systems) {
        // A spare lane repeats the last row's work, so that it reads only what was written.
        let row = self.own.min(self.side - 1);
        let origin = warp::shuffle(choice.origin, self.first_lane + row);
        let diagonal = self.factor(origin, row, row).read();
        let is_singular = self.first_with(diagonal.size() == T::Part::ZERO) < self.side;
        systems.is_singular.at(self.batch, 0, 0u32).write_if(self.has_matrix & (self.own == 0), u8::from(is_singular));
        let pivot = Pivot::new(diagonal);

        for first in strided(0..systems.columns, COLUMNS_AT_ONCE as u32) {
            let exists = |column: u32| self.has_row() & (column < systems.columns);
            let mut x = [T::zero(); COLUMNS_AT_ONCE];
            for (column, x) in (first..).zip(&mut x) {
                let is_stored = exists(column) & (systems.right.address != 0);
                let of_identity = select(column == origin, T::one(), T::zero());
                *x = systems.right.at(self.batch, origin, column).read_or(is_stored, of_identity);
            }
            for step in 0..self.side - 1 {
                let factor = self.factor(origin, row, step).read();
                for x in &mut x {
                    let solved = of_lane(*x, self.first_lane + step);
                    *x = select(row > step, x.minus_product(factor, solved), *x);
                }
            }
            for step in (1..self.side).rev() {
                let factor = self.factor(origin, row, step).read();
                for x in &mut x {
                    let solved = of_lane(pivot.divide(*x), self.first_lane + step);
                    *x = select(row < step, x.minus_product(factor, solved), *x);
                }
            }
            for (column, x) in (first..).zip(&x) {
                systems.solutions.at(self.batch, row, column).write_if(exists(column), pivot.divide(*x));
            }
        }
    }
}

/// # Safety
/// The launch must have [`lanes`] threads for each matrix, and [`shared_bytes`] of shared memory.
#[inline(always)]
unsafe fn run<T: Field>(p: &SmallLu) {
    let thread = thread::thread_idx_x();
    let lanes = lanes(p.side);
    let own = thread & (lanes - 1);
    let batch = p.first_batch + ((thread::block_idx_x() * THREADS + thread) >> lanes.trailing_zeros());
    let line_len = line_len(p.side, size_of::<T>());
    let team = Team {
        side: p.side,
        batch,
        has_matrix: batch < p.end_batch,
        own,
        first_lane: thread % WARP - own,
        lines: Shared::<T>::start().offset((thread - own) * line_len),
        line_len,
    };

    grid::wait_for_earlier_kernels();
    let choice = team.eliminate(team.load(&p.matrix));
    let team = Team { batch: afresh(batch), ..team };
    if p.factors.packed.address != 0 {
        team.store(choice, &p.factors);
    }
    if p.systems.is_singular.address != 0 {
        team.solve(choice, &p.systems);
    }
}
