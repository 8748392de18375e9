//! Householder's QR of a [panel](super::panel).
//!
//! For each column, one sum over all rows gives its products with every other column: its own is its norm, and the others are what
//! its reflector needs to update them. A warp keeps a [`Tile`] of the rows in registers.
//!
//! The panel ends as the matrix V of the reflectors, with its zeros and ones written out, so that products can use it as it is.
//! R goes to a matrix of its own.

use super::field::{Field, Reflector};
use super::panel::{Panel, WIDTH};
use super::{of_lane, strided};
use crate::device::mailbox::wait_until;
use crate::device::memory::{Global, Shared};
use crate::device::{afresh, grid};
use crate::kernels::WARP;
use crate::kernels::block::partners;
use crate::kernels::matmul::Matrix;
use crate::math::{DType, select};
use crate::thread;

pub const MAX_THREADS: u32 = 512;

/// The lanes of a warp form a grid of so many columns and rows, which is laid over its tile again and again.
const LANES_ACROSS: u32 = 8;
const LANES_DOWN: u32 = WARP / LANES_ACROSS;
/// A strip is as wide as that grid. A lane has one column of each.
const STRIPS: usize = (WIDTH / LANES_ACROSS) as usize;
const MAX_ROWS_PER_LANE: usize = 8;
/// The rows of a lane that the diagonal passes through within one strip.
const ROWS_PER_STRIP: usize = (LANES_ACROSS / LANES_DOWN) as usize;

#[derive(Clone, Copy, Debug)]
#[repr(C)]
pub struct Reflection {
    /// No element is much larger than 1.
    pub panel: Panel,
    /// R, from the panel's place on its diagonal.
    pub r: Matrix,
    /// A [`Reflector::divisor`] for each of the panel's columns.
    pub divisors: Matrix,
    /// So many rows above the panel are finished rows of R. They move there, and leave zeros.
    pub rows_above: u32,
}

/// For elements of `size` bytes. The widest have fewer, to fit the registers.
const fn rows_per_lane(size: usize) -> usize {
    if size > 8 { ROWS_PER_STRIP } else { MAX_ROWS_PER_LANE }
}

pub const fn rows_per_warp(size: usize) -> u32 {
    LANES_DOWN * rows_per_lane(size) as u32
}

pub fn shared_bytes(dtype: DType) -> u32 {
    (2 * MAX_THREADS + 5 * WIDTH) * dtype.size() as u32
}

entry_per_field!(kernel(Reflection) = reflect, MAX_THREADS; qr_panel_f32, qr_panel_f64, qr_panel_c64, qr_panel_c128);

/// The sum of the values that each warp has left for this lane.
///
/// # Safety
/// Only the first warp may call it, after a barrier. The warps that the block lacks must have zeros.
#[inline(always)]
unsafe fn total<T: Field>(values: Shared<T>) -> T {
    let own = values.offset(afresh(thread::thread_idx_x()));
    let of_warp = |warp: usize| own.offset(warp as u32 * WARP).read();
    let mut sums: [T; 4] = core::array::from_fn(of_warp);
    for warp in 4..(MAX_THREADS / WARP) as usize {
        sums[warp % 4] = sums[warp % 4].plus(of_warp(warp));
    }
    sums[0].plus(sums[1]).plus(sums[2].plus(sums[3]))
}

/// A warp's loads from the mailboxes of so many blocks are in flight together, if an element has `size` bytes.
const fn blocks_at_once(size: usize) -> usize {
    if size > 8 { 2 } else { 4 }
}

/// Waits for this warp's share of the blocks' sums for `column`, and adds them up. It also gives the column's row of the diagonal.
///
/// # Safety
/// Every block must post both, or have posted them.
#[inline(always)]
unsafe fn receive<T: Field>(panel: &Panel, batch: u32, column: u32) -> (T, T) {
    let at_once = blocks_at_once(size_of::<T>()) as u32;
    let thread = thread::thread_idx_x();
    let lane = thread % WARP;
    let warps = thread::block_dim_x() / WARP;
    let mut sum = T::zero();
    let mut diagonal_row = T::zero();
    for first in strided(thread / WARP * at_once..panel.blocks, warps * at_once) {
        let mut sums = [T::zero(); 4];
        wait_until(|| {
            let (row, mut all_have_come) = panel.mailbox(batch, 0, column).peek(WIDTH + lane, first == 0);
            diagonal_row = select(first == 0, row, diagonal_row);
            unrolled!(blocks_at_once(size_of::<T>()), |i| {
                let block = first + i as u32;
                let has_come;
                (sums[i], has_come) = panel.mailbox(batch, block, column).peek(lane, block < panel.blocks);
                all_have_come &= has_come;
            });
            all_have_come
        });
        sum = sum.plus(sums[0].plus(sums[1]).plus(sums[2].plus(sums[3])));
    }
    (sum, diagonal_row)
}

/// Whether this launch reflects `column`.
#[inline(always)]
fn is_reflected(panel: &Panel, column: u32) -> bool {
    (panel.first_step..panel.end_step).contains(&(column + 1))
}

/// A lane's rows of one column.
type Column<T> = [T; MAX_ROWS_PER_LANE];

/// A lane's elements of its warp's rows. With several columns to a lane, each element that comes by a shuffle is used several times.
///
/// A register's index must be a constant, and a branch for each case would lengthen every step. So the tile is rotated up and to
/// the left whenever the diagonal leaves a strip. The diagonal is then always in the first strip, and in a lane's first rows.
/// Whatever has a value for each column, in shared memory or in a mailbox, is in that rotated order too.
///
/// A reflected column keeps its values, and is scaled when it is stored.
struct Tile<T> {
    columns: [Column<T>; STRIPS],
    /// The warp's first row in the panel.
    top: u32,
    lane: u32,
    /// By how many rows and columns it has been rotated.
    shift: u32,
}

#[allow(clippy::needless_range_loop, reason = "with iterators the arrays do not stay in registers")]
impl<T: Field> Tile<T> {
    const ROWS: usize = rows_per_lane(size_of::<T>());

    inlined! {
        fn row(&self, index: usize) -> u32 {
            let rotated = index as u32 * LANES_DOWN + self.lane / LANES_ACROSS;
            self.top + (rotated + self.shift) % rows_per_warp(size_of::<T>())
        }

        /// The place of one of the lane's columns in the rotated order.
        fn slot(&self, strip: usize) -> u32 {
            strip as u32 * LANES_ACROSS + self.lane % LANES_ACROSS
        }

        fn column_in(&self, slot: u32) -> u32 {
            (slot + self.shift) % WIDTH
        }

        fn column(&self, strip: usize) -> u32 {
            self.column_in(self.slot(strip))
        }

        /// Where an element is in the panel, and whether it exists.
        fn place(&self, panel: &Panel, batch: u32, strip: usize, index: usize) -> (Global<T>, bool) {
            let at = panel.matrix.at::<T>(batch, self.row(index), 0u32).offset(self.column(strip).into());
            (at, (self.row(index) < panel.rows) & (self.column(strip) < panel.width))
        }

        fn rotate(&mut self) {
            let old = self.columns;
            for strip in 0..STRIPS {
                for index in 0..Self::ROWS {
                    self.columns[strip][index] = old[(strip + 1) % STRIPS][(index + ROWS_PER_STRIP) % Self::ROWS];
                }
            }
            self.shift += LANES_ACROSS;
        }
    }

    /// # Safety
    /// The panel must be readable.
    #[inline(always)]
    unsafe fn load(&mut self, panel: &Panel, batch: u32) {
        for index in 0..Self::ROWS {
            for strip in 0..STRIPS {
                let (at, exists) = self.place(panel, batch, strip, index);
                self.columns[strip][index] = at.read_or_zero(exists);
            }
        }
    }

    /// Copies the diagonal's row to `copy`, if the warp has it, and leaves zeros from the diagonal on. Every row down to it then
    /// has a zero in the diagonal's column.
    ///
    /// # Safety
    /// No other thread may use the copy meanwhile.
    #[inline(always)]
    unsafe fn take_row(&mut self, diagonal: u32, copy: Shared<T>) {
        if self.top > diagonal {
            return;
        }
        let mut values = [T::zero(); STRIPS];
        let mut has_row = false;
        for index in 0..ROWS_PER_STRIP {
            let is_diagonal = self.row(index) == diagonal;
            has_row |= is_diagonal;
            for strip in 0..STRIPS {
                let value = self.columns[strip][index];
                values[strip] = select(is_diagonal | (index == 0), value, values[strip]);
                self.columns[strip][index] = select(is_diagonal & (self.column(strip) >= diagonal), T::zero(), value);
            }
        }
        if has_row {
            for strip in 0..STRIPS {
                copy.offset(self.slot(strip)).write(values[strip]);
            }
        }
    }

    /// This lane's rows of `column`, which is in the first strip.
    ///
    /// # Safety
    /// The whole warp must call it.
    #[inline(always)]
    unsafe fn tail(&self, column: u32) -> Column<T> {
        let holder = self.lane / LANES_ACROSS * LANES_ACROSS + column % LANES_ACROSS;
        let mut tail = Column::default();
        for index in 0..Self::ROWS {
            tail[index] = of_lane(self.columns[0][index], holder);
        }
        tail
    }

    /// The product of `tail` with the column whose slot is this lane's index, over the warp's rows.
    ///
    /// # Safety
    /// The whole warp must call it.
    #[inline(always)]
    unsafe fn product(&self, tail: &Column<T>) -> T {
        let mut sums = [T::zero(); STRIPS];
        for index in 0..Self::ROWS {
            for strip in 0..STRIPS {
                sums[strip] = sums[strip].plus_product(tail[index].conj(), self.columns[strip][index]);
            }
        }
        // Of two sums, a lane keeps one and its partner the other, and each gets the part that it lacks.
        let share = |lower: T, upper: T, distance: u32| {
            let keeps_upper = self.lane & distance != 0;
            let received = partners(select(keeps_upper, lower, upper), distance);
            select(keeps_upper, upper, lower).plus(received)
        };
        let even = share(sums[0], sums[2], 2 * LANES_ACROSS);
        let odd = share(sums[1], sums[3], 2 * LANES_ACROSS);
        share(even, odd, LANES_ACROSS)
    }

    /// Adds `tail` times its factor to each column.
    ///
    /// # Safety
    /// A barrier must have passed since the factors were written.
    #[inline(always)]
    unsafe fn update(&mut self, tail: &Column<T>, factors: Shared<T>) {
        for strip in 0..STRIPS {
            let factor = factors.offset(self.slot(strip)).read();
            for index in 0..Self::ROWS {
                self.columns[strip][index] = self.columns[strip][index].plus_product(tail[index], factor);
            }
        }
    }

    /// Writes the tile back. The columns that this launch has reflected turn into their reflectors' vectors.
    ///
    /// # Safety
    /// The panel must be writable, and a barrier must have passed since those columns' `heads` and `scales` were written.
    #[inline(always)]
    unsafe fn store(&mut self, panel: &Panel, batch: u32, heads: Shared<T>, scales: Shared<T>) {
        for strip in 0..STRIPS {
            let column = self.column(strip);
            if is_reflected(panel, column) {
                let head = heads.offset(column).read();
                let scale = scales.offset(column).read();
                for index in 0..Self::ROWS {
                    let scaled = self.columns[strip][index].times(scale);
                    self.columns[strip][index] = select(self.row(index) == column, head, scaled);
                }
            }
            for index in 0..Self::ROWS {
                let (at, exists) = self.place(panel, batch, strip, index);
                at.write_if(exists, self.columns[strip][index]);
            }
        }
    }
}

/// # Safety
/// The launch must be one that the planner made, with whole warps and [`shared_bytes`] of shared memory. The first block must
/// hold all the rows of the diagonal.
#[inline(always)]
unsafe fn reflect<T: Field>(p: &Reflection) {
    let panel = &p.panel;
    let (batch, block) = panel.place();
    let thread = thread::thread_idx_x();
    let threads = thread::block_dim_x();
    let lane = thread % WARP;
    let warp_in_panel = (block * threads + thread) / WARP;

    let diagonal_row = Shared::<T>::start();
    let factors = diagonal_row.offset(WIDTH);
    let heads = factors.offset(WIDTH);
    let scales = heads.offset(WIDTH);
    let divisors = scales.offset(WIDTH);
    let own_sums = divisors.offset(WIDTH);
    let received_sums = own_sums.offset(MAX_THREADS);
    for spare in strided(threads + thread..MAX_THREADS, threads) {
        own_sums.offset(spare).write(T::zero());
        received_sums.offset(spare).write(T::zero());
    }

    grid::wait_for_earlier_kernels();
    let top = warp_in_panel * rows_per_warp(size_of::<T>());
    let shift = panel.first_step.saturating_sub(1) / LANES_ACROSS * LANES_ACROSS;
    let mut tile = Tile::<T> { columns: Default::default(), top, lane, shift };
    tile.load(panel, batch);
    if panel.first_step == 0 && lane < panel.width {
        for above in strided(1 + warp_in_panel..1 + p.rows_above, panel.blocks * threads / WARP) {
            let at = |matrix: Matrix| matrix.at::<T>(batch, 0, lane).offset(-i64::from(above) * matrix.row_stride);
            at(p.r).write(at(panel.matrix).read());
            at(panel.matrix).write(T::zero());
        }
    }

    // The column that is being reflected, below the diagonal.
    let mut tail = Column::default();
    for step in panel.first_step..panel.end_step {
        if let Some(column) = step.checked_sub(1) {
            if panel.blocks > 1 {
                let (sum, top) = receive(panel, afresh(batch), column);
                received_sums.offset(thread).write(sum);
                if thread < WARP {
                    diagonal_row.offset(lane).write(top);
                }
                thread::sync_threads();
                // The wait needed the tail's registers, or it ended the launch before.
                tail = tile.tail(column);
            }
            if thread < WARP {
                // Each lane has one column's product with the tail, and its element in the diagonal's row.
                let product = total(select(panel.blocks > 1, received_sums, own_sums));
                let top = diagonal_row.offset(lane).read();
                let own_column = tile.column_in(lane);
                let holder = column % LANES_ACROSS;
                let reflector = Reflector::new(of_lane(top, holder), of_lane(product, holder).re());
                let along_v = top.times(reflector.head).plus_product(reflector.scale.conj(), product);
                let removed = reflector.tau.conj().times(along_v);
                factors.offset(lane).write(select(
                    own_column > column,
                    reflector.scale.times(removed).negated(),
                    T::zero(),
                ));
                if own_column == column {
                    heads.offset(column).write(reflector.head);
                    scales.offset(column).write(reflector.scale);
                    divisors.offset(column).write(reflector.divisor());
                }
                let in_r = select(own_column == column, T::real(reflector.beta), top.plus(removed.negated()));
                let is_in_r = (block == 0) & (column..panel.width).contains(&own_column);
                p.r.at(afresh(batch), column, own_column).write_if(is_in_r, in_r);
            }
            thread::sync_threads();
            tile.update(&tail, factors);
        }
        if step < panel.width {
            if step == tile.shift + LANES_ACROSS {
                tile.rotate();
            }
            tile.take_row(step, diagonal_row);
            tail = tile.tail(step);
            own_sums.offset(thread).write(tile.product(&tail));
            thread::sync_threads();
            if panel.blocks > 1 && thread < WARP {
                let mailbox = panel.mailbox(afresh(batch), block, step);
                mailbox.post(lane, total(own_sums));
                if block == 0 {
                    mailbox.post(WIDTH + lane, diagonal_row.offset(lane).read());
                }
            }
        }
    }
    if block == 0 && is_reflected(panel, thread) {
        p.divisors.at(afresh(batch), 0, thread).write(divisors.offset(thread).read());
    }
    tile.top = afresh(tile.top);
    tile.lane = afresh(lane);
    tile.store(panel, afresh(batch), heads, scales);
}
